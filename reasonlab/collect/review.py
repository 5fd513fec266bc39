"""Score a table that has no labels, by grading only the tasks on which its settings disagree."""

from pathlib import Path

import pandas as pd

from reasonlab.collect.checks import checked
from reasonlab.collect.grade import grade
from reasonlab.display.wording import plural
from reasonlab.errors import InputError, notify
from reasonlab.grading.disagreements import Cells, Disagreements
from reasonlab.grading.grader import Grader, check_grader
from reasonlab.grading.judge import Judge
from reasonlab.runs.reviews import BY_GRADER
from reasonlab.runs.table import FROM_GRADING, numbers, plain_rows


def review(
    runs: pd.DataFrame,
    grader: Grader,
    *,
    store: str | Path | None = None,
    max_cost: float | None = None,
    batch: bool = False,
) -> pd.DataFrame:
    """Score runs that have no labels, by grading only the tasks on which the settings disagree.

    Where every setting gave the same answer, they all score 1. Differences between settings are then the same as with
    every answer graded, but scores are upper bounds, since settings can agree on a wrong answer. If the grader leaves
    some tasks unmarked, as under a cap, the same share of the agreeing tasks is left unscored.

    Args:
        runs: A runs table, or any DataFrame with the columns `task` and `answer`.
        grader: A judge, another of `rl.graders`, or your own function `(answer, task)`. It marks each distinct answer
            to a task once.
        store: The path of a SQLite file that caches a judge's calls. If the runs were made with it, the judge also sees
            the declarations of their `tools`.
        max_cost: The most that a judge's calls may cost, in dollars.
        batch: Whether a judge's calls go through its provider's batch API.

    Returns:
        A copy of `runs` with new values in `score`. `reviewed_by` is `agreement`, `grader`, or `no answer` for a reply
        that was empty, invalid or cut off before its conclusion, and so scores 0.

    Example:
        reviewed = rl.review(rl.example("arithmetic"), rl.graders.numeric())
        reviewed["reviewed_by"].value_counts()
    """
    if grader is None:
        raise InputError("review needs a grader, such as graders.judge(model). To mark by eye, use Reviewer(runs).")
    check_grader(grader)
    checked({"max_cost": max_cost, "store": store, "batch": batch})
    found = Disagreements(runs, store)
    answers = [rows for case in found.cases for rows in case.answers]
    if not answers:
        return found.scored({})

    shown = found.runs.iloc[[rows[0] for rows in answers]]
    if isinstance(grader, Judge) and "prompt" in shown:
        shown = shown.assign(
            prompt=[text for case in found.cases for text in [found.asked_in(case).whole] * len(case.answers)]
        )
    graded = grade(shown, grader, store=store, max_cost=max_cost, batch=batch)
    reviewed = found.scored({row: mark for rows, mark in zip(answers, _marks_in(graded), strict=True) for row in rows})
    if "judge_cost_usd" in graded:  # on the one run that the judge saw, so that the column sums to what was paid
        paid = numbers(reviewed.assign(judge_cost_usd=reviewed.get("judge_cost_usd", 0.0)), "judge_cost_usd").copy()
        paid[graded.index] = numbers(graded, "judge_cost_usd")
        reviewed["judge_cost_usd"] = paid
    is_marked = graded["score"].notna().groupby(graded["task"]).any()
    if not is_marked.all():
        notify(
            f"The grader marked {is_marked.sum():,} of the {plural(len(is_marked), 'task')} on which settings "
            "disagree. The same share of the other tasks is scored, so that differences are not understated.",
            may_raise=False,
        )
    return reviewed


def _marks_in(graded: pd.DataFrame) -> list[Cells]:
    names = ["score", *(name for name in FROM_GRADING if name in graded)]
    marks = [dict(zip(names, row, strict=True)) for row in plain_rows(graded[names])]
    return [mark if mark["score"] is None else mark | {"reviewed_by": BY_GRADER} for mark in marks]
