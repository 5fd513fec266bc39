"""Score against cost, with the frontier and the recommendation."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reasonlab.analysis.choice.pareto import on_frontier
from reasonlab.analysis.choice.pick import recommendation_of
from reasonlab.analysis.choice.verdict import NO_ADVICE, Verdict
from reasonlab.analysis.describing.measures import measure
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.display.wording import percent, plural, points
from reasonlab.plot.labels import Labels
from reasonlab.plot.plane import DISTINCT_COLORS, FEW, Plane
from reasonlab.plot.style import INK, MUTED, Colors, setting_names, short_names

_BAND = "#f3efdf"


def frontier(
    runs: pd.DataFrame,
    *,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    colors: Colors | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot score against cost, with the frontier drawn and the recommended setting ringed.

    The frontier and the recommendation are labelled, and the other settings recede. Nothing is ringed where
    `recommend` gives a warning in place of advice, as when a better setting has no price.

    Args:
        runs: A runs table with scores.
        margin: How far below the best score is good enough, from 0 to 1. It is drawn as a band.
        min_score: The lowest score to accept, as in `recommend`.
        max_latency: The most seconds to accept at the 95th percentile, as in `recommend`.
        colors: A colour for each model, as from `model_colors`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.frontier(rl.example("arithmetic"), margin=0.1)
    """
    sample = Sample(runs)
    efficient, advice = on_frontier(sample), recommendation_of(sample, margin, min_score, max_latency)
    verdict = Verdict.of(advice)
    pick = sample.find(verdict.pick) if verdict.pick else None
    plane = Plane(sample, measure(sample, "cost"), measure(sample, "score"), colors, ax)
    ax, few = plane.ax, len(plane.groups) <= FEW
    plane.stress(efficient | (np.arange(sample.size) == pick))
    cheapest_first = sorted(np.flatnonzero(efficient).tolist(), key=lambda group: plane.x.mean[group])
    stairs = _draw_stairs(ax, plane.xy[cheapest_first])
    plane.draw_intervals(plane.shown if few else plane.stressed)
    unranked = np.array([setting in advice.unranked for setting in sample.settings])
    legend = plane.draw_marks(hollow=unranked, hollow_name="unranked")
    labels = plane.labels([np.array(stair) for stair in pairwise(stairs)])
    legend = _name_the_points(plane, labels, pick) | legend | {"frontier": Line2D([], [], color=MUTED)}

    if pick is None:
        said = [NO_ADVICE, verdict.why_not]
    else:
        legend |= _draw_pick(plane, pick, plane.y.mean[sample.find(advice.best)], margin, verdict.title)
        name, sure = setting_names(sample.settings)[pick], "settled" if advice.settled else "not settled"
        said = [f"{verdict.title.capitalize()}{_among(min_score, max_latency)}: {name} ({sure})."]
    if sample.lacks_tasks().any() and pick is not None:
        said.append("Each point is on its own tasks, which may flatter it; the pick is on shared ones.")
    corners = "; ".join(map(plane.in_words, cheapest_first))
    shows = f"Of {plural(len(plane.groups), 'setting')}, the frontier has {corners}."
    plane.finish(legend, said, shows, intervals_on="" if few else " on the frontier")
    return ax


def _draw_stairs(ax: Axes, corners: Floats) -> Floats:
    # A setting that is on the frontier only because a cheaper one fails lies under the line.
    heights = np.maximum.accumulate(corners[:, 1])
    stairs: Floats = np.c_[np.r_[corners[:, 0].repeat(2)[1:], ax.get_xlim()[1]], heights.repeat(2)]
    ax.plot(*stairs.T, color=MUTED, linewidth=1.3, zorder=1.8, gid="frontier")
    return stairs


def _draw_pick(plane: Plane, pick: int, best_score: float, margin: float, title: str) -> dict[str, Artist]:
    """Returns the legend's entries."""
    ring = {"marker": "o", "linestyle": "", "markerfacecolor": "none", "color": INK}
    plane.ax.axhspan(max(best_score - margin, 0), best_score, color=_BAND, linewidth=0, zorder=0)
    plane.ax.plot(*plane.xy[pick])[0].set(**ring, markersize=17, markeredgewidth=1.5, gid="recommended")
    key = Line2D([], [], markersize=11)
    key.set(**ring)
    return {title: key, f"within {points(margin)}": Patch(color=_BAND)}


def _name_the_points(plane: Plane, labels: Labels, pick: int | None) -> dict[str, Artist]:
    """Returns the legend's entries, for the models that are told by their colour."""
    settings, few = plane.sample.settings, len(plane.groups) <= FEW
    names = setting_names(settings, plane.name_limit)
    models = list(dict.fromkeys(settings[group].model for group in plane.groups))
    by_color = not few and len(models) <= DISTINCT_COLORS and not any(each.tag for each in settings)
    if pick is not None:
        labels.add(names[pick], plane.xy[pick], ring=True, **plane.label_style(pick, fontsize=10, fontweight="bold"))
    others = [group for group in plane.groups if group != pick and (few or plane.stressed[group])]
    for group in sorted(others, key=lambda group: not plane.stressed[group]):
        text = settings[group].effort if by_color else names[group]
        labels.add(text, plane.xy[group], **plane.label_style(group, fontsize=9.5))
    if not by_color:
        return {}
    return {name: Patch(color=plane.model_colors[model]) for model, name in short_names(models).items()}


def _among(min_score: float | None, max_latency: float | None) -> str:
    limits = [] if min_score is None else [f"scoring {percent(min_score)} or more"]
    limits += [] if max_latency is None else [f"within {max_latency:g} s"]
    return f" of those {' and '.join(limits)}" if limits else ""
