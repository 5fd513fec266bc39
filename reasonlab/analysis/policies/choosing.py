"""Choose a setting for each workload, and test that way of choosing on tasks that it did not see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reasonlab.analysis.policies.shrinkage import gap_squares, noise_of, shrink, within_reach
from reasonlab.analysis.policies.workloads import Workload
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.analysis.stats.posterior import Posterior, best_buy

FOLDS, ROUNDS = 10, 2


class Estimate(NamedTuple):
    """A workload's mean cost and error at each setting, after shrinking."""

    cost: Floats
    error: Floats

    def pick(self, workload: Workload) -> int:
        """A tie goes to the baseline."""
        best = best_buy(self.cost, self.error, workload.error_cost)
        totals = self.cost + workload.error_cost * self.error
        if workload.baseline is not None and np.isclose(totals[workload.baseline], totals[best], atol=0):
            return workload.baseline
        return best

    def posterior(self, workload: Workload) -> Posterior:
        """The draws of the workload's own tasks, centred on the shrunk means.

        They are not narrowed, since groups that look alike on a few tasks often differ.
        """
        own = workload.outcomes.posterior
        cost_draws = own.cost_draws + (self.cost - own.cost)[:, None]
        error_draws = own.error_draws + (self.error - own.error_draws.mean(axis=1))[:, None]
        return replace(own, cost=self.cost, error=self.error, cost_draws=cost_draws, error_draws=error_draws)


class HeldOut(NamedTuple):
    """For each workload, each task's total cost when it played no part in the choice. NaN if there was no choice."""

    policy: list[Floats]
    single: list[Floats]


class Pooled:
    """Errors are shrunk as they are, and costs as ratios, since one workload's calls may be far longer.

    This is the slow part of an estimate, and depends on no volume or cost of an error.
    """

    def __init__(self, workloads: Sequence[Workload]) -> None:
        errors, log_costs = np.full((2, len(workloads), _width(workloads)), np.nan)
        relative_costs = []
        for place, each in enumerate(workloads):
            cost = each.cost @ each.shares
            errors[place, each.columns] = each.error @ each.shares
            log_costs[place, each.columns[cost > 0]] = np.log(cost[cost > 0])
            relative_costs.append(each.cost[cost > 0] / cost[cost > 0, None])
        weights, grids = [each.weights for each in workloads], [each.error for each in workloads]
        self._measured, self._error = errors, shrink(errors, noise_of(grids, weights))
        self._cost = np.nan_to_num(np.exp(shrink(log_costs, noise_of(relative_costs, weights))))
        self._gaps = gap_squares(grids, [each.columns for each in workloads], errors.shape[1])

    def estimates(self, workloads: Sequence[Workload]) -> list[Estimate]:
        """Of the same workloads, at their costs of an error."""
        found = []
        for place, each in enumerate(workloads):
            leader, cells = int((each.totals @ each.shares).argmin()), (place, each.columns)
            gap_noise = self._gaps[each.columns[leader], each.columns] * np.sum(each.shares**2)
            own = within_reach(self._error[cells], self._measured[cells], leader, gap_noise)
            # Only differences matter, so a shrunk error under 0 is lifted with the others, and not cut off.
            found.append(Estimate(self._cost[cells], own - min(own.min(), 0)))
        return found


class Fold(NamedTuple):
    """Each workload's tasks that are held out, and what the others show, if there are any."""

    unseen: list[Mask]
    pooled: Pooled | None


def shared_settings(workloads: Sequence[Workload]) -> Mask:
    is_shared: Mask = np.bincount(np.concatenate([each.columns for each in workloads])) == len(workloads)
    return is_shared


def best_single(workloads: Sequence[Workload], allowed: Mask) -> int | None:
    """The column of the setting with the lowest total over all the calls, if any is allowed."""
    totals = np.zeros(len(allowed))
    for each in workloads:
        totals[each.columns] += each.calls * (each.totals @ each.shares)
    return int(np.where(allowed, totals, np.inf).argmin()) if allowed.any() else None


def folds_of(workloads: Sequence[Workload]) -> list[Fold]:
    """Seeded. They depend on no volume or cost of an error."""
    rng, folds = np.random.default_rng(0), []
    for _ in range(ROUNDS):
        numbers = [(rng.permutation(len(each.weights)) + rng.integers(FOLDS)) % FOLDS for each in workloads]
        for number in range(FOLDS):
            unseen = [each == number for each in numbers]
            seen = list(_seen(workloads, unseen).values())
            folds.append(Fold(unseen, Pooled(seen) if seen else None))
    return folds


def held_out(workloads: Sequence[Workload], folds: Sequence[Fold]) -> HeldOut:
    """Cross-validation, in which the policy and the best single setting are both chosen anew for each fold."""
    found, shared = HeldOut([], []), shared_settings(workloads)
    for totals in found:
        totals.extend(np.zeros(len(each.weights)) for each in workloads)
    grids = [each.totals for each in workloads]
    for fold in folds:
        seen = _seen(workloads, fold.unseen)
        single = best_single(list(seen.values()), shared) if seen else None
        estimated = fold.pooled.estimates(list(seen.values())) if fold.pooled else []
        picks = dict(zip(seen, map(Estimate.pick, estimated, seen.values()), strict=True))
        for place, (each, unseen) in enumerate(zip(workloads, fold.unseen, strict=True)):
            one_for_all = None if single is None else each.row_of(single)
            # A workload none of whose tasks were seen has only the others, or its baseline, to go by.
            pick = picks.get(place, each.baseline if one_for_all is None else one_for_all)
            for totals, row in zip(found, (pick, one_for_all), strict=True):
                totals[place][unseen] += np.nan if row is None else grids[place][row, unseen] / ROUNDS
    return found


def _seen(workloads: Sequence[Workload], unseen: Sequence[Mask]) -> dict[int, Workload]:
    """By their places, those that have a task left."""
    return {place: _on_tasks(each, ~unseen[place]) for place, each in enumerate(workloads) if not unseen[place].all()}


def _on_tasks(workload: Workload, tasks: Mask) -> Workload:
    return replace(workload, **{name: getattr(workload, name)[..., tasks] for name in ("cost", "error", "weights")})


def _width(workloads: Sequence[Workload]) -> int:
    return 1 + max(int(each.columns.max()) for each in workloads)
