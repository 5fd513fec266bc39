"""Cost against depth for the answers in the grid."""

import threading
from collections.abc import Mapping

import pandas as pd
from ipywidgets import Box, ToggleButtons

from reasonlab.widgets.parts.frame import box, set_visible
from reasonlab.widgets.parts.picture import Picture

ROOM_INCHES = (3.6, 3.6)


class Chart:
    def __init__(self) -> None:
        self.axis = ToggleButtons(options=[("cost", "cost"), ("time", "latency_s")], description="Plot")
        self.picture = Picture(dpi=130, room=ROOM_INCHES)
        self.widget: Box = box("rl-plot", self.picture.widget, self.axis)
        self.lock = threading.Lock()  # its own, so that Stop and the toggles never wait for a plot

    def show(self, runs: pd.DataFrame, colors: Mapping[str, str]) -> None:
        is_priced = "cost_usd" in runs and bool(runs["cost_usd"].gt(0).any())
        is_timed = "latency_s" in runs and bool(runs["latency_s"].notna().any())
        set_visible(self.axis, is_priced and is_timed)
        if runs.empty:
            self.picture.say("Each answer adds a point here: its cost against its depth of reasoning.")
            return
        shows_time = is_timed and (self.axis.value == "latency_s" or not is_priced)
        self.picture.draw("tradeoff", runs, y="latency_s" if shows_time else "cost", colors=dict(colors))
