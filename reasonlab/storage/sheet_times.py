"""Times as a spreadsheet rewrites them for its user's region."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import pandas as pd

from reasonlab.errors import InputError, notify
from reasonlab.storage.sheets import Column

_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?(.*)")
_MONTH_NAME = re.compile(r"([A-Za-z]+,? )?(\d\d?\.?[ -][A-Za-z]{3,}\.?,?[ -]\d\d|[A-Za-z]{3,}\.? \d\d?,? \d{4})")
_DAY_COUNT = re.compile(r"[3-7]\d{4}([.,]\d+)?")  # 1982 to 2119, in a cell that has lost its format
_DAY_ZERO = pd.Timestamp("1899-12-30")
_UNIX_SECONDS = re.compile(r"1\d{9}(\.\d+)?")
_UNIX_MILLISECONDS = re.compile(r"1\d{12}")


def read_times(column: Column) -> list[str | None]:
    """The cells in ISO 8601. The column as a whole shows which number of `04/03/2026` is the day."""
    cells = column.distinct()
    dates = [found for cell in cells if (found := _DAY_AND_MONTH.fullmatch(str(cell)))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    unclear = [date[0] for date in dates if int(date[1]) != int(date[3])] if day_first == month_first else []
    if unclear:
        notify(
            f"{column.place_of(unclear[0])}, which could have the day or the month first, so such times are left "
            "empty. To keep them, format the column as yyyy-mm-dd hh:mm:ss and save the file again."
        )
    times: dict[Any, str | None] = dict.fromkeys(unclear)
    for cell in cells:
        try:
            if cell not in times:
                times[cell] = _time(" ".join(str(cell).split()), day_first=day_first).isoformat()
        except ValueError:
            raise InputError(f"{column.place_of(cell)}, which is not a time. Write yyyy-mm-dd hh:mm:ss.") from None
    return [times.get(cell) for cell in column.cells]


def _time(text: str, *, day_first: bool) -> datetime:
    if _DAY_COUNT.fullmatch(text):
        return (_DAY_ZERO + pd.Timedelta(days=float(text.replace(",", ".")))).round("ms")
    if _UNIX_SECONDS.fullmatch(text):
        return pd.Timestamp(float(text), unit="s").round("us")
    if _UNIX_MILLISECONDS.fullmatch(text):
        return pd.Timestamp(int(text), unit="ms")
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if date := _DAY_AND_MONTH.fullmatch(text):
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else f"20{date[4]}"
        return pd.Timestamp(f"{year}-{month}-{day}{date[5]}")
    if date := _YEAR_FIRST.fullmatch(text):
        return pd.Timestamp(f"{date[1]}-{date[2]}-{date[3]}{date[4]}")
    if _MONTH_NAME.match(text):
        return pd.Timestamp(text)
    raise ValueError(text)
