"""The frame of the plots that have a point per setting."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from reasonlab.analysis.describing.measures import Measured
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Mask
from reasonlab.errors import InputError
from reasonlab.plot.canvas import Size, add_heading, add_legend, axes_for, size_in_points
from reasonlab.plot.labels import Labels
from reasonlab.plot.notes import not_shown, provenance, sample_size
from reasonlab.plot.scales import TITLES, set_scales
from reasonlab.plot.style import MARKS, MUTED, Colors, blend, choose_colors, mark_name, text_color
from reasonlab.plot.tooltips import Tooltips, in_words, setting_tooltips

FEW, CROWDED_FROM = 8, 17
DISTINCT_COLORS = 6
SIZE = (8.6, 5.4)
_RECEDED = "#b9b9b9"


class Plane:
    """Two measures of each setting, on axes scaled to them."""

    def __init__(
        self,
        sample: Sample,
        x: Measured,
        y: Measured,
        colors: Colors | None,
        ax: Axes | None,
        size: Size = SIZE,
        *,
        title: bool = True,
    ) -> None:
        self.sample, self.x, self.y = sample, x, y
        self.xy: Floats = np.c_[x.mean, y.mean]
        self.shown: Mask = ~np.isnan(x.mean + y.mean)
        if not self.shown.any():
            raise InputError(f"No setting has both {x.name!r} and {y.name!r}.")
        self.groups: list[int] = np.flatnonzero(self.shown).tolist()
        self.crowded = len(self.groups) >= CROWDED_FROM
        self.model_colors = choose_colors((setting.model for setting in sample.settings), colors)
        self.color = [self.model_colors[setting.model] for setting in sample.settings]
        self.stressed = self.shown
        self._bars: list[Floats] = []
        self._cut_off = False
        self._has_title = title
        self.ax = axes_for(ax, size)
        self._with_failures = _scores_with_failures(sample) if y.name == "score" else np.full(sample.size, np.nan)
        set_scales(self.ax, x.only(self.shown), y._replace(low=np.fmin(y.low, self._with_failures)).only(self.shown))
        # How long a model's name may be before it takes more than half the width.
        self.name_limit = int(np.clip(size_in_points(self.ax)[0] / 13, 22, 44))

    def stress(self, which: Mask) -> None:
        """Lets the other settings recede: pale where colour can tell the models apart, and otherwise grey."""
        self.stressed = which & self.shown
        keeps_hue = len({setting.model for setting in self.sample.settings}) <= DISTINCT_COLORS
        for group in np.flatnonzero(~which):
            self.color[group] = blend(self.color[group], "white", 0.5) if keeps_hue else _RECEDED

    def label_style(self, group: int, **stressed: Any) -> dict[str, Any]:
        if self.stressed[group]:
            return {"color": text_color(self.color[group]), **stressed}
        return {"color": MUTED, "fontsize": 8.5}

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
        sizes = np.where(self.stressed, 70, 34) if self.crowded else np.where(self.stressed, 85, 55)
        for level, mark in MARKS.items():
            groups = [group for group in self.groups if mark_name(self.sample.settings[group].effort) == level]
            if not groups:
                continue
            groups.sort(key=lambda group: bool(self.stressed[group]))  # so that a stressed mark lies on top
            faces = ["white" if hollow[group] else self.color[group] for group in groups]
            edges = [self.color[group] if hollow[group] else "white" for group in groups]
            x, y = self.xy[groups].T
            size = sizes[groups] * (2 if mark == "*" else 1)
            self.ax.scatter(x, y, size, faces, marker=mark, edgecolors=edges, zorder=3, gid=level)
            legend[level] = Line2D([], [], marker=mark, linestyle="", color=MUTED)
        if (hollow & self.shown).any():
            legend[hollow_name] = Line2D([], [], marker="o", linestyle="", color=MUTED, markerfacecolor="white")
        return legend | self._draw_failures()

    def _draw_failures(self) -> dict[str, Artist]:
        """A dotted line from a point down to its score with failed runs as wrong. Returns the legend's entry."""
        groups = np.flatnonzero(self.shown & (self._with_failures < self.y.mean - ROUNDING))
        for group in groups:
            scores = [self.y.mean[group], self._with_failures[group]]
            line = Line2D([self.x.mean[group]] * 2, scores, color=self.color[group], linestyle=":", gid="failures")
            line.set(marker="_", markevery=[1], markersize=9, markeredgewidth=1.5, zorder=2)
            self.ax.add_line(line)
        return {"failures as wrong": Line2D([], [], color=MUTED, linestyle=":")} if len(groups) else {}

    def in_words(self, group: int) -> str:
        """A point, for the alt text."""
        x, y = (in_words(each.name, each.mean[group]) for each in (self.x, self.y))
        return f"{self.sample.settings[group]}: {y} at {x}"

    def finish(self, legend: dict[str, Artist], notes: list[str], shows: str, intervals_on: str = "") -> None:
        sample, measures = self.sample, (self.x, self.y)
        has_intervals = any((each.high > each.low).any() for each in measures)
        intervals = f", with 95% intervals{intervals_on}" if has_intervals else ""
        intervals += ", some wider than the plot" if self._cut_off else ""
        notes = [*notes, f"Means over {sample_size(sample)}{intervals}."]
        if any(each.stands_in_for == "depth" for each in measures):
            notes.append("Depth is output tokens, as reasoning was not always counted.")
        notes += [*provenance(sample, self.x.name, self.y.name), not_shown(sample, self.shown)]
        title = f"{_topic(self.y)} against {_topic(self.x)}"
        add_heading(
            self.ax, title[0].upper() + title[1:], sample.settings, notes, shows=shows, is_drawn=self._has_title
        )
        add_legend(self.ax, legend)
        texts = setting_tooltips(sample, *measures)
        on_top_last = sorted(self.groups, key=lambda group: bool(self.stressed[group]))
        Tooltips(self.ax, self.xy[on_top_last], [texts[group] for group in on_top_last])


def _scores_with_failures(sample: Sample) -> Floats:
    """NaN for a setting that has no failed run."""
    failures = Failures(sample)
    if not failures:
        return np.full(sample.size, np.nan)
    return np.where(failures.count > 0, failures.as_wrong.moments("score").mean, np.nan)


def _topic(measured: Measured) -> str:
    if measured.stands_in_for == "depth" or measured.name == "reasoning_tokens":
        return "depth"
    title = TITLES.get(measured.name)
    return title.partition(" per call")[0].partition(" (")[0].partition(" with")[0].lower() if title else measured.name
