"""Headers and key functions, and that both stay secret."""

import itertools
import signal
import threading
from pathlib import Path

import pytest

import reasonlab as rl
from tests.standins.clock import HANG_S
from tests.standins.replies import Said, obliging
from tests.standins.server import json_response

pytestmark = pytest.mark.usefixtures("notices")
SECRET = "tenant-7f3a9c1e5b"


def model_at(server, name="gateway", **fields):
    return rl.Model("m", rl.Provider(name, server.url, **fields), efforts=["low"])


def counting(template):
    numbers = itertools.count()
    return lambda: template.format(next(numbers))


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_headers_go_with_every_request_and_win_over_ours(serve, api):
    server = serve()
    headers = {"X-Tenant": SECRET, "authorization": "Token abc", "Anthropic-Version": "2030-01-01"}
    rl.sweep("q", model_at(server, api=api, api_key="unused-key", headers=headers))
    assert len(server.listings) == len(server.requests) == 1
    for request in (*server.listings, *server.requests):
        assert {name: request.headers[name.lower()] for name in headers} == headers


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X-A": f"{SECRET}\r\nX-B: 1"}, "line break"),
        ({"X-A": f"{SECRET}\n"}, "line break"),
        ({"X-A": f"{SECRET}é"}, "non-ASCII"),
        ({f"X-A: {SECRET}": ""}, "name of header 1"),
        ({"X-A": None}, "must be text"),
        ({"X-A": SECRET, "x-a": SECRET}, "twice"),
        ({"Content-Length": "1"}, "Leave it out"),
        ([("X-A", SECRET)], "must be a dict"),
    ],
)
def test_a_bad_header_is_refused_without_being_shown(headers, cause):
    with pytest.raises(rl.InputError, match=cause) as caught:
        rl.Provider("gateway", "https://llm.example/v1", headers=headers)
    assert SECRET not in str(caught.value)


def test_header_values_and_every_token_are_kept_out_of_sight(serve, notices):
    def echo(request):
        seen = " ".join(each.headers["authorization"] for each in (*server.listings, *server.requests))
        text = f"{seen} {request.headers['x-tenant'].split()[1]}"
        return json_response({"error": text}, 400) if request.prompt == "fail" else Said(text, text).to(request)

    server = serve(echo)
    model = model_at(server, api_key=counting("issued-token-{:04}"), headers={"X-Tenant": f"Token {SECRET}"})
    options = {"store": "runs.db", "concurrency": 1, "extra_body": {"user": SECRET}}
    runs = rl.sweep(["a", "fail", "b"], model, **options)
    assert runs.error[1] == "HTTP 400: Bearer [key] Bearer [key] Bearer [key] [key]"
    planned = rl.plan("c", model, **options)
    shown = runs.to_csv() + planned.to_csv() + repr(model) + notices() + Path("runs.db").read_text("latin-1")
    assert SECRET not in shown
    assert "issued-token" not in shown


def test_a_stored_run_is_found_under_other_headers_and_keys(serve):
    server = serve()
    first = rl.sweep("q", model_at(server, api_key="a-first-key", headers={"X-Tenant": SECRET}), store="runs.db")
    again = rl.sweep("q", model_at(server, api_key=lambda: "a-new-token", headers={"X-B": "2"}), store="runs.db")
    assert (list(again.run_id), len(server.requests)) == (list(first.run_id), 1)


def test_each_attempt_gets_a_new_token(serve, clock):
    server = serve(lambda request: obliging(request) if request.number else json_response({"error": "busy"}, 503))
    rl.sweep(["a", "b"], model_at(server, api_key=counting("token-{}")), concurrency=1)
    assert [each.headers["authorization"] for each in server.requests] == [f"Bearer token-{n}" for n in (1, 2, 3)]


def test_a_slow_key_function_is_in_no_latency(serve, clock):
    def slow_key():
        clock.advance(50)
        return "a-slow-token"

    def answer(request):
        clock.advance(2)
        return obliging(request)

    (row,) = rl.sweep("q", model_at(serve(answer), api_key=slow_key), timeout=60).itertuples()
    assert (row.status, row.latency_s) == ("ok", 2)


def test_a_slow_key_function_holds_up_no_stream(serve):
    others_done = threading.Event()

    def slow_key():
        if threading.current_thread() is not threading.main_thread():
            assert others_done.wait(HANG_S)
        return "a-slow-token"

    def answer(request):
        if request.number == 5:
            others_done.set()
        return obliging(request)

    models = [model_at(serve(), "slow", api_key=slow_key), model_at(serve(answer), "quick")]
    assert set(rl.sweep(list("abcdef"), models, retries=0).status) == {"ok"}


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda: {}[SECRET], "raised KeyError: '[key]'"),
        (lambda: None, "must return text, not NoneType"),
        (lambda: "two\nlines", "returned text that is empty, not ASCII or more than one line"),
    ],
)
def test_a_failing_key_function_is_named_and_nothing_is_sent(serve, function, cause):
    server = serve()
    runs = rl.sweep(list("abcdefgh"), model_at(server, api_key=function, headers={"X-A": SECRET}))
    assert runs.error[0] == f"The key function of 'gateway' {cause}. Nothing was sent."
    assert (runs.status.iloc[-1], runs.retry_cost_usd[0], server.requests) == ("skipped", 0, [])


def test_a_key_function_that_never_returns_is_given_up_on(serve, clock):
    server, released = serve(), threading.Event()

    def stuck():
        # The call that lists the models is on the main thread and must return. Only the calls for requests hang.
        if threading.current_thread() is not threading.main_thread():
            clock.advance(60)
            released.wait(HANG_S)
        return "a-late-token"

    runs = rl.sweep(list("abcdefgh"), model_at(server, api_key=stuck), timeout=60)
    released.set()
    assert runs.error[0] == "The key function of 'gateway' gave no key within 60 s. Nothing was sent."
    assert (runs.status.iloc[-1], runs.retry_cost_usd[0], server.requests) == ("skipped", 0, [])


def test_a_key_function_that_has_worked_is_tried_again(serve, clock):
    tokens = iter(["for-the-listing", "first-token", None, "second-token"])
    runs = rl.sweep(["a", "b"], model_at(serve(), api_key=lambda: next(tokens)), concurrency=1)
    assert (list(runs.status), list(runs.attempts)) == (["ok", "ok"], [1, 2])


def test_ctrl_c_does_not_wait_for_a_key_function(serve):
    released, returned = threading.Event(), threading.Event()

    def stuck():
        if threading.current_thread() is not threading.main_thread():
            signal.raise_signal(signal.SIGINT)
            released.wait(HANG_S)
            returned.set()
        return "a-late-token"

    runs = rl.sweep("q", model_at(serve(), api_key=stuck))
    assert not returned.is_set()
    released.set()
    assert (runs.status[0], runs.error[0]) == ("skipped", "Stopped by the user.")


def test_a_key_is_text_or_an_ordinary_function():
    async def token():
        return "t"

    for key, cause in ((token, "is async"), (b"key", "text or a function")):
        with pytest.raises(rl.InputError, match=cause):
            rl.Provider("gateway", "https://llm.example/v1", api_key=key)
