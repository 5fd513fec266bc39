"""Runs that were given a thinking budget in place of a level. Their `effort` is `auto`, since no level was sent."""

from typing import Any

import pandas as pd

from reasonlab.runs.table import COUNT, typed_column, usable_columns

BUDGET = "thinking_budget"


def budgets_sent(runs: pd.DataFrame) -> "pd.Series[Any]":
    """The `thinking_budget` column, or NA where a table lacks it or has its own data under that name."""
    if BUDGET not in usable_columns(runs, [BUDGET]):
        return pd.Series(pd.NA, runs.index, dtype=COUNT, name=BUDGET)
    return typed_column(BUDGET, runs[BUDGET])


def own_budgets(runs: pd.DataFrame) -> "pd.Series[Any]":
    """The budget of each run whose setting is a budget. NA at a level, though a level may send one too."""
    sent = budgets_sent(runs)
    is_auto = runs["effort"].isin(["auto"]).to_numpy() if "effort" in runs else False
    return sent.where(is_auto & sent.fillna(0).gt(0).to_numpy(dtype=bool))


def budget_column(runs: pd.DataFrame) -> list[str]:
    """The name of the column, if these runs need it to tell their settings apart."""
    return [BUDGET] if own_budgets(runs).notna().any() else []


def with_levels_as_budgets(runs: pd.DataFrame) -> pd.DataFrame:
    """Where a model's levels do not order its budgets, as when one level had two, its runs go by budget alone."""
    sent = budgets_sent(runs).replace(0, pd.NA)
    if sent.isna().all():
        return runs
    ways = runs.reindex(columns=["model", "variant", "effort"]).assign(sent=sent).reset_index(drop=True)
    efforts = ways["effort"].astype(object)
    for _, own in ways.dropna(subset="sent").groupby(["model", "variant"], dropna=False):
        pairs = own.drop_duplicates(["effort", "sent"])
        is_unordered = pairs["effort"].duplicated().any() or pairs["effort"].isin(["auto"]).any()
        if is_unordered and pairs["sent"].is_unique:
            efforts[own.index] = "auto"
    return runs.assign(effort=efforts.to_numpy())
