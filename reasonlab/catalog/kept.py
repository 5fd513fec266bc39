"""Keep a provider's last listing on disk, for when it cannot be fetched."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from reasonlab.catalog.provider import Provider
from reasonlab.redaction import redact
from reasonlab.storage.cache import cache_folder

_UNITS = {"day": 86400, "hour": 3600, "minute": 60}


class Kept(NamedTuple):
    rows: dict[str, dict[str, Any]]  # as the provider sent them, by id
    fetched_at: float

    @property
    def age(self) -> str:
        seconds = time.time() - self.fetched_at
        for unit, length in _UNITS.items():
            if (count := int(seconds / length)) > 0:
                return f"{count} {unit}{'s' if count > 1 else ''}"
        return "less than a minute"


def keep(provider: Provider, rows: dict[str, dict[str, Any]]) -> None:
    """A cache that cannot be written must not stop a sweep."""
    file = _file(provider)
    draft = file.with_suffix(f".{uuid4().hex}")
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(redact(json.dumps(rows)), "utf-8")
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def last_kept(provider: Provider) -> Kept | None:
    file = _file(provider)
    with suppress(OSError, ValueError):
        rows = json.loads(file.read_text("utf-8"))
        if rows and isinstance(rows, dict) and all(isinstance(row, dict) for row in rows.values()):
            return Kept(rows, file.stat().st_mtime)
    return None


def _file(provider: Provider) -> Path:
    digest = hashlib.sha256(json.dumps([provider.name, provider.public_url]).encode()).hexdigest()[:16]
    return cache_folder() / "listings" / f"{digest}.json"
