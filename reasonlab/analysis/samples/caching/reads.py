"""How many tokens each request would read from the provider's cache if its task were asked once, among many."""

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.caching.prefixes import Prefixes
from reasonlab.analysis.stats.intervals import Floats, Mask

SHORTEST_CACHED_PREFIX = 1024  # in tokens, at OpenAI and for most Claude and Gemini models
LONGEST_BLOCK = 256  # a cache keeps whole blocks, so a prompt that it has seen leaves fewer tokens than this unread


def production_reads(requests: pd.DataFrame) -> Floats:
    """All of a task's requests that begin alike get the same count, so the order in which they ran favours none."""
    reads = _least_among_twins(requests)
    opens = requests["earlier_input"].isna() & ~requests["is_sum"]
    for _, alike in requests.assign(least=reads)[opens].groupby(["family", "step"]):
        reads[alike.index] = alike["task"].map(_reads_by_task(alike))

    # A later step reads what its own run wrote. Anything beyond that came from another run.
    carries_on = requests["earlier_input"].notna()
    is_foreign = reads > requests["earlier_input"] + requests["earlier_output"]
    reads = reads.mask(is_foreign, requests["earlier_input"])
    at_first_step = reads.where(requests["step"] == 0).groupby(requests["run"]).transform("max")
    reads = reads.mask(carries_on & (reads < at_first_step), at_first_step)
    return reads.clip(upper=requests["input"]).to_numpy(dtype=float)


def _least_among_twins(requests: pd.DataFrame) -> "pd.Series[float]":
    """Of the requests that sent one prompt, the first read the least."""
    same_prompt = ["task", "step", "input"]
    least = requests.groupby(["family", *same_prompt])["cached"].transform("min")
    # Where no options say how variants differ, a prompt that was read whole was another variant's too.
    is_another_variants = ~requests["has_options"] & (requests["input"] - least < LONGEST_BLOCK)
    return least.mask(is_another_variants, requests.groupby(["seller", *same_prompt])["cached"].transform("min"))


def _reads_by_task(alike: pd.DataFrame) -> "pd.Series[float]":
    """What a task read when it was first sent, with two corrections.

    The first calls of a sweep miss a prefix that production always has cached. And a table may lack a task's first
    call, as when it was filtered, which shows as a read of more than the task's text shares with any other.
    """
    by_task = alike.groupby("task")
    first = alike.sort_values(["start", "least"]).drop_duplicates("task").set_index("task").sort_index()
    least = by_task["least"].min().to_numpy(dtype=float)
    tokens = first["input"].to_numpy(dtype=float)
    text = Prefixes(int(first["shared_system"].max()), list(first["system"]), list(first["prompt"]), tokens)

    is_replayed = (least > 0) & ~text.could_hold(text.of_some, least)
    is_early = _is_early(first, least)
    reads = np.where(is_replayed, 0, least)
    is_warm = ~is_early & ~is_replayed
    if (reads > 0).any():
        hits = reads[is_warm & (reads > 0)]
        shared = np.full(len(reads), hits.min() if len(hits) else reads[reads > 0].min())
    elif is_warm.any():  # tasks that could have read a shared prefix did not
        shared = np.zeros(len(reads))
    else:
        shared = _shared_by_the_text(alike, text)
    would_hit = is_early | is_replayed | (first["cached"].to_numpy() > 0)
    is_lifted = would_hit & (shared <= tokens) & text.could_hold(text.of_all, shared)
    return pd.Series(np.where(is_lifted, np.maximum(reads, shared), reads), first.index)


def _is_early(first: pd.DataFrame, least: Floats) -> Mask:
    """The tasks that were sent before any reply had come, and so before a shared prefix could be in the cache."""
    first_reply = (first["start"] + first["seconds"]).min()
    if np.isnan(first_reply):  # with no times, misses are taken for the first calls only if they are the fewer
        missed: Mask = least == 0
        return missed & bool(missed.mean() <= 0.5)
    return np.asarray(first["start"] <= first_reply, dtype=bool)


def _shared_by_the_text(alike: pd.DataFrame, text: Prefixes) -> Floats:
    """The prefix of all tasks, where no first call shows it. It is never more than the cache was seen to keep."""
    kept = (alike["cached"] + alike["written"]).groupby(alike["task"]).max().to_numpy(dtype=float)
    estimate = np.minimum(text.tokens_in(text.of_all), kept)
    # A cache that is told where to write is read only up to that mark, and not up to the end of the prefix.
    is_marked = alike["written"].any() or alike["marks_end"].any()
    is_read = (estimate >= SHORTEST_CACHED_PREFIX) & (not is_marked)
    is_all_shared = text.could_hold(text.of_all, kept) & (estimate >= kept / 2)
    shared: Floats = np.select([is_all_shared, is_read], [kept, estimate], 0)
    return shared
