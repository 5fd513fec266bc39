"""A scrolling pane of model text."""

import re

from ipywidgets import HTML, Box

from reasonlab.widgets.parts.frame import box, set_class, styled, tag
from reasonlab.widgets.parts.markup import DISPLAY_MATHS, to_html

SHORTEST, LONGEST = 1000, 4000

_LANDMARK = re.compile(
    rf"(?P<code>^[ \t]*(?P<fence>`{{3,}}(?!.*`)|~{{3,}})(?s:.*?)(?:(?P<closed>^[ \t]*(?P=fence)[`~]*[ \t]*$)|\Z))"
    rf"|{DISPLAY_MATHS}|(?P<unclosed>\$\$|\\\[|\\begin\b)|(?P<gap>\n[ \t]*\n(?=\S))",
    re.MULTILINE,
)


class Pane:
    """Each chunk of the text is a widget of its own, so that only a chunk that changed is sent."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._heading = styled(HTML(tag("span", title)), "rl-pane-title")
        # A tab stop inside the scroller, at which the arrow keys scroll it and do not move between cells.
        self._handle = HTML(f'<div tabindex="0" role="note" aria-label="{title}" data-lm-suppress-shortcuts></div>')
        self._note = styled(HTML(), "rl-pane-note")
        self._blocks: list[HTML] = []
        self._sources: list[str] = []
        self._text = ""
        self._body: Box = box("rl-text")
        self._scroller: Box = box("rl-scroller", self._body)
        self.widget: Box = box(f"rl-pane rl-{title.lower()}", self._heading, self._note, self._scroller)

    def rewind(self) -> None:
        """Takes the text off the page until the next `show`, so that the browser forgets how far it was scrolled."""
        self.widget.children = (self._heading, self._note)
        set_class(self._scroller, "rl-following", False)

    def show(self, text: str, *, note: str, tone: str, count: str, growing: bool) -> None:
        self._heading.value = tag("span", self._title) + tag("small", count)
        self._note.value = tag("p", note, f"rl-{tone}") if note else ""
        set_class(self.widget, "rl-empty", not text)
        if growing:
            set_class(self._scroller, "rl-following", True)
        if text != self._text:
            self._write(text)
        self.widget.children = (self._heading, self._note, self._scroller)

    def _write(self, text: str) -> None:
        sources = chunks(text)
        for number, source in enumerate(sources):
            if number == len(self._blocks):
                self._blocks.append(HTML(to_html(source)))
            elif self._sources[number : number + 1] != [source]:
                self._blocks[number].value = to_html(source)
        self._text, self._sources = text, sources
        self._body.children = (self._handle, *self._blocks[: len(sources)]) if sources else ()


def chunks(text: str) -> list[str]:
    """Split text into pieces that are rendered separately, so that a growing text redraws only its end."""
    found: list[str] = []
    start, reopening = 0, ""
    while True:
        window = reopening + text[start : start + LONGEST]
        cut, fence = _paragraph_end(window)
        if cut is None:
            if len(text) - start <= LONGEST:
                return [*found, window] if window else found
            cut = window.rfind("\n", SHORTEST) + 1 or window.rfind(" ", SHORTEST) + 1 or len(window)
        found.append(window[:cut])
        start += cut - len(reopening)
        reopening = f"{fence[:20]}\n" if fence else ""


def _paragraph_end(window: str) -> tuple[int | None, str | None]:
    """The first one outside code and maths that makes a long enough chunk; else the fence left open, if any."""
    for mark in _LANDMARK.finditer(window):
        if mark["gap"] and mark.end() >= SHORTEST:
            return mark.end(), None
        if mark["code"] and not mark["closed"]:
            return None, mark["fence"]
        if mark["unclosed"]:
            break
    return None, None
