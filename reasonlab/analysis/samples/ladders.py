"""The order of a model's levels, and of its thinking budgets."""

from itertools import groupby, pairwise

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.runs.effort import UNKNOWN_EFFORT, Budget


def ladders(sample: Sample, among: Mask | None = None) -> list[list[int]]:
    """For each model in each variant, its groups with completed runs (or `among` these), shallowest first.

    A budget has no place among levels, so a model that ran at both has a ladder of each. Both start at `off`.
    """
    completed = (np.unique(sample.group) if among is None else np.flatnonzero(among)).tolist()
    found = []
    for _, own in groupby(completed, lambda group: (sample.settings[group].model, sample.settings[group].variant)):
        efforts = {group: sample.settings[group].effort for group in own}
        budgets = [group for group, effort in efforts.items() if isinstance(effort, Budget)]
        levels = [group for group in efforts if group not in budgets]
        if budgets and any(_has_a_depth(efforts[group]) for group in levels):
            found += [levels, [group for group in levels if efforts[group] == "off"] + budgets]
        else:
            found.append(list(efforts))
    return found


def deepest(sample: Sample, ladder: list[int]) -> int:
    """`auto` is deeper than `off` and has no place among the other levels."""
    named = [group for group in ladder if _has_a_depth(sample.settings[group].effort)]
    return (named or ladder)[-1]


def steps_between_levels(sample: Sample, among: Mask | None = None) -> list[tuple[int, int]]:
    steps: list[tuple[int, int]] = []
    for ladder in ladders(sample, among):
        by_level = {sample.settings[group].effort: group for group in ladder}
        by_level.pop(UNKNOWN_EFFORT, None)
        auto = by_level.pop("auto", None)
        steps += pairwise(by_level.values())
        if auto is not None and "off" in by_level:
            steps.append((by_level["off"], auto))
    return steps


def _has_a_depth(effort: str) -> bool:
    return effort not in ("off", "auto", UNKNOWN_EFFORT)
