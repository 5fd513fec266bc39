import json
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN, bundled_ids
from reasonlab.runs.traces import BUDGET_MESSAGE
from tests.standins.replies import Said

pytestmark = pytest.mark.usefixtures("notices")


def request(model, effort, **options):
    return json.loads(rl.plan("q", model, effort, **options).request[0])


def gemini(**config):
    return {"extra_body": {"google": {"thinking_config": {"include_thoughts": True, **config}}}}


def claude(kind, effort=None, **thinking):
    return {"thinking": {"type": kind, **thinking}} | ({"output_config": {"effort": effort}} if effort else {})


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("openai/gpt-5.2", "off", {"reasoning": {"effort": "none"}}),
        ("openai/gpt-6-sol", "max", {"reasoning": {"effort": "max", "summary": "auto"}}),
        ("anthropic/claude-opus-4-8", "xhigh", claude("adaptive", "xhigh", display="summarized")),
        ("anthropic/claude-opus-4-5", "low", claude("enabled", "low", budget_tokens=16384, display="summarized")),
        ("anthropic/claude-haiku-4-5-20251001", "low", claude("enabled", budget_tokens=2048, display="summarized")),
        ("anthropic/claude-sonnet-5", "off", claude("disabled")),
        ("anthropic/claude-sonnet-5-5", "off", claude("between_tools")),
        ("gemini/gemini-2.5-flash-lite", "off", {"reasoning_effort": "none"}),
        ("gemini/gemini-2.5-flash-lite", "high", gemini(thinking_budget=24576)),
        ("gemini/gemini-3.1-pro-preview", "minimal", gemini(thinking_level="low")),
        ("openrouter/a/b", "low", {"reasoning": {"effort": "low"}, "provider": {"require_parameters": True}}),
        ("deepseek/deepseek-flash", "off", {"thinking": {"type": "disabled"}}),
        ("deepseek/deepseek-flash", "xhigh", {"reasoning_effort": "high"}),
        ("xai/grok-4.6", "xhigh", {"reasoning_effort": "xhigh"}),
        ("groq/qwen/qwen3-32b", "off", {"reasoning_effort": "none"}),
        ("ollama/gpt-oss:20b", "minimal", {"reasoning_effort": "low"}),
        ("lmstudio/openai/gpt-oss-20b", "low", {"reasoning": {"effort": "low"}}),
        ("llamacpp/other", "off", {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}),
        ("local/smollm3-3b", "low", {"reasoning_budget_tokens": 64, "reasoning_budget_message": BUDGET_MESSAGE}),
        (rl.Model("m", "vllm", efforts={"low": 99}), "low", {"thinking_token_budget": 99}),
    ],
)
def test_each_provider_gets_its_own_spelling(model, effort, sent):
    (row,) = rl.plan("q", model, effort).itertuples()
    assert json.loads(row.effort_sent) == sent
    assert sent.items() <= json.loads(row.request).items()


@pytest.mark.parametrize(
    ("model", "api", "field"),
    [
        ("openai/gpt-5.2", None, "max_output_tokens"),
        ("openai/gpt-5.2", "chat", "max_completion_tokens"),
        ("ollama/gpt-oss:20b", None, "max_tokens"),
        ("xai/grok-4.5", None, "max_completion_tokens"),
    ],
)
def test_the_limit_goes_in_the_field_that_is_obeyed(model, api, field):
    body = request(model, "low", max_tokens=77, api=api)
    assert [name for name in body if name.startswith("max_")] == [field]


@pytest.mark.parametrize("provider", BUILT_IN)
def test_every_bundled_model_plans_at_all_its_levels(provider):
    listed = rl.list_models(provider)
    assert list(listed.model) == [f"{provider}/{name}" for name in bundled_ids(provider)]
    for row in listed.itertuples():
        planned = rl.plan("q", row.model)
        assert list(planned.effort) == row.efforts
        assert planned.effort_sent.is_unique
        assert "$" not in "".join(planned.request)


def test_users_budgets_reach_any_llama_cpp_server(hosted):
    server, model = hosted(efforts={"off": 0, "low": 128}, name="class")
    rl.sweep("q", model, concurrency=1)
    assert server.bodies[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert server.bodies[1]["reasoning_budget_tokens"] == 128


def test_anthropic_needs_room_above_its_budget_and_takes_no_temperature(notices):
    body = request("anthropic/claude-haiku-4-5", "high", temperature=0.2, system="Be brief.")
    assert body["max_tokens"] > body["thinking"]["budget_tokens"]
    assert (body["system"], "temperature" in body) == ("Be brief.", False)
    assert "does not take temperature" in notices()
    with pytest.raises(rl.InputError, match="below max_tokens"):
        rl.plan("q", "anthropic/claude-haiku-4-5", max_tokens=4000)


def test_anthropics_listing_is_paged_and_read(built_in):
    def can(*names):
        return {name: {"supported": True} for name in names}

    capabilities = {
        "effort": {"supported": True, "xhigh": None, **can("low", "max")},
        "thinking": {"types": can("adaptive", "between_tools")},
    }
    first = {"data": [{"id": "claude-old-20250101", "capabilities": None}], "has_more": True, "last_id": "x"}
    second = {"data": [{"id": "claude-new", "max_tokens": 9000, "capabilities": capabilities}]}
    built_in("anthropic", listing=lambda request: second if "after_id=x" in request.path else first)
    assert list(rl.list_models("anthropic").efforts) == [None, ["off", "low", "max"]]
    body = request("anthropic/claude-new", "off")
    assert (body["thinking"], body["max_tokens"]) == ({"type": "between_tools"}, 9000)
    assert request("anthropic/claude-old", "low")["model"] == "claude-old"


def test_openrouters_listing_gives_levels_and_prices(built_in):
    pricing = {"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000002"}
    rows = [
        {"id": "a/must", "reasoning": {"mandatory": True, "supported_efforts": ["high", "low"]}, "pricing": pricing},
        {"id": "a/any", "reasoning": {"supported_efforts": None}, "pricing": {"prompt": "-1", "completion": "-1"}},
        {"id": "a/plain", "supported_parameters": ["seed"]},
    ]
    built_in("openrouter", listing={"data": rows})
    listed = rl.list_models("openrouter")
    assert [len(levels) for levels in listed.efforts] == [2, 7, 1]
    assert list(listed.loc[0, ["input_price", "output_price", "cached_input_price", "source"]]) == [
        2,
        10,
        0.2,
        "listing",
    ]
    assert listed.input_price[1:].isna().all()
    assert request("openrouter/a/must:nitro", "low")["model"] == "a/must:nitro"


def test_lm_studios_listing_gives_levels(built_in):
    rows = [{"key": "qwen", "capabilities": {"reasoning": {"allowed_options": ["off", "on"]}}}]
    server = built_in("lmstudio", listing={"models": rows})
    assert list(rl.list_models("lmstudio").efforts) == [["off", "auto"]]
    assert server.listings[0].path == "/api/v1/models"


def test_the_price_library_prices_cached_input_apart_and_reasoning_once(built_in):
    built_in("openai", Said(input_tokens=1000, cached_tokens=800, reasoning_tokens=88).to)
    (rates,) = rl.list_models("openai").query("model == 'openai/gpt-5.2'").itertuples()
    (row,) = rl.sweep("q", "openai/gpt-5.2", "low").itertuples()
    assert 0 < rates.cached_input_price < rates.input_price
    expected = (200 * rates.input_price + 800 * rates.cached_input_price + 100 * rates.output_price) / 1e6
    assert (row.cost_usd, row.cost_source) == (pytest.approx(expected), "listed")


@pytest.mark.parametrize(
    ("model", "api", "path"),
    [
        ("openai/gpt-5.2", "chat", ("response_format", "json_schema")),
        ("openai/gpt-5.2", None, ("text", "format")),
        ("anthropic/claude-opus-4-8", None, ("output_config", "format")),
    ],
)
def test_a_schema_is_sent_closed_where_that_is_required(model, api, path):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    body = request(model, "low", schema=schema, api=api)
    assert body[path[0]][path[1]]["schema"] == schema | {"additionalProperties": False}
    assert body[path[0]][path[1]].get("strict", True)
    assert '"low"' in json.dumps(body)


def test_a_schema_takes_a_route_that_honours_it():
    assert rl.plan("q", "deepseek/deepseek-flash", "low", schema={"type": "object"}).api[0] == "responses"
    with pytest.raises(rl.InputError, match="cannot hold an answer to a schema"):
        rl.plan("q", "local/smollm3-3b", schema={"type": "object"}, api="messages")


def test_an_unknown_model_runs_as_auto_until_levels_are_named(built_in, notices):
    built_in("openai")
    assert list(rl.sweep("q", "openai/nova").effort) == ["auto"]
    assert "are not known" in notices()
    assert list(rl.sweep("q", "openai/nova", ["low", "max"]).status) == ["ok", "ok"]


def test_keys_come_from_dotenv_and_the_environment_wins(built_in, monkeypatch):
    server = built_in("groq", key="from-the-environment")
    Path(".env").write_text(f"GROQ_API_KEY='from-the-file'\r\nGROQ_BASE_URL={server.url}/file", "utf-8-sig")
    rl.sweep("q", "groq/openai/gpt-oss-20b", "low")
    monkeypatch.delenv("GROQ_BASE_URL")
    rl.sweep("q", "groq/openai/gpt-oss-20b", "low")
    assert [each.headers["authorization"] for each in server.requests] == [
        "Bearer from-the-environment",
        "Bearer from-the-file",
    ]


def test_a_provider_of_the_users_own_never_borrows_a_key(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key")
    server = serve()
    rl.sweep("q", rl.Model("gpt-5.2", rl.Provider("openai", server.url)), "low")
    assert "authorization" not in server.requests[0].headers


def test_planning_for_a_provider_that_is_not_set_up_stays_off_the_network(monkeypatch):
    monkeypatch.delenv("VENICE_BASE_URL")
    monkeypatch.setattr("httpx.get", lambda *_, **__: pytest.fail("a listing was fetched"))
    assert len(rl.plan("q", "venice/openai-gpt-52")) == 5
