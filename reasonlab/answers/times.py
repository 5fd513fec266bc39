"""Times of day, and dates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache

from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Finder, Match, Mention, Reading, compared, find
from reasonlab.answers.language import LETTER, locales
from reasonlab.answers.numbers import CARDINALS
from reasonlab.answers.quantities import Quantity
from reasonlab.answers.text import plain
from reasonlab.answers.units import unit_named

_MORNING = r"a\.?m\b\.?|in the morning|morgens|du matin|de la mañana|утра|上午|早上|凌晨|午前|오전"
_EVENING = (
    r"p\.?m\b\.?|in the (?:afternoon|evening)|nachmittags|abends|du soir|de l'après-midi|de la (?:tarde|noche)"
    r"|вечера|下午|晚上|午後|오후"
)
_CLOCK = re.compile(
    rf"(?P<early>(?:{_MORNING}|{_EVENING}) ?(?<![a-z.] ))?(?<![\d:.,])(?P<hour>[01]?\d|2[0-4])"
    rf"(?:(?::|\.(?=\d\d ?(?:uhr|[ap]\.?m\b))| ?h ?| uhr )(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?: uhr)?"
    r"|[点點时時시](?![間间간]) ?(?:(?P<minutes>[0-5]?\d)[分분]?|(?P<half>[半반]))?"
    rf"| (?:o'clock|uhr)|(?= ?[ap]\.?m\b))(?![:.]?\d)(?: ?(?P<late>{_MORNING}|{_EVENING}))?"
    r"|\b(?P<word>noon|midday|midnight)\b",
    re.IGNORECASE,
)
_ZONE = re.compile(r" \(?((?:UTC|GMT)(?:[-+][\d:]+)?|[A-Z]{1,3}T)\b\)?")
_COUNTS = {word: count for count, word in enumerate(CARDINALS[1:], 1)} | {"quarter": 15, "twenty-five": 25, "half": 30}
_SPOKEN = re.compile(
    r"(?<!from )\b(?P<minutes>five|ten|twenty|twenty-five|quarter|half|\d\d?(?= past| minutes))(?: minutes)? "
    rf"(?P<way>past|to) (?P<hour>1[0-2]|[1-9]|{'|'.join(CARDINALS[1:13])})\b(?!:)"
    rf"(?: ?(?P<half>{_MORNING}|{_EVENING}))?",
    re.IGNORECASE,
)
_DAY, _YEAR = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|º)?(?!\d)", r"(?P<year>\d{3,4})(?!\d)"
_NAMED_MONTH = rf"(?P<month>{LETTER}{{3,12}}+)\.?"
_DATES = [
    re.compile(rf"(?<![A-Za-z\d./])(?<!\d-(?=\d\d?[-/.])){pattern}", re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        r"(?:(?P<year>\d{3,4}) ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
        r"(?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)(?P=sign)(?P<year>\d{4})(?!\d)",
        rf"{_DAY}\.?(?: of| de)?[ -]{_NAMED_MONTH}(?:(?:,| de)?[ -]{_YEAR})?",
        rf"{_NAMED_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?",
        rf"{_NAMED_MONTH}(?:,| of| de)? {_YEAR}",
    )
]


@dataclass(frozen=True)
class Clock:
    seconds: int  # since midnight
    is_either_half: bool = field(default=False, compare=False)  # "2:30" does not say a.m. or p.m.
    zone: str = field(default="", compare=False)  # of an expected time

    @classmethod
    def parse(cls, expected: str, question: str) -> "Clock | None":
        value, zone = _whole(_ZONE.sub("", expected), clocks), _ZONE.search(expected)
        if not (isinstance(value, Clock) and re.search(r"\d", expected)):
            return None
        return replace(value, zone=zone[1]) if zone else value

    def read(self, answer: Answer, question: str) -> Reading:
        found = find(answer, clocks, question)
        # "14.30" is a time only where nothing else is.
        found = found or find(answer, lambda text: clocks(re.sub(r"(?<=\d)\.(?=\d\d\b)", ":", text)), question)
        if found and found.before.lower().endswith("after "):
            found = replace(found, unsure=True)
        if found and self.zone and (zone := _ZONE.match(found.after)) and zone[1] != self.zone:
            # It may be the same moment, but a zone's short name can stand for several offsets.
            return Reading(found.text + zone[0], False, unsure=True)
        reading = compared(found, self.meets, answer)
        if reading.right or (found and found.is_marked):
            return reading
        duration = Quantity(Fraction(self.seconds), unit_named("s")).read(answer, question)
        is_guess = duration.unsure or bool(found) or "how long" not in question.lower()
        return duration._replace(unsure=is_guess) if duration.right else reading

    def meets(self, given: "Clock") -> Match:
        if abs(self.seconds - given.seconds) == 12 * 3600 and (self.is_either_half or given.is_either_half):
            return Match(self.is_either_half, unsure=True)
        return Match(self == given)


@dataclass(frozen=True)
class Date:
    year: int | None
    month: int
    day: int | None
    may_be_swapped: bool = field(default=False, compare=False)  # 03/04/1921

    @classmethod
    def parse(cls, expected: str, question: str) -> "Date | None":
        value = _whole(re.sub(r"^(?:[Oo]n|[Ii]n) (?:the )?", "", expected), dates)
        return value if isinstance(value, Date) else None

    def read(self, answer: Answer, question: str) -> Reading:
        return compared(find(answer, dates, question), self.meets, answer)

    def meets(self, given: "Date") -> Match:
        """A date may say more than the expected one, but not less."""
        is_order_open = self.may_be_swapped != given.may_be_swapped and self.day != self.month
        is_same = self.month == given.month and self.day in (None, given.day)
        if self.year not in (None, given.year):
            return Match(False, unsure=is_same and given.year is None)
        if is_same:
            return Match(True, unsure=is_order_open and given.may_be_swapped)
        is_swapped = is_order_open and (self.month, self.day) == (given.day, given.month)
        return Match(is_swapped, unsure=is_swapped or (self.month, None) == (given.month, given.day))


def clocks(text: str) -> list[Mention]:
    spoken = []
    for found in _SPOKEN.finditer(text):
        hour, minutes = (_COUNTS.get(found[name].lower()) or int(found[name]) for name in ("hour", "minutes"))
        minutes = _hour_of_day(hour, found["half"]) * 60 + (-minutes if found["way"].lower() == "to" else minutes)
        spoken.append(Mention(*found.span(), Clock(minutes % (24 * 60) * 60, is_either_half=not found["half"])))
    others = [each for each in _written_clocks(text) if not any(one.start <= each.start < one.end for one in spoken)]
    return sorted([*spoken, *others], key=lambda each: each.start)


def _hour_of_day(hour: int, half: str | None) -> int:
    if half and hour <= 12:
        return hour % 12 + (12 if re.match(_EVENING, half, re.IGNORECASE) else 0)
    return hour % 24


def _written_clocks(text: str) -> Iterator[Mention]:
    for found in _CLOCK.finditer(text):
        if found["word"]:
            yield Mention(*found.span(), Clock(0 if found["word"].lower() == "midnight" else 12 * 3600))
            continue
        hour, half = int(found["hour"]), found["early"] or found["late"]
        minute = 30 if found["half"] else int(found["minute"] or found["minutes"] or 0)
        is_either_half = not half and 1 <= hour <= 12 and not found["hour"].startswith("0")
        seconds = _hour_of_day(hour, half) * 3600 + minute * 60 + int(found["second"] or 0)
        yield Mention(*found.span(), Clock(seconds, is_either_half))


def dates(text: str) -> list[Mention]:
    mentions: list[Mention] = []
    for pattern in _DATES if re.search(r"\d", text) else ():
        for found in pattern.finditer(text):
            date = _date(found.groupdict())
            if date and not any(each.start < found.end() and found.start() < each.end for each in mentions):
                mentions.append(Mention(found.start(), found.start() + len(found[0].rstrip(".")), date))
    return sorted(mentions, key=lambda each: each.start)


def _date(parts: dict[str, str | None]) -> Date | None:
    year, day = (int(parts.get(name) or 0) or None for name in ("year", "day"))
    if parts.get("first"):
        first, second = int(parts["first"] or 0), int(parts["second"] or 0)
        day, month = (first, second) if first > 12 or (parts["sign"] == "." and second <= 12) else (second, first)
        date = Date(year, month, day, may_be_swapped=day <= 12 and parts["sign"] != ".")
    else:
        name = (parts["month"] or "").casefold()
        date = Date(year, int(name) if name.isdecimal() else _months().get(name, 0), day)
    return date if 1 <= date.month <= 12 and (date.day or 1) <= 31 else None


def _whole(text: str, finder: Finder) -> object:
    """The value that the whole text is."""
    text = plain(text) if len(text) < 50 else ""
    return next((each.value for each in finder(text) if not each.start and text[each.end :] in ("", ".")), None)


@cache
def _months() -> dict[str, int]:
    """Full names in every locale. Only English has its short ones, since "set" and "ago" are months elsewhere."""
    names = {name.casefold(): month for month, name in locales()[0].months["format"]["abbreviated"].items()}
    for locale in reversed(locales()):
        for context in ("format", "stand-alone"):
            names |= {name.casefold(): month for month, name in locale.months[context]["wide"].items()}
    return names | {"sept": 9}
