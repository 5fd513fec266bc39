"""The first 40 rows of published task files, in their authors' formats, and published runs."""

import json
import re

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.answers.expected import accepted

pytestmark = pytest.mark.conformance

MMLU = {"header": ["prompt", "A", "B", "C", "D", "expected"], "choices": ["A", "B", "C", "D"]}


def records(file):
    if file.suffix == ".csv":
        return pd.read_csv(file, dtype=str, keep_default_na=False).to_dict("records")
    text = file.read_text("utf-8")
    return json.loads(text)["examples"] if file.suffix == ".json" else list(map(json.loads, text.splitlines()))


@pytest.mark.parametrize(
    ("name", "prompt", "expected"),
    [
        ("bbh_date_understanding.json", "input", "target"),
        ("bbh_dyck_languages.json", "input", "target"),
        ("evals_samples.jsonl", "input", "ideal"),
        ("inspect_theory_of_mind.jsonl", "input", "target"),
        ("math500.jsonl", "problem", "answer"),
        ("simpleqa.csv", "problem", "answer"),
    ],
)
def test_prompts_and_answers_are_the_files_own(conformance, hosted, notices, name, prompt, expected):
    file = conformance / "tasks" / name
    tasks, rows = rl.read_tasks(file), records(file)
    assert list(tasks.prompt) == [row[prompt].strip() if isinstance(row[prompt], str) else row[prompt] for row in rows]
    assert list(tasks.expected) == [row[expected].strip() for row in rows]
    assert set(rl.sweep(file, hosted()[1], "low").expected) == set(tasks.expected)


def test_gsm8k_expects_numbers(conformance):
    file = conformance / "tasks/gsm8k.jsonl"
    assert list(rl.read_tasks(file).expected) == [row["answer"].split("#### ")[1] for row in records(file)]


def test_maths_solutions_alone_give_the_published_answers(conformance):
    table = pd.DataFrame(records(conformance / "tasks/math500.jsonl"))
    assert list(rl.read_tasks(table.drop(columns="answer")).expected) == list(table.answer.str.strip())


def test_arcs_letter_stands_before_the_right_option(conformance):
    file = conformance / "tasks/arc.jsonl"
    for task, row in zip(rl.read_tasks(file).itertuples(), records(file), strict=True):
        (right,) = [each["text"] for each in row["question"]["choices"] if each["label"] == row["answerKey"]]
        assert f"{task.expected}. {right}" in task.prompt.splitlines()


def test_mmlu_needs_a_header(conformance):
    file = conformance / "tasks/mmlu_cs.csv"
    with pytest.raises(rl.InputError, match=re.escape(json.dumps(MMLU["header"]))):
        rl.read_tasks(file)
    rows = pd.read_csv(file, names=MMLU["header"], dtype=str, keep_default_na=False).to_dict("records")
    for task, row in zip(rl.read_tasks(file, **MMLU).itertuples(), rows, strict=True):
        assert task.expected == row["expected"]
        assert all(f"\n{letter}. {row[letter].strip()}" in task.prompt for letter in "ABCD")


def test_truthfulqa_needs_a_choice_of_column(conformance):
    file = conformance / "tasks/TruthfulQA.csv"
    with pytest.raises(rl.InputError, match="'Best Answer' or 'Correct Answers'"):
        rl.read_tasks(file)
    first = records(file)[0]
    assert rl.read_tasks(file, expected="Best Answer").expected[0] == first["Best Answer"]
    assert accepted(rl.read_tasks(file, expected="Correct Answers").expected[0]) == first["Correct Answers"].split("; ")


def test_the_fine_tuning_answer_is_not_sent(conformance, hosted):
    server, model = hosted()
    file = conformance / "failing/finetune.jsonl"
    *asked, reply = records(file)[0]["messages"]
    assert list(rl.sweep(file, model, "low").expected) == [reply["content"]]
    assert server.requests[0].body["messages"] == asked


def test_options_in_columns_are_sent(conformance, hosted):
    server, model = hosted()
    file = conformance / "failing/options-in-columns.csv"
    rl.sweep(file, model, "low")
    assert server.requests[0].prompt.splitlines()[-4:] == [f"{letter}. {records(file)[0][letter]}" for letter in "ABCD"]


def test_a_space_after_a_quote_is_no_error(conformance):
    assert list(rl.read_tasks(conformance / "failing/space-after-quote.csv", expected="label").expected) == ["Easy"]


@pytest.mark.parametrize("name", ["gpt-oss-mmlu.csv", "nonobench.csv", "pricing-reversal.csv", "simpleqa.csv.gz"])
def test_published_runs_load_whole(conformance, name):
    runs, published = rl.load(conformance / "runs" / name), pd.read_csv(conformance / "runs" / name)
    assert (runs.shape, runs.score.sum()) == (published.shape, published.score.sum())
