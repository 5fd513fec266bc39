"""first_release.sql is the dump of a store that 4793826 wrote for these sweeps, against a stand-in."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl

ACME = rl.Provider("acme", "http://llm.invalid/v1")
MODEL = rl.Model("m", ACME, efforts=["low", "high"], price=rl.Price(1, 10))
JUDGE = rl.Model("judge", ACME, efforts=["low"], price=rl.Price(1, 10))
TASKS = pd.DataFrame({"prompt": ["6 x 7?"], "expected": ["42"], "topic": ["sums"]})


@pytest.fixture(autouse=True)
def server(isolated, serve, monkeypatch):
    """It is the proxy, so it gets whatever is sent."""
    with closing(sqlite3.connect("old.db")) as db:
        db.executescript(Path(__file__).with_name("first_release.sql").read_text("utf-8"))
    standin = serve()
    monkeypatch.setenv("HTTP_PROXY", standin.url.removesuffix("/v1"))
    return standin


def recorded_runs():
    with closing(sqlite3.connect("old.db")) as db:
        return [json.loads(row) for (row,) in db.execute("SELECT row FROM calls WHERE role = 'run' ORDER BY id")]


def test_it_opens_whole():
    runs, recorded = rl.load("old.db"), pd.DataFrame(recorded_runs())
    assert list(runs.columns.drop(["server", "thinking_budget"])) == list(recorded)
    assert len(runs) == 4
    for name in recorded.columns.drop("started_at"):
        assert runs[name].dropna().tolist() == recorded[name].dropna().tolist()


def test_its_sweeps_run_again_with_no_request_and_leave_its_rows_alone(server):
    before = rl.load("old.db")
    plain = rl.sweep(TASKS, MODEL, store="old.db")
    options = {"label": "judged", "temperature": 0.5, "system": "Be brief.", "seed": 3}
    judged = rl.sweep(TASKS, MODEL, "low", grader=rl.graders.judge(JUDGE), store="old.db", **options)
    assert not server.requests
    assert [*plain.score, *judged.score] == [1, 1, 1]
    assert judged.judge_cost_usd[0] == pytest.approx(140e-6)
    kept = ["run_id", "answer", "cost_usd", "started_at"]
    pd.testing.assert_frame_equal(rl.load("old.db")[kept], before[kept])


def test_its_scores_are_not_taken_for_those_of_todays_grader():
    rl.sweep(TASKS, MODEL, "low", store="old.db")
    runs = rl.load("old.db").query("variant == ''")
    assert "graders differ (not recorded and the default)" in str(rl.recommend(runs))


def test_its_runs_are_not_taken_for_those_of_another_server(notices):
    moved = rl.Model("m", rl.Provider("acme", "http://other.invalid/v1"), efforts=["low", "high"], price=MODEL.price)
    rl.sweep(TASKS, moved, "low", store="old.db")
    assert "1 call from an earlier reasonlab that cannot be matched for certain" in notices()
    for _ in range(2):
        runs = rl.load("old.db").query("status == 'ok' and effort == 'low'")
        assert list(rl.summarize(runs).n) == [1, 1, 1]
        rl.sweep(TASKS, MODEL, store="old.db")
