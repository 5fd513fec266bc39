"""Which settings were measured well enough to be ranked against the others."""

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.display.wording import listing
from reasonlab.errors import InputError
from reasonlab.runs.replays import LOGGED, has_role

# Any two settings with this share of the tasks have most of them in common.
ENOUGH_TASKS = 0.8
USE_POLICY = "Use policy(runs, by='route', error_cost=...), which compares each route with its own logged setting."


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


def has_several_baselines(sample: Sample) -> bool:
    """Whether it is a replay whose routes were logged at different settings."""
    if not sample.is_replay or "route" not in sample.all_rows:
        return False
    is_logged = has_role(sample.all_rows, LOGGED)
    return len(np.unique(sample.all_groups[is_logged])) > 1 and sample.all_rows["route"].nunique() > 1


def baselines_warning(sample: Sample) -> str:
    if not has_several_baselines(sample):
        return ""
    return f"The routes were logged at different settings, so one setting for all may be worse than today. {USE_POLICY}"


def require_ranked(sample: Sample, reasons: list[str]) -> None:
    if all(reasons) and has_several_baselines(sample):
        raise InputError(f"No setting ran on every route. {USE_POLICY}")
    if all(reasons):
        raise InputError(
            f"No setting can be ranked: {describe_unranked(sample, reasons)}. Settings need shared tasks and a "
            "known cost: run the missing tasks, or filter the runs to the tasks in common."
        )


def describe_unranked(sample: Sample, reasons: list[str]) -> str:
    return listing([f"{setting} ({why})" for setting, why in zip(sample.settings, reasons, strict=True) if why])
