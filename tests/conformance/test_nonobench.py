"""Real runs: 30 puzzles at 38 settings, from mauricekleine/nonobench (MIT)."""

import os
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.race import outcome, replay
from reasonlab.analysis import compare, frontier, project, recommend, summarize
from reasonlab.plot.png import PLOTS, draw
from tests.plot.checks import assert_legible

pytestmark = pytest.mark.conformance


@pytest.fixture(scope="module")
def runs():
    return pd.read_csv(Path(os.environ["REASONLAB_CONFORMANCE"], "runs", "nonobench.csv"))


def test_the_summary_has_the_published_totals(runs):
    summary = summarize(runs)
    gpt = summary[summary["model"] == "gpt-5.2"]
    assert gpt["effort"].tolist() == ["low", "high", "xhigh"]
    assert (gpt["score"] * 30).tolist() == pytest.approx([14, 16, 15])
    assert (gpt["cost_usd"] * 30).round(2).tolist() == [3.99, 10.86, 12.41]
    assert (len(summary), round(project(runs, 30)["cost_usd"].sum(), 2)) == (38, 99.53)


def test_high_is_dearer_than_low_but_not_shown_better(runs):
    found = compare(runs, ("gpt-5.2", "low"), ("gpt-5.2", "high"))
    assert found.loc["score", "low"] < 0 < found.loc["score", "high"]
    assert found.loc[["score", "cost_usd"], "verdict"].tolist() == ["too few runs", "b higher"]


def test_thirty_puzzles_do_not_settle_the_choice(runs):
    pick = recommend(runs, margin=0.1)
    assert (pick.model, pick.effort, pick.settled) == ("deepseek-v3.2-speciale", "high", False)


def test_a_recorded_cost_of_zero_is_kept_and_noted(runs):
    cheapest = frontier(runs).iloc[0]
    assert (cheapest["model"], cheapest["cost_usd"]) == ("mimo-v2-flash", 0)
    assert "recorded as free" in cheapest["note"]


@pytest.mark.parametrize("name", PLOTS)
def test_all_38_settings_are_legible(runs, name):
    assert_legible(draw(name, replay(runs, 0, margin=0.1) if name == "race" else runs).figure)


def test_the_race_meets_its_targets(runs):
    found = pd.DataFrame(outcome(runs, 0.1, seed) for seed in range(60))
    assert found["spent"].mean() <= 0.4
    assert found["within margin"].mean() >= 0.9
    assert found["price"].median() <= 1.5
