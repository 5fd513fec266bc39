"""Each rule of Shannon AI's reasoning guide."""

import json

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.shannon import OWN

KIMI = "shannon/Kimi-K3-3BIT-REAP"
ROUTES = [(api, stream) for api in ("chat", "responses", "messages") for stream in (True, False)]
SCHEMA = {"type": "object"}


@pytest.mark.parametrize(("api", "stream"), ROUTES)
def test_four_levels_on_every_route(shannon, api, stream):
    runs = rl.sweep("Is 221 prime?", KIMI, api=api, stream=stream, expected="no")
    assert list(runs.effort) == ["off", "low", "medium", "high"]
    assert list(runs.output_tokens) == [12, 22, 42, 102]
    assert list(runs.reasoning_kind) == ["none", "full", "full", "full"]
    assert list(runs.reasoning.str.count("hmm")) == [0, 10, 30, 90]
    assert set(runs.answer) == {"No, 221 = 13 x 17."}
    assert set(runs.score) == {1}
    assert runs.first_answer_s.notna().all() == stream


@pytest.mark.parametrize(
    ("api", "off", "low"),
    [
        ("chat", {"reasoning_effort": "off"}, {"reasoning_effort": "low"}),
        ("responses", {"reasoning": {"effort": "off"}}, {"reasoning": {"effort": "low"}}),
        ("messages", {"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
    ],
)
def test_each_endpoint_has_its_own_spelling(shannon, api, off, low):
    assert [json.loads(sent) for sent in rl.plan("q", KIMI, ["off", "low"], api=api).effort_sent] == [off, low]


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_aliases_run_once_as_their_level_in_any_case(shannon, notices, api):
    runs = rl.sweep("q", KIMI, ["NONE", "minimal", "Default", "MAX", "high"], api=api)
    assert list(runs.effort) == ["off", "medium", "high"]
    assert len(shannon.requests) == 3
    assert "'max' is another name for 'high'" in notices()


def test_xhigh_is_unsupported_and_not_sent(shannon, notices):
    (row,) = rl.sweep("q", KIMI, "xhigh").itertuples()
    assert row.status == "unsupported"
    assert "off, low, medium, high" in row.error
    assert not shannon.requests


def test_no_effort_field_runs_as_deep_as_high(shannon):
    runs = rl.sweep("q", KIMI, ["high", "auto"])
    assert list(runs.reasoning_tokens) == [90, 90]
    assert list(runs.effort_sent) == ['{"reasoning_effort": "high"}', "{}"]


def test_reasoning_is_reported_except_on_messages(shannon):
    sources = {api: rl.sweep("q", KIMI, "high", api=api).tokens_source[0] for api in ("chat", "responses", "messages")}
    assert sources == {"chat": "reported", "responses": "reported", "messages": "estimated"}


def test_reasoning_is_priced_once_as_output(shannon):
    runs = rl.sweep("q", rl.Model("Kimi-K3-3BIT-REAP", "shannon", price=rl.Price(4, 20)), ["off", "high"])
    assert list(runs.cost_usd) == pytest.approx([(20 * 4 + 12 * 20) / 1e6, (20 * 4 + 102 * 20) / 1e6])


def test_own_models_take_one_flat_price_and_have_none_by_default(shannon):
    flat = rl.sweep("q", rl.Model("shannon-3", "shannon", price=rl.Price(3, 3)))
    assert flat.cost_usd[0] == pytest.approx((20 + 42) * 3 / 1e6)
    assert rl.sweep("q", "shannon/shannon-3").cost_usd.isna().all()


@pytest.mark.parametrize("name", OWN)
def test_own_models_set_their_depth_and_return_their_text_by_default(shannon, notices, name):
    (row,) = rl.sweep("q", f"shannon/shannon-{name}", ["low", "high"]).itertuples()
    assert (row.effort, row.effort_sent, row.status) == ("auto", "{}", "ok")
    assert row.reasoning_kind == ("none" if name == "1.6-lite" else "full")
    assert row.tokens_source != "reported"
    assert "no effort control" in notices()


def test_shannon_2_on_chat_is_not_streamed_by_default(shannon):
    assert rl.sweep("q", "shannon/shannon-2-pro", api="chat").reasoning_kind[0] == "full"
    assert shannon.bodies[0]["stream"] is False


def test_thinking_comments_mean_hidden_reasoning_and_are_no_first_token(shannon):
    (row,) = rl.sweep("q", "shannon/shannon-2-lite", api="chat", stream=True).itertuples()
    assert (row.reasoning, row.reasoning_kind, row.tokens_source) == ("", "hidden", "estimated")
    assert row.first_token_s == row.first_answer_s >= 0.05


def test_a_route_without_the_text_is_hidden_not_none(shannon):
    assert rl.sweep("q", "shannon/shannon-coder-1", stream=False).reasoning_kind[0] == "hidden"


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_schema_hides_the_text(shannon, notices, api):
    runs = rl.sweep("q", KIMI, ["off", "low"], schema=SCHEMA, api=api)
    assert list(runs.reasoning_kind) == ["none", "hidden"]
    assert runs.reasoning_tokens[1] > 0


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_max_tokens_limits_only_the_answer(shannon, notices, api):
    roomy, tight = (rl.sweep("q", KIMI, "high", max_tokens=limit, api=api).iloc[0] for limit in (20, 5))
    assert (roomy.status, roomy.output_tokens) == ("ok", 102)
    assert (tight.status, tight.output_tokens) == ("truncated", 95)


def test_the_listing_decides_who_takes_effort(shannon):
    shannon.listing = {
        "data": [
            {"id": "New-Open-Model", "capabilities": {"reasoning": True, "reasoning_effort": True}},
            {"id": "Fixed-Depth", "capabilities": {"reasoning": True, "reasoning_effort": False}},
        ]
    }
    assert list(rl.list_models("shannon").efforts) == [["off", "low", "medium", "high"], ["auto"]]


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_earlier_reasoning_is_not_sent_back(shannon, api):
    blocks = [{"type": "thinking", "thinking": "PRIVATE"}, {"type": "text", "text": "4"}]
    conversation = [
        {"role": "user", "content": "2+2?"},
        {"type": "reasoning", "summary": [{"text": "PRIVATE"}]},
        {"role": "assistant", "content": blocks},
        {"role": "user", "content": "Doubled?"},
        {"role": "assistant", "content": "<think>PRIVATE</think>8", "reasoning_content": "PRIVATE"},
        {"role": "user", "content": "Again?"},
    ]
    rl.sweep([conversation], KIMI, "low", api=api)
    turns = shannon.bodies[0]["input" if api == "responses" else "messages"]
    assert [turn["content"] for turn in turns] == ["2+2?", "4", "Doubled?", "8", "Again?"]
    assert "PRIVATE" not in json.dumps(shannon.bodies)


def test_a_400_is_shown_in_the_providers_words_and_not_retried(shannon, notices):
    (row,) = rl.sweep("q", rl.Model("Kimi-K3-3BIT-REAP", "shannon", efforts=["xhigh"])).itertuples()
    assert (row.status, row.attempts) == ("error", 1)
    assert "unknown reasoning effort 'xhigh'" in row.error
    assert pd.isna(row.cost_usd)


def test_a_422_is_final_and_we_never_cause_one(shannon, notices):
    with pytest.raises(rl.InputError, match="Unknown effort 3"):
        rl.sweep("q", KIMI, [3])
    honest = shannon.respond
    shannon.respond = lambda request: request.body.update(reasoning_effort=3) or honest(request)
    (row,) = rl.sweep("q", KIMI, "low").itertuples()
    assert row.attempts == 1
    assert row.error.startswith("HTTP 422: Failed to deserialize")
