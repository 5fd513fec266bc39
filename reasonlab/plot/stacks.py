"""Plots with a stacked bar per setting."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from reasonlab.analysis.describing.measures import latency_parts, token_parts
from reasonlab.analysis.describing.summary import latency_quantile, rate
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.display.wording import figure, percent
from reasonlab.plot.canvas import Key, add_heading, add_legend
from reasonlab.plot.notes import not_shown, provenance, sample_size
from reasonlab.plot.rows import Rows
from reasonlab.plot.scales import tick_formatter
from reasonlab.plot.style import Colors, blend

_BEFORE = "#d0d0d0"
_MOST_TOLD = 8


def tokens(runs: pd.DataFrame, *, colors: Colors | None = None, title: bool = True, ax: Axes | None = None) -> Axes:
    """Plot each setting's input, reasoning and answer tokens per call as a stacked bar.

    Beside each bar are its total and the share of runs that the token limit cut off.

    Args:
        runs: A runs table with `output_tokens`.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.tokens(rl.example("arithmetic"))
    """
    sample = Sample(runs)
    parts = token_parts(sample)
    remarks = [
        f"{total:,.0f}" + (f"  ({percent(share)} truncated)" if share > 0 else "")
        for total, share in zip(np.sum(list(parts.values()), axis=0), rate(sample, "truncated"), strict=True)
    ]
    notes = provenance(sample, "reasoning_tokens")
    notes.append("The totals include input." if sample.has("input_tokens") else "Input was not counted.")
    return _stack(sample, parts, remarks, "Where the tokens go", "Tokens per call", notes, colors, ax, title=title)


def latency(runs: pd.DataFrame, *, colors: Colors | None = None, title: bool = True, ax: Axes | None = None) -> Axes:
    """Plot each setting's seconds per call as a stacked bar: waiting for the first text, thinking and answering.

    Beside each bar are the mean and the 95th percentile. A run that was not streamed has a total but no split.

    Args:
        runs: A runs table with `latency_s`.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.latency(rl.example("arithmetic"))
    """
    sample = Sample(runs)
    parts = latency_parts(sample)
    remarks = [
        f"{figure(mean, 2)} s  (p95: {figure(slow, 2)} s)"
        for mean, slow in zip(np.sum(list(parts.values()), axis=0), latency_quantile(sample, 0.95), strict=True)
    ]
    notes = provenance(sample)
    if sample.where("reasoning_kind", "hidden", "summary").any():
        notes.append("Where reasoning is hidden or summarised, waiting includes thinking.")
    return _stack(sample, parts, remarks, "Where the time goes", "Time per call (s)", notes, colors, ax, title=title)


def _stack(
    sample: Sample,
    parts: dict[str, Floats],
    remarks: Sequence[str],
    heading: str,
    unit: str,
    notes: list[str],
    colors: Colors | None,
    ax: Axes | None,
    *,
    title: bool,
) -> Axes:
    """`parts` are, in order: before the reply, reasoning, answer, and what could not be split."""
    shown = ~np.isnan(np.sum(list(parts.values()), axis=0))
    groups = np.flatnonzero(shown).tolist()
    settings, models = [sample.settings[group] for group in groups], [setting.model for setting in sample.settings]
    rows = Rows(settings, models, [remarks[group] for group in groups], colors, ax)
    start = np.zeros(len(groups))
    legend: dict[str, Key] = {}
    for position, (name, means) in enumerate(parts.items()):
        if not means[shown].any():
            continue
        end, hatch = start + means[shown], "////" if position == 3 and start.any() else None
        faces = [_shade(color, position) for color in rows.colors]
        rows.add_bars(start, end, faces, name, hatch)
        legend[name] = tuple(
            Patch(facecolor=face, edgecolor="white", linewidth=0, hatch=hatch)
            for face in list(dict.fromkeys(faces))[:3]
        )
        start = end
    rows.set_x(unit, 1.02 * start.max())
    ticks = MaxNLocator(int(np.clip(rows.width / 52, 2, 6)), steps=[1, 2, 5, 10])
    rows.ax.xaxis.set(major_locator=ticks, major_formatter=tick_formatter("count"))
    notes = [f"Means over {sample_size(sample)}.", *notes, not_shown(sample, shown)]
    bars = [f"{sample.settings[groups[row]]}: {' '.join(remarks[groups[row]].split())}" for row in np.argsort(start)]
    add_heading(rows.ax, heading, settings, notes, rows.width_share, shows=bars_in_words(unit, bars), is_drawn=title)
    if legend:
        add_legend(rows.ax, legend)
    return rows.ax


def bars_in_words(unit: str, shortest_first: list[str]) -> str:
    if len(shortest_first) <= _MOST_TOLD:
        return f"{unit}: {'; '.join(shortest_first)}."
    return f"{unit} of {len(shortest_first)} settings, from {shortest_first[0]} to {shortest_first[-1]}."


def _shade(color: str, position: int) -> str:
    return (_BEFORE, color, blend(color, "white", 0.5), blend(color, "white", 0.2))[position]
