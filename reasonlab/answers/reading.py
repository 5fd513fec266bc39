"""Grading in two steps: find what an answer finally commits to, then compare that with the expected answer.

The expected answer says only what kind of thing to look for: an option, a number, a formula and so on.
"""

import re
import string
from typing import NamedTuple

from reasonlab.answers.choice import final_choice, options_in
from reasonlab.answers.claims import Answer, last_boxed
from reasonlab.answers.formulas import final_formula, is_formula, restates, same_formula, undelimited
from reasonlab.answers.numbers import ANY_NUMBER, concluding_formula, final_numeral, in_digits, parse_number
from reasonlab.answers.phrases import final_phrase, words
from reasonlab.answers.symbolic import TooHardToCompare
from reasonlab.answers.text import as_json, edges, emphasised, json_text, last, normalize, plain, sentences, unwrap
from reasonlab.answers.tool_calls import are_same_calls, calls_in
from reasonlab.answers.verdict import AUXILIARY, TRUTH, final_verdict

USUAL_LETTERS = "ABCDEFGHIJ"

_OPTION_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Ja-j])[).]?")
_FILLER = {*words(AUXILIARY), "it", "that", "of", "in", "by", "so", "answer"}


class Reading(NamedTuple):
    final_answer: str | None  # None if no conclusion could be read
    right: bool
    note: str | None = None  # why it counts as wrong, where `final_answer` does not show that


def read(answer: str, expected: str, question: str = "") -> Reading:
    """What the answer commits to, and whether that is `expected`.

    >>> read("No, 221 = 13 x 17", "no")[:2], read("So we get **1,235**.", "1234")[:2], read("I can't say.", "no")[:2]
    (('no', True), ('1,235', False), (None, False))
    """
    reading = _read_by_kind(answer, expected.strip(), question)
    return Reading(expected.strip(), True) if not reading.right and answer.strip() == expected.strip() else reading


def _read_by_kind(answer: str, expected: str, question: str) -> Reading:
    if (wanted_calls := calls_in(expected)) and (calls := calls_in(answer)):
        return Reading(answer, are_same_calls(calls, wanted_calls))
    if isinstance(structure := as_json(expected), dict | list) and structure:
        reading = _read_json(answer, structure)
        # "[0, 1]" may also be an interval.
        if reading.final_answer or not is_formula(expected):
            return reading
    wanted, parsed = normalize(expected), Answer.of(answer)
    if not any(map(str.isalnum, expected)):
        return _read_signs(parsed, expected)
    if wanted in TRUTH:
        verdict = final_verdict(parsed, question)
        return Reading(verdict, verdict == TRUTH[wanted])
    if letter := _option_letter(expected, question):
        letters = "".join(options_in(question))
        if letter not in letters:
            letters = USUAL_LETTERS if letter in USUAL_LETTERS else string.ascii_uppercase
        return read_choice(parsed, letter, question, letters)
    if _is_number(expected, question):
        if not re.match(r"0\d", wanted) or parsed.claims or parsed.text != answer.strip() or "$" in question:
            return _read_number(parsed, expected, question)
        return Reading(*final_phrase(parsed, expected, question))  # "007" is a name, unless this is maths
    if is_formula(expected):
        return _read_formula(parsed, expected, question)
    return Reading(*final_phrase(parsed, expected, question))


def read_maths(answer: str, expected: str, question: str = "") -> Reading:
    """As `read`, with `expected` taken for maths whatever it looks like. A worked solution stands for its box."""
    expected = last_boxed(expected) or expected
    if _is_number(expected, question):
        return _read_number(Answer.of(answer), expected, question)
    return _read_formula(Answer.of(answer), expected, question)


def read_value(value: str, expected: str, question: str = "") -> Reading:
    """As `read`, for a field that holds the answer and nothing else. So "very high" is not "high"."""
    is_label = re.fullmatch(r"[^\W\d][\w '&/-]+", expected) and normalize(expected) not in TRUTH
    if is_label and not is_formula(expected):
        return Reading(value, "".join(words(edges(value))) == "".join(words(expected)))
    return read(value, expected, question)


def _option_letter(expected: str, question: str) -> str | None:
    """The option that `expected` names, as "B", "(B)" or "B. Paris" do."""
    if found := _OPTION_LETTER.fullmatch(plain(expected) if "\\text" in expected else expected):
        return (found[1] or found[2]).upper()
    found = re.fullmatch(r"\(?([A-Z])(?:[).:] +(.+))?", expected)
    options = options_in(question) if found else {}
    return found[1] if found and found[1] in options and found[2] in (None, options[found[1]].strip()) else None


def read_choice(answer: Answer, letter: str, question: str, letters: str) -> Reading:
    picked = final_choice(answer, letters, question)
    return Reading(picked, picked == letter)


def _read_formula(answer: Answer, expected: str, question: str) -> Reading:
    formula = final_formula(answer)
    return _compared(formula, expected, question) if formula else Reading(None, False)


def gist(answer: str, question: str = "") -> str:
    """A short form of what the answer commits to, which can stand in for an expected answer."""
    if calls := calls_in(answer):
        return json_text(calls)
    parsed = Answer.of(answer)
    if (options := options_in(question)) and (picked := final_choice(parsed, "".join(options), question)):
        return picked
    if verdict := final_verdict(parsed, question):
        return verdict
    if formula := concluding_formula(parsed):
        return f"${formula}$"
    focus = parsed.stated() or last(emphasised(parsed.text))
    if ANY_NUMBER.search(focus or last(sentences(plain(parsed.text)))) and not as_json(parsed.text):
        return final_numeral(parsed, question) or normalize(parsed.text)
    return normalize(focus or parsed.text)


def agree(answer: str, other: str, question: str = "") -> bool:
    """Whether two answers to one question commit to the same thing. An empty answer agrees with nothing."""
    if not (answer.strip() and other.strip()):
        return False
    if answer == other:
        return True
    calls, other_calls = calls_in(answer), calls_in(other)
    if calls or other_calls:
        return are_same_calls(calls or [], other_calls or [])
    if any(read(one, gist(two, question), question).right for one, two in ((answer, other), (other, answer))):
        return True
    # "It is Paris" and "Paris is the capital" add the same word to the question.
    news = [set(words(edges(unwrap(each)))) - set(words(edges(question))) - _FILLER for each in (answer, other)]
    return news[0] == news[1] != set() and not re.search(r"\d|\b(?:than|or|not)\b|n't", f"{answer} {other}")


def _is_number(expected: str, question: str) -> bool:
    return bool(re.search(r"\d", expected)) and parse_number(in_digits(expected, question)) is not None


def _read_json(answer: str, expected: object) -> Reading:
    given = [as_json(answer), as_json(unwrap(answer)), as_json(Answer.of(answer).stated())]
    found = [value for value in given if value is not None]
    if expected in found:
        return Reading(json_text(expected), True)
    return Reading(json_text(found[-1]) if found else None, False)


def _read_signs(answer: Answer, expected: str) -> Reading:
    """An expected answer with no letter or digit, such as the brackets that close a sequence."""
    said = answer.stated() or last(edges(answer.text).replace("```", "").strip().splitlines())
    signs = re.split(r"\w[\s:]*", said)[-1] if not answer.claims else said
    signs = signs.replace("\\{", "{").replace("\\}", "}").strip().removesuffix(".").strip('*`"$ ')
    return Reading(signs or None, "".join(signs.split()) == "".join(expected.split()))


def _read_number(answer: Answer, expected: str, question: str) -> Reading:
    wanted = in_digits(expected, question)
    if formula := concluding_formula(answer):
        return _compared(formula, expected if "\\" in expected else str(parse_number(wanted)), question)
    numeral = final_numeral(answer, question)
    if not numeral:
        return Reading(None, False)
    got, value = parse_number(numeral), parse_number(wanted)
    assert value is not None
    # As in math-verify, a fraction is met by its first six decimals.
    rounded = "/" in wanted and "." in numeral and got is not None and got != 0 and round(got, 6) == round(value, 6)
    return Reading(numeral, got == value or rounded)


def _compared(formula: str, expected: str, question: str) -> Reading:
    if parse_number(undelimited(expected)) is not None and restates(formula, question):
        return Reading(formula, False)
    try:
        return Reading(formula, same_formula(formula, expected, question))
    except TooHardToCompare as reason:
        return Reading(formula, False, str(reason))
