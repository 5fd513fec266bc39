import numpy as np
import pytest
from matplotlib.figure import Figure

from reasonlab.plot.bill_chart import MOST_BARS, bill
from tests.analysis.test_bill import calls


def drawn(runs, by=None):
    ax = bill(runs, by, ax=Figure().add_subplot())
    bars = [each for each in ax.collections if each.get_gid()]
    return ax, {bar.get_gid(): np.array([np.ptp(path.vertices[:, 0]) for path in bar.get_paths()]) for bar in bars}


def test_a_bar_is_as_long_as_the_bill_and_hatches_only_what_is_unknown():
    runs = calls()
    runs.loc[0, "reasoning_tokens"], runs.loc[1, "cost_usd"] = np.nan, 0.5
    _, widths = drawn(runs)
    assert sum(widths.values()) == pytest.approx([runs["cost_usd"].sum()])
    assert widths["output, split unknown"] == pytest.approx([runs.loc[0, "output_tokens"] * 10 / 1e6])
    assert widths["split unknown"] == pytest.approx([0.5])


def test_a_log_of_many_routes_shows_the_largest_and_says_what_is_left():
    runs = calls(MOST_BARS + 3, effort=None, route=[f"${each}$" for each in range(MOST_BARS + 3)])
    ax, widths = drawn(runs, "route")
    assert sum(widths.values()) == pytest.approx(runs["cost_usd"].nlargest(MOST_BARS).to_numpy())
    assert "Not shown: 3 smaller bills" in ax.get_label()
