"""One colour per model and one mark per level, in every plot."""

from collections.abc import Iterable, Mapping
from itertools import cycle

import pandas as pd
from matplotlib.colors import to_hex, to_rgb

from reasonlab.analysis.sample import require_columns
from reasonlab.analysis.setting import Setting

Colors = Mapping[str, str]

# Okabe and Ito's colour-blind-safe set without its yellow, then Paul Tol's muted one. No set stays
# distinct for long, so every plot also names its models in words.
_SAFE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#117733", "#aa4499", "#44aa99", "#cc6677"),
)
MARKS = {"off": "o", "minimal": "v", "low": "s", "medium": "D", "high": "^", "xhigh": "P", "max": "*", "auto": "X"}
INK, MUTED, FAINT = "#222222", "#666666", "#e6e6e6"


def model_colors(runs: pd.DataFrame) -> dict[str, str]:
    """Each model's colour. Pass it to a plot as `colors=` to keep the colours when plotting part of `runs`."""
    require_columns(runs, "model")
    return choose_colors(map(str, runs["model"].dropna().unique()), None)


def choose_colors(models: Iterable[str], given: Colors | None) -> dict[str, str]:
    chosen = {model: to_hex(color) for model, color in (given or {}).items()}
    palette = [*_SAFE, *(blend(color, "black", 0.4) for color in _SAFE)]
    free = [color for color in palette if color not in chosen.values()] or palette
    return chosen | dict(zip(sorted(set(models) - set(chosen)), cycle(free)))


def blend(color: str, other: str, share: float) -> str:
    red, green, blue = (a + share * (b - a) for a, b in zip(to_rgb(color), to_rgb(other), strict=True))
    return to_hex((red, green, blue))


def text_color(color: str) -> str:
    return blend(color, "black", 0.2)


def shorten(text: str, limit: int = 44) -> str:
    """On one line. Both ends are kept, since names tend to differ at one of them."""
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"


def line_name(setting: Setting) -> str:
    return shorten(setting.model) + (f" [{shorten(setting.tag, 28)}]" if setting.tag else "")


def only_line(settings: Iterable[Setting]) -> str | None:
    """The name of the one model and variant, if that is all there is."""
    names = {(setting.model, setting.variant): line_name(setting) for setting in settings}
    return next(iter(names.values())) if len(names) == 1 else None


def setting_names(settings: list[Setting]) -> list[str]:
    if only_line(settings):
        return [setting.effort for setting in settings]
    return [f"{line_name(setting)} · {setting.effort}" for setting in settings]
