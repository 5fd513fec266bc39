import re
import sys
import threading
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

import reasonlab as rl
from reasonlab.runs.table import COLUMNS
from reasonlab.widgets import Playground
from reasonlab.widgets.parts import frame
from reasonlab.widgets.parts.snapshot import Snapshot
from tests.standins.replies import Said
from tests.widgets.driving import control, having, markup, text, wait_for

pytestmark = pytest.mark.usefixtures("drawn")

ONE = "Run this one"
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


def cells(playground):
    return [text(cell) for cell in having(playground, "rl-cell")]


def test_budgets_are_columns_in_the_order_of_their_numbers(model):
    playground = Playground(model(), "Is 221 prime?", budgets=[16384, 0, 2048])
    assert control(playground, "Effort").options == ("off", "2,048 tokens", "16,384 tokens")
    press(playground, "Run")
    assert playground.runs["thinking_budget"].tolist() == [0, 2048, 16384]
    assert len(cells(playground)) == 3


def test_a_run_shows_its_texts_figures_and_score_and_becomes_a_row(model):
    playground = Playground(model(), "Is 221 prime?", expected="no")
    assert list(playground.runs.columns) == list(COLUMNS)
    assert playground.runs.empty
    press(playground, ONE)
    assert text(playground, "rl-reasoning").startswith("Reasoning 10 tokens low0 low1")
    assert text(playground, "rl-answer") == "Answer 5 tokens no"
    assert "✓ right" in text(playground, "rl-meter")
    assert "15 tokens $0.0025 assumed price" in text(playground, "rl-meter")
    assert text(playground, "rl-spent") == "1 call; assumed prices Spent $0.0025"
    assert playground.runs[["effort", "score", "cost_usd"]].values.tolist() == [["low", 1, pytest.approx(LOW_COST)]]


def test_one_press_fills_the_grid_and_says_first_what_it_pays_for(model, server, drawn):
    playground = Playground([model(), model("other")], expected="no", seed=7)
    assert text(playground, "rl-forecast") == "Run makes 6 paid calls."
    press(playground, ONE)
    assert text(playground, "rl-forecast") == "Run makes 5 paid calls."
    press(playground, "Run")
    assert re.fullmatch(r"✓ no 15 tokens [\d.]+ s \$0.0025", cells(playground)[1])
    assert [cell[:4] for cell in cells(playground)] == ["✓ no"] * 6
    assert (len(server.bodies), len(drawn[0][1]), len(drawn[-1][1])) == (6, 1, 6)

    plots = len(drawn)
    control(playground, "standin/other at low").click()
    control(playground, "Effort").value = "high"
    assert text(playground, "rl-card").startswith("high standin/other")
    assert "high39" in text(playground, "rl-card")
    assert (len(server.bodies), len(drawn)) == (6, plots)

    assert text(playground, "rl-forecast") == "Run again makes 6 paid calls."
    press(playground, "Run again")
    assert (server.bodies[-1]["seed"], playground.runs["repeat"].tolist()) == (8, [0] * 6 + [1] * 6)
    assert cells(playground)[1].endswith("run 2, 2 of 2 right")


def test_any_two_cells_are_read_side_by_side(model):
    playground = Playground([model(), model("other")])
    control(playground, "Side by side").value = True
    for cell in ("standin/other at high", "standin/plain at off"):
        control(playground, cell).click()
    titles = [text(card).split()[:2] for card in having(playground, "rl-card")]
    assert titles == [["off", "standin/plain"], ["high", "standin/other"]]


def test_a_model_leaves_the_grid_and_the_plot_and_comes_back_for_free(model, server, drawn):
    playground = Playground([model(), model("other")], efforts="low")
    press(playground, "Run")
    control(playground, "Remove standin/plain").click()
    assert (len(cells(playground)), drawn[-1][1]["model"].tolist()) == (1, ["standin/other"])
    control(playground, "Model").value = "standin/plain"
    assert (len(cells(playground)), len(drawn[-1][1]), len(server.bodies)) == (2, 2, 2)


def test_a_typed_answer_regrades_for_free_and_a_typed_system_prompt_is_sent(model, server):
    playground = Playground(model(), efforts="low")
    press(playground, "Run")
    for expected, mark in {"no": "✓", "yes": "✗", "": "no"}.items():
        control(playground, "Expected").value = expected
        assert cells(playground)[0].startswith(mark)
    assert len(server.bodies) == 1
    control(playground, "System").value = "Be brief."
    assert cells(playground) == ["not run"]
    press(playground, "Run")
    assert server.bodies[-1]["messages"][0] == {"role": "system", "content": "Be brief."}


def test_a_judges_calls_are_announced_and_never_made_by_typing(model, server):
    judge = rl.graders.judge(model("echo", ["auto"]))
    playground = Playground(model(), efforts="low", expected="no", grader=judge)
    assert text(playground, "rl-forecast") == "Run makes 1 paid call and 1 call to the judge."
    press(playground, "Run")
    control(playground, "Expected").value = "yes"
    assert (text(playground, "rl-forecast"), len(server.bodies)) == ("Run makes 1 call to the judge.", 2)
    press(playground, "Run")
    assert [body["model"] for body in server.bodies] == ["plain", "echo", "echo"]


@pytest.mark.parametrize("store", [None, "runs.db"])
def test_a_judge_that_was_cut_off_twice_is_not_asked_again(model, hosted, store):
    judge_server, judge = hosted(Said("Let me see", truncated=True).to)
    playground = Playground(model(), efforts="low", expected="no", grader=rl.graders.judge(judge), store=store)
    press(playground, "Run")
    for expected in ("yes", "no"):
        control(playground, "Expected").value = expected
    assert len(judge_server.bodies) == 2
    assert "the judge gave no verdict" in text(playground, "rl-answer")
    assert "1 paid call and 1 call to the judge." in text(playground, "rl-forecast")


def test_a_run_with_tools_is_announced_with_its_most_requests(model):
    def stock(item: str) -> int:
        """Units in stock."""
        return len(item)

    playground = Playground(model(), efforts="low", tools=[stock], max_steps=3)
    assert text(playground, "rl-forecast") == "Run makes 1 paid run of up to 3 requests."
    press(playground, "Run")
    assert "1 request" in text(playground, "rl-steps")


def test_another_prompt_has_its_own_results_and_no_expected_answer(model, drawn):
    playground = Playground(model(), "First?", expected="no")
    press(playground, ONE)
    control(playground, "Prompt").value = "Second?"
    assert "low0" not in text(playground)
    press(playground, ONE)
    assert playground.runs["score"].isna().tolist() == [False, True]
    assert drawn[-1][1]["prompt"].tolist() == ["Second?"]
    control(playground, "Prompt").value = " "
    press(playground, ONE)
    assert "The prompt is empty" in text(playground, "rl-alerts")


def test_text_streams_to_its_own_level_with_estimates_marked_and_stops(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, "Run").click()
    wait_for(lambda: "high19" in text(playground) and "low4" in text(playground) and len(playground.runs))
    control(playground, "Effort").value = "high"
    assert "≈33 tokens ≈$0.0034 estimated" in text(playground, "rl-level-high")
    for level, other in [("high", "low"), ("low", "high")] * 10:
        control(playground, "Effort").value = level
        assert f"{level}0" in text(playground, "rl-card")
        assert f"{other}0" not in text(playground, "rl-card")
    press(playground, "Stop")
    assert playground.runs["reasoning"].str[:4].tolist() == ["", "low0", "high"]


def test_stop_keeps_the_text_and_does_not_call_the_cost_zero(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, ONE).click()
    wait_for(lambda: "low4" in text(playground))
    control(playground, ONE).click()
    press(playground, "Stop")
    assert "stopped" in text(playground, "rl-meter")
    assert "cost unknown" in text(playground, "rl-meter")
    assert "low4" in text(playground, "rl-reasoning")
    assert "Spent an unknown amount" in text(playground, "rl-spent")
    server.flowing.set()
    press(playground, ONE)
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
    press(playground, ONE)
    assert all(each in text(playground, pane) for each in words)
    assert "<b>model" not in markup(playground)


def test_a_retry_is_shown_as_one(model):
    playground = Playground(model("busy"))
    control(playground, ONE).click()
    wait_for(lambda: "retrying" in text(playground) and "Overloaded" in text(playground))
    assert playground.runs.empty
    press(playground, "Stop")


def test_the_cap_covers_all_presses_and_hides_no_result(model, server):
    playground = Playground(model(), max_cost=0.004, max_tokens=15)
    press(playground, ONE)
    press(playground, ONE)
    assert len(server.bodies) == 1
    assert "which has $0.0015 left" in text(playground, "rl-alerts")
    assert (text(playground, "rl-forecast"), text(playground, "rl-forecast-of-one")) == ("", "over the cap")
    assert "low9" in text(playground, "rl-card")
    assert "Spent $0.0025 of $0.004" in text(playground, "rl-spent")


def test_refusals_and_notices_are_shown_in_the_widget(model, server):
    unpriced = Playground(model(price=None), max_cost=1)
    press(unpriced, ONE)
    assert "no price is known" in text(unpriced, "rl-alerts")
    assert (server.bodies, len(unpriced.runs), control(unpriced, "Run").disabled) == ([], 0, False)
    with warnings.catch_warnings(action="error"):
        seeded = Playground(model(), api="messages", seed=1)
        press(seeded, ONE)
    assert "does not take seed" in text(seeded, "rl-asides")


def test_a_small_cap_sets_the_limit_of_each_press(model, server):
    playground = Playground(model(price=(0, 10)), max_cost=0.01)
    press(playground, ONE)
    assert list(playground.runs.status) == ["ok"]
    assert 900 < server.bodies[0]["max_tokens"] <= 1000


def test_stored_answers_appear_at_once_and_a_press_pays_for_what_it_announced(model, server, drawn):
    swept = rl.sweep("Why?", model(), "low", repeats=2, store="runs.db", progress=False)
    playground = Playground(model(), "Why?", ["low", "high"], expected="no", store="runs.db")
    assert cells(playground)[0].endswith("run 2, 2 of 2 right, stored ★ cheapest right")
    assert (text(playground, "rl-spent"), text(playground, "rl-forecast")) == ("Spent $0", "Run makes 1 paid call.")
    assert (len(server.bodies), len(drawn[-1][1])) == (2, 2)
    assert playground.runs["run_id"].tolist() == swept["run_id"].tolist()
    control(playground, "Show").value = 0
    assert "run 1" in text(playground, "rl-meter")
    press(playground, "Run")
    press(playground, "Run again")
    assert len(server.bodies) == len(rl.load("runs.db")) == 5


def test_a_store_is_not_made_before_a_press(model):
    Playground(model(), store="runs.db")
    assert not Path("runs.db").exists()


@pytest.mark.parametrize("setback", ["stopped", "failed"])
def test_a_paid_answer_outlasts_a_later_run_that_gives_none(model, server, setback):
    playground = Playground(model(), efforts="low", expected="no")
    press(playground, "Run")
    if setback == "stopped":
        server.flowing.clear()
        control(playground, "Run again").click()
        wait_for(lambda: "thinking" in text(playground))
        press(playground, "Stop")
    else:
        server.refusals.append((400, {}))
        press(playground, "Run again")
    assert re.fullmatch(f"✓ no .* run 2 {setback} ★ cheapest right", cells(playground)[0])
    assert f"Run 2 {setback}, so this is run 1." in text(playground, "rl-answer")
    assert "low9" in text(playground, "rl-reasoning")


def test_a_corrected_key_is_used_by_the_next_press(monkeypatch, server):
    server.key = "the-right-key"
    monkeypatch.delenv("VENICE_BASE_URL")
    Path(".env").write_text(f"VENICE_BASE_URL={server.url}\nVENICE_API_KEY=a-mistyped-key")
    playground = Playground(rl.Model("plain", "venice", efforts=["auto"]))
    press(playground, "Run")
    assert "Check VENICE_API_KEY. Press Run" in text(playground, "rl-answer")
    Path(".env").write_text(f"VENICE_BASE_URL={server.url}\nVENICE_API_KEY=the-right-key")
    press(playground, "Run")
    assert playground.runs["status"].tolist() == ["error", "ok"]


def test_a_wrong_key_in_a_provider_is_not_said_to_be_cured_by_run(server):
    server.key = "the-right-key"
    playground = Playground(rl.Model("plain", rl.Provider("standin", server.url, api_key="a-mistyped-key")))
    press(playground, "Run")
    assert "make the Playground again" in text(playground, "rl-answer")


def test_a_rate_limit_counts_down(model, server, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    for module in ("job", "trial"):
        monkeypatch.setattr(f"reasonlab.widgets.playground.{module}.time", clock)
    server.refusals.append((429, {"Retry-After": "55"}))
    playground = Playground(model(), efforts="low")
    control(playground, "Run").click()
    wait_for(lambda: "retry in 55 s" in text(playground, "rl-cell"))
    clock.monotonic = lambda: 54
    wait_for(lambda: "retry in 1 s" in text(playground, "rl-cell"))
    press(playground, "Stop")
    assert "It was waiting to try again" in text(playground, "rl-answer")


def test_a_call_that_was_retried_shows_its_attempts(model, server):
    server.refusals += [(429, {"Retry-After": "1"})] * 2
    playground = Playground(model(), efforts="low")
    press(playground, "Run")
    assert re.search(r"3 attempts, waited \d+ s$", cells(playground)[0])
    assert text(playground, "rl-spent").startswith("1 call; 3 attempts")


def test_a_stream_that_is_painted_while_a_toggle_is_handled_does_not_undo_it(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, ONE).click()
    effort, values = control(playground, "Effort"), []
    effort.observe(lambda change: values.append(change.new), "value")
    with effort.hold_trait_notifications():  # the click has come, and its handler has not yet run
        effort.value = "high"
        shown = text(playground, "rl-meter")
        wait_for(lambda: text(playground, "rl-meter") != shown)
    assert values == ["high"]
    assert having(playground, "rl-level-high")
    press(playground, "Stop")


def test_an_answer_that_arrives_does_not_undo_the_choice_of_an_earlier_run(model, server):
    playground = Playground(model(), efforts="low")
    press(playground, "Run")
    press(playground, "Run again")
    show = control(playground, "Show")
    show.label = "run 2"
    server.flowing.clear()
    control(playground, "Run again").click()
    assert show.label == "the latest run"
    show.label = "run 1"
    server.flowing.set()
    finish()
    assert (len(show.options), show.label) == (4, "run 1")
    assert "run 1" in text(playground, "rl-meter")


def test_a_stream_that_is_painted_while_a_model_is_added_does_not_deny_it_its_levels(model, server):
    playground = Playground([model(), model("echo")])
    control(playground, "Remove standin/echo").click()
    server.flowing.clear()
    control(playground, ONE).click()
    seen = []

    def wait_for_a_paint(_):
        shown = text(playground, "rl-meter")
        wait_for(lambda: text(playground, "rl-meter") != shown)
        seen.append(text(playground, "rl-grid"))

    picker = control(playground, "Model")
    picker.observe(wait_for_a_paint, "options")  # the click is half handled
    picker.value = "standin/echo"
    press(playground, "Stop")
    assert "no such level" not in seen[0]
    assert len(cells(playground)) == 6


def test_the_saved_view_holds_the_results_as_text(model):
    playground = Playground(model("echo"), "<script>Why?</script>", "low")
    assert "Nothing had been run" in playground._repr_mimebundle_()["text/html"]
    press(playground, "Run")
    control(playground, "Prompt").value = "Half a new quest"
    saved = playground._repr_mimebundle_()["text/html"]
    assert all(each in saved for each in ("&lt;script&gt;Why?", "low9", "$0.0025", "<img"))
    assert "<script" not in saved


def test_the_toggles_are_the_models_levels_or_say_why_not(model):
    models = [model(), model("fixed", ["auto"]), model("shallow", ["minimal"]), model("new", None)]
    playground = Playground(models)
    assert control(playground, "Effort").options == ("off", "minimal", "low", "high")
    assert len(cells(playground)) == 6
    assert all(why in text(playground, "rl-asides") for why in ("has no effort control", "are not known"))
    narrowed = Playground([models[0], models[2]], efforts=["high", "max"])
    assert control(narrowed, "Effort").options == ("high",)
    assert "Its levels are minimal" in text(narrowed, "rl-asides")
    control(narrowed, "Remove standin/plain").click()
    assert control(narrowed, "Run").disabled
    control(narrowed, "Remove standin/shallow").click()
    assert cells(narrowed) == []


def test_by_default_it_offers_local_models_and_providers_with_keys(monkeypatch, server):
    def providers_offered():
        return {name.split("/")[0] for name in control(Playground(prompt="Why?"), "Model").options[1:]}

    monkeypatch.setenv("VENICE_BASE_URL", server.url)
    assert text(Playground(prompt="Why?"), "rl-model-name") == "local/smollm3-3b"
    assert (providers_offered(), server.paths) == ({"local"}, [])
    monkeypatch.setenv("VENICE_API_KEY", "made-up")
    assert providers_offered() == {"venice", "local"}
    assert not having(Playground(), "rl-recorded")


def test_stop_frees_the_controls_while_a_local_model_loads(monkeypatch, model):
    loaded = threading.Event()
    monkeypatch.setattr("reasonlab.collect.transport.serve", lambda *_, **__: loaded.wait(20))
    monkeypatch.setattr("reasonlab.collect.runner.check_extra", lambda: None)
    playground = Playground(["local/smollm3-3b", model()])
    control(playground, ONE).click()
    wait_for(lambda: "Loading local/smollm3-3b" in text(playground))
    press(playground, "Stop")
    assert "It was not sent" in text(playground)
    control(playground, "standin/plain at low").click()
    press(playground, ONE)
    loaded.set()
    wait_for(lambda: "reasonlab-job" not in [thread.name for thread in threading.enumerate()])
    assert playground.runs["status"].tolist() == ["skipped", "ok"]


def test_in_colab_a_press_returns_when_the_call_ends_and_an_interrupt_stops_it(monkeypatch, model, server):
    monkeypatch.setitem(sys.modules, "google.colab", sys)
    playground = Playground(model())
    control(playground, ONE).click()
    assert playground.runs["status"].tolist() == ["ok"]

    class Clock:
        def sleep(self, _):
            if "interrupt the kernel" in text(playground) and "thinking" in text(playground):
                raise KeyboardInterrupt

    server.flowing.clear()
    monkeypatch.setattr(frame, "time", Clock())
    control(playground, ONE).click()
    assert playground.runs["status"].tolist() == ["ok", "skipped"]


def test_closing_it_stops_its_call(model, server):
    server.flowing.clear()
    playground = Playground(model())
    control(playground, ONE).click()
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
    control(playground, ONE).click()
    wait_for(lambda: "thinking" in text(playground))
    press(playground, "Stop")
    assert 100 < int(re.search(r"([\d,]+) of 10,000 tokens", text(playground))[1].replace(",", "")) < 6000
    server.flowing.set()
    press(playground, ONE)
    assert playground.runs["status"].tolist() == ["skipped", "ok"]


@pytest.mark.parametrize("views", [1, 2], ids=["as opened", "after a reload, which leaves its old view counted"])
def test_calls_stop_when_a_view_leaves_the_page(model, server, views):
    server.flowing.clear()
    playground = Playground(model(), efforts=["low", "high"], concurrency=1)
    playground._view_count = views
    control(playground, "Run").click()
    wait_for(lambda: "low4" in text(playground))
    playground._view_count = views - 1
    finish()
    assert (playground.runs["status"].tolist(), len(server.bodies)) == (["skipped"] * 2, 1)


def test_one_prompt_has_an_expected_answer_for_each_system_prompt(model):
    playground = Playground(model(), "First?", "low", expected="no", system="Say yes or no.")
    press(playground, "Run")
    control(playground, "System").value = "Give a factor."
    assert control(playground, "Expected").value == "no"
    control(playground, "Expected").value = "13"
    press(playground, "Run")
    control(playground, "Earlier prompts").index = 1
    assert control(playground, "Expected").value == "no"
    assert playground.runs["expected"].tolist() == ["no", "13"]
    control(playground, "Prompt").value = "Second?"
    assert control(playground, "Expected").value == ""


def test_a_corrected_answer_stays_with_its_prompt_and_earlier_prompts_are_listed(model):
    playground = Playground(model(), "First?", "low", expected="yes")
    prompt, expected = control(playground, "Prompt"), control(playground, "Expected")
    press(playground, "Run")
    expected.value = "no"
    prompt.value = "Second?"
    assert (expected.value, expected.placeholder) == ("", "cleared: new prompt")
    press(playground, "Run")
    earlier = control(playground, "Earlier prompts")
    earlier.label = "First?"
    assert (prompt.value, expected.value, cells(playground)[0][0]) == ("First?", "no", "✓")
    assert ([label for label, _ in earlier.options[1:]], earlier.index) == (["Second?"], 0)
    prompt.value = "First, reworded?"
    control(playground, 'Keep "no"').click()
    assert expected.value == "no"
    earlier.label = "Second?"
    prompt.value = "Third?"
    assert expected.value == ""  # the kept answer was for a prompt that was left without being run


@pytest.mark.parametrize("given", ["Why?", "Why?\n"])
def test_space_around_a_prompt_does_not_make_it_another(model, given):
    playground = Playground(model(), given, "low", expected="no", system="Be brief.")
    press(playground, "Run")
    control(playground, "Prompt").value = " Why? \n"
    control(playground, "System").value = "Be brief.\n"
    assert cells(playground)[0].startswith("✓ no")
    assert playground.runs["prompt"].tolist() == [given]


def test_typing_past_a_stored_prompt_adds_no_rows(model):
    rl.sweep("Why", model(), "low", store="runs.db", progress=False)
    playground = Playground(model(), "Wh", "low", store="runs.db")
    control(playground, "Prompt").value = "Why"
    assert len(playground.runs) == 1
    control(playground, "Prompt").value = "Why not?"
    assert playground.runs.empty


def test_a_press_that_the_cap_has_no_room_for_is_not_offered_and_the_amount_named_is_enough(model, server):
    playground = Playground(model(), max_cost=0.5, max_tokens=4000)
    press(playground, "Run")
    assert (control(playground, "Run").disabled, len(playground.runs), server.bodies) == (True, 0, [])
    alert = text(playground, "rl-alerts")
    assert alert.endswith("Run this one still fits.")
    enough = Playground(model(), max_cost=float(re.search(r"at least (\d+\.\d+)", alert)[1]), max_tokens=4000)
    press(enough, "Run")
    assert enough.runs["status"].tolist() == ["ok"] * 3


def test_a_reply_that_the_cap_cut_off_says_so():
    assert Snapshot.of({"status": "skipped", "cut_by_cap": True, "reasoning": "So"}, 1).state == "cut off by the cap"


def test_a_model_with_no_key_holds_up_no_other(model, server):
    playground = Playground([rl.Model("plain", "venice", efforts=["low"]), model()], efforts="low")
    announced = "Run makes 1 paid call, and another 1 paid call if venice/plain can run by then."
    assert text(playground, "rl-forecast") == announced
    assert "No key for venice" in text(playground, "rl-alerts")
    press(playground, "Run")
    press(playground, "Run again")
    assert playground.runs[["model", "status"]].values.tolist() == [["standin/plain", "ok"]] * 2


def test_a_cell_with_fewer_runs_is_not_said_to_have_none(model):
    playground = Playground(model(), efforts=["low", "high"])
    press(playground, "Run")
    press(playground, ONE)
    control(playground, "Show").value = 1
    assert cells(playground)[1] == "no run 2"


def test_the_cheapest_right_cell_is_marked_and_follows_the_expected_answer(model):
    playground = Playground([model("echo", price=(1, 1)), model()], "yes", ["low", "high"], expected="no")
    press(playground, "Run")
    assert text(playground, "rl-best") == "Cheapest right: standin/plain at low, $0.0025 in its one run."
    assert ["★" in cell for cell in cells(playground)] == [False, False, True, False]
    control(playground, "Expected").value = "yes"
    assert ["★" in cell for cell in cells(playground)] == [True, False, False, False]
    control(playground, "Expected").value = "maybe"
    assert text(playground, "rl-best") == "No cell is right."


def test_a_cut_stream_is_told_in_words(model):
    playground = Playground(model("severed"), efforts="low", retries=0)
    press(playground, "Run")
    assert "The connection broke and the reply was cut off. Press Run" in text(playground, "rl-answer")
