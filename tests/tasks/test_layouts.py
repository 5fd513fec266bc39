import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.answers.expected import any_of

METAL = "Which is a metal?"
TEXTS = ["Neon", "Tin", "Salt"]
LETTERED = "Which is a metal?\n\nA. Neon\nB. Tin\nC. Salt"
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "2 + 3?"}]
EITHER = any_of(["UK", "Britain"])


def labelled(labels):
    return [{"text": text, "label": label} for text, label in zip(TEXTS, labels, strict=True)]


def replied(content):
    return [*ASKED, {"role": "assistant", "content": content}]


LAYOUTS = {
    "worked": ({"question": "q", "answer": "4 * 5 = <<4*5=20>>20\n#### 20"}, "q", "20"),
    "our prompt, their answer": ({"prompt": "q", "answer": "So 20.\n#### 20"}, "q", "20"),
    "their prompt, our answer": ({"question": "q", "expected": "\\boxed{7}", "answer": "a"}, "q", "\\boxed{7}"),
    "our prompt, their options": ({"prompt": METAL, "choices": TEXTS, "answer": "Tin"}, LETTERED, "B"),
    "their options, our answer": ({"question": METAL, "choices": TEXTS, "expected": "Tin"}, LETTERED, "B"),
    "two sets of options": ({"question": METAL, "choices": TEXTS, "A": "x", "B": "y", "answer": "B"}, LETTERED, "B"),
    "messages as the prompt": ({"prompt": ASKED, "expected": "5"}, ASKED, "5"),
    "capitals": ({"Problem": "q", "Solution": "So \\boxed{1}.", "Answer": 33}, "q", "33"),
    "boxed": (
        {"problem": "q", "solution": "Not \\boxed{1} but $\\boxed{\\frac{1}{2^{\\}}}}$."},
        "q",
        "\\frac{1}{2^{\\}}}",
    ),
    "bare box": ({"problem": "q", "solution": "It is $\\boxed 7$."}, "q", "7"),
    "interval": ({"problem": "q", "answer": "[1, 2]"}, "q", "[1, 2]"),
    "object": ({"input": "q", "target": {"city": "Oslo"}}, "q", '{"city": "Oslo"}'),
    "messages": ({"input": ASKED, "ideal": "5"}, ASKED, "5"),
    "list": ({"question": "q", "answer": ["UK", "Britain"]}, "q", EITHER),
    "aliases": ({"question": "q", "answer": {"value": "UK", "aliases": ["Britain", "UK"]}}, "q", EITHER),
    "spans": ({"question": "q", "answers": {"text": ["UK", "Britain"], "answer_start": [1, 9]}}, "q", EITHER),
    "semicolons": ({"Question": "q", "Correct Answers": "UK; Britain"}, "q", EITHER),
    "stem": ({"question": {"stem": METAL, "choices": labelled("ABC")}, "answerKey": "B"}, LETTERED, "B"),
    "numeric labels": ({"question": METAL, "choices": labelled("123"), "answerKey": "2"}, LETTERED, "B"),
    "parallel lists": (
        {"question_stem": METAL, "choices": {"text": TEXTS, "label": ["1", "2", "3"]}, "answerKey": "2"},
        LETTERED,
        "B",
    ),
    "letter and index": ({"question": METAL, "options": TEXTS, "answer": "B", "answer_index": 1}, LETTERED, "B"),
    "from 0": ({"question": METAL, "choices": TEXTS, "answer": 0}, LETTERED, "A"),
    "from 1": ({"question": METAL, "choices": TEXTS, "answer": 3}, LETTERED, "C"),
    "text": ({"question": METAL, "choices": TEXTS, "answer": "tin"}, LETTERED, "B"),
    "keyed": ({"question": METAL, "options": dict(zip("ABC", TEXTS, strict=True)), "answer": "Tin"}, LETTERED, "B"),
    "own letters": ({"question": METAL, "options": ["A)Neon", "B)Tin", "C)Salt"], "correct": "B"}, LETTERED, "B"),
    "listed already": ({"question": LETTERED, "choices": TEXTS, "answer": "Tin"}, LETTERED, "B"),
    "scores": ({"input": METAL, "target_scores": {"Neon": 0, "Tin": 1, "Salt": 0}}, LETTERED, "B"),
    "columns": ({"prompt": METAL, "A": "Neon", "B": "Tin", "C": "Salt", "D": None, "expected": "(b)"}, LETTERED, "B"),
    "numbered columns": (
        {"question": "q", "Option 1": "1.50", "Option 2": "true", "answer": "1.50"},
        "q\n\nA. 1.50\nB. true",
        "A",
    ),
    "options under messages": (
        {"input": [{"role": "user", "content": METAL}], "choices": TEXTS, "target": "B"},
        [{"role": "user", "content": LETTERED}],
        "B",
    ),
    "fine-tuning": ({"messages": replied("5")}, ASKED, "5"),
    "fine-tuning with thoughts": ({"messages": replied("<think>Add.</think>5")}, ASKED, "5"),
    "fine-tuning with an answer": ({"messages": replied("Five."), "expected": "5"}, ASKED, "5"),
}


def saved(records, form):
    frame = pd.DataFrame(records)
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    if form == "arrays":
        return pd.read_parquet("t.parquet")
    return frame if form == "frame" else Path(f"t.{form}")


@pytest.mark.parametrize(
    ("name", "form"),
    [
        (name, form)
        for name in LAYOUTS
        for form in ("jsonl", "csv", "parquet", "frame", "arrays")
        if (name, form) != ("object", "csv")
    ],
)
def test_a_usual_layout_needs_no_arguments(name, form):
    record, prompt, expected = LAYOUTS[name]
    tasks = rl.read_tasks(saved([record], form))
    assert (tasks.prompt[0], tasks.expected[0]) == (prompt, expected)
    pd.testing.assert_frame_equal(rl.read_tasks(tasks), tasks)


def test_a_wrapper_gives_its_examples_and_their_instruction():
    examples = [{"input": "hot", "target": "cold"}]
    Path("t.json").write_text(json.dumps({"keywords": ["a"], "task_prefix": "Opposite?\n", "examples": examples}))
    assert rl.read_tasks("t.json").to_dict("records") == [{"prompt": "Opposite?\n\nhot", "expected": "cold"}]


def test_options_that_numpy_printed_stay_apart():
    pd.DataFrame({"question": [METAL], "choices": [np.array(TEXTS)], "answer": "Tin"}).to_csv("t.csv", index=False)
    assert rl.read_tasks("t.csv").prompt[0] == LETTERED


def quiz(*answers, choices=TEXTS):
    return pd.DataFrame([{"question": f"q{n}", "choices": choices, "answer": each} for n, each in enumerate(answers)])


@pytest.mark.parametrize(
    ("table", "expected_as", "letters"),
    [
        (quiz(1, 2, 0), None, ["B", "C", "A"]),
        (quiz(1, 2, 3), None, ["A", "B", "C"]),
        (quiz(1, None, 0), None, ["B", None, "A"]),
        (quiz(1, 2), "index0", ["B", "C"]),
        (quiz(1, 2), "index1", ["A", "B"]),
        (quiz(2, 0, choices=["2", "4", "8"]), None, ["C", "A"]),
        (quiz(2, 8, choices=["2", "4", "8"]), None, ["A", "C"]),
        (quiz("A", "C", choices=["B", "A", "O"]), None, ["A", "C"]),
        (quiz("A", "Tin"), None, ["A", "B"]),
        (quiz(["Neon", "Tin"]), None, ["A, B"]),
        (quiz(["B", "C"], ["A"]), None, ["B, C", "A"]),
        (quiz([0, 2], [1]), None, ["A, C", "B"]),
        (quiz("BC", "A, C", "A"), None, ["B, C", "A, C", "A"]),
        (quiz([0, 1, 1], [1, 0, 0]), None, ["B, C", "A"]),
        (quiz("Tin", choices=["Tin", "Neon", "Tin"]), None, [any_of(["A", "C"])]),
        (pd.DataFrame({"question": [LETTERED], "answer": [["B", "C"]]}), None, ["B, C"]),
    ],
)
def test_the_whole_table_decides_how_answers_name_options(table, expected_as, letters):
    assert list(rl.read_tasks(table, expected_as=expected_as).expected) == letters


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (quiz(1, 2), {}, r'(?s)from 0 \(B\): read_tasks\(df, expected_as="index0"\).*from 1 \(A\)'),
        (quiz(3, choices=["3", "4", "8"]), {}, r"(?s)text \(A\).*from 1 \(C\)"),
        (quiz("A", choices=["B", "A", "O"]), {}, r"(?s)a letter \(A\).*text \(B\)"),
        (quiz(0, 1, 3), {}, "Task 3 .* expects '3'"),
        (quiz("Tin", "Gold"), {}, "Task 2 .* expects 'Gold'"),
        (quiz("A", choices=["x", None, "z"]), {}, "nothing for option B"),
        (quiz("A", choices="x or y"), {}, "not a list"),
        (quiz("A", choices=list(range(27))), {}, "from 2 to 26 options"),
        (quiz("A"), {"expected": "anser"}, "Did you mean 'answer'"),
        (quiz("A"), {"expected": "question"}, "both the prompts and"),
        (quiz("A"), {"expected_as": "index"}, "one of letter, text"),
        (quiz("A"), {"header": ["prompt"]}, "1 names, but the table has 3"),
        ({"question": ["q"], "answer": ["a"], "target": ["b"]}, {}, r'(?s)expected="answer".*expected="target"'),
        ({"prompt": ["q"], "answer": ["a"], "target": ["b"]}, {}, "could be in 'answer' or 'target'"),
        ({"instruction": ["Translate"], "input": ["chat"]}, {}, "prompts could be in 'instruction' or 'input'"),
        ({"question": [{"text": "q", "answer": "a"}]}, {}, "neither text nor messages"),
        ({"messages": [replied(None)]}, {}, "no text to expect"),
        ({"messages": [replied("5")[-1:]]}, {}, "no message before"),
    ],
)
def test_what_is_unclear_is_asked(table, arguments, message):
    with pytest.raises(rl.InputError, match=message):
        rl.read_tasks(pd.DataFrame(table), **arguments)


def test_a_file_with_no_header_shows_the_call_that_reads_it():
    Path("t.csv").write_text(f"{METAL},Neon,Tin,Salt,B\nWhich reads?,input,output,neither,A\n")
    with pytest.raises(rl.InputError, match="--header prompt,A,B,C,expected"):
        rl.read_tasks("t.csv")
    tasks = rl.read_tasks("t.csv", header=["prompt", "A", "B", "C", "expected"], choices=["A", "B", "C"])
    assert (tasks.prompt[0], list(tasks.expected)) == (LETTERED, ["B", "A"])


@pytest.mark.parametrize(
    ("content", "message"),
    [("question,answer\nq,a\n", "header already"), ("q\n", "2 names"), ("q,a,b\n", "more cells")],
)
def test_a_header_that_does_not_fit_is_refused(content, message):
    Path("t.csv").write_text(content)
    with pytest.raises(rl.InputError, match=message):
        rl.read_tasks("t.csv", header=["prompt", "expected"])


def test_named_columns_displace_none():
    Path("t.csv").write_text("prompt,Body,expected,label\nold,new,1,007\n")
    (task,) = rl.read_tasks("t.csv", prompt="body", expected="label").to_dict("records")
    assert task == {"prompt": "new", "expected": "007", "source_prompt": "old", "source_expected": 1}


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "expected": "2 + 2\n#### 4", "question": "x", "prompt": " q ", "answer": "y"},
        {"prompt": "q", "expected": '["a", "b"]', "a": 1, "b": 2},
        {"prompt": LETTERED, "A": "Neon", "B": "Tin", "C": "Salt", "expected": "(B)"},
        {"prompt": "A story. Who?", "context": "A story.", "expected": "a"},
        {"prompt": replied("The sum is"), "expected": "5"},
    ],
)
def test_a_table_in_our_layout_is_left_as_it_is(record):
    (task,) = rl.read_tasks(pd.DataFrame([record])).to_dict("records")
    assert list(task.items()) == list(record.items())


@pytest.mark.parametrize(
    ("record", "notice"),
    [
        ({"question": "q", "context": "A story.", "answer": "a"}, "will send each prompt with its 'context'"),
        ({"prompt": "q", "output": "Some reply."}, "whole text in 'output' .*expected=\"\""),
        ({"prompt": "q", "attachments": 2}, "now 'source_attachments'"),
        ({"question": "q", "label": "a"}, 'no expected answers.*expected="label"'),
    ],
)
def test_what_is_not_used_is_said(record, notice):
    with pytest.warns(rl.Notice, match=notice):
        assert rl.read_tasks(pd.DataFrame([record])).prompt[0] == "q"


def test_answers_can_be_left_unused():
    tasks = rl.read_tasks(pd.DataFrame([{"prompt": "q", "answer": "a", "output": "b"}]), expected="")
    assert tasks.to_dict("records") == [{"prompt": "q", "source_answer": "a", "source_output": "b"}]
    pd.testing.assert_frame_equal(rl.read_tasks(tasks), tasks)


def test_what_a_template_shows_is_not_the_answer(hosted, notices):
    server, model = hosted()
    runs = rl.sweep([{"prompt": "2 + 3", "answer": "6"}], model, "low", template="Is {prompt} = {answer}?")
    assert (server.requests[0].prompt, runs.expected.isna().all()) == ("Is 2 + 3 = 6?", True)


REQUEST = {
    "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
    "tools": [{"type": "function", "name": "find", "query": "a field that tasks have too"}],
    "tool_choice": "auto",
    "response_format": {"type": "json_object"},
}
CALLED = [
    {"role": "user", "content": "Where?"},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "c", "content": "Oslo"},
]


@pytest.mark.parametrize("column", ["prompt", "messages", "input"])
@pytest.mark.parametrize("asked", [ASKED, CALLED])
@pytest.mark.parametrize("count", [1, 2])
def test_a_requests_fields_pass_unchanged(column, asked, count):
    Path("t.jsonl").write_text((json.dumps({column: asked} | REQUEST) + "\n") * count)
    tasks = rl.read_tasks("t.jsonl")
    assert tasks.to_dict("records") == [{"prompt": asked} | REQUEST] * count
    pd.testing.assert_frame_equal(rl.read_tasks(tasks), tasks)


def test_a_requests_fields_in_csv_cells():
    cells = {name: json.dumps(value) for name, value in REQUEST.items()}
    pd.DataFrame([{"prompt": "q"} | cells]).rename(columns={"tool_choice": "Tool Choice"}).to_csv("t.csv", index=False)
    assert rl.read_tasks("t.csv").to_dict("records") == [{"prompt": "q"} | cells | {"system": REQUEST["system"]}]


def test_answers_that_are_all_one_letter_are_pointed_out():
    with pytest.warns(rl.Notice, match="Every answer .* is A"):
        rl.read_tasks(quiz(*["Neon"] * 10))


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ({"ID": [7, 8]}, ["7", "8"]),
        ({"subject": ["a", "b"]}, ["1", "2"]),
        ({"task": ["sums", "sums"], "level": [1, 2]}, ["1", "2"]),
    ],
)
def test_a_repeated_question_does_not_stop_a_sweep(hosted, columns, ids):
    _, model = hosted()
    assert list(rl.sweep(pd.DataFrame({"question": "q", "answer": "a", **columns}), model, "low").task) == ids


@pytest.mark.parametrize("form", ["jsonl", "arrays"])
@pytest.mark.parametrize("name", ["worked", "parallel lists", "fine-tuning", "columns"])
def test_a_sweep_sends_the_question_and_never_the_answer(hosted, name, form):
    server, model = hosted()
    record, prompt, expected = LAYOUTS[name]
    runs = rl.sweep(saved([record], form), model, "low")
    messages = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
    assert [request.body["messages"] for request in server.requests] == [messages]
    assert list(runs.expected) == [expected]


def test_no_options_are_sent_when_none_are_chosen(hosted):
    server, model = hosted()
    rl.sweep(rl.read_tasks(quiz("B"), choices=[]), model, "low")
    assert [request.prompt for request in server.requests] == ["q0"]


@pytest.mark.parametrize("form", ["frame", "csv"])
def test_a_columns_name_is_not_taken_for_the_answer(hosted, form):
    server, model = hosted()
    with pytest.raises(rl.InputError, match=r'read_tasks\((df|"t.csv"), expected="label"\)'):
        rl.sweep(saved([{"prompt": "q", "label": "spam"}], form), model, expected="label")
    assert not server.requests


@pytest.mark.parametrize("expected", ['{"arguments":{},"name":"f"}', "Oslo"])
def test_a_closing_tool_call_is_never_sent_as_the_start_of_a_reply(expected):
    tasks = rl.read_tasks(pd.DataFrame([{"prompt": CALLED[:2], "expected": expected}]))
    assert tasks.to_dict("records") == [{"prompt": CALLED[:1], "expected": expected}]
