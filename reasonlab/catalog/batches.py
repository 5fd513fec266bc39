"""What a provider's batch API takes, and what it charges."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

from reasonlab.catalog.bundled import BUILT_IN, provider_facts
from reasonlab.catalog.tariff import LibraryTariff, Rates, Tariff, base_price
from reasonlab.runs.batched import BATCH, BATCH_SHARE
from reasonlab.runs.price import Price


@dataclass(frozen=True)
class BatchTerms:
    apis: list[str]
    lines: int  # the most in one batch
    bytes: int
    poll_s: float = 0  # the least time between two looks at a batch
    has_pages: bool = True  # in its list of batches
    discounts_cache: bool = True  # whether cached input gets the batch discount on top of its own
    refuses_live: str | None = None  # the error of an ordinary call to a deployment that takes only batches


@cache
def batch_terms(provider: str) -> BatchTerms | None:
    terms = provider_facts(provider).get("batch")
    return BatchTerms(**terms) if terms else None


def providers_with_batches() -> list[str]:
    return list(filter(batch_terms, BUILT_IN))


@dataclass(frozen=True)
class BatchTariff:
    """A model's prices in a batch, whatever tier its replies name."""

    listed: Tariff
    share: float = 1.0  # of `listed`; below 1 where no batch rate is listed, and the documented discount is assumed
    discounts_cache: bool = True

    @property
    def is_assumed(self) -> bool:
        return self.share != 1

    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0, written_for_hour: int = 0
    ) -> float:
        cached = cached if self.discounts_cache else 0
        return self.share * self.listed.cost(input_tokens, output_tokens, cached, written, written_for_hour)

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        return self.share * self.listed.ceiling(input_tokens, output_tokens)

    def at_tier(self, tier: str | None) -> Tariff:
        return self

    def for_model(self, model_id: str) -> Tariff | None:
        other = self.listed.for_model(model_id)
        if other is None or other is self.listed:
            return other and self
        return replace(self, listed=other, share=BATCH_SHARE)

    def in_region(self, region: str | None) -> Tariff:
        return replace(self, listed=self.listed.in_region(region))

    @property
    def dearest_default_tier(self) -> None:
        return None


def batch_tariff(live: Tariff, provider: str) -> BatchTariff:
    if isinstance(live, LibraryTariff) and (listed := live.in_context({"processing": BATCH})):
        return BatchTariff(listed)
    terms = batch_terms(provider)
    return BatchTariff(live, BATCH_SHARE, terms is None or terms.discounts_cache)


@lru_cache(maxsize=256)
def batch_price(live: Price, provider: str) -> Price:
    """A price that a user gives is always that of an ordinary call."""
    return base_price(batch_tariff(Rates(live), provider))
