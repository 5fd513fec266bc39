"""Runs from a CSV file or a workbook, as we saved it or as a person or a spreadsheet left it."""

from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from reasonlab.errors import InputError, notify
from reasonlab.runs.effort import parse_effort
from reasonlab.runs.table import COLUMNS, COUNT, EFFORT, NOT_REPLIED, REAL, REPLIED, TEXT, TIME, TYPES, misfits
from reasonlab.storage.content import Content
from reasonlab.storage.earlier_tables import todays_names
from reasonlab.storage.formats import is_continuation, joined, unescaped
from reasonlab.storage.sheet_numbers import read_numbers
from reasonlab.storage.sheet_times import read_times
from reasonlab.storage.sheets import (
    TOTAL,
    Column,
    Grid,
    HeaderRule,
    Row,
    Sheet,
    find_header,
    is_filled,
    likely_header,
    name_key,
    read_grids,
    sheet_below,
)
from reasonlab.storage.text import natural_values

REQUIRED = ("task", "model", "effort")
_ONLY_WE_WRITE = ("effort_sent", "tokens_source")
_HEADER = HeaderRule(required=[{name} for name in REQUIRED], known=set(COLUMNS))
_MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>", "NaT"}
_KEYWORDS = ("model", "status")  # spaces around any other text may be meant


def read_run_sheet(content: Content) -> pd.DataFrame:
    grid = _grid_of_runs(content)
    header = find_header(grid, _HEADER)
    if header is None:
        if names := likely_header(grid):
            check_required(content.name, names)
        return pd.DataFrame()
    sheet = sheet_below(grid, header)
    if grid.delimiter:
        sheet = _as_written(sheet)
    sheet = _named(sheet)
    sheet = replace(sheet, rows=[row for row in sheet.rows if _is_run(sheet, row)])
    if grid.delimiter:
        _check_widths(sheet)

    columns = joined(sheet.columns())
    renamed = todays_names(pd.DataFrame(columns, dtype=object).replace("", None))  # first, as a name decides the type
    columns = {renamed.get(name, name): cells for name, cells in columns.items()}
    ours = {name: _our_values(name, cells) for name, cells in columns.items() if name in TYPES}
    ours |= _read_values(ours, sheet, grid.delimiter)
    for name in misfits(pd.DataFrame(ours)):
        del ours[name]
    for name, cells in columns.items():
        if name in ours:
            columns[name] = ours[name]
        elif grid.delimiter:
            columns[name] = natural_values(cells)
    return pd.DataFrame(columns)


def _grid_of_runs(content: Content) -> Grid:
    grid, *others = read_grids(content, _HEADER.fit, as_shown=False)
    while others and is_continuation(others[0].title) and others[0].rows[0] == grid.rows[0]:
        more = [Row(len(grid.rows) + row.line - 1, row.cells) for row in others.pop(0).rows[1:]]
        grid = replace(grid, rows=grid.rows + more)
    if others:
        unread = ", ".join(str(other.title) for other in others)
        notify(f"Only the sheet {grid.title!r} of {content.name} was read. There are also runs on: {unread}.")
    return grid


def _read_values(ours: dict[str, list[Any]], sheet: Sheet, delimiter: str | None) -> dict[str, list[Any]]:
    """The numbers and times. Whatever is no such value is refused here, where its line is still known."""
    lines = [row.line for row in sheet.rows]
    columns = [Column(name, cells, lines, sheet.source) for name, cells in ours.items()]
    values = read_numbers([each for each in columns if TYPES[each.name] in (COUNT, REAL)], delimiter)
    for column in columns:
        if TYPES[column.name] is EFFORT:
            _check_efforts(column)
        elif TYPES[column.name] == TIME:
            values[column.name] = read_times(column)
    return values


def _check_efforts(column: Column) -> None:
    for cell in column.distinct():
        try:
            parse_effort(cell)
        except InputError as error:
            raise InputError(f"{column.place_of(cell)}. {error}") from None


def our_names(source: str, names: list[Any]) -> list[Any]:
    """The names with `Task` as `task` and `Cost USD` as `cost_usd`. An `Answer` beside `answer` is the user's own."""
    free = set(COLUMNS) - set(names)
    renamed = [name_key(name) if name_key(name) in free else name for name in names]
    if free.isdisjoint(_ONLY_WE_WRITE) and free.isdisjoint(REQUIRED):
        renamed = names  # we saved this table, so every other name is the user's own
    if twice := [name for name, count in Counter(renamed).items() if count > 1]:
        raise InputError(f"{source} has two columns named {twice[0]!r}.")
    return renamed


def check_required(source: str, names: list[Any]) -> None:
    if missing := [name for name in REQUIRED if name not in map(name_key, names)]:
        found = ", ".join(map(str, names[:12]))[:200]
        raise InputError(f"{source} is not a runs table: it lacks {', '.join(missing)}. Its columns begin: {found}.")


def _as_written(sheet: Sheet) -> Sheet:
    """Without our escapes of formulas, and without the space after each separator if the header has one."""
    is_spaced = all(name.startswith(" ") for name in sheet.header[1:] if name)

    def texts(cells: list[str]) -> list[str]:
        bare = [cell.strip(" ") for cell in cells] if is_spaced else cells
        return [unescaped(cell, opens_line=index == 0) for index, cell in enumerate(bare)]

    return replace(sheet, header=texts(sheet.header), rows=[Row(row.line, texts(row.cells)) for row in sheet.rows])


def _named(sheet: Sheet) -> Sheet:
    is_retyped = not set(REQUIRED) <= set(sheet.header)
    written = [name.strip() if is_retyped else name for name in sheet.header if name.strip()]
    names = iter(our_names(sheet.source, written))
    return replace(sheet, header=[next(names) if name.strip() else "" for name in sheet.header])


def _is_run(sheet: Sheet, row: Row) -> bool:
    """A run has a model or an effort, which tells a row of totals from a task that is named "Total"."""
    named = dict(zip(sheet.header, row.cells, strict=False))
    setting = [named.get("model"), named.get("effort")]
    if any(is_filled(cell) and not TOTAL.fullmatch(str(cell)) for cell in setting):
        return True
    if any(TOTAL.fullmatch(str(cell)) for cell in row.cells):
        return False
    raise InputError(f"Line {row.line} of {sheet.source} has no model and no effort. Fill them in or delete the line.")


def _check_widths(sheet: Sheet) -> None:
    """A short row is the sign of a file that was cut off."""
    width = max(number for number, name in enumerate(sheet.header, 1) if name)
    for row in sheet.rows:
        if len(row.cells) < width:
            raise InputError(f"Line {row.line} of {sheet.source} has {len(row.cells)} cells under a header of {width}.")


def _our_values(name: str, cells: list[Any]) -> list[Any]:
    is_text = TYPES[name] is TEXT
    if name in _KEYWORDS or not is_text:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    if name == "status":
        cells = [name_key(cell) if name_key(cell) in (*REPLIED, *NOT_REPLIED) else cell for cell in cells]
    missing = {""} if is_text else _MISSING
    return [None if cell in missing else cell for cell in cells]
