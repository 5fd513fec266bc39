"""What can be refused is refused before the first call. After it, every failure leaves the rows within reach."""

import asyncio
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.clock import HANG_S
from tests.standins.replies import Said, delta, obliging
from tests.standins.server import Response, json_response

PROMPTS = [f"q{number}" for number in range(10)]


@pytest.mark.parametrize("run", [rl.sweep, lambda *given, **options: rl.tune(*given, **options).runs])
def test_a_grader_that_exits(hosted, notices, run):
    def exits_on_one(answer, task):
        return sys.exit(3) if task["prompt"] == "q1" else True

    runs = run(PROMPTS[:3], hosted()[1], grader=exits_on_one)
    assert list(runs.score.isna()) == list(runs.prompt == "q1")
    assert "SystemExit" in notices()


@pytest.mark.parametrize(
    "value", [{(1, 2): "a"}, ["\ud800"], np.arange(3), {1, 2}, b"\xff", object(), 10**400, [np.nan, {None: 1}], pd.NaT]
)
def test_any_value_in_a_task_column_survives_the_store_and_a_resume(hosted, value):
    server, model = hosted()
    tasks = pd.DataFrame({"prompt": ["a", "b"], "extra": pd.Series([value, value], dtype=object)})
    for _ in range(2):
        runs = rl.sweep(tasks, model, "low", expected="no", store="runs.db")
        assert list(runs.score) == [1, 1]
    assert len(server.requests) == len(rl.load("runs.db")) == 2


@pytest.mark.parametrize(
    "given",
    [
        {"prompts": "a \ud800"},
        {"prompts": "a", "system": "\ud800"},
        {"prompts": pd.DataFrame({"prompt": ["a"], "note": pd.Series(["\ud800"], dtype=object)})},
    ],
)
def test_text_that_is_not_unicode_is_refused_first(hosted, given):
    server, model = hosted()
    with pytest.raises(rl.InputError, match="surrogate"):
        rl.sweep(models=model, **given)
    assert not server.requests


def test_the_closing_notice_is_shown_and_not_raised_when_warnings_are_errors(hosted):
    model = hosted(
        lambda request: json_response({"error": "too long"}, 400) if request.number == 1 else obliging(request)
    )[1]
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("error")
        runs = rl.sweep(PROMPTS, model, "low", expected="yes")
    assert (runs.status == "ok").sum() == 9
    assert "1 of 10 calls failed" in str(shown[0].message)


def test_an_error_after_the_calls_carries_the_rows(hosted):
    with pytest.raises(rl.InputError, match="no 'score'") as raised:
        rl.tune(PROMPTS, hosted()[1], grader=lambda *_: None)
    assert set(raised.value.runs.status) == {"ok"}


def test_a_fault_of_ours_in_mid_sweep_returns_the_rows(hosted, notices, clock, monkeypatch):
    succeeded = iter([None] * 3)
    monkeypatch.setattr("reasonlab.collect.throttle.Breaker.record_success", lambda *_: next(succeeded))
    runs = rl.sweep(PROMPTS, hosted()[1], "low", concurrency=1, expected="no", store="runs.db")
    assert list(runs.status) == ["ok"] * 4 + ["skipped"] * 6
    assert list(rl.load("runs.db").score.dropna()) == [1] * 4
    assert "Please report this" in notices()


def test_asweep_gives_what_sweep_gives_and_leaves_the_loop_free(hosted):
    loop_has_turned = threading.Event()
    server, model = hosted(lambda request: Said(str(loop_has_turned.wait(HANG_S))).to(request))

    async def beside_other_work():
        sweeping = asyncio.create_task(rl.asweep(PROMPTS, model, "low", expected="no", store="runs.db"))
        while not (server.requests or sweeping.done()):
            await asyncio.sleep(0.001)
        loop_has_turned.set()
        return await sweeping

    runs = asyncio.run(beside_other_work())
    assert set(runs.answer) == {"True"}
    pd.testing.assert_frame_equal(runs, rl.sweep(PROMPTS, model, "low", expected="no", store="runs.db"))


@pytest.mark.parametrize("store", [None, "runs.db"])
def test_a_cancelled_asweep_loses_nothing(hosted, notices, clock, store):
    server, model = hosted(
        lambda request: obliging(request) if request.number != 3 else Response([delta(reasoning="so"), HANG_S])
    )
    options = {"concurrency": 1, "expected": "no", "store": store}

    async def cancel_at_the_fourth():
        sweeping = asyncio.create_task(rl.asweep(PROMPTS, model, "low", **options))
        while len(server.requests) < 4:
            await asyncio.sleep(0.005)
        sweeping.cancel()
        with pytest.raises(asyncio.CancelledError) as raised:
            await sweeping
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return raised.value.runs

    runs = asyncio.run(cancel_at_the_fourth())
    assert list(runs.status) == ["ok"] * 3 + ["skipped"] * 7
    assert list(runs.score[:3]) == [1] * 3
    assert set(rl.sweep(PROMPTS, model, "low", **options).status) == {"ok"}
    assert len(server.requests) == 4 + 7


def test_a_timeout_around_asweep_is_a_timeout_and_its_cause_has_the_rows(hosted):
    server, model = hosted(lambda request: obliging(request) if request.number < 2 else Response([HANG_S]))

    async def time_out_at_the_third():
        async with asyncio.timeout(None) as limit:
            loop, respond = asyncio.get_running_loop(), server.respond

            def ends_the_wait(request):
                if request.number == 2:
                    loop.call_soon_threadsafe(limit.reschedule, 0)
                return respond(request)

            server.respond = ends_the_wait
            await rl.asweep(PROMPTS, model, "low", concurrency=1)

    with pytest.raises(TimeoutError) as raised:
        asyncio.run(time_out_at_the_third())
    assert (raised.value.__cause__.runs.status == "ok").sum() == 2


def test_an_asweep_that_is_cancelled_at_once_has_an_empty_table(hosted):
    async def cancel_at_once():
        sweeping = asyncio.create_task(rl.asweep(PROMPTS, hosted()[1]))
        await asyncio.sleep(0)
        sweeping.cancel()
        with pytest.raises(asyncio.CancelledError) as raised:
            await sweeping
        return raised.value.runs

    assert not (asyncio.run(cancel_at_once()).status == "ok").any()


def test_a_cell_with_keys_that_json_cannot_take_is_stored_as_text(hosted):
    rl.sweep([{"prompt": "a", "extra": {(1, 2): "x"}}], hosted()[1], "low", store="runs.db")
    assert rl.load("runs.db").extra[0] == "{(1, 2): 'x'}"
