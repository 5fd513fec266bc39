"""What an answer concludes, where there is no expected answer to say what to look for."""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import Any, Literal

from reasonlab.answers.choice import find_options, options_in
from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Candidate, Match, find
from reasonlab.answers.formulas import Formula, concluding_formula, is_formula, undelimited
from reasonlab.answers.language import ASKS_FOR_AN_ORDER, REFUSAL
from reasonlab.answers.numbers import spells
from reasonlab.answers.phrases import content_words, direct_answer, words
from reasonlab.answers.quantities import Quantity, find_quantity
from reasonlab.answers.text import edges, normalize, plain, sentences
from reasonlab.answers.times import clocks, dates
from reasonlab.answers.verdict import YES_NO_QUESTION, find_verdict

Kind = Literal["options", "verdict", "number", "time", "date", "formula", "text"]

_FEW_WORDS = 6
_NAMES = re.compile(r"The [\w ']{1,60} (?:is|was) ((?:[A-Z][\w'-]*+[ .]?){1,3})")
_ANOTHER_CLAUSE = re.compile(r"\b(?:and|but) (?:\w+ ){1,3}(?:is|are|was|were) \D*$")
_CODE = re.compile(r"\b[a-z_]{2,} ?= ?$|\bSELECT .* FROM ")
_WORKING = re.compile(r"\d\W{0,3}[-+*/×x÷]\W{0,3}\d|\d\)? ?= ?\$?-?\d")
_WANTS_A_LETTER = re.compile(
    r"\b(?:write|draft|compose|(?:reply|respond) to)\b|\b(?:can|could|do|will|is|has) (?:i|we|my|our)\b", re.IGNORECASE
)
_ASKS_FOR: dict[Kind, str] = {
    "verdict": rf"{YES_NO_QUESTION.pattern}|\b(?:yes|true)\W+(?:or )?\W?(?:no|false)\b",
    "date": r"\b(?:what|which) (?:date|day)\b|^when\b|\bwann\b",
    "time": r"\bwhat time\b|^when\b|\bwann\b|几点|何時",
    "number": r"\bhow (?:many|much|long|old|far|fast|tall)\b|\b(?:calculate|compute|solve|(?:what|which) year)\b"
    r"|\d ?[+*×÷] ?\d|\d [-/x] \d|\d% of\b"
    r"|\b(?:wie ?viele?|combien|cuánt[oa]s?|quant[oaie]s?|сколько)\b|多少|いくつ|いくら|몇|얼마",
}


@dataclass(frozen=True)
class Conclusion:
    kind: Kind
    text: str  # a short form to show
    value: Any
    details: frozenset[str] = frozenset()  # what a short answer says besides, as "north" in "5 km north"

    def same_as(self, other: "Conclusion") -> bool | None:
        """None if only a judge can tell."""
        one, two = sorted((self, other), key=lambda each: each.kind)
        match one.kind, two.kind:
            case "formula", "formula" | "number":
                return Formula.of(one.text).compare(two.text if two.kind == "formula" else str(two.value.amount)).right
            case "number", "number":
                matches = {one.value.meets(two.value), two.value.meets(one.value)}
                is_same, may_be_same = Match(True) in matches, matches != {Match(False)}
            case "number", "text":
                is_same, may_be_same = False, bool(spells(two.text, one.value.amount))
            case "text", "text":  # "Obama" may be "Barack Obama"
                is_same, may_be_same = one.value == two.value, _is_nested(set(one.value), set(two.value))
            case _:
                is_same = may_be_same = one.kind == two.kind and one.value == two.value
        if is_same and _is_nested(one.details, two.details):
            return True
        return None if may_be_same else False


def _is_nested(one: Set[str], other: Set[str]) -> bool:
    return one <= other or other <= one


def conclusion_of(answer: str, question: str = "") -> Conclusion | None:
    """The value that an answer commits to. None for prose, a hedge or an empty answer.

    >>> conclusion_of("10.0").same_as(conclusion_of("So the answer is 20/2."))
    True
    >>> conclusion_of("Order 107 has shipped and the customer is happy") is None
    True
    """
    parsed = Answer.of(answer)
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
    for kind in _ASKS_FOR:
        found = _found(kind, parsed, question)
        if found and _is_the_point(found, kind, parsed, question):
            if found.is_hedge and (found.unsure or len(found.values) > 1):
                return None
            if len(found.values) == 1:
                # In a longer answer, the other words are its working or its reasons.
                is_short = len(words(edges(said))) <= _FEW_WORDS and "=" not in said
                details = frozenset(content_words(f"{found.before} {found.after}") if is_short else ())
                return Conclusion(kind, found.text, found.values[0], details - set(words(edges(question))))
    return _short_text(said, question, is_marked=bool(parsed.claims))


def _short_text(said: str, question: str, *, is_marked: bool) -> Conclusion | None:
    if len(sentences(plain(said))) > 1 or re.search(rf"{REFUSAL}|\bor\b", plain(said), re.IGNORECASE):
        return None
    if named := _NAMES.fullmatch(plain(said)):
        said = named[1]
    own, asked = words(edges(said)), set(content_words(edges(question)))
    is_bare = len(own) <= (_FEW_WORDS if is_marked else 3)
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
    """Whether the value is what was asked for, or all that the answer says, and not a detail in prose or code."""
    text, question = plain(answer.text), edges(question)
    if not found.is_marked and (answer.claims or _is_a_detail(found, kind, text, question)):
        return False
    is_worked_out = kind == "number" and "=" in text and _WORKING.search(text) and not found.unsure
    if is_worked_out or re.search(_ASKS_FOR[kind], question, re.IGNORECASE):
        return True
    if not (found.is_marked or len(sentences(text)) == 1):
        return False
    # "The width is 5" gives a value, and "Order 5" only names something.
    subject = set(content_words(found.before))
    is_stated = re.search(r"(?:\b(?:is|are|was|were)|[:=]) ?$", found.before)
    is_introduced = not subject or (is_stated and (len(subject) == 1 or subject <= set(words(question))))
    following = found.after.partition(",")[0] if found.is_marked else found.after
    return bool(is_introduced) and len(content_words(following)) <= (1 if kind == "number" else 0)


def _is_a_detail(found: Candidate, kind: Kind, text: str, question: str) -> bool:
    if kind == "verdict":
        return bool(_WANTS_A_LETTER.search(question)) and len(text.split()) > 4
    noun = re.search(r"[^\W\d]{3,} #?$", found.before)
    is_a_name = noun and (noun[0] + found.text).casefold() in question.casefold()  # "order 107"
    is_code = _CODE.search(found.before) and not _WORKING.search(f"{question} {text}")
    return bool(is_a_name or is_code or _ANOTHER_CLAUSE.search(found.after))
