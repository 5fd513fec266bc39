import pytest

import reasonlab as rl
from tests.replaying.logs import two_routes
from tests.standins.replies import Said


def test_the_five_steps_from_a_log_to_a_policy(built_in, notices):
    log = two_routes(12)
    logged_answer = log["answer"].iloc[0]
    built_in("openai").respond = lambda request: Said.at("low", answer=logged_answer).to(request)
    runs = rl.replay(log, efforts="low", calls_per_month={"claims": 1_200, "tags": 12_000})
    plan = rl.policy(rl.review(runs, lambda answer, task: True), by="route", error_cost=0.50)
    a_call = rl.bill(log, by="route").set_index("route").eval("cost_usd / calls")
    assert plan.bill + plan.bill_saving == pytest.approx(1_200 * a_call["claims"] + 12_000 * a_call["tags"])
    assert repr(plan).startswith("Move every route to")
    assert [each.effort for each in plan.settings.values()] == ["low", "low"]
