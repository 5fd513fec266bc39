"""The prices that a table records for its runs, and how a run's cost divides between its input and its output."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from reasonlab.analysis.stats.intervals import Floats, divide
from reasonlab.runs.price import Price, price_of
from reasonlab.runs.spend import at_price, billed_parts, recorded_rates, token_counts
from reasonlab.runs.table import numbers

TOLERANCE = 0.01
MOST_DECIMALS = 9


def recorded_prices(runs: pd.DataFrame) -> list[Price]:
    rates = pd.DataFrame(recorded_rates(runs)).dropna().drop_duplicates()
    return [price_of(*each) for each in rates.to_numpy().tolist()]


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
    tokens, recorded = _billed_parts(runs), recorded_rates(runs)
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


def _fitted_rates(runs: pd.DataFrame) -> Floats | None:
    paid = runs[(numbers(runs, "cost_usd") > 0) & (numbers(runs, "output_tokens") >= 0)]
    tokens = _billed_parts(paid)
    if paid.empty or np.linalg.matrix_rank(tokens) < tokens.any(axis=0).sum():
        return None
    rates: Floats = nnls(tokens, numbers(paid, "cost_usd"))[0]
    return rates


def _billed_parts(runs: pd.DataFrame) -> Floats:
    """The tokens under each rate. An input that was not counted is taken to be the same in every run."""
    parts: Floats = np.c_[billed_parts(*token_counts(runs)), np.isnan(numbers(runs, "input_tokens"))]
    return parts
