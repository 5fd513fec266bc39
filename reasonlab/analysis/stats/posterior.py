"""What each setting's mean cost and error rate may truly be, as seeded draws. docs/methods.md describes the method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask

DRAWS = 4000
# More tasks than this are pooled at random into this many, which bounds the time and keeps the spread.
MOST_TASKS = 2000
# The spread of the log of the made-up task's cost. Reasoning makes costs heavy-tailed.
COST_SPREAD = 1.0


@dataclass(frozen=True)
class Posterior:
    """Each array has a row for each setting. Costs are per call, and an error is 1 minus the score.

    `cost` and `error` are the means as measured, and `tasks` is how many equally weighted tasks they are worth.
    The draws do not depend on the cost of an error, so a decision at any such cost takes about a millisecond.
    """

    cost: Floats
    error: Floats
    cost_draws: Floats
    error_draws: Floats
    tasks: Floats

    @classmethod
    def of(cls, cost: Floats, error: Floats, weights: Floats, seed: int = 0) -> "Posterior":
        """A Bayesian bootstrap of two full grids of settings by tasks. All settings share a draw's task weights.

        Every draw adds one made-up task, on which each setting is right or wrong by a coin flip. Without it, two
        settings that agreed on ten tasks would be taken to agree on all.
        """
        rng, settings = np.random.default_rng(seed), len(cost)
        shares = weights / weights.sum()
        tasks = 1 / np.sum(shares**2)
        mean_cost, mean_error = cost @ shares, error @ shares

        parts = _pooled(np.vstack([cost * shares, error * shares, shares]), rng)
        sums = parts @ rng.standard_exponential((parts.shape[1], DRAWS))
        made_up = rng.standard_exponential(DRAWS) / tasks
        its_cost = mean_cost[:, None] * rng.lognormal(-(COST_SPREAD**2) / 2, COST_SPREAD, (settings, DRAWS))
        its_error = rng.integers(2, size=(settings, DRAWS))
        whole = sums[-1] + made_up
        cost_draws = (sums[:settings] + made_up * its_cost) / whole
        error_draws = (sums[settings:-1] + made_up * its_error) / whole
        return cls(mean_cost, mean_error, cost_draws, error_draws, np.full(settings, tasks))

    @classmethod
    def stacked(cls, parts: Sequence["Posterior"]) -> "Posterior":
        """Settings that were drawn apart, each with a seed of its own, side by side."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def among(self, rows: Integers | Mask) -> "Posterior":
        return Posterior(*(values[rows] for values in vars(self).values()))

    def best(self, error_cost: float) -> int:
        """The row with the lowest total cost as measured."""
        return best_buy(self.cost, self.error, error_cost)

    def totals(self, error_cost: float) -> Floats:
        """Settings by draws: the bill for a call plus the cost of its errors."""
        return self.cost_draws + error_cost * self.error_draws

    def losses(self, error_cost: float) -> Floats:
        """Settings by draws: how much more a call costs in total than with that draw's best setting."""
        totals = self.totals(error_cost)
        return np.asarray(totals - totals.min(axis=0))

    def chances(self, error_cost: float) -> Floats:
        """Each setting's chance that none has a lower total cost."""
        return np.asarray(np.mean(self.losses(error_cost) == 0, axis=1))

    def value_of(self, more_tasks: float, error_cost: float) -> float:
        """What choosing after this many more tasks is expected to save on each call: the value of sample information.

        New tasks move a mean by a known share of its present uncertainty, so the draws are shrunk to that share.
        """
        totals = self.totals(error_cost)
        now = totals.mean(axis=1, keepdims=True)
        learnt = np.sqrt(more_tasks / (more_tasks + self.tasks + 1))[:, None]
        later = now + learnt * (totals - now)
        return max(float(now.min() - later.min(axis=0).mean()), 0.0)


def best_buy(cost: Floats, error: Floats, error_cost: float) -> int:
    """The row with the lowest total cost. A tie goes to the smaller bill, then to fewer errors, then to the first."""
    totals = cost + error_cost * error
    tied = np.flatnonzero(totals <= totals.min() * (1 + ROUNDING))
    tied = tied[cost[tied] <= cost[tied].min() * (1 + ROUNDING)]
    return int(tied[error[tied].round(12).argmin()])


def _pooled(parts: Floats, rng: np.random.Generator) -> Floats:
    if parts.shape[1] <= MOST_TASKS:
        return parts
    pool = rng.permutation(parts.shape[1]) % MOST_TASKS
    return np.array([np.bincount(pool, row) for row in parts])
