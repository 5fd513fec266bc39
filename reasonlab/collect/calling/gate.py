"""How many calls a provider gets at once, and when."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress

# Until a provider or setting has taken a call, only a few go at once, so that a bad key or level costs few refusals.
TRIAL_CALLS = {"provider": 4, "route": 3}
# Refusals come quickly: a call that has lasted this long was taken, even if it is silent.
TRIAL_S = 1.5
FIRST_PAUSE_S, LONGEST_PAUSE_S = 2.0, 32.0


class Gate:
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

    async def enter(self, route: Hashable) -> None:
        async with self._queue:
            while (pause := self._paused_until - time.monotonic()) > 0 or not self._has_room(route):
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause if pause > 0 else None):
                        await self._changed.wait()
            self._active[route] += 1
            self._total += 1

    def leave(self, route: Hashable) -> None:
        self._active[route] -= 1
        self._total -= 1
        self._changed.set()

    @property
    def is_holding_back(self) -> bool:
        """Whether a rate limit has paused the calls, or left more of them out than it now allows."""
        return self._paused_until > time.monotonic() or self._total > int(self._window)

    def trusts(self, route: Hashable) -> bool:
        return route in self._trusted

    def trust(self, route: Hashable) -> None:
        self._trusted.add(route)
        self._changed.set()

    def succeeded(self, sent_at: float) -> None:
        if sent_at > self._paused_at:
            self._window = min(self._width, self._window + 1 / self._window**0.5)
            self._pause_s = FIRST_PAUSE_S

    def throttled(self, sent_at: float, retry_after: float | None) -> None:
        """Pause every call to the provider. Calls that were already out count as one signal, not many."""
        now = time.monotonic()
        wait = retry_after
        if sent_at > self._paused_at:
            self._paused_at, self._window = now, max(1.0, self._window / 2)
            if wait is None:
                wait, self._pause_s = self._pause_s, min(LONGEST_PAUSE_S, self._pause_s * 2)
        self._paused_until = max(self._paused_until, now + (wait or 0) * random.uniform(1, 1.1))

    def _has_room(self, route: Hashable) -> bool:
        if route not in self._trusted and self._active[route] >= TRIAL_CALLS["route"]:
            return False
        return self._total < min(int(self._window), self._width if self._trusted else TRIAL_CALLS["provider"])
