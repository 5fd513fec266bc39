import pickle

import numpy as np
import pandas as pd
import pytest

from reasonlab import InputError
from reasonlab.analysis import recommend, sufficient_effort
from tests.analysis.tables import setting, table


def right(count, of=100):
    return [1] * count + [0] * (of - count)


def ladder(copies=1):
    return table(
        setting("off", score=right(50) * copies, cost_usd=0.1, latency_s=1),
        setting("low", score=right(89) * copies, cost_usd=0.38, latency_s=5),
        setting("high", score=right(90) * copies, cost_usd=1.0, latency_s=20),
    )


def test_a_variant_that_every_run_shares_is_left_out_of_names():
    runs = pd.DataFrame({"task": [1, 2] * 2, "model": "m", "effort": ["low"] * 2 + ["high"] * 2, "variant": "terse"})
    pick = recommend(runs.assign(score=1, cost_usd=[1, 1, 2, 2]))
    assert (pick.setting, "terse" in repr(pick)) == (("m", "low", "terse"), False)
    assert "m at low [terse]" in repr(
        recommend(runs.assign(score=1, cost_usd=[1, 1, 2, 2], variant=["terse"] * 2 + [""] * 2))
    )


def test_the_recommendation_reads_as_a_sentence():
    pick = recommend(ladder())
    assert pick.sentences()[:2] == [
        "m at off is the best buy while an error costs under $0.72; low pays from $0.72 to $62.00; "
        "high pays above $62.00.",
        "Use m at low: 62% cheaper than high, score 1 point lower (95%: -4 to +2).",
    ]
    assert (pick.setting, pick.best, pick.settled, pick.more_tasks) == (("m", "low", ""), ("m", "high", ""), True, 0)
    assert pick.saving == pytest.approx(0.62)
    assert str(pickle.loads(pickle.dumps(pick))) == str(pick)


def test_an_open_question_is_called_open_and_its_tasks_would_settle_it():
    def equal(tasks):
        return recommend(
            table(setting("low", score=[1] * tasks, cost_usd=1), setting("high", score=[1] * tasks, cost_usd=2))
        )

    pick = equal(10)
    assert f"not settled: high may be more than 5 points better. About {pick.more_tasks} more tasks" in str(pick)
    assert equal(10 + pick.more_tasks).settled
    assert not equal(9 + pick.more_tasks).settled


def test_the_best_is_not_settled_while_a_cheaper_one_may_do():
    pick = recommend(table(setting("low", score=right(82), cost_usd=1), setting("high", score=right(90), cost_usd=2)))
    assert (pick.effort, pick.settled) == ("high", False)
    assert "low may be good enough for less" in str(pick)


def test_a_setting_exactly_at_the_margin_is_within_it_and_too_close_to_call():
    runs = table(setting("low", score=right(14, 30), cost_usd=1), setting("high", score=right(17, 30), cost_usd=2))
    pick = recommend(runs, margin=0.1)
    assert (pick.effort, pick.settled, pick.more_tasks) == ("low", False, None)


def test_a_settled_pick_is_seldom_wrong():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(60):
        low, high = rng.random((2, 200)) < [[0.83], [0.9]]
        pick = recommend(table(setting("low", score=low, cost_usd=1), setting("high", score=high, cost_usd=2)))
        wrong += pick.settled and pick.effort == "low"
    assert wrong <= 2


def test_limits_and_baseline():
    assert recommend(ladder(), min_score=0.9).effort == "high"
    assert recommend(ladder(), max_latency=2).effort == "off"
    assert "280% more expensive than off, score 39 points higher" in str(recommend(ladder(), baseline=("m", "off")))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_score": 0.95}, "The best, m at high, scores 0.90"),
        ({"max_latency": 0.5}, "The fastest, m at off"),
        ({"max_latency": -1}, "seconds above 0"),
        ({"margin": 5}, "0.05 is 5 points"),
        ({"baseline": ("m", "max")}, "no runs of m at max"),
    ],
)
def test_impossible_requests(options, cause):
    with pytest.raises(InputError, match=cause):
        recommend(ladder(), **options)


def test_without_scores_it_points_to_grade():
    with pytest.raises(InputError, match=r"grade\(runs"):
        recommend(ladder().drop(columns="score"))


def test_without_shared_tasks_nothing_is_ranked():
    with pytest.raises(InputError, match="shared tasks"):
        recommend(table(setting("low", task=[1, 2]), setting("high", task=[3, 4])).assign(score=1, cost_usd=1))


def test_without_prices_seconds_stand_in():
    pick = recommend(ladder().assign(cost_usd=np.nan))
    assert pick.cost_measure == "latency_s"
    assert "75% less time than high" in str(pick)
    assert "seconds stand in" in str(pick)


def test_an_unpriced_setting_is_listed_and_never_picked():
    pick = recommend(table(ladder(), setting("auto", "local", score=[1] * 100)))
    assert (pick.effort, pick.unranked) == ("low", {("local", "auto", ""): "unknown cost"})
    assert str(pick).startswith("Find the cost of local at auto before you choose: it scored 11 points higher")
    assert not pick.settled


def test_failing_on_the_hard_tasks_makes_a_setting_neither_better_nor_cheaper():
    runs = table(
        setting("low", score=right(8, 10), cost_usd=[1] * 8 + [20] * 2),
        setting("high", score=right(8, 10), cost_usd=2, status=["ok"] * 8 + ["error"] * 2),
    )
    pick = recommend(runs)
    assert (pick.effort, pick.saving, pick.score_change) == ("low", 0.5, 0)
    assert "leaves out 2 tasks" in str(pick)


def test_names_stay_text_in_html():
    page = recommend(ladder().assign(model="<script>"))._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_sufficient_effort_is_the_lowest_level_that_was_right():
    runs = table(
        setting("off", score=[1, 0, 0, 1], cost_usd=1),
        setting("low", score=[1, 1, 0, 0], cost_usd=3),
        setting("high", score=[1, 1, 0, 1], cost_usd=10),
    )
    found = sufficient_effort(runs)
    assert found["effort"].tolist() == ["off", "low", np.nan, "off"]
    assert found["held"].tolist() == [True, True, pd.NA, False]
    np.testing.assert_equal(found["excess_cost_usd"].to_numpy(), [9, 7, np.nan, 9])


def test_one_lucky_repeat_is_not_sufficient():
    runs = table(setting("low", task="p", score=[1, 0, 0]), setting("high", task="p", score=[1, 1, 1]))
    assert sufficient_effort(runs)["effort"].tolist() == ["high"]
    assert sufficient_effort(runs, min_score=0.3)["effort"].tolist() == ["low"]


def test_of_two_that_cost_the_same_the_better_is_picked():
    runs = table(setting("low", "a", score=right(96)), setting("low", "b", score=right(100))).assign(cost_usd=1)
    assert recommend(runs).model == "b"


@pytest.mark.parametrize("limit", [{"min_score": 0.9}, {"max_latency": 30}])
def test_a_limit_met_by_failing_is_not_settled(limit):
    high = setting("high", score=right(80), cost_usd=1, latency_s=1, status=["ok"] * 80 + ["error"] * 20)
    pick = recommend(table(setting("low", score=right(80), cost_usd=2, latency_s=60), high), **limit)
    assert (pick.effort, pick.settled) == ("high", False)
    headline, failed = pick.sentences()[:2]
    assert headline.startswith("Run the failed calls again")
    assert next(iter(limit)) in headline
    assert failed == "Failed calls: 20 of 100 for m at high."


def test_what_a_limit_set_aside_is_named():
    said = str(recommend(ladder(), max_latency=10))
    assert "the best score of the 2 settings that qualify" in said
    assert "slower than 10 s at the 95th percentile: m at high" in said


@pytest.mark.parametrize(("scores", "settled"), [([1] * 4, False), ([0] * 40, True)])
def test_a_setting_with_few_tasks_must_be_ruled_out_too(scores, settled):
    pick = recommend(table(ladder(), setting("max", score=scores, cost_usd=2)))
    assert (pick.effort, pick.settled) == ("low", settled)
    assert ("max could be neither ranked nor ruled out. Run the missing tasks." in str(pick)) != settled


@pytest.mark.parametrize(
    ("cost", "words"),
    [(0, "more expensive than off"), (0.001, "380 times the cost of off"), (0.38, "about the same cost as off")],
)
def test_savings_at_the_extremes(cost, words):
    runs = ladder()
    runs.loc[runs["effort"] == "off", "cost_usd"] = cost
    assert recommend(runs, baseline=("m", "off")).sentences()[1].startswith(f"Use m at low: {words},")


def test_with_one_prompt_every_repeat_counts_in_any_order():
    low, high = setting("low", task="p", score=right(3, 20), cost_usd=1), setting("high", task="p", score=[1] * 3)
    runs = table(low, high.assign(cost_usd=5))
    assert recommend(runs).effort == "high"
    assert str(recommend(runs, baseline=("m", "low"))) == str(recommend(runs[::-1], baseline=("m", "low")))
    assert recommend(runs, baseline=("m", "low")).score_change == pytest.approx(0.85)
