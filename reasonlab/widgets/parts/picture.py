"""A plot, or in its place the reason that there is none."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import pandas as pd
from ipywidgets import HTML, Box

from reasonlab.errors import ReasonlabError
from reasonlab.plot.canvas import Size
from reasonlab.plot.png import Image, render_image
from reasonlab.plot.svg import render_svg
from reasonlab.widgets.parts.frame import box, styled, tag

_CSS = files(__package__).joinpath("picture.css").read_text("utf-8")


class Picture:
    """The plot is an inline SVG with alt text and tooltips.

    With a `room` in inches, the plot is laid out for that size, so that its text stays readable in a small place.
    """

    def __init__(self, dpi: int, room: Size | None = None) -> None:
        self._dpi, self._room = dpi, room
        self._as_image: Callable[[], Image] | None = None
        self._styles = styled(HTML(f"<style>{_CSS}</style>"), "rl-hidden")
        self._drawing = styled(HTML(), "rl-drawing")
        self._message = styled(HTML(), "rl-no-plot")
        self.widget: Box = box("rl-picture", self._styles, self._message)

    def draw(self, name: str, runs: pd.DataFrame, **options: Any) -> None:
        options |= {"dpi": self._dpi, "room": self._room}
        try:
            self._drawing.value = render_svg(name, runs, **options)
        except ReasonlabError as error:
            self.say(str(error))
        except Exception as error:  # a plot must not take the controls down with it
            self.say(f"The plot failed with {error!r}. Please report this.")
        else:
            self._as_image = partial(render_image, name, runs, **options)
            self.widget.children = (self._styles, self._drawing)

    def say(self, message: str) -> None:
        self._as_image = None
        self._message.value = tag("p", message)
        self.widget.children = (self._styles, self._message)

    def static_html(self) -> str:
        """What is shown now, for a saved notebook. A PNG, since viewers drop an SVG that they do not trust."""
        return f'<div class="rl-picture">{self._as_image().html if self._as_image else self._message.value}</div>'
