"""Replies that the first release misread, each with the right values."""

import json
import os
from pathlib import Path

import pytest

import reasonlab as rl
from tests.standins.server import Response

pytestmark = pytest.mark.conformance

FOLDER = Path(os.environ.get("REASONLAB_CONFORMANCE", "unset"))
CASES = {file.stem: json.loads(file.read_text("utf-8")) for file in FOLDER.glob("failing/*.json")}
NAMES = sorted(name for name, case in CASES.items() if "reply" in case) or ["no replies were found"]


@pytest.mark.parametrize("name", NAMES)
def test_the_row(name, hosted, built_in, notices):
    case = CASES[name]
    headers = {"content-type": case["reply"].get("content_type", "text/event-stream")}
    response = Response(case["reply"]["body"], 200, headers)
    if model := case.get("model"):
        built_in(model.split("/")[0], lambda _: response)
    else:
        _, model = hosted(lambda _: response, api=case.get("api", "chat"))
    row = rl.sweep("q", model, "low", expected=case.get("expected"), retries=0, **case.get("options", {})).iloc[0]
    for column, wanted in case["want"].items():
        if isinstance(wanted, list):
            assert wanted[0] <= row[column] <= wanted[1]
        else:
            assert row[column] == pytest.approx(wanted)


def test_reasoning_at_off_is_announced(conformance, hosted, notices):
    body = (conformance / "failing/off-still-reasons.sse").read_text("utf-8")
    _, model = hosted(lambda _: Response([body]), efforts=["off"])
    rl.sweep("q", model, "off")
    assert "still reasoned at 'off'" in notices()
