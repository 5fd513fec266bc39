"""One row per setting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.comparability import GRADED_APART, PRICED_APART, Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.price_basis import price_basis_remarks
from reasonlab.analysis.samples.ranking import unranked_reasons
from reasonlab.analysis.samples.reference import AGREEMENT, rests_on_agreement
from reasonlab.analysis.samples.reviewed import UPPER_BOUND, has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unfair_zeros import CUT_OFF, CutOff
from reasonlab.analysis.stats.intervals import Floats, Mask, amount_interval, divide, score_interval
from reasonlab.analysis.stats.weighting import weighted_quantile
from reasonlab.display.wording import notes
from reasonlab.errors import InputError
from reasonlab.runs.served import other_models
from reasonlab.runs.setting import KEYS
from reasonlab.runs.transcript import step_counts

TOKENS = ("input_tokens", "reasoning_tokens", "answer_tokens", "output_tokens")
LACKS_TASKS = "measured on only some of the tasks, which may be the easier ones"
FAILED = "some runs failed"
PARTIAL = "a partial table: some calls were skipped"


def summarize(runs: pd.DataFrame, by: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Summarise each setting: its score, and its cost, tokens and latency per call, with 95% confidence intervals.

    Repeats are averaged within a task first, and each setting is measured on its own tasks.

    Args:
        runs: A runs table. It needs `task`, `model` and `effort`.
        by: A column, or a list of columns, that splits each setting further, such as "difficulty".

    Returns:
        A row per setting. `n` counts its runs and `tasks` its tasks. `score`, `cost_usd`, the token counts and
        `latency_s` are means, and `_low` and `_high` are the ends of an interval. `failure_rate` is the share of runs
        whose call, grader or tool failed, and `score_with_failures` counts those as wrong. `unranked` says why a row
        cannot be compared with the others, and `note` what else to know, such as that a token limit cut many runs off.
        What was not measured is NaN. `server` and `thinking_budget` come last, where the runs record them.

    Example:
        summary = rl.summarize(rl.example("arithmetic"), by="difficulty")
        summary[["model", "effort", "difficulty", "score", "score_low", "score_high"]]
    """
    if isinstance(by, str):
        by = [by]
    columns = [] if by is None else list(dict.fromkeys(by))
    return summary_of(Sample(runs, [name for name in columns if name not in KEYS]))


def summary_of(sample: Sample) -> pd.DataFrame:
    score, cost = sample.moments("score"), sample.moments("cost_usd")
    n = np.bincount(sample.group, minlength=sample.size)
    columns: dict[str, Any] = {"n": n, "tasks": sample.tasks_in_group(), "score": score.mean}
    columns["score_low"], columns["score_high"] = score_interval(score)
    failures = Failures(sample)
    columns["score_with_failures"] = failures.as_wrong.moments("score").mean if failures else score.mean
    columns["failure_rate"] = failures.rates.moments("score").mean if failures else np.where(n > 0, 0.0, np.nan)
    for status in ("truncated", "empty", "refused", "invalid"):
        columns[f"{status}_rate"] = rate(sample, status)
    columns["cost_usd"] = cost.mean
    columns["cost_low"], columns["cost_high"] = amount_interval(cost)
    graded_cost = np.where(np.isnan(sample.values("score")), np.nan, sample.values("cost_usd"))
    columns["cost_per_correct"] = divide(sample.moments(graded_cost).mean, score.mean)
    columns |= {name: sample.moments(name).mean for name in TOKENS}
    columns["depth"] = columns[sample.depth_measure]
    columns["latency_s"] = sample.moments("latency_s").mean
    columns["latency_median_s"], columns["latency_p95_s"] = (latency_quantile(sample, q) for q in (0.5, 0.95))
    if counts := step_counts(sample.rows):
        columns |= {name: sample.moments(name).mean for name in counts}
        columns["max_steps_rate"] = rate(sample, "max_steps")
    for name, status in (("errors", "error"), ("unsupported", "unsupported"), ("skipped", "skipped")):
        columns[name] = sample.count_uncounted(status)
    columns["unranked"] = unranked_reasons(sample)
    remarks = {remark: applies & (n > 0) for remark, applies in _remarks(sample).items()}
    remarks[PARTIAL] = sample.is_partial()
    columns["note"] = notes(sample.size, {FAILED: failures.count > 0} | remarks)
    if taken := [name for name in sample.keys if name in columns]:
        raise InputError(f"Cannot split by {taken[0]!r}, which is a column of the summary. Copy it to another name.")
    details = sample.details.drop(columns=sample.keys.columns, errors="ignore")
    return pd.concat([sample.keys, pd.DataFrame(columns), details], axis=1)


def rate(sample: Sample, status: str) -> Floats:
    return sample.moments(sample.where("status", status) * (1.0 if sample.has_status else np.nan)).mean


def latency_quantile(sample: Sample, quantile: float) -> Floats:
    """Over calls, not tasks: it is each call that somebody waits for."""
    seconds = pd.Series(sample.values("latency_s")).dropna()
    by_group = seconds.groupby(sample.group[seconds.index])
    if sample.task_calls is None:
        latency = by_group.quantile(quantile)
    else:
        calls = sample.task_calls[sample.task]
        latency = by_group.agg(lambda own: weighted_quantile(own.to_numpy(), calls[own.index], quantile))
    return latency.reindex(range(sample.size)).to_numpy(dtype=float)


def reasoned_while_off(sample: Sample) -> Mask:
    reasoned = (sample.values("reasoning_tokens") > 0) | sample.where("reasoning_kind", "full", "summary", "hidden")
    return (sample.count(reasoned) > 0) & (sample.keys["effort"] == "off").to_numpy()


def free_runs(sample: Sample) -> Mask:
    """Those with a cost of 0, unless they are known to have generated nothing."""
    free: Mask = (sample.values("cost_usd") == 0) & (sample.values("output_tokens") != 0)
    return free


def cost_remarks(sample: Sample) -> dict[str, Mask]:
    cost = sample.values("cost_usd")
    priced, unpriced = sample.count(~np.isnan(cost)) > 0, sample.count(np.isnan(cost)) > 0
    return {
        "assumed prices": sample.count(sample.where("cost_source", "assumed")) > 0,
        PRICED_APART: Comparability(sample).priced_apart,
        "runs of unknown cost left out of the mean cost": priced & unpriced,
        "some runs are recorded as free": sample.count(free_runs(sample)) > 0,
    }


def other_model_remarks(sample: Sample) -> dict[str, Mask]:
    others = other_models(sample.rows)
    return {
        f"answered by {name}": sample.count(others.isin([name]).to_numpy()) > 0 for name in others.dropna().unique()
    }


def _remarks(sample: Sample) -> dict[str, Mask]:
    ungraded = np.isnan(sample.values("score"))
    return {
        AGREEMENT: rests_on_agreement(sample),
        UPPER_BOUND: has_upper_bound(sample),
        **other_model_remarks(sample),
        "some answers were in the wrong form, and score 0": sample.count(sample.where("status", "invalid")) > 0,
        "estimated token counts": sample.count(sample.where("tokens_source", "estimated")) > 0,
        **cost_remarks(sample),
        **price_basis_remarks(sample),
        CUT_OFF: CutOff(sample).is_notable & sample.has("score"),
        "ungraded runs left out of the score": (sample.count(ungraded) > 0) & (sample.count(~ungraded) > 0),
        "depth is output tokens": np.array(sample.depth_measure == "output_tokens" and sample.has("output_tokens")),
        "reasoned while off": reasoned_while_off(sample),
        GRADED_APART: Comparability(sample).graded_apart,
        LACKS_TASKS: sample.lacks_tasks(),
        "one prompt: intervals are from its repeats": sample.from_repeats,
    }
