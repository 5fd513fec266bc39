"""Runs as an Excel workbook in which text stays text, however long."""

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
from openpyxl.cell import WriteOnlyCell

from reasonlab.errors import InputError
from reasonlab.runs.table import plain_rows
from reasonlab.storage.content import Content, check_unpacked_size

MAX_UNPACKED_BYTES = 2_000_000_000
# A cell holds 32,767 characters; longer text goes on in columns named "reasoning (continued 2)" and so on.
_PIECE = re.compile(r"(?:_x[0-9A-F]{4}_|[^\U00010000-\U0010ffff]){1,4000}|.", re.DOTALL)
_CELL_LIMIT = 32_767
_CONTINUED = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)
# What XML cannot carry, and text that looks like its escape, is written the way Excel writes it.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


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
    try:
        with ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(content.name, size, MAX_UNPACKED_BYTES)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=not formulas)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
            yield book
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(
            f"{content.name} is not an .xlsx workbook, or is damaged or has a password ({error})."
        ) from None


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
