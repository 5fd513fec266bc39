"""Score against cost, with the frontier and the recommendation."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.limits import check_error_cost
from reasonlab.analysis.choice.pareto import on_frontier
from reasonlab.analysis.choice.pick import recommendation_of
from reasonlab.analysis.choice.verdict import NO_ADVICE, Verdict
from reasonlab.analysis.describing.measures import measure
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.display.wording import dollars, percent, plural, points
from reasonlab.plot.labels import Labels
from reasonlab.plot.plane import DISTINCT_COLORS, FEW, Plane
from reasonlab.plot.style import INK, MUTED, Colors, setting_names, short_names

RING_SIZE, RING_WIDTH = 17, 1.5  # in points
_RING = {"marker": "o", "linestyle": "", "markerfacecolor": "none", "color": INK, "markeredgewidth": RING_WIDTH}
_BAND = "#f3efdf"


def frontier(
    runs: pd.DataFrame,
    *,
    error_cost: float | None = None,
    margin: float = 0.05,
    min_score: float | None = None,
    max_latency: float | None = None,
    colors: Colors | None = None,
    title: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot score against cost, with the frontier drawn and the recommended setting ringed.

    The frontier and the recommendation are labelled, and the other settings recede. Nothing is ringed where
    `recommend` gives a warning in place of advice, as when a better setting has no price.

    Args:
        runs: A runs table with scores.
        error_cost: What a wrong answer costs, in dollars. The ring is then on the lowest total cost, as in `recommend`.
        margin: Without `error_cost`, how far below the best score is good enough, from 0 to 1. It is a band.
        min_score: The lowest score to accept, as in `recommend`.
        max_latency: The most seconds to accept at the 95th percentile, as in `recommend`.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.frontier(rl.example("arithmetic"), margin=0.1)
    """
    sample = Sample(runs)
    if error_cost is None:
        advice = recommendation_of(sample, margin, min_score, max_latency)
    else:
        check_error_cost(error_cost)
        advice = Decider(sample, min_score, max_latency, margin=margin).at(error_cost)
    verdict = Verdict.of(advice)
    unranked = np.array([setting in advice.unranked for setting in sample.settings])
    if verdict.pick is None:
        chart = _Chart(sample, [], unranked, colors, ax, title=title)
        return chart.finish([NO_ADVICE, verdict.why_not])

    pick = sample.find(verdict.pick)
    chart = _Chart(sample, [pick], unranked, colors, ax, title=title)
    chart.plane.ax.plot(*chart.plane.xy[pick])[0].set(**_RING, markersize=RING_SIZE, gid="recommended")
    chart.legend[verdict.title] = _ring_key()
    lead, name = verdict.title.capitalize() + _among(min_score, max_latency), setting_names(sample.settings)[pick]
    if error_cost is not None:
        return chart.finish([f"{lead} if a wrong answer costs {dollars(error_cost)}: {name}."])
    best_score = chart.plane.y.mean[sample.find(advice.best)]
    chart.plane.ax.axhspan(max(best_score - margin, 0), best_score, color=_BAND, linewidth=0, zorder=0)
    chart.legend[f"within {points(margin)}"] = Patch(color=_BAND)
    return chart.finish([f"{lead}: {name} ({'settled' if advice.settled else 'not settled'})."])


def best_buys(decider: Decider, *, colors: Colors | None = None, ax: Axes | None = None) -> Axes:
    """The frontier for every cost of an error at once. Each best buy has room for a ring, which a page lays over it."""
    groups = [each.group for each in reversed(decider.ranges)]
    chart = _Chart(decider.sample, groups, ~decider.eligible.ranked, colors, ax)
    chart.legend["the pick"] = _ring_key()
    return chart.finish([])


class _Chart:
    """The points, the frontier and the labels. The settings that may be `ringed` are labelled first."""

    def __init__(
        self,
        sample: Sample,
        ringed: list[int],
        unranked: Mask,
        colors: Colors | None,
        ax: Axes | None,
        *,
        title: bool = True,
    ):
        efficient = on_frontier(sample)
        self.plane = plane = Plane(sample, measure(sample, "cost"), measure(sample, "score"), colors, ax, title=title)
        self._few, self._has_pick = len(plane.groups) <= FEW, bool(ringed)
        plane.stress(efficient | np.isin(np.arange(sample.size), ringed))
        self._corners = sorted(np.flatnonzero(efficient).tolist(), key=lambda group: plane.x.mean[group])
        stairs = _draw_stairs(plane.ax, plane.xy[self._corners])
        plane.draw_intervals(plane.shown if self._few else plane.stressed)
        marks = plane.draw_marks(hollow=unranked, hollow_name="unranked")
        labels = plane.labels([np.array(stair) for stair in pairwise(stairs)])
        self.legend = _name_the_points(plane, labels, ringed) | marks | {"frontier": Line2D([], [], color=MUTED)}

    def finish(self, said: list[str]) -> Axes:
        plane = self.plane
        if plane.sample.lacks_tasks().any() and self._has_pick:
            said = [*said, "Each point is on its own tasks, which may flatter it; the pick is on shared ones."]
        corners = "; ".join(map(plane.in_words, self._corners))
        shows = f"Of {plural(len(plane.groups), 'setting')}, the frontier has {corners}."
        plane.finish(self.legend, said, shows, intervals_on="" if self._few else " on the frontier")
        return plane.ax


def _draw_stairs(ax: Axes, corners: Floats) -> Floats:
    # A setting that is on the frontier only because a cheaper one fails lies under the line.
    heights = np.maximum.accumulate(corners[:, 1])
    stairs: Floats = np.c_[np.r_[corners[:, 0].repeat(2)[1:], ax.get_xlim()[1]], heights.repeat(2)]
    ax.plot(*stairs.T, color=MUTED, linewidth=1.3, zorder=1.8, gid="frontier")
    return stairs


def _ring_key() -> Line2D:
    key = Line2D([], [], markersize=11)
    key.set(**_RING)
    return key


def _name_the_points(plane: Plane, labels: Labels, ringed: list[int]) -> dict[str, Artist]:
    """Returns the legend's entries, for the models that are told by their colour."""
    settings, few = plane.sample.settings, len(plane.groups) <= FEW
    names = setting_names(settings, plane.name_limit)
    models = list(dict.fromkeys(settings[group].model for group in plane.groups))
    by_color = not few and len(models) <= DISTINCT_COLORS and not any(each.tag for each in settings)
    style = {"fontsize": 10, "fontweight": "bold"} if len(ringed) == 1 else {"fontsize": 9.5}
    for group in ringed:
        labels.add(names[group], plane.xy[group], ring=True, **plane.label_style(group, **style))
    others = [group for group in plane.groups if group not in ringed and (few or plane.stressed[group])]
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
