"""What each setting's mean cost and error rate may truly be, as seeded draws. docs/methods.md has the measurements."""

from dataclasses import dataclass

import numpy as np

from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask, divide, moments

DRAWS = 4000
# More tasks than this are pooled at random into this many, which bounds the time and keeps the spread.
MOST_TASKS = 2000
# Laplace's uniform prior on a rate weighs as much as two tasks.
PRIOR_TASKS = 2
# The least standard deviation of the log of an unseen task's cost. Reasoning makes costs heavy-tailed.
COST_SPREAD = 1.0
# The standard deviations that the settings' true error rates may have, all equally likely beforehand.
SPREADS = np.linspace(0.001, 0.5, 500)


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
    def of(
        cls, cost: Floats, error: Floats, weights: Floats, seed: int = 0, is_measured: Mask | None = None
    ) -> "Posterior":
        """From two full grids of settings by tasks. A setting whose cells were not all measured gets more doubt."""
        rng, shares = np.random.default_rng(seed), weights / weights.sum()
        tasks, mean_error = 1 / np.sum(shares**2), error @ shares
        cost_draws, error_draws = _bootstrap(cost, error, shares, rng)

        # The variance of a mean over the measured share of the tasks, less what the bootstrap saw of it.
        measured = np.ones(len(cost)) if is_measured is None else np.where(is_measured.all(1), 1, is_measured @ shares)
        measured = np.maximum(measured, shares.min())
        unseen = (1 / measured - measured) / tasks
        rate = (measured * tasks * mean_error + PRIOR_TASKS / 2) / (measured * tasks + PRIOR_TASKS)
        cost_draws = cost_draws * _factors(np.sqrt(np.log1p(unseen))[:, None] * COST_SPREAD, len(cost), rng)
        error_draws = _shrunk(error_draws, unseen * rate * (1 - rate), rng)
        return cls(cost @ shares, mean_error, cost_draws, error_draws, measured * tasks)

    @classmethod
    def unpaired(cls, cost: Floats, error: Floats) -> "Posterior":
        """From grids of settings by repeats, in which a short row ends in NaN. Each setting is drawn apart."""
        rng, known = np.random.default_rng(0), ~np.isnan(error)
        drawn = [
            _bootstrap(cost[[row]][:, own], error[[row]][:, own], np.full(own.sum(), 1 / own.sum()), rng)
            for row, own in enumerate(known)
        ]
        cost_draws, error_draws = np.concatenate(drawn, axis=1)
        means = np.mean(cost, axis=1, where=known), np.mean(error, axis=1, where=known)
        return cls(*means, cost_draws, _shrunk(error_draws, np.zeros(len(cost)), rng), 1.0 * known.sum(axis=1))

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

    def totals_after(self, more_tasks: float, error_cost: float) -> Floats:
        """Settings by draws: what each total cost may be expected to be, once this many more tasks have run.

        New tasks move a mean by a known share of its present uncertainty, so the draws are shrunk to that share.
        """
        totals = self.totals(error_cost)
        now = totals.mean(axis=1, keepdims=True)
        learnt = np.sqrt(more_tasks / (more_tasks + self.tasks + PRIOR_TASKS))[:, None]
        return np.asarray(now + learnt * (totals - now))

    def value_of(self, more_tasks: float, error_cost: float) -> float:
        """What choosing after this many more tasks is expected to save a call: the value of sample information."""
        return value_of_choosing(self.totals_after(more_tasks, error_cost))


def value_of_choosing(totals: Floats) -> float:
    """What is saved by taking the lowest of each draw, and not the one row that is lowest on average."""
    return float(np.mean(totals[totals.mean(axis=1).argmin()] - totals.min(axis=0)))


def best_buy(cost: Floats, error: Floats, error_cost: float) -> int:
    """The row with the lowest total cost. A tie goes to the smaller bill, then to fewer errors, then to the first."""
    totals = cost + error_cost * error
    tied = np.flatnonzero(totals <= totals.min() + ROUNDING * abs(totals.min()))
    tied = tied[cost[tied] <= cost[tied].min() + ROUNDING * abs(cost[tied].min())]
    return int(tied[error[tied].round(12).argmin()])


def _bootstrap(cost: Floats, error: Floats, shares: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A Bayesian bootstrap. All settings share a draw's task weights, which keeps the pairing.

    Every draw adds made-up tasks, on which a setting's error rate may be anything. Without them, two settings that
    agreed on ten tasks would be taken to agree on all.
    """
    settings = len(cost)
    parts = _pooled(np.vstack([cost * shares, error * shares, shares]), rng)
    sums = parts @ rng.standard_exponential((parts.shape[1], DRAWS))
    made_up = rng.gamma(PRIOR_TASKS, size=DRAWS) * np.sum(shares**2)
    their_cost = (cost @ shares)[:, None] * _factors(_cost_spread(cost), settings, rng)
    their_error = rng.random((settings, DRAWS))
    whole = sums[-1] + made_up
    return (sums[:settings] + made_up * their_cost) / whole, (sums[settings:-1] + made_up * their_error) / whole


def _pooled(parts: Floats, rng: np.random.Generator) -> Floats:
    if parts.shape[1] <= MOST_TASKS:
        return parts
    pool = rng.permutation(parts.shape[1]) % MOST_TASKS
    return np.array([np.bincount(pool, row) for row in parts])


def _cost_spread(cost: Floats) -> float:
    """Wider where any setting's costs vary, since a call that ran away at one setting may do so at another."""
    logs = moments(np.log(np.where(cost > 0, cost, np.nan)))
    return float(np.sqrt(COST_SPREAD**2 + divide(logs.squares.sum(), logs.n.sum(), otherwise=0)))


def _factors(spread: Floats | float, settings: int, rng: np.random.Generator) -> Floats:
    """Log-normal, with a mean of 1."""
    return np.asarray(np.exp(spread * rng.standard_normal((settings, DRAWS)) - spread**2 / 2))


def _shrunk(errors: Floats, more_variance: Floats, rng: np.random.Generator) -> Floats:
    """Error rates drawn toward each other as far as their gaps may be noise, since the leader of many is often lucky.

    The normal hierarchical model says how far. It would also narrow the draws, but that is right only on average over
    tables: where one setting is truly far ahead and had a bad start, the bound on the loss would be too low.
    """
    if len(errors) == 1:
        return errors
    level = errors.mean(axis=0)
    gaps = (errors - level).mean(axis=1, keepdims=True)
    noise = errors - level - gaps
    variance = (noise.var(axis=1).sum() / (len(errors) - 1) + more_variance)[:, None]
    noise = noise + np.sqrt(more_variance)[:, None] * rng.standard_normal(errors.shape)

    precision = 1 / (SPREADS**2 + variance)
    centres = (precision * gaps).sum(axis=0) / precision.sum(axis=0)
    misfit = (precision * (gaps - centres) ** 2 - np.log(precision)).sum(axis=0) + np.log(precision.sum(axis=0))
    odds = np.exp((misfit.min() - misfit) / 2)
    moves = (variance * precision * (centres - gaps)) @ (odds / odds.sum())
    return np.asarray(np.clip(level + gaps + moves[:, None] + noise, 0, 1))
