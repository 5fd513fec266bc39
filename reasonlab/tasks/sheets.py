"""Find the table of tasks in a CSV file or a workbook, below any title and among empty rows."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl.utils.escape import unescape

from reasonlab.errors import InputError
from reasonlab.storage.text import natural_values, trimmed
from reasonlab.storage.xlsx_file import opened_workbook

Line = tuple[int, list[str]]  # its number in the file, and its cells

HEADER_WITHIN = 50
_VERBATIM = ("task", "prompt", "expected", "system")
_DECIMAL_COMMA = re.compile(r"-?(\d{1,3}(\.\d{3})+|\d+),\d+")
_DOTTED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")


def read_delimited(file: Path, text: str) -> pd.DataFrame:
    delimiters = "\t,;|" if file.suffix.lower() != ".csv" else ",;\t|"
    for delimiter in delimiters:
        opening = list(islice(_lines(file, text, delimiter, strict=False), HEADER_WITHIN))
        if any(_is_header(cells) for _, cells in opening):
            # Plain TSV has no quoting, so there a quotation mark that does not pair up is just a character.
            unquoted = delimiter == "\t" and re.search(r'(^|\t)"(?!(?:[^"]|"")*+"(\t|\r?$))', text, re.MULTILINE)
            lines = list(_lines(file, text, delimiter, strict=True, quoted=not unquoted))
            return _table(file.name, lines, decimal_comma=delimiter == ";")
    raise _no_header(file, list(islice(_lines(file, text, delimiters[0], strict=False), 1)))


def read_workbook(file: Path) -> pd.DataFrame:
    with opened_workbook(file) as book, opened_workbook(file, formulas=True) as formulas:
        sheets = {
            sheet.title: [
                (number, [_shown(file, *pair) for pair in zip(*rows, strict=True)])
                for number, rows in enumerate(zip(sheet.rows, formulas[sheet.title].rows, strict=True), 1)
            ]
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" and any(_is_header(row) for row in islice(sheet.values, HEADER_WITHIN))
        }
        if not sheets:
            raise _no_header(file, [(1, [str(cell) for cell in row]) for row in islice(book.worksheets[0].values, 1)])
    if len(sheets) > 1:
        raise InputError(f"{file.name} has tasks on several sheets ({', '.join(sheets)}). Keep one, or save it as CSV.")
    return _table(file.name, *sheets.values())


def _lines(file: Path, text: str, delimiter: str, *, strict: bool, quoted: bool = True) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        strict=strict,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {start} of {file.name} has a quotation mark that is not closed or doubled ({error})."
        ) from None


def _table(source: str, lines: list[Line], *, decimal_comma: bool = False) -> pd.DataFrame:
    # A title such as "Prompt, v2" may stand above the header, which then names more of our columns.
    candidates = [index for index, (_, cells) in enumerate(lines) if _is_header(cells)]
    start = max(candidates, key=lambda index: len({cell.strip().lower() for cell in lines[index][1]} & {*_VERBATIM}))
    header = [name.strip() for name in lines[start][1]]
    lowered = [name.lower() for name in header]
    rows = []
    for number, raw in lines[start + 1 :]:
        cells = [trimmed(cell) for cell in raw] + [""] * (len(header) - len(raw))
        if not any(cells) or cells[: len(header)] == header:
            continue
        row = dict(zip(lowered, cells, strict=False))
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {number} of {source} has more cells than the header. Quote any text that holds the separator."
            )
        if not row["prompt"]:
            raise InputError(f"Line {number} of {source} has no prompt. Fill it in or delete the line.")
        expected = row.get("expected", "")
        if decimal_comma and (_DECIMAL_COMMA.fullmatch(expected) or _DOTTED_THOUSANDS.fullmatch(expected)):
            raise InputError(
                f"Line {number} of {source} expects {expected!r}, which can be read as two different numbers. "
                "Save the file as .xlsx, or with commas between cells and a point for decimals."
            )
        rows.append(cells[: len(header)])
    columns = [
        pd.Series(
            cells if name.lower() in _VERBATIM else natural_values(cells), name=name or f"column_{number}", dtype=object
        )
        for number, (name, *cells) in enumerate(zip(header, *rows, strict=True), 1)
        if name or any(cells)
    ]
    return pd.concat(columns, axis="columns")


def _is_header(cells: Any) -> bool:
    return any(str(cell).strip().lower() == "prompt" for cell in cells)


def _no_header(file: Path, first: list[Line]) -> InputError:
    if not first:
        return InputError(f"{file.name} holds no tasks.")
    return InputError(
        f"{file.name} needs a header with a 'prompt' column. Its first row is: {', '.join(first[0][1])[:200]}"
    )


def _shown(file: Path, cell: Any, source: Any) -> str:
    """A cell as the spreadsheet shows it, where the format carries meaning."""
    value = cell.value
    if value is None and source.data_type == "f" and cell.data_type != "str":
        raise InputError(
            f"Cell {source.coordinate} of {file.name} is a formula with no saved value. Open and save the file."
        )
    if cell.data_type == "e":
        raise InputError(f"Cell {source.coordinate} of {file.name} holds the error {value}. Mend or clear it.")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) in (int, float):
        if re.fullmatch("00+", cell.number_format) and value == int(value):
            return str(int(value)).zfill(len(cell.number_format))
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        return str(value) if type(value) is int else f"{value:.15g}"
    return "" if value is None else unescape(str(value))
