"""List prices: those in a provider's listing, and those in the genai-prices library."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Protocol

from reasonlab.runs.batched import BATCH
from reasonlab.runs.price import Price, price_of

# What providers call the tier that has their ordinary prices. Groq's is on_demand.
_STANDARD_TIERS = (None, "auto", "default", "standard", "standard_only", "on_demand")
# Claude 4.6 and later cost more when they run only in the US (platform.claude.com, "Data residency").
_US_ONLY_FACTOR = 1.1
_CLAUDE_BEFORE_REGIONS = re.compile(r"claude-(\d|instant|[a-z]+-4([-.][015]\b|-\d{8}|$))")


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

    def in_region(self, region: str | None) -> "Tariff":
        """The prices where the model runs in one region only, such as "us"."""

    @property
    def dearest_default_tier(self) -> str | None:
        """A tier that an account's settings can give to a call that asks for none."""


@dataclass(frozen=True)
class Rates:
    price: Price
    # An input longer than the threshold moves the whole call to other rates.
    long_input: "tuple[int, Rates] | None" = None

    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0, written_for_hour: int = 0
    ) -> float:
        if self.long_input and input_tokens > self.long_input[0]:
            return self.long_input[1].cost(input_tokens, output_tokens, cached, written, written_for_hour)
        return float(self.price.cost(input_tokens, output_tokens, cached, written, written_for_hour))

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        cache_uses = ((0, 0, 0), (input_tokens, 0, 0), (0, input_tokens, 0), (0, input_tokens, input_tokens))
        return max(self.cost(input_tokens, output_tokens, *use) for use in cache_uses)

    def at_tier(self, tier: str | None) -> Tariff | None:
        return self if is_standard(tier) else None

    def for_model(self, model_id: str) -> Tariff | None:
        return None

    def in_region(self, region: str | None) -> Tariff:
        return self

    @property
    def dearest_default_tier(self) -> str | None:
        return None


class LibraryTariff:
    """Prices that may depend on the date, the hour, the input's length and the service tier."""

    def __init__(
        self, provider_id: str, model_id: str, context: dict[str, str] | None = None, factor: float = 1.0
    ) -> None:
        """Raises LookupError for a model that the library lacks. `context` is the library's way to name a tier."""
        import genai_prices  # a quarter of a second, which local runs need not pay

        self._library = genai_prices
        self._provider_id, self._model_id, self._context = provider_id, model_id, context
        self._factor = factor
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
        return float(priced.total_price) * self._factor

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return max(
            self.cost(input_tokens, output_tokens, 0, written, written, self._dearest_hour)
            for written in (0, input_tokens)
        )

    def at_tier(self, tier: str | None) -> Tariff | None:
        if tier is None or is_standard(tier):
            return self
        if tier not in self._tiers:
            self._tiers[tier] = next(filter(None, map(self.in_context, _contexts(tier))), None)
        return self._tiers[tier]

    def in_context(self, context: dict[str, str]) -> Tariff | None:
        """None where the library has no such prices, for which it would answer with the standard ones."""
        tariff = LibraryTariff(self._provider_id, self._model_id, context)
        return None if tariff.cost(1000, 1000) == self.cost(1000, 1000) else tariff

    def for_model(self, model_id: str) -> Tariff | None:
        if model_id not in self._relatives:
            try:
                self._relatives[model_id] = LibraryTariff(self._provider_id, model_id)
            except LookupError:
                self._relatives[model_id] = None
        return self._relatives[model_id]

    def in_region(self, region: str | None) -> Tariff:
        has_regions = self._provider_id == "anthropic" and not _CLAUDE_BEFORE_REGIONS.match(self._model_id)
        return self._us_only if has_regions and region == "us" else self

    @property
    def dearest_default_tier(self) -> str | None:
        return "priority" if self._provider_id == "openai" else None

    @cached_property
    def _us_only(self) -> Tariff:
        return LibraryTariff(self._provider_id, self._model_id, self._context, _US_ONLY_FACTOR)


@dataclass(frozen=True)
class Quote:
    """The prices of a call not yet made. The provider chooses its tier and region, so it may be billed at others."""

    expected: Tariff
    possible: frozenset[Tariff]

    @classmethod
    def of(cls, tariff: Tariff, tier: str | None, region: str | None) -> "Quote":
        """For a request that asks for this tier and region. Where it names none, the account's default applies."""
        expected = (tariff.at_tier(tier) or tariff).in_region(region)
        tiers = (tariff, tariff.at_tier(tier or tariff.dearest_default_tier) or tariff)
        return cls(expected, frozenset(each.in_region(region or "us") for each in tiers))

    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0, written_for_hour: int = 0
    ) -> float:
        return self.expected.cost(input_tokens, output_tokens, cached, written, written_for_hour)

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return max(each.ceiling(input_tokens, output_tokens) for each in self.possible)


def billed_tier(tariff: Tariff, asked: str | None, served: str | None) -> str | None:
    """The tier that the reply names. If it names none, a surcharge that was asked for counts, and a discount does not.

    A server that has no tiers ignores the request for one, and charges its standard price.
    """
    if (served or asked) == BATCH:  # an ordinary call does not get that discount by naming the tier
        return "default"
    if served or not asked:
        return served
    at_asked = tariff.at_tier(asked)
    is_discount = at_asked is not None and at_asked.cost(1000, 1000) < tariff.cost(1000, 1000)
    return "default" if is_discount else asked


def is_standard(tier: str | None) -> bool:
    return tier in (*_STANDARD_TIERS, BATCH)


def _contexts(tier: str) -> list[dict[str, str]]:
    """The names that genai-prices may have for a tier."""
    contexts = [{"service_tier": tier, "speed": tier, "processing": tier}]
    if tier == "priority":  # OpenAI's replies give this name to fast too (openai types/responses)
        contexts.append({"service_tier": "fast"})
    return contexts


def base_price(tariff: Tariff | Quote) -> Price:
    """The rates of a short call made now."""
    calls = ((1000, 0), (0, 1000), (1000, 0, 1000), (1000, 0, 0, 1000), (1000, 0, 0, 1000, 1000))
    return price_of(*(round(tariff.cost(*call) * 1000, 8) for call in calls))
