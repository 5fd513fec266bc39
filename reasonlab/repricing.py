"""`reprice`, which takes prices from the user or from the catalogue."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.money.repricing import NewPrice, at_new_prices, rows_of
from reasonlab.analysis.samples.sample import require_columns
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.catalog.batches import batch_price, batch_tariff
from reasonlab.catalog.lookup import look_up
from reasonlab.catalog.model import Model, as_model
from reasonlab.catalog.tariff import Tariff, base_price, billed_tier
from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notices_to, notify
from reasonlab.runs.batched import BATCH, are_batched
from reasonlab.runs.price import Price
from reasonlab.runs.table import texts
from reasonlab.runs.variants import read_extra_body
from reasonlab.wire.usage import region_in, tier_in

# No provider starts its surcharge for a long input below this many tokens.
LONG_INPUT = 30_000


def reprice(runs: pd.DataFrame, prices: Mapping[str, Price | str] | None = None) -> pd.DataFrame:
    """Work out what the runs would cost at today's list prices or at your own, from their token counts.

    Args:
        runs: A runs table with `input_tokens` and `output_tokens`.
        prices: What to charge for each model to reprice, by the name in `model`. Give a `Price` in dollars per million
            tokens, or the name of a model whose list price applies, such as `"openai/gpt-5.2"`. Other models keep
            their costs. By default, every model that has a list price gets it. A batched run keeps its discount.

    Returns:
        A copy with the new `cost_usd` and rates. `cost_source` is "listed" for a list price and "assumed" for a
        `Price`. A run without token counts has an unknown cost, and so has a paid retry, whose tokens are not kept.

    Example:
        runs = rl.reprice(rl.example("arithmetic"), {"local/smollm3-3b": rl.Price(input=2, output=10)})
        runs[["model", "effort", "cost_usd", "cost_source"]]
    """
    require_columns(runs, "model", "output_tokens")
    if prices is None:
        return at_new_prices(runs, _own_list_prices(runs))
    if not isinstance(prices, Mapping):
        raise InputError("Prices are given by model, as in {'provider/id': Price(2, 10)}.")
    new_prices: list[NewPrice] = []
    for model, price in prices.items():
        rows = rows_of(runs, model)
        if isinstance(price, Price):
            new_prices.append(NewPrice(rows & ~are_batched(runs), price))
            new_prices.append(NewPrice(rows & are_batched(runs), batch_price(price, model.partition("/")[0])))
        elif not isinstance(price, str):
            raise InputError(f"The price of {model!r} must be a Price(input, output) or a model's name, not {price!r}.")
        elif tariff := _tariff_of(as_model(price)):
            new_prices += _listed(runs, rows, tariff, price)
        else:
            raise InputError(f"No list price is known for {price}. Give {model!r} a Price(input, output).")
    return at_new_prices(runs, new_prices)


@dataclass(frozen=True)
class _ListPrice(Price):
    """The rates of a short call, with the tariff that knows those of a long one."""

    tariff: Tariff = field(kw_only=True)

    def cost(self, *counts: Any, **named: Any) -> Any:
        costs = np.array(super().cost(*counts, **named), dtype=float)
        columns = np.broadcast_arrays(*counts)
        for position in np.flatnonzero((columns[0] > LONG_INPUT) & ~np.isnan(costs)):
            costs.flat[position] = self.tariff.cost(*(int(column.flat[position]) for column in columns))
        return costs


def _own_list_prices(runs: pd.DataFrame) -> list[NewPrice]:
    new_prices: list[NewPrice] = []
    unlisted = []
    for name in map(str, runs["model"].dropna().unique()):
        rows, tariff = rows_of(runs, name), None
        with suppress(InputError):  # a table from elsewhere may name a model in any way
            model = as_model(name)
            serves = next(filter(None, texts(runs[rows], "serves")), None)
            tariff = _tariff_of(Model(model.id, model.provider, serves=serves))
        if tariff:
            new_prices += _listed(runs, rows, tariff, name)
        else:
            unlisted.append(name)
    if unlisted:
        problem = f"No list price is known for {listing(unlisted)}"
        advice = f"Pass {{{unlisted[0]!r}: Price(input, output)}}, or a name such as 'openai/gpt-5.2' for the Price."
        if not new_prices:
            raise InputError(f"{problem}. {advice}")
        notify(f"{problem}, so those runs keep their costs. {advice}")
    return new_prices


def _tariff_of(model: Model) -> Tariff | None:
    with notices_to(lambda _: None):  # they are about effort levels, which do not matter here
        return look_up(model)[0].tariff


def _listed(runs: pd.DataFrame, rows: Mask, tariff: Tariff, model: str) -> Iterator[NewPrice]:
    """A price for each service tier and region that these rows were served on."""
    terms = pd.DataFrame({name: texts(runs, name) for name in ("options", "service_tier", "inference_geo")})
    for options, served_tier, served_region in terms[rows].drop_duplicates().to_numpy():
        asked = read_extra_body(options)
        tier = billed_tier(tariff, tier_in(asked), served_tier or None)
        on_tier, source = tariff.at_tier(tier) or tariff, "listed"
        if served_tier == BATCH:
            on_tier = in_batch = batch_tariff(tariff, model.partition("/")[0])
            source = "assumed" if in_batch.is_assumed else source
        billed = on_tier.in_region(served_region or region_in(asked))
        alike = (terms.to_numpy() == [options, served_tier, served_region]).all(axis=1)
        yield NewPrice(rows & alike, _ListPrice(*astuple(base_price(billed)), tariff=billed), source)
