import pytest

import reasonlab as rl
from tests.standins.replies import sse
from tests.standins.server import Response, json_response

PROMPTS = list("abcdef")


def error(**fields):
    return {"error": {"message": "We cannot help with that.", **fields}}


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, error(code="bio_policy", type="invalid_request_error")),
        (403, error(code="cyber_policy")),
        (400, error(code="invalid_prompt", message="Your prompt may violate our usage policy.")),
        (400, error(innererror={"code": "ResponsibleAIPolicyViolation"})),
        (400, error(type="content_filter")),
        (400, error(code="data_inspection_failed")),
        (400, error(code="1301")),
        (403, error(code=403, metadata={"reasons": ["violence"], "flagged_input": "a"})),
        (502, error(code=502, metadata={"raw": '{"error": {"code": "cyber_policy"}}'})),
        (422, {"error": "Not allowed.", "code": "CONTENT_POLICY_VIOLATION"}),
        (400, error(message="Output blocked by content filtering policy")),
    ],
)
def test_a_refused_prompt_is_sent_once_and_counts(hosted, notices, status, body):
    _, model = hosted(lambda _: json_response(body, status))
    runs = rl.sweep(PROMPTS, model, "low", expected=["4"] * 6, concurrency=1)
    assert set(zip(runs.status, runs.attempts, runs.score, runs.cost_usd, strict=True)) == {("refused", 1, 0, 0)}


def test_a_refusal_in_mid_stream_keeps_its_bill(hosted, notices):
    failed = error(code="bio_policy") | {"usage": {"input_tokens": 100, "output_tokens": 10}}
    _, model = hosted(lambda _: Response([sse({"type": "response.failed", "response": failed})]), api="responses")
    runs = rl.sweep(PROMPTS, model, "low")
    assert set(zip(runs.status, runs.attempts, strict=True)) == {("refused", 1)}
    assert runs.cost_usd[0] == pytest.approx(200 / 1e6)


@pytest.mark.parametrize("body", [error(code="invalid_prompt"), error(message="Unknown field 'content_filter'.")])
def test_another_bad_request_is_still_an_error(hosted, notices, body):
    _, model = hosted(lambda _: json_response(body, 400))
    assert rl.sweep("q", model, "low").status[0] == "error"
