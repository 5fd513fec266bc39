"""How much of its thinking budget each setting used."""

from typing import NamedTuple, Self

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats

# A server may stop a few tokens short, and a count made afterwards may differ from its own.
REACHED_FROM = 0.95
UNREACHED = "no run reached the lower budget, so a higher one may add nothing"
OVER_BUDGET = "the reasoning ran well past a budget, so it is no hard cut here"


class BudgetUse(NamedTuple):
    """One figure for each group. NaN where it had no budget, or its reasoning was not counted."""

    used: Floats  # the mean share of the budget
    reached: Floats  # the share of runs

    @classmethod
    def of(cls, sample: Sample) -> Self:
        budgets = np.array([setting.thinking_budget or np.nan for setting in sample.settings])
        # Each request of a run with tools has the budget anew.
        shares = sample.values("reasoning_tokens") / budgets[sample.group] / np.fmax(sample.values("steps"), 1)
        reached = np.where(np.isnan(shares), np.nan, shares >= REACHED_FROM)
        return cls(sample.moments(shares).mean, sample.moments(reached).mean)
