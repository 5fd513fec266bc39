"""See one call through: its attempts, the waits between them, and its commit to the store."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime

import httpx

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import Provider
from reasonlab.collect.calling.attempt import Endpoint, new_client
from reasonlab.collect.calling.breaker import Breaker
from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.calling.gate import TRIAL_S, Gate
from reasonlab.collect.calling.outcome import to_outcome
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.budget import Budget, Spend
from reasonlab.local.server import SLOTS
from reasonlab.wire.fault import RETRIED, Cause, Fault
from reasonlab.wire.reply import Reply

FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 0.5, 30.0
LONGEST_RETRY_AFTER_S = 600
# A 429 from a model that answered this recently is a rate limit at work, and uses up no retry.
RATE_WINDOW_S, FREE_THROTTLES = 90, 20

CAP_REACHED = "The spend cap was reached. Raise max_cost or max_total_tokens to go on."
STOPPED = "Stopped by the user."


class Caller(AsyncExitStack):
    def __init__(self, options: Options, budget: Budget, breaker: Breaker, servers: Mapping[Profile, Provider]) -> None:
        super().__init__()
        self.live: dict[Call, Reply] = {}  # the replies now arriving
        self._options, self._budget, self._breaker, self._servers = options, budget, breaker, servers
        self._gates: dict[Provider, Gate] = {}
        self._endpoints: dict[Route, Endpoint] = {}
        self._clients: dict[bool, httpx.AsyncClient] = {}
        self._answered_at: dict[Profile, float] = {}

    def prepare(self, route: Route) -> None:
        """Done before any clock starts, since making a client takes tens of milliseconds."""
        profile = route.profile
        if profile.is_local not in self._clients:
            # Our own server on loopback must not be sent through a proxy.
            client = self._clients[profile.is_local] = new_client(self._options.timeout, trust_env=not profile.is_local)
            self.push_async_callback(client.aclose)
        width = self._options.concurrency or profile.concurrency
        self._gates.setdefault(profile.provider, Gate(min(width, SLOTS) if profile.is_local else width))
        provider = self._servers.get(profile, profile.provider)
        # llama.cpp hangs up after a stream without saying so, which would fail the next call on that connection.
        keep_alive = not profile.may_be_llama_cpp
        self._endpoints[route] = Endpoint(self._clients[profile.is_local], provider, route.api, keep_alive=keep_alive)

    async def take_turn(self, call: Call) -> None:
        await self._gates[call.route.profile.provider].enter(call.route)

    async def complete(
        self, call: Call, owner: Call, needs: Callable[[], Spend], finish: Callable[[Call], Awaitable[None]]
    ) -> None:
        """Give the call an outcome. It has its turn already, and keeps it until `finish` has stored it."""
        gate = self._gates[call.route.profile.provider]
        attempts, retries_left, free_throttles = 0, self._options.retries, FREE_THROTTLES
        while True:
            try:
                if reason := self._breaker.reason(call) or (CAP_REACHED if self._budget.used_up else None):
                    call.outcome = call.outcome if attempts else skipped(call, reason)
                    return await finish(call)
                sent_at = time.monotonic()
                fault = await self._attempt(call, owner, gate)
                attempts += 1
                if fault and fault.cause is Cause.RATE_LIMIT and (fault.retry_after or 0) <= LONGEST_RETRY_AFTER_S:
                    gate.throttled(sent_at, fault.retry_after)
                    quiet_s = sent_at - self._answered_at.get(call.route.profile, -math.inf)
                    if self._options.retries and free_throttles and quiet_s < RATE_WINDOW_S:
                        retries_left, free_throttles = retries_left + 1, free_throttles - 1
                if not (fault and retries_left and _worth_retrying(fault)):
                    self._note_result(call, fault, gate, sent_at)
                    return await finish(call)
                if fault.cause is not Cause.RATE_LIMIT:
                    await asyncio.sleep(_backoff(self._options.retries - retries_left, fault))
                retries_left -= 1
            finally:
                gate.leave(call.route)
            if fault.maybe_billed and not await self._budget.claim(owner, needs()):
                assert call.outcome is not None
                call.outcome.error = f"{call.outcome.error} The spend cap left no room to try again."
                return await finish(call)
            await self.take_turn(call)

    async def _attempt(self, call: Call, owner: Call, gate: Gate) -> Fault | None:
        route, endpoint = call.route, self._endpoints[call.route]

        def accepted(reply: Reply) -> None:
            self.live[call] = reply
            gate.trust(route)

        trial = None if gate.trusts(route) else asyncio.get_running_loop().call_later(TRIAL_S, gate.trust, route)
        body = route.body(call.task, call.repeat)
        started_at = datetime.now(UTC).isoformat()
        try:
            reply = await endpoint.send(body, accepted)
        except asyncio.CancelledError:
            so_far = self.live.get(call, Reply()).texts(so_far=True)
            stopped = Outcome("skipped", STOPPED, reasoning=so_far.reasoning, answer=so_far.answer)
            self._record(call, owner, stopped, started_at, maybe_billed=True)
            raise
        finally:
            self.live.pop(call, None)
            if trial:
                trial.cancel()

        texts, tokenized = reply.texts(), None
        can_tokenize = route.profile.has_tokenizer or (reply.from_llama_cpp and route.profile.may_be_llama_cpp)
        try:
            if can_tokenize and texts.reasoning and texts.answer and not (reply.fault or reply.usage.reasoning):
                tokenized = await endpoint.count_tokens(texts.reasoning)
        finally:  # a stop while counting must not lose a finished reply
            outcome = to_outcome(route, reply, texts, tokenized)
            self._record(call, owner, outcome, started_at, maybe_billed=not reply.fault or reply.fault.maybe_billed)
        if reply.fault and reply.fault.cause is Cause.UNREADABLE:
            return replace(reply.fault, cause=Cause.PASSING if route.profile in self._answered_at else Cause.SETTING)
        return reply.fault

    def _record(self, call: Call, owner: Call, outcome: Outcome, started_at: str, *, maybe_billed: bool) -> None:
        earlier = call.outcome or Outcome("skipped")
        outcome.started_at, outcome.attempts = started_at, earlier.attempts + 1
        outcome.retry_cost_usd = earlier.paid
        if maybe_billed and not outcome.counted and outcome.cost_usd is None:
            outcome.retry_cost_usd = None  # a failed attempt cost something, and nobody said what
        call.outcome = outcome
        self._budget.settle(owner, call, outcome, maybe_billed=maybe_billed)

    def _note_result(self, call: Call, fault: Fault | None, gate: Gate, sent_at: float) -> None:
        if fault:
            self._breaker.failed(call, fault.cause)
        else:
            self._breaker.succeeded(call.route)
            self._answered_at[call.route.profile] = time.monotonic()
            gate.succeeded(sent_at)


def skipped(call: Call, reason: str) -> Outcome:
    """Keeps what an earlier sweep paid for failing at this call."""
    earlier = call.outcome or Outcome("skipped")
    return Outcome("skipped", reason, retry_cost_usd=earlier.paid, attempts=earlier.attempts)


def _worth_retrying(fault: Fault) -> bool:
    return fault.cause in RETRIED and (fault.retry_after or 0) <= LONGEST_RETRY_AFTER_S


def _backoff(failures: int, fault: Fault) -> float:
    if fault.retry_after is not None:
        return fault.retry_after * random.uniform(1, 1.1)
    return min(LONGEST_BACKOFF_S, FIRST_BACKOFF_S * 2.0 ** min(failures, 10)) * random.uniform(0.5, 1)
