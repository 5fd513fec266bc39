"""The rules of the race: when to look, and which settings to drop. docs/tune.md has the measurements."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from reasonlab.analysis.choice.rule import leader
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers, divide, paired_moments
from reasonlab.display.wording import percent, plural
from reasonlab.runs.setting import Setting

FIRST_ROUND = 4
# Under ranking.ENOUGH_TASKS, so that a setting which missed a round is unranked from then on.
ROUND_RATIO = 0.75

# The chance of ending within the margin that a setting needs to stay: the dearer it is to keep, the more.
CHANCE_AT_MEAN_COST, LEAST_CHANCE, MOST_CHANCE = 0.15, 0.05, 0.5
MUCH_CHEAPER = 2
SURE = 0.9


class Drop(NamedTuple):
    """`rule` is `worse`, `costlier`, `not worth it`, `unpriced`, `unsupported` or `failed`; `reason` says more."""

    setting: Setting
    rule: str
    reason: str


def round_ends(task_count: int, smallest: float = np.inf) -> list[int]:
    """How many tasks are done after each round. The first has at least four.

    It also has at least a tenth of them, or `smallest` if that is fewer.

    >>> round_ends(30)
    [4, 6, 9, 12, 16, 22, 30]
    """
    ends = [task_count]
    while (earlier := int(ends[0] * ROUND_RATIO)) >= max(FIRST_ROUND, min(task_count // 10, smallest)):
        ends.insert(0, earlier)
    return ends


def drops(runs: pd.DataFrame, task_count: int, margin: float) -> list[Drop]:
    """Whom to drop, given the runs so far of the settings still in a race over `task_count` tasks."""
    sample = Sample(runs)
    scores = sample.task_grid("score")
    scored = ~np.isnan(scores).all(axis=1)
    dropped = {group: unusable(sample, group) for group in np.flatnonzero(~scored).tolist()}
    # Only a setting that could be recommended may put another out.
    ranked = np.flatnonzero([not reason for reason in unranked_reasons(sample)])
    if not scored.any() or not len(ranked):
        return list(dropped.values())

    # A setting's failed runs count as wrong when it would put another out, and are left out when it would be put out.
    failures, cost = Failures(sample), sample.moments(sample.cost_measure).mean
    lenient = strict = scores
    if failures:
        lenient, strict = _by_task(failures.left_out, sample), _by_task(failures.as_wrong, sample)
    both = paired_moments(np.r_[lenient, strict])
    changes = both.at((slice(sample.size), slice(sample.size, None)))
    # The doubt about each final difference, which shrinks to nothing as the tasks run out. Half a task
    # of disagreement is added, since a few tasks with equal scores do not show two settings equal.
    unseen = np.maximum(1 - changes.n / task_count, 1e-12)
    spread = np.sqrt(divide(changes.squares + 0.5, changes.n * (changes.n - 1)) * unseen)
    ends_close = special.ndtr((changes.mean + margin) / spread)
    rival_ends_close, ends_ahead = (special.ndtr((lead - changes.mean) / spread).T for lead in (margin, 0))

    first = leader(paired_moments(strict), ranked, -cost)
    relative_cost = np.nan_to_num(divide(cost, cost[ranked].mean()))
    needed = np.clip(CHANCE_AT_MEAN_COST * relative_cost, LEAST_CHANCE, MOST_CHANCE)
    for group in np.flatnonzero(ends_close[:, first].round(9) < needed).tolist():
        gap = plural(round(-100 * changes.mean[group, first]), "point")
        dropped[group] = Drop(sample.settings[group], "worse", f"{gap} behind {_name(sample, first, group)}")

    standing = [group for group in ranked[np.argsort(cost[ranked], kind="stable")].tolist() if group not in dropped]
    # A rival that may itself fall out of the margin is no reason to give up a setting that is inside it.
    stays_close = np.minimum(rival_ends_close, rival_ends_close[:, [first]])
    for group in standing[1:]:
        rivals = np.array([rival for rival in standing if rival not in dropped and rival != group])
        if (rival := _undercut_by(group, rivals, cost, stays_close, ends_ahead)) is not None:
            share = float(cost[rival] / cost[group])
            reason = f"{_name(sample, rival, group)} seems as good for {percent(share)} of the cost"
            dropped[group] = Drop(sample.settings[group], "costlier", reason)
    return list(dropped.values())


def _by_task(rescored: Sample, sample: Sample) -> Floats:
    """Its scores on the tasks of `sample`, in their order."""
    scores = pd.DataFrame(rescored.task_grid("score"), columns=rescored.task_names)
    return scores.reindex(columns=sample.task_names).to_numpy(dtype=float)


def _undercut_by(group: int, rivals: Integers, cost: Floats, stays_close: Floats, ends_ahead: Floats) -> int | None:
    """The first of `rivals`, cheapest first, that is much cheaper and as good.

    Only the cheapest gets the benefit of the margin. If any rival did, each drop would lower the best
    score that the rest are held to, and the margins would add up.
    """
    chance = ends_ahead[rivals, group]
    chance[:1] = np.maximum(chance[:1], stays_close[rivals[:1], group])
    found = rivals[(chance >= SURE) & (cost[rivals] * MUCH_CHEAPER <= cost[group]) & (cost[group] > 0)]
    return int(found[0]) if len(found) else None


def unusable(sample: Sample, group: int) -> Drop:
    if (sample.all_rows["status"][sample.all_groups == group] == "unsupported").all():
        return Drop(sample.settings[group], "unsupported", "the model lacks this level")
    return Drop(sample.settings[group], "failed", "no call gave a score")


def _name(sample: Sample, group: int, beside: int) -> str:
    return sample.settings[group].named_beside(sample.settings[beside])
