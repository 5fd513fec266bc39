"""A crash, a second process and a timeout do not make a call be paid for again."""

import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import reasonlab as rl
from tests.standins.clock import HANG_S
from tests.standins.replies import Said, obliging
from tests.standins.server import Response, json_response
from tests.standins.tools import calling

pytestmark = pytest.mark.usefixtures("notices")
PROMPTS = [f"q{number:02}" for number in range(12)]
ANSWERS = "rl.example('arithmetic').head(12)"
FREEFORM = "rl.example('freeform'), ('local/smollm3-3b', 'off'), ('local/smollm3-3b', 'high')"


def journals():
    return list(Path(os.environ["REASONLAB_CACHE"]).glob("journals/*"))


@pytest.mark.parametrize(
    "work",
    [
        f"rl.sweep({PROMPTS}, model, 'low')",
        f"rl.tune({PROMPTS}, model, ['low', 'high'], expected='no')",
        f"rl.estimate({PROMPTS}, model, 'low', pilot=12)",
        f"rl.grade({ANSWERS}, rl.graders.judge(model))",
        f"rl.prefer({FREEFORM}, model)",
    ],
    ids=["sweep", "tune", "estimate", "grade", "prefer"],
)
def test_work_that_is_killed_resumes_from_a_private_journal_and_is_fresh_once_it_has_finished(hosted, notices, work):
    stuck = threading.Barrier(2, timeout=HANG_S)

    def respond(request):
        if request.number == 5:
            stuck.wait()
            return Response([600])
        return Said("No.\nVERDICT: 1" if "prefer" in work else "No.\nVERDICT: CORRECT").to(request)

    server, _ = hosted(respond)
    # A server on this machine gets one call at a time.
    code = f"import reasonlab as rl; model = rl.Model('m', rl.Provider('ollama', {server.url!r})); {work}"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        try:
            stuck.wait()
        finally:
            process.kill()
    assert {stat.S_IMODE(each.stat().st_mode) for each in journals()} == {0o600}

    exec(code, {})
    resumed = len(server.requests) - 6
    assert "5 of " in notices()
    assert "came from the journal" in notices()
    assert not journals()
    exec(code, {})
    assert len(server.requests) - 6 - resumed == resumed + 5


@pytest.mark.parametrize("store", [None, "runs.db"])
def test_an_empty_balance_leaves_a_journal_to_resume_from(hosted, store):
    server, model = hosted(lambda request: json_response({}, 402) if request.number == 8 else obliging(request))
    first = rl.sweep(PROMPTS, model, "low", concurrency=1)
    again = rl.sweep(PROMPTS, model, "low", concurrency=1, store=store)
    assert (len(server.requests), set(again.status)) == (13, {"ok"})
    assert list(again.run_id[:8]) == list(first.run_id[:8])
    assert not journals()


def test_a_stop_while_the_journal_is_being_opened_does_not_delete_it(hosted, monkeypatch):
    def ctrl_c(_):
        raise KeyboardInterrupt

    server, model = hosted(lambda request: json_response({}, 402) if request.number == 8 else obliging(request))
    rl.sweep(PROMPTS, model, "low", concurrency=1)
    with monkeypatch.context() as patched:
        patched.setattr("reasonlab.collect.runner.Recorder", ctrl_c)
        assert set(rl.sweep(PROMPTS, model, "low").status) == {"skipped"}
    rl.sweep(PROMPTS, model, "low")
    assert len(server.requests) == 13


def test_a_journal_that_nobody_resumes_is_cleared_away(hosted):
    _, model = hosted(lambda request: json_response({}, 402) if request.number == 1 else obliging(request))
    rl.sweep(PROMPTS, model, "low", concurrency=1)
    rl.sweep("q", model)
    (left,) = journals()
    os.utime(left, (0, 0))
    rl.sweep("q", model)
    assert not journals()


def test_the_journal_can_be_turned_off(hosted):
    seen = []
    _, model = hosted(lambda request: seen.append(len(journals())) or obliging(request))
    rl.sweep("q", model, "low", journal=False)
    rl.sweep("q", model, "low")
    assert seen[0] == 0 < seen[1]


def test_a_refused_or_capped_sweep_leaves_no_journal(hosted):
    with pytest.raises(rl.InputError):
        rl.sweep("q", hosted(price=None)[1], max_cost=1)
    assert "skipped" in set(rl.sweep(PROMPTS, hosted()[1], max_tokens=200, max_cost=0.008).status)
    assert not journals()


def test_a_cache_folder_that_cannot_be_written_stops_no_sweep(hosted, notices, monkeypatch):
    Path("a-file").touch()
    monkeypatch.setenv("REASONLAB_CACHE", "a-file/cache")
    assert rl.sweep("q", hosted()[1], "low").status[0] == "ok"
    assert "No journal is kept" in notices()


def side_by_side(hosted, respond, **options):
    """Two sweeps. The first call is answered only once the other sweep has sent one."""
    both = threading.Barrier(2, timeout=HANG_S)

    def once_both_are_there(request):
        if request.number < 2:
            both.wait()
        return respond(request)

    server, model = hosted(once_both_are_there)
    with ThreadPoolExecutor() as pool:
        sweeps = [pool.submit(rl.sweep, PROMPTS, model, "low", concurrency=1, progress=False, **options) for _ in "ab"]
    return server, [each.result() for each in sweeps]


def test_two_sweeps_with_no_store_share_no_journal(hosted):
    server, _ = side_by_side(hosted, obliging)
    assert len(server.requests) == 24
    assert not journals()


def weather(city: str) -> str:
    """The weather in a city."""
    return "No rain."


@pytest.mark.parametrize("tools", [None, [weather]])
def test_two_sweeps_on_one_store_pay_once(hosted, tools):
    respond = calling(("weather", {"city": "Oslo"})) if tools else obliging
    judge_server, judge = hosted(Said("VERDICT: CORRECT").to, name="judge")
    server, (one, other) = side_by_side(hosted, respond, store="runs.db", tools=tools, grader=rl.graders.judge(judge))
    assert (len(server.requests), len(judge_server.requests)) == (24 if tools else 12, 12)
    assert list(one.run_id) == list(other.run_id)
    assert list(one.score) == list(other.score) == list(rl.load("runs.db").score) == [1] * 12


def test_a_sweep_says_what_came_from_the_store_and_from_when(hosted, notices):
    _, model = hosted()
    first = rl.sweep(PROMPTS[:4], model, "low", store="runs.db")
    assert not notices()
    rl.sweep(PROMPTS, model, "low", store="runs.db")
    assert "4 of 12 runs came from the store." in notices()
    assert str(first.started_at[0].date()) in notices()


def test_a_store_shows_the_calls_that_a_cap_left_unmade_until_they_are_made(hosted):
    _, model = hosted(Said(answer_tokens=1000).to)
    runs = rl.sweep(PROMPTS, model, max_tokens=1000, max_cost=0.05, store="runs.db")
    assert list(rl.load("runs.db").status) == list(runs.status) == ["ok"] * 4 + ["skipped"] * 20
    rl.sweep(PROMPTS, model, max_tokens=1000, store="runs.db")
    assert list(rl.load("runs.db").status) == ["ok"] * 24


def test_a_model_that_never_answered_leaves_no_unmade_calls(hosted):
    _, misspelt = hosted(lambda _: json_response({"error": "no such model"}, 404))
    rl.sweep(PROMPTS, misspelt, "low", store="runs.db", concurrency=1)
    assert set(rl.load("runs.db").status) == {"error"}


@pytest.mark.parametrize("status", [408, 504, 524])
def test_a_prompt_that_times_out_twice_while_others_are_answered_is_given_up(hosted, clock, status):
    hard = {"q03", "q05", "q06", "q11"}

    def respond(request):
        return Response(clock.paced([100, "{}"]), status) if request.prompt in hard else obliging(request)

    runs = rl.sweep(PROMPTS, hosted(respond)[1], "low", concurrency=1)
    assert set(runs.prompt[runs.status != "ok"]) == hard
    assert list(runs.attempts[runs.status == "error"]) == [2] * 4
