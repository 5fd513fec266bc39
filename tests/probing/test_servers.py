"""A run's prompt and trace go only to the server that made it, unless the user names another."""

import pandas as pd
import pytest

import reasonlab as rl
from tests.probing.conftest import MODEL, TASKS
from tests.standins import thinker


@pytest.fixture
def private(serve):
    """Runs on a server of the user's own that has a built-in provider's name."""
    model = rl.Model("m", rl.Provider("llamacpp", serve(thinker.respond).url), efforts={"high": 100})
    return rl.sweep(TASKS[:1], model, progress=False)


def test_a_built_in_provider_of_the_same_name_is_sent_nothing(private, server):
    with pytest.raises(rl.InputError, match=f"it ran at {private.server[0]}, but llamacpp is at {server.url}"):
        rl.probe(private, progress=False)
    assert server.requests == server.listings == []


def test_the_user_may_name_another_server(private, server):
    assert set(rl.probe(private, cuts=2, models=MODEL, progress=False).status) == {"ok"}
    assert server.requests


def test_only_the_servers_own_runs_of_a_mixed_table_are_sent_to_it(private, deep, server, notices):
    probes = rl.probe(pd.concat([private, deep[deep["task"] == "loses"]]), cuts=2, progress=False)
    assert set(probes["task"]) == {"loses"}
    assert "settles" not in str(server.bodies)
    assert "1 run of llamacpp/m cannot be probed: it ran at" in notices()


@pytest.mark.parametrize("recorded", [None, "unrecorded 1", "no column"])
def test_a_run_with_no_recorded_server_needs_its_model_named(deep, server, recorded):
    runs = deep.drop(columns="server") if recorded == "no column" else deep.assign(server=recorded)
    with pytest.raises(rl.InputError, match="does not say which server"):
        rl.probe(runs, progress=False)
    assert server.requests == []
    assert len(rl.probe(runs, cuts=2, models=MODEL, progress=False)) == 4


def test_two_keys_in_a_path_are_two_servers(server, monkeypatch):
    monkeypatch.setenv("LLAMACPP_BASE_URL", f"{server.url}/a1b2c3d4e5f6a7b8c9")
    runs = rl.sweep(TASKS[:1], MODEL, "high", progress=False)
    assert set(rl.probe(runs, cuts=2, progress=False).status) == {"ok"}
    monkeypatch.setenv("LLAMACPP_BASE_URL", f"{server.url}/f9e8d7c6b5a4f3e2d1")
    with pytest.raises(rl.InputError, match="it ran at"):
        rl.probe(runs, cuts=2, progress=False)
