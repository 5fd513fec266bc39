"""A plot, or in its place the reason that there is none."""

from typing import Any

import pandas as pd
from ipywidgets import HTML, Box, Image

from reasonlab.errors import ReasonlabError
from reasonlab.plot.png import render_png
from reasonlab.widgets.parts.frame import box, set_class, styled, tag

# A wider plot takes a row of its own, or its text would shrink past reading.
WIDE_INCHES = 11


class Picture:
    def __init__(self, dpi: int) -> None:
        self._dpi = dpi
        self._image = Image(format="png")
        self._message = styled(HTML(), "rl-no-plot")
        self.widget: Box = box("rl-picture", self._message)

    def draw(self, name: str, runs: pd.DataFrame, **options: Any) -> None:
        try:
            self._image.value = render_png(name, runs, dpi=self._dpi, **options)
        except ReasonlabError as error:
            self.say(str(error))
        except Exception as error:  # a plot must not take the controls down with it
            self.say(f"The plot failed with {error!r}. Please report this.")
        else:
            self.widget.children = (self._image,)
            width = int.from_bytes(self._image.value[16:20])  # from the PNG's header
            set_class(self.widget, "rl-wide", width > WIDE_INCHES * self._dpi)

    def say(self, message: str) -> None:
        self._message.value = tag("p", message)
        self.widget.children = (self._message,)
