"""The margins of a plot that is drawn for a page. They are measured once: a layout engine would double the time."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase

from reasonlab.plot.canvas import Unsized

_PAD_INCHES, _FITTED_PAD_INCHES = 0.12, 0.08
_LOWEST_AXES_INCHES = 2.3


def set_margins(figure: Unsized, ax: Axes, renderer: RendererBase) -> None:
    """A figure that is fitted to a room keeps its width, and grows taller if its axes would be squashed."""
    if figure.room:
        _wrap_axis_titles(ax, *figure.room)
    pad = (_FITTED_PAD_INCHES if figure.room else _PAD_INCHES) * figure.dpi
    inner, outer = ax.bbox, ax.get_tightbbox(renderer) or ax.bbox
    width, height = figure.bbox.size
    heading = height - min((text.get_window_extent(renderer).y0 for text in figure.texts), default=height)
    legend = max((each.get_window_extent(renderer).y1 for each in figure.legends), default=0)
    left, right = inner.x0 - outer.x0 + pad, outer.x1 - inner.x1 + 2 * pad
    bottom, top = inner.y0 - outer.y0 + pad + legend, outer.y1 - inner.y1 + pad + heading
    if figure.room:
        left_over = (height - bottom - top) / figure.dpi
        height = bottom + top + figure.dpi * (figure.axes_height or max(left_over, _LOWEST_AXES_INCHES))
        figure.set_figheight(height / figure.dpi)
    ax.set_position((left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height))


def _wrap_axis_titles(ax: Axes, width: float, height: float) -> None:
    letters_per_inch = 12
    for title, inches in ((ax.xaxis.label, 0.75 * width), (ax.yaxis.label, 0.6 * height)):
        title.set_text(textwrap.fill(title.get_text(), int(letters_per_inch * inches)))
