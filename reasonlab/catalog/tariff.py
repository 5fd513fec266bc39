"""List prices: those in a provider's listing, and those in the genai-prices library."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from reasonlab.runs.price import Price


class Tariff(Protocol):
    def cost(self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0) -> float:
        """USD for a call. `cached` and `written` are the shares of the input read from and written to a cache."""

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        """The most that a call of this size can cost."""


@dataclass(frozen=True)
class Rates:
    price: Price
    cache_write: float | None = None
    # An input longer than the threshold moves the whole call to other rates.
    long_input: "tuple[int, Rates] | None" = None

    def cost(self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0) -> float:
        if self.long_input and input_tokens > self.long_input[0]:
            return self.long_input[1].cost(input_tokens, output_tokens, cached, written)
        surcharge = 0 if self.cache_write is None else written * (self.cache_write - self.price.input) / 1e6
        return float(self.price.cost(input_tokens, output_tokens, cached) + surcharge)

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return max(self.cost(input_tokens, output_tokens, written=written) for written in (0, input_tokens))


class LibraryTariff:
    """Prices that may depend on the date, the hour and the input's length."""

    def __init__(self, provider_id: str, model_id: str) -> None:
        """Raises LookupError for a model that the library lacks."""
        import genai_prices  # a quarter of a second, which local runs need not pay

        self._library = genai_prices
        self._provider_id, self._model_id = provider_id, model_id
        now = datetime.now(UTC)
        self._dearest_hour = max(
            (now + timedelta(hours=hours) for hours in range(24)), key=lambda at: self.cost(1000, 1000, at=at)
        )

    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0, at: datetime | None = None
    ) -> float:
        usage = self._library.Usage(
            input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached, cache_write_tokens=written
        )
        # Without provider_id, a reseller's model would get its maker's price.
        priced = self._library.calc_price(
            usage, self._model_id, provider_id=self._provider_id, genai_request_timestamp=at
        )
        return float(priced.total_price)

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return max(
            self.cost(input_tokens, output_tokens, 0, written, self._dearest_hour) for written in (0, input_tokens)
        )


def base_price(tariff: Tariff) -> Price:
    """The rates of a short call made now."""
    calls = ((1000, 0, 0), (0, 1000, 0), (1000, 0, 1000))
    return Price(*(round(tariff.cost(*call) * 1000, 8) for call in calls))
