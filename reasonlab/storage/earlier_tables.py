"""Tables that earlier releases saved. They kept some facts only in text or in costs, which are read here alone."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.runs.price import Price, rate_columns
from reasonlab.runs.table import FROM_STEPS, OPTIONAL, RATES, misfits, numbers, source_names
from reasonlab.wire.effort import read_effort

# Each of these got a trailing _ for as long as a user's column had its name.
_UNDERSCORED = ("final_answer", "judge_reason", "grader", *FROM_STEPS)
_NEW = ("server", "thinking_budget")
_NUMBER = r"(\d[\d.]*(?:e[+-]\d+)?)"
_PARAMETERS = {"numeric": ["tolerance"], "regex": ["pattern"], "choice": ["letters"], "field": ["name", "grader"]}


def upgraded(table: pd.DataFrame) -> pd.DataFrame:
    """The table as this release would have written it."""
    if not _is_earlier(table):
        return table
    names = todays_names(table)
    table = table.rename(columns=names)
    table = table.assign(**{name: table[name].infer_objects() for name in names.values() if name not in OPTIONAL})
    found = {}
    for source, name, read in (("error", "grading_note", grading_note_in), ("grader", "grader_spec", _spec_in)):
        if source in table and source not in misfits(table[[source]]):
            found[name] = table[source].astype(object).map(read, na_action="ignore")
    if "effort_sent" in table:
        table.insert(list(table).index("model") + 1, "server", None)
        table.insert(list(table).index("effort_sent") + 1, "thinking_budget", table["effort_sent"].map(_budget_in))
        rates = _solved_rates(table)
        for column in [str(name) for name in table if re.fullmatch("price_*", str(name))]:
            recorded = pd.DataFrame([rates_in(text) for text in table[column]], table.index)
            if not recorded.empty:  # else it is the user's
                rates.update(recorded)
                del table[column]
        found |= {name: rates[name] for name in RATES}
    known = {name: values for name, values in found.items() if name not in table and values.notna().any()}
    return table.assign(**known)


def upgraded_row(row: Mapping[str, Any], facts: Mapping[str, Any]) -> dict[str, Any]:
    """A run in a store of format 1 as a row of today's table. `facts` is what the store kept beside the columns."""
    result = {f"source_{name}" if name in (*OPTIONAL, *_NEW) else name: value for name, value in row.items()}
    result |= {"server": facts.get("server") or None, "thinking_budget": _budget_in(row.get("effort_sent"))}
    result |= facts.get("added", {}) | facts.get("steps", {})
    found = {"grading_note": grading_note_in(row.get("error")), "grader_spec": _spec_in(result.get("grader"))}
    return result | {name: text for name, text in found.items() if text} | rates_in(facts.get("price"))


def todays_names(table: pd.DataFrame) -> dict[str, str]:
    """The columns that have another name now: ours lose their trailing _, and a user's that clash gain `source_`."""
    if not _is_earlier(table):
        return {}
    ours = {}
    for name in _UNDERSCORED:
        spellings = [each for each in table.columns if str(each).rstrip("_") == name]
        if name in spellings and len(spellings) > 1:
            ours[max(spellings, key=len)] = name
    users = [name for name in _after_ours(table) if name in (*OPTIONAL, *_NEW) and _is_users(table, name)]
    return ours | source_names(table.columns, {*ours.values(), *users})


def grading_note_in(error: object) -> str | None:
    found = re.search("(Not graded|Marked wrong): .*", error, re.DOTALL) if isinstance(error, str) else None
    return found[0] if found else None


def rates_in(price: object) -> dict[str, float]:
    """From text such as "Price(2, 10)"."""
    found = re.fullmatch(rf"Price\({_NUMBER}, {_NUMBER}(?:, {_NUMBER})?\)", str(price))
    return rate_columns(Price(*map(float, filter(None, found.groups())))) if found else {}


def _is_earlier(table: pd.DataFrame) -> bool:
    """It lacks the new columns, though a user's own may have had the name of one."""
    present = [name for name in _NEW if name in table]
    return len(present) < len(_NEW) and set(present) <= set(_after_ours(table))


def _after_ours(table: pd.DataFrame) -> list[Any]:
    """The columns after the last one that every sweep had."""
    names = list(table.columns)
    is_a_sweep = {"effort_sent", "started_at"} <= set(names)
    return names[names.index("started_at") + 1 :] if is_a_sweep else []


def _is_users(table: pd.DataFrame, name: str) -> bool:
    """A task's columns came last, but `concat` may have moved ours there too."""
    if name in FROM_STEPS:
        transcripts = table.filter(["transcript"]).dropna()
        return transcripts.empty or bool(misfits(transcripts))
    if name in _UNDERSCORED:  # a task's column has one value for each task
        return bool(table[name].astype(str).groupby(table["task"].astype(str)).nunique(dropna=False).max() == 1)
    return True


def _budget_in(effort_sent: Any) -> int | None:
    try:
        return read_effort(dict(json.loads(effort_sent))).thinking_budget
    except (TypeError, ValueError):
        return None


def _spec_in(grader: object) -> str | None:
    """From a built-in grader's name, such as "numeric(0.5, relative=0)", which is parsed and never run."""
    if not isinstance(grader, str) or re.search(r"#[0-9a-f]{6}$", grader):  # a judge or a user's function
        return None
    try:
        spec = _argument(ast.parse(grader, mode="eval").body)
        return json.dumps(spec) if isinstance(spec, dict) else None
    except (SyntaxError, TypeError, ValueError):
        return None


def _argument(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name(id=kind)):
            spec = {"kind": kind} | dict(zip(_PARAMETERS.get(kind, []), map(_argument, node.args), strict=False))
            return spec | {str(each.arg): _argument(each.value) for each in node.keywords}
        case ast.Name(id="default" | "agreement" as kind):
            return {"kind": kind}
    return ast.literal_eval(node)


def _solved_rates(table: pd.DataFrame) -> pd.DataFrame:
    """The rates of each model, or else of each of its settings, where one price gives every cost exactly."""
    rates = pd.DataFrame(np.nan, table.index, list(RATES))
    if {"cost_source", "variant", "cost_usd", "input_tokens"} <= set(table) and "cut_tokens" not in table:
        priced = table[table["cost_source"].isin(["assumed", "listed"])]
        for keys in (["model", "variant", "effort"], ["model"]):
            for _, runs in priced.groupby(keys, dropna=False, observed=True):
                if price := _exact_price(runs):
                    rates.loc[runs.index] = list(rate_columns(price).values())
    return rates


def _exact_price(runs: pd.DataFrame) -> Price | None:
    inputs, cached = numbers(runs, "input_tokens"), np.nan_to_num(numbers(runs, "cached_tokens"))
    tokens = np.c_[inputs - cached, numbers(runs, "output_tokens"), cached][:, : 3 if cached.any() else 2] / 1e6
    cost = numbers(runs, "cost_usd")
    if np.isnan(np.c_[tokens, cost]).any() or len(np.unique(tokens, axis=0)) <= tokens.shape[1]:
        return None
    rates, _, rank, _ = np.linalg.lstsq(tokens, cost, rcond=1e-9)
    is_exact = rank == len(rates) and np.allclose(tokens @ rates, cost, rtol=1e-6, atol=0) and rates.min() > -1e-6
    return Price(*np.abs(rates).round(6).tolist()) if is_exact else None
