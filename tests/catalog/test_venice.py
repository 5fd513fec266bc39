"""Each rule of Venice's reasoning guide."""

import json

import pytest

import reasonlab as rl
from tests.standins.replies import Said
from tests.standins.venice import GUIDE, listed

pytestmark = pytest.mark.usefixtures("notices")
TAKES_EFFORT = {"supportsReasoning": True, "supportsReasoningEffort": True}


@pytest.mark.parametrize("model", GUIDE)
def test_offline_each_model_runs_at_exactly_the_guides_levels(venice, notices, model):
    efforts, can_stop = GUIDE[model]
    runs = rl.sweep("q", f"venice/{model}")
    assert list(runs.effort) == ["off"] * can_stop + ([level for level in efforts if level != "none"] or ["auto"])
    assert set(runs.status) == {"ok"}
    assert runs.reasoning_tokens.is_unique
    assert "bundled catalogue" in notices()


@pytest.mark.parametrize(
    ("model", "level"),
    [
        ("openai-gpt-52", "max"),
        ("claude-opus-4-6", "xhigh"),
        ("gemini-3-pro-preview", "medium"),
        ("claude-opus-4-6", "off"),
    ],
)
def test_a_level_that_a_model_lacks_is_never_remapped(venice, model, level):
    runs = rl.sweep("q", f"venice/{model}", level)
    assert (list(runs.effort), list(runs.status)) == ([level], ["unsupported"])
    assert not venice.requests


def test_grok_is_sent_no_effort_field(venice):
    assert list(rl.sweep("q", "venice/grok-41-fast", ["low", "high"]).effort) == ["auto"]
    assert not {"reasoning", "reasoning_effort"} & set(venice.bodies[0])


def test_off_is_the_toggle_sent_alone(venice):
    (row,) = rl.sweep("q", "venice/openai-gpt-52-codex", "none").itertuples()
    assert json.loads(row.effort_sent) == {"reasoning": {"enabled": False}}
    assert "reasoning_effort" not in venice.bodies[0]
    assert (row.reasoning_tokens, row.reasoning_kind) == (0, "none")


@pytest.mark.parametrize("stream", [True, False])
def test_the_encrypted_placeholder_is_hidden_not_text(venice, stream):
    (row,) = rl.sweep("q", "venice/claude-opus-4-6", "high", stream=stream).itertuples()
    assert (row.reasoning, row.reasoning_kind, row.reasoning_tokens) == ("", "hidden", 90)


def test_the_limit_counts_reasoning(venice):
    (row,) = rl.sweep("q", "venice/minimax-m25", "high", max_tokens=50).itertuples()
    assert venice.bodies[0]["max_completion_tokens"] == 50
    assert (row.status, row.answer, row.output_tokens, row.answer_tokens) == ("truncated", "", 50, 0)


def test_the_guides_token_breakdown(venice):
    venice.respond = Said(reasoning="think " * 100, reasoning_tokens=169, answer_tokens=332, input_tokens=13).to
    (row,) = rl.sweep("q", "venice/kimi-k2-5", "low").itertuples()
    assert (row.input_tokens, row.output_tokens, row.reasoning_tokens, row.answer_tokens) == (13, 501, 169, 332)


def test_venices_own_system_prompt_is_off_unless_asked_for(venice):
    wanted = {"venice_parameters": {"include_venice_system_prompt": True}}
    counts = [rl.sweep("q", "venice/kimi-k2-5", "low", extra_body=extra).input_tokens[0] for extra in (None, wanted)]
    assert counts == [20, 1520]


def test_the_listing_wins_over_the_catalogue_and_the_user_over_both(venice):
    venice.listing = {
        "data": [
            listed("openai-gpt-52", reasoningEffortOptions=["none", "minimal", "high"], **TAKES_EFFORT),
            listed("claude-opus-4-6", supportsReasoning=True, supportsReasoningEffort=False),
            listed("e2ee-glm-5-1", supportsReasoning=True, supportsReasoningEffort=False),
            listed("minimax-m25", **TAKES_EFFORT),
            listed("plain-chat", supportsReasoning=False),
            {"id": "odd", "model_spec": 7},
        ]
    }
    assert list(rl.list_models("venice").efforts) == [
        ["off", "minimal", "high"],
        ["auto"],
        ["off", "auto"],
        ["low", "medium", "high"],
        ["auto"],
        None,
    ]
    assert venice.listings[0].path == "/v1/models?type=text"
    assert list(rl.plan("q", rl.Model("claude-opus-4-6", "venice", efforts=["max"])).effort) == ["max"]


def test_the_listed_limit_is_enforced_before_any_call(venice):
    venice.listing = {"data": [listed("kimi-k2-5", limit=4096, **TAKES_EFFORT)]}
    assert rl.list_models("venice").output_limit[0] == 4096
    with pytest.raises(rl.InputError, match="allows 4,096"):
        rl.sweep("q", "venice/kimi-k2-5", max_tokens=5000)


@pytest.mark.parametrize(
    ("price", "extra", "cost", "source"),
    [
        (None, None, (400 * 2 + 600 * 0.5 + 12 * 10) / 1e6, "listed"),
        (None, {"cost": {"usd": 0.01, "diem": 0.02}}, 0.03, "reported"),
        (rl.Price(1, 1), {"cost": {"usd": 0.01, "diem": 0}}, 1012 / 1e6, "assumed"),
    ],
)
def test_cost_is_the_users_else_the_replys_else_the_listings(venice, price, extra, cost, source):
    venice.listing = {"data": [listed("kimi-k2-5", usd=(2, 10, 0.5), **TAKES_EFFORT)]}
    venice.respond = Said(input_tokens=1000, cached_tokens=600, extra=extra).to
    (row,) = rl.sweep("q", rl.Model("kimi-k2-5", "venice", price=price), "low").itertuples()
    assert (row.cost_usd, row.cost_source) == (pytest.approx(cost), source)


def test_a_long_input_reprices_the_whole_call(venice):
    extended = {"context_token_threshold": 500, "input": {"usd": 4}, "output": {"usd": 30}}
    venice.listing = {"data": [listed("kimi-k2-5", pricing={"extended": extended}, **TAKES_EFFORT)]}
    venice.respond = lambda request: Said(input_tokens=int(request.prompt)).to(request)
    costs = rl.sweep(["500", "501"], "venice/kimi-k2-5", "low").cost_usd
    assert list(costs) == pytest.approx([(500 * 2 + 12 * 10) / 1e6, (501 * 4 + 12 * 30) / 1e6])


def test_a_resold_model_does_not_get_its_makers_price(venice):
    assert rl.sweep("q", "venice/claude-opus-4-6", "low").cost_usd.isna().all()


def test_gpt_models_are_not_sent_the_seed_that_they_refuse(venice, notices):
    runs = rl.sweep("q", ["venice/openai-gpt-52", "venice/kimi-k2-5"], "low", seed=7)
    assert set(runs.status) == {"ok"}
    assert list(runs.options) == ["{}", '{"seed": 7}']
    assert "does not take seed" in notices()


def test_a_validation_error_gives_its_real_reason(venice):
    assert "top_z: Unrecognized key" in rl.sweep("q", "venice/kimi-k2-5", "low", extra_body={"top_z": 1}).error[0]
