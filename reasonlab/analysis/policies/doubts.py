"""What stands between a policy's choices and firm advice. `recommend` has the same doubts of one choice."""

import math
from collections.abc import Sequence

import numpy as np

from reasonlab.analysis.choice.caveats import unconfirmed_free_runs
from reasonlab.analysis.choice.outcomes import Outcomes, other_counts_of, scores_with_failed_calls
from reasonlab.analysis.choice.standing import NEARLY_NOTHING
from reasonlab.analysis.policies.workloads import Workload, group_name
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import lacks_cost
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import Unsure
from reasonlab.analysis.stats.contrasts import FEWEST_PAIRS
from reasonlab.analysis.stats.intervals import ROUNDING, Floats
from reasonlab.display.wording import listing, percent


def warnings_on(sample: Sample, workloads: Sequence[Workload], picks: Sequence[int]) -> list[str]:
    """Any of these makes the policy provisional."""
    return [
        *_nothing_right(workloads),
        *_nothing_compared(workloads),
        *_too_few(workloads),
        *_won_by_failures(sample, workloads, picks),
        *_won_by_being_free(sample, workloads, picks),
        *_won_by_having_a_price(sample, workloads, picks),
    ]


def unsure_alert(sample: Sample, workloads: Sequence[Workload], picks: Sequence[int]) -> list[str]:
    """Only if some rival, with its unsure runs right, passes a pick with its own wrong."""
    if not (unsure := Unsure(sample)):
        return []
    chosen = [each.outcomes.groups[pick] for each, pick in zip(workloads, picks, strict=True)]
    scores = unsure.scores(np.setdiff1d(np.arange(sample.size), chosen), scores_with_failed_calls(sample))
    for each, pick in zip(workloads, picks, strict=True):
        if unsure.count[each.outcomes.groups].any() and _is_passed(sample, each, pick, scores):
            return [unsure.alert("change a choice")]
    return []


def _is_passed(sample: Sample, workload: Workload, pick: int, scores: Floats) -> bool:
    """Whether a rival gains on the pick at these other scores, and so comes out ahead."""
    cost, error = Outcomes.of(sample, workload.outcomes.groups, scores).means
    totals, measured = cost + workload.error_cost * error, workload.totals @ workload.shares
    lead, measured_lead = totals - totals[pick], measured - measured[pick]
    return bool((lead < np.minimum(measured_lead, 0) - ROUNDING * totals[pick]).any())


def _nothing_right(workloads: Sequence[Workload]) -> list[str]:
    names = [group_name(each.name) for each in workloads if (1 - each.error @ each.shares).max() <= NEARLY_NOTHING]
    advice = "Check the expected answers, the grader and the token limit."
    return [f"No setting scores over {percent(NEARLY_NOTHING)} for {listing(names)}. {advice}"] if names else []


def _nothing_compared(workloads: Sequence[Workload]) -> list[str]:
    names = [group_name(each.name) for each in workloads if len(each.settings) == 1]
    return [f"Only one setting could be ranked for {listing(names)}, so nothing was compared there."] if names else []


def _too_few(workloads: Sequence[Workload]) -> list[str]:
    """In all, since a small group draws on the others."""
    count = sum(len(each.outcomes.weights) for each in workloads)
    return ["There are too few runs to choose."] if count < FEWEST_PAIRS else []


def _won_by_being_free(sample: Sample, workloads: Sequence[Workload], picks: Sequence[int]) -> list[str]:
    """A pick with runs recorded as free is believed only if it would win at the cost of its paid ones."""
    costs, names = sample.values("cost_usd"), []
    has_free_runs = sample.count(unconfirmed_free_runs(sample)) > 0
    for each, pick in zip(workloads, picks, strict=True):
        if not has_free_runs[group := each.outcomes.groups[pick]]:
            continue
        paid = costs[(sample.group == group) & (costs > 0)]
        errors_cost = each.error_cost * each.error[pick] @ each.shares
        best_rival = np.delete(each.totals @ each.shares, pick).min(initial=math.inf)
        if not len(paid) or paid.mean() + errors_cost > best_rival:
            names.append(f"{each.settings[pick]} for {group_name(each.name)}")
    why = "A cost of 0 may be a free trial or a missing price."
    return [f"The choice of {listing(names)} rests on runs that are recorded as free. {why}"] if names else []


def _won_by_failures(sample: Sample, workloads: Sequence[Workload], picks: Sequence[int]) -> list[str]:
    if not (failures := Failures(sample)):
        return []
    counts = other_counts_of(sample, failures).values()
    names = [
        group_name(each.name)
        for each, pick in zip(workloads, picks, strict=True)
        if failures.count[each.outcomes.groups].any() and any(_is_passed(sample, each, pick, it) for it in counts)
    ]
    why = f"the choice for {listing(names)} depends on how the failed runs are counted"
    return [f"{failures.remedy()} before you choose: {why}."] if names else []


def _won_by_having_a_price(sample: Sample, workloads: Sequence[Workload], picks: Sequence[int]) -> list[str]:
    """A setting of unknown cost made so many fewer errors that it would win even at twice the pick's bill."""
    is_unpriced, names = lacks_cost(sample) & ~sample.is_outdated(), []
    for each, pick in zip(workloads, picks, strict=True):
        group = each.outcomes.groups[pick]
        for rival in np.flatnonzero(is_unpriced & (sample.part == sample.part[group])):
            pair = Outcomes.of(sample, np.array([group, rival]))
            if len(shared := np.flatnonzero(pair.is_measured.all(axis=0))) < FEWEST_PAIRS:
                continue
            own, its = pair.on_tasks(shared).means[1]
            if each.error_cost * (own - its - ROUNDING) > each.cost[pick] @ each.shares:
                names.append(f"{sample.settings[rival]} for {group_name(each.name)}")
    why = "A setting with no price scored higher than the choice"
    return [f"{why}: {listing(names)}. Find its cost before you choose."] if names else []
