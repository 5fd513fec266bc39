import json
from dataclasses import replace

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import obliging
from tests.standins.tools import THOUGHT, calling
from tests.widgets.driving import markup, text

pytestmark = pytest.mark.usefixtures("notices")


def stock(item: str) -> str:
    return "<b>7</b>"


@pytest.fixture
def model(hosted):
    return hosted(lambda r: calling(("stock", {"item": "bolt"}))(r) if "tools" in r.body else obliging(r))[1]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("own_columns", [{}, {"steps": "mine", "transcript": "[]"}])
def test_steps_survive_save_load_and_concat_and_displace_no_column(model, suffix, own_columns):
    tasks = pd.DataFrame({"prompt": ["a", "b"], **own_columns})
    plain, agent = rl.sweep(tasks, model, "low"), rl.sweep(tasks, model, "low", tools=[stock])
    assert all(set(agent[f"source_{name}"]) == {value} for name, value in own_columns.items())
    assert "tool_calls" not in plain
    assert "steps" not in rl.summarize(plain)
    for tables in ([plain, agent], [agent, plain]):
        runs = rl.load(rl.save(pd.concat(tables, ignore_index=True), f"runs.{suffix}"))
        steps = rl.steps(runs).sort_values(["variant", "task", "step"])
        assert list(steps.step) == [1, 1, 1, 2, 1, 2]
        assert list(steps.tools) == ["", "", "stock", "", "stock", ""]
        assert steps.cost_usd.sum() == pytest.approx(runs.cost_usd.sum())
        assert rl.summarize(runs)[["steps", "tool_calls"]].to_numpy().tolist() == [[1, 0], [2, 1]]
    assert json.loads(steps.calls.iloc[2])[0]["result"] == "<b>7</b>"


def test_steps_follow_a_new_price(model):
    runs = rl.sweep("a", model, "low", tools=[stock], store="runs.db")
    price = rl.Price(3, 30)
    again = rl.sweep("a", replace(model, price=price), "low", tools=[stock], store="runs.db")
    for repriced in (again, rl.reprice(runs, {"acme/m": price})):
        assert rl.steps(repriced).cost_usd.sum() == pytest.approx(3 * runs.cost_usd[0])
    assert rl.steps(rl.load("runs.db")).cost_usd.sum() == pytest.approx(runs.cost_usd[0])


def test_a_dropped_transcript_is_not_taken_for_one_step(model):
    with pytest.raises(rl.InputError, match="transcript is missing"):
        rl.steps(rl.sweep("a", model, "low", tools=[stock]).drop(columns="transcript"))


def test_someone_elses_columns_of_these_names_are_left_alone():
    table = pd.DataFrame({"task": ["a"], "model": "m", "effort": "low", "score": 1, "price": 2.5, "steps": "three"})
    runs = rl.load(rl.save(table, "theirs.csv"))
    assert (runs.price[0], runs.source_steps[0]) == (2.5, "three")
    assert "steps" not in rl.summarize(runs)


def test_the_explorer_shows_a_transcript_step_by_step_and_as_text(model):
    explorer = rl.Explorer(rl.sweep("a", model, "low", tools=[stock]))
    shown = text(explorer, "rl-steps")
    parts = ["Step 1", f"Thought {THOUGHT}", 'Call stock {"item": "bolt"}', "Result <b>7</b>", "Step 2", "Answer <b>7"]
    assert [shown.index(part) for part in parts] == sorted(shown.index(part) for part in parts)
    assert "<b>7</b>" not in markup(explorer)
