"""Whether a pick owes its place to runs that failed, be they its own or a rival's."""

import numpy as np

from reasonlab.analysis.choice.evidence import Doubt, Evidence, Field
from reasonlab.analysis.choice.rule import choose
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS, lacks_cost
from reasonlab.analysis.stats.intervals import ROUNDING
from reasonlab.display.wording import percent


def overturned(evidence: Evidence, failures: Failures, pick: int, field: Field) -> str:
    """What to say in place of the advice, when the choice changes with how the failed runs are counted."""
    if not failures:
        return ""
    sample = evidence.sample
    counts = {"counted as wrong": failures.as_wrong}
    if failures.tools.any():  # their scores are in the means, and may have sunk a rival
        counts["left out"] = failures.left_out
    opening = f"{failures.remedy()} before you choose: {sample.settings[pick]} is the pick as measured, but"
    for how, recounted in counts.items():
        if change := _what_changes(evidence, evidence.on(recounted), pick, field):
            return f"{opening} with the failed runs {how} {change}."
    if evidence.is_fast_only_without_failures(failures, pick):
        return f"{opening} it meets max_latency only with its failed calls left out."
    return ""


def recounted_doubts(evidence: Evidence, failures: Failures, pick: int, best: int, field: Field) -> list[Doubt]:
    """The doubts that arise when everyone's failed runs count as wrong, or only the pick's do."""
    if not failures:
        return []
    only_its_own = evidence.sample.rescored(failures.scores(wrong=np.arange(evidence.sample.size) == pick))
    return [
        doubt
        for recounted in (failures.as_wrong, only_its_own)
        for doubt in evidence.on(recounted).doubts(pick, best, field)
    ]


def _what_changes(measured: Evidence, recounted: Evidence, pick: int, field: Field) -> str:
    sample, scores, margin = measured.sample, recounted.scores.mean, measured.margin + ROUNDING
    if np.isnan(recounted.changes.mean[pick, field.ranked]).any():
        return "too little is left to compare"
    if scores[pick] == 0 < measured.scores.mean[pick]:
        return "it gets nothing right"
    # A setting that failed too often to be ranked has a score on enough tasks once its failures count.
    has_enough = (recounted.scores.n >= ENOUGH_TASKS * recounted.scores.n.max()) & ~lacks_cost(sample)
    rivals = np.union1d(field.ranked, field.unranked[has_enough[field.unranked]])
    allowed = rivals[scores[rivals] >= (measured.min_score or 0) - ROUNDING]
    if pick not in allowed:
        return f"it scores {percent(scores[pick])}, which is under min_score"
    if (other := choose(sample, recounted.changes, allowed, measured.margin).pick) != pick:
        return (
            f"it scores {percent(scores[pick])} and the pick is {sample.settings[other]}, at {percent(scores[other])}"
        )
    # A race may have dropped the rival before the pick began to fail.
    for rival in field.unranked:
        if recounted.changes.mean[rival, pick] > margin >= measured.changes.mean[rival, pick]:
            return f"it scores {percent(scores[pick])} and falls behind {sample.settings[rival]}"
    return ""
