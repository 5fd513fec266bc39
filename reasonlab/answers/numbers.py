"""The number that an answer commits to. The expected one is never consulted, so it cannot sway the reading."""

import re
from fractions import Fraction

from reasonlab.answers.claims import Answer, Claim
from reasonlab.answers.formulas import is_formula, undelimited
from reasonlab.answers.spelling import CARDINALS
from reasonlab.answers.text import REFUSAL, emphasised, last, plain, sentences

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
_REFUSED = re.compile(rf"(?:{REFUSAL})(?:(?!\bbut\b|\bso\b|[.!?]\s)[^\n;])*+", re.IGNORECASE)
_HEDGED = re.compile(rf"({_NUMBER}) or ({_NUMBER})\W*$")
_QUALIFIER = re.compile(rf"\b(?:of|for|in|at|per|over|after|with|from) (?:the |all )?({_NUMBER})")
_OPERATION = re.compile(r"\)? *(?:[-+×÷/x]|times|cdot|div) *\(?\d")
_POWER_OF_TEN = re.compile(r"(?<=\d) *(?:[×x]|times|cdot) *10\^(-?\d{1,3})\b")
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALED = re.compile(rf"(?<=\d) ({'|'.join(_SCALES)})\b")
_SPELT = re.compile(
    rf"(?<![\w-])(?<!ty )(?<!and )(?<!no )({'|'.join(CARDINALS)})(?![\w-]| (?:of|hundred|{'|'.join(_SCALES)})\b)",
    re.IGNORECASE,
)
_OPENS_WITH_A_NUMBER = re.compile(r"(?:[-*$\s]|\\[(\[]){0,9}\d")
_WORKING = re.compile(
    r"[=×÷]|\d [-+x/] \$?\d|\b\d{1,3}[-+]\d|^(?:so|therefore|thus|hence|in total|altogether|finally)\b", re.IGNORECASE
)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_ASKS_FOR_A_YEAR = re.compile(r"\b(?:what|which) year\b|^when\b", re.IGNORECASE)
# A number that is part of a formula, such as 2^10, 3x or 1 + 2, and not a quantity with its unit.
_FORMULA = re.compile(r"sqrt|pi\b|[√π!]|(?<![a-z]{2})\^|frac|log|\d ?[abeikntxyz]\b|\d\D+\d|(?<![a-z])[a-z] ?[-+/]")
_SYMBOL = re.compile(r"sqrt|pi\b|[√π]|[\d)]\^|\d[abinty]\b")
_LONGEST_NUMBER = 2_000


def parse_number(text: str) -> Fraction | None:
    text = text.rstrip("%° ").strip()
    if len(text) > _LONGEST_NUMBER or not ANY_NUMBER.fullmatch(text):
        return None
    return Fraction(re.sub("[,$€£]", "", text))


def in_digits(text: str, question: str = "") -> str:
    """A scale that the question names is its unit. Words count only where there is no digit."""
    text = _POWER_OF_TEN.sub(r"e\1", plain(text))
    text = _SCALED.sub(lambda scale: scale[0] if scale[1] in question else f"e{_SCALES[scale[1]]}", text)
    return text if re.search(r"\d", text) else _SPELT.sub(lambda word: str(CARDINALS.index(word[1].casefold())), text)


def concluding_formula(answer: Answer) -> str | None:
    """What the answer concludes with, if that is a formula whose value takes algebra to find."""
    claim = _numeric_claim(answer)
    if claim is None:
        return None
    if not claim.enclosed:
        stated = claim.opening().strip("*.! ")
        has_symbols = _SYMBOL.search(plain(stated.rpartition("=")[2]))
        return undelimited(stated) if has_symbols and is_formula(stated) else None
    value = in_digits(claim.text.rpartition("=")[2])
    if ANY_NUMBER.search(value) and not _FORMULA.search(ANY_NUMBER.sub("1", _ASIDE.sub("", value))):
        return claim.text if claim.text.count("=") > 1 and "," in claim.text else None
    return claim.text


def final_numeral(answer: Answer, question: str = "") -> str:
    """The number stated as the answer, else the one that opens it, else the last in bold, else the last."""
    claim = _numeric_claim(answer)
    text, claimed = in_digits(answer.text, question), in_digits(claim.opening() if claim else "", question)
    if re.search(r"\d", claimed):
        return _claimed(claimed, text, question)
    if leading := _LEADING.match(text):
        return leading[1]
    said = sentences(_REFUSED.sub("", text))
    asks_which = _ASKS_WHICH.search(question) and ANY_NUMBER.search(question)
    for sentence in said[::-1] if asks_which else said[-1:]:
        if (compared := _COMPARED.search(sentence)) and (compared[1] in question or not asks_which):
            return compared[1]
    bold = [in_digits(span, question) for span in emphasised(_ASIDE.sub("", answer.text[-_LONGEST_NUMBER:]))]
    if question and not any(map(_WORKING.search, said)) and (recalled := _recalled(answer, said[0], question)):
        return recalled
    return _concluded(last(filter(ANY_NUMBER.search, bold)) or last(filter(ANY_NUMBER.search, said)), question)


def _numeric_claim(answer: Answer) -> Claim | None:
    return answer.conclusion(corrects=_OPENS_WITH_A_NUMBER)


def _recalled(answer: Answer, opening: str, question: str) -> str:
    """A recalled fact comes first, and its background follows. A question with quantities in it needs working."""
    given = ANY_NUMBER.findall(plain(question))
    if sum(not _YEAR.fullmatch(number) for number in given) > 1 or len(sentences(plain(question))) > 2:
        return ""
    wants_year = bool(_ASKS_FOR_A_YEAR.search(question))
    for part in (*emphasised(answer.text), opening):
        text = _DENIED.sub("", in_digits(part, question))
        if _HEDGED.search(text):
            return ""
        news = [number for number in ANY_NUMBER.findall(text) if number not in given]
        fitting = [number for number in news if bool(_YEAR.fullmatch(number)) == wants_year]
        if fitting or (news and not wants_year and part is not opening):
            return str((fitting or news)[0])
    return ""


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
