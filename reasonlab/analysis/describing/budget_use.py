"""How much of its thinking budget each setting used."""

from typing import NamedTuple, Self

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask
from reasonlab.runs.table import numbers, texts, usable_columns
from reasonlab.runs.traces import BUDGET_MESSAGE

# A server may stop a few tokens short, and a count made afterwards may differ from its own.
REACHED_FROM = 0.95
FAR_OVER, CLOSING_TOKENS = 1.25, 20
UNREACHED = "no run reached the lower budget, so a higher one may add nothing"
OVER_BUDGET = "the reasoning ran well past a budget, so it is no hard cut here"


class BudgetUse(NamedTuple):
    """One figure for each group. NaN where it had no budget, or its reasoning was not counted."""

    budgets: Floats
    used: Floats  # the mean share of the budget
    reached: Floats  # the share of runs

    @classmethod
    def of(cls, sample: Sample) -> Self:
        budgets = np.array([setting.thinking_budget or np.nan for setting in sample.settings])
        # Each request of a run with tools has the budget anew.
        steps = numbers(usable_columns(sample.rows, ["steps"]), "steps")
        shares = sample.values("reasoning_tokens") / budgets[sample.group] / np.fmax(steps, 1)
        # The words that end a thought at its budget are counted as reasoning, but the model did not write them.
        was_ended = [text.rstrip().endswith(BUDGET_MESSAGE.strip()) for text in texts(sample.rows, "reasoning")]
        shares = np.where(was_ended, np.minimum(shares, 1), shares)
        reached = np.where(np.isnan(shares), np.nan, shares >= REACHED_FROM)
        return cls(budgets, sample.moments(shares).mean, sample.moments(reached).mean)

    def remarks(self, lower: Integers, higher: Integers) -> dict[str, Mask]:
        """For each step from one group to another."""
        ran_over = self.used > FAR_OVER + CLOSING_TOKENS / self.budgets
        return {
            UNREACHED: (self.reached[lower] == 0) & (self.budgets[higher] > self.budgets[lower]),
            OVER_BUDGET: ran_over[lower] | ran_over[higher],
        }
