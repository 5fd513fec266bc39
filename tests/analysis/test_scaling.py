from collections import Counter
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import reasonlab as rl
from reasonlab.analysis.repeats.curves import scaling
from reasonlab.analysis.repeats.draws import Tally, best_of, vote_of
from tests.analysis.tables import full_table, setting, table

pytestmark = pytest.mark.usefixtures("notices")


def one_task(answers, scores=None, **columns):
    scored = {} if scores is None else {"score": scores}
    return setting("low", task="t", answer=answers, **scored, **columns)


def vote_of_all(runs):
    return scaling(runs, k=len(runs))["vote_at_k"].item()


def counted_out(ballots, k):
    """pass@k and the vote, by trying every draw. A ballot is an answer, or None, and its score."""
    best, won = [], []
    for drawn in combinations(ballots, k):
        votes = Counter(ballot for ballot in drawn if ballot[0] is not None)
        winners = [score for (_, score), count in votes.items() if count == max(votes.values())]
        best.append(max(score for _, score in drawn))
        won.append(np.mean(winners) if winners else 0)
    return np.mean(best), np.mean(won)


@pytest.mark.parametrize("credits", [[0, 0, 1], [0, 0.25, 0.7, 1]])
def test_every_figure_is_the_mean_over_all_draws(credits):
    rng = np.random.default_rng(0)
    tasks = []
    for _ in range(40):
        worth = {answer: float(rng.choice(credits)) for answer in "12345"} | {None: 0.0}
        answers = rng.choice(list(worth), size=rng.integers(1, 10), p=rng.dirichlet(np.ones(6)))
        tasks.append([(answer, worth[answer]) for answer in answers])
    rows = [(task, *ballot) for task, ballots in enumerate(tasks) for ballot in ballots]
    runs = pd.DataFrame(rows, columns=["task", "answer", "score"]).assign(model="m", effort="low")
    for row in scaling(runs, k=range(1, 10)).itertuples():
        wanted = [counted_out(ballots, row.k) for ballots in tasks if len(ballots) >= row.k]
        assert row.tasks == len(wanted)
        assert [row.pass_at_k, row.vote_at_k] == pytest.approx(np.mean(wanted, axis=0))


@pytest.mark.parametrize("k", [1, 7, 301, 1023])
def test_thousands_of_repeats_match_the_closed_forms(k):
    assert best_of([1.0] * 3 + [0.0] * 2997, k) == pytest.approx(1 - comb(2997, k) / comb(3000, k))
    assert vote_of(Tally(((1520, 1.0), (1480, 0.0))), k) == pytest.approx(stats.hypergeom.sf(k // 2, 3000, 1520, k))


def test_one_call_is_the_summary_and_k_calls_cost_k_times_as_much():
    runs = full_table(repeats=4).assign(monthly_calls=lambda runs: runs["task"].str.len() ** 3.0)
    for each in (runs, runs.drop(columns="monthly_calls")):
        summary, found = rl.summarize(each), scaling(each)
        assert found["k"].tolist() == [1, 2, 3, 4] * 8
        for name in ("pass_at_k", "vote_at_k"):
            ours = found.query("k == 1")[[name, f"{name}_low", f"{name}_high"]]
            np.testing.assert_allclose(ours, summary[["score", "score_low", "score_high"]])
        amounts = ["cost_usd", "output_tokens"]
        np.testing.assert_allclose(found.query("k == 3")[amounts], 3 * summary[amounts])


def test_more_repeats_of_the_same_tasks_do_not_narrow_the_interval():
    runs = setting("low", score=[0, 1] * 5)
    few, many = (scaling(table(*[runs] * repeats), k=2) for repeats in (2, 50))
    assert few["pass_at_k_low"].item() == pytest.approx(many["pass_at_k_low"].item())


def test_answers_that_mean_the_same_vote_together():
    answers = ["10", "10.0", "So the answer is 20/2.", "9", "9"]
    assert vote_of_all(one_task(answers, [1, 1, 1, 0, 0])) == 1
    assert vote_of_all(one_task(answers, [0, 0, 0, 1, 1])) == 0
    assert vote_of_all(rl.grade(one_task(answers, expected="10"))) == 1


def test_decimals_are_parsed_only_where_two_may_be_one_number(monkeypatch):
    assert vote_of_all(one_task(["2.5", "2.50", "25", "3.1"], [0, 0, 0, 1])) == 0
    assert vote_of_all(one_task(["2.5", "-2.5", "25", "3.1"], [0, 0, 0, 1])) == 0.25
    monkeypatch.delattr("reasonlab.analysis.repeats.ballots.group_answers")
    assert vote_of_all(one_task(["2.5", "2.5", "2.51", "3.125", "3.125", "4"], [1, 1, 0, 0, 0, 0])) == 0.5


def test_letters_vote_without_their_question():
    assert vote_of_all(rl.grade(one_task(["A", "The answer is (A).", "B", "C", "I"], expected="A"))) == 1


def test_different_right_answers_do_not_pool_and_different_scores_never_do():
    assert vote_of_all(one_task(["3.14", "3.15", "3.13", "4", "4"], [1, 1, 1, 0, 0])) == 0
    assert vote_of_all(one_task(["Paris", "paris", "PARIS", "Rome", "Rome"], [1, 0, 0, 0.5, 0.5])) == 0.25


def test_one_text_is_one_answer_however_it_was_scored():
    assert vote_of_all(one_task(["7", "7", "7", "10", "10"], [1, 0.9, 0.8, 0, 0])) == pytest.approx(0.9)
    assert vote_of_all(one_task(["7", "7", "7", "10", "10"], [1, 1, 0, 0, 0])) == pytest.approx(2 / 3)


def test_numbers_within_the_graders_tolerance_vote_together_whether_right_or_wrong():
    runs = one_task(["3.14", "3.142", "3.1416", "2", "2"], expected="3.14159")
    assert vote_of_all(rl.grade(runs, rl.graders.numeric(0.01))) == 1
    assert vote_of_all(rl.grade(runs.assign(expected="2"), rl.graders.numeric(relative=0.01))) == 0


def test_a_near_miss_does_not_split_the_numbers_that_are_close_enough():
    runs = one_task(["98.9", "99.5", "100", "100.2", "2", "2"], expected="100")
    assert vote_of_all(rl.grade(runs, rl.graders.numeric(1))) == 1


def test_the_part_that_the_grader_read_is_what_votes():
    tickets = [f'{{"team": "{team}", "id": {n}}}' for n, team in enumerate(["sales", "sales", "legal"])]
    assert vote_of_all(rl.grade(one_task(tickets, expected="sales"), rl.graders.field("team"))) == 1
    logs = ["R=7 took 1", "R=7 took 2", "R=8 took 3", "9", "9", "9"]
    assert vote_of_all(rl.grade(one_task(logs, expected="7"), rl.graders.regex(r"R=(\d)"))) == 1


@pytest.mark.parametrize("grader", [rl.graders.regex(), rl.graders.regex("7"), lambda answer, task: answer == "7"])
def test_wrong_answers_vote_where_the_grader_does_not_say_what_they_were(grader):
    assert vote_of_all(rl.grade(one_task(["7", "8", "8"], expected="7"), grader)) == 0


def test_long_answers_that_begin_alike_are_told_apart():
    answers = [str([*range(200), last]) for last in (1, 2, 3, 4, 4)]
    runs = one_task(answers, [0, 0, 0, 1, 1], final_answer=answers[0][:299] + "…")
    assert vote_of_all(runs) == 1


def test_empty_and_cut_off_answers_cost_and_cast_no_vote():
    statuses = ["ok", "empty", "empty", "truncated", "truncated"]
    runs = one_task(["7", "", "", "So far 8", "So far 8"], [1, 0, 0, 0, 0], status=statuses, cost_usd=[1, 1, 1, 6, 6])
    found = scaling(runs, k=[1, 5])
    assert found[["vote_at_k", "cost_usd"]].to_numpy().tolist() == [[0.2, 3], [1, 15]]
    assert "cast no vote" in found["note"][0]
    assert vote_of_all(one_task(["", ""], [0, 0], status="truncated")) == 0


def test_failed_calls_are_no_repeats_and_a_k_past_the_repeats_is_unknown():
    runs = setting(
        "low", task=[0, 0, 1, 1], score=[1, 0, 0, None], status=["ok"] * 3 + ["error"], cost_usd=[1, 1, 9, 0]
    )
    found = scaling(runs, k=[3, 2, 1, 1])
    assert found[["k", "tasks"]].to_numpy().tolist() == [[1, 2], [2, 1], [3, 0]]
    np.testing.assert_array_equal(found[["pass_at_k", "cost_usd"]], [[0.25, 5], [1, 2], [np.nan, np.nan]])
    assert "some runs failed" in found["note"][0]
    assert "only some of the tasks" in found["note"][1]
    assert found["note"][2] == "no task has this many scored repeats"


def test_the_usual_ks_go_as_far_as_most_of_a_settings_tasks():
    low = setting("low", task=[*range(10)] * 20 + [0] * 30, score=1)
    found = scaling(table(low, setting("high", score=[1] * 10), setting("max", status=["error"] * 10)))
    assert found["k"].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 16, 20, 1, 1]
    assert found["pass_at_k"].isna().tolist() == [False] * 11 + [True]


def test_without_answers_the_vote_is_unknown():
    runs = full_table(models=1, levels=("low", "high"))
    for bare in (runs.drop(columns="answer"), runs.assign(answer=""), runs.assign(answer=None, score=0)):
        found = scaling(bare)
        assert found.filter(like="vote").isna().all().all()
        assert found["pass_at_k"].notna().all()
    found = scaling(runs.assign(answer=runs["answer"].where(runs["effort"] == "low")), k=2)
    assert found["vote_at_k"].isna().tolist() == [False, True]


def test_prose_cannot_be_counted():
    essays = [f"The river rose in the night. By morning the {thing} was gone." for thing in ("mill", "barn", "road")]
    found = scaling(one_task(essays, [1, 0, 1]), k=3)
    assert found["vote_at_k"].isna().all()
    assert "prose" in found["note"].item()
    assert vote_of_all(one_task(["7", "7", "8", essays[0]], [1, 1, 0, 0])) == 1


def test_a_sweeps_cache_hits_and_batch_discount_flatter_no_setting():
    prices = {"input_price": 10, "cached_input_price": 1, "output_price": 0, "input_tokens": 2000, "output_tokens": 1}
    runs = setting("low", task=[0, 0, 1, 1], prompt=list("aabb"), repeat=[0, 1] * 2, score=1, **prices)
    cached = runs.assign(cached_tokens=[0, 2000] * 2, cost_usd=[0.02, 0.002] * 2)
    assert scaling(cached, k=2)["cost_usd"].item() == pytest.approx(0.04)
    mixed = table(runs.assign(cost_usd=0.02), runs.assign(effort="high", cost_usd=0.01, service_tier="batch"))
    assert scaling(mixed, k=2)["cost_usd"].tolist() == pytest.approx([0.04, 0.04])


def test_unsure_scores_are_noted():
    assert "unsure" in scaling(one_task(["7", "8"], [1, 0], unsure=[True, False]))["note"][0]


@pytest.mark.parametrize("k", [0, -1, 1.5, True, "4", [], [1, None], 10**9, range(1, 10**12)])
def test_a_bad_k_is_refused(k):
    with pytest.raises(rl.InputError, match="k is a whole number"):
        scaling(full_table(), k)


def test_scores_are_needed():
    with pytest.raises(rl.InputError, match="no 'score'"):
        scaling(one_task(["7", "8"]))
