"""The prices that runs' costs imply. A table keeps costs and tokens, and not the rates between them."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from reasonlab.analysis.stats.intervals import Floats, divide
from reasonlab.runs.price import Price
from reasonlab.runs.table import numbers

TOLERANCE = 0.01
MOST_DECIMALS = 9


def implied_price(runs: pd.DataFrame) -> Price | None:
    """The one price that gives every run's cost from its tokens; None if there is none, or too few runs to tell."""
    tokens, cost = _millions_of_tokens(runs), numbers(runs, "cost_usd")
    if np.isnan(tokens).any() or not cost.any() or len(pd.DataFrame(tokens).drop_duplicates()) <= tokens.shape[1]:
        return None
    rates, _, rank, _ = np.linalg.lstsq(tokens, cost, rcond=1e-9)
    fits = rank == len(rates) and np.allclose(tokens @ rates, cost, rtol=1e-6, atol=0) and rates.min() > -1e-6
    return Price(*np.abs(rates).round(6).tolist()) if fits else None


def fits_one_price(runs: pd.DataFrame) -> bool:
    """Whether some price could give all these costs, which a spreadsheet may have rounded."""
    tokens, cost = np.nan_to_num(_millions_of_tokens(runs)), numbers(runs, "cost_usd")
    rates, _ = nnls(tokens, cost)
    decimals = next((each for each in range(2, MOST_DECIMALS) if (cost.round(each) == cost).all()), MOST_DECIMALS)
    return bool(np.allclose(tokens @ rates, cost, rtol=TOLERANCE, atol=10.0**-decimals))


def output_shares(runs: pd.DataFrame, of_the_model: pd.DataFrame) -> tuple[Floats, bool]:
    """The share of each run's cost that paid for its output, and whether these runs or the model's could show it.

    Where they cannot, an input token is taken to cost as much as an output token, which understates the share.
    """
    rates = _fitted_rates(runs)
    if rates is None:
        rates = _fitted_rates(of_the_model)
    tokens = _billed_parts(runs)
    parts = tokens if rates is None else tokens * rates
    has_no_cost = not (numbers(runs, "cost_usd") > 0).any()
    return divide(parts[:, 1], parts.sum(axis=1), otherwise=0), rates is not None or has_no_cost


def _fitted_rates(runs: pd.DataFrame) -> Floats | None:
    paid = runs[(numbers(runs, "cost_usd") > 0) & (numbers(runs, "output_tokens") >= 0)]
    tokens = _billed_parts(paid)
    if paid.empty or np.linalg.matrix_rank(tokens) < tokens.any(axis=0).sum():
        return None
    rates: Floats = nnls(tokens, numbers(paid, "cost_usd"))[0]
    return rates


def _billed_parts(runs: pd.DataFrame) -> Floats:
    """Fresh input, output and cached input. An input that was not counted is taken to be the same in every run."""
    inputs = numbers(runs, "input_tokens")
    cached = np.minimum(np.nan_to_num(numbers(runs, "cached_tokens")), np.nan_to_num(inputs))
    counted = np.nan_to_num(np.c_[inputs - cached, numbers(runs, "output_tokens"), cached])
    parts: Floats = np.c_[counted, np.isnan(inputs)]
    return parts


def _millions_of_tokens(runs: pd.DataFrame) -> Floats:
    """Fresh input, output and, if there was any, cached input."""
    inputs = numbers(runs, "input_tokens")
    cached = np.fmin(np.nan_to_num(numbers(runs, "cached_tokens")), inputs)
    tokens: Floats = np.c_[inputs - cached, numbers(runs, "output_tokens"), cached] / 1e6
    return tokens if cached.any() else tokens[:, :2]
