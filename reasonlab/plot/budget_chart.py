"""Score at every budget of tokens."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reasonlab.analysis.depth.curve import curve_of
from reasonlab.analysis.depth.probes import probed_runs
from reasonlab.analysis.depth.real_runs import real_levels, runs_behind, with_like_budgets
from reasonlab.analysis.depth.replay import hard_limits, thinking_budgets
from reasonlab.analysis.describing.measures import Measured
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.display.wording import percent, plural
from reasonlab.errors import InputError
from reasonlab.plot.canvas import Key, add_heading, add_legend, axes_for
from reasonlab.plot.labels import Labels
from reasonlab.plot.plane import FEW, SIZE
from reasonlab.plot.scales import set_scales
from reasonlab.plot.style import INK, MUTED, Colors, choose_colors, line_names, mark_of, setting_names, text_color
from reasonlab.plot.tooltips import in_words
from reasonlab.runs.setting import Setting, settings_of
from reasonlab.runs.traces import are_probes

_MOST_BANDS = 2  # more would hide each other
_DASHES = ("-", "--", ":", "-.")


class Line(NamedTuple):
    curve: pd.DataFrame  # rows of `budget_curve`
    real: pd.DataFrame  # rows of `summarize`, with a budget


def budget(
    probes: pd.DataFrame,
    runs: pd.DataFrame | None = None,
    *,
    x: str = "budget",
    colors: Colors | None = None,
    title: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot `budget_curve`: the score at every budget, with real runs on top to show whether it predicts them.

    Probes give a line for each model, from its deepest probed level. A runs table gives a line for each setting, under
    a hard `max_tokens`; of more than eight settings, the eight with the longest outputs are drawn.

    Args:
        probes: The table that `probe` returned, or a runs table with token counts.
        runs: Real runs to draw on the probes' curve, on the tasks that were probed. By default, the probed runs.
        x: What to put across: `budget`, or `cost`, for which output tokens stand in where there is no price.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.budget(rl.example("riddles_probes"), rl.example("riddles"))
    """
    if x not in ("budget", "cost"):
        raise InputError(f"x is 'budget' or 'cost', not {x!r}.")
    require_columns(probes)
    from_probes = are_probes(probes)
    if runs is not None and not from_probes:
        raise InputError("Real runs are drawn on the curve of probes. Pass the table that probe(runs) returned first.")
    lines, notes = _probe_lines(probes, runs) if from_probes else _limit_lines(probes)
    curves, real = (pd.concat(tables) for tables in zip(*lines, strict=True))
    if curves["score"].isna().all():
        raise InputError("There are no scores to draw. overthinking and plot.trace show where an answer settled.")
    across = _across(x, curves)
    ax = axes_for(ax, SIZE)
    _set_axes(ax, across, pd.concat([curves, real]), from_probes=from_probes, bands=len(lines) <= _MOST_BANDS)

    settings = settings_of(pd.concat([line.curve.head(1) for line in lines]))
    names = line_names(settings) if from_probes else setting_names(settings)
    legend = _draw_lines(ax, lines, settings, names, across, colors, from_probes=from_probes)
    heading = f"Score at each {'thinking budget' if from_probes else 'limit on tokens'}"
    fewest, most = curves["tasks"].min(), curves["tasks"].max()
    tasks = plural(most, "task") if fewest == most else f"{fewest:,} to {most:,} tasks"
    size = f"Means over {tasks}{', with 95% intervals' if len(lines) <= _MOST_BANDS else ''}."
    shows = " ".join(_in_words(name, line.curve, across) for name, line in zip(names, lines, strict=True))
    add_heading(ax, heading, settings, [*notes, size], shows=shows, is_drawn=title)
    add_legend(ax, legend)
    return ax


def _probe_lines(probes: pd.DataFrame, runs: pd.DataFrame | None) -> tuple[list[Line], list[str]]:
    real_runs = Sample(runs_behind(probed_runs(probes)) if runs is None else runs).all_rows
    shallowest_first = sorted(thinking_budgets(probes), key=lambda replay: max(replay.usual_cutoffs()))
    deepest = {replay.sample.settings[0][::2]: replay for replay in shallowest_first}
    lines, notes = [], ["The line is what probes of one trace per run predict."]
    for (model, variant), replay in sorted(deepest.items()):
        variants = _variants_of(real_runs, replay.run_ids, variant)
        own = real_runs[(real_runs["model"] == model) & real_runs["variant"].isin(variants)]
        if not own["task"].isin(replay.sample.task_names).any():
            raise InputError(f"The runs have none of the tasks on which {replay.sample.settings[0]} was probed.")
        levels = real_levels(own, replay.sample.task_names)
        curve = curve_of([replay], sorted({*replay.usual_cutoffs(), *map(int, levels["budget"].dropna())}))
        lines.append(Line(curve.dropna(subset="reasoning_tokens"), with_like_budgets(levels, curve)))
        notes += [f"{note.capitalize()}." for note in replay.notes]
        if levels["budget"].isna().any():
            notes.append("A level with no budget stands where the line thinks as much as it does.")
        if (levels["tasks"] < len(replay.sample.task_names)).any():
            notes.append("Some real runs lack some of these tasks.")
    return lines, list(dict.fromkeys(notes))


def _variants_of(runs: pd.DataFrame, run_ids: list[str], variant: str) -> list[str]:
    """Probed runs have a longer variant in a table that also holds their rivals, such as those of another server."""
    found = runs.loc[runs["run_id"].isin(run_ids), "variant"].unique().tolist() if "run_id" in runs else []
    return found if found and variant not in found else [variant]


def _limit_lines(runs: pd.DataFrame) -> tuple[list[Line], list[str]]:
    curves = [curve_of([replay]) for replay in hard_limits(runs)]
    curves.sort(key=lambda curve: -curve[["output_tokens", "reasoning_tokens"]].max().max())
    notes = ["A run over the limit scores 0 and pays for the limit. A line ends where no run is over it."]
    if len(curves) > FEW:
        notes.append(f"Only the {FEW} longest of {len(curves)} settings are drawn.")
    return [Line(curve, curve.tail(1)) for curve in curves[:FEW]], notes


def _across(x: str, curves: pd.DataFrame) -> str:
    if x == "budget":
        return x
    return next((name for name in ("cost_usd", "output_tokens") if (curves[name] > 0).any()), "reasoning_tokens")


def _set_axes(ax: Axes, across: str, points: pd.DataFrame, *, from_probes: bool, bands: bool) -> None:
    values, score = (points[name].to_numpy(dtype=float) for name in (across, "score"))
    ends = [points[name].to_numpy(dtype=float) if bands else score for name in ("score_low", "score_high")]
    name = {"budget": "Thinking budget (tokens)" if from_probes else "Limit on output (tokens)"}.get(across, across)
    # Evenly spaced cuts read best on a linear scale, which their two ends alone will give.
    values = np.array([0, np.nanmax(values)]) if from_probes else values
    stands_in_for = None if across in ("budget", "cost_usd") else "cost"
    set_scales(ax, Measured(name, stands_in_for, values, values, values), Measured("score", None, score, *ends))


def _draw_lines(
    ax: Axes,
    lines: list[Line],
    settings: list[Setting],
    names: list[str],
    across: str,
    colors: Colors | None,
    *,
    from_probes: bool,
) -> dict[str, Key]:
    """Returns the legend's entries."""
    model_colors = choose_colors((setting.model for setting in settings), colors)
    paths = [line.curve[[across, "score"]].dropna().to_numpy(dtype=float) for line in lines]
    marks = np.vstack([line.real[[across, "score"]].dropna().to_numpy(dtype=float) for line in lines])
    labels = Labels(ax, marks, [path[start : start + 2] for path in paths for start in range(len(path) - 1)])
    legend: dict[str, Key] = {}
    for number, ((curve, real), setting, name) in enumerate(zip(lines, settings, names, strict=True)):
        color, earlier = model_colors[setting.model], sum(each.model == setting.model for each in settings[:number])
        style = "steps-post" if from_probes else "default"
        dashes = _DASHES[earlier % len(_DASHES)]
        (drawn,) = ax.plot(*paths[number].T, dashes, color=color, linewidth=2, drawstyle=style, gid="curve")
        legend["from probes" if from_probes and len(lines) == 1 else name] = drawn
        if len(lines) <= _MOST_BANDS:
            band = (curve[across], curve["score_low"], curve["score_high"])
            ax.fill_between(*band, step="post" if from_probes else None, color=color, alpha=0.12, linewidth=0)
        known = real.dropna(subset=[across, "score"])
        for level, at in zip(known.to_dict("records"), settings_of(known), strict=True):
            point = np.array([level[across], level["score"]], dtype=float)
            mark = mark_of(at.effort)
            ax.scatter(point[0], point[1], s=85, color=color, marker=mark, edgecolors=INK, zorder=3, gid="real")
            if from_probes:
                labels.add(at.effort, point, color=text_color(color), fontsize=10, fontweight="bold")
            if from_probes and len(lines) <= _MOST_BANDS:
                ax.vlines(point[0], level["score_low"], level["score_high"], color, linewidth=1, alpha=0.45)
    legend["real runs" if from_probes else "no limit"] = Line2D([], [], marker="o", linestyle="", color=MUTED)
    return legend


def _in_words(name: str, curve: pd.DataFrame, across: str) -> str:
    known = curve.dropna(subset=[across, "score"])
    if known.empty:
        return ""
    measure = "budget_tokens" if across == "budget" else across
    first, best = known.iloc[0], known.iloc[int(known["score"].argmax())]
    start, top = (f"{percent(row['score'])} at {in_words(measure, row[across])}" for row in (first, best))
    return f"{name} scores {start}, and first reaches its best, {top}."
