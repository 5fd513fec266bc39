"""The runner, and its one operation: `ask`."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import Provider, require_key
from reasonlab.collect.calling.breaker import Breaker
from reasonlab.collect.calling.call import Call
from reasonlab.collect.calling.fallbacks import Fallbacks
from reasonlab.collect.calling.retries import Retries
from reasonlab.collect.calling.sender import Sender
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.amounts import NOTHING, Spend
from reasonlab.collect.running.blocking import off_loop
from reasonlab.collect.running.budget import Budget
from reasonlab.collect.running.events import Attempted, Listener, Loading, Sent, Stop, Streaming
from reasonlab.collect.running.judging import judging_of
from reasonlab.collect.running.recorder import Recorder
from reasonlab.local.server import serve
from reasonlab.local.weights import check_extra
from reasonlab.wire.fault import Fault


@dataclass(slots=True, eq=False)
class Ticket:
    """What a run holds while it is under way: its share of the cap, and at times a turn at one provider's gate."""

    run: Call
    turn: Route | None = None


class Runner:
    """Owns the clients, rate gates, cap and store. Its cap and breaker last from one `opened` to the next."""

    def __init__(self, options: Options, budget: Budget | None = None) -> None:
        self.options = options
        self.budget = budget or Budget(options)
        self.breaker = Breaker()
        self.fallbacks = Fallbacks()
        self.judging = judging_of(options["grader"])
        self._servers: dict[Profile, Provider] = {}
        self.cap_reached = False
        self.told: set[str] = set()  # the notices that were given already

    @asynccontextmanager
    async def opened(self, listen: Listener) -> AsyncIterator[None]:
        self.listen, self.cap_reached = listen, False
        self.budget.begin()
        self.recorder = await off_loop(partial(Recorder, self.options["store"]))
        with closing(self.recorder):
            async with Sender(self.options, self.fallbacks) as self._sender:
                yield

    def check(self, routes: Sequence[Route]) -> None:
        """Refuse what could not be called, or could not be held under the cap."""
        for profile in dict.fromkeys(route.profile for route in routes):
            require_key(profile.provider)
            if profile.is_local:
                check_extra()
        self.budget.check_priced(routes)

    async def connect(self, routes: Sequence[Route]) -> None:
        for route in routes:
            server = route.profile.provider
            if route.profile.is_local:
                self.listen(Loading(route.profile.name))
                server = await off_loop(partial(server_of, route.profile, progress=self.options["progress"]))
            self._servers[route.profile] = server
            self._sender.connect(route, server)

    def refusal(self, call: Call) -> str | None:
        """Why this call will not be sent, if it will not."""
        if self.recorder.failure:
            return Stop.STORE_FAILED.value
        return self.breaker.reason(call)

    async def take_turn(self, ticket: Ticket, route: Route) -> None:
        if ticket.turn is not route:
            self.leave_turn(ticket)
            await self._sender.gate(route).enter(route)
            ticket.turn = route

    def leave_turn(self, ticket: Ticket) -> None:
        if ticket.turn:
            self._sender.gate(ticket.turn).leave(ticket.turn)
            ticket.turn = None

    async def ask(self, call: Call, ticket: Ticket, later: Callable[[], Spend] = lambda: NOTHING) -> None:
        """Give the call an outcome: look in the store, reserve under the cap, send, retry, price and commit.

        `later` is what the run's remaining calls need, which a retry must leave room for.
        """
        try:
            if not call.looked_up:
                await self.recorder.recall([call])
            if not call.is_answered:
                await self._send(call, ticket, later)
                # The turn is held until now, so that a crash loses no more calls than can be in flight.
                self.recorder.keep(call)
                await self.recorder.commit()
        finally:
            self.leave_turn(ticket)

    async def ask_for(self, run: Call, step: Call, of_run: Ticket) -> None:
        """`ask`, for a run's step or judge. Steps may go side by side, so each has its own ticket."""
        step.parent = run
        if not self._sender.is_connected(step.route):
            self._sender.connect(step.route, self._servers[step.route.profile])
        ticket, of_run.turn = Ticket(step, of_run.turn), None
        try:
            await self.ask(step, ticket)
        finally:
            self.budget.hand_back(step, run)

    async def _send(self, call: Call, ticket: Ticket, later: Callable[[], Spend]) -> None:
        if refusal := await self._clear(call, ticket, later):
            return call.skip(refusal)
        retries = Retries(call, self.options["retries"], self._sender, self.breaker)
        while True:
            sent_at = time.monotonic()
            if (fault := await self._attempt(call, ticket)) is None:
                return self.breaker.succeeded(call.route)
            if (wait_s := retries.wait_after(fault, sent_at)) is None:
                return self.breaker.failed(call, fault.cause)
            await asyncio.sleep(wait_s)
            # Otherwise it keeps its turn, so that an outage does not draw in call after call.
            if self._sender.gate(call.route).is_holding_back:
                self.leave_turn(ticket)
            if refusal := await self._clear(call, ticket, later):
                assert call.outcome is not None
                if refusal == Stop.CAP.value:
                    call.outcome.error = f"{call.outcome.error} The spend cap left no room to try again."
                return None

    async def _clear(self, call: Call, ticket: Ticket, later: Callable[[], Spend]) -> str | None:
        """Get room under the cap and a turn at the gate. Returns the reason if the call cannot go."""
        if refusal := self.refusal(call):
            return refusal
        needs = self.budget.reservation(call) + later() if self.budget.capped else NOTHING
        if call.parent:
            self.budget.draw(call, needs, on=call.parent)
        has_room = self.budget.covers(ticket.run, needs)
        if not has_room:
            self.leave_turn(ticket)  # the calls whose reservations it must wait for may need that turn
            has_room = await self.budget.claim(ticket.run, needs)
        if has_room:
            await self.take_turn(ticket, call.route)
        if not has_room or self.budget.used_up:
            self.cap_reached = True
            return Stop.CAP.value
        return self.refusal(call)

    async def _attempt(self, call: Call, ticket: Ticket) -> Fault | None:
        self.listen(Sent(call))
        sent_at = time.monotonic()
        try:
            with self.breaker.watching(call):
                fault = await self._sender.attempt(call, lambda reply: self.listen(Streaming(call, reply)))
        except asyncio.CancelledError:
            assert call.outcome is not None
            text = call.outcome.reasoning + call.outcome.answer
            self._settle(call, ticket, self.budget.stopped_at(call, time.monotonic() - sent_at, text))
            self.recorder.keep(call)
            raise
        # An attempt that may have been billed and gave no usage counts in full.
        self._settle(call, ticket, self.budget.reservation(call) if not fault or fault.maybe_billed else NOTHING)
        return fault

    def _settle(self, call: Call, ticket: Ticket, unseen: Spend) -> None:
        self.budget.settle(ticket.run, call, unseen)
        self.listen(Attempted(call, self.budget.spent))


def server_of(profile: Profile, *, progress: bool) -> Provider:
    """Where the model answers. A local one is started if need be."""
    return serve(profile.model.id, progress=progress) if profile.is_local else profile.provider
