"""Tell the columns that a prompt cannot be answered without, such as a passage, from a user's notes on it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from reasonlab.tasks.cells import as_text, nested, tidy_text
from reasonlab.tasks.source import OURS, REQUEST_FIELDS, Source
from reasonlab.wire.formats import is_conversation

_PASSAGES = (
    "context|ctx|passage|paragraph|article|story|body|document|premise|scenario|situation|vignette|narrative|dialogue"
    "|excerpt|kontext|contexte|contexto|contesto|контекст"
)
_INSTRUCTIONS = ("instruction", "instructions", "input", "inputs")
# These match a name's words, as in "reading passage" or "context 2".
_PASSAGE = re.compile(rf"((reading|retrieved|input|question|full) )?({_PASSAGES})s?( text)?( \d+)?")
_MAY_BE_A_PASSAGE = re.compile(
    rf"(.* )?({_PASSAGES})s?( text)?( \d+)?"
    r"|((source|input|pre|post) )?(text[eo]?|content|code|table|snippet|abstract|background|theory)"
)
_FOR_GRADING = re.compile(
    r"answer|label|target|solution|correct|expected|reference|explan|reason|rationale|rubric|criteri|grad(e|ing)"
    r"|judge|output|response|completion|comment"
)
_FILE_OR_URL = re.compile(r"(https?://|data:)\S+|[^\n]{1,200}\.(png|jpe?g|webp|gif|pdf|txt|md|docx?|html?)", re.I)
_UNSPACED_LETTER = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")  # Thai, Japanese and Chinese


class Passages:
    """Finds the passage columns in a table that has `prompt`, and perhaps `expected`."""

    def __init__(self, source: Source) -> None:
        self._source = source
        asked = [source.values(name) for name in ("prompt", "system") if name in source.table]
        self.asked = [_squeezed(" ".join(_texts_in(list(cells)))) for cells in zip(*asked, strict=True)]
        self._own = [name for name in source.table.columns if name not in (*OURS, *REQUEST_FIELDS)]

    def sure(self) -> list[str]:
        """The columns whose name and content both say that they are part of the question."""
        named = [name for name in self._own if _words(name) in _INSTRUCTIONS or _PASSAGE.fullmatch(_words(name))]
        return [name for name in named if any(self.lacking(name)) and self._is_more_than_a_label(name)]

    def doubtful(self, sent: list[str]) -> list[str]:
        """The other columns of prose that the prompts seem to be about. Sending one might give the answer away."""
        others = [name for name in self._own if name not in sent and not _FOR_GRADING.search(_words(name))]
        return [
            name
            for name in others
            if (self._is_prose(name) or self._holds_records(name))
            and _most([bool(text) for text in self.lacking(name)])
            and (_MAY_BE_A_PASSAGE.fullmatch(_words(name)) or self._is_named(name) or self._tells_apart(name, sent))
        ]

    def lacking(self, column: str) -> list[str]:
        """Each cell as text; empty if its prompt has it already, or if it is a copy of the prompt with more added."""
        texts = []
        for cell, asked in zip(self._source.values(column), self.asked, strict=True):
            pieces = [_squeezed(text) for text in _texts_in(nested(cell))]
            is_asked = all(has_words(asked, piece) for piece in pieces)
            is_copy = not _PASSAGE.fullmatch(_words(column)) and len(asked) > 20 and asked in " ".join(pieces)
            texts.append("" if is_asked or is_copy or is_conversation(nested(cell)) else _spelled(cell))
        return texts

    def _is_more_than_a_label(self, column: str) -> bool:
        """A `context` may as well be "billing", and a `story` the number of a ticket."""
        if _words(column) in _INSTRUCTIONS or self._is_prose(column) or self._holds_the_answers(column):
            return True
        is_attached = "attachments" in self._source.table
        return not is_attached and self._tells_apart(column, [])

    def _holds_the_answers(self, column: str) -> bool:
        """Whether most cells contain the expected answer among other words, as a short note of facts does."""
        if "expected" not in self._source.table:
            return False
        cells, answers = (map(as_text, self._source.values(name)) for name in (column, "expected"))
        pairs = [(cell, answer) for cell, answer in zip(cells, answers, strict=True) if cell and answer]
        return _most(
            [len(cell.split()) > len(answer.split()) + 1 and has_words(cell, answer) for cell, answer in pairs]
        )

    def _is_prose(self, column: str) -> bool:
        cells = [cell for cell in self._source.values(column) if as_text(cell)]
        is_category = len(set(map(as_text, cells))) <= len(cells) / 2
        longest_label = 4 if is_category else 2
        return _most([any(_is_prose(text, longest_label) for text in _texts_in(nested(cell))) for cell in cells])

    def _holds_records(self, column: str) -> bool:
        """A `context` of JSON may be the order that the question is about, or only where the task came from."""
        if not _PASSAGE.fullmatch(_words(column)):
            return False
        cells = [nested(cell) for cell in self._source.values(column)]
        records = {as_text(cell) for cell in cells if isinstance(cell, dict | list) and len(list(_texts_in(cell))) > 2}
        return len(records) > len(cells) / 2

    def _is_named(self, column: str) -> bool:
        """Whether most prompts mention the column, as "Is this review kind?" mentions `review`."""
        name = re.escape(_words(column).removesuffix(" text"))
        mention = re.compile(rf"\b(this|these|the|following|above|given) {name}s?\b", re.IGNORECASE)
        return _most([bool(mention.search(asked)) for asked in self.asked])

    def _tells_apart(self, column: str, sent: list[str]) -> bool:
        """Whether most tasks ask the same as some other, though this column and their answers differ."""
        table = self._source.table
        shown = [map(as_text, self._source.values(name)) for name in (*sent, *REQUEST_FIELDS) if name in table]
        questions = list(zip(self.asked, *shown, strict=True))
        for name in (name for name in (column, "expected") if name in table):
            pairs = set(zip(questions, map(as_text, self._source.values(name)), strict=True))
            values = Counter(question for question, _ in pairs)
            if not _most([values[question] > 1 for question in questions]):
                return False
        return True


def follows_the_prompt(column: str) -> bool:
    """Whether the column is sent after the prompt, as an instruction's `input` is. Others go ahead of it."""
    return _words(column) in ("input", "inputs")


def has_words(text: str, part: str) -> bool:
    """A short part must stand alone, since "4" is no part of "42"."""
    return part in text and (len(part) > 10 or bool(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|\d+|[^\W\d_]+", name)).lower()


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
    elif text := as_text(value):
        yield text


def _is_prose(text: str, longest_label: int) -> bool:
    if _FILE_OR_URL.fullmatch(text):
        return False
    words = len(text.split()) + len(_UNSPACED_LETTER.findall(text)) // 3
    return words > longest_label or "\n" in text or (words > 1 and text.endswith(tuple(".!?。！？")))


def _spelled(cell: Any) -> str:
    """A list of paragraphs has a blank line between them. Anything else is as the table has it."""
    value = nested(cell)
    if isinstance(value, list) and all(isinstance(each, str) and _is_prose(each, 2) for each in value):
        return "\n\n".join(_texts_in(value))
    return tidy_text(cell) or ""


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _most(flags: list[bool]) -> bool:
    return sum(flags) > len(flags) / 2
