"""The model calls in an Inspect sample's events: those that solved the task, and those that graded it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reasonlab.storage.logs.reply import Texts, split_think_tags
from reasonlab.storage.logs.run import Json, amount, as_text

_ATTACHMENT = "attachment://"


class Calls(NamedTuple):
    solving: list[Json]
    grading: list[Json]
    tools: dict[str, Json]  # by the id of the tool call


def calls_in(sample: Json) -> Calls:
    """A grader is often the very model under test, so a call is told by where it was made."""
    calls, scoring_spans, in_scoring_step = Calls([], [], {}), set(), False
    for event in _all_events(sample):
        kind = event.get("event")
        is_scorer = event.get("type") in ("scorer", "scorers", "scanner", "scanners")
        if kind == "span_begin" and (is_scorer or event.get("parent_id") in scoring_spans):
            scoring_spans.add(event["id"])
        elif kind == "step" and is_scorer:  # logs from before spans
            in_scoring_step = event.get("action") == "begin"
        elif kind == "tool":
            calls.tools[event["id"]] = event
        elif kind == "model":
            is_grading = in_scoring_step or event.get("span_id") in scoring_spans or event.get("role") == "grader"
            (calls.grading if is_grading else calls.solving).append(event)
    return calls


def seconds_of(call: Json) -> float | None:
    """Of the attempt that succeeded. A reply from Inspect's own cache took none."""
    if call.get("cache") == "read":
        return None
    seconds: float | None = amount(call["output"].get("time", call.get("working_time")))
    return seconds


def choice_of(output: Json) -> Json:
    choices: list[Json] = output.get("choices") or [{"message": {}}]
    return choices[0]


def texts_of(message: Json, sample: Json) -> Texts:
    content = message.get("content") or ""
    if isinstance(content, str):
        return split_think_tags(resolved(content, sample))
    answer = "\n".join(resolved(part["text"], sample) for part in content if part.get("type") == "text")
    thoughts = [_thought(part, sample) for part in content if part.get("type") == "reasoning"]
    return joined(thoughts, answer.strip()) if thoughts else split_think_tags(answer)


def joined(parts: list[Texts], answer: str) -> Texts:
    """Reasoning is `full` only if every part of it is."""
    kinds = {part.kind for part in parts} - {None}
    kind = "summary" if len(kinds) > 1 else next(iter(kinds), None)
    return Texts("\n\n".join(part.reasoning for part in parts if part.reasoning), answer, kind)


def resolved(value: Any, sample: Json) -> str:
    """Inspect keeps a long text once, and refers to it."""
    text = as_text(value)
    if text.startswith(_ATTACHMENT):
        return as_text((sample.get("attachments") or {}).get(text.removeprefix(_ATTACHMENT), text))
    return text


def _thought(part: Json, sample: Json) -> Texts:
    text, summary = (resolved(part.get(name), sample).strip() for name in ("reasoning", "summary"))
    if text and not part.get("redacted"):
        return Texts(text, kind="full")
    if summary:
        return Texts(summary, kind="summary")
    return Texts(kind="hidden" if part.get("redacted") or part.get("signature") else None)


def _all_events(parent: Json) -> Iterator[Json]:
    """Older logs nest the events of a tool or a subtask inside it."""
    for event in parent.get("events") or ():
        yield event
        yield from _all_events(event)
