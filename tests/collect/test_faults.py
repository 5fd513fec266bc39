import _thread
import threading
import time
from email.utils import formatdate

import httpx
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.collect.transport import LAST_EVENT_S, retry_after
from tests.standins.clock import HANG_S
from tests.standins.replies import DONE, Said, delta, level_of, obliging, sse
from tests.standins.server import HANG_UP, Response, json_response

pytestmark = pytest.mark.usefixtures("notices", "clock")
PROMPTS = [f"q{number}" for number in range(100)]
STALE = delta(reasoning="STALE", content="STALE")


def failing_first(response):
    return lambda request: obliging(request) if request.number else response


@pytest.mark.parametrize(
    ("response", "retry_cost"),
    [
        *((json_response({"error": "later"}, status), 0) for status in (408, 429, 500, 503, 529)),
        (json_response({"error": "no"}, 400, x_should_retry="true"), 0),
        (Response([HANG_UP]), None),
        (Response([STALE, HANG_UP]), None),
        (Response([STALE]), None),
        (Response(['{"choices": [{"mess']), None),
        (Response([STALE, "data: {oops}\n\n"]), None),
        *(
            (Response([STALE, delta(why), DONE]), None)
            for why in ("insufficient_system_resource", "network_error", "ERROR")
        ),
        (Response([STALE, sse({"type": "error", "message": "busy"}), DONE]), None),
        (Response([STALE, sse({"choices": [{"error": {"message": "busy"}}]}), DONE]), None),
        (json_response({"error": "API key limit exceeded: 20 requests per minute"}, 429), 0),
        (
            Response([STALE, sse({"error": "busy", "usage": {"prompt_tokens": 10, "completion_tokens": 5}}), DONE]),
            60e-6,
        ),
    ],
)
def test_a_passing_fault_is_retried_and_leaves_no_text_behind(hosted, response, retry_cost):
    _, model = hosted(failing_first(response))
    (row,) = rl.sweep("q", model, "low").itertuples()
    assert (row.status, row.attempts, row.cost_usd) == ("ok", 2, pytest.approx(240e-6))
    assert "STALE" not in row.reasoning + row.answer
    assert pd.isna(row.retry_cost_usd) if retry_cost is None else row.retry_cost_usd == pytest.approx(retry_cost)


@pytest.mark.parametrize("before", [[], [STALE]])
def test_a_stall_is_retried_after_the_timeout_and_leaves_no_text_behind(hosted, clock, before):
    def respond(request):
        return obliging(request) if request.number else Response(clock.paced([*before, 3600]))

    (row,) = rl.sweep("q", hosted(respond)[1], "low", timeout=100).itertuples()
    assert (row.status, row.attempts) == ("ok", 2)
    assert "STALE" not in row.reasoning + row.answer
    assert pd.isna(row.retry_cost_usd)
    assert 100 <= clock.elapsed < 110


def test_a_reply_that_keeps_coming_may_outlast_any_number_of_timeouts(hosted, clock):
    def respond(request):
        return Response(clock.paced([*[delta(reasoning="."), 99] * 20, *obliging(request).chunks]))

    (row,) = rl.sweep("q", hosted(respond)[1], "low", timeout=100, retries=0).itertuples()
    assert (row.status, row.latency_s) == ("ok", 20 * 99)


def test_one_failed_call_is_a_row_with_its_text_and_the_sweep_says_so(hosted, notices):
    broken = Response([STALE, sse({"error": {"message": "upstream died"}})])
    _, model = hosted(lambda request: broken if request.prompt == "bad" else obliging(request))
    runs = rl.sweep(["good", "bad"], model, "low", retries=2, expected="STALE")
    assert (list(runs.status), list(runs.attempts), runs.answer[1]) == (["ok", "error"], [1, 3], "STALE")
    assert pd.isna(runs.score[1])
    assert "1 of 2 calls failed:\n  1 × upstream died" in notices()


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed_and_is_no_part_of_the_latency(hosted, clock, status):
    arrivals = []

    def respond(request):
        arrivals.append(clock.elapsed)
        if request.number == 0:
            return json_response({}, status, retry_after=40)
        return Response(clock.paced([3, *obliging(request).chunks]))

    (row,) = rl.sweep("q", hosted(respond)[1], "low").itertuples()
    assert 40 <= arrivals[1] - arrivals[0] <= 44
    assert row.latency_s == pytest.approx(3)


def test_an_hour_long_retry_after_is_not_waited_for(hosted, clock):
    _, model = hosted(lambda _: json_response({"error": "daily limit"}, 429, retry_after=3600))
    assert (rl.sweep("q", model, "low").attempts[0], clock.elapsed) == (1, 0)


def test_every_spelling_of_when_to_come_back(clock):
    now = clock.now()
    spellings = [
        {"retry-after-ms": "20000"},
        {"retry-after": formatdate(now + 20, usegmt=True)},
        {"x-ratelimit-reset-requests": str((now + 20) * 1000)},
        {"x-ratelimit-reset-requests": str(now + 20)},
        {"x-ratelimit-remaining-requests": "5", "x-ratelimit-reset-requests": "1", "x-ratelimit-reset-tokens": "20"},
    ]
    waits = [retry_after(httpx.Headers(headers), rate_limited=True) for headers in spellings]
    assert waits == [20] * 5
    assert retry_after(httpx.Headers({"retry-after": "soon"}), rate_limited=True) is None


@pytest.mark.parametrize("tells_when", [True, False])
def test_twenty_requests_a_window_ends_with_no_failed_rows(hosted, clock, tells_when):
    taken, lock = [], threading.Lock()

    def limited(request):
        with lock:
            now = clock.now()
            recent = [at for at in taken if at > now - 60]
            if len(recent) < 20:
                taken.append(now)
                return obliging(request)
        when = {"retry_after": recent[0] + 60 - now} if tells_when else {}
        return json_response({"error": "slow down"}, 429, **when)

    server, model = hosted(limited)
    assert set(rl.sweep(PROMPTS[:60], model, "low", retries=1).status) == {"ok"}
    assert len(server.requests) < 100
    assert 120 <= clock.elapsed < 180  # the last twenty go in the third minute


def test_a_provider_that_only_ever_says_429_is_given_up_on(hosted):
    _, model = hosted(lambda _: json_response({"error": "slow down"}, 429))
    assert rl.sweep("q", model, "low", retries=2).attempts[0] == 3


@pytest.mark.parametrize("max_cost", [None, 1000])
def test_a_stuck_provider_does_not_hold_up_another(hosted, max_cost):
    other_is_done = threading.Event()
    _, stuck = hosted(lambda request: Said(str(other_is_done.wait(HANG_S))).to(request), name="stuck")
    _, quick = hosted(lambda request: (request.number == 29 and other_is_done.set()) or obliging(request))
    runs = rl.sweep(PROMPTS[:30], [stuck, quick], "low", max_cost=max_cost)
    assert set(runs.answer[runs.provider == "stuck"]) == {"True"}


def test_concurrency_is_reached_and_not_passed(hosted):
    together = threading.Barrier(12, timeout=HANG_S)

    def respond(request):
        def chunks():
            together.wait()
            yield from obliging(request).chunks

        return Response(chunks())

    server, model = hosted(respond)
    assert set(rl.sweep(PROMPTS[:24], model, "low", concurrency=12, stream=False).status) == {"ok"}
    assert server.most_open == 12


@pytest.mark.parametrize(
    ("status", "error", "advice"),
    [
        (401, "bad key", "api_key"),
        (402, "pay up", "balance"),
        (429, {"code": "insufficient_quota"}, "balance"),
        (404, "what?", "name"),
    ],
)
def test_a_final_refusal_stops_after_a_few_requests(hosted, status, error, advice):
    server, model = hosted(lambda _: json_response({"error": error}, status))
    runs = rl.sweep(PROMPTS, model, concurrency=64)
    assert len(server.requests) <= 7
    assert set(runs.status) == {"error", "skipped"}
    assert runs.error.str.contains(advice).all()


@pytest.mark.parametrize(
    "refusal", [json_response({"error": "tomorrow"}, 429, retry_after=3600), json_response({"error": "enough"}, 403)]
)
def test_a_quota_that_runs_out_midway_stops_the_rest(hosted, refusal):
    server, model = hosted(lambda request: obliging(request) if request.number < 10 else refusal)
    rl.sweep(PROMPTS, model, concurrency=2)
    assert len(server.requests) <= 18


def test_a_refused_setting_stops_alone(hosted):
    server, model = hosted(
        lambda request: json_response({"error": "no high"}, 400) if level_of(request) == "high" else obliging(request)
    )
    runs = rl.sweep(PROMPTS, model, concurrency=64)
    assert set(runs.status[runs.effort == "low"]) == {"ok"}
    assert len(server.requests) <= 106


def test_a_model_off_the_plan_or_long_prompts_stop_nothing_else(hosted):
    def respond(request):
        if request.body["model"] == "pro":
            return json_response({"error": "Pro only"}, 401)
        return (
            json_response({"error": "context length exceeded"}, 400)
            if request.prompt in PROMPTS[:8]
            else obliging(request)
        )

    _, model = hosted(respond)
    runs = rl.sweep(PROMPTS[:20], [rl.Model("pro", model.provider), model], ["low", "high"])
    assert list(runs.status[runs.model == "acme/m"]) == ["error"] * 16 + ["ok"] * 24


def test_a_server_that_is_down_is_not_tried_for_every_call(closed_url):
    runs = rl.sweep(PROMPTS, rl.Model("m", rl.Provider("p", closed_url)), "low", retries=1)
    assert (runs.status == "error").sum() <= 7
    assert "is up" in runs.error[0]
    assert set(runs.retry_cost_usd) == {0}


@pytest.mark.parametrize(("minutes", "status", "waited_s"), [(13, "ok", 780), (60, "error", 840)])
def test_keep_alives_excuse_a_silence_but_not_for_ever(hosted, clock, minutes, status, waited_s):
    def respond(request):
        return Response(clock.paced([*[": wait\n\n", 60] * minutes, *obliging(request).chunks]))

    # Eight timeouts are allowed, so the client leaves at the first keep-alive after 800 s.
    (row,) = rl.sweep("q", hosted(respond)[1], "low", timeout=100, retries=0).itertuples()
    assert (row.status, clock.elapsed) == (status, waited_s)
    assert status == "ok" or "stalled" in row.error


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_server_that_stays_open_after_its_last_event_is_not_waited_for(hosted, clock, api):
    _, model = hosted(lambda request: Response(clock.paced([*obliging(request).chunks, 3600])), api=api)
    (row,) = rl.sweep("q", model, "low", retries=0).itertuples()
    assert (row.status, row.latency_s) == ("ok", 0)
    assert clock.elapsed < 1


def test_an_oversized_reply_is_refused_once(hosted, monkeypatch):
    monkeypatch.setattr("reasonlab.wire.formats.MAX_CHARACTERS", 100_000)
    _, model = hosted(lambda _: Response(delta(content="x" * 1000) for _ in range(10**5)))
    (row,) = rl.sweep("q", model, "low").itertuples()
    assert (row.status, row.attempts) == ("error", 1)
    assert len(row.answer) < 2_000_000  # the last read takes all that has piled up, which is more on a slow machine


def test_ctrl_c_closes_the_streams_and_returns_the_rows_so_far(hosted, clock):
    def endless():
        yield from clock.paced([delta(reasoning="so far"), 1])
        _thread.interrupt_main()
        yield from [delta(reasoning="."), 0.01] * 6000  # a write is how the server finds that the client has left

    server, model = hosted(lambda request: obliging(request) if request.number < 3 else Response(endless()))
    runs = rl.sweep(PROMPTS[:10], model, "low", concurrency=1, grader=lambda *_: True, store="runs.db")
    assert list(runs.status) == ["ok"] * 3 + ["skipped"] * 7
    assert list(runs.score[:3]) == [1] * 3
    assert runs.reasoning[3].startswith("so far")
    assert list(rl.load("runs.db").status) == list(runs.status)
    deadline = time.monotonic() + HANG_S
    while server.open and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (server.open, len(server.requests)) == (0, 4)


@pytest.mark.parametrize("words", ["Content Exists Risk", "nothing that we know of"])
def test_refused_prompts_stop_nothing_else_now_or_on_resuming(hosted, words):
    refused = {"q0", "q10", "q20"}
    _, model = hosted(lambda r: json_response({"error": words}, 400) if r.prompt in refused else obliging(r))
    for count in (30, 40):
        runs = rl.sweep(PROMPTS[:count], model, repeats=3, concurrency=1, store="runs.db")
        assert set(runs.loc[runs.status != "ok", "prompt"]) == refused


@pytest.mark.parametrize(
    "response",
    [
        Response([DONE]),
        json_response({"choices": []}),
        json_response({"choices": None, "base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}),
    ],
)
def test_a_reply_that_holds_nothing_is_a_failure_and_not_a_wrong_answer(hosted, response):
    server, model = hosted(lambda _: response)
    runs = rl.sweep(PROMPTS, model, "low", expected="yes", concurrency=1)
    assert (set(runs.status), runs.score.isna().all()) == ({"error", "skipped"}, True)
    assert len(server.requests) <= 3


def test_garbage_from_a_model_that_has_answered_is_retried(hosted):
    _, model = hosted(lambda request: Response(["<html>"]) if 1 <= request.number <= 4 else obliging(request))
    assert set(rl.sweep(PROMPTS[:5], model, "low", concurrency=1).status) == {"ok"}


def test_a_finished_stream_that_stays_open_is_timed_to_its_finish(hosted, clock):
    counts = sse({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}})
    _, model = hosted(lambda _: Response(clock.paced([2, delta("stop", content="7") + counts, 3600])))
    (row,) = rl.sweep("q", model, "low").itertuples()
    assert (row.status, row.output_tokens, row.latency_s) == ("ok", 2, 2)
    assert clock.elapsed == 2 + LAST_EVENT_S


def test_usage_that_comes_long_after_the_finish_is_waited_for(hosted, clock):
    counts = sse({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}})
    _, model = hosted(lambda _: Response(clock.paced([delta("stop", content="7"), 10 * LAST_EVENT_S, counts, DONE])))
    (row,) = rl.sweep("q", model, "low").itertuples()
    assert (row.status, row.output_tokens) == ("ok", 2)
