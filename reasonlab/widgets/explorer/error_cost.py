"""The control for the cost of a wrong answer: a box, and a log slider above the break-even ranges."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

from ipywidgets import HTML, BoundedFloatText, Box, FloatLogSlider

from reasonlab.analysis.choice.limits import LARGEST
from reasonlab.analysis.choice.ranges import Range
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.display.wording import dollars
from reasonlab.widgets.parts.frame import box, close_parts, on_change, styled, tag

_STEP = 0.01  # of a factor of ten
_ROOM = 10  # the slider runs this many times past the first and the last change of best buy
_NEAR_THE_BEST = 0.05


class Ladder(NamedTuple):
    """The best buys of one table or route. The groups of `ranges` index `names`, `cost` and `error`."""

    title: str
    ranges: list[Range]
    names: Sequence[str]
    cost: Floats
    error: Floats

    @property
    def changes(self) -> list[float]:
        """Where the best buy changes. If it never does, some costs in proportion to that of a call."""
        typical = float(self.cost.mean()) or 0.01
        return [each.start for each in self.ranges[1:] if each.start > 0] or [typical, 100 * typical]

    def starting_cost(self) -> float:
        """One at which the best buy is the cheapest that scores near the best."""
        least = self.error[self.ranges[-1].group]
        near = next(each for each in self.ranges if self.error[each.group] <= least + _NEAR_THE_BEST)
        if math.isinf(near.end):
            return 2 * near.start or self.changes[-1]
        return math.sqrt(near.start * near.end) or near.end / 2


class ErrorCost:
    def __init__(self, changed: Callable[[float], None]) -> None:
        self._changed, self._is_quiet, self._is_dragged = changed, False, False
        self._exact = BoundedFloatText(1, min=0, max=LARGEST, description="A wrong answer costs $")
        self._hint, self._strips = styled(HTML(), "rl-hint"), styled(HTML(), "rl-ranges")
        self._track = box("rl-track")
        self.widget: Box = box("rl-error-cost", box("rl-exact", self._exact, self._hint), self._track)
        self._place = 1.0  # where the handle is known to be
        self._slider = self._new_slider(-1, 1)
        on_change(self._typed, self._exact)

    def show(self, error_cost: float, ladders: Sequence[Ladder], hint: str, *, strips: Sequence[Ladder]) -> None:
        """The slider's range suits `ladders`, and is widened to reach a cost that was typed."""
        if not self._is_dragged:  # or the handle would be pulled back to where it was a moment ago
            changes = [cost for ladder in ladders for cost in ladder.changes]
            ends = [min(changes) / _ROOM, max(changes) * _ROOM, *filter(None, [error_cost])]
            low, high = math.floor(10 * math.log10(min(ends))) / 10, math.ceil(10 * math.log10(max(ends))) / 10
            self._place = error_cost or 10**low
            if (low, high) != (self._slider.min, self._slider.max):
                close_parts(self._slider)
                self._slider = self._new_slider(low, high)
            self._slider.value = self._place
        self._is_quiet = True
        self._exact.value = float(f"{error_cost:.10g}")
        self._is_quiet = False
        self._hint.value = tag("small", hint)
        self._strips.value = "".join(self._strip(ladder, error_cost) for ladder in strips)

    def _new_slider(self, low: float, high: float) -> Any:
        """A slider on a page reports its old place again when its range changes, so a new range needs a new one."""
        slider = FloatLogSlider(self._place, min=low, max=high, step=_STEP, readout=False)
        slider.description = "Cost of a wrong answer"
        on_change(self._dragged, slider)
        self._track.children = (slider, self._strips)
        return slider

    def _dragged(self) -> None:
        # The page sends back each value that it is given, rounded to a step. That is no drag.
        if abs(math.log10(self._slider.value / self._place)) < 0.6 * _STEP:
            return
        self._place, self._is_dragged = self._slider.value, True
        try:
            self._changed(float(f"{self._place:.2g}"))
        finally:
            self._is_dragged = False

    def _typed(self) -> None:
        if not self._is_quiet:
            self._changed(self._exact.value)

    def _strip(self, ladder: Ladder, error_cost: float) -> str:
        low, high = 10**self._slider.min, 10**self._slider.max
        current = next(each for each in ladder.ranges if error_cost <= each.end)
        parts = []
        for each in ladder.ranges:
            start, end = (min(max(cost, low), high) for cost in (each.start, each.end))
            share = math.log10(end / start) / math.log10(high / low)
            name, span = ladder.names[each.group], _in_words(each)
            classes, tooltip = "rl-range rl-current" if each is current else "rl-range", escape(f"{name}: {span}")
            attributes = f'class="{classes}" style="width: {100 * share:.2f}%" title="{tooltip}"'
            parts.append(f"<div {attributes}>{tag('b', name)}{tag('span', span)}</div>")
        title = tag("small", ladder.title) if ladder.title else ""
        return f'<div class="rl-strip">{title}{"".join(parts)}</div>'


def _in_words(each: Range) -> str:
    if math.isinf(each.end):
        return f"above {dollars(each.start)}" if each.start else "whatever an error costs"
    return f"{dollars(each.start)} to {dollars(each.end)}" if each.start else f"under {dollars(each.end)}"
