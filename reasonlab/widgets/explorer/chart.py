"""The plot, its pickers, and the ring or line that moves over it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from ipywidgets import HTML, Box, Dropdown, ToggleButtons

from reasonlab.analysis.describing.text import TRACE_MEASURES
from reasonlab.plot.png import Image, render_image
from reasonlab.plot.scales import TITLES
from reasonlab.plot.style import Colors
from reasonlab.plot.svg import Overlay
from reasonlab.runs.setting import Setting
from reasonlab.runs.table import COLUMNS, RATES, WRITE_RATES
from reasonlab.widgets.explorer.views import LogView, RoutesView, View
from reasonlab.widgets.parts.frame import box, offer, on_change, set_visible, styled
from reasonlab.widgets.parts.picture import Picture

PLOTS = ("frontier", "break_even", "tradeoff", "bill", "tokens", "latency", "tasks")
_ROOM = (6.0, 3.7)  # inches: what a laptop's first screen has left for the plot
_DPI = 130


class Chart:
    def __init__(self, runs: pd.DataFrame, colors: Colors, changed: Callable[[], None]) -> None:
        self._colors, self._changed = colors, changed
        self._wanted: str | None = None  # the plot that was last asked for, which a filter may take away for a while
        self._is_offering = False
        self._drawn: tuple[Any, ...] = ()
        self._as_image: Callable[[], Image] | None = None
        self._overlay = Overlay()
        self.picker = ToggleButtons(description="Plot")
        self._y = Dropdown(options=_measures(runs), value="cost", description="Show")
        self._x = Dropdown(options=self._y.options, value="depth", description="against")
        self._axes = box("rl-row rl-axes", self._y, self._x)
        self._picture = Picture(dpi=_DPI, room=_ROOM)
        self._marks = styled(HTML(), "rl-overlay")
        self.widget: Box = box("rl-column rl-chart", self._axes, box("rl-layers", self._picture.widget, self._marks))
        on_change(self._picked, self.picker)
        on_change(changed, self._x, self._y)

    def offer(self, view: View) -> None:
        names = _plots_of(view)
        self._is_offering = True
        try:
            offer(self.picker, [(name.replace("_", "-"), name) for name in names])
            self.picker.value = self._wanted if self._wanted in names else names[0]
        finally:
            self._is_offering = False

    def say(self, message: str) -> None:
        self._drawn, self._as_image, self._marks.value = (), None, ""
        set_visible(self._axes, self.picker.value == "tradeoff")
        self._picture.say(message)

    def show(self, view: View, margin: float | None, pick: Setting | None) -> None:
        """A new cost of an error moves the marks, and draws nothing."""
        name, decider = self.picker.value, view.decider if margin is None else None
        error_cost = view.groups.error_cost_of(view.group) if decider else None
        own: dict[str, dict[str, Any]] = {
            "tradeoff": {"x": self._x.value, "y": self._y.value},
            "frontier": {"error_cost": error_cost} if decider else {"margin": margin},
            "break_even": {"error_cost": error_cost},
            "bill": {"by": view.groups.by if view.group is None else None},
        }
        options = own.get(name, {})
        set_visible(self._axes, name == "tradeoff")
        self._as_image = partial(render_image, name, view.runs, dpi=_DPI, room=_ROOM, colors=self._colors, **options)
        marks = ""
        if name == "frontier" and decider:
            self._draw(view, "best_buys", decider, {})
            if pick and self._overlay.is_fitted:
                group = view.sample.find(pick)
                marks = self._overlay.ring(*(view.sample.moments(each).mean[group] for each in ("cost_usd", "score")))
        elif name == "break_even":
            self._draw(view, name, view.runs, {})
            marks = self._overlay.line(error_cost) if error_cost and self._overlay.is_fitted else ""
        else:
            self._draw(view, name, view.runs, options)
        self._marks.value = marks

    def image(self) -> Image | None:
        """What is shown now, marks and all, for a saved notebook."""
        as_image = self._as_image  # another thread may replace it
        return as_image() if as_image and self._overlay.is_fitted else None

    def _draw(self, view: View, name: str, data: Any, options: dict[str, Any]) -> None:
        if self._drawn != (view, name, options):
            self._drawn, self._overlay = (view, name, options), Overlay()
            self._picture.draw(name, data, colors=self._colors, overlay=self._overlay, **options)

    def _picked(self) -> None:
        if not self._is_offering:
            self._wanted = self.picker.value
            self._changed()


def _plots_of(view: View) -> list[str]:
    """Those that have something to show. The first opens."""
    runs = view.runs
    # The calls of a log, and the tasks of different groups, are not alike, so their settings cannot be compared.
    compares = not isinstance(view, LogView | RoutesView)
    can = {
        "frontier": compares and _has(runs, "score"),
        "break_even": view.decider is not None,
        "tradeoff": compares,
        "bill": _has(runs, "cost_usd") and bool((runs["cost_usd"] > 0).any()),
        "tokens": _has(runs, "output_tokens"),
        "latency": _has(runs, "latency_s"),
        "tasks": compares and (_has(runs, "score") or _has(runs, "output_tokens")),
    }
    return [name for name in PLOTS if can[name]] or ["bill"]


def _has(runs: pd.DataFrame, column: str) -> bool:
    return column in runs and bool(runs[column].notna().any())


def _measures(runs: pd.DataFrame) -> list[tuple[str, str]]:
    """What this table can put on an axis, the user's own numeric columns included."""
    from_text = {"agreement": "answer"} | dict.fromkeys(TRACE_MEASURES, "reasoning")
    ours = [name for name in TITLES if name != "cost_usd" and _has(runs, from_text.get(name, name))]
    own = [
        name
        for name in runs.select_dtypes("number")
        if isinstance(name, str) and name not in COLUMNS | RATES | WRITE_RATES and _has(runs, name)
    ]
    titles = {name: TITLES.get(name, name) for name in (*ours, *own)} | {"cost": "Cost", "depth": "Depth"}
    return [(titles[name], name) for name in dict.fromkeys(("cost", "depth", *titles))]
