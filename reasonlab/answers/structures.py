"""Values that are compared as a whole: JSON, calls to tools, and rows of signs."""

import json
import re
from dataclasses import dataclass
from typing import Any

from reasonlab.answers.claims import Answer
from reasonlab.answers.fields import objects_in
from reasonlab.answers.finding import Reading, unread
from reasonlab.answers.formulas import Formula
from reasonlab.answers.language import ASKS_FOR_AN_ORDER
from reasonlab.answers.phrases import Phrase
from reasonlab.answers.text import EDGE, as_json, edges, json_text, last
from reasonlab.answers.tool_calls import are_same_calls, calls_in


@dataclass(frozen=True)
class Json:
    text: str
    data: Any

    @classmethod
    def parse(cls, expected: str, question: str) -> "Json | None":
        data = as_json(expected)
        return cls(expected, data) if data else None

    def read(self, answer: Answer, question: str) -> Reading:
        if (wanted := calls_in(self.text)) and (calls := calls_in(answer.whole)):
            return Reading(answer.whole, are_same_calls(calls, wanted))
        given = [data for text in (answer.whole, answer.text, answer.stated()) if (data := as_json(text)) is not None]
        among_prose = [] if given or isinstance(self.data, list) else objects_in(answer.text[-10 * EDGE :])
        if any(same_json(data, self.data) for data in given or among_prose[-1:]):
            return Reading(json_text(self.data), True, unsure=len(among_prose) > 1)
        if given or among_prose:
            found: Any = (given or among_prose)[-1]
            may_be_a_set = isinstance(found, list) and not ASKS_FOR_AN_ORDER.search(edges(question))
            is_reordered = may_be_a_set and sorted(map(json.dumps, found)) == sorted(map(json.dumps, self.data))
            return Reading(json_text(found), False, unsure=is_reordered or len(among_prose) > 1)
        if formula := Formula.parse(self.text, question):  # "[0, 1]" may also be an interval
            return formula.read(answer, question)
        if isinstance(self.data, list) and len(self.data) > 1 and all(isinstance(each, str) for each in self.data):
            return Phrase(", ".join(self.data)).read(answer, question)
        return unread(answer)


def same_json(one: Any, other: Any) -> bool:
    """As `==`, except that true is not 1."""
    if one != other:
        return False
    pending = [(one, other)]
    while pending:
        one, other = pending.pop()
        if isinstance(one, bool) != isinstance(other, bool):
            return False
        if isinstance(one, dict):
            pending += [(value, other[name]) for name, value in one.items()]
        elif isinstance(one, list):
            pending += zip(one, other, strict=True)
    return True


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
        return Reading(signs, "".join(signs.split()) == self.text) if signs else unread(answer)
