"""The runs table: its columns, their types, and what each status means."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notify
from reasonlab.runs.effort import LEVELS, parse_effort

# The model replied and was paid, so the run counts in cost and score.
REPLIED = ("ok", "truncated", "empty", "refused", "invalid", "max_steps")
NOT_REPLIED = ("error", "unsupported", "skipped")

# Python storage lets every row of a task share one copy of its prompt.
TEXT = pd.StringDtype("python")
EFFORT = pd.CategoricalDtype(list(LEVELS), ordered=True)
COUNT = "Int64"
REAL = "float64"
FLAG = "boolean"
TIME = "datetime64[us, UTC]"

# Every sweep has these.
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
    "server": TEXT,
    "served_model": TEXT,
    "api": TEXT,
    "effort": EFFORT,
    "effort_sent": TEXT,
    "thinking_budget": COUNT,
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

FROM_GRADING: dict[str, Any] = dict.fromkeys(
    ("final_answer", "judge_reason", "grading_note", "grader", "grader_spec"), TEXT
)
FROM_GRADING |= {"unsure": FLAG, "settled_by": TEXT, "agreement_role": TEXT, "agreement_answer": TEXT}
FROM_GRADING |= {"reviewed_by": TEXT}
RATES = dict.fromkeys(("input_price", "output_price", "cached_input_price"), REAL)
WRITE_RATES = dict.fromkeys(("cache_write_price", "cache_write_1h_price"), REAL)  # NA is the input price
CACHE_WRITES = dict.fromkeys(("cache_write_tokens", "cache_write_1h_tokens"), COUNT)  # NA is none
TERMS = dict.fromkeys(("service_tier", "inference_geo"), TEXT)  # which of a model's list prices applies
FROM_PRICING: dict[str, Any] = CACHE_WRITES | RATES | WRITE_RATES | TERMS
FROM_STEPS = {"steps": COUNT, "tool_calls": COUNT, "tool_errors": COUNT, "tool_time_s": REAL, "transcript": TEXT}
# A table has one of these only if some run has a use for it.
OPTIONAL: dict[str, Any] = FROM_GRADING | FROM_PRICING | FROM_STEPS | {"serves": TEXT, "attachments": TEXT}
OPTIONAL |= {"cut_by_cap": FLAG, "monthly_calls": REAL, "logged_calls": REAL, "replay_role": TEXT}
OPTIONAL |= {"server_queue_s": REAL, "logged_bill_estimated": FLAG, "left_out_routes": TEXT, "left_out_share": REAL}
TYPES = COLUMNS | OPTIONAL

# Empty, never NA, so that they group and search without special cases.
NEVER_NA = ("variant", "reasoning", "answer")
_SOURCE = "source_"


def source_names(names: Iterable[Any], taken: Collection[str] = TYPES) -> dict[str, str]:
    """The new name, `source_<name>`, of each of a user's columns that has a name of ours. One notice lists them."""
    names = list(dict.fromkeys(names))
    renamed = {}
    for name in names:
        if name in taken:
            new = _SOURCE + name
            while new in names:
                new = _SOURCE + new
            renamed[name] = new
    if renamed:
        changes = [f"{old!r} is now {new!r}" for old, new in renamed.items()]
        notify(f"The runs table uses some of your column names itself, so {listing(changes, limit=len(changes))}.")
    return renamed


def with_own_names(task: Mapping[str, Any]) -> dict[str, Any]:
    """A task's row for the user's own code and rubric: a renamed column is also under the name that they gave it."""
    row = dict(task)
    for name, value in task.items():
        if isinstance(name, str) and name.removeprefix(_SOURCE) in TYPES:
            row.setdefault(name.removeprefix(_SOURCE), value)
    return row


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which each column of ours has its type. One that holds something else is kept as `source_<name>`."""
    table = table.rename(columns=source_names(table.columns, misfits(table)))
    return table.assign(**{name: typed_column(name, table[name]) for name in TYPES if name in table})


def misfits(table: pd.DataFrame) -> list[str]:
    """The columns that a table can do without, and whose values cannot be what the name means here."""
    present = [name for name in (*OPTIONAL, "server", "thinking_budget") if name in table]
    return [name for name in present if not _fits(name, table[name].dropna())]


def usable_columns(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The named columns that the table has, without any that holds the user's own data under one of our names."""
    present = table[[name for name in names if name in table]]
    return present.drop(columns=misfits(present))


def _fits(name: str, values: "pd.Series[Any]") -> bool:
    if values.empty:
        return True
    if name == "transcript":
        return any(read_transcript(text) is not None for text in values)
    if TYPES[name] is TEXT:
        return values.dtype != object or all(map(pd.api.types.is_scalar, values))
    try:
        return bool(typed_column(name, values).between(0, np.inf, inclusive="left").all())
    except InputError:
        return False


def read_transcript(text: object) -> list[dict[str, Any]] | None:
    """The steps in a `transcript`, which is a JSON list with an object for each. None for any other value."""
    try:
        steps = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
    if not isinstance(steps, list):
        return None
    are_steps = all(isinstance(step, dict) and {"step", "status", "tool_calls"} <= step.keys() for step in steps)
    return steps if are_steps else None


def with_optional(runs: pd.DataFrame, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """A copy with each optional column that any of these rows has, after `score`. There is a row for each run."""
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(runs))
    for position, row in enumerate(rows):
        for name, value in row.items():
            columns[name][position] = value
    result = runs.drop(columns=list(columns), errors="ignore")
    names = [name for name in OPTIONAL if name in columns]
    for place, name in enumerate(names, list(result).index("score") + 1):
        result.insert(place, name, typed_column(name, pd.Series(columns[name], runs.index, dtype=object)))
    return result


def typed_column(name: str, values: "pd.Series[Any]") -> "pd.Series[Any]":
    dtype = TYPES[name]
    if dtype is EFFORT:
        levels = {spelling: parse_effort(spelling) for spelling in values.dropna().unique()}
        return values.astype(object).map(levels).astype(EFFORT)
    if dtype is TEXT:
        return values.astype(TEXT).fillna("") if name in NEVER_NA else values.astype(TEXT)
    try:
        if dtype == TIME:
            values = pd.to_datetime(values, utc=True, format="ISO8601")
        if dtype == FLAG:
            values = values.astype(TEXT).str.lower().replace({"true": "1", "false": "0"})
        if pd.api.types.is_string_dtype(values.dtype):
            values = values.astype(object).where(values.notna()).astype(float)
        return values.astype(dtype)
    except (TypeError, ValueError) as error:
        kind = {COUNT: "whole numbers", REAL: "numbers", TIME: "ISO 8601 times", FLAG: "True or False"}[dtype]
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


def texts(table: pd.DataFrame, name: str) -> list[str]:
    """A column as strings. Any other value is "", and so is every value of an absent column."""
    values = table[name].tolist() if name in table else [""] * len(table)
    return [value if isinstance(value, str) else "" for value in values]


def plain_rows(table: pd.DataFrame, *, header: bool = False) -> Iterator[list[Any]]:
    """Each row as Python values, with None for what is missing and times in ISO 8601."""
    if header:
        yield [str(name) for name in table.columns]
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False, name=None):
        yield [value.isoformat() if isinstance(value, date) else value for value in row]


def from_rows(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """A table of these rows. Our text columns never pass through a number type, which would turn 7 into "7.0"."""
    table = pd.DataFrame(list(rows), dtype=object)
    return table.assign(**{str(name): table[name].infer_objects() for name in table if name not in TYPES})


def in_order(names: Collection[str]) -> list[str]:
    """Our columns as a sweep has them, with the optional ones after `score`, and then the user's."""
    usual = list(COLUMNS)
    after_score = usual.index("score") + 1
    ours = [*usual[:after_score], *OPTIONAL, *usual[after_score:]]
    return [name for name in ours if name in names] + [name for name in names if name not in TYPES]
