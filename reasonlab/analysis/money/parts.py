"""What each call paid for its input, its cache use, its reasoning and its answer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from reasonlab.analysis.samples.rates import TOLERANCE
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, divide
from reasonlab.runs.spend import billed_parts, recorded_rates, token_counts
from reasonlab.runs.table import numbers

# Rates that are worked out from costs must give each one to a millionth of a dollar, and to a thousandth of itself.
_EXACT_USD, _EXACT_SHARE = 1e-6, 1e-3
_WINDOW, _MOST_WINDOWS, _MOST_FITTED = 16, 24, 2_000


def call_parts(runs: pd.DataFrame, sellers: Integers) -> pd.DataFrame:
    """A row for each run, in dollars, with NaN for what the table does not show. `output_usd` is the last two parts.

    Calls that have one number in `sellers` are likely to have been billed at the same rates.
    """
    cost, output = numbers(runs, "cost_usd"), numbers(runs, "output_tokens")
    tokens = billed_parts(*token_counts(runs))
    rates, has_tokens = recorded_rates(runs) / 1e6, (cost > 0) & ~np.isnan(output)
    listed = tokens * rates
    is_listed = has_tokens & np.isclose(listed.sum(axis=1), cost, rtol=TOLERANCE, atol=0)
    usd = np.where(is_listed[:, None], listed, np.nan)
    # Some tools that log a cost know nothing of the cache, and charge the input rate for all the input.
    cache_blind = tokens * rates[:, [0, 1, 0, 0, 0]]
    is_cache_blind = has_tokens & ~is_listed & _is_exact(cache_blind.sum(axis=1), cost)
    usd[is_cache_blind] = cache_blind[is_cache_blind]
    unexplained = np.flatnonzero(has_tokens & ~is_listed & ~is_cache_blind)
    for positions in pd.Series(unexplained).groupby(sellers[unexplained]).indices.values():
        own = unexplained[positions]
        usd[own] = _worked_out(tokens[own], listed[own], cost[own])
    usd *= divide(cost, usd.sum(axis=1))[:, None]
    usd[cost == 0] = 0

    fresh, output_usd, read, written, written_1h = usd.T
    share = divide(np.minimum(numbers(runs, "reasoning_tokens"), output), output)
    # Nothing is paid for a kind of token that a call did not use, even where the rates are unknown.
    reasoning = np.where((cost >= 0) & ((share == 0) | (output_usd == 0)), 0, output_usd * share)
    return pd.DataFrame(
        {
            "input_usd": fresh,
            "cache_read_usd": read,
            "cache_write_usd": written + written_1h,
            "reasoning_usd": reasoning,
            "answer_usd": output_usd - reasoning,
            "output_usd": output_usd,
        }
    )


def _worked_out(tokens: Floats, listed: Floats, cost: Floats) -> Floats:
    """The dollars under each rate, for calls whose recorded rates are missing or do not give their costs.

    The costs themselves can show the rates: as one discount or markup on the recorded ones, or as the solution of
    cost = tokens x rates. A price may change within a log, so each stretch of calls is tried too.
    """
    usd = np.full(tokens.shape, np.nan)
    found: Floats
    for trial in _trials(len(cost)):
        left = np.isnan(usd[:, 0])
        trial = trial[left[trial]]
        if (rates := _exact_rates(tokens[trial], cost[trial])) is not None:
            found = tokens * rates
            left &= ~tokens[:, ~tokens[trial].any(axis=0)].any(axis=1)
        elif (factor := _common_factor(listed[trial], cost[trial])) is not None:
            found = listed * factor
        else:
            continue
        left &= _is_exact(found.sum(axis=1), cost)
        usd[left] = found[left]
    return usd


def _trials(count: int) -> Iterator[Integers]:
    yield np.arange(0, count, 1 + count // _MOST_FITTED)
    if count > _WINDOW:
        for start in np.unique(np.linspace(0, count - _WINDOW, _MOST_WINDOWS).astype(int)):
            yield np.arange(start, start + _WINDOW)


def _exact_rates(tokens: Floats, cost: Floats) -> Floats | None:
    """None unless just one set of rates gives these costs, with a call to spare that confirms it."""
    unknowns = int(tokens.any(axis=0).sum())
    if len(np.unique(tokens, axis=0)) <= unknowns or not unknowns or np.linalg.matrix_rank(tokens) < unknowns:
        return None
    rates: Floats = nnls(tokens, cost)[0]
    return rates if _is_exact(tokens @ rates, cost).all() else None


def _common_factor(listed: Floats, cost: Floats) -> float | None:
    """None unless calls with unlike mixes of tokens all cost the same multiple of their recorded price."""
    expected = listed.sum(axis=1)
    if len(cost) < 2 or not (expected > 0).all() or np.linalg.matrix_rank(listed) < 2:
        return None
    factor = float(cost.sum() / expected.sum())
    return factor if _is_exact(factor * expected, cost).all() else None


def _is_exact(expected: Floats, cost: Floats) -> Mask:
    is_exact: Mask = np.abs(expected - cost) <= np.minimum(_EXACT_USD, _EXACT_SHARE * cost)
    return is_exact
