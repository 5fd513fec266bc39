"""Logs that real tools wrote, against totals that were worked out apart from this package."""

import json

import pytest

from reasonlab.wire.logged import request_of
from tests.traffic.logs import body, only, read_noting

pytestmark = pytest.mark.conformance


def totals(log):
    counts = {name: log[name].dropna() for name in ("input_tokens", "output_tokens", "reasoning_tokens")}
    return {name: None if known.empty else known.sum() for name, known in counts.items()} | {
        "calls": len(log),
        "errors": log["status"].eq("error").sum(),
        "replayable": sum(request_of(row) is not None for row in log.to_dict("records")),
        "models": sorted(set(log["served_model"].fillna(log["model"].str.partition("/")[2]))),
    }


def test_each_sample_has_its_totals(conformance):
    folder = conformance / "traffic"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        log, notice = read_noting(folder / name)
        found = totals(log)
        assert found == {key: expected[key] for key in found}, name
        assert "damaged" not in notice, name


def test_the_folder_counts_each_call_once(conformance):
    folder = conformance / "traffic"
    expected = json.loads((folder / "expected.json").read_text())
    repeated = [name for name, each in expected.items() if each["format"] in ("langfuse-csv", "openai-batch-input")]
    log, _ = read_noting(folder)
    assert len(log) == sum(each["calls"] for name, each in expected.items() if name not in repeated)
    assert log.loc[log["service_tier"].eq("batch").fillna(False), "request"].notna().all()


def test_list_prices_agree_with_litellms(conformance):
    log, _ = read_noting(conformance / "traffic/litellm-spend-logs.jsonl")
    written = log["cache_write_tokens"].fillna(0)
    fresh = log["input_tokens"] - log["cached_tokens"] - written
    inputs = fresh * log["input_price"] + log["cached_tokens"] * log["cached_input_price"]
    listed = inputs + written * log["cache_write_price"].fillna(0) + log["output_tokens"] * log["output_price"]
    assert (listed / 1e6).tolist() == pytest.approx(log["cost_usd"].tolist())


def test_real_replies_are_joined_to_their_requests_and_have_their_counts(conformance):
    for path in (conformance / "captures").glob("*.json"):
        capture = json.loads(path.read_text())
        row = only({"id": 1, "request": body()}, {"id": 1, "body": capture["body"]})
        assert request_of(row), path.name
        for name in ("input_tokens", "output_tokens"):
            assert row[name] == capture["expected"][name], path.name
