"""A name for a user's function that changes when the function is edited."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

_MUTATORS = ("append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear")
_LIBRARIES = (sys.prefix, sys.base_prefix)


def name_of(function: Any) -> str:
    """Such as "is_short#3fa2c1". The hash covers its code, and the functions and plain data that it refers to."""
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return f"{name}#{hashlib.sha256(ascii(_essence(function, set())).encode()).hexdigest()[:6]}"


def _essence(value: Any, seen: set[int]) -> Any:
    if isinstance(value, str | bytes | int | float | None):
        return value
    if isinstance(value, tuple):
        return [_essence(each, seen) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(ascii(_essence(each, seen)) for each in value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, _essence(value.co_consts, seen)]
    if isinstance(value, partial):
        return _essence((value.func, value.args, tuple(value.keywords.items())), seen)
    if id(value) in seen:
        return None
    seen.add(id(value))
    if isinstance(value, list | dict):
        return _essence(tuple(value.items() if isinstance(value, dict) else value), seen)
    if isinstance(value, FunctionType):
        return _essence(_parts_of(value), seen)
    if not callable(value):
        return None
    call = getattr(value, "__func__", None) or getattr(value, "__wrapped__", None) or type(value).__call__
    return _essence(call, seen) if isinstance(call, FunctionType) else getattr(value, "__qualname__", None)


def _parts_of(function: FunctionType) -> tuple[Any, ...]:
    code = function.__code__
    if code.co_filename.startswith(_LIBRARIES):
        return function.__qualname__, getattr(function, "__wrapped__", None)
    instructions = list(_instructions(code))
    names = [each.argval for each in instructions if each.opname == "LOAD_GLOBAL"]
    referred = {name: function.__globals__.get(name) for name in names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a name that is not yet bound
            referred[name] = cell.cell_contents
    state = _changed_by(instructions)
    fixed = tuple(value for name, value in referred.items() if name not in state)
    return code, function.__defaults__, tuple((function.__kwdefaults__ or {}).items()), fixed


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _changed_by(instructions: list[dis.Instruction]) -> set[str]:
    """A log or a counter that a function updates is not part of it. `log.append` starts where `log` does."""

    def start(instruction: dis.Instruction) -> object:
        return instruction.positions and (instruction.positions.lineno, instruction.positions.col_offset)

    changes = {start(each) for each in instructions if each.opname == "STORE_SUBSCR" or each.argval in _MUTATORS}
    loaded = {
        each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and start(each) in changes
    }
    return loaded | {each.argval for each in instructions if each.opname in ("STORE_GLOBAL", "STORE_DEREF")}
