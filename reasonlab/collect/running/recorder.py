"""The engine's side of the store: reuse what it has, and commit from another thread."""

import asyncio
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.errors import ReasonlabError
from reasonlab.storage.store import Row, Store


class Recorder:
    """With no path, it keeps nothing."""

    def __init__(self, path: str | Path | None) -> None:
        self.failure: str | None = None
        self._store = None if path is None else Store(path)
        self._waiting: deque[Call] = deque()
        self._thread = ThreadPoolExecutor(1, "reasonlab-store")

    def recall(self, call: Call) -> Row | None:
        """Give the call its stored outcome: a counted one, or a failure that was paid for and must not be forgotten."""
        row = self._store.find(call.request_key()) if self._store else None
        outcome = Outcome.of(row) if row else None
        if outcome and (outcome.status == "ok" if call.judged else outcome.counted or outcome.paid != 0):
            call.outcome = outcome
        return row

    async def commit(self, call: Call) -> None:
        """Calls that finish while a commit is under way share the next one."""
        if self._store:
            self.queue([call])
            await asyncio.get_running_loop().run_in_executor(self._thread, self._flush)

    def queue(self, calls: Iterable[Call]) -> None:
        if self._store:
            self._waiting.extend(call for call in calls if _worth_keeping(call.outcome))

    def close(self) -> None:
        self._thread.shutdown()
        if self._store:
            self._flush()
            self._store.close()

    def _flush(self) -> None:
        while self._store and self._waiting and not self.failure:
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), 1000))]
            try:
                self._store.put(call.entry() for call in batch)
            except ReasonlabError as error:
                self.failure = f"{error} Save the rows that were returned."


def _worth_keeping(outcome: Outcome | None) -> bool:
    return outcome is not None and (outcome.counted or outcome.status == "error" or outcome.paid != 0)
