"""A plot as PNG bytes, without pyplot, for widgets and reports. Safe from any thread."""

import io
import threading
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imsave

from reasonlab import plot
from reasonlab.errors import InputError
from reasonlab.plot.canvas import Unsized

PLOTS: dict[str, Callable[..., Axes]] = {
    each.__name__: each for each in (plot.tradeoff, plot.frontier, plot.tokens, plot.latency, plot.tasks, plot.race)
}

_PAD_INCHES = 0.12
# matplotlib shares its font and text caches between figures.
_DRAWING = threading.Lock()


def render_png(name: str, data: Any, *, dpi: float = 100, **options: Any) -> bytes:
    """The plot `name` of runs (or of a race), at a size that fits it. `options` go to the plot."""
    with _DRAWING:
        canvas = draw(name, data, dpi=dpi, **options)
    buffer = io.BytesIO()
    pixels = canvas.buffer_rgba()  # type: ignore[no-untyped-call]
    imsave(buffer, pixels, format="png", dpi=dpi, pil_kwargs={"compress_level": 1})
    return buffer.getvalue()


def draw(name: str, data: Any, *, dpi: float = 100, **options: Any) -> FigureCanvasAgg:
    if name not in PLOTS:
        raise InputError(f"There is no plot {name!r}. The plots are {', '.join(PLOTS)}.")
    figure = Unsized(dpi=dpi, facecolor="white")
    figure.set_layout_engine("none")
    canvas = FigureCanvasAgg(figure)
    ax = PLOTS[name](data, ax=figure.add_subplot(), **options)
    # One measurement of the margins: a layout engine would take as long again as the drawing.
    inner, outer, pad = ax.bbox, ax.get_tightbbox() or ax.bbox, _PAD_INCHES * dpi
    width, height = figure.bbox.size
    left, bottom = inner.x0 - outer.x0 + pad, inner.y0 - outer.y0 + pad
    right, top = outer.x1 - inner.x1 + 2 * pad, outer.y1 - inner.y1 + pad
    ax.set_position((left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height))
    canvas.draw()  # type: ignore[no-untyped-call]
    return canvas
