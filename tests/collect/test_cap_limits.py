"""The cap with no max_tokens: it chooses each call's limit."""

import random
import threading

import pytest

import reasonlab as rl
from tests.standins.clock import HANG_S
from tests.standins.replies import Said, delta, sse
from tests.standins.server import HANG_UP, Response, json_response
from tests.standins.tools import Calls, results_in

pytestmark = pytest.mark.usefixtures("notices", "quick_waits")
PROMPTS = [f"q{number:02}" for number in range(30)]


def limit_of(request):
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return next((request.body[name] for name in names if name in request.body), 10**9)


def writing(tokens, request, answer="7", **fields):
    """A reply that would have this many tokens, and obeys the limit."""
    limit = limit_of(request)
    return Said(answer, answer_tokens=min(tokens, limit), truncated=tokens > limit, **fields).to(request)


def look_up(word: str) -> str:
    """Look a word up."""
    return word * 200


@pytest.mark.parametrize("seed", range(24))
def test_no_mix_of_prices_lengths_tools_and_judges_passes_the_cap(hosted, seed):
    rng, bills = random.Random(seed), []

    def model(name):
        price, longest = rl.Price(10 ** rng.uniform(-1, 1.3), 10 ** rng.uniform(0, 2.1)), 10 ** rng.uniform(2, 5.3)

        def respond(request):
            dice = random.Random(f"{seed} {name} {request.number}")
            if "tools" in request.body and not results_in(request):
                bills.append(price.cost(20, 12))
                return Calls([("look_up", {"word": "a"})]).to(request)
            tokens = int(longest * dice.random() ** 3) + 1
            prompt_tokens = len(str(request.body.get("messages") or request.body["input"])) // 3
            bills.append(price.cost(prompt_tokens, min(tokens, limit_of(request))))
            if dice.random() < 0.05:
                return Response([delta(content="a"), HANG_UP])
            return writing(tokens, request, "VERDICT: CORRECT", input_tokens=prompt_tokens, pause=dice.random() / 1000)

        return hosted(respond, name=name, api=rng.choice(["chat", "responses", "messages"]), price=price)[1]

    cap = 10 ** rng.uniform(-1.2, 1)
    options = {"concurrency": rng.choice([1, 3, 32]), "repeats": rng.choice([1, 2])}
    options |= {"tools": [look_up]} if seed % 2 else {}
    options |= {"grader": rl.graders.judge(model("judge"), max_tokens=300)} if seed % 3 == 0 else {}
    rl.sweep(PROMPTS[:8], [model("a"), model("b")], max_cost=cap, **options)
    assert sum(bills) <= cap
    assert bills or cap < 0.5


def test_a_small_cap_buys_a_small_job_of_uneven_replies(hosted):
    _, model = hosted(lambda request: writing(3000 if request.number == 5 else 20, request))
    runs = rl.sweep(PROMPTS, model, max_cost=0.05)
    assert set(runs.status) == {"ok"}
    assert runs.cost_usd.sum() > 0.04


def test_a_large_cap_cuts_nothing_and_calls_go_side_by_side(hosted):
    together = threading.Barrier(2, timeout=HANG_S)

    def respond(request):
        if request.number < 2:
            together.wait()
        return writing(100_000 if request.number == 20 else 20, request)

    runs = rl.sweep(PROMPTS, hosted(respond)[1], max_cost=100)
    assert (set(runs.status), set(runs.attempts)) == ({"ok"}, {1})


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_reply_that_the_cap_cut_off_is_skipped_and_is_made_by_a_larger_cap(hosted, api):
    server, model = hosted(lambda request: writing(9000 if request.prompt == "q02" else 20, request), api=api)
    options = {"expected": "7", "store": "runs.db"}
    runs = rl.sweep(PROMPTS[:3], model, "low", max_cost=0.05, **options)
    for table in (runs, rl.load("runs.db")):
        assert list(table.status) == ["ok", "ok", "skipped"]
        assert list(table.cut_by_cap.fillna(False)) == [False, False, True]
        assert table.score.isna()[2]
        assert 0.04 < table.cost_usd.sum() <= 0.05

    rl.sweep(PROMPTS[:3], model, "low", max_cost=0.04, **options)
    rl.sweep(PROMPTS[:3], model, "low", max_cost=0.08, **options)
    assert len(server.requests) == 3  # it might well be cut off again
    again = rl.sweep(PROMPTS[:3], model, "low", max_cost=1, **options)
    assert list(again.score) == [1, 1, 1]
    assert again.retry_cost_usd[2] == runs.cost_usd[2]
    assert "cut_by_cap" not in again


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_a_saved_table_remembers_what_the_cap_cut(hosted, suffix):
    _, model = hosted(lambda request: writing(9000 if request.prompt == "q01" else 20, request))
    rl.save(rl.sweep(PROMPTS[:2], model, "low", max_cost=0.05), f"runs.{suffix}")
    assert list(rl.load(f"runs.{suffix}").cut_by_cap.fillna(False)) == [False, True]


def test_a_reply_that_met_another_limit_than_the_caps_is_truncated(hosted):
    _, model = hosted(Said(answer_tokens=500, truncated=True).to)
    assert rl.sweep("q", model, "low", max_cost=1).status[0] == "truncated"
    _, model = hosted(lambda request: writing(10**6, request), api="messages")
    assert rl.sweep("q", model, "low", max_cost=1).status[0] == "truncated"


def test_runs_made_under_a_cap_are_the_same_runs_without_it(hosted):
    server, model = hosted()
    for max_cost in (0.05, 5, None):
        runs = rl.sweep("q", model, max_cost=max_cost, store="runs.db")
    assert len(server.requests) == 2
    assert set(runs.variant) == {""}


@pytest.mark.parametrize(
    "words",
    [
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "This model's maximum context length is 8,192 tokens. However, you requested {limit} tokens.",
        "max_tokens is too large.",
    ],
)
def test_a_limit_above_the_models_maximum_is_lowered(hosted, words):
    def respond(request):
        if limit_of(request) > 8192:
            return json_response({"error": {"message": words.format(limit=limit_of(request))}}, 400)
        return writing(7000, request)

    server, model = hosted(respond)
    assert set(rl.sweep(PROMPTS[:5], model, "low", max_cost=100, concurrency=1).status) == {"ok"}
    assert len(server.requests) <= 9


def test_a_limit_stays_above_a_thinking_budget_where_it_must(built_in):
    server = built_in("anthropic")
    model = rl.Model("claude-haiku-4-5", "anthropic", efforts={"low": 4000}, price=rl.Price(0, 10))
    assert rl.sweep("q", model, max_cost=0.039).status[0] == "skipped"
    assert rl.sweep("q", model, max_cost=0.05).status[0] == "ok"
    assert 4000 < limit_of(server.requests[0]) <= 5000


def test_a_free_model_is_sent_no_limit(hosted):
    server, model = hosted(price=rl.Price(0, 0))
    rl.sweep("q", model, "low", max_cost=0)
    assert "max_tokens" not in server.bodies[0]


def test_tokens_are_capped_in_the_same_way(hosted):
    _, model = hosted(lambda request: writing(3000, request), price=None)
    runs = rl.sweep(PROMPTS, model, "low", max_total_tokens=10_000)
    assert list(runs.status[:4]) == ["ok", "ok", "ok", "skipped"]
    assert runs.input_tokens.sum() + runs.output_tokens.sum() <= 10_000


@pytest.mark.parametrize(("tokens", "score"), [(3000, 0), (10**6, None)])
def test_a_judge_that_is_cut_off_is_asked_once_more_with_room(hosted, tokens, score):
    def respond(request):
        return writing(tokens, request, "VERDICT: INCORRECT" if tokens <= limit_of(request) else "")

    (_, model), (server, judge) = hosted(), hosted(respond, name="judge")
    for _ in range(2):
        runs = rl.sweep("q", model, "low", grader=rl.graders.judge(judge), store="runs.db")
        assert runs.score.isna()[0] if score is None else runs.score[0] == score
        assert runs.judge_cost_usd[0] == pytest.approx((40 + 10 * (2048 + min(tokens, 16384))) / 1e6)
    assert list(map(limit_of, server.requests)) == [2048, 16384]


def test_short_of_money_one_run_with_steps_finishes_and_not_all_of_them_nearly(hosted):
    def four_asks(task, ask):
        return [ask(f"step {number}") for number in range(4)][-1]

    _, model = hosted(lambda request: writing(1000, request), price=rl.Price(0, 10))
    runs = rl.sweep("q", model, solver=four_asks, max_cost=0.06)
    assert sorted(runs.status) == ["ok", "skipped"]


def test_a_reply_that_was_cut_while_money_is_left_is_asked_for_again_with_all_of_it(hosted, notices):
    server, model = hosted(lambda request: writing(40_000 if request.prompt == "q09" else 20, request))
    runs = rl.sweep(PROMPTS, model, "low", max_cost=1)
    assert set(runs.status) == {"ok"}
    assert (len(server.requests), runs.attempts[9]) == (31, 2)
    assert 0 < runs.retry_cost_usd[9] < 0.15
    assert not notices()


def test_a_few_long_prompts_get_all_the_money_at_once(hosted):
    server, model = hosted(lambda request: writing(90_000, request))
    assert rl.sweep("q", model, "low", max_cost=1).status[0] == "ok"
    assert len(server.requests) == 1


def test_a_small_cap_buys_a_small_job_with_a_judge(hosted):
    (_, model), (_, judge) = hosted(), hosted(Said("VERDICT: CORRECT").to, name="judge", price=rl.Price(1, 25))
    assert list(rl.sweep(["a", "b"], model, repeats=2, grader=rl.graders.judge(judge), max_cost=0.03).score) == [1] * 8


def test_a_cap_that_starts_nothing_names_one_that_would(hosted, notices):
    rl.sweep("q", hosted()[1], max_tokens=10_000, max_cost=0.05)
    assert "To start, max_cost must be at least 0.21." in notices()


def test_an_error_event_does_not_use_up_a_small_cap(hosted, clock):
    overloaded = Response([sse({"error": {"type": "overloaded_error", "message": "Overloaded"}})])
    _, model = hosted(lambda request: writing(20, request) if request.number else overloaded)
    assert set(rl.sweep(PROMPTS, model, "low", max_cost=0.05).status) == {"ok"}


def test_stored_runs_whose_requests_have_changed_are_admitted_like_new_ones(hosted):
    wording = ["first"]

    def four_asks(task, ask):
        return [ask(f"{wording[0]} {task['prompt']} {number}") for number in range(4)][-1]

    _, model = hosted(lambda request: writing(1000, request), price=rl.Price(0, 10))
    options = {"solver": four_asks, "max_tokens": 1000, "store": "runs.db"}
    rl.sweep(PROMPTS[:10], model, "low", **options)
    wording[0] = "second"
    assert (rl.sweep(PROMPTS[:10], model, "low", max_cost=0.21, **options).status == "ok").sum() == 5


@pytest.mark.parametrize("long_prompt_tokens", [6000, 20_000])
def test_one_long_prompt_lowers_no_other_prompts_limit(hosted, long_prompt_tokens):
    def respond(request):
        prompt = len(request.prompt) // 3
        if prompt + limit_of(request) > 8192:
            words = f"This model's maximum context length is 8192 tokens. You requested {prompt + limit_of(request)}."
            return json_response({"error": {"message": words}}, 400)
        return writing(20 if prompt > 100 else 7000, request)

    runs = rl.sweep(["abc" * long_prompt_tokens, "a", "b"], hosted(respond)[1], "low", max_cost=100, concurrency=1)
    assert list(runs.status) == ["ok" if long_prompt_tokens < 8192 else "error", "ok", "ok"]


def with_small_context(words, tokens, context=8192):
    def respond(request):
        prompt = len(request.prompt) // 3
        if "max_tokens" in request.body and prompt + limit_of(request) > context:
            return json_response({"error": {"message": words}}, 400)
        return writing(20 if prompt > 100 else tokens, request)

    return respond


@pytest.mark.parametrize(
    "words",
    [
        "Your input exceeds the context window of this model.",
        "Please reduce the length of the messages or completion.",
        "The prompt and max_tokens do not fit this model.",
        "`inputs` tokens + `max_new_tokens` must be <= 8192.",
    ],
)
def test_a_context_is_fitted_however_its_refusal_is_worded(hosted, words):
    server, model = hosted(with_small_context(words, 7000))
    runs = rl.sweep(["abc" * 20_000, "abc" * 6000, *PROMPTS], model, "low", max_cost=100, concurrency=1)
    assert list(runs.status) == ["error"] + ["ok"] * 31
    assert set(runs.attempts[3:]) == {1}
    assert all("max_tokens" in body for body in server.bodies)


def test_a_reply_that_a_guess_at_the_context_cut_off_is_not_a_wrong_answer(hosted):
    _, model = hosted(with_small_context("The context is full.", 9000, context=12_000))
    options = {"expected": "7", "store": "runs.db"}
    (run,) = rl.sweep("q", model, "low", max_cost=100, **options).itertuples()
    assert (run.status, run.cut_by_cap, run.retry_cost_usd) == ("skipped", True, 0)
    assert rl.sweep("q", model, "low", **options).score[0] == 1
