"""The rules of a race in dollars: a setting runs on while what that may teach is worth more than it costs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.decision import CONTENDER, Decider
from reasonlab.analysis.choice.limits import has_prices
from reasonlab.analysis.choice.outcomes import Outcomes, price_of_a_task
from reasonlab.analysis.racing.drops import Drop, round_ends, unusable
from reasonlab.analysis.samples.ranking import unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers
from reasonlab.analysis.stats.posterior import Posterior, value_of_choosing

# A tenth of a long list of tasks may cost more than the whole choice is worth, so the first look comes this early.
FIRST_LOOK = 30


class Outlook(NamedTuple):
    """Whom to drop, and whether the others are worth running on."""

    drops: list[Drop]
    is_worth_it: bool = True


def outlook(runs: pd.DataFrame, done: int, task_count: int, error_cost: float, calls: float | None) -> Outlook:
    """Given the runs of the settings still in a race, after `done` of its tasks."""
    sample = Sample(runs)
    is_scored = sample.tasks_in_group("score") > 0
    drops = [unusable(sample, group) for group in np.flatnonzero(~is_scored).tolist()]
    if not has_prices(sample) or all(unranked_reasons(sample)):
        return Outlook(drops)
    unpriced = np.flatnonzero(is_scored & (sample.tasks_in_group("cost_usd") == 0))
    drops += [Drop(sample.settings[group], "unpriced", "its cost is unknown") for group in unpriced]

    decider = Decider(sample)
    posteriors = [decider.posterior]
    if failures := decider.failures:  # an outage is no reason to give a setting up
        lenient = Outcomes.of(sample, decider.groups, failures.scores(wrong=np.zeros(sample.size, dtype=bool)))
        if not lenient.is_measured.any(axis=1).all():
            return Outlook(drops)
        posteriors.append(lenient.posterior)
    horizons = [end - done for end in round_ends(task_count, FIRST_LOOK) if end > done]
    prices, kept = price_of_a_task(sample)[decider.groups], set[int]()
    for posterior in posteriors:
        pick = int(decider.allowed[posterior.among(decider.allowed).best(error_cost)])
        if calls is None:
            kept |= {pick, *np.flatnonzero(posterior.chances(error_cost) >= CONTENDER).tolist()}
        else:
            kept |= set(_worth_running(posterior, pick, prices / calls, horizons, error_cost).tolist())
    if calls is not None and len(kept) == 1:
        return Outlook(drops, is_worth_it=False)
    reason = "unlikely to be the best buy" if calls is None else "its runs cost more than they were worth"
    left = [group for row, group in enumerate(decider.groups) if row not in kept]
    return Outlook(drops + [Drop(sample.settings[group], "not worth it", reason) for group in left])


def _worth_running(posterior: Posterior, pick: int, prices: Floats, horizons: list[int], error_cost: float) -> Integers:
    """The rows that repay their `prices` over some number of further tasks, or only the pick if together they do not.

    The least worthwhile leaves first. Two that are alike each add little beside the other, but one of them may stay.
    """
    later = np.array([posterior.totals_after(tasks, error_cost) for tasks in horizons])
    costs, rows = np.outer(horizons, prices), np.arange(len(prices))
    while len(rows) > 1:
        net = (np.array([_added_by_each(totals[rows]) for totals in later]) - costs[:, rows]).max(axis=0)
        net[rows == pick] = np.inf
        if net.min() > 0:
            break
        rows = np.delete(rows, net.argmin())
    values = np.array([value_of_choosing(totals[rows]) for totals in later])
    return rows if (values > costs[:, rows].sum(axis=1)).any() else np.array([pick])


def _added_by_each(totals: Floats) -> Floats:
    """How much higher the lowest total would be on average without each row."""
    first, second = np.partition(totals, 1, axis=0)[:2]
    return np.asarray(np.mean((totals == first) * (second - first), axis=1))
