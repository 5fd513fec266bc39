import pytest

from tests.widgets.standin import StandIn


@pytest.fixture(scope="module")
def _lab(tmp_path_factory):
    from tests.browser.lab import open_lab

    with open_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.run("import reasonlab as rl\nfrom reasonlab.widgets import Explorer, Playground")
        yield lab


@pytest.fixture
def lab(_lab):
    yield _lab
    _lab.clear()


@pytest.fixture
def server():
    with StandIn(pause_s=0.02) as standin:
        yield standin
