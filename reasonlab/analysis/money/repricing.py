"""The same runs at other prices."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import require_columns, unknown_model
from reasonlab.errors import InputError
from reasonlab.runs.price import Price, rate_columns
from reasonlab.runs.spend import at_price
from reasonlab.runs.table import RATES, TEXT, WRITE_RATES, misfits, numbers, source_names
from reasonlab.runs.traces import are_probes
from reasonlab.runs.transcript import transcript_at_price


def reprice(runs: pd.DataFrame, prices: Mapping[str, Price]) -> pd.DataFrame:
    """Work out what the runs would cost at other prices, from their token counts.

    Args:
        runs: A runs table with `input_tokens` and `output_tokens`.
        prices: A `Price` in dollars per million tokens for each model to reprice, by the name in `model`. Other
            models keep their costs.

    Returns:
        A copy with the new `cost_usd` and rates, and `cost_source` set to "assumed". A run without token counts has an
        unknown cost, and so has a paid retry, whose tokens are not kept.

    Example:
        runs = rl.reprice(rl.example("arithmetic"), {"local/smollm3-3b": rl.Price(input=2, output=10)})
        runs[["model", "effort", "cost_usd", "cost_source"]]
    """
    require_columns(runs, "model", "output_tokens")
    if not isinstance(prices, Mapping):
        raise InputError("Prices are given by model, as in {'provider/id': Price(2, 10)}.")
    runs = runs.rename(columns=source_names(runs.columns, (RATES | WRITE_RATES).keys() & misfits(runs)))
    costs = {name: numbers(runs, name).copy() for name in ("cost_usd", "retry_cost_usd", *RATES, *WRITE_RATES)}
    repriced = np.zeros(len(runs), dtype=bool)
    for model, price in prices.items():
        rows = runs["model"].isin([model]).to_numpy()
        if not rows.any():
            raise unknown_model(str(model), [str(each) for each in runs["model"].dropna().unique()])
        if not isinstance(price, Price):
            raise InputError(f"The price of {model!r} must be a Price(input, output), not {price!r}.")
        if price.input and "input_tokens" not in runs:
            raise InputError("The runs have no column 'input_tokens'. To price the output alone, use Price(0, ...).")
        for name, values in (
            dict.fromkeys(WRITE_RATES, np.nan) | at_price(runs[rows], price) | rate_columns(price)
        ).items():
            costs[name][rows] = values
        repriced |= rows
    source = runs["cost_source"].astype(TEXT) if "cost_source" in runs else pd.Series(index=runs.index, dtype=TEXT)
    source = source.mask(repriced, "assumed").mask(repriced & np.isnan(costs["cost_usd"]))
    result = runs.assign(cost_usd=costs["cost_usd"], cost_source=source, **{name: costs[name] for name in RATES})
    result = result.assign(**{name: costs[name] for name in WRITE_RATES if name in runs or (costs[name] >= 0).any()})
    if "retry_cost_usd" in runs:
        result["retry_cost_usd"] = costs["retry_cost_usd"]
    if "transcript" in runs:
        pairs = zip(runs["transcript"], runs["model"].map(prices.get), strict=True)
        transcripts = [transcript_at_price(text, price) if isinstance(price, Price) else text for text, price in pairs]
        result["transcript"] = pd.Series(transcripts, runs.index, dtype=runs["transcript"].dtype)
    return _with_probed_runs_repriced(result, prices) if are_probes(runs) else result


def _with_probed_runs_repriced(probes: pd.DataFrame, prices: Mapping[str, Price]) -> pd.DataFrame:
    """A probe also carries the price of the run that it cuts, from which a budget's cost comes."""
    input_usd = numbers(probes, "run_input_usd").copy()
    inputs, cached = numbers(probes, "run_input_tokens"), np.nan_to_num(numbers(probes, "run_cached_tokens"))
    for model, price in prices.items():
        rows = probes["model"].isin([model]).to_numpy()
        input_usd[rows] = price.cost(inputs[rows], 0, cached[rows])
    return probes.assign(run_input_usd=input_usd)
