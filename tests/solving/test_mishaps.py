"""Servers that cut or misplace a tool call, turns that pause, tools that are down, and solvers that hang."""

import asyncio
import json
import threading

import pytest

import reasonlab as rl
from tests.standins.replies import DONE, Said, delta
from tests.standins.server import Response, json_response
from tests.standins.tools import calling, results_in


def echo_back(value: object) -> str:
    """Say it again."""
    return json.dumps(value)


@pytest.mark.parametrize(
    ("names", "pieces", "value"),
    [
        (["echo_back"], ['{"value": 1', '{"value": 10', '{"value": 10}'], 10),
        (["echo_back", "", "echo_back"], ['{"value": ', "10}", '{"value":10}'], 10),
        (["echo_back"], ['{"value": ', "10}", '{"value": ', "10}"], 10),
        (["echo", "_ba", "ck"], ["", "", '{"value": 10}'], 10),
        (["echo_back"] * 3, ['{"value": ', "10", "10}"], 1010),
        (["echo_back"], ['{"value": ', '{"value": 1}', "}"], {"value": 1}),
    ],
)
def test_a_call_is_put_together_however_it_was_cut(hosted, names, pieces, value):
    def respond(request):
        if results := results_in(request):
            return Said(" and ".join(results)).to(request)
        functions = [
            {"name": name, "arguments": piece} for name, piece in zip([*names, "", "", ""], pieces, strict=False)
        ]
        events = [delta(tool_calls=[{"index": 0, "id": "a", "function": each}]) for each in functions]
        return Response([*events, delta("tool_calls"), DONE])

    assert rl.sweep("q", hosted(respond)[1], "low", tools=[echo_back]).answer[0] == json.dumps(value)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('<tool_call>{"name": "echo_back", "arguments": {"value": 8}}</tool_call>', "invalid"),
        ('[TOOL_CALLS]echo_back[ARGS]{"value": 8}', "invalid"),
        ("Let me see.\n<function=echo_back><parameter=value>8</parameter></function>", "invalid"),
        ("I need no `<tool_call>` to echo_back for this: 8", "ok"),
    ],
)
def test_a_call_left_in_the_text_is_no_answer(hosted, notices, text, status):
    runs = rl.sweep("q", hosted(Said(text).to)[1], "low", tools=[echo_back], expected="8")
    assert (runs.status[0], runs.score[0]) == (status, status == "ok")


SEARCH = [{"type": "web_search_20250305", "name": "web_search"}]


@pytest.mark.parametrize("options", [{"tools": SEARCH}, {"extra_body": {"tools": SEARCH}}])
def test_a_paused_turn_is_continued_and_stored(hosted, options):
    so_far = [{"type": "text", "text": "Searching."}, {"type": "server_tool_use", "id": "s", "name": "web_search"}]
    paused = {"content": so_far, "stop_reason": "pause_turn", "usage": {"input_tokens": 20, "output_tokens": 12}}

    def respond(request):
        return json_response(paused) if len(request.body["messages"]) == 1 else Said("8").to(request)

    server, model = hosted(respond, api="messages")
    runs = rl.sweep("q", model, "low", expected="8", store="runs.db", **options)
    assert (runs.score[0], runs.steps[0], runs.output_tokens[0]) == (1, 2, 24)
    assert server.bodies[1]["messages"][1:] == [{"role": "assistant", "content": so_far}]
    assert len(rl.load("runs.db")) == 1


def test_a_tool_that_is_down_is_announced_and_called_again(hosted, notices):
    failures = [OSError("no route")]

    def weigh() -> int:
        """Weigh it."""
        if failures:
            raise failures.pop()
        return 8

    _, model = hosted(calling(("weigh", {})))
    scores = [rl.sweep("q", model, "low", tools=[weigh], expected="8", store="runs.db").score[0] for _ in range(2)]
    assert scores == [0, 1]
    assert notices().count("1 × Error: weigh raised OSError: no route") == 1


@pytest.mark.parametrize("kind", ["sync", "awaiting", "blocking its loop"])
def test_a_solver_that_hangs_ends_as_an_error_with_its_cost(hosted, notices, clock, monkeypatch, kind):
    if kind == "blocking its loop":
        monkeypatch.setattr("reasonlab.collect.threads.BLOCKED_S", 0.01)
    released = threading.Event()

    def hang():
        while not released.wait(0.005):
            clock.advance(30)

    def plain(task, ask):
        ask("q")
        hang()

    async def waiting(task, ask):
        await ask("q")
        if kind == "awaiting":
            await asyncio.to_thread(hang)
        hang()

    async def prompt(task, ask):
        return "8"

    _, model = hosted()
    try:
        run = rl.sweep("q", model, "low", solver=plain if kind == "sync" else waiting, timeout=60).iloc[0]
        assert (run.status, run.steps, run.cost_usd > 0) == ("error", 1, True)
        assert "timeout of 60 s" in run.error
        assert rl.sweep("q", model, "low", solver=prompt, timeout=None).answer[0] == "8"
    finally:
        released.set()


def test_waiting_on_ask_does_not_count_against_a_solver(hosted, clock):
    def slowly(request):
        return Response(clock.paced(Said("8", reasoning="hm", pause=50).to(request).chunks))

    runs = rl.sweep(
        "q", hosted(slowly)[1], "low", solver=lambda task, ask: ask("a").answer + ask("b").answer, timeout=60
    )
    assert (runs.answer[0], clock.elapsed) == ("88", 300)
