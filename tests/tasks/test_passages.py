"""What a question needs reaches the model, or nothing is paid for."""

from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl

FERRY, WHEN = "The ferry leaves at nine.", "When does it leave?"
READING = {"question": WHEN, "context": FERRY, "answer": "nine"}
GAS = "Which is a gas?"


@pytest.fixture
def sent(hosted, notices):
    server, model = hosted()

    def sweep(tasks, **options):
        try:
            rl.sweep(tasks, model, "low", concurrency=1, **options)
        except rl.InputError:
            assert not server.requests
            raise
        return [request.prompt for request in server.requests]

    return sweep


@pytest.mark.parametrize(
    ("columns", "prompt"),
    [
        *(
            ({name: FERRY}, f"{FERRY}\n\n{WHEN}")
            for name in ("context", "Body", "Reading Passage", "storyText", "situation", "Kontext")
        ),
        ({"contexts": [FERRY, "It is red."]}, f"{FERRY}\n\nIt is red.\n\n{WHEN}"),
        ({"context": "渡轮九点出发。"}, f"渡轮九点出发。\n\n{WHEN}"),
        ({"context": '{"boat": 2, "time": "nine"}'}, f'{{"boat": 2, "time": "nine"}}\n\n{WHEN}'),
        ({"instruction": "Translate", "input": "ferry"}, f"Translate\n\n{WHEN}\n\nferry"),
        ({"A": "eight", "B": "nine"}, f"{WHEN}\n\n- eight\n- nine"),
        ({"passage": FERRY, "choices": ["eight", "nine"]}, f"{FERRY}\n\n{WHEN}\n\n- eight\n- nine"),
        ({"options": "eight; nine"}, f"{WHEN}\n\nOptions: eight; nine"),
    ],
)
@pytest.mark.parametrize("form", ["frame", "csv", "read first"])
def test_a_passage_and_options_are_sent(sent, columns, prompt, form):
    table = pd.DataFrame([{"prompt": WHEN, "expected": "nine"} | columns])
    table.to_csv("t.csv", index=False)
    assert sent({"frame": table, "csv": Path("t.csv"), "read first": rl.read_tasks("t.csv")}[form]) == [prompt]


def test_the_options_of_an_ungraded_task_are_sent(sent):
    assert sent([{"prompt": GAS, "A": "Tin", "B": "Neon"}]) == [f"{GAS}\n\nA. Tin\nB. Neon"]


def test_options_have_letters_if_no_answer_is_their_text(sent):
    assert sent([{"prompt": GAS, "choices": ["Tin", "Neon"]}], expected="B") == [f"{GAS}\n\nA. Tin\nB. Neon"]


@pytest.mark.parametrize(
    "columns",
    [
        {"context": "customer support", "story": "SHIP-12", "paragraph": 3, "article": "https://example.com/a"},
        {"context": {"user": 7, "region": "eu"}, "document": "port times 2026.pdf", "context_id": "one of many"},
        {"notes": "Ann wrote this one.", "description": "A plain look-up of a time.", "source": "The port's own site"},
        {"explanation": FERRY, "reference_context": FERRY, "grading_instructions": "Accept a digit too."},
        {"options": {"temperature": 0}, "choices": 4, "A": 3, "B": 6},
        {"options": "fast", "passage": None},
        {"system": f"You know this. {FERRY}", "context": FERRY},
    ],
)
def test_a_users_own_data_is_neither_sent_nor_refused(sent, columns):
    assert sent([{"prompt": WHEN, "expected": "nine"} | columns]) == [WHEN]


@pytest.mark.parametrize(
    ("tasks", "options", "message"),
    [
        ([{"prompt": WHEN, "text": FERRY}], {}, "about the column 'text'"),
        ([{"prompt": "Is this review kind?", "Review": "I loved the ferry."}], {}, "about the column 'Review'"),
        ([{"task": n, "prompt": "Wann?", "Fahrplan": f"Ab {n} Uhr.", "expected": n} for n in (8, 9)], {}, "'Fahrplan'"),
        ([READING], {"template": "Think hard. {prompt}"}, "leaves out the column 'context'"),
        ([{"prompt": GAS, "choices": ["Tin", "Neon"], "expected": 1}], {}, "options in choices"),
    ],
)
def test_what_may_be_needed_stops_the_sweep(sent, tasks, options, message):
    with pytest.raises(rl.InputError, match=message):
        sent(tasks, **options)


@pytest.mark.parametrize(("template", "prompt"), [("{prompt}", WHEN), ("{prompt} {context}", f"{WHEN} {FERRY}")])
def test_a_template_decides_where_the_passage_goes(sent, template, prompt):
    assert sent(rl.read_tasks(pd.DataFrame([READING])), template=template) == [prompt]


def test_one_question_is_asked_of_each_passage(sent):
    tasks = pd.DataFrame({"prompt": WHEN, "passage": [FERRY, "The bus leaves at ten.", None]})
    assert sorted(sent(tasks)) == [f"The bus leaves at ten.\n\n{WHEN}", f"{FERRY}\n\n{WHEN}", WHEN]


def test_a_conversation_opens_with_its_passage(hosted, notices):
    server, model = hosted()
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": WHEN}]
    rl.sweep([{"messages": turns, "context": FERRY}], model, "low")
    assert [turn["content"] for turn in server.bodies[0]["messages"]] == ["Be brief.", f"{FERRY}\n\n{WHEN}"]
    assert "sent with its 'context'" in notices()


def test_the_prompts_of_runs_are_not_given_their_passage_twice(hosted, notices):
    model = hosted()[1]
    runs = rl.sweep([READING], model, "low")
    assert list(rl.sweep(runs[["task", "prompt", "expected", "context"]], model, "low").prompt) == list(runs.prompt)


def test_a_context_of_records_is_not_dropped_in_silence(sent):
    orders = [{"customer": name, "quantity": 2, "price": price} for name, price in (("Ann", 7), ("Bo", 4))]
    tasks = pd.DataFrame({"prompt": ["What does Ann owe?", "What does Bo owe?"], "context": orders})
    with pytest.raises(rl.InputError, match="seem to be about the column 'context'"):
        sent(tasks)
