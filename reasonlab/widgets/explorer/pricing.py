"""The control that gives recorded tokens a price."""

from collections.abc import Callable, Sequence

import pandas as pd
from ipywidgets import BoundedFloatText, Box, Checkbox, Dropdown

from reasonlab.analysis import reprice
from reasonlab.runs.price import Price
from reasonlab.widgets.parts.frame import box, on_change, set_visible, styled

_EVERY_MODEL = ""
_DEAREST = 1e6


class Pricing:
    """A price can be assumed for every model, and for any one of them, which then wins."""

    def __init__(self, models: Sequence[str], changed: Callable[[], None]) -> None:
        self._models, self._changed = models, changed
        self._prices: dict[str, Price] = {}
        self._recalling = False
        self._assume = Checkbox(description="Assume a price for", indent=False)
        targets = [("every model", _EVERY_MODEL), *((model, model) for model in models)]
        self._target = styled(Dropdown(options=targets, tooltip="The model to price"), "rl-model")
        self._input = BoundedFloatText(1, max=_DEAREST, description="Input $")
        self._output = BoundedFloatText(4, max=_DEAREST, description="Output $")
        self._rates = box("rl-row rl-rates", self._input, self._output)
        set_visible(self._rates, False)
        self.widget: Box = box("rl-pricing", box("rl-row", self._assume, self._target), self._rates)
        on_change(self._remember, self._assume, self._input, self._output)
        on_change(self._recall, self._target)

    def applied_to(self, runs: pd.DataFrame) -> pd.DataFrame:
        prices = {model: self._prices.get(model) or self._prices.get(_EVERY_MODEL) for model in self._models}
        assumed = {model: price for model, price in prices.items() if price}
        return reprice(runs, assumed) if assumed else runs

    def _remember(self) -> None:
        set_visible(self._rates, self._assume.value)
        if self._recalling:
            return
        self._prices.pop(self._target.value, None)
        if self._assume.value:
            self._prices[self._target.value] = Price(self._input.value, self._output.value)
        self._changed()

    def _recall(self) -> None:
        price, self._recalling = self._prices.get(self._target.value), True
        self._assume.value = price is not None
        if price:
            self._input.value, self._output.value = price.input, price.output
        self._recalling = False
