"""How far a pick may be trusted: whether it is settled, only the best so far, or not to be followed at all."""

from typing import NamedTuple

from reasonlab.analysis.choice.caveats import better_but_unpriced, won_by_being_free
from reasonlab.analysis.choice.evidence import Doubt, Evidence, Field
from reasonlab.analysis.choice.failed_runs import overturned, recounted_doubts
from reasonlab.analysis.choice.rule import Choice
from reasonlab.analysis.choice.unsure_runs import unsure_alert
from reasonlab.analysis.samples.comparability import Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import baselines_warning
from reasonlab.analysis.samples.reference import reference_warning
from reasonlab.analysis.samples.reviewed import has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import Unsure
from reasonlab.analysis.stats.contrasts import FEWEST_PAIRS
from reasonlab.analysis.stats.intervals import ROUNDING, Integers
from reasonlab.display.wording import percent, plural

# On fewer tasks, one answer moves a score by more than 10 points.
FEWEST_FOR_ADVICE = 10
# A best score this low says more about the grader or the tasks than about any setting.
NEARLY_NOTHING = 0.05


class Standing(NamedTuple):
    """A `warning` takes the place of the advice. A provisional pick is only the best so far."""

    doubts: list[Doubt]
    warning: str
    is_provisional: bool = False
    alerts: tuple[str, ...] = ()


def standing_of(evidence: Evidence, failures: Failures, choice: Choice, field: Field, *, stopped: bool) -> Standing:
    sample, pick = evidence.sample, choice.pick
    if unlike := Comparability(sample).warnings():
        return Standing([Doubt("the settings must first be put on one basis")], " ".join(unlike))
    if all_wrong := nothing_right(evidence, failures, choice.best) or _admits_nothing_right(evidence, pick):
        doubts = [Doubt("wrong answers cannot show which setting is good enough")]
        return Standing(doubts, all_wrong, alerts=(Unsure(sample).alert(),) if Unsure(sample) else ())
    if of_reference := reference_warning(sample):
        return Standing([Doubt("no setting can be held against the reference")], of_reference)
    if of_baselines := baselines_warning(sample):
        return Standing([Doubt("no setting can be held against today's")], of_baselines)

    doubts = evidence.doubts(pick, choice.best, field)
    if by_failures := overturned(evidence, failures, pick, field):
        doubts.append(Doubt("the choice depends on the runs that failed", remedy=f"{failures.remedy()}."))
    elif _size(recounted_doubts(evidence, failures, pick, choice.best, field)) > _size(doubts):
        doubts.append(Doubt("it may not hold with failed runs counted as wrong", remedy=f"{failures.remedy()}."))
    if is_partial := stopped or bool(sample.unmade.any()):
        doubts.append(Doubt("some calls were never made", remedy="Run them."))
    if evidence.min_score and has_upper_bound(sample)[pick]:
        doubts.append(Doubt("an upper bound cannot show that min_score is met", remedy="Grade every answer."))
    if by_being_free := won_by_being_free(sample, pick, choice.good_enough):
        doubts.append(Doubt("its cost of 0 may not last", remedy="Give it a price with `reprice`."))

    units = units_compared(evidence, pick, field.ranked)
    if too_few := too_few_runs(sample, pick, units):
        doubts = doubts or [Doubt("there are too few runs", FEWEST_PAIRS - units)]
    warning = by_failures or too_few or by_being_free or better_but_unpriced(evidence, pick, field.unranked)
    if unsure := unsure_alert(evidence, pick, field, is_settled=not doubts):
        doubts.append(Doubt("it rests on scores that the grader was unsure of", remedy="Settle them."))
    is_provisional = is_partial or (bool(doubts) and units < FEWEST_FOR_ADVICE)
    return Standing(doubts, warning, is_provisional, (unsure,) if unsure else ())


def _size(doubts: list[Doubt]) -> float:
    """The tasks that it would take to remove them all, or -1 if there are none."""
    return max((doubt.more_tasks for doubt in doubts), default=-1)


def too_few_runs(sample: Sample, pick: int, units: int) -> str:
    if units >= FEWEST_PAIRS:
        return ""
    noun = "task" if sample.paired else "run"
    return f"Too few runs to choose: {sample.settings[pick]} leads, but on only {plural(units, noun)}."


def units_compared(evidence: Evidence, pick: int, rivals: Integers) -> int:
    shared = [evidence.changes.n[pick, rival] for rival in rivals if rival != pick]
    return int(max(shared, default=evidence.scores.n[pick]))


def _admits_nothing_right(evidence: Evidence, pick: int) -> str:
    if evidence.scores.mean[pick] > 0:
        return ""
    return f"Lower the margin before you choose: it admits {evidence.sample.settings[pick]}, which got nothing right."


def nothing_right(evidence: Evidence, failures: Failures, best: int) -> str:
    scores = evidence.scores.mean
    if (top := scores[best]) > NEARLY_NOTHING + ROUNDING:
        return ""
    if failures.tools.any() or failures.ungraded.any():
        remedy = failures.remedy()
    elif evidence.max_latency is not None and (scores > NEARLY_NOTHING + ROUNDING).any():
        remedy = "Allow more time"
    else:
        remedy = "Check the expected answers, the grader and the token limit"
    found = "got anything right" if top == 0 else f"scored over {percent(top)}"
    return f"{remedy} before you choose: no setting that qualifies {found}."
