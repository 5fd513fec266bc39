"""The rows of cells in a CSV file or a workbook, before anything is known of their meaning."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Any, NamedTuple

from openpyxl.utils.escape import unescape

from reasonlab.errors import InputError
from reasonlab.storage.content import Content
from reasonlab.storage.xlsx_file import opened_workbook

csv.field_size_limit(2**31 - 1)  # the default is shorter than a long trace

OPENING_ROWS = 50  # a header stands within these
_OPENING_CHARACTERS = 1_000_000


class Row(NamedTuple):
    line: int
    cells: list[Any]

    def is_empty(self) -> bool:
        return not any(map(is_filled, self.cells))

    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if is_filled(cell)]


class Unreadable(NamedTuple):
    """A workbook's cell that has no value. It is an error only in the sheet that is used."""

    reason: str


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[Row]
    delimiter: str | None = None
    title: str | None = None  # of a workbook's sheet


Fit = Callable[[list[Row]], int]  # how well these opening rows match the table that is sought; 0 if not at all


def is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def read_grids(content: Content, fit: Fit, *, as_shown: bool) -> list[Grid]:
    """A CSV file's one grid, or each visible sheet of a workbook that fits; its first if none does.

    With `as_shown`, a workbook's cells are the text that a spreadsheet shows, as a CSV file's always are.
    """
    if content.suffix == ".xlsx":
        return _read_workbook(content, fit, _shown if as_shown else _stored)
    return [_read_delimited(content, fit)]


def _read_delimited(content: Content, fit: Fit) -> Grid:
    text = re.sub(r'\A"?sep=."?[,;\t]*(?=[\r\n])', "", content.text())  # a line that is meant for Excel
    delimiter = _delimiter(text[:_OPENING_CHARACTERS], ",;\t|" if content.suffix == ".csv" else "\t,;|", fit)
    try:
        rows = list(_rows(content.name, _unpadded(text, delimiter), delimiter=delimiter, strict=True))
    except InputError:
        if delimiter != "\t":
            raise
        # Plain TSV has no quoting, so there a quotation mark that does not pair up is just a character.
        rows = list(_rows(content.name, text, delimiter=delimiter, quoting=csv.QUOTE_NONE))
    return Grid(content.name, rows, delimiter=delimiter)


def _delimiter(opening: str, candidates: str, fit: Fit) -> str:
    fits = {
        each: fit(list(islice(_rows("", opening, delimiter=each, skipinitialspace=True), OPENING_ROWS)))
        for each in candidates
    }
    if any(fits.values()):
        return max(candidates, key=fits.__getitem__)
    return max(candidates, key=opening.lstrip().partition("\n")[0].count)


def _unpadded(text: str, delimiter: str) -> str:
    """Without the spaces around quoted cells, which the csv module takes for text or for errors."""
    edge, space = rf"[{delimiter}\r\n]", rf"[^\S{delimiter}\r\n]"
    return re.sub(rf'(?:\A|(?<={edge})) *+("(?:[^"]++|"")*+"){space}*+', r"\1", text)


def _rows(source: str, text: str, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), **dialect)
    start = 1
    try:
        for cells in reader:
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {start} of {source} has a quotation mark that is not closed or doubled ({error})."
        ) from None


def _read_workbook(content: Content, fit: Fit, value_of: Callable[[Any], Any]) -> list[Grid]:
    grids = []
    with opened_workbook(content, formulas=True) as formulas, opened_workbook(content) as results:
        sheets = [sheet for sheet in formulas.worksheets if sheet.sheet_state == "visible"]
        fitting = [sheet for sheet in sheets if fit(_opening_rows(results[sheet.title]))]
        for sheet in fitting or sheets[:1]:
            rows = _worksheet_rows(sheet, results[sheet.title], value_of)
            grids.append(Grid(content.name, rows, title=sheet.title))
    return grids or [Grid(content.name, [])]


def _opening_rows(sheet: Any) -> list[Row]:
    return [Row(line, list(values)) for line, values in enumerate(islice(sheet.values, OPENING_ROWS), 1)]


def _worksheet_rows(formulas: Any, results: Any, value_of: Callable[[Any], Any]) -> list[Row]:
    rows, computed = [], {}
    for line, cells in enumerate(formulas.rows, 1):
        rows.append(Row(line, [value_of(cell) for cell in cells]))
        if columns := [index for index, cell in enumerate(cells) if cell.data_type == "f"]:
            computed[line] = columns
    # The results of formulas take a second pass over the sheet, which most sheets can do without.
    for row, cells in zip(rows[: max(computed, default=0)], results.rows, strict=False):
        for index in computed.get(row.line, ()):
            cell = cells[index]
            if cell.value is None and cell.data_type != "str":
                row.cells[index] = Unreadable("is a formula with no saved value. Open and save the file")
            else:
                row.cells[index] = value_of(cell)
    return rows


def _stored(cell: Any) -> Any:
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value


def _shown(cell: Any) -> str | Unreadable:
    """A cell as the spreadsheet shows it, where the format carries meaning."""
    value = cell.value
    if cell.data_type == "e":
        return Unreadable(f"holds the error {value}. Mend or clear it")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) in (int, float):
        if re.fullmatch("00+", cell.number_format) and value == int(value):
            return str(int(value)).zfill(len(cell.number_format))
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        return str(value) if type(value) is int else f"{value:.15g}"
    return "" if value is None else unescape(str(value))
