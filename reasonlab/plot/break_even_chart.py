"""Each setting's chance of being the best buy, against the cost of an error: acceptability curves."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator, NullLocator

from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.limits import check_error_cost
from reasonlab.analysis.choice.thresholds import break_even_sentences
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers
from reasonlab.display.wording import dollars, plural
from reasonlab.plot.canvas import Key, add_heading, add_legend, axes_for, size_in_points
from reasonlab.plot.notes import provenance, sample_size
from reasonlab.plot.scales import log_ticks, tick_formatter
from reasonlab.plot.style import INK, MUTED, Colors, blend, choose_colors, mark_of, setting_names

POINTS = 120
# Beside the best buys, only so many settings get a curve of their own, and only if they reach this chance.
MOST_RUNNERS_UP, NOTABLE = 3, 0.1
# The axis runs this many times past the first and the last change of best buy.
ROOM = 10
_STRIP_BOTTOM, _STRIP_HEIGHT = 1.04, 0.12
_LETTER, _LINE = 4.5, 10  # about how wide and how high they are in the strip, in points
_LUMINANCE = (0.3, 0.59, 0.11)
_SHADES = (("black", 0.0), ("white", 0.45), ("black", 0.45), ("white", 0.7))


def break_even(
    runs: pd.DataFrame,
    *,
    error_cost: float | None = None,
    min_score: float | None = None,
    max_latency: float | None = None,
    colors: Colors | None = None,
    title: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot each setting's chance of being the best buy against the cost of an error.

    A strip above the curves shows the best buy as measured, over the ranges that `break_even` gives. Settings that
    never have much chance share one grey curve.

    Args:
        runs: A runs table with scores and prices.
        error_cost: Your own cost of an error in dollars, to mark with a line.
        min_score: The lowest score to accept, as in `recommend`.
        max_latency: The most seconds to accept at the 95th percentile, as in `recommend`.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.break_even(rl.example("nonobench"), error_cost=2)
    """
    if error_cost is not None:
        check_error_cost(error_cost)
    decider = Decider(Sample(runs), min_score, max_latency)
    sample, costs = decider.sample, _error_costs(decider, error_cost)
    posterior, groups = decider.posterior.among(decider.contenders), decider.groups[decider.contenders]
    chances = np.column_stack([posterior.chances(cost) for cost in costs])
    best_buys = [each.group for each in decider.ranges]
    named = [*best_buys, *_runners_up(groups, chances, best_buys)]

    ax = axes_for(ax, (8.6, 5.8))
    _set_axes(ax, costs[0], costs[-1])
    names, color_of = setting_names(sample.settings, 32), _colors(sample, named, colors)
    legend: dict[str, Key] = {}
    for group in named:
        curve = chances[np.searchsorted(groups, group)]
        style = {"linewidth": 2.2} if group in best_buys else {"linewidth": 1.2, "linestyle": "--"}
        line = ax.plot(costs, curve, color=color_of[group], gid=str(sample.settings[group]))[0]
        line.set(**style, marker=mark_of(sample.settings[group].effort), markevery=[_peak(curve)])
        legend[names[group]] = line
    if (is_other := ~np.isin(groups, named)).any():
        line = ax.plot(costs, chances[is_other].sum(axis=0), ":", color=MUTED, linewidth=1.2, gid="others")[0]
        legend[names[groups[is_other][0]] if is_other.sum() == 1 else f"any of the other {is_other.sum()}"] = line
    _draw_strip(ax, decider, names, color_of)
    if error_cost:
        ax.axvline(error_cost, color=INK, linewidth=1, gid="error cost")
        legend[f"an error costs {dollars(error_cost)}"] = Line2D([], [], color=INK, marker="|", linestyle="", ms=11)
    add_legend(ax, legend, drop=44)

    notes = [
        decider.basis_warning,
        f"{plural(len(groups), 'setting')}, {sample_size(sample)}.",
        "The strip shows the best buy as measured: the setting whose bill and errors together cost least.",
        *provenance(sample, "cost_usd", "score", failed_calls_are_wrong=True),
    ]
    shows = " ".join(break_even_sentences(decider))
    add_heading(ax, "The best buy at each cost of an error", sample.settings, notes, shows=shows, is_drawn=title)
    return ax


def _error_costs(decider: Decider, marked: float | None) -> Floats:
    changes = [each.start for each in decider.ranges[1:]]
    if not changes:
        typical = float(np.nanmean(decider.sample.values("cost_usd")))
        changes = [typical, 100 * typical]
    ends = [changes[0] / ROOM, changes[-1] * ROOM, *([marked / 2, marked * 2] if marked else [])]
    return np.geomspace(min(ends), max(ends), POINTS)


def _runners_up(groups: Integers, chances: Floats, best_buys: list[int]) -> list[int]:
    peaks = np.where(np.isin(groups, best_buys), 0, chances.max(axis=1))
    return [int(groups[row]) for row in np.argsort(-peaks, kind="stable")[:MOST_RUNNERS_UP] if peaks[row] >= NOTABLE]


def _peak(curve: Floats) -> int:
    """The middle of where it is highest, clear of the plot's edges."""
    highest = np.flatnonzero(curve >= curve.max() - 0.01)
    return int(np.clip(highest[len(highest) // 2], 3, POINTS - 4))


def _colors(sample: Sample, named: list[int], given: Colors | None) -> dict[int, str]:
    """A model's colour, in a shade for each of its settings. The settings of a lone model get colours of their own."""
    models = [sample.settings[group].model for group in named]
    if len({setting.model for setting in sample.settings}) == 1 and not given:
        own = choose_colors([f"{group:06}" for group in range(sample.size)], None)
        return {group: own[f"{group:06}"] for group in named}
    by_model = choose_colors([setting.model for setting in sample.settings], given)
    shades = [_SHADES[models[:place].count(model) % len(_SHADES)] for place, model in enumerate(models)]
    return {group: blend(by_model[model], *shade) for group, model, shade in zip(named, models, shades, strict=True)}


def _set_axes(ax: Axes, low: float, high: float) -> None:
    ax.set(xscale="log", xlim=(low, high), ylim=(-0.01, _STRIP_BOTTOM + _STRIP_HEIGHT))
    ax.xaxis.set_major_locator(FixedLocator(log_ticks(low, high, max(2, int(size_in_points(ax)[0] / 60))).tolist()))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(tick_formatter("cost_usd"))
    ax.yaxis.set_major_locator(FixedLocator(np.linspace(0, 1, 5).tolist()))
    ax.yaxis.set_major_formatter(tick_formatter("score"))
    ax.set_xlabel("Cost of one wrong answer (USD), log scale", fontsize=11, color=INK)
    ax.set_ylabel("Chance of being the best buy", fontsize=11, color=INK)
    ax.grid(True)


def _draw_strip(ax: Axes, decider: Decider, names: list[str], color_of: dict[int, str]) -> None:
    low, high = ax.get_xlim()
    height = size_in_points(ax)[1] * _STRIP_HEIGHT / (_STRIP_BOTTOM + _STRIP_HEIGHT)
    for each in decider.ranges:
        start, end, color = max(each.start, low), min(each.end, high), color_of[each.group]
        corner = (start, _STRIP_BOTTOM)
        ax.add_patch(Rectangle(corner, end - start, _STRIP_HEIGHT, facecolor=color, edgecolor="white", gid="range"))
        room = size_in_points(ax)[0] * np.log(end / start) / np.log(high / low)
        middle = (np.sqrt(start * end), _STRIP_BOTTOM + _STRIP_HEIGHT / 2)
        ink = INK if np.dot(to_rgb(color), _LUMINANCE) > 0.5 else "white"
        lines = names[each.group].rsplit(" · ", 1)
        if _LETTER * (max(map(len, lines)) + 1) <= room and height >= _LINE * len(lines):
            ax.text(*middle, "\n".join(lines), color=ink, fontsize=8, ha="center", va="center", parse_math=False)
        elif room > 2 * _LETTER:
            ax.plot(*middle, marker=mark_of(decider.sample.settings[each.group].effort), color=ink, markersize=5)
