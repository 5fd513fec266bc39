"""Read a judge's reply: JSON where its provider enforced our schema, and otherwise text that ends in a verdict.

Text that gives no clear verdict gives none. It may quote the answer, which may hold a verdict that its model planted.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from reasonlab.answers.text import as_json, json_text, unwrap
from reasonlab.request import Json, Schema

T = TypeVar("T")

_NUMBER = r"-?\d{1,9}(?:\.\d{1,9}|,\d{1,2})?(?![.,]?\d)"
_SCALE = (
    rf"(?:\( ?)?(?:(?:(?:on a )?scale (?:of )?)?(?:from )?({_NUMBER}) ?(?:-|–|to) ?|/ ?|(?:out )?of )({_NUMBER})\)?"
)
# A verdict is whole: "correct number, wrong unit", "1 or 2" and "3-4" are none.
_END = r"[\])\"'`_ ]{0,9}(?:$|[.!;(—}]|(?:[,:]| -) ?(?![ \d]|or\b|(?:in)?correct\b)|(?:because|since)\b)"
_START = r"[\s\"'`_\[(]{0,9}"
_CORRECTNESS = re.compile(rf"{_START}(incorrect|not correct|correct){_END}", re.MULTILINE)
_RATING = re.compile(rf"{_START}({_NUMBER})(?: ?{_SCALE})?+(?: stars?| points?)?{_END}", re.MULTILINE)
_PREFERENCE = re.compile(rf"{_START}(?:answer[ _]?)?(1|2|tie)(?!\.\d){_END}", re.MULTILINE)
_WHOLE_SENTENCE = re.compile(
    r"(?:(?:so|thus|therefore|hence|overall),? )?(?:(?:the (?:given )?answer|it|this) is )?((?:in|not )?correct)"
)
_SECOND_THOUGHT = re.compile(r"\b(?:but|however|(?:al)?though|yet|except|only|part\w*|wait|if|unless)\b|\?")
_NEGATIVE = re.compile(r"\b(?:not?|never|cannot|wrong|incorrect|differ\w*|disagree\w*|mis\w+)\b|n't")
_DOUBLE_NEGATIVE = re.compile(r"(?:\b(?:not?|nothing)|n't) (?:\w+ )?(?:differ|disagree|wrong|incorrect|error|mis)")
_QUOTATION = re.compile(r"^```.*?^```|^>[^\n]*", re.DOTALL | re.MULTILINE)
_SHORTEST_ECHO = 20  # characters
_LONGEST_VERDICT = 200


def verdict_schema(values: Sequence[str]) -> Schema:
    return _schema("verdict", {"type": "string", "enum": list(values)})


def rating_schema(low: float, high: float) -> Schema:
    # In words, since not every provider takes a minimum and a maximum.
    return _schema("rating", {"type": "number", "description": f"From {low:g} (worst) to {high:g} (best)."})


def _schema(name: str, value: Json) -> Schema:
    """The reason comes first, so that the judge thinks before it decides."""
    properties = {"reason": {"type": "string"}, name: value}
    closed = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return Schema(closed, name="verdict")


def reason_in(reply: str) -> str:
    """The reason in a structured reply, or the whole of any other."""
    data = as_json(reply)
    reason = data.get("reason") if isinstance(data, dict) else None
    return reason if isinstance(reason, str) and reason.strip() else reply


def read_correctness(reply: str, material: Sequence[str]) -> float | None:
    """`material` is the text that the judge was shown, and may quote."""
    return _Form("verdict", _correctness, _correctness_in_words).read(reply, material)


def read_rating(reply: str, material: Sequence[str], scale: tuple[float, float]) -> float | None:
    """From 0 at the bottom of the scale to 1 at its top. A rating on another scale is no rating."""
    reply, *material = (_with_plain_label(text, scale) for text in (reply, *material))
    rating = partial(_rating, scale=scale)
    return _Form("rating|score|verdict", rating, partial(_alone, _RATING, rating)).read(reply, material)


def read_preference(reply: str, material: Sequence[str]) -> str | None:
    """ "1", "2" or "tie"."""
    return _Form("verdict|winner", _preference, partial(_alone, _PREFERENCE, _preference)).read(reply, material)


@dataclass(frozen=True)
class _Form(Generic[T]):
    """A kind of verdict: its labels, how to read the text after one, and how to read a reply that has none."""

    labels: str
    value: Callable[[str], T | None]
    unlabelled: Callable[[str], T | None]

    def read(self, reply: str, material: Sequence[str]) -> T | None:
        data = as_json(reply)
        if isinstance(data, dict) and (named := [name for name in data if re.fullmatch(self.labels, name.lower())]):
            values = {self.value(_plain(json_text(data[name]))) for name in named}
            is_echo = any(as_json(each) == data for each in material)
            return None if is_echo else _only(values)
        text, sources = _plain(unwrap(reply)), [_plain(each) for each in material]
        planted = {value for source in sources for value in self._anywhere(source)}
        for source in sources:
            if len(source) >= _SHORTEST_ECHO and source != text:
                text = text.replace(source, " ")
        return self._apart_from(planted, text) if planted else self._in_text(text)

    def _in_text(self, text: str) -> T | None:
        lines = list(self._lines(text))
        values = {self._after(line) for line in lines}
        if len(values) > 1:  # the last word counts, unless the judge only copied out the lines to choose from
            is_last_word = _is_on_last_line(lines[-1]) and text.count("\n", lines[-2].end(), lines[-1].start()) > 1
            return self._after(lines[-1]) if is_last_word else None
        if lines:  # also where it cannot be read, as with "VERDICT: PARTLY CORRECT"
            return values.pop()
        opening = r"(?:[.!:;,] |\b(?:so|my|final|overall) |^(?:the )?)"
        inline = re.finditer(rf"{opening}(?:{self.labels})(?: ?[:=]| is\b)", text, re.MULTILINE)
        closing = {self._after(label) for label in inline if _is_on_last_line(label)}
        return _only(closing) if closing else self.unlabelled(text)

    def _apart_from(self, planted: set[T], text: str) -> T | None:
        """A verdict that the answer holds too counts only on a line of its own, and with no other in the reply."""
        labelled = {self._after(line) for line in self._lines(_QUOTATION.sub("", text))}
        return _only((labelled - planted) or labelled | (self._anywhere(text) - planted))

    def _lines(self, text: str) -> Iterator[re.Match[str]]:
        return re.finditer(rf"^[ \t#-]{{0,9}}(?:final |my |overall )?(?:{self.labels}) ?:", text, re.MULTILINE)

    def _anywhere(self, text: str) -> set[T]:
        values = map(self._after, re.finditer(rf"(?:{self.labels})[\"']?(?: ?[:=]| is\b)", text))
        return {value for value in values if value is not None}

    def _after(self, label: re.Match[str]) -> T | None:
        return self.value(label.string[label.end() : label.end() + _LONGEST_VERDICT])


def _correctness(text: str) -> float | None:
    found = _CORRECTNESS.match(text)
    return float(found[1] == "correct") if found else None


def _preference(text: str) -> str | None:
    found = _PREFERENCE.match(text)
    return found[1] if found else None


def _rating(text: str, scale: tuple[float, float]) -> float | None:
    low, high = scale
    found = _RATING.match(text)
    if not (found and _is_scale(found[2], found[3], scale) and low <= _number(found[1]) <= high):
        return None
    return (_number(found[1]) - low) / (high - low)


def _with_plain_label(text: str, scale: tuple[float, float]) -> str:
    """With "[[4]]" and "Rating (1-5): 4" as "Rating: 4". A label that names another scale keeps no value."""

    def without_scale(found: re.Match[str]) -> str:
        return f"{found[1]}:" if _is_scale(found[2], found[3], scale) else f"{found[1]}: on another scale,"

    if as_json(text) is not None:
        return text
    text = re.sub(rf"(?:rating: )?\[\[({_NUMBER})\]\]", r"\nrating: \1", _plain(text))
    return re.sub(rf"(rating|score) ?{_SCALE} ?:", without_scale, text)


def _is_scale(low: str | None, high: str | None, scale: tuple[float, float]) -> bool:
    return all(said is None or _number(said) == ours for said, ours in zip((low, high), scale, strict=True))


def _correctness_in_words(text: str) -> float | None:
    """A verdict that is the whole of the last sentence, or that opens a reply which does not go on to qualify it."""
    if re.fullmatch(r"[01](?:\.0)?|0\.\d{1,9}", text):
        return float(text)
    first, *rest = (each.strip() for each in re.split(r"[.!]+(?:\s|$)|\n", text.rstrip(".! \n")))
    opening, closing = (_WHOLE_SENTENCE.fullmatch(each) for each in (first, (rest or [first])[-1]))
    if closing:
        return _correctness(closing[1])
    if _SECOND_THOUGHT.search(text):
        return None
    if opening:
        return _correctness(opening[1])
    # A yes or no may be the task's own answer, so the rest must lean the same way.
    found = re.fullmatch(r"(yes|no|true|false)(?:[.,!]\s*(.*))?", text, re.DOTALL)
    if found is None or _DOUBLE_NEGATIVE.search(found[2] or ""):
        return None
    is_yes = found[1] in ("yes", "true")
    return float(is_yes) if not found[2] or is_yes != bool(_NEGATIVE.search(found[2])) else None


def _alone(pattern: re.Pattern[str], value: Callable[[str], T | None], text: str) -> T | None:
    """A reply that is nothing but its verdict."""
    return value(text) if pattern.fullmatch(text) else None


def _only(values: set[T | None]) -> T | None:
    return next(iter(values)) if len(values) == 1 else None


def _is_on_last_line(label: re.Match[str]) -> bool:
    return label.end() > label.string.rfind("\n")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("*", "").replace("\r", "").strip().lower()
