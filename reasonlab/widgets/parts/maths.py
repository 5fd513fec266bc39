"""Untrusted LaTeX as MathML, which browsers draw without a script. What they would draw wrongly is refused."""

import re
import unicodedata
from functools import lru_cache
from html import escape, unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_TAG = re.compile(
    r"math|mrow|mi|mn|mo|mtext|mspace|mfrac|msqrt|mroot|mstyle|mpadded|mphantom|menclose"
    r"|msub|msup|msubsup|munder|mover|munderover|mtable|mtr|mtd"
)
_ATTRIBUTE = re.compile(
    r"display|displaystyle|mathvariant|notation|columnalign|linethickness|accent|fence|form|stretchy|largeop"
    r"|movablelimits|width|minsize|maxsize|lspace|rspace|data-rules|data-word"
)
_VALUE = re.compile(r"[a-z -]+|\d(\.\d+)?(em|pt|px)?")
# A macro can expand without end.
_DEFINES = re.compile(r"\\(?:def|let|(?:re)?new(?:command|environment)|DeclareMathOperator)(?![a-zA-Z])")
# The converter runs the rows of any other environment together.
_UNKNOWN_ENVIRONMENT = re.compile(r"\\begin\{(?!(?:align\*|array|cases|[pbBvV]?matrix|smallmatrix)\})")
_RESPELLINGS = {
    r"\\(begin|end)\{(?:aligned|align|split)\}": r"\\\1{align*}",  # plain align would gain equation numbers
    r"\\(begin|end)\{gather(?:ed|\*)?\}": r"\\\1{matrix}",
    r"\\begin\{vmatrix\}": r"\\left|\\begin{matrix}",  # or only one of its bars would stretch
    r"\\end\{vmatrix\}": r"\\end{matrix}\\right|",
    r"\\(?:begin|end)\{equation\*?\}|\\(?:nonumber|notag)\b": "",
    r"\\\\\[-?[\d.]+ ?[a-z]{2}\]": r"\\\\",  # a row's extra height
    r"\\tag\{([^{}]*)\}": r"\\qquad\\text{(\1)}",  # next to the formula it would read as a factor
    r"(?<!\\)%": r"\\%",  # models mean per cent, and not a comment that hides the rest
    r"\\not\s*=": r"\\neq ",
    r"\\not\s*(?:\||\\mid\b)": r"\\nmid ",
}
_DRAWN_NOTATIONS = ("box", "updiagonalstrike")  # by style.css
_BAR_SIDES = {"mover": "above", "munder": "below"}
_ALPHABETS = {"bold": "BOLD", "double-struck": "DOUBLE-STRUCK", "script": "SCRIPT", "fraktur": "FRAKTUR"}


class _NotDrawableError(ValueError):
    pass


@lru_cache(maxsize=4096)
def mathml(latex: str, *, block: bool) -> str | None:
    """None if it cannot be drawn rightly."""
    for old, new in _RESPELLINGS.items():
        latex = re.sub(old, new, latex)
    if _DEFINES.search(latex) or _UNKNOWN_ENVIRONMENT.search(latex):
        return None
    spellings = [latex]
    if "\\\\" in latex:  # rows with no environment around them
        spellings.append(rf"\begin{{align*}}{latex}\end{{align*}}")
    for spelling in spellings:
        try:
            return _written(convert_to_element(spelling, display="block" if block else "inline"))
        except Exception:  # the converter's errors share no base class
            continue
    return None


def _written(element: Element) -> str:
    """The converter's own writer lets markup through `\\text`, and addresses through `\\href` and `\\style`."""
    _check(element)
    if element.tag == "mtable":
        _mark_rules(element)
    _mark_bar(element)
    text = _text(element)
    if element.tag == "mi" and len(text) > 1:  # such as sin, which needs a space before its argument
        element.set("data-word", "yes")
    tag = element.tag if _TAG.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTE.fullmatch(name) and _VALUE.fullmatch(value)
    )
    return f"<{tag}{attributes}>{escape(text)}{''.join(map(_written, element))}</{tag}>"


def _check(element: Element) -> None:
    """The converter passes on, as text, the commands and column marks that it does not know."""
    is_unread = element.text == "&" or re.search(r"\\[a-zA-Z]", element.text or "")
    is_overprinted = element.tag == "mpadded" and element.get("width") == "0"
    if is_unread or is_overprinted or element.get("linebreak"):
        raise _NotDrawableError
    if element.tag == "menclose" and element.get("notation") not in _DRAWN_NOTATIONS:
        raise _NotDrawableError


def _mark_rules(table: Element) -> None:
    """Browsers ignore a table's lines, such as the one under a column of sums, so its cells carry them."""
    below, beside = table.get("rowlines", "").split(), table.get("columnlines", "").split()
    for row_number, row in enumerate(table):
        for column_number, cell in enumerate(row):
            rules = {
                "below": below[row_number : row_number + 1] == ["solid"],
                "beside": beside[column_number : column_number + 1] == ["solid"],
            }
            cell.set("data-rules", " ".join(name for name, is_drawn in rules.items() if is_drawn))


def _mark_bar(element: Element) -> None:
    """Few fonts can stretch a bar, and a short one would mark the wrong digits of a repeating decimal."""
    if element.tag in _BAR_SIDES and unescape(element[-1].text or "") == "\N{HORIZONTAL BAR}":
        element.remove(element[-1])
        element.tag, element.attrib = "mrow", {"data-rules": _BAR_SIDES[element.tag]}


def _text(element: Element) -> str:
    text = re.sub(r"\\([$%&#_{}])", r"\1", unescape(element.text or ""))
    alphabet = _ALPHABETS.get(element.get("mathvariant", ""))
    return "".join(_in_alphabet(character, alphabet) for character in text) if alphabet else text


def _in_alphabet(character: str, alphabet: str) -> str:
    """Chromium ignores `mathvariant`, which would leave the real numbers as a plain R."""
    if not (character.isascii() and character.isalnum()):
        return character
    name = unicodedata.name(character).removeprefix("LATIN ").replace("LETTER ", "")
    for prefix in ("MATHEMATICAL ", ""):
        try:
            return unicodedata.lookup(f"{prefix}{alphabet} {name}")
        except KeyError:
            continue
    return character
