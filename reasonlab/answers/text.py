"""An answer's text without its markup, and the parts that it marks as its conclusion."""

import json
import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction

# A conclusion stands at the start or the end; reading only those keeps long answers quick.
EDGE = 2_000

_BOXED = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_TAGGED = re.compile(r"<answer>([^<]*)</answer>|^#### *([-$]?[\d.,]+) *$", re.MULTILINE)
_MARKER = re.compile(
    r"(?<!this )(?<!that )(?<!your )(?<!wrong )(?<!incorrect )\b(?:answer|(?:correct|best|right) (?:option|choice))"
    r"(?:\s+is\b\s*:?|\s*[:=]|[ \t]*\n)\s*",
    re.IGNORECASE,
)
_LIST = re.compile(r"(?:1[.)]|step 1\b|[-•])[^\n]*\n\s*\S", re.IGNORECASE)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*(?!:)")
_HEADING = re.compile(r"step\s+\d|.*:$")
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
_MARKUP = re.compile(r"\\(?:text|textbf|mathbf|mathrm)\b|\\[()\[\]]|[*`{}$\\]|^#+ |(?<!\w)_+|_+(?!\w)", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:St|Dr|Mr|Ms|Mt)\.)\s+|\n+")
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"\^\{?\\circ": "°",
        "[⁰¹²³⁴-⁹]+": r"^\g<0>",
        "−|(?<![\\w)])–(?=\\d)": "-",
        r"\\boxed|\\[,!]|(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)": "",
        r"\\[dt]frac": r"\\frac",
        r"\\frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))": r"\1\2/\3\4",
        r"(?<=[\d)])(?:\*| \* )(?=[\d(])": "×",
    }.items()
]


def normalize(text: str) -> str:
    """Lower case, with no markup, repeated white space, or quotes and full stop around it."""
    return " ".join(_strip_markup(text).casefold().split()).strip("\"'“”‘’ ").rstrip(".!").strip("\"'“”‘’ ")


def plain(text: str) -> str:
    return _strip_markup(text if len(text) <= 2 * EDGE else f"{text[:EDGE]}\n{text[-EDGE:]}").strip()


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def unwrap(answer: str) -> str:
    """The value in a JSON answer such as `{"answer": 7}`; any other answer as it is."""
    data = as_json(answer)
    if not isinstance(data, dict) or not (len(data) == 1 or "answer" in data):
        return answer
    value = data.get("answer", next(iter(data.values())))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def stated(answer: str) -> str:
    """What the answer marks as its answer, with a box, a tag or the word; empty when nothing is marked."""
    text = unwrap(answer)
    if marked := last(_BOXED.findall(text[-EDGE:])) or "".join(last(_TAGGED.findall(text[-EDGE:]))):
        return marked
    after_marker = last(_MARKER.split(plain(text))[1:])
    return "" if _LIST.match(after_marker) else sentences(after_marker)[0]  # a list is the working


def emphasised(text: str) -> list[str]:
    return [span for span in _BOLD.findall(text[-EDGE:]) if not _HEADING.match(span.lower())]


def as_json(text: str) -> object:
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def last(items: Iterable[str]) -> str:
    return next(reversed(list(items)), "")


def _strip_markup(text: str) -> str:
    text = re.sub(r"(\d{0,9})([¼-¾⅐-⅞])", _as_fraction, text)
    for spelling, replacement in _SPELLINGS:
        text = spelling.sub(replacement, text)
    return _MARKUP.sub("", unicodedata.normalize("NFKC", text).replace("’", "'"))


def _as_fraction(mixed: re.Match[str]) -> str:
    return str(int(mixed[1] or 0) + Fraction(unicodedata.numeric(mixed[2])).limit_denominator(10))
