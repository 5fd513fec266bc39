"""An answer's text without its markup. Every pattern here takes time in proportion to the text."""

import json
import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

# A conclusion that nothing marks stands at the start or the end, so only this many characters of each are read.
EDGE = 2_000

_BOLD = re.compile(r"\*\*([^*\n]+)\*\*(?!:)")
_HEADING = re.compile(r"step\s+\d|.*:$")
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
_MARKUP = re.compile(
    r"\\(?:text|textbf|textit|mathbf|mathrm|mbox|boxed|left|right|displaystyle)\b|\\[()\[\]]|[*`{}\\]|^#+ "
    r"|(?<!\\)\$(?!\d[\d,.]*+(?:[kKMB]\b|\s+[^\W\d]{2}|[;)*]|(?<=[.,])\s|[ \t]*$))"  # not the sign of a price
    r"|(?<!\w)_++|(?<!_)_++(?!\w)",
    re.MULTILINE,
)
_SHORT_FORMS = "Mr Ms Dr St Mt Ft Lt Jr Sr vs Mrs Rep Sen Gov Gen Col Sgt Rev Hon Prof Capt Pres Inc Ltd"
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)"
    + "".join(rf"(?<!\b{form}\.)" for form in _SHORT_FORMS.split())
    + r"(?!(?<=\b[A-Z][a-z]{2}\.) \d{1,2}(?:st|nd|rd|th)?,? \d{4})(?!(?<=\d\.) [A-ZÄ][a-zä]+ \d{4})\s+|\n+|(?<=[。।])"
)
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"\^\{?\\circ": "°",
        "(?<=\\d)，(?=\\d{3}(?!\\d))|٬": ",",
        "[，،]": ", ",
        "[！？]": r"\g<0> ",
        "٫": ".",
        "٪": "%",
        r"百分之(\d[\d.]*+)": r"\1%",
        r"(?<!\d)(\d++)分[之の](\d+)": r"\2/\1",
        r"\\mu ?": "µ",
        r"\\Omega": "Ω",
        "⁻?[⁰¹²³⁴-⁹]+": r"^\g<0>",
        "[−‐‑]|(?<![\\w)])–(?=\\d)": "-",
        r"\\[,!]|(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)": "",
        r"\\[;: ]|\\q?quad\b|~(?=\\)|(?<=\{)~": " ",
        r"\\[dt]frac": r"\\frac",
        r"(?<=\d)(?=\\frac)": " ",
        r"\\frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))": r"\1\2/\3\4",
        r"(?<=\b10)\*\*(?=\(?-\d)": "^",
        r"(?<=[\d)])(?:\*| \* )(?=[\d(])": "×",
    }.items()
]
_MIXED_NUMBER = re.compile(r"(?<![\w./])(\d{1,9}) +(\d{1,4})/([1-9]\d{0,3})(?![\d/])")


def normalize(text: str) -> str:
    """Lower case, with no markup, repeated white space, or quotes and full stop around it."""
    text = " ".join(without_markup(text).replace("$", "").casefold().split())
    return text.strip("\"'“”‘’ ").rstrip(".!。").strip("\"'“”‘’ ")


@lru_cache(maxsize=64)
def plain(text: str) -> str:
    """The text's start and end, without markup."""
    return without_markup(edges(text)).strip()


def edges(text: str) -> str:
    return text if len(text) <= 2 * EDGE else f"{text[:EDGE]}\n{text[-EDGE:]}"


def without_markup(text: str) -> str:
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)  # of any script
    text = re.sub(r"(\d{0,9}) ?([¼-¾⅐-⅞])", _vulgar_fraction, text)
    for spelling, replacement in _SPELLINGS:
        text = spelling.sub(replacement, text)
    text = _MIXED_NUMBER.sub(_improper_fraction, text)
    return _MARKUP.sub("", unicodedata.normalize("NFKC", text).replace("’", "'").replace("−", "-"))


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    ends = [0, *(place for found in _SENTENCE_END.finditer(text) for place in found.span()), len(text)]
    return [(start, end) for start, end in zip(ends[::2], ends[1::2], strict=True) if start < end] or [(0, 0)]


def emphasised(text: str) -> list[str]:
    """The spans in bold, apart from headings."""
    return [span for span in _BOLD.findall(edges(text)) if not _HEADING.match(span.lower())]


def unwrap(answer: str) -> str:
    """The value in a JSON answer such as `{"answer": 7}`; any other answer as it is."""
    data = as_json(answer)
    if not isinstance(data, dict) or not data:
        return answer
    names = [name for name in data if name.lower() in ("answer", "final_answer") or len(data) == 1]
    return json_text(data[names[-1]]) if names else answer


def as_json(text: str) -> object:
    """The object or list that the whole text is, fenced or not; None if it is neither."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def json_text(value: object) -> str:
    """A JSON value as text. A string loses its quotes."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def last(items: Iterable[str]) -> str:
    return next(reversed(list(items)), "")


def _vulgar_fraction(found: re.Match[str]) -> str:
    value = int(found[1] or 0) + Fraction(unicodedata.numeric(found[2])).limit_denominator(10)
    return f" {value}" if found[0].startswith(" ") else str(value)


def _improper_fraction(found: re.Match[str]) -> str:
    whole, numerator, denominator = map(int, found.groups())
    return f"{whole * denominator + numerator}/{denominator}" if numerator < denominator else found[0]
