"""A model's Markdown as HTML that can load nothing and run nothing: raw HTML, links and images stay text."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from reasonlab.widgets.parts.maths import mathml

DISPLAY_MATHS = (
    r"\$\$(?P<dollars>(?:[^$]|(?<=\\)\$){1,2000})\$\$|\\\[(?P<brackets>(?s:.){1,2000}?)\\\]"
    r"|(?P<environment>\\begin\{(?P<name>[a-zA-Z]{1,20}\*?)\}(?s:.){1,2000}?\\end\{(?P=name)\})"
)
_DISPLAY = re.compile(DISPLAY_MATHS)
_MATHS = re.compile(
    DISPLAY_MATHS + r"|\\\((?P<parentheses>.{1,500}?)\\\)"
    # Two prices in a sentence are not maths: a closing sign has no digit after it, and is spaced as the opening one is.
    r"|\$(?P<tight>(?!\s)(?:[^$\n]|(?<=\\)\$){1,500}(?<![\s\\]))\$(?!\d)"
    r"|\$ (?P<spaced>[a-zA-Z]|(?=[^$\n]*[\\=^_])[^$\n]{1,500}) \$(?! ?\d)"
    r"|(?P<boxed>\\boxed\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]{0,99}\}){0,99}\}){1,200}\})"
)
_PRODUCT = re.compile(r"(?<=[0-9a-zA-Z)])\*{1,2}(?=[0-9a-zA-Z(])")


def to_html(text: str) -> str:
    return str(_MARKDOWN.render(text))


def to_inline_html(text: str) -> str:
    return str(_MARKDOWN.renderInline(text))


def _maths(state: StateInline, silent: bool) -> bool:
    found = _MATHS.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup = found[found.lastgroup or 0], found[0]
        token.block = found.lastgroup in ("dollars", "brackets", "environment")
    state.pos = found.end()
    return True


def _display_maths(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps its lines together, so that one which begins with a minus sign does not start a list."""
    found = _DISPLAY.match(state.src, state.bMarks[start] + state.tShift[start])
    if not found or (after := start + found[0].count("\n") + 1) > end:
        return False
    if not silent:
        state.push("paragraph_open", "p", 1)
        inline = state.push("inline", "", 0)
        inline.content, inline.children = state.getLines(start, after, state.blkIndent, False).strip(), []
        state.push("paragraph_close", "p", -1)
        state.line = after
    return True


def _product(state: StateInline, silent: bool) -> bool:
    """As emphasis, 3*4*5 would read 345."""
    found = _PRODUCT.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _render_maths(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    source = escape(token.markup).replace("\n", "<br>")
    return mathml(token.content, block=token.block) or f"<code>{source}</code>"


_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_MARKDOWN.disable(["link", "image", "autolink", "reference", "code", "lheading"])
_MARKDOWN.block.ruler.before("fence", "maths", _display_maths, {"alt": ["paragraph"]})
_MARKDOWN.inline.ruler.before("escape", "maths", _maths)
_MARKDOWN.inline.ruler.before("emphasis", "product", _product)
_MARKDOWN.add_render_rule("maths", _render_maths)
