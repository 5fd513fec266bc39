import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reasonlab import InputError
from reasonlab.analysis.checking.reruns import Reruns
from reasonlab.analysis.checking.verdict import ALPHA, check
from tests.analysis.tables import setting, table


def runs(name, wrong=0, tasks=40, effort="low", **columns):
    """The first `wrong` tasks are wrong. Costs vary by task, and by a few percent between tables."""
    noise = np.random.default_rng(list(name.encode())).lognormal(0, 0.05, tasks)
    own = {
        "run_id": [f"{name}-{effort}-{each}" for each in range(tasks)],
        "status": "ok",
        "score": 1.0 * (np.arange(tasks) >= wrong),
        "cost_usd": np.linspace(0.001, 0.02, tasks) * noise,
    }
    return setting(effort, **own | columns)


def with_status(table, status, count):
    table.loc[table.index[-count:], ["status", "score", "cost_usd"]] = status, np.nan, np.nan
    return table


def test_a_drop_fails_only_if_it_is_over_the_limit_and_beyond_noise():
    failed = check(runs("a"), runs("b", wrong=8))
    assert (failed.outcome, bool(failed)) == ("failed", False)
    assert "score fell by 20 points" in repr(failed)
    assert check(runs("a"), runs("b", wrong=8), max_drop=0.2).passed
    noisy = check(runs("a"), runs("b", wrong=3))
    assert noisy.passed
    assert "7.5 points, which may be noise" in noisy.alerts[0]
    assert repr(noisy).startswith("Passed, but only because")
    assert repr(check(runs("a"), runs("b", wrong=2))).startswith("Passed. ")


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (runs("b", wrong=3, tasks=10), "score fell by 30 points (too much to pass, though 10 tasks cannot rule out"),
        (runs("b", wrong=3, tasks=3), "score fell by 100 points"),
        (with_status(runs("b", tasks=10), "error", 3), "failed runs rose from 0% to 30%"),
        (with_status(runs("b", wrong=3, tasks=20), "error", 1), "20 points with failed runs counted as wrong"),
        (runs("b", tasks=4, cost_usd=0.05), "cost rose by"),
        (runs("b", wrong=3, tasks=12), "score fell by 25 points"),
        (runs("b", wrong=4, tasks=20), "score fell by 20 points"),
        (runs("b", tasks=3, score=[0.8, 0.9, 0.9]), "score fell by 13.3 points"),
        (runs("b", tasks=3, cost_usd=[0.0015, 0.015, 0.03]), "cost rose by"),
        (with_status(runs("b", tasks=20), "error", 2), "failed runs rose from 0% to 10%"),
    ],
)
def test_a_clear_change_fails_on_however_few_tasks(after, reason):
    result = check(runs("a", tasks=len(after)), after)
    assert result.outcome == "failed"
    assert reason in result.reasons[0]
    assert check(runs("a", tasks=len(after)), after, max_drop=1, max_cost_rise=9, max_failure_rise=1).passed


@pytest.mark.parametrize(("lost", "won"), [(5, 0), (9, 3), (130, 100)])
def test_the_test_is_mcnemars(lost, won):
    before, after = (pd.Series([one] * lost + [1 - one] * won + [1] * 20, dtype=float) for one in (1, 0))
    mid_p = stats.binom.sf(lost, lost + won, 0.5) + stats.binom.pmf(lost, lost + won, 0.5) / 2
    assert Reruns.of(before, after).chance_of_fall() == pytest.approx(mid_p, abs=0.006)


def test_reruns_seldom_alarm_and_the_stated_drop_is_caught():
    rng, alarms, caught = np.random.default_rng(0), [], []
    for _ in range(150):
        chances = rng.beta(0.8, 0.2, 80)
        before, after = (pd.Series(1.0 * (rng.random(80) < chances)) for _ in range(2))
        same = Reruns.of(before, after)
        lower = after * (rng.random(80) > same.detectable_drop(0.05, ALPHA) / chances.mean())
        alarms.append(same.chance_of_fall() <= ALPHA)
        caught.append(Reruns.of(before, lower).chance_of_fall() <= ALPHA)
    assert np.mean(alarms) <= 0.05
    assert 0.72 <= np.mean(caught) <= 0.92


def test_repeats_show_a_drop_that_one_run_of_each_task_cannot():
    before, after = (
        table(*(runs(f"{name}{each}", wrong, 10) for each in range(4))) for name, wrong in [("a", 0), ("b", 2)]
    )
    assert check(before[:10], after[:10]).passed
    assert not check(before, after).passed


def test_a_rise_in_cost_fails_and_tokens_stand_in_without_prices():
    before, after = runs("a"), runs("b")
    after["cost_usd"] *= 1.3
    assert "cost rose by" in check(before, after).reasons[0]
    assert check(before, after, max_cost_rise=0.5).passed
    before, after = (each.assign(output_tokens=(each["cost_usd"] * 1e6).round()) for each in (before, after))
    assert "output rose by" in check(before, after.drop(columns="cost_usd")).reasons[0]


def test_one_long_reply_is_noise_and_a_higher_price_is_not():
    before, after = (runs(name, input_price=1, output_price=4) for name in "ab")
    for cost in (3, 0.3):
        after.loc[0, "cost_usd"] = cost
        assert check(before, after).passed
    assert "higher price" in check(before, after.assign(input_price=1.5, output_price=6)).reasons[0]


def test_a_rise_on_some_tasks_fails_where_costs_do_not_vary():
    before = runs("a", cost_usd=0.01)
    assert not check(before, runs("b", cost_usd=[0.05] * 3 + [0.01] * 37)).passed
    assert check(before, runs("b", cost_usd=[0.5] + [0.01] * 39)).passed


def test_a_table_is_not_checked_against_itself():
    only = setting("low", score=[1, 0] * 5)
    with pytest.raises(InputError, match="same stored runs"):
        check(only, only)


def test_costs_that_swing_both_ways_are_noise():
    is_long = np.arange(30) < 17
    before, after = runs("a", tasks=30, cost_usd=np.where(is_long, 0.01, 0.1)), runs("b", tasks=30)
    after["cost_usd"] = np.where(is_long, 0.1, 0.01)
    after.loc[0, "cost_usd"] = 3
    assert check(before, after).passed


def test_a_few_more_failures_are_noise_where_calls_failed_before():
    assert check(with_status(runs("a", tasks=20), "error", 2), with_status(runs("b", tasks=20), "error", 4)).passed


@pytest.mark.parametrize(
    ("status", "count", "passed"), [("error", 1, True), ("error", 8, False), ("unsupported", 40, False)]
)
def test_more_failed_calls(status, count, passed):
    result = check(runs("a"), with_status(runs("b"), status, count))
    assert result.outcome == ("passed" if passed else "failed")


def test_failures_cannot_hide_a_drop():
    assert "counted as wrong" in check(runs("a"), with_status(runs("b", wrong=3), "error", 2)).reasons[0]


def test_a_changed_served_model_is_named_and_does_not_fail():
    result = check(runs("a", served_model="m-2031-01-05"), runs("b", served_model="m-2031-03-09"))
    assert result.passed
    assert "from m-2031-01-05 to m-2031-03-09" in repr(result)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (runs("a"), with_status(runs("b"), "skipped", 5), "5 of its 40 calls did not finish"),
        (runs("a"), runs("b", score=np.nan), "no score"),
        (runs("a", grader="exact"), runs("b", wrong=9, grader="numeric"), "grader was exact"),
    ],
)
def test_tables_that_cannot_show_a_pass_are_inconclusive(before, after, reason):
    result = check(before, after)
    assert (result.outcome, result.passed) == ("inconclusive", False)
    assert reason in repr(result)


def test_a_setting_that_scored_too_low_to_show_a_drop_is_named():
    before, after = (table(runs(name), runs(name, wrong=38, effort="off")) for name in "ab")
    result = check(before, after)
    assert 0.15 < result.detectable_drop < 0.3
    assert "may miss any drop for m at off" in repr(result)


def test_a_partial_table_can_still_fail():
    assert check(runs("a"), with_status(runs("b", wrong=10), "skipped", 5)).outcome == "failed"


def test_only_shared_tasks_count():
    after = runs("b", wrong=10, expected=["new"] * 10 + ["old"] * 30, task=[str(each) for each in [*range(39), 99]])
    result = check(runs("a", expected="old"), after)
    assert result.passed
    assert result.table["tasks"].tolist() == [29]
    assert "1 task not run again; 1 task with no earlier run; 10 tasks with another expected answer" in repr(result)


def test_a_setting_is_checked_against_the_one_that_it_replaced():
    before = table(runs("a"), runs("a", wrong=9, effort="high"))
    result = check(before, table(runs("b", wrong=9, model="new"), runs("b", wrong=9, effort="high")))
    assert result.table[["against", "passed"]].to_numpy().tolist() == [
        [("m", "high", ""), True],
        [("m", "low", ""), False],
    ]
    with pytest.raises(InputError, match="Filter each table"):
        check(before, runs("b", effort="medium"))


def test_a_store_that_holds_both_months_is_checked_on_the_new_one():
    january = runs("a", variant="january")
    result = check(january, table(january, runs("b", wrong=9, variant="february")))
    assert (result.outcome, result.table["variant"].tolist()) == ("failed", ["february"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (runs("a"), runs("a").iloc[::-1]),
        (runs("a"), runs("a", wrong=20)),
        (with_status(runs("a"), "error", 2), with_status(runs("a"), "error", 2)),
        (runs("a"), table(runs("a")[:35], runs("b")[35:])),
        (runs("a").drop(columns="run_id"), runs("a").drop(columns="run_id")[5:]),
    ],
    ids=["reordered", "regraded", "with failures", "mostly", "without ids"],
)
def test_the_same_stored_runs_are_refused(before, after):
    with pytest.raises(InputError, match="same stored runs"):
        check(before, after)


def test_unsure_scores_are_mentioned_only_if_they_could_change_the_verdict():
    assert "unsure" in repr(check(runs("a"), runs("b", wrong=8, unsure=np.arange(40) < 6)))
    assert "unsure" not in repr(check(runs("a"), runs("b", wrong=8, unsure=np.arange(40) < 1)))


@pytest.mark.parametrize(
    ("after", "limits", "message"),
    [
        (runs("b"), {"max_drop": 5}, "max_drop"),
        (runs("b"), {"max_cost_rise": -1}, "max_cost_rise"),
        (runs("b", task=range(100, 140)), {}, "no task in common"),
        ("after.csv", {}, "`after` cannot be used"),
    ],
)
def test_bad_input_is_named(after, limits, message):
    with pytest.raises(InputError, match=message):
        check(runs("a"), after, **limits)


def test_the_few_tasks_that_are_left_do_not_pass_for_all():
    unscored = check(runs("a"), runs("b", score=[1.0] * 12 + [np.nan] * 28))
    assert unscored.outcome == "inconclusive"
    assert "28 tasks have no score" in unscored.reasons[0]
    one_unscored = check(runs("a"), runs("b", score=[1.0] * 39 + [np.nan]))
    assert one_unscored.passed
    assert "Not checked: 1 task with no new score." in one_unscored.alerts
    changed = check(runs("a", expected="old"), runs("b", expected=["old"] * 5 + ["new"] * 35))
    assert changed.outcome == "inconclusive"


def test_a_whole_number_that_was_read_as_a_float_is_the_same_expected_answer():
    result = check(runs("a", expected=range(40)), runs("b", wrong=39, expected=[*range(39), np.nan]))
    assert (result.outcome, result.table["tasks"][0]) == ("failed", 40)


def test_the_same_runs_are_refused_beside_new_ones_with_no_ids():
    old = runs("a").drop(columns="run_id")
    with pytest.raises(InputError, match="39 of the 40 runs of m at low are the same stored runs"):
        check(old.iloc[:-1], old)
    result = check(old, pd.concat([old, runs("b", wrong=20, effort="high").drop(columns="run_id")]))
    assert (result.outcome, list(result.table["effort"])) == ("failed", ["high"])


def test_a_real_drop_does_not_make_repeated_tasks_look_more_sensitive():
    rng = np.random.default_rng(0)
    chances = pd.Series(np.repeat(rng.beta(2, 0.7, 300), 2), np.repeat(range(300), 2))
    before, unchanged, broken = (
        1.0 * (rng.random(600) < each) for each in (chances, chances, chances * (chances.index % 3 > 0))
    )
    drops = [Reruns.of(before, after).detectable_drop(0, ALPHA) for after in (unchanged, broken)]
    assert drops[1] == pytest.approx(drops[0], rel=0.15)
