import pandas as pd
import pytest

from reasonlab.wire.logged import request_of
from tests.traffic import logs
from tests.traffic.logs import body, only, payload, read, read_noting, reply, spend_row, tokens, write


def test_a_payload():
    row = only(payload())
    assert (row["route"], row["model"], row["effort"]) == ("desk", "openai/gpt-5-mini", "low")
    assert (row["cost_usd"], row["latency_s"], tokens(row)) == (0.5, 2.5, (1000, 400, 300, 200))
    assert pd.isna(row["first_token_s"])


@pytest.mark.parametrize("flag", [True, "True", 1, 1.0])
def test_a_cache_hit_is_a_call_that_cost_nothing(flag):
    hit = payload(id=reply()["id"] + "_cache_hit17", cache_hit=flag, response_cost=0, model_parameters={})
    log = read(payload(), hit)
    assert log["cost_usd"].tolist() == [0.5, 0]
    assert log["cache_hit"].tolist() == [False, True]


def test_a_cost_of_zero_is_a_price_that_litellm_lacks():
    assert only(payload(response_cost=0))["cost_source"] == "listed"


def test_a_spend_log_has_its_request_apart():
    row = only(spend_row(body(model="quick", reasoning_effort="high", metadata={"headers": {"host": "proxy"}})))
    assert (row["route"], row["model"], row["effort"], row["cost_usd"]) == ("desk", "openai/gpt-5-mini", "high", 0.5)
    assert [message.role for message in request_of(row).messages] == ["system", "user"]


def test_a_spend_log_without_prompts_is_still_a_bill():
    row = only(spend_row({}, response="{}"))
    assert (tokens(row), row["status"], row["unreplayable"]) == ((1000, 400, 300, 200), "ok", "messages not logged")


def test_an_effort_that_the_proxy_added():
    added = {"hidden_params": {"optional_params": {"reasoning_effort": "minimal", "max_retries": 0}}}
    assert only(spend_row(body(metadata=added)))["effort"] == "minimal"
    assert pd.isna(only(spend_row(body()))["effort"])


def test_a_local_model_behind_the_proxy():
    rates = {"model_map_value": {"input_cost_per_token": 1e-7, "output_cost_per_token": 4e-7}}
    about = {"model": "smollm3-3b", "model_group": "small", "api_base": "http://127.0.0.1:9931/v1"}
    about |= {"model_map_information": rates, "response": reply(model="smollm3-3b")}
    row = only(payload(**about, model_parameters={"extra_body": {"reasoning_budget_tokens": 64}}))
    assert (row["model"], row["served_model"], row["thinking_budget"]) == ("litellm/small", "smollm3-3b", 64)
    assert (row["input_price"], row["output_price"], row["server"]) == (0.1, 0.4, None)


def test_what_litellm_cut_or_hid_is_neither_a_request_nor_an_answer():
    cut = "It began ... (litellm_truncated skipped 900 chars) ... and ended."
    log = read(payload(0, messages=[{"role": "user", "content": cut}]), payload(1, response=reply(1, cut)))
    assert log["unreplayable"].fillna("").tolist() == ["shortened", ""]
    assert log["answer"].tolist() == ["Yes.", ""]


def test_a_system_prompt_in_two_places_is_sent_once():
    row = only(payload(call_type="anthropic_messages", model_parameters={"system": logs.SYSTEM["content"]}))
    assert [message.role for message in request_of(row).messages] == ["system", "user"]


def test_a_call_in_two_kinds_of_log_counts_once_with_the_best_of_each():
    files = [write(spend_row({}, response="{}"), name="spend.jsonl"), write(logs.pair(), name="pairs.jsonl")]
    ((_, row),) = read_noting(files)[0].iterrows()
    assert (row["cost_usd"], row["route"], row["effort"], row["answer"]) == (0.5, "desk", "high", "Yes.")
    assert request_of(row) is not None


def test_a_payload_and_its_spend_log_are_one_call():
    assert len(read(payload(startTime=logs.START + 0.1234), spend_row(body()))) == 1


def test_embeddings_are_left_out_and_said_to_be():
    log, notice = read_noting(write(payload(), payload(1, call_type="aembedding", response={})))
    assert len(log) == 1
    assert "Left out 1 call of other kinds" in notice
