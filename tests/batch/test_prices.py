import json

import pandas as pd
import pytest

import reasonlab as rl
from tests.batch.conftest import number_in
from tests.standins.replies import Said, level_of

PRICE = rl.Price(0, 1000)


def longer_at_high(request):
    return Said(str(number_in(request.body)), answer_tokens=150 if level_of(request) == "high" else 100).to(request)


@pytest.mark.parametrize("price", [PRICE, None])
@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_the_first_call_does_not_raise_the_mean_cost(study, provider, price):
    runs = study(provider, price=price).sweep(3, ["low", "high"])
    summary = rl.summarize(runs)
    assert summary["cost_usd"].tolist() == pytest.approx([runs["cost_usd"].iloc[-1]] * 2)
    assert summary["latency_s"].isna().all()
    assert summary["note"].str.contains("at the batch price").all()
    assert not summary["note"].str.contains("not priced alike").any()
    projected = rl.project(runs, 1000)
    assert projected["price_basis"].tolist() == ["batch"] * 2
    assert projected["note"].str.contains("at the batch price").all()
    assert str(rl.recommend(runs)).count("at the batch price") == 1
    assert rl.scaling(runs)["note"].str.contains("at the batch price").all()


def test_a_few_earlier_live_runs_give_a_batched_setting_no_latency(study):
    study = study(price=PRICE)
    study.sweep(1, batch=False, store="runs.db")
    runs = study.sweep(4, store="runs.db")
    assert runs["latency_s"].notna().sum() == 1
    assert rl.summarize(runs)["latency_s"].isna().all()


def test_a_discount_does_not_make_a_setting_the_cheapest(study):
    study = study(respond=longer_at_high, price=PRICE)
    runs = pd.concat([study.sweep(6, "low", batch=False), study.sweep(6, "high")])
    assert runs["cost_usd"].iloc[-1] < runs["cost_usd"].iloc[0]
    projected = rl.project(runs, 1000)
    assert (projected["cost_usd"].tolist(), set(projected["price_basis"])) == (pytest.approx([100, 150]), {"live"})
    assert (pick := rl.recommend(runs)).setting.effort == "low"
    assert "at the live price" in str(pick)


def test_a_check_does_not_take_the_discount_for_a_change_of_cost(study):
    study = study(price=PRICE)
    assert rl.check(study.sweep(100), study.sweep(100, batch=False)).passed


@pytest.mark.parametrize("prices", [None, {"openai/gpt-5.2": rl.Price(2, 8)}])
def test_a_new_price_keeps_the_discount(study, prices):
    costs = rl.reprice(study(price=PRICE).sweep(3), prices)["cost_usd"]
    assert costs[0] < 0.01
    assert costs[1:].tolist() == pytest.approx([costs[0] / 2] * 2)


def test_a_race_and_the_playground_refuse_a_batch(study):
    study = study()
    with pytest.raises(rl.InputError, match="tune cannot use batch"):
        rl.tune(["Echo 1", "Echo 2"], study.model, expected=["1", "2"], batch=True)
    with pytest.raises(rl.InputError, match="may take a day"):
        rl.Playground(study.model, batch=True)


@pytest.mark.parametrize(("batch", "usd"), [(True, 0.75), (False, 1.5)])
def test_an_estimate_is_at_the_planned_price_and_waits_for_no_batch(study, batch, usd):
    study, prompts = study(price=PRICE), [f"Echo {each}" for each in range(20)]
    quote = rl.estimate(prompts, study.model, "low", batch=batch, store="runs.db", progress=False)
    assert (quote.calls, quote.cost_usd, quote.pilot_cost_usd) == pytest.approx((15, usd, 0.5))
    assert str(quote).count("at the batch price") == batch
    assert not study.batches.log


@pytest.mark.parametrize(("batch", "per_call"), [(True, 0.5), (False, 1)])
def test_an_estimate_from_batched_runs(study, batch, per_call):
    study = study()
    runs = study.sweep(4)
    quote = rl.estimate([f"Echo {each}" for each in range(10)], study.model, "low", batch=batch, runs=runs)
    assert quote.cost_usd == pytest.approx(10 * per_call * runs["cost_usd"][0])


@pytest.mark.parametrize("price", [None, rl.Price(1.75, 14)])
def test_a_replay_in_a_batch_shows_no_saving_over_a_live_log(study, tmp_path, price):
    study, usage = study(price=price), {"prompt_tokens": 20, "completion_tokens": 100}
    with (tmp_path / "log.jsonl").open("w") as file:
        for number in range(8):
            request = {"model": "gpt-5.2", "messages": [{"role": "user", "content": f"Echo {number}"}]}
            choice = {"message": {"role": "assistant", "content": str(number)}, "finish_reason": "stop"}
            response = {"id": f"c{number}", "model": "gpt-5.2", "choices": [choice], "usage": usage}
            print(json.dumps({"request": request | {"reasoning_effort": "high"}, "response": response}), file=file)
    log, options = rl.read_traffic("log.jsonl"), {"models": study.model, "efforts": "low", "progress": False}
    quotes = [rl.estimate(log, pilot=0, batch=batch, **options).cost_usd for batch in (True, False)]
    assert quotes[0] == pytest.approx(quotes[1] / 2)
    projected = rl.project(rl.replay(log, batch=True, **options), 1000)
    assert len(study.batches.ran) >= 7
    assert projected["cost_usd"].tolist() == pytest.approx([1.435] * 2)
    assert set(projected["price_basis"]) == {"live"}
    assert not projected["note"].str.contains("not priced alike").any()


def test_grade_sends_a_judge_in_a_batch(study):
    study = study(respond=Said("VERDICT: CORRECT").to)
    runs = pd.DataFrame({"task": list("abcd"), "prompt": "Why?", "answer": list("wxyz")})
    assert rl.grade(runs, rl.graders.judge("openai/gpt-5-mini"), batch=True)["score"].sum() == 4
    assert (len(study.server.requests), len(study.batches.ran)) == (1, 3)


@pytest.mark.parametrize(
    ("ask", "verdict", "calls"),
    [
        (lambda runs, judge: rl.prefer(runs, ("m", "low"), ("m", "high"), judge, batch=True).win_rate, "TIE", 8),
        (lambda runs, judge: rl.agreement(runs, judge, batch=True)["agreement"][0] / 2, "CORRECT", 4),
    ],
    ids=["prefer", "agreement"],
)
def test_a_comparison_sends_its_judge_in_a_batch_and_again_only_what_expired(study, ask, verdict, calls):
    study, judge = study(respond=Said(f"VERDICT: {verdict}").to), rl.graders.judge("openai/gpt-5-mini")
    runs = pd.DataFrame({"task": list("abcd") * 2, "prompt": "Why?", "answer": list("stuvwxyz"), "model": "m"})
    runs["effort"], fates = ["low"] * 4 + ["high"] * 4, iter(["expired"])
    study.batches.fate = lambda body: next(fates, None)
    assert [ask(runs, judge), ask(runs, judge)] == [0.5, 0.5]
    assert (len(study.server.requests), [len(job.lines) for job in study.batches.jobs]) == (1, [calls - 1, 1])


def test_thinking_budgets_in_a_batch_under_a_cap(study):
    study = study("anthropic")
    study.model = "anthropic/claude-haiku-4-5"
    runs = study.sweep(4, ["low", "medium"], repeats=2, max_cost=0.2)
    assert (runs["score"].sum(), len(study.server.requests)) == (16, 2)
    assert all(body["thinking"]["budget_tokens"] < body["max_tokens"] for body in study.batches.ran)
    assert rl.summarize(runs)["cost_usd"].tolist() == pytest.approx([runs["cost_usd"].iloc[-1]] * 2)
