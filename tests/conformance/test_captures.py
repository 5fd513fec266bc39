"""Recorded replies of real providers. Their expected values are model-labelled."""

import json
import os
import random
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.wire.formats import Decoder
from tests.standins.server import Response

pytestmark = pytest.mark.conformance

FOLDER = Path(os.environ.get("REASONLAB_CONFORMANCE", "unset"))
NAMES = sorted(file.stem for file in FOLDER.glob("captures/*.json")) or ["no captures were found"]
# Their reported reasoning count is impossible: above the output, or 0 beside reasoning text. A row does not repeat it.
DOUBTED = {
    "doubleword_reasoning_exceeds_output_json",
    "openrouter_midstream_error",
    "responses_vllm_unclosed_think_json",
    "snowflake_no_finish_stream",
}


@pytest.fixture(params=NAMES)
def capture(request, conformance):
    return json.loads((conformance / "captures" / f"{request.param}.json").read_text("utf-8"))


def squeezed(text):
    return "".join(text.split())


def splits(raw):
    rng = random.Random(0)
    yield [raw]
    for longest in (1, 7, 7, 100, 100, 100, 3000, 3000):
        edges = [0]
        while edges[-1] < len(raw):
            edges.append(edges[-1] + rng.randint(1, longest))
        yield [raw[start:end] for start, end in pairwise(edges)]


def test_the_values_however_the_bytes_are_split(capture):
    expected = capture["expected"] | {name: squeezed(capture["expected"][name]) for name in ("answer", "reasoning")}
    for chunks in splits(capture["body"].encode()):
        decoder = Decoder(capture["api"], capture["status"])
        for chunk in chunks:
            decoder.feed(chunk)
        reply = decoder.close()
        assert {
            "answer": squeezed(reply.texts().answer),
            "reasoning": squeezed(reply.texts().reasoning),
            "input_tokens": reply.usage.input,
            "cached_tokens": reply.usage.cached,
            "output_tokens": reply.usage.output,
            "reasoning_tokens": reply.usage.reasoning,
            "reported_cost": reply.usage.cost,
            "finish": "error" if reply.fault else reply.finish or "unknown",
        } == pytest.approx(expected)


def test_the_row_through_a_gateway_of_any_name(capture, hosted, notices):
    response = Response([capture["body"]], capture["status"], {"content-type": capture["content_type"]})
    _, model = hosted(lambda _: response, api=capture["api"], price=None)
    row, expected = rl.sweep("q", model, "low", stream=capture["stream"], retries=0).iloc[0], capture["expected"]
    status = {"error": "error", "length": "truncated"}.get(expected["finish"], "ok" if expected["answer"] else "empty")
    assert (row.status, squeezed(row.answer)) == (status, squeezed(expected["answer"]))
    assert [
        None if pd.isna(value) else value for value in row[["input_tokens", "output_tokens", "cost_usd"]]
    ] == pytest.approx([expected["input_tokens"], expected["output_tokens"], expected["reported_cost"]])
    if expected["reasoning_tokens"] is not None and capture["name"] not in DOUBTED:
        assert (row.reasoning_tokens, row.tokens_source) == (expected["reasoning_tokens"], "reported")
    else:
        assert pd.isna(row.tokens_source) or row.tokens_source != "reported"
    if pd.notna(row.reasoning_tokens):
        assert 0 <= row.reasoning_tokens == row.output_tokens - row.answer_tokens <= row.output_tokens


def test_a_real_venice_listing(conformance, venice):
    pages = [json.loads(file.read_text("utf-8")) for file in conformance.glob("spec/venice_*.json")]
    venice.listing = {"data": [row for page in pages for row in page.get("data", [page])]}
    listed = rl.list_models("venice").set_index("model")
    assert len(listed) == 114
    assert listed.input_price.notna().all()
    assert listed.efforts["venice/zai-org-glm-5-2"] == ["off", "high", "max"]
    assert listed.loc["venice/claude-opus-4-6", ["efforts", "input_price"]].tolist() == [["auto"], 6]
    assert listed.output_limit["venice/deepseek-v4-1-flash"] == 131072
