"""Tables for a terminal."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

import reasonlab as rl
from reasonlab.display.wording import percent
from reasonlab.redaction import printable
from reasonlab.runs.setting import effort_names
from reasonlab.tasks.preview import readable

ROWS_SHOWN = 40
ANSWER_CHARACTERS = 140
FINAL_ANSWER_CHARACTERS = 30
PIPED_WIDTH = 130
LONGEST_WORD = 12  # that a column of long texts keeps whole
_LONG_TEXTS = ("efforts", "task", "read as", "answer")
_WORDS = ("model", "effort", "source", *_LONG_TEXTS)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def runs_table(runs: pd.DataFrame) -> None:
    if len(runs) > ROWS_SHOWN:
        return _summary_table(rl.summarize(runs))
    estimated = runs["tokens_source"].eq("estimated").fillna(False).map({True: "~", False: ""})
    about_reasoning = [mark + cell for mark, cell in zip(estimated, cells(runs["reasoning_tokens"]), strict=True)]
    print_table(
        {
            "task": list(runs["task"]) if runs["task"].nunique() > 1 else [],
            "model": list(runs["model"]),
            "effort": list(effort_names(runs)),
            "reasoning\ntokens": about_reasoning,
            "output\ntokens": cells(runs["output_tokens"]),
            "seconds": cells(runs["latency_s"], "{:.1f}".format),
            "USD": cells(runs["cost_usd"], "{:.5f}".format),
            "score": cells(runs["score"], "{:.2g}".format),
            "read as": cells(runs.get("final_answer", pd.Series()), _shortened),
            "answer": [_answer(*row) for row in zip(runs["status"], runs["answer"], strict=True)],
        }
    )
    if estimated.any():
        print("~ estimated from the length of the text")
    return None


def models_table(listed: pd.DataFrame) -> None:
    print_table(
        {
            "model": list(listed["model"]),
            "efforts": [" ".join(levels) if levels else "not known" for levels in listed["efforts"]],
            "USD per\nM input": cells(listed["input_price"], "{:.4g}".format),
            "USD per\nM output": cells(listed["output_price"], "{:.4g}".format),
            "output\nlimit": cells(listed["output_limit"]),
            "source": list(listed["source"]),
        }
    )


def _summary_table(summary: pd.DataFrame) -> None:
    scores = summary[["score", "score_low", "score_high"]].itertuples(index=False)
    has_failures = summary["failure_rate"] > 0
    print_table(
        {
            "model": list(summary["model"]),
            "effort": list(effort_names(summary)),
            "runs": cells(summary["n"]),
            "mean reasoning\ntokens": cells(summary["reasoning_tokens"]),
            "mean output\ntokens": cells(summary["output_tokens"]),
            "median\nseconds": cells(summary["latency_median_s"], "{:.1f}".format),
            "mean\nUSD": cells(summary["cost_usd"], "{:.5f}".format),
            "score\n(95% range)": [
                "" if pd.isna(score) else f"{percent(score)} ({low:.0%}-{high:.0%})" for score, low, high in scores
            ],
            "failed": cells(summary["failure_rate"].where(has_failures), percent),
            "score with\nfailures": cells(summary["score_with_failures"].where(has_failures), percent),
            "truncated": cells(summary["truncated_rate"], percent),
        }
    )
    for note in dict.fromkeys(each for notes in summary["note"] for each in notes.split("; ") if each):
        print(f"Note: {note}.")


def _answer(status: str, answer: str) -> str:
    """Its start and its end, where conclusions stand."""
    text, half = " ".join(readable(answer).split()), ANSWER_CHARACTERS // 2
    text = text if len(text) <= ANSWER_CHARACTERS + 5 else f"{text[:half]} … {text[-half:]}"
    return text if status == "ok" else f"[{status}] {text}"


def _shortened(final_answer: str) -> str:
    final_answer = readable(final_answer)
    if len(final_answer) <= FINAL_ANSWER_CHARACTERS:
        return final_answer
    return f"{final_answer[:FINAL_ANSWER_CHARACTERS]}…"


def cells(values: "pd.Series[Any]", show: Callable[[Any], str] = "{:,.0f}".format) -> list[str]:
    return ["" if pd.isna(value) else show(value) for value in values]


def print_table(columns: dict[str, list[str]], words: Sequence[str] = ()) -> None:
    """Columns of `words` are set to the left, and may wrap between words. An empty column is left out."""
    filled = {name: [printable(cell or "-") for cell in column] for name, column in columns.items() if any(column)}
    table, least_width = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True), 0
    for name, column in filled.items():
        wraps = name in (*_LONG_TEXTS, *words)
        pieces = [piece for text in (name, *column) for piece in text.split(None if wraps else "\n")]
        width = max(map(cell_len, pieces))
        if name in _LONG_TEXTS:
            width = min(width, LONGEST_WORD)
        justify: JustifyMethod = "left" if name in (*_WORDS, *words) else "right"
        table.add_column(name, justify=justify, overflow="fold", no_wrap=not wraps, min_width=width)
        least_width += width + 2
    for row in zip(*filled.values(), strict=True):
        table.add_row(*map(Text, row))
    # A table that cannot fit runs past the edge. Squeezed, it would lose digits and break names.
    room = Console().width if sys.stdout.isatty() else PIPED_WIDTH
    Console(width=max(room, least_width)).print(table, crop=False)
