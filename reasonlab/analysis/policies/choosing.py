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
    """A workload's mean cost and error at each setting, after shrinking, and the share of its doubt that is left."""

    cost: Floats
    error: Floats
    left: float

    def pick(self, workload: Workload) -> int:
        """A tie goes to the baseline."""
        best, totals = (
            best_buy(self.cost, self.error, workload.error_cost),
            self.cost + workload.error_cost * self.error,
        )
        is_tied = workload.baseline is not None and np.isclose(totals[workload.baseline], totals[best], atol=0)
        return workload.baseline if workload.baseline is not None and is_tied else best

    def posterior(self, workload: Workload) -> Posterior:
        """The draws of the workload's own tasks, moved and narrowed as its means were."""
        own, narrowing = workload.outcomes.posterior, np.sqrt(self.left)
        cost_draws = self.cost[:, None] + narrowing * (own.cost_draws - own.cost[:, None])
        error_draws = self.error[:, None] + narrowing * (own.error_draws - own.error[:, None])
        return replace(own, cost=self.cost, error=self.error, cost_draws=cost_draws, error_draws=error_draws)


class HeldOut(NamedTuple):
    """For each workload, each task's total cost when it played no part in the choice. NaN if there was no choice."""

    policy: list[Floats]
    single: list[Floats]


def estimates(workloads: Sequence[Workload]) -> list[Estimate]:
    """Errors are shrunk as they are, and costs as ratios, since one workload's calls may be far longer."""
    errors, log_costs = np.full((2, len(workloads), _width(workloads)), np.nan)
    relative_costs = []
    for place, each in enumerate(workloads):
        cost = each.cost @ each.shares
        errors[place, each.columns] = each.error @ each.shares
        log_costs[place, each.columns[cost > 0]] = np.log(cost[cost > 0])
        relative_costs.append(each.cost[cost > 0] / cost[cost > 0, None])
    weights = [each.weights for each in workloads]
    error = shrink(errors, noise_of([each.error for each in workloads], weights))
    cost = np.nan_to_num(np.exp(shrink(log_costs, noise_of(relative_costs, weights)).means))
    gaps = gap_squares([each.error for each in workloads], [each.columns for each in workloads], errors.shape[1])
    found = []
    for place, each in enumerate(workloads):
        leader = int((each.totals @ each.shares).argmin())
        gap_noise = gaps[each.columns[leader], each.columns] * np.sum(each.shares**2)
        own = within_reach(error.means[place, each.columns], errors[place, each.columns], leader, gap_noise)
        # Only differences matter, so a shrunk error under 0 is lifted with the others, and not cut off.
        found.append(Estimate(cost[place, each.columns], own - min(own.min(), 0), float(error.left[place])))
    return found


def shared_settings(workloads: Sequence[Workload]) -> Mask:
    is_shared: Mask = np.bincount(np.concatenate([each.columns for each in workloads])) == len(workloads)
    return is_shared


def best_single(workloads: Sequence[Workload], allowed: Mask) -> int | None:
    """The column of the setting with the lowest total over all the calls, if any is allowed."""
    totals = np.zeros(len(allowed))
    for each in workloads:
        totals[each.columns] += each.calls * (each.totals @ each.shares)
    return int(np.where(allowed, totals, np.inf).argmin()) if allowed.any() else None


def held_out(workloads: Sequence[Workload]) -> HeldOut:
    """Seeded cross-validation, in which the policy and the best single setting are both chosen anew for each fold."""
    rng, shared = np.random.default_rng(0), shared_settings(workloads)
    found = HeldOut([], [])
    for totals in found:
        totals.extend(np.zeros(len(each.weights)) for each in workloads)
    for _ in range(ROUNDS):
        folds = [(rng.permutation(len(each.weights)) + rng.integers(FOLDS)) % FOLDS for each in workloads]
        for fold in range(FOLDS):
            seen = {
                place: _on_tasks(each, folds[place] != fold)
                for place, each in enumerate(workloads)
                if (folds[place] != fold).any()
            }
            known = list(seen.values())
            single = best_single(known, shared) if known else None
            picks = dict(zip(seen, map(Estimate.pick, estimates(known), known), strict=True)) if known else {}
            for place, each in enumerate(workloads):
                one_for_all = None if single is None else each.row_of(single)
                # A workload none of whose tasks were seen has only the others, or its baseline, to go by.
                pick = picks.get(place, each.baseline if one_for_all is None else one_for_all)
                unseen = folds[place] == fold
                for totals, row in zip(found, (pick, one_for_all), strict=True):
                    totals[place][unseen] += np.nan if row is None else each.totals[row, unseen] / ROUNDS
    return found


def _on_tasks(workload: Workload, tasks: Mask) -> Workload:
    return replace(workload, **{name: getattr(workload, name)[..., tasks] for name in ("cost", "error", "weights")})


def _width(workloads: Sequence[Workload]) -> int:
    return 1 + max(int(each.columns.max()) for each in workloads)
