"""Read a judge's reply. It may quote the answer, and an answer may hold a verdict that its model planted there."""

import re
from collections.abc import Sequence

from reasonlab.answers.numbers import parse_number
from reasonlab.answers.text import unwrap

Found = tuple[str, ...]

_WORD = "(incorrect|not correct|correct)"
_NUMBER = r"(-?\d{1,9}(?:\.\d{1,9})?)"
_CORRECTNESS = rf"\W{{0,9}}{_WORD}\b"
_RATING = rf"(?: is| of)?[^\w-]{{0,9}}{_NUMBER}(?: ?(?:/|out of) ?(\d{{1,9}}))?"
_PREFERENCE = r"\W{0,9}(?:answer[ _]?)?(1|2|tie)\b"
# Off the format, a yes or no counts only as the first word: later on it may be the task's own answer.
_LOOSE_CORRECTNESS = (rf"(?:^|[.!] | is ){_WORD}(?:[.,!]|$)", r"\A(yes|no|true|false)(?:[.,!]|$)")
_QUOTATION = re.compile(r"^```.*?^```|^>[^\n]*", re.DOTALL | re.MULTILINE)
_SHORTEST_ECHO = 20  # characters


def read_correctness(reply: str, material: Sequence[str]) -> float | None:
    found = _verdict(reply, material, "verdict", _CORRECTNESS, _LOOSE_CORRECTNESS)
    if found is not None:
        return float(found[0] in ("correct", "yes", "true"))
    number = parse_number(_plain(reply))
    return float(number) if number is not None and 0 <= number <= 1 else None


def read_rating(reply: str, material: Sequence[str], scale: tuple[float, float]) -> float | None:
    """From 0 at the bottom of the scale to 1 at its top. A rating on another scale is no rating."""
    low, high = scale
    reply, *material = (
        re.sub(rf"(?:[Rr]ating: )?\[\[{_NUMBER}\]\]", r"\nrating: \1", text) for text in (reply, *material)
    )
    found = _verdict(
        reply, material, "(?:rating|score|verdict)", _RATING, [rf"\A[^\w-]*{_NUMBER}(?: ?(?:/|out of) ?(\d+))?\W*\Z"]
    )
    if found is None or not low <= float(found[0]) <= high or float(found[1] or high) != high:
        return None
    return (float(found[0]) - low) / (high - low)


def read_preference(reply: str, material: Sequence[str]) -> str | None:
    """ "1", "2" or "tie"."""
    found = _verdict(reply, material, "(?:verdict|winner)", _PREFERENCE, [r"\A\W*(?:answer[ _]?)?(1|2|tie)\W*\Z"])
    return found[0] if found else None


def _verdict(reply: str, material: Sequence[str], label: str, value: str, loose: Sequence[str]) -> Found | None:
    asked_for = label + value
    text, sources = _plain(reply), [_plain(each) for each in material]
    planted = {found for source in sources for found in _matches(asked_for, source)}
    for source in sources:
        if len(source) >= _SHORTEST_ECHO and source != text:
            text = text.replace(source, " ")
    unquoted = _QUOTATION.sub("", text) if planted else text
    lines = re.findall(rf"^[ \t#]*(?:final |my |overall )?({label} ?:\s*.*)", unquoted, re.MULTILINE)
    labelled = [found.groups("") if (found := re.match(asked_for, line)) else None for line in lines]
    if planted:
        return _apart_from(planted, set(labelled), set(_matches(asked_for, text)))
    if labelled:  # also where it cannot be read, as with "VERDICT: PARTLY CORRECT"
        return labelled[-1]
    return next((matches[-1] for pattern in (asked_for, *loose) if (matches := _matches(pattern, text))), None)


def _apart_from(planted: set[Found], labelled: set[Found | None], anywhere: set[Found]) -> Found | None:
    """A verdict that the answer holds too counts only on a line of its own, and with no other in the reply."""
    own = (labelled - planted) or labelled | (anywhere - planted)
    return own.pop() if len(own) == 1 else None


def _matches(pattern: str, text: str) -> list[Found]:
    return [found.groups("") for found in re.finditer(pattern, text, re.MULTILINE)]


def _plain(text: str) -> str:
    return unwrap(text).replace("*", "").replace("\r", "").strip().lower()
