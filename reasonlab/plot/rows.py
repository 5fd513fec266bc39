"""The frame of the plots that have a row per setting."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from reasonlab.analysis.stats.intervals import Floats
from reasonlab.plot.canvas import axes_for, fitted_width, shifted, size_in_points
from reasonlab.plot.style import INK, Colors, choose_colors, mark_of, setting_names
from reasonlab.runs.setting import Setting

_LETTER = 5.4  # about how wide one is, in points
_NARROW = 400  # points


def _row_names(settings: list[Setting]) -> list[str]:
    """Where each model's rows are together, only its first row names it."""
    lines = [(setting.model, setting.variant) for setting in settings]
    first = [row == 0 or line != lines[row - 1] for row, line in enumerate(lines)]
    names = setting_names(settings)
    if sum(first) > len(set(lines)):
        return names
    return [
        name if is_first else setting.effort for name, is_first, setting in zip(names, first, settings, strict=True)
    ]


def _on_two_lines(remark: str, limit: int) -> str:
    """A remark that is too long breaks before its bracket."""
    return remark if len(remark) <= limit else remark.replace("  (", "\n(")


def _widest(texts: Sequence[str]) -> float:
    return _LETTER * max((len(line) for text in texts for line in text.splitlines()), default=0)


class Rows:
    """Axes with each setting's name and mark on the left, and room for a remark on the right."""

    def __init__(
        self,
        settings: list[Setting],
        models: Sequence[str],
        remarks: Sequence[str],
        colors: Colors | None,
        ax: Axes | None,
        extra_height: float = 0,
    ) -> None:
        names, count = _row_names(settings), len(settings)
        by_model = choose_colors(models, colors)
        self.colors = [by_model[setting.model] for setting in settings]
        if room := fitted_width(ax):
            share = 0.34 if room < _NARROW else 0.45
            names = [textwrap.fill(name, int(share * room / _LETTER)) for name in names]
            remarks = [_on_two_lines(remark, int(0.26 * room / _LETTER)) for remark in remarks]
        beside = (_widest(names) + _widest(remarks)) / 72
        lines = max(text.count("\n") + 1 for text in (*names, *remarks))
        rows_height = count * max(0.36 if count <= 12 else 0.21, 0.04 + 0.155 * lines)
        size = (6.6 + beside, min(1.9 + extra_height + rows_height, 40))
        self.ax = ax = axes_for(ax, size, axes_height=rows_height)
        width, height = size_in_points(ax)
        # What will be left for the axes once the names and remarks have their room.
        self.width_share = float(np.clip(1.2 - 72 * beside / width, 0.4, 1))
        self.width = width * self.width_share
        largest_font = 10.0 if count <= 12 else 9.0
        self.font_size = 9.0 if room else min(largest_font, 0.8 * height / count)

        ax.set_ylim(count - 0.5, -0.5)
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
        edge = ax.get_yaxis_transform()
        # Texts, which draw several times faster than ticks.
        style: dict[str, Any] = {"va": "center", "fontsize": self.font_size, "color": INK, "parse_math": False}
        for row, name in enumerate(names):
            ax.text(0, row, name, transform=shifted(ax, edge, -20, 0), ha="right", gid="name", **style)
        for row, remark in enumerate(remarks):
            ax.text(1, row, remark, transform=shifted(ax, edge, 6, 0), gid="remark", **style)
        for level in dict.fromkeys(setting.effort for setting in settings):
            rows = [row for row, setting in enumerate(settings) if setting.effort == level]
            marks = ax.scatter(
                [0] * len(rows),
                rows,
                0.45 * self.font_size**2,
                [self.colors[row] for row in rows],
                marker=mark_of(level),
                transform=shifted(ax, edge, -10, 0),
            )
            marks.set(clip_on=False, in_layout=False, linewidth=0.5)

    def set_x(self, title: str, end: float) -> None:
        self.ax.set_xlim(0, end or 1)
        self.ax.set_xlabel(title, fontsize=11, color=INK)
        self.ax.xaxis.grid(True)

    def add_bars(self, start: Floats, end: Floats, faces: Sequence[str], name: str, hatch: str | None = None) -> None:
        top, bottom = np.arange(len(end)) - 0.36, np.arange(len(end)) + 0.36
        corners = np.c_[start, top, end, top, end, bottom, start, bottom].reshape(-1, 4, 2)
        bars = PolyCollection(list(corners), facecolors=faces, edgecolors="white", linewidths=0, hatch=hatch, gid=name)
        self.ax.add_collection(bars, autolim=False)
