import pytest

from reasonlab.widgets.parts import frame, picture
from tests.widgets.standin import StandIn


@pytest.fixture
def server():
    with StandIn() as standin:
        yield standin


@pytest.fixture(autouse=True)
def _quick_ticks(monkeypatch):
    monkeypatch.setattr(frame, "TICK_S", 0.005)


@pytest.fixture
def drawn(monkeypatch):
    """What was sent to be plotted, in place of the slow drawing."""
    plots = []
    monkeypatch.setattr(picture, "render_svg", lambda name, runs, **rest: plots.append((name, runs, rest)) or "")
    return plots
