import asyncio
import json
import sys
import threading
import time
from functools import partial
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import AfterValidator, Field

import reasonlab as rl
from reasonlab.collect.tools import MAX_RESULT_CHARACTERS
from tests.standins.clock import HANG_S
from tests.standins.replies import DONE, Said, delta
from tests.standins.server import Response, json_response
from tests.standins.tools import SIGNATURE, THOUGHT, Calls, calling, results_in

pytestmark = pytest.mark.usefixtures("quick_waits")
STEP_COST = (20 + 12 * 10) / 1e6
FORMATS = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


def stock(item: str, site: Literal["north", "south"] = "north") -> int:
    """Units of an item in the warehouse.

    Args:
        item: Its name.
    """
    return {"bolt": 7, "nut": 9}[item]


async def price(item: str) -> dict:
    """What an item costs."""
    await asyncio.sleep(0)
    return {"usd": 2.5}


BOTH = calling(("stock", {"item": "bolt"}), ("price", {"item": "nut"}))


@FORMATS
@pytest.mark.parametrize("stream", [True, False])
def test_parallel_calls_are_run_and_the_reasoning_goes_back_whole(hosted, api, stream):
    server, model = hosted(BOTH, api=api)
    (run,) = rl.sweep("q", model, "low", tools=[stock, price], stream=stream).itertuples()
    assert (run.status, run.answer, run.reasoning) == ("ok", '7 | {"usd":2.5}', THOUGHT)
    assert (run.steps, run.tool_calls, run.tool_errors, run.input_tokens, run.output_tokens) == (2, 2, 0, 40, 24)
    assert run.cost_usd == pytest.approx(2 * STEP_COST)
    first, second = server.bodies
    assert first["tools"] == second["tools"]
    resent = json.dumps(second)
    assert all(f'"{each}"' in resent for each in (THOUGHT, SIGNATURE))
    assert resent.count("call-0-0") == resent.count("call-0-1") == 2
    assert "null" not in resent
    assert '"text": ""' not in resent


def test_the_schema_comes_from_the_annotations_and_the_docstring(hosted):
    (tool,) = json.loads(rl.plan("q", hosted()[1], "low", tools=[stock]).request[0])["tools"]
    assert tool["function"] == {
        "name": "stock",
        "description": "Units of an item in the warehouse.",
        "parameters": {
            "type": "object",
            "properties": {
                "item": {"type": "string", "description": "Its name."},
                "site": {"type": "string", "enum": ["north", "south"], "default": "north"},
            },
            "required": ["item"],
            "additionalProperties": False,
        },
    }


@FORMATS
@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("stock", {"item": "gear"}), "stock raised KeyError: 'gear'"),
        (("leave", {}), "leave raised SystemExit"),
        (("print", {}), "no tool named 'print'"),
        (("stock", '{"item": "bo'), "Invalid JSON"),
        (("stock", {}), "item: Field required"),
        (("stock", {"item": "bolt", "site": "west"}), "site: Input should be 'north' or 'south'"),
        (("stock", {"item": "bolt", "colour": "red"}), "colour: Extra inputs"),
    ],
)
def test_what_goes_wrong_goes_back_to_the_model_and_is_counted(hosted, notices, api, call, told):
    def leave():
        sys.exit()

    server, model = hosted(calling(call), api=api)
    (run,) = rl.sweep("q", model, "low", tools=[stock, leave]).itertuples()
    assert (run.status, run.tool_calls, run.tool_errors) == ("ok", 1, 1)
    assert run.answer.startswith("Error: ")
    assert told in run.answer
    assert '"{\\"item\\": \\"bo"' not in json.dumps(server.bodies[1])


def test_any_signature_and_any_result(hosted, notices):
    def odd(json, _id: int, /, *, schema: float = 1, table=None, **more):
        return pd.DataFrame({"seen": [f"{json} {_id + 1} {schema} {table} {more}"]})

    model = hosted(
        calling(("odd", {"json": "a", "_id": "2", "x": 1}), ("odd", {"json": "a", "_id": 2, "table": "mine"}))
    )[1]
    worked, refused = rl.sweep("q", model, "low", tools=[partial(odd, table="fixed")]).answer[0].split(" | ")
    assert json.loads(worked) == [{"seen": "a 3 1 fixed {'x': 1}"}]
    assert "table: Extra inputs" in refused


def test_pydantic_fields_validators_tables_and_generators(hosted, notices):
    def checked(item: Annotated[str, AfterValidator(lambda name: {}[name])]):
        return item

    def totals(top: int = Field(3, description="How many.")):
        return pd.DataFrame({"site": ["north"], "units": [top]}).groupby("site").sum()

    def lines():
        yield 1 / 0

    model = hosted(calling(("checked", {"item": "a"}), ("totals", {}), ("lines", {})))[1]
    runs = rl.sweep("q", model, "low", tools=[checked, totals, lines])
    invalid, table, raised = runs.answer[0].split(" | ")
    assert json.loads(table) == [{"site": "north", "units": 3}]
    assert ("KeyError" in invalid, "ZeroDivisionError" in raised, runs.tool_errors[0]) == (True, True, 2)


def test_a_long_result_is_cut_and_says_so(hosted):
    def dump():
        return "x" * (MAX_RESULT_CHARACTERS + 1234)

    answer = rl.sweep("q", hosted(calling(("dump", {})))[1], "low", tools=[dump]).answer[0]
    assert len(answer) < MAX_RESULT_CHARACTERS + 100
    assert "1,234 more characters" in answer


def test_calls_that_come_whole_with_no_index_or_id_keep_their_signatures(hosted):
    seal = {"google": {"thought_signature": SIGNATURE}}

    def respond(request):
        if results := results_in(request):
            return Said(" | ".join(results)).to(request)
        calls = [{"id": "", "function": {"name": "stock", "arguments": {"item": item}}} for item in ("bolt", "nut")]
        return Response(
            [delta(tool_calls=[calls[0] | {"extra_content": seal}]), delta("stop", tool_calls=calls[1:]), DONE]
        )

    server, model = hosted(respond)
    assert rl.sweep("q", model, "low", tools=[stock]).answer[0] == "7 | 9"
    _, turn, *results = server.bodies[1]["messages"]
    assert turn["tool_calls"][0]["extra_content"] == seal
    assert len({call["id"] for call in turn["tool_calls"]} & {result["tool_call_id"] for result in results}) == 2


def test_a_call_that_was_cut_off_is_neither_run_nor_sent_back(hosted, notices):
    cut = [delta(tool_calls=[{"index": 0, "id": "a", "function": {"name": "stock", "arguments": '{"it'}}])]
    server, model = hosted(lambda _: Response([*cut, delta("length"), DONE]))
    (run,) = rl.sweep("q", model, "low", tools=[stock]).itertuples()
    assert (run.status, run.tool_calls, len(server.requests)) == ("truncated", 0, 1)


def test_max_steps_is_a_status_of_its_own_and_raising_it_goes_on(hosted, notices):
    server, model = hosted(
        lambda r: (Said("7") if len(results_in(r)) == 4 else Calls([("stock", {"item": "nut"})])).to(r)
    )
    options = {"tools": [stock], "expected": "7", "store": "runs.db"}
    runs = rl.sweep(["a", "b"], model, "low", max_steps=3, **options)
    assert (set(runs.status), set(runs.steps), len(server.requests)) == ({"max_steps"}, {3}, 6)
    assert "2 of 2 calls ran out of steps" in notices()
    assert rl.summarize(runs).loc[0, ["max_steps_rate", "steps", "cost_usd"]].tolist() == pytest.approx(
        [1, 3, 3 * STEP_COST]
    )
    assert "ran out of steps" in str(rl.recommend(runs))
    assert list(rl.sweep(["a", "b"], model, "low", max_steps=5, **options).score) == [1, 1]
    assert len(server.requests) == 10


@pytest.mark.parametrize("is_async", [False, True])
def test_a_slow_tool_delays_no_other_stream_and_its_time_is_apart(hosted, is_async):
    others_are_done = threading.Event()

    def wait():
        time.sleep(0.3)
        return others_are_done.wait(HANG_S)

    async def blocks_its_loop():
        return wait()

    def respond(request):
        if "slow" in str(request.body):
            return calling((tool.__name__, {}))(request)
        if request.prompt == "q9":
            others_are_done.set()
        return Said().to(request)

    tool = blocks_its_loop if is_async else wait
    runs = rl.sweep(
        ["slow", *(f"q{number}" for number in range(10))], hosted(respond)[1], "low", tools=[tool], concurrency=1
    )
    assert runs.answer[0] == "true"
    assert runs.tool_time_s[0] >= 0.3
    assert runs.latency_s[0] == pytest.approx(rl.steps(runs).latency_s[:2].sum())


def test_a_tool_that_never_returns_is_given_up_on(hosted, notices, clock):
    released = threading.Event()

    def slow():
        clock.advance(59)
        return "just in time"

    def hang():
        clock.advance(60)
        released.wait(HANG_S)

    def answer_with(tool):
        return rl.sweep("q", hosted(calling((tool.__name__, {})))[1], "low", tools=[tool], timeout=60).answer[0]

    assert answer_with(slow) == "just in time"
    assert answer_with(hang) == "Error: hang gave no result within 60 s."
    released.set()


def test_a_resumed_run_calls_its_tools_again_and_pays_only_for_what_is_missing(hosted, notices):
    ticks = []

    def clock():
        ticks.append(len(ticks))
        return "noon"

    def respond(request):
        if len(results := results_in(request)) < 2:
            return Calls([("clock", {})]).to(request)
        return json_response({"error": "no funds"}, 402) if request.number == 2 else Said(str(results)).to(request)

    server, model = hosted(respond)
    failed, resumed, again = (rl.sweep("q", model, "low", tools=[clock], store="runs.db") for _ in range(3))
    assert (failed.status[0], failed.cost_usd[0]) == ("error", pytest.approx(2 * STEP_COST))
    assert (resumed.answer[0], len(ticks), len(server.requests)) == ("['noon', 'noon']", 6, 4)
    assert (resumed.cost_usd[0], resumed.retry_cost_usd[0]) == (pytest.approx(3 * STEP_COST), 0)
    pd.testing.assert_frame_equal(resumed, again)
    pd.testing.assert_frame_equal(resumed, rl.load("runs.db"))


def test_an_edited_tool_is_run_afresh_and_only_the_changed_requests_are_paid(hosted, notices):
    server, model = hosted(calling(("count", {})))
    for shelf in ({"bolt": 1}, {"bolt": 2}):

        def count():
            return shelf["bolt"]  # noqa: B023

        assert rl.sweep("q", model, "low", tools=[count], store="runs.db").answer[0] == str(shelf["bolt"])
    assert len(server.requests) == 3


def test_a_grader_reads_the_transcript(hosted):
    def used_stock(answer, task):
        return [call["name"] for step in json.loads(task["transcript"]) for call in step["tool_calls"]] == ["stock"]

    model = hosted(
        lambda r: calling(("stock" if "bolt" in str(r.body["messages"][0]) else "price", {"item": "bolt"}))(r)
    )[1]
    runs = rl.sweep(["bolts?", "cost?"], model, "low", tools=[stock, price], grader=used_stock)
    assert list(runs.score) == list(rl.grade(runs, used_stock).score) == [1, 0]


def test_estimate_and_tune_count_every_step(hosted, notices):
    model, tasks = hosted(BOTH)[1], [f"q{number}" for number in range(12)]
    options = {"tools": [stock, price], "max_tokens": 20, "grader": lambda *_: True}
    estimate = rl.estimate(tasks, model, **options)
    assert "only max_cost bounds" in notices()
    assert estimate.cost_usd == pytest.approx(48 * STEP_COST)
    assert rl.estimate(tasks, model, runs=estimate.runs, **options).cost_usd == pytest.approx(48 * STEP_COST)
    race = rl.tune(tasks, model, **options)
    assert race.spent == pytest.approx(race.runs.steps.sum() * STEP_COST)


class Opaque:
    pass


def takes_an_object(thing: Opaque):
    pass


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (stock, "list of functions"),
        ([{"type": "function"}], "or a JSON declaration"),
        ([lambda: 1], "Use def"),
        ([stock, stock], "Two tools"),
        ([takes_an_object], "takes_an_object cannot be given as JSON"),
    ],
)
def test_bad_tools_are_refused_before_any_call(hosted, tools, message):
    server, model = hosted()
    with pytest.raises(rl.InputError, match=message):
        rl.sweep("q", model, tools=tools)
    assert not server.requests
