"""What only a real Jupyter kernel shows."""

import time
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from tests.standins.replies import Said, delta, obliging
from tests.standins.server import Response

pytestmark = pytest.mark.slow


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    manager, client = start_new_kernel()
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def sweep_cell(server):
    return (
        "import reasonlab as rl\n"
        f"model = rl.Model('m', rl.Provider('acme', {server.url!r}), efforts=['low'])\n"
        "runs = rl.sweep(list('abcde'), model, concurrency=1)"
    )


def test_the_stop_button_keeps_the_rows_and_ends_run_all(serve, kernel):
    manager, client = kernel
    server = serve(lambda request: obliging(request) if request.number < 2 else Response([delta(reasoning="so"), 30]))
    for cell in (sweep_cell(server), "rl.sweep('more', model)"):
        client.execute(cell)
    while len(server.requests) < 3:
        time.sleep(0.01)
    manager.interrupt_kernel()
    messages = iter(lambda: client.get_shell_msg(timeout=30), None)
    statuses = (each["content"]["status"] for each in messages if each["msg_type"] == "execute_reply")
    assert [next(statuses), next(statuses)] == ["error", "aborted"]
    assert len(server.requests) == 3

    time.sleep(0.5)  # the kernel aborts whatever comes at once
    check = client.execute_interactive("assert list(runs.status) == ['ok'] * 2 + ['skipped'] * 3", timeout=30)
    assert check["content"]["status"] == "ok"


def test_the_progress_bar_does_not_turn_red(serve, kernel):
    messages = []
    kernel[1].execute_interactive(sweep_cell(serve(Said(pause=0.03).to)), output_hook=messages.append, timeout=60)
    states = [message["content"].get("data", {}).get("state", {}) for message in messages]
    assert any(state.get("_model_name") == "FloatProgressModel" for state in states)
    assert "danger" not in [state.get("bar_style") for state in states]
