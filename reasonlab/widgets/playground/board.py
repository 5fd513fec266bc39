"""The results of one prompt, live or recorded: the verdict, the grid, the plot and the chosen cell's text."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ipywidgets import HTML, Box, Dropdown, Widget

from reasonlab.widgets.parts.frame import box, offer, on_change, set_class, set_visible, styled, tag
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.chart import Chart
from reasonlab.widgets.playground.grid import Grid, columns_of
from reasonlab.widgets.playground.place import Place
from reasonlab.widgets.playground.reader import Reader
from reasonlab.widgets.playground.repeats import LATEST
from reasonlab.widgets.playground.verdict import Answers, Verdict, verdict_of

MOST_BESIDE_PLOT = 5  # columns


class Board:
    """`actions` go in the row above the chosen cell's text."""

    def __init__(
        self,
        on_choose: Callable[[Place], None],
        on_toggle: Callable[[], None],
        on_remove: Callable[[str], None] | None = None,
        *actions: Widget,
    ) -> None:
        self.chart, self.reader = Chart(), Reader(on_toggle)
        self.repeat = Dropdown(description="Show")
        self.verdict = Verdict()
        self._grid = Grid(on_choose, on_remove)
        self._sentence = styled(HTML(), "rl-best")
        of_one = box("rl-row rl-actions", self.reader.side_by_side, self.repeat, *actions)
        parts = self._sentence, self._grid.widget, self.chart.widget, of_one, self.reader.widget
        self.widget: Box = box("rl-board", *parts)
        on_change(on_toggle, self.repeat)

    def offer_repeats(self, most: int) -> None:
        offer(self.repeat, [("the latest run", LATEST), *((f"run {number + 1}", number) for number in range(most))])
        set_visible(self.repeat, most > 1)

    def show(
        self, colors: Mapping[str, str], runs: Mapping[Place, Snapshot], answers: Answers, *, busy: bool = False
    ) -> None:
        self.verdict = verdict_of(answers)
        sentence = self.verdict.sentence
        self._sentence.value = sentence and tag("b", sentence) + tag("small", " Calls are still under way." * busy)
        opened = self.reader.opened(list(runs))
        self._grid.show(colors, self.marked(runs), opened)
        self.reader.show(runs, opened)
        set_class(self.widget, "rl-many-levels", len(columns_of(runs)) > MOST_BESIDE_PLOT)

    def marked(self, runs: Mapping[Place, Snapshot]) -> dict[Place, Snapshot]:
        _, best, badge = self.verdict
        return {place: replace(run, badge=badge) if place == best else run for place, run in runs.items()}
