"""The store: a SQLite file that keeps each call from the moment it finishes."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec

from reasonlab.errors import InputError, ReasonlabError
from reasonlab.redaction import redact
from reasonlab.request import Json, Request, digest, spelled_contents
from reasonlab.runs.table import FROM_GRADING, TYPES
from reasonlab.storage.presence import Presence, is_present
from reasonlab.storage.text import as_json

FORMAT_VERSION = 2
UNMATCHED = "unmatched:"  # opens the key of a migrated call whose request is not known for certain
# `contents` holds each request, message, prompt and image once, under its SHA-256. Keys are left out of a request.
# `calls` has a row for each call, in the order of arrival, and a `skipped` one for each run that is planned and unmade:
#   key: see `Identity.key`. The request in it is in our own terms, and not a provider's.
#   role: run; step, for one request of a run with tools or a solver; judge; probe; or tokens, for a trace's boundaries.
#   answered: 0 for a failed or interrupted call. The next attempt replaces it, and has its cost as `retry_cost_usd`.
#   row, facts: JSON of the rest of its row in the runs table, and of what else the reply held, such as signatures.
#   grading: a later grading, which `load` shows in place of the first.
# `claims` has the key of each call in flight. A claim lasts while its process holds its `Presence`.
# ledger.py adds the tables of batches, and marks.py the table of a person's marks.
SCHEMA = (
    "CREATE TABLE contents (digest TEXT PRIMARY KEY, content NOT NULL)",
    """CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL UNIQUE,
        key TEXT NOT NULL,
        role TEXT NOT NULL,
        answered INTEGER NOT NULL,
        request TEXT REFERENCES contents,
        prompt TEXT REFERENCES contents,
        row TEXT NOT NULL,
        facts TEXT NOT NULL,
        grading TEXT
    )""",
    "CREATE INDEX calls_by_key ON calls (key)",
    "CREATE TABLE claims (key TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

# A run that is made again after another took its place becomes the latest under its key once more.
_MAKE_WAY = """DELETE FROM calls WHERE key = :key
    AND (NOT answered OR (run_id = :run_id AND id < (SELECT max(id) FROM calls WHERE key = :key)))"""
_INSERT = """INSERT INTO calls (run_id, key, role, answered, request, prompt, row, facts)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run_id) DO UPDATE SET row = excluded.row, grading = NULL"""
_GRADING = {"run_id", "task", "expected", "score", "error", "judge_cost_usd", "attachments", *FROM_GRADING}


class Identity(NamedTuple):
    """All that tells one call from another, besides its Request."""

    model: str
    server: str
    api: str
    label: str | None
    repeat: int
    duplicate: int = 0  # how many earlier tasks ask the very same thing
    purpose: Any = None  # the run that it is a part of, or the functions of a run that takes steps

    def key(self, request: Request) -> str:
        """The lookup key. Changing it makes users pay again; tests/storage/test_keys.py holds it in place."""
        return digest([*self, request.as_json()])


class Entry(NamedTuple):
    key: str
    role: str  # such as "run" or "judge", as explained above SCHEMA
    is_answered: bool
    row: Json
    facts: Json
    request: Request | None = None
    batch: str | None = None  # the token of the batch whose line it takes the place of


class Stored(NamedTuple):
    key: str
    row: Json  # as last graded
    facts: Json

    @property
    def is_unmade(self) -> bool:
        """Whether it only holds the place of a run that a sweep planned."""
        return "is_unmade" in self.facts


def grading_of(row: Json) -> Json:
    """The part of a row that comes from the task and its grader, and not from the call."""
    return {name: row[name] for name in sorted(row) if name in _GRADING} | {
        name: value for name, value in row.items() if name not in TYPES
    }


class Store:
    """An open store of the current format. `opening.open_store` makes one."""

    def __init__(self, db: sqlite3.Connection, path: Path, *, is_read_only: bool) -> None:
        self._db, self.path, self.is_read_only = db, path, is_read_only
        self.has_unmatched = bool(self.fetch("SELECT 1 FROM calls WHERE key GLOB ? LIMIT 1", f"{UNMATCHED}*"))
        self._owner = uuid4().hex  # of our claims
        self._presence: Presence | None = None
        self._as_opened = self.fetch("PRAGMA data_version")

    def close(self) -> None:
        self._db.close()
        if self._presence:
            self._presence.leave()

    @property
    def is_shared(self) -> bool:
        """Whether anyone else has written to it since it was opened."""
        return self.fetch("PRAGMA data_version") != self._as_opened

    @property
    def is_empty(self) -> bool:
        return not (self.fetch("SELECT 1 FROM calls LIMIT 1") or self.has_ledger)

    @property
    def has_ledger(self) -> bool:
        """Whether it has the tables of `ledger.py`."""
        return bool(self.fetch("SELECT 1 FROM sqlite_master WHERE name = 'batch_lines'"))

    def claim(self, keys: Sequence[str]) -> set[str]:
        """Announce that we are making these calls. Returns the keys of those that someone else is making."""
        with self.transaction():
            self._presence = self._presence or Presence.taken(self._lock_of(self._owner))
            query = "SELECT owner FROM claims WHERE key = ? AND owner != ?"
            owners = {key: owner for key in keys for (owner,) in self.fetch(query, key, self._owner)}
            gone = {owner for owner in set(owners.values()) if not is_present(self._lock_of(owner))}
            self._db.executemany("DELETE FROM claims WHERE owner = ?", [[owner] for owner in gone])
            self._db.executemany("INSERT OR IGNORE INTO claims VALUES (?, ?)", [(key, self._owner) for key in keys])
            return {key for key, owner in owners.items() if owner not in gone}

    def hold_places(self, entries: Iterable[Entry]) -> None:
        """Commit calls that are yet to be made, so that a store shows what an unfinished sweep lacks."""
        with self.transaction():
            self.insert(each for each in entries if not self.fetch("SELECT 1 FROM calls WHERE key = ?", each.key))

    def find(self, key: str) -> list[Stored]:
        """Oldest first."""
        return self._stored("key = ?", key)

    def runs(self) -> list[Stored]:
        return self._stored("role = ?", "run")

    def request(self, run_id: str) -> Request | None:
        """What was asked, with its images. None if it is not here, or was migrated and could not be matched."""
        found = self.fetch("SELECT request FROM calls WHERE run_id = ?", run_id)
        if not found or (name := found[0][0]) is None:
            return None
        spelled = json.loads(self.content(name))
        spelled["messages"] = [json.loads(self.content(each)) for each in spelled["messages"]]
        for part in (part for message in spelled["messages"] for part in spelled_contents(message)):
            if "media" in part:
                part["media"]["data"] = self.content(part["media"]["data"])
        return msgspec.convert(spelled, Request)

    def content(self, name: str) -> Any:
        """The text, or the bytes of an attachment, with this hash. None if there is none."""
        found = self.fetch("SELECT content FROM contents WHERE digest = ?", name)
        return found[0][0] if found else None

    def put(self, entries: Iterable[Entry], gradings: Iterable[Json] = (), ended: Iterable[str] = ()) -> None:
        """Commit these calls, and these new grades of stored ones, and give up our claims to the keys in `ended`."""
        with self.transaction():
            self.insert(entries)
            changes = [(as_json(each), each["run_id"]) for each in gradings]
            self._db.executemany("UPDATE calls SET grading = ? WHERE run_id = ?", changes)
            self._db.executemany(
                "DELETE FROM claims WHERE key = ? AND owner = ?", [(key, self._owner) for key in ended]
            )

    def insert(self, entries: Iterable[Entry]) -> None:
        """Within a transaction. Each takes the place of its own older version, and of failures under its key."""
        for entry in entries:
            row, prompt = entry.row, entry.row.get("prompt")
            if prompt is not None:
                row, prompt = row | {"prompt": None}, self._keep(digest(prompt), lambda text=prompt: text)
            if not entry.key.startswith(UNMATCHED):
                self._db.execute(_MAKE_WAY, {"key": entry.key, "run_id": row["run_id"]})
            values = (row["run_id"], entry.key, entry.role, entry.is_answered, self._keep_request(entry), prompt)
            self._db.execute(_INSERT, (*values, as_json(row), as_json(entry.facts)))
            if entry.batch:
                self._db.execute("DELETE FROM batch_lines WHERE key = ? AND token = ?", [entry.key, entry.batch])

    def forget(self, keys: Iterable[str]) -> None:
        """Delete the runs with these keys, so that they are made afresh."""
        with self.transaction():
            self._db.executemany("DELETE FROM calls WHERE key = ? AND role = 'run'", [[key] for key in keys])

    def copy_answers_from(self, other: Path) -> None:
        """Copy another store's answered calls, except those that are answered here already."""
        columns = "run_id, key, role, answered, request, prompt, row, facts, grading"
        theirs = "FROM other.calls WHERE answered AND key NOT IN (SELECT key FROM main.calls WHERE answered)"
        self.fetch("ATTACH ? AS other", str(other))
        try:
            with self.transaction():
                self._db.execute("INSERT OR IGNORE INTO main.contents SELECT * FROM other.contents")
                self._db.execute(f"DELETE FROM main.calls WHERE key IN (SELECT key {theirs})")
                self._db.execute(f"INSERT INTO main.calls ({columns}) SELECT {columns} {theirs} ORDER BY id")
        finally:
            self.fetch("DETACH other")

    def copy_answers_to(self, other: "Store", keys: Iterable[str]) -> None:
        """Copy the answers to these calls, and nothing else, where the other store has none."""
        query = "SELECT 1 FROM calls WHERE key = ? AND answered"
        with other.transaction():
            for key in (key for key in keys if self.fetch(query, key) and not other.fetch(query, key)):
                for run_id, role in self.fetch("SELECT run_id, role FROM calls WHERE key = ? AND answered", key):
                    (stored,) = self._stored("run_id = ?", run_id)
                    other.insert([Entry(key, role, True, stored.row, stored.facts, self.request(run_id))])

    def rekey(self, entries: Iterable[Entry]) -> None:
        """Give migrated calls the key, request and server that they have been proved to have."""
        if not self.is_read_only:
            with self.transaction():
                self._db.executemany(
                    "UPDATE calls SET key = ?, request = ?, row = json_set(row, '$.server', ?) WHERE run_id = ?",
                    [(each.key, self._keep_request(each), each.row["server"], each.row["run_id"]) for each in entries],
                )

    def _lock_of(self, owner: str) -> Path:
        """Hashed, so that no text in a store can name a file to delete."""
        file = self.path.resolve()
        return file.with_name(f".{file.name}.{digest(owner)[:16]}.lock")

    def _keep_request(self, entry: Entry) -> str | None:
        if (request := entry.request) is None:
            return None
        for media in (part.media for part in request.attachments() if part.media):
            self._keep(media.sha256, lambda media=media: media.data)
        for message in request.messages:
            self._keep(message.digest, lambda message=message: redact(json.dumps(message.as_json())))
        spelled = redact(json.dumps(request.as_json()))
        return self._keep(digest(spelled), lambda: spelled)

    def _keep(self, name: str, content: Callable[..., str | bytes]) -> str:
        if not self._db.execute("SELECT 1 FROM contents WHERE digest = ?", [name]).fetchone():
            self._db.execute("INSERT INTO contents VALUES (?, ?)", [name, content()])
        return name

    def _stored(self, condition: str, value: str) -> list[Stored]:
        found, prompts = [], {None: None}
        query = f"SELECT key, prompt, row, facts, grading FROM calls WHERE {condition} ORDER BY id"
        with explained(self.path):
            for key, prompt, text, facts, grading in self.fetch(query, value):
                if prompt not in prompts:
                    prompts[prompt] = self.content(prompt)
                row = json.loads(text) | {"prompt": prompts[prompt]}
                if grading:
                    row = {name: row[name] for name in row if name in TYPES and name not in FROM_GRADING}
                    row |= json.loads(grading)
                found.append(Stored(key, row, json.loads(facts)))
        return found

    def fetch(self, query: str, *parameters: str) -> list[Any]:
        """All at once, so that a slow reader does not keep another notebook from writing."""
        with explained(self.path):
            return self._db.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise ReasonlabError(f"The store {path} cannot be used: {error}.") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is corrupt or not a reasonlab store ({error}). It was left untouched.") from None
