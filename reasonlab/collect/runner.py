"""The runner, and its one operation: `ask`."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Self

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import Provider, require_key
from reasonlab.collect import threads
from reasonlab.collect.batchable import check_batchable
from reasonlab.collect.call import Call
from reasonlab.collect.fallbacks import Fallbacks
from reasonlab.collect.options import Options
from reasonlab.collect.outcome import Outcome, Stop, read_reply
from reasonlab.collect.progress import Attempted, Listener, Loading, Sent, Streaming
from reasonlab.collect.recorder import Recorder, keys_of, work_of
from reasonlab.collect.spend_cap import NOTHING, Spend, SpendCap
from reasonlab.collect.target import Target
from reasonlab.collect.throttle import TRIAL_S, Breaker, Gate, Retries
from reasonlab.collect.transport import Exchange, LiveTransport, Transport
from reasonlab.errors import ReasonlabError, notify
from reasonlab.local.server import SLOTS
from reasonlab.local.weights import check_extra
from reasonlab.redaction import redact_reversibly
from reasonlab.storage.batch_journal import BatchJournal, is_in_batch_journal
from reasonlab.storage.journal import Journal
from reasonlab.wire.fault import Cause, Fault

LOOK_AGAIN_S = 0.2  # between looks at a call that another process is making
IN_A_BATCH = "Another process sent this call in a batch. Run the sweep again to collect it."


@dataclass(slots=True, eq=False)
class Ticket:
    """A run that is under way, and the slot that it holds at a provider's gate, if any."""

    run: Call
    slot: Target | None = None


class Runner:
    """Owns the transport, gates, cap and store. Its cap, breaker and journal last from one `opened` to the next.

    Use it in a `with` block that lasts until the user's result is made. The journal is deleted if that ends normally.
    """

    def __init__(self, options: Options, cap: SpendCap | None = None, *, is_pilot: bool = False) -> None:
        self.options = options
        self.is_pilot = is_pilot  # somebody is waiting, so a batch is used only where ordinary calls are refused
        self.cap = cap or SpendCap(options)
        self.breaker = Breaker()
        self.fallbacks = Fallbacks()
        self.cap_reached = False
        self.told: set[str] = set()  # the notices that were given already
        self.is_unfinished = False  # it was stopped, and the same work should resume
        self.has_left_in_batch = False  # a call that another process sent meanwhile
        self._journal: Journal | BatchJournal | None = None
        self._is_journal_empty = False  # until it has been opened, it may hold paid calls

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._journal:
            should_resume = self.is_unfinished or error_type is not None
            self._journal.close(keep=should_resume and not self._is_journal_empty)
            self._journal = None

    @asynccontextmanager
    async def opened(self, calls: Sequence[Call], listen: Listener) -> AsyncIterator[None]:
        self.listen, self.cap_reached = listen, False
        self.cap.begin()
        self._gates: dict[Provider, Gate] = {}
        self._connected: set[Profile] = set()
        self._connecting = asyncio.Lock()
        self.recorder = await threads.off_loop(partial(self._new_recorder, calls))
        try:
            self._transport: Transport = LiveTransport(self.options["timeout"], progress=self.options["progress"])
            async with aclosing(self._transport):
                yield
        finally:
            self.recorder.close()
            self._is_journal_empty = self.recorder.is_empty and self.options["store"] is None

    @property
    def shares_store(self) -> bool:
        """Whether other processes may be at work on it."""
        return self.options["store"] is not None or isinstance(self._journal, BatchJournal)

    def check(self, targets: list[Target]) -> None:
        """Refuse what could not be called, or could not be held under the cap."""
        if self.options["batch"]:
            check_batchable(targets)
        for profile in dict.fromkeys(target.profile for target in targets):
            profile.check_not_shut_down()
            require_key(profile.provider)
            if profile.is_local:
                check_extra()
        self.cap.check(targets)

    async def connect(self, targets: Iterable[Target]) -> None:
        async with self._connecting:
            for profile in (target.profile for target in targets if target.profile not in self._connected):
                self.recorder.check_writable()
                if profile.is_local:
                    self.listen(Loading(profile.name))
                await self._transport.connect(profile)
                self._connected.add(profile)

    def refusal(self, call: Call) -> Stop | str | None:
        """Why this call will not be sent, if it will not."""
        return Stop.STORE_FAILED if self.recorder.failure else self.breaker.reason(call)

    async def take_slot(self, ticket: Ticket, target: Target) -> None:
        if ticket.slot is not target:
            self.leave_slot(ticket)
            await self._gate(target).enter(target)
            ticket.slot = target

    def leave_slot(self, ticket: Ticket) -> None:
        if ticket.slot:
            self._gate(ticket.slot).leave(ticket.slot)
            ticket.slot = None

    async def ask(self, call: Call, ticket: Ticket) -> None:
        """Give the call an outcome: look in the store, reserve under the cap, send, retry, price and commit."""
        try:
            if not call.looked_up:
                await self.recorder.recall([call])
            if not call.is_answered:
                await self.claim(call, ticket)
                if self.recorder.is_in_batch(call) and not call.is_answered:
                    self.has_left_in_batch = True
                    call.skip(IN_A_BATCH)
                    return self.recorder.end_claim(call)
                await self._send_and_commit(call, ticket)
            if call.lacked_room:
                call.with_room = True
                await self._send_and_commit(call, ticket)
        finally:
            self.leave_slot(ticket)

    async def claim(self, call: Call, ticket: Ticket) -> None:
        """Wait for any other process that is making this call on the same store."""
        while self.shares_store and not await self.recorder.claim(call):
            self.leave_slot(ticket)
            await asyncio.sleep(LOOK_AGAIN_S)

    async def ask_for(self, run: Call, step: Call, of_run: Ticket) -> None:
        """`ask`, for one of a run's several requests. They may go side by side, so each has its own ticket."""
        step.parent = run
        ticket, of_run.slot = Ticket(run, of_run.slot), None
        await self.ask(step, ticket)

    def _new_recorder(self, calls: Sequence[Call]) -> Recorder:
        if not self.options["journal"]:
            return Recorder(self.options["store"], in_memory=self.options["batch"] and self.options["store"] is None)
        if self.options["store"] is not None:
            recorder = Recorder(self.options["store"])
            recorder.take_in_journal(work_of(calls))
            if journal := self._join_batch_journal(calls, if_new=False):
                recorder.take_in_batch_journal(journal.path)
            return recorder
        try:
            if journal := self._join_batch_journal(calls, if_new=self.options["batch"]):
                recorder = Recorder(journal.path)
                recorder.take_in_journal(work_of(calls))
                return recorder
            self._journal = self._journal or Journal(work_of(calls))
            return Recorder(self._journal.path)
        except ReasonlabError as error:
            notify(f"No journal is kept, so a crash would lose calls. {error} Pass store=, or set REASONLAB_CACHE.")
            self.options["journal"] = False
            return self._new_recorder(calls)

    def _join_batch_journal(self, calls: Sequence[Call], *, if_new: bool) -> BatchJournal | None:
        """Work that sends no batch joins it too, if it has some of that work's calls."""
        keys = keys_of(calls)
        if isinstance(self._journal, BatchJournal):
            self._journal.want(keys)
        elif self._journal is None and (if_new or is_in_batch_journal(keys)):
            self._journal = BatchJournal(keys)
        return self._journal if isinstance(self._journal, BatchJournal) else None

    def _gate(self, target: Target) -> Gate:
        profile = target.profile
        if profile.provider not in self._gates:
            width = self.options["concurrency"] or profile.concurrency
            self._gates[profile.provider] = Gate(min(width, SLOTS) if profile.is_local else width)
        return self._gates[profile.provider]

    async def _send_and_commit(self, call: Call, ticket: Ticket) -> None:
        """The slot is held until the commit, so that a crash loses no more calls than can be in flight."""
        try:
            if not call.is_answered:  # by another process, meanwhile
                await self._send(call, ticket)
        finally:
            self.cap.give_back(call)
        self.recorder.keep(call)
        if not call.lacked_room:
            self.recorder.end_claim(call)
        await self.recorder.commit()

    async def _send(self, call: Call, ticket: Ticket) -> None:
        if refusal := await self._connect_late(call.target) or await self._wait_to_send(call, ticket):
            return call.skip(refusal)
        gate = self._gate(call.target)
        retries = Retries(call, self.options["retries"], gate, self.breaker)
        while True:
            sent_at = threads.CLOCK.now()
            if (fault := await self._attempt(call)) is None:
                gate.succeeded(sent_at)
                self.breaker.record_success(call.target, sent_at)
                if call.is_cut_by_cap and await self._prepare_to_ask_again(call, ticket):
                    continue
                return None
            if (wait_s := retries.wait_after(fault, sent_at)) is None:
                return self.breaker.record_failure(call, Cause.PROMPT if retries.is_too_slow else fault.cause)
            await threads.CLOCK.sleep(wait_s)
            # Otherwise it keeps its slot, so that an outage does not draw in call after call.
            if gate.is_holding_back:
                self.leave_slot(ticket)
            if refusal := await self._wait_to_send(call, ticket):
                assert call.outcome is not None
                if refusal is Stop.CAP:
                    call.outcome.error = f"{call.outcome.error} The spend cap left no room to try again."
                return None

    async def _prepare_to_ask_again(self, cut_off: Call, ticket: Ticket) -> bool:
        """Store a reply that the cap cut off, and reserve at least twice its length. False if that cannot be done."""
        self.recorder.keep(cut_off)
        await self.recorder.commit()
        if cut_off.may_have_higher_limit and not await self._wait_to_send(cut_off, ticket):
            return True
        self.cap_reached = True
        return False

    async def _connect_late(self, target: Target) -> str | None:
        """A run that was expected to find all its requests in the store has needed no key so far."""
        try:
            if target.profile not in self._connected:
                self.check([target])
                await self.connect([target])
        except ReasonlabError as error:
            return str(error)
        return None

    async def _wait_to_send(self, call: Call, ticket: Ticket) -> Stop | str | None:
        """Get a slot at the gate and room under the cap. Returns the reason if the call cannot go."""
        if refusal := self.refusal(call):
            return refusal
        is_admitted = await self._admit_late(ticket)
        await self.take_slot(ticket, call.target)
        if not (is_admitted and await self.cap.reserve(call, ticket.run)):
            self.cap_reached = True
            return Stop.CAP
        return self.refusal(call)

    async def _admit_late(self, ticket: Ticket) -> bool:
        """Set money aside for a run that has none, because all its requests were expected to be in the store."""
        if self.cap.has_admitted(run := ticket.run):
            return True
        self.leave_slot(ticket)  # the runs that it must wait for may need that slot
        return await self.cap.admit(lambda: {run: self.cap.need_of_run(run)})

    async def _attempt(self, call: Call) -> Fault | None:
        """Send the call once, and give it the outcome. If this is cancelled, the outcome has the text so far."""
        target, gate = call.target, self._gate(call.target)

        def accepted() -> None:
            gate.trust(target)
            self.listen(Streaming(call, exchange.reply))

        exchange = Exchange(target.profile, target.api, *self.fallbacks.written(call), accepted)
        effort_sent = self.fallbacks.effort_sent(call)
        trial = None if gate.trusts(target) else asyncio.get_running_loop().call_later(TRIAL_S, gate.trust, target)
        self.listen(Sent(call))
        try:
            with self.breaker.watching(call):
                await self._transport.send(exchange)
        except asyncio.CancelledError:
            if exchange.is_over:  # a stop while its tokens are counted must not lose a finished reply
                self._take_reply(call, exchange, effort_sent)
            else:
                self._take_stop(call, exchange)
            self.recorder.keep(call)
            raise
        finally:
            if trial:
                trial.cancel()
        return self._take_reply(call, exchange, effort_sent)

    def _take_reply(self, call: Call, exchange: Exchange, effort_sent: str | None) -> Fault | None:
        outcome = read_reply(call.target, call.as_sent(), exchange.reply, exchange.tokenized)
        outcome.effort_sent = effort_sent
        fault = exchange.reply.fault and self._reconsidered(call, exchange, exchange.reply.fault)
        maybe_billed = not fault or fault.maybe_billed
        call.record(outcome, exchange.sent_at, maybe_billed=maybe_billed)
        self.cap.settle(call, self._most_billed(call, outcome, fault))
        if self.options["batch"]:  # the few timings of its ordinary calls would pass for those of their settings
            outcome.drop_timings()
        self.listen(Attempted(call, self.cap.spent, fault))
        return fault

    def _most_billed(self, call: Call, outcome: Outcome, fault: Fault | None) -> Spend:
        """What the cap counts for an attempt that gave no usage.

        After a broken connection or a timeout the model may have gone on writing, so the whole reservation counts.
        """
        if fault and not fault.maybe_billed:
            return NOTHING
        if fault and (fault.status != 200 or fault.timed_out):
            return self.cap.reserved(call)
        return self.cap.most_so_far(call, outcome.latency_s or 0, outcome.reasoning + outcome.answer)

    def _take_stop(self, call: Call, exchange: Exchange) -> None:
        if exchange.sent_at is None:
            return call.skip(Stop.INTERRUPTED)
        outcome, so_far = Outcome.skipped(Stop.INTERRUPTED), exchange.reply.texts(so_far=True)
        outcome.reasoning, outcome.answer = map(redact_reversibly, (so_far.reasoning, so_far.answer))
        call.record(outcome, exchange.sent_at, maybe_billed=True)
        seconds = (datetime.now(UTC) - exchange.sent_at).total_seconds()
        self.cap.settle(call, self.cap.stopped_at(call, seconds, outcome.reasoning + outcome.answer))
        return self.listen(Attempted(call, self.cap.spent, None))

    def _reconsidered(self, call: Call, exchange: Exchange, fault: Fault) -> Fault:
        """The fault, in the light of what this model has done before."""
        has_answered = self.breaker.has_answered(call.target)
        if self.fallbacks.can_avoid(call, exchange.body, fault):
            return replace(fault, cause=Cause.AVOIDABLE)
        if fault.cause is Cause.UNREADABLE:
            return replace(fault, cause=Cause.TRANSIENT if has_answered else Cause.SETTING)
        if fault.cause is Cause.NO_TOKEN:  # a function that has worked may only have lost its network for a moment
            return replace(fault, should_retry=has_answered)
        return fault
