"""Runs that went in a batch, and how to put them on one basis with ordinary calls, which cost about twice as much."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.runs.setting import keys_of
from reasonlab.runs.spend import billed_parts, recorded_rates, token_counts
from reasonlab.runs.table import RATES, TEXT, WRITE_RATES, numbers, usable_columns

BATCH = "batch"  # the `service_tier` of such a run
BATCH_SHARE = 0.5  # of the live price, as OpenAI, Azure, Groq and Anthropic each document it
TIMINGS = ("first_token_s", "first_answer_s", "latency_s")

Mask = NDArray[np.bool_]


def are_batched(runs: pd.DataFrame) -> Mask:
    if "service_tier" not in runs:
        return np.zeros(len(runs), dtype=bool)
    return runs["service_tier"].isin([BATCH]).to_numpy(dtype=bool)


def is_batch_study(runs: pd.DataFrame) -> bool:
    """Whether every paid setting went in batches. One run alone may be the ordinary call that comes before a batch."""
    batched = are_batched(runs)
    if not batched.any():
        return False
    keys = keys_of(runs)
    paid = runs[keys].assign(batched=batched)[numbers(runs, "cost_usd") > 0]
    settings = paid.groupby(keys, observed=True, dropna=False)["batched"].agg(["any", "size"])
    return bool((settings["any"] | (settings["size"] == 1)).all())


def at_one_price(runs: pd.DataFrame, *, batch: bool) -> pd.DataFrame:
    """The runs as if all had gone in batches, or none had.

    A run takes the rates that the table records for its setting's runs of the other kind. If there are none, the
    documented discount is applied or taken off.
    """
    is_wanted = are_batched(runs) == batch
    if is_wanted.all():
        return runs
    keys = [name for name in keys_of(runs) if name in runs]
    settings = runs.groupby(keys, observed=True, dropna=False).ngroup().to_numpy()
    if batch:  # the timings of a few ordinary calls would pass for those of their setting
        is_untimed = np.isin(settings, settings[is_wanted])
        runs = runs.assign(**{name: runs[name].mask(is_untimed) for name in TIMINGS if name in runs})
    to_change = ~is_wanted & (numbers(runs, "cost_usd") > 0)
    if not to_change.any():
        return runs
    share = BATCH_SHARE if batch else 1 / BATCH_SHARE
    rates = recorded_rates(runs)
    of_setting = pd.DataFrame(rates[is_wanted]).groupby(settings[is_wanted]).last().reindex(settings).to_numpy()
    new_rates = np.where(np.isnan(of_setting), rates * share, of_setting)

    # A ratio carries over what the rates leave out, such as the surcharge for a long input.
    parts = billed_parts(*token_counts(runs))
    before, after = (parts * rates).sum(axis=1), (parts * new_rates).sum(axis=1)
    ratio = np.divide(after, before, out=np.full(len(runs), share), where=before > 0)
    factor = np.where(to_change, ratio, 1)
    columns = {name: numbers(runs, name) * factor for name in ("cost_usd", "retry_cost_usd") if name in runs}
    present = usable_columns(runs, RATES | WRITE_RATES)
    for name, rate in zip(RATES | WRITE_RATES, new_rates.T, strict=True):
        if name in present:
            columns[name] = np.where(to_change, rate, numbers(runs, name))
    tiers = runs["service_tier"].astype(TEXT) if "service_tier" in runs else pd.Series(index=runs.index, dtype=TEXT)
    return runs.assign(**columns, service_tier=tiers.mask(to_change, BATCH if batch else None))
