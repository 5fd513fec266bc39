"""One spelling for words, numbers and dates that people write in several ways."""

import re
import unicodedata
from decimal import Decimal

from reasonlab.answers.language import LETTER, UNSPACED
from reasonlab.answers.numbers import CARDINALS
from reasonlab.answers.text import without_markup
from reasonlab.answers.times import dates

_ORDINALS = (
    *("zeroth", "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth", "eighteenth"),
    *("nineteenth", "twentieth"),
)
# Each long form becomes its short one, since a short one such as "St" can stand for several.
_ABBREVIATIONS = {
    "us": "united states of america|united states|usa",
    "uk": "united kingdom",
    "ussr": "soviet union",
    "un": "united nations",
    "eu": "european union",
    "nyc": "new york city",
    "wwi": "world war (?:i|1|one)|first world war|ww1",
    "wwii": "world war (?:ii|2|two)|second world war|ww2",
    "st": "saint|street",
    "mt": "mount",
    "ft": "fort|feet|foot",
    "dr": "doctor",
    "prof": "professor",
    "jr": "junior",
    "sr": "senior",
    "rep": "representative",
    "sen": "senator",
    "gen": "general",
    "univ": "university",
    "dept": "department",
    "co": "company",
    "corp": "corporation",
    "inc": "incorporated",
    "ltd": "limited",
    "ave": "avenue",
    "rd": "road",
    "v": "versus|vs",
    "bc": "bce",
    "km": "kilomet(?:er|re)s?",
    "cm": "centimet(?:er|re)s?",
    "mm": "millimet(?:er|re)s?",
    "m": "met(?:er|re)s?",
    "kg": "kilograms?",
    "g": "grams?",
    "l": "lit(?:er|re)s?",
    "lb": "pounds?|lbs",
    "mi": "miles?",
    "hr": "hours?|hrs",
    "min": "minutes?|mins",
    "sec": "seconds|secs",
    "percent": "per cent",
}
_LONG_FORM = re.compile(rf"\b(?:{'|'.join(f'({forms})' for forms in _ABBREVIATIONS.values())})\b")
_SHORT_FORMS = list(_ABBREVIATIONS)
_SAME_WORD = {word: str(number) for words in (CARDINALS, _ORDINALS) for number, word in enumerate(words)}
_UNSPOKEN = ("a", "an", "the", "and")
# Letters that Unicode does not take apart into a base and an accent, and signs that stand for words.
_FOLDED = str.maketrans(
    {"ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe", "&": " and ", "%": " percent "}
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_INITIALS = re.compile(r"\b[a-z](?:\.[a-z]){1,5}\b\.?")
_WORD = re.compile(
    rf"(?:(?<![\w)])-)?\d+(?:,\d{{3}}(?!\d))*+(?:[.:/]\d+)*+(?:(?:st|nd|rd|th)\b)?|[{UNSPACED}]"
    rf"|(?:{LETTER}|_)++(?:\+\+|[+#](?!\w))?"
)


def folded(text: str) -> str:
    """In lower case, with no markup or accents, and one spelling for abbreviations and dates."""
    text = without_markup(text)
    for date in reversed(dates(text)):
        text = f"{text[: date.start]} {date.value} {text[date.end :]}"
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())))
    text = re.sub(r"[^\S\n]+", " ", text.translate(_FOLDED))
    text = re.sub(r"(?<=\d) (?:to|through|until) (?=\d)", " ", text)
    text = _INITIALS.sub(lambda found: found[0].replace(".", ""), text)
    return _LONG_FORM.sub(lambda found: _SHORT_FORMS[(found.lastindex or 0) - 1], text)


def words_of(folded_text: str) -> list[str]:
    """The words that carry meaning, each in one spelling."""
    text = re.sub(r"'s\b|'", "", folded_text.replace("n't", " not"))
    found = _WORD.findall(re.sub(r"\ba(?=-?\d)", "a_", text))  # the A of "A12" is no article
    spoken = [word for word in found if word not in _UNSPOKEN] or found
    return [_spelt(word) for word in spoken]


def _spelt(word: str) -> str:
    if not word.lstrip("-")[0].isdecimal():
        word = _SAME_WORD.get(word, word).replace("_", "")
        is_plural = len(word) > 3 and word.endswith("s") and not word.endswith("ss")
        return word[:-1] if is_plural else word
    number = word.rstrip("stndrh").replace(",", "")
    is_decimal = number.count(".") == 1 and ":" not in number and "/" not in number
    return f"{Decimal(number):f}".rstrip("0").rstrip(".") if is_decimal else number
