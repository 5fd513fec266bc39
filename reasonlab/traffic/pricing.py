"""What logged calls cost: the log's own figure where it has one, and otherwise the list price of its time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.catalog.batches import batch_price
from reasonlab.catalog.bundled import BUILT_IN, provider_facts
from reasonlab.catalog.facts import model_facts
from reasonlab.catalog.model import Model
from reasonlab.catalog.retirement import bundled_retirement
from reasonlab.catalog.tariff import LibraryTariff, Tariff
from reasonlab.runs.batched import BATCH
from reasonlab.runs.price import Price, every_rate, price_of
from reasonlab.runs.table import CACHE_WRITES, RATES, WRITE_RATES, numbers

Cost = Callable[..., float]  # as `Tariff.cost`

_PRICED_BY = ["provider", "model", "served_model", "service_tier", "inference_geo"]
_SHORT_INPUT = 1000
_TYPICAL = (1000, 700, 300, 100)  # a call whose cost changes with any of the rates
_DAY, _HALF_HOUR = 86_400, 1800


def priced(table: pd.DataFrame, own_prices: list[Price | None]) -> pd.DataFrame:
    """With costs, their sources and the rates. `own_prices` are those that the log states, for each call."""
    inputs, outputs = numbers(table, "input_tokens"), numbers(table, "output_tokens")
    rates, is_assumed = np.full((len(table), 5), np.nan), np.zeros(len(table), dtype=bool)
    times = (table["started_at"].fillna(pd.Timestamp.now(UTC)) - pd.Timestamp(0, tz=UTC)).dt.total_seconds().to_numpy()
    terms = table[_PRICED_BY].astype(object)
    for rows in map(np.asarray, terms.groupby(_PRICED_BY, dropna=False, sort=False).indices.values()):
        provider, model, served, tier, region = (None if pd.isna(each) else each for each in terms.iloc[rows[0]])
        if not (provider and model and (standard := _tariff(provider, model.partition("/")[2], served))):
            continue
        on_tier = standard.at_tier(tier)
        is_assumed[rows] = on_tier is None
        for period, cost in _periods((on_tier or standard).in_region(region), times[rows]):
            sizes = np.nan_to_num(inputs[rows[period]])
            for smallest, price in _prices_by_size(cost, np.unique(sizes).tolist()):
                billed = batch_price(price, provider) if tier == BATCH else price
                rates[rows[period][sizes >= smallest]] = every_rate(billed)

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
        if retirement and retirement.answered_by:  # the catalogue has its successor's price
            with suppress(LookupError):
                return LibraryTariff(provider_facts(provider)["price_library"], name)
        model = Model(name, provider, serves=name if is_deployed else None)
        tariff: Tariff | None = model_facts(model, provider, {}).get("tariff")
        if tariff:
            return tariff
    return None


def _periods(tariff: Tariff, times: NDArray[np.float64]) -> Iterator[tuple[NDArray[np.bool_], Cost]]:
    """Which calls were made under each of the prices that a model has had. Some change with the hour of the day."""
    if not isinstance(tariff, LibraryTariff):
        yield np.ones(len(times), dtype=bool), tariff.cost
        return

    def cost_at(seconds: float) -> Cost:
        return partial(tariff.cost, at=datetime.fromtimestamp(seconds, UTC))

    days = (times.min() // _DAY * _DAY, times.max() // _DAY * _DAY)
    by_the_hour = any(len({cost_at(day + hour * 3600)(*_TYPICAL) for hour in range(24)}) > 1 for day in set(days))
    step = _HALF_HOUR if by_the_hour else _DAY
    starts, slots = np.unique(times // step * step, return_inverse=True)
    typical = np.array([cost_at(start)(*_TYPICAL) for start in starts])
    for usd, earliest in zip(*np.unique(typical, return_index=True), strict=True):
        yield typical[slots] == usd, cost_at(starts[earliest])


def _prices_by_size(cost: Cost, sizes: list[float]) -> Iterator[tuple[float, Price]]:
    """Each price, with the smallest of these inputs that has it. The library is too slow to ask about every call."""
    price = _price_at(cost, sizes[0])
    if _price_at(cost, sizes[-1]) == price:
        yield sizes[0], price
    else:
        yield from _prices_by_size(cost, sizes[: len(sizes) // 2])
        yield from _prices_by_size(cost, sizes[len(sizes) // 2 :])


def _price_at(cost: Cost, size: float) -> Price:
    size = max(int(size), _SHORT_INPUT)
    uses = ((0, 0, 0), (size, 0, 0), (0, size, 0), (0, size, size))
    fresh, *of_cache = (cost(size, 0, *use) / size for use in uses)
    output = (cost(size, size) - fresh * size) / size
    return price_of(*(round(rate * 1e6, 8) for rate in (fresh, output, *of_cache)))
