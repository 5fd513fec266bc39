"""The bar is drawn on the user's thread, where Ctrl-C lands, and closed on the sweep's."""

import asyncio
import io
import os
import signal

import pytest
from tqdm.auto import tqdm

import reasonlab as rl
from reasonlab.errors import notices_to
from tests.standins.clock import HANG_S
from tests.standins.replies import delta, obliging
from tests.standins.server import Response

pytestmark = [pytest.mark.timeout(2 * HANG_S), pytest.mark.usefixtures("notices")]


class InterruptedTerminal(io.StringIO):
    """Ctrl-C comes while the bar shows its first cost."""

    def write(self, text):
        is_first_cost = "$" in text and "$" not in self.getvalue()
        written = super().write(text)
        if is_first_cost:
            signal.raise_signal(signal.SIGINT)
        return written


def test_ctrl_c_during_a_redraw_returns_the_rows(hosted, monkeypatch):
    _, model = hosted(
        lambda request: Response([delta(reasoning="so"), HANG_S]) if request.number else obliging(request)
    )
    monkeypatch.setattr("sys.stderr", InterruptedTerminal())
    runs = rl.sweep(["a", "b"], model, "low", concurrency=1, progress=True)
    assert list(runs.status) == ["ok", "skipped"]


def test_a_sweep_finishes_while_tqdms_shared_lock_is_held(hosted):
    with tqdm.get_lock():
        runs = rl.sweep("q", hosted()[1], "low", progress=True)
    assert list(runs.status) == ["ok"]


@pytest.mark.parametrize(("journal", "advice"), [(True, "To resume, run it again"), (False, "every call again")])
def test_a_stopped_sweep_counts_its_last_answer_and_says_how_to_go_on(hosted, monkeypatch, journal, advice):
    async def stop_before_grading(*_):
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.Event().wait()

    counted, said = [], []
    monkeypatch.setattr("reasonlab.collect.scoring.Scorer.score", stop_before_grading)
    monkeypatch.setattr("reasonlab.collect.progress.Progress.close", lambda bar: counted.append(bar._finished))
    monkeypatch.setattr("reasonlab.collect.progress.Progress._draw", lambda _: None)
    with notices_to(said.append):
        runs = rl.sweep("q", hosted()[1], "low", progress=True, journal=journal)
    assert (list(runs.status), counted) == (["ok"], [1])
    assert advice in said[-1]
