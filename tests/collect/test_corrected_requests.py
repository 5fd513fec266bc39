"""A run that the first release (4793826) stored is found, although its request is now spelled otherwise.

corrected_request_keys.json holds the keys that that release computed. It is never regenerated.
"""

import json
from contextlib import closing
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN
from reasonlab.catalog.listing import read_listing
from reasonlab.storage.store import Entry, Store

CASES = json.loads(Path(__file__).with_name("corrected_request_keys.json").read_text("utf-8"))


@pytest.fixture
def offline(monkeypatch):
    """The key holds the provider's real URL, which is never called here."""

    async def no_request(*_, **__):
        pytest.fail("A stored call was sent again.")

    for name in BUILT_IN:
        monkeypatch.delenv(f"{name.upper()}_BASE_URL")
    monkeypatch.setenv("OPENROUTER_API_KEY", "never-sent")
    monkeypatch.setattr("httpx.AsyncClient.send", no_request)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["about"])
def test_it_is_found_and_shows_what_was_sent(case, offline, monkeypatch, notices):
    listing = case.get("listing", {})
    monkeypatch.setattr("reasonlab.catalog.lookup.fetch_listing", lambda provider: read_listing(provider, listing))
    rows = [{"run_id": f"run-{n}", "status": "ok", "effort_sent": each} for n, each in enumerate(case["effort_sent"])]
    with closing(Store("old.db")) as store:
        store.put(Entry(key, "run", True, row) for key, row in zip(case["keys"], rows, strict=True))
    provider, _, model_id = case["model"].partition("/")
    model = rl.Model(model_id, rl.Provider(provider, "https://llm.example/v1") if case.get("own") else provider)
    arguments = {"prompts": "q", "models": model, "store": "old.db"} | case["arguments"]

    assert set(rl.plan(**arguments).status) == {"stored"}
    runs = rl.sweep(**arguments)
    assert runs[["run_id", "status", "effort_sent"]].to_dict("records") == rows
    assert ("made by an earlier reasonlab" in notices()) == case.get("announced", False)


@pytest.mark.parametrize(
    "last",
    [
        lambda text: {"role": "assistant", "content": f"<think>{text}"},
        lambda text: {"role": "user", "content": [{"type": "text", "text": "q", "cache_control": {"ttl": text}}]},
    ],
    ids=["open thought", "block"],
)
def test_what_the_first_release_dropped_now_tells_runs_apart(built_in, notices, last):
    server = built_in("vllm")
    prompts = [[{"role": "user", "content": "q"}, last(text)] for text in ("5m", "1h")]
    rl.sweep(prompts[:1], "vllm/m", "low", store="runs.db")
    for _ in range(2):
        assert rl.sweep(prompts, "vllm/m", "low", store="runs.db").run_id.is_unique
        assert (len(server.requests), notices()) == (2, "")


def test_a_judge_keeps_the_level_that_its_verdicts_were_stored_at(built_in, hosted, notices):
    servers = [built_in("openai"), built_in("cerebras")]
    for judge in ("openai/gpt-5.4-mini", "cerebras/gpt-oss-120b"):
        rl.sweep("q", hosted()[1], "low", expected="a", grader=rl.graders.judge(judge))
    assert "effort" not in servers[0].bodies[0]["reasoning"]
    assert servers[1].bodies[0]["reasoning_effort"] == "low"


def test_all_still_returns_the_auto_runs_of_a_model_whose_levels_are_now_known(built_in):
    server = built_in("openai")
    stored = rl.sweep("a", "openai/gpt-5.4-mini", "auto", store="runs.db")
    runs = rl.sweep(["a", "b"], "openai/gpt-5.4-mini", store="runs.db")
    assert list(runs.query("effort == 'auto'").run_id) == list(stored.run_id)
    assert len(runs) == len(server.requests) == 11
