"""Runs with the cache use and the cost that they would have had in production."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from reasonlab.analysis.samples.caching.reads import production_reads
from reasonlab.analysis.samples.caching.requests import requests_of, sellers
from reasonlab.analysis.stats.intervals import Floats, Integers, divide
from reasonlab.runs.spend import billed_parts, recorded_rates, token_counts
from reasonlab.runs.table import CACHE_WRITES, numbers

TOLERANCE = 0.01
# Input, output, cache read and the two cache writes, in the ratios that OpenAI and Anthropic usually list.
USUAL_RATES = np.array([1, 5, 0.1, 1.25, 2])


def as_in_production(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs as if each task had been asked once, of one setting, with the prefix that all tasks share cached.

    A sweep sends one prompt many times, so the provider's cache makes its repeats and later settings cheaper than
    they would be in use. This changes `cost_usd`, `cached_tokens` and the cache writes, and nothing else.
    """
    inputs, output, *observed = token_counts(runs)
    if not ((inputs > 0) & (observed[0] + observed[1] > 0)).any():
        return runs
    table, rates = runs.reset_index(drop=True), recorded_rates(runs)
    requests = requests_of(table)
    totals = _cache_use(requests, rates).groupby(requests["run"]).sum()
    expected = np.column_stack(observed)
    expected[totals.index] = totals.to_numpy()
    if not (is_changed := (expected != np.column_stack(observed)).any(axis=1) & (inputs > 0)).any():
        return runs

    before, after = billed_parts(inputs, output, *observed), billed_parts(inputs, output, *expected.T)
    cost = numbers(runs, "cost_usd")
    weights = _weights(rates, before, after, cost, sellers(table).to_numpy(dtype=np.intp))
    # A ratio carries over what the rates leave out, such as the surcharge for a long input.
    ratio = divide((after * weights).sum(axis=1), (before * weights).sum(axis=1), otherwise=1)
    columns = {"cost_usd": np.where(is_changed, cost * ratio, cost)}
    columns["cached_tokens"] = np.where(is_changed, expected[:, 0], numbers(runs, "cached_tokens"))
    columns |= {
        name: tokens for name, tokens in zip(CACHE_WRITES, expected.T[1:], strict=True) if name in runs or tokens.any()
    }
    return runs.assign(**columns)


def _cache_use(requests: pd.DataFrame, rates: Floats) -> pd.DataFrame:
    """Each request's reads and writes. Where writes are billed, what is no longer read is written instead."""
    reads = production_reads(requests)
    family = requests.groupby("family")
    all_written = family["written"].transform("sum")
    # A table in which every request hit the cache shows no write, though its price may show that there are some.
    has_write_price = (rates[:, 3] > rates[:, 0])[requests["run"]]
    bills_writes = (all_written > 0) | (has_write_price & (family["cached"].transform("min") > 0))
    written = (requests["cached"] + requests["written"] - reads).clip(lower=0).where(bills_writes, 0)
    usual_share_1h = (family["written_1h"].transform("sum") / all_written).fillna(0)
    share_1h = (requests["written_1h"] / requests["written"]).fillna(usual_share_1h)
    return pd.DataFrame({"cached": reads, "written": written, "written_1h": (written * share_1h).round()})


def _weights(rates: Floats, before: Floats, after: Floats, cost: Floats, seller: Integers) -> Floats:
    """The five rates of each run.

    They are the recorded rates if those give the run's cost. For a seller's other runs, rates are fitted to the costs.
    If that fit fails, a run keeps its recorded rates, or gets `USUAL_RATES` if it has none.
    """
    is_recorded = ~np.isnan(rates.sum(axis=1))
    weights = np.where(is_recorded[:, np.newaxis], rates, USUAL_RATES)
    is_explained = np.isclose((before * rates).sum(axis=1) / 1e6, cost, rtol=TOLERANCE, atol=0)
    is_unexplained = ~is_explained & (cost > 0) & (before[:, [0, 2, 3, 4]].sum(axis=1) > 0)
    for each in np.unique(seller[is_unexplained]):
        own = is_unexplained & (seller == each)
        if (fitted := fitted_rates(before[own], after[own], cost[own])) is not None:
            weights[own] = fitted
    return weights


def fitted_rates(before: Floats, after: Floats, cost: Floats) -> Floats | None:
    """Rates fitted to the costs by least squares. None if they fit badly, or leave the cost of `after` undetermined."""
    if np.linalg.matrix_rank(np.vstack([before, after])) > np.linalg.matrix_rank(before):
        return None
    rates: Floats = nnls(before, cost)[0]
    return rates if np.linalg.norm(before @ rates - cost) <= 5 * TOLERANCE * np.linalg.norm(cost) else None
