"""What an answer concludes, where there is no expected answer to say what to look for."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from reasonlab.answers.choice import find_options, options_in
from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Candidate, find
from reasonlab.answers.formulas import Formula, concluding_formula, is_formula, undelimited
from reasonlab.answers.language import ASKS_FOR_AN_ORDER, REFUSAL
from reasonlab.answers.phrases import content_words, direct_answer, words
from reasonlab.answers.quantities import Quantity, find_quantity
from reasonlab.answers.structures import same_json
from reasonlab.answers.text import as_json, edges, json_text, normalize, plain, sentences
from reasonlab.answers.times import clocks, dates
from reasonlab.answers.tool_calls import are_same_calls, calls_in
from reasonlab.answers.verdict import asks_yes_or_no, find_verdict

Kind = Literal["calls", "json", "options", "verdict", "number", "time", "date", "formula", "text"]

_NAMES = re.compile(r"The [\w ']{1,60} (?:is|was) ((?:[A-Z][\w'-]*+[ .]?){1,3})")
_ANOTHER_CLAUSE = re.compile(r"\b(?:and|but) (?:\w+ ){1,3}(?:is|are|was|were) \D*$")
_ASKS_FOR: dict[Kind, str] = {
    "time": r"\bwhat time\b|^when\b|\bwann\b|几点|何時",
    "date": r"\b(?:what|which) (?:date|day)\b|^when\b|\bwann\b",
    "number": r"\bhow (?:many|much|long|old|far|fast|tall)\b|\b(?:calculate|compute|solve|(?:what|which) year)\b"
    r"|\d ?[+*×÷] ?\d|\d [-/x] \d|\d% of\b"
    r"|\b(?:wie ?viele?|combien|cuánt[oa]s?|quant[oaie]s?|сколько)\b|多少|いくつ|いくら|몇|얼마",
}


@dataclass(frozen=True)
class Conclusion:
    kind: Kind
    text: str  # a short form to show
    value: Any  # for "json", the parsed object or list

    def same_as(self, other: "Conclusion") -> bool:
        if {self.kind, other.kind} in ({"formula"}, {"formula", "number"}):
            one, two = (each.text if each.kind == "formula" else str(each.value.amount) for each in (self, other))
            return Formula.of(one).compare(two).right
        if self.kind != other.kind:
            return False
        if self.kind == "number":
            return any(one.value.meets(two.value) == (True, False) for one, two in ((self, other), (other, self)))
        if self.kind == "calls":
            return are_same_calls(self.value, other.value)
        return same_json(self.value, other.value)


def conclusion_of(answer: str, question: str = "") -> Conclusion | None:
    """The value that an answer commits to. None for prose, a hedge or an empty answer.

    >>> conclusion_of("10.0").same_as(conclusion_of("So the answer is 20/2."))
    True
    >>> conclusion_of("Order 107 has shipped and the customer is happy") is None
    True
    """
    if calls := calls_in(answer):
        return Conclusion("calls", json_text(calls), calls)
    parsed = Answer.of(answer)
    if (data := as_json(parsed.text)) is not None:
        return Conclusion("json", json_text(data), data)
    if (options := options_in(question)) and (picked := find_options(parsed, "".join(options), question)):
        letters = picked.values if ASKS_FOR_AN_ORDER.search(edges(question)) else tuple(sorted(picked.values))
        return None if picked.is_hedge else Conclusion("options", picked.text, letters)
    said = parsed.stated() or parsed.text
    bare = undelimited(said.strip("*. "))
    if formula := concluding_formula(parsed):
        return Conclusion("formula", formula, formula)
    ends_in_a_number = re.search(r"= ?-?[\d./]+$", bare)
    if is_formula(said.strip("*. ")) and not (ends_in_a_number or Quantity.parse(bare, question)):
        return Conclusion("formula", bare, bare)
    for kind in ("verdict", "date", "time", "number"):
        found = _found(kind, parsed, question)
        if found and _is_the_point(found, kind, parsed, question):
            if len(found.values) == 1:
                return Conclusion(kind, found.text, found.values[0])
            if found.is_hedge:
                return None
    if len(sentences(plain(said))) > 1 or re.search(rf"{REFUSAL}|\bor\b", plain(said), re.IGNORECASE):
        return None
    if named := _NAMES.fullmatch(plain(said)):
        said = named[1]
    own, asked = words(edges(said)), set(content_words(edges(question)))
    is_bare = len(own) <= (6 if parsed.claims else 3)
    # A sentence that takes up nothing of the question may be about anything.
    is_a_reply = not asked.isdisjoint(own) or re.match(r"(?i)(?:it|that)(?:'s| is| was) ", said)
    news = direct_answer(said, question) if is_bare or is_a_reply else ()
    value = news or (own if is_bare else ())
    return Conclusion("text", normalize(said), value) if value else None


def _found(kind: Kind, answer: Answer, question: str) -> Candidate | None:
    if kind == "verdict":
        return find_verdict(answer, question)
    if kind == "number":
        return find_quantity(answer, question, with_units=True)
    return find(answer, dates if kind == "date" else clocks, question)


def _is_the_point(found: Candidate, kind: Kind, answer: Answer, question: str) -> bool:
    """Whether the value is what was asked for, or all that the answer says, and not a detail in prose."""
    if answer.claims and not found.is_marked:
        return False
    if kind != "verdict" and not found.is_marked and _ANOTHER_CLAUSE.search(found.after):
        return False
    if asks_yes_or_no(question) if kind == "verdict" else re.search(_ASKS_FOR[kind], edges(question), re.IGNORECASE):
        return True
    if kind == "number" and re.search(r"\d\)? ?= ?\$?-?\d", plain(answer.text)) and not found.unsure:
        return True  # it was worked out
    if not (found.is_marked or len(sentences(plain(answer.text))) == 1):
        return False
    # "The width is 5" gives a value, and "Order 5" only names something.
    subject = set(content_words(found.before))
    is_stated = re.search(r"(?:\b(?:is|are|was|were)|[:=]) ?$", found.before)
    is_introduced = not subject or (is_stated and (len(subject) == 1 or subject <= set(words(edges(question)))))
    following = found.after.partition(",")[0] if found.is_marked else found.after
    return bool(is_introduced) and len(content_words(following)) <= (1 if kind == "number" else 0)
