"""The frame that every plot shares: its figure, title, notes and legend."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend_handler import HandlerTuple
from matplotlib.transforms import ScaledTranslation, Transform

from reasonlab.plot.style import FAINT, INK, MUTED, only_line
from reasonlab.runs.setting import Setting

NOTE_SIZE = 9

Key = Artist | tuple[Artist, ...]  # in a legend; several are drawn side by side


class Unsized(Figure):
    """A figure that lets the plot drawn on it choose its size."""


def axes_for(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        # Only here, so that drawing on a given Axes never touches pyplot and is safe from any thread.
        from matplotlib import pyplot

        layout = ConstrainedLayoutEngine(h_pad=0.12, w_pad=0.12)
        ax = pyplot.figure(figsize=size, layout=layout, facecolor="white").add_subplot()
    elif isinstance(ax.figure, Unsized):
        ax.figure.set_size_inches(size)
    ax.set_facecolor("white")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(colors=MUTED, labelcolor=INK, labelsize=10, grid_color=FAINT, length=0, pad=5)
    return ax


def size_in_points(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def shifted(ax: Axes, transform: Transform, right: float, up: float) -> Transform:
    """By so many points, at whatever resolution the figure is saved."""
    return transform + ScaledTranslation(right / 72, up / 72, ax.figure.dpi_scale_trans)


def add_heading(ax: Axes, title: str, settings: Sequence[Setting], notes: Iterable[str], width: float = 1) -> None:
    """The title, and under it what a reader must know, wrapped to `width` of the room that the axes have."""
    if model := only_line(settings):
        title = f"{title}: {model}"
    room = size_in_points(ax)[0] * width
    lines = textwrap.wrap(" ".join(filter(None, notes)), max(int(room / (0.53 * NOTE_SIZE)), 30))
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


def add_legend(ax: Axes, entries: Mapping[str, Key], *, drop: float = 40) -> None:
    """`drop` points below the axes, in as few rows as fit."""
    room = size_in_points(ax)[0]
    names = list(entries)
    # matplotlib fills column by column; dealing the names out like this makes the rows read in order.
    widths = (math.ceil(len(names) / rows) for rows in range(1, len(names)))
    layouts = ([names[start::width] for start in range(width)] for width in widths)
    columns = next(
        (each for each in layouts if sum(5.2 * max(map(len, column)) + 27 for column in each) <= room), [names]
    )
    ordered = [name for column in columns for name in column]
    legend = ax.legend(
        [entries[name] for name in ordered],
        ordered,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=shifted(ax, ax.transAxes, 0, -drop),
        ncols=len(columns),
        handler_map={tuple: HandlerTuple(ndivide=None, pad=0)},
        frameon=False,
        fontsize=9,
        labelcolor=INK,
        borderaxespad=0,
        handlelength=1.3,
        handletextpad=0.4,
        columnspacing=1.3,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
