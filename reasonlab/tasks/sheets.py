"""The table in a CSV file or a workbook of tasks."""

import re
import string
from collections.abc import Sequence

import pandas as pd

from reasonlab.errors import InputError, did_you_mean
from reasonlab.storage.content import Content
from reasonlab.storage.sheets import (
    OPENING_ROWS,
    Grid,
    HeaderRule,
    Row,
    Sheet,
    find_header,
    likely_header,
    name_key,
    name_keys,
    read_grids,
    repeats,
    sheet_below,
)
from reasonlab.storage.text import trimmed
from reasonlab.tasks.source import (
    ANSWERS,
    IDS,
    OUR_PROMPTS,
    OURS,
    QUESTIONS,
    WORKED_ANSWERS,
    Layout,
    Origin,
    Source,
    with_tidy_names,
)


def read_task_sheet(content: Content, origin: Origin) -> Source:
    if origin.layout.header is None:
        grid, header = _with_own_header(content, origin)
    else:
        grid, header = _with_given_header(content, origin, origin.layout.header)
    sheet = sheet_below(grid, header)
    lines = [row.line for row in sheet.rows]
    return Source(origin, _table(sheet), lines, grid.delimiter)


def is_table(text: str, layout: Layout) -> bool:
    """Whether a .txt file is a table with tabs, as Excel saves one, and not a prompt a line."""
    cells = re.split(r"[\r\n]", text, maxsplit=1)[0].replace('"', "").split("\t")
    if layout.header or layout.prompt or "prompt" in map(str.lower, cells):
        return True
    return len(cells) > 1 and bool(_header_rule(layout).rank(Row(1, cells)))


def _header_rule(layout: Layout) -> HeaderRule:
    prompts = {name_key(layout.prompt)} if layout.prompt else {*OUR_PROMPTS, *QUESTIONS}
    known = {*prompts, *OURS, *ANSWERS, *WORKED_ANSWERS, *name_keys([layout.expected])}
    return HeaderRule([prompts], known)


def _with_own_header(content: Content, origin: Origin) -> tuple[Grid, Row]:
    rule = _header_rule(origin.layout)
    grids = read_grids(content, rule.fit, as_shown=True)
    if origin.may_lack_prompts and not any(rule.fit(grid.rows[:OPENING_ROWS]) for grid in grids):
        return _with_header_for_a_template(content, origin)
    grid = _only([grid for grid in grids if any(map(_says_prompt, grid.rows[:OPENING_ROWS]))] or grids)
    header = find_header(grid, rule)
    if header is None:
        raise _no_header(grid, origin)
    if origin.layout.prompt or _says_prompt(header):
        return grid, header
    below = next((row for row in grid.rows if row.line > header.line and not row.is_empty()), None)
    if below and _says_prompt(below):
        if rule.rank(below) > 1:  # as with "Input, Output" above "prompt, expected"
            return grid, below
        raise InputError(
            f"Line {header.line} and line {below.line} of {grid.source} both look like the header. "
            f"Name the column of prompts: {origin.call(prompt='NAME')}"
        )
    # Among other rows like it, a row that holds the word "question" or "input" is data.
    if _follows_a_full_row(grid, header):
        raise _no_header(grid, origin)
    return grid, header


def _with_header_for_a_template(content: Content, origin: Origin) -> tuple[Grid, Row]:
    named = name_keys([*origin.templated, origin.layout.expected])
    rule = HeaderRule([named], {*named, *OURS, *ANSWERS})
    grid = _only(read_grids(content, rule.fit, as_shown=True))
    if header := find_header(grid, rule):
        return grid, header
    raise _no_header(grid, origin)


def _with_given_header(content: Content, origin: Origin, header: Sequence[str]) -> tuple[Grid, Row]:
    def fit(opening: list[Row]) -> int:
        return sum(len(row.cells) == len(header) for row in opening)

    grid = _only(read_grids(content, fit, as_shown=True))
    filled = [row for row in grid.rows if not row.is_empty()]
    if filled and (width := max(len(row.cells) for row in filled)) < len(header):
        raise InputError(f"The header has {len(header)} names, but the rows of {content.name} have {width} cells.")
    first = filled[0] if filled else Row(0, [])
    rule = _header_rule(Layout())
    is_repeat = repeats(first, Row(0, list(header)))
    if rule.rank(first) > 1 and name_key(first.cells[0]) in {*rule.known, *IDS} and not is_repeat:
        raise InputError(f"Line {first.line} of {content.name} is a header already. Leave out header= or --header.")
    return grid, Row(0, list(header))


def _only(grids: list[Grid]) -> Grid:
    if len(grids) > 1:
        titles = ", ".join(str(grid.title) for grid in grids)
        raise InputError(f"{grids[0].source} has tasks on several sheets ({titles}). Keep one, or save it as CSV.")
    return grids[0]


def _says_prompt(row: Row) -> bool:
    return "prompt" in name_keys(row.cells)


def _follows_a_full_row(grid: Grid, header: Row) -> bool:
    index = grid.rows.index(header)
    return index > 0 and len(grid.rows[index - 1].filled()) >= max(len(header.filled()), 2)


def _no_header(grid: Grid, origin: Origin) -> InputError:
    cells = likely_header(grid)
    if not cells:
        return InputError(f"{grid.source} holds no tasks.")
    wanted = origin.layout.prompt or "prompt"
    shown = ", ".join(cell[:60] for cell in cells[:12])
    return InputError(
        f"{grid.source} has no header with a {wanted!r} column.{did_you_mean(wanted, cells)} "
        f"Its first row is: {shown}\n"
        f"If that is the header, name the column of prompts: {origin.call(prompt='NAME')}\n"
        "If several columns make the prompt, sweep the file with template=.\n"
        f"If there is no header, name every column: {origin.call(header=_example_header(cells))}"
    )


def _example_header(cells: list[str]) -> list[str]:
    if len(cells) == 1:
        return ["prompt"]
    letters = list(string.ascii_uppercase[: len(cells) - 2])
    between = letters if cells[-1] in letters else [f"column_{number}" for number in range(2, len(cells))]
    return ["prompt", *between, "expected"]


def _table(sheet: Sheet) -> pd.DataFrame:
    columns = [
        pd.Series([trimmed(cell or "") or None for cell in cells], name=name, dtype=object)
        for name, cells in sheet.columns()
    ]
    return with_tidy_names(pd.concat(columns, axis="columns"), sheet.source)
