"""Two settings, task by task."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.summary import PARTIAL, other_model_remarks
from reasonlab.analysis.samples.comparability import GRADED_APART, PRICED_APART, Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.reference import AGREEMENT, rests_on_agreement, unscored_references, why_unscored
from reasonlab.analysis.samples.reviewed import has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unfair_zeros import CutOff
from reasonlab.analysis.samples.unsure import UNSURE, Unsure
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.contrasts import OPEN, SAME_AMOUNT, SAME_SCORE, Contrast, more_tasks, verdict, within
from reasonlab.analysis.stats.intervals import Interval, Mask, Moments
from reasonlab.analysis.stats.weighting import weighted
from reasonlab.display.wording import notes
from reasonlab.errors import InputError, notify
from reasonlab.runs.setting import SettingLike
from reasonlab.runs.transcript import step_counts

MEASURES = ("score", "cost_usd", "reasoning_tokens", "output_tokens", "latency_s")
COLUMNS = ["a", "b", "difference", "low", "high", "ratio", "ratio_low", "ratio_high", "verdict"]
NOT_COMPARABLE = "not comparable"
DEPENDS_ON_FAILURES = "depends on failures"
ONLY_DIFFERENCE = "the difference is measured, but a and b are upper bounds"
DEPENDS_ON_UNSURE = "depends on unsure scores"


def compare(runs: pd.DataFrame, a: SettingLike, b: SettingLike) -> pd.DataFrame:
    """Compare two settings on the tasks that they share.

    Args:
        runs: A runs table that has both settings.
        a: The setting to start from, as `(model, effort)` or `(model, effort, variant)`.
        b: The setting to compare with it, in the same form.

    Returns:
        A row per measure, such as `score` or `cost_usd`. `difference` is b - a and `ratio` is b / a, each with a
        95% interval. `verdict` is `b higher` or `b lower` where the interval shows a change. Otherwise it is
        `no measurable effect` (within 5 points of score, or a ratio within 0.8-1.25) or `too few runs`; then
        `more_tasks` is about how many more would settle it. It is `not comparable` where the two were not graded or
        priced alike. `dropped` counts the tasks that only one of the two has.

        If a call, a grader or a tool failed, the first rows are `failure_rate` and `score_with_failures`, which counts
        those runs as wrong. The verdict on `score` is `depends on failures` if those runs could change it.
        It is `depends on unsure scores` if the grader's guesses could, and `note` shows how to settle them.

    Example:
        >>> change = rl.compare(rl.example("gpt-oss-mmlu"), ("gpt-oss-20b", "low"), ("gpt-oss-20b", "high"))
        >>> change.loc["reasoning_tokens", "verdict"]
        'b higher'
    """
    sample = Sample(runs)
    sample.require()
    pair = [sample.find(a), sample.find(b)]
    first, second = (sample.settings[group] for group in pair)
    if first == second:
        raise InputError(f"Both settings are {first}. Name two different ones.")
    ran = ~np.isnan(sample.grid(np.zeros(len(sample.rows)))[pair])
    failures = Failures(sample)
    of_failures = _failure_rows(sample, failures, pair)
    if not of_failures and not (ran.all(axis=0).any() if sample.paired else ran.any(axis=1).all()):
        done = sample.tasks_in_group()[pair]
        raise InputError(f"{first} and {second} have no shared task: they completed {done[0]} and {done[1]}.")
    counts = [name for name in step_counts(sample.rows) if name in ("steps", "tool_calls")]
    rows = {name: row for name in (*MEASURES, *counts) if (row := _row(sample, pair, name))}
    for name, row in rows.items():
        row["note"] = "; ".join(filter(None, (row.get("note"), _note(sample, pair, name))))
    if "score" in rows and of_failures and _depends_on_failures(rows["score"], failures, pair):
        rows["score"] |= {"verdict": DEPENDS_ON_FAILURES, "more_tasks": None}
    if "score" in rows and _depends_on_unsure(sample, pair):
        rows["score"]["note"] = f"{UNSURE}; {rows['score']['note']}".removesuffix("; ")
        if rows["score"]["verdict"] != OPEN:
            rows["score"] |= {"verdict": DEPENDS_ON_UNSURE, "more_tasks": None}
    if unscored := [sample.settings[group] for group in unscored_references(sample) if group in pair]:
        notify(f"The score is left out. {why_unscored(unscored[0])}")
    rows = of_failures | rows
    if not rows:
        raise InputError(f"{first} and {second} share no measure. Expected one of: {', '.join(MEASURES)}.")
    comparability = Comparability(sample, pair)
    for name, is_apart, why in (
        ("score", comparability.graded_apart, GRADED_APART),
        ("score_with_failures", comparability.graded_apart, GRADED_APART),
        ("cost_usd", comparability.priced_apart, PRICED_APART),
    ):
        if name in rows and is_apart.any():
            note = f"{why}; {rows[name]['note']}".removesuffix("; ")
            rows[name] |= {"verdict": NOT_COMPARABLE, "more_tasks": None, "note": note}
    table = pd.DataFrame(rows.values(), index=list(rows), columns=[*COLUMNS, "tasks", "dropped", "more_tasks", "note"])
    return table.astype({"more_tasks": "Int64"}).rename_axis("measure")


def _failure_rows(sample: Sample, failures: Failures, pair: list[int]) -> dict[str, dict[str, Any]]:
    if not failures.count[pair].any():
        return {}
    recounts = {"failure_rate": failures.rates, "score_with_failures": failures.as_wrong}
    rows = {name: _row(recounted, pair, "score") for name, recounted in recounts.items()}
    return {name: row | {"note": _note(sample, pair, name)} for name, row in rows.items() if row}


def _depends_on_failures(score: dict[str, Any], failures: Failures, pair: list[int]) -> bool:
    """Whether a verdict on the score would be another with the failed runs counted as wrong, or left out."""
    verdicts = {_row(recounted, pair, "score").get("verdict") for recounted in (failures.as_wrong, failures.left_out)}
    return bool(score["verdict"] != OPEN and verdicts != {score["verdict"]})


def _depends_on_unsure(sample: Sample, pair: list[int]) -> bool:
    """Whether the verdict on the score would be another with the unsure runs going the way of either setting."""
    unsure = Unsure(sample)
    if not unsure.count[pair].any():
        return False
    recounts = [sample, *(sample.rescored(unsure.scores(right=[group])) for group in pair)]
    return len({_row(recounted, pair, "score").get("verdict") for recounted in recounts}) > 1


def _row(sample: Sample, pair: list[int], measure: str) -> dict[str, Any]:
    shared = Contrast.of(*sample.grid(measure)[pair], paired=sample.paired)
    contrast = shared._replace(a=weighted(shared.a, sample.weights), b=weighted(shared.b, sample.weights))
    change = contrast.difference()
    if not (tasks := int(change.n)):
        return {}
    a, b = float(np.nanmean(contrast.a)), float(np.nanmean(contrast.b))
    row: dict[str, Any] = {"a": a, "b": b, "difference": float(change.mean), "tasks": tasks}
    row["dropped"] = (_tasks_of_either(sample, pair) - tasks) * sample.paired
    if measure == "score":
        row["low"], row["high"] = map(float, intervals.score_change_interval(change))
        return row | _judged(change, intervals.score_change_interval, SAME_SCORE, no_change=0)
    row["low"], row["high"] = map(float, intervals.t_interval(change))
    row["ratio"] = float(intervals.divide(b, a))
    log_ratio = contrast.log_ratio()
    if np.isnan(log_ratio.mean):  # one side is all zero, as the reasoning of `off` is
        return row | _judged(change, intervals.t_interval, (0, 0), no_change=0)
    row["ratio_low"], row["ratio_high"] = map(float, intervals.ratio_of_means_interval(log_ratio))
    row |= _judged(log_ratio, intervals.ratio_of_means_interval, SAME_AMOUNT, no_change=1)
    if (row["low"] <= 0 <= row["high"]) != (row["ratio_low"] <= 1 <= row["ratio_high"]):
        row["note"] = "the verdict is the ratio's"
    return row


def _tasks_of_either(sample: Sample, pair: list[int]) -> int:
    return len(np.unique(sample.task[np.isin(sample.group, pair)]))


def _judged(
    observed: Moments, interval_of: Callable[[Moments], Interval], same: tuple[float, float], no_change: float
) -> dict[str, Any]:
    def settles(grown: Moments) -> Mask:
        interval = interval_of(grown)
        return within(interval, same) | (interval.low > no_change) | (interval.high < no_change)

    found = verdict(
        interval_of(observed), float(observed.n), same=same, no_change=no_change, up="b higher", down="b lower"
    )
    return {"verdict": found, "more_tasks": more_tasks(observed, settles) if found == OPEN else 0}


def _note(sample: Sample, pair: list[int], measure: str) -> str:
    def either_has(column: str, value: str) -> Mask:
        return np.array(sample.count(sample.where(column, value))[pair].any())

    is_cut_off = sample.count(CutOff(sample).runs)[pair].any()
    tried = sample.tasks_tried()[pair]
    remarks = {
        ONLY_DIFFERENCE: np.array(has_upper_bound(sample)[pair].any() and measure.startswith("score")),
        AGREEMENT: np.array(rests_on_agreement(sample)[pair].any() and measure.startswith("score")),
        **{remark: np.array(applies[pair].any()) for remark, applies in other_model_remarks(sample).items()},
        "assumed prices": either_has("cost_source", "assumed") & (measure == "cost_usd"),
        "estimated token counts": either_has("tokens_source", "estimated") & measure.endswith("tokens"),
        "some runs were truncated": np.array(is_cut_off),
        "some runs ran out of steps": either_has("status", "max_steps"),
        PARTIAL: np.array(sample.is_partial()[pair].any()),
        "the two have not run the same tasks": np.array(tried.min() < max(tried.max(), _tasks_of_either(sample, pair))),
        "one prompt: the counts are of its repeats": sample.from_repeats[:1],
    }
    return notes(1, remarks)[0]
