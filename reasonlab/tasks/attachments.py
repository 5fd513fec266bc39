"""Find the images and PDFs that a table's cells name. Their bytes are read when the tasks are run."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from reasonlab.errors import InputError
from reasonlab.tasks.cells import as_text, nested
from reasonlab.tasks.source import Source

_URL = re.compile(r"https?://|data:", re.IGNORECASE)
_LONE_BACKSLASH = re.compile(r"(?<!\\)\\(?![\\/]|u[0-9a-f]{4})")


def attachment_columns(source: Source) -> list[str]:
    """Those that `images` names, or else a DataFrame's `attachments`, as `read_tasks` returns it.

    A file that someone else wrote must not have local pictures sent unasked.
    """
    if source.origin.layout.images is not None:
        return source.columns(source.origin.layout.images)
    if source.origin.path or "attachments" not in source.table:
        return []
    cells = [_parsed(cell) for cell in source.values("attachments") if as_text(cell)]
    are_lists = all(isinstance(cell, list) and all(map(_is_name, cell)) for cell in cells)
    return ["attachments"] if are_lists else []


def named_files(source: Source, columns: list[str]) -> list[list[str]]:
    """Each task's paths and URLs, as the table spells them."""
    files: list[list[str]] = [[] for _ in range(len(source.table))]
    for column in columns:
        for index, cell in enumerate(map(_parsed, source.values(column))):
            items = [item for item in (cell if isinstance(cell, list) else [cell]) if as_text(item)]
            if not all(map(_is_name, items)):
                raise InputError(
                    f"{source.place(index)} has {str(cell)[:80]!r} in {column!r}, which is not a path, a URL or a "
                    "list of them."
                )
            files[index] += [str(item).strip().strip('"') for item in items]  # Windows' "Copy as path" adds quotes
    return files


def located(source: Source, columns: list[str]) -> list[list[str]]:
    """Each task's absolute paths and URLs."""
    return [
        [name if _URL.match(name) else _existing_path(source, index, name) for name in names]
        for index, names in enumerate(named_files(source, columns))
    ]


def short_name(name: str) -> str:
    """A few characters by which a person knows the file."""
    if name.lower().startswith("data:"):
        return "file"
    return PurePosixPath(name.partition("?")[0].replace("\\", "/")).stem[:20]


def _parsed(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        # In a typed list, the backslash of "scans\new.png" is a separator and no escape.
        parsed = nested(_LONE_BACKSLASH.sub("/", cell))
        return parsed if isinstance(parsed, list) else cell
    return list(cell) if isinstance(cell, tuple) else cell


def _is_name(item: object) -> bool:
    return isinstance(item, str | PathLike)


def _existing_path(source: Source, index: int, name: str) -> str:
    folder = Path(source.origin.path).expanduser().parent if source.origin.path else Path()
    written = url2pathname(urlsplit(name).path) if name.lower().startswith("file://") else name
    path = Path(written.replace("\\", "/"))
    with suppress(OSError, RuntimeError, ValueError):  # text that cannot be a path, such as a whole paragraph
        path = (folder / path.expanduser()).resolve()
        if path.is_file():
            return str(path)
    raise InputError(f"{source.place(index)} names the file {name[:200]}, but there is none at {str(path)[:400]}.")
