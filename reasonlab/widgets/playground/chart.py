"""Cost against depth for the answers in the grid."""

import threading
from collections.abc import Mapping, Sequence

from ipywidgets import Box, ToggleButtons

from reasonlab.collect.call import Call
from reasonlab.collect.results import to_table
from reasonlab.widgets.parts.frame import box, set_visible
from reasonlab.widgets.parts.picture import Picture

ROOM_INCHES = (3.6, 3.6)


class Chart:
    def __init__(self) -> None:
        self.axis = ToggleButtons(options=[("cost", "cost"), ("time", "latency_s")], description="Plot")
        self.picture = Picture(dpi=130, room=ROOM_INCHES)
        self.widget: Box = box("rl-plot", self.picture.widget, self.axis)
        self.lock = threading.Lock()  # its own, so that Stop and the toggles never wait for a plot
        self._drawn: object = None

    def show(self, calls: Sequence[Call], colors: Mapping[str, str]) -> None:
        wanted = [(call, call.outcome and call.outcome.grade.score) for call in calls], self.axis.value
        if wanted == self._drawn:
            return
        self._drawn = wanted
        set_visible(self.axis, any(call.outcome and call.outcome.cost_usd for call in calls))
        if calls:
            self.picture.draw("tradeoff", to_table(calls), y=self.axis.value, colors=dict(colors))
        else:
            self.picture.say("Each answer adds a point here: its cost against its depth of reasoning.")
