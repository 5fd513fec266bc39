import json

import pytest

from reasonlab.answers.sameness import free_text_fields, group_answers, question_in, same_answer


def ticket(team, why):
    return json.dumps({"team": team, "why": why})


def call(name, call_id="a", **arguments):
    return json.dumps(
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    )


def test_spellings_of_one_number_are_one_group():
    assert group_answers(["10", "10.0", "20/2", "Answer: 11", "", " "]).groups == [0, 0, 0, 1, 2, 2]


def test_prose_is_not_reduced_to_a_number_in_it():
    answers = ["Parcel 31 came early and she was glad of it.", "Parcel 31 never came and she wants a refund."]
    assert same_answer(*answers, "Summarise the case.") is None
    grouping = group_answers([*answers, answers[0]], "Summarise the case.")
    assert (grouping.groups, grouping.is_prose) == ([0, 1, 0], [True] * 3)


@pytest.mark.parametrize(
    ("one", "other"),
    [("Crate 31 arrived.", "Crate 31 is lost."), ("SELECT * FROM t WHERE id = 4", "DELETE FROM t WHERE id = 4")],
)
def test_a_number_that_names_something_is_no_conclusion(one, other):
    assert not same_answer(one, other, "Where is crate 31?")


def test_json_is_compared_without_its_free_text_which_is_named():
    answers = [
        ticket("tax", "It asks about a form."),
        ticket("Tax", "wrong rate"),
        ticket("legal", "It asks about a form."),
    ]
    grouping = group_answers(answers)
    assert (grouping.groups, grouping.set_aside) == ([0, 0, 1], ["why"])


def test_json_of_nothing_but_free_text_is_prose():
    assert same_answer('{"reply": "We have sent it to you."}', '{"reply": "We will never send it."}') is None


def test_names_and_codes_are_not_free_text():
    row = {"payee": "Bank of the West", "reason": "late_fee", "lines": [{"note": "paid twice"}]}
    assert free_text_fields([json.dumps(row)]) == {"lines.note"}


@pytest.mark.parametrize(
    ("one", "other", "want"),
    [
        ('{"a": 1, "b": [2]}', '```json\n{"b": [2.0], "a": 1}\n```', True),
        ('{"a": 1, "b": 2}', '{"a": 1}', False),
        ('Here:\n```json\n{"a": "x", "b": 2}\n```', 'Here:\n```json\n{"a": "y", "b": 2}\n```', False),
        ('{"a": true}', '{"a": 1}', False),
        ('{"a": true, "b": 2}', '{"b": 2, "a": 1}', False),
        ('{"zip": "007"}', '{"zip": "7"}', False),
        (call("find", "x1", shelf=3, row=1), call("find", "x2", row=1, shelf=3), True),
        (call("find", shelf=3), call("find", shelf=4), False),
        (call("find"), call("list"), False),
        (call("find", shelf=3), "3", False),
        (call("mail", body="We have sent it to you."), call("mail", body="We will never send it."), None),
        ("", "", False),
    ],
)
def test_structures(one, other, want):
    assert same_answer(one, other) is want


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("5 km north", "5 km south"),
        ("It rose by 5%.", "It fell by 5%."),
        ("Monday at 3 pm", "Tuesday at 3 pm"),
        ("at least 3", "at most 3"),
        ("Obama", "Barack Obama"),
        ("drei", "3"),
        ("3.14", "3.1416"),
        ("SELECT a FROM t LIMIT 5", "SELECT b FROM t LIMIT 5"),
    ],
)
def test_answers_that_may_or_may_not_agree_need_a_judge(one, other):
    assert same_answer(one, other, "When, and how much?") is None


def test_only_the_end_of_a_prompt_is_read():
    rules = "Be brief and be kind. " * 2_000
    assert (
        question_in(json.dumps([{"role": "system", "content": rules}, {"role": "user", "content": "Why?"}])) == "Why?"
    )
    assert len(question_in(rules + "Why?")) < 1_000
