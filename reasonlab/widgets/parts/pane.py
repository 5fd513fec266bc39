"""A scrolling pane of model text."""

from ipywidgets import HTML, Box

from reasonlab.widgets.parts.chunks import chunks
from reasonlab.widgets.parts.frame import box, set_class, styled, tag
from reasonlab.widgets.parts.markup import to_html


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
