"""The store: a SQLite file that keeps each call from the moment it finishes. docs/files.md has the format."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from reasonlab.errors import InputError, ReasonlabError
from reasonlab.runs.table import COLUMNS
from reasonlab.storage.text import as_json

Row = dict[str, Any]

APPLICATION_ID = int.from_bytes(b"rlab")
FORMAT_VERSION = 1
LOCK_WAIT_S = 60
_TABLE_SUFFIXES = (".csv", ".jsonl", ".parquet", ".xlsx")

_GRADING_COLUMNS = ("run_id", "task", "expected", "score", "error", "judge_cost_usd")

_SCHEMA = (
    """CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL UNIQUE,
        request TEXT NOT NULL,
        role TEXT NOT NULL,
        counted INTEGER NOT NULL,
        row TEXT NOT NULL
    )""",
    "CREATE INDEX calls_by_request ON calls (request)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


# In a stored row, what is kept beside the table's columns: the server, the user's price and the added columns.
FACTS = "_reasonlab"


class Entry(NamedTuple):
    request: str  # a hash of everything that shapes the call
    role: str  # such as "run", "judge" or "grade", as docs/files.md explains
    counted: bool
    row: Row


def grading_of(row: Row) -> Row:
    """The part of a row that comes from the task and its grader, and not from the call."""
    grading = {name: value for name, value in row.items() if name in _GRADING_COLUMNS or name not in COLUMNS}
    facts = row.get(FACTS, {})
    # The server too, which the first release did not record.
    return grading | {FACTS: {"added": facts.get("added", {}), "server": facts.get("server")}}


def _regraded(row: Row, grading: Row | None) -> Row:
    if grading is None:
        return row
    recorded = {name: value for name, value in row.items() if name in COLUMNS}
    return recorded | grading | {FACTS: row.get(FACTS, {}) | grading[FACTS]}


class Store:
    """Uses SQLite's rollback journal, not WAL, so that the store is one file and works on a network drive."""

    def __init__(self, path: str | Path, *, create: bool = True) -> None:
        self.path = Path(path).expanduser()
        if create and self.path.suffix.lower() in _TABLE_SUFFIXES:
            raise InputError(f"A store is a SQLite file such as runs.db, not {self.path.name}. `save` writes tables.")
        with self._explained():
            if self.path.is_file() and self.path.stat().st_size == 1:  # SQLite would take it for empty
                raise sqlite3.DatabaseError("file is not a database")
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, LOCK_WAIT_S, isolation_level=None, check_same_thread=False)
            try:
                self._check(create=create)
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        self._db.close()

    def find(self, request: str, prompt: str | None = None) -> Row | None:
        """The row stored for this request, as last graded: a counted one if there is any, else a failed one."""
        query = "SELECT role, request, row FROM calls WHERE request = ? ORDER BY counted DESC, id"
        rows = (row for _, row in self._graded_rows(query, request))
        return next((row for row in rows if prompt is None or row.get("prompt", prompt) == prompt), None)

    def runs(self) -> list[tuple[str, Row]]:
        """Each run as last graded, with its request."""
        query = "SELECT role, request, row FROM calls WHERE role IN ('run', 'grade') ORDER BY id"
        return self._graded_rows(query) if self._has_tables() else []

    def put(self, entries: Iterable[Entry]) -> None:
        """Commit these entries. Each takes the place of its own older version and of failures of its request."""
        records = [(_entry_id(each), each.request, each.role, each.counted, as_json(each.row)) for each in entries]
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("DELETE FROM calls WHERE request = ? AND NOT counted", [r[1:2] for r in records])
            self._db.executemany(
                "INSERT INTO calls (run_id, request, role, counted, row) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (run_id) DO UPDATE SET row = excluded.row",
                records,
            )

    def _graded_rows(self, query: str, *parameters: str) -> list[tuple[str, Row]]:
        with self._explained():
            # Fetched at once, so that a slow reader does not keep another notebook from writing.
            fetched = self._db.execute(query, parameters).fetchall()
            rows = [(role, request, json.loads(text)) for role, request, text in fetched]
        gradings = {row["run_id"]: row for role, _, row in rows if role == "grade"}
        return [
            (request, _regraded(row, gradings.get(row["run_id"]))) for role, request, row in rows if role != "grade"
        ]

    def _check(self, *, create: bool) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE" if create else "BEGIN")
            application_id, version = self._pragma("application_id"), self._pragma("user_version")
            if not (application_id or version or self._has_tables()):
                for statement in _SCHEMA if create else ():
                    self._db.execute(statement)
            elif application_id != APPLICATION_ID:
                raise InputError(f"{self.path} is a SQLite file, but not a reasonlab store. Choose another path.")
            elif version > FORMAT_VERSION:
                raise InputError(f"{self.path} has store format {version}, from a newer reasonlab. Upgrade to open it.")
            elif (damage := self._pragma("quick_check(1)")) != "ok":
                raise sqlite3.DatabaseError(damage)

    def _pragma(self, name: str) -> Any:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    def _has_tables(self) -> bool:
        return bool(self._db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise ReasonlabError(f"The store {self.path} cannot be used: {error}.") from None
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            raise InputError(
                f"{self.path} is corrupt or not a reasonlab store ({error}). It was left untouched."
            ) from None


def _entry_id(entry: Entry) -> str:
    return f"grade:{entry.row['run_id']}" if entry.role == "grade" else str(entry.row["run_id"])
