import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.analysis.depth.replay import LIMIT_ONLY_THE_ANSWER
from reasonlab.catalog.bundled import BUILT_IN, provider_facts

PRICE = rl.Price(2, 10, 0.5)


def priced(inputs, outputs, cached=0, **columns):
    runs = pd.DataFrame({"input_tokens": inputs, "output_tokens": outputs, "cached_tokens": cached, "score": 1.0})
    cost = PRICE.cost(runs["input_tokens"], runs["output_tokens"], runs["cached_tokens"])
    return runs.assign(task=runs.index, model="m", effort="high", cost_usd=cost).assign(**columns)


@pytest.mark.parametrize("seed", range(5))
def test_a_run_over_the_limit_scores_nothing_and_costs_the_limit(seed):
    rng = np.random.default_rng(seed)
    inputs, outputs, cached = rng.integers(100, 9000, 30), rng.integers(1, 4000, 30), rng.integers(1, 100, 30)
    runs = priced(inputs, outputs, cached, score=rng.integers(0, 2, 30))
    for row in rl.budget_curve(runs).itertuples():
        assert row.score == pytest.approx((runs["score"] * (outputs <= row.budget)).mean())
        assert row.cost_usd == pytest.approx(PRICE.cost(inputs, outputs.clip(max=row.budget), cached).mean())
        assert (row.cut_rate, row.method) == (pytest.approx((outputs > row.budget).mean()), "limit")
    assert (row.saving, row.score_change) == (0, 0)


def test_a_run_exactly_at_the_limit_is_kept():
    assert rl.budget_curve(priced([10, 10], [100, 101]), [100])["score"].tolist() == [0.5]


def test_an_uncounted_input_is_still_paid_for():
    runs = priced([1000] * 3, [100, 200, 900]).drop(columns="input_tokens")
    assert rl.budget_curve(runs, [200])["cost_usd"][0] == pytest.approx(PRICE.cost(3000, 500) / 3)


def test_one_run_cannot_show_the_price_so_the_saving_is_understated_and_says_so():
    (row,) = rl.budget_curve(priced([1000], [1000]), [500]).itertuples()
    assert 0 < row.saving < 1 - PRICE.cost(1000, 500) / PRICE.cost(1000, 1000)
    assert "too few runs" in row.note


def test_with_no_price_the_cost_is_unknown_and_the_saving_is_in_tokens():
    (row,) = rl.budget_curve(priced([10, 10], [100, 300]).drop(columns="cost_usd"), [100]).itertuples()
    assert np.isnan(row.cost_usd)
    assert (row.saving, row.note) == (0.5, "no price, so the saving is in tokens")


def test_the_published_simpleqa_runs():
    curve = rl.budget_curve(rl.example("simpleqa"), [1250])
    (row,) = curve[curve["model"].str.contains("gemini-3-flash")].itertuples()
    assert (round(row.saving, 2), round(row.score_change, 3)) == (0.63, -0.017)


@pytest.mark.parametrize("budgets", [[], [-1], [1.5], ["9"], [float("nan")], [float("inf")], range(10**12)])
def test_bad_budgets_are_refused(budgets):
    with pytest.raises(rl.InputError, match="budgets is a list"):
        rl.budget_curve(priced([1], [1]), budgets)


def test_a_table_with_no_tokens_is_refused():
    with pytest.raises(rl.InputError, match="no token counts"):
        rl.budget_curve(priced([1], [1]).drop(columns="output_tokens"))


def test_the_providers_whose_limit_spares_reasoning_are_the_catalogues():
    assert {name for name in BUILT_IN if not provider_facts(name)["limit_bounds_reasoning"]} == {*LIMIT_ONLY_THE_ANSWER}
