"""Tables small enough to check by hand."""

import pandas as pd
import pytest

import reasonlab as rl


def test_ten_right_answers_out_of_ten():
    summary = rl.summarize(pd.DataFrame({"task": range(10), "model": "m", "effort": "low", "score": 1}))
    assert summary[["n", "score", "score_low", "score_high"]].round(2).to_numpy().tolist() == [[10, 1, 0.73, 1]]


def test_the_cheaper_of_two_equal_settings():
    runs = pd.DataFrame({"task": list(range(80)) * 2, "model": "m", "effort": ["low"] * 80 + ["high"] * 80})
    pick = rl.recommend(runs.assign(score=1, cost_usd=[0.01] * 80 + [0.04] * 80))
    assert pick.sentences()[1] == "Use m at low: 75% cheaper than high, the same score (95%: -3 to +3)."
    assert pick.settled


def test_the_bill_for_a_million_calls():
    runs = pd.DataFrame({"task": range(4), "model": "m", "effort": "low", "cost_usd": 0.002})
    assert rl.project(runs, calls=1_000_000)["cost_usd"].tolist() == [2000.0]


def test_an_assumed_price():
    runs = pd.DataFrame({"model": ["m"], "input_tokens": [1_000], "output_tokens": [500]})
    (run,) = rl.reprice(runs, {"m": rl.Price(2, 10)}).itertuples()
    assert (run.cost_usd, run.cost_source) == (pytest.approx(0.007), "assumed")
