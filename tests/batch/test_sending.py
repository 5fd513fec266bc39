import itertools
import json
from dataclasses import replace

import pytest

import reasonlab as rl
from reasonlab.catalog.batches import batch_terms
from reasonlab.collect.progress import Progress, Waiting
from tests.batch.conftest import MODELS, echo, number_in
from tests.standins.batches import CUT, DROPPED, Reply, refusal
from tests.standins.replies import Said, level_of
from tests.standins.server import json_response

TIMINGS = ["first_token_s", "first_answer_s", "latency_s"]


@pytest.mark.parametrize("provider", MODELS)
def test_one_ordinary_call_for_each_setting_and_the_rest_in_one_batch(study, provider):
    study = study(provider)
    runs = study.sweep(5, ["low", "high"], repeats=2)
    assert (len(study.server.requests), [len(job.lines) for job in study.batches.jobs]) == (2, [18])
    assert runs["score"].tolist() == [1] * 20  # though the results came shuffled
    assert runs[TIMINGS].isna().all(axis=None)
    assert len(rl.summarize(runs)) == 2
    is_batched = runs["service_tier"].isin(["batch"])
    assert is_batched.sum() == 18
    assert runs["cost_usd"][is_batched].tolist() == pytest.approx([runs["cost_usd"][0] / 2] * 18)
    assert set(runs["cost_source"][is_batched]) == {"assumed" if provider == "azure" else "listed"}


def test_a_line_is_the_ordinary_request_without_its_stream(either):
    either.sweep(1, repeats=2, system="Be brief.", max_tokens=3000)
    ((_, path, body),) = either.batches.jobs[0].lines
    (ordinary,) = either.server.requests
    assert (path, body | {"stream": True}) == (ordinary.path, ordinary.body)


def test_a_missing_batch_rate_is_announced(study, notices):
    study("azure").sweep()
    assert "No batch price is listed for azure/gpt-5.2" in notices()


def test_a_price_of_the_user_is_halved_also_when_it_is_reused(study):
    study = study(price=rl.Price(1, 10))
    for _ in range(2):
        runs = study.sweep(3, store="runs.db")
        assert runs["cost_usd"].tolist() == pytest.approx([1020e-6, 510e-6, 510e-6])
        assert runs["output_price"].tolist() == [10, 5, 5]
    assert rl.load("runs.db")["service_tier"].isin(["batch"]).sum() == 2


def test_groq_gives_no_further_discount_for_its_cache(study):
    said = Said(input_tokens=1000, cached_tokens=1000, answer_tokens=100)
    runs = study("groq", said.to, price=rl.Price(2, 10, cached_input=1)).sweep(2)
    assert runs["cost_usd"].tolist() == pytest.approx([2000e-6, 1500e-6])


def test_a_bad_option_shows_before_any_batch_and_stops_only_its_setting(study):
    def respond(request):
        is_bad = level_of(request) == "high"
        return json_response({"error": {"message": "Unknown level."}}, 400) if is_bad else echo(request)

    study = study(respond=respond)
    runs = study.sweep(8, ["low", "high"])
    assert runs.loc[runs["effort"] == "high", "error"].str.contains("Unknown level").all()
    assert [len(job.lines) for job in study.batches.jobs] == [7]


def test_an_azure_deployment_that_takes_only_batches(study):
    def respond(request):
        said = "The chatCompletion operation does not work with the specified model, gpt-5.2."
        return json_response({"error": {"message": said}}, 400) if request.headers else echo(request)

    study = study("azure", respond)
    runs = study.sweep(4, store="runs.db")
    assert (runs["score"].sum(), len(study.server.requests), len(study.batches.ran)) == (4, 1, 4)
    assert rl.load("runs.db")["status"].tolist() == ["ok"] * 4


def test_failed_lines_name_their_causes_and_only_they_are_sent_again(either):
    def respond(request):
        is_refused = number_in(request.body) == 1
        return json_response({"error": {"message": "Too odd."}}, 400) if is_refused else echo(request)

    either.server.respond = respond
    either.batches.fate = lambda body: {2: "expired", 3: "missing", 4: "garbled"}.get(number_in(body))
    runs = either.sweep(7)
    assert runs["status"].tolist() == ["ok", "error", "error", "error", "error", "ok", "ok"]
    for error, cause in zip(runs["error"][1:5], ["Too odd", "expired", "no result", "no result"], strict=True):
        assert cause in error
    assert runs["retry_cost_usd"][1:5].isna().tolist() == [False, False, True, True]

    either.server.respond, either.batches.fate = echo, lambda body: None
    assert either.sweep(7)["score"].sum() == 7
    assert [number_in(body) for *_, body in either.batches.jobs[1].lines] == [1, 2, 3, 4]
    assert len(either.server.requests) == 1


@pytest.mark.parametrize("state", ["expired", "cancelled", "Completed"])
def test_both_files_are_read_in_every_final_state(study, state):
    study = study()
    study.batches.ends_as, study.batches.fate = state, lambda body: "expired" if number_in(body) > 2 else None
    runs = study.sweep(5)
    assert runs["score"][:3].sum() == 3
    assert runs["error"][3:].str.contains("batch_expired").all()


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_batch_that_fails_validation_gives_its_reason(study, wrapped):
    study, errors = study(), [{"code": "model_not_found", "message": "Not in batches.", "line": 1}]
    study.batches.ends_as, study.batches.errors = "failed", {"data": errors} if wrapped else errors
    runs = study.sweep(3)
    assert runs["error"][1:].str.contains("model_not_found: Not in batches").all()
    assert runs["retry_cost_usd"].sum(skipna=False) == 0


def test_a_rerun_keeps_within_the_queue_that_a_failure_told_of(study):
    study, full = study(), "Enqueued token limit reached for gpt-5.2. Limit: 1,000 enqueued tokens."
    study.batches.ends_as, study.batches.errors = "failed", {"data": [{"code": "over", "message": full}]}
    study.sweep(20, store="runs.db")
    study.batches.ends_as = "completed"
    assert study.sweep(20, store="runs.db")["score"].sum() == 20
    assert [len(job.lines) for job in study.batches.jobs] == [19, 6, 6, 6, 1]


@pytest.mark.parametrize(("limit", "sizes"), [({"lines": 4}, [4, 4, 1]), ({"bytes": 1}, [1] * 9)])
def test_it_splits_at_the_limits(either, monkeypatch, limit, sizes):
    monkeypatch.setattr("reasonlab.collect.batch.apis.batch_terms", lambda name: replace(batch_terms(name), **limit))
    assert either.sweep(10)["score"].sum() == 10
    assert [len(job.lines) for job in either.batches.jobs] == sizes


def test_a_refusal_that_can_be_avoided_is_sent_again_in_another_way(study):
    def respond(request):
        if not request.headers and "summary" in request.body["reasoning"]:
            return json_response({"error": {"message": "Verify to generate reasoning summaries."}}, 400)
        return echo(request)

    assert study(respond=respond).sweep(4)["score"].sum() == 4


def test_a_text_with_other_line_breaks_stays_whole(either):
    either.server.respond = Said(answer := "one\u2028two\x85three").to
    assert either.sweep(3)["answer"].tolist() == [answer] * 3


def test_a_call_to_a_declared_tool_is_the_answer(study):
    def respond(request):
        call = {"id": "c1", "type": "function", "function": {"name": "file", "arguments": "{}"}}
        return json_response({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})

    runs = study("groq", respond).sweep(2, tools=[{"name": "file", "parameters": {"type": "object"}}])
    assert runs["answer"][1] == runs["answer"][0] != ""


@pytest.mark.parametrize("stage", ["upload", "poll", "results"])
def test_a_passing_fault_at_a_free_stage_is_retried(study, stage):
    study = study()
    study.batches.mishaps[stage] = [DROPPED, refusal(503, "Busy."), CUT]
    assert study.sweep()["score"].sum() == 6
    assert len(study.batches.jobs) == 1


@pytest.mark.parametrize(("provider", "least_s"), [("openai", 0), ("azure", 60)])
def test_it_polls_soon_and_then_backs_off(study, clock, provider, least_s):
    study, times = study(provider), []
    study.batches.polls_to_end = 20
    study.batches.before = lambda stage: times.append(clock.elapsed) if stage == "poll" else None
    study.sweep(2)
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert times[0] < 1
    assert least_s <= gaps[0] < least_s + 1
    assert gaps[-1] == pytest.approx(60)


def test_the_bar_says_what_is_waited_for():
    progress = Progress()
    progress(Waiting(2, 1500, 40))
    assert progress._status() == "waiting for 2 batches of 1,500 calls, 40 done"


def test_a_redirect_is_not_followed(either, serve):
    other = serve()
    either.batches.mishaps["results"] = [Reply("", 307, {"location": f"{other.url}/files/x/content"})]
    runs = either.sweep(3)
    assert runs["error"][1:].str.contains("could not be collected").all()
    assert not other.batches.log


def test_a_key_in_a_result_does_not_reach_the_store(either, tmp_path):
    either.server.respond = Said("It is some-test-key.").to
    either.stopped(4, store="runs.db")
    runs = either.sweep(2, store="runs.db")  # so that two results wait in the ledger
    assert "some-test-key" not in json.dumps(runs["answer"].tolist())
    assert b"some-test-key" not in (tmp_path / "runs.db").read_bytes()


def add(a: int) -> int:
    """Add one."""
    return a + 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"tools": [add]}, "tools that must be run"),
        ({"solver": lambda task, ask: ask("Hello")}, "a solver"),
        ({"extra_body": {"service_tier": "flex"}}, "no 'flex' tier"),
        ({"grader": rl.graders.judge("mistral/mistral-large-latest")}, "none at mistral"),
        ({"batch": "yes"}, "True or False"),
    ],
)
def test_what_cannot_go_in_a_batch_is_refused_before_any_spending(study, options, reason):
    study = study()
    with pytest.raises(rl.InputError, match=reason):
        study.sweep(**options)
    assert not (study.server.requests)
    assert not (study.batches.log)


def test_one_model_with_no_batch_api_stops_the_others_too(study, hosted):
    study, (_, model) = study(), hosted()
    with pytest.raises(rl.InputError, match="none at acme"):
        rl.sweep("Echo 1", [study.model, model], "low", batch=True)
    assert not study.server.requests


def judged(request):
    is_verdict = request.body["model"] == "gpt-5-mini"
    return Said("It is right.\nVERDICT: correct").to(request) if is_verdict else echo(request)


def test_a_judge_goes_in_a_batch_after_the_answers(study):
    study = study(respond=judged)
    runs = study.sweep(5, grader=rl.graders.judge("openai/gpt-5-mini"), store="runs.db")
    assert runs["score"].tolist() == rl.load("runs.db")["score"].tolist() == [1] * 5
    assert [(job.lines[0][2]["model"], len(job.lines)) for job in study.batches.jobs] == [
        ("gpt-5.2", 4),
        ("gpt-5-mini", 4),
    ]
    assert runs["judge_cost_usd"][1:].tolist() == pytest.approx([runs["judge_cost_usd"][0] / 2] * 4)
