"""Untrusted LaTeX as MathML, which browsers draw without a script."""

import re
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
    r"|movablelimits|width|minsize|maxsize|lspace|rspace"
)
_VALUE = re.compile(r"[a-z -]+|\d(\.\d+)?(em|pt|px)?")
# A macro can expand without end.
_DEFINES = re.compile(r"\\(?:def|let|(?:re)?new(?:command|environment)|DeclareMathOperator)(?![a-zA-Z])")


@lru_cache(maxsize=4096)
def mathml(latex: str, *, block: bool) -> str | None:
    """None if it cannot be read."""
    if _DEFINES.search(latex):
        return None
    try:
        return _written(convert_to_element(latex, display="block" if block else "inline"))
    except Exception:  # the converter's errors share no base class
        return None


def _written(element: Element) -> str:
    """The converter's own writer lets markup through `\\text`, and addresses through `\\href` and `\\style`."""
    tag = element.tag if _TAG.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTE.fullmatch(name) and _VALUE.fullmatch(value)
    )
    return f"<{tag}{attributes}>{escape(unescape(element.text or ''))}{''.join(map(_written, element))}</{tag}>"
