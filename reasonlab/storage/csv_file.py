"""Runs as CSV, which a spreadsheet opens without running a model's text as a formula."""

import csv
import io
import re
from pathlib import Path

import pandas as pd

from reasonlab.errors import InputError
from reasonlab.runs.table import TEXT, column_types, plain_rows
from reasonlab.storage.text import natural_values, read_text

# Such a cell gets a leading apostrophe. So does one that looks escaped already, which keeps it reversible.
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+\Z)(\s*[=+\-@]|[\t\r])")
_MISSING = ("", "NA", "NaN", "nan", "null")


def write_csv(runs: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to read UTF-8
        writer = csv.writer(file)
        for row in plain_rows(runs, header=True):
            writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


def read_csv(path: Path) -> pd.DataFrame:
    text = read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    rows: list[list[str]] = []
    try:
        for row in filter(any, reader):
            if rows and len(row) != len(rows[0]):
                raise csv.Error(f"{len(row)} cells under a header of {len(rows[0])}")
            rows.append([cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in row])
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} of {path.name} is not valid CSV: {error}.") from None
    types = column_types(rows[0] if rows else ())
    return pd.DataFrame({name: _values(types.get(name), cells) for name, *cells in zip(*rows, strict=True)})


def _values(dtype: object, cells: list[str]) -> list[object]:
    if dtype is None:
        return natural_values(cells)
    missing = ("",) if dtype is TEXT else _MISSING
    return [None if cell in missing else cell for cell in cells]
