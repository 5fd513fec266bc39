import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import reasonlab as rl
from reasonlab.grading.disagreements import Disagreements
from tests.collect.test_review import is_seven, table
from tests.widgets.driving import control, having, markup, text

FOUR = ("low", "medium", "high", "xhigh")


def press(reviewer, keys):
    for key in keys:
        control(reviewer, "Keys").value += key


def shown(reviewer):
    return [text(card) for card in having(reviewer, "rl-candidate")]


def choose(reviewer, answer, keys="123456789"):
    press(reviewer, keys[shown(reviewer).index(answer)])


def scores(reviewer):
    return reviewer.runs["score"].fillna(-1).tolist()


@pytest.mark.parametrize(("key", "want"), [("a", [1, 1]), ("B", [1, 1]), ("n", [0, 0]), ("s", [-1, -1])])
def test_one_key_marks_a_task(key, want):
    reviewer = rl.Reviewer(table(("7", "8")))
    press(reviewer, key)
    assert scores(reviewer) == want
    assert "Nothing left" in text(reviewer)


def test_other_keys_and_pasted_text_mark_nothing():
    reviewer = rl.Reviewer(table(("7", "8")))
    press(reviewer, "3qxz ")
    control(reviewer, "Keys").value += "an answer"
    assert "1 of 1 left" in text(reviewer)


def test_any_of_three_or_more_answers_can_be_right():
    three = rl.Reviewer(table(("6", "7", "8")))
    choose(three, "8", "qwe")
    assert scores(three) == [1, 1, 0]
    four = rl.Reviewer(table(("5", "6", "7", "8"), efforts=FOUR), store="other.db")
    choose(four, "5", "qwer")
    choose(four, "7", "qwer")
    control(four, "The rest are right").click()
    assert scores(four) == [0, 1, 0, 1]


def test_marking_everything_gives_what_review_gives():
    runs = table(("7", "8"), ("9", "9"), ("8", "7"), ("7", ("", "empty")), ("7", ("", "error")))
    reviewer = rl.Reviewer(runs)
    while shown(reviewer):
        choose(reviewer, "7")
    assert scores(reviewer) == rl.review(runs, is_seven)["score"].fillna(-1).tolist()
    assert set(reviewer.runs["reviewed_by"].dropna()) == {"person", "agreement", "no answer"}
    assert "m at" in text(reviewer, "rl-advice")
    assert "Nothing left" in reviewer._static_html()


@pytest.mark.parametrize("store", ["marks.db", None])
def test_marks_and_undo_survive_a_restart(store):
    runs = table(*[("7", "8")] * 4)
    first = rl.Reviewer(runs, store=store)
    choose(first, "7")
    before, second_task = scores(first), text(first, "rl-request")
    press(first, "n")
    restarted = rl.Reviewer(runs[::-1], store=store)
    assert scores(restarted)[::-1] == scores(first)
    press(restarted, "z")
    assert text(restarted, "rl-request") == second_task
    assert scores(rl.Reviewer(runs, store=store)) == before


def test_marks_share_a_store_with_calls(hosted):
    _, model = hosted()
    runs = rl.sweep("Is 221 prime?", model, "low", store="runs.db", progress=False)
    press(rl.Reviewer(runs, store="runs.db"), "1")
    assert scores(rl.Reviewer(rl.load("runs.db"), store="runs.db")) == [1]


def test_a_mark_that_cannot_be_saved_says_so_and_stays_to_be_made():
    reviewer = rl.Reviewer(table(("7", "8")), store="marks.db")
    with closing(sqlite3.connect("marks.db")) as db:
        db.execute("DROP TABLE marks")
    press(reviewer, "a")
    assert "not saved" in text(reviewer)
    assert "1 of 1 left" in text(reviewer)


def test_a_wrong_answer_is_still_marked_wrong_on_a_second_try():
    reviewer = rl.Reviewer(table(("6", "7", "8")), store="marks.db")
    with closing(sqlite3.connect("marks.db")) as db:
        db.execute("ALTER TABLE marks RENAME TO hidden")
        choose(reviewer, "8", "qwe")
        assert "not saved" in text(reviewer)
        db.execute("ALTER TABLE hidden RENAME TO marks")
    choose(reviewer, "8", "qwe")
    assert scores(reviewer) == [1, 1, 0]


def test_skipped_tasks_can_be_shown_again():
    reviewer = rl.Reviewer(table(("7", "8"), ("7", "9")))
    press(reviewer, "sa")
    control(reviewer, "Show the 1 skipped").click()
    press(reviewer, "a")
    assert scores(reviewer) == [1] * 4


def test_marks_from_a_smaller_table_do_not_pick_the_sample():
    runs = table(*[("7", "8", "7")] * 6, *[("7", "8", "9")] * 6)
    press(rl.Reviewer(runs[runs["effort"] != "medium"]), "a" * 12)
    wider = rl.Reviewer(runs)
    assert "6 of 12 left" in text(wider)
    assert wider.runs.dropna(subset="score")["task"].nunique() < 6


def test_the_page_is_blind_and_the_sides_are_shuffled():
    runs = table(*[("7", "8")] * 16, reasoning="pondering").assign(model="secret-model")
    runs["options"] = [json.dumps({"system": f"Think {effort}."}) for effort in runs["effort"]]
    reviewer, sides = rl.Reviewer(runs), []
    while shown(reviewer):
        assert not re.search(r"\b(low|high|secret|pondering)\b", markup(reviewer))
        sides.append(shown(reviewer).index("7"))
        press(reviewer, "s")
    assert 3 <= sum(sides) <= 13


def test_calls_and_json_show_what_differs_and_text_stays_text():
    calls = [
        {"name": "refund", "arguments": {"order": "<b>7</b>", "usd": usd} | more}
        for usd, more in ((5, {}), (50, {"<i>": 1}))
    ]
    page = markup(rl.Reviewer(table((*map(json.dumps, calls), "<script>x</script>"), prompt="<img src=x>")))
    differing = [re.sub("<[^>]*>", " ", row).split() for row in re.findall('<tr class="rl-differs">(.*?)</tr>', page)]
    assert sorted(differing) == [
        ["&lt;i&gt;", "1"],
        ["&lt;i&gt;", "absent"],
        ["usd", "5"],
        ["usd", "50"],
    ]
    assert not re.search("<(script|img|i>|b>7)", page)


def test_arguments_are_compared_only_among_calls_to_one_tool():
    calls = [("refund", {"order": 1, "usd": 5}), ("refund", {"order": 1, "usd": 50}), ("escalate", {"team": "x"})]
    page = markup(rl.Reviewer(table(tuple(json.dumps({"name": name, "arguments": given}) for name, given in calls))))
    assert sorted(re.findall('<tr class="rl-differs"><th>(.*?)<', page)) == ["tool calls"] * 3 + ["usd"] * 2
    assert "absent<" not in page


def test_stopping_early_leaves_the_difference_unbiased():
    """The table is sorted with the wins first, and has a rare route. Scoring every agreeing task would give 0.03."""
    answers = [("8", "7")] * 15 + [("7", "8")] * 5 + [("7", "7")] * 60
    runs = table(*answers, route=np.repeat(["rare"] * 4 + ["common"] * 70 + ["rare"] * 6, 2))
    differences = []
    for seed in range(80):
        found = Disagreements(runs.assign(task=runs["task"] + f"-{seed}"))
        marks = {
            row: {"score": float(found.answers[row] == "7")} for case in found.cases[:5] for (row,) in case.answers
        }
        means = found.scored(marks).groupby("effort", observed=True)["score"].mean()
        differences.append(means["high"] - means["low"])
    error = np.std(differences) / np.sqrt(len(differences))
    assert error < 0.012
    assert np.mean(differences) == pytest.approx(10 / 80, abs=3 * error)


def test_the_widget_thins_the_agreeing_tasks_to_match():
    reviewer = rl.Reviewer(table(*[("8", "7")] * 10, *[("7", "7")] * 40))
    assert set(scores(reviewer)) == {-1}
    choose(reviewer, "7")
    choose(reviewer, "7")
    assert reviewer.runs["reviewed_by"].value_counts().to_dict() == {"agreement": 16, "person": 4}


def test_a_sample_of_a_judges_marks_measures_the_judge():
    judged = rl.review(table(*[("7", "8")] * 12, *[("9", "9")] * 5), lambda answer, task: True)
    reviewer = rl.Reviewer(judged, check_judge=5)
    assert reviewer.judge_agreement is None
    while shown(reviewer):
        choose(reviewer, "7")
    found = reviewer.judge_agreement
    assert (found.share, found.answers, found.tasks, found.too_lenient, found.too_strict) == (0.5, 10, 5, 5, 0)
    assert 0 < found.low < 0.5 < found.high < 1
    assert "agrees with you on 50% of 10 answers" in text(reviewer)
    assert reviewer.runs["score"].value_counts().to_dict() == {1: 29, 0: 5}


@pytest.mark.parametrize(("sample", "said"), [(5, "no marks of a judge"), (0, "number of tasks"), (True, "number of")])
def test_a_check_needs_a_judges_marks_and_a_size(sample, said):
    with pytest.raises(rl.InputError, match=said):
        rl.Reviewer(table(("7", "8")), check_judge=sample)


def test_tools_and_schema_are_not_shown_as_a_message_that_was_sent():
    runs = rl.example("helpdesk").query("route == 'orders'").drop(columns=["score", "reviewed_by", "grader"])
    messages, terms = rl.Reviewer(runs)._request.value.split("Tools and schema")
    assert "Call the tool that the customer needs." in messages
    assert "Find a parcel." in terms
    assert "Find a parcel." not in messages


def test_keys_that_come_together_all_count_but_none_reaches_the_next_task():
    reviewer = rl.Reviewer(table(("5", "6", "7", "8"), ("1", "2", "3", "4"), efforts=FOUR))
    control(reviewer, "Keys").value += "q"
    last = shown(reviewer)[-1]
    control(reviewer, "Keys").value += "wean"
    assert "1 of 2 left" in text(reviewer)
    assert reviewer.runs.query("score == 1")["answer"].tolist() == [last]
