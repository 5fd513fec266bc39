"""A replay's table: tasks with weights, a logged baseline, and control runs."""

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import moments
from reasonlab.analysis.stats.weighting import weighted
from reasonlab.runs.setting import settings_of

PRICE = rl.Price(2, 10, cached_input=0.2)
RATES = {"input_price": 2.0, "output_price": 10.0, "cached_input_price": 0.2}
LOGGED, LOW = ("m", "high", "logged"), ("m", "low")


def run(task, role, output, *, cached=0, discount=1.0, **more):
    effort, variant = ("low", "") if role == "replay" else ("high", role)
    row = {"task": task, "model": "m", "effort": effort, "variant": variant, "replay_role": role, "status": "ok"}
    row |= {"input_tokens": 2000, "cached_tokens": cached, "output_tokens": output, "score": 1.0}
    row |= {"cost_usd": discount * PRICE.cost(2000, output, cached), "latency_s": 30 if role == "logged" else 1}
    return row | {"monthly_calls": 100.0} | ({} if role == "logged" else RATES) | more


def unequal():
    """One expensive task that stands for few calls, and is the only one that low effort gets wrong."""
    rows = [run("big", "logged", 9000, monthly_calls=10), run("big", "replay", 1000, monthly_calls=10, score=0)]
    rows += [run(task, role, 100, monthly_calls=330) for task in "abc" for role in ("logged", "replay")]
    return pd.DataFrame([*rows, run("a", "control", 5000, monthly_calls=330, score=0)])


def test_means_stand_for_the_calls_and_leave_the_control_out():
    summary = rl.summarize(unequal()).set_index("variant")
    assert sorted(summary.index) == ["", "logged"]
    assert summary.loc["", "score"] == pytest.approx(0.99)
    assert summary.loc["logged", "output_tokens"] == pytest.approx((10 * 9000 + 990 * 100) / 1000)
    assert list(summary["unranked"]) == ["", ""]


def test_a_comparison_stands_for_the_calls():
    change = rl.compare(unequal(), LOGGED, LOW)["difference"]
    assert change[["score", "output_tokens"]].tolist() == pytest.approx([-0.01, -80])


def test_a_percentile_of_latency_stands_for_the_calls():
    runs = unequal()
    runs.loc[runs["task"] == "big", "latency_s"] = 60
    assert rl.summarize(runs).set_index("variant").loc["", "latency_p95_s"] == 1


@pytest.mark.parametrize(
    ("verdict", "options"),
    [("recommend", {}), ("recommend", {"error_cost": 1}), ("policy", {"by": "route", "error_cost": 1})],
)
def test_a_verdict_says_when_the_control_is_not_faithful(verdict, options):
    runs, decide = unequal().assign(route="r", answer="7"), getattr(rl, verdict)
    assert "not faithful" not in str(decide(runs, **options))
    runs.loc[runs["replay_role"] == "control", "input_tokens"] = 500
    assert "0.25 times the input" in str(decide(runs, **options))


def test_a_projection_is_of_the_logs_month_by_default():
    runs = unequal()
    logged = runs[runs["replay_role"] == "logged"]
    bills = rl.project(runs).set_index("variant")
    assert list(bills["calls"]) == [1000, 1000]
    assert bills.loc["logged", "cost_usd"] == pytest.approx((logged["cost_usd"] * logged["monthly_calls"]).sum())
    with pytest.raises(rl.InputError, match="Give `calls`"):
        rl.project(runs.drop(columns="monthly_calls"))


def test_weighted_values_have_the_mean_and_error_of_a_ratio_estimate():
    values, weights = np.array([1.0, 4, np.nan, 9]), np.array([5.0, 1, 7, 2])
    found, mean = moments(weighted(values, weights)), (5 + 4 + 18) / 8
    assert found.mean == pytest.approx(mean)
    assert found.squares / 3**2 == pytest.approx(np.nansum((weights * (values - mean)) ** 2) / 8**2)


@pytest.mark.parametrize("has_rates", [True, False])
def test_neither_the_logs_discount_nor_its_cache_passes_for_a_loss(has_rates):
    outputs = {"a": 100, "b": 700, "c": 300}
    rows = [run(task, "logged", output, cached=1800, discount=0.5) for task, output in outputs.items()]
    runs = pd.DataFrame(rows + [run(task, "replay", output) for task, output in outputs.items()])
    summary = rl.summarize(runs if has_rates else runs.drop(columns=list(RATES)))
    assert list(summary["cost_usd"]) == pytest.approx([0.5 * PRICE.cost(2000, 1100 / 3, 1800)] * 2)


def test_a_replay_in_a_batch_is_no_saving_even_on_another_model():
    halved = {name: rate / 2 for name, rate in RATES.items()} | {"service_tier": "batch", "discount": 0.5}
    rows = [run(task, "logged", 100, **RATES) for task in "ab"]
    rows += [run(task, "replay", 100, model=model, **halved) for task in "ab" for model in ("m", "other")]
    assert list(rl.summarize(pd.DataFrame(rows))["cost_usd"]) == pytest.approx([PRICE.cost(2000, 100)] * 3)


def test_a_discount_holds_only_at_the_logged_provider():
    rows = [run("a", "logged", 100, discount=0.7, provider="ours", **RATES)]
    rows += [run("a", "replay", 100, model=name, provider=name) for name in ("ours", "theirs")]
    costs = rl.summarize(pd.DataFrame(rows)).set_index("model")["cost_usd"] / PRICE.cost(2000, 100)
    assert costs.to_dict() == pytest.approx({"m": 0.7, "ours": 0.7, "theirs": 1})


def test_a_route_that_was_logged_at_two_efforts_has_one_baseline():
    runs = unequal().assign(route="r")
    runs.loc[runs["task"].isin(["a", "b"]) & (runs["replay_role"] == "logged"), "effort"] = "medium"
    summary = rl.summarize(runs).set_index("variant")
    assert summary["tasks"].to_dict() == {"": 4, "logged (several efforts)": 4}
    assert str(settings_of(summary.reset_index())[-1]).endswith(" at several efforts [logged]")


def test_cache_hits_that_only_the_replay_had_are_no_saving():
    runs = pd.DataFrame(
        [run(t, role, 100, cached=1900 * (role == "replay")) for t in "ab" for role in ("logged", "replay")]
    )
    assert list(rl.summarize(runs)["cost_usd"]) == pytest.approx([PRICE.cost(2000, 100)] * 2)


def test_replays_with_no_price_take_the_logs():
    outputs = {"a": 100, "b": 700, "c": 300}
    rows = [run(task, "logged", output) for task, output in outputs.items()]
    rows += [run(task, "replay", 50, cost_usd=None) for task in outputs]
    summary = rl.summarize(pd.DataFrame(rows).drop(columns=list(RATES))).set_index("variant")
    assert summary.loc["", "cost_usd"] == pytest.approx(PRICE.cost(2000, 50))


def test_a_logged_latency_is_kept_only_where_there_is_no_replay():
    runs = unequal()
    assert "latency_s" not in rl.compare(runs, LOGGED, LOW).index
    assert rl.summarize(runs[runs["replay_role"] == "logged"])["latency_s"].tolist() == [30]
    assert Sample(runs.assign(cost_usd=np.nan)).cost_measure == "output_tokens"


def test_an_effort_that_was_not_logged_is_named_as_unknown():
    runs = unequal()
    runs.loc[runs["replay_role"] == "logged", "effort"] = None
    assert rl.summarize(runs).set_index("variant")["effort"].isna().to_dict() == {"": False, "logged": True}
    assert "m at unknown effort [logged]" in str(rl.recommend(runs, baseline=("m", None)))
    assert rl.compare(runs, ("m", "unknown"), LOW).loc["score", "a"] == 1
    with pytest.raises(rl.InputError, match="'effort' has missing values"):
        rl.summarize(runs.assign(effort=None))


def test_the_explorer_and_the_report_take_an_unknown_effort():
    runs = unequal().assign(answer="7")
    runs.loc[runs["replay_role"] == "logged", "effort"] = None
    rl.Explorer(runs)
    assert "unknown effort" in rl.write_report(runs, "report.html").read_text()


def test_a_task_that_was_not_finished_is_left_out_of_every_setting():
    left = [run("z", "logged", 10**6, monthly_calls=0), run("z", "replay", 0, monthly_calls=0, status="skipped")]
    summary = rl.summarize(pd.concat([unequal(), pd.DataFrame(left)]))
    assert list(summary["tasks"]) == [4, 4]
    assert list(summary["cost_usd"]) == pytest.approx(list(rl.summarize(unequal())["cost_usd"]))
