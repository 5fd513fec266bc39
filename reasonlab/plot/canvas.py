"""The frame that every plot shares: its figure, title, notes and legend."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend_handler import HandlerTuple
from matplotlib.transforms import ScaledTranslation, Transform

from reasonlab.plot.alt_text import Described, describe
from reasonlab.plot.style import FAINT, INK, MUTED, only_line
from reasonlab.runs.setting import Setting

NOTE_SIZE = 9
EDGE = 7  # points between a fitted figure's edge and its heading

Key = Artist | tuple[Artist, ...]  # in a legend; several are drawn side by side
Size = tuple[float, float]  # width and height, in inches


class Unsized(Figure):
    """A figure that lets the plot drawn on it choose its size, unless a page has only so much `room` for it.

    A plot that is fitted to a room has its heading and legend across the whole figure, and not only over the axes.
    """

    room: Size | None = None
    axes_height: float | None = None  # in inches, for a plot that needs just so much


def axes_for(ax: Axes | None, size: Size, *, axes_height: float | None = None) -> Axes:
    if ax is None:
        # Only here, so that drawing on a given Axes never touches pyplot and is safe from any thread.
        from matplotlib import pyplot

        layout = ConstrainedLayoutEngine(h_pad=0.12, w_pad=0.12)
        ax = pyplot.figure(figsize=size, layout=layout, facecolor="white", FigureClass=Described).add_subplot()
    elif isinstance(ax.figure, Unsized):
        ax.figure.set_size_inches(ax.figure.room or size)
        ax.figure.axes_height = axes_height
    ax.set_facecolor("white")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(colors=MUTED, labelcolor=INK, labelsize=10, grid_color=FAINT, length=0, pad=5)
    return ax


def fitted_width(ax: Axes | None) -> float | None:
    """The figure's width in points, if the plot has to fit a room."""
    if ax is not None and isinstance(ax.figure, Unsized) and ax.figure.room:
        return 72 * ax.figure.room[0]
    return None


def size_in_points(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def shifted(ax: Axes, transform: Transform, right: float, up: float) -> Transform:
    """By so many points, at whatever resolution the figure is saved."""
    return transform + ScaledTranslation(right / 72, up / 72, ax.figure.dpi_scale_trans)


def add_heading(
    ax: Axes,
    title: str,
    settings: Sequence[Setting],
    notes: Iterable[str],
    width: float = 1,
    *,
    shows: str = "",
    is_drawn: bool = True,
) -> None:
    """The title, and under it what a reader must know, wrapped to `width` of the room that the axes have.

    Both also become the alt text, with `shows` between them: what a sighted reader would take from the marks.
    The alt text is there even if the heading is not drawn, and can be a paper's caption.
    """
    if model := only_line(settings):
        title = f"{title}: {model}"
    note = " ".join(filter(None, notes))
    describe(ax, f"{title}.", shows, note)
    if not is_drawn:
        return
    if room := fitted_width(ax):
        _head_the_figure(ax, title, note, room - 2 * EDGE)
        return
    lines = _note_lines(note, size_in_points(ax)[0] * width)
    pad = 12 + 1.25 * NOTE_SIZE * len(lines)
    ax.set_title(title, loc="left", y=1, pad=pad, fontsize=13, fontweight="bold", color=INK, parse_math=False)
    ax.annotate(
        "\n".join(lines),
        (0, 1),
        (0, 7),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        fontsize=NOTE_SIZE,
        color=MUTED,
        parse_math=False,
    )


def _head_the_figure(ax: Axes, title: str, note: str, room: float) -> None:
    def write(lines: list[str], drop: float, **style: Any) -> None:
        corner = shifted(ax, ax.figure.transFigure, EDGE, -drop)
        ax.figure.text(0, 1, "\n".join(lines), transform=corner, va="top", parse_math=False, **style)

    title_lines = textwrap.wrap(title, int(room / 8))
    write(title_lines, EDGE, fontsize=12, fontweight="bold", color=INK)
    write(_note_lines(note, room), EDGE + 2 + 15 * len(title_lines), fontsize=NOTE_SIZE, color=MUTED)


def _note_lines(note: str, room: float) -> list[str]:
    return textwrap.wrap(note, max(int(room / (0.55 * NOTE_SIZE)), 30))


def add_legend(ax: Axes, entries: Mapping[str, Key], *, drop: float = 40) -> None:
    """`drop` points below the axes, in as few rows as fit."""
    fitted = fitted_width(ax)
    columns = _legend_columns(list(entries), fitted or size_in_points(ax)[0])
    ordered = [name for column in columns for name in column]
    # Figure.legend accepts tuples of artists, but its type hints leave them out.
    keys: list[Any] = [entries[name] for name in ordered]
    style: dict[str, Any] = {
        "ncols": len(columns),
        "handler_map": {tuple: HandlerTuple(ndivide=None, pad=0)},
        "frameon": False,
        "fontsize": 9,
        "labelcolor": INK,
        "borderaxespad": 0,
        "handlelength": 1.3,
        "handletextpad": 0.4,
        "columnspacing": 1.3,
    }
    if fitted:
        legend = ax.figure.legend(keys, ordered, loc="lower center", **style)
    else:
        below = shifted(ax, ax.transAxes, 0, -drop)
        legend = ax.legend(keys, ordered, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, **style)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _legend_columns(names: list[str], room: float) -> list[list[str]]:
    for rows in range(1, len(names)):
        count = math.ceil(len(names) / rows)
        # matplotlib fills column by column; dealing the names out like this makes the rows read in order.
        columns = [names[start::count] for start in range(count)]
        if sum(5.2 * max(map(len, column)) + 27 for column in columns) <= room:
            return columns
    return [names]
