"""The toggles that choose models, levels and variants. They are folded away until asked for."""

from collections.abc import Callable, Iterable

import pandas as pd
from ipywidgets import HTML, Box, Button, ToggleButton

from reasonlab.display.wording import plural
from reasonlab.plot.style import short_names
from reasonlab.runs.replays import CONTROL, LOGGED, has_role
from reasonlab.runs.setting import effort_names, keys_of
from reasonlab.widgets.parts.frame import box, on_change, set_visible, styled, tag

_TITLES = {"model": "Models", "effort": "Levels", "variant": "Variants"}


class Filters:
    def __init__(self, runs: pd.DataFrame, changed: Callable[[], None]) -> None:
        runs = runs[~has_role(runs, CONTROL)]
        self._settings, self._changed = runs[keys_of(runs)].drop_duplicates(), changed
        self._switching_many = False
        names = {column: _names(runs, column).drop_duplicates().sort_values() for column in _TITLES}
        if len(names["variant"]) == 1:
            del names["variant"]
        self._toggles = {column: _toggles(values) for column, values in names.items()}
        self.opener = styled(ToggleButton(description="Filters"), "rl-opener")
        self.count = styled(HTML(), "rl-count")
        self.panel: Box = box("rl-filters", *map(self._row, self._toggles))
        on_change(self._fold, self.opener)
        on_change(self._toggled, *(toggle for toggles in self._toggles.values() for toggle in toggles.values()))
        self._fold()
        self._count()

    def applied_to(self, runs: pd.DataFrame) -> pd.DataFrame:
        wanted = pd.Series(True, index=runs.index)
        for column, toggles in self._toggles.items():
            wanted &= _names(runs, column).isin([value for value, toggle in toggles.items() if toggle.value])
        # A control is no setting. It goes with the logged call that it checks.
        if (is_control := has_role(runs, CONTROL)).any():
            wanted[is_control] = runs["task"][is_control].isin(runs["task"][wanted & has_role(runs, LOGGED)])
        return runs[wanted]

    def _row(self, column: str) -> Box:
        every, none = (styled(Button(description=name), "rl-link") for name in ("all", "none"))
        every.on_click(lambda _: self._switch(column, on=True))
        none.on_click(lambda _: self._switch(column, on=False))
        return box(
            "rl-row rl-choices", HTML(tag("span", _TITLES[column])), every, none, *self._toggles[column].values()
        )

    def _switch(self, column: str, *, on: bool) -> None:
        self._switching_many = True
        for toggle in self._toggles[column].values():
            toggle.value = on
        self._switching_many = False
        self._toggled()

    def _toggled(self) -> None:
        if not self._switching_many:
            self._count()
            self._changed()

    def _fold(self) -> None:
        set_visible(self.panel, self.opener.value)

    def _count(self) -> None:
        """A filter that is folded away must still be seen to apply."""
        chosen, every = len(self.applied_to(self._settings)), len(self._settings)
        settings = plural(every, "setting")
        self.narrowing = "" if chosen == every else f"{chosen} of {settings}"
        self.count.value = tag("b", self.narrowing) if self.narrowing else tag("small", settings)


def _names(runs: pd.DataFrame, column: str) -> "pd.Series[str]":
    return effort_names(runs) if column == "effort" else runs[column]


def _toggles(values: Iterable[str]) -> dict[str, ToggleButton]:
    names = short_names(values)
    return {value: ToggleButton(True, description=name or "(none)", tooltip=value) for value, name in names.items()}
