"""The costs of an error at which the best buy changes."""

import math
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.ranges import Range, in_words
from reasonlab.analysis.choice.standing import too_few_runs
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.ranking import describe_unranked
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unfair_zeros import Unread
from reasonlab.analysis.stats.intervals import TAIL, Floats, divide
from reasonlab.display.wording import Prose, listing


class _Answer(Prose):
    def __init__(self, sentences: list[str]) -> None:
        self._sentences = sentences

    def sentences(self) -> list[str]:
        return self._sentences


class BreakEven(pd.DataFrame):
    """A table that displays its answer in words above its rows. Whatever is made from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["sentences"]
    sentences: list[str]

    def __repr__(self) -> str:
        return f"{_Answer(self.sentences)}\n\n{super().__repr__()}"

    def _repr_html_(self) -> str | None:
        plain: Any = pd.DataFrame(self)
        rows = plain._repr_html_()
        return rows and f"{_Answer(self.sentences)._repr_html_()}{rows}"


def break_even(runs: pd.DataFrame, *, min_score: float | None = None, max_latency: float | None = None) -> pd.DataFrame:
    """Find which setting is the best buy at each cost of an error, for when you cannot put one price on it.

    The best buy has the lowest total cost, which is its bill plus the cost of its errors.

    Args:
        runs: A runs table with scores and prices.
        min_score: Settings that score under this are set aside first.
        max_latency: Settings whose 95th-percentile latency is over this many seconds are set aside first.

    Returns:
        A row for each setting that is the best buy at some error cost, cheapest first. It has the setting, its `score`
        and `cost_usd` with failed calls counted as wrong, and its range in dollars, from `error_cost_from` to
        `error_cost_to`. Each end has a 95% interval, as in `error_cost_to_low` and `error_cost_to_high`. An infinite
        upper end means that the dearer setting may be no better. The table displays with its answer in words, which is
        also in its attribute `sentences`.

    Example:
        >>> rl.break_even(rl.example("simpleqa"))["model"].tolist()[-1]
        'gemini-3.1-pro-preview'
    """
    return break_even_of(Decider(Sample(runs), min_score, max_latency))


def break_even_of(decider: Decider) -> BreakEven:
    sample, ranges = decider.sample, decider.ranges
    groups = [each.group for each in ranges]
    cost, error = (means[[decider.row_of(group) for group in groups]] for means in decider.outcomes.means)
    ends = np.array([np.zeros(3), *(_threshold(decider, *pair) for pair in pairwise(ranges)), np.full(3, math.inf)])
    columns = {"score": 1 - error, "cost_usd": cost}
    for name, values in (("error_cost_from", ends[:-1]), ("error_cost_to", ends[1:])):
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), values.T, strict=True))
    settings = sample.keys.assign(**sample.details).iloc[groups].reset_index(drop=True)
    table = BreakEven(settings.assign(**columns))
    table.sentences = break_even_sentences(decider)
    return table


def break_even_sentences(decider: Decider) -> list[str]:
    """The ranges, after any warning against them, and then what else a reader must know."""
    sample, ranges, eligible = decider.sample, decider.ranges, decider.eligible
    units = int(decider.outcomes.is_measured.sum(axis=1).max())
    said = [decider.basis_warning or too_few_runs(sample, ranges[-1].group, units)]
    said += [in_words(sample, ranges, eligible.allowed), *alerts(sample, decider.failures)]
    inside = [(decider.row_of(each.group), cost) for each in ranges for cost in _well_inside(each)]
    if any(decider.overturned(*each) for each in inside):
        said.append(f"{decider.failures.remedy()}: these ranges depend on how the failed runs are counted.")
    if any(decider.depends_on_unsure_runs(*each) for each in inside):
        said.append(decider.unsure.alert("change these ranges"))
    if ahead := dict.fromkeys(filter(None, (decider.ahead_but_unranked(cost) for _, cost in inside))):
        said.append(f"Run {listing(list(ahead))} on the remaining tasks: that may change these ranges.")
    said.append(Unread(sample).warning())
    if set_aside := [sample.settings[each] for each in np.setdiff1d(np.flatnonzero(eligible.ranked), eligible.allowed)]:
        said.append(f"Set aside by your limits: {listing(set_aside)}.")
    if any(eligible.reasons):
        said.append(f"Unranked: {describe_unranked(sample, eligible.reasons)}.")
    return list(filter(None, said))


def _well_inside(each: Range) -> list[float]:
    """Error costs at which a change of pick is more than a nudge to an end of the range."""
    if math.isinf(each.end):
        return [2 * each.start or 1, 1e12]
    return [math.sqrt(each.start * each.end) or each.end / 2]


def _threshold(decider: Decider, cheaper: Range, dearer: Range) -> Floats:
    """What the dearer setting pays for each error that it avoids, with an interval."""
    pair = decider.posterior.among(np.array([decider.row_of(cheaper.group), decider.row_of(dearer.group)]))
    extra, avoided = pair.cost_draws[1] - pair.cost_draws[0], pair.error_draws[0] - pair.error_draws[1]
    ratios = divide(np.maximum(extra, 0), avoided, otherwise=math.inf)
    # A draw in which the dearer one is cheaper and worse has no threshold, so it counts against both ends.
    low = np.quantile(np.where(extra <= 0, 0, ratios), TAIL, method="lower")
    high = np.quantile(ratios, 1 - TAIL, method="higher")
    return np.array([cheaper.end, min(low, cheaper.end), max(high, cheaper.end)])
