"""Where a text states an answer."""

import re
from collections.abc import Iterator

from reasonlab.answers.claims import Answer
from reasonlab.answers.conclusion import conclusion_of
from reasonlab.answers.formulas import is_formula, undelimited
from reasonlab.answers.numbers import numerals, parse_number
from reasonlab.answers.reading import read
from reasonlab.answers.text import as_json, edges, json_text, normalize, sentences
from reasonlab.answers.tool_calls import calls_in
from reasonlab.answers.verdict import Verdict

# A sentence with more of its words from the question than this is restating it.
RESTATING = 0.7
LONGEST_STATED = 300  # characters. An essay is never said word for word beforehand


def short_form(answer: str, question: str = "") -> str:
    """What an answer commits to, in a few characters where it can be.

    >>> short_form('{"answer": 98}'), short_form("So we get **12** apples.")
    ('98', '12')
    """
    parsed = Answer.of(answer)
    if (data := calls_in(answer) or as_json(parsed.text)) is not None:
        return json_text(data)
    if conclusion := conclusion_of(answer, question):
        return f"${conclusion.text}$" if conclusion.kind == "formula" else conclusion.text
    return normalize(edges(parsed.stated() or parsed.text))


def spans_of(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Each place where the text has this number, formula or phrase, and not merely its characters.

    >>> list(spans_of("1200", "11200, or 1,200.5, or 1,200."))
    [(22, 27)]
    """
    value = undelimited(value).strip()
    if (number := parse_number(value)) is not None:
        yield from ((found.start, found.end) for found in numerals(text) if found.value == number)
    elif 0 < len(value) <= LONGEST_STATED:
        parts = re.findall(r"\w+|\S", value)
        flags = re.IGNORECASE if len(value) > 1 else re.NOFLAG  # the option A is not the word "a"
        pattern = r"(?<!\w)" + r"\s*".join(map(re.escape, parts)) + r"(?!\w)"
        yield from (found.span() for found in re.finditer(pattern, text, flags))


def first_stated(value: str, trace: str, question: str = "") -> int | None:
    """How many characters of the trace come before it has stated this answer; None if it never does.

    >>> first_stated("7", "It takes 3 and 4. That makes 7, I think.", "Add 3 and 4.")
    30
    """
    is_ordinary_word = Verdict.parse(value, question) or (len(value) == 1 and value.isalpha())
    if is_formula(value) or not (is_ordinary_word or any(spans_of(value, question))):
        return next((end for _, end in spans_of(value, trace)), None)
    # It would be met at once, where the trace repeats the question or weighs the options.
    asked, end = _words(question), 0
    for sentence in sentences(trace):
        end = trace.index(sentence, end) + len(sentence)
        words = _words(sentence)
        is_restating = len(words & asked) > RESTATING * len(words)
        if not (is_restating or sentence.endswith("?")) and read(sentence, value, question).right:
            return end
    return None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
