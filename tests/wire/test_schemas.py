"""An ordinary pydantic model runs on OpenAI and on Anthropic, and its answer is held to all of it."""

import json
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field, HttpUrl, RootModel

import reasonlab as rl
from reasonlab.collect.misfit import misfit
from reasonlab.request import Schema
from tests.standins.replies import Said
from tests.standins.server import json_response


class Size(StrEnum):
    small = "small"
    large = "large"


class Post(BaseModel):
    by: Literal["post"]
    days: int = Field(gt=0)


class Pickup(BaseModel):
    by: Literal["pickup"]


class Order(BaseModel):
    count: int = Field(ge=1, le=9)
    size: Size = Field(description="Of the box")
    delivery: Post | Pickup = Field(discriminator="by")
    title: str = Field(max_length=5)  # a field with a keyword's name
    at: tuple[int, str]
    price: Decimal
    link: HttpUrl | None = None
    due: date | None = None
    is_gift: bool = False
    tags: set[str] = Field(default_factory=set, max_length=3)


class Tree(BaseModel):
    child: "Tree | None" = Field(description="The next one down")


class Tally(BaseModel):
    counts: dict[str, int]
    anything: Any


ORDER = {"count": 2, "size": "small", "delivery": {"by": "pickup"}, "title": "pens", "at": [1, "a"], "price": 3}
ORDER |= {"link": None, "due": "2027-01-05", "is_gift": True, "tags": []}
SHAPE = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const", "$ref", "$defs"}
TAKEN = SHAPE | {"title", "description", "format"}
TAKEN_BY_OPENAI = TAKEN | {"minimum", "maximum", "exclusiveMinimum", "minItems", "maxItems"}
OPENAI = [("openai/gpt-5.2", "chat"), ("openai/gpt-5.2", "responses")]
CLAUDE = ("anthropic/claude-opus-4-6", "messages")


def nodes(schema):
    yield schema
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for child in filter(None, [*children, schema.get("items")]):
        yield from nodes(child)


def format_in(body):
    in_chat = body.get("response_format", {}).get("json_schema")
    return in_chat or body.get("text", {}).get("format") or body.get("output_config", {}).get("format")


@pytest.fixture
def ask(built_in, notices):
    def run(model, api, answer, **options):
        server = built_in(model.partition("/")[0], Said(json.dumps(answer)).to)
        runs = rl.sweep("Fill it in.", model, "low", api=api, **options)
        return runs.iloc[0], server.bodies[-1]

    return run


@pytest.mark.parametrize(("model", "api"), OPENAI)
def test_openai_gets_a_schema_that_strict_mode_takes(ask, model, api):
    run, body = ask(model, api, ORDER, schema=Order)
    sent = format_in(body)
    assert (run.status, sent["strict"]) == ("ok", True)
    for node in nodes(sent["schema"]):
        assert node.keys() <= TAKEN_BY_OPENAI
        assert "$ref" not in node or len(node) == 1
        assert node.get("format") in (None, "date")
        if "properties" in node:
            assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)
    fields = sent["schema"]["properties"]
    assert (fields["count"]["maximum"], fields["size"]["description"]) == (9, "Of the box")
    Draft202012Validator(sent["schema"]).validate(ORDER)


def test_claude_is_told_of_the_rules_that_it_cannot_enforce(ask):
    run, body = ask(*CLAUDE, ORDER, schema=Order)
    sent = format_in(body)["schema"]
    assert run.status == "ok"
    assert all(node.keys() <= TAKEN | {"minItems"} and node.get("minItems", 0) < 2 for node in nodes(sent))
    assert json.loads(sent["properties"]["count"]["description"]) == {"minimum": 1, "maximum": 9}
    assert "is_gift" not in sent["required"]
    Draft202012Validator(sent).validate(ORDER)


def test_the_rules_follow_a_model_behind_a_gateway_and_no_other(serve):
    server = serve(Said(json.dumps(ORDER)).to)
    gateway = rl.Provider("gateway", server.url, api_key="gateway-key")
    rl.sweep("q", [rl.Model(name, gateway, efforts=["low"]) for name in ("us.claude-x", "qwen")], "low", schema=Order)
    sent = {body["model"]: format_in(body)["schema"] for body in server.bodies}
    assert "maximum" not in sent["us.claude-x"]["properties"]["count"]
    assert sent["qwen"] == Order.model_json_schema()


@pytest.mark.parametrize(
    ("model", "api", "schema", "answer"),
    [
        (*CLAUDE, Tree, {"child": {"child": None}}),
        (*CLAUDE, Tally, {"counts": {"a": 1}, "anything": 2}),
        (*OPENAI[0], RootModel[list[int]], [1]),
    ],
)
def test_a_schema_that_the_provider_refuses_goes_in_the_prompt(ask, model, api, schema, answer):
    run, body = ask(model, api, answer, schema=schema)
    assert (run.status, format_in(body)) == ("ok", None)
    assert "fits this JSON schema" in json.dumps(body)
    assert ask(model, api, {"other": 1}, schema=schema)[0].status == "invalid"


def test_openai_is_strict_only_where_that_keeps_the_meaning(ask):
    tree = format_in(ask(*OPENAI[1], {"child": None}, schema=Tree)[1])
    assert (tree["strict"], tree["schema"]["type"]) == (True, "object")
    may_be_left_out = {"type": "object", "properties": {"problem": {"type": "string"}}}
    assert [format_in(ask(*OPENAI[1], {}, schema=each)[1])["strict"] for each in (Tally, may_be_left_out)] == [
        False
    ] * 2


@pytest.mark.parametrize(("model", "api"), [*OPENAI, CLAUDE])
def test_a_strict_tools_parameters_follow_the_same_rules(ask, model, api):
    declared = [
        {"name": each.__name__, "parameters": each.model_json_schema(), "strict": True} for each in (Order, Tally)
    ]
    order, tally = (tool.get("function", tool) for tool in ask(model, api, 1, tools=declared)[1]["tools"])
    assert (order["strict"], bool(tally.get("strict"))) == (True, False)
    assert all(node.keys() <= TAKEN_BY_OPENAI for node in nodes(order.get("parameters") or order["input_schema"]))


def test_a_functions_tuple_has_the_items_that_openai_requires(ask):
    def move(to: tuple[int, int]) -> str:
        """Move."""

    assert "items" in ask(*OPENAI[1], 1, tools=[move])[1]["tools"][0]["parameters"]["properties"]["to"]


@pytest.mark.parametrize("change", [{"count": 10}, {"title": "pencils"}, {"due": "soon"}, {"at": ["a", 1]}])
def test_an_answer_that_breaks_any_rule_earns_nothing(ask, change):
    run, _ = ask(*CLAUDE, ORDER | change, schema=Order, expected="small", grader=rl.graders.field("size"))
    assert (run.status, run.score) == ("invalid", 0)
    assert next(iter(change)) in run.error
    assert rl.grade(run.to_frame().T, lambda *_: True).score.tolist() == [0]


def test_a_decimal_step_is_checked_exactly():
    cents = Schema({"multipleOf": 0.01})
    assert [misfit(cents, answer) is None for answer in ("0.07", "19.99", "0.075", "NaN")] == [True, True, False, False]


def test_a_stored_answer_that_broke_its_schema_loses_its_credit(hosted, notices, monkeypatch):
    server, model = hosted(Said('{"answer": 12}').to)
    options = {"schema": {"properties": {"answer": {"maximum": 9}}}, "expected": "12", "store": "runs.db"}
    with monkeypatch.context() as earlier:
        earlier.setattr("reasonlab.collect.outcome.misfit", lambda *_: None)
        assert rl.sweep("q", model, "low", **options).score[0] == 1
    again = rl.sweep("q", model, "low", **options)
    assert (again.status[0], again.score[0], len(server.requests)) == ("invalid", 0, 1)


def test_a_reply_that_anthropic_disowns_earns_nothing_and_runs_no_tool(hosted, notices):
    called = []

    def pay() -> None:
        """Pay."""
        called.append(True)

    content = [{"type": "text", "text": "Answer: 4"}, {"type": "tool_use", "id": "a", "name": "pay", "input": {}}]
    reply = {"content": content, "stop_reason": "schema_enforcement_failed"}
    reply["usage"] = {"input_tokens": 5, "output_tokens": 9}
    _, model = hosted(lambda _: json_response(reply), api="messages")
    runs = rl.sweep("q", model, "low", tools=[pay], expected="4")
    assert (runs.status[0], runs.score[0], called) == ("invalid", 0, [])
    assert "wrong form" in rl.summarize(runs).note[0]


@pytest.mark.parametrize(
    "answer", ['{"log": "over.</think>Next"}', '["a", "\\"b\\"[/THINK]"]', '{"log": "over.</think>Ne']
)
def test_a_marker_inside_a_json_string_is_part_of_the_answer(hosted, answer):
    _, model = hosted(lambda request: Said(request.prompt).to(request))
    runs = rl.sweep([answer, f"I will copy it.\n</think>\n{answer}"], model, "low")
    assert (list(runs.answer), list(runs.reasoning)) == ([answer] * 2, ["", "I will copy it."])
