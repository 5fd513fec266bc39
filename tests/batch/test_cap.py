import pytest

import reasonlab as rl
from tests.batch.conftest import number_in
from tests.batch.test_sending import judged
from tests.standins.replies import Said

PRICE = rl.Price(0, 1000)  # a tenth of a cent a token, and half of that in a batch


def limit_of(body):
    return body["max_output_tokens"]


def to_the_limit(request):
    return Said(str(number_in(request.body)), answer_tokens=limit_of(request.body) - 1).to(request)


def most_billed(study):
    lines = [body for job in study.batches.jobs for *_, body in job.lines]
    return (sum(map(limit_of, study.server.bodies)) + sum(map(limit_of, lines)) / 2) / 1000


def test_the_worst_case_is_reserved_for_whole_tasks(study):
    study = study(respond=to_the_limit, price=PRICE)
    runs = study.sweep(20, ["low", "high"], max_tokens=1000, max_cost=7.5)
    assert most_billed(study) == 7
    assert runs["status"].tolist() == ["ok"] * 12 + ["skipped"] * 28
    assert runs["error"][12:].str.contains("spend cap").all()


def test_a_cap_below_the_worst_case_goes_in_rounds(study, notices):
    study = study(price=PRICE)
    runs = study.sweep(30, max_tokens=1000, max_cost=6)
    assert runs["score"].sum() == 30
    assert [len(job.lines) for job in study.batches.jobs] == [11, 10, 8]
    assert "several rounds" in notices()


def test_a_small_cap_lowers_the_limit_so_that_rounds_stay_few(study):
    study = study(price=PRICE)
    assert study.sweep(30, max_cost=20)["score"].sum() == 30
    assert len(study.batches.jobs) == 1
    assert limit_of(study.batches.ran[0]) >= 400


def test_a_reply_that_the_cap_cut_off_is_asked_for_again(study):
    def respond(request):
        wanted = 3000 if number_in(request.body) == 5 else 100
        written = min(wanted, limit_of(request.body))
        return Said(str(number_in(request.body)), answer_tokens=written, truncated=written < wanted).to(request)

    runs = study(respond=respond, price=PRICE).sweep(30, max_cost=20)
    assert runs["score"].sum() == 30
    assert (runs["attempts"][5], runs["retry_cost_usd"][5]) == (2, pytest.approx(0.512))


def test_a_cap_too_small_to_start_says_what_would_do(study, notices):
    study = study(price=PRICE)
    assert study.sweep(max_tokens=1000, max_cost=0.5)["status"].eq("skipped").all()
    assert "must be at least 1.00" in notices()
    assert not (study.server.requests)
    assert not (study.batches.log)


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize("store", ["runs.db", None])
def test_work_that_is_resumed_stays_under_one_cap(study, store, batch):
    study, options = study(respond=to_the_limit, price=PRICE), {"max_tokens": 1000, "max_cost": 4.2, "store": store}
    study.stopped(5, **options)
    runs = study.sweep(20, **options, batch=batch)
    assert most_billed(study) == 4
    assert runs["score"].sum() == (7 if batch else 6)


def test_a_cap_in_tokens(study):
    runs = study(respond=to_the_limit).sweep(20, max_tokens=1000, max_total_tokens=5000)
    assert 3000 < (runs["input_tokens"] + runs["output_tokens"]).sum() <= 5000


def test_room_is_left_for_the_judge(study):
    study = study(respond=judged, price=PRICE)
    judge = rl.graders.judge(rl.Model("gpt-5-mini", "openai", price=PRICE), max_tokens=100)
    runs = study.sweep(40, max_tokens=200, max_cost=1.5, grader=judge)
    assert 10 < runs["score"].sum() == runs["status"].eq("ok").sum() < 40
    assert runs["cost_usd"].sum() + runs["judge_cost_usd"].sum() <= 1.5
