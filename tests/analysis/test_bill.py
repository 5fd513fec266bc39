import numpy as np
import pandas as pd
import pytest

from reasonlab import InputError, Price
from reasonlab.analysis.money.billing import PARTS, bill
from reasonlab.runs.price import rate_columns
from tests.analysis.tables import setting, table

PRICE = Price(2, 10, cached_input=0.2, cache_write=2.5, cache_write_1h=4)
COUNTS = ["input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "cache_write_1h_tokens"]


def calls(count=40, price=PRICE, seed=0, effort="low", **columns):
    rng = np.random.default_rng(seed)
    fresh, read, written, for_an_hour, reasoning, answer = rng.integers(1, 900, (6, count))
    counts = [fresh + read + written + for_an_hour, reasoning + answer, read, written + for_an_hour, for_an_hour]
    own = dict(zip(COUNTS, counts, strict=True), reasoning_tokens=1.0 * reasoning, cost_usd=price.cost(*counts))
    return setting(effort, **own | rate_columns(price) | columns)


def without_rates(runs):
    return runs.drop(columns=list(rate_columns(PRICE)))


def parts(runs):
    return bill(runs)[PARTS].to_numpy()[0]


def test_each_part_is_its_tokens_at_its_rate():
    counts = dict(zip(COUNTS, [[10_000], [3_000], [4_000], [3_000], [1_000]], strict=True))
    runs = setting("low", **counts, reasoning_tokens=2_000, cost_usd=0.0458, **rate_columns(PRICE))
    assert parts(runs) == pytest.approx([0.006, 0.0008, 0.009, 0.02, 0.01])
    assert bill(runs).loc[0, ["reasoning_share", "unsplit_usd"]].tolist() == pytest.approx([0.02 / 0.0458, 0])


def test_rates_that_are_not_recorded_are_solved_from_the_costs():
    assert parts(without_rates(calls())) == pytest.approx(parts(calls()))


def test_a_price_that_changes_within_a_log_is_solved_on_each_side():
    runs = table(calls(), calls(price=Price(1, 30, 0.5, 1.25, 2), seed=1)).assign(task=range(80))
    assert parts(without_rates(runs)) == pytest.approx(parts(runs))


def test_a_discount_on_every_rate_is_found_from_two_calls():
    runs = calls(2)
    assert parts(runs.assign(cost_usd=runs["cost_usd"] / 2)) == pytest.approx(parts(runs) / 2)


def test_a_logged_cost_that_ignores_the_cache_is_split_as_it_was_charged():
    charged = calls(1, price=Price(2, 10))
    assert parts(charged.assign(**rate_columns(PRICE))) == pytest.approx(parts(charged))


def test_a_surcharge_that_differs_by_rate_is_not_spread_evenly():
    billed = calls(price=Price(4, 15, 0.4, 5, 8))
    assert parts(billed.assign(**rate_columns(PRICE))) == pytest.approx(parts(billed))


@pytest.mark.parametrize(
    "runs",
    [
        calls(1, cost_usd=1.0),
        without_rates(calls(5)),
        calls(cost_usd=calls()["cost_usd"] + np.resize([0.01, 0.03, 0.02], 40)),
        without_rates(calls()).drop(columns="input_tokens"),
    ],
    ids=["one reported cost", "as many rates as calls", "fees for searches", "no input count"],
)
def test_a_split_that_the_costs_do_not_show_is_unknown(runs):
    row = bill(runs).iloc[0]
    assert row[[*PARTS, "reasoning_share"]].isna().all()
    assert row["unsplit_usd"] == row["cost_usd"] == pytest.approx(runs["cost_usd"].sum())


def test_a_missing_reasoning_count_leaves_bounds_on_the_share():
    runs, whole = calls(), bill(calls()).iloc[0]
    runs.loc[0, "reasoning_tokens"] = np.nan
    row = bill(runs).iloc[0]
    assert row[["reasoning_usd", "answer_usd", "reasoning_share"]].isna().all()
    assert row["input_usd"] == pytest.approx(whole["input_usd"])
    assert row["unsplit_usd"] == pytest.approx(whole["reasoning_usd"] + whole["answer_usd"])
    assert row["reasoning_share_low"] < whole["reasoning_share"] < row["reasoning_share_high"]
    assert row["reasoning_share_high"] - row["reasoning_share_low"] < 0.05


def test_failed_unpriced_and_unsent_calls_are_told_apart():
    others = setting("low", task=[40, 41, 42, 43], status=["error", "ok", "skipped", "unsupported"])
    runs = table(calls(status="ok"), others, setting("high", output_tokens=[5])).assign(judge_cost_usd=0.5)
    low, high = bill(runs).to_dict("records")
    assert (low["calls"], low["failed_calls"], low["unpriced_calls"], low["judge_cost_usd"]) == (42, 1, 1, 21)
    assert sum(low[name] for name in PARTS) == pytest.approx(low["cost_usd"]) == calls()["cost_usd"].sum()
    assert np.isnan([high[name] for name in (*PARTS, "cost_usd")]).all()
    assert high["note"] == "no price"


def test_a_log_needs_no_effort_task_or_route_for_every_call():
    log = calls(4, effort=[None, None, "low", None], route=["a", "a", "a", None]).drop(columns="task")
    found = bill(log, by="route")
    assert found["calls"].tolist() == [1, 2, 1]
    assert found["effort"].isna().tolist() == [False, True, True]
    assert found["cost_usd"].sum() == pytest.approx(log["cost_usd"].sum())


def test_a_run_that_is_in_the_table_twice_was_paid_once():
    runs = calls(run_id=[f"run-{each}" for each in range(40)])
    pd.testing.assert_frame_equal(bill(table(runs, runs)), bill(runs))


@pytest.mark.parametrize(
    ("runs", "by", "message"),
    [
        (calls(cost_usd=np.nan), None, "no prices"),
        (calls(route="a"), "rout", "no column 'rout'.*route"),
        (calls(note="a"), "note", "Rename yours"),
        (calls().iloc[:0], None, "empty"),
        (calls(2, tags=[["a"], ["b"]]), "tags", "plain values"),
    ],
)
def test_bad_input_is_named(runs, by, message):
    with pytest.raises(InputError, match=message):
        bill(runs, by)
