"""Stop calling a provider, model or setting that keeps refusing. Venice locks a key out after 20 refusals."""

from collections import defaultdict
from collections.abc import Hashable

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.route import Route
from reasonlab.wire.fault import Cause

STRIKES = 3


class Breaker:
    def __init__(self) -> None:
        self._stopped: dict[Hashable, str] = {}
        self._strikes: dict[Hashable, set[Hashable]] = defaultdict(set)  # who was refused since the last success
        self._answered: set[Hashable] = set()

    def reason(self, call: Call) -> str | None:
        """Why calls like this one are no longer sent, if they are not."""
        scopes = (*_scopes(call.route), (call.route, call.task.id)) if self._stopped else ()
        return next(filter(None, map(self._stopped.get, scopes)), None)

    def succeeded(self, route: Route) -> None:
        for scope in _scopes(route):
            self._answered.add(scope)
            self._strikes.pop(scope, None)

    def failed(self, call: Call, cause: Cause) -> None:
        provider, model, route = _scopes(call.route)
        reason = f"Not sent, after earlier calls failed. {call.outcome and call.outcome.error}"
        if cause is Cause.BALANCE:
            self._stopped[provider] = reason
        elif cause is Cause.UNREACHABLE:
            self._strike(provider, call, reason)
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

    def _strike(self, scope: Hashable, refused: Hashable, reason: str) -> None:
        self._strikes[scope].add(refused)
        if len(self._strikes[scope]) >= STRIKES:
            self._stopped[scope] = reason


def _scopes(route: Route) -> tuple[Hashable, Hashable, Hashable]:
    return route.profile.provider, route.profile.name, route
