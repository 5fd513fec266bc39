"""Axes with units, which turn logarithmic when the values need it and still show a zero."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from reasonlab.analysis.describing.measures import SHARES, Measured
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.display.wording import figure
from reasonlab.plot.canvas import size_in_points
from reasonlab.plot.style import INK, MUTED
from reasonlab.runs.budgets import BUDGET

LOG_FROM_RATIO = 15
BUDGET_LOG_FROM_RATIO = 7  # budgets are mostly doubled
# An interval from two or three tasks can be vast; it runs off the plot before it squashes the points.
LINEAR_ROOM, LOG_ROOM = 1.6, 3
_TICK_ROOM = {"x": 52, "y": 18}  # points

TITLES = {
    "score": "Score",
    "agreement": "Agreement with the deepest level",
    "cost_usd": "Cost per call (USD)",
    "latency_s": "Time per call (s)",
    "first_token_s": "Time to first token (s)",
    "first_answer_s": "Time to first answer text (s)",
    "input_tokens": "Input tokens per call",
    "cached_tokens": "Cached tokens per call",
    "output_tokens": "Output tokens per call",
    "reasoning_tokens": "Reasoning tokens per call",
    "thinking_budget": "Thinking budget (tokens)",
    "answer_tokens": "Answer tokens per call",
    "steps": "Requests per run",
    "tool_calls": "Tool calls per run",
    "tool_errors": "Tool errors per run",
    "tool_time_s": "Time in tools per run (s)",
    "reasoning_chars": "Reasoning per call (characters)",
    "reasoning_words": "Reasoning per call (words)",
    "steps_heuristic": "Reasoning steps per call (heuristic)",
    "self_corrections_heuristic": "Self-corrections per call (heuristic)",
}


def axis_title(measured: Measured) -> str:
    title = TITLES.get(measured.name, measured.name)
    return f"{title}, standing in for cost" if measured.stands_in_for == "cost" else title


def set_scales(ax: Axes, x: Measured, y: Measured) -> None:
    """Both are logarithmic if either needs it, so that a cost in proportion to depth is drawn straight."""
    log = any(_spread(each) > (BUDGET_LOG_FROM_RATIO if each.name == BUDGET else LOG_FROM_RATIO) for each in (x, y))
    _set_scale(ax, "x", x, log=log and _spread(x) > 0)
    _set_scale(ax, "y", y, log=log and _spread(y) > 0)


def _spread(measured: Measured) -> float:
    """The largest mean over the smallest above zero; 0 for what a log scale cannot show."""
    positive = measured.mean[measured.mean > 0]
    if measured.name in SHARES or not len(positive) or (measured.mean < 0).any():
        return 0
    return float(positive.max() / positive.min())


def _set_scale(ax: Axes, which: Literal["x", "y"], measured: Measured, *, log: bool) -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    means, title = measured.mean[~np.isnan(measured.mean)], axis_title(measured)
    top = min(np.nanmax(np.r_[means, measured.high]), LOG_ROOM * np.abs(means).max())
    if measured.name in SHARES:
        ends = np.r_[means, measured.low, measured.high]
        bottom, top = np.floor(10 * np.nanmin(ends)) / 10, np.ceil(10 * np.nanmax(ends)) / 10
        span = max(top - bottom, 0.1)
        ax.set(**{f"{which}lim": (bottom - 0.06 * span, top + 0.06 * span)})
        axis.set_major_locator(FixedLocator(np.linspace(0, 1, 6 if span > 0.65 else 11).tolist()))
    elif log:
        _set_log_scale(ax, which, means[means > 0], top, with_zero=bool(means.min() == 0))
        title += ", log scale"
    else:
        bottom = min(0, np.nanmin(np.r_[means, measured.low])) if means.min() < 0 else 0
        span = (min(top, LINEAR_ROOM * np.abs(means).max()) - bottom) or 1
        ax.set(**{f"{which}lim": (bottom - 0.04 * span, bottom + 1.07 * span)})
        axis.set_major_locator(MaxNLocator(min(6, _most_ticks(ax, which)), steps=[1, 2, 5, 10]))
    if measured.name == BUDGET and (ticks := _budget_ticks(ax, which, means)):
        axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(tick_formatter(measured.name))
    axis.set_label_text(title, fontsize=11, color=INK, parse_math=False)
    axis.grid(True)


def _budget_ticks(ax: Axes, which: Literal["x", "y"], budgets: Floats) -> list[float]:
    """The budgets themselves, if their labels have room."""
    ticks = np.unique(budgets)
    places = (ax.transScale + ax.transLimits).transform(np.c_[ticks, ticks])[:, "xy".index(which)]
    has_room = (np.diff(places) * _most_ticks(ax, which) >= 0.7).all()
    return ticks.tolist() if has_room else []


def _most_ticks(ax: Axes, which: Literal["x", "y"]) -> int:
    width, height = size_in_points(ax)
    return max(2, int((width if which == "x" else height) / _TICK_ROOM[which]))


def tick_formatter(measure: str) -> FuncFormatter:
    def tick(value: float, _position: int) -> str:
        if measure in SHARES:
            return f"{value:.0%}"
        if measure == BUDGET and value == round(value):
            return f"{value:,.0f}"
        number = figure(round(value, 12))
        if measure == "cost_usd":
            return f"${value:.2f}" if len(number.partition(".")[2]) == 1 else f"${number}"
        return number

    return FuncFormatter(tick)


def _set_log_scale(ax: Axes, which: Literal["x", "y"], positive: Floats, top: float, *, with_zero: bool) -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    set_kind, separate = (ax.set_xscale, ax.axvline) if which == "x" else (ax.set_yscale, ax.axhline)
    bottom, top = positive.min() / 2, top * 1.4
    ticks = log_ticks(bottom, top, min(7, _most_ticks(ax, which)))
    if with_zero:
        # Zero gets a strip of its own, fenced off from the logarithmic part.
        set_kind("symlog", linthresh=bottom, linscale=0.06 * np.log10(top / bottom) + 0.1)
        separate(bottom * 0.6, color=MUTED, linewidth=0.8, linestyle=":", zorder=1)
        ticks, bottom = np.r_[0, ticks[ticks >= 1.2 * bottom]], -0.4 * bottom
    else:
        set_kind("log")
    ax.set(**{f"{which}lim": (bottom, top)})
    axis.set_major_locator(FixedLocator(ticks.tolist()))
    axis.set_minor_locator(NullLocator())


def log_ticks(bottom: float, top: float, most: int) -> Floats:
    """The finest round values of which no more than `most` are in view."""
    decades = 10.0 ** np.arange(np.floor(np.log10(bottom)), np.ceil(np.log10(top)))
    for multiples in ([1, 2, 5], [1, 3], [1]):
        ticks = np.outer(decades, multiples).ravel()
        ticks = ticks[(ticks >= bottom) & (ticks <= top)]
        if len(ticks) <= most:
            return ticks
    return ticks[:: math.ceil(len(ticks) / most)]
