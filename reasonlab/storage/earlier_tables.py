"""Tables that earlier releases saved. They kept some facts only in text, which is read here alone."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from reasonlab.runs.price import Price, rate_columns
from reasonlab.runs.table import FROM_STEPS, OPTIONAL, RATES, misfits, source_names
from reasonlab.wire.effort import read_effort

# Each of these got a trailing _ for as long as a user's column had its name.
_UNDERSCORED = ("final_answer", "judge_reason", "grader", *FROM_STEPS)
_NEW = ("server", "thinking_budget")
_NUMBER = r"(\d[\d.]*(?:e[+-]\d+)?)"


def upgraded(table: pd.DataFrame) -> pd.DataFrame:
    """The table as this release would have written it."""
    if not _is_earlier(table):
        return table
    names = todays_names(table)
    table = table.rename(columns=names)
    table = table.assign(**{name: table[name].infer_objects() for name in names.values() if name not in OPTIONAL})
    found = {"grading_note": table["error"].astype(object).map(_grading_note_in)} if "error" in table else {}
    if "effort_sent" in table:
        table.insert(list(table).index("model") + 1, "server", None)
        table.insert(list(table).index("effort_sent") + 1, "thinking_budget", table["effort_sent"].map(_budget_in))
        for column in [str(name) for name in table if re.fullmatch("price_*", str(name))]:
            rates = pd.DataFrame([_rates_in(text) for text in table[column]], table.index)
            if not rates.empty:  # else it is the user's
                found |= {name: rates[name] for name in RATES}
                del table[column]
    known = {name: values for name, values in found.items() if name not in table and values.notna().any()}
    return table.assign(**known)


def upgraded_row(row: Mapping[str, Any], facts: Mapping[str, Any]) -> dict[str, Any]:
    """A run in a store of format 1 as a row of today's table. `facts` is what the store kept beside the columns."""
    result = {f"source_{name}" if name in (*OPTIONAL, *_NEW) else name: value for name, value in row.items()}
    result |= {"server": facts.get("server") or None, "thinking_budget": _budget_in(row.get("effort_sent"))}
    result |= facts.get("added", {}) | facts.get("steps", {})
    if note := _grading_note_in(row.get("error")):
        result["grading_note"] = note
    return result | _rates_in(facts.get("price"))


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


def _grading_note_in(error: object) -> str | None:
    found = re.search("(Not graded|Marked wrong): .*", error, re.DOTALL) if isinstance(error, str) else None
    return found[0] if found else None


def _rates_in(price: object) -> dict[str, float]:
    """From text such as "Price(2, 10)"."""
    found = re.fullmatch(rf"Price\({_NUMBER}, {_NUMBER}(?:, {_NUMBER})?\)", str(price))
    return rate_columns(Price(*map(float, filter(None, found.groups())))) if found else {}


def _is_earlier(table: pd.DataFrame) -> bool:
    """Whether an earlier release saved it. Such a table has no `_NEW` column, unless it is a user's own."""
    present = [name for name in _NEW if name in table]
    return len(present) < len(_NEW) and set(present) <= set(_after_ours(table))


def _after_ours(table: pd.DataFrame) -> list[Any]:
    """The columns after the last one that every sweep had."""
    names = list(table.columns)
    is_a_sweep = {"effort_sent", "started_at"} <= set(names)
    return names[names.index("started_at") + 1 :] if is_a_sweep else []


def _is_users(table: pd.DataFrame, name: str) -> bool:
    """Whether a column is the user's own. Those came last, but `concat` may have moved one of ours there too."""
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
