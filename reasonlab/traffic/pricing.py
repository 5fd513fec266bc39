"""What logged calls cost: the log's own figure where it has one, and otherwise today's list price."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from reasonlab.catalog.bundled import BUILT_IN, provider_facts
from reasonlab.catalog.facts import model_facts
from reasonlab.catalog.model import Model
from reasonlab.catalog.retirement import bundled_retirement
from reasonlab.catalog.tariff import LibraryTariff, Tariff
from reasonlab.runs.price import Price, every_rate, price_of
from reasonlab.runs.table import CACHE_WRITES, RATES, WRITE_RATES, numbers
from reasonlab.traffic.importers.batch import TIER

BATCH_SHARE = 0.5  # of the standard price, at OpenAI and Anthropic

_PRICED_BY = ["provider", "model", "served_model", "service_tier", "inference_geo"]
_SHORT_INPUT = 1000


def priced(table: pd.DataFrame, own_prices: list[Price | None]) -> pd.DataFrame:
    """With costs, their sources and the rates. `own_prices` are those that the log states, for each call."""
    inputs, outputs = numbers(table, "input_tokens"), numbers(table, "output_tokens")
    rates, is_assumed = np.full((len(table), 5), np.nan), np.zeros(len(table), dtype=bool)
    terms = table[_PRICED_BY].astype(object)
    for rows in map(np.asarray, terms.groupby(_PRICED_BY, dropna=False, sort=False).indices.values()):
        provider, model, served, tier, region = (None if pd.isna(each) else each for each in terms.iloc[rows[0]])
        if not (provider and model and (standard := _tariff(provider, model.partition("/")[2], served))):
            continue
        on_tier = standard.at_tier(tier)
        is_assumed[rows] = on_tier is None
        sizes = np.nan_to_num(inputs[rows])
        for smallest, price in _prices_by_size((on_tier or standard).in_region(region), np.unique(sizes).tolist()):
            rates[rows[sizes >= smallest]] = np.multiply(every_rate(price), BATCH_SHARE if tier == TIER else 1)

    costs = numbers(table, "cost_usd")
    stated = {price: every_rate(price) for price in set({id(each): each for each in own_prices}.values()) if price}
    for row in np.flatnonzero(np.isnan(rates[:, 0])) if stated else ():
        if own := own_prices[row]:
            rates[row] = stated[own]

    cached, written, for_hour = (np.nan_to_num(numbers(table, name)) for name in ("cached_tokens", *CACHE_WRITES))
    cached = np.minimum(cached, inputs)
    written = np.minimum(written, inputs - cached)
    for_hour = np.minimum(for_hour, written)
    tokens = np.column_stack([inputs - cached - written, outputs, cached, written - for_hour, for_hour])
    listed = (tokens * rates).sum(axis=1) / 1e6

    sources = np.full(len(table), None, dtype=object)
    sources[~np.isnan(listed)] = "listed"
    sources[~np.isnan(listed) & is_assumed] = "assumed"
    sources[~np.isnan(costs)] = "reported"
    rates[(rates[:, 3] == rates[:, 0]) & (rates[:, 4] == rates[:, 0]), 3:] = np.nan  # which means the input price
    columns = dict(zip(RATES | WRITE_RATES, rates.T, strict=True))
    return table.assign(cost_usd=np.where(np.isnan(costs), listed, costs), cost_source=sources, **columns)


@lru_cache(maxsize=256)
def _tariff(provider: str, model_id: str, served: str | None) -> Tariff | None:
    """That of the model that answered, since an alias may have moved on. A deployment's name is no ground for one."""
    if provider not in BUILT_IN or provider == "litellm":
        return None
    is_deployed = provider_facts(provider).get("has_deployments")
    for name in filter(None, (served,) if is_deployed else (served, model_id)):
        retirement = bundled_retirement(provider, name)
        if retirement and retirement.answered_by and name == served:  # the catalogue has its successor's price
            with suppress(LookupError):
                return LibraryTariff(provider_facts(provider)["price_library"], name)
        model = Model(name, provider, serves=name if is_deployed else None)
        tariff: Tariff | None = model_facts(model, provider, {}).get("tariff")
        if tariff:
            return tariff
    return None


def _prices_by_size(tariff: Tariff, sizes: list[float]) -> Iterator[tuple[float, Price]]:
    """Each price, with the smallest of these inputs that has it. The library is too slow to ask about every call."""
    price = _price_at(tariff, sizes[0])
    if _price_at(tariff, sizes[-1]) == price:
        yield sizes[0], price
    else:
        yield from _prices_by_size(tariff, sizes[: len(sizes) // 2])
        yield from _prices_by_size(tariff, sizes[len(sizes) // 2 :])


def _price_at(tariff: Tariff, size: float) -> Price:
    size = max(int(size), _SHORT_INPUT)
    uses = ((0, 0, 0), (size, 0, 0), (0, size, 0), (0, size, size))
    fresh, *of_cache = (tariff.cost(size, 0, *use) / size for use in uses)
    output = (tariff.cost(size, size) - fresh * size) / size
    return price_of(*(round(rate * 1e6, 8) for rate in (fresh, output, *of_cache)))
