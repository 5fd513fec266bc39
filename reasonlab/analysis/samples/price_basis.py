"""Whether a sample's costs are at the batch price or the live one. They are never at both, except in a log."""

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.runs.batched import are_batched
from reasonlab.runs.replays import LOGGED, has_role


def price_bases(sample: Sample) -> list[str | None]:
    """For each group, "batch", "live", or "mixed" for logged calls of both kinds. None if it cost nothing."""
    paid = sample.values("cost_usd") > 0
    batched = are_batched(sample.rows)
    is_logged = has_role(sample.rows, LOGGED)
    if sample.is_replay and is_logged.any():  # a replay is costed as its logged call was
        batched = sample.rows["task"].isin(sample.rows["task"][is_logged & batched]).to_numpy(dtype=bool)
    names = {(True, False): "batch", (False, True): "live", (True, True): "mixed"}
    kinds = zip(sample.count(paid & batched) > 0, sample.count(paid & ~batched) > 0, strict=True)
    return [names.get(each) for each in kinds]


def price_basis_remarks(sample: Sample) -> dict[str, Mask]:
    if not (batched := are_batched(sample.all_rows)).any():
        return {}
    bases = np.array(price_bases(sample), dtype=object)
    return {
        "at the batch price": bases == "batch",
        "partly at the batch price": bases == "mixed",
        "batched runs are costed at the live price": (bases == "live") & (sample.count_all(batched) > 0),
    }


def price_basis_in_words(sample: Sample) -> list[str]:
    """Nothing, if no run went in a batch."""
    if not are_batched(sample.all_rows).any():
        return []
    bases = set(price_bases(sample)) - {None}
    if bases == {"batch"}:
        return ["Costs are at the batch price. Ordinary calls cost about twice as much."]
    if bases == {"live"}:
        return ["Costs are at the live price, also for the runs that went in a batch, so that they can be compared."]
    return ["Some costs are at the batch price, as they were logged."] if bases else []
