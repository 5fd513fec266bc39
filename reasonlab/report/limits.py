"""The limits on tokens that would have saved money."""

import math

import pandas as pd

from reasonlab.analysis.depth.curve import curve_of
from reasonlab.analysis.depth.replay import HardLimit, hard_limits
from reasonlab.analysis.stats.intervals import ROUNDING, score_interval
from reasonlab.display.wording import dollars, percent, plural
from reasonlab.errors import InputError
from reasonlab.report.facts import Facts
from reasonlab.report.tables import Table

MOST_LOSS = 0.02  # or the report's margin, if that is less
LEAST_SAVING = 0.05


def most_loss(facts: Facts) -> float:
    return min(MOST_LOSS, facts.margin)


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
        if not unranked and setting in limits and (best := _best(limits[setting], most_loss(facts))) is not None:
            found.append((setting, best))
    found.sort(key=lambda each: (each[0] != facts.pick, -each[1]["score"]))
    rows = [{"Setting": str(setting), **_cells(best, limits[setting], facts.calls)} for setting, best in found]
    return {heading: [row[heading] for row in rows] for heading in rows[0]} if rows else {}


def _best(limit: HardLimit, loss: float) -> "pd.Series[float] | None":
    curve = curve_of([limit])
    # A setting that is seldom right has nothing to lose, and no limit makes it worth buying.
    is_small_loss = -curve["score_change"] <= min(loss, curve["score"].max() / 10) + ROUNDING
    worthwhile = curve[
        is_small_loss & (curve["score"] > 0) & (curve["saving"] >= LEAST_SAVING) & (curve["cost_usd"] > 0)
    ]
    return worthwhile.iloc[0] if len(worthwhile) else None


def _cells(best: "pd.Series[float]", limit: HardLimit, calls: float) -> dict[str, str]:
    lost = limit.sample.moments(limit.at(math.inf).score - limit.at(best["budget"]).score)
    saved = calls * best["cost_usd"] * best["saving"] / (1 - best["saving"])
    return {
        "max_tokens": f"{best['budget']:,}",
        f"Saved on {plural(calls, 'call')}": f"{dollars(saved)} ({percent(best['saving'])})",
        "Points lost": f"{100 * lost.mean[0]:.1f} (up to {100 * score_interval(lost).high[0]:.1f})",
        "Calls cut off": percent(best["cut_rate"]),
    }
