"""A task's messages, tools and schema may be in any of the three formats, and run on any model."""

import json
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said
from tests.standins.server import json_response
from tests.standins.tools import Calls, calling, results_in

PARAMETERS = {"type": "object", "properties": {"item": {"type": "string"}, "shelf": {"type": "number"}}}
STOCK = {"name": "stock", "description": "Units left.", "parameters": PARAMETERS}
DECLARED = {
    "chat": {"type": "function", "function": STOCK},
    "responses": {"type": "function", **STOCK},
    "messages": {"name": "stock", "description": "Units left.", "input_schema": PARAMETERS},
}
ASKED = {"role": "user", "content": "Nuts?"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "stock", "arguments": '{"item": "nut"}'}}
THINKING = {"type": "thinking", "thinking": "Count them.", "signature": "signed"}
SEALED = {"type": "reasoning", "id": "rs_1", "summary": [{"text": "Count them."}], "encrypted_content": "signed"}
USE = {"type": "tool_use", "id": "call_1", "name": "stock", "input": {"item": "nut"}}
HISTORIES = {
    "chat": [
        ASKED,
        {"role": "assistant", "content": None, "reasoning_content": "Count them.", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "7"},
    ],
    "responses": [
        ASKED,
        SEALED,
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", **CALL["function"]},
        {"type": "function_call_output", "call_id": "call_1", "output": "7"},
    ],
    "messages": [
        ASKED,
        {"role": "assistant", "content": [THINKING, USE]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "7"}]},
    ],
}
FROM = pytest.mark.parametrize("source", HISTORIES)
TO = pytest.mark.parametrize("api", HISTORIES)


def planned(prompt, model, effort="high", **options):
    return json.loads(rl.plan([prompt], model, effort, **options).request[0])


@FROM
@TO
def test_a_history_with_a_tool_call_runs_in_any_format(hosted, source, api):
    server, model = hosted(calling(), api=api)
    tasks = pd.DataFrame({"prompt": [HISTORIES[source]], "tools": [[DECLARED[source]]], "expected": "7"})
    (run,) = rl.sweep(tasks, model, "low").itertuples()
    assert (run.status, run.score, results_in(server.requests[0])) == ("ok", 1, ["7"])
    sent = server.bodies[0]
    assert sent["tools"][0].items() >= DECLARED[api].items()
    marks = {"chat": '"tool_calls"', "responses": '"function_call"', "messages": '"tool_use"'}
    assert [name for name, mark in marks.items() if mark in json.dumps(sent)] == [api]
    is_signed = source == api != "chat"
    assert ("signed" in json.dumps(sent), "Count them." in json.dumps(sent)) == (is_signed, is_signed)
    assert ("fc_1" in json.dumps(sent)) == (source == api == "responses")


@FROM
def test_deepseek_gets_the_reasoning_of_an_earlier_call(source):
    assert planned(HISTORIES[source], "deepseek/deepseek-v4-pro")["messages"][1]["reasoning_content"] == "Count them."


def test_gemini_gets_a_calls_signature_or_the_placeholder():
    def signature(call):
        history = [ASKED, {"role": "assistant", "tool_calls": [call]}, HISTORIES["chat"][-1]]
        sent = planned(history, "gemini/gemini-3.8-flash")["messages"][1]["tool_calls"][0]
        return sent["extra_content"]["google"]["thought_signature"]

    assert signature(CALL | {"extra_content": {"google": {"thought_signature": "real"}}}) == "real"
    assert signature(CALL) == "skip_thought_signature_validator"


def test_an_id_that_a_provider_would_refuse_is_changed_in_the_call_and_in_its_result():
    _, call, result = planned(HISTORIES["chat"], "mistral/mistral-small-latest")["messages"]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"]
    assert (len(result["tool_call_id"]), result["tool_call_id"].isalnum()) == (9, True)


@pytest.mark.parametrize(
    ("api", "is_refused", "why"),
    [
        ("chat", lambda body: "Count them." not in body, "reasoning_content is missing in assistant tool call message"),
        ("messages", lambda body: "signed" in body, "Invalid `signature` in `thinking` block"),
    ],
)
def test_what_a_server_says_of_earlier_reasoning_is_learnt(hosted, notices, api, is_refused, why):
    def respond(request):
        return json_response({"error": why}, 400) if is_refused(json.dumps(request.body)) else Said().to(request)

    server, model = hosted(respond, api=api)
    runs = rl.sweep([HISTORIES[api]], model, concurrency=1)
    assert (set(runs.status), len(server.requests)) == ({"ok"}, 3)


@TO
@pytest.mark.parametrize("stream", [True, False])
def test_a_call_to_a_declared_tool_is_the_answer(hosted, api, stream):
    server, model = hosted(Calls([("stock", '{"shelf": 2.0, "item": "nut"}')]).to, api=api)
    wanted = [{"name": "stock", "arguments": {"item": item, "shelf": 2}} for item in ("nut", "bolt")]
    runs = rl.sweep(["a", "b"], model, "low", tools=[DECLARED["chat"]], expected=wanted, stream=stream)
    assert (list(runs.status), list(runs.score), len(server.requests)) == (["ok", "ok"], [1, 0], 2)
    assert json.loads(runs.answer[0]) == wanted[0]


def test_a_function_is_run_until_the_model_calls_a_tool_that_is_only_declared(hosted):
    def look_up():
        return "nut"

    def respond(request):
        results = results_in(request)
        return Calls([("stock", {"item": results[0]})] if results else [("look_up", {})]).to(request)

    (run,) = rl.sweep("q", hosted(respond)[1], "low", tools=[look_up, STOCK]).itertuples()
    assert (run.status, run.steps, json.loads(run.answer)["arguments"]) == ("ok", 2, {"item": "nut"})


def test_calls_agree_by_name_and_arguments_in_any_order():
    def answer(*items):
        return json.dumps([{"name": "stock", "arguments": {"item": item}} for item in items])

    answers = {"low": answer("nut", "pin"), "medium": answer("nut", "nut"), "high": answer("pin", "nut")}
    runs = pd.DataFrame({"task": "t", "model": "m", "effort": list(answers), "answer": list(answers.values())})
    assert list(rl.grade(runs, reference=("m", "high")).score.fillna(-1)) == [1, 0, -1]


@FROM
@pytest.mark.parametrize("file", ["tasks.jsonl", "tasks.csv", "tasks.parquet"])
def test_a_files_closing_call_is_the_expected_answer(hosted, source, file):
    task = {"messages": HISTORIES[source][:-1], "tools": [DECLARED[source]]}
    if file.endswith(".jsonl"):
        Path(file).write_text(json.dumps(task))
    else:
        table = pd.DataFrame([task]).map(json.dumps)
        table.to_csv(file, index=False) if file.endswith(".csv") else table.to_parquet(file)
    server, model = hosted(Calls([("stock", {"item": "nut"})]).to)
    assert list(rl.sweep(rl.read_tasks(file), model, "low").score) == [1]
    assert (server.bodies[0]["messages"], server.bodies[0]["tools"]) == ([ASKED], [DECLARED["chat"]])


def test_parquet_adds_no_nulls_to_a_tasks_tools_or_messages(hosted):
    other = {
        "type": "function",
        "function": STOCK | {"parameters": {"type": "object", "properties": {"x": PARAMETERS}}},
    }
    pd.DataFrame({"prompt": [HISTORIES["chat"]], "tools": [[DECLARED["chat"], other]]}).to_parquet("tasks.parquet")
    body = json.loads(rl.plan(rl.read_tasks("tasks.parquet"), hosted()[1], "low").request[0])
    assert body["tools"] == [DECLARED["chat"], other]
    assert "null" not in json.dumps(body)


@pytest.mark.parametrize(
    ("unit", "file"),
    [
        ({"type": "string", "default": None}, "tasks.jsonl"),
        ({"type": "object", "default": {"name": None}}, "tasks.jsonl"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}, "tasks.parquet"),
    ],
)
def test_a_default_of_null_is_sent(hosted, unit, file):
    parameters = {"type": "object", "properties": {"unit": unit}}
    tools = [DECLARED["chat"], {"type": "function", "function": {"name": "weigh", "parameters": parameters}}]
    table = pd.DataFrame({"prompt": ["a"], "tools": [tools], "response_format": [parameters]})
    table.to_parquet(file) if file.endswith("parquet") else table.to_json(file, orient="records", lines=True)
    body = json.loads(rl.plan(rl.read_tasks(file), hosted()[1], "low").request[0])
    assert body["tools"][1]["function"]["parameters"] == parameters
    assert body["response_format"]["json_schema"]["schema"]["properties"] == {"unit": unit}


@pytest.mark.parametrize("column", ["prompt", "expected", "tools", "notes"])
def test_a_cell_that_contains_itself_is_refused(hosted, column):
    cell = [{"role": "user"}]
    cell[0] |= {"content": cell, "again": cell}
    rows, model = [{"prompt": "a", column: cell}], hosted()[1]
    for attempt in (
        lambda: rl.plan(rows, model, "low"),
        lambda: rl.read_tasks(pd.DataFrame(rows)),
        lambda: rl.plan([cell], model, "low"),
        lambda: rl.plan(["a"], model, "low", expected=[cell]),
    ):
        with pytest.raises(rl.InputError, match="contains itself"):
            attempt()


@pytest.mark.parametrize(("answer", "status"), [('{"note": null}', "ok"), ('{"note": 1}', "invalid")])
def test_a_tasks_schema_can_require_a_null(hosted, notices, answer, status):
    schema = {"type": "object", "properties": {"note": {"const": None, "description": "Always null."}}}
    assert rl.sweep([{"prompt": "a", "response_format": schema}], hosted(Said(answer).to)[1], "low").status[0] == status


@TO
@pytest.mark.parametrize(
    "response_format",
    [
        PARAMETERS,
        {"type": "json_schema", "json_schema": {"name": "answer", "schema": PARAMETERS}},
        json.dumps({"type": "json_schema", "schema": PARAMETERS}),
    ],
)
def test_a_tasks_response_format_is_sent_and_checked(hosted, notices, api, response_format):
    server, model = hosted(Said("[]").to, api=api)
    runs = rl.sweep([{"prompt": "a", "response_format": response_format}, {"prompt": "b"}], model, "low", concurrency=1)
    assert [json.dumps(PARAMETERS) in json.dumps(body) for body in server.bodies] == [True, False]
    assert list(runs.status) == ["invalid", "ok"]


def test_a_tasks_schema_chooses_a_format_that_takes_one():
    assert rl.plan([{"prompt": "q", "response_format": PARAMETERS}], "deepseek/deepseek-flash").api[0] == "responses"


def test_one_question_with_other_tools_is_another_task_and_another_stored_run(hosted):
    server, model = hosted()
    tasks = [{"prompt": "q", "tools": [STOCK | {"name": name}], "tool_choice": "required"} for name in "ab"]
    for some in (tasks[1:], tasks):
        runs = rl.sweep(some, model, "low", store="runs.db")
    assert (runs.task.nunique(), [body["tools"][0]["function"]["name"] for body in server.bodies]) == (2, ["b", "a"])
    assert server.bodies[0]["tool_choice"] == "required"


def test_a_column_of_that_name_with_other_text_is_pointed_out(hosted, notices):
    server, model = hosted()
    runs = rl.sweep([{"prompt": "q", "tools": "hammer, saw"}], model, "low")
    assert ("tools" in server.bodies[0], runs.tools[0]) == (False, "hammer, saw")
    assert "The column 'tools' has text that is not JSON" in notices()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"prompt": [ASKED, {"role": "tool", "content": "7"}]}, "lacks the field 'tool_call_id'"),
        ({"prompt": [ASKED, {"type": "web_search_call"}, ASKED]}, "only api='responses' takes"),
        ({"prompt": "q", "tools": [{"type": "function"}]}, "In task 1: A tool is"),
        ({"prompt": "q", "response_format": {"type": "json_schema"}}, "response_format"),
        ({"prompt": "q", "response_format": {"type": "objekt"}}, "not a valid JSON schema"),
    ],
)
def test_what_cannot_be_sent_is_named_before_any_call(hosted, task, cause):
    server, model = hosted()
    with pytest.raises(rl.InputError, match=cause):
        rl.sweep([task, {"prompt": "fine"}], model)
    assert not server.requests
