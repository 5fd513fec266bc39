"""Errors that providers word in their own ways."""

import json

import pytest

import reasonlab as rl
from reasonlab.wire.fault import Cause, read_fault
from tests.standins.replies import obliging
from tests.standins.server import json_response

pytestmark = pytest.mark.usefixtures("notices", "quick_waits")
PROMPTS = [f"question {n}" for n in range(40)]
XAI = {"code": "exhausted", "error": "Your team has either used all available credits or reached its spending limit."}
GEMINI = [{"error": {"code": 429, "message": "Your prepayment credits are depleted.", "status": "RESOURCE_EXHAUSTED"}}]


def quota(delay):
    retry_info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}
    message = "You exceeded your current quota, please check your plan and billing details."
    return [{"error": {"code": 429, "message": message, "details": [{"links": []}, retry_info]}}]


@pytest.mark.parametrize(("body", "status"), [(XAI, 429), (XAI, 403), (GEMINI, 429)])
def test_an_empty_balance_stops_the_provider(hosted, body, status):
    server, model = hosted(lambda _: json_response(body, status))
    runs = rl.sweep(PROMPTS, model, concurrency=1)
    assert (len(server.requests), "Check your balance" in runs.error[0]) == (1, True)


def test_groqs_498_is_retried(hosted):
    busy = json_response({"error": {"message": "No capacity on flex", "code": "capacity_exceeded"}}, 498)
    _, model = hosted(lambda request: obliging(request) if request.number else busy)
    assert list(rl.sweep("q", model, "low").loc[0, ["status", "attempts"]]) == ["ok", 2]


def test_geminis_retry_delay_is_obeyed(hosted):
    server, model = hosted(lambda request: obliging(request) if request.number else json_response(quota("0.7s"), 429))
    assert rl.sweep("q", model, "low").status[0] == "ok"
    assert server.requests[1].at - server.requests[0].at >= 0.7


@pytest.mark.parametrize(("delay", "seconds"), [("37s", 37), ("soon", None), ("-1s", None), (None, None)])
def test_a_retry_delay_is_read_from_gemini_or_a_gateway_that_quotes_it(delay, seconds):
    for body in (quota(delay), {"error": {"message": f"Upstream said {json.dumps(quota(delay))}"}}):
        fault = read_fault(body, 429)
        assert (fault.cause, fault.retry_after) == (Cause.RATE_LIMIT, seconds)


@pytest.mark.parametrize("status", [429, 500])
def test_x_should_retry_false_skips_the_retry_and_keeps_the_cause(hosted, status):
    server, model = hosted(lambda _: json_response({"error": "Not now"}, status, x_should_retry="false"))
    runs = rl.sweep(PROMPTS, model, "low", concurrency=1)
    assert (runs.attempts.max(), len(server.requests)) == (1, 3)
    assert set(runs.status[3:]) == {"skipped"}
