"""A reloaded page fetches every open model, and gives up if there are thousands."""

import pytest
from ipywidgets.widgets.widget import _instances

import reasonlab as rl
from tests.collect.test_review import table
from tests.widgets.driving import control, text, wait_for
from tests.widgets.test_playground import finish

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.fixture
def left_open():
    before = set(_instances)
    return lambda: [widget for key, widget in _instances.items() if key not in before]


def test_a_playground_that_is_closed_in_mid_stream_leaves_nothing_open(server, left_open):
    model = rl.Model("plain", rl.Provider("standin", server.url), efforts=["off", "low", "high"])
    playground = rl.Playground(model)
    server.flowing.clear()
    control(playground, "Run").click()
    control(playground, "Effort").value = "high"  # the card of low is kept, off the page
    wait_for(lambda: "high19" in text(playground))
    playground.close()
    finish()
    assert left_open() == []
    assert playground.runs["status"].iloc[-1] == "skipped"


def test_nor_does_one_that_went_from_the_example_to_the_live_model(left_open, monkeypatch):
    monkeypatch.setattr("reasonlab.widgets.playground.widget._has_no_model", lambda: True)
    playground = rl.Playground()
    control(playground, "Use the live model").click()
    assert "Run makes" in text(playground)
    playground.close()
    assert left_open() == []


def test_nor_does_an_explorer_whose_slider_was_replaced(left_open):
    explorer = rl.Explorer(rl.example("riddles").assign(cost_usd=0.01), error_cost=1)
    slider = control(explorer, "Cost of a wrong answer")
    control(explorer, "A wrong answer costs $").value = 1e6
    assert control(explorer, "Cost of a wrong answer") is not slider
    explorer.close()
    assert left_open() == []


def test_nor_do_the_others_and_closing_one_spares_the_rest(left_open):
    reviewer = rl.Reviewer(table(("6", "7", "8")))
    of_reviewer = left_open()
    rl.TraceViewer(rl.example("riddles"), rl.example("riddles_probes")).close()
    assert left_open() == of_reviewer
    reviewer.close()
    assert left_open() == []
