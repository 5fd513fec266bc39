"""JSON Lines, and the values in cells that hold only text."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from reasonlab.errors import InputError

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?(e[-+]\d+)?")
_TRUTH = {"true": True, "false": False}


def json_lines(source: str, text: str) -> list[Any]:
    values = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            values += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"Line {number} of {source} is not JSON: {getattr(error, 'msg', error)}.") from None
    return values


def natural_values(cells: Sequence[str | None]) -> list[Any]:
    """Numbers or truth values if every filled cell plainly is one, else text. "007" and "NA" are text."""
    filled = [cell for cell in cells if cell]
    if all(map(_NUMBER.fullmatch, filled)):
        return [json.loads(cell) if cell else None for cell in cells]
    if all(cell.lower() in _TRUTH for cell in filled):
        return [_TRUTH[cell.lower()] if cell else None for cell in cells]
    return [cell or None for cell in cells]


def trimmed(text: str) -> str:
    """Without stray white space around it, but with the indentation of a block of lines, such as code."""
    is_block = "\n" in text and text.lstrip("\r\n").startswith(("  ", "\t"))
    return text.lstrip("\r\n").rstrip() if is_block else text.strip()


def as_json(row: Mapping[str, Any]) -> str:
    """A row as JSON, whatever its cells hold. A value that JSON cannot take is written as text."""
    try:
        return json.dumps(row, default=_plain)
    except (TypeError, ValueError, RecursionError):  # a tuple as a key, or a list that holds itself
        return json.dumps({name: _writable(value) for name, value in row.items()}, default=_plain)


def _writable(value: Any) -> Any:
    try:
        json.dumps(value, default=_plain)
    except (TypeError, ValueError, RecursionError):
        return str(value)
    return value


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
