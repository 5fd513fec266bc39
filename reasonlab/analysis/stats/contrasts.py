"""Two settings side by side: task by task, or, with one prompt, as two independent samples of repeats."""

from typing import NamedTuple

import numpy as np

from reasonlab.analysis.stats.intervals import Floats, Moments, divide, moments, paired_moments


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
