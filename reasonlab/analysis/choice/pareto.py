"""The settings that no other beats on both cost and score."""

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.summary import summary_of
from reasonlab.analysis.samples.comparability import Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import describe_unranked, require_ranked, unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import UNSURE, Unsure
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.errors import notify


def frontier(runs: pd.DataFrame) -> pd.DataFrame:
    """List the settings worth considering: those that no other matches on both cost and score and beats on one.

    Args:
        runs: A runs table with scores. Without prices, seconds or tokens stand in for cost, and `note` says so.

    Returns:
        Those settings' rows of `summarize`, cheapest first. Unranked settings are left out, with a notice that
        names them. A setting is beaten only if it is also beaten with failed runs counted as wrong.

    Example:
        rl.frontier(rl.example("nonobench"))[["model", "effort", "score", "cost_usd"]]
    """
    sample = Sample(runs)
    table = summary_of(sample)[on_frontier(sample)].sort_values(sample.cost_measure, kind="stable")
    if any(reasons := unranked_reasons(sample)):
        notify(f"Unranked, so not on the frontier: {describe_unranked(sample, reasons)}.")
    for warning in Comparability(sample).warnings():
        notify(warning)
    if sample.cost_measure != "cost_usd":
        table["note"] = (f"{sample.cost_measure} stands in for cost; " + table["note"]).str.removesuffix("; ")
    if _depends_on_unsure_runs(sample, ranked=np.array([not reason for reason in reasons])):
        table["note"] = (f"{UNSURE}; " + table["note"]).str.removesuffix("; ")
    return table.reset_index(drop=True)


def on_frontier(sample: Sample) -> Mask:
    sample.require("score")
    sample.require_cost()
    require_ranked(sample, reasons := unranked_reasons(sample))
    ranked: Mask = np.array([not reason for reason in reasons])
    cost = sample.moments(sample.cost_measure).mean
    beats = _beats(sample.moments("score").mean, cost)
    if failures := Failures(sample):  # no setting is beaten by one that failed where it answered
        beats &= _beats(failures.as_wrong.moments("score").mean, cost)
    return ranked & ~np.asarray(beats[ranked].any(axis=0))


def _depends_on_unsure_runs(sample: Sample, ranked: Mask) -> bool:
    """Whether some setting is beaten at its worst by a rival at its best, and yet not the other way round."""
    if not (unsure := Unsure(sample)):
        return False
    worst, best = (sample.moments(scores).mean[ranked] for scores in (unsure.worst, unsure.best))
    size, cost = len(worst), sample.moments(sample.cost_measure).mean[ranked]
    beats, is_rival = _beats(np.concatenate([worst, best]), np.tile(cost, 2)), ~np.eye(size, dtype=bool)
    may_be_beaten, must_be = ((each & is_rival).any(axis=0) for each in (beats[size:, :size], beats[:size, size:]))
    return bool((may_be_beaten != must_be).any())


def _beats(score: Floats, cost: Floats) -> Mask:
    """At `[i, j]`, whether setting `i` is as good as `j` on both, and better on one."""
    # Rounded, so that the order in which equal means were summed does not break a tie.
    score, cost = score.round(12), cost.round(12)
    as_good = (score[:, None] >= score) & (cost[:, None] <= cost)
    return as_good & ~as_good.T
