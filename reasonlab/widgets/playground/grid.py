"""The grid of models by levels, in which a cell is chosen to be read."""

from collections.abc import Callable, Collection, Mapping

from ipywidgets import HTML, Box, Button, ToggleButtons

from reasonlab.runs.effort import Budget, depth_order
from reasonlab.widgets.parts.frame import box, on_change, set_class, styled, tag
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.cell import cell_html
from reasonlab.widgets.playground.place import Place


def levels_of(model: str, places: Collection[Place]) -> list[str]:
    return [place.level for place in places if place.model == model]


def columns_of(places: Collection[Place]) -> list[str]:
    """A model with no effort control lies across its whole row, and needs no column."""
    levels = {place.level for place in places if levels_of(place.model, places) != ["auto"]}
    return sorted(levels or {place.level for place in places}, key=depth_order)


def _lacking(level: str) -> str:
    return "not taken" if isinstance(level, Budget) else "no such level"


class Grid:
    """The columns' headings are the effort toggle."""

    def __init__(self, on_choose: Callable[[Place], None], on_remove: Callable[[str], None] | None) -> None:
        self._on_choose, self._on_remove = on_choose, on_remove
        self._effort = styled(ToggleButtons(description="Effort"), "rl-effort")
        self._cells: dict[Place, _Cell] = {}
        self._rows: dict[tuple[str, ...], Box] = {}
        self._places: list[Place] = []
        self._chosen: Place | None = None
        self._is_offering = False
        self.widget: Box = box("rl-grid")
        on_change(self._toggle, self._effort)

    def show(self, colors: Mapping[str, str], runs: Mapping[Place, Snapshot], opened: list[Place]) -> None:
        """A row for each model in `colors`. The last of `opened` is the chosen cell."""
        self._places, columns = list(runs), tuple(columns_of(runs))
        for place, run in runs.items():
            if place not in self._cells:
                self._cells[place] = _Cell(place, self._on_choose)
            self._cells[place].show(run, is_open=place in opened)
        shapes = {model: (model, *columns, "", *levels_of(model, runs)) for model in colors}
        for model, shape in shapes.items():
            if shape not in self._rows:
                self._rows[shape] = self._row(model, colors[model], columns)
        self._show_choice(opened[-1] if opened else None, columns)
        self.widget.children = (self._effort, *(self._rows[shape] for shape in shapes.values()))

    def _show_choice(self, chosen: Place | None, columns: tuple[str, ...]) -> None:
        """Streams are painted from another thread, which must not undo a click that is still being handled."""
        if (chosen, columns) == (self._chosen, self._effort.options):
            return
        self._chosen = chosen
        if self._effort.options != columns:
            self._is_offering = True  # new options choose their first
            self._effort.options = columns
            self._is_offering = False
        self._effort.value = chosen.level if chosen and chosen.level in columns else None

    def _row(self, model: str, color: str, columns: tuple[str, ...]) -> Box:
        levels = levels_of(model, self._places)
        # A lone heading spans the rows at "auto" too, so the rows that it is for must say so.
        is_ambiguous = len(columns) == 1 and any(place.level == "auto" for place in self._places)
        remark = tag("small", levels[0]) if levels == ["auto"] or (levels and is_ambiguous) else ""
        name = HTML(f'<i style="background:{color}"></i>{tag("b", model)}{remark}', tooltip=model)
        cells = [
            self._cells[Place(model, level)].widget if level in levels else self._gap(level)
            for level in (levels if levels == ["auto"] else columns)
        ]
        return box("rl-model-row", box("rl-model-name", name, *self._remover(model)), box("rl-cells", *cells))

    def _gap(self, level: str) -> HTML:
        return HTML(tag("small", _lacking(level) if self._on_remove else "not recorded"))

    def _remover(self, model: str) -> list[Button]:
        if (on_remove := self._on_remove) is None:
            return []
        button = styled(Button(description=f"Remove {model}", tooltip=f"Remove {model}"), "rl-remove")
        button.on_click(lambda _: on_remove(model))
        return [button]

    def _toggle(self) -> None:
        """Stays with the chosen model, if it has the level."""
        at_level = [place for place in self._places if place.level == self._effort.value]
        if at_level and self._chosen not in at_level and not self._is_offering:
            own = [place for place in at_level if self._chosen and place.model == self._chosen.model]
            self._on_choose((own or at_level)[0])


class _Cell:
    """A button cannot hold markup, so a clear one lies over the text."""

    def __init__(self, place: Place, on_choose: Callable[[Place], None]) -> None:
        button = styled(Button(description=str(place), tooltip=f"Read {place}"), "rl-cover")
        button.on_click(lambda _: on_choose(place))
        self._text = HTML()
        self._run: Snapshot | None = None
        self.widget: Box = box("rl-cell", self._text, button)

    def show(self, run: Snapshot, *, is_open: bool) -> None:
        if run != self._run:
            self._run, self._text.value = run, cell_html(run)
        set_class(self.widget, "rl-open", is_open)
