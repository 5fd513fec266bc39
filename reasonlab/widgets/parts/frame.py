"""What the widgets share: their styles, small parts, and the loop that moves them."""

import sys
import threading
import time
from collections.abc import Callable
from html import escape
from importlib.resources import files
from typing import Any

from ipywidgets import HTML, Box, Widget

from reasonlab.errors import InputError

TICK_S = 0.1
_CSS = files(__package__).joinpath("style.css").read_text("utf-8")


class Frame(Box):  # type: ignore[misc]
    def __init__(self, *parts: Widget, css: str = "") -> None:
        self._styles = f"<style>{_CSS}{css}</style>"
        styles = styled(HTML(self._styles), "rl-hidden")
        # The last two keep Jupyter from reading the text between two dollar amounts as maths.
        super().__init__([styles, *parts], _dom_classes=["rl", "tex2jax_ignore", "mathjax_ignore"])

    def _static_html(self) -> str:
        """The results, for a reader of the saved notebook who has no kernel."""
        return ""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = super()._repr_mimebundle_(**options)
        if results := self._static_html():
            bundle["text/html"] = f'{self._styles}<div class="{" ".join(self._dom_classes)}">{results}</div>'
        return bundle

    def __repr__(self) -> str:
        return f"{type(self).__name__}: an interactive widget. Run this cell in Jupyter to use it."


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
