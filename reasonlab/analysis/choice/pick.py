"""Choose a setting: the best buy if errors have a price, and otherwise the cheapest that is good enough."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.evidence import Evidence, Field
from reasonlab.analysis.choice.limits import Eligible, check_dollars, check_share, has_prices
from reasonlab.analysis.choice.measured import as_measured
from reasonlab.analysis.choice.ranges import in_words
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.choice.rule import choose
from reasonlab.analysis.choice.standing import standing_of
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.contrasts import Contrast
from reasonlab.runs.setting import SettingLike


def recommend(
    runs: pd.DataFrame,
    *,
    error_cost: float | None = None,
    calls: float | None = None,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    baseline: SettingLike | None = None,
) -> Recommendation:
    """Choose the setting to pay for.

    With `error_cost`, that is the one with the lowest total cost: its bill plus the cost of its errors. A failed call
    counts as an error. Without it, it is the cheapest whose mean score is within `margin` of the best, and the answer
    opens with the error costs at which each setting would be the best buy.

    Args:
        runs: A runs table with scores. `error_cost` needs prices too. Otherwise seconds or tokens can stand in.
        error_cost: The dollars that one wrong answer costs you. A score of 0.75 is a quarter of an error.
        calls: Your calls a month, to go with `error_cost`. By default amounts are for one call, or for the calls a
            month that a replay stands for.
        margin: The loss of score that you accept for a saving, from 0 to 1. 0.05 is 5 points. It plays no part with
            `error_cost`.
        min_score: Settings that score under this are set aside first.
        max_latency: Settings whose 95th-percentile latency is over this many seconds are set aside first.
        baseline: The setting that the saving is measured against, as `(model, effort)` or
            `(model, effort, variant)`. By default it is the one with the best score.

    Returns:
        A `Recommendation`, which prints as a few sentences. It opens with a warning in place of advice where the pick
        should not be followed: for example, if it depends on runs that failed, or if there are under three tasks.

    Example:
        >>> pick = rl.recommend(rl.example("simpleqa"), error_cost=0.02, calls=100_000)
        >>> pick.model, round(pick.total_cost, -1)
        ('gemini-3-flash-preview', 1080.0)
    """
    check_share("margin", margin)
    check_dollars(error_cost, calls)
    if error_cost is None:
        return recommendation_of(Sample(runs), margin, min_score, max_latency, baseline)
    return Decider(Sample(runs), min_score, max_latency, baseline, margin=margin).at(error_cost, calls)


def recommendation_of(
    sample: Sample,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    baseline: SettingLike | None = None,
    *,
    stopped: bool = False,
) -> Recommendation:
    """By the margin. `stopped` says that the work was cut short, whether or not the table shows it."""
    check_share("margin", margin)
    eligible = Eligible.of(sample, min_score, max_latency)
    evidence, failures = Evidence.of(sample, margin, min_score, max_latency), Failures(sample)
    choice = choose(sample, evidence.changes, eligible.allowed, margin)
    pick = choice.pick
    found = as_measured(evidence, failures, eligible, pick, choice.best, baseline)

    costs = sample.weighted_grid(sample.cost_measure)
    cheaper = Contrast.of(costs[pick], costs, paired=sample.paired).difference().mean < 0
    # The few runs from before a task's prompt was corrected are no rival to rule out.
    is_open = ~eligible.ranked & eligible.fast & (evidence.changes.n[pick] > 0) & ~sample.is_outdated()
    field = Field(eligible.rivals, np.flatnonzero(is_open), cheaper)
    standing = standing_of(evidence, failures, choice, field, stopped=stopped)
    doubts = standing.doubts
    return replace(
        found,
        settled=not doubts,
        alerts=(*found.alerts, *standing.alerts),
        more_tasks=_more_tasks(max((doubt.more_tasks for doubt in doubts), default=0), settled=not doubts),
        _certainty=evidence.certainty(pick, doubts, any_cheaper=bool(cheaper[eligible.rivals].any())),
        _warning=standing.warning,
        _is_provisional=standing.is_provisional,
        _ranges="" if standing.warning else _ranges(evidence, eligible),
    )


def _ranges(evidence: Evidence, eligible: Eligible) -> str:
    sample = evidence.sample
    if not has_prices(sample) or len(eligible.allowed) == 1:
        return ""
    return in_words(sample, Decider(sample, evidence.min_score, evidence.max_latency).ranges, eligible.allowed)


def _more_tasks(needed: float, *, settled: bool) -> int | None:
    if 0 < needed < math.inf:
        return int(needed)
    return 0 if settled else None
