"""What tokens cost."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from reasonlab.errors import InputError


@dataclass(frozen=True)
class Price:
    """A model's price, in dollars per million tokens. Pass it to `Model` or `reprice`.

    Args:
        input: The price of input tokens.
        output: The price of output tokens, which include the reasoning.
        cached_input: The price of input tokens that the provider had cached. By default it is the input price.

    Example:
        >>> rl.Price(input=2, output=10).cost(input_tokens=1_000, output_tokens=500)
        0.007
    """

    input: float
    output: float
    cached_input: float | None = None

    def __post_init__(self) -> None:
        rates = [self.input, self.output] + ([] if self.cached_input is None else [self.cached_input])
        for rate in rates:
            if not isinstance(rate, Real) or not 0 <= rate < math.inf:
                raise InputError(f"A price is a number of USD per million tokens, 0 or more, not {rate!r}.")

    def cost(self, input_tokens: Any, output_tokens: Any, cached_tokens: Any = 0) -> Any:
        """USD for these counts (numbers or columns). `input_tokens` includes `cached_tokens`."""
        cached_rate = self.input if self.cached_input is None else self.cached_input
        fresh_tokens = input_tokens - cached_tokens
        return (fresh_tokens * self.input + cached_tokens * cached_rate + output_tokens * self.output) / 1e6


def rate_columns(price: Price | None) -> dict[str, float]:
    """How the runs table records a price. Two prices that charge the same have the same values."""
    if price is None:
        return {}
    cached = price.input if price.cached_input is None else price.cached_input
    return {"input_price": float(price.input), "output_price": float(price.output), "cached_input_price": float(cached)}
