"""The reasoning and answer of the chosen cell, or of two side by side."""

from collections.abc import Callable, Collection, Mapping

from ipywidgets import Box, Checkbox

from reasonlab.widgets.parts.cards import Card, token_scale
from reasonlab.widgets.parts.frame import box, on_change, set_class
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.place import Place


class Reader:
    """A cell keeps its own card, so no amount of toggling can put its text in another's."""

    def __init__(self, on_toggle: Callable[[], None]) -> None:
        self.side_by_side = Checkbox(description="Side by side", indent=False, tooltip="The last two cells chosen")
        self.widget: Box = box("rl-cards")
        self._cards: dict[Place, Card] = {}
        self._chosen: list[Place] = []  # the latest last
        on_change(on_toggle, self.side_by_side)

    def choose(self, place: Place) -> None:
        self._chosen = [*(each for each in self._chosen if each != place), place]

    def has_choice(self, places: Collection[Place]) -> bool:
        return any(place in places for place in self._chosen)

    def opened(self, places: list[Place]) -> list[Place]:
        """Those to be read, with the chosen one last. Until the user chooses, it is the first that reasons."""
        by_default = sorted(places, key=lambda place: (place.model != places[0].model, place.level == "off"))
        chosen = [place for place in reversed(self._chosen) if place in places]
        if by_default and not chosen:
            self.choose(by_default[0])
        latest_first = list(dict.fromkeys([*chosen, *by_default]))
        return latest_first[: 2 if self.side_by_side.value else 1][::-1]

    def show(self, runs: Mapping[Place, Snapshot], opened: list[Place]) -> None:
        scale = token_scale(runs.values())
        in_order = [place for place in runs if place in opened]
        for place in in_order:
            if place not in self._cards:
                self._cards[place] = Card(place.level, place.model)
            self._cards[place].show(runs[place], scale)
        self.widget.children = tuple(self._cards[place].widget for place in in_order)
        set_class(self.widget, "rl-alone", len(in_order) == 1)
        self.side_by_side.disabled = len(runs) < 2
        for place in self._cards.keys() - in_order:
            self._cards[place].rewind()
