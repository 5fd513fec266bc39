"""The formula that an answer commits to, and whether it equals another."""

import re
from dataclasses import dataclass
from fractions import Fraction

from reasonlab.answers import symbolic
from reasonlab.answers.claims import LONGEST_CLAIM, Answer, Claim
from reasonlab.answers.finding import Reading, unread
from reasonlab.answers.language import ASKS_FOR_AN_ORDER, PERHAPS, THEREFORE, UNSPACED
from reasonlab.answers.numbers import numerals
from reasonlab.answers.text import edges, emphasised, plain, sentences
from reasonlab.answers.units import Unit, converted, unit_named

_FUNCTIONS = "sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp|infty"
_DELIMITED = re.compile(r"\$\$([^$]+)\$\$|(?<!\\)\$([^$\n]+)\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]", re.DOTALL)
_OPENS_WITH_MATHS = re.compile(r"[*\s]*(?:[-$(\d]|\\[(\[])")
_OPENS_WITH_A_NUMBER = re.compile(r"(?:[-*$\s]|\\[(\[]){0,9}\d")
_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mbox|begin|end)\{[^{}]*\}")
_WORD = re.compile(
    rf"(?<![\\\w])(?!(?:{_FUNCTIONS}|and|or)\b)(?:[A-Za-zÀ-ÖØ-öø-ÿЀ-ӿ]{{3,}}|(?i:is|it|so|we|to|be|of|as|in|at|on|es))\b"
    rf"|[{UNSPACED}。，]+"
)
_PLAIN_MATHS = re.compile(
    rf"(?:{_FUNCTIONS}|[a-z]{{1,2}}(?![a-z])|^[A-Z](?= ?[=(])|[\d\s.,+\-*/^_=<>()\[\]|!−×·√π∞∪≤≥²³])++"
)
_OPERATOR = re.compile(rf"{_FUNCTIONS}|[+*/^_=<>√π∞²³]|[-−] ?[a-z\d]|[(\[].*,|\d[a-z]\b|\d, ?-?\d")
_NOT_A_SUM = re.compile(
    r"\d+(?: ?[-/] ?\d+)+|[\d.]+(?: ?[a-z]{2}| [a-z]|[gklms])|[a-z]+(?:[-/+_][a-z]*)+[a-z]{2}|[a-z]\+\+|n/a"
)
_BARE_LIST = re.compile(r"[^,()\[\]]+(?:,[^,()\[\]]+)+")
_NAMED_POINT = re.compile(
    r"^(?:[A-Za-z](?:_\w)?'? ?= ?|[A-Z]'? ?|\([a-z](?:, ?[a-z])+\) ?= ?)(?=(?:\\left)?\([^=]*,[^=]*\)$)"
)
_UNIT = re.compile(
    r"(?<=[\w})])(?:(?:\\[,;! ]|[ ~]){0,9}\\(?:text|mathrm|mbox)\{(?![ei]\})[^{}]{1,40}\}| (?:[cmk]m|kg|[a-z]{4,20}))"
    r"(?:\^\{?\d\}?)?$"
)
# Signs that a number is part of a formula, such as 2^10, 3x or 1 + 2, and not a quantity with its unit.
_NEEDS_ALGEBRA = re.compile(
    r"sqrt|pi\b|[√π!]|(?<![a-z])[^\W\dms]?\^|frac|log|\b(?:sin|cos|tan|ln|binom)|\d ?[abeikntxyz]\b"
    r"|\d[\W_]*(?:[-+×/,_]|cdot|times)\W*\d|(?<![a-z])(?:[a-z] ?[-+]|[^\W\dmg]/)"
)
_SYMBOL = re.compile(r"sqrt|pi\b|[√π]|[\d)]\^|\d[abinty]\b")
_AS_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=\w|\))\*\*(?=[\w(])": "^",
        r"\*\*|`": "",
        r"\\langle([^|]*)\\rangle": r"(\1)",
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


@dataclass(frozen=True)
class Formula:
    latex: str
    unit: Unit | None = None

    @classmethod
    def parse(cls, expected: str, question: str) -> "Formula | None":
        return cls.of(expected) if is_formula(expected) else None

    @classmethod
    def of(cls, text: str) -> "Formula":
        latex = undelimited(text)
        found = _UNIT.search(latex[:LONGEST_CLAIM])
        return cls(latex[: found.start()], unit_named(plain(found[0]))) if found else cls(latex)

    def read(self, answer: Answer, question: str) -> Reading:
        formula, is_guess = _final_formula(answer)
        if not formula:
            return unread(answer)
        reading = self.compare(formula, question)
        return reading._replace(unsure=reading.unsure or is_guess)

    def compare(self, formula: str, question: str = "") -> Reading:
        given = Formula.of(formula)
        # The question's own sum is equal to the result, but does not give it.
        is_a_sum = re.fullmatch(r"-?[\d./]+", self.latex) and re.search(r"\d[-+*/^]\(?\d", _compact(formula))
        if is_a_sum and _compact(formula) in _compact(edges(question)):
            return Reading(formula, False)
        factor = converted(Fraction(1), given.unit, self.unit)
        if factor is None:
            return Reading(formula, False)
        if factor != 1:
            given = Formula(rf"({given.latex}) \cdot {factor}")
        try:
            is_same = _same(given.latex, self.latex, question)
        except symbolic.TooHardToCompare as reason:
            return Reading(formula, False, str(reason), unsure=True)
        return Reading(formula, bool(is_same), unsure=is_same is None)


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


def concluding_formula(answer: Answer) -> str | None:
    """What the answer marks as its conclusion, if that is a formula whose value takes algebra to find."""
    claim = answer.conclusion(corrects=_OPENS_WITH_A_NUMBER)
    claim = claim or Claim(0, answer.text[:LONGEST_CLAIM], enclosed=False)
    if not answer.claims and len(sentences(claim.text)) > 1:
        return None
    stated = claim.opening().strip("*.! ") if not claim.enclosed else claim.text
    value = re.sub(r" \((?=[^()]*[a-z]{3})[^()]*\)", "", plain(stated.rpartition("=")[2]))
    for numeral in reversed(list(numerals(value))):
        value = f"{value[: numeral.start]}{'+' if value[numeral.start] in '+-' else ''}1{value[numeral.end :]}"
    if not claim.enclosed:
        return undelimited(stated) if _SYMBOL.search(value) and is_formula(stated) else None
    has_several_roots = stated.count("=") > 1 and re.search(r",|\bor\b", stated)
    return stated if has_several_roots or _NEEDS_ALGEBRA.search(value) else None


def _final_formula(answer: Answer) -> tuple[str, bool]:
    """The formula in the last box, else the one stated as the answer, else the last. And whether that is a guess."""
    claim = answer.conclusion(corrects=_OPENS_WITH_MATHS)
    if claim and claim.enclosed:
        return undelimited(claim.text), False
    if claim:
        display = _DELIMITED.match(claim.text)
        if found := _formulas_in(display[0] if display and "\n" in display[0] else claim.opening()):
            return found[0], len(found) > 1 and not _OPENS_WITH_MATHS.match(claim.text)
    text = edges(answer.text)
    closing = sentences(text)[-1]
    bold = [formula for span in emphasised(closing) for formula in _formulas_in(span)]
    delimited = [found[found.lastindex or 0] for found in _DELIMITED.finditer(text)]
    closes_a_display = closing.strip(" .") in ("$$", r"\]")
    found = bold or (delimited[-1:] if closes_a_display else _formulas_in(closing)) or delimited
    has_others = any(map(_formulas_in, sentences(text)[:-1])) and len(delimited) != 1
    follows = bold or (re.search(THEREFORE, closing, re.I) and not re.search(PERHAPS, text, re.I))
    return found[-1].strip().rstrip(".,") if found else "", len(found) > 1 or (has_others and not follows)


def _same(formula: str, expected: str, question: str) -> bool | None:
    """A bare list, such as an equation's roots, may come in any order unless the question asks for one."""
    formula, expected = (_NAMED_POINT.sub("", _as_latex(each)) for each in (formula, expected))
    if _BARE_LIST.fullmatch(expected) and ASKS_FOR_AN_ORDER.search(edges(question)):
        formula, expected = f"({formula.strip('[]()')})", f"({expected})"
    return _compact(formula) == _compact(expected) or symbolic.equal(formula, expected)


def _formulas_in(sentence: str) -> list[str]:
    """The runs of maths between a sentence's words."""
    if _DELIMITED.search(sentence):
        listed = re.sub(r"(?:\$|\\\))(?:,? (?:and|or) |, )(?:\$|\\\()", ", ", sentence)
        return [found[found.lastindex or 0].strip() for found in _DELIMITED.finditer(listed)]
    runs = [sentence] if "\\" in sentence and not _WORD.search(_TEXT.sub("", sentence)) else _WORD.split(sentence)
    trimmed = (re.sub(r"^(?:and|or) | (?:and|or|an?)$", "", run.strip(" :;,.*`\"'").removesuffix(" (")) for run in runs)
    return [run for run in trimmed if re.search(r"[\d\\π∞]|[a-z] ?[-+*/^=<>]", run) or run == sentence.strip(" .")]


def _as_latex(formula: str) -> str:
    if re.search(r"\([-\d., ]{1,20}[;|][-\d.,;| ]{1,40}\)$", formula):  # a point, as much of Europe writes it
        formula = formula.translate(str.maketrans(",;|", ".,,"))
    for spelling, replacement in _AS_LATEX:
        formula = spelling.sub(replacement, formula)
    return formula.translate(_SIGNS).strip()


def _compact(formula: str) -> str:
    text = re.sub(r"\\(?:left|right|displaystyle)\b|\\[,;! ]|\s", "", formula)
    return re.sub(r"\\(?:times|cdot)|×", "*", re.sub(r"\\[dt]frac", r"\\frac", text))
