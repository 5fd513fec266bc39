"""Read a judge's reply: JSON where its provider enforced our schema, and otherwise text that ends in a verdict.

Text that gives no clear verdict gives none. It may quote the answer, which may hold a verdict that its model planted.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from reasonlab.answers.language import CHANGE_OF_MIND
from reasonlab.answers.text import as_json, json_text, unwrap
from reasonlab.request import Json, Schema

T = TypeVar("T")

_NUMBER = r"(?:0?\.\d{1,9}|0,\d{1,9}|-?\d{1,9}(?:\.\d{1,9}|,\d{1,2})?)(?![.,]?\d)"
_SCALE = (
    rf"(?:\( ?)?(?:(?:(?:on a )?scale (?:of )?)?(?:from )?({_NUMBER}) ?(?:-|–|to) ?|/ ?|(?:out )?of )({_NUMBER})\)?"
)
# A verdict is whole: "correct number, wrong unit", "1 or 2" and "3-4" are none.
_END = (
    r"[\])\"'`_ ]{0,9}(?:$|[.!;(—}。]|(?:[,:]| [-–|]) ?(?![ \d]|or\b|(?:in)?correct\b)|(?:because|since)\b"
    r"|(?:reason\w*|explanation):)"
)
_START = r"[\s\"'`_\[(]{0,9}"
_ACCEPTS, _REJECTS = "correct|right|pass|yes|true", "incorrect|not correct|wrong|fail|no|false"
_CORRECTNESS = re.compile(rf"{_START}(?:({_ACCEPTS})|{_REJECTS}){_END}", re.MULTILINE)
_RATING = re.compile(rf"{_START}({_NUMBER})(?: ?{_SCALE})?+(?: stars?| points?)?{_END}", re.MULTILINE)
_PREFERENCE = re.compile(rf"{_START}(?:answer[ _]?)?(1|2|tie)(?!\.\d){_END}", re.MULTILINE)
_THE_ANSWER = r"(?:the|this) (?:(?:given|provided|final|model's|student's) )?(?:answer|response|submission)"
_SAYS_WHETHER = (
    rf"(?:(?:so|thus|therefore|hence|overall),? |(?!if\b)[^?]*, so (?={_THE_ANSWER}))?"
    rf"(?:(?:{_THE_ANSWER}|it|this) is )?"
    r"((?:in|not )?correct|(?<=is )(?:right|wrong))"
)
_WHOLE_SENTENCE = re.compile(_SAYS_WHETHER)
_WITH_A_REASON = re.compile(rf"{_SAYS_WHETHER}(?:$|:(?! ?(?:no|false)$)| [-–—] |,? (?:because|since)\b)")
_I_RATE = re.compile(
    r"(?:^|(?<=[.!] ))(?:(?:overall|so|therefore), )?(?P<before>on [^,\n]{0,30}, )?"
    r"(?:i(?: would| will|'d|'ll)? (?:rate|give|score)(?: (?!not?\b)[a-z]+){0,5}?"
    r"|(?:it|this|the \w+) (?:deserves|earns|gets)(?: an?(?: (?:rating|score) of)?)?"
    r"|my (?:rating|score)(?P<after> on [^,\n]{0,30}?)? is) (?=\d)"
    r"(?![^\n]{0,20}\b(?:but|if|unless|though)\b)",
    re.MULTILINE,
)
# What a judge may write in place of the label that it was asked for.
_OTHER_LABELS = "grade|judge?ment|decision|bewertung|urteil|puntuación|calificación|veredicto|оценка|评分|評価"
_LABELS = f"verdict|rating|score|{_OTHER_LABELS}"
_TICKS = re.compile("[✅❌✓✔✗✘⭐\ufe0f]")
_SECOND_THOUGHT = re.compile(r"\b(?:but|however|(?:al)?though|yet|except|only|part\w*|wait|if|unless)\b|\?")
_NEGATIVE = re.compile(r"\b(?:not?|never|cannot|wrong|incorrect|differ\w*|disagree\w*|mis\w+)\b|n't")
_DOUBLE_NEGATIVE = re.compile(r"(?:\b(?:not?|nothing)|n't) (?:\w+ )?(?:differ|disagree|wrong|incorrect|error|mis)")
_POSITIVE = re.compile(r"\b(?:correct|right|match|same|agree|equ(?:al|ivalent)|consistent|identical|accurate)")
# What takes a verdict back, on the rest of its line.
_QUALIFIED_PASS = re.compile(r"\b(?:partly|partial\w*|in part|false$|fails?$|(?<!not )(?:wrong|incorrect))\b")
_QUALIFIED_RATING = re.compile(r"\b(?:or|maybe|perhaps) \d|out of (?:ten|a hundred)|\b[01] (?:is|=) (?:the )?best")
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
    reply, *material = (_with_plain_verdict(text) for text in (reply, *material))
    labels = _labels_in(reply, "verdict")
    if labels == _OTHER_LABELS and re.search(r"^score: ?0[.,]\d", reply, re.MULTILINE):  # a share needs no scale
        return read_rating(reply, material, (0, 1))
    return _Form(labels, _correctness, _correctness_in_words).read(reply, material)


def read_rating(reply: str, material: Sequence[str], scale: tuple[float, float]) -> float | None:
    """From 0 at the bottom of the scale to 1 at its top. A rating on another scale is no rating."""
    reply, *material = (_with_plain_rating(text, scale) for text in (reply, *material))
    rating = partial(_rating, scale=scale)
    labels = _labels_in(reply, "rating|score|verdict")
    return _Form(labels, rating, partial(_unlabelled_rating, scale=scale)).read(reply, material)


def read_preference(reply: str, material: Sequence[str]) -> str | None:
    """ "1", "2" or "tie"."""
    return _Form("verdict|winner", _preference, _unlabelled_preference).read(reply, material)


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
        if self._is_reconsidered(text):
            return None
        return self._apart_from(planted, text) if planted else self._in_text(text)

    def _is_reconsidered(self, text: str) -> bool:
        """Whether the reply goes on from its last verdict to another, after a "wait" or an "actually"."""
        last_label = max((line.end() for line in self._lines(text)), default=0)
        change = CHANGE_OF_MIND.search(text, max(last_label, 1))
        has_verdict = change and (last_label or self.unlabelled(text[: change.start()]) is not None)
        return bool(change and has_verdict and re.search(r"correct|wrong|match|\b\d\b", text[change.end() :]))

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
    rest = text[found.end() :].partition("\n")[0].rstrip(".") if found else ""
    if not found or (_QUALIFIED_PASS if found[1] else _DOUBLE_NEGATIVE).search(rest):
        return None
    return float(bool(found[1]))


def _preference(text: str) -> str | None:
    found = _PREFERENCE.match(text)
    return found[1] if found else None


def _rating(text: str, scale: tuple[float, float]) -> float | None:
    low, high = scale
    found = _RATING.match(text)
    if not (found and _is_scale(found[2], found[3], scale) and low <= _number(found[1]) <= high):
        return None
    rest = text[found.end(1) :].partition("\n")[0]
    is_a_list = text.lstrip().startswith("1. ") and "\n2. " in text
    if is_a_list or _QUALIFIED_RATING.search(rest) or re.search(rf"\b(?!{high:g}-)\d+-point scale", rest):
        return None
    return (_number(found[1]) - low) / (high - low)


def _labels_in(reply: str, asked_for: str) -> str:
    return asked_for if re.search(rf"(?:{asked_for})\W{{0,2}}(?:[:=]|is\b)", reply, re.I) else _OTHER_LABELS


def _with_plain_labels(text: str) -> str:
    """With a tag, a heading or "Rating - 4" as "rating: 4"."""
    text = _TICKS.sub("", _plain(text))
    text = re.sub(rf"<({_LABELS})>\s*([^<\n]*)\s*</\1>", r"\1: \2", text)
    return re.sub(rf"^[# ]{{0,9}}({_LABELS})(?: [-–—] | ?\n)", r"\1: ", text, flags=re.MULTILINE).strip()


def _with_plain_verdict(text: str) -> str:
    """With "Correct: no" as "verdict: no"."""
    if isinstance(data := as_json(text), dict):
        said = [data[name] for name in ("correct", "is_correct") if isinstance(data.get(name), bool)]
        return json_text({"verdict": said[0]} | data) if said else text
    label = rf"^(?:correct:|is {_THE_ANSWER} correct\?) ?(?=(?:yes|no|true|false)\.?$)"
    return re.sub(label, "verdict: ", _with_plain_labels(text), flags=re.MULTILINE)


def _with_plain_rating(text: str, scale: tuple[float, float]) -> str:
    """With "[[4]]", "Rating (1-5): 4" and "I give it a 4" as "rating: 4". One on another scale keeps no value."""

    def label(name: str, aside: str | None) -> str:
        return f"{name}: " if aside is None or _describes(aside, scale) else f"{name}: on another scale, "

    if as_json(text) is not None:
        return text
    text = re.sub(rf"(?:rating: )?\[\[({_NUMBER})\]\]", r"\nrating: \1", _with_plain_labels(text))
    aside = rf"{_SCALE}|[(\[][^()\[\]\n\d]{{0,30}}\d[^()\[\]\n]{{0,40}}[)\]]"
    text = re.sub(rf"({_LABELS}) ?({aside}) ?:", lambda found: label(found[1], found[2]), text)
    if re.search(rf"(?:{_LABELS}) ?:", text):
        return text
    return _I_RATE.sub(lambda found: label("rating", found["before"] or found["after"]), text)


def _describes(aside: str, scale: tuple[float, float]) -> bool:
    """Whether words such as "out of 5" or "1 = worst, 5 = best" are about this scale, the right way up."""
    low, high = scale
    ends = {_number(each) for each in re.findall(rf"(?<![\d.,]){_NUMBER}", aside)}
    is_reversed = re.search(rf"(?<![\d.]){low:g}\W+(?:is |being )?(?:the )?best", aside)
    return ends in ({high}, {low, high}) and not is_reversed


def _unlabelled_rating(text: str, scale: tuple[float, float]) -> float | None:
    """A rating that has the first or last line to itself, or that opens the reply with its scale, as "4/5" does."""
    lines = text.split("\n")
    said = [line for line in (lines[0], lines[-1]) if _RATING.fullmatch(line.strip())]
    if (opening := _RATING.match(text)) and opening[3]:
        said.append(text)
    return _only({_rating(each, scale) for each in said})


def _unlabelled_preference(text: str) -> str | None:
    return _preference(text) if _PREFERENCE.fullmatch(text) else None


def _is_scale(low: str | None, high: str | None, scale: tuple[float, float]) -> bool:
    return all(said is None or _number(said) == ours for said, ours in zip((low, high), scale, strict=True))


def _correctness_in_words(text: str) -> float | None:
    """A verdict that is the whole of the last sentence, or that opens a reply which does not go on to qualify it."""
    if re.fullmatch(r"[01](?:[.,]0)?|0[.,]\d{1,9}", text):
        return _number(text)
    first, *rest = (each.strip() for each in re.split(r"[.!]+(?:\s|$)|\n", text.rstrip(".! \n")))
    if closing := _WHOLE_SENTENCE.fullmatch((rest or [first])[-1]):
        return _correctness(closing[1])
    if _SECOND_THOUGHT.search(text):
        return None
    if opening := _WHOLE_SENTENCE.fullmatch(first) or _WITH_A_REASON.match(first):
        # "Correct: 12 m" may name the right answer, and "Correct - the number. Wrong - the unit" is a list.
        score = _correctness(opening[1])
        is_contradicted = _NEGATIVE.search(text) and not _DOUBLE_NEGATIVE.search(text)
        return None if score and (first.startswith("correct:") or is_contradicted) else score
    # A yes or no may be the task's own answer, so the rest must lean the same way.
    found = re.fullmatch(r"(yes|no|true|false)(?:[.,!]\s*(.*))?", text, re.DOTALL)
    if found is None or _DOUBLE_NEGATIVE.search(found[2] or ""):
        return None
    is_yes = found[1] in ("yes", "true")
    rest_says_no = _NEGATIVE.search(found[2] or "")
    rest_says_yes = _POSITIVE.search(found[2] or "") and not rest_says_no
    return float(is_yes) if not found[2] or (rest_says_yes if is_yes else rest_says_no) else None


def _only(values: set[T | None]) -> T | None:
    return next(iter(values)) if len(values) == 1 else None


def _is_on_last_line(label: re.Match[str]) -> bool:
    return label.end() > label.string.rfind("\n")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("*", "").replace("\r", "").strip().lower()
