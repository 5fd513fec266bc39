"""What was paid for runs, and what they would cost at another price. Each rule takes one row or a whole table."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.display.wording import dollars, listing
from reasonlab.runs.price import Price
from reasonlab.runs.table import CACHE_WRITES, RATES, REPLIED, WRITE_RATES, numbers, usable_columns

Runs = pd.DataFrame | Mapping[str, Any]

NO_PRICE = "some calls have no price"
NO_USAGE = "some replies gave no usage"
UNKNOWN_RETRIES = "some failed attempts may have been billed"
UNKNOWN_GRADING = "the cost of grading is unknown"


class Total(NamedTuple):
    """An amount, and the reasons why the true one may be higher."""

    usd: float
    gaps: tuple[str, ...] = ()

    @property
    def or_unknown(self) -> float:
        """NaN where none of it is known."""
        return math.nan if self.gaps and not self.usd else self.usd

    def __str__(self) -> str:
        if not self.gaps:
            return dollars(self.usd)
        known = f"at least {dollars(self.usd)}" if self.usd else "an unknown amount"
        return f"{known}, as {listing(self.gaps)}"


class Paid(NamedTuple):
    """For each run, the known cost of its call, its failed attempts and its grading, and what that leaves out."""

    known: NDArray[np.float64]
    gaps: dict[str, NDArray[np.bool_]]

    def total(self) -> Total:
        return Total(float(self.known.sum()), tuple(gap for gap, applies in self.gaps.items() if applies.any()))


def paid(runs: Runs) -> Paid:
    """A table with no column for retries or grading had none. In a column that is there, NA is an unknown cost."""
    cost, output = _values(runs, "cost_usd"), _values(runs, "output_tokens")
    retries, grading = (_values(runs, name, absent=0) for name in ("retry_cost_usd", "judge_cost_usd"))
    replied = runs["status"].isin(REPLIED) if isinstance(runs, pd.DataFrame) else runs["status"] in REPLIED
    gaps = {
        NO_PRICE: np.isnan(cost) & (output >= 0) & (np.asarray(replied) | (output > 0)),
        NO_USAGE: np.isnan(cost) & np.isnan(output) & np.asarray(replied),
        UNKNOWN_RETRIES: np.isnan(retries),
        UNKNOWN_GRADING: np.isnan(grading),
    }
    return Paid(np.nansum([cost, retries, grading], axis=0), gaps)


def at_price(runs: Runs, price: Price) -> dict[str, NDArray[np.float64]]:
    """The runs' `cost_usd` and `retry_cost_usd` at this price.

    A run without token counts has an unknown cost. So has a paid retry once the price changes, since its tokens are
    not kept.
    """
    inputs, output, cached, written, written_1h = token_counts(runs)
    if not price.input:  # then the input need not have been counted
        inputs = cached + written
    return at_cost(runs, price.cost(inputs, output, cached, written, written_1h))


def at_cost(runs: Runs, cost: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """The runs' `cost_usd` and `retry_cost_usd`, once their replies are taken to cost this."""
    retries = _values(runs, "retry_cost_usd", absent=0)
    is_changed = ~np.isclose(cost, _values(runs, "cost_usd"), rtol=1e-9, atol=0)
    return {"cost_usd": cost, "retry_cost_usd": np.where(is_changed & (retries > 0), np.nan, retries)}


def token_counts(runs: Runs) -> tuple[NDArray[np.float64], ...]:
    """The five counts that `Price.cost` takes. A share that exceeds its whole is cut down to it."""
    inputs = _values(runs, "input_tokens")
    writes = usable_columns(runs, CACHE_WRITES) if isinstance(runs, pd.DataFrame) else runs
    written, written_1h = (np.nan_to_num(_values(writes, name)) for name in CACHE_WRITES)
    cached = np.fmin(np.nan_to_num(_values(runs, "cached_tokens")), inputs)
    written = np.fmin(written, inputs - cached)
    return inputs, _values(runs, "output_tokens"), cached, written, np.fmin(written_1h, written)


def billed_parts(*counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """From those five counts, a row for each run with the tokens that each of its five rates applies to."""
    inputs, output, cached, written, written_1h = counts
    parts = np.column_stack([inputs - cached - written, output, cached, written - written_1h, written_1h])
    return np.where(np.isnan(parts), 0.0, parts)


def recorded_rates(runs: pd.DataFrame) -> NDArray[np.float64]:
    """A row for each run, with the five rates of its `Price`; NaN where none is recorded."""
    names = RATES | WRITE_RATES
    columns = usable_columns(runs, names)
    fresh, output, cached, write, write_1h = (numbers(columns, name) for name in names)
    cached, write = (np.where(np.isnan(rate), fresh, rate) for rate in (cached, write))
    return np.column_stack([fresh, output, cached, write, np.where(np.isnan(write_1h), write, write_1h)])


def _values(runs: Runs, name: str, absent: float = np.nan) -> NDArray[Any]:
    if isinstance(runs, pd.DataFrame):
        return numbers(runs, name) if name in runs else np.full(len(runs), absent, dtype=float)
    return np.asarray(runs.get(name, absent), dtype=float)
