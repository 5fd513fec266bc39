from dataclasses import replace

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said, level_of

pytestmark = pytest.mark.usefixtures("notices")
TASKS = pd.DataFrame({"prompt": [f"q{number}" for number in range(40)], "expected": "yes"})
LEVELS = ["off", "low", "max"]
TASK_COST = (3 * 20 + 10 * (12 + 22 + 412)) / 1e6


@pytest.fixture
def grid(hosted):
    """Wrong when off, and right at both other levels."""
    return hosted(lambda r: Said.at(level_of(r), answer="no" if level_of(r) == "none" else "yes").to(r), efforts=LEVELS)


def test_tune_finds_the_cheapest_sufficient_setting_for_less_than_the_grid(grid):
    server, model = grid
    race = rl.tune(TASKS, model, margin=0.1)
    assert (race.model, race.effort) == ("acme/m", "low")
    assert race.spent == pytest.approx(race.runs.cost_usd.sum())
    assert race.spent < 0.7 * race.grid_cost == pytest.approx(0.7 * 40 * TASK_COST)
    assert len(race.runs) == len(server.requests)
    assert "heuristic" in repr(race)


def test_tune_resumes_from_its_store(grid):
    server, model = grid
    first, again = (rl.tune(TASKS, model, store="runs.db", temperature=0) for _ in range(2))
    assert len(server.requests) == len(first.runs)
    assert list(again.runs.run_id) == list(first.runs.run_id)


def test_the_cap_covers_all_rounds_together(grid):
    race = rl.tune(TASKS, grid[1], max_tokens=412, max_cost=0.035)
    assert 0.02 < race.runs.cost_usd.sum() <= 0.035
    assert race.stopped == "the spend cap was reached"


def test_tune_refuses_without_scores(grid):
    with pytest.raises(rl.InputError, match="no expected answer"):
        rl.tune(TASKS[["prompt"]], grid[1])
    assert not grid[0].requests


def test_estimate_says_what_its_pilot_costs_before_running_it(grid, notices):
    server, model = grid
    heard, respond = [], server.respond
    server.respond = lambda request: heard.append(notices()) or respond(request)
    result = rl.estimate(TASKS, model, max_tokens=500)
    assert "The pilot is 15 calls, which would cost at most $0.077" in heard[0]
    assert (result.calls, len(server.requests)) == (120, 15)
    assert result.cost_low <= result.cost_usd == pytest.approx(40 * TASK_COST)
    assert result.cost_high >= result.cost_usd
    assert result.pilot_cost_usd == pytest.approx(5 * TASK_COST)


def test_a_stored_pilot_is_paid_once(grid):
    server, model = grid
    assert [rl.estimate(TASKS, model, store="runs.db").calls for _ in range(2)] == [105, 105]
    rl.sweep(TASKS, model, store="runs.db")
    assert len(server.requests) == 120


def test_earlier_runs_or_no_pilot_cost_nothing(grid):
    server, model = grid
    assert "The pilot is 15 calls" in repr(rl.estimate(TASKS, model, pilot=0))
    earlier = rl.sweep(TASKS[:4], model, label="monday")
    assert rl.estimate(TASKS, model, runs=earlier, repeats=2).cost_usd == pytest.approx(80 * TASK_COST)
    assert len(server.requests) == 12


def test_an_unknown_price_is_not_estimated_as_free(hosted):
    result = rl.estimate(TASKS, hosted(price=None)[1], pilot=2)
    assert pd.isna(result.cost_usd)
    assert pd.isna(result.pilot_cost_usd)
    assert result.time_s > 0


def test_earlier_runs_take_the_planned_price_and_limit(grid):
    server, model = grid
    earlier = rl.sweep(TASKS.head(4), model)
    dearer = replace(model, price=rl.Price(100, 1000))
    assert rl.estimate(TASKS, dearer, runs=earlier).cost_usd == pytest.approx(40 * 100 * TASK_COST)
    assert rl.estimate(TASKS, model, runs=earlier.assign(cost_usd=None)).cost_usd == pytest.approx(40 * TASK_COST)
    limited = rl.estimate(TASKS, model, runs=earlier, max_tokens=100)
    assert limited.cost_usd == pytest.approx(40 * (3 * 20 + 10 * (12 + 22 + 100)) / 1e6)
    assert "runs with other options (the default)" in str(limited)
    assert len(server.requests) == 12


def test_a_pilot_that_the_cap_stops_is_not_said_to_have_run(grid):
    said = str(rl.estimate(TASKS, grid[1], max_tokens=1000, max_cost=1e-6))
    assert "No call of the pilot was completed. The spend cap was reached." in said


def test_a_race_says_that_it_ended_with_one_setting_left(grid):
    assert "of 40 tasks, with no rival left" in str(rl.tune(TASKS, grid[1], margin=0.2))


def test_tune_in_dollars_stops_when_more_runs_are_not_worth_their_cost(grid):
    race = rl.tune(TASKS, grid[1], error_cost=0.01, calls=100)
    assert (race.effort, race.stopped) == ("low", None)
    assert race.total_cost == pytest.approx(100 * race.cost)
    assert race.runs["task"].nunique() < 10


def test_tune_in_dollars_refuses_before_it_spends(grid):
    server, model = grid
    with pytest.raises(rl.InputError, match="cannot be negative"):
        rl.tune(TASKS, model, error_cost=-1)
    with pytest.raises(rl.InputError, match="no prices"):
        rl.tune(TASKS, replace(model, price=rl.Price(0, 0)), error_cost=1)
    assert not server.requests


@pytest.mark.parametrize("goal", [{}, {"error_cost": 1, "calls": 1e6}])
def test_tune_says_when_it_dropped_a_setting_for_scores_that_the_grader_was_unsure_of(hosted, goal):
    def race(when_off):
        answers = {"none": when_off, "low": "yes", "high": "yes"}
        _, model = hosted(
            lambda r: Said.at(level_of(r), answer=answers[level_of(r)]).to(r), efforts=["off", "low", "high"]
        )
        return rl.tune(TASKS, model, **goal)

    guessed = race("It may be, or it may not be.")
    assert "off" in guessed.dropped["effort"].tolist()
    assert "The grader was unsure of" in str(guessed)
    assert "unsure" not in str(race("no"))
