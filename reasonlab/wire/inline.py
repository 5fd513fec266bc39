"""Find the reasoning inside an answer's text, and leave whole an answer that only talks about markers."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from reasonlab.wire.markers import ANSWER_END, ANSWER_START, ANSWER_TAGS, MARKERS, Marker

_LONGEST_MARKER = 64
_SPACE = re.compile(r"\s*")
_UNFINISHED = re.compile(r"(?:<\|(?:start|channel|open|close)\|?>\w*)*(?:[<\[◁][\w/|:]*)?\Z")

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_OPEN_QUOTE = re.compile(r"""(?:^|[\s(\[{:,=])(\*\*|["'`“‘「])\Z""")
_CLOSING_QUOTES = {"“": "”", "‘": "’", "「": "」"}
_SENTENCE_SO_FAR = re.compile(r"(?:\w[,:]? | \()\Z")
_SENTENCE_GOES_ON = re.compile(r" \(?[a-z]+[ .,)]|[.,;:?!](?:\s|\Z)|\)|\Z")
_AS_SUBJECT = re.compile(r" (?:and|or|is|tags?|tokens?|marks|opens|starts|begins) ")


def split_reply(text: str, reasoning: str = "") -> tuple[list[slice], slice]:
    """Where the thoughts and the answer lie in `text`. `reasoning` is what came in a field of its own.

    An opening marker counts only before the answer starts.
    """
    marked = _MarkedText(text)
    thoughts: list[slice] = []
    position = 0
    lone = None if marked.thought_at(0) else marked.lone_closing()
    # A server that took the reasoning out has left only an answer, unless it sent the thought in both places.
    if lone and (not reasoning or text[: lone.start()].strip() in ("", reasoning)):
        thoughts, position = [slice(0, lone.start())], lone.end()
    while found := marked.thought_at(position):
        thought, position = found
        thoughts.append(thought)
    if start := ANSWER_START.match(text, position):
        position = start.end()
    return thoughts, slice(position, marked.answer_end(position) if position else len(text))


def unwrapped(text: str, answer: slice, model: str) -> slice:
    """The answer, less the tags that this model puts around one that follows a thought."""
    for family, tag in ANSWER_TAGS.items():
        if answer.start and family in model.lower():
            opening = re.compile(rf"\s*<{tag}>").match(text, answer.start, answer.stop)
            if opening:
                closing = text.rfind(f"</{tag}>", opening.end(), answer.stop)
                is_closed = closing >= 0 and not text[closing + len(f"</{tag}>") : answer.stop].strip()
                return slice(opening.end(), closing if is_closed else answer.stop)
    return answer


def without_unfinished_marker(text: str) -> str:
    """The text so far, less an ending that may yet become a marker."""
    unfinished = _UNFINISHED.search(text, max(0, len(text) - _LONGEST_MARKER))
    return text[: unfinished.start()] if unfinished else text


class _MarkedText:
    def __init__(self, text: str) -> None:
        self.text = text
        self._only_mentioned: set[Marker] = set()  # remembered, so that no stretch is searched twice

    def thought_at(self, position: int) -> tuple[slice, int] | None:
        """The thought that opens here, and where the text goes on after it."""
        text = self.text
        if space := _SPACE.match(text, position):
            position = space.end()
        for marker in MARKERS:
            opening = marker.opening.match(text, position)
            if not opening or _AS_SUBJECT.match(text, opening.end()):
                continue
            if closing := self._closing(marker, opening.end()):
                return slice(opening.end(), closing.start()), closing.end()
            if marker.opens_alone:
                return slice(opening.end(), len(text)), len(text)
        return None

    def lone_closing(self) -> re.Match[str] | None:
        """The first closing marker that nothing opened."""
        closings = []
        for marker in MARKERS:
            if not marker.closes_alone:
                continue
            meant = (found for found in self._unquoted(marker.closing) if not self._is_mention(found))
            closing = next(meant, None)
            if closing and not self._was_opened(marker, closing):
                closings.append(closing)
        return min(closings, key=lambda closing: closing.start(), default=None)

    def answer_end(self, start: int) -> int:
        """Where the special tokens after the answer begin."""
        end = len(self.text)
        while found := ANSWER_END.search(self.text, max(start, end - _LONGEST_MARKER), end):
            if self._is_in_sentence(found):
                break
            end = found.start()
        return end

    def _closing(self, marker: Marker, position: int) -> re.Match[str] | None:
        """A thought may talk about its own closing marker. If all read like mentions, the first must be meant."""
        first = None
        for found in self._unquoted(marker.closing, position):
            if marker in self._only_mentioned or not self._is_in_sentence(found):
                return found
            first = first or found
        self._only_mentioned.add(marker)
        return first

    def _was_opened(self, marker: Marker, closing: re.Match[str]) -> bool:
        name = closing[0].removeprefix("</").removesuffix(">")
        if self.text.find(f"<{name} ", 0, closing.start()) >= 0:  # XML, with attributes
            return True
        starts_line = self.text.endswith("\n", 0, closing.start())
        for opening in self._unquoted(marker.opening):
            if opening.start() > closing.start():
                break
            if not (starts_line and self._is_mention(opening)):
                return True
        return False

    def _unquoted(self, pattern: re.Pattern[str], position: int = 0) -> Iterator[re.Match[str]]:
        """A marker in quotes of its own is being talked about. One that follows the end of a quotation is not."""
        for found in pattern.finditer(self.text, position):
            quote = _OPEN_QUOTE.search(self.text, max(0, found.start() - 3), found.start())
            if not (quote and self.text.startswith(_CLOSING_QUOTES.get(quote[1], quote[1]), found.end())):
                yield found

    def _is_mention(self, found: re.Match[str]) -> bool:
        is_in_code = bisect_right(self._code_edges, found.start()) % 2 == 1
        return is_in_code or self._is_in_sentence(found)

    def _is_in_sentence(self, found: re.Match[str]) -> bool:
        begun = _SENTENCE_SO_FAR.search(self.text, max(0, found.start() - 3), found.start())
        return bool(begun and _SENTENCE_GOES_ON.match(self.text, found.end()))

    @cached_property
    def _code_edges(self) -> list[int]:
        """Where each piece of Markdown code starts and ends. With one left open, none can be told."""
        if self.text.count("```") % 2 or self.text.count("`") % 2:
            return []
        return [edge for code in _CODE.finditer(self.text) for edge in code.span()]
