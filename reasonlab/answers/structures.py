"""Values that are compared as a whole: JSON, calls to tools, and rows of signs."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Reading, unread
from reasonlab.answers.formulas import Formula
from reasonlab.answers.language import ASKS_FOR_AN_ORDER
from reasonlab.answers.phrases import Phrase, is_sentence
from reasonlab.answers.text import EDGE, as_json, edges, json_text, last
from reasonlab.answers.tool_calls import calls_in

Path = tuple[str | int, ...]

_DEEPEST_FIELD = 50
_STRUCTURE = re.compile(r'\\.|["{}]')


@dataclass(frozen=True)
class Json:
    text: str
    data: Any

    @classmethod
    def parse(cls, expected: str, question: str) -> "Json | None":
        data = as_json(expected) or as_json(expected.replace("'", '"'))  # as Python prints it
        return cls(expected, data) if data else None

    def read(self, answer: Answer, question: str) -> Reading:
        if (wanted := calls_in(self.text)) and (calls := calls_in(answer.whole)):
            return Reading(answer.whole, same_json(calls, wanted))
        given = [data for text in (answer.whole, answer.text, answer.stated()) if (data := as_json(text)) is not None]
        among_prose = [] if given or isinstance(self.data, list) else objects_in(answer.text[-10 * EDGE :])
        if any(same_json(data, self.data) for data in given or among_prose[-1:]):
            return Reading(json_text(self.data), True, unsure=len(among_prose) > 1)
        if given or among_prose:
            found: Any = (given or among_prose)[-1]
            may_be_a_set = isinstance(found, list) and not ASKS_FOR_AN_ORDER.search(edges(question))
            is_reordered = may_be_a_set and sorted(map(json.dumps, found)) == sorted(map(json.dumps, self.data))
            is_guess = is_reordered or len(among_prose) > 1 or _may_be_reworded(found, self.data)
            return Reading(json_text(found), False, unsure=is_guess)
        if formula := Formula.parse(self.text, question):  # "[0, 1]" may also be an interval
            return formula.read(answer, question)
        if isinstance(self.data, list) and len(self.data) > 1 and all(isinstance(each, str) for each in self.data):
            return Phrase(", ".join(self.data)).read(answer, question)
        return unread(answer)


def leaves(value: Any, path: Path = ()) -> dict[Path, Any]:
    """Each plain value in some JSON, by the keys that lead to it."""
    if not isinstance(value, dict | list) or not value or len(path) >= _DEEPEST_FIELD:
        return {path: value}
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, each in inner for place, leaf in leaves(each, (*path, key)).items()}


def same_json(one: Any, other: Any) -> bool:
    """As `==`, except that true is not 1."""
    flags = [{path for path, leaf in leaves(each).items() if isinstance(leaf, bool)} for each in (one, other)]
    return bool(one == other) and flags[0] == flags[1]


def _may_be_reworded(one: Any, other: Any) -> bool:
    """Whether they differ only in free text, or in the case or quoting of their values."""
    given, wanted = ({path: json_text(leaf).casefold() for path, leaf in leaves(each).items()} for each in (one, other))
    return given.keys() == wanted.keys() and all(given[at] == text or is_sentence(text) for at, text in wanted.items())


@dataclass(frozen=True)
class Signs:
    """An expected answer with no letter or digit, such as the brackets that close a sequence."""

    text: str

    @classmethod
    def parse(cls, expected: str, question: str) -> "Signs | None":
        return None if any(map(str.isalnum, expected)) else cls("".join(expected.split()))

    def read(self, answer: Answer, question: str) -> Reading:
        said = answer.stated() or last(edges(answer.text).replace("```", "").strip().splitlines())
        signs = said if answer.claims else re.split(r"\w[\s:]*", said)[-1]
        signs = signs.replace("\\{", "{").replace("\\}", "}").strip().removesuffix(".").strip('*`"$ ')
        given = "".join(signs.split())
        is_longer = given != self.text and given.endswith(self.text)  # it may repeat the sequence that it completes
        return Reading(signs, given == self.text, unsure=is_longer) if signs else unread(answer)


def field_of(text: str, name: str) -> str | None:
    """The field's value as text, from the last object that has it. A name with dots reaches into nested objects."""
    for data in reversed(objects_in(text)):
        with suppress(KeyError, TypeError):
            return json_text(data[name] if name in data else reduce(getitem, name.split("."), data))
    return None


def objects_in(text: str) -> list[Any]:
    """The outermost objects, whether they stand alone, in a fence or among prose."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    in_string = False
    for sign in _STRUCTURE.finditer(text):
        if sign[0] == '"':
            in_string = bool(opened) and not in_string
        elif sign[0] == "{" and not in_string:
            opened.append(sign.start())
        elif sign[0] == "}" and opened and not in_string:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, sign.end()))
    objects = []
    for start, end in spans:
        with suppress(ValueError, RecursionError):
            objects.append(json.loads(text[start:end], strict=False))
    return objects
