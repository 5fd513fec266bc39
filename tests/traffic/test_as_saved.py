"""Logs as an application, a container or a notebook saves them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from tests.replaying.logs import call, log_of

LINES = [json.dumps(call(number)) for number in range(3)]
CELLS = pd.DataFrame([{name: json.dumps(call(n)[name]) for name in ("request", "response")} for n in range(3)])
SAVED = {
    "logging": "".join(f"[2025-03-01 10:00:00,123] INFO app: {line}\n" for line in LINES),
    "docker": "".join(json.dumps({"log": f"{line}\n", "stream": "stdout"}) + "\n" for line in LINES),
    "banner": "\n".join(["Starting server, pid 4", "Listening", *LINES]),
    "pandas": CELLS.to_csv(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_call_is_read_whole(notices, way):
    Path("app.log").write_text(SAVED[way])
    assert rl.read_traffic("app.log")["request"].notna().tolist() == [True] * 3


def test_a_line_that_lost_its_start_is_still_damaged(notices):
    Path("app.log").write_text("\n".join([LINES[0], LINES[1][5:], "INFO started", LINES[2]]))
    assert len(rl.read_traffic("app.log")) == 2
    assert "damaged" in notices()


def test_a_call_that_searched_a_data_source_is_not_replayed_without_it():
    source = {"type": "azure_cosmos_db", "parameters": {"authentication": {"connection_string": "open-sesame"}}}
    log = log_of([call(0, data_sources=[source]), call(1, extra_body={"retrieval": source})])
    assert log["request"].isna().tolist() == [True, False]
    assert "open-sesame" not in log.to_csv()


def test_a_request_too_long_for_a_cell_comes_back_whole_from_a_workbook():
    log = log_of([call(0, messages=[{"role": "user", "content": "Read this. " * 4000}])])
    assert str(rl.load(rl.save(log, "log.xlsx"))["request"][0]) == str(log["request"][0])


def test_a_stated_effort_is_not_given_to_a_model_that_takes_none(notices):
    log_of([call(0, reasoning_effort=None), call(1, reasoning_effort=None, model="gpt-4o-mini")])
    assert rl.read_traffic("log.jsonl", effort="medium")["effort"].tolist() == ["medium", "auto"]
