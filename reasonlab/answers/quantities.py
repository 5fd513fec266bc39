"""A number, with its unit if it has one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from itertools import product

from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Candidate, Match, Mention, Reading, compared, find
from reasonlab.answers.formulas import Formula, concluding_formula, is_formula
from reasonlab.answers.language import AND, CONTINUES_A_NUMBER, DOWNWARDS, THEREFORE, is_english, writes_decimal_comma
from reasonlab.answers.numbers import Numeral, number_words, numerals, spells, spelt_numbers
from reasonlab.answers.text import edges, last, plain, sentences
from reasonlab.answers.units import PERCENT, Unit, converted, unit_at, unit_named

_NUMBERING = re.compile(r"^[ #]{0,9}\d\d?(?=[.)] +\S)|(?<=\bstep )\d\d?\b", re.MULTILINE | re.IGNORECASE)
_FIRST_STEP = re.compile(r"^[ #]{0,9}1[.)] |\bstep \d", re.MULTILINE | re.IGNORECASE)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_DATED = re.compile(rf"\b(?:[Ii]n|[Ss]ince|[Aa]s of|[A-Z][a-z]+ \d\d?,) (?:{_YEAR.pattern})")
_ASKS_FOR_A_YEAR = re.compile(r"\b(?:what|which) year\b|^when\b", re.IGNORECASE)
_ASKS_FOR_A_UNIT = re.compile(r"\b(?:[Hh]ow many(?! \w+ (?:per|an?)\b)|in(?= \w+[?.)])) ([a-z]+)\b")
_CONCLUDES = re.compile(
    rf"(?:(?:{THEREFORE}) ?(?:\w+ ){{0,3}}\w{{0,4}}|(?:leaves|leaving|makes|gives) )$", re.IGNORECASE
)
_IS_LEFT = re.compile(r" (?:\w+ ){0,2}(?:left|remain)")
_ONLY_DESCRIBES = re.compile(r"\b(?:(?:the|these|those|all|for|in|on|per|over|after|from|by|to|die|l[aeo]s) )+\w+")
_NEXT_PART = re.compile(rf",? ?(?:{AND})? ?")
_CONTINUES = re.compile(CONTINUES_A_NUMBER, re.IGNORECASE)
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)")
_HAS_A_SYMBOL = re.compile(r"\\(?!text|mathrm|mbox|[dt]?frac|circ|times|cdot|mu|Omega)[a-zA-Z]|\d(?!e[-+]?\d)[a-z]")
_ROUGHLY = Fraction(3, 100)


@dataclass(frozen=True)
class Quantity:
    amount: Fraction
    unit: Unit | None = None
    step: Fraction = field(default=Fraction(0), compare=False)  # what it may have been rounded to
    per: Unit | None = field(default=None, compare=False)  # of a price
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
            decimal = f"{Decimal(self.amount.numerator) / self.amount.denominator:f}"
            return Formula(decimal if self.step else str(self.amount), self.unit).compare(formula, question)
        with_units = self.unit not in (None, PERCENT)
        found = find_quantity(answer, question, with_units=with_units, like=self.unit)
        reading = compared(found, self.meets, answer)
        if found and reading.right and self._is_unconverted(found, question):
            return Reading(found.text, False, "its unit is not the one that the question asks for", unsure=True)
        if found and reading.right:
            return reading._replace(unsure=reading.unsure or self._goes_on_in_words(found, answer, question))
        if found is None and spells(plain(answer.text), self.amount):
            return Reading(sentences(plain(answer.text))[-1], True, unsure=True)
        return reading._replace(unsure=reading.unsure or bool(found and self._may_be_misread(found, answer)))

    def _is_unconverted(self, found: Candidate, question: str) -> bool:
        """As the question's own quantity is, or "12 cm" where it says "in metres" and a bare 12 is expected."""
        if self.unit == PERCENT and found.values[0].unit is None:
            given = unit_at(found.after, 0)
            return given is not None and given[0] != PERCENT
        if self.unit:
            is_converted = found.values[0].unit not in (None, self.unit)
            return is_converted and bool(re.search(rf"(?<![\d.,]){re.escape(found.text)}\b", edges(question)))
        name = last(_ASKS_FOR_A_UNIT.findall(sentences(edges(question).strip())[-1]))
        if not name or not re.match(" ?[a-z]", found.after) or name.rstrip("s") in found.after:
            return False
        asked, given = unit_named(name), unit_at(found.after, 0)
        return bool(asked and given and given[0].dimension == asked.dimension and given[0] != asked)

    def _goes_on_in_words(self, found: Candidate, answer: Answer, question: str) -> bool:
        """Whether a number in words, which the question lacks, follows this one and may be the real result."""
        said, asked = plain(answer.text), edges(question)
        closing = "" if found.is_marked else _ONLY_DESCRIBES.sub("", said.rpartition(found.text)[2][:200])
        later = spelt_numbers(closing, only_english=is_english(f"{asked} {said}")) - {1, self.amount}
        return bool(later and later - spelt_numbers(asked))

    def _may_be_misread(self, found: Candidate, answer: Answer) -> bool:
        """Whether a wrong number may be a part of the right one, or stand beside it in words."""
        around, said = found.before + found.after, sentences(plain(answer.text))
        is_bracketed = found.before.endswith("(") and found.after.startswith(")")  # as accounts write a loss
        is_a_fall = found.values[0].amount == -self.amount > 0 and (is_bracketed or re.search(DOWNWARDS, around))
        if is_a_fall or _CONTINUES.match(found.text + found.after, len(found.text)):
            return True
        if found.is_marked and not found.before:
            return False
        closing = plain(answer.stated()) or f"{said[0]} {around} {said[-1]}"
        # There are too many ways to say "nothing".
        return not self.amount or spells(closing.replace(found.text, " "), self.amount) is not False

    def meets(self, given: "Quantity") -> Match:
        amount = converted(given.amount, given.unit, self.unit)
        if amount is None:  # a part of the unit may have gone unread, as in "60 miles an hour"
            one, other = (set(re.findall(r"\[\w+\]", str(each.unit))) for each in (self, given))
            return Match(False, unsure=bool(one and other) and (one < other or other < one))
        if self.per and given.per not in (None, self.per):
            return Match(False, unsure=True)
        if amount != given.amount:  # a conversion is not exact, and may have been rounded
            error, size = abs(amount - self.amount), abs(self.amount) or Fraction(1)
            return Match(error <= size / 10**9, unsure=size / 10**9 < error <= size * _ROUGHLY)
        pairs = list(product(self._meanings(beside=given), given._meanings(beside=self)))
        if any(wanted.amount == each.amount for wanted, each in pairs):
            return Match(True)
        if given.perhaps == self.amount:  # models group with commas in any language
            return Match(abs(self.amount) > abs(given.amount), unsure=True)
        for wanted, each in pairs:
            if each._rounds(wanted):
                # As in math-verify, a fraction is met by its first six decimals.
                is_close = not wanted.step and each.step <= min(Fraction(1, 10**6), abs(each.amount) / 1000)
                return Match(is_close, unsure=not is_close)
            if wanted._rounds(each):
                return Match(not each.step, unsure=True)
        return Match(False)

    def _meanings(self, beside: "Quantity") -> list["Quantity"]:
        meanings = [replace(self, amount=amount) for amount in (self.amount, *self.also)]
        if self.unit == PERCENT != beside.unit:
            meanings.append(Quantity(self.amount / 100, step=self.step / 100))
        return meanings

    def _rounds(self, other: "Quantity") -> bool:
        return abs(other.amount - self.amount) <= min(self.step / 2, abs(other.amount) / 40)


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
        """Not those that number the steps. Among digits, a number in words counts only as the closing result."""
        numbering = {found.end() for found in _NUMBERING.finditer(text)} if _FIRST_STEP.search(text) else set()
        found = [each for each in numerals(text, decimal_comma=bool(self.decimal_comma)) if each.end not in numbering]
        spelt = list(number_words(text))
        if re.search(r"\d", re.sub(r"\([^()]*\)", "", text)):
            spelt = [each for each in spelt[-1:] if each.value != 1 and not re.search(r"\d", text[each.end :])]
            spelt = [each for each in spelt if _CONCLUDES.search(text[: each.start]) or _IS_LEFT.match(text, each.end)]
        found = sorted([*found, *spelt], key=lambda each: each.start)
        if _ASKS_FOR_A_YEAR.search(self.question):
            return [each for each in found if _YEAR.fullmatch(each.digits)] or found
        dated = {year.end() for year in _DATED.finditer(text)}
        return [each for each in found if each.end not in dated] or found

    def _quantity(self, numeral: Numeral, text: str) -> tuple[Quantity, int]:
        unit, end = None, numeral.end
        if percent := _PERCENT.match(text, end):
            unit, end = PERCENT, percent.end()
        elif self.with_units:
            unit, end = unit_at(text, end) or (None, end)
        perhaps = None if self.decimal_comma is False else numeral.otherwise
        quantity = Quantity(numeral.value, unit, numeral.step, perhaps=perhaps)
        if self.with_units and numeral.currency:
            quantity = replace(quantity, unit=unit_named(numeral.currency), per=unit)
        if numeral.scale and numeral.unscaled is not None and numeral.scale in self.question:
            # "How many million?" makes the scale a unit. After "She has 2 million", it may be one.
            if re.search(rf"\d ?{re.escape(numeral.scale)}", self.question):
                return replace(quantity, also=(numeral.unscaled,)), end
            return replace(quantity, amount=numeral.unscaled), end
        return quantity, end


def _sum(first: Quantity, second: Quantity) -> Quantity | None:
    """The two parts of "1 hour 30 minutes" or "5 ft 3 in"."""
    large, small = first.unit, second.unit
    if not (large and small and large.dimension == small.dimension and 0 <= second.amount * small.size < large.size):
        return None
    return Quantity(first.amount * large.size / small.size + second.amount, small) if small.size < large.size else None
