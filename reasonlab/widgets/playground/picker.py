"""Which models are in the grid."""

from collections.abc import Callable

from ipywidgets import Dropdown

from reasonlab.plot.style import choose_colors
from reasonlab.widgets.parts.frame import on_change, set_visible, styled

ADD = "Add a model…"


class Picker:
    def __init__(self, names: list[str], at_first: int, on_pick: Callable[[], None]) -> None:
        self._names, self._on_pick = names, on_pick
        self._every_color: dict[str, str] = {}  # so that a model that comes back has the colour that it had
        self.colors: dict[str, str] = {}  # of the models in the grid, in its order
        self.widget = styled(Dropdown(description="Model"), "rl-picker")
        self._set(names[:at_first])
        on_change(self._add, self.widget)

    def remove(self, model: str) -> None:
        self._set([each for each in self.colors if each != model])
        self._on_pick()

    def _add(self) -> None:
        if self.widget.value in self._names:
            self._set([*self.colors, self.widget.value])
            self._on_pick()

    def _set(self, models: list[str]) -> None:
        for model in models:
            self._every_color = choose_colors([model], self._every_color)
        self.colors = {model: self._every_color[model] for model in models}
        self.widget.options = [ADD, *(name for name in self._names if name not in models)]
        self.widget.value = ADD
        set_visible(self.widget, len(models) < len(self._names))
