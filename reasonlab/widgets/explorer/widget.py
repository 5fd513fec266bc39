"""Recorded runs: toggle settings, move the price, read the reasoning."""

import pandas as pd
from ipywidgets import HTML, BoundedIntText, Dropdown, ToggleButton, ToggleButtons

from reasonlab.analysis.describing.text import TRACE_MEASURES
from reasonlab.analysis.samples.sample import Sample
from reasonlab.errors import ReasonlabError
from reasonlab.plot.scales import TITLES
from reasonlab.plot.style import model_colors, shorten
from reasonlab.runs.table import COLUMNS, typed
from reasonlab.widgets.explorer.bill import advice_and_bill
from reasonlab.widgets.explorer.pricing import Pricing
from reasonlab.widgets.explorer.reader import Reader
from reasonlab.widgets.parts.frame import Frame, box, in_background, on_change, set_visible, styled, tag
from reasonlab.widgets.parts.picture import Picture

PLOTS = ("tradeoff", "frontier", "tokens", "latency", "tasks")
CALLS_A_MONTH = 100_000


class Explorer(Frame):
    """Browse a runs table, with no key and no model.

        explorer = Explorer(example("arithmetic"))

    Args:
        runs: Any table that `summarize` takes. It is not changed.
        background: Whether the kernel stays free during a replay. By default it does, except in Colab.
    """

    def __init__(self, runs: pd.DataFrame, *, background: bool | None = None) -> None:
        runs = typed(Sample(runs).all_rows)
        # A variant that all runs share is named once, above, and not in every label.
        shared = runs["variant"].iloc[0] if runs["variant"].nunique() == 1 else ""
        self._runs = self._priced = typed(runs.assign(variant="")) if shared else runs
        self._colors = model_colors(self._runs)
        self._reader = Reader(self._runs, background=in_background(background))
        self._pricing = Pricing(list(self._colors), self._reprice)
        self._toggles = {
            column: {value: _toggle(value) for value in self._runs[column].drop_duplicates().sort_values()}
            for column in ("model", "effort", "variant")
        }
        self._plot = ToggleButtons(options=PLOTS, description="Plot")
        self._y = Dropdown(options=_measures(self._runs), value="cost", description="Show")
        self._x = Dropdown(options=self._y.options, value="depth", description="against")
        self._axes = box("rl-row rl-axes", self._y, self._x)
        self._picture = Picture(dpi=100)
        self._calls = BoundedIntText(CALLS_A_MONTH, max=10**12, step=1000, description="Calls a month")
        self._advice, self._bill = styled(HTML(), "rl-advice"), styled(HTML(), "rl-bill")

        titles = {"model": "Models", "effort": "Levels", "variant": "Variants"}
        groups = [
            box("rl-row rl-toggles", HTML(tag("span", titles[column])), *toggles.values())
            for column, toggles in self._toggles.items()
            if column != "variant" or len(toggles) > 1
        ]
        groups += [HTML(tag("small", f"Variant: {shared}"))] if shared else []
        super().__init__(
            box("rl-row", *groups),
            box("rl-row", self._plot, self._axes),
            box(
                "rl-stage",
                box("rl-plot", self._picture.widget),
                box("rl-decision", styled(self._calls, "rl-calls"), self._pricing.widget, self._bill),
            ),
            self._advice,
            self._reader.widget,
        )

        on_change(self._filter, *(toggle for toggles in self._toggles.values() for toggle in toggles.values()))
        on_change(self._draw, self._plot, self._x, self._y)
        on_change(self._advise, self._calls)
        self._filter()

    def close(self) -> None:
        # Also called when a half-built widget is collected.
        if hasattr(self, "_reader"):
            self._reader.stop()
        super().close()

    def _reprice(self) -> None:
        try:
            self._priced = self._pricing.applied_to(self._runs)
        except ReasonlabError as error:
            self._bill.value = tag("p", f"These runs cannot be priced. {error}", "rl-warn")
        else:
            self._filter()

    def _filter(self) -> None:
        wanted = pd.Series(True, index=self._priced.index)
        for column, toggles in self._toggles.items():
            wanted &= self._priced[column].isin([value for value, toggle in toggles.items() if toggle.value])
        self._chosen = self._priced[wanted]
        self._draw()
        self._advise()
        self._reader.show(self._chosen)

    def _draw(self) -> None:
        axes = {"x": self._x.value, "y": self._y.value} if self._plot.value == "tradeoff" else {}
        set_visible(self._axes, bool(axes))
        if self._chosen.empty:
            self._picture.say("No run matches the toggles. Switch a model or a level back on.")
        else:
            self._picture.draw(self._plot.value, self._chosen, colors=self._colors, **axes)

    def _advise(self) -> None:
        texts = ("", "") if self._chosen.empty else advice_and_bill(self._chosen, self._calls.value)
        self._advice.value, self._bill.value = texts


def _toggle(name: str) -> ToggleButton:
    return ToggleButton(True, description=shorten(name) or "(none)")


def _measures(runs: pd.DataFrame) -> list[tuple[str, str]]:
    """What this table can put on an axis, the user's own numeric columns included."""

    def has(column: str) -> bool:
        return column in runs and bool(runs[column].notna().any())

    from_text = {"agreement": "answer"} | dict.fromkeys(TRACE_MEASURES, "reasoning")
    ours = [name for name in TITLES if name != "cost_usd" and has(from_text.get(name, name))]
    own = [name for name in runs.select_dtypes("number") if isinstance(name, str) and name not in COLUMNS and has(name)]
    titles = {name: TITLES.get(name, name) for name in (*ours, *own)} | {"cost": "Cost", "depth": "Depth"}
    return [(titles[name], name) for name in dict.fromkeys(("cost", "depth", *titles))]
