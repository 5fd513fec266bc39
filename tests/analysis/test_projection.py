import numpy as np
import pandas as pd
import pytest

from reasonlab import InputError, Price
from reasonlab.analysis import forecast, project, summarize
from reasonlab.repricing import reprice
from tests.analysis.tables import full_table, setting, table

PILOT = table(
    setting("low", cost_usd=[1, 2, 3], latency_s=[5, 10, 15], judge_cost_usd=0.5),
    setting("low", "local", latency_s=[1, 1, 1]),
)


def test_a_bill_is_a_range_that_is_wider_for_few_calls():
    few, many = (project(PILOT, calls).set_index("model").loc["m"] for calls in (2, 1_000_000))
    assert (many["cost_usd"], many["time_s"]) == (2e6, 1e7)
    assert many["cost_high"] == pytest.approx(1e6 * summarize(PILOT)["cost_high"].max(), rel=1e-3)
    assert few["cost_high"] / few["cost_low"] > many["cost_high"] / many["cost_low"] > 1


def test_unknown_cost_is_projected_as_unknown():
    local = project(PILOT, 10).iloc[0]
    assert (np.isnan(local["cost_high"]), local["time_s"], local["note"]) == (True, 10, "no price")


def test_a_forecast_includes_grading_and_adds_up():
    found = forecast(PILOT, {("m", "low"): 10, ("done", "high"): 0})
    assert (found.calls, found.cost_usd, found.time_s) == (10, 25, 100)
    assert found.cost_low == found.settings["cost_low"].sum() < 25 < found.cost_high
    assert str(found).startswith("10 calls would cost about $25.00 (95%: $")


@pytest.mark.parametrize("unknown", [("local", "low"), ("never-run", "low")])
def test_a_total_with_an_unknown_part_is_unknown(unknown):
    found = forecast(PILOT, {("m", "low"): 10, unknown: 10})
    assert np.isnan(found.cost_usd)
    assert f"The cost of {unknown[0]} at low is unknown; the rest would cost about $25.00" in str(found)


def test_one_run_gives_no_range():
    assert "about $4.00 (too few tasks for a range)" in str(forecast(setting("low", cost_usd=2), {("m", "low"): 2}))


@pytest.mark.parametrize("calls", [-1, float("nan"), "many", True])
def test_calls_must_be_a_count(calls):
    with pytest.raises(InputError, match="number of calls"):
        project(PILOT, calls)


def test_reprice_prices_output_once_and_leaves_other_models_alone():
    tokens = {"input_tokens": 1_000, "cached_tokens": [400, None], "reasoning_tokens": 300, "output_tokens": 500}
    runs = pd.concat([setting("low", **tokens), setting("low", "other", **tokens)])
    runs = runs.assign(cost_usd=9.0, cost_source="reported", retry_cost_usd=[0, 1, 0, 1])
    found = reprice(runs, {"m": Price(2, 10, cached_input=1)})
    assert found["cost_usd"].tolist() == pytest.approx([0.0066, 0.007, 9, 9])
    assert found["cost_source"].tolist() == ["assumed", "assumed", "reported", "reported"]
    np.testing.assert_equal(found["retry_cost_usd"].to_numpy(), [0, np.nan, 0, 1])
    assert runs["cost_usd"].eq(9).all()


def test_a_run_without_counts_has_no_cost_at_any_price():
    runs = full_table(models=1)
    runs.loc[0, "output_tokens"] = pd.NA
    found = reprice(runs, {"made-up/model-0": Price(1, 1)})
    assert found["cost_usd"].isna().tolist() == found["cost_source"].isna().tolist() == [True] + [False] * 95


@pytest.mark.parametrize(
    ("prices", "cause"),
    [
        ({"mm": Price(1, 1)}, "Did you mean 'm'"),
        ({"m": (1, 1)}, "Price"),
        ({"m": Price(1, 1)}, "input_tokens"),
        (1, "by model"),
    ],
)
def test_reprice_refuses(prices, cause):
    with pytest.raises(InputError, match=cause):
        reprice(setting("low", output_tokens=5), prices)
