"""Stop calling a provider, model or setting that keeps refusing. Venice locks a key out after 20 refusals."""

from collections import Counter
from collections.abc import Hashable

from reasonlab.collect.setting import Setting
from reasonlab.wire.fault import Cause

STRIKES = 3


class Breaker:
    def __init__(self) -> None:
        self._stopped: dict[Hashable, str] = {}
        self._strikes: Counter[Hashable] = Counter()
        self._answered: set[Hashable] = set()

    def reason(self, setting: Setting) -> str | None:
        """Why calls of this setting are no longer sent, if they are not."""
        return next(filter(None, map(self._stopped.get, _scopes(setting))), None) if self._stopped else None

    def succeeded(self, setting: Setting) -> None:
        for scope in _scopes(setting):
            self._answered.add(scope)
            self._strikes[scope] = 0

    def failed(self, setting: Setting, cause: Cause, message: str) -> None:
        provider, model, _ = _scopes(setting)
        reason = f"Not sent, after earlier calls failed. {message}"
        if cause is Cause.BALANCE:
            self._stopped[provider] = reason
        elif cause is Cause.UNREACHABLE:
            self._strike(provider, reason)
        elif cause is Cause.KEY and model not in self._stopped:
            # A 401 can also mean that this one model is not on the user's plan.
            self._stopped[model] = reason
            if provider not in self._answered:
                self._strike(provider, reason)
        elif cause is Cause.MODEL:
            self._strike(model, reason)
        elif cause is Cause.SETTING and setting not in self._answered:
            self._strike(setting, reason)

    def _strike(self, scope: Hashable, reason: str) -> None:
        self._strikes[scope] += 1
        if self._strikes[scope] >= STRIKES:
            self._stopped[scope] = reason


def _scopes(setting: Setting) -> tuple[Hashable, Hashable, Hashable]:
    return setting.profile.provider, setting.profile.name, setting
