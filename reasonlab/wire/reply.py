"""What has arrived of one reply, in terms common to the three formats."""

import json
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from reasonlab.wire.fault import Fault
from reasonlab.wire.inline import split_reply, unwrapped, without_unfinished_marker
from reasonlab.wire.tools import Turn

Event = dict[str, Any]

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
class Usage:
    input: int | None = None  # cached tokens included
    cached: int | None = None
    cache_written: int | None = None
    output: int | None = None  # reasoning included
    reasoning: int | None = None
    unitemised: int = 0  # output that only the total reveals
    cost: float | None = None
    written_for_hour: int | None = None  # the share of cache_written that is kept for an hour, at a higher rate
    tier: str | None = None  # the service tier that served the call, such as "flex"
    # The passes that the call took, each billed apart. The counts above are their sums.
    iterations: tuple["Usage", ...] = ()
    model: str | None = None  # of an iteration that another model may have run, at its own price
    aside: int = 0  # output of passes that wrote neither the reasoning nor the answer, such as a compaction


@dataclass(frozen=True, slots=True)
class Texts:
    reasoning: str
    answer: str
    kind: str
    first_token_s: float | None
    first_answer_s: float | None
    commentary: str = ""  # other visible output, calls to tools included


@dataclass(slots=True)
class Reply:
    thoughts: Deltas = field(default_factory=Deltas)
    content: Deltas = field(default_factory=Deltas)
    commentary: Deltas = field(default_factory=Deltas)  # said to the user on the way to the answer
    usage: Usage = field(default_factory=Usage)
    turn: Turn | None = None  # if it calls tools
    logprobs: list[tuple[str, float]] = field(default_factory=list)  # of each token, where they were asked for
    served_model: str | None = None
    finish: str | None = None  # "stop", "length" or "refusal"
    fault: Fault | None = None
    refusal: str = ""
    hidden: bool = False  # there was reasoning that cannot be read
    summarised: bool = False
    streamed: bool = False
    ended: bool = False  # the format's last event has come
    from_llama_cpp: bool = False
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

        first_answer = self.content.first_visible(content, answer)
        starts = [self.thoughts.first_visible(readable, slice(0, None)), first_answer]
        starts += [self.content.first_visible(content, span) for span in tagged[:1]]
        first_token = min((start for start in starts if start is not None), default=None)
        calls = [json.dumps(call[1:], ensure_ascii=False) for call in self.turn.calls] if self.turn else []
        return Texts(
            _well_formed(reasoning),
            _well_formed(content[answer].strip()),
            self._kind(reasoning, encrypted=readable != raw_thoughts),
            first_token if self.streamed else None,
            first_answer if self.streamed else None,
            _well_formed("".join([*self.commentary.pieces, *calls]).strip()),
        )

    def _kind(self, reasoning: str, *, encrypted: bool) -> str:
        if not reasoning:
            return "hidden" if encrypted or self.hidden or self.usage.reasoning or self.usage.unitemised else "none"
        # From version 4 on, Claude returns only a summary, in the fields where others put the whole text.
        claude = re.search(r"claude(?!-3)", str(self.served_model), re.IGNORECASE)
        return "summary" if encrypted or self.hidden or self.summarised or claude else "full"


def count(value: Any) -> int | None:
    """A token count, or None for anything that is not one."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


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


def _well_formed(text: str) -> str:
    """JSON may split a surrogate pair over two deltas, or leave half of one, which no file would take."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
