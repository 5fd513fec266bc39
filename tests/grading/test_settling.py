import json
import warnings

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said, json_response

LOW, HIGH = ("m", "low"), ("m", "high")


@pytest.fixture
def guessed():
    """Both levels say the same on each task, and the grader was unsure of low's first three answers."""
    tasks = [f"t{number}" for number in range(12)]
    rows = {"task": tasks * 2, "effort": ["low"] * 12 + ["high"] * 12, "score": [0.0] * 3 + [1.0] * 21}
    runs = pd.DataFrame(rows | {"unsure": [True] * 3 + [None] * 21, "final_answer": "8"})
    runs = runs.assign(
        model="m", prompt=runs.task, expected="7", answer="7 or so, from 8", status="ok", cost_usd=0.01, error=None
    )
    return runs.set_axis(range(100, 124))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_judge_settles_only_the_unsure_runs_and_the_table_is_graded_one_way(hosted, guessed, suffix):
    court, judge = hosted(
        lambda request: Said(f"VERDICT: {'IN' * ('t0' in request.prompt)}CORRECT").to(request), price=rl.Price(0, 0)
    )
    settled = rl.grade(guessed, rl.graders.judge(judge), only="unsure")
    assert (len(court.requests), list(settled.score)) == (3, [0] + [1] * 23)
    assert settled.index.equals(guessed.index)
    assert settled.settled_by.notna().sum() == 3
    rl.save(settled, f"runs.{suffix}")
    for table in (settled, rl.load(f"runs.{suffix}")):
        assert rl.compare(table, LOW, HIGH).verdict["score"] == "too few runs"
        assert "alike" not in str(rl.recommend(table))
        assert "unsure" not in str(rl.recommend(table))
        assert rl.grade(table, rl.graders.judge(judge), only="unsure").score.equals(table.score)
    assert len(court.requests) == 3


def test_a_run_that_gets_no_verdict_stays_unsure(guessed, notices):
    def grader(answer, task):
        return {"t0": (1, "It says 7."), "t1": None}[task["task"]]

    settled = rl.grade(guessed.assign(grader="field('x', default)"), grader, only="unsure")
    assert list(settled.score[:3]) == [1, 0, 0]
    assert list(settled.unsure[:3].fillna(False)) == [False, True, True]
    assert (settled.judge_reason.iloc[0], settled.grader.nunique(dropna=False)) == ("It says 7.", 1)
    assert "stay unsure" in notices()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "wrong", "grader": lambda *_: 1}, "only is"),
        ({"only": "unsure"}, "needs a grader"),
        ({"only": "unsure", "grader": lambda *_: 1, "reference": HIGH}, "reference= first"),
    ],
)
def test_bad_arguments(guessed, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.grade(guessed, **options)


def test_a_users_reason_is_kept_in_the_store(hosted):
    runs = rl.sweep("q", hosted()[1], "low", grader=lambda *_: (0.5, "Half\x1b[31m of it."), store="runs.db")
    for table in (runs, rl.load("runs.db")):
        assert (table.score[0], table.judge_reason[0]) == (0.5, "Half of it.")


def test_a_sweep_with_nothing_to_grade_against_says_so_before_it_pays(hosted):
    server, model = hosted()
    warnings.simplefilter("error", rl.Notice)
    with pytest.raises(rl.Notice, match="no expected answers"):
        rl.sweep(["a", "b"], model, "low")
    assert not server.requests
    rl.sweep("a", model, "low", repeats=2)
    rl.sweep(["a", "b"], model, "low", grader=lambda *_: 1)


def structured(request):
    schema = request.body["response_format"]["json_schema"]["schema"]
    name, value = list(schema["properties"].items())[-1]
    return Said(json.dumps({"reason": "VERDICT: CORRECT, it claims.", name: value.get("enum", [2])[-1]})).to(request)


def test_a_judge_is_asked_for_a_structured_verdict(hosted, guessed):
    court, judge = hosted(structured)
    graded = rl.grade(guessed[:1], rl.graders.judge(judge))
    assert (graded.score.item(), graded.judge_reason.item()) == (0, "VERDICT: CORRECT, it claims.")
    assert court.bodies[0]["response_format"]["json_schema"]["strict"]
    assert rl.grade(guessed[:1], rl.graders.judge(judge, scale=(1, 5))).score.item() == 0.25
    result = rl.prefer(guessed.assign(answer=guessed.effort).query("task == 't0'"), LOW, HIGH, judge)
    assert list(result.tasks.winner) == ["tie"]


@pytest.mark.parametrize(
    ("status", "message"), [(400, "response_format is unavailable"), (422, "Bad request"), (500, "grammar failed")]
)
def test_a_server_that_refuses_the_schema_is_asked_in_text(hosted, status, message):
    def respond(request):
        if "response_format" in request.body:
            return json_response({"error": {"message": message}}, status)
        return Said("VERDICT: CORRECT").to(request)

    (_, model), (court, judge) = hosted(), hosted(respond, name="court")
    options = {"grader": rl.graders.judge(judge), "retries": 0, "concurrency": 1, "store": "runs.db"}
    for _ in range(2):
        runs = rl.sweep(["a", "b", "c"], model, "low", **options)
        assert (list(runs.score), len(court.requests)) == ([1, 1, 1], 4)
        assert runs.judge_cost_usd.notna().all()


def test_prefer_shows_no_cut_off_answer_as_whole(hosted, guessed):
    court, judge = hosted(Said("VERDICT: TIE").to)
    runs = guessed[guessed.task.isin(["t0", "t1"])].assign(
        answer=["Dear Sam, we are very", "Answer: 7. The reason for", "Sorry, Sam.", "7"],
        status=["truncated", "truncated", "ok", "ok"],
    )
    result = rl.prefer(runs, LOW, HIGH, judge)
    assert list(result.tasks.winner) == ["b", "tie"]
    assert ["was cut off" in request.prompt for request in court.requests] == [True, True]
    assert "cut off 2 answers of m at low" in str(result)
