import random
import re

import pytest

import reasonlab as rl
from tests.standins.replies import Said, delta, sse
from tests.standins.server import HANG_UP, Response, json_response

pytestmark = pytest.mark.usefixtures("notices", "quick_waits")
PROMPTS = [f"q{number:02}" for number in range(60)]
# At max_tokens=1000: the output, and an allowance of about 100 tokens for the input.
RESERVATION = (1000 * 10 + 110) / 1e6


def spending(seed, bill, failures=0.0):
    """Replies of random length up to the limit. `bill` gets what each really cost."""
    rng = random.Random(seed)

    def respond(request):
        tokens = rng.randint(100, 1000)
        bill.append((20 + 10 * tokens) / 1e6)
        if rng.random() < failures:
            return Response([delta(content="a"), HANG_UP])
        return Said("VERDICT: CORRECT", answer_tokens=tokens, counts_reasoning=False, pause=rng.random() / 500).to(
            request
        )

    return respond


@pytest.mark.parametrize("concurrency", [1, 5, 64])
def test_spend_stays_under_the_cap_stops_near_it_and_tasks_stay_whole(hosted, notices, concurrency):
    bill = []
    models = [hosted(spending(name, bill), name=name)[1] for name in ("a", "b")]
    runs = rl.sweep(PROMPTS, models, repeats=2, max_tokens=1000, max_cost=0.4, concurrency=concurrency)
    assert 0.4 - 8 * RESERVATION <= sum(bill) <= 0.4
    assert runs.cost_usd.sum() == pytest.approx(sum(bill))
    assert set(runs.groupby("task").status.nunique()) == {1}
    assert "spend cap was reached" in notices()


@pytest.mark.parametrize("seed", range(4))
def test_failed_attempts_and_the_judge_count(hosted, seed):
    bill = []
    _, model = hosted(spending(seed, bill, failures=0.3))
    _, judge = hosted(spending(seed + 9, bill, failures=0.3), name="judge")
    grader = rl.graders.judge(judge, max_tokens=1000)
    runs = rl.sweep(PROMPTS, model, max_tokens=1000, max_cost=0.3, concurrency=16, grader=grader)
    assert 0.1 < sum(bill) <= 0.3
    assert runs.score.sum() >= 4


def test_an_attempt_cut_off_with_no_usage_counts_at_its_reservation(hosted):
    server, model = hosted(lambda _: Response([delta(content="a"), HANG_UP]))
    runs = rl.sweep("q", model, "low", max_tokens=1000, max_cost=3.5 * RESERVATION, retries=50)
    assert len(server.requests) == 3
    assert "no room to try again" in runs.error[0]


def test_a_call_that_was_turned_away_costs_nothing(hosted):
    _, model = hosted(lambda request: Said().to(request) if request.number > 3 else json_response({}, 503))
    assert rl.sweep("q", model, "low", max_tokens=1000, max_cost=RESERVATION).status[0] == "ok"


def test_where_no_limit_bounds_reasoning_a_small_cap_is_refused_with_one_that_would_do(shannon):
    model = rl.Model("Kimi-K3-3BIT-REAP", "shannon", price=rl.Price(0, 10))
    with pytest.raises(rl.InputError, match="No token limit bounds the reasoning") as refusal:
        rl.sweep(PROMPTS, model, ["low", "high"], max_tokens=20, max_cost=1)
    assert not shannon.requests
    enough = float(re.search(r"max_cost must be at least ([\d.]+\d)", str(refusal.value))[1])
    assert enough < 1.01 * 262_144 * 10 / 1e6  # one call's worst case, since they can take turns
    assert list(rl.sweep("q", model, ["low", "high"], max_cost=enough).status) == ["ok", "ok"]


def test_a_server_that_ignores_the_limit_gets_no_more_calls(hosted):
    server, model = hosted(lambda request: Said(answer_tokens=10**6 if request.number else 1).to(request))
    rl.sweep(PROMPTS, model, "low", max_cost=0.01, concurrency=2)
    assert len(server.requests) <= 3


def test_an_unpriced_model_is_refused_but_can_be_capped_by_tokens(hosted):
    server, model = hosted(spending(0, []), price=None)
    with pytest.raises(rl.InputError, match=r"Price.*max_total_tokens"):
        rl.sweep(PROMPTS, model, max_cost=1)
    assert not server.requests
    runs = rl.sweep(PROMPTS, model, max_tokens=1000, max_total_tokens=10_000)
    assert 7500 < runs.input_tokens.sum() + runs.output_tokens.sum() <= 10_000


def test_a_model_on_your_own_machine_needs_no_price(built_in):
    built_in("ollama")
    assert set(rl.sweep("q", "ollama/gpt-oss:20b", max_cost=0).status) == {"ok"}


def test_the_cap_is_on_new_spend(hosted):
    _, model = hosted(Said(answer_tokens=1000).to)
    options = {"max_tokens": 1000, "max_cost": 4.1 * RESERVATION, "store": "runs.db"}
    assert [(rl.sweep(PROMPTS, model, **options).status == "ok").sum() for _ in range(3)] == [4, 8, 12]


def test_one_prompt_is_capped_by_whole_repeats(hosted):
    _, model = hosted(Said(answer_tokens=1000).to)
    runs = rl.sweep("q", model, repeats=50, max_tokens=1000, max_cost=7 * RESERVATION)
    assert list(runs["repeat"][runs.status == "ok"]) == [0, 0, 1, 1, 2, 2]


def test_resuming_with_one_provider_far_ahead_does_not_hang(hosted):
    ahead, also_ahead, behind = (hosted(name=name)[1] for name in "abc")
    rl.sweep(PROMPTS[:30], [ahead, also_ahead], "low", store="runs.db")
    runs = rl.sweep(PROMPTS[:35], [ahead, also_ahead, behind], "low", store="runs.db", max_cost=1)
    assert set(runs.status) == {"ok"}


def test_judging_stored_runs_does_not_hang_when_a_verdict_turns_out_dear(hosted):
    _, model = hosted()
    _, judge = hosted(lambda r: Said("VERDICT: CORRECT", answer_tokens=1500 if r.number == 14 else 100).to(r), name="j")
    options = {"repeats": 6, "store": "runs.db", "concurrency": 1}
    rl.sweep(PROMPTS[:4], model, **options)
    runs = rl.sweep(PROMPTS[:4], model, grader=rl.graders.judge(judge, max_tokens=None), max_cost=0.06, **options)
    assert runs.score.sum() >= 15
    assert runs.judge_cost_usd.sum() <= 0.06


@pytest.mark.parametrize(
    "response",
    [
        json_response({}, 504),
        Response([sse({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 0}}), sse({"error": "x"})]),
    ],
)
def test_a_failure_that_may_have_been_billed_counts_at_its_reservation(hosted, response):
    server, model = hosted(lambda _: response)
    rl.sweep(PROMPTS, model, "low", max_tokens=1000, max_cost=2.5 * RESERVATION)
    assert len(server.requests) == 2


def test_what_stands_at_a_url_is_reserved_at_its_largest(hosted):
    server, model = hosted(Said(input_tokens=48_000).to)
    prompts = [[{"role": "user", "content": [{"type": "image_url", "image_url": {"url": each}}]}] for each in PROMPTS]
    assert 0.14 < rl.sweep(prompts, model, "low", max_tokens=20, max_cost=0.2).cost_usd.sum() <= 0.2
    server.requests.clear()
    upload = [[{"role": "user", "content": [{"type": "file", "file": {"file_id": "file-1"}}]}]]
    with pytest.raises(rl.InputError, match=r"not known.*max_cost must be at least 2\.01"):
        rl.sweep(upload, model, "low", max_tokens=20, max_cost=1)
    assert not server.requests


def test_the_cap_counts_a_reported_charge_that_is_above_the_users_price(hosted, notices):
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "cost": 0.05}
    reply = {"choices": [{"message": {"content": "7"}, "finish_reason": "stop"}], "usage": usage}
    server, model = hosted(lambda _: json_response(reply))
    rl.sweep([f"q{number}" for number in range(20)], model, "low", max_tokens=100, max_cost=0.1, concurrency=1)
    assert len(server.requests) <= 3
    assert "which is more than the rows show" in notices()
