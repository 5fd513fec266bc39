"""Models that are shut down, soon will be, or are answered by another."""

import json
import re
from datetime import date
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN, ENTRIES
from reasonlab.catalog.retirement import bundled_retirement
from reasonlab.collect.checks import checked
from reasonlab.widgets.playground.menu import Menu

ROOT = Path(__file__).parents[2]
MINI = "openai/gpt-5-mini"  # its date is 2026-12-11
pytestmark = pytest.mark.usefixtures("notices")


@pytest.fixture
def on(monkeypatch):
    return lambda day: monkeypatch.setattr("reasonlab.catalog.retirement.today", lambda: date.fromisoformat(day))


@pytest.fixture
def openai(built_in, monkeypatch):
    """A stand-in that counts as OpenAI's own address."""
    server = built_in("openai")
    monkeypatch.setitem(ENTRIES["openai"], "base_url", server.url)
    return server


@pytest.mark.parametrize(
    ("day", "notice"),
    [
        ("2026-09-11", ""),
        ("2026-09-12", f"{MINI} is due to be shut down on 2026-12-11. Its successor is openai/gpt-6.1-terra."),
        ("2026-12-10", f"{MINI} is due to be shut down on 2026-12-11. Its successor is openai/gpt-6.1-terra."),
    ],
)
def test_a_near_date_is_announced(openai, on, notices, day, notice):
    on(day)
    assert (rl.sweep("q", MINI, "low").status[0], notices()) == ("ok", notice)


@pytest.mark.parametrize("model", [MINI, f"{MINI}-2025-08-07", "openai/ft:o4-mini-2025-04-16:acme::a1"])
def test_a_shut_down_model_is_refused_before_any_model_is_called(openai, on, model):
    on("2026-12-11")
    with pytest.raises(rl.InputError, match=r"was shut down on 2026-1.*successor is openai/gpt-"):
        rl.sweep("q", ["openai/gpt-5.2", model], "low")
    assert openai.bodies == []


def test_a_shut_down_judge_is_refused_before_the_answers_are_paid_for(openai, on):
    on("2026-12-11")
    with pytest.raises(rl.InputError, match="was shut down"):
        rl.sweep("q", "openai/gpt-5.2", "low", grader=rl.graders.judge(MINI, "It is polite."))
    assert openai.bodies == []


@pytest.mark.parametrize("model", [MINI, "openai/gpt-4-turbo"])
def test_stored_runs_outlive_their_model(openai, on, notices, model):
    first = rl.sweep("q", model, "auto", store="runs.db")
    on("2027-01-01")
    openai.listing = {"data": [{"id": "gpt-5.2"}]}
    assert rl.plan("q", model, "auto", store="runs.db").status[0] == "stored"
    assert "only its stored runs can be used" in notices()
    assert rl.sweep("q", model, "auto", store="runs.db").run_id[0] == first.run_id[0] == rl.load("runs.db").run_id[0]
    with pytest.raises(rl.InputError, match="was shut down"):
        rl.sweep(["q", "another"], model, "auto", store="runs.db")
    assert len(openai.bodies) == 1


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        ("openai/gpt-5.2", [{"id": "gpt-5.2", "shutdown_date": "2026-12-30"}]),
        ("anthropic/claude-sonnet-4-5", [{"id": "claude-sonnet-5-5"}]),
    ],
)
def test_the_listing_can_show_that_a_model_is_gone(built_in, on, model, rows):
    built_in(model.partition("/")[0], listing={"data": rows})
    on("2027-01-01")
    with pytest.raises(rl.InputError, match="was shut down"):
        rl.sweep("q", model, "low")


@pytest.mark.parametrize("given", [None, "soon", 7])
def test_a_model_that_is_still_listed_is_called(openai, on, notices, given):
    openai.listing = {"data": [{"id": "gpt-5-mini", "shutdown_date": given}]}
    on("2027-01-01")
    assert (rl.sweep("q", MINI, "low").status[0], notices()) == ("ok", "")


@pytest.mark.parametrize("model", [MINI, "together/openai/gpt-oss-120b"])
def test_a_date_that_may_not_hold_at_this_server_stops_no_call(built_in, on, notices, model):
    built_in(model.partition("/")[0])
    on("2027-01-01")
    assert rl.sweep("q", model, "low").status[0] == "ok"
    assert "is reported to have been shut down" in notices()


def test_a_makers_date_is_not_a_resellers(on, notices):
    on("2027-01-01")
    rl.plan("q", rl.Model("prod", "azure", serves="gpt-5-mini"), "low")
    assert notices() == ""


def test_a_bundled_model_that_the_listing_lacks_is_announced(built_in, notices):
    built_in("openai", listing={"data": [{"id": "gpt-5.5"}]})
    rl.plan("q", ["openai/gpt-5.2", "openai/gpt-5.5"], "low")
    assert re.findall(r"openai/\S+", notices()) == ["openai/gpt-5.2"]


@pytest.mark.parametrize(
    ("model", "successor"), [("gemini-2.5-pro", "gemini-3.8-flash"), ("gemini-2.5-flash", "gemini-3.5-flash-lite")]
)
def test_a_redirected_model_is_sent_its_successors_levels(built_in, on, notices, model, successor):
    built_in("gemini", listing={"data": [{"id": f"models/{each}"} for each in (model, successor)]})
    on("2026-11-30")
    assert "thinking_budget" in rl.plan("q", f"gemini/{model}", "high").effort_sent[0]
    on("2026-12-01")
    runs = rl.sweep("q", f"gemini/{model}")
    assert list(runs.effort_sent) == list(rl.plan("q", f"gemini/{successor}").effort_sent)
    assert f"are answered by gemini/{successor}" in notices()


def test_retired_models_are_not_offered(openai, on):
    def offered():
        return [MINI in names for names in (list(rl.list_models("openai").model), Menu(None, "all", checked({})).names)]

    on("2026-12-10")
    assert offered() == [True, True]
    on("2026-12-11")
    assert offered() == [False, False]


def written_text(file):
    """A notebook's outputs show runs that were made, and ask for no call."""
    text = file.read_text("utf-8")
    if file.suffix != ".ipynb":
        return text
    return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])


def test_no_example_names_a_model_that_has_a_shutdown_date():
    patterns = ("README.md", "docs/*.md", "notebooks/*.ipynb", "reasonlab/**/*.py")
    providers = "|".join(BUILT_IN)
    named = set()
    for file in (file for pattern in patterns for file in ROOT.glob(pattern)):
        text = written_text(file)
        named |= {(file.name, *found) for found in re.findall(rf"(?<![\w/])({providers})/([\w./:-]*\w)", text)}
        for model_id, provider in re.findall(rf'Model\("([^"]+)", "({providers})"', text):
            named.add((file.name, provider, model_id))
    assert ("providers.md", "openai", "gpt-5.2") in named
    assert [each for each in sorted(named) if bundled_retirement(*each[1:])] == []
