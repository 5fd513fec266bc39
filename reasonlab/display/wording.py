"""Numbers and results in plain words."""

import html
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reasonlab.redaction import printable, well_formed


class Prose(ABC):
    """A result that displays as a few sentences, the first of which is the answer."""

    @abstractmethod
    def sentences(self) -> list[str]: ...

    def __repr__(self) -> str:
        return printable("\n".join(self.sentences()))

    def _repr_html_(self) -> str:
        answer, *rest = map(html.escape, self.sentences())
        paragraphs = "".join(f"<p>{each}</p>" for each in (f"<strong>{answer}</strong>", *rest))
        # The classes keep Jupyter from reading the text between two dollar amounts as maths.
        return f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs}</div>'


def figure(value: float, digits: int = 3) -> str:
    """A few significant digits, never in exponent form."""
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=digits, fractional=False, trim="-")


def dollars(value: float) -> str:
    if value >= 100 or value == 0:
        return f"${value:,.0f}"
    return f"${value:.2f}" if value >= 0.0995 or round(value, 2) == float(f"{value:.2g}") else f"${figure(value, 2)}"


def amount(value: float, measure: str) -> str:
    """A value of `cost_usd`, `latency_s` or a count of tokens, with its unit."""
    if math.isnan(value):
        return "an unknown amount"
    if measure == "cost_usd":
        return dollars(value)
    if measure != "latency_s":
        return f"{value:,.0f} tokens"
    if value >= 7200:
        return f"{figure(value / 3600, 2)} h"
    if value >= 120:
        return f"{figure(value / 60, 2)} min"
    return f"{figure(value, 2)} s"


def plural(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}" + ("" if count == 1 else "s")


def percent(share: float) -> str:
    """Whole, unless rounding would make it none or all.

    >>> percent(0.624), percent(0.997), percent(1)
    ('62%', '99.7%', '100%')
    """
    digits = next((digits for digits in range(4) if round(100 * share, digits) not in (0, 100)), 0)
    return f"{share:.{digits}%}"


def points(score: float) -> str:
    return plural(round(100 * score, 1), "point")


def listing(items: Sequence[object], limit: int = 3) -> str:
    names = [str(each) for each in items]
    if len(names) > limit + 1:
        names[limit:] = [f"{len(names) - limit} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def notes(size: int, remarks: dict[str, NDArray[np.bool_]]) -> list[str]:
    """For each of `size` rows, the remarks that apply to it."""
    found: list[list[str]] = [[] for _ in range(size)]
    for remark, applies in remarks.items():
        for row in np.flatnonzero(np.broadcast_to(applies, size)):
            found[row].append(remark)
    return ["; ".join(each) for each in found]


def shorten(text: str, limit: int = 44) -> str:
    """On one line. Both ends are kept, since names tend to differ at one of them."""
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"


def question_in(prompt: str) -> str:
    """For a label: the user's last words if the prompt is a conversation as JSON, and otherwise the prompt."""
    try:
        turns = json.loads(prompt) if prompt.startswith("[{") else []
    except (ValueError, RecursionError):
        return prompt
    messages = [turn for turn in turns if isinstance(turn, dict) and "role" in turn and "content" in turn]
    for message in reversed(messages):
        if message["role"] == "user" and (words := _words_in(message["content"])):
            return well_formed(words)
    return f"A conversation of {plural(len(turns), 'turn')}" if messages else prompt


def _words_in(content: object) -> str:
    if isinstance(content, list):
        return " ".join(str(part["text"]) for part in content if isinstance(part, dict) and part.get("text"))
    return content if isinstance(content, str) else ""
