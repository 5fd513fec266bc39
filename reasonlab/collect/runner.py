"""The runner, and its one operation: `ask`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing, asynccontextmanager, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import Provider, require_key
from reasonlab.collect import threads
from reasonlab.collect.call import Call
from reasonlab.collect.fallbacks import Fallbacks
from reasonlab.collect.options import Options
from reasonlab.collect.outcome import Outcome, Stop, read_reply
from reasonlab.collect.progress import Attempted, Listener, Loading, Sent, Streaming
from reasonlab.collect.recorder import Recorder
from reasonlab.collect.spend_cap import NOTHING, Spend, SpendCap
from reasonlab.collect.target import Target
from reasonlab.collect.throttle import TRIAL_S, Breaker, Gate, Retries
from reasonlab.collect.transport import Exchange, LiveTransport, Transport
from reasonlab.errors import ReasonlabError
from reasonlab.local.server import SLOTS
from reasonlab.local.weights import check_extra
from reasonlab.wire.fault import Cause, Fault


@dataclass(slots=True, eq=False)
class Ticket:
    """What a run holds while it is under way: its share of the cap, and at times a slot at one provider's gate."""

    run: Call
    slot: Target | None = None


class Runner:
    """Owns the transport, gates, cap and store. Its cap and breaker last from one `opened` to the next."""

    def __init__(self, options: Options, cap: SpendCap | None = None) -> None:
        self.options = options
        self.cap = cap or SpendCap(options)
        self.breaker = Breaker()
        self.fallbacks = Fallbacks()
        self.cap_reached = False
        self.told: set[str] = set()  # the notices that were given already

    @asynccontextmanager
    async def opened(self, listen: Listener) -> AsyncIterator[None]:
        self.listen, self.cap_reached = listen, False
        self.cap.begin()
        self._gates: dict[Provider, Gate] = {}
        self._connected: set[Profile] = set()
        self._connecting = asyncio.Lock()
        self.recorder = await threads.off_loop(partial(Recorder, self.options["store"]))
        with closing(self.recorder):
            self._transport: Transport = LiveTransport(self.options["timeout"], progress=self.options["progress"])
            async with aclosing(self._transport):
                yield

    def check(self, targets: list[Target]) -> None:
        """Refuse what could not be called, or could not be held under the cap."""
        for profile in dict.fromkeys(target.profile for target in targets):
            require_key(profile.provider)
            if profile.is_local:
                check_extra()
        self.cap.check_priced(targets)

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

    async def ask(self, call: Call, ticket: Ticket, later: Callable[[], Spend] = lambda: NOTHING) -> None:
        """Give the call an outcome: look in the store, reserve under the cap, send, retry, price and commit.

        `later` is what the run's remaining calls need, which a retry must leave room for.
        """
        try:
            if not call.looked_up:
                await self.recorder.recall([call])
            if not call.is_answered:
                await self._send(call, ticket, later)
                # The slot is held until now, so that a crash loses no more calls than can be in flight.
                self.recorder.keep(call)
                await self.recorder.commit()
        finally:
            self.leave_slot(ticket)

    async def ask_for(self, run: Call, step: Call, of_run: Ticket) -> None:
        """`ask`, for one of a run's several requests. They may go side by side, so each has its own ticket."""
        step.parent = run
        ticket, of_run.slot = Ticket(step, of_run.slot), None
        try:
            await self.ask(step, ticket)
        finally:
            self.cap.hand_back(step, run)

    def _gate(self, target: Target) -> Gate:
        profile = target.profile
        if profile.provider not in self._gates:
            width = self.options["concurrency"] or profile.concurrency
            self._gates[profile.provider] = Gate(min(width, SLOTS) if profile.is_local else width)
        return self._gates[profile.provider]

    async def _send(self, call: Call, ticket: Ticket, later: Callable[[], Spend]) -> None:
        if refusal := await self._connect_late(call.target) or await self._clear(call, ticket, later):
            return call.skip(refusal)
        gate = self._gate(call.target)
        retries = Retries(call, self.options["retries"], gate, self.breaker)
        while True:
            sent_at = threads.CLOCK.now()
            if (fault := await self._attempt(call, ticket)) is None:
                gate.succeeded(sent_at)
                return self.breaker.record_success(call.target)
            if (wait_s := retries.wait_after(fault, sent_at)) is None:
                return self.breaker.record_failure(call, fault.cause)
            await threads.CLOCK.sleep(wait_s)
            # Otherwise it keeps its slot, so that an outage does not draw in call after call.
            if gate.is_holding_back:
                self.leave_slot(ticket)
            if refusal := await self._clear(call, ticket, later):
                assert call.outcome is not None
                if refusal is Stop.CAP:
                    call.outcome.error = f"{call.outcome.error} The spend cap left no room to try again."
                return None

    async def _connect_late(self, target: Target) -> str | None:
        """A run that was expected to find all its requests in the store has needed no key so far."""
        try:
            if target.profile not in self._connected:
                self.check([target])
                await self.connect([target])
        except ReasonlabError as error:
            return str(error)
        return None

    async def _clear(self, call: Call, ticket: Ticket, later: Callable[[], Spend]) -> Stop | str | None:
        """Get room under the cap and a slot at the gate. Returns the reason if the call cannot go."""
        if refusal := self.refusal(call):
            return refusal
        needs = self.cap.reservation(call) + later() if self.cap.capped else NOTHING
        if call.parent:
            self.cap.draw(call, needs, on=call.parent)
        has_room = self.cap.covers(ticket.run, needs)
        if not has_room:
            self.leave_slot(ticket)  # the calls whose reservations it must wait for may need that slot
            has_room = await self.cap.claim(ticket.run, needs)
        if has_room:
            await self.take_slot(ticket, call.target)
        if not has_room or self.cap.used_up:
            self.cap_reached = True
            return Stop.CAP
        return self.refusal(call)

    async def _attempt(self, call: Call, ticket: Ticket) -> Fault | None:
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
                self._take_reply(call, ticket, exchange, effort_sent)
            else:
                self._take_stop(call, ticket, exchange)
            self.recorder.keep(call)
            raise
        finally:
            if trial:
                trial.cancel()
        return self._take_reply(call, ticket, exchange, effort_sent)

    def _take_reply(self, call: Call, ticket: Ticket, exchange: Exchange, effort_sent: str | None) -> Fault | None:
        outcome = read_reply(call.target, call.request, exchange.reply, exchange.tokenized)
        outcome.effort_sent = effort_sent
        fault = exchange.reply.fault and self._reconsidered(call, exchange, exchange.reply.fault)
        maybe_billed = not fault or fault.maybe_billed
        _record(call, outcome, exchange, maybe_billed=maybe_billed)
        # An attempt that may have been billed and gave no usage counts in full.
        self.cap.settle(ticket.run, call, self.cap.reservation(call) if maybe_billed else NOTHING)
        self.listen(Attempted(call, self.cap.spent, fault))
        return fault

    def _take_stop(self, call: Call, ticket: Ticket, exchange: Exchange) -> None:
        if exchange.sent_at is None:
            return call.skip(Stop.INTERRUPTED)
        outcome, so_far = Outcome.skipped(Stop.INTERRUPTED), exchange.reply.texts(so_far=True)
        outcome.reasoning, outcome.answer = map(call.target.redactor.answer, (so_far.reasoning, so_far.answer))
        _record(call, outcome, exchange, maybe_billed=True)
        seconds = (datetime.now(UTC) - exchange.sent_at).total_seconds()
        self.cap.settle(ticket.run, call, self.cap.stopped_at(call, seconds, outcome.reasoning + outcome.answer))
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


def _record(call: Call, outcome: Outcome, exchange: Exchange, *, maybe_billed: bool) -> None:
    outcome.started_at, outcome.attempts = (exchange.sent_at or datetime.now(UTC)).isoformat(), 1
    if earlier := call.outcome:
        outcome.attempts, outcome.retry_cost_usd = earlier.attempts + 1, earlier.paid
    if maybe_billed and not outcome.replied and outcome.cost_usd is None:
        outcome.retry_cost_usd = None  # a failed attempt cost something, and nobody said what
    call.outcome = outcome
