"""Deciding by total cost: `recommend` with an error cost, and `break_even`."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reasonlab import example
from reasonlab.analysis import break_even, policy, recommend, run_race
from reasonlab.analysis.stats.posterior import MOST_TASKS, Posterior
from reasonlab.errors import InputError
from tests.analysis.tables import full_table, replayer, setting, table


def right(count, of=100):
    return [1] * count + [0] * (of - count)


LADDER = table(
    setting("low", score=right(70), cost_usd=0.01),
    setting("medium", score=right(72), cost_usd=0.04),
    setting("high", score=right(90), cost_usd=0.05),
)


def test_the_pick_has_the_lowest_bill_plus_errors():
    cheap, dear = (recommend(LADDER, error_cost=cost, calls=1000) for cost in (0.1, 2))
    assert (cheap.effort, dear.effort) == ("low", "high")
    assert (dear.bill, dear.errors_cost, dear.total_cost) == pytest.approx((50, 200, 250))
    assert dear.sentences()[0] == "Use m at high: $250 a month, of which $50.00 is the bill and $200 errors."
    assert dear.settled


def test_amounts_are_for_one_call_unless_calls_are_given():
    one, many = recommend(LADDER, error_cost=0.22), recommend(LADDER, error_cost=0.22, calls=500)
    assert 0.3 < one.chance_best == many.chance_best < 0.8
    for name in ("total_cost", "expected_loss", "loss_high", "more_tasks_value"):
        assert getattr(many, name) == pytest.approx(500 * getattr(one, name))
    assert 0 < one.more_tasks_value < one.expected_loss < one.loss_high
    assert "a call" in one.sentences()[0]


def test_more_tasks_are_priced_with_their_repeats_and_judge_for_the_contenders_only():
    close = LADDER[LADDER["effort"] != "medium"]
    runs = table(close, close, setting("max", score=right(10), cost_usd=9.0)).assign(judge_cost_usd=0.005)
    pick = recommend(runs, error_cost=0.22, calls=1e5)
    assert (pick.more_tasks, pick.more_tasks_cost) == (100, pytest.approx(100 * 2 * (0.015 + 0.055)))


def test_on_many_tasks_the_risk_is_that_of_the_normal_approximation():
    rng = np.random.default_rng(0)
    for tasks in (MOST_TASKS // 2, 3 * MOST_TASKS):
        errors = 1.0 * (rng.random((2, tasks)) < [[0.5], [0.2]])
        gap, spread = np.diff(errors, axis=0).mean(), np.diff(errors, axis=0).std() / math.sqrt(tasks)
        costs = np.outer([0, -gap - spread], np.ones(tasks))
        posterior = Posterior.of(costs, errors, np.ones(tasks))
        assert posterior.chances(1)[1] == pytest.approx(stats.norm.cdf(1), abs=0.04)
        # As many tasks again move the mean by 1/sqrt(2) of its standard error.
        moved = spread / math.sqrt(2)
        value = moved * stats.norm.pdf(spread / moved) - spread * stats.norm.sf(spread / moved)
        assert posterior.value_of(tasks, 1) == pytest.approx(value, rel=0.35)


def test_the_luckiest_of_many_equal_settings_is_not_called_likely():
    scores = np.random.default_rng(1).random((40, 20, 15)) < 0.6
    posteriors = [Posterior.of(np.ones((20, 15)), 1.0 * ~each, np.ones(15)) for each in scores]
    assert np.mean([each.chances(1)[each.best(1)] for each in posteriors]) < 0.25


def test_the_bound_holds_when_a_far_better_setting_had_a_bad_start():
    rates, covered = np.array([0.3, 0.5, 0.5, 0.5]), []
    for errors in 1.0 * (np.random.default_rng(0).random((200, 4, 10)) < rates[:, None]):
        posterior = Posterior.of(np.zeros((4, 10)), errors, np.ones(10))
        pick = posterior.best(1)
        covered.append(np.quantile(posterior.losses(1)[pick], 0.95) >= rates[pick] - rates.min())
    assert np.mean(covered) >= 0.9


def test_a_call_that_ran_away_at_one_setting_adds_doubt_to_the_bill_of_another():
    steady, wild = np.ones((2, 10)), np.array([[1.0] * 10, [1] * 8 + [100] * 2])
    calm, wary = (Posterior.of(cost, np.zeros((2, 10)), np.ones(10)).cost_draws[0] for cost in (steady, wild))
    assert np.quantile(wary, 0.99) > 1.15 * np.quantile(calm, 0.99)


def test_agreeing_on_ten_tasks_is_no_certainty():
    runs = table(setting("low", score=[1] * 10, cost_usd=0.01), setting("high", score=[1] * 10, cost_usd=0.02))
    pick = recommend(runs, error_cost=100)
    assert (pick.effort, pick.settled) == ("low", False)
    assert pick.chance_best == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("tasks", [1, 15])
def test_the_order_of_the_rows_does_not_matter(tasks):
    runs = full_table(tasks=tasks, repeats=6).iloc[3:]
    first, second = (recommend(each, error_cost=0.01) for each in (runs, runs.sample(frac=1, random_state=0)))
    assert 0 < first.chance_best == second.chance_best < 1
    assert first.loss_high == pytest.approx(second.loss_high)


def test_limits_and_a_baseline_apply():
    runs = LADDER.assign(latency_s=LADDER["cost_usd"] * 100)
    assert recommend(runs, error_cost=2, max_latency=2).sentences()[1] == "It is the only setting that qualifies."
    assert recommend(runs, error_cost=0, min_score=0.8).effort == "high"
    assert "Its score may be under 70%." in recommend(runs, error_cost=0, min_score=0.7).caveats
    pick = recommend(runs, error_cost=2, calls=1000, baseline=("m", "low"))
    assert pick.total_saving_low < pick.total_saving == pytest.approx(360)
    assert pick.total_saving_high > 360
    assert "Against low, it saves $360 a month" in str(pick)
    assert "it adds $40.00 a month" in str(
        recommend(runs, error_cost=0, calls=1e3, min_score=0.8, baseline=("m", "low"))
    )


def test_a_failed_call_is_neither_free_nor_right():
    status = ["error"] * 10 + ["ok"] * 90
    flaky = setting("low", score=[np.nan] * 10 + [1] * 90, cost_usd=[0] * 10 + [0.01] * 90, status=status)
    runs = table(flaky, setting("high", score=right(100), cost_usd=0.05, status="ok"))
    cheap, dear = recommend(runs, error_cost=0.1), recommend(runs, error_cost=1)
    assert (cheap.effort, cheap.bill, cheap.errors_cost) == ("low", pytest.approx(0.01), pytest.approx(0.01))
    assert cheap.sentences()[1] == "Failed calls: 10 of 100 for m at low."
    assert (dear.effort, dear.settled) == ("high", False)
    assert str(dear).startswith("Run the failed calls again before you choose")
    assert "depend on how the failed runs are counted" in str(break_even(runs))


def test_skipping_the_hard_and_long_tasks_gains_nothing():
    full = setting("high", score=right(85), cost_usd=[0.01] * 85 + [0.5] * 15)
    runs = table(full, setting("low", score=right(84, of=85), cost_usd=0.011))
    assert recommend(runs, error_cost=1).effort == "high"


def test_a_setting_with_too_few_tasks_is_not_picked_but_lowers_the_chance():
    pick = recommend(table(LADDER, setting("max", task=range(80, 100), score=[1] * 20, cost_usd=0.01)), error_cost=2)
    assert (pick.effort, pick.settled) == ("high", False)
    assert pick.chance_best < 0.8
    assert pick.headline().startswith("Run m at max on the remaining tasks before you choose")


@pytest.mark.parametrize(
    ("runs", "opening"),
    [
        (table(LADDER, setting("off", score=right(90), cost_usd=0.0)), "Check the price of m at off"),
        (table(LADDER, setting("max", score=right(100), cost_usd=np.nan)), "Find the cost of m at max"),
        (LADDER[LADDER["task"] < 2], "Too few runs to choose"),
        (LADDER.assign(score=0), "Check the expected answers"),
        (table(LADDER.assign(cost_usd=5.0), setting("off", score=right(0), cost_usd=0.01)), "Check the cost of an"),
        (LADDER.assign(status=np.where(LADDER["task"] < 95, "ok", "skipped")), "The best so far is m at high"),
    ],
)
def test_a_pick_that_cannot_be_followed_says_so_first(runs, opening):
    pick = recommend(runs, error_cost=2)
    assert (str(pick)[: len(opening)], pick.settled) == (opening, False)


def test_unsure_answers_are_named_only_if_they_could_change_the_pick():
    runs = LADDER.assign(unsure=(LADDER["effort"] == "low") & (LADDER["task"] >= 80))
    assert "unsure of 20 answers" in str(recommend(runs, error_cost=2))
    assert "unsure of 20 answers" in str(break_even(runs))
    assert "unsure" not in str(recommend(runs, error_cost=0.01))


def test_tasks_with_no_score_yet_still_count_in_the_bill():
    runs = example("helpdesk").query("route == 'orders' and replay_role != 'control'")
    partly_marked = runs.assign(score=runs["score"].mask(runs["task"].isin(runs["task"].unique()[:3])))
    pick = recommend(partly_marked, error_cost=0.5, calls=1000)
    own = runs[runs["effort"] == pick.effort]
    assert pick.bill == pytest.approx(1000 * own["cost_usd"].mean(), rel=0.005)
    assert policy(partly_marked, "route", error_cost=0.5, calls=1000).bill == pytest.approx(pick.bill)


def test_tasks_weigh_as_many_calls_as_they_stand_for():
    runs = LADDER.assign(monthly_calls=np.where(LADDER["task"] < 70, 100.0, 1.0))
    pick = recommend(runs, error_cost=2)
    assert (pick.effort, pick.calls) == ("low", 7030)
    assert (pick.bill, pick.errors_cost, pick.score) == pytest.approx((70.3, 60, 7000 / 7030))
    assert recommend(runs).effort == "low"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"error_cost": -1}, "cannot be negative"),
        ({"error_cost": math.nan}, "is missing"),
        ({"calls": 1000}, "is missing"),
        *(({"error_cost": bad}, "finite number of dollars") for bad in ("2", True, math.inf, {"a": 1}, pd.NA)),
        *(({"error_cost": 1, "calls": bad}, "`calls` is a number") for bad in (0, -5, math.nan, "many")),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        recommend(LADDER, **arguments)


@pytest.mark.parametrize("cost", [0.0, np.nan])
def test_a_table_with_no_prices_is_refused_in_dollars_but_not_by_margin(cost):
    runs = LADDER.assign(latency_s=LADDER["cost_usd"], cost_usd=cost)
    for decide in (lambda: recommend(runs, error_cost=1), lambda: break_even(runs)):
        with pytest.raises(InputError, match="no prices"):
            decide()
    assert str(recommend(runs)).startswith("Use m at high")


def test_break_even_skips_a_setting_that_a_mix_of_two_others_beats():
    found = break_even(LADDER)
    assert list(found["effort"]) == ["low", "high"]
    assert found[["error_cost_from", "error_cost_to"]].to_numpy().ravel() == pytest.approx([0, 0.2, 0.2, math.inf])
    assert 0.1 < found["error_cost_to_low"][0] < 0.2 < found["error_cost_to_high"][0] < 0.5
    sentence = "m at low is the best buy while an error costs under $0.20; high pays above $0.20; medium never does."
    assert str(found).splitlines()[0] == recommend(LADDER).sentences()[0] == sentence
    assert pickle.loads(pickle.dumps(found)).sentences == [sentence]
    assert type(found.head(1)) is pd.DataFrame


def test_break_even_claims_nothing_of_a_setting_that_it_left_out():
    runs = table(LADDER[LADDER["effort"] != "high"].assign(score=0.5), setting("high", score=[1] * 9, cost_usd=0.05))
    assert "no other that qualifies was cheaper or scored higher" in break_even(runs).sentences[0]


def test_break_even_shows_names_as_text():
    assert "<b>" not in break_even(LADDER.assign(model="<b>m"))._repr_html_()


def test_break_even_with_ties_and_a_free_setting():
    runs = table(
        setting("off", score=right(50), cost_usd=0.0),
        setting("low", score=right(60), cost_usd=0.01),  # in line with its neighbours
        setting("medium", score=right(70), cost_usd=0.02),
        setting("high", score=right(70), cost_usd=0.02),
        setting("max", score=right(40), cost_usd=0.0),
    )
    found = break_even(runs)
    assert list(found["effort"]) == ["off", "medium"]
    assert "off (with runs recorded as free)" in str(found)
    assert "medium (tied with high) pays above $0.10; low and max never do." in str(found)


def test_a_gain_that_may_be_noise_has_no_upper_end():
    assert break_even(LADDER[LADDER["effort"] != "high"])["error_cost_to_high"][0] == math.inf


@pytest.mark.parametrize("seed", range(3))
def test_recommend_agrees_with_break_even_and_with_plain_means(seed):
    runs = full_table(models=3, seed=seed)
    means = runs.groupby(["model", "effort"], observed=True)[["cost_usd", "score"]].mean()
    for row in break_even(runs).itertuples():
        cost = min(row.error_cost_from + 1, (row.error_cost_from + row.error_cost_to) / 2)
        lowest = (means["cost_usd"] + cost * (1 - means["score"])).idxmin()
        assert recommend(runs, error_cost=cost).setting[:2] == (row.model, row.effort) == lowest


def test_a_race_runs_longer_the_more_is_at_stake():
    runs = table(LADDER, setting("max", score=right(20), cost_usd=0.5), setting("off", score=right(9), cost_usd=np.nan))
    small, large = (run_race(*replayer(runs), error_cost=0.25, calls=calls) for calls in (10, 1e7))
    assert small.runs["task"].nunique() < 15 < 50 < large.runs["task"].nunique()
    assert (small.stopped, large.effort) == (None, "high")
    assert "would cost more than they are worth" in str(small)
    assert (
        dict(large.dropped[["effort", "rule"]].to_numpy()).items() >= {"max": "not worth it", "off": "unpriced"}.items()
    )


def test_a_race_for_small_stakes_does_not_run_a_share_of_a_long_list():
    runs = table(setting("low", score=right(70) * 20, cost_usd=0.01), setting("high", score=1, cost_usd=[0.05] * 2000))
    assert run_race(*replayer(runs), error_cost=0.01, calls=100).runs["task"].nunique() <= 40


def test_an_outage_does_not_put_a_setting_out_of_a_race():
    runs = LADDER.assign(status=np.where((LADDER["effort"] == "high") & (LADDER["task"] % 2 == 0), "error", "ok"))
    race = run_race(*replayer(runs), error_cost=5, calls=1e6)
    assert race.standings.set_index("effort")["tasks"]["high"] > 50
