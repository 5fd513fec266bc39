"""A plot as an SVG element for a page, with its alt text and its tooltips. Safe from any thread."""

import io
import textwrap
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from reasonlab.plot.alt_text import alt_text
from reasonlab.plot.canvas import Size
from reasonlab.plot.frontier_chart import RING_SIZE, RING_WIDTH
from reasonlab.plot.layout import set_margins
from reasonlab.plot.png import DRAWING, plotted
from reasonlab.plot.style import INK, MUTED
from reasonlab.plot.tooltips import Tooltips

_POINTS_PER_INCH = 72
_ANCHORS = {"left": ("start", 0), "center": ("middle", 0.5), "right": ("end", 1)}
_TIP_SIZE, _TIP_LINE, _TIP_PAD, _TIP_LETTERS = 10, 13, 6, 44
_REACH = 7  # how near a point the pointer must come
_SAME_PLACE, _MOST_IN_ONE_TIP = 2, 3
_STYLE = (
    "<style>.rl-point > g { display: none; pointer-events: none } .rl-point:hover > g { display: inline }"
    f" .rl-point:hover > circle {{ fill: {INK}; fill-opacity: 0.15 }}"  # not a ring, which marks the recommendation
    " .rl-svg text { white-space: pre }</style>"
)


class Overlay:
    """Marks to lay over a plot that is already on a page, so that they can move without its being drawn again."""

    is_fitted = False

    def fit(self, ax: Axes, width: float, height: float) -> None:
        self._ax, self._width, self._height, self.is_fitted = ax, width, height, True

    def ring(self, x: float, y: float) -> str:
        left, up = self._ax.transData.transform((x, y))
        place = f'cx="{left:.2f}" cy="{self._height - up:.2f}" r="{RING_SIZE / 2}"'
        return self._svg(f'<circle data-part="recommended" {place} fill="none"/>')

    def line(self, x: float) -> str:
        """Empty if `x` is outside the plot."""
        low, high = self._ax.get_xlim()
        if not low <= x <= high:
            return ""
        left, box = self._ax.transData.transform((x, 0))[0], self._ax.bbox
        return self._svg(f'<path data-part="error cost" d="M{left:.2f} {self._height - box.y1:.2f}v{box.height:.2f}"/>')

    def _svg(self, marks: str) -> str:
        size = f'width="{self._width:.0f}pt" viewBox="0 0 {self._width:.2f} {self._height:.2f}"'
        pen = f'stroke="{INK}" stroke-width="{RING_WIDTH}"'
        return f'<svg class="rl-marks" aria-hidden="true" {size} {pen}>{marks}</svg>'


def render_svg(
    name: str, data: Any, *, dpi: float = 100, room: Size | None = None, overlay: Overlay | None = None, **options: Any
) -> str:
    """As `render_image`, but it scales to its place on the page. `dpi` is only for a plot that holds an image."""
    with DRAWING:
        figure, ax = plotted(name, data, _POINTS_PER_INCH, room, options)
        set_margins(figure, ax, _Renderer(*figure.bbox.size, io.StringIO()))
        width, height = figure.bbox.size
        file = io.StringIO()
        renderer = _Renderer(width, height, file, image_dpi=dpi)
        figure.draw(renderer)
        renderer.finalize()  # type: ignore[no-untyped-call]
        if overlay:
            overlay.fit(ax, width, height)
        tips = "".join(_tooltips(each, width, height) for each in ax.artists if isinstance(each, Tooltips))
    # The file's head ends in a style rule that would apply to the whole page.
    drawing = file.getvalue().partition("</defs>")[2].rpartition("</svg>")[0]
    return (
        f'<svg class="rl-svg" role="img" aria-label="{escape(alt_text(figure))}" width="{width:.0f}pt" '
        f'viewBox="0 0 {width:.2f} {height:.2f}" stroke-linejoin="round" xmlns="http://www.w3.org/2000/svg" '
        f'xmlns:xlink="http://www.w3.org/1999/xlink">{_STYLE}{drawing}{tips}</svg>'
    )


class _Renderer(RendererSVG):
    """Writes text as text, which matplotlib does only under a global setting, and no id that a second plot repeats."""

    def __init__(self, width: float, height: float, file: io.StringIO, image_dpi: float = _POINTS_PER_INCH) -> None:
        super().__init__(width, height, file, image_dpi=image_dpi)  # type: ignore[no-untyped-call]
        self._named_groups: list[bool] = []

    def open_group(self, s: str, gid: Any = None) -> None:
        self._named_groups.append(bool(gid))
        if gid:
            self.writer.start("g", {"data-part": str(gid)})  # type: ignore[no-untyped-call]

    def close_group(self, s: str) -> None:
        if self._named_groups.pop():
            self.writer.end("g")  # type: ignore[no-untyped-call]

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return _measured(s, prop.copy())

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        # Anchored as it was aligned, so that it stays in place if the browser has to use another font.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        attributes = {
            "transform": f"translate({x:.2f} {y:.2f}) rotate({-angle:g})",
            "x": f"{share * _measured(s, prop.copy())[0]:.2f}",
            "text-anchor": anchor,
            "fill": to_hex(gc.get_rgb()),
            "font-family": _font_family(prop.copy()),
            "font-size": f"{prop.get_size_in_points():g}",
            "font-weight": str(prop.get_weight()),
        }
        self.writer.element("text", s, attributes)  # type: ignore[no-untyped-call]


@lru_cache(4096)
def _measured(text: str, font: FontProperties) -> tuple[float, float, float]:
    """A redraw has mostly the same texts, and measuring them is the slowest part of it."""
    return text_to_path.get_text_width_height_descent(text, font, False)


@lru_cache(64)
def _font_family(font: FontProperties) -> str:
    return f"'{font.get_name()}', Verdana, sans-serif"  # Verdana is as wide as matplotlib's own font


def _tooltips(tooltips: Tooltips, width: float, height: float) -> str:
    places = tooltips.places()
    elements = []
    for x, up in places:
        # A point that lies under another could never be reached, so they share a tooltip.
        here = np.flatnonzero(np.hypot(*(places - (x, up)).T) <= _SAME_PLACE)
        texts = [tooltips.texts[index] for index in here[:_MOST_IN_ONE_TIP]]
        if len(here) > len(texts):
            texts.append([f"and {len(here) - len(texts)} more here"])
        y = height - up
        target = f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_REACH}" fill="transparent"/>'
        elements.append(f'<g class="rl-point">{target}{_tip(texts, x, y, width, height)}</g>')
    return "".join(elements)


def _tip(texts: list[list[str]], x: float, y: float, width: float, height: float) -> str:
    """Beside the point, towards the middle of the figure. The first line of each text is its heading."""
    lines = [
        (part, "normal" if number else "bold")
        for text in texts
        for number, line in enumerate(text)
        for part in textwrap.wrap(line, _TIP_LETTERS)
    ]
    letter = {"normal": 0.58 * _TIP_SIZE, "bold": 0.68 * _TIP_SIZE}
    tip_width = max(len(line) * letter[weight] for line, weight in lines) + 2 * _TIP_PAD
    tip_height = len(lines) * _TIP_LINE + 2 * _TIP_PAD
    left = x + _REACH if x < width / 2 else x - _REACH - tip_width
    top = y + _REACH if y < height / 2 else y - _REACH - tip_height
    left, top = max(1, min(left, width - tip_width - 1)), max(1, min(top, height - tip_height - 1))
    rows = "".join(
        f'<text x="{_TIP_PAD}" y="{3 + _TIP_LINE * row}" font-weight="{weight}">{escape(line)}</text>'
        for row, (line, weight) in enumerate(lines, 1)
    )
    return (
        f'<g role="tooltip" transform="translate({left:.1f} {top:.1f})" font-size="{_TIP_SIZE}" fill="{INK}">'
        f'<rect width="{tip_width:.1f}" height="{tip_height}" rx="4" fill="white" stroke="{MUTED}"/>{rows}</g>'
    )
