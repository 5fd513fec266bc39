"""The three recipes of docs/workloads.md, each against a stand-in that plays its part."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said, level_of
from tests.standins.tools import Calls, results_in
from tests.test_docs import ROOT, blocks

pytestmark = pytest.mark.usefixtures("notices")


def run_recipe(containing):
    (code,) = [block for block in blocks(ROOT / "docs/workloads.md", "python") if containing in block]
    names = {"rl": rl, "pd": pd}
    exec(code, names)
    plt.close("all")
    return names


def test_ticket_triage(built_in):
    def respond(request):
        is_guided_fault = "Faults go" in str(request.body) and request.prompt.startswith("Subject: Crash")
        return Said('{"team": "engineering"}' if is_guided_fault else '{"team": "billing"}').to(request)

    built_in("openai", respond)
    assert run_recipe("variants=")["runs"].groupby("variant").score.mean().to_dict() == {"guided": 1, "plain": 0.5}


def test_an_agent(built_in):
    def respond(request):
        if results := results_in(request):
            return Said(str(sum(map(int, results)))).to(request)
        return Calls([("stock", {"item": "bolts"}), ("stock", {"item": "hinges"})]).to(request)

    server = built_in("openai", respond)
    assert run_recipe("tools=")["runs"][["score", "steps", "tool_calls"]].to_numpy().tolist() == [[1, 2, 2]] * 2
    assert server.bodies[0]["include"] == ["reasoning.encrypted_content"]


def test_a_checked_draft_against_one_deep_call(built_in):
    server = built_in("openai", lambda request: Said("7").to(request))
    names = run_recipe("solver=")
    assert sorted(map(level_of, server.requests)) == ["high"] * 24 + ["low"] * 48
    assert names["checked"].cost_usd.sum() == pytest.approx(2 * names["single"].cost_usd.sum())
