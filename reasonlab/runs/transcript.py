"""The `transcript` of a run that took several requests: a JSON list with an object for each."""

import json
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.runs.price import Price
from reasonlab.runs.spend import at_price
from reasonlab.runs.table import REPLIED, read_transcript, typed_column, usable_columns

Step = dict[str, Any]

# What a step records of its request, under the names of the runs table.
STEP_FIELDS = (
    "status",
    "error",
    "reasoning",
    "answer",
    "reasoning_kind",
    "input_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "output_tokens",
    "reasoning_tokens",
    "answer_tokens",
    "latency_s",
    "cost_usd",
    "retry_cost_usd",
)
COUNTS = {"steps": 1, "tool_calls": 0, "tool_errors": 0, "tool_time_s": 0.0}  # with their values for a plain run


def write_transcript(steps: list[Step]) -> str:
    return json.dumps(steps, ensure_ascii=False).encode(errors="replace").decode()


def transcript_at_price(text: Any, price: Price) -> Any:
    if (steps := read_transcript(text)) is None:
        return text
    for step in steps:
        step |= {name: None if np.isnan(usd) else float(usd) for name, usd in at_price(step, price).items()}
    return write_transcript(steps)


def cost_of_steps(text: Any) -> float:
    """Of those that replied. NaN if one's is unknown, or if there are none."""
    costs = [step.get("cost_usd") for step in read_transcript(text) or () if step["status"] in REPLIED]
    return float(np.array(costs, dtype=float).sum()) if costs else np.nan


def step_counts(runs: pd.DataFrame) -> list[str]:
    """The columns that count steps and tool calls, if the table has runs with tools or a solver."""
    counts = list(usable_columns(runs, COUNTS).columns)
    return counts if {"steps", "tool_calls"} <= set(counts) else []


def with_plain_runs_counted(runs: pd.DataFrame) -> pd.DataFrame:
    """Beside runs with steps, a plain run is one step with no tool call."""
    counts = step_counts(runs)
    if not counts:
        return runs
    is_plain = runs["steps"].isna() & runs["status"].isin(REPLIED)
    return runs.assign(**{name: typed_column(name, runs[name]).mask(is_plain, COUNTS[name]) for name in counts})
