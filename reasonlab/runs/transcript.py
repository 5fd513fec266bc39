"""The `transcript` of a run that took several requests: a JSON list with an object for each."""

import json
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.runs.price import Price
from reasonlab.runs.spend import at_price
from reasonlab.runs.table import REPLIED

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
    "output_tokens",
    "reasoning_tokens",
    "answer_tokens",
    "latency_s",
    "cost_usd",
    "retry_cost_usd",
)
COUNTS = {"steps": 1, "tool_calls": 0, "tool_errors": 0, "tool_time_s": 0.0}  # with their values for a plain run
_OPENINGS = ('[{"step": 1,', "[]")


def write_transcript(steps: list[Step]) -> str:
    return json.dumps(steps, ensure_ascii=False).encode(errors="replace").decode()


def read_transcript(text: object) -> list[Step] | None:
    """None for anything but a transcript of ours."""
    if not (isinstance(text, str) and text.startswith(_OPENINGS)):
        return None
    try:
        steps: list[Step] = json.loads(text)
    except ValueError:
        return None
    return steps


def transcript_at_price(text: Any, price: Price) -> Any:
    if (steps := read_transcript(text)) is None:
        return text
    for step in steps:
        step |= {name: None if np.isnan(usd) else float(usd) for name, usd in at_price(step, price).items()}
    return write_transcript(steps)


def step_columns(runs: pd.DataFrame) -> dict[str, str]:
    """What `transcript` and the counts are called in this table; empty if it has none of ours."""
    names = {}
    for name in ("transcript", *COUNTS):
        # Ours gets a _ for as long as a user's column has its name.
        if spellings := [each for each in runs.columns if isinstance(each, str) and each.rstrip("_") == name]:
            names[name] = max(spellings, key=len)
    counts = {
        name: names[name] for name in COUNTS if name in names and pd.api.types.is_numeric_dtype(runs[names[name]])
    }
    if not {"steps", "tool_calls"} <= counts.keys():
        counts = {}
    transcripts = runs[names["transcript"]].dropna() if "transcript" in names else ()
    if any(isinstance(each, str) and each.startswith(_OPENINGS[0]) for each in transcripts):
        return counts | {"transcript": names["transcript"]}
    return counts


def with_plain_runs_counted(runs: pd.DataFrame) -> pd.DataFrame:
    """Beside runs with steps, a plain run is one step with no tool call."""
    names = step_columns(runs)
    if "steps" not in names:
        return runs
    is_plain = runs[names["steps"]].isna() & runs["status"].isin(REPLIED)
    return runs.assign(
        **{names[name]: runs[names[name]].mask(is_plain, COUNTS[name]) for name in COUNTS if name in names}
    )
