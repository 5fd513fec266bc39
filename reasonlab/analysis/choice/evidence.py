"""Whether the runs establish a recommendation, and what is still in doubt."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.contrasts import all_differences, more_tasks
from reasonlab.analysis.stats.intervals import Integers, Mask, Moments
from reasonlab.display.wording import listing, percent, plural, points

# With more than this share of its calls missing, a setting's 95th percentile of latency is unknown.
SLOW_SHARE = 0.05
# More tasks than this, and than the table has, are no advice that anyone would follow.
WITHIN_REACH = 100


class Doubt(NamedTuple):
    """`remedy` is for a doubt that new tasks would not remove."""

    words: str
    more_tasks: float = 0
    remedy: str = ""


class Field(NamedTuple):
    """The groups that a pick is held against, and which of all the groups cost less than it."""

    ranked: Integers
    unranked: Integers
    cheaper: Mask


class Evidence(NamedTuple):
    """A pick is settled when every claim behind it holds over the whole of its interval."""

    sample: Sample
    scores: Moments
    changes: Moments
    margin: float
    min_score: float | None
    max_latency: float | None

    @classmethod
    def of(cls, sample: Sample, margin: float, min_score: float | None, max_latency: float | None) -> Self:
        changes = all_differences(sample.weighted_grid("score"), paired=sample.paired)
        return cls(sample, sample.moments("score"), changes, margin, min_score, max_latency)

    def is_fast_only_without_failures(self, failures: Failures, pick: int) -> bool:
        if self.max_latency is None:
            return False
        failed = self.sample.count_all(failures.calls)[pick]
        return bool(failed > SLOW_SHARE * (failed + (self.sample.group == pick).sum()))

    def on(self, rescored: Sample) -> "Evidence":
        """A copy with the scores of `rescored`, and the same margin, limits and costs."""
        changes = all_differences(rescored.weighted_grid("score"), paired=rescored.paired)
        return self._replace(scores=rescored.moments("score"), changes=changes)

    def doubts(self, pick: int, best: int, field: Field) -> list[Doubt]:
        ranked, unranked, cheaper = field
        found = self._left_open(pick, best, unranked, cheaper)
        if len(ranked) == 1 and self.min_score is None and not len(unranked):
            return [Doubt("there is no other setting to compare it with", remedy="Add one."), *found]
        behind = {rival: self._needed_to_match(pick, rival) for rival in ranked if rival != pick}
        undercut = {rival: self._needed_to_rule_out(rival, best) for rival in ranked[cheaper[ranked]]}
        counted = [
            self._doubt(pick, behind, f"may be more than {points(self.margin)} better"),
            self._doubt(pick, undercut, "may be good enough for less"),
        ]
        if (floor := self.min_score) is not None:
            needed = _needed(self.scores.at(pick), lambda grown: intervals.score_interval(grown).low >= floor)
            counted.append(Doubt(f"its score may be under {percent(floor)}", needed))
        return [doubt for doubt in counted if doubt.more_tasks] + found

    def certainty(self, pick: int, doubts: list[Doubt], *, any_cheaper: bool) -> str:
        if not doubts:
            limits = "" if self.max_latency is None else " that is fast enough"
            rest = ", and the cheaper ones fall short" if any_cheaper else ""
            return f"This is settled: no measured setting{limits} is more than {points(self.margin)} better{rest}."
        remedies = dict.fromkeys(doubt.remedy for doubt in doubts if doubt.remedy)
        said = [f"This is not settled: {'; '.join(doubt.words for doubt in doubts)}.", *remedies]
        needed, more = max(doubt.more_tasks for doubt in doubts), f"more {self.sample.unit_name}"
        if needed > max(WITHIN_REACH, self.scores.n[pick]) and self.sample.cost_measure == "cost_usd":
            said.append("To choose now, give `error_cost`, the dollars that a wrong answer costs you.")
        elif math.isinf(needed):
            halving = plural(3 * self.scores.n[pick], more)
            said.append(f"A score lies right at the limit, so no count is sure; {halving} would about halve the doubt.")
        elif needed:
            said.append(
                f"About {plural(needed, more)} would settle {'the rest' if remedies else 'it'}, if the scores hold."
            )
        return " ".join(said)

    def _left_open(self, pick: int, best: int, unranked: Integers, cheaper: Mask) -> list[Doubt]:
        """Leaving a setting unranked, as a race does with those it drops, is no evidence against it."""
        open_ones = [
            rival
            for rival in unranked[np.argsort(-self.changes.mean[unranked, pick], kind="stable")]
            if self._needed_to_match(pick, rival) or (cheaper[rival] and self._needed_to_rule_out(rival, best))
        ]
        if not open_ones:
            return []
        lacks = self.sample.tasks_in_group("score") < self.sample.tasks_in_part("score")
        remedy = "Run the missing tasks." if lacks[open_ones].all() else "Give every setting a price and all the tasks."
        return [Doubt(f"{self._names(pick, open_ones)} could be neither ranked nor ruled out", remedy=remedy)]

    def _doubt(self, pick: int, needs: dict[int, float], words: str) -> Doubt:
        unsettled = sorted((rival for rival in needs if needs[rival]), key=lambda rival: -needs[rival])
        return Doubt(f"{self._names(pick, unsettled)} {words}", max(needs.values(), default=0))

    def _names(self, pick: int, rivals: list[int]) -> str:
        settings = self.sample.settings
        one_model = all(settings[rival].named_beside(settings[pick]) == settings[rival].effort for rival in rivals)
        return listing([settings[rival].effort if one_model else settings[rival] for rival in rivals], limit=2)

    def _needed_to_match(self, pick: int, rival: int) -> float:
        change = self.changes.at((pick, rival))
        return _needed(change, lambda grown: intervals.score_change_interval(grown).low >= -self.margin)

    def _needed_to_rule_out(self, rival: int, best: int) -> float:
        change = self.changes.at((rival, best))
        needed = _needed(change, lambda grown: intervals.score_change_interval(grown).high < -self.margin)
        if needed == 0 or (floor := self.min_score) is None:
            return needed
        return min(needed, _needed(self.scores.at(rival), lambda grown: intervals.score_interval(grown).high < floor))


def _needed(observed: Moments, holds: Callable[[Moments], Mask]) -> float:
    """The further tasks needed for a claim to hold: 0 if it does, and infinity if none would do."""
    return 0 if holds(observed) else more_tasks(observed, holds) or math.inf
