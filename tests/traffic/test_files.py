import csv
import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.runs.table import COLUMNS, TYPES
from reasonlab.wire.logged import request_of
from tests.traffic import logs
from tests.traffic.logs import body, pair, read, read_noting, write

PAIRS = [pair(number, route="desk") for number in range(3)]
LINES = "".join(json.dumps(each) + "\n" for each in PAIRS)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(LINES.encode()),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n").encode(),
        LINES.replace("\n", "\r").encode(),
        LINES.replace("\n", "\n\n \n").encode(),
        LINES.replace("\n", "").encode(),
        LINES.replace("\n{", "\n\ufeff{").encode(),
        LINES.replace('"route"', '"score": NaN, "route"').encode(),
        json.dumps(PAIRS).encode(),
        json.dumps(PAIRS, indent=2).encode(),
        json.dumps({"data": PAIRS, "meta": {"page": 1}}, indent=2).encode(),
        "".join(json.dumps(each, indent=1) for each in PAIRS).encode(),
    ],
    ids=range(13),
)
def test_the_same_calls_however_the_file_is_spelled(content):
    Path("calls.log.1").write_bytes(content)
    log, notice = read_noting("calls.log.1")
    pd.testing.assert_frame_equal(log, read(*PAIRS))
    assert "damaged" not in notice


def test_it_is_a_runs_table():
    log = read(*PAIRS)
    assert list(log.columns[-3:]) == ["route", "request", "unreplayable"]
    assert set(COLUMNS) <= set(log)
    assert all(log[name].dtype == TYPES[name] for name in log if name in TYPES)
    assert set(log["variant"]) == {"logged"}
    assert log["task"].is_unique


def test_the_notice_says_what_was_found():
    hidden = logs.payload(9, messages=[{"role": "user", "content": "redacted-by-litellm"}], model_parameters={})
    _, notice = read_noting(write(*PAIRS, pair(200_000, route="tags"), hidden))
    assert notice.splitlines() == [
        "Read 5 calls from 2026-05-28 to 2026-05-31.",
        "2 routes: desk (4) and tags (1).",
        "4 can be replayed. The other 1 cannot: redacted (1).",
        "The effort of 1 call is unknown, as it was not logged. "
        "State it with effort=, or with --logged-effort in `reasonlab replay`.",
    ]


def test_a_request_with_no_reply_is_not_said_to_be_replayable():
    unanswered = {"request": pair(9)["request"]}
    assert "3 can be replayed. The other 1 cannot: no reply (1)." in read_noting(write(*PAIRS, unanswered))[1]
    assert "None can be replayed: no reply (1)." in read_noting(write(unanswered))[1]


def test_damaged_lines_are_named_and_never_quoted():
    good = [json.dumps(pair(number)).encode() for number in range(4)]
    wrong_kind = json.dumps(pair(7) | {"response": {"choices": [3]}}).encode()
    lines = [good[0][40:], good[1], b"password=hunter22", good[2].replace(b"Dune", b"\xff"), wrong_kind, good[3][:-30]]
    Path("log.jsonl").write_bytes(b"\n".join([*lines[:5], b"[" * 100_000, lines[5]]))
    log, notice = read_noting("log.jsonl")
    assert len(log) == 1
    assert "Skipped 6 damaged lines: lines 1, 3, 4, 5, 6 and 7 of log.jsonl." in notice
    assert "hunter" not in notice


@pytest.mark.parametrize(
    "content",
    [json.dumps(PAIRS, indent=2)[:-60].encode(), json.dumps(PAIRS)[:-60].encode(), gzip.compress(LINES.encode())[:-12]],
    ids=["indented", "one line", "gzip"],
)
def test_a_file_that_is_still_being_written_is_read_as_far_as_it_goes(content):
    Path("log.json").write_bytes(content)
    log, notice = read_noting("log.json")
    assert len(log) == 2
    assert "Skipped 1 damaged line" in notice


def test_half_a_surrogate_pair_does_not_lose_the_call():
    log = read(pair(0, body({"role": "user", "content": "cut \ud83d"})))
    assert log["prompt"][0] == "cut \ufffd"


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_csv_holds_objects_as_json(delimiter):
    rows = [
        logs.generation(name, input=[{"role": "user", "content": 'a "b",\nc'}], parentObservationId=None)
        for name in "ab"
    ]
    with Path("export.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        writer.writerow(rows[0])
        writer.writerows(
            [json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row.values()] for row in rows
        )
        writer.writerow(["c", "trace-1"])
    log, notice = read_noting("export.csv")
    assert log["prompt"].tolist() == ['a "b",\nc'] * 2
    assert "line 4 of export.csv" in notice


def test_a_folder_may_hold_other_files_and_overlapping_ones():
    failed = {"request": body(), "response": {"error": {"message": "Overloaded"}}}
    write(*PAIRS[:2], failed, failed, name="logs/a.jsonl")
    write(*PAIRS[1:], failed, name="logs/b.jsonl")
    Path("logs/empty.jsonl").touch()
    Path("logs/notes.md").write_text("# Notes\n\nNothing here.")
    Path("logs/logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\xff")
    log, notice = read_noting("logs")
    assert log["status"].value_counts().to_dict() == {"ok": 3, "error": 2}
    assert "not logs: logo.png and notes.md" in notice
    assert "damaged" not in notice
    assert len(read_noting(["logs/a.jsonl", Path("logs/b.jsonl"), "logs/a.jsonl"])[0]) == 5


@pytest.mark.parametrize("content", ['{"prompt": "Hi", "expected": "Ho"}', "a,b\n1,2", "Some notes"])
def test_another_kind_of_file_is_told_what_is_read(content):
    Path("other.txt").write_text(content)
    with pytest.raises(rl.InputError, match=r"other\.txt is not a log.*OTLP.*Langfuse.*LiteLLM.*batch.*pairs"):
        rl.read_traffic("other.txt")


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("log.json", {}, "Did you mean 'log.jsonl'"),
        ([], {}, "takes a file, a folder or a list"),
        (pd.DataFrame({"a": [1]}), {}, "not this DataFrame"),
        ("log.jsonl", {"effort": "hihg"}, "Did you mean 'high'"),
        ("log.jsonl", {"route": 3}, "dotted path"),
        ("log.jsonl", {"route": "meta.feature"}, "found no route.*request, response and route"),
        ("log.jsonl", {"route": lambda record: record["team"]}, "found no route.*KeyError"),
        ("log.jsonl", {"route": "headers.authorization"}, "credentials"),
    ],
)
def test_bad_arguments(path, options, message):
    write(*PAIRS)
    with pytest.raises(rl.InputError, match=message):
        rl.read_traffic(path, **options)


def test_an_error_in_the_users_function_is_not_taken_for_damage():
    with pytest.raises(ValueError, match="invalid literal"):
        read(*PAIRS, route=lambda record: int(record["route"]))


@pytest.mark.parametrize(("limit", "size"), [("reading.MAX_CALLS", 2), ("records.MAX_CHARACTERS", 200)])
def test_the_limits(monkeypatch, limit, size):
    monkeypatch.setattr(f"reasonlab.traffic.{limit}", size)
    with pytest.raises(rl.InputError, match=f"more than {size} c.*the limit"):
        read(*PAIRS)


@pytest.mark.parametrize("reader", [rl.load, rl.read_tasks])
@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
@pytest.mark.parametrize("record", [pair(), logs.payload(), logs.generation(), logs.document(logs.span("a"))])
def test_other_readers_point_here(reader, name, record):
    with pytest.raises(rl.InputError, match="read_traffic"):
        reader(write(record, record, name=name))


def test_tasks_that_keep_a_reply_are_still_tasks():
    assert len(rl.read_tasks(write({"prompt": "Hi", "raw": logs.reply()}))) == 1


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_requests_survive_saving_and_are_held_once(suffix):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAEC"}}
    requests = [
        body(logs.SYSTEM, *logs.HISTORY, tools=[logs.TOOL], seed=4),
        body(logs.SYSTEM, {"role": "user", "content": [picture, {"type": "text", "text": "=é"}]}, tools=[logs.TOOL]),
        body(logs.SYSTEM, {"role": "user", "content": '[{"role": "user", "content": "only text"}]'}),
        body(previous_response_id="resp_1"),
    ]
    log = read(*(pair(number, request, route="007") for number, request in enumerate(requests)))
    loaded = rl.load(rl.save(log, f"saved.{suffix}"))
    assert list(map(request_of, loaded.to_dict("records"))) == list(map(request_of, log.to_dict("records")))
    assert loaded["request"].isna().tolist() == [False, False, False, True]
    assert loaded["route"].tolist() == log["route"].tolist()
    for table in (log, loaded):
        assert len({id(each.system) for each in table["request"].dropna()}) == 1
        assert table["request"][0].tools is table["request"][1].tools
