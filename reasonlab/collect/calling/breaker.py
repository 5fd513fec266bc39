"""Stop calling a provider, model or setting that keeps refusing. Venice locks a key out after 20 refusals."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.route import Route
from reasonlab.wire.fault import Cause

STRIKES = 3
# Faults such as a 503 may pass. A model that has been answering is given this long to come back.
OUTAGE_S = 60
# Failed calls in a row after which it makes no difference how quickly they failed, or on how few prompts.
MOST_FAILED_CALLS = 10
# A model that has never answered gets about as many attempts as this many calls may make.
TRIAL_CALLS = 4


@dataclass
class _Outage:
    """The faults of one model since it last answered."""

    began: float = field(default_factory=time.monotonic)
    calls: set[Call] = field(default_factory=set)
    attempts: int = 0
    given_up: int = 0
    # Failures come sooner than answers, so a call that was sent before the last failed one may yet succeed.
    has_hope: bool = False

    @property
    def is_general(self) -> bool:
        """A single prompt can make a server fail too."""
        return len(self.calls) >= STRIKES and len({call.task.id for call in self.calls}) > 1

    @property
    def has_lasted(self) -> bool:
        return time.monotonic() - self.began > OUTAGE_S

    def has_used_up(self, retries: int) -> bool:
        return self.attempts >= max(TRIAL_CALLS * (retries + 1), STRIKES * len(self.calls))


class Breaker:
    def __init__(self) -> None:
        self._stopped: dict[Hashable, str] = {}
        self._strikes: dict[Hashable, set[Hashable]] = defaultdict(set)  # who was refused since the last success
        self._answered: set[Hashable] = set()
        self._outages: dict[Hashable, _Outage] = defaultdict(_Outage)
        self._in_flight: dict[Hashable, dict[Call, None]] = defaultdict(dict)  # oldest first
        self._ended_out_of_turn = False  # the last attempt, while an older one was still running

    @contextmanager
    def watching(self, call: Call) -> Iterator[None]:
        """Around each attempt."""
        in_flight = self._in_flight[call.route.profile.name]
        in_flight[call] = None
        try:
            yield
        finally:
            self._ended_out_of_turn = next(iter(in_flight)) is not call
            del in_flight[call]

    def reason(self, call: Call) -> str | None:
        """Why calls like this one are no longer sent, if they are not."""
        scopes = (*_scopes(call.route), (call.route, call.task.id)) if self._stopped else ()
        return next(filter(None, map(self._stopped.get, scopes)), None)

    def succeeded(self, route: Route) -> None:
        for scope in _scopes(route):
            self._answered.add(scope)
            self._strikes.pop(scope, None)
            self._outages.pop(scope, None)

    def faltered(self, call: Call) -> bool:
        """Note an attempt's passing fault. Returns whether it is part of an outage that is still being waited out."""
        _, model, _ = _scopes(call.route)
        outage = self._outages[model]
        outage.calls.add(call)
        outage.attempts += 1
        outage.has_hope = self._ended_out_of_turn
        if model not in self._answered and outage.has_used_up(call.route.options["retries"]):
            self._stop_if_down(call, outage)
        return model in self._answered and outage.is_general and not outage.has_lasted

    def failed(self, call: Call, cause: Cause) -> None:
        provider, model, route = _scopes(call.route)
        reason = _reason(call)
        if cause is Cause.BALANCE:
            self._stopped[provider] = reason
        elif cause is Cause.UNREACHABLE:
            self._strike(provider, call, reason)
        elif cause is Cause.TRANSIENT:
            outage = self._outages[model]
            outage.given_up += 1
            if model not in self._answered or outage.has_lasted or outage.given_up >= MOST_FAILED_CALLS:
                self._stop_if_down(call, outage)
        elif cause is Cause.KEY:
            # A 401 can also mean that this one model is not on the user's plan.
            self._stopped[model] = reason
            if provider not in self._answered:
                self._strike(provider, model, reason)
        elif cause in (Cause.MODEL, Cause.RATE_LIMIT):
            self._strike(model, call, reason)
        elif cause is Cause.SETTING and route not in self._answered:
            # The prompt may be to blame, so its repeats count once.
            self._stopped[route, call.task.id] = reason
            self._strike(route, call.task.id, reason)
        elif cause is Cause.SETTING:
            # It worked before. If task after task is refused now, the prompts are not to blame.
            self._strike(model, call.task.id, reason)

    def _stop_if_down(self, call: Call, outage: _Outage) -> None:
        if not outage.has_hope and (outage.is_general or outage.given_up >= MOST_FAILED_CALLS):
            self._stopped[call.route.profile.name] = _reason(call)

    def _strike(self, scope: Hashable, refused: Hashable, reason: str) -> None:
        self._strikes[scope].add(refused)
        if len(self._strikes[scope]) >= STRIKES:
            self._stopped[scope] = reason


def _reason(failed: Call) -> str:
    return f"Not sent, after earlier calls failed. {failed.outcome and failed.outcome.error}"


def _scopes(route: Route) -> tuple[Hashable, Hashable, Hashable]:
    return route.profile.provider, route.profile.name, route
