"""Two settings side by side: what their difference establishes, and how many more tasks would establish something."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reasonlab.analysis.stats.intervals import Floats, Interval, Mask, Moments, divide, moments, paired_moments

NO_EFFECT = "no measurable effect"
OPEN = "too few runs"

# An interval that holds no change and lies inside these bounds shows that there is none to speak of.
SAME_AMOUNT = (0.8, 1.25)
SAME_SCORE = (-0.05, 0.05)

# Two runs that happen to match have no spread, which is not certainty.
FEWEST_PAIRS = 3

# Two significant digits are all that such a guess is worth.
_MORE_TASKS = np.unique(np.outer([1.0, 10, 100, 1_000], np.arange(1, 101)))


class Contrast(NamedTuple):
    """The values of `a` and `b` along the last axis, with NaN for those that do not take part."""

    a: Floats
    b: Floats
    paired: bool

    @classmethod
    def of(cls, a: Floats, b: Floats, *, paired: bool) -> "Contrast":
        left_out = np.isnan(a + b) & paired
        return cls(np.where(left_out, np.nan, a), np.where(left_out, np.nan, b), paired)

    def difference(self) -> Moments:
        """b - a."""
        return moments(self.b - self.a) if self.paired else _unpaired(moments(self.b), moments(self.a))

    def log_ratio(self) -> Moments:
        """The log of b's mean over a's, with its spread by the delta method. NaN if either mean is 0."""
        a, b = moments(self.a).mean, moments(self.b).mean
        ratio = divide(b, a)
        relative = Contrast(divide(self.a, a[..., None]), divide(self.b, b[..., None]), self.paired).difference()
        return Moments(self.difference().n, np.log(np.where(ratio > 0, ratio, np.nan)), relative.squares)


def all_differences(grid: Floats, *, paired: bool) -> Moments:
    """At `[i, j]`, row `i` minus row `j`."""
    return paired_moments(grid) if paired else _unpaired(moments(grid[:, None]), moments(grid[None]))


def _unpaired(first: Moments, second: Moments) -> Moments:
    """Welch's variance, written as if from as many pairs as the smaller sample has, which errs on the wide side."""
    n = np.minimum(first.n, second.n)
    variance = sum(divide(each.squares, each.n * (each.n - 1), otherwise=0) for each in (first, second))
    return Moments(n, first.mean - second.mean, variance * n * (n - 1))


def within(interval: Interval, bounds: tuple[float, float]) -> Mask:
    return (interval.low >= bounds[0]) & (interval.high <= bounds[1])


def verdict(
    interval: Interval, pairs: float, *, same: tuple[float, float], no_change: float, up: str, down: str
) -> str:
    if pairs < FEWEST_PAIRS:
        return OPEN
    if interval.low > no_change:
        return up
    if interval.high < no_change:
        return down
    return NO_EFFECT if within(interval, same) else OPEN


def more_tasks(observed: Moments, settles: Callable[[Moments], Mask]) -> int | None:
    """The further tasks that would settle a question if the mean and spread held; None if 100,000 would not."""
    sizes = observed.n + _MORE_TASKS
    enough = settles(observed.grown_to(sizes)) & (sizes >= FEWEST_PAIRS)
    return int(_MORE_TASKS[enough.argmax()]) if enough.any() else None
