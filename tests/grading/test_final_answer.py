import threading

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab import graders
from reasonlab.answers import symbolic
from reasonlab.answers.expected import any_of
from tests.standins.replies import Said, level_of


def echo(request):
    return Said(request.prompt).to(request)


def graded(answer, expected, grader=None):
    runs = pd.DataFrame({"task": ["t"], "answer": [answer], "expected": [expected]})
    return tuple(rl.grade(runs, grader).fillna({"final_answer": "none"}).loc[0, ["final_answer", "score"]])


@pytest.mark.parametrize(
    ("grader", "answer", "expected", "result"),
    [
        (None, "So it is **17**.", "18", ("17", 0)),
        (None, "The answer is 18.", "6 x 3 = <<6*3=18>>18\n#### 18", ("18", 1)),
        (None, "I like this one.", "B", ("none", 0)),
        (None, "Britain", any_of(["UK", "Britain"]), ("Britain", 1)),
        (None, "France", any_of(["UK", "Britain"]), ("France", 0)),
        (graders.exact(), "Britain.", any_of(["UK", "Britain"]), ("britain", 1)),
        (graders.numeric(1), "About 7.5 in all", "Half of 14.\n#### 7", ("7.5", 1)),
        (graders.choice(), "A or B", "B", ("A or B", 0)),
        (graders.math(), r"So \boxed{y + y}", "2y", ("y + y", 1)),
        (graders.regex(r"<(\d+)>"), "<1> <2>", "2", ("2", 1)),
        (graders.field("team"), '{"team": "Billing", "why": "not sales"}', "billing", ("Billing", 1)),
        (graders.field("team"), '{"team": "sales", "why": "billing"}', "billing", ("sales", 0)),
        (graders.field("team"), 'It\'s "easy":\n```json\n{"team": "a } b"}\n```\nDone.', "a } b", ("a } b", 1)),
        (graders.field("team"), '{"team": "sales"} No: {"team": "tech_support"}', "tech support", ("tech_support", 1)),
        (graders.field("team"), '{"team": "billing"}', '{"team": "billing", "urgent": true}', ("billing", 1)),
        (graders.field("team"), '{"team": "billing"}', any_of(["sales", "billing"]), ("billing", 1)),
        (graders.field("team"), "billing", "billing", ("none", 0)),
        (graders.field("team"), '{"team": "billi', "billing", ("none", 0)),
        (graders.field("risk"), '{"risk": "very high"}', "high", ("very high", 0)),
        (graders.field("urgent"), '{"urgent": false}', "No", ("false", 1)),
        (graders.field("bill.total", graders.numeric(1)), '{"bill": {"total": 9.5}}', "10", ("9.5", 1)),
        (graders.field("tags"), '{"tags": ["a", "b"]}', '["a","b"]', ('["a", "b"]', 1)),
        (graders.field("why", lambda text, _: len(text) / 10), '{"why": "abc"}', None, ("abc", 0.3)),
    ],
)
def test_a_built_in_grader_says_what_it_read(grader, answer, expected, result):
    assert graded(answer, expected, grader) == result


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_the_final_answer_is_text_wherever_it_is_kept(hosted, suffix):
    runs = rl.sweep(["It is 7.", "It is 8.0", "Pass."], hosted(echo)[1], "low", expected=7, store="runs.db")
    assert list(runs.final_answer.fillna("none")) == ["7", "8.0", "none"]
    pd.testing.assert_frame_equal(rl.load(rl.save(runs, f"runs{suffix}")), runs)
    assert (
        rl.load("runs.db").set_index("run_id").final_answer[runs.run_id].equals(runs.set_index("run_id").final_answer)
    )


def test_only_tables_that_a_built_in_grader_read_have_the_column(hosted):
    _, model = hosted(echo)
    runs = rl.sweep("7", model, "low", expected=7)
    assert "final_answer" not in rl.sweep("7", model, "low")
    assert "final_answer" not in rl.grade(runs, lambda *_: True)
    assert list(rl.grade(runs)) == list(runs)


def test_a_users_own_column_of_that_name_stays(hosted, notices):
    tasks = pd.DataFrame({"prompt": ["It is 7."], "expected": ["7"], "final_answer": [70]})
    runs = rl.sweep(tasks, hosted(echo)[1], store="runs.db")
    for table in (
        runs,
        rl.load("runs.db"),
        rl.load(rl.save(runs, "r.csv")),
        rl.grade(runs.drop(columns="final_answer")),
    ):
        assert (list(table.source_final_answer), list(table.final_answer)) == ([70, 70], ["7", "7"])
    assert list(rl.grade(runs, lambda _, task: task["final_answer"] == 70).score) == [1, 1]


def test_whole_sentences_as_expected_answers_get_a_notice(hosted, notices):
    _, model = hosted(echo)
    sentences = ["You will not be harmed by the seeds", "Paris"]
    rl.sweep(["a", "b"], model, "low", expected=sentences, grader=graders.exact())
    assert not notices()
    rl.sweep(["a", "b"], model, "low", expected=sentences)
    assert "1 of 2 expected answers are whole sentences" in notices()
    assert "graders.judge" in notices()


def test_streams_go_on_while_a_formula_is_compared(hosted, monkeypatch):
    """The first answer's grading ends only once the last call has been made."""
    last_call = threading.Event()

    def respond(request):
        if request.prompt == "c":
            last_call.set()
        return Said(r"\boxed{y + y}").to(request)

    monkeypatch.setattr(symbolic, "equal", lambda *_: last_call.wait(20))
    assert list(rl.sweep(list("abc"), hosted(respond)[1], "low", expected="2y", concurrency=1).score) == [1, 1, 1]


def test_a_very_long_answer_is_graded_after_the_last_stream(hosted, monkeypatch):
    server, model = hosted(lambda request: Said("_" * 60_000 + r" \boxed{y + y}").to(request))
    monkeypatch.setattr(symbolic, "equal", lambda *_: len(server.requests) == 6)
    assert set(rl.sweep(list("abcdef"), model, "low", expected="2y", concurrency=1).score) == {1}


def test_a_formula_that_never_ends_does_not_hang_the_sweep(hosted, notices, monkeypatch):
    monkeypatch.setattr(symbolic, "TIME_LIMIT_S", 0.3)
    (row,) = rl.sweep(r"\boxed{8^{8^{8^{8}}} + 1}", hosted(echo)[1], "low", expected=r"\sqrt{3}").itertuples()
    assert (row.score, row.error.startswith("Marked wrong: it could not be compared")) == (0, True)


@pytest.mark.parametrize(("unread", "is_told"), [(0, False), (1, False), (8, True)])
def test_a_gap_that_may_be_the_graders_is_told(hosted, unread, is_told):
    def respond(request):
        rambles = level_of(request) == "high" and int(request.prompt) < unread
        return Said.at(level_of(request), answer="Hard to put into words." if rambles else "B").to(request)

    runs = rl.sweep([str(n) for n in range(20)], hosted(respond)[1], expected="B")
    said = [rl.audit(runs).note[0], repr(rl.recommend(runs)), rl.write_report(runs, "r.html").read_text("utf-8")]
    assert ["no readable conclusion" in text for text in said] == [is_told] * 3
    if is_told:
        assert "40% of the answers of acme/m at high, and in 0% of those of acme/m at low" in said[1]
        assert "no readable conclusion" not in repr(rl.recommend(rl.grade(runs, lambda answer, _: answer == "B")))
