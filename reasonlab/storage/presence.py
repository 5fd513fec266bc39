"""Whether some process is still at work, shown by a lock on a file. The system frees it if the process dies."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Self


class Presence:
    """The lock is SQLite's, so it works wherever a store does, and between the threads of one process too."""

    def __init__(self, file: Path, lock: sqlite3.Connection) -> None:
        self._file, self._lock = file, lock

    @classmethod
    def taken(cls, file: Path) -> Self | None:
        """None if someone else holds it."""
        lock = sqlite3.connect(file, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return None
            raise
        return cls(file, lock)

    def leave(self) -> None:
        self._lock.close()
        with suppress(OSError):
            self._file.unlink()


def is_present(file: Path) -> bool:
    """What a dead process left behind is cleared away."""
    if not file.exists():
        return False
    if left_behind := Presence.taken(file):
        left_behind.leave()
    return left_behind is None
