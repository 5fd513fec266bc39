"""Score runs again without calling their models again."""

from collections import Counter
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from reasonlab.answers.reading import gist
from reasonlab.answers.unfinished import gradable_answers
from reasonlab.collect.checks import checked
from reasonlab.collect.options import Options
from reasonlab.collect.results import announce_reuse
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.collect.scoring import Judging, cost_with
from reasonlab.errors import InputError, did_you_mean, notify
from reasonlab.grading.grader import (
    Grade,
    Grader,
    apply_grader,
    check_grader,
    needs_expected,
    task_rows,
    with_grading_note,
    without_grading_note,
)
from reasonlab.grading.graders import AGREEMENT, DEFAULT, grader_columns, notify_of_sentences
from reasonlab.grading.judge import Judge
from reasonlab.runs.effort import parse_effort
from reasonlab.runs.setting import with_settings_apart
from reasonlab.runs.table import FROM_GRADING, REPLIED, source_names, typed, with_optional


def grade(
    runs: pd.DataFrame,
    grader: Grader | None = None,
    *,
    reference: tuple[str, ...] | None = None,
    max_cost: float | None = None,
    store: str | Path | None = None,
    journal: bool = True,
) -> pd.DataFrame:
    """Score the answers in a table again. The graded models are not called, so only a judge costs money.

    Args:
        runs: A runs table, or any DataFrame with the columns `task` and `answer`.
        grader: One of `rl.graders`, or your own function `(answer, task)` that returns a bool or a score from 0 to 1.
            By default each answer is compared with the `expected` column.
        reference: A setting, such as `("openai/gpt-5.2", "high")`, whose most common answers replace `expected`.
            The score then measures agreement with that setting, and not correctness.
        max_cost: The most that a judge's calls may cost, in dollars.
        store: The path of a SQLite file that caches a judge's calls.
        journal: Whether, with no store, paid calls are kept until the end, so that a crash loses none.

    Returns:
        A copy of `runs` with new values in `score`.

    Example:
        lenient = rl.grade(rl.example("arithmetic"), rl.graders.numeric(relative=0.1))
    """
    check_grader(grader)
    options = checked({"max_cost": max_cost, "store": store, "journal": journal})
    if missing := [name for name in ("task", "answer") if name not in runs]:
        raise InputError(f"Grading needs the column {' and '.join(map(repr, missing))}.")
    if not {"score", "error"} <= set(runs.columns):  # every table that we graded has both
        runs = runs.rename(columns=source_names(runs.columns, FROM_GRADING))
    graded = typed(runs).reset_index(drop=True)
    counted = graded["status"].isin(REPLIED) if "status" in graded else pd.Series(True, index=graded.index)
    if reference is not None:
        graded["expected"] = graded["task"].map(_reference_answers(graded[counted], reference))
        if lacking := graded.loc[graded["expected"].isna(), "task"].nunique():
            notify(f"The reference has no answer to {lacking} of the tasks, which are left ungraded.")
        counted &= graded["expected"].notna()
    grader = grader or (DEFAULT if reference is None else AGREEMENT)
    if needs_expected(grader) and ("expected" not in graded or graded["expected"].isna().all()):
        raise InputError(
            "These runs have no expected answers. Pass reference=(model, effort), a judge or your own grader."
        )

    due = graded[counted].assign(answer=gradable_answers)
    tasks = list(compress(task_rows(graded, with_steps=not isinstance(grader, Judge)), counted))
    if grader is DEFAULT:
        notify_of_sentences(task["expected"] for task in tasks)
    if isinstance(grader, Judge):
        graded["judge_cost_usd"] = graded.get("judge_cost_usd", 0.0)
        grades, paid = _judged(grader, graded[counted].assign(answer=due["answer"]), tasks, options)
        graded.loc[counted, "judge_cost_usd"] = pd.Series(paid, index=due.index, dtype=float)
    else:
        grades = [apply_grader(grader, answer, task) for answer, task in zip(due["answer"], tasks, strict=True)]
    if failures := [each.note for each in grades if each.note and each.score is None]:
        notify(
            f"{len(failures)} of {len(due)} answers were not graded; the first because {failures[0]}", may_raise=False
        )
    by_row = dict(zip(due.index, grades, strict=True))
    grades = [by_row.get(row, Grade(None)) for row in graded.index]
    return _with_grades(graded, grades, grader_columns(grader)).set_axis(runs.index)


def _with_grades(runs: pd.DataFrame, grades: list[Grade], about_grader: dict[str, str]) -> pd.DataFrame:
    before = runs.reindex(columns=["error", "grading_note"]).astype(object).fillna("")
    errors = [
        with_grading_note(without_grading_note(error, note), grade.grading_note)
        for error, note, grade in zip(before["error"], before["grading_note"], grades, strict=True)
    ]
    runs = runs.drop(columns=list(FROM_GRADING), errors="ignore").assign(
        score=pd.Series([each.score for each in grades], dtype=float), error=pd.Series(errors, dtype=object)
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


def _reference_answers(runs: pd.DataFrame, reference: tuple[str, ...]) -> dict[str, str]:
    """Per task, an answer that says what most of the reference's repeats say."""
    if isinstance(reference, str) or len(reference) not in (2, 3):
        raise InputError(f"reference is (model, effort) or (model, effort, variant), not {reference!r}.")
    model, effort, *variant = reference
    runs = with_settings_apart(runs.assign(variant=runs.get("variant", "")))
    own = runs[(runs["model"] == model) & (runs["effort"] == parse_effort(effort))]
    own = own[own["variant"] == variant[0]] if variant and "variant" in own else own
    if own.empty:
        models = runs["model"].unique()
        raise InputError(
            f"The reference {reference!r} has no runs here.{'' if model in models else did_you_mean(model, models)}"
        )
    if "variant" in own and own["variant"].nunique() > 1:
        raise InputError(f"{reference!r} ran in several variants. Add one of {sorted(own['variant'].unique())}.")
    own = own[own["status"] == "ok"] if "status" in own else own
    answers = {}
    for task, repeats in own[own["answer"] != ""].groupby("task"):
        question = str(repeats["prompt"].iloc[0]) if "prompt" in repeats else ""
        gists = [gist(answer, question) for answer in repeats["answer"]]
        answers[str(task)] = repeats["answer"].iloc[gists.index(Counter(gists).most_common(1)[0][0])]
    return answers
