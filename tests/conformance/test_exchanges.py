"""Real two-request tool exchanges, replayed."""

import json

import pytest

import reasonlab as rl
from tests.standins.server import Response

pytestmark = pytest.mark.conformance


def tools_of(exchange, made):
    def tool_named(name):
        def tool(**arguments):
            made.append({"name": name, "arguments": arguments})
            return "a result"

        tool.__name__ = name
        return tool

    return [tool_named(name) for name in {call["name"] for call in exchange["expected"]["tool_calls"]}]


def test_every_exchange(conformance, hosted, notices):
    files = sorted((conformance / "exchanges").glob("*.json"))
    assert len(files) >= 18
    for file in files:
        exchange, made = json.loads(file.read_text("utf-8")), []
        want, bodies = exchange["expected"], [step["body"] for step in exchange["steps"]]
        server, model = hosted(lambda request, bodies=bodies: Response([bodies[request.number]]), api=exchange["api"])
        (run,) = rl.sweep("q", model, "low", tools=tools_of(exchange, made), stream=exchange["stream"]).itertuples()

        assert (run.status, run.steps, run.tool_errors) == ("ok", 2, 0), file.name
        assert run.answer.split() == want["answer"].split(), file.name
        assert (run.input_tokens, run.output_tokens) == (want["input_tokens"], want["output_tokens"]), file.name
        wanted = [{"name": call["name"], "arguments": call["arguments"]} for call in want["tool_calls"]]
        assert sorted(made, key=str) == sorted(wanted, key=str), file.name
        resent = json.dumps(server.bodies[1])
        assert all(json.dumps(text)[1:-1] in resent for text in want["must_resend"]), file.name
