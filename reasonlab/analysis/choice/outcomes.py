"""What each setting cost and got wrong on each task. Every decision in dollars starts here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, divide, grouped_moments, moments
from reasonlab.analysis.stats.posterior import Posterior
from reasonlab.runs.table import numbers

FITTING_ROUNDS = 20


@dataclass(frozen=True)
class Outcomes:
    """Grids with a row for each of a sample's `groups` and a column for each task, in the order of their names.

    Repeats are averaged, and costs are at production cache rates. A cell that was not measured is estimated from
    the other settings' results on that task, so that skipping hard tasks gains nothing. Where all runs are of one
    task, the columns are repeats, which are not `paired`, and a short row ends in NaN.
    """

    groups: Integers
    cost: Floats
    error: Floats
    weights: Floats
    is_measured: Mask
    paired: bool

    @classmethod
    def of(cls, sample: Sample, groups: Integers, scores: Floats | None = None) -> "Outcomes":
        """For groups that are ranked against each other. `scores` has one for each of `all_rows`, or NaN.

        By default a failed call is wrong. It costs what a completed one would have, unless it was billed more.
        """
        scores = scores_with_failed_calls(sample) if scores is None else scores
        scored = cls._of_scored(sample, groups, scores)
        lacks_score = sample.counted & np.isnan(scores)
        if not lacks_score.any():
            return scored
        # A task with no score, as in a review that was stopped early, has no column. It still counts in the bill.
        whole = cls._of_scored(sample, groups, np.where(lacks_score, 0, scores))
        return replace(scored, cost=scored.cost * divide(whole.means[0], scored.means[0], otherwise=1)[:, None])

    @classmethod
    def _of_scored(cls, sample: Sample, groups: Integers, scores: Floats) -> "Outcomes":
        costs = np.full(len(scores), np.nan)
        costs[sample.counted] = sample.values(sample.cost_measure)
        row = pd.Index(groups).get_indexer(pd.Index(sample.all_groups))
        paired = not sample.from_repeats[groups].any()
        is_scored = (row >= 0) & ~np.isnan(scores)
        column = _task_columns(sample, is_scored) if paired else _repeat_columns(row, is_scored, scores, costs)
        used, shape = (row >= 0) & (column >= 0), (len(groups), int(column.max()) + 1)
        cell = row[used] * shape[1] + column[used]

        def grid(values: Floats) -> Floats:
            return grouped_moments(values, cell, shape[0] * shape[1]).mean.reshape(shape)

        error, completed = grid(1 - scores[used]), grid(costs[used])
        usual = _filled_costs(completed) if paired else np.broadcast_to(moments(completed).mean[:, None], shape)
        is_failed = ~sample.counted[used] & is_scored[used]
        if_failed = np.fmax(usual.ravel()[cell], numbers(sample.all_rows, sample.cost_measure)[used])
        cost = grid(np.where(is_failed, if_failed, costs[used]))
        weights = _weights(sample, column, shape[1]) if paired else np.ones(shape[1])
        filled = _filled_errors(error) if paired else error
        return cls(groups, np.where(np.isnan(cost), usual, cost), filled, weights, ~np.isnan(error), paired)

    def on_tasks(self, columns: Integers | Mask) -> "Outcomes":
        grids = {name: getattr(self, name)[..., columns] for name in ("cost", "error", "weights", "is_measured")}
        return replace(self, **grids)

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """Each setting's mean cost and mean error, without the work of drawing the posterior."""
        weights = self.weights * ~np.isnan(self.error)
        shares = divide(weights, weights.sum(axis=1, keepdims=True))
        error = np.where(self.is_measured.any(axis=1), np.nansum(self.error * shares, axis=1), np.nan)
        return np.nansum(self.cost * shares, axis=1), error

    @cached_property
    def posterior(self) -> Posterior:
        if self.paired:
            return Posterior.of(self.cost, self.error, self.weights, is_measured=self.is_measured)
        return Posterior.unpaired(self.cost, self.error)


def scores_with_failed_calls(sample: Sample) -> Floats:
    """A score for each of `all_rows`: 0 for a failed call on a task that some setting has a score for."""
    scores = np.where(sample.counted, numbers(sample.all_rows, "score"), np.nan)
    tasks = sample.all_rows["task"]
    is_of_scored_task = tasks.isin(tasks[~np.isnan(scores)]).to_numpy(dtype=bool)
    return np.where(Failures(sample).calls & is_of_scored_task, 0.0, scores)


def other_counts_of(sample: Sample, failures: Failures) -> dict[str, Floats]:
    """The scores under each other way to count the failed runs, by its name."""
    everyone, counts = np.ones(sample.size, dtype=bool), {}
    if failures.ungraded.any() or failures.tools.any():
        counts["counted as wrong"] = failures.scores(wrong=everyone)
    if failures.calls.any() or failures.tools.any():
        counts["left out"] = failures.scores(wrong=~everyone)
    return counts


def price_of_a_task(sample: Sample) -> Floats:
    """For each group, what one more task would cost to run, with its repeats and its judge."""
    costs = sample.values("cost_usd") + np.nan_to_num(sample.values("judge_cost_usd"))
    runs = grouped_moments(costs, sample.group, sample.size)
    repeats = divide(1.0 * np.bincount(sample.group, minlength=sample.size), 1.0 * sample.tasks_in_group())
    return runs.mean * np.where(sample.from_repeats, 1, repeats)


def _task_columns(sample: Sample, is_scored: Mask) -> Integers:
    """Each row's column, or -1. They go by name, so that the draws do not depend on the order of the rows."""
    codes, names = pd.factorize(sample.all_rows["task"])
    kept = np.unique(codes[is_scored & (codes >= 0)])
    columns = np.full(len(names) + 1, -1)
    columns[kept[np.argsort(np.array([str(name) for name in names[kept]], dtype=object))]] = np.arange(len(kept))
    return columns[codes]


def _repeat_columns(row: Integers, is_scored: Mask, scores: Floats, costs: Floats) -> Integers:
    order = np.lexsort((costs, scores))
    order = order[is_scored[order]]
    columns = np.full(len(row), -1)
    columns[order] = pd.Series(row[order]).groupby(row[order]).cumcount()
    return columns


def _weights(sample: Sample, column: Integers, tasks: int) -> Floats:
    weights, own = np.ones(tasks), column[sample.counted]
    if sample.task_calls is not None:
        weights[own[own >= 0]] = sample.task_calls[sample.task[own >= 0]]
    return weights


def _filled_errors(error: Floats) -> Floats:
    """A gap gets the task's difficulty plus the setting's own offset from it."""
    if not np.isnan(error).any():
        return error
    offset: Floats = np.zeros((len(error), 1))
    for _ in range(FITTING_ROUNDS):
        difficulty = moments((error - offset).T).mean
        offset = moments(error - difficulty).mean[:, None]
    return np.where(np.isnan(error), np.clip(difficulty + offset, 0, 1), error)


def _filled_costs(cost: Floats) -> Floats:
    """A gap gets the task's relative size times the setting's own level of cost."""
    known = ~np.isnan(cost)
    if known.all():
        return cost
    paid = np.nan_to_num(cost)
    size: Floats = np.ones(cost.shape[1])
    for _ in range(FITTING_ROUNDS):
        level = divide(paid.sum(axis=1), known @ size, otherwise=0)
        size = divide(paid.sum(axis=0), level @ known, otherwise=1)
    return np.where(known, cost, np.outer(level, size))
