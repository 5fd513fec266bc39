"""Azure, Bedrock, LiteLLM's proxy, and the hosts of open models."""

import json

import pytest

import reasonlab as rl
from reasonlab.catalog.lookup import look_up
from tests.standins.replies import Said

pytestmark = pytest.mark.usefixtures("notices")
FIREWORKS = "fireworks/accounts/fireworks/models"


def request(model, effort, **options):
    return json.loads(rl.plan("q", model, effort, **options).request[0])


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("mistral/mistral-small-latest", "off", {"reasoning_effort": "none"}),
        ("together/openai/gpt-oss-120b", "low", {"reasoning_effort": "low"}),
        ("together/zai-org/GLM-5.1", "off", {"reasoning": {"enabled": False}}),
        ("together/deepseek-ai/DeepSeek-V3.1", "auto", {"reasoning": {"enabled": True}}),
        (f"{FIREWORKS}/glm-4p7", "off", {"reasoning_effort": "none"}),
        (f"{FIREWORKS}/deepseek-v3p1", "auto", {"reasoning_effort": True}),
        (rl.Model("m", "fireworks", efforts={"low": 500}), "low", {"reasoning_effort": 500}),
        ("cerebras/gpt-oss-120b", "high", {"reasoning_effort": "high", "reasoning_format": "parsed"}),
        ("litellm/any", "high", {"reasoning_effort": "high"}),
        ("bedrock/openai.gpt-5.6-sol", "max", {"reasoning": {"effort": "max", "summary": "auto"}}),
        ("bedrock/us.anthropic.claude-sonnet-5-5-v1:0", "off", {"thinking": {"type": "between_tools"}}),
    ],
)
def test_each_gets_its_own_spelling(model, effort, sent):
    assert json.loads(rl.plan("q", model, effort).effort_sent[0]) == sent


def test_mistral_is_sent_only_fields_that_it_has():
    body = request("mistral/mistral-small-latest", "high", seed=5, max_tokens=9)
    assert set(body) == {"model", "messages", "stream", "reasoning_effort", "random_seed", "max_tokens"}
    assert body["random_seed"] == 5


def test_a_provider_under_a_built_in_name_takes_only_what_that_provider_does(hosted):
    _, model = hosted(name="mistral", efforts={"low": 64})
    with pytest.raises(rl.InputError, match="mistral takes no thinking budgets"):
        request(model, "low")


@pytest.mark.parametrize("serves", ["gpt-5.2", "openai/gpt-5.2"])
def test_an_azure_deployment_gets_the_levels_and_price_of_what_it_serves(serve, monkeypatch, notices, serves):
    server = serve()
    monkeypatch.delenv("AZURE_BASE_URL")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "an-azure-key")
    runs = rl.sweep("q", rl.Model("prod", "azure", serves=serves))
    assert list(runs.effort) == ["off", "low", "medium", "high", "xhigh"]
    assert (set(runs.cost_source), notices()) == ({"listed"}, "")
    sent = server.requests[0]
    assert (sent.path, sent.body["model"], sent.headers["api-key"]) == ("/openai/v1/responses", "prod", "an-azure-key")
    assert "authorization" not in sent.headers


@pytest.mark.parametrize("key", [lambda: "eyJ.a.token", "eyJ.a.token"])
def test_an_entra_token_is_a_bearer(serve, key):
    server = serve()
    rl.sweep("q", rl.Model("prod", rl.Provider("azure", server.url, api_key=key), serves="o3"), "low")
    assert server.requests[0].headers["authorization"] == "Bearer eyJ.a.token"
    assert "api-key" not in server.requests[0].headers


def test_a_deployments_name_hints_at_its_levels_and_never_gives_a_price(built_in, notices):
    built_in("azure")
    runs = rl.sweep("q", ["azure/gpt-5.2", "azure/prod"])
    assert list(runs.groupby("model").size()) == [5, 1]
    assert runs.cost_usd.isna().all()
    assert "assumed from its name" in notices()
    with pytest.raises(rl.InputError, match="no price is known"):
        rl.sweep("q", "azure/gpt-5.2", max_cost=1)


@pytest.mark.parametrize(("name", "variable"), [("azure", "AZURE_OPENAI_ENDPOINT"), ("bedrock", "AWS_REGION")])
def test_without_an_address_it_plans_and_refuses_to_call(monkeypatch, name, variable):
    monkeypatch.delenv(f"{name.upper()}_BASE_URL")
    monkeypatch.setenv(f"{name.upper()}_API_KEY", "some-key")
    assert list(rl.plan("q", f"{name}/m", "low").status) == ["planned"]
    with pytest.raises(rl.InputError, match=f"No address for {name}.*{variable}"):
        rl.sweep("q", f"{name}/m", "low")


def test_bedrocks_address_comes_from_the_region(monkeypatch):
    monkeypatch.delenv("BEDROCK_BASE_URL")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    (profile,) = look_up("bedrock/openai.gpt-5.5")
    assert profile.provider.base_url == "https://bedrock-mantle.eu-west-1.api.aws/openai/v1"


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("openai.gpt-5.5", "/openai/v1/responses"),
        ("openai.gpt-oss-120b", "/v1/responses"),
        ("anthropic.claude-opus-5-5", "/anthropic/v1/messages"),
        ("zai.glm-5", "/v1/chat/completions"),
    ],
)
def test_bedrock_calls_each_model_in_its_makers_format(serve, monkeypatch, model, path):
    server = serve()
    monkeypatch.setenv("BEDROCK_BASE_URL", server.url.removesuffix("/v1"))
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "a-bedrock-key")
    assert rl.sweep("q", f"bedrock/{model}", "low").status[0] == "ok"
    (sent,) = server.requests
    assert (sent.path, sent.body["model"], sent.headers["authorization"]) == (path, model, "Bearer a-bedrock-key")


@pytest.mark.parametrize(
    ("header", "extra", "cost"),
    [("4.1e-05", None, 4.1e-05), ("0.0", None, None), ("None", None, None), ("nan", None, None), ("9", {"cost": 2}, 2)],
)
def test_a_litellm_proxys_cost_header_is_a_reported_cost(built_in, header, extra, cost):
    def respond(request):
        response = Said(extra=extra).to(request)
        response.headers["x-litellm-response-cost"] = header
        return response

    server = built_in("litellm", respond)
    runs = rl.sweep("q", "litellm/team", "low", stream=False)
    assert runs[["cost_usd", "cost_source"]].dropna().to_numpy().tolist() == ([[cost, "reported"]] if cost else [])
    assert server.requests[0].headers["x-litellm-include-cost-in-streaming-usage"] == "true"


def test_a_gateway_has_the_served_models_levels_in_its_own_spelling(built_in):
    built_in("litellm")
    runs = rl.sweep("q", rl.Model("team", "litellm", serves="anthropic/claude-opus-4-6"))
    assert [json.loads(each)["reasoning_effort"] for each in runs.effort_sent] == [
        "none",
        "low",
        "medium",
        "high",
        "max",
    ]
    assert set(runs.cost_source) == {"listed"}
    with pytest.raises(rl.InputError, match=r"Did you mean 'openai/gpt-5\.2'"):
        rl.Model("team", "litellm", serves="gpt-5.2")
