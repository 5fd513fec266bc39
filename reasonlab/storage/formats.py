"""Tables as CSV, xlsx and Parquet. Text stays text, however long, and a spreadsheet never runs it as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl
import pandas as pd
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from openpyxl.cell import WriteOnlyCell

from reasonlab.runs.table import plain_rows
from reasonlab.storage.content import Content, check_unpacked_size, explaining

# Such a cell gets a leading apostrophe. So does one that looks escaped already, which keeps it reversible.
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+\Z)(\s*[=+\-@]|[\t\r])")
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
            writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_xlsx(runs: pd.DataFrame, path: Path) -> None:
    columns: list[tuple[Any, ...]] = []
    for name, *values in zip(*plain_rows(runs, header=True), strict=True):
        for number, cells in enumerate(zip_longest(*map(_cells, values)) if values else [()], 1):
            columns.append((name if number == 1 else f"{name} (continued {number})", *cells))
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("runs")
    sheet.freeze_panes = "A2"
    for row in zip(*columns, strict=True):
        sheet.append([_text_cell(sheet, value) if isinstance(value, str) else value for value in row])
    book.save(path)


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
    if not isinstance(value, str):
        return [str(value) if isinstance(value, list | dict) else value]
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
    mixed = [name for name in runs if runs[name].dtype == object and runs[name].dropna().map(type).nunique() > 1]
    runs.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)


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
