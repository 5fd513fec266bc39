"""The cells that describe a reply: its texts, tokens and status."""

import re
from typing import NamedTuple

from reasonlab.storage.logs.run import Json

_THINK = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)
# Markers of the turn's start and end, which are billed but are not text.
_FRAMING_TOKENS = 16


class Texts(NamedTuple):
    reasoning: str = ""
    answer: str = ""
    kind: str | None = None


class Tokens(NamedTuple):
    """`input` includes `cached`. `output` may or may not include `reasoning`, which `total` shows."""

    input: int | None = None
    cached: int | None = None
    output: int | None = None
    reasoning: int | None = None
    total: int | None = None


def split_think_tags(text: str) -> Texts:
    if found := _THINK.match(text):
        return Texts(found[1].strip(), text[found.end() :].strip(), "full" if found[1].strip() else None)
    return Texts(answer=text.strip())


def reply_cells(texts: Texts, tokens: Tokens) -> Json:
    if not (tokens.input or tokens.output):  # both tools write zeros where a provider gave no usage
        tokens = Tokens()
    output, reasoning, source = _output_and_reasoning(tokens)
    if reasoning == 0 and texts.kind:  # the count denies reasoning that plainly took place
        reasoning = None
    return {
        "reasoning": texts.reasoning,
        "answer": texts.answer,
        "reasoning_kind": _kind(texts, reasoning),
        "input_tokens": tokens.input,
        "cached_tokens": tokens.cached,
        "output_tokens": output,
        "reasoning_tokens": reasoning,
        "answer_tokens": None if output is None or reasoning is None else output - reasoning,
        "tokens_source": None if reasoning is None else source,
    }


def status_of(finish: str | None, *, has_answer: bool) -> str:
    if finish in ("length", "max_tokens", "model_length"):
        return "truncated"
    if finish == "content_filter":
        return "refused"
    return "ok" if has_answer else "empty"


def _output_and_reasoning(tokens: Tokens) -> tuple[int | None, int | None, str]:
    """Gemini and xAI count reasoning beside the output, not in it."""
    output, reasoning = tokens.output, tokens.reasoning
    if output is None:
        return None, reasoning, "reported"
    gap = tokens.total - tokens.input - output if tokens.total and tokens.input is not None else 0
    if not reasoning and gap > 0:
        return output + gap, gap, "derived"
    if reasoning and (gap >= reasoning or reasoning > output):
        output += reasoning
    return output, reasoning, "reported"


def _kind(texts: Texts, reasoning_tokens: int | None) -> str | None:
    if reasoning_tokens is None:
        return texts.kind
    # A token is at least a byte, so a shorter text is not all of the reasoning.
    if texts.kind == "full" and reasoning_tokens > len(texts.reasoning.encode(errors="replace")) + _FRAMING_TOKENS:
        return "summary"
    return texts.kind or ("hidden" if reasoning_tokens else "none")
