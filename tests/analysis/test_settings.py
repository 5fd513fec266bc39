"""Runs that were called in unlike ways are never pooled, and are named apart only where they differ."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import reasonlab as rl
from tests.probing.test_pictures import axes
from tests.standins import thinker
from tests.standins.replies import Said
from tests.widgets.driving import text

pytestmark = pytest.mark.usefixtures("notices")
TASKS = pd.DataFrame({"prompt": ["a", "b", "c"], "expected": "7"})
SMALL, LARGE = "thinking_budget=128", "thinking_budget=8192"


def thinks_as_allowed(request):
    tokens = request.body.get("reasoning", {}).get("max_tokens", 10)
    return Said("7" if tokens > 1000 else "6", "hmm", tokens).to(request)


@pytest.fixture
def model(hosted):
    return hosted(thinks_as_allowed, name="openrouter")[1]


@pytest.fixture
def runs(model):
    models = [replace(model, efforts={"low": budget}) for budget in (128, 8192)]
    return pd.concat([rl.sweep(TASKS, each, store="runs.db") for each in models])


def variants(**columns):
    table = pd.DataFrame({"task": "a", "model": "m", "effort": "low", "score": 1} | columns)
    return list(rl.summarize(table).variant)


def test_two_budgets_at_one_level_are_two_settings_everywhere(runs):
    for table in (runs, rl.load("runs.db"), rl.load(rl.save(runs, "runs.csv"))):
        summary = rl.summarize(table)
        assert summary[["variant", "thinking_budget", "score"]].to_numpy().tolist() == [
            [SMALL, 128, 0],
            [LARGE, 8192, 1],
        ]
    for table in (rl.project(runs, 10), rl.budget_curve(runs), rl.steps(runs), rl.describe_reasoning(runs)):
        assert set(table.variant) == {SMALL, LARGE}
    for shown in (rl.write_report(runs, "r.html").read_text("utf-8"), text(rl.Explorer(runs, background=False))):
        assert SMALL in shown
        assert LARGE in shown


def test_each_can_be_named(runs):
    small, large = (("openrouter/m", "low", variant) for variant in (SMALL, LARGE))
    assert rl.compare(runs, small, large).difference["score"] == 1
    assert list(rl.grade(runs, reference=small).score.fillna(-1)) == [-1, -1, -1, 0, 0, 0]
    pick = rl.recommend(runs).setting
    assert (pick, pick.thinking_budget, pick.server) == (large, 8192, runs.server.iloc[0])
    with pytest.raises(rl.InputError, match=f"'{SMALL}', '{LARGE}'"):
        rl.compare(runs, small[:2], large)


def test_an_estimate_goes_by_the_runs_of_its_own_setting(runs, model):
    for budget in (128, 8192):
        estimate = rl.estimate(TASKS, replace(model, efforts={"low": budget}), runs=runs)
        assert estimate.cost_usd == pytest.approx(runs[runs.thinking_budget == budget].cost_usd.sum())
    other = replace(model, efforts={"low": 512})
    assert pd.isna(rl.estimate(TASKS, other, runs=runs).cost_usd)
    assert f"other options ('{SMALL}')" in str(rl.estimate(TASKS, other, runs=runs.head(3)))


def test_two_servers_under_one_name_each_keep_their_ladder_and_their_price(hosted):
    first, second = hosted(), hosted(price=rl.Price(2, 20))
    runs = pd.concat([rl.sweep(TASKS, model) for _, model in (first, second)])
    summary = rl.summarize(runs)
    assert sorted(summary.variant) == sorted([f"server={server}" for server in runs.server.unique()] * 2)
    assert len(rl.audit(runs)) == 2
    assert not summary.note.str.contains("priced").any()


def test_a_ladder_of_budgets_is_one_variant():
    assert variants(effort=["low", "medium"], thinking_budget=[64, 192], server="s") == ["", ""]


def test_an_unknown_value_goes_with_the_only_known_one_and_with_none_of_several():
    assert variants(server=["a", None], thinking_budget=[None, 64], serves=["x", None]) == [""]
    assert variants(server=["a", "b", None]) == ["server=a", "server=b", "server=unknown"]


def test_what_a_deployment_serves_is_added_to_its_label():
    assert variants(variant="v", server="s", serves=["x", "y", None]) == [
        "v (serves=none)",
        "v (serves=x)",
        "v (serves=y)",
    ]


@pytest.mark.parametrize(
    ("other", "api", "names"),
    [
        ({"reasoning": {"effort": "low", "summary": "auto"}}, "responses", [""]),
        ({"reasoning_effort": "low"}, "chat", [""]),
        ({"reasoning": {"effort": "minimal"}}, "responses", ["reasoning.effort=low", "reasoning.effort=minimal"]),
        ({}, "responses", ["no effort sent", "reasoning.effort=low"]),
    ],
)
def test_only_fields_that_set_the_depth_tell_runs_of_one_format_apart(other, api, names):
    sent = [json.dumps({"reasoning": {"effort": "low"}}), json.dumps(other)]
    assert variants(effort_sent=sent, api=["responses", api]) == names


def test_probes_of_two_budgets_are_two_curves(built_in):
    built_in("llamacpp", thinker.respond)
    tasks = [{"task": name, "prompt": name, "expected": 42} for name in thinker.TRACES]
    models = [rl.Model("m", "llamacpp", efforts={"low": budget}) for budget in (20, 100)]
    runs = [rl.sweep(tasks, model) for model in models]
    probes = [rl.probe(each, cuts=3, models=model) for each, model in zip(runs, models, strict=True)]
    assert set(rl.budget_curve(pd.concat(probes)).variant) == {"thinking_budget=20", "thinking_budget=100"}
    assert (
        rl.plot.budget(probes[1], pd.concat(runs), ax=axes()).get_label()
        == rl.plot.budget(probes[1], runs[1], ax=axes()).get_label()
    )


def test_the_rates_follow_the_price(model, built_in):
    runs = rl.sweep("a", model, "low", store="runs.db")
    rates = ["input_price", "output_price", "cached_input_price"]
    assert list(runs[rates].iloc[0]) == [1, 10, 1]
    price = rl.Price(2, 20, 0.5)
    for changed in (
        rl.reprice(runs, {model.name: price}),
        rl.sweep("a", replace(model, price=price), "low", store="runs.db"),
    ):
        assert list(changed[rates].iloc[0]) == [2, 20, 0.5]
    built_in("openai")
    assert list(rl.sweep("a", "openai/gpt-5", "low")[rates].iloc[0]) == [1.25, 10, 0.125]
