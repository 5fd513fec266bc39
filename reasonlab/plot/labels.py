"""Labels that keep clear of each other and of the marks."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from reasonlab.analysis.stats.intervals import Floats, Mask

# The places tried for a label: these directions at these distances, in points.
_ANGLES = np.radians(np.arange(0, 360, 22.5))
_DISTANCES = np.array([8, 13, 20, 29, 40, 54, 72, 95, 125])
_DIRECTION = np.tile(np.c_[np.cos(_ANGLES), np.sin(_ANGLES)], (len(_DISTANCES), 1))
_DISTANCE = _DISTANCES.repeat(len(_ANGLES))
_MARK_RADIUS, _RING_RADIUS = 5.5, 9
_LEADER_FROM = 13
_LONG_LEADER = 40  # the eye stops at the first named point along one, and gives the label to that
# Other marks must be further from a label than its own is, or else this far.
_CLEARANCE = 13
_POOR = 80  # a label whose best place is as bad as this, as when a line runs through it, is tried on two lines
_ALONG = np.linspace(0.1, 0.95, 10)[:, None]
_TRIES = 3  # orders in which the labels are placed, until all have room


class _Placed(NamedTuple):
    poorness: float
    place: int
    wording: str
    half: Floats  # of its width and height


class Labels(Artist):
    """Places its labels each time the axes are drawn, so they stay clear at any size, layout or resolution.

    Labels added first get the best places. One that fits nowhere, even on two lines, is left out. So is one that
    could only stand against another point, where it would be read as that point's. No leader line crosses another,
    or runs through a label, and no long one runs through another label's point.
    """

    def __init__(self, ax: Axes, marks: Floats, lines: Sequence[Floats] = ()) -> None:
        super().__init__()
        self._ax, self._marks, self._lines = ax, marks, lines
        self._labels: dict[Annotation, str] = {}
        self._rings: list[Floats] = []
        self.set(zorder=2.5, in_layout=False)  # Drawn before the texts, which it moves.
        ax.add_artist(self)

    def add(self, text: str, point: Floats, *, ring: bool = False, **style: Any) -> None:
        self._rings += [point] * ring
        label = self._ax.annotate(
            text, tuple(point), (0, 0), textcoords="offset points", ha="center", va="center", parse_math=False, **style
        )
        label.set(zorder=5, in_layout=False)
        self._labels[label] = text

    def draw(self, renderer: RendererBase) -> None:
        pixels = self._ax.figure.dpi / 72
        order, tries = list(self._labels), []
        for _ in range(_TRIES):
            tries.append(placed := self._placed(order, renderer))
            if len(placed) == len(order):
                break
            # Those that found no room go first, but not before the larger labels, which matter more.
            order.sort(key=lambda label: (-float(label.get_fontsize()), label in placed))
        placed = max(tries, key=lambda each: [label in each for label in self._labels])
        leaders, colors = [], []
        for label in self._labels:
            label.set_visible(label in placed)
            if label not in placed:
                continue
            (_, place, wording, half), point = placed[label], self._in_points(label.xy)
            label.set_text(wording)
            label.xyann = tuple(_centres(point, half)[place] - point)
            if _DISTANCE[place] >= _LEADER_FROM:
                leaders.append(np.array([point, point + _DIRECTION[place] * _DISTANCE[place]]) * pixels)
                colors.append(label.get_color())
        lines = LineCollection(leaders, colors=colors, linewidths=0.6, alpha=0.7, transform=IdentityTransform())
        lines.set_figure(self._ax.figure)
        lines.draw(renderer)

    def _placed(self, order: list[Annotation], renderer: RendererBase) -> dict[Annotation, _Placed]:
        """Each label in turn takes the best place that is left, if there is one."""
        pixels, marks = self._ax.figure.dpi / 72, self._in_points(self._marks)
        taken = np.hstack([marks - _MARK_RADIUS, marks + _MARK_RADIUS])
        for centre in map(self._in_points, self._rings):
            taken = np.vstack([taken, np.r_[centre - _RING_RADIUS, centre + _RING_RADIUS]])
        avoided = np.vstack([np.empty((0, 2)), *(_along(*self._in_points(line)) for line in self._lines)])
        frame = np.array(self._ax.bbox.extents) / pixels
        barriers = np.empty((0, 2, 2))  # the `_strokes` of the labels placed so far
        named = np.array([self._in_points(label.xy) for label in order])
        placed = {}
        for label in order:
            label.set_visible(True)
            point, text = self._in_points(label.xy), self._labels[label]
            options, in_the_way = [], np.vstack([barriers, _crosses_on(named, but=point)])
            for wording in dict.fromkeys((text, _on_two_lines(text))):
                label.set_text(wording)
                half = np.array(label.get_window_extent(renderer).size) / pixels / 2 + 1
                if found := _best_place(point, half, marks, taken, avoided, in_the_way, frame):
                    options.append(_Placed(*found, wording, half))
                    if found[0] < _POOR:
                        break
            if not options:
                continue
            placed[label] = best = min(options, key=lambda option: (option.poorness, option.place))
            centre, strokes = _centres(point, best.half)[best.place], _strokes(point, best.half)[best.place]
            taken = np.vstack([taken, np.r_[centre - best.half, centre + best.half]])
            barriers = np.vstack([barriers, strokes])
            if _DISTANCE[best.place] >= _LEADER_FROM:
                avoided = np.vstack([avoided, _along(*strokes[0])])
        return placed

    def _in_points(self, data: Any) -> Floats:
        return np.asarray(self._ax.transData.transform(data) * 72 / self._ax.figure.dpi)


def _on_two_lines(text: str) -> str:
    """Broken after the space, hyphen or slash that is nearest its middle."""
    breaks = [found.end() for found in re.finditer("[ /-]", text)]
    if not breaks:
        return text
    cut = min(breaks, key=lambda place: abs(place - len(text) / 2))
    return f"{text[:cut].rstrip()}\n{text[cut:]}"


def _along(start: Floats, end: Floats) -> Floats:
    return np.linspace(start, end, int(np.hypot(*(end - start)) / 7) + 2)


def _centres(point: Floats, half: Floats) -> Floats:
    """Where a label's centre lies when its nearest side or corner is at each place."""
    return np.asarray(point + _DIRECTION * _DISTANCE[:, None] + np.clip(_DIRECTION * 2, -1, 1) * half)


def _strokes(point: Floats, half: Floats) -> Floats:
    """For each place, the two ends of its leader and of the label's diagonals. A line through a box crosses one."""
    centres, flipped = _centres(point, half), half * (1, -1)
    # A leader starts just off its point, since two settings may share one.
    starts = np.stack([point + _DIRECTION * 0.1, centres - half, centres - flipped], axis=1)
    ends = np.stack([point + _DIRECTION * _DISTANCE[:, None], centres + half, centres + flipped], axis=1)
    return np.stack([starts, ends], axis=2)


def _crosses_on(points: Floats, but: Floats) -> Floats:
    """Two strokes over each point that stands far from `but`, so that no leader goes through it."""
    apart = points[np.hypot(*(points - but).T) > _LONG_LEADER]
    arms = np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]]) * _MARK_RADIUS / 2
    return np.asarray(apart[:, None, None] + arms).reshape(-1, 2, 2)


def _cross(lines: Floats, others: Floats) -> Mask:
    """Whether each of `lines` crosses any of `others`: then the ends of either lie on both sides of the other."""
    (a, b), (c, d) = (np.moveaxis(each @ (1, 1j), -1, 0) for each in (lines[..., None, :, :], others))

    def side(start: Any, end: Any, point: Any) -> Any:
        return ((end - start).conj() * (point - start)).imag

    return np.asarray(((side(a, b, c) * side(a, b, d) < 0) & (side(c, d, a) * side(c, d, b) < 0)).any(axis=-1))


def _best_place(
    point: Floats, half: Floats, marks: Floats, taken: Floats, avoided: Floats, barriers: Floats, frame: Floats
) -> tuple[float, int] | None:
    """How poor the best place is, and its number."""
    centres = _centres(point, half)
    boxes = np.hstack([centres - half, centres + half])
    inside = (boxes[:, :2] >= frame[:2]).all(axis=1) & (boxes[:, 2:] <= frame[2:]).all(axis=1)
    # Points that overlap are one spot to the eye, and cannot be told apart by where a label stands.
    rivals = marks[np.hypot(*(marks - point).T) > _MARK_RADIUS]
    gaps = np.hypot(*np.maximum(np.abs(centres - rivals[:, None]) - half, 0).T).min(axis=1, initial=np.inf)
    is_clear = gaps > np.minimum(_DISTANCE + 1, _CLEARANCE)
    free = np.flatnonzero(inside & is_clear & (_overlaps(boxes, taken) == 0))
    if not len(free := free[~_cross(_strokes(point, half)[free], barriers).any(axis=1)][:48]):
        return None
    boxes = boxes[free]
    leaders = (point + _DIRECTION[free, None] * (_DISTANCE[free, None, None] * _ALONG)).reshape(-1, 2)
    others = taken[np.abs((taken[:, :2] + taken[:, 2:]) / 2 - point).max(axis=1) > _MARK_RADIUS]
    crossed = _overlaps(np.hstack([leaders, leaders]), others).reshape(len(free), -1).sum(axis=1)
    covered = _overlaps(boxes, np.hstack([avoided, avoided]))
    # A label that touches another mark could be read as that mark's.
    crowded = _overlaps(boxes + np.array([-5, -2, 5, 2]), others)
    ends = point + _DIRECTION[free] * _DISTANCE[free, None]
    nearer_another = np.hypot(*(ends - marks[:, None]).T).min(axis=1) < _DISTANCE[free] - 0.5
    diagonal = np.abs(_DIRECTION[free].prod(axis=1))
    faults = 7 * covered + 40 * crossed + 4 * crowded + 25 * nearer_another
    scores = _DISTANCE[free] + faults - 3 * diagonal
    return float(scores.min()), int(free[scores.argmin()])


def _overlaps(boxes: Floats, others: Floats) -> Floats:
    """How many of `others` each box overlaps. A box is left, bottom, right, top."""
    left, bottom, right, top = boxes.T[..., None]
    meet = (left < others[:, 2]) & (right > others[:, 0]) & (bottom < others[:, 3]) & (top > others[:, 1])
    return np.asarray(meet.sum(axis=1))
