"""Text files, and the values in cells that hold only text."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reasonlab.errors import InputError, did_you_mean

csv.field_size_limit(2**31 - 1)  # the default is shorter than a long trace

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?(e[-+]\d+)?")
_TRUTH = {"true": True, "false": False}


def existing_file(path: str | Path) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        neighbours = [each.name for each in file.parent.glob("*")]
        raise InputError(f"There is no file {file}.{did_you_mean(file.name, neighbours)}")
    return file


def read_text(path: Path) -> str:
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name} is not Unicode text: line {line} has the byte 0x{data[error.start]:02x}, whose meaning "
            "depends on the code page. Save it as UTF-8 ('CSV UTF-8' in Excel)."
        ) from None


def json_lines(path: Path, text: str) -> list[Any]:
    values = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            values += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"Line {number} of {path.name} is not JSON: {getattr(error, 'msg', error)}.") from None
    return values


def natural_values(cells: Sequence[str]) -> list[Any]:
    """Numbers or truth values if every filled cell plainly is one, else text. "007" and "NA" are text."""
    filled = [cell for cell in cells if cell]
    if all(map(_NUMBER.fullmatch, filled)):
        return [json.loads(cell) if cell else None for cell in cells]
    if all(cell.lower() in _TRUTH for cell in filled):
        return [_TRUTH.get(cell.lower()) for cell in cells]
    return [cell or None for cell in cells]


def trimmed(text: str) -> str:
    """Without stray white space around it, but with the indentation of a block of lines, such as code."""
    is_block = "\n" in text and text.lstrip("\r\n").startswith(("  ", "\t"))
    return text.lstrip("\r\n").rstrip() if is_block else text.strip()
