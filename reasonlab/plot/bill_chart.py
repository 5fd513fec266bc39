"""The bill, as a stacked bar for each setting and group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from reasonlab.analysis.money.billing import Bill, bill_of, reasoning_in_words
from reasonlab.analysis.policies.workloads import group_name
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.display.wording import dollars, plural
from reasonlab.plot.canvas import Key, add_heading, add_legend
from reasonlab.plot.rows import Rows
from reasonlab.plot.scales import tick_formatter
from reasonlab.plot.stacks import bars_in_words
from reasonlab.plot.style import Colors
from reasonlab.runs.setting import UNKNOWN_MODEL, Setting, settings_of
from reasonlab.runs.table import plain_rows

MOST_BARS = 40
# The parts have their own colours, as a log may hold many models and the parts are what is compared.
FACES = {
    "input": ("#9a9a9a", None),
    "cache read": ("#d9d9d9", None),
    "cache write": ("#555555", None),
    "reasoning": ("#d55e00", None),
    "answer": ("#56b4e9", None),
    "output, split unknown": ("#c9a98f", "////"),
    "split unknown": ("#b5b5c9", "xxxx"),
}


def bill(
    runs: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    colors: Colors | None = None,
    title: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot each setting's bill as a stacked bar of dollars for input, cache, reasoning and answer.

    Beside each bar are its total and reasoning's share of it. Dollars that cannot be split are hatched.

    Args:
        runs: A runs table with `cost_usd`, such as a sweep or a log from `read_traffic`.
        by: A column, or several, to split each setting by, such as `"route"`. The largest bill then comes first.
        colors: A colour for each model's mark, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.bill(rl.example("pricing-reversal"))
    """
    found = bill_of(runs, by)
    cost = found.table["cost_usd"].to_numpy()
    shown = np.argsort(-cost, kind="stable")[: min(MOST_BARS, np.count_nonzero(~np.isnan(cost)))]
    if not found.by:
        shown = np.sort(shown)
    table = found.table.iloc[shown]
    settings = _named(table, found.by)
    remarks = [
        dollars(total) + (f"  ({share} reasoning)" if share else "")
        for total, share in zip(table["cost_usd"], reasoning_in_words(table), strict=True)
    ]
    rows = Rows(settings, [str(model) for model in found.table["model"].fillna(UNKNOWN_MODEL)], remarks, colors, ax)
    start = np.zeros(len(shown))
    legend: dict[str, Key] = {}
    for (name, (face, hatch)), usd in zip(FACES.items(), _parts(found), strict=True):
        if (usd[shown] > 1e-9 * cost[shown]).any():
            rows.add_bars(start, start + usd[shown], [face] * len(shown), name, hatch)
            legend[name] = Patch(facecolor=face, edgecolor="white", linewidth=0, hatch=hatch)
            start = start + usd[shown]
    rows.set_x("Bill (USD)", 1.02 * start.max())
    ticks = MaxNLocator(int(np.clip(rows.width / 64, 2, 6)), steps=[1, 2, 5, 10])
    rows.ax.xaxis.set(major_locator=ticks, major_formatter=tick_formatter("cost_usd"))
    bars = [f"{settings[row]}: {' '.join(remarks[row].split())}" for row in np.argsort(start)]
    shows = bars_in_words("Bill", bars)
    add_heading(
        rows.ax, "Where the money goes", settings, _notes(found, table), rows.width_share, shows=shows, is_drawn=title
    )
    if legend:
        add_legend(rows.ax, legend)
    return rows.ax


def _parts(found: Bill) -> list[Floats]:
    """In the order of `FACES`. Each holds what is known of it, even where a few calls make its total unknown."""
    fresh, read, written, reasoning, answer, output = found.known.to_numpy().T
    unsplit = found.table["cost_usd"].to_numpy() - fresh - read - written - output
    return [fresh, read, written, reasoning, answer, np.maximum(output - reasoning - answer, 0), np.maximum(unsplit, 0)]


def _named(table: pd.DataFrame, by: list[str]) -> list[Setting]:
    """The settings, with each row's group where the variant would stand."""
    settings = settings_of(table.fillna({"model": UNKNOWN_MODEL}))
    if not by:
        return settings
    groups = [", ".join(map(group_name, row)) for row in plain_rows(table[by])]
    return [
        Setting(each.model, each.effort, f"{group}, {each.tag}" if each.tag else group)
        for each, group in zip(settings, groups, strict=True)
    ]


def _notes(found: Bill, shown: pd.DataFrame) -> list[str]:
    table = found.table
    calls = (table["calls"] - table["unpriced_calls"]).sum()
    said = [f"{dollars(table['cost_usd'].sum())} for {plural(calls, 'call')}."]
    if shown["calls"].max() > 1.02 * shown["calls"].min():
        said.append(f"A bar sums {shown['calls'].min():,} to {plural(shown['calls'].max(), 'call')}.")
    if len(rest := table["cost_usd"].drop(shown.index).dropna()):
        said.append(f"Not shown: {plural(len(rest), 'smaller bill')}, {dollars(rest.sum())} in all.")
    if unpriced := table["unpriced_calls"].sum():
        said.append(f"Leaves out {plural(unpriced, 'call')} with no known cost.")
    if extra := table[["retry_cost_usd", "judge_cost_usd"]].sum().sum():
        said.append(f"Leaves out {dollars(extra)} for retries and judges.")
    return [*said, *found.provenance]
