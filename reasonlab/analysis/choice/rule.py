"""The rule of choice: the cheapest setting whose mean score is within the margin of the best."""

from typing import NamedTuple

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Moments


class Choice(NamedTuple):
    pick: int
    best: int
    good_enough: Integers


def choose(sample: Sample, changes: Moments, among: Integers, margin: float) -> Choice:
    """By the scores in `changes`, and the costs in `sample`."""
    costs = sample.weighted_grid(sample.cost_measure)
    best = leader(changes, among, tie_break=_comparable_costs(sample, costs, among))
    close = among[changes.mean[among, best] >= -margin - ROUNDING]
    pick = close[np.lexsort((-changes.mean[close, best], _comparable_costs(sample, costs, close)[close]))[0]]
    return Choice(int(pick), best, close)


def leader(changes: Moments, among: Integers, tie_break: Floats) -> int:
    """The setting furthest ahead of the others on shared tasks, so that skipping hard tasks gains nothing."""
    lead = intervals.moments(changes.mean[np.ix_(among, among)]).mean.round(9)
    return int(among[np.lexsort((tie_break[among], lead))[-1]])


def _comparable_costs(sample: Sample, costs: Floats, groups: Integers) -> Floats:
    """On the tasks that all these groups have, if those are most: a setting that lost its long runs is not cheap."""
    shared = ~np.isnan(costs[groups]).any(axis=0)
    return intervals.moments(costs[:, shared] if sample.paired and shared.mean() >= 0.5 else costs).mean.round(12)
