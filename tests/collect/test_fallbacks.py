"""A refusal that the request can do without is learnt once, announced, and no bar to finding the run again."""

import json

import pytest

import reasonlab as rl
from tests.standins.replies import Said, obliging
from tests.standins.server import json_response

pytestmark = pytest.mark.usefixtures("notices")
PROMPTS = [f"question {n}" for n in range(12)]
GROQ = "groq/openai/gpt-oss-20b"


def refusal(message, status=400):
    return json_response({"error": {"message": message, "type": "invalid_request_error"}}, status)


def unverified(request):
    if "summary" in request.body.get("reasoning", {}):
        return refusal("Your organization must be verified to generate reasoning summaries.")
    return Said(reasoning_tokens=30).to(request)


def free_plan(request):
    """A token for every two bytes, which is more than reasonlab guesses."""
    asked = 70 + len(request.prompt) // 2 + request.body.get("max_completion_tokens", 0)
    if asked > 8000:
        return refusal(f"Request too large on tokens per minute (TPM): Limit 8000, Requested {asked}", 413)
    return obliging(request)


def test_a_refused_summary_is_dropped_for_the_whole_model(built_in, notices):
    server = built_in("openai", unverified)
    runs = rl.sweep(PROMPTS, "openai/gpt-5.5", ["low", "auto"], concurrency=1, retries=0)
    assert (set(runs.status), len(server.requests)) == ({"ok"}, 25)
    assert set(runs.effort_sent) == {'{"reasoning": {"effort": "low"}}', "{}"}
    assert (set(runs.reasoning_kind), runs.retry_cost_usd.sum()) == ({"hidden"}, 0)
    assert notices().count("asked again without a summary") == 1


@pytest.mark.parametrize(("model", "respond"), [("openai/gpt-5.5", unverified), (GROQ, free_plan)])
def test_calls_in_flight_all_fall_back_and_are_found_again(built_in, model, respond):
    server = built_in(model.partition("/")[0], respond)
    first = rl.sweep(PROMPTS, model, "low", store="runs.db")
    sent = len(server.requests)
    assert (set(first.status), sent <= len(PROMPTS) + 4) == ({"ok"}, True)
    again = rl.sweep(PROMPTS, model, "low", store="runs.db")
    assert again[["run_id", "effort_sent"]].equals(first[["run_id", "effort_sent"]])
    assert (len(server.requests), len(rl.load("runs.db"))) == (sent, len(PROMPTS))


def test_a_refused_stream_is_dropped_too(built_in, notices):
    no_stream = refusal("Your organization must be verified to stream this model.")
    built_in("openai", lambda request: no_stream if request.body["stream"] else unverified(request))
    assert list(rl.sweep(["a", "b"], "openai/o3", "low", concurrency=1).attempts) == [3, 1]
    assert "without streaming" in notices()


def test_what_the_user_asked_for_is_not_dropped(built_in):
    built_in("openai", unverified)
    built_in("groq", free_plan)
    summary = rl.sweep("q", "openai/gpt-5.5", "low", extra_body={"reasoning": {"summary": "detailed"}})
    limit = rl.sweep("q", GROQ, "low", max_tokens=20000)
    assert [(each.status[0], each.attempts[0]) for each in (summary, limit)] == [("error", 1)] * 2


def test_groqs_limit_is_lowered_to_fit_each_prompt(built_in, notices):
    server = built_in("groq", free_plan)
    runs = rl.sweep([*PROMPTS, "1" * 6000, "2" * 6000, "3" * 20000, "last"], GROQ, "low", concurrency=1)
    assert list(runs.status) == ["ok"] * 14 + ["error", "ok"]
    assert list(runs.attempts[:14]) == [2, *[1] * 11, 2, 1]
    assert server.bodies[1]["max_completion_tokens"] > 7500
    assert server.bodies[-1]["max_completion_tokens"] > 7500
    assert notices().count("lowered to fit 8,000 tokens") == 1


def test_a_413_with_no_figures_ends_in_no_limit(built_in, notices):
    too_large = refusal("Request too large", 413)
    built_in("groq", lambda request: too_large if "max_completion_tokens" in request.body else obliging(request))
    assert list(rl.sweep(["a", "b"], GROQ, "low", concurrency=1).attempts) == [3, 1]
    assert "with no limit" in notices()


def test_a_refusal_that_no_fallback_cures_is_an_error(built_in):
    server = built_in("groq", lambda _: refusal("Request too large", 413))
    assert (rl.sweep("q", GROQ, "low").status[0], len(server.requests)) == ("error", 3)


@pytest.mark.parametrize(
    ("model", "field", "message"),
    [
        ("groq/new", "max_completion_tokens", "`max_completion_tokens` must be less than or equal to `8192`"),
        ("anthropic/claude-opus-6", "max_tokens", "max_tokens: 64000 > 8192, which is the maximum allowed"),
    ],
)
def test_our_limit_comes_down_to_the_models_own(built_in, notices, model, field, message):
    provider = model.partition("/")[0]
    server = built_in(provider, lambda request: refusal(message) if request.body[field] > 8192 else obliging(request))
    assert list(rl.sweep(["a", "b"], model, "max", concurrency=1).attempts) == [2, 1]
    assert server.bodies[-1][field] == 8192
    assert "at most 8,192 tokens" in notices()


def test_a_provider_that_refuses_a_blocks_field_gets_its_text(hosted, notices):
    unknown = refusal("Unknown parameter: 'messages[0].content[0].cache_control'.")
    server, model = hosted(
        lambda request: unknown if "cache_control" in json.dumps(request.body) else obliging(request)
    )
    block = {"type": "text", "text": "q", "cache_control": {"type": "ephemeral"}}
    assert list(rl.sweep([[{"role": "user", "content": [block]}]], model, concurrency=1).attempts) == [2, 1]
    assert server.requests[-1].prompt == "q"
    assert "refused 'cache_control'" in notices()
