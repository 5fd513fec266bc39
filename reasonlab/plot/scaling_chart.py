"""Score against what `k` calls cost, with a line for each setting."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reasonlab.analysis.describing.measures import Measured
from reasonlab.analysis.repeats.curves import scaling_of
from reasonlab.analysis.samples.ladders import ladders
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.display.wording import percent, plural
from reasonlab.errors import InputError
from reasonlab.plot.canvas import Key, add_heading, add_legend, axes_for
from reasonlab.plot.labels import Labels
from reasonlab.plot.notes import not_shown, provenance, sample_size
from reasonlab.plot.plane import FEW, SIZE
from reasonlab.plot.scales import set_scales
from reasonlab.plot.style import MUTED, Colors, blend, choose_colors, mark_of, setting_names, text_color
from reasonlab.plot.tooltips import Tooltips, in_words

_ACROSS = {
    "cost_usd": "Total cost of a task's k calls (USD)",
    "output_tokens": "Total output tokens of a task's k calls",
}
_UP = {"vote_at_k": "Score of a majority vote of k", "pass_at_k": "pass@k"}
_CROWDED_SIZE = (10, 7.6)


class Curve(NamedTuple):
    name: str
    color: str
    mark: str
    k: list[int]
    points: Floats
    ends: Floats  # of each point's interval
    lacks_tasks: Mask


def scaling(
    runs: pd.DataFrame,
    k: int | Iterable[int] | None = None,
    *,
    x: str = "cost",
    y: str | None = None,
    colors: Colors | None = None,
    title: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot `scaling`: the score of `k` calls against their total cost, with a line for each setting.

    Where one line lies above another, it buys more score for the same money.

    Args:
        runs: A runs table with scores, from a sweep with `repeats`.
        k: The numbers of calls, as for `scaling`.
        x: What to put across: `cost`, for which tokens stand in where there is no price, or `tokens`, of output.
        y: What to put up: `vote_at_k` or `pass_at_k`. By default it is the vote, if the answers allow one.
        colors: A colour for each model, as from `model_colors`. Its deeper settings are darker.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.scaling(rl.example("repeats"))
    """
    sample = Sample(runs)
    across = _across(sample, x)
    if y not in (None, *_UP):
        raise InputError(f"y is 'vote_at_k' or 'pass_at_k', not {y!r}.")
    table = scaling_of(sample, k)
    up = y or ("vote_at_k" if table["vote_at_k"].notna().any() else "pass_at_k")
    drawn = table.dropna(subset=[across, up])
    if drawn.empty:
        raise InputError(f"No setting has both {up!r} and {across!r}. See the column 'note' of scaling(runs).")
    curves = _curves(sample, drawn, across, up, colors)
    has_intervals = sample.paired and len(curves) <= FEW

    ax = axes_for(ax, SIZE if len(curves) <= FEW else _CROWDED_SIZE)
    points = np.vstack([curve.points for curve in curves])
    spent, score = points.T
    low, high = np.vstack([curve.ends for curve in curves]).T if has_intervals else (score, score)
    set_scales(ax, Measured(across, None, spent, spent, spent), Measured("score", None, score, low, high))
    ax.xaxis.label.set_text(_ACROSS[across] + ("" if ax.get_xscale() == "linear" else ", log scale"))
    ax.yaxis.label.set_text(_UP[up])
    legend = {curve.name: _draw(ax, curve, has_intervals=has_intervals) for curve in curves}
    if any(curve.lacks_tasks.any() for curve in curves):
        legend["missing many tasks"] = Line2D([], [], marker="o", linestyle="", color=MUTED, markerfacecolor="white")
    _label(ax, curves, points)
    told = [[curve.name, _in_words(curve, place, across)] for curve in curves for place in range(len(curve.k))]
    Tooltips(ax, points, told)

    notes = [
        "The numbers are k, the calls to each task.",
        "pass@k counts the best of k answers, so it needs a way to check them." if up == "pass_at_k" else "",
        f"Means over {_size(sample, drawn)}{', with 95% intervals' if has_intervals else ''}.",
        *provenance(sample, across, "score"),
        not_shown(sample, np.isin(np.arange(sample.size), drawn.index)),
    ]
    heading = (
        f"{'Majority vote' if up == 'vote_at_k' else 'pass@k'} against {'cost' if across == 'cost_usd' else 'tokens'}"
    )
    shows = " ".join(_ends_in_words(curve, across) for curve in curves)
    add_heading(ax, heading, sample.settings, notes, shows=shows, is_drawn=title)
    add_legend(ax, legend)
    return ax


def _across(sample: Sample, x: str) -> str:
    if x not in ("cost", "tokens", *_ACROSS):
        raise InputError(f"x is 'cost' or 'tokens', not {x!r}.")
    is_in_dollars = x == "cost_usd" or (x == "cost" and sample.cost_measure == "cost_usd" and sample.has("cost_usd"))
    across = "cost_usd" if is_in_dollars else "output_tokens"
    sample.require("score", across)
    return across


def _curves(sample: Sample, table: pd.DataFrame, across: str, up: str, colors: Colors | None) -> list[Curve]:
    names = setting_names(sample.settings)
    model_colors = choose_colors((setting.model for setting in sample.settings), colors)
    enough = ENOUGH_TASKS * sample.tasks_in_part("score")
    shown = [group for ladder in ladders(sample) for group in ladder if group in table.index]
    curves = []
    for group in shown:
        setting, rows = sample.settings[group], table.loc[[group]]
        siblings = [each for each in shown if sample.settings[each].model == setting.model]
        curves.append(
            Curve(
                names[group],
                _shade(model_colors[setting.model], siblings.index(group), len(siblings)),
                mark_of(setting.effort),
                rows["k"].tolist(),
                rows[[across, up]].to_numpy(dtype=float),
                rows[[f"{up}_low", f"{up}_high"]].to_numpy(dtype=float),
                rows["tasks"].to_numpy() < enough[group],
            )
        )
    return curves


def _shade(color: str, place: int, count: int) -> str:
    """From light to dark, through a model's settings."""
    depth = 0 if count == 1 else 2 * place / (count - 1) - 1
    return blend(color, "black", 0.5 * depth) if depth > 0 else blend(color, "white", -0.4 * depth)


def _draw(ax: Axes, curve: Curve, *, has_intervals: bool) -> Key:
    """Returns its key in the legend."""
    spent, score = curve.points.T
    ax.plot(spent, score, color=curve.color, linewidth=1.8, gid="curve")
    faces = np.where(curve.lacks_tasks, "white", curve.color).tolist()
    ax.scatter(spent, score, 30, faces, marker=curve.mark, edgecolors=curve.color, zorder=3)
    if has_intervals:
        ax.vlines(spent, curve.ends[:, 0], curve.ends[:, 1], curve.color, linewidth=1, alpha=0.35, gid="intervals")
    return Line2D([], [], color=curve.color, marker=curve.mark, markersize=5)


def _label(ax: Axes, curves: list[Curve], points: Floats) -> None:
    labels = Labels(ax, points, [np.array(step) for curve in curves for step in pairwise(curve.points)])
    is_crowded = len(curves) > FEW
    for curve in curves:
        style = {"fontsize": 8.5} if is_crowded else {"fontsize": 10, "fontweight": "bold"}
        labels.add(curve.name, curve.points[-1], color=text_color(curve.color), **style)
    for curve in curves:
        # Flat lines tend to lie on each other, at 0% or 100%.
        has_room = not is_crowded and (len(curves) <= 3 or np.ptp(curve.points[:, 1]) > 0)
        for k, point in zip(curve.k, curve.points, strict=True):
            is_a_landmark = k.bit_count() == 1 or len(curve.k) <= 4
            if k == curve.k[-1] or (is_a_landmark and has_room):
                labels.add(str(k), point, color=text_color(curve.color), fontsize=8.5)


def _size(sample: Sample, table: pd.DataFrame) -> str:
    if not sample.paired:
        return sample_size(sample)
    fewest, most = table["tasks"].min(), table["tasks"].max()
    return plural(most, "task") if fewest == most else f"{fewest:,} to {most:,} tasks"


def _in_words(curve: Curve, place: int, across: str) -> str:
    spent, score = curve.points[place]
    return f"{percent(score)} with {plural(curve.k[place], 'call')} for {in_words(across, spent)}"


def _ends_in_words(curve: Curve, across: str) -> str:
    ends = dict.fromkeys(_in_words(curve, place, across) for place in (0, -1))
    return f"{curve.name} scores {', and '.join(ends)}."
