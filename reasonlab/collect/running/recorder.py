"""The runner's side of the store. It reads and writes on a thread of its own, so that a slow disk delays no stream."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.planning.key import first_release_key, was_sent_in_part
from reasonlab.errors import ReasonlabError
from reasonlab.runs.table import REPLIED
from reasonlab.storage.store import FACTS, Entry, Row, Store, grading_of
from reasonlab.storage.text import as_json
from reasonlab.wire.tools import ToolResult

BATCH = 1000


class Recorder:
    """With no path, it keeps nothing."""

    def __init__(self, path: str | Path | None, *, create: bool = True) -> None:
        self.failure: str | None = None
        self.failed_before: set[str] = set()  # the tasks with a failed call in the store
        self.notices: dict[str, None] = {}  # about stored runs that were not asked as they would be today
        file = Path(path or "").expanduser()
        is_wanted = path is not None and (create or (file.is_file() and file.stat().st_size > 0))
        self._store = Store(file, create=create) if is_wanted else None
        self._gradings: dict[Call, int] = {}  # a hash of how each stored run was last graded
        self._waiting: deque[Call] = deque()
        self._thread = ThreadPoolExecutor(1, "reasonlab-store")

    def look_up(self, calls: Sequence[Call]) -> None:
        """Give each call its stored outcome: an answer, or a failure that was paid for and must not be forgotten."""
        for call in calls:
            call.looked_up = True
            if self._store and (row := self._find(call, self._store)):
                self._take(call, row)

    async def recall(self, calls: Sequence[Call]) -> None:
        for start in range(0, len(calls) if self._store else 0, BATCH):
            await asyncio.get_running_loop().run_in_executor(self._thread, self.look_up, calls[start : start + BATCH])

    def keep(self, call: Call) -> None:
        """Have the call written with the next commit."""
        outcome = call.outcome
        if self._store and outcome and (outcome.counted or outcome.status == "error" or outcome.paid != 0):
            self._waiting.append(call)

    async def commit(self) -> None:
        """Calls that finish while a commit is under way share the next one."""
        if self._store:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._flush)

    async def recall_result(self, key: str) -> ToolResult | None:
        if self._store is None:
            return None
        row = await asyncio.get_running_loop().run_in_executor(self._thread, self._store.find, key)
        return ToolResult(*row["result"]) if row else None

    async def commit_result(self, key: str, result: ToolResult) -> None:
        if self._store:
            entry = Entry(key, "tool", True, {"run_id": f"tool:{key}", "result": result})
            await asyncio.get_running_loop().run_in_executor(self._thread, self._put, [entry])

    def close(self) -> None:
        self._thread.shutdown()
        if self._store:
            self._flush()
            self._store.close()

    def _find(self, call: Call, store: Store) -> Row | None:
        route, row = call.route, store.find(call.key())
        if row is None and not route.takes_steps and call.role != "step" and was_sent_in_part(route, call.task):
            key = first_release_key(route, call.task, call.repeat, call.part_of)
            row = store.find(key, call.task.prompt)
            if row is None or row["status"] not in REPLIED:
                return None
            call.stored_under = key
            self._note(call, "without the task's open thought, or the fields of its text blocks")
        if row is None or row["status"] not in REPLIED:
            return None if route.unsupported else row  # an answer stands even at a level that is now thought lacking
        if row.get("effort_sent") != route.columns["effort_sent"]:
            call.effort_sent = row.get("effort_sent")
        if call.effort_sent == "{}" and route.profile.needs_switch:
            self._note(call, "without switching its reasoning on")
        return row

    def _note(self, call: Call, how: str) -> None:
        notice = f"Stored runs of {call.route.profile.name} were made by an earlier reasonlab, {how}."
        self.notices[f"{notice} They are used as they are. To make them afresh, pass a new label."] = None

    def _take(self, call: Call, row: Row) -> None:
        call.outcome = outcome = Outcome.of(row)
        call.from_store = call.is_answered
        if not call.from_store:
            self.failed_before |= {call.task.id} if outcome.status == "error" else set()
            # What a judge's failures cost is in its run's row, and what a run's steps cost is in theirs.
            is_kept_elsewhere = call.role == "judge" or outcome.about_steps is not None
            call.outcome = None if is_kept_elsewhere or outcome.paid == 0 else outcome
            return
        self._gradings[call] = hash(as_json(grading_of(row)))
        if price := call.route.profile.model.price:
            outcome.set_price(price)

    def _flush(self) -> None:
        while self._store and self._waiting and not self.failure:
            batch = dict.fromkeys(self._waiting.popleft() for _ in range(min(len(self._waiting), BATCH)))
            self._put([entry for call in batch if (entry := self._entry(call))])

    def _put(self, entries: list[Entry]) -> None:
        try:
            if self._store and entries:
                self._store.put(entries)
        except ReasonlabError as error:
            self.failure = str(error)

    def _entry(self, call: Call) -> Entry | None:
        """A stored call is never rewritten. A new grade for it is an entry of its own."""
        assert call.outcome is not None
        facts: dict[str, Any] = {
            "server": call.route.redactor.error(call.route.server),
            "serves": call.route.profile.model.serves,
            "rates": call.outcome.rates,
            "added": call.outcome.about_grade(),
        }
        extras = {"turn": call.outcome.turn, "steps": call.outcome.about_steps, "logprobs": call.outcome.logprobs}
        facts |= {name: value for name, value in extras.items() if value}
        row = call.row() | {FACTS: facts}
        if not call.from_store:
            return Entry(call.key(), call.role, call.is_answered, row)
        is_new = hash(as_json(grading := grading_of(row))) != self._gradings.get(call)
        return Entry(call.key(), "grade", True, grading) if is_new else None
