"""What a grader is, and what comes of applying one."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reasonlab.errors import InputError
from reasonlab.redaction import MASK, has_numbered_mask, redact_error, restored
from reasonlab.runs.table import FROM_STEPS, TYPES, plain_rows, with_own_names
from reasonlab.runs.variants import name_of

Grader = Callable[[str, Any], Any]
TaskRow = Mapping[str, Any]

LONGEST_FINAL_ANSWER = 300


class Grade(NamedTuple):
    score: float | None
    note: str | None = None  # why there is no score, or why it is 0
    final_answer: str | None = None
    was_read: bool = False  # whether the grader looked for a final answer
    judge_reason: str | None = None  # or the reason that a user's grader gave
    unsure: bool = False  # the answer had no marked conclusion and named several candidates

    @property
    def grading_note(self) -> str | None:
        """The note as the runs table has it."""
        if not self.note:
            return None
        heading = "Not graded" if self.score is None else "Marked wrong"
        return f"{heading}: {self.note}".strip()

    def columns(self) -> dict[str, Any]:
        """Its values for the runs table's optional columns."""
        texts = {"judge_reason": self.judge_reason, "grading_note": self.grading_note}
        columns: dict[str, Any] = {name: text for name, text in texts.items() if text}
        if self.unsure:
            columns["unsure"] = True
        return {"final_answer": self.final_answer, **columns} if self.was_read else columns


class Named:
    """One of our graders. Two with the same name give scores that can be compared."""

    name: str


@dataclass(frozen=True)
class BuiltIn(Named):
    """A grader that also says what it took the answer to be."""

    name: str
    grade: Callable[[str, TaskRow], Grade]
    needs_expected: bool = True
    is_bounded: bool = True  # it runs none of the user's code or patterns, so it never holds the interpreter for long
    # Its kind and arguments, from which it can be made again. None if it holds a function of the user's.
    spec: dict[str, Any] | None = field(default=None, compare=False)

    def __call__(self, answer: str, task: TaskRow) -> bool | float | None:
        score = self.grade(answer, task).score
        return bool(score) if score in (0, 1) else score


def check_grader(grader: object) -> None:
    if grader is not None and not callable(grader):
        raise InputError(f"A grader is a function of (answer, task), such as graders.exact(), not {grader!r}.")
    if not inspect.isfunction(grader):
        return
    module = grader.__module__ or ""  # A function made by exec or eval has none.
    if module.startswith("reasonlab.") and "." not in grader.__qualname__:
        raise InputError(f"Call it to get a grader: graders.{grader.__name__}().")
    try:
        inspect.signature(grader).bind("answer", "task")
    except TypeError:
        raise InputError(f"A grader takes (answer, task), but yours takes {inspect.signature(grader)}.") from None


def grader_name(grader: Grader) -> str:
    return grader.name if isinstance(grader, Named) else name_of(grader)


def needs_expected(grader: Grader | None) -> bool:
    return isinstance(grader, BuiltIn) and grader.needs_expected


def task_rows(runs: pd.DataFrame, *, with_steps: bool) -> list[dict[str, Any]]:
    """What a grader is shown of each run: its task's columns. A rubric gets no steps, since they hold the answer."""
    hidden = set(TYPES) - {"task", "prompt", "expected", "attachments"}
    if with_steps:
        hidden -= set(FROM_STEPS)
    shown = runs[[name for name in runs if name not in hidden]]
    return [dict(zip(shown.columns, row, strict=True)) for row in plain_rows(shown)]


def found(final_answer: str | None, right: float | None, note: str | None = None) -> Grade:
    """The grade of a built-in grader."""
    if final_answer and len(final_answer) > LONGEST_FINAL_ANSWER:
        final_answer = final_answer[: LONGEST_FINAL_ANSWER - 1] + "…"
    return Grade(None if right is None else float(right), note, final_answer or None, was_read=True)


def apply_grader(grader: Grader, answer: str, task: TaskRow) -> Grade:
    """Grade the answer with its masked API keys put back, then mask any key in the grade."""
    as_written = restored(answer)
    if has_numbered_mask(as_written):
        return Grade(None, "the answer held a key, which was not stored and is no longer set")
    grade = _grade_of(grader, as_written, task)
    # A grader may shorten or respell the final answer, so that redaction would miss a key in it. Mask all of it.
    if as_written != answer and grade.final_answer and grade.final_answer.lower() not in answer.lower():
        grade = grade._replace(final_answer=MASK)
    if grade.judge_reason:
        grade = grade._replace(judge_reason=redact_error(grade.judge_reason))
    return grade._replace(note=redact_error(grade.note)) if grade.note else grade


def _grade_of(grader: Grader, answer: str, task: TaskRow) -> Grade:
    """No answer is a wrong answer, whatever a user's function would make of it."""
    try:
        if isinstance(grader, BuiltIn):
            return grader.grade(answer, task)
        score = grader(answer, pd.Series(with_own_names(task))) if answer.strip() else 0
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # even sys.exit() must not cost the rows
        return Grade(None, f"the grader raised {type(error).__name__}: {error}")
    reason = None
    if isinstance(score, tuple) and len(score) == 2 and isinstance(score[1], str | None):
        score, reason = score
    if score is None:
        return Grade(None, judge_reason=reason)
    if not isinstance(score, Real | np.bool_) or not 0 <= float(score) <= 1:
        return Grade(None, f"the grader returned {redact_error(repr(score)):.60}, not a bool or a number from 0 to 1")
    return Grade(float(score), judge_reason=reason)


def with_grading_note(error: str | None, note: str | None) -> str | None:
    """A row's `error`, which shows what went wrong with the call and then the `grading_note`."""
    return " ".join(filter(None, (error, note))) or None


def without_grading_note(error: str | None, note: str | None) -> str | None:
    """The part of a row's `error` that is about the call."""
    return (error or "").removesuffix(note or "").strip() or None
