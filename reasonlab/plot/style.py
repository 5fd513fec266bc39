"""One colour per model and one mark per level, in every plot."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, takewhile

import pandas as pd
from matplotlib.colors import to_hex, to_rgb

from reasonlab.analysis.samples.sample import require_columns
from reasonlab.display.wording import shorten
from reasonlab.runs.effort import UNKNOWN_EFFORT, Budget
from reasonlab.runs.setting import Setting

Colors = Mapping[str, str]

# Okabe and Ito's colour-blind-safe set without its yellow, then Paul Tol's muted one. No set stays
# distinct for long, so every plot also names its models in words.
_SAFE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#117733", "#aa4499", "#44aa99", "#cc6677"),
)
MARKS = {"off": "o", "minimal": "v", "low": "s", "medium": "D", "high": "^", "xhigh": "P", "max": "*", "auto": "X"}
A_BUDGET = "thinking budget"
MARKS |= {A_BUDGET: "p", UNKNOWN_EFFORT: "h"}
INK, MUTED, FAINT = "#222222", "#666666", "#e6e6e6"


def mark_name(effort: str) -> str:
    """Its key in `MARKS`. Budgets share one mark, and are told apart by their labels."""
    return A_BUDGET if isinstance(effort, Budget) else effort


def mark_of(effort: str) -> str:
    return MARKS[mark_name(effort)]


def model_colors(runs: pd.DataFrame) -> dict[str, str]:
    """The colour that the plots give each model. Pass it as `colors=` to keep them when plotting part of `runs`.

    Args:
        runs: Any table with a `model` column.

    Returns:
        A colour such as `"#0072b2"` for each model's name.

    Example:
        runs = rl.example("arithmetic")
        rl.plot.tokens(runs[runs["effort"] == "auto"], colors=rl.plot.model_colors(runs))
    """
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


def short_names(names: Iterable[str], limit: int = 44) -> dict[str, str]:
    """Each name shortened, but never to the same as another. A long name first loses its path, if it can.

    >>> list(short_names(["a-router/a-maker/model-one", "a-router/a-maker/model-two"], 20).values())
    ['…/model-one', '…/model-two']
    >>> list(short_names(["a-long-start-one-and-a-long-end", "a-long-start-two-and-a-long-end"], 20).values())
    ['…t-one-and…-long-end', '…t-two-and…-long-end']
    """
    ends = {name: name.rpartition("/")[2] for name in names}
    uses = Counter(ends.values())
    kept = {name: name for name in ends}
    for name, end in ends.items():
        if len(name) > limit and end not in ("", name) and uses[end] == 1 and " " not in name:
            kept[name] = f"…/{end}"
    short = _told_apart(kept.values(), limit)
    return {name: short[text] for name, text in kept.items()}


def _told_apart(names: Iterable[str], limit: int) -> dict[str, str]:
    short = {name: shorten(name, limit) for name in names}
    for clash in [text for text, count in Counter(short.values()).items() if count > 1]:
        alike = [name for name, text in short.items() if text == clash]
        shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*alike, strict=False))))
        if (start := shared - limit // 8) > 1:
            endings = _told_apart([f"…{name[start:]}" for name in alike], limit)
            short |= dict(zip(alike, endings.values(), strict=True))
    return short


def line_names(settings: Sequence[Setting], limit: int = 44) -> list[str]:
    """Each setting's model, and its variant if that tells it from others."""
    models = short_names((each.model for each in settings), limit)
    tags = short_names((each.tag for each in settings), round(0.64 * limit))
    return [models[each.model] + (f" [{tags[each.tag]}]" if each.tag else "") for each in settings]


def only_line(settings: Sequence[Setting]) -> str | None:
    """The name of the one model and variant, if that is all there is."""
    return line_names(settings)[0] if len({(each.model, each.variant) for each in settings}) == 1 else None


def setting_names(settings: list[Setting], limit: int = 44) -> list[str]:
    if only_line(settings):
        return [setting.effort for setting in settings]
    lines = line_names(settings, limit)
    return [f"{name} · {setting.effort}" for name, setting in zip(lines, settings, strict=True)]
