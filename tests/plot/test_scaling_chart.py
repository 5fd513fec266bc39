import matplotlib.pyplot as plt
import numpy as np
import pytest

import reasonlab as rl
from reasonlab.analysis.repeats.curves import scaling
from reasonlab.plot import scaling_chart
from tests.analysis.tables import full_table
from tests.plot.checks import assert_legible

RUNS = full_table(models=1, repeats=4, levels=("low", "high"))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("runs", "options", "columns", "heading"),
    [
        (RUNS, {}, ["cost_usd", "vote_at_k"], "Majority vote against cost"),
        (RUNS, {"x": "tokens", "y": "pass_at_k"}, ["output_tokens", "pass_at_k"], "pass@k against tokens"),
        (RUNS.drop(columns=["cost_usd", "answer"]), {}, ["output_tokens", "pass_at_k"], "pass@k against tokens"),
    ],
)
def test_each_setting_is_a_line_through_its_rows(runs, options, columns, heading):
    ax = scaling_chart.scaling(runs, **options)
    lines = [line.get_xydata() for line in ax.lines if line.get_gid() == "curve"]
    assert len(lines) == 2
    np.testing.assert_allclose(np.vstack(lines), scaling(runs)[columns])
    assert ax.get_label().startswith(heading)


# In "repeats", three lines lie on each other. One of their last numbers has no place that is clear of the leaders.
@pytest.mark.parametrize(
    ("runs", "left_out"), [(RUNS, 0), (rl.example("repeats"), 1), (full_table(models=3, repeats=1), 0)]
)
def test_it_is_legible(runs, left_out):
    figure = scaling_chart.scaling(runs).figure
    figure.canvas.draw()
    assert_legible(figure, left_out)


def test_a_setting_with_no_vote_is_named():
    runs = RUNS.assign(answer=RUNS["answer"].where(RUNS["effort"] == "low"))
    assert "Not measured: high." in scaling_chart.scaling(runs).get_label()


@pytest.mark.parametrize(
    ("options", "message"), [({"x": "time"}, "x is"), ({"y": "best"}, "y is"), ({"k": 5}, "No setting has")]
)
def test_what_cannot_be_drawn_is_refused(options, message):
    with pytest.raises(rl.InputError, match=message):
        scaling_chart.scaling(RUNS, **options)


def test_each_thinking_budget_is_a_line_in_the_order_of_its_number():
    runs = RUNS.assign(effort="auto", thinking_budget=np.where(RUNS["effort"] == "low", 512, 16_384))
    found = scaling(runs, k=2)
    assert found.columns.is_unique
    assert found["thinking_budget"].tolist() == [512, 16_384]
    legend = scaling_chart.scaling(runs).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["512 tokens", "16,384 tokens"]
