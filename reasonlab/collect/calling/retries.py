"""Whether to try a failed call again, and after how long."""

import random

from reasonlab.collect.calling.breaker import Breaker
from reasonlab.collect.calling.call import Call
from reasonlab.collect.calling.sender import Sender
from reasonlab.wire.fault import Cause, Fault

FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 0.5, 30.0
LONGEST_RETRY_AFTER_S = 600
# A 429 from a model that answered this recently is a rate limit at work.
RATE_WINDOW_S = 90
# Such a 429, or an outage in mid-sweep, is not the call's fault, and this many of them use up no retry.
FREE_RETRIES = 20


class Retries:
    """The retries of one call."""

    def __init__(self, call: Call, allowed: int, sender: Sender, breaker: Breaker) -> None:
        self._call, self._sender, self._breaker = call, sender, breaker
        self._left, self._free = allowed, FREE_RETRIES if allowed else 0
        self._failures = 0

    def wait_after(self, fault: Fault, sent_at: float) -> float | None:
        """Seconds to wait before the next attempt, or None to give up. After a 429 it is the gate that waits."""
        if fault.cause is Cause.AVOIDABLE:
            return 0
        route = self._call.route
        may_retry = fault.is_retried and (fault.retry_after or 0) <= LONGEST_RETRY_AFTER_S
        is_free = fault.cause is Cause.TRANSIENT and self._breaker.faltered(self._call)
        if may_retry and fault.cause is Cause.RATE_LIMIT:
            self._sender.gate(route).throttled(sent_at, fault.retry_after)
            is_free = self._sender.quiet_s(route) < RATE_WINDOW_S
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
