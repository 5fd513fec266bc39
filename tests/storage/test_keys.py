"""The store finds a run by its key, so a changed key makes users pay again."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import ENTRIES
from reasonlab.storage.opening import open_store
from tests.standins.replies import Said
from tests.storage import format_1_work as work
from tests.tasks.test_conversations import DECLARED, HISTORIES, PARAMETERS

pytestmark = pytest.mark.usefixtures("notices")
PIXEL = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
TASKS = [
    {"prompt": "plain"},
    {"prompt": HISTORIES["messages"], "tools": [DECLARED["chat"]], "response_format": PARAMETERS, "system": "Count."},
    {"prompt": "pictured", "attachments": [PIXEL]},
]
# Never regenerate these. A change to what a key holds needs a new store format.
KEYS = ["e2ca02993f40dc86", "36237abd233b2eba", "a2edbdb38bef71d3"]


def test_the_keys_of_format_2_stay_as_they_are(serve, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", serve().url.removesuffix("/v1"))
    rl.sweep(TASKS, replace(work.MODEL, efforts={"low": 64}), store="runs.db", concurrency=1, **work.SHAPED)
    with closing(sqlite3.connect("runs.db")) as db:
        assert [key[:16] for (key,) in db.execute("SELECT key FROM calls ORDER BY id")] == KEYS


def test_a_stored_request_reads_back_whole_and_without_secrets(hosted):
    server, model = hosted()
    runs = rl.sweep(TASKS, model, "low", store="runs.db", extra_body={"api_key": "sk-123456"}, concurrency=1)
    with closing(open_store("runs.db")) as store:
        requests = [store.request(run_id) for run_id in runs.run_id]
    assert [len(each.messages) for each in requests] == [1, 4, 1]
    assert (requests[1].tools[0].parameters, requests[1].schema.json_schema) == (PARAMETERS, PARAMETERS)
    assert (requests[0].effort, server.bodies[0]["api_key"]) == ("low", "sk-123456")
    assert b"sk-123456" not in Path("runs.db").read_bytes()


@pytest.mark.parametrize(
    "fix",
    [
        {"limit": "max_output_tokens"},
        {"body": {"store": False}},
        {"rejects": ["temperature"]},
        {"asks_for_usage": False},
    ],
)
def test_a_fix_to_a_providers_format_costs_nothing(built_in, monkeypatch, fix):
    server = built_in("vllm")
    first = rl.sweep("q", "vllm/m", "low", store="runs.db", **work.SHAPED)
    monkeypatch.setitem(ENTRIES["vllm"], "chat", ENTRIES["vllm"]["chat"] | fix)
    again = rl.sweep("q", "vllm/m", "low", store="runs.db", **work.SHAPED)
    assert (again.run_id[0], len(server.requests)) == (first.run_id[0], 1)


def test_a_fix_to_the_effort_fields_makes_another_measurement(built_in, monkeypatch, notices):
    server = built_in("vllm")
    rl.sweep("q", "vllm/m", "low", store="runs.db")
    monkeypatch.setitem(ENTRIES["vllm"], "chat", ENTRIES["vllm"]["chat"] | {"level": {"thinking_level": "$level"}})
    for _ in range(2):
        rl.sweep("q", "vllm/m", "low", store="runs.db")
    assert (len(server.requests), notices().count("other effort fields")) == (2, 1)


def test_changing_what_a_deployment_serves_makes_other_runs(built_in):
    server = built_in("azure")
    for serves in ("gpt-5.2", "gpt-5.4", "gpt-5.2"):
        rl.sweep("q", rl.Model("prod", "azure", serves=serves), "low", store="runs.db")
    assert (len(server.requests), list(rl.summarize(rl.load("runs.db")).n)) == (2, [1, 1])


@pytest.mark.parametrize(
    ("judge", "lowest"),
    [("openai/gpt-5.4-mini", "none"), ("openai/gpt-5.2-pro", "medium"), ("anthropic/claude-opus-5-6", "low")],
)
def test_a_judge_runs_at_its_models_lowest_level(built_in, hosted, judge, lowest):
    server = built_in(judge.partition("/")[0], Said("VERDICT: CORRECT").to)
    rl.sweep("q", hosted()[1], "low", grader=rl.graders.judge(judge))
    assert (server.bodies[0].get("reasoning") or server.bodies[0]["output_config"])["effort"] == lowest
