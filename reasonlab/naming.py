"""A name for a user's function that changes when the function is edited."""

import dis
import hashlib
import re
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from enum import Enum
from functools import cache, partial
from numbers import Number
from pathlib import Path, PurePath
from sys import modules
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

_MUTATORS = ("append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear")
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
_STORES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")] + [Path(__file__).parent]


def name_of(function: Any) -> str:
    """Such as "is_short#3fa2c1". The hash covers its code, and the user's own code and data that it refers to."""
    return names_of([function])[0]


def names_of(functions: Sequence[Any]) -> list[str]:
    """For functions that work together. What any of them updates, such as a log or a cart, is part of none."""
    state: set[str] = set()
    for function in functions:
        _Walk(state).essence(function)
    names = []
    for function in functions:
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        names.append(f"{name}#{hashlib.sha256(ascii(_Walk(state).essence(function)).encode()).hexdigest()[:6]}")
    return names


class _Walk:
    def __init__(self, state: set[str]) -> None:
        self._state = state  # the variables and attributes that the code assigns to or changes
        self._seen: dict[int, Any] = {}

    def essence(self, value: Any) -> Any:
        if isinstance(value, str | bytes | Number | PurePath | date | Enum | None):
            return repr(value)
        if isinstance(value, tuple):
            return [self.essence(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(ascii(self.essence(each)) for each in value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, self.essence(value.co_consts)]
        if id(value) in self._seen:
            return None
        self._seen[id(value)] = value
        try:
            return self.essence(self._parts(value))
        except RecursionError:
            return None

    def _parts(self, value: Any) -> Any:
        match value:
            case list():
                return tuple(value)
            case dict():
                return tuple(value.items())
            case re.Pattern():
                return value.pattern, value.flags
            case pd.DataFrame() | pd.Series() | np.ndarray():
                return _digest_of_table(value)
            case partial():
                return value.func, value.args, value.keywords
            case MethodType():
                return value.__func__, value.__self__
            case FunctionType() if _is_users(value.__code__.co_filename):
                return self._parts_of_function(value)
            case type() if _is_users_module(value.__module__):
                return value.__bases__, _annotations(value), self._fixed(vars(value))
            case _ if _is_users_module(type(value).__module__):
                return type(value), self._fixed(getattr(value, "__dict__", {}))
            case _ if callable(value) or isinstance(value, staticmethod | classmethod):
                return getattr(value, "__qualname__", None), getattr(value, "__wrapped__", None)
        return None

    def _parts_of_function(self, function: FunctionType) -> tuple[Any, ...]:
        code = function.__code__
        instructions = list(_instructions(code))
        if function.__name__ not in ("__init__", "__post_init__"):
            self._state |= _changed_by(instructions)
        used = [each.argval for each in instructions if each.opname in (*_LOADS, "LOAD_METHOD")]
        referred = {name: function.__globals__[name] for name in used if name in function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a name that is not yet bound
                referred[name] = cell.cell_contents
        for name, value in list(referred.items()):
            if isinstance(value, ModuleType) and _is_users_module(value.__name__):
                referred[name] = self._fixed({each: vars(value).get(each) for each in used})
        return code, function.__defaults__, function.__kwdefaults__, _annotations(function), self._fixed(referred)

    def _fixed(self, named: Mapping[str, Any]) -> tuple[Any, ...]:
        kept = (name for name in named if name not in self._state and (name == "__call__" or name[:2] != "__"))
        return tuple((name, named[name]) for name in kept)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _changed_by(instructions: list[dis.Instruction]) -> set[str]:
    """In `self.log.append(x)` and `counts[x] += 1`, what is changed is the last name loaded from where they start."""
    changed: set[str] = set()
    last_loaded: dict[object, str] = {}
    for each in instructions:
        start = each.positions and (each.positions.lineno, each.positions.col_offset)
        if each.opname in _STORES:
            changed.add(each.argval)
        elif (each.opname == "STORE_SUBSCR" or each.argval in _MUTATORS) and start in last_loaded:
            changed.add(last_loaded[start])
        elif each.opname in _LOADS:
            last_loaded[start] = each.argval
    return changed


def _annotations(owner: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr(getattr(owner, "__annotations__", None)))


def _digest_of_table(table: Any) -> str | None:
    with suppress(TypeError, ValueError):  # cells that hold lists, or an array of many dimensions
        frame = pd.DataFrame(table)
        return f"{list(frame.columns)} {pd.util.hash_pandas_object(frame).sum()}"
    return None


def _is_users_module(name: str) -> bool:
    """A notebook is a `__main__` with no file."""
    file = getattr(modules.get(name), "__file__", None)
    return name == "__main__" or (file is not None and _is_users(file))


@cache
def _is_users(file: str) -> bool:
    return not file.startswith("<frozen") and not any(map(Path(file).is_relative_to, _LIBRARIES))
