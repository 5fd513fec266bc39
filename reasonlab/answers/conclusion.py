"""What an answer concludes, where there is no expected answer to say what to look for."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from reasonlab.answers.choice import final_choice, options_in
from reasonlab.answers.claims import Answer
from reasonlab.answers.formulas import is_formula
from reasonlab.answers.numbers import concluding_formula, final_numeral, in_digits, parse_number
from reasonlab.answers.phrases import words
from reasonlab.answers.reading import read
from reasonlab.answers.text import as_json, edges, json_text, normalize, plain, sentences, unwrap
from reasonlab.answers.tool_calls import calls_in
from reasonlab.answers.verdict import final_verdict

Kind = Literal["calls", "json", "options", "verdict", "number", "time", "date", "formula", "text"]

_ASKS_FOR_A_NUMBER = re.compile(r"\bhow (?:many|much|long|old|far)\b|\b(?:calculate|compute)\b|\d ?[-+*/x×] ?\d", re.I)
_FILLER = {"is", "are", "was", "were", "it", "that", "of", "in", "by", "so", "answer"}


@dataclass(frozen=True)
class Conclusion:
    kind: Kind
    text: str  # a short form to show
    value: Any  # for "json", the parsed object or list

    def same_as(self, other: "Conclusion") -> bool:
        if "formula" in (self.kind, other.kind) and {self.kind, other.kind} <= {"formula", "number"}:
            return read(rf"\boxed{{{self.text}}}", f"${other.text}$").right
        return (self.kind, self.value) == (other.kind, other.value)


def conclusion_of(answer: str, question: str = "") -> Conclusion | None:
    """The value that an answer commits to. None for prose, a hedge or an empty answer.

    >>> conclusion_of("10.0").same_as(conclusion_of("So the answer is 20/2."))
    True
    >>> conclusion_of("Order 107 has shipped and the customer is happy") is None
    True
    """
    if calls := calls_in(answer):
        return Conclusion("calls", json_text(calls), calls)
    if (data := as_json(unwrap(answer))) is not None:
        return Conclusion("json", json_text(data), data)
    parsed = Answer.of(answer)
    if (options := options_in(question)) and (picked := final_choice(parsed, "".join(options), question)):
        return Conclusion("options", picked, picked) if len(picked) == 1 else None
    if verdict := final_verdict(parsed, question):
        return Conclusion("verdict", verdict, verdict)
    said = parsed.stated() or parsed.text
    if formula := concluding_formula(parsed):
        return Conclusion("formula", formula, formula)
    news = tuple(word for word in words(edges(said)) if word not in {*words(edges(question)), *_FILLER})
    is_short = len(sentences(plain(said))) == 1 and len(news or words(edges(said))) <= 3
    if is_short or parsed.claims or "=" in said or _ASKS_FOR_A_NUMBER.search(edges(question)):
        numeral = final_numeral(parsed, question) if re.search(r"\d", in_digits(said)) else ""
        if (number := parse_number(numeral)) is not None:
            return Conclusion("number", numeral, number)
    if is_formula(said):
        return Conclusion("formula", said, said)
    return Conclusion("text", normalize(said), news or words(said)) if is_short and words(said) else None
