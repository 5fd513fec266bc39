"""Comparisons and bills ignore the cache hits that only a sweep gets. The stand-in counts a word as a token."""

from dataclasses import replace

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.display.wording import dollars
from tests.analysis.tables import setting, table
from tests.standins.caching import OUTPUT, caching

pytestmark = pytest.mark.usefixtures("notices")

PRICE = rl.Price(2, 10, 0.2)
WITH_WRITES = replace(PRICE, cache_write=2.5)
SYSTEM = "rule " * 1200
TASKS = [f"do{number:02} " * 800 for number in range(4)]
ONE_CALL = PRICE.cost(2000, OUTPUT, 1200)


@pytest.fixture
def sweep(hosted):
    def run(efforts=("low", "high"), *, price=PRICE, respond=None, tasks=TASKS, **options):
        model = replace(hosted(respond or caching())[1], price=price)
        return rl.sweep(tasks, model, list(efforts), **{"system": SYSTEM, "expected": ["7"] * len(tasks)} | options)

    return run


def per_call(runs):
    return (rl.project(runs, 1000)["cost_usd"] / 1000).tolist()


@pytest.mark.parametrize("concurrency", [1, 6])
@pytest.mark.parametrize("repeats", [1, 3])
def test_the_bill_has_the_system_prompt_cached_and_no_task(sweep, repeats, concurrency):
    runs = sweep(repeats=repeats, concurrency=concurrency)
    assert per_call(runs) == pytest.approx([ONE_CALL] * 2)


def test_no_comparison_favours_the_level_that_ran_later_and_the_table_keeps_what_was_paid(sweep):
    runs = sweep(concurrency=1)
    paid = runs.groupby("effort", observed=True)["cost_usd"].mean()
    assert paid.max() > 2 * paid.min()
    low, high = ((runs["model"][0], level) for level in ("low", "high"))
    assert rl.summarize(runs)["cost_usd"].tolist() == pytest.approx([ONE_CALL] * 2)
    assert rl.compare(runs, low, high)["ratio"]["cost_usd"] == pytest.approx(1)
    assert rl.frontier(runs)["cost_usd"].tolist() == pytest.approx([ONE_CALL] * 2)
    assert runs["cost_usd"].tolist() == pytest.approx(PRICE.cost(2000, OUTPUT, runs["cached_tokens"]).tolist())


def test_with_no_shared_prefix_nothing_is_cached(sweep):
    assert per_call(sweep(system=None, repeats=2)) == pytest.approx([PRICE.cost(800, OUTPUT)] * 2)


def test_a_table_without_the_first_calls_gives_the_same_bill(sweep):
    runs = sweep(concurrency=1)
    assert per_call(runs[runs["cached_tokens"] == 2000]) == pytest.approx([ONE_CALL])


def test_a_cache_marked_at_the_end_of_each_prompt_gives_other_tasks_nothing(sweep):
    runs = sweep(price=WITH_WRITES, extra_body={"cache_control": {"type": "ephemeral"}}, concurrency=1)
    assert per_call(runs[runs["cached_tokens"] == 2000]) == pytest.approx([WITH_WRITES.cost(2000, OUTPUT, 0, 2000)])


def test_the_report_projects_production_and_totals_what_was_paid(sweep):
    runs = sweep(repeats=3)
    report = rl.write_report(runs, "report.html", calls_per_month=100_000).read_text("utf-8")
    assert f"would cost about {dollars(100_000 * ONE_CALL)}" in report
    assert f"came to {dollars(runs['cost_usd'].sum())}" in report


def test_an_estimate_does_not_count_on_the_repeats_of_earlier_runs(hosted):
    model = replace(hosted(caching())[1], price=PRICE)
    earlier = rl.sweep(TASKS, model, "low", system=SYSTEM, repeats=3)
    assert rl.estimate(TASKS, model, "low", system=SYSTEM, runs=earlier).cost_usd == pytest.approx(4 * ONE_CALL)


def test_variants_share_a_cache_unless_their_prompts_begin_differently(sweep):
    respond = caching()
    variants = [{"temperature": 0}, {"temperature": 1}, {"system": None}]
    runs = pd.concat([sweep(["low"], respond=respond, **options).assign(server="one") for options in variants])
    assert sorted(per_call(runs)) == pytest.approx([PRICE.cost(800, OUTPUT), ONE_CALL, ONE_CALL])


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_document_that_several_tasks_share_is_cached_for_all_but_its_first(sweep, repeats):
    tasks = [f"doc{document} " * 1500 + f"ask{question} " * 100 for document in "AB" for question in "AB"]
    runs = sweep(["low"], tasks=tasks, system=None, repeats=repeats, concurrency=1)
    assert per_call(runs) == pytest.approx([PRICE.cost(1600, OUTPUT, 750)])


@pytest.mark.parametrize("repeats", [1, 3])
def test_what_is_no_longer_read_is_written_where_writes_are_billed(sweep, repeats):
    runs = sweep(price=WITH_WRITES, respond=caching(bills_writes=True), repeats=repeats)
    assert per_call(runs) == pytest.approx([WITH_WRITES.cost(2000, OUTPUT, 1200, 800)] * 2)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_tool_loop_keeps_the_hits_on_its_own_earlier_steps(sweep, repeats):
    def look_up() -> str:
        return "fact " * 500

    runs = sweep(tools=[look_up], repeats=repeats, concurrency=1)
    assert per_call(runs) == pytest.approx([ONE_CALL + PRICE.cost(2500, OUTPUT, 2000)] * 2)


def test_a_solver_that_asks_twice_keeps_its_own_hit(sweep):
    def twice(task, ask):
        ask(task["prompt"])
        return ask(task["prompt"])

    runs = sweep(solver=twice, repeats=2, concurrency=1)
    assert per_call(runs) == pytest.approx([ONE_CALL + PRICE.cost(2000, OUTPUT, 2000)] * 2)


def test_reported_costs_with_no_rates_are_corrected_by_the_rates_that_they_imply(sweep):
    unusual = rl.Price(3, 4, 1.5)
    runs = sweep(price=None, respond=caching(charge=unusual.cost), repeats=2)
    assert set(runs["cost_source"]) == {"reported"}
    assert per_call(runs) == pytest.approx([unusual.cost(2000, OUTPUT, 1200)] * 2)


def test_a_table_from_elsewhere_needs_only_tokens_and_costs(sweep):
    columns = ["task", "model", "effort", "input_tokens", "cached_tokens", "output_tokens", "cost_usd"]
    runs = sweep(repeats=2, concurrency=1)[columns]
    assert per_call(runs) == pytest.approx([ONE_CALL] * 2)


def test_a_cache_that_mostly_misses_is_not_taken_to_always_hit():
    cached = pd.Series([0, 0, 0, 1200, 0, 0])
    costs = PRICE.cost(2000, OUTPUT, cached)
    starts = pd.date_range("2026-01-01", periods=6, freq="min")
    runs = setting("low", input_tokens=2000, output_tokens=OUTPUT, cached_tokens=cached, cost_usd=costs)
    assert per_call(runs) == pytest.approx([costs.mean()])
    timed = table(runs.assign(started_at=starts, latency_s=1.0))
    assert per_call(timed) == pytest.approx([PRICE.cost(2000, OUTPUT, 400)])  # only the very first call is excused
