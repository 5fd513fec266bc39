"""Whether a pick by the margin owes its place, or its certainty, to scores that the grader was unsure of."""

from collections.abc import Iterator

import numpy as np

from reasonlab.analysis.choice.evidence import Evidence, Field
from reasonlab.analysis.choice.rule import choose
from reasonlab.analysis.samples.unsure import Unsure
from reasonlab.analysis.stats.contrasts import all_differences
from reasonlab.analysis.stats.intervals import ROUNDING, Integers, Mask, moments


def unsure_alert(evidence: Evidence, pick: int, field: Field, *, is_settled: bool) -> str:
    """What to say if they could change the verdict, and otherwise nothing."""
    sample = evidence.sample
    if not (unsure := Unsure(sample)):
        return ""
    rivals = field.ranked[field.ranked != pick]
    # Every setting at its worst, and below them every setting at its best.
    bounds = np.concatenate([sample.weighted_grid(unsure.worst), sample.weighted_grid(unsure.best)])
    changes = all_differences(bounds, paired=sample.paired)

    def recounts(*favoured: Integers) -> Iterator[Evidence]:
        for groups in favoured:
            rows = np.arange(sample.size) + sample.size * np.isin(np.arange(sample.size), groups)
            yield evidence._replace(scores=moments(bounds[rows]), changes=changes.at((rows[:, None], rows)))

    # A rival does best against the pick when no third setting raises the bar.
    if any(_pick_of(each, field)[0] != pick for each in recounts(rivals, *rivals[:, None])):
        return unsure.alert()
    others = np.union1d(rivals, field.unranked)
    against, for_the_cheaper = recounts(others, others[field.cheaper[others]])
    # A race may have dropped a setting for its unsure scores.
    if (_would_win(against, pick, field) & ~_would_win(evidence, pick, field)).any():
        return unsure.alert()
    if is_settled:
        for recounted in (against, for_the_cheaper):
            if recounted.doubts(pick, _pick_of(recounted, field)[1], field):
                return unsure.alert("put the choice in doubt")
    return ""


def _would_win(evidence: Evidence, pick: int, field: Field) -> Mask:
    """For each unranked setting, on the tasks that it shares with the pick."""
    lead, margin = evidence.changes.mean[field.unranked, pick], evidence.margin + ROUNDING
    wins: Mask = np.where(field.cheaper[field.unranked], lead >= -margin, lead > margin)
    return wins


def _pick_of(recounted: Evidence, field: Field) -> tuple[int, int]:
    """The pick and the best, or -1 if no setting meets `min_score`."""
    allowed = field.ranked[recounted.scores.mean[field.ranked] >= (recounted.min_score or 0) - ROUNDING]
    return choose(recounted.sample, recounted.changes, allowed, recounted.margin)[:2] if len(allowed) else (-1, -1)
