"""What each point says when the pointer rests on it. Only an SVG shows this."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from reasonlab.analysis.describing.measures import SHARES, Measured
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, score_interval
from reasonlab.display.wording import amount, dollars, figure, percent
from reasonlab.plot.scales import TITLES
from reasonlab.runs.budgets import BUDGET
from reasonlab.runs.effort import Budget

_ALWAYS_TOLD = ("score", "cost_usd", "latency_s", "output_tokens", "reasoning_tokens")


class Tooltips(Artist):
    """A few lines for each of these points. It draws nothing."""

    def __init__(self, ax: Axes, points: Floats, texts: Sequence[list[str]]) -> None:
        super().__init__()
        self._ax, self._points, self.texts = ax, points, texts
        self.set(in_layout=False)
        ax.add_artist(self)

    def places(self) -> Floats:
        """In pixels from the figure's lower left corner."""
        return np.asarray(self._ax.transData.transform(self._points))


def setting_tooltips(sample: Sample, *on_axes: Measured) -> list[list[str]]:
    """For each setting: its name, score, cost and tokens, and whatever else is on the axes."""
    scores = sample.moments("score")
    low, high = score_interval(scores)
    cost, seconds, output, reasoning = (sample.moments(name).mean for name in _ALWAYS_TOLD[1:])
    assumed = sample.count(sample.where("cost_source", "assumed")) > 0
    others = {each.name: each.mean for each in on_axes if each.name not in _ALWAYS_TOLD}
    texts = []
    for group, setting in enumerate(sample.settings):
        lines = [
            str(setting),
            _score(scores.mean[group], low[group], high[group]),
            _cost(cost[group], seconds[group], assumed=assumed[group]),
            _tokens(output[group], reasoning[group]),
        ]
        texts.append(lines + [_other(name, means[group]) for name, means in others.items()])
    return texts


def in_words(name: str, value: float) -> str:
    """A value of any measure, with its unit where it has one."""
    if name in SHARES:
        return percent(value)
    if name == BUDGET:
        return Budget(round(value))
    if name in ("cost_usd", "latency_s") or name.endswith("_tokens"):
        return amount(value, name)
    return figure(value)


def _score(mean: float, low: float, high: float) -> str:
    if math.isnan(mean):
        return "No score"
    interval = "" if math.isnan(low) else f" (95%: {100 * low:.0f} to {100 * high:.0f})"
    return f"Score {percent(mean)}{interval}"


def _cost(cost: float, seconds: float, *, assumed: bool) -> str:
    time = "" if math.isnan(seconds) else f", {amount(seconds, 'latency_s')}"
    if math.isnan(cost):
        return f"No price{time}"
    return f"{dollars(cost)} a call{' (assumed price)' if assumed else ''}{time}"


def _tokens(output: float, reasoning: float) -> str:
    counts = [f"{count:,.0f} {kind}" for kind, count in (("output", output), ("reasoning", reasoning)) if count >= 0]
    return f"Tokens: {', '.join(counts) or 'not counted'}"


def _other(name: str, value: float) -> str:
    return f"{TITLES.get(name, name)}: {'unknown' if math.isnan(value) else in_words(name, value)}"
