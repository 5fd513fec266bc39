"""Earlier runs, as evidence of what a planned sweep will cost."""

import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.caching.production import as_in_production
from reasonlab.collect.target import Target
from reasonlab.display.wording import listing
from reasonlab.errors import InputError
from reasonlab.grading.judge import Judge
from reasonlab.runs.batched import BATCH_SHARE, are_batched, at_one_price
from reasonlab.runs.setting import effort_names, with_details_split
from reasonlab.runs.spend import at_price, token_counts
from reasonlab.runs.table import CACHE_WRITES, COLUMNS, numbers, typed
from reasonlab.wire.usage import region_in, tier_in

_AS_PLANNED = ("variant", "options", "server", "serves", "api", "effort_sent", "thinking_budget")


def as_if_planned(runs: pd.DataFrame, targets: Sequence[Target]) -> tuple[pd.DataFrame, list[str]]:
    """The runs under the planned variant, token limit, tier and prices, and what a reader must be told of that.

    A model's runs stand for a planned setting if they are of it, or are of only one. The other runs are left out.
    """
    if not isinstance(runs, pd.DataFrame) or not {"task", "model", "effort"} <= set(runs):
        raise InputError("runs must be a table of earlier runs, with task, model and effort.")
    # The cache hits of the earlier sweep came from its own repeats and levels, which the planned one may not have.
    runs = as_in_production(runs.reset_index(drop=True))
    if "judge_cost_usd" in runs:  # a batched run was judged in a batch too
        runs["judge_cost_usd"] = numbers(runs, "judge_cost_usd") / np.where(are_batched(runs), BATCH_SHARE, 1)
    runs = at_one_price(runs, batch=False)
    kept = [*COLUMNS, *CACHE_WRITES]
    earlier = typed(runs.assign(retry_cost_usd=runs.get("retry_cost_usd", 0.0)).reindex(columns=kept))
    if "grader" in runs:
        earlier["grader"] = runs["grader"]
    earlier["status"] = earlier["status"].fillna("ok")
    earlier["serves"] = runs.get("serves")
    planned = typed(pd.DataFrame([{"serves": None} | target.columns for target in targets]))
    names = with_details_split(pd.concat([typed(earlier), planned], ignore_index=True))["variant"]
    variants, planned_variants = names[: len(earlier)], names[len(earlier) :]
    only_one = earlier.groupby("model")["variant"].transform("nunique") == 1
    efforts = effort_names(earlier)
    only_one &= variants.groupby([earlier["model"], efforts], observed=True).transform("nunique") == 1
    borrowed: set[str] = set()
    parts = []
    for number, (target, variant) in enumerate(zip(targets, planned_variants, strict=True)):
        same = (earlier["model"] == target.profile.name) & efforts.isin([target.effort])
        rows = earlier[same & (only_one | (variants == variant))].copy()
        borrowed |= set(variants[rows.index]) - {variant}
        if len(counted := rows.dropna(subset=["input_tokens", "output_tokens"])):
            rows.loc[counted.index] = _adjusted(counted, target)
        parts.append(rows.assign(**{name: planned[name].iloc[number] for name in _AS_PLANNED}))
    earlier = typed(pd.concat(parts, ignore_index=True))
    if not borrowed:
        return earlier, []
    others = listing([repr(each) if each else "the default" for each in sorted(borrowed)])
    return earlier, [f"It goes by runs with other options ({others}), which may be longer or shorter."]


def verdicts_in(earlier: pd.DataFrame, judge: Judge) -> pd.DataFrame:
    """A row for each verdict that this judge gave. Runs that do not name their judge say nothing of this one."""
    graders = earlier.get("grader")
    judged = earlier.head(0) if graders is None else earlier[graders.isin([judge.name])]
    known = judged[["task", "model", "effort", "thinking_budget", "variant", "options", "status"]]
    return typed(known.assign(cost_usd=judged["judge_cost_usd"], retry_cost_usd=0.0).reindex(columns=list(COLUMNS)))


def _adjusted(runs: pd.DataFrame, target: Target) -> pd.DataFrame:
    output, profile = runs["output_tokens"], target.profile
    is_limited = target.is_bounded and not target.takes_steps  # the limit is a request's, and not a whole run's
    limited = output.clip(upper=target.limit if is_limited else None)
    was_cut = (limited < output).astype(bool)
    share = (limited / output).astype(float).where(was_cut, 1)
    runs = runs.assign(output_tokens=limited, latency_s=runs["latency_s"] * share)
    if profile.model.price:
        return typed(runs.assign(**at_price(runs, profile.model.price), cost_source="assumed"))
    tariff, source = target.prices()
    if tariff:
        planned = (target.tier, target.region)
        other_terms = [each for each in runs["options"].unique() if _terms_asked(each) != planned]
        stale = runs[was_cut | runs["cost_usd"].isna() | runs["options"].isin(other_terms)]
        counts = zip(*(tokens.astype(int).tolist() for tokens in token_counts(stale)), strict=True)
        runs.loc[stale.index, "cost_usd"] = [tariff.cost(*each) for each in counts]
        runs.loc[stale.index, "cost_source"] = source
    return runs


def _terms_asked(options: str) -> tuple[str | None, str | None]:
    """The tier and the region, by a row's `options`, which a table from elsewhere may lack."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        body = json.loads(options)["extra_body"]
        return tier_in(body), region_in(body)
    return None, None
