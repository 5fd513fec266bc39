import json

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab import graders
from tests.standins.replies import Said, level_of
from tests.standins.server import json_response


def echo(request):
    return Said(request.prompt).to(request)


def fair_judge(request):
    case = json.loads(request.prompt)
    return Said(
        f"Hmm, is it correct?\n**VERDICT:** {'CORRECT' if case['answer'] == case['expected'] else 'INCORRECT'}"
    ).to(request)


@pytest.mark.parametrize(
    ("grader", "expected", "right", "wrong"),
    [
        (graders.exact(), "Paris", "**paris**.", "It is Paris"),
        (graders.exact(case_sensitive=True), "Paris", " Paris\n", "paris"),
        (graders.numeric(), "1234", "So 1,234.0", "1234.01"),
        (graders.numeric(0.01), "3.14", "about 3.15", "about 3.151"),
        (graders.numeric(relative=0.1), "200", "220", "no number"),
        (graders.regex(r"\d{4}"), None, "in 1969", "in '69"),
        (graders.regex(r"RESULT=(\w+)"), "7", "RESULT=1, RESULT=7 of 9", "RESULT=8, not 7"),
        (graders.regex(), "^a+$", "aaa", "ab"),
        (graders.choice(), "B", "A is tempting, but the answer is (b).", "A"),
        (graders.choice("WXYZ"), "(Y)", "**Y**", "Z) Y"),
    ],
)
def test_each_grader(grader, expected, right, wrong):
    assert [grader(answer, {"expected": expected}) for answer in (right, wrong)] == [True, False]


def test_any_callable_sees_the_answer_and_the_tasks_row(hosted):
    tasks = pd.DataFrame({"prompt": ["abc"], "limit": [6]})
    runs = rl.sweep(
        tasks, hosted(echo)[1], "low", grader=lambda answer, task: len(answer) / task["limit"], store="s.db"
    )
    assert runs.score[0] == rl.load("s.db").score[0] == 0.5


def test_a_grader_may_belong_to_no_module(hosted):
    grader = eval("lambda answer, task: 0.5", {})
    assert rl.sweep("abc", hosted(echo)[1], "low", grader=grader).score[0] == 0.5


def test_a_slow_grader_waits_until_the_last_stream_has_closed(hosted):
    server, model = hosted()
    runs = rl.sweep(list("abcdef"), model, concurrency=2, grader=lambda *_: len(server.requests) == 12)
    assert set(runs.score) == {1}


@pytest.mark.parametrize(
    ("grader", "why"),
    [(lambda answer, _: 1 / int(answer), "ZeroDivisionError"), (lambda answer, _: int(answer) or 7, "returned 7")],
)
def test_a_grader_that_fails_costs_that_score_not_the_run(hosted, notices, grader, why):
    runs = rl.sweep(["1", "0"], hosted(echo)[1], "low", grader=grader)
    assert (list(runs.status), list(runs.score.isna())) == (["ok", "ok"], [False, True])
    assert why in runs.error[1]
    assert why in notices()
    assert rl.grade(runs, lambda *_: True).error.isna().all()


def test_a_judges_cost_is_apart_and_is_not_paid_twice(hosted):
    (_, model), (court, judge) = hosted(echo), hosted(fair_judge, name="judge", price=rl.Price(0, 100))
    for _ in range(2):
        runs = rl.sweep(["a", "b"], model, "low", expected="a", grader=graders.judge(judge), store="runs.db")
        assert list(runs.score) == [1, 0]
        assert list(runs.cost_usd) == pytest.approx([140e-6] * 2)
        assert list(runs.judge_cost_usd) == pytest.approx([1200e-6] * 2)
    assert [level_of(request) for request in court.requests] == ["low", "low"]
    assert rl.grade(runs, graders.judge(judge), store="runs.db").judge_cost_usd.equals(runs.judge_cost_usd)
    assert sorted(rl.load("runs.db").score) == [0, 1]


def test_a_failed_judge_is_asked_again_without_asking_the_model_again(hosted, notices):
    (server, model), (court, judge) = (
        hosted(echo),
        hosted(lambda _: json_response({"error": "down"}, 500), name="judge"),
    )
    options = {"expected": "a", "grader": graders.judge(judge), "store": "runs.db", "retries": 0}
    (row,) = rl.sweep("a", model, "low", **options).itertuples()
    assert (row.status, pd.isna(row.score), "down" in row.error) == ("ok", True, True)
    court.respond = fair_judge
    assert rl.sweep("a", model, "low", **options).score[0] == 1
    assert len(server.requests) == 1


def test_only_the_verdict_counts_and_an_empty_one_is_asked_for_again(hosted, notices):
    replies = ["", "VERDICT: INCORRECT\nCorrect answer: 42"]
    (_, model), (court, judge) = hosted(), hosted(lambda request: Said(replies[request.number]).to(request), name="j")
    for _ in range(3):
        (row,) = rl.sweep("q", model, "low", grader=graders.judge(judge), store="runs.db").itertuples()
    assert (row.score, len(court.requests), row.judge_cost_usd) == (0, 2, pytest.approx(2 * 140e-6))


def test_a_judge_with_no_key_is_refused_before_any_call(hosted, notices):
    server, model = hosted()
    with pytest.raises(rl.InputError, match="OPENAI_API_KEY"):
        rl.sweep("q", model, grader=graders.judge("openai/gpt-5.2"))
    assert not server.requests


def test_grade_scores_again_without_calling_again(hosted, notices):
    (server, model), (_, judge) = hosted(echo), hosted(fair_judge, name="judge")
    runs = rl.sweep(["3.14", "3.2"], model, ["low", "max"], expected="3.14").set_axis([5, 5, 7, 7])
    loose, judged = rl.grade(runs, graders.numeric(0.1)), rl.grade(runs, graders.judge(judge))
    assert [list(table.score.fillna(-1)) for table in (runs, loose, judged)] == [
        [1, -1, 0, -1],
        [1, -1, 1, -1],
        [1, -1, 0, -1],
    ]
    assert list(judged.judge_cost_usd) == pytest.approx([140e-6, 0] * 2)
    assert (list(loose.index), len(server.requests)) == ([5, 5, 7, 7], 2)
    assert graders.judge(judge)("a", {"expected": "a"}) == 1


def test_a_reference_settings_answers_stand_in_for_expected_ones(notices):
    rows = [
        ("a", "high", "It is 8."),
        ("a", "high", "So we get **7**."),
        ("a", "high", "7"),
        ("a", "low", "3 + 4 = 7"),
        ("b", "high", "Paris"),
        ("b", "low", "Lyon"),
        ("c", "low", "alone"),
    ]
    runs = pd.DataFrame(rows, columns=["task", "effort", "answer"]).assign(model="m")
    assert list(rl.grade(runs, reference=("m", "HIGH")).score.fillna(-1)) == [0, 1, 0, 1, -1, 0, -1]
    assert "no answer to 1 of the tasks" in notices()
    with pytest.raises(rl.InputError, match="has no runs"):
        rl.grade(runs, reference=("m", "max"))
    with pytest.raises(rl.InputError, match="no expected answers"):
        rl.grade(runs)


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("The answer is yes, but expected no. Incorrect.", 0),
        ("The expected answer is no, and the answer agrees. It is correct.", 1),
        ("The answer is not correct.", 0),
        ("Yes, they agree.", 1),
    ],
)
def test_a_judge_that_ignores_the_format_is_not_confused_with_the_task(hosted, reply, score):
    (_, model), (_, judge) = hosted(), hosted(lambda request: Said(reply).to(request), name="judge")
    assert rl.sweep("q", model, "low", grader=graders.judge(judge), progress=False).score[0] == score


@pytest.mark.parametrize(
    ("grader", "cause"), [(graders.judge, r"graders.judge\(\)"), (lambda answer: 1, "yours takes")]
)
def test_a_grader_that_cannot_work_is_refused_before_any_call(hosted, grader, cause):
    server, model = hosted()
    with pytest.raises(rl.InputError, match=cause):
        rl.sweep("q", model, grader=grader)
    assert not server.requests
