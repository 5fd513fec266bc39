"""Plots with a point per setting."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reasonlab.analysis.choice.pareto import on_frontier
from reasonlab.analysis.choice.pick import recommendation_of
from reasonlab.analysis.describing.measures import Measured, measure
from reasonlab.analysis.samples.ladders import deepest, ladders, steps_between_levels
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS, unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.errors import InputError
from reasonlab.plot.canvas import add_heading, add_legend, axes_for
from reasonlab.plot.labels import Labels
from reasonlab.plot.notes import not_shown, provenance, sample_size
from reasonlab.plot.scales import TITLES, set_scales
from reasonlab.plot.style import (
    INK,
    MARKS,
    MUTED,
    Colors,
    choose_colors,
    line_names,
    only_line,
    setting_names,
    short_names,
    text_color,
)
from reasonlab.wording import percent, points

FEW, CROWDED_FROM = 8, 17
DISTINCT_COLORS = 6
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_BAND = "#f3efdf"


def tradeoff(
    runs: pd.DataFrame, x: str = "depth", y: str = "cost", *, colors: Colors | None = None, ax: Axes | None = None
) -> Axes:
    """Cost against depth: a line per model through its levels, with 95% intervals.

    `x` and `y` are `depth`, `cost`, `agreement`, a column of `describe_reasoning`, or any numeric column of
    `runs`. `depth` is reasoning tokens, else output tokens; `cost` is dollars, else seconds, else tokens.
    """
    sample = Sample(runs)
    plane = _Plane(sample, measure(sample, x), measure(sample, y), colors, ax)
    partial = sample.tasks_in_group() < ENOUGH_TASKS * sample.tasks_in_part()
    steps = [list(step) for step in steps_between_levels(sample, among=plane.shown)]
    variants = sorted({setting.variant for setting in sample.settings})
    if steps:
        dashes = [_DASHES[variants.index(sample.settings[lower].variant) % len(_DASHES)] for lower, _ in steps]
        lines = LineCollection([plane.xy[step] for step in steps], colors=[plane.color[lower] for lower, _ in steps])
        lines.set(linestyle=dashes, linewidth=1.2 if plane.crowded else 2, zorder=2)
        plane.ax.add_collection(lines, autolim=False)
    plane.draw_intervals(plane.shown)
    legend = plane.draw_marks(hollow=partial, hollow_name="missing many tasks")

    labels = plane.labels([plane.xy[step] for step in steps])
    linked = {group for step in steps for group in step}
    if not (one_line := only_line(sample.settings)):
        alone = [group for group in np.flatnonzero(plane.shown).tolist() if group not in linked]
        chains = [[group for group in ladder if group in linked] for ladder in ladders(sample, among=plane.shown)]
        # The deep ends of many lines bunch up; their shallow ends have room.
        ends = [chain[0] if plane.crowded else deepest(sample, chain) for chain in chains if chain]
        style = {"fontsize": 8.5} if plane.crowded else {"fontsize": 10, "fontweight": "bold"}
        names = line_names(sample.settings)
        for group in alone + ends:
            labels.add(names[group], plane.xy[group], color=plane.ink(group), **style)
    if plane.shown.sum() <= FEW:
        for group in np.flatnonzero(plane.shown).tolist() if one_line else sorted(linked):
            labels.add(sample.settings[group].effort, plane.xy[group], color=plane.ink(group), fontsize=10)
    plane.finish(legend, [])
    return plane.ax


def frontier(
    runs: pd.DataFrame,
    *,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    colors: Colors | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Score against cost, with the frontier drawn and the setting that `recommend` picks ringed."""
    sample = Sample(runs)
    efficient, advice = on_frontier(sample), recommendation_of(sample, margin, min_score, max_latency)
    plane = _Plane(sample, measure(sample, "cost"), measure(sample, "score"), colors, ax)
    ax, pick = plane.ax, sample.find(advice.setting)
    best_score = plane.y.mean[sample.find(advice.best)]
    ax.axhspan(max(best_score - margin, 0), best_score, color=_BAND, linewidth=0, zorder=0)
    corners = plane.xy[efficient][np.argsort(plane.x.mean[efficient])]
    stairs = np.c_[np.r_[corners[:, 0].repeat(2)[1:], ax.get_xlim()[1]], corners[:, 1].repeat(2)]
    ax.plot(*stairs.T, color=MUTED, linewidth=1.3, zorder=1.8, gid="frontier")
    stressed = efficient | (np.arange(sample.size) == pick)
    plane.draw_intervals(stressed if plane.shown.sum() > FEW else plane.shown)
    legend = plane.draw_marks(hollow=np.array([bool(why) for why in unranked_reasons(sample)]), hollow_name="unranked")
    ax.plot(
        *plane.xy[pick], "o", markersize=17, markerfacecolor="none", color=INK, markeredgewidth=1.5, gid="recommended"
    )

    labels = plane.labels([np.array(stair) for stair in pairwise(stairs)])
    names = setting_names(sample.settings)
    models = {setting.model: plane.color[group] for group, setting in enumerate(sample.settings) if plane.shown[group]}
    # A few models can be told by colour, which spares the plot most of its labels.
    by_legend = (
        plane.shown.sum() > FEW and len(models) <= DISTINCT_COLORS and not any(each.tag for each in sample.settings)
    )
    named = np.flatnonzero(stressed if by_legend else plane.shown).tolist()
    for group in sorted(named, key=lambda group: (group != pick, not stressed[group])):
        text = sample.settings[group].effort if by_legend and group != pick else names[group]
        size = 7.5 if plane.crowded and not stressed[group] else 9.5
        style = {"color": plane.ink(group), "fontsize": size, "fontweight": "bold" if stressed[group] else "normal"}
        labels.add(text, plane.xy[group], ring=group == pick, **style)
    if by_legend:
        legend = {name: Patch(color=models[model]) for model, name in short_names(models).items()} | legend
    legend |= {
        "frontier": Line2D([], [], color=MUTED),
        "recommended": Line2D([], [], marker="o", linestyle="", markersize=11, markerfacecolor="none", color=INK),
        f"within {points(margin)}": Patch(color=_BAND),
    }
    limits = [] if min_score is None else [f"scoring {percent(min_score)} or more"]
    limits += [] if max_latency is None else [f"within {max_latency:g} s"]
    among = f" of those {' and '.join(limits)}" if limits else ""
    said = [f"Recommended{among}: {names[pick]} ({'settled' if advice.settled else 'not settled'})."]
    if sample.lacks_tasks().any():
        said.append("Each point is on its own tasks, which may flatter it; the pick is on shared ones.")
    plane.finish(legend, said, intervals_on="" if plane.shown.sum() <= FEW else " on the frontier")
    return ax


class _Plane:
    """Two measures of each setting, on axes scaled to them."""

    def __init__(self, sample: Sample, x: Measured, y: Measured, colors: Colors | None, ax: Axes | None) -> None:
        self.sample, self.x, self.y = sample, x, y
        self.xy: Floats = np.c_[x.mean, y.mean]
        self.shown: Mask = ~np.isnan(x.mean + y.mean)
        if not self.shown.any():
            raise InputError(f"No setting has both {x.name!r} and {y.name!r}.")
        self.crowded = self.shown.sum() >= CROWDED_FROM
        by_model = choose_colors((setting.model for setting in sample.settings), colors)
        self.color = [by_model[setting.model] for setting in sample.settings]
        self._bars: list[Floats] = []
        self._cut_off = False
        self.ax = axes_for(ax, (12.8, 7.8) if self.crowded else (8.6, 5.4))
        set_scales(self.ax, x.only(self.shown), y.only(self.shown))

    def ink(self, group: int) -> str:
        return text_color(self.color[group])

    def labels(self, lines: list[Floats]) -> Labels:
        """They keep off the lines and, where there is room, off the interval bars drawn so far."""
        return Labels(self.ax, self.xy[self.shown], lines + (self._bars if len(self._bars) <= 2 * FEW else []))

    def draw_intervals(self, which: Mask) -> None:
        x, y = self.x, self.y
        bars = np.r_[np.c_[x.low, y.mean, x.high, y.mean], np.c_[x.mean, y.low, x.mean, y.high]]
        drawn = np.flatnonzero(np.tile(which, 2) & ~np.isnan(bars).any(axis=1))
        ends = bars[drawn].reshape(-1, 2, 2)
        corners = np.array([self.ax.get_xlim(), self.ax.get_ylim()]).T
        in_view = ends.clip(*corners)
        self._bars, self._cut_off = list(in_view), bool((ends != in_view).any())
        lines = LineCollection(list(ends), colors=[(self.color * 2)[bar] for bar in drawn])
        lines.set(linewidth=1, alpha=0.3 if self.crowded else 0.45, zorder=1.5, gid="intervals")
        self.ax.add_collection(lines, autolim=False)

    def draw_marks(self, hollow: Mask, hollow_name: str) -> dict[str, Artist]:
        """Returns the legend's entries."""
        legend: dict[str, Artist] = {}
        for level, mark in MARKS.items():
            if len(groups := np.flatnonzero(self.shown & (self.sample.keys["effort"] == level).to_numpy())):
                faces = ["white" if hollow[group] else self.color[group] for group in groups]
                edges = [self.color[group] if hollow[group] else "white" for group in groups]
                size = (60 if self.crowded else 85) * (2 if mark == "*" else 1)
                x, y = self.xy[groups].T
                self.ax.scatter(x, y, size, faces, marker=mark, edgecolors=edges, zorder=3, gid=level)
                legend[level] = Line2D([], [], marker=mark, linestyle="", color=MUTED)
        if (hollow & self.shown).any():
            legend[hollow_name] = Line2D([], [], marker="o", linestyle="", color=MUTED, markerfacecolor="white")
        return legend

    def finish(self, legend: dict[str, Artist], notes: list[str], intervals_on: str = "") -> None:
        sample, measures = self.sample, (self.x, self.y)
        has_intervals = any((each.high > each.low).any() for each in measures)
        intervals = f", with 95% intervals{intervals_on}" if has_intervals else ""
        intervals += ", some wider than the plot" if self._cut_off else ""
        notes = [*notes, f"Means over {sample_size(sample)}{intervals}."]
        if any(each.stands_in_for == "depth" for each in measures):
            notes.append("Depth is output tokens, as reasoning was not always counted.")
        notes += [*provenance(sample, self.x.name, self.y.name), not_shown(sample, self.shown)]
        title = f"{_topic(self.y)} against {_topic(self.x)}"
        add_heading(self.ax, title[0].upper() + title[1:], sample.settings, notes)
        add_legend(self.ax, legend)


def _topic(measured: Measured) -> str:
    if measured.stands_in_for == "depth" or measured.name == "reasoning_tokens":
        return "depth"
    title = TITLES.get(measured.name)
    return title.partition(" per call")[0].partition(" (")[0].partition(" with")[0].lower() if title else measured.name
