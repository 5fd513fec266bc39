"""Runs that say nothing sure about the model: failed calls, answers left ungraded, and runs during a tool's outage.

Leaving them out flatters a setting that fails on the hard tasks, so each verdict is also tested with them as wrong.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.display.wording import listing
from reasonlab.runs.table import numbers, read_transcript, usable_columns


class Failures:
    """Each mask is of the sample's `all_rows`. A solver's exception is a failed call."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        rows = sample.all_rows
        self._scores: Floats = np.where(sample.counted, numbers(rows, "score"), np.nan)
        self.calls: Mask = rows["status"].isin(["error"]).to_numpy() & ~sample.set_aside
        self.ungraded = _ungraded(sample, self._scores)
        self.tools: Mask = sample.counted & _in_an_outage(rows) & ~self.ungraded
        self.runs: Mask = self.calls | self.ungraded | self.tools
        self.count = sample.count_all(self.runs)

    def __bool__(self) -> bool:
        return bool(self.runs.any())

    @cached_property
    def rates(self) -> Sample:
        """Its score is 1 for a run that failed, and 0 for any other that was made."""
        return self._sample.rescored(np.where(self._sample.counted | self.calls, 1.0 * self.runs, np.nan))

    @cached_property
    def as_wrong(self) -> Sample:
        return self._sample.rescored(self.scores(wrong=np.ones(self._sample.size, dtype=bool)))

    @cached_property
    def left_out(self) -> Sample:
        return self._sample.rescored(self.scores(wrong=np.zeros(self._sample.size, dtype=bool)))

    def scores(self, wrong: Mask) -> Floats:
        """With the failures of the groups in `wrong` at 0, and those of the others left out."""
        is_wrong = self._could_be_scored & wrong[self._sample.all_groups]
        return np.where(self.runs, np.where(is_wrong, 0.0, np.nan), self._scores)

    def in_words(self) -> list[str]:
        """A sentence for each kind of failure, which names the settings that have most."""
        kinds = {
            "Failed calls": self.calls,
            "Answers left ungraded": self.ungraded,
            "Runs in which a tool failed": self.tools,
        }
        return [f"{kind}: {self._by_setting(runs)}." for kind, runs in kinds.items() if runs.any()]

    def remedy(self) -> str:
        """An instruction, with no full stop."""
        steps = (
            (self.calls, "run the failed calls again"),
            (self.ungraded, "get the ungraded answers graded"),
            (self.tools, "run the tasks again with working tools"),
        )
        return listing([step for runs, step in steps if runs.any()]).capitalize()

    @cached_property
    def _could_be_scored(self) -> Mask:
        """The runs whose failure may count as wrong.

        That leaves out any task whose replies are never scored, such as one with no expected answer.
        """
        tasks, is_graded = self._sample.all_rows["task"], ~np.isnan(self._scores) | self.ungraded
        is_unscored = tasks.isin(tasks[self._sample.counted]) & ~tasks.isin(tasks[is_graded])
        return ~is_unscored.to_numpy(dtype=bool) & is_graded.any()

    def _by_setting(self, runs: Mask) -> str:
        sample = self._sample
        counts, made = sample.count_all(runs), sample.count_all(sample.counted | self.calls)
        worst_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return listing([f"{counts[group]:,} of {made[group]:,} for {sample.settings[group]}" for group in worst_first])


def _ungraded(sample: Sample, scores: Floats) -> Mask:
    """Answers with no score, where the grader left a note or other answers to the task have one."""
    rows, is_scored = sample.all_rows, ~np.isnan(scores)
    unscored: Mask = sample.counted & ~is_scored
    if not unscored.any():
        return unscored
    is_of_scored_task = rows["task"].isin(rows["task"][is_scored]).to_numpy(dtype=bool)
    is_due = is_of_scored_task & (sample.count_all(is_scored) > 0)[sample.all_groups]
    if {"agreement_answer", "agreement_role"} <= set(rows.columns):  # one with nothing to agree with did not fail
        is_due &= (rows["agreement_answer"].notna() | rows["agreement_role"].isna()).to_numpy()
    if "grading_note" in rows:
        is_due |= rows["grading_note"].notna().to_numpy()
    return unscored & is_due


def _in_an_outage(rows: pd.DataFrame) -> Mask:
    found: Mask = numbers(usable_columns(rows, ["tool_errors"]), "tool_errors") > 0
    if found.any() and "transcript" in rows:
        found[found] = [not _recovered(text) for text in rows["transcript"][found]]
    return found


def _recovered(transcript: object) -> bool:
    """Whether each tool that failed worked later in the run, as when a model corrects its own arguments."""
    calls = [call for step in read_transcript(transcript) or [] for call in step["tool_calls"]]
    last_failed = {call["name"]: call["is_error"] for call in calls}
    return bool(calls) and not any(last_failed.values())
