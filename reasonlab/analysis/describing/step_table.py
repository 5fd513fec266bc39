"""One row per request."""

import json
from typing import Any

import pandas as pd

from reasonlab.analysis.samples.sample import require_columns
from reasonlab.errors import InputError
from reasonlab.runs.budgets import budget_column
from reasonlab.runs.setting import with_settings_apart
from reasonlab.runs.table import COUNT, EFFORT, REAL, TEXT, plain_rows, read_transcript, typed
from reasonlab.runs.transcript import STEP_FIELDS, Step, step_counts

_OF_THE_RUN = ("run_id", "task", "repeat", "model", "effort", "variant")
_OWN_TYPES: dict[str, Any] = {"step": COUNT, "step_effort": EFFORT, "prompt": TEXT}
_TOOL_TYPES: dict[str, Any] = {
    "tool_calls": COUNT,
    "tool_errors": COUNT,
    "tool_time_s": REAL,
    "tools": TEXT,
    "calls": TEXT,
}


def steps(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each request that the runs made. A run without tools or a solver is one step.

    Args:
        runs: A runs table, also after `save`, `load` or `concat`.

    Returns:
        The run's id, task and setting; `step`, counting from 1; the `step_effort` and `prompt` that it was asked with;
        its texts, tokens, time and cost; and its tool calls, as counts, as the names in `tools`, and as JSON in
        `calls`. `prompt` is NA for a step that only returned the results of tools.

    Example:
        rl.steps(rl.example("agent"))[["task", "effort", "step", "tools", "output_tokens"]]
    """
    require_columns(runs, "task", "model", "effort")
    runs = with_settings_apart(runs) if "variant" in runs else runs
    of_the_run = [name for name in (*_OF_THE_RUN, *budget_column(runs)) if name in runs]
    has_steps, rows = bool(step_counts(runs)), []
    for values in plain_rows(runs):
        run = dict(zip(runs.columns, values, strict=True))
        about_run = {name: run[name] for name in of_the_run}
        rows += [_row(step) | about_run for step in _steps_of(run, has_steps=has_steps)]
    columns = [*of_the_run, *_OWN_TYPES, *STEP_FIELDS, *_TOOL_TYPES]
    return typed(pd.DataFrame(rows, columns=columns, dtype=object)).astype(_OWN_TYPES | _TOOL_TYPES)


def _steps_of(run: dict[Any, Any], *, has_steps: bool) -> list[Step]:
    if (recorded := read_transcript(run.get("transcript"))) is not None:
        return recorded
    if has_steps and (run["steps"] or 0) > 1:
        raise InputError(f"A run of {run['task']!r} took several steps, but its transcript is missing or damaged.")
    if run.get("attempts") == 0:
        return []
    return [{"step": 1, "tool_calls": []} | {name: run.get(name) for name in ("effort", "prompt", *STEP_FIELDS)}]


def _row(step: Step) -> dict[str, Any]:
    calls = step["tool_calls"]
    return step | {
        "step_effort": step["effort"],
        "tool_calls": len(calls),
        "tool_errors": sum(call["is_error"] for call in calls),
        "tool_time_s": sum(call["seconds"] for call in calls),
        "tools": ", ".join(call["name"] for call in calls),
        "calls": json.dumps(calls, ensure_ascii=False),
    }
