import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.clock import HANG_S
from tests.standins.replies import obliging, sse
from tests.standins.server import Response, json_response

PROMPTS = [f"q{number}" for number in range(20)]


def test_running_again_pays_nothing_and_gives_the_same_table(hosted):
    server, model = hosted()
    tasks = pd.DataFrame({"prompt": ["a", "b"], "expected": ["no", "007"], "level": [1, 2]})
    first, again = (rl.sweep(tasks, model, store="deep/runs.db", concurrency=1) for _ in range(2))
    assert len(server.requests) == 4
    pd.testing.assert_frame_equal(again, first)
    pd.testing.assert_frame_equal(rl.load("deep/runs.db"), first)
    assert set(rl.plan(tasks, model, store="deep/runs.db").status) == {"stored"}


@pytest.mark.parametrize(
    ("change", "new_calls"),
    [
        ({"prompts": ["b", "a"]}, 1),
        ({"efforts": ["low", "high"]}, 1),
        ({"repeats": 3}, 2),
        ({"expected": "yes", "concurrency": 2, "timeout": 9}, 0),
        *(
            ({name: value}, 1)
            for name, value in {"label": "monday", "system": "s", "temperature": 0, "seed": 1}.items()
        ),
        *(
            ({name: value}, 1)
            for name, value in {"max_tokens": 99, "api": "messages", "extra_body": {"top_p": 1}}.items()
        ),
    ],
)
def test_only_what_is_added_or_changed_is_paid_for(hosted, change, new_calls):
    server, model = hosted()
    arguments = {"prompts": ["a"], "models": model, "efforts": ["low"], "store": "runs.db"}
    rl.sweep(**arguments)
    rl.sweep(**arguments | change)
    assert len(server.requests) == 1 + new_calls == len(rl.load("runs.db"))


def test_another_server_or_budget_is_another_request(hosted):
    (first, model), (second, elsewhere) = hosted(efforts={"low": 10}), hosted(efforts={"low": 10})
    for each in (model, elsewhere, replace(model, efforts={"low": 20})):
        rl.sweep("q", each, store="runs.db")
    assert (len(first.requests), len(second.requests)) == (2, 1)
    stored = rl.load("runs.db")
    assert (list(stored.thinking_budget), list(stored.server)) == ([10, 10, 20], [first.url, second.url, first.url])


def test_a_prompt_edited_under_its_old_id_is_run_again_and_kept_apart(hosted):
    _, model = hosted()
    for prompt in ("old", "new"):
        rl.sweep(pd.DataFrame({"task": ["t"], "prompt": prompt}), model, "low", store="runs.db")
    assert list(rl.load("runs.db").prompt) == ["old", "new"]
    assert list(rl.summarize(rl.load("runs.db")).variant) == ["", "earlier prompt 1"]


def test_reused_rows_take_the_new_expected_answer_and_price(hosted):
    _, model = hosted()
    rl.sweep("q", model, "low", expected="yes", store="runs.db")
    (row,) = rl.sweep("q", replace(model, price=rl.Price(0, 1)), "low", expected="no", store="runs.db").itertuples()
    assert (row.score, row.cost_usd) == (1, pytest.approx(22e-6))
    assert rl.load("runs.db").loc[0, ["expected", "score", "cost_usd"]].tolist() == ["no", 1, 240e-6]


def test_a_failed_call_is_made_again_and_its_cost_is_remembered(hosted, notices):
    paid_failure = Response([sse({"error": "busy", "usage": {"prompt_tokens": 10, "completion_tokens": 5}})])
    server, model = hosted(
        lambda request: {"a": paid_failure, "b": json_response({}, 500)}.get(request.prompt) or obliging(request)
    )
    rl.sweep(["a", "b", "c"], model, "low", store="runs.db", retries=0)
    server.respond = obliging
    runs = rl.sweep(["a", "b", "c"], model, "low", store="runs.db")
    assert len(server.requests) == 5
    assert list(runs.retry_cost_usd) == pytest.approx([60e-6, 0, 0])
    assert list(rl.load("runs.db").status) == ["ok"] * 3


def test_after_kill_9_only_calls_in_flight_are_paid_again(hosted):
    stuck = threading.Barrier(5, timeout=HANG_S)

    def respond(request):
        if 10 <= request.number < 14:
            stuck.wait()
            return Response([600])
        return obliging(request)

    server, model = hosted(respond)
    same_model = f"rl.Model('m', rl.Provider('acme', {server.url!r}))"
    code = f"import reasonlab as rl; rl.sweep({PROMPTS}, {same_model}, 'low', store='runs.db', concurrency=4)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        try:
            stuck.wait()
        finally:
            process.kill()
    assert list(rl.load("runs.db").status) == ["ok"] * 10 + ["skipped"] * 10
    assert set(rl.sweep(PROMPTS, model, "low", store="runs.db").status) == {"ok"}
    assert len(server.requests) == 24
    assert list(rl.load("runs.db").status) == ["ok"] * 20
    assert [each.name for each in Path().glob("*runs.db*")] == ["runs.db"]


def test_several_sweeps_can_share_a_new_store(hosted):
    _, model = hosted()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda label: rl.sweep(PROMPTS, model, label=label, store="runs.db", progress=False), "abc"))
    assert rl.load("runs.db").variant.value_counts().to_dict() == {"a": 40, "b": 40, "c": 40}


def sql(statement):
    with closing(sqlite3.connect("runs.db", isolation_level=None)) as db:
        db.execute(statement)


def garble():
    data = Path("runs.db").read_bytes()
    Path("runs.db").write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: sql("PRAGMA user_version = 3"), "newer"),
        (lambda: sql("PRAGMA application_id = 0"), "not a reasonlab store"),
        (lambda: Path("runs.db").write_text("prompt,expected\n" * 99), "not a reasonlab store"),
        (lambda: Path("runs.db").write_text("x"), "not a reasonlab store"),
        (garble, "corrupt"),
    ],
)
def test_a_foreign_corrupt_or_newer_file_is_refused_untouched(hosted, spoil, message):
    server, model = hosted()
    rl.sweep("q", model, store="runs.db")
    spoil()
    before = Path("runs.db").read_bytes()
    for use in (lambda: rl.sweep("new", model, store="runs.db"), lambda: rl.load("runs.db")):
        with pytest.raises(rl.InputError, match=message):
            use()
    assert (Path("runs.db").read_bytes(), len(server.requests)) == (before, 2)


def test_a_store_that_fails_stops_the_spending_and_loses_no_row(hosted, notices, monkeypatch):
    def full(*_):
        raise rl.ReasonlabError("The disk is full.")

    monkeypatch.setattr("reasonlab.storage.store.Store.put", full)
    server, model = hosted()
    runs = rl.sweep(PROMPTS, model, store="runs.db", concurrency=1)
    assert 1 <= (runs.status == "ok").sum() == len(server.requests) <= 2
    assert "The disk is full" in notices()


def test_planning_makes_no_store(hosted):
    rl.plan("q", hosted()[1], store="runs.db")
    assert not Path("runs.db").exists()
