"""Graders that make no call. Each takes an answer and its task's row, and gives a bool, or None for no grade."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from reasonlab.answers import meeting as answers
from reasonlab.answers.numbers import final_number
from reasonlab.answers.text import normalize, unwrap
from reasonlab.errors import InputError

Grader = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Comparison:
    """A grader that compares the answer with the task's `expected`. A task that has none is left ungraded."""

    matches: Callable[[str, str, str], bool]  # answer, expected, prompt
    quick: bool = True  # takes bounded time, so it may run between streams

    def __call__(self, answer: str, task: Mapping[str, Any]) -> bool | None:
        expected, prompt = task.get("expected"), task.get("prompt")
        if not isinstance(expected, str | Real) or expected != expected:
            return None
        return bool(answer.strip()) and self.matches(answer, str(expected), prompt if isinstance(prompt, str) else "")


DEFAULT = Comparison(answers.meets)
AGREEMENT = Comparison(answers.agree)


def exact(*, case_sensitive: bool = False) -> Grader:
    """The whole answer is the expected text, apart from white space, and by default case, markup and a full stop."""
    tidy: Callable[[str], str] = (lambda text: " ".join(text.split())) if case_sensitive else normalize
    return Comparison(lambda answer, expected, _: tidy(unwrap(answer)) == tidy(unwrap(expected)))


def numeric(tolerance: float = 0.0, *, relative: float = 0.0) -> Grader:
    """The answer's final number is within `tolerance` of the expected one, or within a `relative` share of it."""
    if not all(isinstance(bound, Real) and 0 <= bound < math.inf for bound in (tolerance, relative)):
        raise InputError(f"A tolerance is a number, 0 or more, not {tolerance!r} and {relative!r}.")

    def matches(answer: str, expected: str, question: str) -> bool:
        wanted, got = final_number(expected, question), final_number(answer, question)
        if wanted is None:
            raise InputError(f"the expected answer {expected[:40]!r} holds no number")
        # In fractions, so that 3.15 is within 0.01 of 3.14.
        allowed = max(Fraction(str(tolerance)), Fraction(str(relative)) * abs(wanted))
        return got is not None and abs(got - wanted) <= allowed

    return Comparison(matches)


def regex(pattern: str | re.Pattern[str] | None = None) -> Grader:
    """The answer holds `pattern`; with none, each task's `expected` is the pattern.

    If the pattern has a group and the task has an `expected`, the last text captured must meet it.
    """
    if pattern is None:
        return Comparison(lambda answer, expected, _: re.search(expected, answer) is not None, quick=False)
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}.") from None

    def grader(answer: str, task: Mapping[str, Any]) -> bool:
        found = list(compiled.finditer(answer))
        verdict = DEFAULT(found[-1][1] or "", task) if found and compiled.groups else None
        return bool(found) if verdict is None else verdict

    return grader


def choice(letters: str = "ABCDEFGHIJ") -> Grader:
    """The option that the answer picks, such as "B", "(b)" or "The answer is B", is the expected one."""
    letters = "".join(letters)

    def matches(answer: str, expected: str, _: str) -> bool:
        if (wanted := answers.final_choice(expected, letters)) is None:
            raise InputError(f"the expected answer {expected[:40]!r} is not one of the options {letters}")
        return answers.final_choice(answer, letters) == wanted

    return Comparison(matches)


def apply_grader(grader: Grader, answer: str, task: Any) -> tuple[float | None, str | None]:
    """A score, or the reason for having none. No answer is a wrong answer, whatever the grader would make of it."""
    if not answer.strip() and not isinstance(grader, Comparison):
        return 0.0, None
    try:
        score = grader(answer, task)
    except Exception as error:
        return None, f"the grader raised {type(error).__name__}: {error}"
    if score is None:
        return None, None
    if not isinstance(score, Real | np.bool_) or not 0 <= float(score) <= 1:
        return None, f"the grader returned {score!r:.60}, not a bool or a number from 0 to 1"
    return float(score), None
