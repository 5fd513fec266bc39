"""The same runs at other prices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import require_columns, unknown_model
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.errors import InputError
from reasonlab.runs.price import Price, rate_columns
from reasonlab.runs.replays import are_cache_hits
from reasonlab.runs.spend import at_cost, at_price
from reasonlab.runs.table import CACHE_WRITES, RATES, TEXT, WRITE_RATES, misfits, numbers, source_names
from reasonlab.runs.traces import are_probes
from reasonlab.runs.transcript import cost_of_steps, transcript_at_price


class NewPrice(NamedTuple):
    rows: Mask
    price: Price
    source: str = "assumed"


def rows_of(runs: pd.DataFrame, model: str) -> Mask:
    require_columns(runs, "model", "output_tokens")
    rows = runs["model"].isin([model]).to_numpy()
    if not rows.any():
        raise unknown_model(str(model), [str(each) for each in runs["model"].dropna().unique()])
    return rows


def at_new_prices(runs: pd.DataFrame, new_prices: Sequence[NewPrice]) -> pd.DataFrame:
    runs = runs.rename(columns=source_names(runs.columns, (RATES | WRITE_RATES).keys() & misfits(runs)))
    costs = {name: numbers(runs, name).copy() for name in ("cost_usd", "retry_cost_usd", *RATES, *WRITE_RATES)}
    sources = runs["cost_source"].astype(TEXT) if "cost_source" in runs else pd.Series(index=runs.index, dtype=TEXT)
    transcripts = runs["transcript"].to_numpy(dtype=object, copy=True) if "transcript" in runs else None
    for rows, price, source in new_prices:
        if price.input and "input_tokens" not in runs:
            raise InputError("The runs have no column 'input_tokens'. To price the output alone, use Price(0, ...).")
        repriced = at_price(runs[rows], price)
        if transcripts is not None:
            transcripts[rows] = [transcript_at_price(text, price) for text in transcripts[rows]]
            if source == "listed":  # a surcharge for a long input goes by each request, and not by their sum
                by_step = np.array([cost_of_steps(text) for text in transcripts[rows]])
                repriced = at_cost(runs[rows], np.where(np.isnan(by_step), repriced["cost_usd"], by_step))
        repriced["cost_usd"] = np.where(are_cache_hits(runs)[rows], 0.0, repriced["cost_usd"])
        for name, values in (dict.fromkeys(WRITE_RATES, np.nan) | repriced | rate_columns(price)).items():
            costs[name][rows] = values
        sources = sources.mask(rows, source).mask(rows & np.isnan(costs["cost_usd"]))
    written = [name for name in WRITE_RATES if name in runs or not np.isnan(costs[name]).all()]
    kept = ["cost_usd", *RATES, *written, *(["retry_cost_usd"] if "retry_cost_usd" in runs else [])]
    result = runs.assign(cost_usd=costs["cost_usd"], cost_source=sources).assign(**{name: costs[name] for name in kept})
    if transcripts is not None:
        result["transcript"] = pd.Series(transcripts, runs.index, dtype=runs["transcript"].dtype)
    return _with_probed_runs_repriced(result, new_prices) if are_probes(runs) else result


def _with_probed_runs_repriced(probes: pd.DataFrame, new_prices: Sequence[NewPrice]) -> pd.DataFrame:
    """A probe also carries the price of the run that it cuts, from which a budget's cost comes."""
    input_usd, inputs = numbers(probes, "run_input_usd").copy(), numbers(probes, "run_input_tokens")
    cache_use = [np.nan_to_num(numbers(probes, f"run_{name}")) for name in ("cached_tokens", *CACHE_WRITES)]
    for rows, price, _ in new_prices:
        input_usd[rows] = price.cost(inputs[rows], 0, *(tokens[rows] for tokens in cache_use))
    return probes.assign(run_input_usd=input_usd)
