"""A person's progress through the cases, and the table that their marks give."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from reasonlab.analysis.stats.intervals import Mask
from reasonlab.errors import InputError
from reasonlab.grading.disagreements import Case, Disagreements, spread
from reasonlab.runs.reviews import AGREED, BY_PERSON, NO_ANSWER
from reasonlab.runs.table import numbers, texts
from reasonlab.storage.marks import MarkBook
from reasonlab.widgets.reviewer.judge_agreement import JudgeAgreement, agreement_of


class Marking:
    """Cases are taken in order. A case's answers are shuffled by their hashes, which tell nothing of a setting."""

    def __init__(self, runs: pd.DataFrame, store: str | Path | None, check_judge: int | None) -> None:
        self.found = found = Disagreements(runs, store)
        self.checks_judge = check_judge is not None
        self._index, self._earlier = runs.index, numbers(found.runs, "score")
        cases = found.cases if check_judge is None else self._judged_cases(check_judge)
        self._keys = {row: found.key(row) for case in cases for rows in case.answers for row in rows}
        self.cases = [Case(case.task, sorted(case.answers, key=lambda rows: self._keys[rows[0]])) for case in cases]
        self._book = MarkBook(store)
        self._marks = self._book.read()
        self._again: list[Case] = []  # skipped cases that are being shown once more

    @property
    def path(self) -> Path:
        return self._book.path

    def waiting(self) -> list[Case]:
        return [case for case in self.cases if self._is_open(case)] + self._again

    def skipped(self) -> list[Case]:
        return [case for case in self.cases if not self._is_open(case) and None in self._scores(case)]

    def mark(self, scores: Sequence[float | None]) -> None:
        """Give the first waiting case a score for each answer, or None for each to skip it."""
        case = self.waiting()[0]
        self._book.write(
            {self._keys[row]: score for rows, score in zip(case.answers, scores, strict=True) for row in rows}
        )
        self._again = [each for each in self._again if each is not case]
        self._marks = self._book.read()

    def last_marked(self) -> Case | None:
        case_of = {key: case for case in self.cases for key in self._keys_of(case)}
        return next((case_of[key] for key in reversed(self._marks) if key in case_of), None)

    def undo(self) -> None:
        if case := self.last_marked():
            self._book.erase(self._keys_of(case))
            self._again = [each for each in self._again if each is not case]
            self._marks = self._book.read()

    def revisit_skipped(self) -> None:
        self._again = self.skipped()

    def counted(self) -> list[Case]:
        """The cases of the tasks that are fully marked, up to the first that is waiting.

        Marks further on came from another table, so their tasks are no random sample of this one's.
        """
        reached = list(takewhile(lambda case: not self._is_open(case), self.cases))
        unfinished = {case.task for case in (*self.cases[len(reached) :], *self.skipped())}
        return [case for case in reached if case.task not in unfinished]

    def runs(self) -> pd.DataFrame:
        marks = {
            row: score
            for case in self.counted()
            for rows, score in zip(case.answers, self._scores(case), strict=True)
            for row in rows
        }
        if self.checks_judge:
            return self._corrected(marks)
        return self.found.scored({row: {"score": score, "reviewed_by": BY_PERSON} for row, score in marks.items()})

    def judge_agreement(self) -> JudgeAgreement | None:
        judged = self._is_judged()
        pairs = [
            (case.task, self._earlier[rows[0]], score)
            for case in self.counted()
            for rows, score in zip(case.answers, self._scores(case), strict=True)
            if judged[rows[0]]
        ]
        return agreement_of(pd.DataFrame(pairs, columns=["task", "judge", "person"])) if pairs else None

    def _corrected(self, marks: dict[int, float | None]) -> pd.DataFrame:
        """The judge's table, with the person's marks in place of the judge's."""
        runs = self.found.runs.copy()
        if marks:
            runs["reviewed_by"] = pd.Series(runs.get("reviewed_by"), runs.index, dtype=runs["answer"].dtype)
            runs.loc[list(marks), "score"] = list(marks.values())
            runs.loc[list(marks), "reviewed_by"] = BY_PERSON
        return runs.set_axis(self._index)

    def _is_judged(self) -> Mask:
        runs = self.found.runs
        is_other = np.isin(texts(runs, "reviewed_by"), [AGREED, BY_PERSON, NO_ANSWER])
        judged: Mask = ~np.isnan(self._earlier) & ~is_other
        return judged

    def _judged_cases(self, tasks: int) -> list[Case]:
        if isinstance(tasks, bool) or not isinstance(tasks, int | np.integer) or tasks < 1:
            raise InputError(f"check_judge is the number of tasks to check, such as 30, not {tasks!r}.")
        has_answer = np.array([bool(answer.strip()) for answer in self.found.answers])
        judged = self.found.runs["task"][self._is_judged() & has_answer].unique().tolist()
        if not judged:
            raise InputError("These runs have no marks of a judge to check. Pass what review(runs, judge) returned.")
        return [case for task in list(spread(judged))[:tasks] for case in self.found.cases_of(task)]

    def _keys_of(self, case: Case) -> list[str]:
        return [self._keys[row] for rows in case.answers for row in rows]

    def _is_open(self, case: Case) -> bool:
        return not all(any(self._keys[row] in self._marks for row in rows) for rows in case.answers)

    def _scores(self, case: Case) -> list[float | None]:
        """Of a case that is not open. A run that was added later takes the mark of the same answer."""
        known = ([self._keys[row] for row in rows if self._keys[row] in self._marks] for rows in case.answers)
        return [self._marks[keys[0]] for keys in known]
