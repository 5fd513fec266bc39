"""The prices that a table records for its runs, and how a run's cost divides between its input and its output."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from reasonlab.analysis.stats.intervals import Floats, divide
from reasonlab.runs.price import Price
from reasonlab.runs.spend import at_price
from reasonlab.runs.table import RATES, misfits, numbers

TOLERANCE = 0.01
MOST_DECIMALS = 9


def recorded_prices(runs: pd.DataFrame) -> list[Price]:
    rates = pd.DataFrame(_rates(runs)).dropna().drop_duplicates()
    return [Price(*each) for each in rates.to_numpy().tolist()]


def only_price(runs: pd.DataFrame) -> Price | None:
    """The one price that these runs record, if it gives all their costs."""
    prices = recorded_prices(runs)
    return prices[0] if len(prices) == 1 and gives_costs(prices[0], runs) else None


def gives_costs(price: Price, runs: pd.DataFrame) -> bool:
    """A surcharge or an edit can take a cost away from its recorded price. A spreadsheet may also have rounded it."""
    cost, expected = numbers(runs, "cost_usd"), at_price(runs, price)["cost_usd"]
    known = ~np.isnan(cost + expected)
    cost, expected = cost[known], expected[known]
    decimals = next((each for each in range(2, MOST_DECIMALS) if (cost.round(each) == cost).all()), MOST_DECIMALS)
    return bool(np.allclose(expected, cost, rtol=TOLERANCE, atol=10.0**-decimals))


def output_shares(runs: pd.DataFrame, of_the_model: pd.DataFrame) -> tuple[Floats, bool]:
    """The share of each run's cost that paid for its output, and whether the table could show it.

    Some tables have costs and no rates, such as published results. There the share is estimated from how cost grows
    with tokens. Failing that, an input token is taken to cost as much as an output token, which understates the share.
    """
    tokens, recorded = _billed_parts(runs), _rates(runs)
    is_recorded = ~np.isnan(recorded).any(axis=1)
    weights = np.c_[recorded, np.zeros(len(runs))]
    is_known = True
    if not is_recorded.all():
        fitted = _fitted_rates(runs)
        if fitted is None:
            fitted = _fitted_rates(of_the_model)
        weights[~is_recorded] = 1 if fitted is None else fitted
        is_known = fitted is not None or not (numbers(runs, "cost_usd")[~is_recorded] > 0).any()
    parts = tokens * weights
    return divide(parts[:, 1], parts.sum(axis=1), otherwise=0), is_known


def _rates(runs: pd.DataFrame) -> Floats:
    """Each run's price of input, output and cached input; NaN where none is recorded."""
    columns = runs.reindex(columns=list(RATES))
    columns = columns.drop(columns=misfits(columns))
    fresh, output, cached = (numbers(columns, name) for name in RATES)
    rates: Floats = np.c_[fresh, output, np.where(np.isnan(cached), fresh, cached)]
    return rates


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
