"""One trace along its length."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from reasonlab.analysis.depth.probes import ProbedRun, Stop, find_run, probed_runs
from reasonlab.display.wording import question_in, shorten
from reasonlab.plot.canvas import Key, add_heading, add_legend, axes_for
from reasonlab.plot.style import FAINT, INK, MUTED, blend

MOST_ROWS = 12
_OTHERS = "other answers"
_COLORS = {"right": "#009e73", "wrong": "#d55e00", "partly right": "#e69f00", "not graded": "#0072b2"}
_SIGNS = {"right": " ✓", "wrong": " ✗"}
_BAR_HEIGHT = 0.72  # of a row, for a confidence of 1


def trace(probes: pd.DataFrame, task: str, *, title: bool = True, ax: Axes | None = None) -> Axes:
    """Plot one trace along its length: the answer at each cut, its confidence, and the point where it settled.

    Each answer has a row, and each cut has a bar in the row of its answer. The bar is filled up to its confidence.

    Args:
        probes: The table that `probe` returned.
        task: A value of its `task` column. Of several traces of that task, the longest is drawn; give a `run_id`
            instead to choose another.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.trace(rl.example("riddles_probes"), "tickets")
    """
    run = find_run(probed_runs(probes), task)
    answers = _answers(run)
    rows = {answer: number for number, answer in enumerate(dict.fromkeys(answers))}
    ax = axes_for(ax, (8.6, 2.7 + 0.42 * max(len(rows), 2)))
    positions = np.array([stop.tokens for stop in run.stops])
    heights = np.array([len(rows) - 1 - rows[answer] for answer in answers])
    ax.plot(positions, heights, color=MUTED, linewidth=0.8, alpha=0.6, zorder=1.8)
    legend = _draw_bars(ax, run.stops, positions, heights)
    ax.set_yticks(range(len(rows)), list(rows)[::-1], parse_math=False)
    ax.set(xlim=(-0.03 * run.tokens - 1, 1.03 * run.tokens + 1), ylim=(-0.6, len(rows) + 0.15))
    ax.set_xlabel("Thinking before the cut (tokens)", fontsize=11, color=INK)
    ax.set_ylabel("Answer", fontsize=11, color=INK)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.grid(axis="y")
    _mark_settling(ax, run, top=len(rows) - 0.22)

    has_confidence = any(stop.confidence is not None for stop in run.stops)
    notes = [shorten(question_in(run.question), 260), run.finding()]
    notes += ["A bar is filled up to the answer's probability."] * has_confidence
    shows = "The answers in order: " + ", ".join(answers[stretch.start] for stretch in run.stretches) + "."
    heading = f"{shorten(run.about['task'], 24)} at {run.setting.effort}"
    add_heading(ax, heading, [run.setting._replace(variant="")], notes, shows=shows, is_drawn=title)
    add_legend(ax, legend)
    return ax


def _answers(run: ProbedRun) -> list[str]:
    """The row of each stop. Where there are too many, the rarest answers share one."""
    firsts = [run.stops[stretch.start] for stretch in run.stretches for _ in stretch]
    answers = [shorten(run.shown(stop), 22) + _SIGNS.get(stop.verdict, "") for stop in firsts]
    counts = Counter(answers)
    if len(counts) <= MOST_ROWS:
        return answers
    kept = {answers[-1], *(answer for answer, _ in counts.most_common(MOST_ROWS - 2))}
    return [answer if answer in kept else _OTHERS for answer in answers]


def _draw_bars(ax: Axes, stops: list[Stop], positions: np.ndarray, heights: np.ndarray) -> dict[str, Key]:
    """Returns the legend's entries."""
    width = min(0.7 * np.median(np.diff(positions)) if len(stops) > 1 else 1, 0.03 * positions[-1] + 0.3)
    legend: dict[str, Key] = {}
    for stop, position, height in zip(stops, positions, heights, strict=True):
        color, bottom = MUTED if stop.failed else _COLORS[stop.verdict], height - _BAR_HEIGHT / 2
        if not stop.failed:
            legend[stop.verdict] = Patch(color=color)
        if stop.confidence is None:
            ax.scatter(position, height, 60, color, zorder=3)
            continue
        ax.bar(position, _BAR_HEIGHT, width, bottom, color=blend(color, "white", 0.8), zorder=2)
        ax.bar(position, _BAR_HEIGHT * stop.confidence, width, bottom, color=color, zorder=3, gid="confidence")
    return legend


def _mark_settling(ax: Axes, run: ProbedRun, top: float) -> None:
    style = {"va": "center", "fontsize": 10, "fontweight": "bold", "color": INK}
    if run.never_settled:
        ax.annotate("never settled", (run.tokens, top), ha="right", **style)  # type: ignore[arg-type]
    if run.settled is None:
        return
    settled = run.stops[run.settled].tokens
    ax.axvspan(settled, run.tokens, color=FAINT, alpha=0.5, linewidth=0, zorder=0)
    ax.axvline(settled, color=INK, linewidth=1.2, linestyle="--", zorder=1.9, gid="settled")
    side, offset = ("left", 6) if settled < 0.75 * run.tokens else ("right", -6)
    ax.annotate(f"settled by {settled:,}", (settled, top), (offset, 0), textcoords="offset points", ha=side, **style)  # type: ignore[arg-type]
