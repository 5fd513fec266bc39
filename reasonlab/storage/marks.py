"""A person's marks, in the store's table `marks`. It holds only hashes and scores."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from reasonlab.errors import ReasonlabError
from reasonlab.storage.cache import cache_folder
from reasonlab.storage.opening import LOCK_WAIT_S, open_store
from reasonlab.storage.store import explained

Marks = dict[str, float | None]  # oldest first, with None for an answer that was skipped


class MarkBook:
    """Each change is committed at once, and the file is not held open. With no store, it is one in the cache folder."""

    def __init__(self, store: str | Path | None) -> None:
        with closing(open_store(_own_store() if store is None else store)) as opened:
            if opened.is_read_only:
                raise ReasonlabError(f"The store {opened.path} is read-only, so marks could not be kept in it.")
            self.path = opened.path.resolve()
        with self._transaction() as db:
            db.execute("CREATE TABLE IF NOT EXISTS marks (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, score)")

    def read(self) -> Marks:
        with self._transaction() as db:
            return dict(db.execute("SELECT key, score FROM marks ORDER BY id"))

    def write(self, marks: Mapping[str, float | None]) -> None:
        with self._transaction() as db:
            db.executemany("INSERT OR REPLACE INTO marks (key, score) VALUES (?, ?)", marks.items())

    def erase(self, keys: Iterable[str]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM marks WHERE key = ?", [(key,) for key in keys])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path), closing(sqlite3.connect(self.path, LOCK_WAIT_S)) as db, db:
            yield db


def _own_store() -> Path:
    path = cache_folder() / "marks.db"
    with explained(path), suppress(FileExistsError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
    return path
