"""Whether the runs establish a recommendation, and what is still in doubt."""

import math
from collections.abc import Callable
from typing import NamedTuple

from reasonlab.analysis import intervals
from reasonlab.analysis.intervals import Integers, Mask, Moments
from reasonlab.analysis.sample import Sample
from reasonlab.analysis.verdicts import more_tasks
from reasonlab.analysis.wording import listing, points


class Doubt(NamedTuple):
    words: str
    more_tasks: float


class Evidence(NamedTuple):
    """A pick is settled when every claim behind it holds over the whole of its interval."""

    sample: Sample
    scores: Moments
    changes: Moments
    margin: float
    min_score: float | None

    def doubts(self, pick: int, best: int, rivals: Integers, cheaper: Integers) -> list[Doubt]:
        if len(rivals) == 1 and self.min_score is None:
            return [Doubt("there is no other setting to compare it with", math.inf)]
        behind = {rival: self._needed_to_match(pick, rival) for rival in rivals if rival != pick}
        undercut = {rival: self._needed_to_rule_out(rival, best) for rival in cheaper}
        found = [
            self._doubt(pick, behind, f"may be more than {points(self.margin)} better"),
            self._doubt(pick, undercut, "may be good enough for less"),
        ]
        if (floor := self.min_score) is not None:
            needed = _needed(self.scores.at(pick), lambda grown: intervals.score_interval(grown).low >= floor)
            found.append(Doubt(f"its score may be under {floor:.0%}", needed))
        return [doubt for doubt in found if doubt.more_tasks != 0]

    def _doubt(self, pick: int, needs: dict[int, float], words: str) -> Doubt:
        settings = self.sample.settings
        unsettled = sorted((rival for rival in needs if needs[rival]), key=lambda rival: -needs[rival])
        one_model = all(settings[rival].named_beside(settings[pick]) == settings[rival].effort for rival in unsettled)
        names = listing([settings[rival].effort if one_model else settings[rival] for rival in unsettled], limit=2)
        return Doubt(f"{names} {words}", max(needs.values(), default=0))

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
