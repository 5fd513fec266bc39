"""The journal: a private store that keeps paid calls until the work ends, for those who have no store of their own."""

import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from reasonlab.storage.cache import cache_folder
from reasonlab.storage.presence import Presence, is_present
from reasonlab.storage.store import explained

KEPT_S = 30 * 86400  # after its last call


class Journal:
    """`work` names what is being done. The same work finds the journal again, unless that is still in use."""

    def __init__(self, work: str) -> None:
        folder = _folder()
        with explained(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _clear_away_old(folder)
            for number in count(1):
                self.path = folder / f"{work}-{number}.db"
                if presence := Presence.taken(private(self.path.with_suffix(".lock"))):
                    self._presence = presence
                    break
            private(self.path)

    def close(self, *, keep: bool) -> None:
        if not keep:
            with suppress(OSError):
                self.path.unlink()
        self._presence.leave()


def has_journal(work: str) -> bool:
    """Whether this work left one behind."""
    path = _folder() / f"{work}-1.db"
    with suppress(OSError):
        return path.exists() and not is_present(path.with_suffix(".lock"))
    return False


def _folder() -> Path:
    return cache_folder() / "journals"


def _clear_away_old(folder: Path) -> None:
    for path in folder.glob("*.db"):
        with suppress(FileNotFoundError):  # another process got there first
            if time.time() - path.stat().st_mtime > KEPT_S and not is_present(path.with_suffix(".lock")):
                path.unlink()


def private(file: Path) -> Path:
    """Create the file, for its owner alone, unless it exists.

    An existing one is not opened, since closing a file drops this process's locks on it.
    """
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
    return file
