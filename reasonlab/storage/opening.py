"""Open a store, and bring one of an earlier format up to date."""

import os
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from reasonlab.errors import InputError
from reasonlab.storage import format_1
from reasonlab.storage.store import FORMAT_VERSION, SCHEMA, Store, explained

APPLICATION_ID = int.from_bytes(b"rlab")
LOCK_WAIT_S = 60
_TABLE_SUFFIXES = (".csv", ".jsonl", ".parquet", ".xlsx")


def open_store(path: str | Path, *, read_only: bool = False) -> Store:
    """A file that is not to be written, or cannot be, is migrated in memory."""
    file = Path(path).expanduser()
    if not read_only and file.suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"A store is a SQLite file such as runs.db, not {file.name}. `save` writes tables.")
    with explained(file):
        if file.is_file() and file.stat().st_size == 1:  # SQLite would take it for empty
            raise sqlite3.DatabaseError("file is not a database")
        read_only = read_only or (file.exists() and not (_may_write(file) and _may_write(file.parent)))
        file.parent.mkdir(parents=True, exist_ok=True)
        db = _connect(file)
        try:
            if _checked_version(db, file) < FORMAT_VERSION:
                if read_only:
                    db = _moved_to_memory(db)
                _upgrade(db, file, keep_copy=not read_only)
            return Store(db, file, is_read_only=read_only)
        except BaseException:
            db.close()
            raise


def store_in_memory() -> Store:
    db, name = _connect(":memory:"), Path(":memory:")
    _upgrade(db, name, keep_copy=False)
    return Store(db, name, is_read_only=False)


def _may_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _connect(file: Path | str) -> sqlite3.Connection:
    """With SQLite's rollback journal, and not WAL, the store is one file and works on a network drive."""
    return sqlite3.connect(file, LOCK_WAIT_S, isolation_level=None, check_same_thread=False)


def _checked_version(db: sqlite3.Connection, file: Path) -> int:
    """0 for an empty file."""
    with db:
        db.execute("BEGIN")
        application_id, version = _one(db, "PRAGMA application_id"), int(_one(db, "PRAGMA user_version"))
        if not (application_id or version or _one(db, "SELECT count(*) FROM sqlite_master")):
            return 0
        if application_id != APPLICATION_ID:
            raise InputError(f"{file} is a SQLite file, but not a reasonlab store. Choose another path.")
        if version > FORMAT_VERSION:
            raise InputError(f"{file} has store format {version}, from a newer reasonlab. Upgrade to open it.")
        if (damage := _one(db, "PRAGMA quick_check(1)")) != "ok":
            raise sqlite3.DatabaseError(damage)
    return version


def _upgrade(db: sqlite3.Connection, file: Path, *, keep_copy: bool) -> None:
    """In one transaction, so that a failure leaves the file as it was."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        version, entries = _one(db, "PRAGMA user_version"), []
        if version == FORMAT_VERSION:  # another process got there first
            return
        if version == 1:
            entries = format_1.entries(db.execute("SELECT request, role, counted, row FROM calls ORDER BY id"))
            if keep_copy:
                _copy_beside(file)
            db.execute("DROP TABLE calls")
        for statement in (*SCHEMA, f"PRAGMA application_id = {APPLICATION_ID}"):
            db.execute(statement)
        Store(db, file, is_read_only=False).insert(entries)


def _copy_beside(file: Path) -> None:
    names = (f"{file.name}.format-1" + (f"-{number}" if number > 1 else "") for number in count(1))
    copy = next(each for each in map(file.with_name, names) if not each.exists())
    copy.touch(mode=0o600)
    shutil.copymode(file, copy)
    # Through SQLite, since closing the file in any other way would drop this process's lock on it.
    with closing(_connect(file)) as source, closing(_connect(copy)) as target:
        source.backup(target)


def _moved_to_memory(db: sqlite3.Connection) -> sqlite3.Connection:
    in_memory = _connect(":memory:")
    with closing(db):
        db.backup(in_memory)
    return in_memory


def _one(db: sqlite3.Connection, query: str) -> Any:
    return db.execute(query).fetchone()[0]
