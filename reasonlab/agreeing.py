"""Agreement between settings, by the answers' own equality or by a grader's."""

from pathlib import Path

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.agreeing import Pairs
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.collect.checks import checked
from reasonlab.collect.grade import grade
from reasonlab.display.wording import plural
from reasonlab.errors import notify
from reasonlab.grading.grader import Grader, check_grader
from reasonlab.grading.judge import Judge
from reasonlab.runs.setting import SettingLike
from reasonlab.runs.table import FROM_GRADING, numbers


def agreement(
    runs: pd.DataFrame,
    grader: Grader | None = None,
    *,
    reference: SettingLike | None = None,
    max_cost: float | None = None,
    store: str | Path | None = None,
    journal: bool = True,
    batch: bool = False,
) -> pd.DataFrame:
    """Measure how often each setting gives the same answer as a reference. It needs no expected answers.

    Agreement is not correctness. The reference is compared with its own other repeats, which shows how much
    disagreement is mere chance. With no repeats its row is NaN.

    Args:
        runs: A runs table with an `answer` column.
        grader: What compares each answer with one of the reference's, which it gets as `expected`. By default, short
            answers are compared by their conclusion, tool calls by name and arguments, and JSON field by field.
            Prose is compared only by a grader, such as a judge.
        reference: The setting that every other is compared with, as `(model, effort)` or `(model, effort, variant)`.
            By default it is each model's deepest level. If no model has two levels, it is the most expensive setting.
        max_cost: The most that a judge's calls may cost, in dollars.
        store: The path of a SQLite file that caches a judge's calls.
        journal: Whether, with no store, paid calls are kept until the end, so that a crash loses none.
        batch: Whether a judge's calls go through the provider's batch API, at half the price.

    Returns:
        A row per setting, with its `reference`, the reference's level in `deepest`, the number of `tasks`, and
        `agreement` from 0 to 1, with a 95% interval from `agreement_low` to `agreement_high`. `not_compared` counts
        the runs that were left out, and `set_aside` names the JSON fields that were, as free text. With a judge,
        `judge_cost_usd` is what its calls cost.

    Example:
        rl.agreement(rl.example("arithmetic"))[["model", "effort", "agreement"]]
    """
    check_grader(grader)
    checked({"max_cost": max_cost, "store": store, "journal": journal, "batch": batch})
    sample = Sample(runs)
    pairs = Pairs(sample, reference)
    if grader is None:
        table = pairs.table(*pairs.compared())
        if left_out := table["not_compared"].sum():
            notify(
                f"Left out: {plural(left_out, 'run')} that only a judge can compare, as with prose. "
                "Pass one: rl.agreement(runs, rl.graders.judge(model))."
            )
        return table
    cases, shares = _cases(sample, pairs, is_judged=isinstance(grader, Judge))
    graded = cases
    if len(cases):
        graded = grade(cases, grader, max_cost=max_cost, store=store, journal=journal, batch=batch)
    shares[graded.index] = numbers(graded, "score")
    table = pairs.table(shares, set_aside=[])
    if isinstance(grader, Judge):
        table["judge_cost_usd"] = np.bincount(
            sample.group[graded.index], numbers(graded, "judge_cost_usd"), minlength=sample.size
        )
    return table


def _cases(sample: Sample, pairs: Pairs, *, is_judged: bool) -> tuple[pd.DataFrame, Floats]:
    """The runs to grade, each against one partner so that a judge is paid once a run, and the scores of the rest."""
    shares = np.full(len(pairs.answers), np.nan)
    turns = pd.Series(shares).groupby([sample.group, sample.task]).cumcount()
    expected = {}
    for row, (partners, turn) in enumerate(zip(pairs.partners, turns, strict=True)):
        if not partners:
            continue
        answer = pairs.answers[partners[turn % len(partners)]]
        if is_judged and answer == pairs.answers[row]:
            shares[row] = 1
        else:
            expected[row] = answer
    cases = sample.rows.reset_index(drop=True).drop(columns=list(FROM_GRADING), errors="ignore").iloc[list(expected)]
    return cases.assign(expected=list(expected.values()), score=np.nan, error=None, judge_cost_usd=0.0), shares
