"""Every task at every setting."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reasonlab.analysis.describing.changes import score_changes
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Integers, Mask, moments
from reasonlab.display.wording import figure, plural, question_in, shorten
from reasonlab.plot.canvas import add_heading, add_legend, fitted_width, shifted
from reasonlab.plot.notes import not_shown, provenance
from reasonlab.plot.rows import Rows
from reasonlab.plot.scales import TITLES
from reasonlab.plot.style import INK, Colors

MOST_NAMED, MOST_MARKED = 40, 120
_NOT_RUN = "#b5b5b5"
_SHADES = colormaps["Blues"].with_extremes(bad=_NOT_RUN)
_GAIN, _LOSS = "#ffb000", "#b3261e"


def tasks(runs: pd.DataFrame, *, colors: Colors | None = None, title: bool = True, ax: Axes | None = None) -> Axes:
    """Plot each task's score at each setting, easiest first, marked where it differs from the level below.

    Without scores it shows each task's depth.

    Args:
        runs: A runs table.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.tasks(rl.example("arithmetic"))
    """
    sample = Sample(runs)
    scored = sample.has("score")
    name = "score" if scored else sample.depth_measure
    if not scored and not sample.has(name) and sample.has("latency_s"):
        name = "latency_s"
    sample.require(name)
    grid = sample.task_grid(name)
    shown = np.asarray(~np.isnan(grid).all(axis=1))
    order = np.argsort(moments(grid.T).mean * (-1 if scored else 1), kind="stable")
    grid = grid[:, order]
    room = fitted_width(ax)
    most_named = MOST_NAMED if room is None else room / 20  # half of it is for the tasks, and a name needs 10 points
    names = _task_names(sample, order) if len(order) <= most_named else []
    upright = max(map(len, names), default=0) * len(names) > (60 if room is None else room / 10)
    name_height = 5.5 * max(map(len, names)) if upright else 12 * bool(names)

    settings = [sample.settings[group] for group in np.flatnonzero(shown)]
    rows = Rows(settings, [each.model for each in sample.settings], [], colors, ax, extra_height=name_height / 72 + 0.2)
    ax, top = rows.ax, 1.0 if scored else float(np.nanmax(grid)) or 1.0
    norm = Normalize(-0.05, 1.1) if scored else SymLogNorm(top / 100, linscale=0.4, vmin=0, vmax=top)
    ax.imshow(grid[shown], _SHADES, norm, aspect="auto", interpolation="nearest")
    ax.spines["bottom"].set_visible(False)
    ax.set_xticks([])
    _draw_borders(rows, [(each.model, each.variant) for each in settings], len(order))
    font_size = min(8.5, 0.8 * rows.width / len(order))
    under = shifted(ax, ax.get_xaxis_transform(), 0, -4)
    for column, text in enumerate(names):
        style: dict[str, Any] = {
            "rotation": 90 * upright,
            "ha": "center",
            "va": "top",
            "fontsize": font_size,
            "parse_math": False,
        }
        ax.text(column, 0, text, transform=under, color=INK, gid="task", **style)
    ordering = "easiest first" if scored else "shortest first"
    ax.set_xlabel(f"Tasks ({len(order):,}), {ordering}", labelpad=name_height + 8, fontsize=11, color=INK)

    levels = {"wrong": 0, "half right": 0.5, "right": 1} if scored else _round_levels(top)
    if scored and np.isin(grid[~np.isnan(grid)], (0, 1)).all():
        del levels["half right"]
    legend: dict[str, Artist] = {
        text: Patch(facecolor=_SHADES(float(norm(value))), edgecolor=_NOT_RUN) for text, value in levels.items()
    }
    if np.isnan(grid[shown]).any():
        legend["no result"] = Patch(color=_NOT_RUN)
    changes = score_changes(sample)
    gained, lost = changes.gained[shown][:, order], changes.lost[shown][:, order]
    marked = _mark_changes(rows, gained, lost) if len(order) <= MOST_MARKED else {}
    shows = f"A grid of {plural(len(order), 'task')} by {plural(len(settings), 'setting')}."
    if scored:
        raised, lowered = plural(gained.sum(), "time"), plural(lost.sum(), "time")
        shows += f" More effort raised a task's score {raised} and lowered it {lowered}."
    notes = [
        f"Shade: {TITLES[name].lower()}, mean of the repeats.",
        *provenance(sample, name),
        not_shown(sample, shown),
    ]
    if marked:
        notes.insert(1, "Marks compare with the next lower effort; a single change may be luck.")
    heading = "Where effort mattered" if scored else "Where effort went"
    add_heading(ax, heading, settings, notes, rows.width_share, shows=shows, is_drawn=title)
    add_legend(ax, legend | marked, drop=name_height + 26)
    return ax


def _mark_changes(rows: Rows, gained: Mask, lost: Mask) -> dict[str, Artist]:
    """Returns the legend's entries."""
    size = min(rows.font_size * 0.8, 0.75 * rows.width / gained.shape[1])
    kinds = (("gained", gained, "+", _GAIN), ("lost", lost, "_", _LOSS))
    legend: dict[str, Artist] = {}
    for name, cells, mark, color in kinds:
        if cells.any():
            row, column = np.nonzero(cells)
            rows.ax.plot(column, row, mark, color=color, markersize=size, markeredgewidth=size / 4, gid=name)
            legend[name] = Line2D([], [], marker=mark, linestyle="", color=color, markersize=8, markeredgewidth=2)
    return legend


def _draw_borders(rows: Rows, lines: list[tuple[str, str]], columns: int) -> None:
    widths = [3 if above != below else 0.8 for above, below in pairwise(lines)]
    if widths:
        rows.ax.hlines(np.arange(1, len(lines)) - 0.5, -0.5, columns - 0.5, colors="white", linewidths=widths)
    if 1 < columns <= MOST_MARKED:
        rows.ax.vlines(np.arange(1, columns) - 0.5, -0.5, len(lines) - 0.5, colors="white", linewidths=0.8)


def _round_levels(top: float) -> dict[str, float]:
    return {figure(value): value for value in (0, *(float(f"{top * share:.1g}") for share in (0.03, 0.2, 0.9)))}


def _task_names(sample: Sample, order: Integers) -> list[str]:
    """The ids, unless they are digests, which say less than the prompts do."""
    ids = [str(sample.task_names[task]) for task in order]
    choices = []
    if all(re.search("[0-9a-f]{8}", each) for each in ids):
        if "prompt" in sample.rows:
            prompts = sample.rows["prompt"].iloc[np.unique(sample.task, return_index=True)[1][order]]
            choices.append([shorten(question_in(str(prompt)), 26) for prompt in prompts])
        choices.append([each[:8] for each in ids])
    return next((names for names in choices if len(set(names)) == len(ids)), [shorten(each, 20) for each in ids])
