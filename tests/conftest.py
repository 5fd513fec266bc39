import os
import signal
import socket
import warnings
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN
from reasonlab.redaction import forget_secrets
from tests.standins import shannon as shannon_rules
from tests.standins import venice as venice_rules
from tests.standins.clock import HANG_S, StandInClock
from tests.standins.replies import obliging
from tests.standins.server import StandIn


def pytest_configure():
    # A shell's background job is told to ignore Ctrl-C, which the tests of interrupts would wait on.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def closed_url():
    """A loopback port that is ours and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, closed_url, request):
    """No test can reach a provider, use a real key, or write outside its folder."""
    for name in map(str.upper, BUILT_IN):
        monkeypatch.delenv(f"{name}_API_KEY", raising=False)
        monkeypatch.setenv(f"{name}_BASE_URL", closed_url)
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_OPENAI_"))]:
        monkeypatch.delenv(name)
    if not request.node.get_closest_marker("llama"):
        monkeypatch.setenv("REASONLAB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    # Long before any model's shutdown, so that no test depends on the day that it is run.
    monkeypatch.setattr("reasonlab.catalog.retirement.today", lambda: date(2025, 1, 1))
    yield
    forget_secrets()


@pytest.fixture
def notices():
    """A function that gives the text of every notice so far. Without this fixture, a notice fails the test."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", rl.Notice)
        warnings.filterwarnings("ignore", "The tasks have no expected answers")  # most tests need no score
        yield lambda: "\n".join(str(each.message) for each in caught)


@pytest.fixture
def serve():
    servers = []

    def start(respond=obliging, listing=None, **options):
        servers.append(StandIn(respond, listing, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def hosted(serve):
    """A stand-in and a model on it, at $1 in and $10 out per million tokens unless `price` says otherwise."""

    def start(respond=obliging, name="acme", api="chat", **fields):
        server = serve(respond)
        provider = rl.Provider(name, server.url, api_key="acme-secret-key", api=api)
        return server, rl.Model("m", provider, **{"efforts": ["low", "high"], "price": rl.Price(1, 10)} | fields)

    return start


@pytest.fixture
def built_in(serve, monkeypatch):
    """A stand-in in the place of a built-in provider."""

    def start(name, respond=obliging, listing=None, key="some-test-key"):
        server = serve(respond, listing)
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name.upper()}_API_KEY", key)
        return server

    return start


@pytest.fixture
def shannon(built_in):
    return built_in("shannon", shannon_rules.respond, shannon_rules.LISTING, shannon_rules.KEY)


@pytest.fixture
def venice(built_in):
    """With no listing, until a test gives it one."""
    return built_in("venice", venice_rules.respond, key=venice_rules.KEY)


@pytest.fixture
def clock(monkeypatch):
    """Waits, deadlines and a reply's timings go by this clock, so a test can use their true lengths."""
    clock = StandInClock()
    monkeypatch.setattr("reasonlab.collect.threads.CLOCK", clock)
    monkeypatch.setattr("reasonlab.collect.transport.time", SimpleNamespace(time=clock.now))
    monkeypatch.setattr(aiohttp.StreamReader, "readany", clock.watching(aiohttp.StreamReader.readany))
    # These two run on real time, and must not pass just because the machine is slow.
    monkeypatch.setattr("reasonlab.collect.runner.TRIAL_S", HANG_S)
    monkeypatch.setattr("reasonlab.collect.schedule.GRADING_AFTER_STOP_S", HANG_S)
    return clock


@pytest.fixture
def quick_waits(monkeypatch):
    monkeypatch.setattr("reasonlab.collect.throttle.FIRST_BACKOFF_S", 0.002)
    monkeypatch.setattr("reasonlab.collect.throttle.FIRST_PAUSE_S", 0.02)


@pytest.fixture(scope="session")
def conformance():
    if "REASONLAB_CONFORMANCE" not in os.environ:
        pytest.fail("Set REASONLAB_CONFORMANCE to the folder that holds captures/ and runs/.")
    return Path(os.environ["REASONLAB_CONFORMANCE"])
