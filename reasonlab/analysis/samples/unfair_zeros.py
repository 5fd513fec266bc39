"""Runs that a token limit ended, and answers in which the grader found no conclusion.

They mostly score 0, so a low limit or a strict grader can pose as a weak model.
"""

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask, divide
from reasonlab.display.wording import percent

CUT_OFF = "often cut off by a token limit, so it may score higher without one"
# From this share of its runs, a setting's score says as much about the limit as about the model.
NOTABLE_SHARE = 0.05
# A run with no answer was probably cut off if it is longer than this share of its setting's answered runs.
LONG_QUANTILE = 0.9
ENOUGH_ANSWERS = 10
# The shares of two settings differ much when they are this far apart, and by more than a single answer.
NOTABLE_GAP = 0.05
HOW_TO_READ = "Read the answers whose final_answer is NA."


class CutOff:
    """Other people's tables seldom keep the finish reason, so the token counts are read as well as `status`."""

    def __init__(self, sample: Sample) -> None:
        recorded = sample.where("status", "truncated")
        self.runs: Mask = recorded | _at_a_ceiling(sample) | _long_and_unanswered(sample)
        self.share: Floats = sample.moments(1.0 * self.runs).mean
        self.is_inferred: Mask = sample.count(self.runs & ~recorded) > 0
        self.is_notable: Mask = self.share >= NOTABLE_SHARE - ROUNDING


def _at_a_ceiling(sample: Sample) -> Mask:
    """A setting's longest runs, if several end at the same round count and most of those failed."""
    output = sample.values("output_tokens")
    longest = pd.Series(output).groupby(sample.group).transform("max").to_numpy()
    is_round = (output % 256 == 0) | (output % 1000 == 0)
    at_ceiling = (output == longest) & is_round & (output > 0)
    unanswered = sample.where("status", "empty", "truncated")
    count = sample.count(at_ceiling)
    mostly_unanswered = 2 * sample.count(at_ceiling & unanswered) > count
    mostly_wrong = 2 * sample.count(at_ceiling & (sample.values("score") == 0)) > count
    # Wrong answers that all have one length may just be a table of rounded counts.
    has_shorter = sample.count(output < longest) > 0
    is_limit = (count > 1) & (mostly_unanswered | (mostly_wrong & has_shorter))
    found: Mask = at_ceiling & is_limit[sample.group]
    return found


def _long_and_unanswered(sample: Sample) -> Mask:
    """Where token counts are estimates, runs that hit one limit do not share a count."""
    unanswered = sample.where("status", "empty")
    if not unanswered.any():
        return unanswered
    depth = sample.values(sample.depth_measure)
    answered = pd.Series(np.where(sample.where("status", "ok"), depth, np.nan)).groupby(sample.group)
    is_long = depth > answered.transform("quantile", LONG_QUANTILE).to_numpy()
    found: Mask = unanswered & is_long & (answered.transform("count").to_numpy() >= ENOUGH_ANSWERS)
    return found


class Unread:
    """Of whole answers only: those that were cut off or empty are reported as such."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        scores = sample.values("score")
        graded = sample.where("status", "ok") & ~np.isnan(scores)
        blank = graded.copy()
        if "settled_by" in sample.rows:
            blank &= sample.rows["settled_by"].isna().to_numpy()
        if "final_answer" in sample.rows:
            blank &= sample.rows["final_answer"].isna().to_numpy()
        # A score with no final answer comes from a judge or a user's function, which do not say what they read.
        has_readings = (sample.count(blank & (scores > 0)) == 0) & ("final_answer" in sample.rows)
        self.runs: Mask = blank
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
            f"so a gap in score may be the grader's. {HOW_TO_READ}"
        )
