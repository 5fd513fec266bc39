"""Choose the cheapest setting that is good enough."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.caveats import caveats
from reasonlab.analysis.choice.evidence import Evidence, Field
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.choice.rule import choose
from reasonlab.analysis.choice.standing import standing_of
from reasonlab.analysis.describing.summary import latency_quantile
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import require_ranked, unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.contrasts import Contrast, all_differences
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask
from reasonlab.display.wording import amount
from reasonlab.errors import InputError
from reasonlab.runs.setting import SettingLike


def recommend(
    runs: pd.DataFrame,
    *,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    baseline: SettingLike | None = None,
) -> Recommendation:
    """Choose the cheapest setting whose mean score is within `margin` of the best, on the tasks that they share.

    Args:
        runs: A runs table with scores. Without prices, seconds or tokens stand in for cost.
        margin: The loss of score that you accept for a saving, from 0 to 1. 0.05 is 5 points.
        min_score: Settings that score under this are set aside first.
        max_latency: Settings whose 95th-percentile latency is over this many seconds are set aside first.
        baseline: The setting that the saving is measured against, as `(model, effort)` or
            `(model, effort, variant)`. By default it is the one with the best score.

    Returns:
        A `Recommendation`, which prints as a few sentences. Its `settled` says whether the runs establish the
        choice. It opens with a warning in place of advice where the pick should not be followed: for example, if it
        does not hold with failed runs counted as wrong, or if there are under three tasks.

    Example:
        >>> pick = rl.recommend(rl.example("nonobench"), margin=0.05)
        >>> pick.model, pick.effort, pick.settled
        ('gemini-3-pro-preview', 'high', False)
    """
    return recommendation_of(Sample(runs), margin, min_score, max_latency, baseline)


def recommendation_of(
    sample: Sample,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    baseline: SettingLike | None = None,
    *,
    stopped: bool = False,
) -> Recommendation:
    """`stopped` says that the work was cut short, whether or not the table shows it."""
    check_share("margin", margin)
    sample.require("score")
    sample.require_cost()
    require_ranked(sample, reasons := unranked_reasons(sample))
    scores, costs = sample.moments("score"), sample.grid(sample.cost_measure)
    changes = all_differences(sample.grid("score"), paired=sample.paired)
    ranked = np.array([not reason for reason in reasons])
    fast = _fast_enough(sample, ranked, max_latency)
    rivals = np.flatnonzero(ranked & fast)
    allowed = _high_enough(sample, rivals, scores.mean, min_score, max_latency)
    choice = choose(sample, changes, allowed, margin)
    pick, best = choice.pick, choice.best
    against = best if baseline is None else sample.find(baseline)
    if not changes.n[pick, against]:
        raise InputError(f"The baseline {sample.settings[against]} has no shared task with {sample.settings[pick]}.")

    cheaper = Contrast.of(costs[pick], costs, paired=sample.paired).difference().mean < 0
    # The few runs from before a task's prompt was corrected are no rival to rule out.
    unranked = np.flatnonzero(~ranked & fast & (changes.n[pick] > 0) & ~sample.is_outdated())
    evidence = Evidence(sample, scores, changes, margin, min_score, max_latency)
    failures, field = Failures(sample), Field(rivals, unranked, cheaper)
    standing = standing_of(evidence, failures, choice, field, stopped=stopped)
    doubts = standing.doubts
    needed = max((doubt.more_tasks for doubt in doubts), default=0)
    score_low, score_high = map(float, intervals.score_interval(scores.at(pick)))
    change = changes.at((pick, against))
    change_low, change_high = map(float, intervals.score_change_interval(change)) if pick != against else (0.0, 0.0)
    spent = Contrast.of(costs[against], costs[pick], paired=sample.paired)
    saving, saving_low, saving_high = _saving(spent) if pick != against else (0.0, 0.0, 0.0)
    return Recommendation(
        *sample.settings[pick],
        score=float(scores.mean[pick]),
        score_low=score_low,
        score_high=score_high,
        cost=float(np.nanmean(costs[pick])),
        cost_measure=sample.cost_measure,
        best=sample.settings[best],
        baseline=sample.settings[against],
        _setting=sample.settings[pick],
        saving=saving,
        saving_low=saving_low,
        saving_high=saving_high,
        score_change=float(change.mean),
        score_change_low=change_low,
        score_change_high=change_high,
        margin=margin,
        settled=not doubts,
        more_tasks=_more_tasks(needed, settled=not doubts),
        unranked={setting: why for setting, why in zip(sample.settings, reasons, strict=True) if why},
        alerts=tuple(alerts(sample, failures)),
        caveats=tuple(caveats(evidence, pick, against, ranked, too_slow=ranked & ~fast)),
        _certainty=evidence.certainty(pick, doubts, any_cheaper=bool(cheaper[rivals].any())),
        _warning=standing.warning,
        _is_provisional=standing.is_provisional,
        _score_with_failures=float(failures.as_wrong.moments("score").mean[pick]) if failures.count[pick] else None,
        _unit=sample.unit_name,
        _rivals=len(rivals),
        _left_out=len(np.unique(sample.group)) > len(rivals),
        _units=int(scores.n[pick]),
    )


def check_share(name: str, value: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value <= 1:
        raise InputError(f"`{name}` is on the scale of scores, from 0 to 1 (0.05 is 5 points), not {value!r}.")


def _fast_enough(sample: Sample, ranked: Mask, max_latency: float | None) -> Mask:
    if max_latency is None:
        return np.ones(sample.size, dtype=bool)
    if not isinstance(max_latency, Real) or not max_latency > 0:
        raise InputError(f"`max_latency` is a number of seconds above 0, not {max_latency!r}.")
    sample.require("latency_s")
    latency = latency_quantile(sample, 0.95)
    if not (latency[ranked] <= max_latency).any():
        fastest = np.argsort(np.where(ranked, latency, np.nan))[0]
        raise InputError(
            f"No setting meets max_latency={max_latency:g}. The fastest, {sample.settings[fastest]}, "
            f"takes {amount(latency[fastest], 'latency_s')} at the 95th percentile."
        )
    return np.less_equal(latency, float(max_latency))


def _high_enough(
    sample: Sample, groups: Integers, scores: Floats, min_score: float | None, max_latency: float | None
) -> Integers:
    if min_score is None:
        return groups
    check_share("min_score", min_score)
    if not len(passed := groups[scores[groups] >= min_score - ROUNDING]):
        best, within = groups[scores[groups].argmax()], "" if max_latency is None else " within max_latency"
        raise InputError(
            f"No setting{within} meets min_score={min_score:g}. "
            f"The best, {sample.settings[best]}, scores {scores[best]:.2f}."
        )
    return passed


def _more_tasks(needed: float, *, settled: bool) -> int | None:
    if 0 < needed < math.inf:
        return int(needed)
    return 0 if settled else None


def _saving(spent: Contrast) -> tuple[float, float, float]:
    """Of `b` against `a`. Anything paid is infinitely more than nothing."""
    baseline, pick = (float(intervals.moments(costs).mean) for costs in (spent.a, spent.b))
    ratio_to_nothing = math.inf if pick else 1
    ratio = pick / baseline if baseline else ratio_to_nothing
    low, high = intervals.ratio_of_means_interval(spent.log_ratio())
    return 1 - ratio, float(1 - high), float(1 - low)
