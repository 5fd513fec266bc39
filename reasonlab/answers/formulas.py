"""The formula that an answer commits to, and whether it equals another."""

import re

from reasonlab.answers import symbolic
from reasonlab.answers.claims import LONGEST_CLAIM, Answer
from reasonlab.answers.text import edges, emphasised, last, sentences

_FUNCTIONS = "sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp|infty"
_DELIMITED = re.compile(r"\$\$([^$]+)\$\$|(?<!\\)\$([^$\n]+)\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]", re.DOTALL)
_OPENS_WITH_MATHS = re.compile(r"[*\s]*(?:[-$(\d]|\\[(\[])")
_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mbox|begin|end)\{[^{}]*\}")
_WORD = re.compile(
    rf"(?<![\\\w])(?!(?:{_FUNCTIONS}|and|or)\b)(?:[A-Za-z]{{3,}}|(?i:is|it|so|we|to|be|of|as|in|at|on))\b"
)
_PLAIN_MATHS = re.compile(rf"(?:{_FUNCTIONS}|[a-z]{{1,2}}(?![a-z])|[\d\s.,+\-*/^_=<>()\[\]|!−×·√π∞∪≤≥²³])++")
_OPERATOR = re.compile(rf"{_FUNCTIONS}|[+*/^_=<>√π∞²³]|[-−] ?[a-z\d]|[(\[].*,|\d[a-z]\b|\d, ?-?\d")
_NOT_A_SUM = re.compile(
    r"\d+(?: ?[-/] ?\d+)+|[\d.]+(?: ?[a-z]{2}| [a-z]|[gklms])|[a-z]+(?:[-/+_][a-z]*)+[a-z]{2}|[a-z]\+\+|n/a"
)
_BARE_LIST = re.compile(r"[^,()\[\]]+(?:,[^,()\[\]]+)+")
_ASKS_FOR_AN_ORDER = re.compile(r"\b(?:sort\w*|ascending|descending|(?:in|de)creasing order|in order)\b", re.I)
_AS_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=\w|\))\*\*(?=[\w(])": "^",
        r"\*\*|`": "",
        r"\^\(([^()]*)\)": r"^{\1}",
        r"\^(-?\d{2,}|-\d)": r"^{\1}",
        r"(?:(?<!\\)sqrt|√) ?(?:\(([^()]*)\)|(\d+|[a-z]))": r"\\sqrt{\1\2}",
        rf"(?<![\\a-z{{])({_FUNCTIONS})(?![a-z])": r"\\\1 ",
        r"(?<=[\w)}]),? (?:and|or) (?=[-\w(\\])": ", ",
    }.items()
]
_SIGNS = str.maketrans(
    {"−": "-", "×": r"\times ", "·": r"\cdot ", "π": r"\pi ", "∞": r"\infty ", "∪": r"\cup ", "≤": r"\le "}
    | {"≥": r"\ge ", "±": r"\pm ", "²": "^2", "³": "^3", "°": r"^\circ ", "\u202f": " ", "\u00a0": " ", "\n": " "}
)


def is_formula(expected: str) -> bool:
    """Whether the text is maths, and not words, a date, a code or a score such as 3-1."""
    bare = undelimited(expected)
    if len(bare) > LONGEST_CLAIM:
        return False
    outside_text = _TEXT.sub("", bare).strip()
    if bare != expected.strip() or re.search(r"\\[a-zA-Z{]|\^", bare):
        is_path = re.match(r"[A-Za-z]:\\", bare)
        return bool(outside_text) and not is_path and len(_WORD.findall(outside_text)) < 3
    if _NOT_A_SUM.fullmatch(bare) or not re.search(r"[a-z\dπ∞]", bare):
        return False
    return bool(_PLAIN_MATHS.fullmatch(bare) and _OPERATOR.search(bare))


def undelimited(text: str) -> str:
    """Without the dollar signs or brackets that stand around the whole of it."""
    text = text.strip()
    found = _DELIMITED.fullmatch(text.removesuffix(".")) if len(text) <= LONGEST_CLAIM else None
    return found[found.lastindex or 0].strip().removesuffix(".") if found else text


def final_formula(answer: Answer) -> str | None:
    """The formula in the last box, else the one that is stated as the answer, else the last one."""
    claim = answer.conclusion(corrects=_OPENS_WITH_MATHS)
    if claim and claim.enclosed:
        return undelimited(claim.text)
    if claim:
        display = _DELIMITED.match(claim.text)
        if found := _formulas_in(display[0] if display and "\n" in display[0] else claim.opening()):
            return found[0]
    text = edges(answer.text)
    closing = sentences(text)[-1]
    bold = [formula for span in emphasised(closing) for formula in _formulas_in(span)]
    delimited = [found[found.lastindex or 0] for found in _DELIMITED.finditer(text)]
    closes_a_display = closing.strip(" .") in ("$$", r"\]")
    found = bold or (delimited if closes_a_display else _formulas_in(closing)) or delimited
    return last(found).strip().rstrip(".,") or None


def same_formula(formula: str, expected: str, question: str = "") -> bool:
    """A bare list, such as an equation's roots, may come in any order unless the question asks for one."""
    formula, expected = _as_latex(formula), _as_latex(undelimited(expected))
    if _BARE_LIST.fullmatch(expected) and _ASKS_FOR_AN_ORDER.search(edges(question)):
        formula, expected = f"({formula.strip('[]()')})", f"({expected})"
    return _compact(formula) == _compact(expected) or symbolic.equal(formula, expected)


def restates(formula: str, question: str) -> bool:
    """Whether it is the question's own sum, which is equal to the result but does not give it."""
    return bool(re.search(r"\d[-+*/^]\(?\d", _compact(formula))) and _compact(formula) in _compact(edges(question))


def _formulas_in(sentence: str) -> list[str]:
    """The runs of maths between a sentence's words."""
    if _DELIMITED.search(sentence):
        listed = re.sub(r"(?:\$|\\\))(?:,? (?:and|or) |, )(?:\$|\\\()", ", ", sentence)
        return [found[found.lastindex or 0].strip() for found in _DELIMITED.finditer(listed)]
    runs = [sentence] if "\\" in sentence and not _WORD.search(_TEXT.sub("", sentence)) else _WORD.split(sentence)
    trimmed = (re.sub(r"^(?:and|or) | (?:and|or|an?)$", "", run.strip(" :;,.*`\"'").removesuffix(" (")) for run in runs)
    return [run for run in trimmed if re.search(r"[\d\\π∞]|[a-z] ?[-+*/^=<>]", run) or run == sentence.strip(" .")]


def _as_latex(formula: str) -> str:
    for spelling, replacement in _AS_LATEX:
        formula = spelling.sub(replacement, formula)
    return formula.translate(_SIGNS).strip()


def _compact(formula: str) -> str:
    text = re.sub(r"\\(?:left|right|displaystyle)\b|\\[,;! ]|\s", "", formula)
    return re.sub(r"\\(?:times|cdot)|×", "*", re.sub(r"\\[dt]frac", r"\\frac", text))
