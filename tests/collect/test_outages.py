import threading

import pytest

import reasonlab as rl
from reasonlab.collect.throttle import OUTAGE_S
from tests.standins.clock import HANG_S
from tests.standins.replies import obliging
from tests.standins.server import Response, json_response

pytestmark = pytest.mark.usefixtures("notices", "clock")
PROMPTS = [f"q{number}" for number in range(60)]


@pytest.mark.parametrize("status", [500, 503, 504])
@pytest.mark.parametrize(("concurrency", "levels"), [(1, 2), (None, 1), (None, 2), (64, 4)])
def test_a_server_that_only_ever_fails_gets_far_fewer_requests_than_there_are_tasks(
    hosted, status, concurrency, levels
):
    efforts = ["low", "medium", "high", "max"][:levels]
    server, model = hosted(lambda _: json_response({"error": "upstream failed"}, status), efforts=efforts)
    runs = rl.sweep(PROMPTS, model, concurrency=concurrency)
    assert len(server.requests) <= 40
    assert set(runs.status) == {"error", "skipped"}
    assert runs.error.str.contains("upstream failed").all()


def test_an_outage_in_mid_sweep_is_ridden_out_though_it_outlasts_the_retries(hosted, clock):
    def respond(request):
        # Five retries alone are used up within 16 s.
        if request.number >= 20 and clock.elapsed < 50:
            return json_response({"error": "overloaded"}, 503)
        return obliging(request)

    runs = rl.sweep(PROMPTS, hosted(respond)[1], "low", retries=5)
    assert set(runs.status) == {"ok"}
    assert 6 < runs.attempts.max() <= 10  # the waits grow, so 50 s take few attempts


def test_an_outage_that_does_not_end_stops_the_sweep(hosted, clock):
    model = hosted(lambda request: obliging(request) if request.number < 10 else json_response({}, 503))[1]
    statuses = rl.sweep(PROMPTS, model, "low").status.value_counts()
    assert statuses["ok"] == 10
    assert statuses["skipped"] >= 35
    assert OUTAGE_S < clock.elapsed < 5 * OUTAGE_S


@pytest.mark.parametrize("concurrency", [1, None])  # at 1, each is given up on while others are still to be sent
def test_prompts_that_make_the_server_fail_stop_nothing_else(hosted, concurrency):
    failing = {"q0", "q20", "q40"}
    model = hosted(lambda request: json_response({}, 500) if request.prompt in failing else obliging(request))[1]
    runs = rl.sweep(PROMPTS, model, "low", concurrency=concurrency)
    assert set(runs.prompt[runs.status != "ok"]) == failing


def test_quick_failures_among_slow_answers_stop_nothing(hosted):
    all_sent = threading.Event()

    def held(request):
        all_sent.wait(HANG_S)
        yield from obliging(request).chunks

    def respond(request):
        if request.number == len(PROMPTS) - 1:
            all_sent.set()
        return json_response({}, 503) if request.prompt in PROMPTS[2::3] else Response(held(request))

    # The answers hold 40 slots, so the last call is sent only after 19 have failed with none answered.
    runs = rl.sweep(PROMPTS, hosted(respond)[1], "low", retries=0, concurrency=41)
    assert runs.status.value_counts().to_dict() == {"ok": 40, "error": 20}
