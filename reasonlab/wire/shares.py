"""Split a reply's output tokens into reasoning and answer, and say how the split was got."""

from typing import NamedTuple

from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.wire.reply import Texts, Usage

# No tokenizer averages this many over a passage, so such a count cannot cover the text.
IMPOSSIBLE_BYTES_PER_TOKEN = 16
# Markers of the turn's start and end, which are billed but are not text.
FRAMING_TOKENS = 16


class Shares(NamedTuple):
    kind: str
    reasoning: int | None = None
    source: str | None = None


def split_output(usage: Usage, texts: Texts, tokenized: int | None = None) -> Shares:
    """`tokenized` is the length of the reasoning text by the model's own tokenizer, where there is one."""
    output, reported, kind = usage.output, usage.reasoning, texts.kind
    if output is None:
        return Shares(kind)
    output -= usage.aside
    reasoning_bytes, answer_bytes = len(texts.reasoning.encode()), len((texts.commentary + texts.answer).encode())

    # A count is doubted when it exceeds the output, or denies reasoning that plainly took place.
    if reported is not None and reported <= output and (reported or not (reasoning_bytes or usage.unitemised)):
        if not reported:
            return Shares("none", 0, "reported")
        shortened = kind == "full" and reported > reasoning_bytes + FRAMING_TOKENS
        return Shares("summary" if shortened else kind, reported, "reported")
    if usage.unitemised:
        return Shares(kind, usage.unitemised, "derived")
    if kind == "none":
        # A token is at least a byte, so output beyond the answer's length was spent out of sight.
        if output <= answer_bytes + FRAMING_TOKENS:
            return Shares(kind, 0, "derived")
        kind = "hidden"
    if kind == "full" and reasoning_bytes > IMPOSSIBLE_BYTES_PER_TOKEN * (output + 1):
        return Shares(kind)
    if not answer_bytes:
        return Shares(kind, output, "derived")
    if tokenized is not None:
        return Shares(kind, min(tokenized, output), "derived")

    answer = output * answer_bytes / (answer_bytes + reasoning_bytes)
    if kind != "full":
        answer = min(answer, answer_bytes / BYTES_PER_TOKEN)
    return Shares(kind, max(0, output - max(1, round(answer))), "estimated")
