"""Some providers cut a reply short unless they are sent a limit."""

import json

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import ENTRIES
from tests.standins.replies import Said

KIMI = "together/moonshotai/Kimi-K3"
pytestmark = pytest.mark.usefixtures("notices")


def needing(tokens):
    def respond(request):
        written = min(tokens, request.body.get("max_tokens", 2048))
        return Said("42", answer_tokens=written, truncated=written < tokens).to(request)

    return respond


def test_a_stored_reply_that_the_providers_limit_cut_off_is_asked_again(built_in, monkeypatch):
    server = built_in("together", needing(5000))
    with monkeypatch.context() as earlier:
        earlier.delitem(ENTRIES["together"], "hidden_limit")
        assert rl.sweep("q", KIMI, "high", store="runs.db").status[0] == "truncated"
    assert [rl.sweep("q", KIMI, "high", store="runs.db").status[0] for _ in range(2)] == ["ok", "ok"]
    assert len(server.requests) == 2
    assert rl.load("runs.db")[["status", "variant"]].to_numpy().tolist() == [["truncated", "(cut off)"], ["ok", ""]]


@pytest.mark.parametrize("max_tokens", [None, 100])
def test_a_reply_that_a_limit_of_ours_or_the_users_cut_off_is_reused(built_in, max_tokens):
    server = built_in("together", needing(10**6))
    for _ in range(2):
        assert rl.sweep("q", KIMI, "high", max_tokens=max_tokens, store="runs.db").status[0] == "truncated"
    assert len(server.requests) == 1


def test_fireworks_is_sent_no_higher_limit_than_it_takes_without_a_stream():
    planned = rl.plan("q", "fireworks/accounts/fireworks/models/kimi-k3", "high", stream=False)
    assert json.loads(planned.request[0])["max_tokens"] == 4096
