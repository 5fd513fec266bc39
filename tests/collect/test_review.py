import json

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.wire.logged import LoggedRequest
from tests.standins.replies import Said

LOW, HIGH = ("m", "low"), ("m", "high")


def table(*answers, efforts=("low", "high", "medium"), **columns):
    """A task for each tuple of answers. An answer may be `(text, status)`."""
    rows = []
    for number, given in enumerate(answers):
        for effort, answer in zip(efforts, given, strict=False):
            text, status = (answer, "ok") if isinstance(answer, str) else answer
            row = {"task": f"t{number}", "prompt": f"What is 3 + 4, take {number}?", "model": "m", "effort": effort}
            rows.append(row | {"answer": text, "status": status, "cost_usd": 0.01 if effort == "low" else 0.05})
    return pd.DataFrame(rows).assign(**columns)


def is_seven(answer, task):
    return "7" in answer


def seven_or_not(request):
    return Said(f"VERDICT: {'CORRECT' if '7' in json.loads(request.prompt)['answer'] else 'INCORRECT'}").to(request)


def test_only_disagreements_are_marked_and_each_distinct_answer_once():
    seen = []
    runs = table(("8", "The answer is 8.", "8.0"), ("7", "9", "The answer is 7.")).set_axis(list("abcdef"))
    reviewed = rl.review(runs, lambda answer, task: seen.append(answer) or is_seven(answer, task))
    assert sorted(seen) == ["7", "9"]
    assert reviewed["score"].to_dict() == dict(zip("abcdef", [1, 1, 1, 1, 0, 1], strict=True))
    assert reviewed["reviewed_by"].tolist() == ["agreement"] * 3 + ["grader"] * 3
    assert "score" not in runs


@pytest.mark.parametrize(
    ("answers", "scores"),
    [
        (("8", ("", "error")), [0, np.nan]),
        (("8", ("", "empty")), [0, 0]),
        (("7", ("7", "invalid")), [1, 0]),
        (("8", ("Answer: 8. To check", "truncated")), [0, 0]),
        ((("", "empty"), ("", "empty")), [0, 0]),
        (("", " "), [0, 0]),
        ((("First we add 3 to", "truncated"),) * 2, [0, 0]),
        (("8", ("", "skipped")), [0, np.nan]),
    ],
)
def test_a_run_with_no_whole_answer_agrees_with_nothing(answers, scores):
    reviewed = rl.review(table(answers), is_seven)
    np.testing.assert_array_equal(reviewed["score"], scores)
    assert "agreement" not in set(reviewed["reviewed_by"].dropna())


def test_a_level_that_a_model_lacks_does_not_spoil_agreement():
    assert rl.review(table(("8", "8", ("", "unsupported"))), is_seven)["score"].fillna(-1).tolist() == [1, 1, -1]


def test_a_reply_that_the_log_lacks_is_unknown_and_not_wrong():
    reviewed = rl.review(table(("7", ""), variant=["", "logged"]), is_seven)
    assert reviewed["score"].fillna(-1).tolist() == [1, -1]


def test_an_explanation_may_differ_but_a_reply_in_a_field_may_not():
    def pair(field):
        texts = ("We have sent the money back to you.", "We will not send the money back.")
        return tuple(json.dumps({"queue": "billing", field: text}) for text in texts)

    reviewed = rl.review(table(pair("reason"), pair("reply")), is_seven)
    assert reviewed["reviewed_by"].tolist() == ["agreement"] * 2 + ["grader"] * 2


def test_one_letter_is_marked_apart_where_the_options_were_shuffled():
    runs = pd.concat([table(("A", "B"), prompt=order, repeat=n) for n, order in enumerate(["7 or 8?", "8 or 7?"])])
    reviewed = rl.review(runs, lambda answer, task: (answer == "A") == task["prompt"].startswith("7"))
    assert reviewed["score"].tolist() == [1, 0, 0, 1]


def test_differences_are_those_of_full_labels_and_results_call_the_scores_bounds():
    answers = np.random.default_rng(0).choice(["7", "8", "9"], (200, 2), p=[0.7, 0.2, 0.1])
    runs = table(*map(tuple, answers))
    reviewed, full = rl.review(runs, is_seven), rl.grade(runs, is_seven)
    ours, true = (rl.compare(each, LOW, HIGH).loc["score"] for each in (reviewed, full))
    assert ours[["difference", "low", "high"]].tolist() == pytest.approx(true[["difference", "low", "high"]].tolist())
    assert ours["a"] > true["a"]
    assert "upper bounds" in str(rl.recommend(reviewed))
    assert "upper bound" not in str(rl.recommend(full))


def test_every_result_says_that_scores_are_bounds_and_none_settles_a_floor():
    runs = table(*[("7", "7")] * 200, ("7", "8"), ("8", "7"), route="sums")
    reviewed = rl.review(runs, is_seven)
    notes = [rl.summarize(reviewed)["note"][0], rl.compare(reviewed, LOW, HIGH)["note"]["score"]]
    verdicts = [rl.recommend(reviewed, error_cost=1), rl.policy(reviewed, by="route", error_cost=1)]
    assert all("upper bound" in str(said) for said in (*notes, *verdicts))
    assert rl.recommend(reviewed).settled
    assert rl.recommend(rl.grade(runs, is_seven), min_score=0.9).settled
    assert not rl.recommend(reviewed, min_score=0.9).settled


def test_a_judge_sees_the_whole_request_and_is_paid_once(hosted):
    server, model = hosted(seven_or_not)
    tools = json.dumps([{"name": "abacus", "description": "Adds.", "parameters": {"type": "object"}}])
    history = json.dumps([{"role": role, "content": text} for role, text in [("user", "I have 3."), ("user", "Add 4")]])
    options = json.dumps({"system": "Use digits."})
    runs = table(("7", "9", "7"), ("8", "8", "8"), system="Be exact.", tools=tools, prompt=history, options=options)
    reviewed = rl.review(runs, rl.graders.judge(model), store="runs.db")
    assert len(server.requests) == 2
    assert all(words in server.requests[0].prompt for words in ("Be exact.", "Use digits.", "abacus", "I have 3."))
    assert reviewed["prompt"].tolist() == runs["prompt"].tolist()
    assert reviewed["judge_cost_usd"].sum() == pytest.approx(2 * (20 + 12 * 10) / 1e6)
    again = rl.review(reviewed, rl.graders.judge(model), store="runs.db")
    assert len(server.requests) == 2
    pd.testing.assert_frame_equal(again, reviewed, check_like=True)


def test_a_judge_sees_the_system_prompt_and_tools_of_a_logged_call(hosted):
    server, model = hosted(seven_or_not)
    tools = json.dumps([{"type": "function", "function": {"name": "abacus", "parameters": {"type": "object"}}}])
    logged = LoggedRequest.of("chat", "{}", tools, '[{"role": "system", "content": "Be exact."}]', "Add.", True)
    rl.review(table(("7", "9"), prompt="Add.", request=[logged, str(logged)]), rl.graders.judge(model))
    assert [server.requests[0].prompt.count(words) for words in ("Be exact.", "abacus", "Add.")] == [1, 1, 1]


@pytest.mark.parametrize("store", ["runs.db", "other.db", None])
def test_a_judge_sees_the_tools_of_a_sweep(hosted, notices, store):
    tools = [{"name": "abacus", "description": "Slides beads.", "parameters": {"type": "object"}}]
    runs = rl.sweep("Add 3 and 4.", hosted()[1], ["low", "high"], tools=tools, store="runs.db")
    server, model = hosted(seven_or_not)
    rl.review(runs.assign(answer=["7", "9"]), rl.graders.judge(model), store=store)
    assert "abacus" in server.requests[-1].prompt
    assert ("Slides beads." in server.requests[-1].prompt) == (store == "runs.db")


def test_a_cap_does_not_shrink_the_difference(hosted, notices):
    server, model = hosted(seven_or_not)
    runs = table(*[("8", "7")] * 40, *[("7", "7")] * 120)
    reviewed = rl.review(runs, rl.graders.judge(model, max_tokens=20), max_cost=0.005)
    assert 4 < len(server.requests) < 60
    assert rl.compare(reviewed, LOW, HIGH).loc["score", "difference"] == pytest.approx(0.25, abs=0.03)
    assert "of the 40 tasks on which settings disagree" in notices()


def test_grading_every_answer_afterwards_ends_the_review():
    assert "reviewed_by" not in rl.grade(rl.review(table(("8", "8"), ("7", "8")), is_seven), is_seven)


def test_a_grader_that_fails_leaves_no_score(notices):
    reviewed = rl.review(table(("7", "9"), ("7", "7")), lambda answer, task: 1 / (answer == "7"))
    assert reviewed["score"].fillna(-1).tolist() == [1, -1, 1, 1]
    assert "ZeroDivisionError" in reviewed["error"][1]


@pytest.mark.parametrize(
    ("runs", "grader", "said"),
    [
        ("runs.csv", is_seven, "Expected a DataFrame"),
        (table(("7", "8")).drop(columns="answer"), is_seven, "needs the column 'answer'"),
        (table(("7", "8")).iloc[:0], is_seven, "is empty"),
        (table(("7", "7")), None, "needs a grader"),
    ],
)
def test_bad_input_is_named(runs, grader, said):
    with pytest.raises(rl.InputError, match=said):
        rl.review(runs, grader)
