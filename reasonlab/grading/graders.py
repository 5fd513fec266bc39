"""The graders that make no call."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from math import inf
from numbers import Real
from typing import Any

from reasonlab.answers import reading
from reasonlab.answers.choice import USUAL_LETTERS, Options, find_options
from reasonlab.answers.claims import Answer
from reasonlab.answers.expected import accepted
from reasonlab.answers.finding import Match, Reading, compared
from reasonlab.answers.phrases import is_sentence
from reasonlab.answers.quantities import Quantity, find_quantity
from reasonlab.answers.structures import field_of
from reasonlab.answers.text import normalize, unwrap
from reasonlab.answers.units import converted
from reasonlab.errors import InputError, notify
from reasonlab.grading.grader import (
    BuiltIn,
    Grade,
    Grader,
    TaskRow,
    apply_grader,
    check_grader,
    found,
    grader_name,
    needs_expected,
)
from reasonlab.grading.judge import Judge

# Above this share of the tasks, whole sentences as expected answers would bend a score.
SENTENCE_SHARE = 0.2


def _comparing(
    name: str, read: Callable[[str, str, str], Reading], spec: dict[str, Any], *, is_bounded: bool = True
) -> BuiltIn:
    """A grader from `read(answer, expected, question)`. A task that has no `expected` is left ungraded."""

    def grade(answer: str, task: TaskRow) -> Grade:
        expected, prompt = _expected_of(task), task.get("prompt")
        if expected is None:
            return Grade(None)
        if not answer.strip():
            return found(None, False)
        readings = []
        for each in accepted(expected):
            readings.append(read(answer, each, prompt if isinstance(prompt, str) else ""))
            if readings[-1].right and not readings[-1].unsure:
                break
        best = max(readings, key=lambda each: (each.right, each.right and not each.unsure, bool(each.final_answer)))
        unsure = best.unsure if best.right else any(each.unsure for each in readings)
        return found(best.final_answer, best.right, best.note)._replace(unsure=unsure)

    return BuiltIn(name, grade, is_bounded=is_bounded, spec=spec)


def _expected_of(task: TaskRow) -> str | None:
    expected = task.get("expected")
    return str(expected) if isinstance(expected, str | Real) and expected == expected else None


DEFAULT = _comparing("default", reading.read, {"kind": "default"})


def exact(*, case_sensitive: bool = False) -> Grader:
    """Make a grader that checks that the whole answer is the expected text, apart from white space.

    Args:
        case_sensitive: Whether letter case, markup and a closing full stop matter too.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        >>> grader = rl.graders.exact()
        >>> grader("**paris**.", {"expected": "Paris"}), grader("It is Paris", {"expected": "Paris"})
        (True, False)
    """

    def tidy(text: str) -> str:
        return " ".join(unwrap(text).split()) if case_sensitive else normalize(unwrap(text))

    def read(answer: str, expected: str, _: str) -> Reading:
        return Reading(tidy(answer), tidy(answer) == tidy(expected))

    if case_sensitive:
        return _comparing("exact(case_sensitive=True)", read, {"kind": "exact", "case_sensitive": True})
    return _comparing("exact()", read, {"kind": "exact"})


def numeric(tolerance: float = 0.0, *, relative: float = 0.0) -> Grader:
    """Make a grader that checks that the answer's final number is close to the expected one.

    Args:
        tolerance: The largest difference that is still right.
        relative: The same, as a share of the expected number. The larger of the two applies.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        >>> rl.graders.numeric(0.01)("It is about 3.15.", {"expected": "3.14"})
        True
    """
    if not all(isinstance(bound, Real) and 0 <= bound < inf for bound in (tolerance, relative)):
        raise InputError(f"A tolerance is a number, 0 or more, not {tolerance!r} and {relative!r}.")

    def read(answer: str, expected: str, question: str) -> Reading:
        stated = find_quantity(Answer.of(expected), question, with_units=False)
        if stated is None:
            raise InputError(f"the expected answer {expected[:40]!r} holds no number")
        wanted = Quantity.parse(expected, question) or stated.values[-1]
        # In fractions, so that 3.15 is within 0.01 of 3.14.
        allowed = max(Fraction(str(tolerance)), Fraction(str(relative)) * abs(wanted.amount))

        def is_close(given: Quantity) -> Match:
            amount = converted(given.amount, given.unit, wanted.unit)
            return Match(amount is not None and abs(amount - wanted.amount) <= allowed)

        parsed = Answer.of(answer)
        return compared(find_quantity(parsed, question, with_units=wanted.unit is not None), is_close, parsed)

    spec = {"kind": "numeric", "tolerance": float(tolerance), "relative": float(relative)}
    return _comparing(f"numeric({float(tolerance):g}, relative={float(relative):g})", read, spec)


def math() -> Grader:
    r"""Make a grader that checks, with math-verify, that the answer's final formula equals the expected one.

    The default grader already does this where `expected` looks like maths. This one does it for every task.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        >>> rl.graders.math()(r"So we get \boxed{(x + 1)^2}.", {"expected": "x^2 + 2x + 1"})
        True
    """
    return _comparing("math()", reading.read_maths, {"kind": "math"})


def regex(pattern: str | re.Pattern[str] | None = None) -> Grader:
    r"""Make a grader that searches the answer for a regular expression.

    Args:
        pattern: The regular expression. By default, each task's `expected` is used as one. If the pattern has a
            group and the task has an `expected`, the last text that the group captures must match `expected`.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        >>> rl.graders.regex(r"RESULT=(\w+)")("RESULT=7 of 9", {"expected": "7"})
        True
    """
    if pattern is None:
        return _comparing("regex()", _matching, {"kind": "regex"}, is_bounded=False)
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}.") from None

    def grade(answer: str, task: TaskRow) -> Grade:
        matches = list(compiled.finditer(answer)) if answer.strip() else []
        if not matches:
            return found(None, False)
        captured = matches[-1][1 if compiled.groups else 0] or ""
        inner = DEFAULT.grade(captured, task) if compiled.groups else Grade(None)
        return found(captured, True if inner.score is None else inner.score, inner.note)._replace(unsure=inner.unsure)

    name = f"regex({compiled.pattern!r}, flags={compiled.flags})"
    spec = {"kind": "regex", "pattern": compiled.pattern, "flags": compiled.flags}
    return BuiltIn(name, grade, needs_expected=False, is_bounded=False, spec=spec)


def _matching(answer: str, pattern: str, _: str) -> Reading:
    match = re.search(pattern, answer)
    return Reading(match and match[0], match is not None)


def choice(letters: str = USUAL_LETTERS) -> Grader:
    """Make a multiple-choice grader. It reads the last option that the answer picks; "A or B" is wrong.

    Args:
        letters: The letters that name options.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        >>> rl.graders.choice()("A is tempting, but the answer is (b).", {"expected": "B"})
        True
    """
    letters = "".join(letters)

    def read(answer: str, expected: str, question: str) -> Reading:
        wanted = find_options(Answer.of(expected), letters.upper(), question)
        if wanted is None:
            raise InputError(f"the expected answer {expected[:40]!r} is not one of the options {letters}")
        return Options(wanted.values, letters.upper()).read(Answer.of(answer), question)

    return _comparing(f"choice({letters!r})", read, {"kind": "choice", "letters": letters})


def field(name: str, grader: Grader | None = None) -> Grader:
    """Make a grader for one field of a JSON answer. An answer that lacks the field is wrong.

    Args:
        name: The field. Dots reach into nested objects, as in `"ticket.team"`.
        grader: What grades the field's value. By default it is compared with `expected`, or with the same field of
            `expected` if that is a JSON object too. A label must match whole, so "very high" is not "high".

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        >>> rl.graders.field("team")('{"team": "billing", "why": "Not a bug."}', {"expected": "billing"})
        True
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"A field's name is text such as 'label', not {name!r}.")
    check_grader(grader)
    if isinstance(grader, Judge):
        return replace(grader, field=name)
    inner = grader or _comparing("default", reading.read_value, {"kind": "default"})

    def grade(answer: str, task: TaskRow) -> Grade:
        expected, value = _expected_of(task), field_of(answer, name)
        if expected is None and needs_expected(inner):
            return Grade(None)
        if value is None:
            return found(None, False)
        wanted = field_of(expected or "", name)
        graded = apply_grader(inner, value, task if wanted is None else {**task, "expected": wanted})
        return found(value, graded.score, graded.note)._replace(unsure=graded.unsure, judge_reason=graded.judge_reason)

    is_bounded = isinstance(inner, BuiltIn) and inner.is_bounded
    spec = None
    if isinstance(inner, BuiltIn) and inner.spec:
        spec = {"kind": "field", "name": name, "grader": inner.spec}
    return BuiltIn(f"field({name!r}, {grader_name(inner)})", grade, needs_expected(inner), is_bounded, spec)


def grader_columns(grader: Grader) -> dict[str, str]:
    """`grader` and `grader_spec`, for a run that it scored. The default grader leaves no mark."""
    if grader is DEFAULT:
        return {}
    columns = {"grader": grader_name(grader)}
    if isinstance(grader, BuiltIn) and grader.spec:
        columns["grader_spec"] = json.dumps(grader.spec)
    return columns


def recorded_grader(spec: str) -> Grader | None:
    """The built-in grader that a `grader_spec` describes, or None if it describes none.

    >>> recorded_grader('{"kind": "numeric", "tolerance": 0.5}')("7.2", {"expected": "7"})
    True
    """
    try:
        return _made(**json.loads(spec))
    except (InputError, KeyError, TypeError, ValueError, re.error):
        return None


def _made(kind: str, **arguments: Any) -> Grader:
    if kind == "regex" and arguments:
        return regex(re.compile(**arguments))
    if kind == "field":
        inner = _made(**arguments["grader"])
        return field(arguments["name"], None if inner is DEFAULT else inner)
    makers: dict[str, Callable[..., Grader]] = {
        "default": lambda: DEFAULT,
        "exact": exact,
        "numeric": numeric,
        "math": math,
        "regex": regex,
        "choice": choice,
    }
    return makers[kind](**arguments)


def notify_of_sentences(expected: Iterable[str | None]) -> None:
    """The default grader looks for a phrase, and no two people write the same sentence."""
    texts = {text for text in expected if text}
    sentences = [text for text in texts if all(map(is_sentence, accepted(text)))]
    if sentences and len(sentences) >= SENTENCE_SHARE * len(texts):
        notify(
            f"{len(sentences)} of {len(texts)} expected answers are whole sentences, such as {min(sentences)[:80]!r}. "
            "The default grader looks for those very words, so it can only guess at answers in other words. "
            "A judge is the right grader: grader=graders.judge(model)."
        )
