"""One row for all the steps of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.runs.transcript import STEP_FIELDS, write_transcript
from reasonlab.wire.tools import ToolResult

Number = TypeVar("Number", int, float)

_SUMMED = (
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "reasoning_tokens",
    "answer_tokens",
    "latency_s",
    "cost_usd",
)
# A total is only as good as its worst part, which comes first here.
_SOURCES = {"tokens_source": ("estimated", "derived", "reported"), "cost_source": ("assumed", "listed", "reported")}


@dataclass(eq=False)
class Step:
    call: Call
    results: list[ToolResult] = field(default_factory=list)


def total_of(steps: Sequence[Step], status: str, error: str | None, answer: str) -> Outcome:
    steps = [step for step in steps if step.call.outcome and step.call.outcome.attempts]
    outcomes = [step.call.outcome for step in steps if step.call.outcome]
    answered = [outcome for outcome in outcomes if outcome.counted]
    total = Outcome(status, error, answer=answer, attempts=sum(outcome.attempts for outcome in outcomes))
    total.retry_cost_usd = _sum(each.retry_cost_usd if each.counted else each.paid for each in outcomes)
    total.started_at = min((outcome.started_at for outcome in outcomes if outcome.started_at), default=None)
    if answered or total.counted:  # a solver that asked nothing has cost nothing
        for name in _SUMMED:
            setattr(total, name, _sum(getattr(outcome, name) for outcome in answered))
    if answered:
        _describe(total, answered)
    transcript = [_recorded(number, step) for number, step in enumerate(steps, 1)]
    calls = [call for step in transcript for call in step["tool_calls"]]
    total.about_steps = {
        "steps": len(steps),
        "tool_calls": len(calls),
        "tool_errors": sum(call["is_error"] for call in calls),
        "tool_time_s": float(sum(call["seconds"] for call in calls)),
        "transcript": write_transcript(transcript),
    }
    return total


def _describe(total: Outcome, answered: list[Outcome]) -> None:
    total.served_model, total.rates = answered[-1].served_model, answered[-1].rates
    total.reasoning = "\n\n".join(outcome.reasoning for outcome in answered if outcome.reasoning)
    kinds = {outcome.reasoning_kind for outcome in answered} - {"none"}
    total.reasoning_kind = "summary" if len(kinds) > 1 else next(iter(kinds), "none")
    for name, worst_first in _SOURCES.items():
        sources = {getattr(outcome, name) for outcome in answered}
        setattr(total, name, None if None in sources else min(sources, key=worst_first.index))
    if len(answered) == 1:  # over several requests there is no one time at which thinking gave way to the answer
        total.first_token_s, total.first_answer_s = answered[0].first_token_s, answered[0].first_answer_s


def _sum(values: Iterable[Number | None]) -> Number | None:
    """None if any part is unknown."""
    parts = list(values)
    return None if None in parts else sum(part for part in parts if part is not None)


def _recorded(number: int, step: Step) -> dict[str, Any]:
    call, outcome = step.call, step.call.outcome
    assert outcome is not None
    asked = {"step": number, "effort": call.route.effort, "prompt": None if call.task.tool_turns else call.task.prompt}
    tool_calls = []
    for position, tool_call in enumerate(outcome.turn.calls if outcome.turn else ()):
        result = step.results[position] if step.results else None  # none if the run ended first
        tool_calls.append(
            {
                "name": tool_call.name,
                "arguments": tool_call.arguments,
                "result": result.text if result else None,
                "is_error": result.is_error if result else False,
                "seconds": result.seconds if result else 0.0,
            }
        )
    return asked | {name: getattr(outcome, name) for name in STEP_FIELDS} | {"tool_calls": tool_calls}
