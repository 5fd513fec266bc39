"""Score runs again without calling their models again."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from reasonlab.answers.meeting import final_answer
from reasonlab.collect.call import with_grading_note
from reasonlab.collect.engine import Engine
from reasonlab.collect.judge import Judge, cost_with, read_verdict
from reasonlab.collect.options import Options
from reasonlab.errors import InputError, did_you_mean, notify
from reasonlab.grading.graders import AGREEMENT, DEFAULT, Comparison, Grader, apply_grader
from reasonlab.runs.effort import parse_effort
from reasonlab.runs.table import COLUMNS, COUNTED, plain_rows, typed

Score = tuple[float | None, str | None]


def grade(
    runs: pd.DataFrame,
    grader: Grader | None = None,
    *,
    reference: tuple[str, ...] | None = None,
    max_cost: float | None = None,
    store: str | Path | None = None,
) -> pd.DataFrame:
    """A copy of `runs` with new scores.

    With `reference`, a setting such as `("openai/gpt-5.2", "high")`, its answers stand in for `expected`: a score
    then measures agreement with that setting, not correctness. `max_cost` and `store` apply to a judge's calls.
    """
    options = Options(grader=grader, max_cost=max_cost, store=store)
    if missing := [name for name in ("task", "answer") if name not in runs]:
        raise InputError(f"Grading needs the column {' and '.join(map(repr, missing))}.")
    graded = typed(runs).reset_index(drop=True)
    counted = graded["status"].isin(COUNTED) if "status" in graded else pd.Series(True, index=graded.index)
    if reference is not None:
        graded["expected"] = graded["task"].map(_reference_answers(graded[counted], reference))
        if lacking := graded.loc[graded["expected"].isna(), "task"].nunique():
            notify(f"The reference has no answer to {lacking} of the tasks, which are left ungraded.")
        counted &= graded["expected"].notna()
    grader = options.grader or (DEFAULT if reference is None else AGREEMENT)
    if isinstance(grader, Comparison) and ("expected" not in graded or graded["expected"].isna().all()):
        raise InputError(
            "These runs have no expected answers. Pass reference=(model, effort), a judge or your own grader."
        )

    due = graded[counted]
    about_task = due[[name for name in due if name in ("task", "prompt", "expected") or name not in COLUMNS]]
    tasks = [dict(zip(about_task.columns, row, strict=True)) for row in plain_rows(about_task)]
    if isinstance(grader, Judge):
        graded["judge_cost_usd"] = graded.get("judge_cost_usd", 0.0)
        scores, paid = _judged(grader, graded[counted], tasks, Options(max_cost=max_cost, store=store))
        graded.loc[counted, "judge_cost_usd"] = pd.Series(paid, index=due.index, dtype=float)
    else:
        rows = tasks if isinstance(grader, Comparison) else map(pd.Series, tasks)
        scores = [apply_grader(grader, answer, row) for answer, row in zip(due["answer"], rows, strict=True)]

    graded["score"] = pd.Series([score for score, _ in scores], index=due.index, dtype=float)
    errors = graded["error"].fillna("").tolist() if "error" in graded else [""] * len(graded)
    complaints = dict(zip(due.index, (why_not for _, why_not in scores), strict=True))
    graded["error"] = [with_grading_note(error, complaints.get(index)) for index, error in enumerate(errors)]
    if failures := list(filter(None, complaints.values())):
        notify(f"{len(failures)} of {len(due)} answers were not graded; the first because {failures[0]}")
    return typed(graded).set_axis(runs.index)


def _judged(
    judge: Judge, runs: pd.DataFrame, tasks: list[dict[str, Any]], options: Options
) -> tuple[list[Score], list[float | None]]:
    run_ids = runs.get("run_id", runs.index)
    cases = zip(tasks, runs["answer"], map(str, run_ids), strict=True)
    calls = [judge.call_about(task, answer, run_id) if answer.strip() else None for task, answer, run_id in cases]
    engine = Engine(options)
    engine.run([call for call in calls if call])
    scores = [read_verdict(call.outcome) if call else (0.0, None) for call in calls]
    return scores, [
        cost_with(before, call, newly_paid=call not in engine.reused) if call else before
        for call, before in zip(calls, runs["judge_cost_usd"], strict=True)
    ]


def _reference_answers(runs: pd.DataFrame, reference: tuple[str, ...]) -> dict[str, str]:
    """Per task, an answer that says what most of the reference's repeats say."""
    if isinstance(reference, str) or len(reference) not in (2, 3):
        raise InputError(f"reference is (model, effort) or (model, effort, variant), not {reference!r}.")
    model, effort, *variant = reference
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
        gists = [final_answer(answer, question) for answer in repeats["answer"]]
        answers[str(task)] = repeats["answer"].iloc[gists.index(Counter(gists).most_common(1)[0][0])]
    return answers
