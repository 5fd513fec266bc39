import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reasonlab import InputError, break_even, example, recommend
from reasonlab.analysis.policies.planning import Planner, policy
from reasonlab.analysis.policies.shrinkage import shrink
from tests.analysis.tables import setting, table

COSTS = {"low": 0.001, "medium": 0.004, "high": 0.01}


def route(name, tasks=40, model="m", **wrong):
    """At each level given, that many of the first tasks are wrong."""
    ids = [f"{name}-{each:03d}" for each in range(tasks)]
    return table(
        *(
            setting(level, model, task=ids, route=name, score=1.0 * (np.arange(tasks) >= count), cost_usd=COSTS[level])
            for level, count in wrong.items()
        )
    )


def replayed(runs, calls, logged="high"):
    is_logged = runs["effort"] == logged
    roles = {"replay_role": np.where(is_logged, "logged", "replay"), "variant": np.where(is_logged, "logged", "")}
    return runs.assign(**roles, monthly_calls=calls)


RUNS = table(route("claims", low=20, high=2), route("tags", low=0, high=0))


def efforts(plan):
    return {name: each.effort for name, each in plan.settings.items()}


def test_groups_that_differ_get_their_own_settings_and_the_sums_are_right():
    plan = policy(RUNS, "route", error_cost={"claims": 2, "tags": 0.02}, calls={"claims": 1_000, "tags": 100_000})
    assert efforts(plan) == {"claims": "high", "tags": "low"}
    assert (plan.bill, plan.errors_cost, plan.total_cost) == pytest.approx((110, 100, 210))
    # Low for all would cost 101 + 1,000, and high for all 1,010 + 100. The folds differ on which is best.
    assert plan.best_single.effort == "low"
    assert 800 < plan.held_out_saving < 1_400


def test_settings_that_agree_on_every_task_are_not_parted_by_how_a_third_does_elsewhere():
    runs = table(
        route("claims", 30, low=0, medium=10, high=0),
        *(route(name, 30, low=0, medium=6) for name in ("tags", "mail", "chat")),
        route("notes", 30, low=0, medium=1),
    )
    assert set(efforts(policy(runs, "route", error_cost=2)).values()) == {"low"}


def test_a_route_whose_rival_is_ungraded_is_not_called_the_better_buy():
    runs = replayed(route("tags", low=0, high=0), 10)
    runs.loc[runs["effort"] == "low", "score"] = np.nan
    first, second, *_ = policy(runs, "route", error_cost=1).sentences()
    assert first.startswith("Provisionally")
    assert "nothing was compared" in second


def test_a_choice_that_rests_on_a_cost_of_0_is_provisional():
    runs = table(route("tags", low=0, high=0), route("claims", low=20, high=2))
    free = runs.assign(cost_usd=runs["cost_usd"].mask(runs["effort"] == "high", 0))
    first, second, *_ = policy(free, "route", error_cost=1).sentences()
    assert first.startswith("Provisionally")
    assert "m at high for claims and m at high for tags rests on runs that are recorded as free" in second
    assert not policy(free.assign(cost_source="assumed"), "route", error_cost=1).alerts
    runs.loc[0, "cost_usd"] = 0
    assert not policy(runs, "route", error_cost=1).alerts


def test_the_cheapest_setting_with_no_error_is_the_likeliest_and_six_tasks_are_provisional():
    plan = policy(example("helpdesk"), "route", error_cost={"triage": 0.05, "orders": 0.5, "refunds": 2})
    triage = plan.table.set_index("route").loc["triage"]
    assert (triage["effort"], triage["score"]) == ("off", 1)
    assert triage["chance_best"] > 1 / 3
    assert plan.sentences()[0].startswith("Provisionally")


def test_tasks_with_no_group_have_one_name_in_every_sentence():
    runs = table(route("a", 12, low=1, high=1), route("b", 12, low=1, high=1).assign(route=None))
    said = " ".join(policy(runs, "route", error_cost=1, baseline=("m", "high")).sentences())
    assert "choice for a and (none)" in said or "choice for (none) and a" in said
    assert not re.search(r"\b(nan|None)\b", said)


def test_a_group_whose_rivals_are_unranked_has_no_known_chance():
    plan = policy(table(route("a", low=9, high=0).iloc[:50], route("b", low=9, high=0)), "route", error_cost=1)
    assert plan.table["chance_best"].isna().tolist() == [True, False]
    assert "unknown" in str(plan)
    assert json.loads(plan.to_json())["table"][0]["expected_loss"] is None


def test_groups_that_look_alike_on_few_tasks_are_not_certain():
    runs = table(*(route(f"r{each}", 10, low=2, high=1) for each in range(20)))
    assert policy(runs, "route", error_cost=1).table["chance_best"].between(0.6, 0.9).all()


def test_a_total_of_calls_is_shared_out_as_the_tasks_are():
    runs = table(route("a", 30, low=0, high=0), route("b", 10, low=0, high=0))
    assert policy(runs, "route", error_cost=1, calls=400).table["calls"].tolist() == [300, 100]
    assert policy(runs, "route", error_cost=1).bill == pytest.approx(COSTS["low"])


def test_groups_that_are_alike_do_not_chase_noise():
    by_means, by_policy = 0, 0
    for seed in range(3):
        scores = np.random.default_rng(seed).random((2, 360)) < [[0.7], [0.8]]
        runs = table(setting("low", score=1.0 * scores[0]), setting("high", score=1.0 * scores[1]))
        runs = runs.assign(route=runs["task"] // 12, cost_usd=0.001)
        by_means += runs.pivot_table("score", "route", "effort").eval("low > high").sum()
        by_policy += list(efforts(policy(runs, "route", error_cost=1)).values()).count("low")
    assert by_policy <= by_means / 4


def test_one_group_that_differs_is_not_lost_among_many():
    runs = table(route("odd", low=16, high=0), *(route(f"r{each}", low=0, high=2) for each in range(12)))
    assert [name for name, level in efforts(policy(runs, "route", error_cost=1)).items() if level == "high"] == ["odd"]


def test_shrinking_leaves_alone_what_no_other_group_measured():
    means = np.array([[0.1, 0.3, np.nan, np.nan], [np.nan, np.nan, 0.5, 0.2]])
    shrunk = shrink(means, np.full(2, 0.01))
    np.testing.assert_allclose(shrunk, means)


def test_a_saving_that_is_luck_is_negative_on_held_out_tasks():
    # Each group has one task that favours a setting, which is no help with its other tasks.
    scores = {"low": [1, 0, 1, 1] * 10, "high": [0, 1, 1, 1] * 10}
    runs = table(
        *(setting(level, route=np.arange(40) // 4, score=own, cost_usd=0.001) for level, own in scores.items())
    )
    plan = policy(runs, "route", error_cost=1)
    assert plan.held_out_saving < 0
    assert "loses" in repr(plan)


def test_a_policy_that_loses_on_held_out_tasks_says_what_to_use_instead():
    plan = replace(policy(RUNS, "route", error_cost=1), held_out_saving=-1)
    assert "m at high. Using that for every route may be the better buy." in repr(plan)


def test_a_replay_is_answered_in_dollars_a_month_against_each_logged_setting():
    tags = replayed(route("tags", model="small", low=0, medium=0), 500, logged="medium")
    claims = replayed(route("claims", low=20, high=2), 50)
    control = claims[claims["effort"] == "high"][:5].assign(replay_role="control", variant="control", score=1.0)
    plan = policy(table(tags, claims, control), "route", error_cost=0.5)
    assert efforts(plan) == {"claims": "high", "tags": "low"}
    assert plan.table["calls"].tolist() == [2_000, 20_000]
    assert (plan.bill_saving, plan.saving, plan.held_out_baseline_saving) == pytest.approx((60, 60, 60))
    assert plan.saving_low < 0 < 60 < plan.saving_high  # 40 tasks cannot rule out a rare error
    assert repr(plan).startswith("Move tags to low. The bill falls by $60.00 a month, from $100 to $40.00.")
    assert "cannot rule out a net loss" in plan.sentences()[0]
    assert plan.best_single is None
    assert np.isnan(plan.held_out_saving)


def test_a_replays_tasks_count_at_their_weights():
    runs = route("tags", low=2, high=0)
    rare, common = (replayed(runs, np.tile([weight] * 2 + [100] * 38, 2)) for weight in (1, 1_000))
    assert [efforts(policy(each, "route", error_cost=0.5))["tags"] for each in (rare, common)] == ["low", "high"]


def test_a_route_that_was_logged_on_two_models_has_a_choice_for_each():
    other = route("x", 30, model="other", low=15, high=0).assign(route="tags")
    plan = policy(replayed(table(route("tags", low=0, high=0), other), 10), "route", error_cost=0.5, calls={"tags": 70})
    assert efforts(plan) == {"tags": "low", "tags (other at high)": "high"}
    assert plan.table["calls"].tolist() == pytest.approx([40, 30])


def test_workloads_may_reuse_task_ids_or_have_one_task():
    runs = table(RUNS, route("rare", 1, low=0, high=0))
    runs = runs.assign(prompt=runs["task"], task=runs["task"].str[-3:], repeat=0)
    plan = policy(runs, "route", error_cost=0.1)
    assert plan.table[["tasks", "variant"]].to_numpy().tolist() == [[40, ""], [1, ""], [40, ""]]
    assert plan.held_out_saving > 0


def test_groups_of_one_task_leave_none_to_hold_out():
    plan = policy(table(route("a", 1, low=0, high=0), route("b", 1, low=1, high=0)), "route", error_cost=1)
    assert np.isnan(plan.held_out_saving)
    assert "too few tasks to hold any out" in repr(plan)
    assert repr(plan).startswith("Provisionally")
    assert plan.alerts == ("There are too few runs to choose.",)


def test_the_group_of_missing_values_may_be_named_as_pandas_names_it():
    runs = RUNS.assign(route=RUNS["route"].where(RUNS["route"] == "claims"))
    plan = policy(runs, "route", error_cost={"claims": 2, pd.NA: 0.02}, calls=runs["route"].value_counts(dropna=False))
    assert efforts(plan) == {"claims": "high", None: "low"}
    assert plan.table["calls"].tolist() == [80, 80]


def test_the_export_and_the_display_keep_names_as_text(tmp_path):
    plan = policy(RUNS.replace({"route": {"tags": "<b>"}}), "route", error_cost=1, baseline=("m", "high"))
    text = plan.to_json(tmp_path / "policy.json")
    exported = json.loads((tmp_path / "policy.json").read_text(), parse_constant=pytest.fail)
    assert exported == json.loads(text)
    assert exported["settings"]["<b>"] == {"model": "m", "effort": "low", "variant": ""}
    assert exported["saving"] == pytest.approx(0.0045)
    assert "<b>" not in plan._repr_html_()


def test_it_carries_the_tables_alerts_and_says_when_unsure_scores_matter():
    runs = RUNS.assign(status="ok", unsure=False)
    runs.loc[0, ["status", "score", "unsure"]] = "error", np.nan, False
    runs.loc[1, "unsure"] = True
    assert policy(runs, "route", error_cost=1).alerts == ("Failed calls: 1 of 80 for m at low.",)
    runs.loc[1:19, "unsure"] = True
    assert "unsure of 19 answers" in policy(runs, "route", error_cost=1).alerts[-1]


@pytest.mark.parametrize(
    ("runs", "arguments", "message"),
    [
        (RUNS, {"error_cost": -1}, "cannot be negative"),
        (RUNS, {"error_cost": None}, "`error_cost` is missing"),
        (RUNS, {"error_cost": {"claims": 2}}, "no value for the route 'tags'"),
        (RUNS, {"calls": {"claims": 2, "tag": 3}}, "'tag', which is no route.*tags"),
        (RUNS, {"calls": {"claims": 2, "tags": pd.NA}}, "For the route 'tags': `calls` is a number"),
        (RUNS, {"baseline": ("m", "medium")}, "not one setting of the route 'claims'"),
        (RUNS.assign(score=RUNS["score"].where(RUNS["route"] == "tags")), {}, "'claims' has no.*not graded"),
        (RUNS.assign(bill=RUNS["route"]), {"by": "bill"}, "Rename yours"),
        (RUNS, {"by": "team"}, "no column 'team'"),
        (RUNS.assign(cost_usd=np.nan, latency_s=1), {}, "no prices"),
        (table(RUNS, route("x", low=0), route("y", high=0).assign(route="x")), {}, "'x' has no shared tasks"),
    ],
)
def test_bad_input_is_named(runs, arguments, message):
    with pytest.raises(InputError, match=message):
        policy(runs, **{"by": "route", "error_cost": 1} | arguments)


def test_a_choice_that_failed_calls_decide_is_provisional():
    runs = table(route("claims", low=4, high=0), route("tags", low=0, high=0))
    is_failed = (runs["effort"] == "high") & runs["task"].between("claims-033", "claims-039")
    runs = runs.assign(status=np.where(is_failed, "error", "ok"), score=runs["score"].mask(is_failed))
    plan = policy(runs, "route", error_cost=1)
    assert plan.sentences()[0].startswith("Provisionally")
    assert plan.alerts[0].startswith("Run the failed calls again before you choose: the choice for claims depends")
    assert policy(runs, "route", error_cost=0.01).sentences()[0].startswith("Use m at low")


def test_a_choice_is_provisional_where_a_setting_with_no_price_may_beat_it():
    runs = table(route("claims", low=20, medium=10, high=0), route("tags", low=0, medium=0, high=0))
    runs = runs.assign(cost_usd=runs["cost_usd"].mask(runs["effort"] == "high"))
    plan = policy(runs, "route", error_cost=20)
    assert plan.sentences()[0].startswith("Provisionally")
    assert "scored higher than the choice: m at high for claims. Find its cost" in plan.alerts[0]
    assert policy(runs, "route", error_cost=0.001).sentences()[0].startswith("Use m at low")


def test_groups_are_named_as_they_are_printed_and_counted():
    numbered = RUNS.assign(route=RUNS["route"].map({"claims": 1}))  # floats, since "tags" has no number
    plan = policy(numbered, "route", error_cost={"1": 2, "(none)": 0.02})
    assert json.loads(plan.to_json())["settings"]["1"]["effort"] == "high"
    claims = RUNS.astype({"route": "category"}).query("route == 'claims'")
    assert policy(claims, "route", error_cost=2, calls=claims["route"].value_counts()).calls == 80


def test_a_setting_that_a_race_dropped_for_unsure_scores_is_not_forgotten():
    dropped = route("claims", tasks=12, low=4).assign(unsure=lambda runs: runs["score"] == 0)
    runs = table(dropped, route("claims", medium=4, high=0))
    assert any("unsure" in each for each in policy(runs, "route", error_cost=1).alerts)
    settled = runs.assign(score=runs["score"].mask(runs["effort"] == "low", 1.0), unsure=False)
    plan = policy(settled, "route", error_cost=1)
    assert plan.sentences()[0].startswith("Provisionally")
    assert "may be the better buy: m at low for claims" in plan.alerts[0]
    assert recommend(settled, error_cost=1).headline().startswith("Run m at low on the remaining tasks before")
    assert any(each.startswith("Run m at low on the remaining") for each in break_even(settled).sentences)


def test_another_cost_of_an_error_does_not_read_the_table_again(monkeypatch):
    runs = table(route("claims", tasks=12, low=4), route("claims", medium=4, high=0))
    is_failed = (runs["effort"] == "high") & (runs["task"] == "claims-039")
    runs = runs.assign(status=np.where(is_failed, "error", "ok"), score=runs["score"].mask(is_failed))
    planner = Planner(runs, "route")
    first = planner.at(1)
    monkeypatch.delattr("reasonlab.analysis.choice.outcomes.Outcomes.of")
    monkeypatch.delattr("reasonlab.analysis.policies.doubts.unranked_reasons")
    assert planner.at(2).alerts == first.alerts
