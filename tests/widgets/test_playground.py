import re
import sys
import threading
import warnings

import pytest

import reasonlab as rl
from reasonlab.runs.table import COLUMNS
from reasonlab.widgets import Playground
from reasonlab.widgets.parts import frame
from tests.widgets.driving import control, having, markup, text, wait_for

pytestmark = pytest.mark.usefixtures("drawn")

LOW_COST = (100 * 10 + 15 * 100) / 1e6


@pytest.fixture
def model(server):
    def make(name="plain", efforts=("off", "low", "high"), price=(10, 100)):
        return rl.Model(name, rl.Provider("standin", server.url), efforts=efforts, price=price and rl.Price(*price))

    return make


def finish():
    for thread in threading.enumerate():
        if thread.name == "reasonlab-widget":
            thread.join(20)


def press(playground, button):
    control(playground, button).click()
    finish()


def test_a_run_shows_its_texts_figures_and_score_and_becomes_a_row(model):
    playground = Playground(model(), "Is 221 prime?", expected="no")
    assert list(playground.runs.columns) == list(COLUMNS)
    assert playground.runs.empty
    press(playground, "Run")
    assert text(playground, "rl-reasoning").startswith("Reasoning 10 tokens low0 low1")
    assert text(playground, "rl-answer") == "Answer 5 tokens no"
    assert "✓ right" in text(playground, "rl-meter")
    assert "15 tokens $0.0025 assumed price" in text(playground, "rl-meter")
    assert text(playground, "rl-spent") == "1 call; assumed prices Spent $0.0025"
    assert playground.runs[["effort", "score", "cost_usd"]].values.tolist() == [["low", 1, pytest.approx(LOW_COST)]]


def test_only_buttons_call_and_each_run_adds_a_point(model, server, drawn):
    playground = Playground([model(), model("other")], seed=7)
    press(playground, "Run")
    press(playground, "Run all levels")
    assert sorted(body["reasoning_effort"] for body in server.bodies) == ["high", "low", "none"]
    assert len(having(playground, "rl-card")) == 3
    assert (len(drawn[0][1]), len(drawn[-1][1])) == (1, 3)

    plots = len(drawn)
    control(playground, "Side by side").value = False
    control(playground, "Model").value = "standin/other"
    assert "not run" in text(playground, "rl-card")
    control(playground, "Model").value = "standin/plain"
    control(playground, "Effort").value = "high"
    assert "high39" in text(playground, "rl-card")
    assert (len(server.bodies), len(drawn)) == (3, plots)

    press(playground, "Run again")
    assert (server.bodies[-1]["seed"], playground.runs["repeat"].tolist()) == (8, [0, 0, 0, 1])


def test_another_prompt_has_its_own_results_and_no_expected_answer(model, drawn):
    playground = Playground(model(), "First?", expected="no")
    press(playground, "Run")
    control(playground, "Prompt").value = "Second?"
    assert "low0" not in text(playground)
    press(playground, "Run")
    assert playground.runs["score"].isna().tolist() == [False, True]
    assert drawn[-1][1]["prompt"].tolist() == ["Second?"]
    control(playground, "Prompt").value = " "
    press(playground, "Run")
    assert "The prompt is empty" in text(playground, "rl-notes")


def test_text_streams_to_its_own_level_with_estimates_marked_and_stops(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, "Run all levels").click()
    wait_for(lambda: "high19" in text(playground) and "low4" in text(playground) and len(playground.runs))
    assert "≈33 tokens ≈$0.0034 estimated" in text(playground, "rl-level-high")
    control(playground, "Side by side").value = False
    for level, other in [("high", "low"), ("low", "high")] * 10:
        control(playground, "Effort").value = level
        assert f"{level}0" in text(playground, "rl-card")
        assert f"{other}0" not in text(playground, "rl-card")
    press(playground, "Stop")
    assert playground.runs["reasoning"].str[:4].tolist() == ["", "low0", "high"]


def test_stop_keeps_the_text_and_does_not_call_the_cost_zero(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, "Run").click()
    wait_for(lambda: "low4" in text(playground))
    control(playground, "Run").click()
    press(playground, "Stop")
    assert "stopped" in text(playground, "rl-meter")
    assert "cost unknown" in text(playground, "rl-meter")
    assert "low4" in text(playground, "rl-reasoning")
    assert "Spent an unknown amount" in text(playground, "rl-spent")
    server.flowing.set()
    press(playground, "Run")
    assert playground.runs["status"].tolist() == ["skipped", "ok"]
    assert "Spent at least $0.0025" in text(playground, "rl-spent")


@pytest.mark.parametrize(
    ("name", "pane", "words"),
    [
        ("secretive", "rl-reasoning", ["keeps the text hidden", "try another model"]),
        ("cut", "rl-answer", ["token limit was reached", "Raise max_tokens"]),
        ("broken", "rl-answer", ["No such <b>model</b>", "try another model"]),
    ],
)
def test_trouble_says_what_happened_and_what_to_try(model, name, pane, words):
    playground = Playground(model(name))
    press(playground, "Run")
    assert all(each in text(playground, pane) for each in words)
    assert "<b>model" not in markup(playground)


def test_a_retry_is_shown_as_one(model):
    playground = Playground(model("busy"))
    control(playground, "Run").click()
    wait_for(lambda: "retrying" in text(playground) and "Overloaded" in text(playground))
    assert playground.runs.empty
    press(playground, "Stop")


def test_the_cap_covers_all_presses_and_hides_no_result(model, server):
    playground = Playground(model(), max_cost=0.004, max_tokens=15)
    press(playground, "Run")
    press(playground, "Run again")
    assert len(server.bodies) == 1
    assert "spend cap was reached" in text(playground, "rl-notes")
    assert "low9" in text(playground, "rl-card")
    assert "Spent $0.0025 of $0.004" in text(playground, "rl-spent")


def test_refusals_and_notices_are_shown_in_the_widget(model, server):
    unpriced = Playground(model(price=None), max_cost=1)
    press(unpriced, "Run")
    assert "no price is known" in text(unpriced, "rl-notes")
    assert (server.bodies, len(unpriced.runs), control(unpriced, "Run").disabled) == ([], 0, False)
    with warnings.catch_warnings(action="error"):
        unbounded = Playground(model(), max_cost=1)
        press(unbounded, "Run")
    assert "Nothing bounds a call" in text(unbounded, "rl-notes")


def test_the_store_is_shared_with_sweep(model, server):
    swept = rl.sweep("Why?", model(), "low", store="runs.db", progress=False)
    playground = Playground(model(), "Why?", store="runs.db")
    press(playground, "Run")
    assert "from the store" in text(playground, "rl-meter")
    assert text(playground, "rl-spent") == "Spent $0"
    assert (len(server.bodies), playground.runs["run_id"].tolist()) == (1, swept["run_id"].tolist())
    press(playground, "Run again")
    assert len(rl.load("runs.db")) == 2


def test_the_toggles_are_the_models_levels_or_say_why_not(model):
    models = [model(), model("fixed", ["auto"]), model("shallow", ["minimal"]), model("new", None)]
    playground = Playground(models)
    effort = control(playground, "Effort")
    assert effort.options == ("off", "low", "high")
    for name, why in {"fixed": "has no effort control", "new": "are not known"}.items():
        control(playground, "Model").value = f"standin/{name}"
        assert (effort.options, effort.disabled) == (("auto",), True)
        assert why in text(playground, "rl-notes")
    narrowed = Playground(models, efforts=["high", "max"])
    assert control(narrowed, "Effort").options == ("high",)
    control(narrowed, "Model").value = "standin/shallow"
    assert "Its levels are minimal" in text(narrowed, "rl-notes")
    assert control(narrowed, "Run").disabled


def test_by_default_it_offers_local_models_and_providers_with_keys(monkeypatch, server):
    monkeypatch.setenv("VENICE_BASE_URL", server.url)
    offered = control(Playground(), "Model").options
    assert (offered[0], server.paths) == ("local/smollm3-3b", [])
    assert all(name.startswith("local/") for name in offered)
    monkeypatch.setenv("VENICE_API_KEY", "made-up")
    assert {name.split("/")[0] for name in control(Playground(), "Model").options} == {"venice", "local"}


def test_stop_frees_the_controls_while_a_local_model_loads(monkeypatch, model):
    loaded = threading.Event()
    monkeypatch.setattr("reasonlab.collect.running.runner.serve", lambda *_, **__: loaded.wait(20))
    monkeypatch.setattr("reasonlab.collect.running.runner.check_extra", lambda: None)
    playground = Playground(["local/smollm3-3b", model()])
    control(playground, "Run").click()
    wait_for(lambda: "gigabytes" in text(playground))
    press(playground, "Stop")
    assert "It was not sent" in text(playground)
    control(playground, "Model").value = "standin/plain"
    press(playground, "Run")
    loaded.set()
    wait_for(lambda: "reasonlab-job" not in [thread.name for thread in threading.enumerate()])
    assert playground.runs["status"].tolist() == ["skipped", "ok"]


def test_in_colab_a_press_returns_when_the_call_ends_and_an_interrupt_stops_it(monkeypatch, model, server):
    monkeypatch.setitem(sys.modules, "google.colab", sys)
    playground = Playground(model())
    control(playground, "Run").click()
    assert playground.runs["status"].tolist() == ["ok"]

    class Clock:
        def sleep(self, _):
            if "interrupt the kernel" in text(playground) and "thinking" in text(playground):
                raise KeyboardInterrupt

    server.flowing.clear()
    monkeypatch.setattr(frame, "time", Clock())
    control(playground, "Run again").click()
    assert playground.runs["status"].tolist() == ["ok", "skipped"]


def test_closing_it_stops_its_call(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, "Run").click()
    wait_for(lambda: "low4" in text(playground))
    playground.close()
    finish()
    assert playground.runs["status"].tolist() == ["skipped"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"max_cots": 1}, "Did you mean 'max_cost'"),
        ({"repeats": 2}, "Run again"),
        ({"max_cost": -1}, "max_cost must be"),
        ({"prompt": ["a", "b"]}, "use sweep"),
        ({"efforts": "hgih"}, "Unknown effort"),
        ({"background": "no"}, "background must be"),
        ({"models": "local/smollm9"}, "no local model"),
        ({"models": []}, "No models"),
    ],
)
def test_bad_input_is_refused(arguments, words):
    with pytest.raises(rl.InputError, match=words):
        Playground(**arguments)


def test_where_it_cannot_be_rendered_it_is_one_line():
    plain = Playground()._repr_mimebundle_()["text/plain"]
    assert plain == "Playground: an interactive widget. Run this cell in Jupyter to use it."


def test_an_early_stop_counts_little_against_the_cap(model, server):
    server.flowing.clear()
    playground = Playground(model(), max_total_tokens=10_000)
    control(playground, "Run").click()
    wait_for(lambda: "thinking" in text(playground))
    press(playground, "Stop")
    assert 100 < int(re.search(r"([\d,]+) of 10,000 tokens", text(playground))[1].replace(",", "")) < 6000
    server.flowing.set()
    press(playground, "Run")
    assert playground.runs["status"].tolist() == ["skipped", "ok"]
