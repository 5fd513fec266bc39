"""Runs whose score is a guess of the grader's. A verdict is tested with them going each way, and says if it changes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, grouped_moments
from reasonlab.display.wording import plural
from reasonlab.runs.table import numbers, typed_column, usable_columns

SETTLE = 'rl.grade(runs, judge, only="unsure")'
UNSURE = f"unsure scores could change this, and {SETTLE} settles them"  # for a table's `note`


class Unsure:
    """`runs` is a mask of the sample's `all_rows`, and `count` is by group."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.runs: Mask = np.zeros(len(sample.all_rows), dtype=bool)
        if "unsure" in usable_columns(sample.all_rows, ["unsure"]):
            flags = typed_column("unsure", sample.all_rows["unsure"])
            self.runs = flags.fillna(False).to_numpy(dtype=bool) & sample.counted
        self.count = sample.count_all(self.runs)

    def __bool__(self) -> bool:
        return bool(self.runs.any())

    def scores(self, right: Sequence[int] | Integers, measured: Floats | None = None) -> Floats:
        """A score for each of `all_rows`: 1 for the unsure runs of the groups in `right`, and 0 for those of the rest.

        The other runs keep their score in `measured`, which is the table's by default.
        """
        sample = self._sample
        if measured is None:
            measured = np.where(sample.counted, numbers(sample.all_rows, "score"), np.nan)
        return np.where(self.runs, 1.0 * np.isin(sample.all_groups, right), measured)

    @cached_property
    def worst(self) -> Floats:
        """A score for each counted run, as `Sample.grid` takes them, with every unsure one wrong."""
        return self.scores(right=[])[self._sample.counted]

    @cached_property
    def best(self) -> Floats:
        """As `worst`, with every unsure one right."""
        return self.scores(right=np.arange(self._sample.size))[self._sample.counted]

    def task_bounds(self) -> list[Floats]:
        """`worst` and `best`, each as `Sample.task_grid` has the scores."""
        sample = self._sample
        shape = sample.size, len(sample.task_names)
        cells = sample.group * shape[1] + sample.task
        return [
            grouped_moments(each, cells, shape[0] * shape[1]).mean.reshape(shape) for each in (self.worst, self.best)
        ]

    def alert(self, could: str = "change the choice") -> str:
        """The sentence for a verdict that they could change."""
        answers = plural(int(self.runs.sum()), "answer")
        return f"The grader was unsure of {answers}, which could {could}. Have a judge settle only those: {SETTLE}."
