"""A plot as PNG bytes, without pyplot, for widgets and reports. Safe from any thread."""

import base64
import io
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imsave

from reasonlab import plot
from reasonlab.errors import InputError
from reasonlab.plot.alt_text import alt_text, image_tag
from reasonlab.plot.canvas import Size, Unsized
from reasonlab.plot.frontier_chart import best_buys
from reasonlab.plot.layout import set_margins

PLOTS: dict[str, Callable[..., Axes]] = {
    name: getattr(plot, name)
    for name in ("tradeoff", "frontier", "break_even", "bill", "tokens", "latency", "tasks", "race")
}
# This one is whole only under an `Overlay`.
_DRAWN = PLOTS | {"best_buys": best_buys}

# matplotlib shares its font and text caches between figures.
DRAWING = threading.Lock()


class Image(NamedTuple):
    png: bytes
    alt: str
    width: int  # in a page's pixels, of which an inch has 96

    @property
    def base64(self) -> str:
        return base64.b64encode(self.png).decode()

    @property
    def html(self) -> str:
        return image_tag(self.base64, self.alt, self.width)


def render_png(name: str, data: Any, *, dpi: float = 100, **options: Any) -> bytes:
    """The plot `name` of runs (or of a race), at a size that fits it. `options` go to the plot."""
    return render_image(name, data, dpi=dpi, **options).png


def render_image(name: str, data: Any, *, dpi: float = 100, room: Size | None = None, **options: Any) -> Image:
    """The same with its alt text. Given a `room` in inches, it has that width, and is taller only if it must be."""
    with DRAWING:
        canvas = draw(name, data, dpi=dpi, room=room, **options)
    buffer = io.BytesIO()
    imsave(buffer, canvas.buffer_rgba(), format="png", dpi=dpi)  # type: ignore[no-untyped-call]
    return Image(buffer.getvalue(), alt_text(canvas.figure), round(96 * canvas.figure.get_figwidth()))


def draw(name: str, data: Any, *, dpi: float = 100, room: Size | None = None, **options: Any) -> FigureCanvasAgg:
    figure, ax = plotted(name, data, dpi, room, options)
    canvas = FigureCanvasAgg(figure)
    set_margins(figure, ax, canvas.get_renderer())  # type: ignore[no-untyped-call]
    canvas.draw()  # type: ignore[no-untyped-call]
    return canvas


def plotted(name: str, data: Any, dpi: float, room: Size | None, options: dict[str, Any]) -> tuple[Unsized, Axes]:
    """The plot on a figure of its own, with no margins yet."""
    if name not in _DRAWN:
        raise InputError(f"There is no plot {name!r}. The plots are {', '.join(PLOTS)}.")
    figure = Unsized(dpi=dpi, facecolor="white")
    figure.room = room
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)  # for a plot that measures its own text
    return figure, _DRAWN[name](data, ax=figure.add_subplot(), **options)
