"""Against llama.cpp's real server and real weights."""

import json
import subprocess
import sys

import httpx
import psutil
import pytest

import reasonlab as rl
from reasonlab.local.server import serve
from reasonlab.local.weights import find_weights

pytestmark = [pytest.mark.llama, pytest.mark.usefixtures("notices")]

QUESTION = "What is 47 * 6 - 19?"
INTEGER = {
    "type": "object",
    "properties": {"answer": {"type": "integer"}},
    "required": ["answer"],
    "additionalProperties": False,
}
BRIEF = rl.Model("smollm3-3b", "local", efforts={"off": 0, "low": 8})


def test_reasoning_tokens_really_rise_with_the_level():
    runs = rl.sweep(QUESTION, "local/smollm3-3b", schema=INTEGER, system="You are careful.", seed=1, temperature=0.6)
    off, low, medium, high = runs.reasoning_tokens
    assert 0 == off < 64 <= low < 100 < medium < high
    assert (set(runs.status), set(runs.tokens_source), set(runs.attempts)) == ({"ok"}, {"derived"}, {1})
    assert runs.error.isna().all()


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_each_format_separates_reasoning_from_the_answer(api, stream):
    off, low = (
        rl.sweep("Is 221 prime?", BRIEF, level, api=api, stream=stream, max_tokens=limit, temperature=0).iloc[0]
        for level, limit in (("off", 3), ("low", 26))
    )
    assert (off.status, off.reasoning_kind, off.output_tokens, off.cached_tokens) == ("truncated", "none", 3, 0)
    assert (low.status, low.reasoning_kind, low.tokens_source) == ("truncated", "full", "derived")
    assert low.reasoning.endswith("final answer now.")
    assert low.answer
    assert "think>" not in low.answer + low.reasoning
    assert 8 < low.reasoning_tokens < low.output_tokens == 26
    assert (low.first_token_s < low.first_answer_s <= low.latency_s) == stream


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_schema_holds_the_answer(api):
    answer = rl.sweep(QUESTION, "local/smollm2-135m", api=api, schema=INTEGER, temperature=0).answer[0]
    assert isinstance(json.loads(answer)["answer"], int)


def test_the_server_is_reused_private_and_reachable_by_path():
    provider = serve("smollm2-135m")
    assert serve(str(find_weights("smollm2-135m"))) is provider
    assert provider.base_url.startswith("http://127.0.0.1:")
    assert httpx.post(provider.url("chat/completions"), json={}, trust_env=False).status_code == 401
    by_path = rl.sweep("Say hello.", f"local/{find_weights('smollm2-135m')}", max_tokens=5, max_cost=0)
    assert by_path.output_tokens[0] > 0


def test_a_shared_server_takes_budgets_and_ends_with_its_killed_parent(monkeypatch):
    command = [sys.executable, "-m", "reasonlab", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as teacher:
        try:
            for line in teacher.stdout:
                if line.startswith("LLAMACPP_"):
                    monkeypatch.setenv(*line.strip().split("=", 1))
                if line.startswith("LLAMACPP_API_KEY"):
                    break
            (child,) = psutil.Process(teacher.pid).children()
            student = rl.Model("smollm3-3b", "llamacpp", efforts={"low": 8})
            runs = rl.sweep(QUESTION, student, schema=INTEGER)
            probes = rl.probe(runs, cuts=2)
        finally:
            teacher.kill()
    (row,) = runs.itertuples()
    assert (row.status, row.tokens_source) == ("ok", "derived")
    assert probes[["cut_tokens", "status", "cut_source"]].to_numpy().tolist() == [
        [0, "ok", "tokenizer"],
        [8, "ok", "tokenizer"],
    ]
    assert 8 < row.reasoning_tokens < 30
    _, alive = psutil.wait_procs([child], timeout=5)
    assert not alive or child.status() == psutil.STATUS_ZOMBIE


def test_the_real_model_calls_a_tool_and_the_server_takes_its_result():
    asked_for = []

    def stock(item: str) -> int:
        """Units of an item in stock."""
        asked_for.append(item)
        return 347

    options = {"tools": [stock], "max_steps": 2, "max_tokens": 60, "temperature": 0}
    first, second = rl.steps(
        rl.sweep("How many bolts are in stock?", "local/smollm3-3b", "off", **options)
    ).itertuples()
    assert (asked_for, first.status) == (["bolts"], "ok")
    assert second.input_tokens > first.input_tokens + first.output_tokens


def test_a_probe_answers_as_a_real_run_at_that_budget_does():
    runs = rl.sweep(
        QUESTION, "local/smollm3-3b", budgets=[16, 32], schema=INTEGER, system="You are careful.", temperature=0
    )
    assert rl.audit(runs)[["lower_budget_reached", "higher_budget_reached"]].to_numpy().tolist() == [[1, 1]]
    probes = rl.probe(runs.tail(1), cuts=3)
    assert probes.cut_tokens.tolist() == [0, 16, 32]
    assert [json.loads(each) for each in probes.answer[1:]] == [json.loads(each) for each in runs.answer]
    assert probes.confidence.between(0, 1, inclusive="neither").all()
    assert probes.cached_tokens.iloc[-1] >= runs.input_tokens[0] + 14  # the prompt and nearly all of the previous cut
    assert rl.budget_curve(probes, [16, 32]).output_tokens.tolist() == pytest.approx(runs.output_tokens.tolist(), abs=3)
