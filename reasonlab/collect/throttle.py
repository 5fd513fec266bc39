"""When a call may be sent: each provider's gate, the breaker that stops hopeless calls, and a call's retries."""

import asyncio
import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from reasonlab.collect import threads
from reasonlab.collect.call import Call
from reasonlab.collect.target import Target
from reasonlab.wire.fault import Cause, Fault

# Until a provider or setting has taken a call, only a few go at once, so that a bad key or level costs few refusals.
FIRST_AT_PROVIDER, FIRST_AT_SETTING = 4, 3
# Refusals come quickly: a call that has lasted this long was taken, even if it is silent.
TRIAL_S = 1.5
FIRST_PAUSE_S, LONGEST_PAUSE_S = 2.0, 32.0

STRIKES = 3
# Faults such as a 503 may pass. A model that has been answering is given this long to come back.
OUTAGE_S = 60
# Failed calls in a row after which it makes no difference how quickly they failed, or on how few prompts.
MOST_FAILED_CALLS = 10
# A model that has never answered gets about as many attempts as this many calls may make.
TRIAL_CALLS = 4

FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 0.5, 30.0
LONGEST_RETRY_AFTER_S = 600
# A 429 from a model that answered this recently is a rate limit at work.
RATE_WINDOW_S = 90
# Such a 429, or an outage in mid-sweep, is not the call's fault, and this many of them use up no retry.
FREE_RETRIES = 20
# Each of these may be billed in full, and a prompt that needs longer than the server waits will do so again.
MOST_TIMEOUTS = 2


class Gate:
    """How many calls a provider gets at once. Each call in flight holds one slot."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._window = float(width)  # halves on a 429, and grows back with each success
        self._active: Counter[Hashable] = Counter()
        self._total = 0
        self._trusted: set[Hashable] = set()
        self._paused_at = self._paused_until = 0.0
        self._pause_s = FIRST_PAUSE_S
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()

    async def enter(self, target: Hashable) -> None:
        async with self._queue:
            while (pause := self._paused_until - threads.CLOCK.now()) > 0 or not self._has_room(target):
                self._changed.clear()
                await (threads.CLOCK.sleep(pause) if pause > 0 else self._changed.wait())
            self._active[target] += 1
            self._total += 1

    def leave(self, target: Hashable) -> None:
        self._active[target] -= 1
        self._total -= 1
        self._changed.set()

    @property
    def is_holding_back(self) -> bool:
        """Whether a rate limit has paused the calls, or left more of them out than it now allows."""
        return self._paused_until > threads.CLOCK.now() or self._total > int(self._window)

    def trusts(self, target: Hashable) -> bool:
        return target in self._trusted

    def trust(self, target: Hashable) -> None:
        self._trusted.add(target)
        self._changed.set()

    def succeeded(self, sent_at: float) -> None:
        if sent_at > self._paused_at:
            self._window = min(self._width, self._window + 1 / self._window**0.5)
            self._pause_s = FIRST_PAUSE_S

    def throttled(self, sent_at: float, retry_after: float | None) -> None:
        """Pause every call to the provider. Calls that were already out count as one signal, not many."""
        now = threads.CLOCK.now()
        wait = retry_after
        if sent_at > self._paused_at:
            self._paused_at, self._window = now, max(1.0, self._window / 2)
            if wait is None:
                wait, self._pause_s = self._pause_s, min(LONGEST_PAUSE_S, self._pause_s * 2)
        self._paused_until = max(self._paused_until, now + (wait or 0) * random.uniform(1, 1.1))

    def _has_room(self, target: Hashable) -> bool:
        if target not in self._trusted and self._active[target] >= FIRST_AT_SETTING:
            return False
        return self._total < min(int(self._window), self._width if self._trusted else FIRST_AT_PROVIDER)


@dataclass
class _Outage:
    """The faults of one model since it last answered."""

    began: float = field(default_factory=lambda: threads.CLOCK.now())
    calls: set[Call] = field(default_factory=set)
    attempts: int = 0
    given_up: int = 0
    # Failures come sooner than answers, so a call that was sent before the last failed one may yet succeed.
    may_yet_answer: bool = False

    @property
    def is_general(self) -> bool:
        """A single prompt can make a server fail too."""
        return len(self.calls) >= STRIKES and len({call.task.id for call in self.calls}) > 1

    @property
    def has_lasted(self) -> bool:
        return threads.CLOCK.now() - self.began > OUTAGE_S

    def has_used_up(self, retries: int) -> bool:
        return self.attempts >= max(TRIAL_CALLS * (retries + 1), STRIKES * len(self.calls))


class Breaker:
    """Stops calling a provider, model or setting that keeps refusing. Venice locks a key out after 20 refusals."""

    def __init__(self) -> None:
        self._stopped: dict[Hashable, str] = {}
        self._strikes: dict[Hashable, set[Hashable]] = defaultdict(set)  # who was refused since the last success
        self._answered_at: dict[Hashable, float] = {}
        self._slowest_s: dict[Hashable, float] = defaultdict(float)  # of each model's answers
        self._outages: dict[Hashable, _Outage] = defaultdict(_Outage)
        self._in_flight: dict[Hashable, dict[Call, None]] = defaultdict(dict)  # oldest first
        self._ended_out_of_order = False  # the last attempt, while an older one was still running

    @contextmanager
    def watching(self, call: Call) -> Iterator[None]:
        """Around each attempt."""
        in_flight = self._in_flight[call.target.profile.name]
        in_flight[call] = None
        try:
            yield
        finally:
            self._ended_out_of_order = next(iter(in_flight)) is not call
            del in_flight[call]

    def reason(self, call: Call) -> str | None:
        """Why calls like this one are no longer sent, if they are not."""
        scopes = (*_scopes(call.target), (call.target, call.task.id)) if self._stopped else ()
        return next(filter(None, map(self._stopped.get, scopes)), None)

    def forgive(self, call: Call) -> None:
        """For a call whose refusal says nothing against its setting."""
        self._stopped.pop((call.target, call.task.id), None)
        for scope in _scopes(call.target):
            self._strikes.pop(scope, None)
            self._stopped.pop(scope, None)

    @property
    def has_stopped(self) -> bool:
        return bool(self._stopped)

    def has_answered(self, target: Target) -> bool:
        return target.profile.name in self._answered_at

    def quiet_s(self, target: Target) -> float:
        """How long ago the model last answered."""
        return threads.CLOCK.now() - self._answered_at.get(target.profile.name, -math.inf)

    def is_up(self, target: Target, *, since: float, waited_s: float) -> bool:
        """Whether a call that timed out is itself to blame: others were answered meanwhile, or always sooner."""
        model = target.profile.name
        return model in self._answered_at and (self._answered_at[model] >= since or waited_s > self._slowest_s[model])

    def record_success(self, target: Target, sent_at: float) -> None:
        model = target.profile.name
        self._slowest_s[model] = max(self._slowest_s[model], threads.CLOCK.now() - sent_at)
        for scope in _scopes(target):
            self._answered_at[scope] = threads.CLOCK.now()
            self._strikes.pop(scope, None)
            self._outages.pop(scope, None)

    def record_transient_fault(self, call: Call) -> bool:
        """Note an attempt's fault. Returns whether it is part of an outage that is still being waited out."""
        _, model, _ = _scopes(call.target)
        outage = self._outages[model]
        outage.calls.add(call)
        outage.attempts += 1
        outage.may_yet_answer = self._ended_out_of_order
        if model not in self._answered_at and outage.has_used_up(call.target.options["retries"]):
            self._stop_if_down(call, outage)
        return model in self._answered_at and outage.is_general and not outage.has_lasted

    def record_failure(self, call: Call, cause: Cause) -> None:
        provider, model, target = _scopes(call.target)
        reason = _reason(call)
        if cause is Cause.BALANCE:
            self._stopped[provider] = reason
        elif cause is Cause.UNREACHABLE:
            self._strike(provider, call, reason)
        elif cause is Cause.TRANSIENT:
            outage = self._outages[model]
            outage.given_up += 1
            if model not in self._answered_at or outage.has_lasted or outage.given_up >= MOST_FAILED_CALLS:
                self._stop_if_down(call, outage)
        elif cause in (Cause.KEY, Cause.NO_TOKEN):
            # A 401 can also mean that this one model is not on the user's plan.
            self._stopped[model] = reason
            if provider not in self._answered_at:
                self._strike(provider, model, reason)
        elif cause in (Cause.MODEL, Cause.RATE_LIMIT):
            self._strike(model, call, reason)
        elif cause is Cause.SETTING and target not in self._answered_at:
            # The prompt may be to blame, so its repeats count once.
            self._stopped[target, call.task.id] = reason
            self._strike(target, call.task.id, reason)
        elif cause is Cause.SETTING:
            # It worked before. If task after task is refused now, the prompts are not to blame.
            self._strike(model, call.task.id, reason)

    def _stop_if_down(self, call: Call, outage: _Outage) -> None:
        if not outage.may_yet_answer and (outage.is_general or outage.given_up >= MOST_FAILED_CALLS):
            self._stopped[call.target.profile.name] = _reason(call)

    def _strike(self, scope: Hashable, refused: Hashable, reason: str) -> None:
        self._strikes[scope].add(refused)
        if len(self._strikes[scope]) >= STRIKES:
            self._stopped[scope] = reason


def _reason(failed: Call) -> str:
    return f"Not sent, after earlier calls failed. {failed.outcome and failed.outcome.error}"


def _scopes(target: Target) -> tuple[Hashable, Hashable, Hashable]:
    return target.profile.provider, target.profile.name, target


class Retries:
    """The retries of one call."""

    def __init__(self, call: Call, allowed: int, gate: Gate, breaker: Breaker) -> None:
        self._call, self._gate, self._breaker = call, gate, breaker
        self._left, self._free = allowed, FREE_RETRIES if allowed else 0
        self._failures = self._timeouts = 0
        self._began = threads.CLOCK.now()
        self.is_too_slow = False  # the prompt, and not the server

    def wait_after(self, fault: Fault, sent_at: float) -> float | None:
        """Seconds to wait before the next attempt, or None to give up. After a 429 it is the gate that waits."""
        if fault.cause is Cause.AVOIDABLE:
            return 0
        self._timeouts += fault.timed_out
        if fault.timed_out and self._timeouts >= MOST_TIMEOUTS:
            waited_s = threads.CLOCK.now() - sent_at
            self.is_too_slow = self._breaker.is_up(self._call.target, since=self._began, waited_s=waited_s)
            if self.is_too_slow:
                return None
        may_retry = fault.is_retried and (fault.retry_after or 0) <= LONGEST_RETRY_AFTER_S
        is_free = fault.cause is Cause.TRANSIENT and self._breaker.record_transient_fault(self._call)
        if may_retry and fault.cause is Cause.RATE_LIMIT:
            self._gate.throttled(sent_at, fault.retry_after)
            is_free = self._breaker.quiet_s(self._call.target) < RATE_WINDOW_S
        if not may_retry:
            return None
        if is_free and self._free:
            self._free -= 1
        elif self._left:
            self._left -= 1
        else:
            return None
        return 0 if fault.cause is Cause.RATE_LIMIT else self._backoff(fault)

    def _backoff(self, fault: Fault) -> float:
        if fault.retry_after is not None:
            return fault.retry_after * random.uniform(1, 1.1)
        wait = min(LONGEST_BACKOFF_S, FIRST_BACKOFF_S * 2.0 ** min(self._failures, 10))
        self._failures += 1
        return wait * random.uniform(0.5, 1)
