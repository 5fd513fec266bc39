"""No total is lower than what is paid, unless it says "at least" and why."""

import math
import re
from dataclasses import replace

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import DONE, Said, delta, obliging
from tests.standins.server import Response, json_response

pytestmark = pytest.mark.usefixtures("notices", "quick_waits")
TASKS = pd.DataFrame({"prompt": [f"q{number}" for number in range(30)], "expected": "no"})
VERDICT_COST = (20 * 100 + 12 * 1000) / 1e6


@pytest.fixture
def court(hosted):
    return hosted(Said("VERDICT: CORRECT").to, name="court", price=rl.Price(100, 1000))


def paid_for(runs):
    return runs[["cost_usd", "retry_cost_usd", "judge_cost_usd"]].sum().sum()


def test_stored_answers_still_cost_their_verdicts(hosted, court):
    server, model = hosted()
    rl.sweep(TASKS, model, store="runs.db")
    options = {"grader": rl.graders.judge(court[1]), "store": "runs.db"}

    unmeasured = rl.estimate(TASKS, model, pilot=0, **options)
    assert math.isnan(unmeasured.cost_usd)
    assert str(unmeasured).startswith("60 verdicts of the judge would cost an unknown amount, as the judge's cost has")

    result = rl.estimate(TASKS, model, **options)
    assert result.pilot_cost_usd == pytest.approx(10 * VERDICT_COST)
    assert result.cost_usd == pytest.approx(50 * VERDICT_COST)
    assert rl.estimate(TASKS, model, **options).cost_usd == pytest.approx(50 * VERDICT_COST)
    rl.sweep(TASKS, model, **options)
    assert (len(server.requests), len(court[0].requests)) == (60, 60)
    assert rl.estimate(TASKS, model, **options).cost_usd == 0


@pytest.mark.parametrize("store", [None, "runs.db"])
def test_the_pilot_keeps_its_promise_with_a_judge(hosted, court, notices, store):
    model, options = hosted()[1], {"grader": rl.graders.judge(court[1], max_tokens=12), "max_tokens": 102}
    result = rl.estimate(TASKS, model, store=store, **options)
    promised = re.search(r"10 calls and 10 verdicts of the judge, which would cost at most \$([\d.]*\d)", notices())
    assert 10 * VERDICT_COST < result.pilot_cost_usd <= float(promised[1])
    assert result.cost_usd + (result.pilot_cost_usd if store else 0) == pytest.approx(
        paid_for(rl.sweep(TASKS, model, **options))
    )


def test_earlier_runs_tell_the_cost_of_the_same_judge_only(hosted, court):
    model, judge = hosted()[1], rl.graders.judge(court[1])
    earlier = rl.sweep(TASKS, model, grader=judge)
    assert rl.estimate(TASKS, model, runs=earlier, grader=judge).cost_usd == pytest.approx(paid_for(earlier))
    assert rl.estimate(TASKS, model, runs=earlier).cost_usd == pytest.approx(earlier.cost_usd.sum())
    another = rl.estimate(TASKS, model, runs=earlier, grader=rl.graders.judge(replace(court[1], id="dearer")))
    assert "at least" in str(another)
    assert another.cost_high == math.inf


def without_usage(request):
    return Response([delta(content="no"), delta("stop"), DONE]) if request.number in (0, 7) else obliging(request)


def timing_out(request):
    return json_response({"error": "gateway timeout"}, 504) if request.number == 1 else obliging(request)


@pytest.mark.parametrize(
    ("respond", "is_judged", "reason"),
    [
        (obliging, True, "(judge, court/m, is unknown|grading is unknown|no price)"),
        (without_usage, False, "no usage"),
        (timing_out, False, "failed attempts"),
    ],
)
def test_a_total_with_an_unknown_part_reads_at_least(hosted, court, respond, is_judged, reason):
    options = {"grader": rl.graders.judge(replace(court[1], price=None))} if is_judged else {}
    estimate, race = (each(TASKS, hosted(respond)[1], **options) for each in (rl.estimate, rl.tune))
    report = rl.write_report(race.runs, "report.html").read_text("utf-8")
    for lead, text in [("would cost", estimate), ("pilot cost", estimate), ("race spent", race), ("came to", report)]:
        assert re.search(rf"{lead} at least \$[\d.]+, as .*{reason}", str(text))
    assert estimate.cost_low <= estimate.cost_usd < estimate.cost_high == math.inf


def test_a_total_with_no_unknown_part_does_not(hosted, court):
    options = {"models": hosted()[1], "grader": rl.graders.judge(court[1])}
    race = rl.tune(TASKS, **options)
    assert race.spent == pytest.approx(paid_for(race.runs))
    assert "at least" not in f"{rl.estimate(TASKS, **options)} {race.spending()}"


def test_a_race_of_unpriced_models_says_what_its_judge_was_paid(hosted, court):
    race = rl.tune(TASKS, hosted(price=None)[1], grader=rl.graders.judge(court[1]))
    assert f"It paid at least ${len(race.runs) * VERDICT_COST:.2f}" in race.spending()
