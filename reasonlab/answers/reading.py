"""Grading in three steps: read `expected` as a typed value, find the answer's conclusion of that type, and compare."""

import re
from functools import lru_cache

from reasonlab.answers.choice import Options, options_in
from reasonlab.answers.claims import Answer, last_boxed
from reasonlab.answers.finding import Reading
from reasonlab.answers.formulas import Formula
from reasonlab.answers.phrases import Label, Phrase, words
from reasonlab.answers.quantities import Quantity
from reasonlab.answers.structures import Json, Signs
from reasonlab.answers.text import edges
from reasonlab.answers.times import Clock, Date
from reasonlab.answers.verdict import Verdict

Expected = Options | Json | Signs | Verdict | Clock | Date | Quantity | Formula | Label | Phrase

# The first kind that can parse the text has it. Any other text is a phrase.
_KINDS = (Options, Json, Signs, Verdict, Clock, Date, Quantity, Formula, Label)
_STATES_A_VALUE = re.compile(r"((?:The|There) [^;]{0,200}?)\b(?:is|are|equals) (\$[^$]+\$|-?\d[\d.,/]*%?)\.?")


@lru_cache(maxsize=256)
def typed(expected: str, question: str = "") -> Expected:
    """The value that an expected answer spells.

    >>> [type(typed(text)).__name__ for text in ("B, C", "2:30 pm", "12 m", "x + 1", "Paris")]
    ['Options', 'Clock', 'Quantity', 'Formula', 'Phrase']
    """
    for kind in _KINDS:
        if value := kind.parse(expected, question):
            return value
    # "The area of $S$ is $12$" stands for the one value in it that the question lacks.
    stated = _STATES_A_VALUE.fullmatch(expected)
    if stated and all(each in question for each in re.findall(r"\$[^$]+\$|\d+", stated[1])):
        return Quantity.parse(stated[2], question) or Formula.of(stated[2])
    return Phrase(expected)


def read(answer: str, expected: str, question: str = "") -> Reading:
    """What the answer commits to, and whether that is `expected`.

    >>> read("No, 221 = 13 x 17", "no")[:2], read("So we get **1,235**.", "1234")[:2], read("I can't say.", "no")[:2]
    (('no', True), ('1,235', False), (None, False))
    """
    expected, parsed = expected.strip(), Answer.of(answer)
    is_maths = parsed.claims or parsed.text != answer.strip() or "$" in question
    is_code = re.fullmatch(r"0\d+", expected) and not is_maths  # "007" is a name
    reading = (Phrase(expected) if is_code else typed(expected, question)).read(parsed, question)
    if answer.strip() == expected:
        return Reading(reading.final_answer if reading.right else expected, True)
    # Where `expected` is the text of an option, the answer may name that by its letter.
    options = options_in(question)
    letters = tuple(letter for letter, text in options.items() if text.casefold() == expected.casefold())
    if len(letters) == 1 and not isinstance(typed(expected, question), Options):
        by_letter = Options(letters, "".join(options)).read(parsed, question)
        names_a_letter = by_letter.final_answer and by_letter.final_answer[0] in re.findall(r"\w+", edges(answer))
        if names_a_letter and (by_letter.right != reading.right or reading.final_answer is None):
            return by_letter._replace(unsure=by_letter.unsure or reading.right)
    return reading


def read_maths(answer: str, expected: str, question: str = "") -> Reading:
    """As `read`, with `expected` taken for maths whatever it looks like. A worked solution stands for its box."""
    expected = last_boxed(expected) or expected
    return (Quantity.parse(expected, question) or Formula.of(expected)).read(Answer.of(answer), question)


def read_value(value: str, expected: str, question: str = "") -> Reading:
    """As `read`, for a field that holds the answer and nothing else. So "very high" is not "high"."""
    if re.fullmatch(r"[^\W\d][\w '&/-]+", expected) and isinstance(typed(expected, question), Phrase | Label):
        return Reading(value, "".join(words(edges(value))) == "".join(words(expected)))
    return read(value, expected, question)
