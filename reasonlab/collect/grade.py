"""Score runs again without calling their models again."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from reasonlab.answers.unfinished import gradable_answers
from reasonlab.collect.checks import checked
from reasonlab.collect.options import Options
from reasonlab.collect.results import announce_reuse
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.collect.scoring import Judging, cost_with
from reasonlab.errors import InputError, notify
from reasonlab.grading.grader import (
    Grade,
    Grader,
    apply_grader,
    check_grader,
    grader_name,
    needs_expected,
    task_rows,
    with_grading_note,
    without_grading_note,
)
from reasonlab.grading.graders import DEFAULT, grader_columns, notify_of_sentences
from reasonlab.grading.judge import Judge
from reasonlab.grading.reference import AGREEMENT, agreement_grades, reference_columns
from reasonlab.runs.setting import SettingLike
from reasonlab.runs.table import FROM_GRADING, REPLIED, source_names, typed, with_optional

_OF_THE_FIRST_GRADER = ("grader", "grader_spec", "agreement_role", "agreement_answer")


def grade(
    runs: pd.DataFrame,
    grader: Grader | None = None,
    *,
    only: Literal["unsure"] | None = None,
    reference: SettingLike | None = None,
    max_cost: float | None = None,
    store: str | Path | None = None,
    journal: bool = True,
    batch: bool = False,
) -> pd.DataFrame:
    """Score the answers in a table again. The graded models are not called, so only a judge costs money.

    Args:
        runs: A runs table, or any DataFrame with the columns `task` and `answer`.
        grader: One of `rl.graders`, or your own function `(answer, task)` that returns a bool, a score from 0 to 1,
            or `(score, reason)`. By default each answer is compared with the `expected` column.
        only: `"unsure"` grades only the runs whose `unsure` is set, and keeps the other scores. `settled_by` then
            names the grader. A run that it gives no score stays unsure.
        reference: A setting, such as `("openai/gpt-5.2", "high")`, whose most common answers stand in for `expected`.
            The score then measures agreement with that setting, and not correctness. The reference is scored against
            its other repeats, so with one repeat it has no score. Prose is scored only by a `grader`.
        max_cost: The most that a judge's calls may cost, in dollars.
        store: The path of a SQLite file that caches a judge's calls.
        journal: Whether, with no store, paid calls are kept until the end, so that a crash loses none.
        batch: Whether a judge's calls go through the provider's batch API, at half the price.

    Returns:
        A copy of `runs` with new values in `score`.

    Example:
        lenient = rl.grade(rl.example("arithmetic"), rl.graders.numeric(relative=0.1))
    """
    check_grader(grader)
    options = checked({"max_cost": max_cost, "store": store, "journal": journal, "batch": batch})
    if missing := [name for name in ("task", "answer") if name not in runs]:
        raise InputError(f"Grading needs the column {' and '.join(map(repr, missing))}.")
    if only is not None:
        _check_only(only, runs, grader, reference)
        return _settled(typed(runs).reset_index(drop=True), grader or DEFAULT, options).set_axis(runs.index)
    if not {"score", "error"} <= set(runs.columns):  # every table that we graded has both
        runs = runs.rename(columns=source_names(runs.columns, FROM_GRADING))
    table = typed(runs).reset_index(drop=True)
    due = table[table["status"].isin(REPLIED)] if "status" in table else table
    due = due.assign(answer=gradable_answers)
    if reference is None:
        return _graded(table, due, grader or DEFAULT, options).set_axis(runs.index)
    columns = reference_columns(due, reference)
    due = due.assign(expected=columns["agreement_answer"]).dropna(subset="expected")
    if grader is None:
        _notify_of_failures(grades := agreement_grades(due))
        graded = _with_grades(table, dict(zip(due.index, grades, strict=True)), {})
        graded["grader"] = pd.Series(AGREEMENT, due.index, dtype=object)  # also for prose, which is yet to be settled
    else:
        graded = _graded(table, due, grader, options)
    return typed(graded.join(columns)).set_axis(runs.index)


def _check_only(only: str, runs: pd.DataFrame, grader: Grader | None, reference: SettingLike | None) -> None:
    if only != "unsure":
        raise InputError(f'only is "unsure", or None to grade every run, not {only!r}.')
    if grader is None:
        raise InputError('only="unsure" needs a grader to settle those runs, such as graders.judge(model).')
    if reference is not None:
        raise InputError('Grade with reference= first, and then settle that table with only="unsure".')
    if "score" not in runs:
        raise InputError('These runs have no scores, so none is unsure. Leave out only="unsure" to grade them all.')


def _graded(table: pd.DataFrame, due: pd.DataFrame, grader: Grader, options: Options) -> pd.DataFrame:
    """The table with new scores for its rows in `due`, and none for the rest."""
    if needs_expected(grader) and ("expected" not in due or (len(due) and due["expected"].isna().all())):
        raise InputError(
            "These runs have no expected answers. Pass reference=(model, effort), a judge or your own grader."
        )
    table, grades = _ask(table, due, grader, options)
    return _with_grades(table, grades, grader_columns(grader))


def _settled(table: pd.DataFrame, grader: Grader, options: Options) -> pd.DataFrame:
    """`grader` stays as it is, since settling is a step in that way of grading. `settled_by` says who took it."""
    if "unsure" not in table or not (is_unsure := table["unsure"].fillna(False)).any():
        return table
    due = table[is_unsure].assign(answer=gradable_answers)
    if "agreement_answer" in due:
        due["expected"] = due["agreement_answer"]
    table, grades = _ask(table, due, grader, options, otherwise="stay unsure")
    settled = {row: grade._replace(unsure=False) for row, grade in grades.items() if grade.score is not None}
    if not settled:
        return table
    rows = table.loc[list(settled)]
    regraded = _with_grades(rows, settled, {"settled_by": grader_name(grader)})
    regraded = regraded.join(rows[[name for name in _OF_THE_FIRST_GRADER if name in rows]])
    return typed(pd.concat([table.drop(index=rows.index), regraded]).sort_index())


def _ask(
    table: pd.DataFrame, due: pd.DataFrame, grader: Grader, options: Options, otherwise: str = "were not graded"
) -> tuple[pd.DataFrame, dict[Hashable, Grade]]:
    """The table with what a judge was paid, and the grade of each row in `due`."""
    tasks = task_rows(due, with_steps=not isinstance(grader, Judge))
    if grader is DEFAULT:
        notify_of_sentences(task["expected"] for task in tasks)
    if isinstance(grader, Judge):
        table = table.assign(judge_cost_usd=table.get("judge_cost_usd", 0.0))
        grades, paid = _judged(grader, due.assign(judge_cost_usd=table["judge_cost_usd"]), tasks, options)
        table.loc[due.index, "judge_cost_usd"] = pd.Series(paid, index=due.index, dtype=float)
    else:
        grades = [apply_grader(grader, answer, task) for answer, task in zip(due["answer"], tasks, strict=True)]
    _notify_of_failures(grades, otherwise)
    return table, dict(zip(due.index, grades, strict=True))


def _notify_of_failures(grades: list[Grade], outcome: str = "were not graded") -> None:
    if failures := [each.note for each in grades if each.note and each.score is None]:
        notify(f"{len(failures)} of {len(grades)} answers {outcome}; the first because {failures[0]}", may_raise=False)


def _with_grades(runs: pd.DataFrame, by_row: dict[Hashable, Grade], about_grader: dict[str, str]) -> pd.DataFrame:
    grades = [by_row.get(row, Grade(None)) for row in runs.index]
    before = runs.reindex(columns=["error", "grading_note"]).astype(object).fillna("")
    errors = [
        with_grading_note(without_grading_note(error, note), grade.grading_note)
        for error, note, grade in zip(before["error"], before["grading_note"], grades, strict=True)
    ]
    runs = runs.drop(columns=list(FROM_GRADING), errors="ignore").assign(
        score=pd.Series([each.score for each in grades], runs.index, dtype=float),
        error=pd.Series(errors, runs.index, dtype=object),
    )
    rows = (each.columns() if each.score is None else each.columns() | about_grader for each in grades)
    return typed(with_optional(runs, rows))


def _judged(
    judge: Judge, runs: pd.DataFrame, tasks: list[dict[str, Any]], options: Options
) -> tuple[list[Grade], list[float | None]]:
    run_ids = runs.get("run_id", runs.index)
    cases = zip(tasks, runs["answer"], map(str, run_ids), strict=True)
    judge.check_rubric(tasks)
    judging = Judging(judge)
    calls = [judging.call_about(*case) if judge.shown(case[1]) else None for case in cases]
    to_make = [call for call in calls if call]
    with Runner(options) as runner:
        wait_for_calls(to_make, runner)
    announce_reuse(to_make, options, "verdict")
    grades = [judging.grade_in(call) if call else Grade(0.0) for call in calls]
    costs = zip(calls, runs["judge_cost_usd"], strict=True)
    return grades, [cost_with(before, call) if call else before for call, before in costs]
