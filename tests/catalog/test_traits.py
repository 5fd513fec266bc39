"""What holds for a model apart from its levels: limits, budgets, sampling and the id that it is priced by."""

import json

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN, bundled_ids
from reasonlab.catalog.lookup import look_up

pytestmark = pytest.mark.usefixtures("notices")
FIREWORKS = "fireworks/accounts/fireworks/models"


def body(model, effort, **options):
    return json.loads(rl.plan("q", model, effort, **options).request[0])


def with_budget(name):
    provider, _, model_id = name.partition("/")
    return rl.plan("q", rl.Model(model_id, provider, efforts={"low": 2048})).iloc[0]


@pytest.mark.parametrize(
    ("model", "effort", "limit"),
    [
        ("together/openai/gpt-oss-120b", "high", 65536),
        ("together/moonshotai/Kimi-K3", "max", 128000),
        ("together/someone/unheard-of", "auto", 65536),
        (f"{FIREWORKS}/kimi-k3", "max", 131072),
        (f"{FIREWORKS}/qwen3-8b", "low", 40960),
        ("mistral/zai-glm-5-3", "high", 65536),
        (rl.Model("zai-glm-6", "mistral", efforts=["high"]), "high", 65536),
        ("mistral/mistral-large-4", "high", None),
        ("deepseek/deepseek-flash", "off", 131072),
        ("deepseek/deepseek-flash", "max", 393216),
    ],
)
def test_a_provider_that_would_cut_replies_short_is_sent_a_roomy_limit(model, effort, limit):
    assert body(model, effort).get("max_tokens") == limit
    assert body(model, effort, max_tokens=300)["max_tokens"] == 300


def test_together_is_told_to_lower_a_limit_that_does_not_fit():
    assert body("together/someone/small", "auto")["context_length_exceeded_behavior"] == "truncate"


@pytest.mark.parametrize(
    ("model", "limit", "most"),
    [
        ("xai/grok-4.7", None, 500_000),
        ("xai/grok-4.3", None, 1_000_000),
        ("shannon/Kimi-K3-3BIT-REAP", None, 262_144),
        ("openai/gpt-5.2-2025-12-11", 128_000, 128_000),
        ("openai/ft:gpt-4.1-2025-04-14:acme::a1", 32_768, 32_768),
        ("anthropic/claude-haiku-4-5", 64_000, 64_000),
        ("bedrock/anthropic.claude-opus-5-5", 128_000, 128_000),
        ("mistral/mistral-large-4", None, 1_048_576),
        ("anthropic/claude-opus-7", None, None),
        (rl.Model("prod", "azure", serves="gpt-5.2"), 128_000, 128_000),
    ],
)
def test_the_most_that_a_reply_can_have(model, limit, most):
    (profile,) = look_up(model)
    assert (profile.output_limit, profile.most_output) == (limit, most)


def test_a_limit_does_not_bound_grok_wherever_it_is_served(built_in):
    row = {"id": "x-ai/grok-9", "context_length": 2_000_000, "top_provider": {"max_completion_tokens": 30_000}}
    built_in("openrouter", listing={"data": [row]})
    profiles = look_up(["openrouter/x-ai/grok-9", rl.Model("team", "litellm", serves="xai/grok-4.7")])
    assert [(each.limit_bounds_reasoning, each.most_output) for each in profiles] == [
        (False, 2_000_000),
        (False, 500_000),
    ]


def test_every_bundled_model_that_no_limit_bounds_has_a_maximum():
    profiles = look_up([f"{name}/{each}" for name in BUILT_IN if name != "local" for each in bundled_ids(name)])
    unbounded = [each for each in profiles if not each.limit_bounds_reasoning]
    assert unbounded
    assert [each.name for each in unbounded if not each.most_output] == []


@pytest.mark.parametrize(
    "name",
    [
        "anthropic/claude-opus-4-7",
        "anthropic/claude-sonnet-5-6",
        "anthropic/claude-haiku-6",
        "bedrock/anthropic.claude-opus-4-8",
        "gemini/gemma-4-31b-it",
        *(f"{FIREWORKS}/{each}" for each in ("gpt-oss-120b", "minimax-m2p5", "glm-4p7", "deepseek-v3p2")),
    ],
)
def test_a_budget_is_not_sent_to_a_model_that_refuses_or_ignores_it(name):
    row = with_budget(name)
    assert (row.status, "takes no thinking budget" in row.error) == ("unsupported", True)


@pytest.mark.parametrize(
    "name", ["anthropic/claude-haiku-4-5-20251001", "anthropic/claude-opus-4-6", f"{FIREWORKS}/qwen3-8b"]
)
def test_a_budget_is_sent_to_a_model_that_takes_it(name):
    assert "2048" in with_budget(name).effort_sent


@pytest.mark.parametrize(("is_taken", "status"), [(True, "planned"), (False, "unsupported")])
def test_the_listings_say_which_models_take_a_budget(built_in, is_taken, status):
    can = {"thinking": {"types": {"enabled": {"supported": is_taken}}}, "effort": {"low": {"supported": True}}}
    claudes = ["claude-opus-4-6", "claude-opus-9"]
    built_in("anthropic", listing={"data": [{"id": each, "capabilities": can} for each in claudes]})
    built_in("openrouter", listing={"data": [{"id": "a/b", "reasoning": {"supports_max_tokens": is_taken}}]})
    names = ["openrouter/a/b", *(f"anthropic/{each}" for each in claudes)]
    assert [with_budget(name).status for name in names] == [status] * 3


def test_a_sweep_runs_the_levels_that_need_no_budget(built_in):
    server = built_in("anthropic")
    runs = rl.sweep("q", rl.Model("claude-sonnet-5-5", "anthropic", efforts={"off": 0, "low": 2048}))
    assert list(runs.status) == ["ok", "unsupported"]
    assert [each.body["thinking"] for each in server.requests] == [{"type": "between_tools"}]


@pytest.mark.parametrize(
    ("model", "levels"),
    [
        ("anthropic/claude-sonnet-5-6", "low medium high xhigh max"),
        ("bedrock/anthropic.claude-sonnet-5-6", "low medium high xhigh max"),
        ("cerebras/qwen-3.8-27b", "off low medium high"),
        ("gemini/gemma-4-31b-it", "minimal high"),
    ],
)
def test_levels(model, levels):
    assert list(rl.plan("q", model).effort) == levels.split()


@pytest.mark.parametrize(
    ("model", "effort", "api", "is_sent"),
    [
        ("gemini/gemini-3.8-flash", "high", None, False),
        ("gemini/gemini-4-neon", "low", None, False),
        ("gemini/gemini-3.1-pro-preview", "high", None, True),
        ("deepseek/deepseek-v4-pro", "high", "chat", False),
        ("deepseek/deepseek-v4-pro", "auto", "responses", False),
        ("deepseek/deepseek-v4-pro", "off", "chat", True),
        ("openrouter/a/fixed", "auto", None, False),
        ("openrouter/a/free", "auto", None, True),
    ],
)
def test_a_temperature_is_recorded_only_where_it_does_something(built_in, notices, model, effort, api, is_sent):
    rows = [
        {"id": "a/fixed", "supported_parameters": ["reasoning"]},
        {"id": "a/free", "supported_parameters": ["reasoning", "temperature"]},
    ]
    built_in("openrouter", listing={"data": rows})
    row = rl.plan("q", model, effort, temperature=0, api=api).iloc[0]
    assert ("temperature" in row.request, "temperature" in row.options) == (is_sent, is_sent)
    assert ("does not take temperature" in notices()) != is_sent


@pytest.mark.parametrize(
    ("alias", "model"), [("mistral-large-latest", "mistral-large-4"), ("magistral-small-latest", "mistral-small-2603")]
)
def test_an_alias_costs_what_the_model_behind_it_does(built_in, alias, model):
    built_in("mistral")
    runs = rl.sweep("q", [f"mistral/{alias}", f"mistral/{model}"], "high")
    assert runs.cost_usd[0] == runs.cost_usd[1] > 0
