"""What a logged request is sent as."""

import json

import pytest

import reasonlab as rl
from tests.replaying.logs import call, log_of, of_role
from tests.standins.replies import Said, level_of
from tests.standins.tools import Calls

pytestmark = pytest.mark.usefixtures("notices")

TOOL = {"type": "function", "function": {"name": "find", "description": "", "parameters": {"type": "object"}}}
PICTURE = {"type": "image_url", "image_url": {"url": "https://pictures.invalid/a.png"}}
FOUND = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
HISTORY = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": [{"type": "text", "text": "Whose?"}, PICTURE]},
    {"role": "assistant", "content": "Looking.", "tool_calls": [FOUND]},
    {"role": "tool", "tool_call_id": "c1", "content": "Ada's"},
]


def by_level(server):
    return {level_of(request): request.body for request in server.requests}


def test_the_request_goes_as_it_was_and_the_next_step_is_the_answer(built_in):
    server = built_in("openai", lambda request: Calls([("find", {"who": "Ada"})]).to(request))
    schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    fields = {"messages": HISTORY, "tools": [TOOL], "tool_choice": "required", "parallel_tool_calls": False, "seed": 7}
    fields["response_format"] = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema, "strict": True}}
    runs = rl.replay(log_of([call(0, **fields)]), efforts="low", control=0)
    (body,) = server.bodies
    assert {name: body[name] for name in fields} == fields
    assert json.loads(of_role(runs, "replay")["answer"].item()) == {"name": "find", "arguments": {"who": "Ada"}}


def test_no_address_or_unknown_field_of_the_log_is_sent_on(built_in, closed_url, notices):
    server = built_in("openai")
    rl.replay(log_of([call(0, api_base=closed_url, fallbacks=["other"], user="u1")]), efforts="low")
    assert not any({"api_base", "fallbacks", "user"} & body.keys() for body in server.bodies)


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"type": "mcp", "server_label": "x"}]},
        {"web_search_options": {"search_context_size": "low"}},
        {"n": 3},
    ],
)
def test_a_call_that_would_run_a_tool_or_had_several_answers_is_stood_in_for(built_in, fields):
    server = built_in("openai")
    runs = rl.replay(log_of([call(0), call(1, **fields)]), efforts="low", control=0)
    assert [request.prompt for request in server.requests] == ["claims 0"]
    assert of_role(runs, "logged")["monthly_calls"].item() == pytest.approx(2)


def test_a_logged_limit_is_kept_only_where_the_model_reasons_no_longer(built_in):
    server = built_in("openai")
    rl.replay(log_of([call(0, reasoning_effort="medium", max_completion_tokens=500)]), efforts=["low", "high"])
    limits = {level: body.get("max_completion_tokens") for level, body in by_level(server).items()}
    assert limits == {"low": 500, "medium": 500, "high": None}


def test_the_options_of_a_model_that_did_not_reason_do_not_fail_one_that_does(built_in, hosted):
    logged_at, (server, _) = built_in("openai"), hosted()
    claude = rl.Model("claude-next", rl.Provider("gateway", server.url), efforts=["low"])
    fields = {"temperature": 0.2, "top_p": 0.5, "stop": ["\n"], "max_tokens": 20}
    rl.replay(log_of([call(0, said=Said(), model="gpt-4o", reasoning_effort=None, **fields)]), claude)
    assert not fields.keys() & server.bodies[0].keys()
    (control,) = logged_at.bodies
    assert [control[name] for name in ("temperature", "top_p", "stop", "max_completion_tokens")] == list(
        fields.values()
    )


def test_a_signature_goes_back_only_to_its_model_and_the_control_has_the_logged_budget(built_in):
    server = built_in("anthropic")
    step = [
        {"type": "thinking", "thinking": "Hm.", "signature": "sealed"},
        {"type": "tool_use", "id": "c1", "name": "find", "input": {}},
    ]
    turns = [{"role": "user", "content": "Whose?"}, {"role": "assistant", "content": step}]
    turns.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Ada's"}]})
    fields = {
        "model": "claude-sonnet-4-5",
        "messages": turns,
        "tools": [{"name": "find", "input_schema": {"type": "object"}}],
    }
    log = log_of([call(0, api="messages", thinking={"type": "enabled", "budget_tokens": 3000}, **fields)])
    runs = rl.replay(log, "anthropic/claude-haiku-4-5", "high")
    bodies = {body["model"]: body for body in server.bodies}
    assert "sealed" not in json.dumps(bodies["claude-haiku-4-5"])
    assert "sealed" in json.dumps(bodies["claude-sonnet-4-5"])
    assert bodies["claude-sonnet-4-5"]["thinking"]["budget_tokens"] == 3000
    assert bodies["claude-haiku-4-5"]["max_tokens"] > bodies["claude-haiku-4-5"]["thinking"]["budget_tokens"]
    assert of_role(runs, "control")[["effort", "thinking_budget"]].to_numpy().tolist() == [["auto", 3000]]


def test_the_users_options_change_the_replays_and_not_the_control(built_in):
    server = built_in("openai")
    runs = rl.replay(log_of([call(0)]), efforts="high", variants={"terse": {"system": "Be brief."}})
    assert runs["variant"].tolist() == ["logged", "terse", "control"]
    assert sorted(len(body["messages"]) for body in server.bodies) == [1, 2]
