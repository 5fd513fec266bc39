"""The same runs at other prices."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import numbers, require_columns, unknown_model
from reasonlab.errors import InputError
from reasonlab.runs.price import Price
from reasonlab.runs.table import TEXT


def reprice(runs: pd.DataFrame, prices: Mapping[str, Price]) -> pd.DataFrame:
    """A copy in which these models' runs cost what their tokens would at these prices, marked `assumed`.

    A run without token counts has an unknown cost, and so has a paid retry, whose tokens are not kept.

    >>> runs = pd.DataFrame({"model": ["m"], "input_tokens": [1_000], "output_tokens": [500]})
    >>> reprice(runs, {"m": Price(2, 10)})[["cost_usd", "cost_source"]]
       cost_usd cost_source
    0     0.007     assumed
    """
    require_columns(runs, "model", "output_tokens")
    if not isinstance(prices, Mapping):
        raise InputError("Prices are given by model, as in {'provider/id': Price(2, 10)}.")
    cost, repriced = numbers(runs, "cost_usd").copy(), np.zeros(len(runs), dtype=bool)
    inputs, outputs = numbers(runs, "input_tokens"), numbers(runs, "output_tokens")
    cached = np.nan_to_num(numbers(runs, "cached_tokens"))
    for model, price in prices.items():
        rows = runs["model"].isin([model]).to_numpy()
        if not rows.any():
            raise unknown_model(str(model), [str(each) for each in runs["model"].dropna().unique()])
        if not isinstance(price, Price):
            raise InputError(f"The price of {model!r} must be a Price(input, output), not {price!r}.")
        if price.input and "input_tokens" not in runs:
            raise InputError("The runs have no column 'input_tokens'. To price the output alone, use Price(0, ...).")
        cost[rows] = price.cost(inputs if price.input else cached, outputs, cached)[rows]
        repriced |= rows
    source = runs["cost_source"].astype(TEXT) if "cost_source" in runs else pd.Series(index=runs.index, dtype=TEXT)
    result = runs.assign(cost_usd=cost, cost_source=source.mask(repriced, "assumed").mask(repriced & np.isnan(cost)))
    if "retry_cost_usd" in runs:
        retries = numbers(runs, "retry_cost_usd")
        result["retry_cost_usd"] = np.where(repriced & (retries > 0), np.nan, retries)
    return result


def implied_price(runs: pd.DataFrame) -> Price | None:
    """The one price that gives every run's cost from its tokens; None if there is none, or too few runs to tell."""
    cached = np.nan_to_num(numbers(runs, "cached_tokens"))
    tokens = np.c_[numbers(runs, "input_tokens") - cached, numbers(runs, "output_tokens"), cached] / 1e6
    tokens, cost = tokens if cached.any() else tokens[:, :2], numbers(runs, "cost_usd")
    if np.isnan(tokens).any() or not cost.any() or len(np.unique(tokens, axis=0)) <= tokens.shape[1]:
        return None
    rates, _, rank, _ = np.linalg.lstsq(tokens, cost, rcond=1e-9)
    fits = rank == len(rates) and np.allclose(tokens @ rates, cost, rtol=1e-6, atol=0) and rates.min() > -1e-6
    return Price(*np.abs(rates).round(6).tolist()) if fits else None
