"""Answers in which the grader found no conclusion. They score 0, so a gap in their share can pose as a gap in skill."""

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask, divide
from reasonlab.display.wording import percent

# The shares of two settings differ much when they are this far apart, and by more than a single answer.
NOTABLE_GAP = 0.05


class Unread:
    """Of whole answers only: those that were cut off or empty are reported as such."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        scores = sample.values("score")
        graded = sample.where("status", "ok") & ~np.isnan(scores)
        blank = graded.copy()
        if "final_answer" in sample.rows:
            blank &= sample.rows["final_answer"].isna().to_numpy()
        # A score with no final answer comes from a judge or a user's function, which do not say what they read.
        has_readings = (sample.count(blank & (scores > 0)) == 0) & ("final_answer" in sample.rows)
        self._answers = sample.count(graded).astype(float)
        self.share: Floats = np.where(has_readings, divide(1.0 * sample.count(blank), self._answers), np.nan)

    def differs(self, one: Integers, other: Integers) -> Mask:
        gap = np.abs(self.share[one] - self.share[other])
        fewer = np.minimum(self._answers[one], self._answers[other])
        differs: Mask = (gap >= NOTABLE_GAP - ROUNDING) & (gap * fewer > 1 + ROUNDING)
        return differs

    def warning(self) -> str:
        """A sentence on the widest gap between two settings; empty if there is none worth telling."""
        known = np.flatnonzero(~np.isnan(self.share))
        if not len(known):
            return ""
        best = known[self.share[known].argmin()]
        apart = known[self.differs(known, np.full(len(known), best))]
        if not len(apart):
            return ""
        worst, settings = apart[self.share[apart].argmax()], self._sample.settings
        return (
            f"The grader found no readable conclusion in {percent(self.share[worst])} of the answers of "
            f"{settings[worst]}, and in {percent(self.share[best])} of those of {settings[best]}. They count as wrong, "
            "so a gap in score may be the grader's. Read the answers whose final_answer is NA."
        )
