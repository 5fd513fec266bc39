"""A store of format 1 opens whole, and what it paid for is not paid for again."""

import json
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.storage.opening import open_store
from tests.storage import format_1_work as work

OLD, COPY = Path("old.db"), Path("old.db.format-1")


@pytest.fixture(autouse=True)
def server(isolated, serve, monkeypatch, notices):
    with closing(sqlite3.connect(OLD)) as db:
        db.executescript(Path(__file__).with_name("store_format_1_full.sql").read_text("utf-8"))
    standin = serve(work.respond)
    monkeypatch.setenv("HTTP_PROXY", standin.url.removesuffix("/v1"))
    return standin


def query(file, sql):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(sql).fetchall()


def migrate():
    open_store(OLD).close()


def test_it_opens_whole_and_is_left_as_it_was():
    before = OLD.read_bytes()
    runs = rl.load(OLD)
    recorded = [json.loads(row) for (row,) in query(OLD, "SELECT row FROM calls WHERE role = 'run' ORDER BY id")]
    for name in ("run_id", "prompt", "answer", "reasoning", "cost_usd", "latency_s", "options"):
        assert list(runs[name]) == [row[name] for row in recorded]
    sums = runs[runs.prompt == "6 x 7?"].set_index("effort")
    assert (sums.score["low"], sums.score["high"], sums.expected["high"]) == (1, 0, "41")
    assert (set(sums.source_server), set(sums.server), sums.source_steps.isna().all()) == ({"mine"}, {work.URL}, True)
    assert runs.thinking_budget.dropna().tolist() == [100]
    assert runs.judge_reason.dropna().tolist() == ["VERDICT: CORRECT"] * 2
    assert len(rl.steps(runs[runs.steps > 1])) == 4
    assert (OLD.read_bytes(), COPY.exists()) == (before, False)


def test_it_is_migrated_once_with_a_copy_beside_it_and_no_call_lost():
    OLD.chmod(0o640)
    loaded, records = rl.load(OLD), query(OLD, "SELECT * FROM calls")
    migrate()
    migrate()
    assert (query(OLD, "PRAGMA user_version"), query(COPY, "SELECT * FROM calls")) == ([(2,)], records)
    assert (list(Path().glob("old.db.*")), COPY.stat().st_mode) == ([COPY], OLD.stat().st_mode)
    kept = query(OLD, "SELECT run_id, role FROM calls ORDER BY id")
    assert kept == [(run_id, role) for _, run_id, _, role, *_ in records if role != "grade"]
    assert {role for _, role in kept} == {"run", "judge", "probe", "tokens", "step", "tool"}
    pd.testing.assert_frame_equal(rl.load(OLD), loaded)


def test_a_migration_that_fails_leaves_the_file_as_it_was(monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    before = OLD.read_bytes()
    monkeypatch.setattr("reasonlab.storage.store.Store.insert", full)
    with pytest.raises(rl.ReasonlabError, match="disk is full"):
        migrate()
    assert OLD.read_bytes() == before


@pytest.mark.parametrize("again", [work.plain_runs, work.verdicts, work.probes])
@pytest.mark.parametrize("is_writable", [True, False])
def test_runs_verdicts_and_probes_are_not_paid_for_again(server, monkeypatch, notices, again, is_writable):
    before = OLD.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_, **__: is_writable)  # root may write to any file
    for _ in range(2):
        assert {status for table in again(OLD) for status in table.status} == {"ok"}
    assert (server.requests, "earlier reasonlab" in notices()) == ([], False)
    assert (OLD.read_bytes() == before) != is_writable


def test_a_read_only_store_pays_for_nothing_that_it_could_not_keep(server, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_, **__: False)
    with pytest.raises(rl.InputError, match="read-only"):
        rl.sweep("new", work.MODEL, store=OLD)
    assert not server.requests


def test_the_requests_of_runs_with_steps_prove_to_be_stored(server):
    said = []
    with rl.errors.notices_to(lambda notice: said.append((notice, len(server.requests)))):
        work.steps(OLD)
    told = [sent for notice, sent in said if "1 call from an earlier reasonlab that cannot be matched" in notice]
    assert (told, len(server.requests)) == ([0, 0], 0)
    assert (rl.load(OLD).steps > 1).sum() == 4


def test_a_run_that_was_sent_with_other_effort_fields_is_another_measurement(server, notices):
    query(
        OLD, """UPDATE calls SET row = replace(row, 'reasoning_effort\\": \\"low', 'reasoning_effort\\": \\"medium')"""
    )
    rl.sweep(work.SUM, work.MODEL, store=OLD)
    assert [body["reasoning_effort"] for body in server.bodies] == ["low"]
    assert "The store has 1 call that would now be made with other effort fields" in notices()
    runs = rl.load(OLD).query("prompt == '6 x 7?' and effort == 'low'")
    assert list(rl.summarize(runs).n) == [1, 1]


@pytest.mark.parametrize(("serves", "paid"), [("openai/m", 0), ("openai/gpt-5.2", 2)])
def test_a_deployments_runs_are_reused_only_if_their_replies_named_what_it_serves(server, notices, serves, paid):
    rl.sweep(work.SUM, replace(work.MODEL, serves=serves), store=OLD)
    assert (len(server.requests), "2 calls from an earlier reasonlab" in notices()) == (paid, bool(paid))
