"""See one batch through: record it, create it at most once, wait for it, and bring its results into the ledger."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from functools import partial
from itertools import count
from typing import TypeVar

from reasonlab.collect import threads
from reasonlab.collect.batch.apis import BatchApi, BatchError, Download, Status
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
MOST_DOWNLOADS = 3  # a proxy can end one early with no error
RESULTS_LAST_S = 29 * 86400
CUT_SHORT = (
    "The download of the batch {id} was cut short, perhaps by a proxy. This call is not sent again: a rerun fetches "
    "its result. To send it again, give the batch up with `reasonlab batches STORE --cancel {id}`."
)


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
        """Wait until the results that can be had are in the ledger. False, and it is forgotten, if it never existed."""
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
                break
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
        """A reply that is taken for missing is paid for again, so the batch stays open while one may yet come.

        The provider is taken to have left it out only when a later run finds no more, and no sign of a cut.
        """
        why = f"The batch {status.id} has no result for this call. Its state is {status.state!r}. {status.errors}"
        may_be_billed = status.ran_all
        expected = batch.size if status.ran_all or not status.done else status.done
        kept: dict[int, bool] = {}  # whether each line has a reply
        for _ in range(MOST_DOWNLOADS):
            downloads = []
            for path in status.result_paths:
                try:
                    keep_results = partial(self._keep_results, batch, path, kept)
                    downloads.append(await self._retried(keep_results, MOST_FAILED_LOOKS))
                except BatchError as error:
                    if error.fault.status not in (404, 410):
                        raise
                    why, may_be_billed = f"The results of the batch {status.id} are gone. {error}", True
            if len(kept) >= expected:
                break
        batch.state, batch.queue_limit = redact_error(status.state), status.queue_limit
        replies, is_open = sum(kept.values()), False
        if len(kept) < batch.size and replies < _most_replies(batch, status):
            was_cut = any([await self._api.was_cut(each) for each in downloads])
            is_open = was_cut or replies != batch.replies_seen
            batch.replies_seen, may_be_billed = replies, True
            if was_cut:
                why = CUT_SHORT.format(id=status.id)
            elif is_open:
                why = f"{why.strip()} A rerun looks for it once more, and then sends the call again."
        await self._end(batch, why, may_be_billed=may_be_billed, is_open=is_open)

    async def _keep_results(self, batch: Batch, path: str, kept: dict[int, bool]) -> Download:
        """A few at a time, so that a large file is never in memory."""
        download = Download(path)
        some: list[tuple[int, LineResult]] = []
        async with aclosing(self._api.results(download)) as results:
            async for name, result in results:
                token, _, number = name.rpartition("-")
                if token == batch.token and number.isdecimal() and int(number) < batch.size:
                    some.append((int(number), result._replace(body=redact_reversibly(result.body))))
                    kept[int(number)] = result.status == 200 or kept.get(int(number), False)
                if len(some) == AT_ONCE:
                    await self._keep(batch, some)
                    some = []
        await self._keep(batch, some)
        return download

    async def _keep(self, batch: Batch, results: list[tuple[int, LineResult]]) -> None:
        await self._recorder.in_ledger(lambda ledger: ledger.keep_results(batch, results))

    async def _end(self, batch: Batch, why_missing: str, *, may_be_billed: bool, is_open: bool = False) -> None:
        batch.why_missing, batch.missing_may_be_billed = redact_error(why_missing.strip())[:MAX_MESSAGE], may_be_billed
        batch.has_ended = not is_open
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


def _most_replies(batch: Batch, status: Status) -> int:
    """Azure's counts may be null."""
    if status.replies is not None:
        return status.replies
    return batch.size if status.result_paths or status.ran_all else 0


def custom_id(token: str, number: int) -> str:
    return f"{token}-{number}"


def waits_s(least_s: float = 0) -> Iterator[float]:
    """Short at first, since a small batch may end at once, and a large one is refused at once."""
    wait_s = FIRST_WAIT_S
    while True:
        yield wait_s
        wait_s = max(least_s, min(LONGEST_WAIT_S, wait_s * WAIT_GROWTH))
