import json

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.runs.traces import BUDGET_MESSAGE
from tests.probing.conftest import MODEL, TASKS
from tests.standins import thinker
from tests.standins.replies import Said
from tests.standins.server import json_response

SCHEMA = {"type": "object", "properties": {"answer": {"type": "integer"}}}


def asked(server):
    return [request for request in server.requests if request.api == "chat"]


def test_each_cut_is_answered_graded_and_priced(probes, deep):
    first = probes[probes["task"] == "settles"]
    assert first["cut_tokens"].tolist() == [0, 10, 20, 30, 40]
    assert first["final_answer"].tolist() == ["0", "7", "7", "42", "42"]
    assert first["score"].tolist() == [0, 0, 0, 1, 1]
    words = thinker.words(thinker.TRACES["settles"])
    assert first["cut_chars"].tolist() == [len("".join(words[:count])) for count in first["cut_tokens"]]
    assert set(probes["run_id"]) == set(deep["run_id"])
    assert probes["cost_usd"].tolist() == pytest.approx((probes["input_tokens"] + 10 * 5).div(1e6).tolist())


def test_confidence_is_that_of_the_answers_own_tokens(probes):
    assert probes["confidence"].head(5).tolist() == pytest.approx([0.5, 0.5, 0.5, 0.25, 0.25])


def test_a_traces_cuts_go_shortest_first_with_its_system_prompt_and_schema(server):
    runs = rl.sweep(TASKS[:1], MODEL, "high", system="Be brief.", schema=SCHEMA, temperature=0.9, progress=False)
    server.requests.clear()
    rl.probe(runs, cuts=[40, 0, 3], models=MODEL, concurrency=4, progress=False)
    bodies = [request.body for request in asked(server)]
    thoughts = [body["messages"][-1]["reasoning_content"] for body in bodies]
    assert thoughts == ["\n", f"7 hmm hmm{BUDGET_MESSAGE.rstrip()}", thinker.TRACES["settles"]]
    for body in bodies:
        assert body["messages"][0] == {"role": "system", "content": "Be brief."}
        assert body["response_format"]["json_schema"]["schema"] == SCHEMA
        assert (body["temperature"], body["continue_final_message"], body["cache_prompt"]) == (0, "content", True)
        assert "reasoning_budget_tokens" not in body
    assert server.most_open == 1


def test_stored_probes_are_not_paid_for_again_and_are_no_runs(server, notices):
    runs = rl.sweep(TASKS, MODEL, "high", store="runs.db", progress=False)
    first = rl.probe(rl.load("runs.db"), cuts=3, store="runs.db", progress=False)
    server.requests.clear()
    pd.testing.assert_frame_equal(rl.probe(runs, cuts=3, store="runs.db", progress=False), first)
    assert server.requests == []
    rl.probe(runs, cuts=5, store="runs.db", progress=False)
    assert len(asked(server)) == 4
    assert len(rl.load("runs.db")) == 2


def test_a_cap_stops_the_probes_and_a_rerun_makes_the_rest(server, deep, notices):
    options = {"cuts": 5, "models": MODEL, "store": "runs.db", "max_tokens": 10, "concurrency": 1, "progress": False}
    capped = rl.probe(deep, max_cost=0.001, **options)
    assert 0 < capped["cost_usd"].sum() <= 0.001
    assert (capped["status"] == "skipped").any()
    assert "cap" in notices()
    assert set(rl.probe(deep, **options)["status"]) == {"ok"}
    assert len(asked(server)) == 10


def test_the_budget_message_is_no_part_of_a_trace(runs):
    probes = rl.probe(runs[runs["effort"] == "low"], cuts=2, models=MODEL, progress=False)
    assert probes["cut_tokens"].tolist() == [0, 10, 0, 10]
    assert not probes["trace_complete"].any()


def test_the_runs_own_grader_is_used_or_asked_for(server):
    near = rl.sweep(TASKS, MODEL, "high", grader=rl.graders.numeric(35), progress=False)
    assert rl.probe(near, cuts=[10], progress=False, models=MODEL)["score"].tolist() == [1, 1]
    own = rl.grade(near, lambda answer, task: "7" in answer)
    with pytest.raises(rl.InputError, match="pass grader="):
        rl.probe(own, models=MODEL)


def test_with_no_expected_answer_it_still_finds_where_the_answer_stopped_changing(server):
    runs = rl.sweep("settles", MODEL, "high", progress=False)
    (row,) = rl.overthinking(rl.probe(runs, cuts=5, models=MODEL, progress=False)).itertuples()
    assert (row.settled_tokens, row.final_answer) == (30, "42")
    assert row.lost_right_answer is pd.NA


@pytest.mark.parametrize(
    ("provider", "path", "turn"),
    [
        ("vllm", "/v1/chat/completions", {"content": "<think>\n7 hmm" + BUDGET_MESSAGE + "</think>\n\n"}),
        (
            "deepseek",
            "/beta/chat/completions",
            {"content": "Answer:", "reasoning_content": "7 hmm" + BUDGET_MESSAGE.rstrip(), "prefix": True},
        ),
    ],
)
def test_other_providers_continue_a_trace_as_the_catalogue_says(provider, path, turn, built_in, notices):
    server = built_in(provider, thinker.respond)
    model = rl.Model("m", provider, efforts=["high"], price=rl.Price(1, 10))
    probes = rl.probe(rl.sweep(TASKS[:1], model, progress=False), cuts=[1], models=model, progress=False)
    assert (server.requests[-1].path, server.bodies[-1]["messages"][-1]) == (path, {"role": "assistant", **turn})
    assert probes["cut_source"].tolist() == ["estimated"]
    assert probes["confidence"].notna().tolist() == [provider == "vllm"]
    assert ("does not take temperature" in notices()) == (provider == "deepseek")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"reasoning_kind": "summary"}, "a summary"),
        ({"reasoning_kind": "hidden", "reasoning": ""}, "hidden"),
        ({"model": "anthropic/claude-opus-4-5"}, "anthropic cannot continue a trace"),
        ({"model": "qwen"}, "pass its Model"),
        ({"reasoning_kind": "none", "reasoning": ""}, "any reasoning text"),
        ({"prompt": json.dumps([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}])}, "own turn"),
    ],
)
def test_what_cannot_be_probed_is_refused_with_what_can(change, why, deep, server):
    with pytest.raises(rl.InputError, match=f"{why}.*llamacpp.*budget_curve"):
        rl.probe(deep.assign(**change))
    assert server.requests == []


@pytest.mark.parametrize("cuts", [1, 0, True, 2.5, [], [-1], [0.5], "12", 10**9, range(10**12)])
def test_bad_cuts_are_refused(cuts, deep):
    with pytest.raises(rl.InputError, match="cuts is a count"):
        rl.probe(deep, cuts=cuts)


@pytest.mark.parametrize(
    ("said", "error"),
    [(Said("42"), "never saw the trace"), (Said("42", "Let me think afresh.", 4), "went on thinking")],
)
def test_a_server_that_ignores_the_cut_gives_no_curve(said, error, deep, server, notices):
    server.respond = lambda request: said.to(request) if request.api == "chat" else json_response({}, 404)
    probes = rl.probe(deep, cuts=3, models=MODEL, progress=False)
    assert probes["score"].isna().all()
    assert error in notices()
    with pytest.raises(rl.InputError, match="No run has all of its probes"):
        rl.budget_curve(probes)


def test_probes_are_not_taken_for_runs(probes):
    with pytest.raises(rl.InputError, match="table of probes"):
        rl.recommend(probes)


def test_a_trace_that_a_budget_ended_is_as_long_as_the_budget(runs):
    limited = runs[runs["effort"] == "medium"]
    limited = limited.assign(reasoning=limited["reasoning"].str.replace(" hmm hmm", " hmmhmm", n=1))
    probes = rl.probe(limited, cuts=2, models=MODEL, progress=False)
    assert probes["cut_tokens"].tolist() == [0, 30, 0, 30]
    assert rl.budget_curve(probes, [30])["score"].notna().all()
