"""Numbers as people write them: with any grouping and decimal sign, with scales such as 万, or in words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from reasonlab.answers.language import LETTER, MINUS, UNSPACED, is_english

CARDINALS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
_TENS = ("thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = (
    {word: value for value, word in enumerate(CARDINALS)}
    | {word: 30 + 10 * index for index, word in enumerate(_TENS)}
    | {sign: value for value, sign in enumerate("零一二三四五六七八九")}
    | {"两": 2}
)
_POWERS_OF_TEN = {
    1: "十",
    2: "hundred|百|백|ร้อย(?!ละ)|వందల[ుా]?",
    3: "thousand|tausend|mille|mil|тысяч[аи]?|тыс|हज़ार|हजार|হাজার|వేల[ుా]?|พัน(?!ธ)|千(?![克米瓦卡])|천",
    4: "万|萬|만|หมื่น",
    5: "lakhs?|लाख|লাখ|লক্ষ|లక్ష(?:లు?)?|แสน",
    6: "millions?|millionen|mio|mill[oó]n(?:es)?|milh(?:ão|ões)|milion[ei]|миллион(?:а|ов)?|млн|مليون"
    "|মিলিয়ন|మిలియన్(?:లు?)?|ล้าน",
    7: "crores?|करोड़|কোটি|కోటి|కోట్లు?",
    8: "亿|億|억",
    9: "billions?|bn|milliarden?|milliards?|mrd|миллиард(?:а|ов)?|млрд",
    12: "trillions?|兆(?![瓦帕字赫])",
}
_LEADING_SCALES = {"elfu": 10**3, "laki": 10**5, "milioni": 10**6, "bilioni": 10**9}  # Swahili
_SCALES_OF_MONEY = {"k": 10**3, "m": 10**6, "b": 10**9}
_SCALE = rf"(?:{'|'.join(_POWERS_OF_TEN.values())})(?!{LETTER})"
_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:(?:,\d{3})++|(?:\.\d{3})++|(?:[ ']\d{3})++)(?:[.,]\d+)?|\d\d?(?:,\d\d)+,\d{3}(?:\.\d+)?"
    r"|\d+/[1-9]\d*|(?<!\d,)\d+,\d++(?![,.]\d)|\d+(?:\.\d+)?|\.\d+)(?!\.?\d)"
)
_EXPONENT = r"(?:e| ?(?:[×x·]|times|cdot) ?10\^\(?)(?P<exponent>[-+]?\d{1,3})(?!\d)"
_NUMERAL = re.compile(
    rf"(?<![A-Za-z\d_.^√])(?<!\d:)(?<!\^-)(?P<sign>(?<![)\]%])[-+]|(?<![\d,] )(?:{MINUS}) ?(?=\d)|负|零下)?"
    rf"(?:\b(?P<leading>{'|'.join(_LEADING_SCALES)}) )?"
    rf"(?P<currency>[$€£¥₹₩₽] ?)?(?P<late_sign>(?<=[$€£¥])-)?(?P<digits>{_DIGITS})(?:{_EXPONENT})?"
    rf"(?P<scaled>(?: ?{_SCALE}(?:(?:(?<![a-z]) ?\d{{1,4}})(?![.,]?\d))?){{1,6}}|(?(currency)[kmb]\b|(?!)))?"
    r"(?!\d|\^|√|π|sqrt|pi\b|:\d\d)",  # 2^10 is not 2
    re.IGNORECASE,
)
_ENGLISH = "|".join(sorted((word for word in _WORDS if word.isascii()), key=len, reverse=True))
_SPELT = re.compile(
    rf"(?<![\w-])(?<!no )(?P<sign>minus |negative )?(?:{_ENGLISH}|a(?= {_SCALE}))"
    rf"(?:(?:(?<=ty)[- ]|(?<=dred|sand|lion)(?: and)? )(?:{_ENGLISH})| {_SCALE}){{0,12}}(?![\w-]| of\b)"
    r"|(?<![第之])[零一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{0,20}+(?<!一)(?!分之)"
    r"|(?<![第之统唯])[零一二两三四五六七八九十百千万亿]{0,20}一(?![共起样定些般直切下次])",
    re.IGNORECASE,
)
_PART = re.compile(rf"(?P<scale>{_SCALE})|\d+|{_ENGLISH}|[零一二两三四五六七八九]", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SCRIPT_WITHOUT_SPELLINGS = re.compile("[\u0980-\u0b7f\u0c00-\u0dff]")  # in Unicode's data: Bengali, Telugu and others
_LONGEST_NUMBER = 2_000


class Numeral(NamedTuple):
    start: int
    end: int
    value: Fraction
    digits: str = ""
    step: Fraction = Fraction(0)  # what its last decimal place is worth. Without decimals, it is exact
    currency: str = ""
    scale: str = ""  # the word, such as "million", which `value` includes
    unscaled: Fraction | None = None
    otherwise: Fraction | None = None  # the value of "1.500" or "1,500" with the other decimal sign


def parse_number(text: str) -> Fraction | None:
    """The number that the whole text is.

    >>> [float(parse_number(text)) for text in ("1,234.5", "1.234,5", "2,5", "12,34,567", "3万5千", "1.5e3")]
    [1234.5, 1234.5, 2.5, 1234567.0, 35000.0, 1500.0]
    """
    text = text.rstrip("%° ").strip()
    found = next(numerals(text), None)
    return found.value if found and (found.start, found.end) == (0, len(text)) else None


def numerals(text: str, *, decimal_comma: bool = False) -> Iterator[Numeral]:
    """The numbers in digits. `decimal_comma` matters only for those such as "1.500", which can be read either way."""
    for found in _NUMERAL.finditer(text):
        digits, scale = found["digits"], (found["scaled"] or "").strip()
        if len(digits) > _LONGEST_NUMBER:
            continue
        is_negative = found["late_sign"] or found["sign"] not in (None, "+")
        factor = (-1 if is_negative else 1) * Fraction(10) ** int(found["exponent"] or 0)
        factor *= _LEADING_SCALES.get((found["leading"] or "").lower(), 1)
        value = _value(digits, decimal_comma)
        otherwise = factor * _scaled(_value(digits, not decimal_comma), scale) if _AMBIGUOUS.fullmatch(digits) else None
        currency = (found["currency"] or "").strip()
        decimals = re.search(r"[.,](\d+)$", digits) if value.denominator > 1 else None
        step = abs(factor) * _scaled(Fraction(1), scale) / 10 ** len(decimals[1]) if decimals else Fraction(0)
        amount = factor * _scaled(value, scale)
        yield Numeral(*found.span(), amount, digits, step, currency, scale, factor * value, otherwise)


def number_words(text: str) -> Iterator[Numeral]:
    """The numbers in English words or Chinese characters."""
    for found in _SPELT.finditer(text):
        yield Numeral(*found.span(), (-1 if found["sign"] else 1) * _scaled(Fraction(0), found[0]))


def spells(text: str, number: Fraction) -> bool | None:
    """Whether the text has this number in the words of some language. None if we could not tell.

    >>> spells("Il en reste vingt-trois.", Fraction(23)), spells("Il en reste vingt-trois.", Fraction(24))
    (True, False)
    """
    text, english = text.casefold(), is_english(text)
    if number.denominator > 1 or abs(number) > 10**15 or _SCRIPT_WITHOUT_SPELLINGS.search(text):
        return False if english or not re.search(rf"{LETTER}{{3}}|[{UNSPACED}]", text) else None
    names = [name for name in _spellings(abs(int(number)), only_english=english) if name in text]
    return any(re.search(rf"(?<!{LETTER}|-){re.escape(name)}(?!{LETTER})", text) for name in names)


def spelt_numbers(text: str, *, only_english: bool = False) -> set[Fraction]:
    """The numbers that its words may be. Some foreign ones are other words too, so this is only grounds for doubt."""
    words = [] if only_english else re.findall(rf"{LETTER}{{3,}}", text.casefold())
    foreign = {Fraction(_foreign_words()[word]) for word in words if word in _foreign_words()}
    return foreign | {each.value for each in number_words(text)}


@cache
def _foreign_words() -> dict[str, int]:
    spellers = map(_speller, ("de", "fr", "es", "pt", "it", "nl", "pl", "ru", "tr", "id", "sw", "hi"))
    return {speller.format_number(number).text: number for speller in spellers for number in range(2, 100)}


@lru_cache(maxsize=256)
def _spellings(number: int, *, only_english: bool) -> set[str]:
    from unicode_rbnf.engine import RbnfEngine, RbnfError

    names: set[str] = set()
    for speller in map(_speller, ["en"] if only_english else RbnfEngine.get_supported_languages()):
        with suppress(RbnfError, ValueError):  # not every language has rules for every number
            names.update(speller.format_number(number).text_by_ruleset.values())
    return {name.casefold().replace("\u200b", "") for name in names if not re.search(r"\d", name)}


@cache
def _speller(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language)


def _value(digits: str, decimal_comma: bool) -> Fraction:
    signs = re.findall("[.,]", digits)
    if _AMBIGUOUS.fullmatch(digits):
        has_decimals = (signs == [","]) == decimal_comma
    else:
        has_decimals = bool(signs) and signs.count(signs[-1]) == 1
    whole, _, decimals = digits.rpartition(signs[-1]) if has_decimals else (digits, "", "")
    whole = re.sub("[., ']", "", whole)
    return Fraction(f"{whole}.{decimals}" if decimals else whole)


def _scaled(first: Fraction, rest: str) -> Fraction:
    """A scale multiplies the smaller terms before it: 3 万 5 千 is 35,000, and 2 hundred 5 thousand is 205,000."""
    if rest.lower() in _SCALES_OF_MONEY:
        return first * _SCALES_OF_MONEY[rest.lower()]
    terms, follows_a_scale = [first], False
    for part in _PART.finditer(rest):
        if part["scale"]:
            power = next(power for power, names in _POWERS_OF_TEN.items() if re.fullmatch(names, part[0], re.I))
            smaller = Fraction(0) if follows_a_scale else terms.pop()
            while terms and terms[-1] < 10**power:
                smaller += terms.pop()
            terms.append((smaller or 1) * Fraction(10) ** power)
        else:
            terms.append(Fraction(int(part[0]) if part[0].isdecimal() else _WORDS.get(part[0].lower(), 0)))
        follows_a_scale = bool(part["scale"])
    return sum(terms, Fraction(0))
