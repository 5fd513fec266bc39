"""A number, with its unit if it has one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction

from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Candidate, Match, Mention, Reading, compared, find
from reasonlab.answers.formulas import Formula, concluding_formula, is_formula
from reasonlab.answers.language import AND, writes_decimal_comma
from reasonlab.answers.numbers import Numeral, number_words, numerals
from reasonlab.answers.text import edges, last, plain, sentences
from reasonlab.answers.units import PERCENT, Unit, converted, unit_at, unit_named

_NUMBERING = re.compile(r"^[ #]{0,9}\d\d?(?=[.)] +\S)|(?<=\bstep )\d\d?\b", re.MULTILINE | re.IGNORECASE)
_FIRST_STEP = re.compile(r"^[ #]{0,9}1[.)] |\bstep \d", re.MULTILINE | re.IGNORECASE)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_ASKS_FOR_A_YEAR = re.compile(r"\b(?:what|which) year\b|^when\b", re.IGNORECASE)
_ASKS_FOR_A_UNIT = re.compile(r"\b(?:[Hh]ow many(?! \w+ (?:per|an?)\b)|in(?= \w+[?.)])) ([a-z]+)\b")
_NEXT_PART = re.compile(rf",? ?(?:{AND})? ?")
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)")
_HAS_A_SYMBOL = re.compile(r"\\(?!text|mathrm|mbox|[dt]?frac|circ|times|cdot|mu|Omega)[a-zA-Z]|\d(?!e[-+]?\d)[a-z]")
_ROUGHLY = Fraction(1, 100)


@dataclass(frozen=True)
class Quantity:
    amount: Fraction
    unit: Unit | None = None
    digits: str = field(default="", compare=False)
    also: tuple[Fraction, ...] = field(default=(), compare=False)  # other amounts that it stands for
    perhaps: Fraction | None = field(default=None, compare=False)  # its amount, if its decimal sign was misjudged

    @classmethod
    def parse(cls, expected: str, question: str) -> "Quantity | None":
        text = plain(expected).removesuffix(".")
        if not re.match(r"[-+]?[$€£¥₹₩₽]? ?[-.]?\d", text) or len(text) > 2_000:
            return None
        if re.fullmatch(r"\d{3}0s", text) or (is_formula(expected) and _HAS_A_SYMBOL.search(expected)):
            return None  # a decade, or 2t
        decimal_comma = writes_decimal_comma(edges(question))
        if re.fullmatch(r"\d+,(?!\d{3}$)\d+", text) and not decimal_comma:
            return None  # "2,5" is a list
        # A data set in German may write its numbers either way, but nobody writes 70 as "70.000".
        is_grouped = bool(decimal_comma and re.search(r"\.\d\d0\b", text))
        found = next(_Finder(edges(question), is_grouped, with_units=True)(text), None)
        return found.value if found and (found.start, found.end) == (0, len(text)) else None

    def read(self, answer: Answer, question: str) -> Reading:
        if formula := concluding_formula(answer):
            return Formula(str(self.amount), self.unit).compare(formula, question)
        with_units = self.unit not in (None, PERCENT)
        found = find_quantity(answer, question, with_units=with_units, like=self.unit)
        reading = compared(found, self.meets, answer)
        if found and reading.right and self.unit is None and _is_in_another_unit(found, question):
            return Reading(found.text, False, "its unit is not the one that the question asks for", unsure=True)
        return reading

    def meets(self, given: "Quantity") -> Match:
        amount = converted(given.amount, given.unit, self.unit)
        if amount is None:
            return Match(False)
        if amount != given.amount:  # a conversion is not exact, and may have been rounded
            error, size = abs(amount - self.amount), abs(self.amount) or Fraction(1)
            return Match(error <= size / 10**9, unsure=size / 10**9 < error <= size * _ROUGHLY)
        amounts, wanted = {given.amount, *given.also}, {self.amount, *self.also}
        if given.unit == PERCENT != self.unit:
            amounts.add(given.amount / 100)
        if self.unit == PERCENT != given.unit:
            wanted.add(self.amount / 100)
        if amounts & wanted:
            return Match(True)
        # As in math-verify, a fraction is met by its first six decimals.
        if "/" in self.digits and given._decimals() >= 6 and given.amount and given._rounds(self.amount, 6):
            return Match(True)
        if self._decimals() >= 2 and self.amount and self._rounds(given.amount, self._decimals()):
            return Match("/" in given.digits, unsure=True)
        is_rounded = given._decimals() >= 2 and given.amount != 0 and given._rounds(self.amount, given._decimals())
        if given.perhaps == self.amount:  # models group with commas in any language
            return Match(abs(self.amount) > abs(given.amount), unsure=True)
        return Match(False, unsure=is_rounded)

    def _decimals(self) -> int:
        """How many decimal places it is written to."""
        return len(re.split("[.,]", self.digits)[-1]) if self.amount.denominator > 1 and "/" not in self.digits else 0

    def _rounds(self, amount: Fraction, decimals: int) -> bool:
        return abs(amount - self.amount) <= min(Fraction(1, 2 * 10**decimals), 5 * _ROUGHLY * abs(amount))


def find_quantity(answer: Answer, question: str, *, with_units: bool, like: Unit | None = None) -> Candidate | None:
    """Quantities that measure something other than `like` does count only if there are no others."""
    decimal_comma = writes_decimal_comma(f"{edges(question)}\n{edges(answer.text)}")
    finder = _Finder(edges(question), decimal_comma, with_units)

    def comparable(text: str) -> list[Mention]:
        found = list(finder(text))
        return [each for each in found if converted(Fraction(1), each.value.unit, like) is not None] or found

    return find(answer, comparable, question)


@dataclass(frozen=True)
class _Finder:
    question: str
    decimal_comma: bool | None
    with_units: bool = False

    def __call__(self, text: str) -> Iterator[Mention]:
        previous: tuple[int, int, Quantity] | None = None
        for numeral in self._numerals(text):
            quantity, end = self._quantity(numeral, text)
            is_next = previous and _NEXT_PART.fullmatch(text, previous[1], numeral.start)
            if previous and is_next and (whole := _sum(previous[2], quantity)):
                previous = previous[0], end, whole
                continue
            if previous:
                yield Mention(*previous)
            previous = numeral.start, end, quantity
        if previous:
            yield Mention(*previous)

    def _numerals(self, text: str) -> list[Numeral]:
        """Not those that number the steps. Words count only where the text has no digits, except in brackets."""
        numbering = {found.end() for found in _NUMBERING.finditer(text)} if _FIRST_STEP.search(text) else set()
        found = [each for each in numerals(text, decimal_comma=bool(self.decimal_comma)) if each.end not in numbering]
        if not re.search(r"\d", re.sub(r"\([^()]*\)", "", text)):
            found = sorted([*found, *number_words(text)], key=lambda each: each.start)
        if _ASKS_FOR_A_YEAR.search(self.question):
            return [each for each in found if _YEAR.fullmatch(each.digits)] or found
        dated = [each for each in found if _YEAR.fullmatch(each.digits) and _is_dated(text, each.start)]
        return [each for each in found if each not in dated] or found

    def _quantity(self, numeral: Numeral, text: str) -> tuple[Quantity, int]:
        unit, end = None, numeral.end
        if percent := _PERCENT.match(text, end):
            unit, end = PERCENT, percent.end()
        elif self.with_units:
            unit, end = unit_at(text, end) or (None, end)
            unit = unit_named(numeral.currency) if numeral.currency else unit
        perhaps = None if self.decimal_comma is False else numeral.otherwise
        quantity = Quantity(numeral.value, unit, numeral.digits, perhaps=perhaps)
        if numeral.scale and numeral.unscaled is not None and numeral.scale in self.question:
            # "How many million?" makes the scale a unit. After "She has 2 million", it may be one.
            if re.search(rf"\d ?{re.escape(numeral.scale)}", self.question):
                return replace(quantity, also=(numeral.unscaled,)), end
            return replace(quantity, amount=numeral.unscaled), end
        return quantity, end


def _is_in_another_unit(found: Candidate, question: str) -> bool:
    """As "12 cm" is, where the question says "in metres" and the expected answer is a bare 12."""
    name = last(_ASKS_FOR_A_UNIT.findall(sentences(edges(question).strip())[-1]))
    if not name or not re.match(" ?[a-z]", found.after) or name.rstrip("s") in found.after:
        return False
    asked, given = unit_named(name), unit_at(found.after, 0)
    return bool(asked and given and given[0].dimension == asked.dimension and given[0] != asked)


def _is_dated(text: str, start: int) -> bool:
    return bool(re.search(r"\b(?:[Ii]n|[Ss]ince|[Aa]s of|[A-Z][a-z]+ \d\d?,) $", text[max(0, start - 16) : start]))


def _sum(first: Quantity, second: Quantity) -> Quantity | None:
    """The two parts of "1 hour 30 minutes" or "5 ft 3 in"."""
    large, small = first.unit, second.unit
    if not (large and small and large.dimension == small.dimension and 0 <= second.amount * small.size < large.size):
        return None
    return Quantity(first.amount * large.size / small.size + second.amount, small) if small.size < large.size else None
