"""Any measure against another, with a line per model through its levels."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from reasonlab.analysis.choice.pareto import on_frontier
from reasonlab.analysis.describing.measures import measure
from reasonlab.analysis.samples.ladders import deepest, ladders, steps_between_levels
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.display.wording import plural
from reasonlab.errors import InputError
from reasonlab.plot.canvas import fitted_width
from reasonlab.plot.labels import Labels
from reasonlab.plot.plane import CROWDED_FROM, FEW, SIZE, Plane
from reasonlab.plot.style import Colors, line_names, only_line
from reasonlab.runs.budgets import BUDGET, with_levels_as_budgets
from reasonlab.runs.effort import Budget

_DASHES = ("solid", "dashed", "dotted", "dashdot")
_SIGNS = {0.0: " ✗", 1.0: " ✓"}
_CROWDED_SIZE = (10, 7.6)


def tradeoff(
    runs: pd.DataFrame,
    x: str = "depth",
    y: str = "cost",
    *,
    colors: Colors | None = None,
    title: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot cost against depth, or any measure against another: a line per model through its levels.

    Each point is a setting's mean, with its 95% intervals. Where more than eight models have scores, those with a
    setting on the frontier stand out and the rest recede. On one task, a setting that was wrong has a hollow mark.

    Args:
        runs: A runs table.
        x: What to put across: `depth`, `cost`, `agreement`, a column of `describe_reasoning`, or any numeric column
            of `runs`, such as `thinking_budget`. `depth` is reasoning tokens, else output tokens. `cost` is dollars,
            else seconds, else tokens.
        y: What to put up, from the same choices.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.tradeoff(rl.example("arithmetic"), x="latency_s", y="score")
    """
    require_columns(runs, "model", "effort")
    sample = Sample(with_levels_as_budgets(runs))
    size = _CROWDED_SIZE if sample.size >= CROWDED_FROM else SIZE
    plane = Plane(sample, measure(sample, x), measure(sample, y), colors, ax, size, title=title)
    notes = _stress_the_frontier(plane)
    steps = [list(step) for step in steps_between_levels(sample, among=plane.shown)]
    _draw_lines(plane, steps)
    plane.draw_intervals(plane.stressed)
    scores = _scores_on_one_task(plane)
    if (scores < 1).any():
        is_mixed = ((scores > 0) & (scores < 1)).any()
        legend = plane.draw_marks(hollow=scores < 1, hollow_name="not always right" if is_mixed else "wrong")
    else:
        partial = sample.tasks_in_group() < ENOUGH_TASKS * sample.tasks_in_part()
        legend = plane.draw_marks(hollow=partial, hollow_name="missing many tasks")

    labels = plane.labels([plane.xy[step] for step in steps])
    linked = {group for step in steps for group in step}
    if not (one_line := only_line(sample.settings)):
        _name_the_lines(plane, labels, linked)
    for group in plane.groups if one_line else sorted(linked):
        effort = sample.settings[group].effort
        if isinstance(effort, Budget) and BUDGET in (x, y):
            continue  # the axis gives it
        # A level has a mark of its own, but only a label tells one budget from another.
        if len(plane.groups) <= FEW or (isinstance(effort, Budget) and not plane.crowded):
            labels.add(effort + _SIGNS.get(scores[group], ""), plane.xy[group], **plane.label_style(group, fontsize=10))
    plane.finish(legend, notes, _in_words(plane), intervals_on=" on those in colour" if notes else "")
    return plane.ax


def _scores_on_one_task(plane: Plane) -> Floats:
    """Each setting's, where the plot is of one task and has no axis for them. Otherwise NaN."""
    sample = plane.sample
    if len(sample.task_names) == 1 and sample.has("score") and "score" not in (plane.x.name, plane.y.name):
        return sample.moments("score").mean
    return np.full(sample.size, np.nan)


def _stress_the_frontier(plane: Plane) -> list[str]:
    """Only among many models. Returns the note that says so."""
    lines = ladders(plane.sample, among=plane.shown)
    if len(lines) <= FEW:
        return []
    try:
        efficient = on_frontier(plane.sample)
    except InputError:  # no scores, or nothing to rank
        return []
    stressed = np.zeros_like(efficient)
    for line in lines:
        stressed[line] = efficient[line].any()
    plane.stress(stressed)
    return ["Models on the frontier of score and cost stand out."]


def _draw_lines(plane: Plane, steps: list[list[int]]) -> None:
    if not steps:
        return
    settings = plane.sample.settings
    variants = sorted({setting.variant for setting in settings})
    dashes = [_DASHES[variants.index(settings[lower].variant) % len(_DASHES)] for lower, _ in steps]
    lines = LineCollection([plane.xy[step] for step in steps], colors=[plane.color[lower] for lower, _ in steps])
    lines.set(linestyle=dashes, linewidth=1.2 if plane.crowded else 2, zorder=2)
    plane.ax.add_collection(lines, autolim=False)


def _name_the_lines(plane: Plane, labels: Labels, linked: set[int]) -> None:
    sample = plane.sample
    named = [group for group in plane.groups if group not in linked]
    for ladder in ladders(sample, among=plane.shown):
        if chain := [group for group in ladder if group in linked]:
            # The deep ends of many lines bunch up; their shallow ends have room.
            named.append(chain[0] if plane.crowded else deepest(sample, chain))
    style = {"fontsize": 9} if plane.crowded else {"fontsize": 10, "fontweight": "bold"}
    names = line_names(sample.settings, plane.name_limit)
    if fitted_width(plane.ax):  # too small to name what recedes
        named = [group for group in named if plane.stressed[group]]
    uses = Counter(names[group] for group in named)
    for group in sorted(named, key=lambda group: not plane.stressed[group]):
        text = names[group]
        if uses[text] > 1 and group not in linked:
            text += f" · {sample.settings[group].effort}"
        labels.add(text, plane.xy[group], **plane.label_style(group, **style))


def _in_words(plane: Plane) -> str:
    rising = sorted(plane.groups, key=lambda group: plane.y.mean[group])
    if len(rising) <= FEW:
        return "; ".join(map(plane.in_words, rising)) + "."
    lowest, highest = plane.in_words(rising[0]), plane.in_words(rising[-1])
    return f"Of {plural(len(rising), 'setting')}, the lowest is {lowest}, and the highest is {highest}."
