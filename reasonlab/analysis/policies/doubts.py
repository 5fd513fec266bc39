"""What stands between a policy's choices and firm advice. `recommend` has the same doubts of one choice."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reasonlab.analysis.choice.caveats import unconfirmed_free_runs
from reasonlab.analysis.choice.outcomes import Outcomes, other_counts_of, scores_with_failed_calls
from reasonlab.analysis.choice.standing import NEARLY_NOTHING
from reasonlab.analysis.policies.choosing import Estimate
from reasonlab.analysis.policies.workloads import Workload, group_name
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import lacks_cost, unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import Unsure
from reasonlab.analysis.stats.contrasts import FEWEST_PAIRS
from reasonlab.analysis.stats.intervals import ROUNDING, Floats
from reasonlab.display.wording import listing, percent


class Choice(NamedTuple):
    workload: Workload
    estimate: Estimate
    pick: int

    @property
    def group(self) -> int:
        """The pick's, in the sample."""
        return int(self.workload.outcomes.groups[self.pick])


def warnings_on(sample: Sample, choices: Sequence[Choice]) -> list[str]:
    """Any of these makes the policy provisional."""
    workloads = [each.workload for each in choices]
    return [
        *_nothing_right(workloads),
        *_nothing_compared(workloads),
        *_too_few(workloads),
        *_won_by_failures(sample, choices),
        *_won_by_being_free(sample, choices),
        *_won_by_being_ranked(sample, choices),
    ]


def unsure_alert(sample: Sample, choices: Sequence[Choice]) -> list[str]:
    """Only if some rival, with its unsure runs right, passes a pick with its own wrong."""
    if not (unsure := Unsure(sample)):
        return []
    measured = scores_with_failed_calls(sample)
    scores = unsure.scores(np.setdiff1d(np.arange(sample.size), [each.group for each in choices]), measured)
    doubted = [each for each in choices if unsure.count[each.workload.outcomes.groups].any()]
    # An unranked setting counts too, since a race may have dropped it for its unsure scores.
    now, then = (set(_ahead_but_unranked(sample, choices, each)) for each in (measured, scores))
    if then - now or any(_is_passed(sample, each, scores) for each in doubted):
        return [unsure.alert("change a choice")]
    return []


def _is_passed(sample: Sample, choice: Choice, scores: Floats) -> bool:
    """Whether, at these other scores, a rival makes up the pick's lead, as measured or as shrunk."""
    workload, estimate, pick = choice
    cost, error = Outcomes.of(sample, workload.outcomes.groups, scores).means
    totals, measured = cost + workload.error_cost * error, workload.totals @ workload.shares
    shrunk = estimate.cost + workload.error_cost * estimate.error
    leads = np.maximum(np.minimum(measured - measured[pick], shrunk - shrunk[pick]), 0)
    gains = (measured - measured[pick]) - (totals - totals[pick])
    return bool((gains > leads + ROUNDING * totals[pick]).any())


def _ahead_but_unranked(sample: Sample, choices: Sequence[Choice], scores: Floats) -> Iterator[tuple[int, str]]:
    """Each unranked group that beats a pick on the tasks that they share, with the name of its workload.

    One of unknown cost must do so even at twice the pick's bill.
    """
    is_unranked = np.array([bool(why) for why in unranked_reasons(sample)]) & ~sample.is_outdated()
    is_unpriced = lacks_cost(sample)
    for each in choices:
        for rival in np.flatnonzero(is_unranked & (sample.part == sample.part[each.group])):
            pair = Outcomes.of(sample, np.array([each.group, rival]), scores)
            if len(shared := np.flatnonzero(pair.is_measured.all(axis=0))) < FEWEST_PAIRS:
                continue
            cost, error = pair.on_tasks(shared).means
            extra_cost = cost[0] if is_unpriced[rival] else cost[1] - cost[0]
            if each.workload.error_cost * (error[0] - error[1]) > extra_cost + ROUNDING * cost[0]:
                yield int(rival), group_name(each.workload.name)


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


def _won_by_being_free(sample: Sample, choices: Sequence[Choice]) -> list[str]:
    """A pick with runs recorded as free is believed only if it would win at the cost of its paid ones."""
    costs, names = sample.values("cost_usd"), []
    has_free_runs = sample.count(unconfirmed_free_runs(sample)) > 0
    for each, _, pick in choices:
        if not has_free_runs[group := each.outcomes.groups[pick]]:
            continue
        paid = costs[(sample.group == group) & (costs > 0)]
        errors_cost = each.error_cost * each.error[pick] @ each.shares
        best_rival = np.delete(each.totals @ each.shares, pick).min(initial=math.inf)
        if not len(paid) or paid.mean() + errors_cost > best_rival:
            names.append(f"{each.settings[pick]} for {group_name(each.name)}")
    why = "A cost of 0 may be a free trial or a missing price."
    return [f"The choice of {listing(names)} rests on runs that are recorded as free. {why}"] if names else []


def _won_by_failures(sample: Sample, choices: Sequence[Choice]) -> list[str]:
    if not (failures := Failures(sample)):
        return []
    counts = other_counts_of(sample, failures).values()
    doubted = [each for each in choices if failures.count[each.workload.outcomes.groups].any()]
    names = [group_name(each.workload.name) for each in doubted if any(_is_passed(sample, each, it) for it in counts)]
    why = f"the choice for {listing(names)} depends on how the failed runs are counted"
    return [f"{failures.remedy()} before you choose: {why}."] if names else []


def _won_by_being_ranked(sample: Sample, choices: Sequence[Choice]) -> list[str]:
    is_unpriced, unpriced, unfinished = lacks_cost(sample), [], []
    for rival, name in _ahead_but_unranked(sample, choices, scores_with_failed_calls(sample)):
        if is_unpriced[rival]:
            unpriced.append(f"{sample.settings[rival]} for {name}")
        else:
            unfinished.append(f"{sample.settings[rival]} for {name}")
    said = []
    if unpriced:
        why = "A setting with no price scored higher than the choice"
        said.append(f"{why}: {listing(unpriced)}. Find its cost before you choose.")
    if unfinished:
        why = "A setting with too few results to rank may be the better buy"
        said.append(f"{why}: {listing(unfinished)}. Run it on the remaining tasks before you choose.")
    return said
