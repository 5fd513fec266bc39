"""The runs table: its columns, their types, and what each status means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.errors import InputError
from reasonlab.runs.effort import LEVELS, parse_effort

# The model replied and was paid, so the run counts in cost and score.
REPLIED = ("ok", "truncated", "empty", "refused", "max_steps")
NOT_REPLIED = ("error", "unsupported", "skipped")

# Python storage lets every row of a task share one copy of its prompt.
TEXT = pd.StringDtype("python")
EFFORT = pd.CategoricalDtype(list(LEVELS), ordered=True)
COUNT = "Int64"
REAL = "float64"
TIME = "datetime64[us, UTC]"

COLUMNS: dict[str, Any] = {
    "run_id": TEXT,
    "variant": TEXT,
    "options": TEXT,
    "task": TEXT,
    "prompt": TEXT,
    "expected": TEXT,
    "repeat": COUNT,
    "model": TEXT,
    "provider": TEXT,
    "served_model": TEXT,
    "api": TEXT,
    "effort": EFFORT,
    "effort_sent": TEXT,
    "status": TEXT,
    "error": TEXT,
    "reasoning": TEXT,
    "answer": TEXT,
    "reasoning_kind": TEXT,
    "input_tokens": COUNT,
    "cached_tokens": COUNT,
    "output_tokens": COUNT,
    "reasoning_tokens": COUNT,
    "answer_tokens": COUNT,
    "tokens_source": TEXT,
    "first_token_s": REAL,
    "first_answer_s": REAL,
    "latency_s": REAL,
    "cost_usd": REAL,
    "cost_source": TEXT,
    "retry_cost_usd": REAL,
    "judge_cost_usd": REAL,
    "score": REAL,
    "attempts": COUNT,
    "started_at": TIME,
}

# Only a table that uses the feature has one of these. They stand right after `score`, which tells them from a user's
# own column of the same name.
FROM_GRADING = {"final_answer": TEXT, "judge_reason": TEXT, "grader": TEXT}
ADDED: dict[str, Any] = FROM_GRADING | {
    "price": TEXT,
    "steps": COUNT,
    "tool_calls": COUNT,
    "tool_errors": COUNT,
    "tool_time_s": REAL,
    "transcript": TEXT,
}
_SPELLINGS = {"price": r"Price\(.*\)", "grader": r".*#[0-9a-f]{6}|\w+\(.*\)|agreement|not recorded"}

# Empty, never NA, so that they group and search without special cases.
NEVER_NA = ("variant", "reasoning", "answer")


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which each column of ours that is present has its type. Other columns are left alone."""
    return table.assign(**{name: typed_column(name, table[name]) for name in column_types(table.columns)})


def column_types(names: Iterable[Any]) -> dict[str, Any]:
    """The type of each of our columns among these."""
    names = list(names)
    after_score = names[names.index("score") + 1 :] if "score" in names else []
    # `grade` adds to anyone's table. The other columns are ours only in a whole table that we made.
    possible = ADDED if "attempts" in after_score else FROM_GRADING
    added = takewhile(lambda name: str(name).rstrip("_") in possible, after_score)
    ours = {name: COLUMNS[name] for name in names if name in COLUMNS}
    return ours | {name: ADDED[name.rstrip("_")] for name in added}


def added_name_in(runs: pd.DataFrame, name: str) -> str:
    """What our added column is called in this table, whether or not the table has it yet."""
    while name in runs and not _is_ours(runs, name):
        name += "_"
    return name


def with_added(runs: pd.DataFrame, name: str, values: "pd.Series[Any] | None") -> pd.DataFrame:
    """A copy with these values in the added column, or without that column if there are none."""
    name = added_name_in(runs, name)
    result = runs.drop(columns=name, errors="ignore")
    if values is not None:
        others = [each for each in column_types(result.columns) if each not in COLUMNS]
        result.insert(list(result).index("score") + 1 + len(others), name, typed_column(name, values))
    return result


def with_all_added(runs: pd.DataFrame, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """For a table that has no added column yet, so that any of the same name is the user's."""
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(runs))
    for position, row in enumerate(rows):
        for name, value in row.items():
            columns[name][position] = value
    result, after_score = runs.copy(deep=False), list(runs).index("score") + 1
    for place, name in enumerate(filter(columns.__contains__, ADDED), after_score):
        values = typed_column(name, pd.Series(columns[name], runs.index, dtype=object))
        while name in result:
            name += "_"
        result.insert(place, name, values)
    return result


def added_column(runs: pd.DataFrame, name: str) -> "pd.Series[Any] | None":
    return runs.get(added_name_in(runs, name))


def _is_ours(runs: pd.DataFrame, name: str) -> bool:
    values = runs[name].astype(TEXT)
    if spelling := _SPELLINGS.get(name.rstrip("_")):
        distinct = values.dropna().unique()
        is_spelled_so = all(re.fullmatch(spelling, each, re.DOTALL) for each in distinct)
        return is_spelled_so and (len(distinct) > 0 or name in column_types(runs.columns))
    if name in column_types(runs.columns):
        return True
    # `concat` may have moved ours to the end of a table that we made. A task's own column has one value for each task.
    return "effort_sent" in runs and bool((values.groupby(runs["task"].to_numpy()).nunique(dropna=False) > 1).any())


def typed_column(name: str, values: "pd.Series[Any]") -> "pd.Series[Any]":
    dtype = COLUMNS[name] if name in COLUMNS else ADDED[name.rstrip("_")]
    if dtype is EFFORT:
        levels = {spelling: parse_effort(spelling) for spelling in values.dropna().unique()}
        return values.astype(object).map(levels).astype(EFFORT)
    if dtype is TEXT:
        return values.astype(TEXT).fillna("") if name in NEVER_NA else values.astype(TEXT)
    try:
        if dtype == TIME:
            values = pd.to_datetime(values, utc=True, format="ISO8601")
        if pd.api.types.is_string_dtype(values.dtype):
            values = values.astype(object).where(values.notna()).astype(float)
        return values.astype(dtype)
    except (TypeError, ValueError) as error:
        kind = {COUNT: "whole numbers", REAL: "numbers", TIME: "ISO 8601 times"}[dtype]
        raise InputError(f"The column {name!r} must hold {kind}: {error}") from None


def numbers(table: pd.DataFrame, name: str) -> NDArray[np.float64]:
    """A column as floats; all NaN if it is absent."""
    if name not in table:
        return np.full(len(table), np.nan)
    try:
        values: NDArray[np.float64] = pd.to_numeric(table[name]).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {name!r} must hold numbers: {error}") from None
    if name == "score" and (outside := (values < 0) | (values > 1)).any():
        raise InputError(f"A 'score' is from 0 to 1, but the table has {values[outside][0]:g}.")
    if name in COLUMNS and (outside := (values < 0) | np.isinf(values)).any():
        raise InputError(f"The column {name!r} must be finite and 0 or more, but has {values[outside][0]:g}.")
    return values


def plain_rows(table: pd.DataFrame, *, header: bool = False) -> Iterator[list[Any]]:
    """Each row as Python values, with None for what is missing and times in ISO 8601."""
    if header:
        yield [str(name) for name in table.columns]
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False, name=None):
        yield [value.isoformat() if isinstance(value, date) else value for value in row]


def from_rows(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """A table of these rows. Our text columns never pass through a number type, which would turn 7 into "7.0"."""
    table = pd.DataFrame(list(rows), dtype=object)
    ours = column_types(table.columns)
    return table.assign(**{str(name): table[name].infer_objects() for name in table if name not in ours})
