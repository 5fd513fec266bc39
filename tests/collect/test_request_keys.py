"""The store finds a run by its request key, so a changed key makes users pay again.

request_keys.json holds the keys that the first release (4793826) computed for these sweeps. It is never regenerated.
"""

import json
from contextlib import closing
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN
from reasonlab.catalog.listing import ListingUnavailable
from reasonlab.storage.store import Entry, Store

GOLDEN = json.loads(Path(__file__).with_name("request_keys.json").read_text("utf-8"))
FIRST_PROVIDERS = (
    "venice shannon openai anthropic gemini openrouter deepseek xai groq ollama vllm lmstudio llamacpp local"
)
OWN_SERVER = "https://user:password@llm.example/v1/?token=secret"


@pytest.fixture(autouse=True)
def _real_urls_and_no_network(monkeypatch, isolated):
    """The key holds the provider's real URL, which is never called here."""

    def no_listing(provider):
        raise ListingUnavailable("offline")

    async def no_request(*_, **__):
        pytest.fail("A stored call was sent again.")

    for name in BUILT_IN:
        monkeypatch.delenv(f"{name.upper()}_BASE_URL")
    monkeypatch.setattr("reasonlab.catalog.lookup.fetch_listing", no_listing)
    monkeypatch.setattr("httpx.AsyncClient.send", no_request)


def model_of(case):
    provider, _, model_id = case["model"].partition("/")
    if provider == "own":
        provider = rl.Provider("own", OWN_SERVER, api=case["api"])
    return rl.Model(model_id, provider, efforts=case.get("declared"))


def store_under(keys, role="run", answer="42"):
    rows = [{"run_id": f"{role}-{n}", "status": "ok", "error": None, "answer": answer} for n in range(len(keys))]
    with closing(Store("old.db")) as store:
        store.put(Entry(key, role, True, row) for key, row in zip(keys, rows, strict=True))


def test_every_first_provider_and_format_is_pinned():
    assert {case["model"].partition("/")[0] for case in GOLDEN["sweeps"]} == {*FIRST_PROVIDERS.split(), "own"}
    assert {case["api"] for case in GOLDEN["sweeps"]} == {"chat", "responses", "messages"}


@pytest.mark.parametrize("case", GOLDEN["sweeps"], ids=lambda case: f"{case['model']}-{case['api']}-{case['options']}")
def test_a_run_stored_by_the_first_release_is_found(case, notices):
    store_under(case["keys"])
    options = GOLDEN["options"][case["options"]] | ({"api": case["api"]} if case["api_asked"] else {})
    runs = rl.sweep(models=model_of(case), efforts=case["efforts"], store="old.db", progress=False, **options)
    assert list(runs.run_id) == [f"run-{n}" for n in range(len(case["keys"]))]


@pytest.mark.parametrize("case", GOLDEN["judges"], ids=lambda case: case["model"])
def test_a_verdict_stored_by_the_first_release_is_found(case, notices):
    store_under([case["run_key"]])
    store_under([case["key"]], "judge", "VERDICT: CORRECT")
    judge = rl.graders.judge(case["model"], **case["options"])
    runs = rl.sweep("6 x 7?", "openai/gpt-5.2", "low", expected=case["expected"], grader=judge, store="old.db")
    assert list(runs.score) == [1]
