"""Find the table in a grid of cells, below any title and among empty rows. Tasks and runs are both read this way."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from openpyxl.utils import get_column_letter

from reasonlab.errors import InputError
from reasonlab.storage.grids import OPENING_ROWS, Grid, Row, Unreadable, is_filled

TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|average|mean):?\s*", re.IGNORECASE)
_LONGEST_NAME = 500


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
