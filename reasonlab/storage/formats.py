"""Tables as CSV, xlsx and Parquet. Text stays text, however long, and a spreadsheet never runs it as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from itertools import zip_longest
from numbers import Number
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl
import pandas as pd
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from openpyxl.cell import WriteOnlyCell

from reasonlab.errors import InputError
from reasonlab.runs.table import plain_rows
from reasonlab.storage.content import Content, check_unpacked_size, explaining

# Such a cell gets a leading apostrophe. So does one that looks escaped already, which keeps it reversible.
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+\Z)(\s*[=+\-@]|[\t\r])")
# A spreadsheet that splits on semicolons or tabs ignores our quotes, so it starts a cell after each of those and at
# each line. The apostrophe there has a word joiner after it, which tells it from one that belongs to the text.
_GUARD = "'\u2060"
_INNER_FORMULA = rf"""(?<=[;\t\r\n])(?=(?:{_GUARD})*+(?:"|[^\S\t\r\n])*+[=+\-@])"""
_UNGUARDED = re.compile(_INNER_FORMULA)
_GUARDED = re.compile(_INNER_FORMULA + _GUARD)
_SHEET_ROWS = 1_048_576  # Excel's limit, the header included. Further rows go on a sheet "runs (continued 2)"
_SHEET_COLUMNS = 16_384
_BATCH_ROWS = 256
_BYTES_PER_CELL = 8  # the least that a Python value takes, even where Parquet needs no room for it
MAX_UNPACKED_BYTES = 2_000_000_000
# A cell holds 32,767 characters; longer text goes on in columns named "reasoning (continued 2)" and so on.
_PIECE = re.compile(r"(?:_x[0-9A-F]{4}_|[^\U00010000-\U0010ffff]){1,4000}|.", re.DOTALL)
_CELL_LIMIT = 32_767
_CONTINUED = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)
# What XML cannot carry, and text that looks like its escape, is written the way Excel writes it.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_csv(runs: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to read UTF-8
        writer = csv.writer(file)
        for row in plain_rows(runs, header=True):
            writer.writerow(_escaped(cell, opens_line=index == 0) for index, cell in enumerate(row))


def _escaped(cell: Any, *, opens_line: bool) -> str:
    text = "" if cell is None else str(cell)
    if not isinstance(cell, Number) and _FORMULA.match(text):
        text = f"'{text}"
    # Even a number such as -1 opens a formula if the rest of its line is taken for the same cell.
    return _UNGUARDED.sub(_GUARD, f"\n{text}")[1:] if opens_line else _UNGUARDED.sub(_GUARD, text)


def unescaped(cell: str, *, opens_line: bool) -> str:
    if _GUARD in cell:
        cell = _GUARDED.sub("", f"\n{cell}")[1:] if opens_line else _GUARDED.sub("", cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_xlsx(runs: pd.DataFrame, path: Path) -> None:
    columns: list[tuple[Any, ...]] = []
    for name, *values in zip(*plain_rows(runs, header=True), strict=True):
        for number, cells in enumerate(zip_longest(*map(_cells, values)) if values else [()], 1):
            columns.append((_part_name(name, number), *cells))
    if len(columns) > _SHEET_COLUMNS:
        raise InputError(f"Excel opens {_SHEET_COLUMNS:,} columns, and this needs {len(columns):,}. Save as .parquet.")
    header, *rows = list(zip(*columns, strict=True)) or [()]
    book, room = openpyxl.Workbook(write_only=True), _SHEET_ROWS - 1
    for number, start in enumerate(range(0, max(len(rows), 1), room), 1):
        sheet = book.create_sheet(_part_name("runs", number))
        sheet.freeze_panes = "A2"
        for row in (header, *rows[start : start + room]):
            sheet.append([_text_cell(sheet, value) if isinstance(value, str) else value for value in row])
    book.save(path)


def _part_name(name: str, number: int) -> str:
    return name if number == 1 else f"{name} (continued {number})"


def is_continuation(title: str | None) -> bool:
    """Whether a sheet holds the rows for which the one before it had no room."""
    return bool(_CONTINUED.fullmatch(title or ""))


def joined(columns: Iterable[tuple[str, list[Any]]]) -> dict[str, list[Any]]:
    """The columns, with long text put together again from its continued columns."""
    whole: dict[str, list[Any]] = {}
    for name, cells in columns:
        if (continued := _CONTINUED.fullmatch(name)) and continued[1] in whole:
            starts = whole[continued[1]]
            whole[continued[1]] = [start + more if more else start for start, more in zip(starts, cells, strict=True)]
        else:
            whole[name] = cells
    return whole


@contextmanager
def opened_workbook(content: Content, *, formulas: bool = False) -> Iterator[openpyxl.Workbook]:
    file = BytesIO(content.data)
    fault = f"{content.name} is not an .xlsx workbook, or is damaged or has a password"
    with explaining(fault, BadZipFile, KeyError, SyntaxError), ZipFile(file) as archive:
        check_unpacked_size(content.name, sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=not formulas)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
            yield book


def _cells(value: Any) -> list[Any]:
    if isinstance(value, list | dict):
        value = str(value)
    if not isinstance(value, str):
        return [value]
    cells, used = [""], 0
    for piece in _PIECE.findall(_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)):
        size = len(piece.encode("utf-16-le")) // 2  # Excel counts UTF-16 units
        if used + size > _CELL_LIMIT:
            cells, used = [*cells, ""], 0
        cells[-1] += piece
        used += size
    return cells


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # else "=..." would be a formula and "#N/A" an error
    return cell


def write_parquet(runs: pd.DataFrame, path: Path) -> None:
    # A Parquet column has one type, so one that mixes numbers and text is kept as text.
    kinds = {name: set(map(type, runs[name].dropna())) for name in runs if runs[name].dtype == object}
    as_text = [name for name, found in kinds.items() if len(found) > 1]
    runs.astype(dict.fromkeys(as_text, "string")).to_parquet(path, index=False)


def read_parquet(content: Content) -> pd.DataFrame:
    with explaining(f"{content.name} is not a Parquet file, or is damaged", ValueError, OSError):
        return pd.read_parquet(BytesIO(content.data))


def parquet_records(content: Content, max_unpacked: int) -> list[dict[str, Any]]:
    """The rows as plain Python values, as the same table in JSON would give them."""
    with explaining(f"{content.name} is not a Parquet file, or is damaged", ValueError, OSError):
        file = pq.ParquetFile(BytesIO(content.data))
        metadata = file.metadata
        stated = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        cells = metadata.num_rows * metadata.num_columns
        check_unpacked_size(content.name, max(stated, cells * _BYTES_PER_CELL), max_unpacked)
        # The stated size counts a repeated value once, so the real size is added up as well.
        batches, size = [], 0
        for batch in file.iter_batches(_BATCH_ROWS):
            size += batch.nbytes
            check_unpacked_size(content.name, size, max_unpacked)
            batches.append(batch)
        return [record for batch in batches for record in batch.to_pylist()]
