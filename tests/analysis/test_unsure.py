import itertools

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl

CALL = 'rl.grade(runs, judge, only="unsure")'
LOW, HIGH = ("m", "low"), ("m", "high")


def table(wrong, unsure, tasks=100):
    """Low gets its first `wrong` tasks wrong, and the grader was unsure of its first `unsure`. High is always right."""
    numbers = np.arange(tasks)
    low = pd.DataFrame({"effort": "low", "score": 1.0 * (numbers >= wrong), "unsure": numbers < unsure})
    high = pd.DataFrame({"effort": "high", "score": np.ones(tasks), "unsure": False})
    runs = pd.concat([low.assign(cost_usd=0.01, output_tokens=10), high.assign(cost_usd=0.05, output_tokens=50)])
    return runs.assign(task=[f"t{number}" for number in runs.index], model="m").reset_index(drop=True)


VERDICTS = {
    "recommend": lambda runs: str(rl.recommend(runs)),
    "in dollars": lambda runs: str(rl.recommend(runs, error_cost=1)),
    "compare": lambda runs: rl.compare(runs, LOW, HIGH).note["score"],
    "audit": lambda runs: rl.audit(runs).note.item(),
    "frontier": lambda runs: " ".join(rl.frontier(runs).note),
}


@pytest.mark.parametrize("verdict", VERDICTS.values(), ids=VERDICTS)
def test_a_verdict_speaks_of_unsure_runs_only_if_they_could_change_it(verdict):
    assert CALL in verdict(table(wrong=30, unsure=30))
    assert "unsure" not in verdict(table(wrong=30, unsure=2))


def test_they_keep_a_verdict_from_being_settled():
    assert rl.recommend(table(30, 2)).settled
    assert "in doubt" in str(shaken := rl.recommend(table(30, 22)))
    assert not shaken.settled
    assert rl.compare(table(30, 30), LOW, HIGH).verdict["score"] == "depends on unsure scores"


def test_sufficient_effort_marks_the_tasks():
    assert rl.sufficient_effort(table(3, 2, tasks=4)).note.str.contains("unsure").tolist() == [True, True, False, False]


@pytest.mark.parametrize("error_cost", [None, 1])
def test_a_setting_that_was_dropped_for_unsure_scores_is_not_forgotten(error_cost):
    runs = table(10, 10).query("effort == 'high' or index < 15")
    assert CALL in str(rl.recommend(runs, error_cost=error_cost))
    assert "unsure" not in str(rl.recommend(runs.assign(unsure=runs.index == 0), error_cost=error_cost))


@pytest.mark.parametrize("seed", range(8))
def test_the_alert_agrees_with_trying_every_way(seed):
    random = np.random.default_rng(seed)
    runs = pd.DataFrame(itertools.product(range(10), ["low", "medium", "high"]), columns=["task", "effort"])
    runs = runs.assign(model="m", output_tokens=[1, 2, 3] * 10, score=1.0 * (random.random(30) < [0.6, 0.8, 0.9] * 10))
    runs["unsure"] = runs.index.isin(random.choice(30, 2, replace=False))
    picks = set()
    for scores in itertools.product([0.0, 1.0], repeat=2):
        settled = runs.drop(columns="unsure")
        settled.loc[runs.unsure, "score"] = scores
        picks.add(rl.recommend(settled, margin=0.1).effort)
    assert ("could change the choice" in str(rl.recommend(runs, margin=0.1))) == (len(picks) > 1)


@pytest.mark.parametrize("options", [{}, {"error_cost": 1}])
def test_no_advice_rests_on_a_reference_that_has_no_fair_score(options):
    runs = table(30, 0).assign(answer=lambda runs: runs.score.astype(str)).drop(columns=["score", "unsure"])
    pick = rl.recommend(rl.grade(runs, reference=HIGH), **options)
    assert (pick.settled, str(pick).startswith("The reference, m at high, has one answer")) == (False, True)
    assert "earlier release" in str(rl.recommend(table(30, 0).assign(grader="agreement"), **options))
