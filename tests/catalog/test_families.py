"""Models that came out after the catalogue."""

import pytest

import reasonlab as rl

pytestmark = pytest.mark.usefixtures("notices")


@pytest.mark.parametrize(
    ("model", "relative"),
    [
        ("anthropic/claude-opus-5-7", "claude-opus-5-6"),
        ("anthropic/claude-sonnet-6-20270301", "claude-sonnet-5-6"),
        ("anthropic/claude-opus-4-9", "claude-opus-4-8"),
        ("gemini/gemini-flash-latest", "gemini-3.8-flash"),
        ("gemini/gemini-3.10-flash-preview-01-15", "gemini-3.8-flash"),
        ("gemini/gemini-pro-latest", "gemini-3.1-pro-preview"),
        ("openai/gpt-5.7-mini", "gpt-5.6"),
        ("openai/gpt-5.6-pro", "gpt-5.5-pro"),
        ("openai/gpt-6.3-luna", "gpt-6-luna"),
        ("openai/ft:o4-mini-2025-04-16:acme::a1b2", "o4-mini"),
        ("xai/grok-5", "grok-4.7"),
        ("groq/qwen/qwen3.9-72b", "qwen/qwen3.8-27b"),
        ("fireworks/accounts/fireworks/models/kimi-k3p2", "accounts/fireworks/models/kimi-k3p1-pro"),
    ],
)
def test_an_unknown_member_takes_its_nearest_relatives_levels(notices, model, relative):
    planned = rl.plan("q", model)
    assert f"are assumed from {relative}." in notices()
    known = rl.plan("q", f"{model.partition('/')[0]}/{relative}")
    assert len(known) > 1
    assert planned[["effort", "effort_sent"]].equals(known[["effort", "effort_sent"]])


@pytest.mark.parametrize(
    ("model", "deepest"), [("gpt-5.4-mini", "xhigh"), ("gpt-5.4-nano", "xhigh"), ("gpt-5.6", "max")]
)
def test_a_model_in_the_catalogue_needs_no_assumption(notices, model, deepest):
    levels = list(rl.plan("q", f"openai/{model}").effort)
    assert (levels[0], levels[-1], notices()) == ("off", deepest, "")


@pytest.mark.parametrize(
    "model",
    ["anthropic/claude-3-5-haiku", "gemini/gemini-2.0-flash", "gemini/gemini-3.8-flash-tts", "xai/grok-4.20-0309"],
)
def test_an_older_model_or_one_with_another_job_has_no_relative(notices, model):
    assert list(rl.plan("q", model).effort) == ["auto"]
    assert "are not known" in notices()


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5-9", "gemini/gemini-3.8-flash-nano"])
def test_a_relatives_price_is_never_taken(built_in, model):
    built_in(model.partition("/")[0])
    runs = rl.sweep("q", model)
    assert (set(runs.status), runs.cost_usd.isna().all()) == ({"ok"}, True)


def test_a_level_that_the_relative_lacks_is_tried_when_named():
    assert list(rl.plan("q", "anthropic/claude-opus-5-7", ["off", "low"]).status) == ["planned", "planned"]


def test_the_listing_and_the_user_win_over_a_relative(built_in, notices):
    capabilities = {"effort": {"low": {"supported": True}}, "thinking": {"types": {"disabled": {"supported": False}}}}
    built_in("anthropic", listing={"data": [{"id": "claude-haiku-4-9", "capabilities": capabilities}]})
    planned = rl.plan("q", ["anthropic/claude-haiku-4-9", rl.Model("gpt-5.9", "openai", efforts=["high"])])
    assert (list(planned.effort), notices()) == (["low", "high"], "")
    assert "budget_tokens" not in planned.request[0]


def test_a_model_with_one_level_runs_as_auto_or_at_that_level():
    assert list(rl.plan("q", "openai/gpt-5-pro").effort) == ["auto"]
    assert list(rl.plan("q", "openai/gpt-5-pro", ["low", "high"]).status) == ["unsupported", "planned"]


def test_a_slip_is_still_refused():
    with pytest.raises(rl.InputError, match="Did you mean 'claude-sonnet-5-5'"):
        rl.plan("q", "anthropic/claude-sonet-5-5")
