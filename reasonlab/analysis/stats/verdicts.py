"""What an interval establishes, and how many more tasks would establish something."""

from collections.abc import Callable

import numpy as np

from reasonlab.analysis.stats.intervals import Interval, Mask, Moments

NO_EFFECT = "no measurable effect"
OPEN = "too few runs"

# A change inside these bounds does not matter.
SAME_AMOUNT = (0.8, 1.25)
SAME_SCORE = (-0.05, 0.05)

# Two runs that happen to match have no spread, which is not certainty.
FEWEST_PAIRS = 3

# Two significant digits are all that such a guess is worth.
_MORE_TASKS = np.unique(np.outer([1.0, 10, 100, 1_000], np.arange(1, 101)))


def within(interval: Interval, bounds: tuple[float, float]) -> Mask:
    return (interval.low >= bounds[0]) & (interval.high <= bounds[1])


def verdict(
    interval: Interval, pairs: float, *, same: tuple[float, float], no_change: float, up: str, down: str
) -> str:
    if pairs < FEWEST_PAIRS:
        return OPEN
    if within(interval, same):
        return NO_EFFECT
    if interval.low > no_change:
        return up
    return down if interval.high < no_change else OPEN


def more_tasks(observed: Moments, settles: Callable[[Moments], Mask]) -> int | None:
    """The further tasks that would settle a question if the mean and spread held; None if 100,000 would not."""
    sizes = observed.n + _MORE_TASKS
    enough = settles(observed.grown_to(sizes)) & (sizes >= FEWEST_PAIRS)
    return int(_MORE_TASKS[enough.argmax()]) if enough.any() else None
