from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.cli import main
from reasonlab.plot.png import Image
from tests.replaying.logs import two_routes


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("reasonlab.report.write.render_image", lambda *_, **__: Image(b"png", "A plot.", 1))


def test_it_takes_a_value_for_each_group(capsys):
    runs = rl.example("pricing-reversal").query("model == 'gpt-5-mini' and dataset != 'gpqa'")
    rl.save(runs.assign(cost_usd=0.01, score=0.5).replace({"dataset": {"aime": "a, b"}}), "runs.csv")
    flags = ["--by", "dataset", "--error-cost", "a, b=2", "--error-cost", "livemathbench=0"]
    assert main(["report", "runs.csv", *flags, "--calls-per-month", "a, b=1e3,livemathbench=2e4"]) == 0
    assert "$1,210 a month, of which $210 is the bill" in Path("report.html").read_text("utf-8")
    assert main(["report", "runs.csv", *flags, "--error-cost", "3"]) == 2
    assert "not both" in capsys.readouterr().err


def test_it_takes_a_log():
    two_routes()
    assert main(["report", "log.jsonl"]) == 0
    assert "24 logged calls" in Path("report.html").read_text("utf-8")
