"""Runs that a token limit ended. They mostly score 0, so a low limit can pose as a weak model."""

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Mask

CUT_OFF = "often cut off by a token limit, so it may score higher without one"
# From this share of its runs, a setting's score says as much about the limit as about the model.
NOTABLE_SHARE = 0.05
# A run with no answer was probably cut off if it is longer than this share of its setting's answered runs.
LONG_QUANTILE = 0.9
ENOUGH_ANSWERS = 10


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
