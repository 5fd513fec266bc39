import json

import pandas as pd
import pytest

from reasonlab.wire.formats import read_request
from reasonlab.wire.logged import request_of
from tests.traffic import logs
from tests.traffic.logs import asked, body, only, pair, read, read_noting, reply, tokens, write

MESSAGE = {
    **{"type": "message", "id": "msg_1", "model": "claude-sonnet-4-5-20250929", "stop_reason": "tool_use"},
    "content": [{"type": "tool_use", "id": "t2", "name": "find_book", "input": {"title": "Emma"}}],
    "usage": dict(input_tokens=100, output_tokens=50, cache_read_input_tokens=700, cache_creation_input_tokens=200),  # noqa: C408
}
RESPONSE = {
    **{"object": "response", "id": "resp_1", "model": "gpt-5-mini", "reasoning": {"effort": "medium"}},
    "output": [{"type": "function_call", "call_id": "t2", "name": "find_book", "arguments": '{"title":"Emma"}'}],
    "usage": {"input_tokens": 1000, "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 30}},
}
FORMAT = {"type": "json_schema", "name": "book", "schema": logs.SCHEMA}
EXCHANGES = {
    "chat": (
        body(logs.SYSTEM, *logs.HISTORY, tools=[logs.TOOL], reasoning_effort="low", top_k=4, stop=["END"]),
        reply(calls=[logs.CALL | {"function": {"name": "find_book", "arguments": '{"title":"Emma"}'}}]),
    ),
    "responses": (
        {"model": "gpt-5-mini", "instructions": "Be kind.", "input": "Emma?", "text": {"format": FORMAT}}
        | {"tools": [{"type": "function", **logs.FUNCTION}], "reasoning": {"effort": "medium"}},
        RESPONSE,
    ),
    "messages": (
        {"model": "claude-sonnet-4-5", "max_tokens": 3000, "thinking": {"type": "enabled", "budget_tokens": 1024}}
        | {"system": [{"type": "text", "text": "Be kind.", "cache_control": {"type": "ephemeral"}}]}
        | {"messages": [logs.QUESTION], "tools": [{"name": "find_book", "input_schema": logs.SCHEMA}]},
        MESSAGE,
    ),
}


@pytest.mark.parametrize("api", EXCHANGES)
def test_a_request_is_what_its_format_reads_and_a_call_to_a_tool_is_the_answer(api):
    request, response = EXCHANGES[api]
    row = only({"request": request, "response": response})
    assert request_of(row) == read_request(api, request)
    assert (row["api"], row["status"], row["input_tokens"]) == (api, "ok", 1000)
    assert json.loads(row["answer"]) == {"name": "find_book", "arguments": {"title": "Emma"}}


def test_anthropics_cache_is_priced_and_its_reasoning_is_unknown():
    row = only({"request": EXCHANGES["messages"][0], "response": MESSAGE})
    assert tokens(row) == (1000, 700, 50, None)
    assert row["cost_usd"] == pytest.approx((100 * 3 + 700 * 0.3 + 200 * 3.75 + 50 * 15) / 1e6)
    assert (row["cost_source"], row["cache_write_price"], row["thinking_budget"]) == ("listed", 3.75, 1024)


def test_counts_as_text_and_the_older_kind_of_call():
    choice = {"message": {"function_call": logs.CALL["function"]}, "finish_reason": "function_call"}
    answer = reply(choices=[choice], usage=logs.usage("1000", "300", "400", "200"))
    row = only({"request": body(functions=[logs.FUNCTION]), "response": answer})
    assert (tokens(row), json.loads(row["answer"])["name"]) == ((1000, 400, 300, 200), "find_book")
    assert request_of(row) == read_request("chat", body(tools=[logs.TOOL]))


def test_a_long_input_has_its_own_price():
    sizes = [1000, 300_000, 5000, 250_000]
    usages = [logs.usage(size, 0, 0, 0) for size in sizes]
    log = read(*({"response": reply(at, model="gemini-2.5-pro", usage=each)} for at, each in enumerate(usages)))
    assert log["input_price"].tolist() == [1.25, 2.5, 1.25, 2.5]


def test_a_call_has_the_price_of_its_day():
    days = ("2025-05-01", "2025-07-01", "2025-05-02")  # o3's price was cut in June
    log = read(*({"response": reply(at, model="o3"), "timestamp": day} for at, day in enumerate(days)))
    assert log["output_price"].tolist() == [40, 8, 40]


def test_the_logs_own_cost_and_times_come_first():
    row = only(pair(cost_usd=2, latency_ms=1500, timestamp="2026-01-02T03:04:05+01:00"))
    assert (row["cost_usd"], row["cost_source"], row["input_price"], row["latency_s"]) == (2, "reported", 0.25, 1.5)
    assert row["started_at"] == pd.Timestamp("2026-01-02T02:04:05Z")


@pytest.mark.parametrize(
    "record",
    [
        {"req": body(), "res": reply()},
        {"input": json.dumps(body()), "output": json.dumps(reply())},
        {"request": {"url": "/v1/chat/completions", "body": body()}, "response": {"status": 200, "body": reply()}},
        body() | {"completion": reply(), "customer": 7},
        {"level": "info", "message": json.dumps(pair(0, body()))},
        pair(0, body())
        | {"response": [reply() | {"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}]},
        pair(0, body()) | {"response": f"data: {json.dumps(reply())}\n\ndata: [DONE]\n\n"},
    ],
    ids=range(7),
)
def test_the_bodies_are_found_under_any_names(record):
    row = only(record)
    assert (row["answer"], tokens(row)) == ("Yes.", (1000, 400, 300, 200))
    assert request_of(row) == read_request("chat", body())


@pytest.mark.parametrize(
    ("fields", "effort", "budget"),
    [
        ({}, "auto", None),
        ({"reasoning": {"effort": "xhigh"}}, "xhigh", None),
        ({"extra_body": {"reasoning_budget_tokens": 192}}, "auto", 192),
        ({"chat_template_kwargs": {"enable_thinking": False}}, "off", None),
    ],
)
def test_efforts_and_budgets(fields, effort, budget):
    row = only(pair(0, body(**fields)))
    assert (row["effort"], row["thinking_budget"]) == (effort, budget)
    assert (request_of(row).effort, request_of(row).thinking_budget, request_of(row).extra_body) == (effort, budget, {})


def test_a_stated_effort_fills_only_what_the_log_left_out():
    records = (pair(0), pair(1, body()), logs.payload(2, model_parameters={}), pair(3, body(thinking_budget=64)))
    assert read(*records)["effort"].isna().tolist() == [False, False, True, False]
    assert read(*records, effort="low")["effort"].tolist() == ["high", "low", "low", "auto"]


def test_a_response_names_the_level_that_was_the_default():
    assert only({"request": {"model": "gpt-5-mini", "input": "Hi"}, "response": RESPONSE})["effort"] == "medium"


@pytest.mark.parametrize(
    ("requested", "served", "more", "model"),
    [
        ("gpt-5-mini", "gpt-5-mini-2025-08-07", {}, "openai/gpt-5-mini"),
        ("quick", "claude-haiku-4-5", {}, "anthropic/claude-haiku-4-5"),
        ("openai/gpt-5", "", {"url": "https://openrouter.ai/api/v1/chat/completions"}, "openrouter/openai/gpt-5"),
        ("prod", "gpt-5", {"url": "https://ours.openai.azure.com/openai"}, "azure/prod"),
        ("openai/gpt-oss-20b", "", {"provider": "groq"}, "groq/openai/gpt-oss-20b"),
        ("qwen3-8b", "qwen3-8b", {"provider": "openai", "base_url": "http://gpu.example:8000/v1"}, "qwen3-8b"),
        ("gpt-oss-20b", "", {}, "gpt-oss-20b"),
    ],
)
def test_models_are_named_by_their_provider_only_where_that_is_known(requested, served, more, model):
    row = only({"request": body(model=requested), "response": reply(model=served), **more})
    assert (row["model"], row["server"]) == (model, None)


def test_open_weights_are_not_taken_for_their_makers_service():
    row = only({"request": body(model="openai/gpt-oss-20b"), "response": reply(model="")})
    assert row["provider"] is None
    assert pd.isna(row["cost_usd"])


def test_a_failure_counts_with_the_model_that_was_asked_for():
    log = read(
        pair(), {"request": body(), "response": {"error": {"message": "Slow down"}}}, {"request": body(), "status": 503}
    )
    assert log["status"].tolist() == ["ok", "error", "error"]
    assert log["model"].nunique() == 1
    assert log["cost_usd"].isna().tolist() == [False, True, True]


def test_a_server_that_repeats_its_ids_loses_no_call():
    records = [pair(0, body({"role": "user", "content": word})) for word in ("a", "b", "c", "b")]
    log = read(*records)
    assert log["prompt"].tolist() == ["a", "b", "c"]
    assert log["task"].is_unique


def test_routes_by_path_and_by_function():
    records = (pair(0, meta=json.dumps({"app.area": ["loans", "fines"]})), pair(1))
    assert read(*records, route="meta.app.area.1")["route"].tolist() == ["fines", "unknown"]
    assert read(*records, route=lambda record: record["response"]["id"][-1])["route"].tolist() == ["0", "1"]


@pytest.mark.parametrize(
    ("request_body", "reason"),
    [
        (body(*logs.HISTORY), "tool definitions not logged"),
        (body(logs.HISTORY[2], tools=[logs.TOOL]), "messages not logged"),
        (
            body(tools=[{"type": "mcp", "server_url": "https://tools.example"}]),
            "would use an MCP server or data source",
        ),
        (
            {"model": "gpt-5", "input": "And then?", "previous_response_id": "r"},
            "history or prompt kept by the provider",
        ),
        (body({"role": "user", "content": [{"type": "file", "file": {"file_id": "f"}}]}), "image or file not logged"),
        (body({"role": "system", "content": "[REDACTED]"}, logs.QUESTION), "redacted"),
        (body(response_format={"type": "json_schema", "json_schema": {"name": "book"}}), "schema not logged"),
        (body({"role": "narrator", "content": "Once"}), "messages in an unknown form"),
    ],
)
def test_a_request_that_is_not_whole_counts_but_is_withheld(request_body, reason):
    record = pair(0, request_body)
    assert asked(record) is None
    assert only(record)["unreplayable"] == reason
    assert only(record)["cost_usd"] > 0


def batch_input(custom_id, text):
    return {"custom_id": custom_id, "url": "/v1/chat/completions", "body": body({"role": "user", "content": text})}


def batch_output(custom_id, number):
    return {
        "id": f"b{number}",
        "custom_id": custom_id,
        "response": {"status_code": 200, "body": reply(number, str(number))},
    }


def test_a_batch_is_joined_in_any_order_and_costs_half():
    write(*(batch_input(name, name) for name in "abcd"), name="batch/requests.jsonl")
    write(batch_output("b", 2), batch_output("a", 1), name="batch/answers.jsonl")
    write({"id": "b3", "custom_id": "c", "response": None, "error": {"message": "Expired"}}, name="batch/errors.jsonl")
    log = read_noting("batch")[0].set_index("prompt").sort_index()
    assert log["status"].tolist() == ["ok", "ok", "error", "skipped"]
    assert log["answer"].tolist() == ["1", "2", "", ""]
    assert log["request"].notna().all()
    assert log["cost_usd"]["a"] == pytest.approx(only(pair())["cost_usd"] / 2)
    assert (log["service_tier"]["a"], log["output_price"]["a"]) == ("batch", 1)


def test_batches_that_use_the_same_ids_are_told_apart_by_their_names():
    for number, day in enumerate(("monday", "friday")):
        write(batch_input("request-1", day), name=f"batch/{day}.input.jsonl")
        write(batch_output("request-1", number), name=f"batch/{day}.output.jsonl")
    log = read_noting("batch")[0]
    assert dict(zip(log["prompt"], log["answer"], strict=True)) == {"monday": "0", "friday": "1"}


def test_batches_that_cannot_be_told_apart_are_not_joined():
    for number, name in enumerate("xy"):
        write(batch_input("request-1", name), name=f"batch/{name}.jsonl")
        write(batch_output("request-1", number), name=f"batch/{number}.jsonl")
    log, notice = read_noting("batch")
    assert log["request"].isna().tolist() == [True, True]
    assert "Several batches" in notice


def test_a_failed_call_to_openrouter_is_billed_with_the_others():
    request = logs.body(model="anthropic/claude-sonnet-4.5", provider={"order": ["anthropic"]})
    replies = (logs.reply(id="gen-1"), {"error": {"message": "Overloaded"}})
    log = logs.read(*({"request": request, "response": each} for each in replies))
    assert log["model"].tolist() == ["openrouter/anthropic/claude-sonnet-4.5"] * 2


def test_reasoning_that_a_gateway_counted_above_the_output_is_not_added_to_it():
    row = only({"response": reply(usage=logs.usage(1000, 300, 0, 310) | {"total_tokens": 1300})})
    assert (tokens(row), row["tokens_source"]) == ((1000, 0, 300, 300), "estimated")
