"""No setting gains from runs that failed, whether they are its own or a rival's."""

import json

import numpy as np
import pytest

import reasonlab as rl
from reasonlab.analysis import run_race
from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.samples.sample import Sample
from reasonlab.report import section
from tests.analysis.tables import replayer, setting, table

TASKS = 120
LOW, HIGH = ("m", "low"), ("m", "high")
FAULTS = {
    "call": ({"status": "error", "score": np.nan, "cost_usd": np.nan}, "Failed calls"),
    "grader": ({"score": np.nan, "grading_note": "Not graded: the grader raised KeyError"}, "Answers left ungraded"),
    "score lost": ({"score": np.nan}, "Answers left ungraded"),
    "tool": ({"tool_errors": 1}, "Runs in which a tool failed"),
}


def perfect():
    runs = table(setting("low", score=[1.0] * TASKS, cost_usd=1.0), setting("high", score=[1.0] * TASKS, cost_usd=4.0))
    return runs.assign(status="ok", tool_errors=0, grading_note=None, transcript=None)


def broken(runs, effort, tasks, **values):
    runs = runs.copy()
    runs.loc[(runs["effort"] == effort) & runs["task"].isin(tasks), list(values)] = list(values.values())
    return runs


def failing(runs, effort, tasks):
    return broken(runs, effort, tasks, **FAULTS["call"][0])


@pytest.mark.parametrize(("values", "heading"), FAULTS.values(), ids=FAULTS)
def test_a_pick_that_needs_its_failures_ignored_is_no_advice(values, heading):
    runs = broken(perfect(), "low", range(18), **values)
    pick = rl.recommend(runs)
    headline, second = pick.sentences()[:2]
    assert headline.endswith("counted as wrong it scores 85% and the pick is m at high, at 100%.")
    assert second == f"{heading}: 18 of 120 for m at low."
    assert not pick.settled
    verdict = Verdict.on(Sample(runs), 0.05)
    assert (verdict.pick, second in verdict.findings()) == (None, True)

    summary = rl.summarize(runs)
    assert summary["failure_rate"].tolist() == pytest.approx([0.15, 0])
    assert summary["score_with_failures"].tolist() == pytest.approx([0.85, 1])
    assert rl.frontier(runs)["effort"].tolist() == ["low", "high"]
    verdicts = rl.compare(runs, HIGH, LOW)["verdict"]
    assert verdicts.iloc[:3].to_dict() == {
        "failure_rate": "b higher",
        "score_with_failures": "b lower",
        "score": "depends on failures",
    }


def test_a_pick_that_survives_its_failures_stands_and_names_them():
    pick = rl.recommend(failing(perfect(), "low", [0]))
    assert pick.settled
    assert pick.sentences()[2].startswith("Use m at low")
    assert pick.alerts == ("Failed calls: 1 of 120 for m at low.",)


@pytest.mark.parametrize(("own", "rivals"), [(range(4), []), (range(10), range(10, 20))])
def test_a_pick_is_unsettled_while_its_failures_could_put_it_behind(own, rivals):
    pick = rl.recommend(failing(failing(perfect(), "low", own), "high", rivals))
    assert ("\nUse m at low" in str(pick), pick.settled) == (True, False)
    assert "Run the failed calls again." in str(pick)


def test_an_outage_that_hit_every_setting_alike_changes_nothing():
    assert rl.recommend(failing(failing(perfect(), "low", range(30)), "high", range(30))).settled


def test_a_rival_that_an_outage_sank_is_not_beaten():
    runs = broken(perfect(), "low", range(100, TASKS), score=0.0)
    pick = rl.recommend(broken(runs, "high", range(30), score=0.0, tool_errors=2))
    assert "with the failed runs left out it scores 83% and the pick is m at high" in pick.sentences()[0]


def test_a_rival_that_failed_too_often_to_be_ranked_can_still_be_better():
    pick = rl.recommend(failing(broken(perfect(), "low", range(60), score=0.0), "high", range(30)))
    assert pick.sentences()[0].endswith("it scores 50% and the pick is m at high, at 75%.")


@pytest.mark.parametrize(("second_tool", "stands"), [("search", True), ("add", False)])
def test_a_tool_that_worked_on_a_later_try_is_no_outage(second_tool, stands):
    calls = [{"name": "search", "is_error": True}, {"name": second_tool, "is_error": False}]
    steps = json.dumps([{"step": 1, "status": "ok", "tool_calls": [call]} for call in calls])
    assert rl.recommend(broken(perfect(), "low", range(40), tool_errors=1, transcript=steps)).settled == stands


def test_tasks_that_nobody_scores_are_no_failures():
    runs = broken(broken(perfect(), "low", range(40), score=np.nan), "high", range(40), score=np.nan)
    assert rl.recommend(runs).alerts == ()
    assert rl.summarize(failing(runs, "low", range(20)))["score_with_failures"].tolist() == [1, 1]


def test_a_setting_that_always_fails_is_compared_on_that():
    change = rl.compare(failing(perfect(), "low", range(TASKS)), HIGH, LOW)
    assert change.loc["failure_rate", ["b", "verdict"]].tolist() == [1, "b higher"]


def test_a_grader_that_always_raises_is_named():
    runs = perfect().assign(**FAULTS["grader"][0])
    with pytest.raises(rl.InputError, match="raised KeyError"):
        rl.recommend(runs)
    assert Verdict.on(Sample(runs), 0.05).alerts[0].startswith("Answers left ungraded: 120 of 120")


@pytest.mark.parametrize("seed", range(4))
def test_a_race_never_advises_a_setting_that_wins_by_failing(seed):
    runs = failing(perfect(), "low", range(0, TASKS, 6))
    race = run_race(*replayer(runs), order_seed=seed)
    assert "Use m at low" not in str(race)
    assert "high" not in race.dropped["effort"].tolist()


def test_a_plot_and_a_report_show_the_score_with_failures():
    runs = failing(perfect(), "low", range(48))
    ax = rl.plot.tradeoff(runs, x="cost", y="score")
    (line,) = [each for each in ax.lines if each.get_gid() == "failures"]
    assert list(line.get_ydata()) == pytest.approx([1, 0.6])
    assert ax.get_ylim()[0] < 0.6
    for name in ("money", "table"):
        assert '"Score with failures as wrong">60%' in section(runs, name).html


def test_an_answer_in_the_wrong_form_is_wrong_and_no_failure():
    summary = rl.summarize(broken(perfect(), "low", range(30), status="invalid", score=0.0))
    assert summary.loc[0, ["score", "invalid_rate", "failure_rate"]].tolist() == [0.75, 0.25, 0]
