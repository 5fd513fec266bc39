import pytest

import reasonlab as rl
from tests.standins import thinker

MODEL = rl.Model("m", "llamacpp", efforts={"off": 0, "low": 10, "medium": 30, "high": 100}, price=rl.Price(1, 10))
TASKS = [{"task": name, "prompt": name, "expected": 42} for name in thinker.TRACES]


@pytest.fixture
def server(built_in):
    return built_in("llamacpp", thinker.respond)


@pytest.fixture
def runs(server):
    runs = rl.sweep(TASKS, MODEL, progress=False)
    server.requests.clear()
    return runs


@pytest.fixture
def deep(runs):
    return runs[runs["effort"] == "high"]


@pytest.fixture
def probes(deep):
    """Cuts at 0, 10, 20, 30 and 40 tokens. `settles` answers 0, 7, 7, 42, 42, and `loses` 0, 42, 42, 9, 9."""
    return rl.probe(deep, cuts=5, models=MODEL, progress=False)
