"""Which answers of a table need a mark before its settings can be compared, and the scores that the marks give."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.answers.sameness import free_text_fields, group_answers
from reasonlab.answers.unfinished import gradable_answers
from reasonlab.errors import InputError
from reasonlab.grading.grader import with_grading_note, without_grading_note
from reasonlab.grading.whole_request import Asked, asked_of
from reasonlab.request import digest
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.reviews import AGREED, NO_ANSWER
from reasonlab.runs.table import FROM_GRADING, REPLIED, plain_rows, source_names, texts, typed, with_optional

_QUESTION = ("prompt", "system", "attachments", "expected")
_SETTING = ("model", "effort", "variant", "server", "thinking_budget")
# Other free text, such as a reply to a customer, is part of the answer and may be what is wrong with it.
_EXPLANATION = re.compile(r"why|reason|explanation|rationale|justification|thought|thinking", re.IGNORECASE)

Cells = Mapping[str, Any]  # a run's score, and its other columns from grading


@dataclass(frozen=True)
class Case:
    """A question and its distinct answers, each as the rows that gave it. A task has one for each of its prompts."""

    task: Hashable
    answers: list[list[int]]


class Disagreements:
    """A table's tasks, as those that need marks and those that do not.

    Attributes:
        runs: The table, whose rows are numbered from 0.
        answers: What a grader is shown of each row.
        cases: Those of the tasks that need marks, in a seeded random order.
    """

    def __init__(self, runs: pd.DataFrame, store: str | Path | None = None) -> None:
        self._store = store
        self.runs, self._index = _checked(runs), runs.index
        self.answers = gradable_answers(self.runs)
        self._statuses = _statuses(self.runs)
        self._questions = list(zip(*(texts(self.runs, name) for name in _QUESTION), strict=True))
        self._settings = self.runs.reindex(columns=_SETTING).astype(str).fillna("").to_numpy().tolist()
        self._explanations = set(filter(_EXPLANATION.search, free_text_fields(self.answers)))
        self._rows: dict[Hashable, list[int]] = defaultdict(list)
        for row, task in enumerate(self.runs["task"]):
            self._rows[task].append(row)

        cases = {task: self.cases_of(task) for task in self._rows if self._needs_marks(task)}
        self._disputed = set(cases)
        self._place = self._places()
        self.cases = [case for task in sorted(cases, key=self._place.__getitem__) for case in cases[task]]

    @property
    def task_count(self) -> int:
        return len(self._rows)

    def cases_of(self, task: Hashable) -> list[Case]:
        by_question = defaultdict(list)
        for row in self._answered(task):
            by_question[self._questions[row]].append(row)
        return [Case(task, self._grouped(rows)) for rows in by_question.values()]

    def asked_in(self, case: Case) -> Asked:
        runs = self.runs.iloc[sorted(row for rows in case.answers for row in rows)]
        return asked_of([dict(zip(runs.columns, row, strict=True)) for row in plain_rows(runs)], self._store)

    def key(self, row: int) -> str:
        """Names an answer to a question in any table. Changing it loses people's marks."""
        return digest([str(self.runs["task"].iloc[row]), *self._questions[row], self.answers[row]])

    def scored(self, marks: Mapping[int, Cells]) -> pd.DataFrame:
        """The table with these marks, which are by row.

        If only a share of the disputed tasks has marks, only that share of the other tasks is scored. Scoring them all
        would shrink every difference between settings.
        """
        marked = {self.runs["task"].iloc[row] for row, cells in marks.items() if cells["score"] is not None}
        share = len(marked) / len(self._disputed) if self._disputed else 1.0
        cells: list[Cells] = [marks.get(row, {}) for row in range(len(self.runs))]
        for task, rows in self._rows.items():
            if task in marked:
                grader = next(marks[row].get("grader") for row in rows if marks.get(row, {}).get("score") is not None)
            elif task not in self._disputed and self._place[task] < share:
                grader = None
            else:
                continue
            for row in rows:
                if self._statuses[row] in REPLIED and not self.answers[row].strip():
                    cells[row] = {"score": 0.0, "reviewed_by": NO_ANSWER, "grader": grader}
                elif self._statuses[row] in REPLIED and task not in marked:
                    cells[row] = {"score": 1.0, "reviewed_by": AGREED}
        return self._with_cells(cells)

    def _with_cells(self, cells: list[Cells]) -> pd.DataFrame:
        runs = self.runs.drop(columns=list(FROM_GRADING), errors="ignore")
        of_calls = map(without_grading_note, texts(self.runs, "error"), texts(self.runs, "grading_note"))
        errors = pd.Series(map(with_grading_note, of_calls, (own.get("grading_note") for own in cells)), dtype=object)
        runs = runs.assign(score=np.array([own.get("score") for own in cells], dtype=float), error=errors)
        known = ({name: own[name] for name in own if name != "score" and own[name] is not None} for own in cells)
        return typed(with_optional(runs, ({"reviewed_by": None} | own for own in known))).set_axis(self._index)

    def _answered(self, task: Hashable) -> list[int]:
        return [row for row in self._rows[task] if self._statuses[row] in REPLIED and self.answers[row].strip()]

    def _needs_marks(self, task: Hashable) -> bool:
        """Beside a run that failed or gave no answer, it matters whether the others are right."""
        answered = self._answered(task)
        if not answered:
            return False
        sent = [row for row in self._rows[task] if self._statuses[row] not in ("skipped", "unsupported")]
        if sent != answered or any(self._statuses[row] != "ok" for row in sent):
            return True
        settings = {tuple(self._settings[row]) for row in sent} if "model" in self.runs else sent
        return len(settings) < 2 or len(self._grouped(sent)) > 1

    def _grouped(self, rows: list[int]) -> list[list[int]]:
        prompt = self._questions[rows[0]][0]
        groups = group_answers([self.answers[row] for row in rows], prompt, self._explanations).groups
        members = defaultdict(list)
        for row, group in zip(rows, groups, strict=True):
            members[group].append(row)
        return list(members.values())

    def _places(self) -> dict[Hashable, float]:
        """A place from 0 to 1 for each task. Those before any place are a fair sample of each route."""
        routes = self.runs["route"].astype(str).tolist() if "route" in self.runs else [""] * len(self.runs)
        strata = defaultdict(list)
        for task, rows in self._rows.items():
            strata[str(routes[rows[0]]), task in self._disputed].append(task)
        return {task: place for tasks in strata.values() for task, place in spread(tasks).items()}


def spread(tasks: Collection[Hashable]) -> dict[Hashable, float]:
    """Evenly spaced places from 0 to 1, in a random order and from a random start. The tasks' names are the seed."""
    shuffled = sorted(tasks, key=lambda task: digest(["review", str(task)]))
    start = int(digest(list(map(str, shuffled)))[:8], 16) / 16**8
    return {task: (rank + start) / len(shuffled) for rank, task in enumerate(shuffled)}


def _statuses(runs: pd.DataFrame) -> list[str]:
    """A logged reply whose text the log lacks is unknown, and not wrong, so it is left out as a skipped call is."""
    statuses = np.array([status or "ok" for status in texts(runs, "status")], dtype=object)
    statuses[has_role(runs, LOGGED) & (statuses == "ok") & (runs["answer"] == "").to_numpy(dtype=bool)] = "skipped"
    return list(statuses)


def _checked(runs: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(runs, pd.DataFrame):
        raise InputError(f"Expected a DataFrame of runs, as sweep and replay return, not {type(runs).__name__}.")
    if missing := [name for name in ("task", "answer") if name not in runs]:
        raise InputError(f"A review needs the column {' and '.join(map(repr, missing))}.")
    if runs.empty:
        raise InputError("The table of runs is empty. If you filtered it, no row matched.")
    if runs["task"].isna().any():
        raise InputError("The column 'task' has missing values. Every run needs the task that it answered.")
    if not {"score", "error"} <= set(runs.columns):  # every table that we graded has both
        runs = runs.rename(columns=source_names(runs.columns, FROM_GRADING))
    return typed(runs).reset_index(drop=True)
