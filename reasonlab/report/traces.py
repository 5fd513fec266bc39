"""The sample of reasoning that a report shows."""

from typing import Any, NamedTuple

import pandas as pd

from reasonlab.display.wording import amount, plural
from reasonlab.report.facts import Facts, names
from reasonlab.runs.setting import effort_names
from reasonlab.runs.table import read_transcript
from reasonlab.tasks.preview import clipped, prompt_html, readable

TRACES_SHOWN, TRACE_CHARACTERS = 4, 1200
STEPS_SHOWN, STEP_CHARACTERS = 6, 400


class TracedTask(NamedTuple):
    prompt_html: str
    expected: str
    traces: list[dict[str, Any]]


def traces(facts: Facts) -> TracedTask | None:
    """One task at several settings: the one on which the levels of a model differ most."""
    rows = facts.counted[(facts.counted["answer"] != "") | (facts.counted["reasoning"] != "")]
    if rows.empty:
        return None
    rows = rows.assign(depth_name=effort_names(rows))
    levels = rows.groupby("model")["depth_name"].nunique()
    model = facts.pick.model if facts.pick and levels.get(facts.pick.model, 0) > 1 else levels.idxmax()
    rows = rows[rows["model"] == model] if levels.max() > 1 else rows
    spread = rows.groupby("task")["score" if facts.scored else "output_tokens"].std().astype(float).fillna(0)
    shown = rows[rows["task"] == spread.idxmax()].drop_duplicates(["model", "depth_name", "variant"])
    shown = shown.sort_values(["model", "variant", "depth_name"])
    shown = pd.concat([shown.iloc[:-1].head(TRACES_SHOWN - 1), shown.tail(1)])
    prompt = shown["prompt"].fillna(shown["task"]).iloc[0]
    expected = shown["expected"].dropna()
    return TracedTask(
        prompt_html(prompt, shown["attachments"].iloc[0], characters=TRACE_CHARACTERS),
        clipped(readable(expected.iloc[0]), TRACE_CHARACTERS) if len(expected) else "",
        [_trace(name, row) for name, row in zip(names(shown), shown.to_dict("records"), strict=True)],
    )


def _trace(name: str, row: dict[Any, Any]) -> dict[str, Any]:
    details = [
        "" if pd.isna(row["score"]) else {0: "wrong", 1: "right"}.get(row["score"], f"score {row['score']:.2f}"),
        "" if pd.isna(row["output_tokens"]) else amount(row["output_tokens"], "output_tokens"),
        "" if row["status"] == "ok" else row["status"],
    ]
    transcript = read_transcript(row["transcript"])
    return {
        "name": name,
        "details": ", ".join(filter(None, details)),
        "steps": _steps(transcript) if transcript else [_reasoning(row, TRACE_CHARACTERS)],
        "answer": clipped(readable(row["answer"]), TRACE_CHARACTERS),
    }


def _steps(transcript: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """A heading and a text for each step's reasoning, and for each of its tool calls."""
    shown = []
    for step in transcript[:STEPS_SHOWN]:
        heading, reasoning = _reasoning(step, STEP_CHARACTERS)
        shown.append((f"Step {step['step']}: {heading.lower()}", reasoning))
        for call in step["tool_calls"][:STEPS_SHOWN]:
            asked, result = (clipped(str(call.get(name)), STEP_CHARACTERS) for name in ("arguments", "result"))
            failed = ", which failed" if call.get("is_error") else ""
            shown.append((f"Step {step['step']}: tool call{failed}", f"{call.get('name')}({asked})\n→ {result}"))
    if len(transcript) > STEPS_SHOWN:
        shown.append((f"Not shown: {plural(len(transcript) - STEPS_SHOWN, 'more step')}", ""))
    return shown


def _reasoning(run: dict[Any, Any], characters: int) -> tuple[str, str]:
    text = run.get("reasoning") or ""
    withheld = {"summary": "Summary of the reasoning", "hidden": "The reasoning was billed but not shown"}
    return withheld.get(str(run.get("reasoning_kind")), "Reasoning" if text else "No reasoning"), clipped(
        text, characters
    )
