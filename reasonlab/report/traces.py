"""The sample of reasoning that a report shows."""

from typing import Any, NamedTuple

import pandas as pd

from reasonlab.display.wording import amount
from reasonlab.report.facts import Facts, names
from reasonlab.tasks.preview import clipped, prompt_html, readable

TRACES_SHOWN, TRACE_CHARACTERS = 4, 1200


class TracedTask(NamedTuple):
    prompt_html: str
    expected: str
    traces: list[dict[str, str]]


def traces(facts: Facts) -> TracedTask | None:
    """One task at several settings: the one on which the levels of a model differ most."""
    rows = facts.counted[(facts.counted["answer"] != "") | (facts.counted["reasoning"] != "")]
    if rows.empty:
        return None
    levels = rows.groupby("model")["effort"].nunique()
    model = facts.pick.model if facts.pick and levels.get(facts.pick.model, 0) > 1 else levels.idxmax()
    rows = rows[rows["model"] == model] if levels.max() > 1 else rows
    spread = rows.groupby("task")["score" if facts.scored else "output_tokens"].std().astype(float).fillna(0)
    shown = rows[rows["task"] == spread.idxmax()].drop_duplicates(["model", "effort", "variant"])
    shown = shown.sort_values(["model", "variant", "effort"])
    shown = pd.concat([shown.iloc[:-1].head(TRACES_SHOWN - 1), shown.tail(1)])
    prompt = shown["prompt"].fillna(shown["task"]).iloc[0]
    expected = shown["expected"].dropna()
    return TracedTask(
        prompt_html(prompt, shown["attachments"].iloc[0], characters=TRACE_CHARACTERS),
        clipped(readable(expected.iloc[0]), TRACE_CHARACTERS) if len(expected) else "",
        [_trace(name, row) for name, row in zip(names(shown), shown.to_dict("records"), strict=True)],
    )


def _trace(name: str, row: dict[Any, Any]) -> dict[str, str]:
    details = [
        "" if pd.isna(row["score"]) else {0: "wrong", 1: "right"}.get(row["score"], f"score {row['score']:.2f}"),
        "" if pd.isna(row["output_tokens"]) else amount(row["output_tokens"], "output_tokens"),
        "" if row["status"] == "ok" else row["status"],
    ]
    kind = "" if pd.isna(row["reasoning_kind"]) else row["reasoning_kind"]
    return {
        "name": name,
        "details": ", ".join(filter(None, details)),
        "heading": {"summary": "Summary of the reasoning", "hidden": "The reasoning was billed but not shown"}.get(
            kind, "Reasoning" if row["reasoning"] else "No reasoning"
        ),
        "reasoning": clipped(row["reasoning"], TRACE_CHARACTERS),
        "answer": clipped(readable(row["answer"]), TRACE_CHARACTERS),
    }
