"""The order of a model's levels."""

from itertools import groupby, pairwise

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.runs.effort import UNKNOWN_EFFORT


def ladders(sample: Sample, among: Mask | None = None) -> list[list[int]]:
    """For each model in each variant, its groups with completed runs (or `among` these), shallowest first."""
    completed = (np.unique(sample.group) if among is None else np.flatnonzero(among)).tolist()
    by_model = groupby(completed, lambda group: (sample.settings[group].model, sample.settings[group].variant))
    return [list(groups) for _, groups in by_model]


def deepest(sample: Sample, ladder: list[int]) -> int:
    """`auto` is deeper than `off` and has no place among the other levels."""
    named = [group for group in ladder if sample.settings[group].effort not in ("off", "auto", UNKNOWN_EFFORT)]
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
