"""What a report's reader must know before trusting its numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.comparability import Comparability
from reasonlab.analysis.samples.rates import only_price
from reasonlab.analysis.samples.sample import once_each
from reasonlab.analysis.samples.unfair_zeros import Unread
from reasonlab.display.wording import dollars, listing, plural
from reasonlab.report.facts import Facts, for_a_reader
from reasonlab.runs.price import Price
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.setting import Setting
from reasonlab.runs.spend import paid
from reasonlab.runs.table import numbers

_PRICE_SOURCES = {
    "reported": "reported by the provider with each reply",
    "listed": "worked out from list prices",
    "assumed": "worked out from assumed prices, not billed",
}
ANSWERS_SHOWN, ENDING_CHARACTERS = 2, 300


def caveats(facts: Facts, *, is_split: bool) -> list[str]:
    """Where the report is split, settings are ranked in each group, and not here."""
    tasks, runs = facts.counted["task"].nunique(), len(facts.counted)
    said = [
        "There is one prompt, so the ranges come from its repeats and say nothing of other prompts."
        if tasks == 1
        else f"The sample is {plural(tasks, 'task')}. The ranges allow for that, but hold only for similar work."
    ]
    statuses = facts.every["status"].value_counts()
    lost = {"error": "failed", "skipped": "skipped", "unsupported": "at a level that the model lacks"}
    poor = {
        "truncated": "cut off by the token limit",
        "empty": "with no answer",
        "refused": "refused",
        "invalid": "with an answer in the wrong form",
        "max_steps": "out of steps",
    }
    for kinds, treatment in ((lost, "Left out of every mean"), (poor, "Counted in cost and score")):
        if found := [
            f"{plural(statuses[status], 'call')} {words}" for status, words in kinds.items() if status in statuses
        ]:
            said.append(f"{treatment}: {', '.join(found)}.")
    if "error" in statuses and len(reasons := facts.every.loc[facts.every["status"] == "error", "error"].dropna()):
        said.append(f"The commonest failure: {reasons.mode().iloc[0]}")
    if (is_split or facts.pick is None) and (unread := Unread(facts.sample).warning()):
        said.append(for_a_reader(unread))
    if not is_split and facts.verdict.found is None:  # else they take the recommendation's place
        said += Comparability(facts.sample).warnings()
    if estimated := facts.counted["tokens_source"].eq("estimated").sum():
        said.append(f"In {estimated:,} of {runs:,} runs, reasoning tokens are estimated from the text's length.")
    said += _price_caveats(facts)
    if facts.counted["provider"].eq("local").any():
        said.append("Times of local models are those of the machine that ran them.")
    if facts.sample.is_replay:
        said.append(
            "The tasks are a sample of logged calls, weighted to stand for the log. A replay is costed with its logged "
            "call's cache hits and discount. This report holds none of their requests or answers."
        )
    if not is_split and facts.verdict.found:
        unranked = facts.verdict.found.unranked
        for reason in dict.fromkeys(unranked.values()):
            said.append(f"Not ranked ({reason}): {listing([each for each in unranked if unranked[each] == reason])}.")
    return said


def unread_answers(facts: Facts) -> list[tuple[Setting, str]]:
    """Where the grader may have misread a setting, the ends of a few of its answers, for a reader with no table."""
    sample, unread = facts.sample, Unread(facts.sample)
    if not unread.warning():
        return []
    worst = int(np.nanargmax(unread.share))
    answers = facts.counted["answer"][unread.runs & (sample.group == worst)].head(ANSWERS_SHOWN)
    return [(sample.settings[worst], answer[-ENDING_CHARACTERS:]) for answer in answers if answer]


def _price_caveats(facts: Facts) -> list[str]:
    costs = facts.counted[facts.counted["cost_usd"].notna()]
    if costs.empty:
        judged = [_spending(facts)] if facts.every["judge_cost_usd"].sum() else []
        return ["No run has a price. Unknown cost is not the same as free.", *judged]
    sources = (
        costs["cost_source"].map(_PRICE_SOURCES).fillna("taken from the table, which does not say how").value_counts()
    )
    said = [f"The cost of {plural(count, 'run')} was {source}." for source, count in sources.items()]
    said += _rates(costs)
    if not facts.sample.is_replay and not np.allclose(costs["cost_usd"], facts.every["cost_usd"][costs.index]):
        said.append(
            "Costs per call are those of production, where a prefix that all tasks share is cached and each task is "
            "sent once. These runs were billed differently, because they sent the same prompts again."
        )
    if unknown := len(facts.counted) - len(costs):
        said.append(f"The cost of {plural(unknown, 'run')} is unknown, and is not treated as free.")
    if free := ((costs["cost_usd"] == 0) & (costs["output_tokens"].fillna(0) > 0)).sum():
        said.append(f"Recorded as free: {plural(free, 'run')}.")
    return [*said, _spending(facts)]


def _spending(facts: Facts) -> str:
    every = pd.concat([facts.sample.all_rows, facts.sample.controls], ignore_index=True)
    if facts.sample.is_replay:  # the logged calls were paid for in production
        every = every.assign(cost_usd=every["cost_usd"].mask(has_role(every, LOGGED), 0))
    runs = once_each(every)  # a regraded copy under another variant was paid for once
    extras = {"failed attempts": "retry_cost_usd", "grading": "judge_cost_usd"}
    parts = [f"{dollars(cost)} for {what}" for what, name in extras.items() if (cost := np.nansum(numbers(runs, name)))]
    included = f" That includes {listing(parts)}." if parts else ""
    return f"At those prices the measurements themselves came to {paid(runs).total()}.{included}"


def _rates(costs: pd.DataFrame) -> list[str]:
    """For a reader who would check the costs."""
    models: dict[Price, list[str]] = {}
    for model, runs in costs.groupby("model"):
        if price := only_price(runs):
            shown = price if runs["cached_tokens"].sum() else replace(price, cached_input=None)
            if not runs["cache_write_tokens"].sum():
                shown = replace(shown, cache_write=None, cache_write_1h=None)
            models.setdefault(shown, []).append(str(model))
    return [
        f"The costs of {listing(names, limit=len(names))} come to {_in_words(price)}, per million tokens."
        for price, names in models.items()
    ]


def _in_words(price: Price) -> str:
    writes = {"cache writes": price.cache_write, "one-hour cache writes": price.cache_write_1h}
    rates = {"input": price.input, "cached input": price.cached_input, **writes, "output": price.output}
    return listing(
        [
            f"${np.format_float_positional(rate, min_digits=2)} for {kind}"
            for kind, rate in rates.items()
            if rate is not None
        ]
    )
