"""The limits on tokens that would have saved money."""

import math
from typing import Any

import pandas as pd

from reasonlab.analysis.depth.curve import curve_of
from reasonlab.analysis.depth.replay import HardLimit, hard_limits
from reasonlab.analysis.stats.intervals import ROUNDING, score_interval
from reasonlab.display.wording import dollars, percent
from reasonlab.errors import InputError
from reasonlab.report.facts import Facts
from reasonlab.report.tables import Table

LEAST_SAVING = 0.05


def limit_table(facts: Facts) -> Table:
    """For each ranked setting, the round limit that saves most for a small loss.

    The recommended setting is first, and then the best scores.
    """
    if not (facts.priced and facts.scored):
        return {}
    try:
        limits = {each.sample.settings[0]: each for each in hard_limits(facts.runs) if each.can_be_set}
    except InputError:  # no token counts
        return {}
    found = []
    for setting, unranked in zip(facts.sample.settings, facts.summary["unranked"], strict=True):
        if not unranked and setting in limits and (best := _best(limits[setting], facts)) is not None:
            found.append((setting, best))
    found.sort(key=lambda each: (each[0] != facts.pick, -each[1]["score"]))
    rows = [{"Setting": str(setting), **_cells(best, limits[setting], facts)} for setting, best in found]
    return {heading: [row[heading] for row in rows] for heading in rows[0]} if rows else {}


def _best(limit: HardLimit, facts: Facts) -> "pd.Series[float] | None":
    curve = curve_of([limit])
    curve = curve[(curve["score"] > 0) & (curve["saving"] >= LEAST_SAVING) & (curve["cost_usd"] > 0)]
    if facts.choice and facts.error_cost is not None:
        gain = _saved(curve) + facts.error_cost * curve["score_change"]
        worthwhile = curve.loc[gain[gain > 0].sort_values(ascending=False, kind="stable").index]
    else:
        # A setting that is seldom right has nothing to lose, and no limit makes it worth buying.
        tenth = (curve["score"] - curve["score_change"]) / 10
        worthwhile = curve[-curve["score_change"] <= tenth.clip(upper=facts.margin) + ROUNDING]
    return worthwhile.iloc[0] if len(worthwhile) else None


def _saved(limits: Any) -> Any:
    """Dollars a call."""
    return limits["cost_usd"] * limits["saving"] / (1 - limits["saving"])


def _cells(best: "pd.Series[float]", limit: HardLimit, facts: Facts) -> dict[str, str]:
    lost = limit.sample.moments(limit.at(math.inf).score - limit.at(best["budget"]).score)
    saved = facts.calls * _saved(best)
    added = facts.calls * (facts.error_cost or 0) * lost.mean[0]
    return {
        "max_tokens": f"{best['budget']:,}",
        f"Saved on {facts.volume}": f"{dollars(saved)} ({percent(best['saving'])})",
        "Points lost": f"{100 * lost.mean[0]:.1f} (up to {100 * score_interval(lost).high[0]:.1f})",
        **({"Added errors": dollars(added)} if facts.choice else {}),
        "Calls over this limit": percent(best["cut_rate"]),
    }
