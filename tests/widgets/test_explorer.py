import threading

import pandas as pd
import pytest
from ipywidgets import Button, Dropdown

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


def unfolded(runs):
    explorer = Explorer(runs)
    control(explorer, "Filters").value = True
    return explorer


def assume(explorer, model, input_rate, output_rate):
    (target,) = [part for part in parts(having(explorer, "rl-pricing")[0]) if isinstance(part, Dropdown)]
    target.label = model
    control(explorer, "Assume a price for").value = True
    control(explorer, "Input $").value, control(explorer, "Output $").value = input_rate, output_rate
    return target


def test_toggles_filter_the_plot_the_advice_and_the_reader(runs, drawn):
    explorer = unfolded(runs)
    assert len(having(explorer, "rl-card")) == 2
    control(explorer, "low").value = False
    assert set(drawn[-1][1]["effort"]) == {"high"}
    assert len(having(explorer, "rl-card")) == 1
    control(explorer, "a").value = False
    assert text(explorer, "rl-advice").startswith("Use b at high")
    assert "b high on task 0" in text(explorer, "rl-card")
    assert drawn[-1][2]["colors"] == drawn[0][2]["colors"]
    control(explorer, "b").value = False
    assert text(explorer, "rl-advice").startswith("No run matches the filters")
    assert having(explorer, "rl-card") == having(explorer, "rl-bills") == []
    control(explorer, "a").value = True
    assert "a high on task 0" in text(explorer, "rl-card")


def test_the_plot_and_its_axes_can_be_picked(runs, drawn):
    explorer = Explorer(runs.assign(fluency=0.5))
    assert drawn[-1][0] == "frontier"
    control(explorer, "Plot").value = "tradeoff"
    control(explorer, "Show").value, control(explorer, "against").value = "score", "fluency"
    assert (drawn[-1][2]["y"], drawn[-1][2]["x"]) == ("score", "fluency")
    control(explorer, "Plot").value = "tokens"
    assert drawn[-1][0] == "tokens"
    assert not having(explorer, "rl-axes")


def test_it_offers_only_the_plots_that_the_table_has_the_columns_for(runs):
    explorer = Explorer(runs.drop(columns="score"))
    assert 'aria-label="Time against depth.' in markup(explorer)
    assert text(explorer, "rl-advice").startswith("No setting is recommended. The answers were not graded")
    assert [name for _, name in control(explorer, "Plot").options] == ["tradeoff", "tokens", "latency", "tasks"]


def test_price_and_volume_move_the_bill_and_the_recommendation(runs, drawn):
    before, explorer = runs.copy(), Explorer(runs)
    assert "$" not in text(explorer, "rl-bill")
    assert "no price" in text(explorer, "rl-bill")
    assumed = control(explorer, "Assume a price for")
    assumed.value = True
    assert "★ a · high 100% $170" in text(explorer, "rl-bill")  # 100,000 * (100 * $1 + 400 * $4) per million
    assert "assumed prices" in text(explorer, "rl-bill")
    control(explorer, "Calls a month").value = 200_000
    assert "$340 a month" in text(explorer, "rl-bill")

    (target,) = [part for part in parts(having(explorer, "rl-pricing")[0]) if isinstance(part, Dropdown)]
    target.value = "b"
    assumed.value = True
    control(explorer, "Output $").value = 1
    assert "Use b at high" in text(explorer, "rl-advice")
    assert "★ b · high 100% $200" in text(explorer, "rl-bill")
    target.value = ""
    assert control(explorer, "Output $").value == 4
    assumed.value = False
    assert "a · low 0% unknown" in text(explorer, "rl-bill")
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
    explorer = unfolded(table(runs.assign(variant="terse"), runs.assign(variant="", reasoning="plain")))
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
    assert "no count of output tokens" in text(explorer, "rl-bill")


def test_no_text_of_the_table_becomes_markup(runs, drawn):
    hostile = "<img src=x>"
    columns = ("model", "variant", "prompt", "expected", "reasoning", "answer", "error")
    explorer = Explorer(runs[runs["model"] == "a"].assign(**dict.fromkeys(columns, hostile)))
    assert "<img" not in markup(explorer)
    assert all(hostile in text(explorer, part) for part in ("rl-advice", "rl-question", "rl-level-low"))
    explorer = Explorer(runs.assign(model=runs["model"] + hostile, task=runs["task"].astype(str) + hostile))
    assume(explorer, f"a{hostile}", 1, 1)
    assert hostile in text(explorer, "rl-bill")
    assert hostile not in markup(explorer) + explorer._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(("given", "words"), [("runs.csv", "Expected a DataFrame"), (pd.DataFrame(), "empty")])
def test_bad_input_is_refused(given, words):
    with pytest.raises(rl.InputError, match=words):
        Explorer(given)


def test_folded_filters_still_say_that_they_apply_and_none_redraws_once(runs, drawn):
    explorer = unfolded(runs)
    drawn.clear()
    none = next(part for part in parts(explorer) if getattr(part, "description", "") == "none")
    none.click()
    control(explorer, "a").value = True
    control(explorer, "Filters").value = False
    assert [set(plot[1]["model"]) for plot in drawn] == [{"a"}]
    assert not having(explorer, "rl-filters")
    assert text(explorer, "rl-count") == "2 of 3 settings"


def test_the_margin_moves_the_verdict_the_plot_and_the_bill(drawn):
    runs = table(setting("low", score=[1] * 8 + [0] * 2, cost_usd=0.01), setting("high", score=[1] * 10, cost_usd=0.04))
    explorer = Explorer(runs)
    control(explorer, "Pick by").value = "margin"
    assert "$4,000 a month" in text(explorer, "rl-bill")
    control(explorer, "Margin").value = 20
    assert text(explorer, "rl-advice").startswith(rl.recommend(runs, margin=0.2).sentences()[0])
    assert "$1,000 a month" in text(explorer, "rl-bill")
    assert drawn[-1][2]["margin"] == 0.2


@pytest.mark.parametrize(
    "no_input", [lambda runs: runs.drop(columns="input_tokens"), lambda runs: runs.assign(input_tokens=None)]
)
def test_a_refused_price_leaves_no_bill_or_advice_whatever_is_changed_next(runs, drawn, no_input):
    explorer = unfolded(no_input(runs))
    assume(explorer, "every model", 0, 4)
    assert "$160 a month" in text(explorer, "rl-bill")
    assume(explorer, "every model", 3, 40)
    drawn.clear()
    for name, value in {"Calls a month": 200_000, "Margin": 10, "Plot": "tradeoff", "b": False}.items():
        control(explorer, name).value = value
        assert text(explorer, "rl-advice").startswith("The assumed price cannot be applied")
        assert text(explorer, "rl-bill").startswith("No bill")
        assert "$" not in text(explorer, "rl-reader")
    assert drawn == []
    control(explorer, "Input $").value = 0
    assert "$3,200 a month" in text(explorer, "rl-bill")


def test_every_price_in_force_is_listed_and_can_be_removed(runs, drawn):
    explorer = Explorer(runs)
    assume(explorer, "b", 0, 1)
    assume(explorer, "every model", 1, 4)
    assert text(explorer, "rl-prices") == "b: $0 in, $1 out Every other model: $1 in, $4 out"
    for left, bill in (("Every model: $1 in, $4 out", "$170 a month"), ("", "no price")):
        next(part for part in parts(having(explorer, "rl-prices")[0]) if isinstance(part, Button)).click()
        assert text(explorer, "rl-prices") == left
        assert bill in text(explorer, "rl-bill")
    assert not control(explorer, "Assume a price for").value


def test_a_setting_that_won_only_by_having_a_price_is_starred_nowhere():
    explorer = Explorer(rl.example("arithmetic"))
    assume(explorer, "local/smollm2-360m", 1, 4)
    assert text(explorer, "rl-advice").startswith("No setting is recommended. Find the cost of")
    assert "★" not in text(explorer)
    assert 'data-part="recommended"' not in markup(explorer)


def test_the_tasks_that_effort_changed_are_listed_and_open_at_the_repeat_that_shows_it(drawn):
    twice = {"task": ["up", "down", "same"] * 2, "answer": ["first"] * 3 + ["second"] * 3}
    explorer = Explorer(
        table(
            *(setting(level, "a", score=1, **twice) for level in ("off", "low", "high")),
            setting("low", "b", score=[0, 1, 1, 0, 1, 1], **twice),
            setting("high", "b", score=[1, 1, 1, 1, 0, 1], **twice),
        )
    )
    assert not having(explorer, "rl-changes")
    control(explorer, "hurt on 1 task").value = True
    (changes,) = having(explorer, "rl-changes")
    assert [label for label, _ in changes.options] == ["▼ b: right at low, 50% at high · down"]
    control(explorer, "helped on 1 task").value = True
    assert changes.options[0][0] == "▲ b: wrong at low, right at high · up"
    changes.index = 1
    assert (control(explorer, "Task").value, control(explorer, "Model").label) == ("down", "b")
    assert all(word in text(explorer, "rl-level-high") for word in ("wrong", "second"))
    assert changes.index == 1
    control(explorer, "Task").value = "same"
    assert changes.index is None


def test_a_saved_notebook_keeps_the_verdict_the_plot_the_bill_and_a_task(runs):
    saved = Explorer(runs.assign(cost_usd=runs["output_tokens"] / 1e6))._repr_mimebundle_()["text/html"]
    wanted = [
        "Use a at high",
        '<img alt="Score against cost.',
        "$40.00 a month",
        "helped on 30 tasks",
        "a low on task 0",
    ]
    assert [each for each in wanted if each not in saved] == []


def test_a_slow_save_does_not_replace_a_later_one(runs, drawn, monkeypatch):
    explorer, saved, saves = Explorer(runs), [], iter(["earlier", "later"])
    later = threading.Thread(target=explorer._update_static)

    def slowly(_):
        if (save := next(saves)) == "earlier":
            later.start()
            later.join(0.1)  # its chance to overtake
        saved.append(save)

    monkeypatch.setattr("reasonlab.widgets.parts.frame.Frame._update_static", slowly)
    explorer._update_static()
    later.join()
    assert saved == ["earlier", "later"]
