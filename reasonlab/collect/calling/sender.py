"""The connections to providers, and one attempt at a call."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime

import httpx

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import KeyFunctionFailed, Provider
from reasonlab.collect.calling.attempt import Endpoint, new_client
from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.calling.fallbacks import Fallbacks
from reasonlab.collect.calling.gate import TRIAL_S, Gate
from reasonlab.collect.calling.outcome import to_outcome
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Route
from reasonlab.errors import InputError
from reasonlab.local.server import SLOTS
from reasonlab.wire.fault import MAX_MESSAGE, Cause, Fault
from reasonlab.wire.reply import Reply

STOPPED = "Stopped by the user."
THOUGHT_ON = Fault(
    "The model went on thinking after the cut, so its answer is not the one at that point. "
    "The server or its chat template may be unable to close a thought.",
    Cause.SETTING,
)


class Sender(AsyncExitStack):
    """Holds a client, and a rate gate for each provider, for as long as one event loop runs."""

    def __init__(self, options: Options, fallbacks: Fallbacks) -> None:
        super().__init__()
        self._options, self._fallbacks = options, fallbacks
        self._gates: dict[Provider, Gate] = {}
        self._endpoints: dict[Route, Endpoint] = {}
        self._clients: dict[bool, httpx.AsyncClient] = {}
        self._answered_at: dict[Profile, float] = {}

    def connect(self, route: Route, server: Provider) -> None:
        """Done before any clock starts, since making a client takes tens of milliseconds."""
        profile = route.profile
        if profile.is_local not in self._clients:
            try:
                # Our own server on loopback must not be sent through a proxy.
                client = new_client(self._options["timeout"], trust_env=not profile.is_local)
            except (OSError, ValueError) as error:
                raise InputError(f"Check SSL_CERT_FILE and the proxy settings in the environment: {error}") from None
            self._clients[profile.is_local] = client
            self.push_async_callback(client.aclose)
        width = self._options["concurrency"] or profile.concurrency
        self._gates.setdefault(profile.provider, Gate(min(width, SLOTS) if profile.is_local else width))
        # llama.cpp hangs up after a stream without saying so, which would fail the next call on that connection.
        keep_alive = not profile.may_be_llama_cpp
        self._endpoints[route] = Endpoint(self._clients[profile.is_local], server, route.api, keep_alive=keep_alive)

    def is_connected(self, route: Route) -> bool:
        return route in self._endpoints

    def gate(self, route: Route) -> Gate:
        return self._gates[route.profile.provider]

    def quiet_s(self, route: Route) -> float:
        """How long ago the model last answered."""
        return time.monotonic() - self._answered_at.get(route.profile, -math.inf)

    async def attempt(self, call: Call, on_accepted: Callable[[Reply], None]) -> Fault | None:
        """Send the call once, and give it the outcome. If this is cancelled, the outcome has the text so far."""
        try:
            headers = await self._endpoints[call.route].headers()  # before any clock starts
        except asyncio.CancelledError:
            call.skip(STOPPED)
            raise
        except KeyFunctionFailed as error:
            # A function that has worked may only have lost its own network for a moment.
            has_worked = call.route.profile in self._answered_at
            fault = Fault(str(error), Cause.KEY, maybe_billed=False, should_retry=has_worked)
            failure = Outcome("error", f"{fault.message[:MAX_MESSAGE].rstrip('.')}. Nothing was sent.")
            _record(call, failure, datetime.now(UTC).isoformat(), maybe_billed=False)
            return fault
        return await self._send(call, headers, on_accepted)

    async def _send(self, call: Call, headers: httpx.Headers, on_accepted: Callable[[Reply], None]) -> Fault | None:
        route, gate, endpoint = call.route, self.gate(call.route), self._endpoints[call.route]
        reply = Reply()

        def accepted(arriving: Reply) -> None:
            nonlocal reply
            reply = arriving
            gate.trust(route)
            on_accepted(reply)

        trial = None if gate.trusts(route) else asyncio.get_running_loop().call_later(TRIAL_S, gate.trust, route)
        body, call.effort_sent = self._fallbacks.body(call), self._fallbacks.effort_sent(call)
        started_at, sent_at = datetime.now(UTC).isoformat(), time.monotonic()
        try:
            reply = await endpoint.send(route.path(call.task), headers, body, accepted)
        except asyncio.CancelledError:
            so_far = reply.texts(so_far=True)
            reasoning, answer = map(route.redactor.answer, (so_far.reasoning, so_far.answer))
            _record(
                call, Outcome("skipped", STOPPED, reasoning=reasoning, answer=answer), started_at, maybe_billed=True
            )
            raise
        finally:
            if trial:
                trial.cancel()

        texts, tokenized = reply.texts(), None
        # llama.cpp may repeat the thought that it was given.
        if call.task.cut and texts.reasoning not in call.task.cut.thought:
            reply.fault = reply.fault or THOUGHT_ON
        fault = reply.fault
        can_tokenize = route.profile.has_tokenizer or (reply.from_llama_cpp and route.profile.may_be_llama_cpp)
        try:
            if (
                can_tokenize
                and texts.reasoning
                and (texts.answer or reply.turn)
                and not (fault or reply.usage.reasoning)
            ):
                tokenized = await endpoint.count_tokens(texts.reasoning, headers)
        finally:  # a stop while counting must not lose a finished reply
            outcome = to_outcome(route, reply, texts, tokenized)
            outcome.logprobs = reply.logprobs if call.task.cut else None
            _record(call, outcome, started_at, maybe_billed=not fault or fault.maybe_billed)
        if fault is None:
            self._answered_at[route.profile] = time.monotonic()
            gate.succeeded(sent_at)
        elif self._fallbacks.can_avoid(call, body, fault):
            return replace(fault, cause=Cause.AVOIDABLE)
        elif fault.cause is Cause.UNREADABLE:
            return replace(fault, cause=Cause.TRANSIENT if route.profile in self._answered_at else Cause.SETTING)
        return fault


def _record(call: Call, outcome: Outcome, started_at: str, *, maybe_billed: bool) -> None:
    outcome.started_at, outcome.attempts = started_at, 1
    if earlier := call.outcome:
        outcome.attempts, outcome.retry_cost_usd = earlier.attempts + 1, earlier.paid
    if maybe_billed and not outcome.counted and outcome.cost_usd is None:
        outcome.retry_cost_usd = None  # a failed attempt cost something, and nobody said what
    call.outcome = outcome
