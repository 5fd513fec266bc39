"""Our column names are fixed. A user's column of the same name is kept as `source_<name>`."""

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import obliging
from tests.standins.tools import calling

pytestmark = pytest.mark.usefixtures("notices")


def stock(item: str) -> str:
    return "7"


def foreign(**columns):
    return pd.DataFrame({"task": ["a", "b"], "model": "m", "effort": "low", "answer": "7", "expected": "7", **columns})


def test_a_users_steps_and_tool_calls_keep_their_missing_values(hosted, notices):
    model = hosted(lambda r: calling(("stock", {"item": "bolt"}))(r) if "tools" in r.body else obliging(r))[1]
    tasks = pd.DataFrame({"prompt": ["a", "b"], "steps": [5, None], "tool_calls": [None, 2]})
    plain = rl.sweep(tasks, model, "low", store="runs.db")
    assert notices().count("is now") == 2
    assert notices().count("your column names") == 1
    agent = rl.sweep(tasks, model, "low", tools=[stock], store="runs.db")
    for runs in (plain, agent, rl.load("runs.db")):
        own = runs.drop_duplicates("task").sort_values("prompt")
        assert own[["source_steps", "source_tool_calls"]].fillna(-1).to_numpy().tolist() == [[5, -1], [-1, 2]]
    assert list(agent.steps) == [2, 2]


def test_sorting_the_columns_and_grading_again_gives_one_final_answer():
    runs = rl.example("freeform")
    again = rl.grade(runs.sort_index(axis=1), rl.graders.numeric())
    assert [name for name in again if "final_answer" in name] == ["final_answer"]


@pytest.mark.parametrize("name", ["transcript", "source_transcript"])
def test_a_template_a_solver_a_grader_and_a_rubric_find_a_renamed_column(hosted, name):
    server, model = hosted()
    tasks = pd.DataFrame({"prompt": ["q"], "transcript": ["Hello, caller."]})
    graded = rl.sweep(tasks, model, "low", template=f"T {{{name}}}", grader=lambda _, task: "caller" in task[name])
    rl.sweep(tasks, model, "low", solver=lambda task, ask: ask(f"S {task[name]}"))
    rl.grade(graded, rl.graders.judge(model, f"R {{{name}}}"))
    assert list(graded.score) == [1]
    for letter, body in zip("TSR", server.bodies, strict=True):
        assert f"{letter} Hello, caller." in str(body)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_foreign_column_that_holds_something_else_is_kept(suffix, notices):
    own = {
        "steps": ["three", "four"],
        "tool_calls": [0.5, 1.5],
        "transcript": ["Hi", "Bye"],
        "thinking_budget": [-1, 5],
    }
    table = foreign(price=[2.5, 3.5], score=1, **own)
    assert "steps" not in rl.summarize(table)
    for runs in (rl.load(rl.save(table, f"theirs.{suffix}")), rl.grade(table)):
        assert {name: list(runs[f"source_{name}"]) for name in own} == own
        assert list(runs.price) == [2.5, 3.5]
        assert list(rl.summarize(runs).n) == [2]
    assert "'steps' is now 'source_steps'" in notices()


def test_grading_a_foreign_table_keeps_its_final_answer(notices):
    runs = rl.grade(rl.grade(foreign(final_answer=["x", "y"])))
    assert (list(runs.source_final_answer), list(runs.final_answer)) == (["x", "y"], ["7", "7"])
    assert notices().count("is now") == 1


def test_only_the_graders_own_note_leaves_the_error():
    runs = foreign(error="The server said: Not graded: yet.")
    failed = rl.grade(runs, lambda answer, task: 1 / 0)
    assert failed.grading_note[0] == "Not graded: the grader raised ZeroDivisionError: division by zero"
    assert failed.error[0] == f"{runs.error[0]} {failed.grading_note[0]}"
    assert list(rl.grade(failed).error) == list(runs.error)
    assert "grading_note" not in rl.grade(failed)
