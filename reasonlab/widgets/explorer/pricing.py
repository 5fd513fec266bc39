"""The control that gives recorded tokens a price."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from ipywidgets import HTML, BoundedFloatText, Box, Button, Checkbox, Dropdown

from reasonlab.analysis.money.repricing import NewPrice, at_new_prices, rows_of
from reasonlab.errors import InputError
from reasonlab.runs.price import Price
from reasonlab.runs.table import numbers
from reasonlab.widgets.parts.frame import box, on_change, set_visible, styled, tag

_EVERY_MODEL = ""
_DEAREST = 1e6


class Pricing:
    """A price can be assumed for every model, and for any one of them, which then wins. All are listed."""

    def __init__(self, runs: pd.DataFrame, models: Sequence[str], changed: Callable[[], None]) -> None:
        self.runs, self._models, self._changed = runs, models, changed
        self._prices: dict[str, Price] = {}
        self._rows: dict[str, Box] = {}
        self._recalling = False
        self._assume = Checkbox(description="Assume a price for", indent=False)
        targets = [("every model", _EVERY_MODEL), *((model, model) for model in models)]
        self._target = styled(Dropdown(options=targets, tooltip="The model to price"), "rl-priced-model")
        self._input = BoundedFloatText(int(_counts(runs, "input_tokens")), max=_DEAREST, description="Input $")
        self._output = BoundedFloatText(4, max=_DEAREST, description="Output $")
        self._rates = box("rl-row rl-rates", self._input, self._output)
        self._listed = box("rl-prices")
        set_visible(self._rates, False)
        self.widget: Box = box("rl-pricing", box("rl-row", self._assume, self._target), self._rates, self._listed)
        on_change(self._remember, self._assume, self._input, self._output)
        on_change(self._recall, self._target)

    def priced_runs(self) -> pd.DataFrame:
        """Raises `InputError` if any listed price cannot be applied."""
        prices = {model: self._prices.get(model) or self._prices.get(_EVERY_MODEL) for model in self._models}
        assumed = {model: price for model, price in prices.items() if price}
        for target, price in self._prices.items():
            runs = self.runs[self.runs["model"] == target] if target else self.runs
            whose = f"The runs of {target}" if target else "These runs"
            if not _counts(runs, "output_tokens"):
                raise InputError(f"{whose} have no count of output tokens. Remove the price.")
            if price.input and not _counts(runs, "input_tokens"):
                raise InputError(f"{whose} have no count of input tokens. Set Input $ to 0, or remove the price.")
        new_prices = [NewPrice(rows_of(self.runs, model), price) for model, price in assumed.items()]
        return at_new_prices(self.runs, new_prices) if new_prices else self.runs

    def in_words(self) -> list[str]:
        return [self._describe(target) for target in self._prices]

    def _describe(self, target: str) -> str:
        price = self._prices[target]
        name = target or ("Every other model" if len(self._prices) > 1 else "Every model")
        return f"{name}: ${price.input:,.10g} in, ${price.output:,.10g} out"

    def _remember(self) -> None:
        set_visible(self._rates, self._assume.value)
        if self._recalling:
            return
        if self._assume.value:
            self._prices[self._target.value] = Price(self._input.value, self._output.value)
        else:
            self._prices.pop(self._target.value, None)
        self._apply()

    def _remove(self, target: str) -> None:
        self._prices.pop(target, None)
        self._recall()
        self._apply()

    def _recall(self) -> None:
        price, self._recalling = self._prices.get(self._target.value), True
        self._assume.value = price is not None
        if price:
            self._input.value, self._output.value = price.input, price.output
        self._recalling = False

    def _apply(self) -> None:
        self._listed.children = tuple(self._row(target) for target in self._prices)
        self._changed()

    def _row(self, target: str) -> Box:
        if target not in self._rows:
            remove = Button(description="Remove", tooltip=f"Remove the price of {target or 'every model'}")
            remove.on_click(lambda _: self._remove(target))
            self._rows[target] = box("rl-price", HTML(), remove)
        self._rows[target].children[0].value = tag("span", self._describe(target))
        return self._rows[target]


def _counts(runs: pd.DataFrame, tokens: str) -> bool:
    return not np.isnan(numbers(runs, tokens)).all()
