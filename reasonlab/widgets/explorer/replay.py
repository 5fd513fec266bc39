"""A recorded run as it stood at a moment of its call."""

from collections.abc import Hashable
from dataclasses import replace

from reasonlab.runs.table import read_transcript
from reasonlab.runs.transcript import Step
from reasonlab.widgets.parts.snapshot import Row, Snapshot, phase
from reasonlab.widgets.parts.transcript import transcript_html

_UNFINISHED: Step = {"tool_calls": [], "error": None, "output_tokens": None, "latency_s": None, "cost_usd": None}


def replayed(row: Row, key: Hashable, seconds: float) -> Snapshot:
    """A row records when each text began and when the call ended. In between, text comes at an even pace."""
    whole = Snapshot.of(row, key)
    end = whole.seconds
    if end is None:
        return whole
    if seconds >= end:
        return replace(whole, state=f"replay · {whole.state or 'done'}")
    if steps := read_transcript(row.get("transcript")):
        return _agent_at(steps, row, key, seconds, end)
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


def _agent_at(steps: list[Step], row: Row, key: Hashable, seconds: float, end: float) -> Snapshot:
    """Each step takes its recorded time and then its tools', all stretched alike to fill the run's."""
    times = [(step["latency_s"] or 0, sum(call.get("seconds") or 0 for call in step["tool_calls"])) for step in steps]
    if not any(map(sum, times)):
        times = [(1, 0)] * len(steps)
    left = seconds / end * sum(map(sum, times))
    shown, state = [], "waiting"
    for step, (asking, running) in zip(steps, times, strict=True):
        if left < asking:
            thought, said = step["reasoning"] or "", step["answer"] or ""
            letters = round(left / asking * (len(thought) + len(said)))
            so_far = {"reasoning": thought[:letters], "answer": said[: max(letters - len(thought), 0)]}
            shown.append(step | so_far | _UNFINISHED)
            state = phase(**so_far)
            break
        if left < asking + running:
            calls = [call | {"result": "…", "is_error": False} for call in step["tool_calls"]]
            shown.append(step | {"tool_calls": calls})
            state = "running a tool"
            break
        shown.append(step)
        left -= asking + running
    return Snapshot(
        key=key,
        state=f"replay · {state}",
        tone="live",
        steps=transcript_html(shown, prompt=row.get("prompt")),
        seconds=seconds,
        final_tokens=row.get("output_tokens"),
        growing=True,
    )


def _known(time: float | None, otherwise: float) -> float:
    return otherwise if time is None else time


def _share(now: float, start: float, end: float) -> float:
    if now >= end:
        return 1.0
    return 0.0 if now <= start else (now - start) / (end - start)
