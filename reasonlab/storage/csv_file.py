"""Runs as CSV, which a spreadsheet opens without running a model's text as a formula."""

import csv
import re
from pathlib import Path

import pandas as pd

from reasonlab.runs.table import plain_rows

# Such a cell gets a leading apostrophe. So does one that looks escaped already, which keeps it reversible.
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+\Z)(\s*[=+\-@]|[\t\r])")


def write_csv(runs: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to read UTF-8
        writer = csv.writer(file)
        for row in plain_rows(runs, header=True):
            writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
