"""List prices: those in a provider's listing, and those in the genai-prices library."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from reasonlab.runs.price import Price

# What providers call the tier that has their ordinary prices. Groq's is on_demand.
_STANDARD_TIERS = (None, "auto", "default", "standard", "standard_only", "on_demand")


class Tariff(Hashable, Protocol):
    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0, written_for_hour: int = 0
    ) -> float:
        """USD for a call.

        `cached` and `written` are the shares of the input read from and written to a cache. `written_for_hour` is the
        share of `written` that the cache keeps for an hour.
        """

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        """The most that a call of this size can cost."""

    def at_tier(self, tier: str | None) -> "Tariff | None":
        """The prices on a service tier, such as "flex", or None if they are not known."""

    def for_model(self, model_id: str) -> "Tariff | None":
        """The prices of another of the provider's models, or None if they are not known."""


@dataclass(frozen=True)
class Rates:
    price: Price
    cache_write: float | None = None
    # An input longer than the threshold moves the whole call to other rates.
    long_input: "tuple[int, Rates] | None" = None

    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0, written_for_hour: int = 0
    ) -> float:
        if self.long_input and input_tokens > self.long_input[0]:
            return self.long_input[1].cost(input_tokens, output_tokens, cached, written)
        surcharge = 0 if self.cache_write is None else written * (self.cache_write - self.price.input) / 1e6
        return float(self.price.cost(input_tokens, output_tokens, cached) + surcharge)

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return max(self.cost(input_tokens, output_tokens, written=written) for written in (0, input_tokens))

    def at_tier(self, tier: str | None) -> Tariff | None:
        return self if tier in _STANDARD_TIERS else None

    def for_model(self, model_id: str) -> Tariff | None:
        return None


class LibraryTariff:
    """Prices that may depend on the date, the hour, the input's length and the service tier."""

    def __init__(self, provider_id: str, model_id: str, context: dict[str, str] | None = None) -> None:
        """Raises LookupError for a model that the library lacks. `context` is the library's way to name a tier."""
        import genai_prices  # a quarter of a second, which local runs need not pay

        self._library = genai_prices
        self._provider_id, self._model_id, self._context = provider_id, model_id, context
        self._tiers: dict[str, Tariff | None] = {}
        self._relatives: dict[str, Tariff | None] = {model_id: self}
        now = datetime.now(UTC)
        self._dearest_hour = max(
            (now + timedelta(hours=hours) for hours in range(24)), key=lambda at: self.cost(1000, 1000, at=at)
        )

    def cost(
        self,
        input_tokens: int,
        output_tokens: int,
        cached: int = 0,
        written: int = 0,
        written_for_hour: int = 0,
        at: datetime | None = None,
    ) -> float:
        usage = self._library.Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            cache_write_1h_tokens=written_for_hour,
        )
        # Without provider_id, a reseller's model would get its maker's price.
        priced = self._library.calc_price(
            usage,
            self._model_id,
            provider_id=self._provider_id,
            genai_request_timestamp=at,
            price_context=self._context,
        )
        return float(priced.total_price)

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return max(
            self.cost(input_tokens, output_tokens, 0, written, written, self._dearest_hour)
            for written in (0, input_tokens)
        )

    def at_tier(self, tier: str | None) -> Tariff | None:
        if tier is None or tier in _STANDARD_TIERS:
            return self
        if tier not in self._tiers:
            # The library answers with the standard prices for a tier that it lacks.
            tariffs = (LibraryTariff(self._provider_id, self._model_id, context) for context in _contexts(tier))
            standard = self.cost(1000, 1000)
            self._tiers[tier] = next((each for each in tariffs if each.cost(1000, 1000) != standard), None)
        return self._tiers[tier]

    def for_model(self, model_id: str) -> Tariff | None:
        if model_id not in self._relatives:
            try:
                self._relatives[model_id] = LibraryTariff(self._provider_id, model_id)
            except LookupError:
                self._relatives[model_id] = None
        return self._relatives[model_id]


def _contexts(tier: str) -> list[dict[str, str]]:
    """The names that genai-prices may have for a tier."""
    contexts = [{"service_tier": tier, "speed": tier, "processing": tier}]
    if tier == "priority":  # OpenAI's replies give this name to fast too (openai types/responses)
        contexts.append({"service_tier": "fast"})
    return contexts


def base_price(tariff: Tariff) -> Price:
    """The rates of a short call made now."""
    calls = ((1000, 0, 0), (0, 1000, 0), (1000, 0, 1000))
    return Price(*(round(tariff.cost(*call) * 1000, 8) for call in calls))
