import pytest

import reasonlab as rl
from tests.standins.replies import Said, obliging
from tests.standins.server import json_response

pytestmark = pytest.mark.usefixtures("notices", "quick_waits")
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


def test_an_outage_in_mid_sweep_is_ridden_out_though_it_outlasts_the_retries(hosted):
    refusals = dict.fromkeys(PROMPTS, 0)

    def respond(request):
        # The outage starts at request 20 and ends once a prompt has been refused 8 times.
        # With 5 retries alone, that prompt would have failed at its sixth refusal.
        if request.number < 20 or max(refusals.values()) == 8:
            return obliging(request)
        refusals[request.prompt] += 1
        return json_response({"error": "overloaded"}, 503)

    runs = rl.sweep(PROMPTS, hosted(respond)[1], "low", retries=5)
    assert set(runs.status) == {"ok"}
    assert runs.attempts.max() == 9


def test_an_outage_that_does_not_end_stops_the_sweep(hosted, monkeypatch):
    monkeypatch.setattr("reasonlab.collect.throttle.OUTAGE_S", 0.2)
    model = hosted(lambda request: obliging(request) if request.number < 10 else json_response({}, 503))[1]
    statuses = rl.sweep(PROMPTS, model, "low").status.value_counts()
    assert statuses["ok"] == 10
    assert statuses["skipped"] >= 35


def test_prompts_that_make_the_server_fail_stop_nothing_else(hosted):
    failing = {"q0", "q20", "q40"}
    model = hosted(lambda request: json_response({}, 500) if request.prompt in failing else obliging(request))[1]
    runs = rl.sweep(PROMPTS, model, "low")
    assert set(runs.prompt[runs.status != "ok"]) == failing


def test_quick_failures_among_slow_answers_stop_nothing(hosted):
    def respond(request):
        return json_response({}, 503) if request.number % 3 == 2 else Said(pause=0.2).to(request)

    runs = rl.sweep(PROMPTS, hosted(respond)[1], "low", retries=0, concurrency=60)
    assert runs.status.value_counts().to_dict() == {"ok": 40, "error": 20}
