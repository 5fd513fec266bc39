"""What stands between a policy's choices and firm advice. `recommend` has the same doubts of one choice."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from reasonlab.analysis.choice.caveats import MAY_NOT_BE_FREE, unconfirmed_free_runs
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


class Doubts:
    """Reads the table once, since the Explorer asks again at each cost of an error."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._failures, self._unsure = sample, Failures(sample), Unsure(sample)
        self._measured = _Scoring(sample, scores_with_failed_calls(sample))
        self._recounts = [_Scoring(sample, each) for each in other_counts_of(sample, self._failures).values()]
        self._with_unsure_against = lru_cache(maxsize=8)(self._score_unsure_against)
        self._is_unranked = np.array([bool(why) for why in unranked_reasons(sample)]) & ~sample.is_outdated()
        self._is_unpriced = lacks_cost(sample)
        self._has_free_runs = sample.count(unconfirmed_free_runs(sample)) > 0

    def warnings(self, choices: Sequence[Choice]) -> list[str]:
        """Any of these makes the policy provisional."""
        workloads = [each.workload for each in choices]
        return [
            *_nothing_right(workloads),
            *_nothing_compared(workloads),
            *_too_few(workloads),
            *self._won_by_failures(choices),
            *self._won_by_being_free(choices),
            *self._won_by_being_ranked(choices),
        ]

    def unsure_alert(self, choices: Sequence[Choice]) -> list[str]:
        """Only if some rival, with its unsure runs right, passes a pick with its own wrong."""
        if not self._unsure:
            return []
        scoring = self._with_unsure_against(tuple(each.group for each in choices))
        doubted = [each for each in choices if self._unsure.count[each.workload.outcomes.groups].any()]
        # An unranked setting counts too, since a race may have dropped it for its unsure scores.
        now, then = (set(self._ahead_but_unranked(choices, each)) for each in (self._measured, scoring))
        if then - now or any(_is_passed(each, scoring) for each in doubted):
            return [self._unsure.alert("change a choice")]
        return []

    def _score_unsure_against(self, picks: tuple[int, ...]) -> "_Scoring":
        rivals = np.setdiff1d(np.arange(self._sample.size), picks)
        return _Scoring(self._sample, self._unsure.scores(rivals, self._measured.scores))

    def _won_by_failures(self, choices: Sequence[Choice]) -> list[str]:
        doubted = [each for each in choices if self._failures.count[each.workload.outcomes.groups].any()]
        passed = [each for each in doubted if any(_is_passed(each, recount) for recount in self._recounts)]
        if not passed:
            return []
        names = listing([group_name(each.workload.name) for each in passed])
        why = f"the choice for {names} depends on how the failed runs are counted"
        return [f"{self._failures.remedy()} before you choose: {why}."]

    def _won_by_being_free(self, choices: Sequence[Choice]) -> list[str]:
        """A pick with runs recorded as free is believed only if it would win at the cost of its paid ones."""
        costs, names = self._sample.values("cost_usd"), []
        for each, _, pick in choices:
            if not self._has_free_runs[group := each.outcomes.groups[pick]]:
                continue
            paid = costs[(self._sample.group == group) & (costs > 0)]
            errors_cost = each.error_cost * each.error[pick] @ each.shares
            best_rival = np.delete(each.totals @ each.shares, pick).min(initial=math.inf)
            if not len(paid) or paid.mean() + errors_cost > best_rival:
                names.append(f"{each.settings[pick]} for {group_name(each.name)}")
        if not names:
            return []
        return [f"The choice of {listing(names)} rests on runs that are recorded as free. {MAY_NOT_BE_FREE}"]

    def _won_by_being_ranked(self, choices: Sequence[Choice]) -> list[str]:
        unpriced, unfinished = [], []
        for rival, name in self._ahead_but_unranked(choices, self._measured):
            if self._is_unpriced[rival]:
                unpriced.append(f"{self._sample.settings[rival]} for {name}")
            else:
                unfinished.append(f"{self._sample.settings[rival]} for {name}")
        said = []
        if unpriced:
            why = "A setting with no price scored higher than the choice"
            said.append(f"{why}: {listing(unpriced)}. Find its cost before you choose.")
        if unfinished:
            why = "A setting with too few results to rank may be the better buy"
            said.append(f"{why}: {listing(unfinished)}. Run it on the remaining tasks before you choose.")
        return said

    def _ahead_but_unranked(self, choices: Sequence[Choice], scoring: "_Scoring") -> Iterator[tuple[int, str]]:
        """Each unranked group that beats a pick on the tasks that they share, with the name of its workload.

        One of unknown cost must do so even at twice the pick's bill.
        """
        part = self._sample.part
        for each in choices:
            ranked = each.workload.outcomes.groups
            unranked = np.flatnonzero(self._is_unranked & (part == part[each.group]))
            for row, rival in enumerate(unranked, len(ranked)):
                outcomes = scoring.outcomes((*ranked, *unranked))
                shared = np.flatnonzero(outcomes.is_measured[each.pick] & outcomes.is_measured[row])
                if len(shared) < FEWEST_PAIRS:
                    continue
                cost, error = outcomes.on_tasks(shared).means
                extra_cost = cost[each.pick] if self._is_unpriced[rival] else cost[row] - cost[each.pick]
                if each.workload.error_cost * (error[each.pick] - error[row]) > extra_cost + ROUNDING * cost[each.pick]:
                    yield int(rival), group_name(each.workload.name)


class _Scoring:
    """One way to score the runs. It keeps the outcomes that it has worked out."""

    def __init__(self, sample: Sample, scores: Floats) -> None:
        self._sample, self.scores = sample, scores
        self.outcomes = cache(self._outcomes)

    def _outcomes(self, groups: tuple[int, ...]) -> Outcomes:
        return Outcomes.of(self._sample, np.array(groups), self.scores)


def _is_passed(choice: Choice, scoring: _Scoring) -> bool:
    """Whether, scored this other way, a rival makes up the pick's lead, as measured or as shrunk."""
    workload, estimate, pick = choice
    cost, error = scoring.outcomes(tuple(workload.outcomes.groups)).means
    totals, measured = cost + workload.error_cost * error, workload.totals @ workload.shares
    shrunk = estimate.cost + workload.error_cost * estimate.error
    leads = np.maximum(np.minimum(measured - measured[pick], shrunk - shrunk[pick]), 0)
    gains = (measured - measured[pick]) - (totals - totals[pick])
    return bool((gains > leads + ROUNDING * totals[pick]).any())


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
