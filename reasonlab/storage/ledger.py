"""A store's record of the batches that were sent, and of their lines until each has become a row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from reasonlab.storage.store import Store, explained

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS batches (token TEXT PRIMARY KEY, has_ended INTEGER NOT NULL, facts TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS batch_lines (
        key TEXT PRIMARY KEY,
        token TEXT NOT NULL REFERENCES batches,
        number INTEGER NOT NULL,
        facts TEXT NOT NULL,
        status INTEGER,
        body TEXT,
        UNIQUE (token, number)
    )""",
)


class Batch(msgspec.Struct):
    """It is recorded before it is created, so one with no `id` may or may not exist."""

    token: str  # our name for it, which is in its metadata and starts the id of each line
    provider: str
    server: str
    model: str
    api: str
    size: int
    sent_at: float = 0.0  # seconds since 1970
    file_id: str | None = None
    id: str | None = None
    state: str = "unconfirmed"  # in the provider's words, once it has answered
    has_ended: bool = False  # and its results are in the ledger
    why_missing: str = ""  # the error of a line that has no result
    missing_may_be_billed: bool = False
    replies_seen: int | None = None  # in its last download, if that lacked some that the provider had counted
    queue_limit: int | None = None  # the input tokens that the model may have waiting, if this batch was over that
    spent: tuple[float, float] = (0.0, 0)  # dollars and tokens, by its sweep so far


class Line(msgspec.Struct, omit_defaults=True):
    """How a call was sent in a batch."""

    token: str
    number: int
    body_digest: str
    cap_limit: int | None = None
    with_room: bool = False
    effort_sent: str | None = None


class LineResult(NamedTuple):
    status: int | None  # as an ordinary call would have had; None if the line was never run
    body: str  # the reply, or else why there is none


class Ledger:
    """Its tables are made with the first batch."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def batches(self) -> list[Batch]:
        """Oldest first."""
        if not self._store.has_ledger:
            return []
        with explained(self._store.path):
            rows = self._store.fetch("SELECT facts FROM batches ORDER BY rowid")
            return [msgspec.json.decode(facts, type=Batch) for (facts,) in rows]

    def uncollected(self) -> dict[str, int]:
        """How many lines of each batch are yet to become rows, by its token."""
        if not self._store.has_ledger:
            return {}
        return dict(self._store.fetch("SELECT token, count(*) FROM batch_lines GROUP BY token"))

    def lines(self, keys: Iterable[str]) -> dict[str, Line]:
        """Of the calls with these keys, those that are in a batch."""
        if not self._store.has_ledger:
            return {}
        found = ((key, self._store.fetch("SELECT facts FROM batch_lines WHERE key = ?", key)) for key in keys)
        with explained(self._store.path):
            return {key: msgspec.json.decode(rows[0][0], type=Line) for key, rows in found if rows}

    def record(self, batch: Batch, lines: dict[str, Line]) -> None:
        with self._store.transaction() as db:
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute("INSERT INTO batches VALUES (?, 0, ?)", [batch.token, _spelled(batch)])
            rows = ((key, line.token, line.number, _spelled(line)) for key, line in lines.items())
            db.executemany("INSERT INTO batch_lines (key, token, number, facts) VALUES (?, ?, ?, ?)", rows)

    def update(self, *batches: Batch) -> None:
        """One that another process has seen end stays ended."""
        rows = [(each.has_ended, _spelled(each), each.token, each.has_ended) for each in batches]
        with self._store.transaction() as db:
            db.executemany("UPDATE batches SET has_ended = ?, facts = ? WHERE token = ? AND has_ended <= ?", rows)

    def forget(self, batch: Batch) -> None:
        """Its calls are then free to be sent again."""
        with self._store.transaction() as db:
            db.execute("DELETE FROM batch_lines WHERE token = ?", [batch.token])
            db.execute("DELETE FROM batches WHERE token = ?", [batch.token])

    def keep_results(self, batch: Batch, results: Sequence[tuple[int, LineResult]]) -> None:
        """By line number. A line that is in both of a provider's files keeps its answer."""
        change = "UPDATE batch_lines SET status = ?, body = ? WHERE token = ? AND number = ? AND status IS NOT 200"
        with self._store.transaction() as db:
            db.executemany(change, [(*result, batch.token, number) for number, result in results])

    def results(self, keys: Iterable[str]) -> dict[str, LineResult]:
        query = "SELECT status, body FROM batch_lines WHERE key = ? AND body IS NOT NULL"
        return {key: LineResult(*row) for key in keys for row in self._store.fetch(query, key)}

    def copy_from(self, other: "Ledger", keys: Iterable[str]) -> None:
        """Take over each of the other's batches that has one of these calls."""
        tokens = {line.token for line in other.lines(keys).values()} - {each.token for each in self.batches()}
        for batch in (each for each in other.batches() if each.token in tokens):
            rows = other._store.fetch("SELECT * FROM batch_lines WHERE token = ?", batch.token)
            with self._store.transaction() as db:
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute(
                    "INSERT OR IGNORE INTO batches VALUES (?, ?, ?)", [batch.token, batch.has_ended, _spelled(batch)]
                )
                db.executemany("INSERT OR IGNORE INTO batch_lines VALUES (?, ?, ?, ?, ?, ?)", rows)


def _spelled(value: Batch | Line) -> str:
    return msgspec.json.encode(value).decode()
