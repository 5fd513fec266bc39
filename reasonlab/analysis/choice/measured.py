"""What was measured of a pick and of its baseline, whichever rule chose it."""

import math

import numpy as np

from reasonlab.analysis.choice.caveats import caveats
from reasonlab.analysis.choice.evidence import Evidence
from reasonlab.analysis.choice.limits import Eligible
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.contrasts import Contrast
from reasonlab.errors import InputError
from reasonlab.runs.setting import SettingLike


def as_measured(
    evidence: Evidence, failures: Failures, eligible: Eligible, pick: int, best: int, baseline: SettingLike | None
) -> Recommendation:
    """A recommendation of `pick` that is not settled. The caller adds how sure it is."""
    sample, scores, changes = evidence.sample, evidence.scores, evidence.changes
    against = best if baseline is None else sample.find(baseline)
    if not changes.n[pick, against]:
        raise InputError(f"The baseline {sample.settings[against]} has no shared task with {sample.settings[pick]}.")
    costs = sample.weighted_grid(sample.cost_measure)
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
        margin=evidence.margin,
        settled=False,
        more_tasks=None,
        unranked={setting: why for setting, why in zip(sample.settings, eligible.reasons, strict=True) if why},
        alerts=tuple(alerts(sample, failures)),
        caveats=tuple(caveats(evidence, pick, against, eligible.ranked, too_slow=eligible.ranked & ~eligible.fast)),
        _score_with_failures=float(failures.as_wrong.moments("score").mean[pick]) if failures.count[pick] else None,
        _unit=sample.unit_name,
        _rivals=len(eligible.rivals),
        _left_out=len(np.unique(sample.group)) > len(eligible.rivals),
        _units=int(scores.n[pick]),
    )


def _saving(spent: Contrast) -> tuple[float, float, float]:
    """Of `b` against `a`. Anything paid is infinitely more than nothing."""
    baseline, pick = (float(intervals.moments(costs).mean) for costs in (spent.a, spent.b))
    ratio_to_nothing = math.inf if pick else 1
    ratio = pick / baseline if baseline else ratio_to_nothing
    low, high = intervals.ratio_of_means_interval(spent.log_ratio())
    return 1 - ratio, float(1 - high), float(1 - low)
