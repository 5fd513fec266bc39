"""Where the money went."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.money.parts import call_parts
from reasonlab.analysis.samples.sample import once_each, require_columns
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, divide
from reasonlab.display.wording import dollars, notes, percent, plural
from reasonlab.errors import InputError
from reasonlab.runs.replays import is_replay
from reasonlab.runs.setting import KEYS, keys_of, with_settings_apart
from reasonlab.runs.spend import NO_PRICE, NO_USAGE, paid
from reasonlab.runs.table import TERMS, TYPES, numbers, typed_column
from reasonlab.runs.traces import are_probes

PARTS = ["input_usd", "cache_read_usd", "cache_write_usd", "reasoning_usd", "answer_usd"]
TOKENS = ["input_tokens", "output_tokens", "reasoning_tokens"]
_NOT_SENT = ["skipped", "unsupported"]


class Bill(NamedTuple):
    """The `table` that `bill` returns, and for each of its rows the dollars that are `known` to be of each part."""

    table: pd.DataFrame
    known: pd.DataFrame
    tokens: pd.DataFrame  # each row's totals, which are NaN where no call has a count
    by: list[str]
    provenance: list[str]  # sentences on the figures that were not measured


def bill(runs: pd.DataFrame, by: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Split what the runs cost into dollars for input, cache, reasoning and answer.

    A call is split at its recorded rates if they give its cost, or else at the rates that the model's costs follow
    exactly. A part is NA if it is unknown for any call that was paid for.

    Args:
        runs: A runs table with `cost_usd`, such as a sweep or a log from `read_traffic`. It needs no scores.
            For a `replay` this is what the sampled calls cost, and `project` gives the month.
        by: A column, or several, to split each setting by, such as `"route"`.

    Returns:
        A row for each setting and group. `input_usd` (uncached), `cache_read_usd`, `cache_write_usd`, `reasoning_usd`
        and `answer_usd` sum to `cost_usd`; where some are NA, `unsplit_usd` holds the rest. `reasoning_share` is
        reasoning's share of the cost, and where it is NA it lies between `reasoning_share_low` and
        `reasoning_share_high`. `calls` includes `failed_calls`, and `unpriced_calls`, whose cost is unknown and left
        out. `retry_cost_usd` and `judge_cost_usd` were paid on top of `cost_usd`. `note` says what else to know.

    Example:
        bills = rl.bill(rl.example("pricing-reversal"))
        bills[["model", "input_usd", "reasoning_usd", "answer_usd", "cost_usd", "reasoning_share"]]
    """
    return bill_of(runs, by).table


def bill_of(runs: pd.DataFrame, by: str | Sequence[str] | None, *, needs_prices: bool = True) -> Bill:
    names = [by] if isinstance(by, str) else list(by or ())
    require_columns(runs, "model", *names)
    names = [name for name in dict.fromkeys(names) if name not in KEYS]
    calls = _calls(runs, names)
    cost = numbers(calls, "cost_usd")
    if needs_prices and np.isnan(cost).all():
        raise InputError(
            "These runs have no prices: 'cost_usd' is unknown for every call. `reprice` gives their tokens a price, "
            "as --price does on the command line."
        )
    of_setting = [name for name in keys_of(calls) if name not in names]
    group = _numbered(calls, [*names, *of_setting])
    keys = calls[[*of_setting, *names]].iloc[np.unique(group, return_index=True)[1]].reset_index(drop=True)

    def total(values: Floats | Mask) -> Floats:
        return np.bincount(group, values, len(keys)).astype(float)

    def known_total(values: Floats) -> Floats:
        return total(np.nan_to_num(values))

    gaps = paid(calls).gaps
    is_priced, is_unpriced = ~np.isnan(cost), gaps[NO_PRICE] | gaps[NO_USAGE]
    cost_usd = np.where(total(is_priced) > 0, known_total(cost), np.nan)
    each = parts_of_calls(calls)
    known = pd.DataFrame({name: known_total(each[name].to_numpy()) for name in each})
    is_unknown = {name: total(is_priced & each[name].isna().to_numpy()) > 0 for name in each}
    parts = known[PARTS].mask(pd.DataFrame(is_unknown)[PARTS])
    parts.loc[np.isnan(cost_usd)] = np.nan
    most_reasoning = each["reasoning_usd"].fillna(each["output_usd"]).fillna(pd.Series(cost)).to_numpy()
    unpriced = total(is_unpriced).astype(int)
    estimated, assumed = _has(calls, "tokens_source", "estimated"), _has(calls, "cost_source", "assumed")
    remarks = {
        "paid for the sampled calls only": np.full(len(keys), is_replay(runs)),
        "some calls have no known cost, and are left out": (unpriced > 0) & ~np.isnan(cost_usd),
        "no price": (unpriced > 0) & np.isnan(cost_usd),
        "the rates behind some costs are unknown": is_unknown["output_usd"],
        "some calls have no reasoning count": total((cost > 0) & _lacks_count(calls)) > 0,
        "some reasoning counts are estimated": total(estimated) > 0,
        "prices are assumed": total(assumed) > 0,
    }
    figures = pd.DataFrame(index=keys.index).assign(
        calls=np.bincount(group),
        **{name: parts[name] for name in PARTS},
        cost_usd=cost_usd,
        reasoning_share=divide(parts["reasoning_usd"].to_numpy(), cost_usd),
        reasoning_share_low=divide(known["reasoning_usd"].to_numpy(), cost_usd),
        reasoning_share_high=divide(known_total(most_reasoning), cost_usd),
        unsplit_usd=(cost_usd - parts.sum(axis="columns")).where(parts.isna().any(axis="columns"), 0.0),
        failed_calls=total(_has(calls, "status", "error")).astype(int),
        unpriced_calls=unpriced,
        **{
            name: total(numbers(calls, name)) if name in calls else 0.0 for name in ("retry_cost_usd", "judge_cost_usd")
        },
        note=notes(len(keys), remarks),
    )
    if clashes := [name for name in names if name in figures]:
        raise InputError(f"The result has a column {clashes[0]!r} of its own. Rename yours to group by it.")
    provenance = ["Some reasoning counts are estimated."] if estimated.any() else []
    if is_replay(runs):
        provenance.append("This is what the sampled calls cost. `project` and `policy` give the amounts for the log.")
    if assumed.any():
        provenance.append("Prices are assumed." if assumed[is_priced].all() else "Some prices are assumed.")
    tokens = pd.DataFrame({name: numbers(calls, name) for name in TOKENS}).groupby(group).sum(min_count=1)
    return Bill(keys.join(figures), known, tokens, names, provenance)


def parts_of_calls(calls: pd.DataFrame) -> pd.DataFrame:
    return call_parts(calls, _numbered(calls, ["model", *calls.columns.intersection(["server", *TERMS])]))


def total_in_words(table: pd.DataFrame) -> list[str]:
    """The total of a `bill`, and then what it leaves out."""
    cost, unpriced = table["cost_usd"].sum(), table["unpriced_calls"].sum()
    total = f"Total: {dollars(cost)} for {plural(table['calls'].sum() - unpriced, 'call')}"
    shares = table[["reasoning_share_low", "reasoning_share_high"]].mul(table["cost_usd"] / (cost or 1), axis="index")
    share = reasoning_in_words(shares.sum().to_frame().T)[0] if cost else ""
    said = [f"{total}, of which {share} is reasoning." if share else f"{total}."]
    if unpriced:
        said.append(f"Not included: {plural(unpriced, 'call')} with no known cost.")
    for name, what in (("retry_cost_usd", "failed attempts"), ("judge_cost_usd", "judges")):
        if usd := table[name].sum():
            said.append(f"Not included: {'at least ' if table[name].isna().any() else ''}{dollars(usd)} for {what}.")
    remarks = dict.fromkeys(each for note in table["note"] for each in note.split("; ") if each)
    return said + [f"Note: {each}." for each in remarks]


def reasoning_in_words(table: pd.DataFrame) -> list[str]:
    """Each row's share, such as "62%" or "55% to 70%". It is empty where no call shows any of it."""
    said = []
    for low, high in table[["reasoning_share_low", "reasoning_share_high"]].to_numpy():
        is_unknown = np.isnan(low) or (low == 0 and high > 0)
        said.append("" if is_unknown else " to ".join(dict.fromkeys([percent(low), percent(high)])))
    return said


def _calls(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The runs that were sent, once each. Unlike a `Sample`, they keep the costs that were paid, and need no task."""
    if len(runs) == 0:
        raise InputError("The table of runs is empty. If you filtered it, no row matched.")
    if are_probes(runs):
        raise InputError("This is a table of probes, whose tokens and costs are not those of runs.")
    # Without the prompts, runs from before an edit stay on their setting's bill.
    wanted = [name for name in runs if name in by or (name in TYPES and name != "prompt")]
    calls = runs[wanted].reset_index(drop=True)
    for name in (*KEYS, "status"):
        if name not in calls or calls[name].dtype != TYPES[name]:
            calls[name] = typed_column(name, calls.get(name, pd.Series(None, calls.index, dtype=object)))
    calls = once_each(calls.fillna({"status": "ok", "variant": ""}), [*KEYS, *by])
    is_sent = ~_has(calls, "status", *_NOT_SENT) | (numbers(calls, "cost_usd") > 0)
    if not is_sent.any():
        reasons = calls["error"].dropna() if "error" in calls else pd.Series()
        why = f" {reasons.mode().iloc[0]}" if len(reasons) else ""
        raise InputError(f"None of these calls has a reply, so there is no bill.{why}")
    return with_settings_apart(calls if is_sent.all() else calls[is_sent].reset_index(drop=True))


def _numbered(calls: pd.DataFrame, names: list[str]) -> Integers:
    try:
        return calls.groupby(names, observed=True, dropna=False).ngroup().to_numpy()
    except TypeError:
        raise InputError("`by` must name columns of plain values, such as texts or numbers.") from None


def _has(calls: pd.DataFrame, name: str, *values: str) -> Mask:
    return calls[name].isin(values).to_numpy(dtype=bool) if name in calls else np.zeros(len(calls), dtype=bool)


def _lacks_count(calls: pd.DataFrame) -> Mask:
    lacks: Mask = np.isnan(numbers(calls, "reasoning_tokens")) & (numbers(calls, "output_tokens") != 0)
    return lacks
