"""The range of error costs over which each setting is the best buy: the convex frontier of bill against errors."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reasonlab.analysis.choice.caveats import unconfirmed_free_runs
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers
from reasonlab.analysis.stats.posterior import best_buy
from reasonlab.display.wording import dollars, figure, listing


class Range(NamedTuple):
    """`group` is the best buy from one error cost to another. Its `twins` have the very same bill and errors."""

    group: int
    start: float
    end: float
    twins: list[int]


def ranges_of(groups: Integers, cost: Floats, error: Floats) -> list[Range]:
    """Cheapest first. A setting that is best at only one error cost, in a tie, gets no range."""
    found, start, row = [], 0.0, best_buy(cost, error, 0)
    while True:
        better = np.flatnonzero(error < error[row] - ROUNDING)
        per_error_saved = (cost[better] - cost[row]) / (error[row] - error[better])
        end = float(per_error_saved.min(initial=math.inf))
        is_twin = np.isclose(cost, cost[row], ROUNDING, 0) & np.isclose(error, error[row], 0, ROUNDING)
        is_twin[row] = False
        found.append(Range(int(groups[row]), start, end, groups[is_twin].tolist()))
        if not len(better):
            return found
        tied = better[per_error_saved <= end + ROUNDING * abs(end)]
        start, row = end, int(tied[error[tied].round(12).argmin()])


def in_words(sample: Sample, ranges: list[Range], groups: Integers) -> str:
    """One sentence on these ranges, and on the rest of `groups`."""
    settings, free = sample.settings, sample.count(unconfirmed_free_runs(sample)) > 0
    is_one_line = len({(settings[group].model, settings[group].variant) for group in groups}) == 1

    def short(group: int) -> str:
        return settings[group].effort if is_one_line else str(settings[group])

    def name(each: Range) -> str:
        remarks = [f"tied with {listing([short(twin) for twin in each.twins], limit=2)}"] if each.twins else []
        remarks += ["with runs recorded as free"] if free[each.group] else []
        named = str(settings[each.group]) if each is ranges[0] else short(each.group)
        return f"{named} ({', '.join(remarks)})" if remarks else named

    first, *rest = ranges
    if not rest:
        other = "other" if len(groups) == sample.size else "other that qualifies"
        return f"{name(first)} is the best buy whatever an error costs: no {other} was cheaper or scored higher."
    ends = _told_apart([each.start for each in rest])
    said = [f"{name(first)} is the best buy while an error costs under {ends[0]}"]
    said += [f"{name(each)} pays from {a} to {b}" for each, (a, b) in zip(rest[:-1], pairwise(ends), strict=True)]
    said.append(f"{name(rest[-1])} pays above {ends[-1]}")
    named = {group for each in ranges for group in (each.group, *each.twins)}
    if never := [short(group) for group in groups if group not in named]:
        who = listing(never) if len(never) <= (4 if is_one_line else 2) else f"the other {len(never)} settings"
        said.append(f"{who} never {'does' if len(never) == 1 else 'do'}")
    return f"{'; '.join(said)}."


def _told_apart(amounts: list[float]) -> list[str]:
    """In dollars, with more digits where two would read the same."""
    words = [dollars(each) for each in amounts]
    for digits in range(3, 10):
        if len(set(words)) < len(words):
            words = [f"${figure(each, digits)}" for each in amounts]
    return words
