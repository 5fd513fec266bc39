"""A name for a user's function that changes when the function does."""

import hashlib
from functools import partial
from types import CodeType, FunctionType
from typing import Any


def name_of(function: Any) -> str:
    """Such as "is_short#3fa2c1". The hash covers its code, and the plain values and functions that it closes over."""
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return f"{name}#{hashlib.sha256(ascii(_essence(function, set())).encode()).hexdigest()[:6]}"


def _essence(value: Any, seen: set[int]) -> Any:
    """What cannot change while the program runs. A list or a counter that a function updates is not part of it."""
    if isinstance(value, str | bytes | int | float | None):
        return value
    if isinstance(value, tuple):
        return [_essence(each, seen) for each in value]
    if isinstance(value, frozenset):
        return sorted(ascii(_essence(each, seen)) for each in value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, _essence(value.co_consts, seen)]
    if isinstance(value, partial):
        return _essence((value.func, value.args, tuple(value.keywords.items())), seen)
    if id(value) in seen or not callable(value):
        return None
    seen.add(id(value))
    if not isinstance(value, FunctionType):
        call = getattr(value, "__func__", None) or getattr(value, "__wrapped__", None) or type(value).__call__
        return _essence(call, seen) if isinstance(call, FunctionType) else getattr(value, "__qualname__", None)
    defaults = (value.__defaults__, tuple((value.__kwdefaults__ or {}).items()))
    return _essence((value.__code__, defaults, tuple(map(_content, value.__closure__ or ()))), seen)


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a name that is not yet bound
        return None
