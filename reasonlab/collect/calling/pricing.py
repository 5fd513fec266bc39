"""What a call costs: by the tier that it asks for beforehand, and by the tier that served it afterwards."""

import time
from collections.abc import Iterable
from functools import lru_cache

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.tariff import Tariff, base_price
from reasonlab.collect.planning.route import Route
from reasonlab.runs.price import rate_columns
from reasonlab.wire.reply import Usage
from reasonlab.wire.usage import tier_in


def planned_prices(route: Route) -> tuple[Tariff | None, str]:
    """The prices of the tier that the route asks for, and the `cost_source` of a cost worked out from them."""
    return _prices(route.profile, tier_in(route.fixed))


def price(route: Route, usage: Usage) -> tuple[float | None, str | None]:
    """A reply's cost and its source: the user's price, else the reply's own charge, else a list price."""
    tier = usage.tier or tier_in(route.fixed)
    tariff, source = _prices(route.profile, tier)
    has_own_price = route.profile.model.price is not None
    if tariff and usage.input is not None and usage.output is not None and (has_own_price or usage.cost is None):
        total = 0.0
        for part in usage.iterations or (usage,):
            own = tariff if has_own_price or part.model is None else tariff.for_model(part.model)
            if own is None:
                return None, None
            total += _cost(own, part)
        return total, source
    return usage.cost, None if usage.cost is None else "reported"


def rates(route: Route, usage: Usage) -> dict[str, float] | None:
    """The columns that record a reply's price: the user's, else the list price on the tier that served it."""
    tariff, _ = _prices(route.profile, usage.tier or tier_in(route.fixed))
    return _base_rates(tariff, int(time.time() // 60)) if tariff else None


@lru_cache(maxsize=256)
def _base_rates(tariff: Tariff, minute: int) -> dict[str, float]:
    """A list price may depend on the time of day, and is too slow to work out for every reply."""
    return rate_columns(base_price(tariff))


def unlisted_tiers(routes: Iterable[Route]) -> list[str]:
    """A notice for each model that is asked for a tier whose prices are not known."""
    unlisted = {
        (route.profile.name, tier_in(route.fixed))
        for route in routes
        if not route.profile.model.price and planned_prices(route)[1] == "assumed"
    }
    return [
        f"No price is listed for {name} on the {tier!r} tier, so its standard price is assumed. "
        "Give the tier's with Model(id, provider, price=Price(input, output))."
        for name, tier in sorted(unlisted)
    ]


def _prices(profile: Profile, tier: str | None) -> tuple[Tariff | None, str]:
    if profile.tariff is None:
        return None, "listed"
    listed = None if profile.model.price else profile.tariff.at_tier(tier)
    return (listed, "listed") if listed else (profile.tariff, "assumed")


def _cost(tariff: Tariff, usage: Usage) -> float:
    """A share that exceeds its whole is cut down to it."""
    prompt = usage.input or 0
    cached = min(usage.cached or 0, prompt)
    written = min(usage.cache_written or 0, prompt - cached)
    return tariff.cost(prompt, usage.output or 0, cached, written, min(usage.written_for_hour or 0, written))
