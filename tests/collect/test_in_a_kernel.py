"""What only a real Jupyter kernel shows."""

import threading
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from tests.standins.clock import HANG_S
from tests.standins.replies import delta, obliging
from tests.standins.server import Response

pytestmark = pytest.mark.slow


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    manager, client = start_new_kernel(startup_timeout=HANG_S)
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
    third_call = threading.Event()

    def respond(request):
        if request.number != 2:
            return obliging(request)
        third_call.set()
        return Response([delta(reasoning="so"), HANG_S])

    server = serve(respond)
    for cell in (sweep_cell(server), "rl.sweep('more', model)"):
        client.execute(cell)
    assert third_call.wait(HANG_S)
    manager.interrupt_kernel()
    messages = iter(lambda: client.get_shell_msg(timeout=HANG_S), None)
    statuses = (each["content"]["status"] for each in messages if each["msg_type"] == "execute_reply")
    assert [next(statuses), next(statuses)] == ["error", "aborted"]
    assert len(server.requests) == 3

    # For a moment after a failed cell the kernel aborts whatever comes, and it does not say when that is over.
    status = "aborted"
    while status == "aborted":
        client.execute("assert list(runs.status) == ['ok'] * 2 + ['skipped'] * 3")
        status = next(statuses)
    assert status == "ok"


def test_the_progress_bar_does_not_turn_red(serve, kernel):
    states, bar_shown = [], threading.Event()

    def note(message):
        states.append(message["content"].get("data", {}).get("state", {}))
        if states[-1].get("_model_name") == "FloatProgressModel":
            bar_shown.set()

    def respond(request):
        if request.number == 0:
            bar_shown.wait(HANG_S)  # or the sweep could end before its bar is drawn
        return obliging(request)

    reply = kernel[1].execute_interactive(sweep_cell(serve(respond)), output_hook=note, timeout=HANG_S)
    assert (reply["content"]["status"], bar_shown.is_set()) == ("ok", True)
    assert "danger" not in [state.get("bar_style") for state in states]
