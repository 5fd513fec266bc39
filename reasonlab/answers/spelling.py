"""One spelling for words that people write in several ways."""

import re
import unicodedata

from reasonlab.answers.language import LETTER, UNSPACED
from reasonlab.answers.numbers import CARDINALS
from reasonlab.answers.text import without_markup

_ORDINALS = (
    *("zeroth", "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth", "eighteenth"),
    *("nineteenth", "twentieth"),
)
# A short form, then its long ones. Each becomes the short one, since that can stand for several, as "St" does.
_ABBREVIATIONS = re.findall(
    r"(\w+): ([^,]+)",
    """us: united states of america|united states|usa, uk: united kingdom, ussr: soviet union, un: united nations,
    eu: european union, nyc: new york city, st: saint|street, mt: mount, ft: fort|feet|foot, ave: avenue, rd: road,
    wwi: world war (?:i|1|one)|first world war|ww1, wwii: world war (?:ii|2|two)|second world war|ww2, bc: bce,
    dr: doctor, prof: professor, jr: junior, sr: senior, rep: representative, sen: senator, gen: general,
    univ: university, dept: department, co: company, corp: corporation, inc: incorporated, ltd: limited,
    v: versus|vs, percent: per cent, km: kilomet(?:er|re)s?, cm: centimet(?:er|re)s?, mm: millimet(?:er|re)s?,
    m: met(?:er|re)s?, kg: kilograms?, g: grams?, l: lit(?:er|re)s?, lb: pounds?|lbs, mi: miles?, hr: hours?|hrs,
    min: minutes?|mins, sec: seconds|secs""",
)
_LONG_FORM = re.compile(rf"\b(?:{'|'.join(f'({forms})' for _, forms in _ABBREVIATIONS)})\b")
_SAME_WORD = {word: str(number) for words in (CARDINALS, _ORDINALS) for number, word in enumerate(words)}
_UNSPOKEN = ("a", "an", "the", "and")
# Letters that Unicode does not take apart into a base and an accent, and signs that stand for words.
_FOLDED = str.maketrans(
    {"ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe", "&": " and ", "%": " percent "}
)
_LETTER_A = re.compile(r"\b[Aa](?=-?\d)|(?<=[a-z] )(?:A\b(?! [A-Z]|\.\w)|a(?=\.?$))")  # no article: A12, vitamin A
_ACCENTS = re.compile("[\u0300-\u036f]")
_INITIALS = re.compile(r"\b[a-z](?:\.[a-z]){1,5}\b\.?")
_WORD = re.compile(
    rf"(?:(?<![\w)])-)?\d+(?:,\d{{3}}(?!\d))*+(?:[.:/]\d+)*+(?:(?:st|nd|rd|th)\b)?|[{UNSPACED}]"
    rf"|(?:{LETTER}|_)++(?:\+\+|[+#](?!\w))?"
)


def folded(text: str) -> str:
    """In lower case, with no markup or accents, and one spelling for abbreviations."""
    text = _LETTER_A.sub("a_", without_markup(text))
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())))
    text = re.sub(r"[^\S\n]+", " ", text.translate(_FOLDED))
    text = re.sub(r"(?<=\d) (?:to|through|until) (?=\d)", " ", text)
    text = _INITIALS.sub(lambda found: found[0].replace(".", ""), text)
    return _LONG_FORM.sub(lambda found: _ABBREVIATIONS[(found.lastindex or 0) - 1][0], text)


def words_of(folded_text: str) -> list[str]:
    """The words that carry meaning, each in one spelling."""
    text = re.sub(r"'s\b|'", "", folded_text.replace("n't", " not"))
    found = _WORD.findall(text)
    spoken = [word for word in found if word not in _UNSPOKEN] or found
    return [_spelt(word) for word in spoken]


def _spelt(word: str) -> str:
    if word.lstrip("-")[0].isdecimal():
        return word.rstrip("stndrh").replace(",", "")
    word = _SAME_WORD.get(word, word).replace("_", "")
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith("ss")
    return word[:-1] if is_plural else word
