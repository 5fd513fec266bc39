"""Choose the cheapest setting that is good enough."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from reasonlab.analysis import intervals
from reasonlab.analysis.evidence import Evidence
from reasonlab.analysis.intervals import ROUNDING, Floats, Integers, Moments
from reasonlab.analysis.ranking import require_ranked, unranked_reasons
from reasonlab.analysis.recommendation import Recommendation
from reasonlab.analysis.sample import Sample
from reasonlab.analysis.setting import SettingLike
from reasonlab.analysis.summary import cost_remarks, latency_quantile, rate
from reasonlab.analysis.wording import amount, listing, plural
from reasonlab.runs.errors import InputError


def recommend(
    runs: pd.DataFrame,
    *,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    baseline: SettingLike | None = None,
) -> Recommendation:
    """The cheapest setting whose mean score is within `margin` of the best, on the tasks that they share.

    Settings that score under `min_score`, or whose 95th-percentile latency is over `max_latency` seconds,
    are set aside first. The saving is against `baseline`, else against the best. Without prices,
    seconds or tokens stand in for cost.

    >>> runs = pd.DataFrame({"task": list(range(80)) * 2, "model": "m", "effort": ["low"] * 80 + ["high"] * 80})
    >>> pick = recommend(runs.assign(score=1, cost_usd=[0.01] * 80 + [0.04] * 80))
    >>> pick.sentences()[0], pick.settled
    ('Use m at low: 75% cheaper than high, the same score (95%: -3 to +3).', True)
    """
    return recommendation_of(Sample(runs), margin, min_score, max_latency, baseline)


def recommendation_of(
    sample: Sample,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    baseline: SettingLike | None = None,
) -> Recommendation:
    check_share("margin", margin)
    sample.require("score")
    sample.require_cost()
    require_ranked(sample, reasons := unranked_reasons(sample))
    scores, costs = sample.moments("score"), sample.grid(sample.cost_measure)
    changes, mean_cost = intervals.paired_moments(sample.grid("score")), intervals.moments(costs).mean

    rivals = _fast_enough(sample, np.flatnonzero([not reason for reason in reasons]), max_latency)
    allowed = _high_enough(sample, rivals, scores.mean, min_score)
    best = leader(changes, allowed, tie_break=_comparable_costs(costs, allowed))
    close = allowed[changes.mean[allowed, best] >= -margin - ROUNDING]
    pick = int(close[_comparable_costs(costs, close)[close].argmin()])
    against = best if baseline is None else sample.find(baseline)
    if not changes.n[pick, against]:
        raise InputError(f"The baseline {sample.settings[against]} has no shared task with {sample.settings[pick]}.")

    cheaper = rivals[mean_cost[rivals] < mean_cost[pick]]
    doubts = Evidence(sample, scores, changes, margin, min_score).doubts(pick, best, rivals, cheaper)
    needed = max((doubt.more_tasks for doubt in doubts), default=0)
    score_low, score_high = map(float, intervals.score_interval(scores.at(pick)))
    change = changes.at((pick, against))
    change_low, change_high = map(float, intervals.score_change_interval(change)) if pick != against else (0.0, 0.0)
    saving, saving_low, saving_high = _saving(costs[pick], costs[against]) if pick != against else (0.0, 0.0, 0.0)
    return Recommendation(
        *sample.settings[pick],
        score=float(scores.mean[pick]),
        score_low=score_low,
        score_high=score_high,
        cost=float(mean_cost[pick]),
        cost_measure=sample.cost_measure,
        best=sample.settings[best],
        baseline=sample.settings[against],
        saving=saving,
        saving_low=saving_low,
        saving_high=saving_high,
        score_change=float(change.mean),
        score_change_low=change_low,
        score_change_high=change_high,
        margin=margin,
        settled=not doubts,
        more_tasks=None if math.isinf(needed) else int(needed),
        unranked={setting: why for setting, why in zip(sample.settings, reasons, strict=True) if why},
        caveats=tuple(_caveats(sample, pick, against, best, scores, changes, reasons)),
        _doubts=tuple(doubt.words for doubt in doubts),
        _unit=sample.unit_name,
        _alone=len(rivals) == 1,
        _units=int(scores.n[pick]),
    )


def leader(changes: Moments, among: Integers, tie_break: Floats) -> int:
    """The setting furthest ahead of the others on shared tasks, so that skipping hard tasks gains nothing."""
    lead = intervals.moments(changes.mean[np.ix_(among, among)]).mean.round(9)
    return int(among[np.lexsort((tie_break[among], lead))[-1]])


def check_share(name: str, value: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value <= 1:
        raise InputError(f"`{name}` is on the scale of scores, from 0 to 1 (0.05 is 5 points), not {value!r}.")


def _fast_enough(sample: Sample, groups: Integers, max_latency: float | None) -> Integers:
    if max_latency is None:
        return groups
    if not isinstance(max_latency, Real) or not max_latency > 0:
        raise InputError(f"`max_latency` is a number of seconds above 0, not {max_latency!r}.")
    sample.require("latency_s")
    latency = latency_quantile(sample, 0.95)[groups]
    if not (latency <= max_latency).any():
        fastest = np.argsort(latency)[0]
        raise InputError(
            f"No setting meets max_latency={max_latency:g}. The fastest, {sample.settings[groups[fastest]]}, "
            f"takes {amount(latency[fastest], 'latency_s')} at the 95th percentile."
        )
    return groups[latency <= max_latency]


def _high_enough(sample: Sample, groups: Integers, scores: Floats, min_score: float | None) -> Integers:
    if min_score is None:
        return groups
    check_share("min_score", min_score)
    if not len(passed := groups[scores[groups] >= min_score - ROUNDING]):
        best = groups[scores[groups].argmax()]
        raise InputError(
            f"No setting meets min_score={min_score:g}. The best, {sample.settings[best]}, scores {scores[best]:.2f}."
        )
    return passed


def _comparable_costs(costs: Floats, groups: Integers) -> Floats:
    """On the tasks that all these groups have, if those are most: a setting that lost its long runs is not cheap."""
    shared = ~np.isnan(costs[groups]).any(axis=0)
    return intervals.moments(costs[:, shared] if shared.mean() >= 0.5 else costs).mean


def _saving(costs: Floats, baseline_costs: Floats) -> tuple[float, float, float]:
    shared = ~np.isnan(costs + baseline_costs)
    ratio = intervals.divide(costs[shared].sum(), baseline_costs[shared].sum())
    low, high = intervals.ratio_interval(intervals.log_ratio_moments(costs, baseline_costs))
    return float(1 - ratio), float(1 - high), float(1 - low)


def _caveats(
    sample: Sample, pick: int, against: int, best: int, scores: Moments, changes: Moments, reasons: list[str]
) -> list[str]:
    said = []
    if scores.mean[best] == 0:
        said.append("No ranked setting got anything right: check the expected answers and the grader.")
    if sample.cost_measure != "cost_usd":
        stand_in = "seconds" if sample.cost_measure == "latency_s" else "output tokens"
        said.append(f"No run has a price above zero, so {stand_in} stand in for cost.")
    else:
        remarks = [remark for remark, applies in cost_remarks(sample).items() if applies[[pick, against]].any()]
        said += [f"About the costs: {'; '.join(remarks)}."] if remarks else []
    if sample.unit_name == "repeat":
        said.append("All runs are of one prompt, so this speaks of that prompt only.")
    if dropped := scores.n[pick] + scores.n[against] - 2 * changes.n[pick, against]:
        said.append(f"The comparison leaves out {plural(dropped, sample.unit_name)} that only one of the two has.")
    truncated = rate(sample, "truncated")
    for group in dict.fromkeys((pick, against)):
        if truncated[group] > 0:
            said.append(f"The token limit cut off {truncated[group]:.1%} of the runs of {sample.settings[group]}.")
    if errors := int((sample.all_rows["status"] == "error").sum()):
        said.append(f"Failed calls count in no mean: {errors:,} of {len(sample.all_rows):,}.")
    if ahead := [
        sample.settings[group] for group in np.flatnonzero(changes.mean[:, best] > ROUNDING) if reasons[group]
    ]:
        said.append(f"{listing(ahead)} scored higher on shared tasks, but could not be ranked.")
    return said
