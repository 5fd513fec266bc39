"""A setting for each workload, at the lowest total cost."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from reasonlab.analysis.choice.decision import SURE
from reasonlab.analysis.choice.standing import FEWEST_FOR_ADVICE
from reasonlab.analysis.policies.choosing import (
    Estimate,
    Fold,
    Pooled,
    best_single,
    folds_of,
    held_out,
    shared_settings,
)
from reasonlab.analysis.policies.doubts import Choice, Doubts
from reasonlab.analysis.policies.result import Policy
from reasonlab.analysis.policies.workloads import (
    Amounts,
    Baselines,
    Workload,
    sample_by,
    with_amounts,
    workloads_of,
)
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.comparability import Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.reference import reference_warning
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import TAIL, Floats
from reasonlab.display.wording import listing
from reasonlab.errors import InputError
from reasonlab.runs.setting import settings_table


def policy(
    runs: pd.DataFrame,
    by: str,
    *,
    error_cost: Amounts,
    calls: Amounts | None = None,
    baseline: Baselines | None = None,
) -> Policy:
    """Choose a setting for each workload, route or category: the one with the lowest bill plus cost of errors.

    A small group's results are shrunk toward those of the whole table, so it gets a setting of its own only as far
    as groups are seen to differ. Groups need not have the same settings.

    Args:
        runs: A runs table with scores and prices.
        by: The column that names each task's group.
        error_cost: What a wrong answer costs, in dollars: one number, or a dict with one for each group.
        calls: A dict with each group's calls, or their total, which is shared out as the tasks are. By default it is
            a month of the log's calls for a `replay`, and otherwise one call.
        baseline: The setting in use today, as `(model, effort)`, or a dict with one for each group. For a `replay`,
            it is each route's logged setting by default.

    Returns:
        A `Policy`, which prints as a short table. Its `held_out_saving` says whether choosing by group pays.

    Example:
        runs = rl.example("pricing-reversal")
        plan = rl.policy(runs, by="dataset", error_cost={"aime": 2, "gpqa": 0.05, "livemathbench": 0.2}, calls=100_000)
        print(plan)
    """
    return Planner(runs, by, baseline).at(error_cost, calls)


class Planner:
    """Does the slow work on a table once, so that `at` is quick for any costs of an error and any volumes."""

    def __init__(self, runs: pd.DataFrame, by: str, baseline: Baselines | None = None) -> None:
        self.by, self.sample = by, sample_by(runs, by)
        self.workloads, self._unranked = workloads_of(self.sample, by, baseline)
        self.pooled, self._doubts = Pooled(self.workloads), Doubts(self.sample)
        # Whole, so that an alert counts a setting's runs once, and not in each group.
        whole = Sample(pd.concat([self.sample.all_rows, self.sample.controls]))
        self._warnings = [*Comparability(self.sample).warnings(), *filter(None, [reference_warning(whole)])]
        self._alerts = alerts(whole, Failures(whole))

    @cached_property
    def _folds(self) -> list[Fold]:
        return folds_of(self.workloads)

    def at(self, error_cost: Amounts, calls: Amounts | None = None) -> Policy:
        by, sample = self.by, self.sample
        workloads = with_amounts(self.workloads, by, error_cost, calls, sizes_are_calls=sample.total_calls is not None)
        estimated = self.pooled.estimates(workloads)
        picks = list(map(Estimate.pick, estimated, workloads))
        settings = [each.settings[pick] for each, pick in zip(workloads, picks, strict=True)]
        groups = pd.DataFrame({by: [each.group for each in workloads]})
        figures = pd.DataFrame(list(map(_row, workloads, estimated, picks)))
        is_unopposed = [_has_only_unranked_rivals(sample, each) for each in workloads]
        figures.loc[is_unopposed, ["chance_best", "expected_loss"]] = math.nan
        if by in figures:
            raise InputError(f"The result has a column {by!r} of its own. Rename yours to group by it.")
        table = pd.concat([groups, settings_table(settings), figures], axis="columns")

        single, unseen = best_single(workloads, shared_settings(workloads)), held_out(workloads, self._folds)
        over_single = _total(workloads, [one - own for one, own in zip(unseen.single, unseen.policy, strict=True)])
        saving = saving_low = saving_high = bill_saving = saving_unseen = math.nan
        if "baseline" in figures and figures["baseline"].notna().all():
            saving, bill_saving = float(figures["saving"].sum()), float(figures["bill_saving"].sum())
            saving_low, saving_high = _saving_interval(workloads, picks, saving)
            gains = [each.totals[each.baseline] - own for each, own in zip(workloads, unseen.policy, strict=True)]
            saving_unseen = _total(workloads, gains)[0]

        choices = list(map(Choice, workloads, estimated, picks))
        warnings = [*self._warnings, *self._doubts.warnings(choices)]
        said = [*warnings, *self._alerts, *self._doubts.unsure_alert(choices)]
        if self._unranked:
            said.append(f"Unranked: {listing(self._unranked)}.")
        return Policy(
            by=by,
            settings={each.name: setting for each, setting in zip(workloads, settings, strict=True)},
            table=table,
            calls=float(figures["calls"].sum()),
            bill=float(figures["bill"].sum()),
            errors_cost=float(figures["errors_cost"].sum()),
            total_cost=float(figures["total_cost"].sum()),
            best_single=None if single is None else workloads[0].settings[workloads[0].row_of(single)],
            held_out_saving=over_single[0],
            held_out_saving_low=over_single[1],
            held_out_saving_high=over_single[2],
            bill_saving=bill_saving,
            saving=saving,
            saving_low=saving_low,
            saving_high=saving_high,
            held_out_baseline_saving=saving_unseen,
            alerts=tuple(said),
            _own_period=sample.period if calls is None and sample.total_calls else None,
            _is_provisional=bool(warnings) or bool(sample.unmade.any()) or _rests_on_few(figures),
        )


def _row(workload: Workload, estimate: Estimate, pick: int) -> dict[str, Any]:
    """Scores and dollars are as measured on the workload's own tasks. Only the choice and its risk are shrunk."""
    calls, error_cost = workload.calls, workload.error_cost
    bills, errors = calls * workload.cost @ workload.shares, workload.error @ workload.shares
    totals, posterior = bills + calls * error_cost * errors, estimate.posterior(workload)
    row: dict[str, Any] = {
        "tasks": len(workload.weights),
        "calls": calls,
        "error_cost": error_cost,
        "score": 1 - errors[pick],
        "bill": bills[pick],
        "errors_cost": calls * error_cost * errors[pick],
        "total_cost": totals[pick],
        "chance_best": posterior.chances(error_cost)[pick],
        "expected_loss": calls * posterior.losses(error_cost)[pick].mean(),
    }
    if (base := workload.baseline) is not None:
        row |= {
            "baseline": workload.settings[base],
            "score_change": errors[base] - errors[pick],
            "bill_saving": bills[base] - bills[pick],
            "saving": totals[base] - totals[pick],
        }
    return row


def _has_only_unranked_rivals(sample: Sample, workload: Workload) -> bool:
    groups = workload.outcomes.groups
    return len(groups) == 1 and int(np.sum(sample.part == sample.part[groups[0]])) > 1


def _total(workloads: Sequence[Workload], per_task: Sequence[Floats]) -> tuple[float, float, float]:
    """Of an amount for each task, over all the calls, with its 95% interval."""
    total = variance = 0.0
    for each, values in zip(workloads, per_task, strict=True):
        mean, count = float(values @ each.shares), len(values)
        total += each.calls * mean
        variance += each.calls**2 * np.sum((each.shares * (values - mean)) ** 2) * count / max(count - 1, 1)
    freedom = sum(len(values) - 1 for values in per_task)
    if not freedom:
        return math.nan, math.nan, math.nan
    reach = special.stdtrit(freedom, 1 - TAIL) * math.sqrt(variance)
    return float(total), float(total - reach), float(total + reach)


def _saving_interval(workloads: Sequence[Workload], picks: Sequence[int], saving: float) -> tuple[float, float]:
    """From the posterior, which allows for a disagreement that these tasks did not meet."""
    rng, draws = np.random.default_rng(0), []
    for each, pick in zip(workloads, picks, strict=True):
        totals = each.outcomes.posterior.totals(each.error_cost)
        # Shuffled, since all the workloads draw from one seed.
        draws.append(rng.permutation(each.calls * (totals[each.baseline] - totals[pick])))
    low, high = np.quantile(np.sum(draws, axis=0), [TAIL, 1 - TAIL])
    return min(float(low), saving), max(float(high), saving)


def _rests_on_few(figures: pd.DataFrame) -> bool:
    """As for `recommend`: every group has a handful of tasks, and some choice is open."""
    return bool(figures["tasks"].max() < FEWEST_FOR_ADVICE and figures["chance_best"].min() < SURE)
