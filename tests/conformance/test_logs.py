"""Logs from Inspect's and promptfoo's own repositories (MIT)."""

import pytest

import reasonlab as rl

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize(
    ("name", "figures"), [("inspect-epochs.eval", (4, 0.75, 252, 6)), ("inspect-plain.json", (1, 1, 66, 3))]
)
def test_inspects_own_totals(conformance, name, figures):
    runs = rl.load(conformance / "logs" / name)
    assert (len(runs), runs["score"].mean(), runs["input_tokens"].sum(), runs["output_tokens"].sum()) == figures


def test_promptfoos_cached_replies(conformance, notices):
    runs = rl.load(conformance / "logs/promptfoo-simple-cli-cached.json")
    assert (len(runs), runs["task"].nunique(), runs["variant"].nunique()) == (8, 4, 2)
    assert runs[["latency_s", "input_tokens", "output_tokens"]].isna().all(axis=None)
    assert runs["cost_usd"].sum() == pytest.approx(0.00006)
    assert runs["score"].isna().all()  # its tests have no assertions


def test_the_folder_makes_a_report(conformance, notices):
    runs = rl.load(conformance / "logs")
    assert len(runs) == 13
    assert "gpt-4o-mini" in rl.write_report(runs, "report.html").read_text("utf-8")
