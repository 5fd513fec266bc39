"""Requests and replies that were logged apart."""

import json

import pandas as pd
import pytest

import reasonlab as rl
from tests.traffic import logs
from tests.traffic.logs import body, read_noting, write
from tests.traffic.test_pairs import batch_input, batch_output

TEXTS = ("0", "1", "2")
EACH_ITS_OWN = dict(zip(TEXTS, TEXTS, strict=True))


def request(text):
    return body({"role": "user", "content": text})


def reply(text):
    return logs.reply(int(text), text, usage=logs.usage(prompt=1000 + int(text)))


def output(custom_id, text):
    return batch_output(custom_id, 0) | {"response": {"status_code": 200, "body": reply(text)}}


def answers(path):
    """By prompt, of the calls that can be replayed."""
    log = read_noting(path)[0].dropna(subset="request")
    assert log["prompt"].is_unique
    return dict(zip(log["prompt"], log["answer"], strict=True))


HALVES = {
    "named": (lambda n: {"id": int(n), "request": request(n)}, lambda n: {"id": int(n), "response": reply(n)}),
    "events": (
        lambda n: {"id": f"a{n}", "request_id": n, "type": "request", "payload": request(n)},
        lambda n: {"id": f"b{n}", "request_id": n, "type": "response", "payload": reply(n)},
    ),
    "flat": (lambda n: request(n) | {"request_id": n}, lambda n: reply(n) | {"request_id": n}),
    "the reply's id": (lambda n: {"id": reply(n)["id"], "request": request(n)}, reply),
}


@pytest.mark.parametrize("shape", HALVES)
def test_by_a_shared_id_in_two_files_or_one(shape):
    as_request, as_reply = HALVES[shape]
    requests, replies = list(map(as_request, TEXTS)), list(map(as_reply, reversed(TEXTS)))
    files = [write(*replies, name="got.jsonl"), write(*requests, name="sent.jsonl")]
    assert answers(files) == answers(write(*requests, *replies)) == EACH_ITS_OWN
    assert len(read_noting(files)[0]) == 3


@pytest.mark.parametrize("names", [("{}_request.json", "{}_response.json"), ("{}/req.json", "{}/res.json")])
def test_by_the_names_of_their_files(names):
    write(name="logs/empty.jsonl")
    for text in TEXTS:
        write(request(text) | {"provider": {"order": ["openai"]}}, name=f"logs/{names[0].format(text)}")
        write(reply(text), name=f"logs/{names[1].format(text)}")
    assert answers("logs") == EACH_ITS_OWN
    assert read_noting("logs")[0]["effort"].tolist() == ["auto"] * 3


def test_by_their_line_as_openais_parallel_processor_writes_them():
    log = write(*([request(text), reply(text)] for text in TEXTS), [request("3"), ["Rate limit reached"]])
    assert answers(log) == EACH_ITS_OWN | {"3": ""}


def test_never_by_their_order_alone():
    files = [write(*map(request, TEXTS), name="requests.jsonl"), write(*map(reply, TEXTS), name="responses.jsonl")]
    log, notice = read_noting(files)
    assert log["request"].isna().tolist() == [True] * 3
    assert "3 records of no known kind" in notice


def test_requests_alone_may_be_a_data_set():
    with pytest.raises(rl.InputError, match=r"no calls.*OTLP.*pairs"):
        rl.read_traffic(write(*map(request, TEXTS)))


def test_a_retry_has_the_request_and_its_route_and_time():
    asked = {"id": 1, "request": request("0"), "route": "desk", "timestamp": "2026-01-02T00:00:00Z"}
    log = logs.read(asked, {"id": 1, "response": {"error": {"message": "Busy"}}}, {"id": 1, "response": reply("0")})
    assert log[["status", "prompt", "route"]].to_numpy().tolist() == [["error", "0", "desk"], ["ok", "0", "desk"]]
    assert log["started_at"].eq(pd.Timestamp("2026-01-02T00:00:00Z")).all()


def test_calls_that_share_one_id_are_billed_and_not_joined():
    requests = [{"request_id": "web-1", "request": request(text)} for text in TEXTS]
    log, notice = read_noting(write(*requests, *({"request_id": "web-1", "response": reply(text)} for text in TEXTS)))
    assert log["request"].isna().tolist() == [True] * 3
    assert "the ids of 3 calls" in notice


def test_a_response_names_the_default_level_to_a_request_apart():
    answer = {"object": "response", "output": [], "usage": {}, "reasoning": {"effort": "medium"}}
    row = logs.only({"id": 1, "request": {"model": "gpt-5", "input": "Hi"}}, {"id": 1, "response": answer})
    assert (row["prompt"], row["effort"]) == ("Hi", "medium")


def test_an_output_whose_input_is_missing_does_not_take_another_batchs():
    write(batch_input("request-1", "0"), name="batch/monday.input.jsonl")
    write(output("request-1", "0"), name="batch/monday.output.jsonl")
    write(output("request-1", "1"), name="batch/friday.output.jsonl")
    assert answers("batch") == {"0": "0"}


def test_names_that_are_alike_by_chance_decide_nothing():
    for text, (sent, got) in enumerate([("reviews", "batch_68ab"), ("batchinput", "batch_68e1f")]):
        write(batch_input("request-1", str(text)), name=f"batch/{sent}.jsonl")
        write(output("request-1", str(text)), name=f"batch/{got}_output.jsonl")
    assert answers("batch") == {}


def test_batches_that_were_put_into_one_file_are_joined_in_order():
    write(*(batch_input("request-1", text) for text in TEXTS), name="batch/in.jsonl")
    write(*(output("request-1", text) for text in TEXTS), name="batch/out.jsonl")
    assert answers("batch") == EACH_ITS_OWN


def test_a_stream_as_a_proxy_keeps_it_beside_its_headers():
    stream = f"data: {json.dumps(logs.reply())}\n\n"
    sent = {"timestamp": logs.START, "headers": {}, "body": body()}
    row = logs.only({"request": sent, "response": {"status_code": 200, "body_raw": stream}})
    assert (row["answer"], row["output_tokens"], row["started_at"].timestamp()) == ("Yes.", 300, logs.START)
