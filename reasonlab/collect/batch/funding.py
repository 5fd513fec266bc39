"""Which calls the spend cap has room for in the next batches, and with which token limits."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from reasonlab.collect.batchable import at_batch_price
from reasonlab.collect.call import HIGHEST_LIMIT, Call
from reasonlab.collect.prompt_size import input_bound
from reasonlab.collect.spend_cap import NOTHING, TIMES_THE_LONGEST, Spend, SpendCap, priced
from reasonlab.collect.target import Target

Unit = Sequence[Call]  # a task's calls, which are funded together
Limits = dict[Call, int | None]

# A round may take hours, so limits are lowered until it has this many tasks, though never below the second figure.
ENOUGH_UNITS, TIGHTEST_LIMIT = 20, 1024


class Funding:
    def __init__(self, cap: SpendCap, for_grading: Callable[[Call], Spend]) -> None:
        self._cap, self._for_grading = cap, for_grading

    def affordable(self, units: Sequence[Unit], *, is_alone: bool) -> Limits:
        """The calls of the first units whose worst case fits. `is_alone` says that no running batch will free money."""
        if not self._cap.capped:
            return {call: None for unit in units for call in unit}
        # A reply that its limit cuts off is paid for again, so money to spare goes to higher limits.
        for scale in (4, 2):
            if len(funded := self._fitting(units, scale)) == len(units):
                return _joined(funded)
        for halvings in range(6):
            if len(funded := self._fitting(units, 0.5**halvings)) >= min(len(units), ENOUGH_UNITS):
                break
        for halvings in range(1, 12):
            if funded or not is_alone:
                break
            funded = self._fitting(units[:1], 0.5**halvings, is_last_resort=True)
        return _joined(funded)

    def least_for(self, unit: Unit) -> Spend:
        limits = {call: self._limit(call, 0, is_last_resort=True) for call in unit}
        return self._cost(limits)

    def most_for(self, call: Call, limit: int | None) -> Spend:
        """The most that the call can cost in a batch."""
        if not self._cap.counts(call.target):
            return NOTHING
        most = _priced(call.target, input_bound(call.request), limit or call.most_output or HIGHEST_LIMIT)
        return self._cap.at_least_as_seen(call.target, most)

    def _fitting(self, units: Sequence[Unit], scale: float, *, is_last_resort: bool = False) -> list[Limits]:
        funded, total = [], NOTHING
        for unit in units:
            limits = {call: self._limit(call, scale, is_last_resort=is_last_resort) for call in unit}
            total += self._cost(limits)
            if not total <= self._cap.free:
                break
            funded.append(limits)
        return funded

    def _cost(self, limits: Limits) -> Spend:
        return sum((self.most_for(call, limit) + self._for_grading(call) for call, limit in limits.items()), NOTHING)

    def _limit(self, call: Call, scale: float, *, is_last_resort: bool) -> int | None:
        """`scale` times an ample limit. None where the cap does not choose it."""
        if not (call.takes_our_limit and self._cap.counts(call.target)):
            return None
        lowest, ample = self._cap.limits(call)
        if not is_last_resort:
            longest = self._cap.longest_reply(call.target)
            tight = max(TIGHTEST_LIMIT, TIMES_THE_LONGEST * longest, 2 * lowest) if longest else ample
            lowest = max(lowest, min(tight, ample))
        # Above an ample limit, the model's own maximum must be known.
        return min(max(lowest, int(scale * ample)), call.most_output or max(ample, lowest))


@lru_cache(maxsize=4096)
def _priced(target: Target, input_tokens: int, output_tokens: int) -> Spend:
    """A list price is too slow to work out for every call."""
    return priced(at_batch_price(target), input_tokens, output_tokens)


def _joined(funded: Sequence[Limits]) -> Limits:
    return {call: limit for limits in funded for call, limit in limits.items()}
