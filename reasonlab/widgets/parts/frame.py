"""What the widgets share: their styles, small parts, and the loop that moves them."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from html import escape
from importlib.resources import files
from typing import Any
from uuid import uuid4

from IPython.display import display
from ipywidgets import HTML, Box, Dropdown, ToggleButtons, Widget

from reasonlab.errors import InputError

TICK_S = 0.1
MOST_TASKS = 2000  # in a list to choose from
_CSS = files(__package__).joinpath("style.css").read_text("utf-8")
# JupyterLab forgets a display's id with the page, so the kernel can no longer reach the static view.
_UNSAVED = (
    "If this page was reloaded, saving the notebook keeps the view from before that. To keep what is here now, show "
    "this widget again in a new cell."
)


class Frame(Box):  # type: ignore[misc]
    """In a notebook it makes two outputs: the widget, and a static view that is hidden while the widget is live.

    One output with both would not do. JupyterLab would not fall back to the static view when the kernel is gone, and
    would draw the widget anew whenever that view changed.
    """

    def __init__(self, *parts: Widget, css: str = "") -> None:
        self._styles = f"<style>{_CSS}{css}</style>"
        self._static_id = own = f"rl-static-{uuid4().hex}"
        self._is_displayed = self._is_cut_off = False
        hiding = f"<style>.{own}, .jp-OutputArea-child:has(> * > .{own}) {{ display: none !important; }}</style>"
        styles = styled(HTML(self._styles + hiding), "rl-hidden")
        # The last two classes keep Jupyter from reading the text between two dollar amounts as maths.
        classes = ["rl", "tex2jax_ignore", "mathjax_ignore"]
        self._unsaved = styled(HTML(), "rl-notes rl-unsaved")
        self._views_due = 0
        super().__init__([styles, self._unsaved, *parts], _dom_classes=classes, _view_count=0)
        self.observe(self._count_views, "_view_count")

    def close(self) -> None:
        """Take the widget off the page, and free all its parts."""
        close_parts(self)

    def _count_views(self, change: Any) -> None:
        """A view that no cell asked for is that of a page that was loaded again."""
        if self._is_displayed and change.new > change.old:
            self._views_due -= change.new - change.old
            self._is_cut_off = self._views_due < 0

    def _static_html(self) -> str:
        """The results, for a reader of the saved notebook who has no kernel."""
        return ""

    def _update_static(self) -> None:
        """Have the notebook keep what `_static_html` gives now."""
        if self._is_cut_off:
            self._unsaved.value = tag("p", _UNSAVED, "rl-warn")
        if self._is_displayed:
            _display(self._static_bundle(), display_id=self._static_id, update=True)

    def _static_bundle(self) -> dict[str, str]:
        classes = " ".join([*self._dom_classes, "rl-static", self._static_id])
        results = self._static_html()
        return {"text/html": results and f'{self._styles}<div class="{classes}">{results}</div>'}

    def _ipython_display_(self) -> None:
        self._is_displayed, self._is_cut_off, self._unsaved.value = True, False, ""
        self._views_due = max(self._views_due, 0) + 1
        _display(super()._repr_mimebundle_())
        _display(self._static_bundle(), display_id=self._static_id)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = super()._repr_mimebundle_(**options)
        return bundle | {kind: view for kind, view in self._static_bundle().items() if view}

    def __repr__(self) -> str:
        return f"{type(self).__name__}: an interactive widget. Run this cell in Jupyter to use it."


def _display(bundle: dict[str, Any], **options: Any) -> None:
    display(bundle, raw=True, **options)  # type: ignore[no-untyped-call]


def styled(widget: Widget, classes: str) -> Any:
    widget._dom_classes = classes.split()
    return widget


def box(classes: str, *children: Widget) -> Any:
    return styled(Box(children), classes)


def tag(name: str, text: object, classes: str = "") -> str:
    """An element that holds `text` as text."""
    attribute = f' class="{classes}"' if classes else ""
    return f"<{name}{attribute}>{escape(str(text))}</{name}>"


def set_class(widget: Widget, name: str, wanted: bool) -> None:
    (widget.add_class if wanted else widget.remove_class)(name)


def set_visible(widget: Widget, visible: bool) -> None:
    set_class(widget, "rl-hidden", not visible)


def on_change(handler: Callable[[], None], *controls: Widget) -> None:
    for control in controls:
        control.observe(lambda _: handler(), "value")


def offer(dropdown: Dropdown | ToggleButtons, options: Sequence[tuple[str, Any]]) -> None:
    """Keeps the choice where it is still on offer."""
    chosen, values = dropdown.value, [value for _, value in options]
    if list(dropdown.options) != options:
        dropdown.options = options
        dropdown.value = chosen if chosen in values else next(iter(values), None)


def close_parts(owner: object) -> None:
    """Close every widget that `owner` holds, with its layout and style. ipywidgets keeps each alive until then.

    Following `children` would not do, since the cards and rows that are kept for later are not on the page.
    """
    seen: set[int] = set()
    waiting = [owner]
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list | tuple):
            waiting += part
        elif isinstance(part, Widget):
            waiting += vars(part).values()  # its traits are among them
            Widget.close(part)
        elif type(part).__module__.startswith("reasonlab.widgets."):
            waiting += getattr(part, "__dict__", {}).values()


def in_background(choice: bool | None) -> bool:
    """Colab is reported not to show what a background thread does to a widget."""
    if not isinstance(choice, bool | None):
        raise InputError(f"background must be True, False or None, not {choice!r}.")
    return "google.colab" not in sys.modules if choice is None else choice


def foreground_note() -> str:
    """An interrupt reaches only the main thread, and JupyterLab may handle clicks on another."""
    if threading.current_thread() is threading.main_thread():
        return "With background=False, the buttons wait until this ends. To stop it, interrupt the kernel."
    return "With background=False, this cannot be stopped here. Leave that option out to have Stop."


def animate(step: Callable[[], bool], stop: Callable[[], None], *, background: bool) -> None:
    """Call `step` on each tick until it returns False. In the foreground, a kernel interrupt calls `stop`."""

    def loop() -> None:
        while True:
            try:
                if not step():
                    return
                time.sleep(TICK_S)
            except KeyboardInterrupt:
                stop()

    if background:
        threading.Thread(target=loop, name="reasonlab-widget", daemon=True).start()
    else:
        loop()


def terms_html(terms: list[str]) -> str:
    """A request's tools and schema, folded under its messages."""
    if not terms:
        return ""
    lines = "\n".join(terms)
    return f"<details>{tag('summary', 'Tools and schema')}{tag('div', lines, 'rl-terms')}</details>"
