"""The number that an answer commits to. The expected one is never consulted, so it cannot sway the reading."""

import re
from fractions import Fraction

from reasonlab.answers.text import EDGE, emphasised, last, plain, sentences, stated, unwrap

_NUMBER = (
    r"(?<![\w.^√])(?:(?<![)\]])[-+])?[$€£]?"
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+/[1-9]\d*|(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3}\b)?)"
    r"(?!\.?\d|\^|√|π|sqrt|pi\b)"  # 2^10 is not 2
)
ANY_NUMBER = re.compile(_NUMBER, re.IGNORECASE)
_LEADING = re.compile(
    rf"({_NUMBER})(?:$|\.? *\n\n| *\n(?=[A-Za-z]{{2}})|(?<!^1)\. [A-Z]|,\s+[a-z]"
    r"|\s+(?:because|since|is the answer|is [\d.]+% of)\b|\s+\([a-z])"
)
_COMPARED = re.compile(rf"({_NUMBER}) (?:is (?:the )?(?:larger|bigger|greater|higher|smaller|lower|less)\b|> )")
_ASKS_WHICH = re.compile(r"\bwhich\b", re.IGNORECASE)
_EXPLANATION = re.compile(r"(?<=\d)(?:, [a-z]| \(| because| since)")
_ASIDE = re.compile(r" \((?=[^()]*[a-z]{3})[^()]*\)| (?:because|by \w+ing) .*")
_DENIED = re.compile(rf"(?:\bnot|n't) {_NUMBER}")
_HEDGED = re.compile(rf"({_NUMBER}) or ({_NUMBER})\W*$")
_QUALIFIER = re.compile(rf"\b(?:of|for|in|at|per|over|after|with|from) (?:the |all )?({_NUMBER})")
_OPERATION = re.compile(r"\)? *(?:[-+×÷/x]|times|cdot|div) *\(?\d")
_POWER_OF_TEN = re.compile(r"(?<=\d) *(?:[×x]|times|cdot) *10\^(-?\d{1,3})\b")
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALED = re.compile(rf"(?<=\d) ({'|'.join(_SCALES)})\b")
_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
_SPELT = re.compile(
    rf"(?<![\w-])(?<!ty )(?<!and )(?<!no )({'|'.join(_WORDS)})(?![\w-]| (?:of|hundred|{'|'.join(_SCALES)})\b)",
    re.IGNORECASE,
)


def parse_number(text: str) -> Fraction | None:
    text = text.removesuffix("%").strip()
    if len(text) > EDGE or not ANY_NUMBER.fullmatch(text):
        return None
    return Fraction(re.sub("[,$€£]", "", text))


def final_number(answer: str, question: str = "") -> Fraction | None:
    """The number stated as the answer, else the one that opens it, else the last in bold, else the last."""
    return parse_number(final_numeral(answer, question))


def final_numeral(answer: str, question: str = "") -> str:
    text, claim = _in_digits(unwrap(answer), question), _in_digits(stated(answer), question)
    if re.search(r"\d", claim):
        return _claimed(claim, text, question)
    if leading := _LEADING.match(text):
        return leading[1]
    said, asks_which = sentences(text), _ASKS_WHICH.search(question) and ANY_NUMBER.search(question)
    for sentence in said[::-1] if asks_which else said[-1:]:
        if (compared := _COMPARED.search(sentence)) and (compared[1] in question or not asks_which):
            return compared[1]
    bold = [_in_digits(span, question) for span in emphasised(_ASIDE.sub("", answer[-EDGE:]))]
    return _concluded(last(filter(ANY_NUMBER.search, bold)) or last(filter(ANY_NUMBER.search, said)), question)


def _claimed(claim: str, text: str, question: str) -> str:
    claim = _EXPLANATION.split(_DENIED.sub("", claim))[0].split("=")[-1].strip()
    first = ANY_NUMBER.search(claim)
    if first and _OPERATION.match(claim, first.end()):  # "The answer is 78 * 4" has its result still to come
        return last(ANY_NUMBER.findall(text.rpartition(claim)[2]))
    if first and not first.start() and not re.search(rf" (?:is|are|equals|or) {_NUMBER}", claim):
        return first[0]
    return _concluded(claim, question)


def _concluded(sentence: str, question: str) -> str:
    """The last number, apart from asides, denials and the question's own numbers in phrases like "for 3 boxes"."""
    given = set(ANY_NUMBER.findall(plain(question)))
    core = _DENIED.sub("", _ASIDE.sub("", sentence))
    if (hedged := _HEDGED.search(core)) and parse_number(hedged[1]) != parse_number(hedged[2]):
        return ""
    core = _QUALIFIER.sub(lambda phrase: "" if phrase[1] in given else phrase[0], core)
    return last(ANY_NUMBER.findall(core) or ANY_NUMBER.findall(_DENIED.sub("", sentence)))


def _in_digits(text: str, question: str) -> str:
    """A scale that the question names is its unit. Words count only where there is no digit."""
    text = _POWER_OF_TEN.sub(r"e\1", plain(text))
    text = _SCALED.sub(lambda scale: scale[0] if scale[1] in question else f"e{_SCALES[scale[1]]}", text)
    return text if re.search(r"\d", text) else _SPELT.sub(lambda word: str(_WORDS.index(word[1].casefold())), text)
