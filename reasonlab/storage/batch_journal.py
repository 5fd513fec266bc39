"""The journal of work that uses batches. All such work shares one, so that other tasks or processes find its calls."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from uuid import uuid4

from reasonlab.errors import ReasonlabError
from reasonlab.storage.cache import cache_folder
from reasonlab.storage.journal import KEPT_S, private
from reasonlab.storage.opening import LOCK_WAIT_S, open_store
from reasonlab.storage.presence import Presence, is_present
from reasonlab.storage.store import explained

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS works (id INTEGER PRIMARY KEY, name TEXT NOT NULL, began REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS wanted (work INTEGER, key TEXT, PRIMARY KEY (work, key)) WITHOUT ROWID;
"""
_WANTS_MORE = "SELECT 1 FROM wanted WHERE work = ? AND key NOT IN (SELECT key FROM wanted WHERE work = ?) LIMIT 1"


class BatchJournal:
    """A call stays in it for as long as some unfinished work wants it. An index beside it lists who wants which."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.path, name = batch_journal_path(), uuid4().hex
        with _index() as index:
            self._presence = Presence.taken(private(_lock_of(name)))
            self._work = index.execute("INSERT INTO works VALUES (NULL, ?, ?)", [name, time.time()]).lastrowid or 0
            self._want(index, keys)
            private(self.path)

    def want(self, keys: Sequence[str]) -> None:
        with _index() as index:
            self._want(index, keys)

    def close(self, *, keep: bool) -> None:
        if not keep:
            with suppress(ReasonlabError), _index() as index:
                self._end(index, [*self._superseded(index), self._work])
        if self._presence:
            self._presence.leave()

    def _want(self, index: sqlite3.Connection, keys: Sequence[str]) -> None:
        self._end(index, _abandoned(index, before=time.time() - KEPT_S))
        index.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?)", ((self._work, key) for key in sorted(keys)))
        self._end(index, self._superseded(index))

    def _superseded(self, index: sqlite3.Connection) -> list[int]:
        """The stopped works that want no call but ours."""
        stopped = _abandoned(index, before=time.time())
        return [work for work in stopped if not index.execute(_WANTS_MORE, [work, self._work]).fetchone()]

    def _end(self, index: sqlite3.Connection, works: Sequence[int]) -> None:
        """Strike these works off, and delete the calls that no other wants."""
        keys = {key for work in works for (key,) in index.execute("SELECT key FROM wanted WHERE work = ?", [work])}
        index.executemany("DELETE FROM wanted WHERE work = ?", [[work] for work in works])
        index.executemany("DELETE FROM works WHERE id = ?", [[work] for work in works])
        if not index.execute("SELECT 1 FROM works").fetchone():
            self.path.unlink(missing_ok=True)
        elif keys and (unwanted := keys - {key for (key,) in index.execute("SELECT key FROM wanted")}):
            with closing(open_store(self.path)) as store:
                store.forget(unwanted)


def batch_journal_path() -> Path:
    return _folder() / "journal.db"


def is_in_batch_journal(keys: Sequence[str]) -> bool:
    """Whether unfinished work that uses batches has any of these calls."""
    with suppress(ReasonlabError, OSError):
        if batch_journal_path().exists():
            with _index() as index:
                theirs = chain(index.execute("SELECT key FROM wanted"), _keys_in_batches())
                return not set(keys).isdisjoint(key for (key,) in theirs)
    return False


def _keys_in_batches() -> list[tuple[str]]:
    """A sweep's verdicts are among these, though its work lists only its runs. `open_store` would check every page."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(batch_journal_path(), LOCK_WAIT_S)) as db:
        return db.execute("SELECT key FROM batch_lines").fetchall()
    return []


@contextmanager
def _index() -> Iterator[sqlite3.Connection]:
    """Locked, so that nobody joins the journal while another deletes it."""
    with explained(_folder()):
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(private(_folder() / "index.db"), LOCK_WAIT_S, isolation_level=None)) as db, db:
            db.executescript(f"PRAGMA auto_vacuum = FULL; {_SCHEMA}")
            db.execute("BEGIN IMMEDIATE")
            yield db


def _abandoned(index: sqlite3.Connection, *, before: float) -> list[int]:
    works = index.execute("SELECT id, name FROM works WHERE began <= ?", [before]).fetchall()
    return [work for work, name in works if not is_present(_lock_of(name))]


def _folder() -> Path:
    return cache_folder() / "batches"


def _lock_of(name: str) -> Path:
    return _folder() / f"{name}.lock"
