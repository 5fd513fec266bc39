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
        cache_write: The price of input tokens that the provider wrote to its cache. By default it is the input price.
        cache_write_1h: The price of those that it wrote to keep for an hour. By default it is `cache_write`.

    Example:
        >>> rl.Price(input=2, output=10).cost(input_tokens=1_000, output_tokens=500)
        0.007
    """

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None

    def __post_init__(self) -> None:
        optional = (self.cached_input, self.cache_write, self.cache_write_1h)
        for rate in (self.input, self.output, *(each for each in optional if each is not None)):
            if not isinstance(rate, Real) or not 0 <= rate < math.inf:
                raise InputError(f"A price is a number of USD per million tokens, 0 or more, not {rate!r}.")

    def cost(
        self,
        input_tokens: Any,
        output_tokens: Any,
        cached_tokens: Any = 0,
        cache_write_tokens: Any = 0,
        cache_write_1h_tokens: Any = 0,
    ) -> Any:
        """USD for these counts (numbers or columns).

        `input_tokens` includes the tokens read from and written to the cache, and `cache_write_tokens` includes
        `cache_write_1h_tokens`.
        """
        fresh = input_tokens - cached_tokens - cache_write_tokens
        written_briefly = cache_write_tokens - cache_write_1h_tokens
        counts = (fresh, output_tokens, cached_tokens, written_briefly, cache_write_1h_tokens)
        return sum(count * rate for count, rate in zip(counts, every_rate(self), strict=True)) / 1e6


def every_rate(price: Price) -> tuple[float, float, float, float, float]:
    """Its five rates, with the defaults filled in."""
    cached = price.input if price.cached_input is None else price.cached_input
    write = price.input if price.cache_write is None else price.cache_write
    write_1h = write if price.cache_write_1h is None else price.cache_write_1h
    return float(price.input), float(price.output), float(cached), float(write), float(write_1h)


def price_of(fresh: float, output: float, cached: float, write: float, write_1h: float) -> Price:
    """The price with these five rates. It names a rate for cache writes only where that differs from the default."""
    return Price(fresh, output, cached, None if write == fresh else write, None if write_1h == write else write_1h)


def rate_columns(price: Price | None) -> dict[str, float]:
    """How the runs table records a price. Two prices that charge the same have the same values."""
    if price is None:
        return {}
    fresh, output, cached, write, write_1h = every_rate(price)
    columns = {"input_price": fresh, "output_price": output, "cached_input_price": cached}
    if not fresh == write == write_1h:
        columns |= {"cache_write_price": write, "cache_write_1h_price": write_1h}
    return columns
