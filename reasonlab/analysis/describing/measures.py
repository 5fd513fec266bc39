"""Any measure of each setting, and the parts of its tokens and time: the numbers that the plots draw."""

from typing import NamedTuple

import numpy as np

from reasonlab.analysis.describing.agreeing import agreement_per_run
from reasonlab.analysis.describing.text import TRACE_MEASURES, trace_measures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Mask, amount_interval, score_interval, t_interval
from reasonlab.errors import InputError
from reasonlab.runs.budgets import BUDGET

SHARES = ("score", "agreement")


class Measured(NamedTuple):
    """A mean and interval per setting. `stands_in_for` is `cost` or `depth` where the real thing is missing."""

    name: str
    stands_in_for: str | None
    mean: Floats
    low: Floats
    high: Floats

    def only(self, groups: Mask) -> "Measured":
        return self._replace(mean=self.mean[groups], low=self.low[groups], high=self.high[groups])


def measure(sample: Sample, asked: str) -> Measured:
    sample.require()
    if asked == "cost":
        sample.require_cost()
    name = {"cost": sample.cost_measure, "depth": sample.depth_measure}.get(asked, asked)
    if name == BUDGET:
        return _budgets(sample)
    values = _values(sample, name)
    stands_in = name not in (asked, {"cost": "cost_usd", "depth": "reasoning_tokens"}.get(asked))
    found = sample.moments(values)
    if name in SHARES:
        low, high = score_interval(found)
    elif (values < 0).any():
        low, high = t_interval(found)
    else:
        low, high = amount_interval(found)
    return Measured(name, asked if stands_in else None, found.mean, low, high)


def token_parts(sample: Sample) -> dict[str, Floats]:
    sample.require("output_tokens")
    output = sample.values("output_tokens")
    reasoning = np.minimum(sample.values("reasoning_tokens"), output)
    parts = {
        "input": sample.values("input_tokens"),
        "reasoning": reasoning,
        "answer": output - reasoning,
        "output, split unknown": np.where(np.isnan(reasoning), output, 0),
    }
    return _means(sample, parts, known=~np.isnan(output))


def latency_parts(sample: Sample) -> dict[str, Floats]:
    sample.require("latency_s")
    total = sample.values("latency_s")
    first_text = np.minimum(sample.values("first_token_s"), total)
    # A streamed run whose answer never began was thinking to the end.
    first_answer = np.maximum(np.fmin(sample.values("first_answer_s"), total), first_text)
    parts = {
        "waiting": first_text,
        "thinking": first_answer - first_text,
        "answering": total - first_answer,
        "split unknown": np.where(np.isnan(first_text), total, 0),
    }
    return _means(sample, parts, known=~np.isnan(total))


def _means(sample: Sample, parts: dict[str, Floats], known: Mask) -> dict[str, Floats]:
    """Over the same runs, so that the parts add up to the mean of the whole."""
    return {name: sample.moments(np.where(known, np.nan_to_num(part), np.nan)).mean for name, part in parts.items()}


def _budgets(sample: Sample) -> Measured:
    """A budget is set, not measured, so it has no interval. `off` is a budget of 0."""
    if not any(setting.thinking_budget for setting in sample.settings):
        raise InputError("No run was sent a thinking budget. Give sweep budgets=[...].")
    budgets = np.array([0 if each.effort == "off" else each.thinking_budget for each in sample.settings], dtype=float)
    return Measured(BUDGET, None, budgets, budgets, budgets)


def _values(sample: Sample, name: str) -> Floats:
    if name in sample.rows or name not in ("agreement", *TRACE_MEASURES):
        sample.require(name)
        return sample.values(name)
    values = agreement_per_run(sample) if name == "agreement" else trace_measures(sample)[name]
    if np.isnan(values).all():
        needs = "two settings, and no prose" if name == "agreement" else "reasoning text that is `full`"
        raise InputError(f"{name!r} is unknown for every run: it needs {needs}.")
    return values
