"""The tasks on which more effort changed the score."""

from typing import NamedTuple

import numpy as np

from reasonlab.analysis.samples.ladders import steps_between_levels
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.contrasts import SAME_SCORE
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask


class Changes(NamedTuple):
    """Each is settings by tasks: the mean `score`, the group that it is compared with, and the score `before`."""

    score: Floats
    lower: Integers
    before: Floats

    @property
    def gained(self) -> Mask:
        return self.score - self.before > SAME_SCORE[1] + ROUNDING

    @property
    def lost(self) -> Mask:
        return self.score - self.before < SAME_SCORE[0] - ROUNDING


def score_changes(sample: Sample) -> Changes:
    """Each score against that of the same model's next lower level, passing over a level with no score for the task."""
    score = sample.task_grid("score")
    lower, before = np.zeros(score.shape, dtype=np.intp), np.full_like(score, np.nan)
    for below, above in steps_between_levels(sample):
        missing = np.isnan(score[below])
        lower[above] = np.where(missing, lower[below], below)
        before[above] = np.where(missing, before[below], score[below])
    return Changes(score, lower, before)
