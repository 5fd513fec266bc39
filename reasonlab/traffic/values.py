"""The values in a log's record. Exports spell them loosely: objects as JSON in a string, and numbers as text."""

import json
import math
from datetime import UTC, datetime
from typing import Any

import msgspec

from reasonlab.redaction import well_formed
from reasonlab.request import Json

MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, RecursionError, TypeError, ValueError)

_LATEST = 1e10  # seconds from 1970 to the year 2286. A larger time is in a smaller unit
_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def decoded(text: str) -> Any:
    """Raises ValueError for text that is not JSON."""
    try:
        return _decode(text)
    except msgspec.DecodeError:
        # Python's loggers write NaN, and JavaScript's cut strings in the middle of a surrogate pair.
        return tidied(json.loads(text, strict=False))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def tidied(value: Any) -> Any:
    """What the standard library decoded, less what JSON does not allow."""
    return json.loads(well_formed(json.dumps(value, ensure_ascii=False)), parse_constant=lambda _: None)


def encoded(value: Any) -> str:
    return _encode(value).decode()


def parsed(value: Any) -> Any:
    """What a string of JSON holds, even if it was encoded twice. Any other value is returned as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = decoded(value)
        except (ValueError, RecursionError):
            break
    return value


def object_in(value: Any) -> Json:
    if type(value) is str:
        value = parsed(value)
    return value if type(value) is dict else {}


def list_in(value: Any) -> list[Any]:
    if type(value) is str:
        value = parsed(value)
    return value if type(value) is list else []


def first(fields: Json, *names: str) -> Any:
    """The value of the first of these fields that is filled."""
    for name in names:
        if name in fields and (value := fields[name]) is not None and value != "":
            return value
    return None


def name_in(value: Any) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


def number_in(value: Any) -> float | None:
    """A cost, a duration or a count: finite, and not negative."""
    if isinstance(value, dict):  # how Langfuse keeps a 64-bit attribute
        value = value.get("intValue")
    if value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < math.inf else None


def count_in(value: Any) -> int | None:
    number = value if type(value) is int and value >= 0 else number_in(value)
    return None if number is None or number >= 2**53 else int(number)


def time_in(value: Any) -> float | None:
    """Seconds since 1970, from ISO 8601 or a count of any unit. A time with no zone is in UTC."""
    if isinstance(value, str) and not value.isdigit():
        try:
            moment = datetime.fromisoformat(value.strip('" ').removesuffix(" UTC"))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            pass
    seconds = number_in(value)
    while seconds and seconds > _LATEST:
        seconds /= 1000
    return seconds or None


def between(start: float | None, end: float | None) -> float | None:
    return round(end - start, 6) if start and end and end >= start else None


def at_path(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. A name may itself hold dots, and the path may lead into a string of JSON."""
    value = parsed(value)
    if isinstance(value, list):
        value = {str(index): each for index, each in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    dot = path.find(".")
    while dot >= 0:
        if path[:dot] in value and (found := at_path(value[path[:dot]], path[dot + 1 :])) is not None:
            return found
        dot = path.find(".", dot + 1)
    return None


def unflattened(fields: Json, prefix: str) -> Json:
    """The fields under a prefix as nested objects, so that `a.0.role` is at `["0"]["role"]`."""
    tree: Json = {}
    for name, value in fields.items():
        if name.startswith(prefix):
            *steps, last = name[len(prefix) :].split(".")
            branch = tree
            for step in steps:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch.setdefault(last, value)
    return tree


def numbered(tree: Any) -> list[Any]:
    """The values of an object whose names are numbers, in their order."""
    if not isinstance(tree, dict):
        return list_in(tree)
    return [tree[name] for name in sorted(filter(str.isdecimal, tree), key=int)]
