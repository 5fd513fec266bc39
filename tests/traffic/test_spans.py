import json
from base64 import b64encode

import pandas as pd
import pytest

from reasonlab.wire.formats import read_request
from reasonlab.wire.logged import request_of
from tests.traffic import logs
from tests.traffic.logs import asked, body, document, gen_ai, generation, only, read, said, span, tokens

ASKED = [said("user", logs.QUESTION["content"])]
WITH_TOOLS = read_request("chat", body(logs.SYSTEM, *logs.HISTORY, tools=[logs.TOOL]))
ARGUMENTS = {"title": "Dune"}


def test_the_current_conventions():
    history = [
        *ASKED,
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "t1", "name": "find_book", "arguments": ARGUMENTS}],
        },
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "t1", "response": "shelf 4"}]},
    ]
    answer = [{"role": "assistant", "parts": [{"type": "reasoning", "content": "Hm."}, *said("", "Yes.")["parts"]]}]
    attributes = gen_ai(
        input__messages=history,
        output__messages=answer,
        system_instructions=said("", logs.SYSTEM["content"])["parts"],
        tool__definitions=[{"type": "function", **logs.FUNCTION}],
        request__reasoning__level="low",
        usage__cache_read__input_tokens=400,
        usage__reasoning__output_tokens=200,
    )
    row = only(document(span("b", attributes, "a")), document(span("a", name="desk")))
    assert request_of(row) == WITH_TOOLS.replace(effort="low")
    assert (row["answer"], row["reasoning"], row["route"], row["latency_s"]) == ("Yes.", "Hm.", "desk", 2)
    assert tokens(row) == (1000, 400, 300, 200)


def indexed(count, first=0):
    attributes = {"llm.request.type": "chat", "gen_ai.request.model": "o3", "gen_ai.request.reasoning_effort": "[]"}
    for number in reversed(range(first, count)):
        attributes |= {f"gen_ai.prompt.{number}.role": "user", f"gen_ai.prompt.{number}.content": str(number)}
    return attributes | {"gen_ai.usage.prompt_tokens": 9, "gen_ai.usage.completion_tokens": 4}


def test_the_indexed_style_is_in_the_order_of_its_numbers():
    row = only(document(span("a", indexed(12))))
    assert [message.text for message in request_of(row).messages] == [str(number) for number in range(12)]
    assert pd.isna(row["effort"])
    assert (tokens(row), row["route"]) == ((9, None, 4, None), "library")


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (span("a", indexed(5, first=2)), "shortened"),
        (span("a", indexed(5), droppedAttributesCount=3), "shortened"),
        (span("a", gen_ai(input__messages=json.dumps(ASKED)[:30])), "shortened"),
        (span("a", gen_ai()), "messages not logged"),
        (span("a", gen_ai(input__messages=ASKED, output__type="json")), "schema not logged"),
        (
            span("a", gen_ai(input__messages=ASKED, response__finish_reasons=["tool_calls"])),
            "tool definitions not logged",
        ),
        (span("a", gen_ai() | {"openinference.span.kind": "LLM", "input.value": "__REDACTED__"}), "redacted"),
    ],
)
def test_spans_that_lack_a_part_of_the_request(found, reason):
    assert only(document(found))["unreplayable"] == reason


def test_tempo_and_ids_in_base64():
    def in_base64(each):
        ids = {name: b64encode(bytes.fromhex(each[name])).decode() for name in ("traceId", "spanId", "parentSpanId")}
        return each | ids

    failed = span("02" * 8, gen_ai(None, None), "01" * 8, status={"code": "STATUS_CODE_ERROR", "message": "Timed out"})
    tempo = {"batches": [{"instrumentationLibrarySpans": [{"spans": [in_base64(failed)]}]}]}
    row = only([tempo, document(failed, span("01" * 8, name="desk"))])
    assert (row["status"], row["error"], row["route"]) == ("error", "Timed out", "desk")


def test_nested_spans_are_one_call_with_the_innermost_counts():
    outer = span("a", gen_ai(2110, 300, input__messages=ASKED, output__messages=[said("assistant", "Yes.")]))
    middle = span("c", gen_ai(826, 300, usage__reasoning_tokens=200), "b")
    inner = span(
        "d", gen_ai(826, 300) | {"anthropic.thinking.type": "enabled", "anthropic.thinking.budget_tokens": 99}, "c"
    )
    row = only(document(inner), document(middle, span("b", parent="a", name="POST")), document(outer))
    assert (tokens(row), row["answer"], request_of(row).thinking_budget) == ((826, None, 300, 200), "Yes.", 99)


def test_two_tracers_side_by_side_count_once():
    first, second = (span(name, gen_ai(response__id="chatcmpl-of-some-length"), "p") for name in "ab")
    assert len(read(document(first, scope="one"), document(second | {"startTimeUnixNano": "17"}, scope="two"))) == 1


@pytest.mark.parametrize(
    ("scope", "output", "end", "calls"),
    [("sdk", 300, 1, 1), ("sdk", 301, 1, 2), ("sdk", 300, 3, 2), ("chain", 300, 1, 2)],
)
def test_a_span_within_the_time_of_another_tracers_with_its_counts_is_the_same_call(scope, output, end, calls):
    outer = span("a", gen_ai(input__messages=ASKED, usage__reasoning_tokens=200))
    inner = span("b", gen_ai(1000, output, response__id="r1"), endTimeUnixNano=str((logs.START + end) * 10**9))
    log = read(document(outer, scope="chain"), document(inner | {"startTimeUnixNano": logs.START + 0.1}, scope=scope))
    assert (len(log), log["reasoning_tokens"].sum(), log["request"].count()) == (calls, 200, 1)


@pytest.mark.parametrize("kind", [{"gen_ai.operation.name": "invoke_agent"}, {"openinference.span.kind": "AGENT"}, {}])
def test_a_span_that_sums_its_calls_is_not_counted_and_lends_them_nothing(kind):
    steps = [span(name, gen_ai(), "a") for name in "bc"]
    log = read(document(span("a", gen_ai(2000, 600, input__messages=ASKED) | kind), *steps))
    assert log["input_tokens"].tolist() == [1000, 1000]
    assert log["request"].isna().all()


def test_a_retry_is_a_call_of_its_own():
    tries = [span("b", gen_ai(None, None), "a", status={"code": 2}), span("c", gen_ai(), "a")]
    log = read(document(span("a", gen_ai(input__messages=ASKED)), *tries))
    assert log["status"].tolist() == ["error", "ok"]
    assert (log["input_tokens"].sum(), log["request"].notna().all()) == (1000, True)


def test_a_call_inside_another_with_a_reply_of_its_own_counts_too():
    tool = span("b", {"gen_ai.operation.name": "execute_tool"}, "a")
    assert len(read(document(span("a", gen_ai()), tool, span("c", gen_ai(), "b")))) == 2
    assert len(read(document(span("a", gen_ai(response__id="x")), span("c", gen_ai(5, 7, response__id="y"), "a")))) == 2


def test_a_circle_of_parents_loses_no_call():
    assert len(read(document(span("a", gen_ai(), "b"), span("b", gen_ai(), "a")))) >= 1


@pytest.mark.parametrize(
    ("route", "found"),
    [("attributes.app.area", "loans"), ("app.area", "loans"), ("resource.service.name", "library"), ("name", "chat")],
)
def test_a_route_may_be_on_a_parent(route, found):
    spans = (span("b", gen_ai(), "a", name="chat"), span("a", {"app.area": "loans"}))
    assert only(document(*spans), route=route)["route"] == found


def test_messages_as_events():
    events = [
        span("", {"content": "Hi"}, name="gen_ai.user.message"),
        span("", {"message": {"content": "Ho"}}, name="gen_ai.choice"),
    ]
    row = only(document(span("a", gen_ai(), events=events)))
    assert (request_of(row).messages[0].text, row["answer"]) == ("Hi", "Ho")


def langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": fields}


LANGCHAIN = [
    langchain("SystemMessage", content=logs.SYSTEM["content"]),
    langchain("HumanMessage", content=logs.QUESTION["content"]),
    langchain("AIMessage", content="", tool_calls=[{"name": "find_book", "args": ARGUMENTS, "id": "t1"}]),
    langchain("ToolMessage", content="shelf 4", tool_call_id="t1"),
]


def test_openinference_with_langchains_objects():
    attributes = {
        **{"openinference.span.kind": "LLM", "llm.model_name": "o3", "input.value": {"messages": [LANGCHAIN]}},
        "output.value": {"generations": [[{"text": "Yes.", "message": langchain("AIMessage", content="Yes.")}]]},
        "llm.invocation_parameters": {"_type": "openai-chat", "reasoning_effort": "high", "tools": [logs.TOOL]},
        **{"llm.token_count.prompt": 9, "llm.token_count.completion": 4, "llm.cost.total": "0.25"},
    }
    row = only(document(span("a", attributes)))
    assert request_of(row) == WITH_TOOLS.replace(effort="high")
    assert (row["answer"], row["cost_usd"]) == ("Yes.", 0.25)


VERCEL_CALL = {"type": "tool-call", "toolCallId": "t1", "toolName": "find_book", "input": ARGUMENTS}
VERCEL_RESULT = {"type": "tool-result", "toolCallId": "t1", "output": {"type": "text", "value": "shelf 4"}}
GEMINI_SCHEMA = {"type": "OBJECT", "properties": {"title": {"type": "STRING", "enum": None}}}
INPUTS = {
    "a body": json.dumps({"messages": [logs.SYSTEM, *logs.HISTORY], "tools": [logs.TOOL]}),
    "a tool's name as the role": {
        "messages": [logs.SYSTEM, *logs.HISTORY[:2], {"role": "find_book", "content": "shelf 4"}],
        "tools": [logs.TOOL],
    },
    "tools among the messages": [*LANGCHAIN, {"role": "tool", "content": logs.TOOL}],
    "vercel": {
        "system": logs.SYSTEM["content"],
        "messages": [
            logs.QUESTION,
            {"role": "assistant", "content": [VERCEL_CALL]},
            {"role": "tool", "content": [VERCEL_RESULT]},
        ],
        "tools": [json.dumps({"name": "find_book", "description": "Search the shelves.", "inputSchema": logs.SCHEMA})],
    },
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": logs.QUESTION["content"], "inline_data": None}]},
            {"role": "model", "parts": [{"functionCall": {"id": "t1", "name": "find_book", "args": ARGUMENTS}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "find_book", "response": "shelf 4"}}]},
        ],
        "config": {
            "systemInstruction": {"parts": [{"text": logs.SYSTEM["content"]}]},
            "tools": [{"functionDeclarations": [logs.FUNCTION | {"parameters": GEMINI_SCHEMA}]}],
        },
    },
}


@pytest.mark.parametrize("shape", INPUTS)
def test_one_request_in_each_shape_that_langfuse_keeps(shape):
    assert asked(generation(input=INPUTS[shape])) == WITH_TOOLS


def test_gemini_through_vertex():
    config = {"thinking_config": {"thinking_budget": 512}, "max_output_tokens": 900}
    output = {"candidates": [{"content": {"parts": [{"text": "Hm.", "thought": True}, {"text": "Yes."}]}}]}
    model = "projects/ours/locations/eu/publishers/google/models/gemini-2.5-flash"
    row = only(generation(model=model, input={"contents": "Dune?", "config": config}, output=json.dumps(output)))
    assert (row["model"], row["answer"], row["reasoning"]) == ("gemini/gemini-2.5-flash", "Yes.", "Hm.")
    assert (request_of(row).thinking_budget, request_of(row).max_tokens, request_of(row).extra_body) == (512, 900, {})


@pytest.mark.parametrize(
    ("details", "counts"),
    [
        ({"input": 600, "input_cached_tokens": 400, "output": 100, "output_reasoning": 200, "total": 1300}, (400, 200)),
        (
            {"input": 1000, "input_cached_tokens": 400, "output": 300, "output_reasoning": 200, "total": 1300},
            (400, 200),
        ),
        ({"input": "1000", "output": "300", "reasoning_tokens": "200", "total": "1500"}, (None, 200)),
        (
            {"input": 1000, "output": 300, "prompt_details.cache_read": 400, "completion_details.reasoning": 200},
            (400, 200),
        ),
        (
            {"input": 500, "cache_read_input_tokens": 400, "cache_creation_input_tokens": 100, "output": 300},
            (400, None),
        ),
        ({"input": 1000, "output": 100, "total": 1300}, (None, 200)),
        ({"input": 1000, "output": 300, "total": 1300}, (None, None)),
    ],
)
def test_langfuses_counts_are_neither_doubled_nor_dropped(details, counts):
    assert tokens(only(generation(usageDetails=details))) == (1000, counts[0], 300, counts[1])


def test_the_export_of_events():
    fields = {
        "model": None,
        "providedModelName": "gpt-5",
        "startTime": "2026-05-28 20:26:40.000000",
        "traceName": "desk",
    }
    metadata = {"attributes.ai.usage.reasoningTokens": "200", "attributes.gen_ai.response.id": "r1"}
    row = only(generation(**fields, metadata=metadata, costDetails={}, totalCost=0))
    assert (row["task"], row["model"], row["route"], row["cost_source"]) == ("r1", "openai/gpt-5", "desk", "listed")
    assert (row["latency_s"], tokens(row)) == (2, (1000, None, 300, 200))


def test_traces_that_are_named_by_an_id_are_one_route():
    traces = [
        {"id": name, "name": name, "observations": [generation(traceId=name)]}
        for name in ("loan 1041", "loan 1042", "loan 1043", "error 404")
    ]
    assert read({"data": traces})["route"].tolist() == ["loan *"] * 3 + ["error 404"]
    assert read(*traces, route="trace.name")["route"].nunique() == 4


def test_options_that_were_never_sent_are_not_replayed():
    options = {
        "max_tokens": "inf",
        "top_p": "1",
        "seed": "",
        "temperature": "0.2",
        "reasoning_effort": "none",
        "id": "x",
    }
    request = asked(generation(modelParameters=options | {"tool_choice": "auto", "maxRetries": "2"}))
    assert request == read_request("chat", body(temperature=0.2, reasoning_effort="none"))


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("Is Dune on the shelf?", "messages not logged"),  # far fewer tokens than the call had
        ("system: Be kind.\nuser: " + "Dune? " * 900, "messages in an unknown form"),
        ({"messages": ["Message(role='user', content='Dune?')"]}, "messages in an unknown form"),
        ({"question": "Dune?"}, "messages in an unknown form"),
        (
            [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "@@@langfuseMedia:id=1@@@"}}]}],
            "image or file not logged",
        ),
        ("Dune? " * 900, None),
    ],
    ids=range(6),
)
def test_inputs_that_may_not_be_what_was_sent(given, reason):
    assert only(generation(input=given))["unreplayable"] == reason


@pytest.mark.parametrize(
    ("model", "named"),
    [("openai/gpt-5", "openai/gpt-5"), ("gemini/gemini-2.5-pro", "gemini/gemini-2.5-pro"), ("ours-7b", "ours-7b")],
)
def test_googles_agent_kit_may_call_any_model(model, named):
    assert only(document(span("a", gen_ai(provider__name="gcp.vertex.agent", request__model=model))))["model"] == named


def test_the_roles_of_smolagents():
    roles = ("user", "tool-call", "tool-response")
    messages = [{"role": role, "content": [{"type": "text", "text": "Dune"}]} for role in roles]
    request = asked(document(span("a", gen_ai() | {"input.value": {"messages": messages}})))
    assert [message.role for message in request.messages] == ["user", "assistant", "user"]


@pytest.mark.parametrize(("start", "end", "calls"), [("40.02", "41.98", 1), ("50", "52", 2)])
def test_two_generations_with_one_reply_are_one_call_if_they_overlap(start, end, calls):
    times = {"startTime": f"2026-05-28T20:26:{start}Z", "endTime": f"2026-05-28T20:26:{end}Z"}
    assert len(read(generation("a", output=logs.reply()), generation("b", output=logs.reply(), **times))) == calls


def test_litellms_spans():
    attributes = gen_ai(
        output__messages=[{"role": "assistant", "parts": [], "finish_reason": "tool_calls"}],
        completion__0__function_call__name="find_book",
        completion__0__function_call__arguments=ARGUMENTS,
    )
    row = only(document(span("a", attributes | {"metadata.usage_object": str(logs.usage())})))
    assert tokens(row) == (1000, 400, 300, 200)
    assert row["answer"] == only(logs.pair(response=logs.reply(text=None, calls=[logs.CALL])))["answer"]


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ({"parts": [], "finish_reason": "tool_calls"}, "ok"),
        ({}, "ok"),
        ({"content": ""}, "empty"),
        ({"finish_reason": "length"}, "truncated"),
    ],
)
def test_an_answer_that_was_not_logged_is_not_an_empty_one(message, status):
    row = only(document(span("a", gen_ai(output__messages=[{"role": "assistant", **message}]))))
    assert (row["status"], row["answer"]) == (status, "")


def adk_spans(config=None, **usage):
    usage |= {"prompt_token_count": 1000, "cached_content_token_count": 400, "candidates_token_count": 100}
    usage |= {"thoughts_token_count": 200, "total_token_count": 1300}
    reply = {
        "content": {"role": "model", "parts": [{"text": "Yes."}]},
        "finish_reason": "STOP",
        "usage_metadata": usage,
    }
    request = INPUTS["gemini"] | {"config": INPUTS["gemini"]["config"] | (config or {})}
    own = {"gcp.vertex.agent.llm_request": request, "gcp.vertex.agent.llm_response": reply}
    return span("a", gen_ai(1000, 100, operation__name=None) | own), span("b", gen_ai(1000, 100), "a")


def test_googles_agent_kit_has_the_request_and_the_reasoning_on_the_outer_span():
    row = only(document(*adk_spans()))
    assert (request_of(row), row["answer"], tokens(row)) == (WITH_TOOLS, "Yes.", (1000, 400, 300, 200))


def test_what_googles_agent_kit_drops_from_a_request():
    with_image = adk_spans(prompt_tokens_details=[{"modality": "TEXT"}, {"modality": "IMAGE"}])
    assert only(document(*with_image))["unreplayable"] == "image or file not logged"
    assert only(document(*adk_spans({"response_mime_type": "application/json"})))["unreplayable"] == "schema not logged"


def log_records(*events):
    def wrapped(value):
        if isinstance(value, dict):
            return {"kvlistValue": {"values": [{"key": key, "value": wrapped(each)} for key, each in value.items()]}}
        return {"arrayValue": {"values": list(map(wrapped, value))}} if type(value) is list else {"stringValue": value}

    ids = {"traceId": span("a")["traceId"], "spanId": "a"}
    records = [ids | {"eventName": f"gen_ai.{name}", "body": wrapped(fields)} for name, fields in events]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def test_content_in_log_records_of_another_file():
    events = log_records(
        ("system.message", {"content": logs.SYSTEM["content"]}),
        ("user.message", {"content": logs.QUESTION["content"]}),
        ("assistant.message", {"tool_calls": [logs.CALL]}),
        ("tool.message", {"id": "t1", "content": "shelf 4"}),
        ("choice", {"finish_reason": "stop", "message": {"role": "assistant", "content": "Yes."}}),
    )
    attributes = gen_ai(tool__definitions=[logs.TOOL], request__reasoning__level="low")
    files = [logs.write(events, events, name="logs.jsonl"), logs.write(document(span("a", attributes)))]
    (row,) = logs.read_noting(files)[0].to_dict("records")
    assert (request_of(row), row["answer"]) == (WITH_TOOLS.replace(effort="low"), "Yes.")


def test_log_records_as_google_writes_them():
    asking = ("user.message", {"content": {"role": "user", "parts": [{"text": "Well?"}]}})
    answering = ("user.message", {"content": {"role": "model", "parts": [{"text": "No."}]}})
    choice = ("choice", {"content": {"role": "model", "parts": [{"text": "Yes."}]}, "finish_reason": "STOP"})
    row = only(document(span("a", gen_ai())) | log_records(asking, answering, asking, choice))
    assert [message.role for message in request_of(row).messages] == ["user", "assistant", "user"]
    assert row["answer"] == "Yes."


@pytest.mark.parametrize(("fields", "reason"), [({}, "messages not logged"), ({"content": "<elided>"}, "redacted")])
def test_log_records_without_their_content(fields, reason):
    row = only(document(span("a", gen_ai())), log_records(("user.message", fields), ("choice", fields)))
    assert (row["unreplayable"], row["status"], row["answer"]) == (reason, "ok", "")


@pytest.mark.parametrize(
    ("usage", "charged", "source"),
    [
        ({"output": 100, "total": 1300}, {"output": 100}, "listed"),
        ({"output": 100, "output_reasoning": 200}, {"output": 100}, "listed"),
        ({"output": 300, "reasoning_tokens": 200}, {"output": 300, "reasoning_tokens": 200}, "listed"),
        ({"output": 100, "output_reasoning": 200}, {"output": 100, "output_reasoning": 200}, "reported"),
    ],
)
def test_a_cost_that_langfuse_took_from_a_wrong_count_is_worked_out_again(usage, charged, source):
    costs = {"input": 0.001} | {name: count * 1e-5 for name, count in charged.items()}
    record = generation(model="ours-7b", usageDetails={"input": 1000} | usage, costDetails=costs)
    row = only(record | {"providedCostDetails": {}})
    assert (row["cost_usd"], row["cost_source"]) == (pytest.approx(0.004), source)
    assert only(record | {"providedCostDetails": costs})["cost_usd"] == pytest.approx(sum(costs.values()))


def test_the_model_that_a_reply_names_comes_before_langfuses():
    row = only(generation(metadata={"attributes": {"output.value": json.dumps(logs.reply())}}))
    assert row["served_model"] == "gpt-5-mini-2025-08-07"


@pytest.mark.parametrize(
    ("text", "is_cut"),
    [("a" * 2048, True), ("a" + "é" * 1023 + "\ufffd", True), ("a" * 2047, False), ("é" * 2048, False)],
)
def test_what_tempo_cut_at_its_limit_is_neither_a_request_nor_an_answer(text, is_cut):
    found = gen_ai(prompt__0__role="user", prompt__0__content=text, completion__0__content=text)
    exported = document(span("a", found))
    assert only(exported)["answer"] == text
    row = only({"batches": exported["resourceSpans"]})
    assert (request_of(row) is None, row["answer"] == "", row["output_tokens"]) == (is_cut, is_cut, 300)


@pytest.mark.parametrize("name", ["gen_ai.system_instructions", "llm.invocation_parameters"])
def test_a_request_is_not_replayed_with_a_part_of_its_json_cut(name):
    found = gen_ai(input__messages=ASKED) | {name: json.dumps([{"type": "text", "content": "Be brief."}])[:-5]}
    assert only(document(span("a", found)))["unreplayable"] == "shortened"


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        (json.dumps([said("assistant", "Yes.")])[:-8], ""),
        (json.dumps(logs.reply())[:-8], ""),
        ("GenerateContentResponse(\n  sdk_http_response=HttpResponse(headers={'cookie': 'oat'}))", ""),
        ("{'role': 'assistant', 'text': 'Yes.'}", ""),
        ('{"role": "duke", "na', '{"role": "duke", "na'),
        ('{"message": {"to": "Ann"}}', '{"message": {"to": "Ann"}}'),
        ({"index": 0, "message": {"role": "assistant", "content": "Yes."}}, "Yes."),
    ],
    ids=range(7),
)
def test_a_replys_envelope_is_never_its_answer(output, answer):
    row = only(generation(output=output))
    assert (row["answer"], row["status"]) == (answer, "ok")


@pytest.mark.parametrize(
    "output",
    [
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": "Y"}],
            "stop_reason": "max_tokens",
        },
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Y"}]}, "finish_reason": 2}]},
        {"output": {"message": {"role": "assistant", "content": [{"text": "Y"}]}}, "stopReason": "max_tokens"},
    ],
    ids=["anthropic", "vertex", "bedrock"],
)
def test_a_reply_that_reached_its_limit(output):
    row = only(generation(output=output))
    assert (row["answer"], row["status"]) == ("Y", "truncated")


def test_openrouters_own_traces():
    sent = body(reasoning={"effort": "high"}, tools=[logs.TOOL], user="reader-7", session_id="visit-7")
    found = gen_ai(provider__name="deepseek", request__model="deepseek/deepseek-v4", response__id="gen-1-abc")
    found |= gen_ai(provider__name=None, request__model=None, usage__total_cost="0.25")
    found["gen_ai.usage.input_tokens.cache_write"] = 100
    found["gen_ai.prompt"] = {"messages": logs.HISTORY}
    found["gen_ai.completion"] = {"completion": None, "reasoning": "Hm.", "toolCalls": [logs.CALL], "rawRequest": sent}
    row = only(document(span("a", found)))
    assert (row["model"], row["effort"], row["cost_usd"]) == ("openrouter/deepseek/deepseek-v4", "high", 0.25)
    assert (json.loads(row["answer"])["arguments"], row["reasoning"]) == (ARGUMENTS, "Hm.")
    assert (request_of(row).tools, row["cache_write_tokens"]) == (WITH_TOOLS.tools, 100)
    assert "reader-7" not in str(row)


def test_microsofts_frameworks():
    thought = {"type": "Microsoft.Extensions.AI.TextReasoningContent", "content": {"text": "Hm."}}
    earlier = {"role": "assistant", "parts": [thought, {"type": "text", "content": "Yes."}]}
    found = gen_ai(operation__name="chat.completions", provider__name="microsoft.agent_framework")
    found |= {"gen_ai.input.messages": [*ASKED, earlier, *ASKED], "gen_ai.output.messages": [earlier]}
    row = only(document(span("a", found | {"gen_ai.response.finish_reason": "FinishReason.LENGTH"})))
    assert (row["model"], row["status"]) == ("openai/gpt-5-mini", "truncated")
    assert request_of(row).messages[1].reasoning == "Hm."


def test_options_that_litellm_printed_for_langfuse():
    options = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "stop": ["END"]}
    options["response_format"] = {"type": "json_schema", "json_schema": {"name": "book", "schema": logs.SCHEMA}}
    printed = {name: str(value) for name, value in options.items()}
    assert asked(generation(modelParameters=printed)) == read_request("chat", body(**options))


@pytest.mark.parametrize(("total", "output", "reasoning"), [(1300, 300, 300), (1610, 610, 310), (None, 610, 310)])
def test_the_total_shows_whether_more_reasoning_than_output_was_counted_apart(total, output, reasoning):
    row = only(document(span("a", gen_ai(usage__reasoning_tokens=310, usage__total_tokens=total))))
    assert (row["output_tokens"], row["reasoning_tokens"]) == (output, reasoning)
