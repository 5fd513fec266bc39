"""Logged calls and their replays, on one basis: the log's use of the cache, and the log's prices."""

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.caching.production import USUAL_RATES, fitted_rates
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, divide
from reasonlab.runs.batched import BATCH_SHARE, are_batched
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.spend import billed_parts, recorded_rates, token_counts
from reasonlab.runs.table import CACHE_WRITES, RATES, WRITE_RATES, numbers, texts

TIMES = ("latency_s", "first_token_s", "first_answer_s")


def costed_alike(runs: pd.DataFrame) -> pd.DataFrame:
    """A replay table as it would be billed in production.

    Each replay reads and writes the share of the cache that its logged call did, and has that call's discount, so
    neither is a saving or a loss. The logged times are left out, since they were taken under another load.
    """
    is_logged = has_role(runs, LOGGED)
    inputs, output, *observed = token_counts(runs)
    expected = _with_logged_shares(runs["task"], is_logged, inputs, np.column_stack(observed))
    before, after = billed_parts(inputs, output, *observed), billed_parts(inputs, output, *expected.T)
    standard, priced_like = _at_standard_prices(runs, is_logged, before, after)
    cost = standard * _discounts(runs, is_logged, standard)

    columns = {"cost_usd": np.where(np.isnan(cost), numbers(runs, "cost_usd"), cost)}
    columns["cached_tokens"] = np.where(is_logged, numbers(runs, "cached_tokens"), expected[:, 0])
    columns |= {name: tokens for name, tokens in zip(CACHE_WRITES, expected.T[1:], strict=True) if name in runs}
    columns |= {name: np.where(is_logged, np.nan, numbers(runs, name)) for name in TIMES if name in runs}
    prices = {name: runs[name].array[priced_like] for name in (*RATES, *WRITE_RATES, "cost_source") if name in runs}
    for name in prices.keys() - {"cost_source"}:  # as the costs are, at the standard price
        prices[name] = (numbers(runs, name) / np.where(are_batched(runs) & ~is_logged, BATCH_SHARE, 1))[priced_like]
    if "cost_source" in prices:  # a provider reported no cost for a run that takes another's
        is_reported = np.array(texts(runs, "cost_source"))[priced_like] == "reported"
        is_derived = is_reported & np.isnan(numbers(runs, "cost_usd"))
        prices["cost_source"] = pd.Series(prices["cost_source"], runs.index).mask(is_derived, "assumed")
    return runs.assign(**columns, **prices)


def _at_standard_prices(runs: pd.DataFrame, is_logged: Mask, before: Floats, after: Floats) -> tuple[Floats, Integers]:
    """Each run's cost for the tokens `after`, at one price for its model, and the run that this price is taken from."""
    rates = recorded_rates(runs)
    # A log's own cost may be discounted, and the rates beside it are the list's.
    at_rates = (before * rates).sum(axis=1) / 1e6
    paid = np.where(is_logged & (at_rates > 0), at_rates, numbers(runs, "cost_usd")) / _tier_shares(runs)
    is_counted = ~np.isnan(numbers(runs, "input_tokens") + numbers(runs, "output_tokens"))
    is_users = (np.array(texts(runs, "cost_source")) == "assumed") & (is_logged | ~are_batched(runs))
    cost, priced_like = np.full(len(runs), np.nan), np.arange(len(runs))
    models = pd.factorize(runs["model"])[0]
    for model in np.unique(models):
        own = np.flatnonzero((models == model) & is_counted)
        priced = own[~np.isnan(paid[own])]
        logged, replayed = priced[is_logged[priced]], priced[~is_logged[priced]]
        # The replays set the price, unless they have none, or the user has given the log another.
        is_logs_price = not len(replayed) or (is_users[logged].any() and not is_users[replayed].any())
        setters = logged if is_logs_price else replayed
        if not len(setters):
            continue
        weights = _weights(rates[setters], before[setters], after[own], paid[setters])
        if np.isnan(weights).any():
            if is_logs_price:  # its costs do not show what other lengths would cost
                continue
            weights = np.where(np.isnan(weights), USUAL_RATES, weights)
        # A ratio carries over what the rates leave out, such as the surcharge for a long input.
        ratios = divide(paid[setters], (before[setters] * weights).sum(axis=1), otherwise=0)
        like = _counterparts(runs["task"], own, setters, usual=int(np.argsort(ratios)[len(ratios) // 2]))
        cost[own] = ratios[like] * (after[own] * weights[like]).sum(axis=1)
        priced_like[own] = setters[like]
    return cost, priced_like


def _discounts(runs: pd.DataFrame, is_logged: Mask, standard: Floats) -> Floats:
    """The share of the standard price that each run's logged call paid.

    A discount holds for its provider's other list prices. Elsewhere, only that for going in a batch does.
    """
    paid, is_assumed = numbers(runs, "cost_usd"), np.array(texts(runs, "cost_source")) == "assumed"
    of_tier = np.where(is_assumed, 1, _tier_shares(runs))
    own = np.where((paid > 0) & (standard > 0), divide(paid, standard), of_tier)
    table = pd.DataFrame({"own": own, "of_tier": of_tier, "model": runs["model"], "provider": texts(runs, "provider")})
    logged = table[is_logged].set_index(runs["task"][is_logged])
    logged = logged[~logged.index.duplicated()].reindex(runs["task"]).set_axis(table.index)
    same = logged[["model", "provider"]].eq(table[["model", "provider"]]).fillna(False)
    holds = same["model"] | (same["provider"] & ~is_assumed)
    return logged["own"].where(holds, logged["of_tier"]).fillna(1).to_numpy(dtype=float)


def _tier_shares(runs: pd.DataFrame) -> Floats:
    return np.where(are_batched(runs), BATCH_SHARE, 1.0)


def _with_logged_shares(tasks: "pd.Series[str]", is_logged: Mask, inputs: Floats, observed: Floats) -> Floats:
    """The cache reads and writes of each run. One with no logged call to go by keeps its own."""
    shares = pd.DataFrame(divide(observed, inputs[:, np.newaxis], otherwise=0)[is_logged], tasks[is_logged])
    of_its_task = shares[~shares.index.duplicated()].reindex(tasks).to_numpy()
    return np.where(np.isnan(of_its_task), observed, (of_its_task * inputs[:, np.newaxis]).round())


def _weights(rates: Floats, before: Floats, after: Floats, cost: Floats) -> Floats:
    """The five rates of each run, up to a factor: those recorded, else those that fit the costs, else NaN."""
    fitted = fitted_rates(before, after, cost)
    if fitted is None and (fitted := fitted_rates(before, after * before.any(axis=0), cost)) is not None:
        # The costs show no rate for a kind of token that these runs did not use.
        fitted = np.where(before.any(axis=0), fitted, fitted[0] * USUAL_RATES)
    return np.where(np.isnan(rates).any(axis=1, keepdims=True), np.nan if fitted is None else fitted, rates)


def _counterparts(tasks: "pd.Series[str]", runs: Integers, setters: Integers, usual: int) -> list[int]:
    """For each run, the place in `setters` of the one to price it like: itself, one of its task, or the usual one."""
    by_run = {run: place for place, run in enumerate(setters)}
    by_task = {task: place for place, task in enumerate(tasks.iloc[setters])}
    return [by_run.get(run, by_task.get(task, usual)) for run, task in zip(runs, tasks.iloc[runs], strict=True)]
