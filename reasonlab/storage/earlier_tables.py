"""Tables that earlier releases saved. They kept some facts only inside text, which is read here and nowhere else."""

import json
import re

import pandas as pd

from reasonlab.runs.price import Price, rate_columns
from reasonlab.wire.effort import read_effort

_NUMBER = r"(\d[\d.]*(?:e[+-]\d+)?)"


def upgraded(table: pd.DataFrame) -> pd.DataFrame:
    if "effort_sent" not in table or "thinking_budget" in table:
        return table
    budgets = {sent: _budget_in(sent) for sent in table["effort_sent"].dropna().unique()}
    return table.assign(server=None, thinking_budget=table["effort_sent"].map(budgets))


def _budget_in(effort_sent: str) -> int | None:
    try:
        return read_effort(dict(json.loads(effort_sent))).thinking_budget
    except (TypeError, ValueError):
        return None


def grading_note_in(error: object) -> str | None:
    found = re.search("(Not graded|Marked wrong): .*", error, re.DOTALL) if isinstance(error, str) else None
    return found[0] if found else None


def rates_in(price: object) -> dict[str, float]:
    """From text such as "Price(2, 10)"."""
    found = re.fullmatch(rf"Price\({_NUMBER}, {_NUMBER}(?:, {_NUMBER})?\)", str(price))
    return rate_columns(Price(*map(float, filter(None, found.groups())))) if found else {}
