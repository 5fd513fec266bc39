"""Repricing at list prices. gpt-5 is $1.25 in and $10 out, per million tokens."""

import json

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.repricing import reprice
from tests.analysis.tables import setting, table
from tests.standins.replies import Said
from tests.standins.server import json_response
from tests.standins.tools import calling

GPT = "openai/gpt-5"


def logged(model):
    return setting("low", model, input_tokens=[2000], output_tokens=100, cost_usd=9.0)


def forgotten(runs):
    return reprice(runs, {runs["model"][0]: rl.Price(0, 0)})


def test_each_model_gets_its_list_price_and_the_others_are_named(notices):
    runs = reprice(table(logged(GPT), logged("homemade"), logged("local/smollm3-3b")))
    assert runs["cost_usd"].tolist() == pytest.approx([0.0035, 9, 9])
    assert (runs["cost_source"][0], runs["output_price"][0]) == ("listed", 10)
    assert "No list price is known for homemade and local/smollm3-3b" in notices()


def test_a_model_can_take_the_list_price_of_another():
    assert reprice(logged("homemade"), {"homemade": GPT})["cost_usd"][0] == pytest.approx(0.0035)


@pytest.mark.parametrize("prices", [None, {"homemade": "local/smollm3-3b"}])
def test_it_refuses_where_there_is_no_list_price(prices):
    with pytest.raises(rl.InputError, match="No list price is known"):
        reprice(logged("homemade"), prices)


@pytest.mark.parametrize(
    ("model", "usage"),
    [
        (
            "claude-haiku-4-5",
            {"cache_creation_input_tokens": 900, "cache_creation": {"ephemeral_1h_input_tokens": 400}},
        ),
        ("claude-opus-4-8", {"inference_geo": "us", "speed": "fast", "cache_read_input_tokens": 900}),
        ("claude-sonnet-4-5", {"input_tokens": 300_000}),
    ],
)
def test_a_run_at_its_own_list_price_has_its_own_cost(built_in, model, usage):
    usage = {"input_tokens": 1000, "output_tokens": 10} | usage
    body = {"content": [{"type": "text", "text": "7"}], "stop_reason": "end_turn", "usage": usage}
    built_in("anthropic", lambda _: json_response(body), {"data": [{"id": model}]})
    runs = rl.sweep("q", f"anthropic/{model}", "low")
    pd.testing.assert_frame_equal(reprice(forgotten(runs)), runs)


def test_a_run_keeps_the_tier_that_served_it(built_in):
    built_in("openai", Said(extra={"service_tier": "flex"}).to)
    runs = rl.sweep("q", GPT, "low", api="chat")
    assert reprice(forgotten(runs))["output_price"][0] == 5


def test_short_steps_do_not_add_up_to_a_long_input(hosted):
    def look_up() -> str:
        return "7"

    runs = rl.sweep("q", hosted(calling(("look_up", {})))[1], "low", tools=[look_up])
    steps = [step | {"input_tokens": 150_000, "output_tokens": 0} for step in json.loads(runs["transcript"][0])]
    runs = runs.assign(input_tokens=300_000, output_tokens=0, transcript=json.dumps(steps))
    assert reprice(runs, {runs["model"][0]: "anthropic/claude-sonnet-4-5"})["cost_usd"][0] == pytest.approx(0.3 * 3)
