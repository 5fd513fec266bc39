"""What each provider refuses, or needs to be asked for."""

import json

import pytest

import reasonlab as rl

pytestmark = pytest.mark.usefixtures("notices")
CACHED = {"type": "text", "text": "Long rules.", "cache_control": {"type": "ephemeral"}}
ASKED = {"role": "user", "content": "6 x 7?"}
OPEN = [ASKED, {"role": "assistant", "content": "<think>\nSix sevens"}]


def requests(model, efforts, prompt="q", **options):
    return [json.loads(each) for each in rl.plan([prompt], model, efforts, **options).request]


def test_openrouter_gets_max_tokens():
    (body,) = requests("openrouter/deepseek/deepseek-v3.2", "high", max_tokens=900)
    assert (body["max_tokens"], "max_completion_tokens" in body) == (900, False)


@pytest.mark.parametrize(
    ("reasoning", "sent"),
    [
        ({"default_enabled": False}, {"enabled": True}),
        ({"default_enabled": True}, None),
        ({"mandatory": True}, None),
        ({"default_enabled": False, "supported_efforts": ["high"]}, None),
    ],
)
def test_openrouter_switches_on_a_model_that_has_only_a_switch(built_in, reasoning, sent):
    built_in("openrouter", listing={"data": [{"id": "a/b", "reasoning": reasoning}]})
    assert requests("openrouter/a/b", "auto")[0].get("reasoning") == sent


def test_groq_gets_a_generous_limit_within_the_models_own(built_in):
    built_in("groq", listing={"data": [{"id": "openai/gpt-oss-20b"}, {"id": "small", "max_completion_tokens": 8192}]})
    bodies = requests(["groq/openai/gpt-oss-20b", "groq/small"], "low") + requests("groq/small", "low", max_tokens=50)
    assert [body["max_completion_tokens"] for body in bodies] == [32768, 8192, 50]


@pytest.mark.parametrize(("listed", "deep"), [(None, 128000), (128000, 128000), (48000, 48000)])
def test_anthropic_gets_its_maximum_at_the_deepest_levels(built_in, listed, deep):
    built_in("anthropic", listing={"data": [{"id": "claude-opus-4-8", "max_tokens": listed}]})
    bodies = requests("anthropic/claude-opus-4-8", ["high", "xhigh", "max"])
    assert [body["max_tokens"] for body in bodies] == [32000, deep, deep]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("model", "kept"), [("gpt-5.2", [True, False, True]), ("gpt-5.5", [True, False, False]), ("gpt-4.1", [True])]
)
def test_openai_gets_a_temperature_only_while_it_does_not_reason(notices, api, model, kept):
    planned = rl.plan("q", f"openai/{model}", ["off", "high", "auto"], temperature=0.2, api=api)
    assert ["temperature" in each for each in planned.request] == kept
    assert ["temperature" in each for each in planned.options] == kept
    assert ("does not take temperature while it reasons" in notices()) != all(kept)


def test_openais_max_is_on_responses_only():
    assert requests("openai/gpt-5.6-sol", "all")[-1]["reasoning"]["effort"] == "max"
    assert requests("openai/gpt-5.6-sol", "all", api="chat")[-1]["reasoning_effort"] == "xhigh"
    (row,) = rl.plan("q", "openai/gpt-6-sol", "max", api="chat").itertuples()
    assert (row.status, "api='responses'" in row.error) == ("unsupported", True)
    assert requests(rl.Model("gpt-6-sol", "openai", efforts=["max"]), "all", api="chat")[0]["reasoning_effort"] == "max"


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("openai/gpt-5.5", {"reasoning": {"summary": "auto"}}),
        ("openai/gpt-5-pro", {"reasoning": {"summary": "auto"}}),
        ("openai/gpt-4.1", {}),
        ("anthropic/claude-opus-5-5", {"thinking": {"type": "adaptive", "display": "summarized"}}),
        ("anthropic/claude-opus-4-8", {}),  # asking would turn its thinking on
        ("gemini/gemini-3.8-flash", {"extra_body": {"google": {"thinking_config": {"include_thoughts": True}}}}),
        ("gemini/gemini-2.0-flash", {}),
    ],
)
def test_auto_asks_for_the_text_of_a_model_that_reasons(model, sent):
    assert json.loads(rl.plan("q", model, "auto").effort_sent[0]) == sent


def test_gemini_is_sent_no_seed(notices):
    assert "seed" not in requests("gemini/gemini-3.8-flash", "low", seed=3)[0]
    assert "does not take seed" in notices()


def test_venice_is_sent_a_different_positive_seed_for_each_repeat():
    seeds = [body["seed"] for body in requests("venice/kimi-k2-5", "low", seed=0, repeats=3)]
    assert seeds == [2**31 - 1, 1, 2]


@pytest.mark.parametrize(("api", "kind"), [("chat", "text"), ("responses", "input_text"), ("messages", "text")])
def test_blocks_that_carry_more_than_text_are_kept(hosted, api, kind):
    plain = [{"type": "text", "text": "a", "citations": None}, {"type": "text", "text": "b"}]
    prompt = [{"role": "user", "content": [CACHED]}, {"role": "assistant", "content": plain}, ASKED]
    (body,) = requests(hosted(api=api)[1], "low", prompt)
    turns = body.get("messages", body.get("input"))
    assert [turn["content"] for turn in turns[:2]] == [[CACHED | {"type": kind}], "a\nb"]


def test_a_cached_system_prompt_stays_in_blocks_on_messages():
    (body,) = requests("anthropic/claude-opus-4-8", "low", [{"role": "system", "content": [CACHED]}, ASKED], system="S")
    assert body["system"] == [{"type": "text", "text": "S"}, CACHED]


def test_earlier_reasoning_is_left_out_of_kept_blocks():
    reply = [{"type": "text", "text": "<think>a"}, CACHED | {"text": "b</think>36"}]
    (body,) = requests("openrouter/a/b", "low", [ASKED, {"role": "assistant", "content": reply}, ASKED])
    assert body["messages"][1]["content"] == [CACHED | {"text": "36"}]


@pytest.mark.parametrize(
    "last",
    [
        OPEN[-1],
        {"role": "assistant", "content": "", "reasoning_content": "Six sevens"},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Six sevens"}]},
    ],
)
def test_llama_cpp_continues_an_open_thought_in_any_spelling(last):
    (body,) = requests("llamacpp/smollm3-3b", "low", [ASKED, last])
    assert body["messages"] == [ASKED, {"role": "assistant", "content": "", "reasoning_content": "Six sevens"}]
    assert (body["continue_final_message"], body["add_generation_prompt"]) == ("reasoning_content", False)


def test_vllm_and_mistral_keep_an_open_thought():
    (body,) = requests("vllm/m", "low", OPEN)
    assert (body["messages"], body["continue_final_message"]) == (OPEN, True)
    last = requests("mistral/mistral-small-latest", "high", OPEN)[0]["messages"][-1]
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Six sevens"}], "closed": False}
    assert last == {"role": "assistant", "content": [thinking], "prefix": True}


def test_deepseek_continues_at_its_beta_address(built_in):
    server = built_in("deepseek")
    rl.sweep([OPEN, [ASKED]], "deepseek/deepseek-flash", "high", concurrency=1)
    assert [each.path for each in server.requests] == ["/beta/chat/completions", "/v1/chat/completions"]
    assert server.bodies[0]["messages"][-1].items() >= {"reasoning_content": "Six sevens", "prefix": True}.items()


@pytest.mark.parametrize("function", [rl.plan, rl.sweep])
def test_an_open_thought_is_refused_elsewhere_before_any_call(built_in, function):
    server = built_in("openai")
    with pytest.raises(rl.InputError, match=r"cannot be sent to openai/gpt-5\.2: it ends in an open thought"):
        function([[ASKED], OPEN], "openai/gpt-5.2")
    assert not server.requests


def test_a_closed_thought_before_a_prefilled_answer_is_not_open():
    (body,) = requests("openrouter/a/b", "low", [ASKED, {"role": "assistant", "content": "<think>a</think>It is"}])
    assert body["messages"][-1]["content"] == "It is"
