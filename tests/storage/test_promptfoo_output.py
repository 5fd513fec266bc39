import pandas as pd
import pytest

import reasonlab as rl
from tests.storage.logs import TAGGED, promptfoo_output, result

MODEL = "openai/m"


def only_run(*arguments, **options):
    (run,) = rl.load(promptfoo_output(*arguments, **options)).astype(object).to_dict("records")
    return {name: None if pd.isna(value) else value for name, value in run.items()}


def at(effort, **more):
    return {"id": "openai:chat:m", "config": {"reasoning_effort": effort, "apiKey": "sk-123"}} | more


def test_a_run_has_our_meanings():
    details = {"reasoning": 40, "cacheReadInputTokens": 60}
    used = {"prompt": 100, "completion": 50, "total": 150, "completionDetails": details}
    graded = {"tokensUsed": {"total": 900, "prompt": 800, "completion": 100}}
    run = only_run(result(response={"tokenUsage": used}, gradingResult=graded), providers=[at("high")])
    expected = {
        "model": MODEL,
        "effort": "high",
        "variant": "",
        "expected": "4",
        "reasoning_kind": "hidden",
        "input_tokens": 100,
        "cached_tokens": 60,
        "output_tokens": 50,
        "answer_tokens": 10,
        "latency_s": 1.5,
        "cost_usd": 0.01,
        "judge_cost_usd": None,
        "q": "Question 0",
    }
    assert {name: run[name] for name in expected} == expected
    assert "sk-123" not in str(run)


@pytest.mark.parametrize(("cost", "kept"), [(0.01, 0.01), (0, None)])
def test_a_cached_reply_has_no_latency_and_is_not_free(cost, kept):
    run = only_run(result(response={"cached": True, "tokenUsage": {"cached": 15, "total": 15}, "cost": cost}))
    assert [run[name] for name in ("latency_s", "input_tokens", "cached_tokens", "output_tokens")] == [None] * 4
    assert run["cost_usd"] == kept


@pytest.mark.parametrize(
    ("fields", "status", "score"),
    [
        ({"error": "Expected 5", "failureReason": 1, "success": False, "score": 0}, "ok", 0),
        ({"response": {"error": "429"}, "error": "429", "failureReason": 2, "score": 0}, "error", None),
        ({"error": "The grader crashed", "failureReason": 2, "score": 0}, "ok", None),
        ({"response": {"output": None}, "error": "No output", "score": 0}, "empty", 0),
        ({"response": {"finishReason": "length"}, "score": 0}, "truncated", 0),
        ({"response": {"raw": {"status": "incomplete", "output": []}}, "score": 0}, "truncated", 0),
        ({"response": {"isRefusal": True}, "score": 0}, "refused", 0),
    ],
)
def test_a_wrong_answer_is_not_a_failed_call(fields, status, score):
    run = only_run(result(**fields))
    assert (run["status"], run["score"]) == (status, score)


RESPONSES = [
    {"type": "reasoning", "summary": [{"text": "Added."}]},
    {"type": "message", "content": [{"type": "output_text", "text": "It is\n4"}]},
]


@pytest.mark.parametrize(
    ("response", "reasoning", "answer"),
    [
        ({"output": "Thinking: Add.\n\n4"}, "Add.", "4"),
        ({"output": "Thinking: Add.\n\nAnd then\n\n"}, "Add.\n\nAnd then", ""),
        ({"output": "Thinking: One.\n\nTwo.\nSignature: Eq4=\n\nSo:\n\n4"}, "One.\n\nTwo.", "So:\n\n4"),
        ({"output": "Redacted Thinking: Eq4=\n\n4"}, "", "4"),
        *(({"output": text}, "Add.", "4") for text in TAGGED),
        ({"output": "End it with `</think>`."}, "", "End it with `</think>`."),
        ({"output": "Reasoning: Added.\nIt is\n4", "raw": {"output": RESPONSES}}, "Added.", "It is\n4"),
        ({"output": "Thinking: a hobby"}, "", "Thinking: a hobby"),
        ({"output": {"answer": 4}}, "", '{"answer": 4}'),
    ],
)
def test_reasoning_is_parted_from_the_answer(response, reasoning, answer):
    run = only_run(result(response=response))
    assert (run["reasoning"], run["answer"]) == (reasoning, answer)


def test_token_counts_place_a_doubtful_boundary(notices):
    reasoning, answer = "word " * 40 + "\n\n" + "word " * 39 + "end.", "So:\n\n" + "word " * 19 + "4"
    used = {"prompt": 10, "completion": 101, "completionDetails": {"reasoning": 80}}
    run = only_run(result(response={"output": f"Thinking: {reasoning}\n\n{answer}", "tokenUsage": used}))
    assert (run["reasoning"], run["answer"]) == (reasoning, answer)
    assert "where the answer begins is a guess" in notices()


@pytest.mark.parametrize(
    ("config", "effort", "budget"),
    [
        ({"reasoning": {"effort": "low"}}, "low", None),
        ({"thinking": {"type": "disabled"}}, "off", None),
        ({"thinking": {"type": "enabled", "budget_tokens": 2048}}, "auto", 2048),
        ({"generationConfig": {"thinkingConfig": {"thinkingLevel": "HIGH"}}}, "high", None),
    ],
)
def test_each_apis_name_for_effort(config, effort, budget):
    run = only_run(result(provider="openai:m"), providers=[{"openai:chat:m": {"config": config}}])
    assert (run["effort"], run["thinking_budget"], run["variant"]) == (effort, budget, "")


def test_labelled_providers_pair_by_test_and_repeats_are_counted():
    results = [
        result(test, column, label=label, question=f"Question {test // 2}", score=column)
        for test in range(6)
        for column, label in enumerate(["quick", "deep"])
    ]
    runs = rl.load(promptfoo_output(*results, providers=[at("high", label="deep"), at("low", label="quick")]))
    assert runs["repeat"].tolist() == [0, 1] * 6
    assert rl.compare(runs, (MODEL, "low"), (MODEL, "high")).loc["score", ["tasks", "difference"]].tolist() == [3, 1]


def test_unlabelled_providers_are_told_by_their_column_or_not_at_all(notices):
    options = {"providers": [at("low"), at("high")], "columns": [{"provider": "openai:chat:m", "id": "p"}] * 2}
    assert rl.load(promptfoo_output(result(0, 0), result(0, 1), **options))["effort"].tolist() == ["low", "high"]
    assert not notices()
    assert rl.load(promptfoo_output(result(0, 1), result(0, 1), **options))["effort"].tolist() == ["auto"] * 2
    assert "does not say how openai/m was configured" in notices()


def test_each_prompt_is_a_variant():
    results = [result(0, column, prompt={"raw": "Q", "label": label}) for column, label in enumerate(["terse", "kind"])]
    runs = rl.load(promptfoo_output(*results))
    assert (runs["variant"].tolist(), runs["task"].nunique()) == (["prompt=terse", "prompt=kind"], 1)


def test_named_scores_are_kept(notices):
    run = only_run(result(score=0.5, success=False, namedScores={"tone": 0.25}))
    assert (run["score"], run["score_pass"], run["score_tone"]) == (0.5, 0, 0.25)
    assert "`score` comes from 'assertions'" in notices()


def test_the_base_url_is_the_server():
    provider = {"id": "openai:chat:m", "config": {"apiBaseUrl": "https://me:sk-1@example.com/v1/?key=sk-2"}}
    run = only_run(result(), providers=[provider])
    assert (run["server"], run["options"]) == ("https://example.com/v1", "{}")


def test_a_url_loses_its_credentials():
    url = "https://me:sk-1@example.com/v1?key=sk-2"
    assert only_run(result(provider=url), providers=[url])["model"] == "https://example.com/v1"


@pytest.mark.parametrize(
    "unchecked",
    [
        {"testCase": {"vars": {"q": "b"}}, "gradingResult": {"reason": "No assertions"}},
        {"testCase": {"vars": {"q": "b"}, "assert": []}, "gradingResult": None},
        {"testCase": {"vars": {"q": "b"}, "assert": [{"type": "contains", "value": "4", "weight": 0}]}},
    ],
)
def test_a_test_that_nothing_checked_has_no_score(unchecked):
    runs = rl.load(promptfoo_output(result(0, success=False, score=0), result(1, **unchecked)))
    assert runs[["score", "score_pass"]].isna().values.tolist() == [[False, False], [True, True]]
    assert runs["status"].tolist() == ["ok", "ok"]


def test_columns_of_one_name_and_no_known_configuration_are_not_pooled(notices):
    runs = rl.load(promptfoo_output(result(0, column=0), result(0, column=1), providers=["file://providers.yaml"]))
    assert runs[["variant", "repeat"]].values.tolist() == [["provider=1", 0], ["provider=2", 0]]
