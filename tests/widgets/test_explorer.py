import pandas as pd
import pytest
from ipywidgets import Dropdown, Image

import reasonlab as rl
from reasonlab.widgets import Explorer
from reasonlab.widgets.explorer.replay import replayed
from tests.analysis.tables import setting, table
from tests.widgets.driving import control, having, markup, parts, text, wait_for


@pytest.fixture
def runs():
    def made_up(model, effort, tokens, score):
        reasoning = [f"{model} {effort} on task {task}" for task in range(30)]
        timing = {"first_token_s": 0.1, "first_answer_s": 5.0, "latency_s": 60.0}
        counts = {"input_tokens": 100, "output_tokens": tokens, "reasoning_tokens": tokens - 10}
        return setting(effort, model, reasoning=reasoning, answer="7", score=score, **timing, **counts)

    return table(made_up("a", "low", 100, 0), made_up("a", "high", 400, 1), made_up("b", "high", 900, 1))


def test_toggles_filter_the_plot_the_advice_and_the_reader(runs, drawn):
    explorer = Explorer(runs)
    assert len(having(explorer, "rl-card")) == 2
    control(explorer, "low").value = False
    assert set(drawn[-1][1]["effort"]) == {"high"}
    assert len(having(explorer, "rl-card")) == 1
    control(explorer, "a").value = False
    assert text(explorer, "rl-advice").startswith("Use b at high")
    assert "b high on task 0" in text(explorer, "rl-card")
    assert drawn[-1][2]["colors"] == drawn[0][2]["colors"]
    control(explorer, "b").value = False
    assert "No run matches the toggles" in text(explorer)
    assert (text(explorer, "rl-advice"), having(explorer, "rl-card")) == ("", [])
    control(explorer, "a").value = True
    assert "a high on task 0" in text(explorer, "rl-card")


def test_the_plot_and_its_axes_can_be_picked(runs, drawn):
    explorer = Explorer(runs.assign(fluency=0.5))
    control(explorer, "Show").value, control(explorer, "against").value = "score", "fluency"
    assert (drawn[-1][2]["y"], drawn[-1][2]["x"]) == ("score", "fluency")
    control(explorer, "Plot").value = "tokens"
    assert drawn[-1][0] == "tokens"
    assert not having(explorer, "rl-axes")


def test_it_draws_or_says_why_it_cannot(runs):
    explorer = Explorer(runs.drop(columns="score"))
    (image,) = [part for part in parts(explorer) if isinstance(part, Image)]
    assert bytes(image.value).startswith(b"\x89PNG")
    control(explorer, "Plot").value = "frontier"
    assert "no 'score'" in text(explorer, "rl-picture")


def test_price_and_volume_move_the_bill_and_the_recommendation(runs, drawn):
    before, explorer = runs.copy(), Explorer(runs)
    assert "$" not in text(explorer, "rl-bill")
    assert "no price" in text(explorer, "rl-bill")
    assume = control(explorer, "Assume a price for")
    assume.value = True
    assert "high ★ $170" in text(explorer, "rl-bill")  # 100,000 * (100 * $1 + 400 * $4) per million
    assert "assumed prices" in text(explorer, "rl-bill")
    control(explorer, "Calls a month").value = 200_000
    assert "high ★ $340" in text(explorer, "rl-bill")

    (target,) = [part for part in parts(having(explorer, "rl-pricing")[0]) if isinstance(part, Dropdown)]
    target.value = "b"
    assume.value = True
    control(explorer, "Output $").value = 1
    assert text(explorer, "rl-advice").startswith("Use b at high")
    assert "high ★ $200" in text(explorer, "rl-bill")
    target.value = ""
    assert control(explorer, "Output $").value == 4
    assume.value = False
    assert "low unknown" in text(explorer, "rl-bill")
    pd.testing.assert_frame_equal(runs, before)


def test_a_task_is_read_at_each_level_with_its_score(runs, drawn):
    again = runs[(runs["task"] == 3) & (runs["effort"] == "low")].assign(reasoning="second thoughts", score=0.5)
    explorer = Explorer(table(runs, again))
    control(explorer, "Task").value = "3"
    assert "✗ wrong" in text(explorer, "rl-level-low")
    assert "a low on task 3" in text(explorer, "rl-level-low")
    assert "✓ right" in text(explorer, "rl-level-high")
    control(explorer, "Run").value = 1
    assert "score 0.5" in text(explorer, "rl-level-low")
    assert "second thoughts" in text(explorer, "rl-level-low")
    assert "no such run" in text(explorer, "rl-level-high")


def test_variants_are_kept_apart(runs, drawn):
    explorer = Explorer(table(runs.assign(variant="terse"), runs.assign(variant="", reasoning="plain")))
    control(explorer, "(none)").value = False
    assert set(drawn[-1][1]["variant"]) == {"terse"}
    assert "a low on task 0" in text(explorer)
    assert "Variant: terse" in text(Explorer(runs.assign(variant="terse")))


def test_a_replay_is_labelled_and_a_new_task_ends_it(runs, drawn):
    explorer = Explorer(runs)
    control(explorer, "Replay").click()
    wait_for(lambda: "replay · thinking" in text(explorer, "rl-level-high"))
    assert "No model is being called" in text(explorer)
    assert "✓ right" not in text(explorer)
    control(explorer, "Task").value = "1"
    assert "replay" not in text(explorer).lower()
    assert "a high on task 1" in text(explorer)


def test_a_replay_ends_by_itself(runs, drawn):
    explorer = Explorer(runs.assign(first_token_s=0, first_answer_s=0.01, latency_s=0.02), background=False)
    before = text(explorer)
    control(explorer, "Replay").click()
    assert text(explorer) == before


@pytest.mark.parametrize(
    ("seconds", "reasoning", "answer"),
    [(0.5, "", ""), (3, "ab", ""), (5, "abcd", ""), (6, "abcd", "x"), (7, "abcd", "xy")],
)
def test_a_replay_keeps_the_recorded_times(seconds, reasoning, answer):
    row = {"reasoning": "abcd", "answer": "xy", "first_token_s": 1, "first_answer_s": 5, "latency_s": 7}
    shown = replayed(row, 0, seconds)
    assert (shown.reasoning, shown.answer) == (reasoning, answer)
    unstreamed = replayed(row | {"first_token_s": None, "first_answer_s": None}, 0, seconds)
    assert unstreamed.reasoning == ("abcd" if seconds == 7 else "")


def test_the_barest_table_works_and_shows_no_number_that_it_lacks():
    explorer = Explorer(pd.DataFrame({"task": [1], "model": "m", "effort": "low"}))
    assert text(explorer, "rl-card") == "low Reasoning Answer"
    assert control(explorer, "Replay").disabled
    control(explorer, "Assume a price for").value = True
    assert "cannot be priced" in text(explorer, "rl-bill")


def test_no_text_of_the_table_becomes_markup(runs, drawn):
    hostile = "<img src=x>"
    columns = ("model", "variant", "prompt", "expected", "reasoning", "answer", "error")
    explorer = Explorer(runs[runs["model"] == "a"].assign(**dict.fromkeys(columns, hostile)))
    assert "<img" not in markup(explorer)
    assert all(hostile in text(explorer, part) for part in ("rl-advice", "rl-bill", "rl-question", "rl-level-low"))


@pytest.mark.parametrize(("given", "words"), [("runs.csv", "Expected a DataFrame"), (pd.DataFrame(), "empty")])
def test_bad_input_is_refused(given, words):
    with pytest.raises(rl.InputError, match=words):
        Explorer(given)
