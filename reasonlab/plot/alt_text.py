"""What a plot says to a reader who cannot see it. The text is kept as the label of the plot's `Axes`."""

from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def describe(ax: Axes, *sentences: str) -> None:
    ax.set_label(" ".join(filter(None, sentences)))


def alt_text(figure: Figure) -> str:
    labels = [str(ax.get_label()) for ax in figure.axes]
    return " ".join(label for label in labels if label and not label.startswith("<"))  # as in matplotlib's "<colorbar>"


def image_tag(png_base64: str, alt: str, width: int | None = None) -> str:
    size = f' width="{width}"' if width else ""
    return f'<img alt="{escape(alt)}"{size} style="max-width: 100%" src="data:image/png;base64,{png_base64}">'


class Described(Figure):
    """A figure whose output in a notebook has alt text. JupyterLab gives a bare PNG none, so HTML goes with it."""

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        from IPython.core.getipython import get_ipython

        shell: Any = get_ipython()
        # IPython draws it, so that the user's choice of format and resolution holds.
        drawn = shell and shell.display_formatter.formatters["image/png"](self)
        alt = alt_text(self)
        if not drawn or not alt:
            return {}, {}
        png, size = drawn if isinstance(drawn, tuple) else (drawn, {})
        shown = {"text/html": image_tag(png.strip(), alt, size.get("width")), "text/plain": alt}
        return shown, {"image/png": {"alt": alt}}
