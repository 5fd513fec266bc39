"""95% intervals, elementwise over arrays. docs/methods.md gives their measured coverage."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

TAIL = 0.025
# Scores are sums of fractions, so "exactly at the margin" needs some slack.
ROUNDING = 1e-9


class Moments(NamedTuple):
    """The size, the mean and the sum of squared deviations of some samples."""

    n: Floats
    mean: Floats
    squares: Floats

    def at(self, index: int | tuple[int | slice | Integers, int | slice | Integers]) -> "Moments":
        return Moments(self.n[index], self.mean[index], self.squares[index])

    def grown_to(self, n: Floats) -> "Moments":
        """What larger samples with the same mean and spread would give."""
        return Moments(n, self.mean, divide(self.squares, self.n - 1, otherwise=0) * (n - 1))


class Interval(NamedTuple):
    low: Floats
    high: Floats


def divide(top: Floats | float, bottom: Floats | float, otherwise: float = np.nan) -> Floats:
    """`top / bottom` where `bottom` is positive."""
    positive = np.greater(bottom, 0)
    return np.where(positive, top / np.where(positive, bottom, 1), otherwise)


def moments(values: Floats) -> Moments:
    """Along the last axis, leaving out NaN."""
    n = np.sum(~np.isnan(values), axis=-1).astype(float)
    mean = divide(np.nansum(values, axis=-1), n)
    return Moments(n, mean, np.nansum((values - mean[..., None]) ** 2, axis=-1))


def grouped_moments(values: Floats, groups: Integers, group_count: int) -> Moments:
    known = ~np.isnan(values)
    values, groups = values[known], groups[known]
    n = np.bincount(groups, minlength=group_count).astype(float)
    mean = divide(np.bincount(groups, values, group_count).astype(float), n)
    return Moments(n, mean, np.bincount(groups, (values - mean[groups]) ** 2, group_count).astype(float))


def paired_moments(grid: Floats) -> Moments:
    """At `[i, j]`, the moments of row `i` minus row `j` over the columns that both have."""
    known, values = (~np.isnan(grid)).astype(float), np.nan_to_num(grid)
    n, sums, squared = known @ known.T, values @ known.T, values**2 @ known.T
    mean = divide(sums - sums.T, n)
    return Moments(n, mean, np.maximum(squared + squared.T - 2 * values @ values.T - n * mean**2, 0))


def score_interval(scores: Moments) -> Interval:
    """For the mean of per-task scores in 0..1: a beta interval on an effective number of tasks.

    Pass-or-fail tasks count as themselves. Tasks that vary less than that (means of repeats, partial
    credit) count as more, as in Korn and Graubard's interval for clustered surveys; half a task of
    doubt keeps a lucky run of equal scores from counting as certainty.
    """
    n, mean, squares = scores
    effective = n * (n * mean * (1 - mean) + 0.5) / (squares + 0.5)
    right, wrong = effective * mean, effective * (1 - mean)
    # Clopper-Pearson shifts by (0, 1) and is too wide; Jeffreys by (1/2, 1/2) and covers too seldom.
    low = np.where(mean == 0, 0, special.betaincinv(right + 0.25, wrong + 0.75, TAIL))
    high = np.where(mean == 1, 1, special.betaincinv(right + 0.75, wrong + 0.25, 1 - TAIL))
    return Interval(np.minimum(low, mean), np.maximum(high, mean))


def score_change_interval(changes: Moments) -> Interval:
    """For the mean of paired score differences: Bonett and Price's, which adds one task won and one lost."""
    n, mean, squares = changes
    centre = n * mean / (n + 2)
    variance = (squares + n * mean**2 + 2) / (n + 2) - centre**2
    reach = special.ndtri(1 - TAIL) * np.sqrt(variance / (n + 2))
    return Interval(np.maximum(centre - reach, -1), np.minimum(centre + reach, 1))


def t_interval(sample: Moments) -> Interval:
    n, mean, squares = sample
    reach = special.stdtrit(n - 1, 1 - TAIL) * np.sqrt(divide(squares, n * (n - 1)))
    return Interval(mean - reach, mean + reach)


def amount_interval(amounts: Moments, future: Floats | float = np.inf) -> Interval:
    """For the mean of a positive, heavy-tailed amount, or for its mean over `future` new calls.

    A t interval on the log of the mean. A small sample has seldom met the long tail, so its spread is
    pooled with one task that deviates seven times as far as the others do, from a tenth of the mean up to
    all of it, and the upper end is raised by the log's variance.
    """
    n, mean, squares = amounts
    relative_squares = divide(squares, mean**2)
    unmet = np.clip(7**2 * divide(relative_squares, n - 1), 0.1**2, 1)
    relative_variance = divide(relative_squares + unmet, n)
    uncertainty = divide(relative_variance, n)
    variance = uncertainty + divide(np.log1p(relative_variance), future, otherwise=0)
    reach = special.stdtrit(n, 1 - TAIL) * np.sqrt(variance)
    low, high = mean * np.exp(-reach), mean * np.exp(reach + uncertainty)
    return Interval(np.where(mean == 0, 0, low), np.where(mean == 0, 0, high))


def ratio_interval(log_ratio: Moments) -> Interval:
    low, high = t_interval(log_ratio)
    return Interval(np.exp(low), np.exp(high))


def ratio_of_means_interval(log_ratio: Moments) -> Interval:
    """Pooled with one task that deviates by half the mean, since the delta method is too sure on few tasks."""
    return ratio_interval(log_ratio._replace(squares=log_ratio.squares + 0.25))
