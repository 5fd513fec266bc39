"""Samples in which some values stand for more calls than others."""

import numpy as np

from reasonlab.analysis.stats.intervals import Floats, divide


def weighted(values: Floats, weights: Floats) -> Floats:
    """Values whose plain mean and standard error, along the last axis, are those of the weighted mean.

    Each value's distance from the weighted mean is stretched by its relative weight, which is the usual linearisation
    of a survey's ratio estimate. A single result may be out of range, so it is no task's own value. NaN stays NaN.
    """
    if not weights.size or np.ptp(weights) == 0:
        return values
    own = np.where(np.isnan(values), 0, weights)
    total = own.sum(axis=-1, keepdims=True)
    mean = divide(np.nansum(own * values, axis=-1, keepdims=True), total)
    count = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    return mean + divide(own * count, total) * (values - mean)


def weighted_quantile(values: Floats, weights: Floats, quantile: float) -> float:
    """The least value with at least this share of the weight at or under it."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, quantile * totals[-1])]])
