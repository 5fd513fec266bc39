"""How many calls a month the calls in a log stand for."""

import math
from collections.abc import Mapping
from numbers import Real

import pandas as pd

from reasonlab.display.wording import figure, listing, plural
from reasonlab.errors import InputError, did_you_mean, notify

MONTH = pd.Timedelta(days=30)
# Traffic follows the clock, so a log must cover about a day before it says anything about a month.
SHORTEST_SPAN = pd.Timedelta(hours=20)

MonthlyCalls = float | Mapping[str, float] | None


def monthly_factors(log: pd.DataFrame, billed: pd.DataFrame, calls_per_month: MonthlyCalls) -> dict[str, float] | None:
    """For each route, the calls a month that one of its logged calls stands for. None if the log does not tell.

    `billed` is the part of the log that a model answered. `calls_per_month` counts the other calls too.
    """
    logged = log["route"].value_counts()
    counts = {str(route): int(logged[route]) for route in billed["route"].unique()}
    if calls_per_month is None:
        factor = factor_from_dates(billed)
        return None if factor is None else dict.fromkeys(counts, factor)
    if not isinstance(calls_per_month, Mapping):
        return dict.fromkeys(counts, _checked(calls_per_month) / len(log))
    given = {str(route): _checked(calls) for route, calls in calls_per_month.items()}
    if missing := [route for route in counts if route not in given]:
        hint = did_you_mean(missing[0], given.keys() - counts.keys())
        raise InputError(f"calls_per_month has no number for the route {listing(list(map(repr, missing)))}.{hint}")
    return {route: given[route] / count for route, count in counts.items()}


def month_over_span(log: pd.DataFrame) -> float:
    """How many times the log's calls a month has, or NaN if the log is too short to tell."""
    times = log["started_at"].dropna() if "started_at" in log else pd.Series()
    if times.empty or (span := times.max() - times.min()) < SHORTEST_SPAN:
        return math.nan
    # A log's first and last calls fall inside the time that it covers, by about one gap between calls in all.
    return float(MONTH / span * (len(times) - 1) / len(times))


def factor_from_dates(log: pd.DataFrame) -> float | None:
    if math.isnan(factor := month_over_span(log)):
        length = "covers less than a day" if log["started_at"].notna().any() else "has no times"
        notify(
            f"The log {length}, so a month's volume is unknown. Amounts are for the log's own "
            f"{plural(len(log), 'call')}, until you give calls_per_month."
        )
        return None
    notify(
        f"The log has {len(log):,} billed calls in {figure(MONTH.days / factor, 2)} days, so a month is taken "
        f"to have {len(log) * factor:,.0f}. If it holds only a part of your traffic, give calls_per_month."
    )
    return factor


def _checked(calls: object) -> float:
    if isinstance(calls, bool) or not isinstance(calls, Real) or not 0 < float(calls) < math.inf:
        raise InputError(f"calls_per_month is a number above 0, or a dict with one for each route, not {calls!r}.")
    return float(calls)
