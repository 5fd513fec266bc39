"""Find the table in a CSV file or a workbook, below any title and among empty rows. Tasks and runs use it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from reasonlab.errors import InputError
from reasonlab.storage.content import Content
from reasonlab.storage.formats import opened_workbook

csv.field_size_limit(2**31 - 1)  # the default is shorter than a long trace

OPENING_ROWS = 50  # a header stands within these
_OPENING_CHARACTERS = 1_000_000
TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|average|mean):?\s*", re.IGNORECASE)
_LONGEST_NAME = 500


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


def name_key(name: object) -> str:
    """A column's name without the differences that carry no meaning: `Best Answer ` is `best_answer`."""
    return str(name).strip().lower().replace(" ", "_")


def name_keys(cells: Iterable[Any]) -> set[str]:
    return {name_key(cell) for cell in cells if isinstance(cell, str) and 0 < len(cell) <= _LONGEST_NAME}


@dataclass(frozen=True)
class HeaderRule:
    """A header has one name from each of the `required` groups. The more `known` names, the likelier a row is it."""

    required: Sequence[Collection[str]]
    known: Collection[str]

    def rank(self, row: Row) -> int:
        names = name_keys(row.cells)
        if any(names.isdisjoint(group) for group in self.required):
            return 0
        return len(names.intersection(self.known))

    def fit(self, opening: list[Row]) -> int:
        return max(map(self.rank, opening), default=0)


@dataclass(frozen=True)
class Sheet:
    source: str
    header: list[str]
    rows: list[Row]

    def columns(self) -> Iterator[tuple[str, list[Any]]]:
        """Each column's name and cells, with None where a row ends early."""
        for index, name in enumerate(self.header):
            cells = [row.cells[index] if index < len(row.cells) else None for row in self.rows]
            if name.strip():
                yield name, cells
            elif any(map(is_filled, cells)):
                yield f"column_{index + 1}", cells


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[Any]
    lines: list[int]
    source: str

    def distinct(self) -> list[Any]:
        """Each filled cell once, from the top."""
        return [cell for cell in dict.fromkeys(self.cells) if cell is not None]

    def place_of(self, cell: Any) -> str:
        """The start of a message about the first such cell."""
        return f"Line {self.lines[self.cells.index(cell)]} of {self.source} has {str(cell)[:80]!r} in {self.name!r}"


def find_header(grid: Grid, rule: HeaderRule) -> Row | None:
    """The row that names most columns, since a title such as "Prompt, v2" may stand above it."""
    if not rule.fit(grid.rows[:OPENING_ROWS]):
        return None
    candidates = [row for row in grid.rows if rule.rank(row)]
    header = max(candidates, key=rule.rank)
    for row in candidates:
        if row.line < header.line or _is_another_header(row, header, rule):
            _refuse_rows_between(grid, *sorted((row.line, header.line)))
    return header


def sheet_below(grid: Grid, header: Row) -> Sheet:
    """The rows below the header, without empty ones and repeats of the header."""
    names = ["" if cell is None else str(cell) for cell in header.cells]
    rows = [row for row in grid.rows if row.line > header.line and not row.is_empty() and not repeats(row, header)]
    for row in rows:
        _check_cells(grid.source, row, len(names))
    is_fenced = any(str(cell).startswith("```") for row in grid.rows[:1] for cell in row.cells[:1])
    if is_fenced and rows and rows[-1].filled() == ["```"]:
        rows.pop()
    return Sheet(grid.source, names, rows)


def repeats(row: Row, header: Row) -> bool:
    return all(name_key(a or "") == name_key(b or "") for a, b in zip_longest(row.cells, header.cells))


def likely_header(grid: Grid) -> list[str]:
    """The first of the fullest opening rows, to show in an error."""
    fullest = max((row.filled() for row in grid.rows[:OPENING_ROWS]), key=len, default=[])
    return [str(cell).strip() for cell in fullest]


def _is_another_header(row: Row, header: Row, rule: HeaderRule) -> bool:
    """Not a repeat of the header, and not a row in which some cell just happens to say "prompt"."""
    if repeats(row, header):
        return False
    shared = name_keys(row.cells) & name_keys(header.cells) & set(rule.known)
    in_place = {name_key(a) for a, b in zip(row.cells, header.cells, strict=False) if name_key(a) == name_key(b)}
    names_only = name_keys(row.filled()) <= set(rule.known) and rule.rank(row) > 1
    return len(shared) > 1 or bool(shared & in_place) or names_only


def _refuse_rows_between(grid: Grid, first: int, second: int) -> None:
    if any(first < row.line < second and not row.is_empty() for row in grid.rows):
        raise InputError(
            f"Line {first} and line {second} of {grid.source} both look like the header, and rows stand between them. "
            "Keep one header, and put each table in a file of its own."
        )


def _check_cells(source: str, row: Row, width: int) -> None:
    for number, cell in enumerate(row.cells, 1):
        if isinstance(cell, Unreadable):
            raise InputError(f"Cell {get_column_letter(number)}{row.line} of {source} {cell.reason}.")
    if any(map(is_filled, row.cells[width:])):
        raise InputError(
            f"Line {row.line} of {source} has more cells than the header. Quote any text that holds the separator."
        )
