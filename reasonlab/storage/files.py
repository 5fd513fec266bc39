"""The runs table in files of our own."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pandas as pd

from reasonlab.errors import InputError
from reasonlab.runs.table import COLUMNS, from_rows, plain_rows, typed
from reasonlab.storage.content import Content, format_suffix, read_content
from reasonlab.storage.earlier_tables import upgraded
from reasonlab.storage.formats import read_parquet, write_csv, write_parquet, write_xlsx
from reasonlab.storage.run_sheets import check_required, our_names, read_run_sheet
from reasonlab.storage.stored_runs import read_store
from reasonlab.storage.text import as_json, json_lines
from reasonlab.wire.logged import with_requests_restored

MAX_GZIP_BYTES = 1_000_000_000  # once unpacked


def save(runs: pd.DataFrame, path: str | Path) -> Path:
    """Write a table to a file. An existing file is replaced only once the new one is whole, and keeps its mode.

    Args:
        runs: A runs table, or any other DataFrame, such as a summary.
        path: A file name that ends in .csv, .jsonl, .parquet or .xlsx. Missing folders are made.

    Returns:
        The path that was written.

    Example:
        rl.save(rl.example("nonobench"), "runs.xlsx")
    """
    target = check_save_path(path)
    with replacing(target) as draft:
        _WRITERS[target.suffix.lower()](runs, draft)
    return target


def read_table(file: Path) -> pd.DataFrame:
    """The runs in a saved table or a store."""
    read = _READERS.get(format_suffix(file))
    table = read(read_content(file, MAX_GZIP_BYTES)) if read else read_store(file)
    if table.columns.empty:
        table = pd.DataFrame(columns=list(COLUMNS))
    table.columns = pd.Index(our_names(file.name, list(table.columns)))
    check_required(file.name, list(table.columns))
    return typed(with_requests_restored(upgraded(table)))


def check_save_path(path: str | Path, suffixes: Collection[str] = ()) -> Path:
    """The `suffixes` are by default those of a table."""
    target, suffixes = Path(path).expanduser(), suffixes or _WRITERS
    if target.suffix.lower() not in suffixes or target.is_dir():
        raise InputError(f"Cannot save to {target}. Give a file name that ends in {', '.join(suffixes)}.")
    folder = next(each for each in target.absolute().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot save to {target}: {folder} is not a folder that you may write to.")
    return target


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the target's place and its permissions if all goes well."""
    file = target.resolve()  # a link stays a link
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid4().hex}{target.suffix}")
    old = file.stat() if file.exists() else None
    try:
        if old:
            draft.touch(0o600)  # the old file may be private, so the draft is too
        yield draft
        if old:
            _copy_permissions(old, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, draft: Path) -> None:
    mode, new = stat.S_IMODE(old.st_mode), draft.stat()
    if new.st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # those rights were given to another group
    if new.st_uid != old.st_uid:
        with suppress(OSError):  # only root may give a file away
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):  # some drives, such as FAT ones, have no modes
        draft.chmod(mode)


def _read_jsonl(content: Content) -> pd.DataFrame:
    rows = json_lines(content.name, content.text())
    if not all(isinstance(row, dict) for row in rows):
        raise InputError(f"Each line of {content.name} must be a JSON object.")
    return from_rows(rows)


def _write_jsonl(runs: pd.DataFrame, path: Path) -> None:
    rows = plain_rows(runs, header=True)
    names = next(rows)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(as_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)


_READERS: dict[str, Callable[[Content], pd.DataFrame]] = {
    ".csv": read_run_sheet,
    ".tsv": read_run_sheet,
    ".jsonl": _read_jsonl,
    ".parquet": read_parquet,
    ".xlsx": read_run_sheet,
}
_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": write_csv,
    ".jsonl": _write_jsonl,
    ".parquet": write_parquet,
    ".xlsx": write_xlsx,
}
