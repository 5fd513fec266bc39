import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.widgets import Playground
from reasonlab.widgets.playground.place import Place
from reasonlab.widgets.playground.verdict import verdict_of
from tests.widgets.driving import control, having, text

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.fixture
def runs():
    columns = ["task", "prompt", "effort", "repeat", "reasoning", "answer", "score", "cost_usd"]
    rows = [
        ("a", "Easy?", "low", 0, "plainly", "1", 1, 0.01),
        ("b", "<b>Hard?", "low", 0, "a lucky guess", "2", 1, 0.01),
        ("b", "<b>Hard?", "low", 1, "a poor guess", "3", 0, 0.01),
        ("b", "<b>Hard?", "high", 0, "with care", "2", 1, 0.05),
    ]
    return pd.DataFrame(rows, columns=columns).assign(model="m", output_tokens=[1, 2, 3, 4])


def test_it_opens_where_the_levels_differ_and_toggling_shows_the_recorded_text(runs):
    playground = Playground(runs)
    assert text(playground, "rl-question") == "<b>Hard?"
    assert text(playground, "rl-best") == "Cheapest right: m at high, $0.05 in its one run."
    assert "with care" in text(playground, "rl-reasoning")
    control(playground, "Effort").value = "low"
    assert "a poor guess" in text(playground, "rl-reasoning")
    assert "run 2, 1 of 2 right, recorded" in text(playground, "rl-meter")
    control(playground, "Show").value = 0
    assert "a lucky guess" in text(playground, "rl-reasoning")
    control(playground, "Prompt").value = "a"
    assert "plainly" in text(playground, "rl-reasoning")
    assert len(having(playground, "rl-cell")) == 1
    assert playground.runs is runs


def test_a_logged_call_of_unknown_effort_can_be_plotted(runs, drawn):
    Playground(runs.head(1).assign(variant="logged", effort=None))
    ((_, plotted, _),) = drawn
    assert rl.summarize(plotted)["cost_usd"].tolist() == [0.01]


def test_of_too_many_prompts_some_are_listed_and_any_can_be_asked_for(runs, monkeypatch):
    monkeypatch.setattr("reasonlab.widgets.playground.recorded.MOST_TASKS", 2)
    playground = Playground(runs.assign(task=list("abcd")), "d")
    assert [task for _, task in control(playground, "Prompt").options] == ["a", "b", "d"]
    assert "3 of 4 prompts" in text(playground)


def test_the_saved_view_says_that_it_is_recorded(runs):
    saved = Playground(runs, "Easy?")._repr_mimebundle_()["text/html"]
    assert all(each in saved for each in ("Recorded runs", "plainly", "cheapest right"))


@pytest.mark.parametrize(("arguments", "words"), [({"prompt": "New?"}, "no task or"), ({"seed": 1}, "'seed' does not")])
def test_what_needs_a_call_is_refused(runs, arguments, words):
    with pytest.raises(rl.InputError, match=words):
        Playground(runs, **arguments)


def test_with_no_key_and_no_weights_it_opens_on_an_example_and_states_the_download(monkeypatch):
    monkeypatch.setattr("reasonlab.collect.runner.check_extra", lambda: None)
    playground = Playground()
    assert "Recorded" in text(playground, "rl-recorded")
    assert "1.9 GB" in text(playground, "rl-offer")
    question = text(playground, "rl-question")
    control(playground, "Use the live model").click()
    assert question == f"{control(playground, 'Prompt').value} Expected: {control(playground, 'Expected').value}"
    assert text(playground, "rl-forecast").startswith("Run makes 4 free self-hosted calls. local/smollm3-3b first")
    assert "1.9 GB" in text(playground, "rl-forecast")
    assert playground.runs.empty


@pytest.mark.parametrize("is_installed", [True, False])
def test_the_offer_names_the_extra_only_if_it_is_missing(monkeypatch, is_installed):
    monkeypatch.setattr("reasonlab.local.weights.find_spec", lambda _: is_installed)
    assert ("[local]" in text(Playground(), "rl-offer")) != is_installed


def test_an_unknown_cost_is_not_taken_for_the_lowest():
    priced, unpriced = Place("priced", "low"), Place("unpriced", "low")
    answers = {unpriced: [{"score": 1, "latency_s": 1}], priced: [{"score": 1, "latency_s": 2, "cost_usd": 3}]}
    assert verdict_of(answers).place == priced
    assert verdict_of(answers).sentence.endswith("This leaves out 1 right cell with no price.")
    assert verdict_of({unpriced: answers[unpriced]}).badge == "fastest right"


def test_a_logged_time_is_not_set_against_a_replayed_one_and_agreement_is_not_called_checked(runs):
    replay = runs.tail(2).assign(
        replay_role=["replay", "logged"], variant=["", "logged"], repeat=0, latency_s=[9, 1], cost_usd=None
    )
    playground = Playground(replay.assign(score=1, reviewed_by="agreement"))
    assert text(playground, "rl-best").startswith("Shortest right: m at low, 3 tokens")
    assert "nobody checked" in text(playground, "rl-best")
    assert ["timed in production" in text(cell) for cell in having(playground, "rl-cell")] == [False, True]


def test_the_prompt_is_that_of_the_chosen_cell(runs):
    playground = Playground(runs.assign(prompt=runs["prompt"] + " " + runs["effort"]))
    assert text(playground, "rl-question") == "<b>Hard? high"
    control(playground, "Effort").value = "low"
    assert text(playground, "rl-question") == "<b>Hard? low"


def test_a_cell_shows_its_answer_and_counts_the_calls_that_failed_after_it(runs):
    playground = Playground(runs.assign(status=["ok", "ok", "error", "ok"], score=[1, 1, None, 1]), "b")
    assert "a lucky guess" in text(playground, "rl-reasoning")
    assert "1 unanswered" in text(playground, "rl-meter")


def test_a_cheapest_cell_that_is_recorded_as_free_is_doubted(runs):
    free = runs.assign(cost_usd=[0, 0.01, 0.01, 0])
    assert "may be a free trial" in text(Playground(free), "rl-best")
    assert "may be a free trial" not in text(Playground(free.assign(cost_source="assumed")), "rl-best")


def test_a_lone_level_is_named_in_its_row_beside_models_that_have_none(runs):
    playground = Playground(runs.tail(2).assign(model=["one", "two"], effort=["auto", "high"]))
    names = sorted(text(each).replace(" ", "") for each in having(playground, "rl-model-name"))
    assert names == ["oneauto", "twohigh"]
