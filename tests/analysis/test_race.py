from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from reasonlab import InputError, Notice, ReasonlabError
from reasonlab.analysis import frontier, recommend, run_race, summarize
from reasonlab.analysis.racing.drops import drops, round_ends
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS
from tests.analysis.tables import full_table, replayer, setting, table

FIELD = table(
    setting("off", score=[0] * 40, cost_usd=0.1),
    setting("low", score=[1] * 40, cost_usd=1.0),
    setting("medium", score=[1] * 40, cost_usd=1.5),
    setting("high", score=[1] * 40, cost_usd=10.0),
)


def race(runs, log=None, **options):
    return run_race(*replayer(runs, log), **{"order_seed": 0} | options)


def test_rounds_reach_the_last_task_and_grow_enough_to_unrank_the_dropped():
    for count in (*range(1, 200), 5_000):
        ends = round_ends(count)
        assert (ends[-1], ends[0] >= min(4, count)) == (count, True)
        assert all(earlier < ENOUGH_TASKS * later for earlier, later in pairwise(ends))


def test_the_worse_and_the_needlessly_dear_are_dropped_and_not_run_again():
    result = race(FIELD)
    assert (result.model, result.effort) == ("m", "low")
    assert result.dropped[["effort", "rule", "reason"]].values.tolist() == [
        ["off", "worse", "100 points behind low"],
        ["high", "costlier", "low seems as good for 10% of the cost"],
    ]
    assert result.runs.groupby("effort").size().to_dict() == {"off": 4, "low": 40, "medium": 40, "high": 16}
    assert (result.spent, result.grid_cost) == pytest.approx((result.runs["cost_usd"].sum(), FIELD["cost_usd"].sum()))
    for words in ("52% of the estimated $504", "Dropped after 4 tasks: m at off", "heuristic", "repeated looks"):
        assert words in str(result)


def test_a_dear_setting_needs_a_better_chance_to_stay_than_a_cheap_one():
    behind = [1, 1, 1, 1, 1, 0]
    runs = table(
        setting("high", score=[1] * 6, cost_usd=60),
        setting("low", "dear", score=behind, cost_usd=100),
        *(setting("low", f"cheap-{each}", score=behind, cost_usd=1) for each in range(8)),
    )
    assert [drop.setting.model for drop in drops(runs, 30, 0.05)] == ["dear"]


def test_margins_do_not_add_up():
    runs = table(*(setting(level, score=[score] * 100, cost_usd=cost) for level, score, cost in
                   [("off", 0.69, 1), ("low", 0.75, 3), ("high", 0.8, 9)]))  # fmt: skip
    assert race(runs, margin=0.1).effort == "low"


def test_the_order_depends_on_the_seed_alone():
    first, shuffled, other = [], [], []
    race(FIELD, first, order_seed=7)
    race(FIELD.sample(frac=1, random_state=1), shuffled, order_seed=7)
    race(FIELD, other, order_seed=8)
    assert [tasks for tasks, _ in first] == [tasks for tasks, _ in shuffled] != [tasks for tasks, _ in other]


@pytest.mark.parametrize("seed", range(5))
def test_the_uneven_runs_read_as_the_race_did(seed):
    result = race(full_table(models=2, tasks=30, seed=seed).assign(variant="terse"), order_seed=seed)
    assert recommend(result.runs).setting == result.setting
    assert result.variant == "terse"
    early = result.standings["tasks"] < result.standings["tasks"].max()
    assert summarize(result.runs)["unranked"].ne("").tolist() == early.tolist()
    with pytest.warns(Notice, match="Unranked"):
        assert frontier(result.runs)["tasks"].eq(result.standings["tasks"].max()).all()


def test_the_race_ends_when_one_setting_is_left():
    result = race(FIELD[FIELD["effort"].isin(["off", "low"])])
    assert (result.effort, len(result.runs), result.stopped) == ("low", 8, None)


def test_unsupported_and_failing_settings_leave_and_what_they_cost_is_counted():
    broken = table(
        setting("max", status=["unsupported"] * 40), setting("low", "down", status=["error"] * 40, cost_usd=0.25)
    )
    result = race(table(FIELD, broken))
    assert sorted(result.dropped["rule"]) == ["costlier", "failed", "unsupported", "worse"]
    assert result.spent == pytest.approx(race(FIELD).spent + 1)


def test_seconds_stand_in_for_prices():
    result = race(FIELD.rename(columns={"cost_usd": "latency_s"}))
    assert (result.effort, result.cost_measure) == ("low", "latency_s")
    assert "spent 4.3 min" in str(result)


def test_an_unpriced_leader_puts_nobody_out():
    runs = table(FIELD.assign(score=0.5), setting("auto", "local", score=[1] * 40))
    result = race(runs)
    assert result.effort == "off"
    assert "worse" not in set(result.dropped["rule"])
    assert "The spend leaves out local at auto" in str(result)


def cut_short(in_round):
    """A race in which the given round runs only `medium` before the money is gone."""
    log = []
    tasks, settings, replay = replayer(FIELD, log)

    def run_round(tasks, settings):
        runs = replay(tasks, settings)
        ran = (runs["effort"] == "medium") | (len(log) < in_round)
        return runs.assign(status=np.where(ran, "ok", "skipped"), cost_usd=runs["cost_usd"].where(ran))

    return run_race(tasks, settings, run_round, order_seed=0, why_stop=lambda: "no money" * (len(log) == in_round))


def test_a_round_cut_short_does_not_crown_the_setting_that_finished_it():
    result = cut_short(in_round=3)
    assert (result.effort, result.stopped) == ("low", "no money")
    assert "stopped early: no money" in str(result)


def test_a_race_stopped_at_once_keeps_its_runs_and_recommends_nothing():
    result = cut_short(in_round=1)
    assert (result.recommendation, len(result.runs), result.spent) == (None, 16, 6)
    assert "There is no recommendation" in str(result)
    with pytest.raises(ReasonlabError, match="No task was completed by every setting"):
        result.model  # noqa: B018


def test_a_round_of_errors_ends_the_race():
    result = race(FIELD.assign(status="error"))
    assert (result.stopped, len(result.runs)) == ("no call of round 1 was completed", 16)


@pytest.mark.parametrize(("options", "cause"), [({"margin": -1}, "margin"), ({"order_seed": 1.5}, "order_seed")])
def test_bad_options_are_refused_before_any_call(options, cause):
    log = []
    with pytest.raises(InputError, match=cause):
        race(FIELD, log, **options)
    assert log == []


def test_ungraded_runs_stop_the_race_after_one_round():
    log = []
    with pytest.raises(InputError, match="grader"):
        race(FIELD.assign(score=pd.NA), log)
    assert len(log) == 1
