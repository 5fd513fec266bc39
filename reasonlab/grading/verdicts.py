"""Read a judge's reply. It may quote the answer, and an answer may hold a verdict that its model planted there."""

import re
from collections.abc import Sequence

from reasonlab.answers.numbers import parse_number
from reasonlab.answers.text import unwrap

_WORD = "(incorrect|not correct|correct)"
_NUMBER = r"(-?\d{1,9}(?:\.\d{1,9})?)"
_CORRECTNESS = rf"verdict\W{{0,9}}{_WORD}\b"
_RATING = rf"(?:rating|score|verdict)(?: is| of)?[^\w-]{{0,9}}{_NUMBER}(?: ?(?:/|out of) ?(\d{{1,9}}))?"
_PREFERENCE = r"(?:verdict|winner)\W{0,9}(?:answer[ _]?)?(1|2|tie)\b"
# Off the format, a yes or no counts only as the first word: later on it may be the task's own answer.
_LOOSE_CORRECTNESS = (rf"(?:^|[.!] | is ){_WORD}(?:[.,!]|$)", r"\A(yes|no|true|false)(?:[.,!]|$)")
_QUOTATION = re.compile(r"^```.*?^```|^>[^\n]*", re.DOTALL | re.MULTILINE)
_SHORTEST_ECHO = 20  # characters


def read_correctness(reply: str, material: Sequence[str]) -> float | None:
    found = _verdict(reply, material, _CORRECTNESS, _LOOSE_CORRECTNESS)
    if found is not None:
        return float(found[0] in ("correct", "yes", "true"))
    number = parse_number(_plain(reply))
    return float(number) if number is not None and 0 <= number <= 1 else None


def read_rating(reply: str, material: Sequence[str], scale: tuple[float, float]) -> float | None:
    """From 0 at the bottom of the scale to 1 at its top. A rating on another scale is no rating."""
    low, high = scale
    found = _verdict(
        reply, material, _RATING, [rf"\A[^\w-]*{_NUMBER}(?: ?(?:/|out of) ?(\d+))?\W*\Z", rf"\[\[{_NUMBER}()\]\]"]
    )
    if found is None or not low <= float(found[0]) <= high or float(found[1] or high) != high:
        return None
    return (float(found[0]) - low) / (high - low)


def read_preference(reply: str, material: Sequence[str]) -> str | None:
    """ "1", "2" or "tie"."""
    found = _verdict(reply, material, _PREFERENCE, [r"\A\W*(?:answer[ _]?)?(1|2|tie)\W*\Z"])
    return found[0] if found else None


def _verdict(reply: str, material: Sequence[str], asked_for: str, loose: Sequence[str]) -> tuple[str, ...] | None:
    text, sources = _plain(reply), [_plain(each) for each in material]
    planted = {found for source in sources for found in _matches(asked_for, source)}
    for source in sources:
        if len(source) >= _SHORTEST_ECHO and source != text:
            text = text.replace(source, " ")
    on_a_line = rf"^[ \t#]*(?:final )?{asked_for}[ \t.]*$"
    if not planted:
        found = next(filter(None, (_matches(each, text) for each in (on_a_line, asked_for, *loose))), None)
        return found[-1] if found else None
    own = set(_matches(on_a_line, _QUOTATION.sub("", text)))
    if len(own) != 1:
        own = (own or set(_matches(asked_for, text))) - planted
    return own.pop() if len(own) == 1 else None


def _matches(pattern: str, text: str) -> list[tuple[str, ...]]:
    return [found.groups("") for found in re.finditer(pattern, text, re.MULTILINE)]


def _plain(text: str) -> str:
    return unwrap(text).replace("*", "").replace("\r", "").strip().lower()
