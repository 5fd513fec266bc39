import json
import re

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.analysis.stats.posterior import Posterior
from reasonlab.display.wording import dollars
from reasonlab.runs.transcript import STEP_FIELDS
from reasonlab.widgets import Explorer
from reasonlab.widgets.explorer import reader
from reasonlab.widgets.explorer.replay import replayed
from tests.analysis.tables import setting, table
from tests.replaying.logs import call, log_of
from tests.widgets.driving import control, having, markup, text, wait_for

SLIDER, EXACT = "Cost of a wrong answer", "A wrong answer costs $"


def two_levels(wrong=6, **columns):
    """With 6 wrong, high pays above $0.15."""
    low = setting("low", score=[0] * wrong + [1] * (30 - wrong), cost_usd=0.01, answer="7", **columns)
    return table(low, setting("high", score=[1] * 30, cost_usd=0.04, answer="8", **columns))


@pytest.fixture
def workloads():
    return table(two_levels(15, part="hard"), two_levels(0, part="easy"))  # each numbers its tasks from 0


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    told = [{"role": "system", "content": "Sort the mail."}]
    calls = [call(n, "tags", messages=[*told, {"role": "user", "content": f"letter {n}"}]) for n in range(6)]
    calls += [call(n, "claims") for n in range(3)]
    return log_of(calls, days=3).assign(effort=lambda log: log["effort"].where(log["route"] == "claims"))


def test_a_drag_moves_the_pick_the_ring_and_the_bill_with_no_new_plot_or_posterior(monkeypatch):
    runs = two_levels()
    wanted = {cost: rl.recommend(runs, error_cost=cost, calls=1000).sentences()[0] for cost in (0.1, 0.2)}
    explorer = Explorer(runs, error_cost=0.1, calls=1000)
    monkeypatch.setattr(Posterior, "of", None)
    plot, rings = having(explorer, "rl-drawing")[0].value, []
    for cost, starred in ((0.1, "★ low 80% $10.00 $20.00 $30.00"), (0.2, "★ high 100% $40.00 $0 $40.00")):
        control(explorer, SLIDER).value = cost
        assert text(explorer, "rl-advice").startswith(wanted[cost])
        assert starred in text(explorer, "rl-bill")
        assert control(explorer, EXACT).value == cost
        rings += re.findall(r'data-part="recommended" (cx="[\d.]+" cy="[\d.]+")', markup(explorer))
    assert having(explorer, "rl-drawing")[0].value is plot
    places = [[float(each) for each in re.findall(r"[\d.]+", ring)] for ring in rings]
    points = [[float(x), float(y)] for x, y in re.findall(r'<circle cx="([\d.]+)" cy="([\d.]+)"', plot)]
    assert places == [pytest.approx(point, abs=0.1) for point in points]
    assert text(explorer, "rl-ranges") == "low under $0.15 high above $0.15"
    monkeypatch.undo()
    saved = explorer._repr_mimebundle_()
    assert "if a wrong answer costs $0.20: high" in saved["text/html"]
    assert "Use m at high" in saved["text/plain"]


def test_a_guess_is_called_one_and_a_typed_cost_is_kept_exactly(drawn):
    explorer = Explorer(two_levels())
    assert text(explorer, "rl-advice").startswith("Suppose a wrong answer costs $0.30. Use m at high")
    assert 10 ** control(explorer, SLIDER).min < 0.15 < 10 ** control(explorer, SLIDER).max < 10
    control(explorer, EXACT).value = 1234.5
    control(explorer, SLIDER).value = 10**3.09  # as the page sends it back
    assert control(explorer, EXACT).value == 1234.5
    assert text(explorer, "rl-advice").startswith("Use m at high")
    control(explorer, EXACT).value = 0
    assert text(explorer, "rl-advice").startswith("Use m at low")


def test_the_control_that_was_last_used_chooses_the_rule(drawn):
    explorer = Explorer(two_levels(), error_cost=1)
    control(explorer, "Margin").value = 25
    assert (control(explorer, "Pick by").value, drawn[-1][2]["margin"]) == ("margin", 0.25)
    assert "★ low" in text(explorer, "rl-bill")
    control(explorer, SLIDER).value = 0.5
    assert "★ high" in text(explorer, "rl-bill")


@pytest.mark.parametrize("lacking", ["score", "cost_usd"])
def test_without_scores_or_prices_there_is_no_slider(drawn, lacking):
    explorer = Explorer(two_levels(latency_s=1.0).drop(columns=lacking), error_cost=1)
    assert not having(explorer, "rl-error-cost")
    assert "break_even" not in [name for _, name in control(explorer, "Plot").options]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"error_cost": -1}, "negative"),
        ({"calls": 0}, "above 0"),
        ({"error_cost": {"hard": 1}}, "give `by`"),
        ({"by": "parts"}, "no column 'parts'"),
        ({"by": "part", "calls": {"hard": 1, "eazy": 2}}, "no part of these runs"),
        ({"by": "part", "error_cost": {"hard": 1}}, "no value for the part 'easy'"),
    ],
)
def test_bad_amounts_are_refused(workloads, options, cause):
    with pytest.raises(rl.InputError, match=cause):
        Explorer(workloads, **options)


def test_the_overview_is_the_policy_and_each_group_keeps_its_own_amounts(workloads, drawn):
    def assert_overview(**amounts):
        plan = rl.policy(workloads, by="part", **amounts)
        assert all(" ".join(row) in text(explorer, "rl-plan") for row in plan.cells())
        assert f"{dollars(plan.bill)} a month" in text(explorer, "rl-bill")

    explorer = Explorer(workloads, by="part", error_cost={"hard": 1, "easy": 2}, calls={"hard": 100, "easy": 300})
    assert_overview(error_cost={"hard": 1, "easy": 2}, calls={"hard": 100, "easy": 300})
    control(explorer, "Part").label = "hard"
    assert text(explorer, "rl-advice").startswith("Use m at high: $4.00 a month")
    control(explorer, EXACT).value, control(explorer, "Calls a month").value = 0.01, 700
    assert text(explorer, "rl-advice").startswith("Use m at low: $10.50 a month")
    control(explorer, "Part").index = 0
    assert_overview(error_cost={"hard": 0.01, "easy": 2}, calls={"hard": 700, "easy": 300})
    control(explorer, EXACT).value *= 100
    control(explorer, "Calls a month").value = 2000
    assert_overview(error_cost={"hard": 1, "easy": 200}, calls={"hard": 1400, "easy": 600})


def test_a_log_opens_on_its_bill_by_route_and_shows_whole_requests(log):
    explorer, bills = Explorer(log), rl.bill(log, by="route").set_index("route")["cost_usd"]
    assert text(explorer, "rl-advice").startswith(f"The bill for 9 calls is {dollars(bills.sum())}")
    assert "the effort of 6 calls" in text(explorer, "rl-advice")
    assert 'aria-label="Where the money goes' in markup(explorer)
    assert control(explorer, "Calls a month").value == 90
    control(explorer, "Route").label = "tags"
    assert control(explorer, "Calls a month").value == 60
    assert f"{dollars(10 * bills['tags'])} a month" in text(explorer, "rl-bill")
    assert text(explorer, "rl-question") == "System Sort the mail. User letter 0"
    assert text(explorer, "rl-card").startswith("unknown effort (logged)")


def test_a_log_with_no_dates_claims_no_month_until_given_one(log, drawn):
    explorer = Explorer(log.drop(columns="started_at"))
    assert f"{dollars(log['cost_usd'].sum())} over the log" in text(explorer, "rl-bill")
    control(explorer, "Calls over the log").value = 900
    assert f"{dollars(100 * log['cost_usd'].sum())} a month" in text(explorer, "rl-bill")


def test_a_share_of_reasoning_that_the_log_lacks_is_called_unknown(log, drawn):
    assert text(Explorer(log.assign(reasoning_tokens=None)), "rl-bill").count("unknown $") == 2


def test_a_logs_bill_counts_only_the_calls_that_it_sums(log, drawn):
    costs = log["cost_usd"].where(log["route"] == "claims")
    advice = text(Explorer(log.assign(cost_usd=costs)), "rl-advice")
    assert advice.startswith(f"The bill for 3 calls is {dollars(costs.sum())}")
    assert "leaves out 6 calls" in advice


def test_the_calls_with_no_route_are_named_as_in_the_list_of_routes(log, drawn):
    explorer = Explorer(log.assign(route=log["route"].where(log["route"] == "claims")))
    assert "The largest route is (none), with 67%." in text(explorer, "rl-advice")


def test_a_long_list_keeps_the_costliest_calls_and_finds_the_rest(log, drawn, monkeypatch):
    monkeypatch.setattr(reader, "MOST_TASKS", 2)
    explorer = Explorer(log.assign(cost_usd=range(9)))
    assert [task for _, task in control(explorer, "Task").options] == log["task"].tolist()[:-3:-1]
    control(explorer, "Find").value = "LETTER 1"
    assert text(explorer, "rl-question").endswith("letter 1")


def test_a_replay_uses_its_own_volumes_and_sets_the_logged_answer_beside_the_others(log, drawn):
    logged = log.assign(replay_role="logged", monthly_calls=[100.0] * 6 + [10.0] * 3)
    tool_call = json.dumps({"name": "file_under", "arguments": {"box": 2}})
    again = logged.assign(run_id=pd.NA, cost_usd=log["cost_usd"] / 2, output_tokens=log["output_tokens"] // 2)
    low = again.assign(replay_role="replay", variant="", effort="low", answer=tool_call)
    runs = pd.concat([logged, low, again[:1].assign(replay_role="control", variant="control", effort="auto")])
    explorer = Explorer(runs)
    assert "review or Reviewer" in text(explorer, "rl-advice")
    cards = [text(card) for card in having(explorer, "rl-card")]
    assert [card.split()[0] for card in cards] == ["unknown", "low", "auto"]
    assert "file_under(box=2)" in cards[1]

    explorer, plan = (
        Explorer(runs.assign(score=1), error_cost=1),
        rl.policy(runs.assign(score=1), "route", error_cost=1),
    )
    assert text(explorer, "rl-advice").startswith(plan.sentences()[0])
    control(explorer, "Route").label = "claims"
    assert control(explorer, "Calls a month").value == 30


@pytest.mark.parametrize(
    ("seconds", "state", "seen", "unseen"),
    [(1, "thinking", "ab", "abcd"), (3, "running a tool", "look", "found it"), (8, "answering", "found it", "xy")],
)
def test_an_agent_is_replayed_at_the_times_of_its_steps(seconds, state, seen, unseen):
    blank = dict.fromkeys(STEP_FIELDS) | {"effort": "low", "prompt": None, "status": "ok", "tool_calls": []}
    calls = [{"name": "look", "arguments": "{}", "result": "found it", "is_error": False, "seconds": 4}]
    steps = [
        blank | {"step": 1, "reasoning": "abcd", "latency_s": 2, "tool_calls": calls},
        blank | {"step": 2, "answer": "xy", "latency_s": 4},
    ]
    shown = replayed({"transcript": json.dumps(steps), "latency_s": 10}, 0, seconds)
    assert (shown.state, seen in shown.steps, unseen in shown.steps) == (f"replay · {state}", True, False)


def test_a_replay_goes_on_at_another_speed(drawn):
    explorer = Explorer(two_levels(latency_s=1e6))
    control(explorer, "Replay").click()
    control(explorer, "at").value = 16
    wait_for(lambda: "Replay, 16× faster" in text(explorer))
    control(explorer, "Stop replay").click()


def test_a_requests_tools_are_not_shown_as_a_message(drawn):
    runs = rl.example("helpdesk").query("route == 'orders'")
    messages, terms = text(Explorer(runs), "rl-question").split("Tools and schema")
    assert messages.count("System") == 1
    assert ("Find a parcel" in messages, "Find a parcel" in terms) == (False, True)


@pytest.mark.parametrize("reviewed_by", ["agreement", "person"])
def test_an_answer_that_nobody_checked_says_so(drawn, reviewed_by):
    runs = rl.example("helpdesk").query("route == 'orders'").assign(reviewed_by=reviewed_by)
    assert ("unchecked" in text(Explorer(runs), "rl-cards")) == (reviewed_by == "agreement")
