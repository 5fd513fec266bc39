"""The runner's side of the store. It reads and writes on a thread of its own, so that a slow disk delays no stream."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from reasonlab.catalog.batches import batch_price
from reasonlab.catalog.bundled import undated
from reasonlab.catalog.profile import generic_dialect
from reasonlab.catalog.secrets import without_secrets
from reasonlab.collect.call import Call
from reasonlab.collect.outcome import Outcome, Stop, status_of_answer
from reasonlab.display.wording import plural
from reasonlab.errors import InputError, ReasonlabError
from reasonlab.request import Json, digest
from reasonlab.runs.table import REPLIED
from reasonlab.storage import format_1
from reasonlab.storage.journal import Journal, has_journal
from reasonlab.storage.ledger import Ledger, Line
from reasonlab.storage.opening import open_store, store_in_memory
from reasonlab.storage.store import Entry, Store, Stored, grading_of
from reasonlab.storage.text import as_json
from reasonlab.wire.effort import read_effort

T = TypeVar("T")

AT_ONCE = 1000
UNMADE = "The sweep ended before this call was made. Run it again to go on."


class Recorder:
    """With no path, it keeps nothing, unless it is to keep it `in_memory`."""

    def __init__(
        self, path: str | Path | None, *, create: bool = True, read_only: bool = False, in_memory: bool = False
    ) -> None:
        self.failure: str | None = None
        self.is_empty = False  # known once it is closed
        self.failed_before: set[str] = set()  # the tasks with a failed call in the store
        file = Path(path or "").expanduser()
        is_wanted = path is not None and (create or (file.is_file() and file.stat().st_size > 0))
        self._store = open_store(file, read_only=read_only) if is_wanted else None
        if in_memory:
            self._store = store_in_memory()
        self._batch_journal: Store | None = None  # where the same calls were begun with no store
        self._unlike: set[Call] = set()  # whose stored call was another measurement
        self._uncertain: set[Call] = set()  # whose stored call may or may not be the same
        self._matched: list[Entry] = []  # migrated calls whose new keys are yet to be written
        self._gradings: dict[Call, int] = {}  # a hash of how each stored run was last graded
        self._waiting: deque[Call] = deque()
        self._regraded: deque[Call] = deque()
        self._claiming: deque[tuple[Call, Future[bool]]] = deque()
        self._ended: deque[str] = deque()  # the keys of the claims to give up
        self._in_batches: set[str] = set()
        self._thread = ThreadPoolExecutor(1, "reasonlab-store")

    def check_writable(self) -> None:
        if self._store and self._store.is_read_only:
            raise InputError(f"The store {self._store.path} is read-only, so new calls would be lost. Use a copy.")

    def take_in_batch_journal(self, path: Path) -> None:
        """From now on, copy in the answers and the batches that it has for each call that is looked up."""
        if self._writable:
            self._batch_journal = open_store(path, read_only=True)

    def take_in_journal(self, work: str) -> None:
        """Copy in the answers that this work left in a journal, as when `store=` is added after a crash."""
        if self._store and not self._store.is_read_only and has_journal(work):
            journal, is_copied = Journal(work), False
            with suppress(ReasonlabError):  # it is left for a run with no store
                self._store.copy_answers_from(journal.path)
                is_copied = True
            journal.close(keep=not is_copied)

    def look_up(self, calls: Sequence[Call]) -> None:
        """Give each call its stored outcome: an answer, or a failure that was paid for and must not be forgotten."""
        if self._store and (journal := self._batch_journal):
            # In this order, since another process may be turning lines into answers.
            Ledger(self._store).copy_from(Ledger(journal), keys_of(calls))
            journal.copy_answers_to(self._store, keys_of(calls))
        for call in calls:
            call.looked_up = True
            if self._store and not call.target.unsupported and (found := self._find(call, self._store)):
                self._take(call, found[-1] if call.takes_steps else found[0])
        if self._store and self._matched:
            self._store.rekey(self._matched)
            self._matched.clear()

    def in_batches(self, calls: Sequence[Call]) -> list[Call]:
        lines = Ledger(self._store).lines(keys_of(calls)) if self._store else {}
        return [call for call in calls if call.key in lines]

    async def recall(self, calls: Sequence[Call]) -> None:
        for start in range(0, len(calls) if self._store else 0, AT_ONCE):
            await asyncio.wrap_future(self._thread.submit(self.look_up, calls[start : start + AT_ONCE]))

    async def hold_places(self, runs: Sequence[Call]) -> None:
        """Write a `skipped` row for each, which stands until the run is made."""
        for start in range(0, len(runs) if self._store else 0, AT_ONCE):
            await asyncio.wrap_future(self._thread.submit(self._hold_places, runs[start : start + AT_ONCE]))

    async def claim(self, call: Call) -> bool:
        """False while another process is making this call. If one has made it, the call is given its outcome."""
        if not self._store or self._store.is_read_only:
            return True
        is_ours: Future[bool] = Future()
        self._claiming.append((call, is_ours))
        self._thread.submit(self._claim_waiting)
        return await asyncio.wrap_future(is_ours)

    def is_in_batch(self, call: Call) -> bool:
        """Whether `claim` found it in a batch that another process sent, and has left."""
        return call.key in self._in_batches

    async def claim_all(self, calls: Sequence[Call]) -> set[Call]:
        """`claim`, for many calls at once. Returns those that another process is making."""
        others = await self._on_store(partial(self._claim, calls), otherwise=set[str]())
        return {call for call in calls if key_of(call) in others}

    async def has_uncollected(self) -> bool:
        return await self._on_store(lambda store: bool(Ledger(store).uncollected()), otherwise=False)

    async def lines_of(self, calls: Sequence[Call]) -> dict[Call, Line]:
        """Those of these calls that are in a batch, whose result is yet to be collected."""
        lines = await self._on_store(lambda store: Ledger(store).lines(map(key_of, calls)), otherwise=dict[str, Line]())
        return {call: lines[key_of(call)] for call in calls if key_of(call) in lines} if lines else {}

    async def in_ledger(self, work: Callable[[Ledger], T]) -> T:
        """Raises ReasonlabError if the store has failed."""
        if results := await self._on_store(lambda store: [work(Ledger(store))], otherwise=list[T]()):
            return results[0]
        raise ReasonlabError(f"{Stop.STORE_FAILED.value} {self.failure}")

    def end_claim(self, call: Call) -> None:
        """Give up our claim to this call with the next commit."""
        if self._store:
            self._ended.append(key_of(call))

    async def recognize(self, run: Call) -> None:
        """A run that took the same steps to the same answer as a stored one is that run."""
        outcome = run.outcome
        if not (self._store and outcome and outcome.replied):
            return
        found = await asyncio.wrap_future(self._thread.submit(self._store.find, key_of(run)))
        for stored in found:
            if (stored.facts.get("step_ids"), stored.row["answer"]) == (outcome.step_ids, outcome.answer):
                outcome.run_id, outcome.judge_cost_usd = stored.row["run_id"], stored.row["judge_cost_usd"]
                if stored is found[-1]:
                    self._take(run, stored)

    def notices(self, to_send: Iterable[Call]) -> list[str]:
        """About these calls, for which the store has something that cannot be used."""
        calls, said = set(to_send), []
        if count := len(calls & self._unlike):
            said.append(
                f"The store has {plural(count, 'call')} that would now be made with other effort fields or on another "
                "served model. Those are other measurements, so each is made again. `load` shows both."
            )
        if count := len(calls & self._uncertain):
            said.append(
                f"The store has {plural(count, 'call')} from an earlier reasonlab that cannot be matched for certain, "
                "so each may be paid for again. `load` still shows the earlier runs."
            )
        return said

    def keep(self, call: Call) -> None:
        """Have the call written with the next commit."""
        outcome = call.outcome
        if call.ran_before and outcome and outcome.status == "skipped":  # the stored run stands
            return
        if self._store and outcome and (outcome.replied or outcome.status == "error" or outcome.paid != 0):
            self._waiting.append(call)

    def keep_grade(self, run: Call) -> None:
        """Have the grade of a run that is stored already written with the next commit."""
        if self._store:
            self._regraded.append(run)

    async def commit(self) -> None:
        """Calls that finish while a commit is under way share the next one."""
        if self._store:
            await asyncio.wrap_future(self._thread.submit(self._flush))

    def close(self) -> None:
        self._thread.shutdown()
        if self._store:
            self._flush()
            with suppress(ReasonlabError):
                self.is_empty = self._store.is_empty
            self._store.close()
        if self._batch_journal:
            self._batch_journal.close()

    async def _on_store(self, work: Callable[[Store], T], otherwise: T) -> T:
        """`otherwise` is the result if there is no store to write to, or if it fails."""

        def guarded() -> T:
            with self._noting_failure():
                if store := self._writable:
                    return work(store)
            return otherwise

        return await asyncio.wrap_future(self._thread.submit(guarded)) if self._writable else otherwise

    def _find(self, call: Call, store: Store) -> list[Stored]:
        """Its answers, oldest first, or else its failures."""
        found = [each for each in store.find(key_of(call)) if not each.is_unmade]
        # The provider may have been sent an option that it is now known to refuse or ignore.
        if not found and call.target.dialect.without_rejected(call.request) != call.request:
            found = store.find(call.identity().key(call.request))
        if not found and store.has_unmatched:
            found = self._match(call, store)
        if found and _met_hidden_limit(call, found[0]):  # only the first, so that it is asked again once
            found = found[1:]
        replies = [each for each in found if each.row["status"] in REPLIED]
        if alike := [each for each in replies if self._is_alike(call, each)]:
            return _usable_first(alike) if call.needs_answer else alike
        return [each for each in found if each not in replies]

    def _match(self, call: Call, store: Store) -> list[Stored]:
        """Among the calls that a migration could not key. One that is proved to be this call takes its key."""
        target, prompt = call.target, call.task.prompt
        rivals = store.find(format_1.loose_key(target.profile.name, call.role, prompt, call.repeat))
        by_old_key = {each.facts["format_1_key"]: each for each in rivals}
        identity = call.identity()._replace(label=target.options["label"])
        old_keys = format_1.possible_keys(identity, call.request, prompt, target.dialect, generic_dialect(target.api))
        if rivals and (stored := next(filter(None, map(by_old_key.get, old_keys)), None)):
            stored.row["server"] = target.columns["server"]
            self._matched.append(_entry(call, stored.row))
            return [stored]
        if any(_may_be(call, each) for each in rivals):
            self._uncertain.add(call)
        return []

    def _is_alike(self, call: Call, stored: Stored) -> bool:
        row, target, serves = stored.row, call.target, call.target.profile.model.serves
        is_same = row.get("serves") == serves
        if "format_1_key" in stored.facts and serves:  # which recorded only the model that the reply named
            if undated(row["served_model"] or "") != undated(serves.rpartition("/")[2]):
                self._uncertain.add(call)
                return False
            is_same = True
        if is_same and row["effort_sent"] != target.columns["effort_sent"]:
            is_same = read_effort(json.loads(row["effort_sent"])) == read_effort(target.effort_fields)
        if not is_same:
            self._unlike.add(call)
        return is_same

    def _take(self, call: Call, stored: Stored) -> None:
        call.outcome = outcome = Outcome.of(stored)
        # An earlier release let an answer pass that broke its schema.
        if outcome.status == "ok" and not (outcome.turn or outcome.steps):
            outcome.status, outcome.error = status_of_answer(call.request, outcome.answer)
        call.from_store = call.is_answered
        if not call.from_store:
            if outcome.status == "error" or outcome.stop:
                self.failed_before.add(call.task.id)
            # What these failures cost is in the row of the run that was judged, or in the rows of the steps.
            call.with_room = call.needs_answer and (call.lacked_room or outcome.had_room)
            if call.needs_answer or call.takes_steps or outcome.paid == 0:
                call.outcome = None
            return
        self._gradings[call] = hash(as_json(grading_of(stored.row)))
        if price := call.target.profile.model.price:
            outcome.set_price(batch_price(price, call.target.profile.provider.name) if outcome.is_batched else price)

    def _hold_places(self, runs: Sequence[Call]) -> None:
        assert self._store is not None
        if not self._store.is_read_only:
            self._store.hold_places(map(_place_for, runs))

    def _flush(self) -> None:
        """A stored call is never rewritten. A new grade for it is kept beside it."""
        with self._noting_failure():
            while (store := self._writable) and (self._waiting or self._regraded or self._ended):
                # In this order, since each was added after what it depends on.
                ended, regraded = _taken(self._ended), _taken(self._regraded, AT_ONCE)
                calls = dict.fromkeys(_taken(self._waiting))
                entries = (_entry(call, call.row()) for call in calls if not call.from_store)
                gradings = {call: grading_of(call.row()) for call in regraded}
                store.put(entries, [each for call, each in gradings.items() if self._is_new(call, each)], ended)

    def _is_new(self, call: Call, grading: Json) -> bool:
        return call not in self._gradings or self._gradings[call] != hash(as_json(grading))

    def _claim_waiting(self) -> None:
        """Calls that ask while a claim is under way share the next one."""
        claiming = [each for each in _taken(self._claiming) if each[1].set_running_or_notify_cancel()]
        others: set[str] = set()
        with self._noting_failure():
            if claiming and (store := self._writable):
                others = self._claim(calls := [call for call, _ in claiming], store)
                self._in_batches.update(Ledger(store).lines(keys_of(calls)).keys() - others)
        for call, is_ours in claiming:
            is_ours.set_result(key_of(call) not in others)

    @property
    def _writable(self) -> Store | None:
        return self._store if self._store and not (self.failure or self._store.is_read_only) else None

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """Record any error in `failure`, so that the sweep stops and returns its rows."""
        try:
            yield
        except Exception as error:
            self.failure = str(error) if isinstance(error, ReasonlabError) else repr(error)

    def _claim(self, calls: Sequence[Call], store: Store) -> set[str]:
        others = store.claim(keys_of(calls))
        if store.is_shared:
            for call in (call for call in calls if not (call.takes_steps or key_of(call) in others)):
                self.look_up([again := replace(call, outcome=None)])
                if again.outcome:  # an answer, or a failure whose cost must not be forgotten
                    call.outcome, call.from_store = again.outcome, again.from_store
        return others


def keys_of(calls: Iterable[Call]) -> list[str]:
    return [key_of(call) for call in calls if not call.target.unsupported]


def work_of(calls: Iterable[Call]) -> str:
    """A name that is the same whenever the same calls are asked for."""
    return digest(sorted(keys_of(calls)))[:32]


def _taken(queue: deque[T], most: int | None = None) -> list[T]:
    """Another thread may be adding to it."""
    return [queue.popleft() for _ in range(min(len(queue), most or len(queue)))]


def _usable_first(verdicts: list[Stored]) -> list[Stored]:
    return sorted(verdicts, key=lambda each: (each.row["status"] != "ok", not each.facts.get("had_room")))


def key_of(call: Call) -> str:
    call.key = call.key or call.identity().key(call.target.dialect.without_rejected(call.request))
    return call.key


def _entry(call: Call, row: Json) -> Entry:
    request = call.request
    if request.extra_body:
        request = request.replace(extra_body=without_secrets(request.extra_body))
    facts, batch = (call.outcome.facts(), call.outcome.batch) if call.outcome else ({}, None)
    return Entry(key_of(call), call.role, call.is_answered, row, facts, request, batch)


def _place_for(run: Call) -> Entry:
    row = replace(run, outcome=Outcome.skipped(UNMADE)).row()
    return Entry(key_of(run), run.role, False, row, {"is_unmade": True})


def _met_hidden_limit(call: Call, stored: Stored) -> bool:
    is_cut = stored.row["status"] == "truncated" and call.request.max_tokens is None
    return is_cut and call.target.profile.was_cut_by_hidden_limit(stored.row["output_tokens"])


def _may_be(call: Call, stored: Stored) -> bool:
    """Whether a migrated call with the same model and prompt was, as far as its row shows, this one."""
    row = stored.row
    if row["status"] not in REPLIED or ("steps" in row) != call.takes_steps:
        return False
    if call.part_of:
        return bool(row["task"] == call.task.id)
    return row["effort"] == call.target.effort and (
        call.takes_steps or row["variant"] == call.target.columns["variant"]
    )
