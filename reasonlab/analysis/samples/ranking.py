"""Which settings were measured well enough to be ranked against the others."""

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.display.wording import listing
from reasonlab.errors import InputError

# Any two settings with this share of the tasks have most of them in common.
ENOUGH_TASKS = 0.8


def unranked_reasons(sample: Sample) -> list[str]:
    """For each group, why it cannot be ranked; empty if it can."""
    scored = "score" if sample.has("score") else None
    ran, costed = sample.tasks_in_group(), sample.tasks_in_group(sample.cost_measure)
    have, there_are = sample.tasks_in_group(scored), sample.tasks_in_part(scored)
    cost = {"cost_usd": "cost", "latency_s": "time", "output_tokens": "token count"}[sample.cost_measure]
    reasons = [""] * sample.size
    for group in np.flatnonzero(lacks_cost(sample)):
        partly = f" on {ran[group] - costed[group]} of {ran[group]} tasks" if costed[group] else ""
        reasons[group] = f"unknown {cost}{partly}"
    for group in np.flatnonzero(have < ENOUGH_TASKS * there_are):
        reasons[group] = f"{'scored' if scored else 'ran'} on only {have[group]} of {there_are[group]} tasks"
    for group in np.flatnonzero((have == 0) & (there_are > 0)):
        reasons[group] = "its runs were not graded"
    for group in np.flatnonzero(ran == 0):
        reasons[group] = "no completed run"
    return reasons


def lacks_cost(sample: Sample) -> Mask:
    return sample.tasks_in_group(sample.cost_measure) < ENOUGH_TASKS * sample.tasks_in_group()


def require_ranked(sample: Sample, reasons: list[str]) -> None:
    if all(reasons):
        raise InputError(
            f"No setting can be ranked: {describe_unranked(sample, reasons)}. Settings need shared tasks and a "
            "known cost: run the missing tasks, or filter the runs to the tasks in common."
        )


def describe_unranked(sample: Sample, reasons: list[str]) -> str:
    return listing([f"{setting} ({why})" for setting, why in zip(sample.settings, reasons, strict=True) if why])
