"""A run's reasoning as a trace that can be cut, and the table of probes that comes of cutting it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import pandas as pd

from reasonlab.runs.table import plain_rows
from reasonlab.runs.transcript import step_counts

# Without it a model that is cut off goes on thinking in its answer.
BUDGET_MESSAGE = "\nI am out of time and must give the final answer now.\n"
BYTES_PER_TOKEN = 4

_UNREADABLE = {
    "summary": "the provider returned a summary, and not the reasoning itself",
    "hidden": "the provider keeps the reasoning hidden",
}


class Trace(NamedTuple):
    text: str  # less the message that ends a thinking budget
    tokens: int  # as near as the run's own counts tell
    is_complete: bool  # the model ended it, and no limit did

    @classmethod
    def of(cls, run: Mapping[str, Any]) -> Self:
        whole = str(run["reasoning"]).strip()
        text = whole.removesuffix(BUDGET_MESSAGE.rstrip())
        counted = run.get("reasoning_tokens") or len(whole.encode()) / BYTES_PER_TOKEN
        budget = run.get("thinking_budget")
        if budget and (text != whole or counted >= budget):
            return cls(text, budget, is_complete=False)
        never_answered = run.get("status") == "truncated" and not run.get("answer")
        return cls(text, max(1, round(counted * len(text) / len(whole))), text == whole and not never_answered)


def runs_that_reasoned(runs: pd.DataFrame) -> list[tuple[dict[str, Any], str | None]]:
    """Each such run, with the reason why its trace cannot be read, if it cannot."""
    has_steps = bool(step_counts(runs))
    found: list[tuple[dict[str, Any], str | None]] = []
    for values in plain_rows(runs):
        run = dict(zip(runs.columns, values, strict=True))
        if has_steps and (run["steps"] or 1) > 1:
            found.append((run, "a run with tools or a solver has several traces"))
        elif run.get("reasoning_kind") in _UNREADABLE:
            found.append((run, _UNREADABLE[run["reasoning_kind"]]))
        elif str(run["reasoning"] or "").strip():
            found.append((run, None))
    return found


def are_probes(table: pd.DataFrame) -> bool:
    return {"run_id", "cut_tokens", "cut_chars"} <= set(table.columns)
