"""A recorded run as it stood at a moment of its call."""

from collections.abc import Hashable
from dataclasses import replace

from reasonlab.widgets.parts.snapshot import Row, Snapshot, phase


def replayed(row: Row, key: Hashable, seconds: float) -> Snapshot:
    """A row records when each text began and when the call ended. In between, text comes at an even pace."""
    whole = Snapshot.of(row, key)
    end = whole.seconds
    if end is None:
        return whole
    if seconds >= end:
        return replace(whole, state=f"replay · {whole.state or 'done'}")
    answer_began = _known(row.get("first_answer_s"), end)
    thought = _share(seconds, _known(row.get("first_token_s"), end), answer_began)
    answered = _share(seconds, answer_began, end)
    reasoning = whole.reasoning[: round(thought * len(whole.reasoning))]
    answer = whole.answer[: round(answered * len(whole.answer))]
    shown = Snapshot(
        key=key,
        state=f"replay · {phase(reasoning, answer)}",
        tone="live",
        reasoning=reasoning,
        answer=answer,
        is_call=whole.is_call,
        about_reasoning=whole.about_reasoning,
        seconds=seconds,
        final_tokens=whole.output_tokens,
        growing=True,
    )
    if whole.reasoning_tokens is None or whole.output_tokens is None or not (reasoning or answer):
        return shown
    spent_thinking = thought * whole.reasoning_tokens
    spent_answering = answered * (whole.output_tokens - whole.reasoning_tokens)
    return replace(shown, reasoning_tokens=spent_thinking, output_tokens=spent_thinking + spent_answering)


def _known(time: float | None, otherwise: float) -> float:
    return otherwise if time is None else time


def _share(now: float, start: float, end: float) -> float:
    if now >= end:
        return 1.0
    return 0.0 if now <= start else (now - start) / (end - start)
