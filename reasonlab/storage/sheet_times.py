"""Times and numbers as a spreadsheet rewrites them for its user's region."""

import re
from typing import Any

import pandas as pd

from reasonlab.errors import InputError, notify

_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
_YEAR_FIRST_OR_MONTH_NAME = re.compile(r"\d{4}[/.]\d\d?[/.]\d|\d\d?[ -][A-Za-z]{3,}[ -]\d\d|[A-Za-z]{3,} \d\d?, \d{4}")
_COMMA_NUMBER = re.compile(r"-?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def with_iso_times(cells: list[Any], place: str) -> list[Any]:
    """The cells with times such as `14/03/2026 9:30` in ISO 8601. The column as a whole shows which is the day."""
    dates = [found for cell in cells if (found := _DAY_AND_MONTH.fullmatch(str(cell)))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    unclear = {date[0] for date in dates if int(date[1]) != int(date[3])} if day_first == month_first else set()
    if unclear:
        notify(
            f"In {place}, {min(unclear)!r} could have the day or the month first, so such times are left empty. "
            "To keep them, format the column as yyyy-mm-dd hh:mm:ss and save the file again."
        )
    times = {cell: _iso_time(cell, place, day_first=day_first) for cell in set(cells) - unclear}
    return [times.get(cell) for cell in cells]


def with_decimal_points(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The columns with `1.234,5` as `1234.5`, if some cell shows that their comma is a decimal mark."""
    numbers = {
        cell for cells in columns.values() for cell in cells if isinstance(cell, str) and _COMMA_NUMBER.fullmatch(cell)
    }
    if not any("," in number and not _THOUSANDS_COMMA.fullmatch(number) for number in numbers):
        return columns
    respelled = {number: re.sub(r"[.\s]", "", number).replace(",", ".") for number in numbers}
    return {name: [respelled.get(cell, cell) for cell in cells] for name, cells in columns.items()}


def _iso_time(cell: Any, place: str, *, day_first: bool) -> Any:
    text = str(cell)
    if date := _DAY_AND_MONTH.fullmatch(text):
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else f"20{date[4]}"
        text = f"{year}-{month}-{day}{date[5]}"
    elif not _YEAR_FIRST_OR_MONTH_NAME.match(text):
        return cell
    try:
        return pd.Timestamp(text).isoformat()
    except ValueError:
        raise InputError(f"In {place}, {cell!r} is not a time. Write it as yyyy-mm-dd hh:mm:ss.") from None
