"""What has arrived of one reply, in terms common to the three formats."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate
from secrets import token_hex
from typing import Any, NamedTuple

from reasonlab.inline_reasoning import split_reply, unwrapped, without_unfinished_marker
from reasonlab.redaction import well_formed
from reasonlab.request import Json, Message, ToolCall
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.wire.fault import Fault
from reasonlab.wire.usage import Usage

# No tokenizer averages this many over a passage, so such a count cannot cover the text.
IMPOSSIBLE_BYTES_PER_TOKEN = 16
# Markers of the turn's start and end, which are billed but are not text.
FRAMING_TOKENS = 16

_ENCRYPTED = re.compile(r"\[Some reasoning content is encrypted\]|__ENCRYPTED_REASONING__.*", re.DOTALL)
_VISIBLE = re.compile(r"\S")
_SHORTEST_COPY = 40  # characters. A shorter answer may well be the words that the thought ended on


@dataclass(slots=True)
class Deltas:
    """Text in pieces, each with the time at which it came."""

    pieces: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    def take_from(self, first_piece: int) -> str:
        """Remove the last pieces, and return their text."""
        text = "".join(self.pieces[first_piece:])
        del self.pieces[first_piece:], self.times[first_piece:]
        return text

    def first_visible(self, text: str, within: slice) -> float | None:
        visible = _VISIBLE.search(text, within.start, len(text) if within.stop is None else within.stop)
        return self.times[bisect_right(list(accumulate(map(len, self.pieces))), visible.start())] if visible else None


@dataclass(slots=True)
class Texts:
    reasoning: str
    answer: str
    kind: str
    first_token_s: float | None
    first_answer_s: float | None
    commentary: str = ""  # other visible output, calls to tools included
    template_thinks: bool = False  # the thought had only a closing marker, so the chat template opened it


@dataclass(slots=True)
class Reply:
    thoughts: Deltas = field(default_factory=Deltas)
    content: Deltas = field(default_factory=Deltas)
    commentary: Deltas = field(default_factory=Deltas)  # said to the user on the way to the answer
    usage: Usage = field(default_factory=Usage)
    turn: Message | None = None  # if it calls tools, or was paused
    logprobs: list[tuple[str, float]] = field(default_factory=list)  # of each token, where they were asked for
    served_model: str | None = None
    finish: str | None = None  # "stop", "length", "refusal", "pause", or "invalid" if the provider disowns it
    fault: Fault | None = None
    refusal: str = ""
    hidden: bool = False  # there was reasoning that cannot be read
    summarised: bool = False
    streamed: bool = False
    ended: bool = False  # the format's last event has come
    from_llama_cpp: bool = False
    working_s: float | None = None  # reading the prompt and writing the reply, by the server's own clock
    now: float = 0.0  # seconds since sending, as of the latest bytes
    last_text_s: float = 0.0
    length: int = 0

    def add(self, deltas: Deltas, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"text was expected, not {type(text).__name__}")
        deltas.times.append(self.now)  # first, since another thread may be reading
        deltas.pieces.append(text)
        self.last_text_s = self.now
        self.length += len(text)

    def texts(self, *, so_far: bool = False) -> Texts:
        """Reasoning and answer, told apart on the whole text so that chunk boundaries cannot matter."""
        raw_thoughts, content = "".join(self.thoughts.pieces), "".join(self.content.pieces)
        content = without_unfinished_marker(content) if so_far else content
        # Blanked, not cut, so that offsets still point at the right piece.
        readable = _ENCRYPTED.sub(lambda found: " " * len(found[0]), raw_thoughts)
        reasoning = _ENCRYPTED.sub("", raw_thoughts).strip()
        tagged, answer = split_reply(content, reasoning)
        answer = unwrapped(content, answer, str(self.served_model))
        if self.finish == "length" and _is_copy(content[answer].strip(), reasoning):
            answer = slice(0, 0)
        reasoning = reasoning or "\n\n".join(content[span].strip() for span in tagged).strip()

        first_token = first_answer = None
        if self.streamed:
            first_answer = self.content.first_visible(content, answer)
            starts = [self.thoughts.first_visible(readable, slice(0, None)), first_answer]
            starts += [self.content.first_visible(content, span) for span in tagged[:1]]
            first_token = min((start for start in starts if start is not None), default=None)
        calls = [f"{call.name} {call.arguments}" for call in self.turn.tool_calls] if self.turn else []
        return Texts(
            well_formed(reasoning),
            well_formed(content[answer].strip()),
            self._kind(reasoning, encrypted=readable != raw_thoughts),
            first_token,
            first_answer,
            well_formed("".join([*self.commentary.pieces, *calls]).strip()),
            template_thinks=bool(tagged and tagged[0].start == 0 and content[tagged[0]].strip()),
        )

    def _kind(self, reasoning: str, *, encrypted: bool) -> str:
        if not reasoning:
            return "hidden" if encrypted or self.hidden or self.usage.reasoning or self.usage.unitemised else "none"
        # From version 4 on, Claude returns only a summary, in the fields where others put the whole text.
        claude = re.search(r"claude(?!-3)", str(self.served_model), re.IGNORECASE)
        return "summary" if encrypted or self.hidden or self.summarised or claude else "full"


class ReplyReader(ABC):
    """Reads one format's events, or its whole body, into a Reply."""

    def __init__(self, reply: Reply, *, with_tools: bool) -> None:
        self.reply = reply
        self.with_tools = with_tools  # without them, no turn need be put together

    @abstractmethod
    def event(self, event: Json) -> None: ...

    @abstractmethod
    def whole(self, body: Json) -> None: ...

    @abstractmethod
    def turn(self) -> tuple[list[ToolCall], list[Json]]:
        """The calls to tools, and the whole turn as it must be sent back with their results."""

    def count_arguments(self, arguments: str) -> None:
        """Arguments are output too: they count against the reply's size limit, and show that it has not stalled."""
        self.reply.length += len(arguments)
        self.reply.last_text_s = self.reply.now


class Growing:
    """An object that arrives in pieces. Its texts are joined only at the end, which keeps a long stream linear."""

    def __init__(self, fields: Json | None = None) -> None:
        self.fields = dict(fields or {})
        self._pieces: dict[str, list[str]] = {}

    def extend(self, name: str, text: str) -> None:
        self._pieces.setdefault(name, [self.fields.get(name) or ""]).append(text)

    def whole(self) -> Json:
        return self.fields | {name: "".join(pieces) for name, pieces in self._pieces.items()}


def tool_call(call_id: Any, name: Any, arguments: str) -> ToolCall:
    # Mistral takes only ids of nine letters and digits. Gemini may stream "{}" before the real arguments.
    arguments = well_formed(arguments).strip().removeprefix("{}").strip()
    return ToolCall(str(call_id or f"c{token_hex(4)}"), well_formed(str(name or "")), arguments or "{}")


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


def text_in(value: Any) -> str:
    """The text of a field that servers send as a string, as a part, or as a list of either."""
    if isinstance(value, list):
        return "".join(map(text_in, value))
    if isinstance(value, dict):
        return text_in(value.get("text") or value.get("thinking") or value.get("content") or value.get("summary"))
    return value if isinstance(value, str) else ""


def _is_copy(answer: str, reasoning: str) -> bool:
    """Some servers fill an empty answer with the thought that was cut off, its start, or a note and its end."""
    if len(answer) < _SHORTEST_COPY:
        return answer == reasoning
    return reasoning.startswith(answer) or reasoning.endswith(answer[-_SHORTEST_COPY:])
