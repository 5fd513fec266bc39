"""See one batch through: record it, create it at most once, wait for it, and bring its results into the ledger."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from functools import partial
from itertools import count
from typing import TypeVar

from reasonlab.collect import threads
from reasonlab.collect.batch.apis import BatchApi, BatchError, Status
from reasonlab.collect.recorder import AT_ONCE, Recorder
from reasonlab.redaction import redact_error, redact_reversibly
from reasonlab.storage.ledger import Batch, Line, LineResult
from reasonlab.wire.fault import MAX_MESSAGE

T = TypeVar("T")

FIRST_WAIT_S, WAIT_GROWTH, LONGEST_WAIT_S = 0.25, 1.5, 60.0
# Looking at a batch is free and nobody is waiting, so an outage of about a quarter of an hour is sat out.
MOST_FAILED_LOOKS = 25
# A create that got no reply may still be at work. The batch is looked for this long, and longer if it is large.
SEARCH_S, SEARCH_S_PER_LINE = 15, 0.01
# A proxy can end a download early with no error, and a line that is taken for missing is paid for again.
MOST_DOWNLOADS = 3
RESULTS_LAST_S = 29 * 86400


class NotCreated(BatchError):
    """The batch does not exist, and its calls are no longer in the ledger."""


class Courier:
    def __init__(self, api: BatchApi, recorder: Recorder, retries: int) -> None:
        self._api, self._recorder, self._retries = api, recorder, retries

    async def submit(self, batch: Batch, lines: dict[str, Line], payload: bytes) -> None:
        """If the reply to the create is lost, the batch is left with no id, for `follow` to find."""
        try:
            batch.file_id = await self._retried(partial(self._api.upload, payload), self._retries)
        except BatchError as error:
            raise NotCreated(error.fault) from None
        batch.sent_at = time.time()
        await self._recorder.in_ledger(lambda ledger: ledger.record(batch, lines))
        try:
            status = await self._retried(partial(self._api.create, batch, payload), self._retries, is_free=False)
        except BatchError as error:
            if not error.fault.maybe_billed:
                await self._recorder.in_ledger(lambda ledger: ledger.forget(batch))
                raise NotCreated(error.fault) from None
            batch.why_missing = str(error)
        else:
            await self._note(batch, status)

    async def follow(self, batch: Batch, on_progress: Callable[[int], None]) -> bool:
        """Wait until its results are in the ledger. Returns False, and forgets it, if it was never created."""
        if batch.id is None and not await self._find(batch):
            await self._recorder.in_ledger(lambda ledger: ledger.forget(batch))
            return False
        waits = waits_s(self._api.terms.poll_s)
        while not batch.has_ended:
            await threads.CLOCK.sleep(next(waits))
            if (status := await self._look(batch)) is None:
                await self._end(batch, f"The provider no longer has the batch {batch.id}.", may_be_billed=True)
            elif status.has_ended:
                await self._download(batch, status)
            else:
                on_progress(status.done)
                await self._note(batch, status)
        return True

    async def _find(self, batch: Batch) -> bool:
        search_s = SEARCH_S + SEARCH_S_PER_LINE * batch.size
        is_long_ago = time.time() - batch.sent_at > 3600 + search_s
        deadline, waits = threads.CLOCK.now() + (0 if is_long_ago else search_s), waits_s()
        while True:
            is_last_look = threads.CLOCK.now() >= deadline
            search = await self._retried(partial(self._api.find, batch), MOST_FAILED_LOOKS)
            if search.found:
                await self._note(batch, search.found)
                return True
            if is_last_look and not search.is_open:
                return False
            await threads.CLOCK.sleep(next(waits))

    async def _look(self, batch: Batch) -> Status | None:
        """None if it is too old to be kept. A younger one that is not found may be under another key."""
        assert batch.id is not None
        try:
            return await self._retried(partial(self._api.status, batch.id), MOST_FAILED_LOOKS)
        except BatchError as error:
            if error.fault.status == 404 and time.time() - batch.sent_at > RESULTS_LAST_S:
                return None
            raise

    async def _download(self, batch: Batch, status: Status) -> None:
        why = f"The batch {status.id} has no result for this call. Its state is {status.state!r}. {status.errors}"
        may_be_billed = status.ran_all
        expected = batch.size if status.ran_all or not status.done else status.done
        kept: set[int] = set()
        for _ in range(MOST_DOWNLOADS):
            for path in status.result_paths:
                try:
                    await self._retried(partial(self._keep_results, batch, path, kept), MOST_FAILED_LOOKS)
                except BatchError as error:
                    if error.fault.status not in (404, 410):
                        raise
                    why, may_be_billed = f"The results of the batch {status.id} are gone. {error}", True
            if len(kept) >= expected:
                break
        batch.state, batch.queue_limit = redact_error(status.state), status.queue_limit
        await self._end(batch, why, may_be_billed=may_be_billed)

    async def _keep_results(self, batch: Batch, path: str, kept: set[int]) -> None:
        """A few at a time, so that a large file is never in memory. Their numbers are added to `kept`."""
        some: list[tuple[int, LineResult]] = []
        async with aclosing(self._api.results(path)) as results:
            async for name, result in results:
                token, _, number = name.rpartition("-")
                if token == batch.token and number.isdecimal() and int(number) < batch.size:
                    some.append((int(number), result._replace(body=redact_reversibly(result.body))))
                    kept.add(int(number))
                if len(some) == AT_ONCE:
                    await self._keep(batch, some)
                    some = []
        await self._keep(batch, some)

    async def _keep(self, batch: Batch, results: list[tuple[int, LineResult]]) -> None:
        await self._recorder.in_ledger(lambda ledger: ledger.keep_results(batch, results))

    async def _end(self, batch: Batch, why_missing: str, *, may_be_billed: bool) -> None:
        batch.why_missing, batch.missing_may_be_billed = redact_error(why_missing.strip())[:MAX_MESSAGE], may_be_billed
        batch.has_ended = True
        await self._recorder.in_ledger(lambda ledger: ledger.update(batch))

    async def _note(self, batch: Batch, status: Status) -> None:
        if (batch.id, batch.state) != (status.id, status.state):
            batch.id, batch.state = status.id, redact_error(status.state)
            await self._recorder.in_ledger(lambda ledger: ledger.update(batch))

    async def _retried(self, request: Callable[[], Awaitable[T]], retries: int, *, is_free: bool = True) -> T:
        """One that is not free is repeated only if it certainly had no effect."""
        waits, failures = waits_s(), count()
        while True:
            try:
                return await request()
            except BatchError as error:
                fault, failed = error.fault, next(failures)
                # What was only just made may not be visible yet.
                is_early = is_free and fault.status == 404 and failed < 3
                if failed >= retries or not (fault.is_retried or is_early) or (fault.maybe_billed and not is_free):
                    raise
            await threads.CLOCK.sleep(max(next(waits), min(fault.retry_after or 0, 10 * LONGEST_WAIT_S)))


def custom_id(token: str, number: int) -> str:
    return f"{token}-{number}"


def waits_s(least_s: float = 0) -> Iterator[float]:
    """Short at first, since a small batch may end at once, and a large one is refused at once."""
    wait_s = FIRST_WAIT_S
    while True:
        yield wait_s
        wait_s = max(least_s, min(LONGEST_WAIT_S, wait_s * WAIT_GROWTH))
