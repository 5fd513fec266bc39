"""One run at one moment, as a card shows it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from reasonlab.display.wording import plural
from reasonlab.runs.replays import LOGGED
from reasonlab.runs.reviews import AGREED
from reasonlab.runs.table import NOT_REPLIED, read_transcript
from reasonlab.runs.transcript import Step
from reasonlab.tasks.preview import calls_text
from reasonlab.widgets.parts.transcript import transcript_html

Row = Mapping[str, Any]  # None for what is missing

HIDDEN = (
    "The model reasoned, and that is billed as output, but the provider keeps the text hidden. To read a trace, try "
    "another model, or leave out api=, stream= and schema=, which hide it on some providers."
)
_ABOUT_REASONING = {
    "hidden": HIDDEN,
    "summary": "The provider's summary. The whole trace is billed, but not returned.",
    "none": "The model answered without reasoning first.",
}
# For tables that give no reason of their own.
_ABOUT_STATUS = {
    "truncated": "The token limit was reached. Raise max_tokens or lower the effort.",
    "empty": "The model stopped without an answer. Try another level.",
    "refused": "The model or its filter refused. Reword the prompt.",
    "invalid": "The answer does not fit the schema, or holds a call to a tool that was not made.",
    "max_steps": "The run gave no answer within max_steps requests.",
    "error": "The call failed.",
    "unsupported": "The model has no such level.",
    "skipped": "The call was not made.",
}
_COST_SOURCES = {"assumed": "assumed price", "listed": "list price"}


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    key: Hashable = None  # the same for as long as it is the same run
    state: str = ""
    tone: str = "quiet"  # or live, good, warn, bad
    reasoning: str = ""
    answer: str = ""
    is_call: bool = False  # the answer is a line for each call to a tool
    about_reasoning: str = ""
    about_answer: str = ""
    seconds: float | None = None
    reasoning_tokens: float | None = None
    output_tokens: float | None = None
    final_tokens: float | None = None  # where a replay is heading
    cost_usd: float | None = None
    cost_note: str = ""
    split_estimated: bool = False
    growing: bool = False  # its tokens and cost are then estimates
    score: float | None = None
    steps: str = ""  # as HTML, in place of the reasoning
    about_steps: str = ""
    final_answer: str = ""  # as the grader read it
    remarks: tuple[str, ...] = ()
    setback: str = ""  # a later run that gave no answer
    badge: str = ""  # what sets it above the other runs on show

    @classmethod
    def of(cls, row: Row, key: Hashable) -> Self:
        status = row.get("status") or "ok"
        tone = "bad" if status == "error" else "warn"
        if status == "ok" and not row.get("error"):
            tone = "good"
        steps = _steps_in(row)
        answer = row.get("answer") or ""
        calls = calls_text(answer)
        return cls(
            key=key,
            state=_state(status, row),
            tone=tone,
            reasoning=row.get("reasoning") or "",
            answer=calls or answer,
            is_call=calls is not None,
            about_reasoning=_ABOUT_REASONING.get(row.get("reasoning_kind") or "", ""),
            about_answer=row.get("error") or _ABOUT_STATUS.get(status, ""),
            seconds=row.get("latency_s"),
            reasoning_tokens=row.get("reasoning_tokens"),
            output_tokens=row.get("output_tokens"),
            cost_usd=row.get("cost_usd"),
            cost_note=_cost_note(row),
            split_estimated=row.get("tokens_source") == "estimated",
            score=row.get("score"),
            steps=transcript_html(steps, prompt=row.get("prompt")),
            about_steps=_about_steps(steps),
            final_answer=str(row.get("final_answer") or ""),
            remarks=_remarks(row, steps),
        )


def phase(reasoning: str, answer: str) -> str:
    if answer:
        return "answering"
    return "thinking" if reasoning else "waiting"


def _state(status: str, row: Row) -> str:
    if row.get("cut_by_cap"):
        return "cut off by the cap"
    return "" if status == "ok" else status


def _remarks(row: Row, steps: list[Step]) -> tuple[str, ...]:
    attempts = row.get("attempts") or 0
    remarks = {
        plural(attempts, "attempt"): attempts > max(1, len(steps)),
        "timed in production, unlike a replay": row.get("replay_role") == LOGGED and row.get("latency_s") is not None,
        "score unchecked as all answers agree": row.get("reviewed_by") == AGREED,
    }
    return tuple(remark for remark, applies in remarks.items() if applies)


def _steps_in(row: Row) -> list[Step]:
    return read_transcript(row.get("transcript")) or []


def _about_steps(steps: list[Step]) -> str:
    calls = sum(len(step["tool_calls"]) for step in steps)
    return plural(len(steps), "request") + (f", {plural(calls, 'tool call')}" if calls else "")


def _cost_note(row: Row) -> str:
    if row.get("cost_usd") is not None:
        return _COST_SOURCES.get(row.get("cost_source") or "", "")
    if row.get("output_tokens") is not None:
        return "no price"
    unbilled = row.get("status") in NOT_REPLIED and row.get("retry_cost_usd") is not None
    return "cost unknown" if row.get("attempts") and not unbilled else ""
