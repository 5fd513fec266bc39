"""Logs that the real Inspect writes, with its mock model."""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.cli import main

pytestmark = pytest.mark.slow

MODEL = "mockllm/model"
PYTHON = os.environ.get("REASONLAB_INSPECT_PYTHON")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Inspect runs in a process of its own, since it changes logging, warnings and the event loop."""
    if not PYTHON:
        pytest.skip("Set REASONLAB_INSPECT_PYTHON to a Python that has inspect-ai, as .ci/run does.")
    folder = tmp_path_factory.mktemp("inspect")
    subprocess.run([PYTHON, Path(__file__).with_name("write_inspect_logs.py")], cwd=folder, check=True)
    return folder


@pytest.fixture
def efforts(logs, notices):
    return rl.load(logs / "efforts")


def test_a_run_has_our_meanings_and_none_of_the_graders_tokens(efforts):
    run = efforts.query("effort == 'high' and task == 'sums/3' and repeat == 1").iloc[0]
    expected = {
        "model": MODEL,
        "variant": "",
        "prompt": "What is 3 + 3?",
        "expected": "6",
        "answer": "6",
        "reasoning": ("Add them. " * 100).strip(),
        "reasoning_kind": "full",
        "status": "ok",
        "input_tokens": 100,
        "cached_tokens": 60,
        "output_tokens": 305,
        "reasoning_tokens": 300,
        "answer_tokens": 5,
        "score": 1,
        "parity": "odd",
    }
    assert run[list(expected)].to_dict() == expected
    assert run["cost_usd"] == pytest.approx((30 * 1 + 60 * 0.1 + 10 * 2 + 305 * 10) / 1e6)
    assert run["judge_cost_usd"] == pytest.approx((1000 * 1 + 7 * 10) / 1e6)
    assert run["latency_s"] >= 0
    assert pd.isna(run["first_token_s"])


def test_the_scores_are_inspects_own_and_all_are_kept(logs, efforts, notices):
    reported = json.loads((logs / "accuracy.json").read_text())
    assert efforts.groupby("effort", observed=True)["score"].mean().to_dict() == reported == {"low": 0.5, "high": 1}
    assert efforts["score"].equals(efforts["score_match"])
    assert set(efforts["score_model_graded_qa"]) == {1}
    assert "In sums, `score` comes from 'match'" in notices()


def test_both_formats_pair_by_sample(efforts, logs):
    assert {Path(name).suffix for name in efforts["log"]} == {".eval", ".json"}
    change = rl.compare(efforts, (MODEL, "low"), (MODEL, "high"))
    assert change.loc["score", ["tasks", "dropped", "difference"]].tolist() == [6, 0, 0.5]
    assert rl.recommend(efforts).effort == "high"
    assert rl.audit(efforts)["verdict"].tolist() == ["deeper"]
    assert main(["report", str(logs / "efforts"), "-o", "report.html"]) == 0
    assert f"The best so far is {MODEL} at high" in Path("report.html").read_text("utf-8")


def test_shuffled_samples_pair_by_their_text(logs, notices):
    runs = rl.load(logs / "shuffled")
    assert runs.groupby("task")["prompt"].agg(["size", "nunique"]).to_numpy().tolist() == [[2, 1]] * 6
    assert "paired by text" in notices()


def test_each_ending_has_its_status(logs):
    runs = rl.load(logs / "endings").set_index("prompt")
    assert runs["status"].to_dict() == {"long": "truncated", "rude": "refused", "silent": "empty", "broken": "error"}
    assert runs["score"].isna().tolist() == [False, False, False, True]
    assert "no connection" in runs["error"]["broken"]


def test_a_run_with_tools_is_the_sum_of_its_steps(logs):
    runs = rl.load(logs / "tools")
    assert runs[["steps", "tool_calls", "input_tokens", "output_tokens", "answer"]].values.tolist() == [
        [2, 1, 30, 10, "347"]
    ]
    steps = rl.steps(runs)
    assert (steps["tools"].tolist(), steps["input_tokens"].tolist()) == (["stock", ""], [10, 20])
    assert json.loads(steps["calls"][0])[0]["result"] == "347"


def test_a_reply_from_inspects_cache_has_tokens_and_no_time(logs):
    runs = rl.load(logs / "cached")
    assert runs[["repeat", "output_tokens"]].values.tolist() == [[0, 25], [1, 25]]
    assert runs["latency_s"].isna().tolist() == [False, True]


def test_a_log_that_was_scored_again_counts_once(logs, notices):
    runs = rl.load(logs / "rescored")
    assert (len(runs), set(runs["log"])) == (6, {"scored.eval"})
    assert {"score_match", "score_includes"} <= set(runs)


def test_an_invalidated_sample_is_not_scored(logs, notices):
    runs = rl.load(logs / "invalidated")
    assert (runs["status"].tolist(), runs["score"].isna().tolist()) == (["ok", "skipped"], [False, True])


def test_a_sample_at_its_cost_limit_is_truncated(logs):
    assert rl.load(logs / "costly")["status"].tolist() == ["truncated"]
