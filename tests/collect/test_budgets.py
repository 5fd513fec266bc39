import json

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.cli import main
from tests.standins.replies import Said

HAIKU, QWEN = "anthropic/claude-haiku-4-5", "fireworks/accounts/fireworks/models/qwen3-8b"
PROMPTS = [f"Question {number}" for number in range(6)]


def thinking(request):
    """It uses all of its budget, and is right from 2,048 tokens on."""
    budget = request.body.get("thinking", {}).get("budget_tokens", 0)
    return Said("yes" if budget >= 2048 else "no", reasoning="hm" * bool(budget), reasoning_tokens=budget).to(request)


def planned(model, budgets, *efforts, **options):
    return rl.plan("Q", model, *efforts, budgets=budgets, **options)


@pytest.mark.parametrize(
    ("model", "path"),
    [
        (HAIKU, "thinking.budget_tokens"),
        ("anthropic/claude-opus-4-5", "thinking.budget_tokens"),
        ("anthropic/claude-sonnet-4-6", "thinking.budget_tokens"),
        ("gemini/gemini-2.5-flash-lite", "extra_body.google.thinking_config.thinking_budget"),
        ("openrouter/anthropic/claude-haiku-4.5", "reasoning.max_tokens"),
        (QWEN, "reasoning_effort"),
        ("vllm/Qwen/Qwen3-8B", "thinking_token_budget"),
        ("llamacpp/any", "reasoning_budget_tokens"),
        ("local/smollm3-3b", "reasoning_budget_tokens"),
    ],
)
@pytest.mark.usefixtures("notices", "stood_in")
def test_each_budget_is_a_setting_in_the_providers_own_field(model, path):
    calls = planned(model, [16384, 2048, 2048])
    assert calls[["effort", "thinking_budget", "variant"]].to_numpy().tolist() == [
        ["auto", 2048, ""],
        ["auto", 16384, ""],
    ]
    bodies = pd.json_normalize(list(map(json.loads, calls["request"])))
    assert bodies[path].tolist() == [2048, 16384]
    assert not [name for name in bodies if name != path and name.endswith(("effort", "level"))]


@pytest.fixture
def stood_in(built_in):
    for name in ("anthropic", "gemini", "openrouter", "fireworks", "vllm", "llamacpp", "openai", "groq", "ollama"):
        built_in(name)


@pytest.mark.parametrize(
    ("model", "budget", "options", "why"),
    [
        ("openai/gpt-5.2", 2048, {}, "no thinking budget"),
        ("openai/gpt-5.2", 0, {}, "no thinking budget"),
        ("anthropic/claude-opus-4-7", 2048, {}, "no thinking budget"),
        ("gemini/gemma-4-31b-it", 2048, {}, "no thinking budget"),
        ("fireworks/accounts/fireworks/models/glm-4p6", 2048, {}, "no thinking budget"),
        ("local/smollm2-135m", 16, {}, "no thinking budget"),
        ("ollama/qwen3", 16, {"api": "responses"}, "no thinking budget"),
        ("vllm/any", 16, {"api": "responses"}, "Use api='chat'"),
        (HAIKU, 512, {}, "below 1,024"),
        (HAIKU, 64000, {}, "at most 64,000"),
        ("anthropic/claude-mythos-preview", 0, {}, "no level 'off'"),
        ("openrouter/anthropic/claude-haiku-4.5", 512, {}, "below 1,024"),
        ("gemini/gemini-2.5-flash-lite", 256, {}, "below 512"),
        ("gemini/gemini-2.5-flash-lite", 30000, {}, "above 24,576"),
    ],
)
@pytest.mark.usefixtures("notices", "stood_in")
def test_a_budget_that_would_be_refused_or_ignored_is_unsupported(model, budget, options, why):
    (row,) = planned(model, [budget], **options).itertuples()
    assert (row.status, row.thinking_budget) == ("unsupported", budget)
    assert why in row.error


def test_where_a_budget_selects_a_level_a_notice_says_so(shannon, notices):
    calls = planned(rl.list_models("shannon")["model"][0], [3000])
    assert json.loads(calls["request"][0])["thinking"] == {"type": "enabled", "budget_tokens": 3000}
    assert "only selects a level" in str(notices())


def test_named_levels_run_beside_budgets_and_0_is_off(built_in, notices):
    built_in("anthropic")
    calls = planned(HAIKU, [0, 1024], ["off", "high"])
    assert calls[["effort", "thinking_budget"]].to_numpy().tolist() == [["off", 0], ["high", 16384], ["auto", 1024]]


def test_the_token_limit_leaves_room_to_answer(built_in, notices):
    built_in("anthropic"), built_in("vllm")
    assert json.loads(planned(HAIKU, [40_000])["request"][0])["max_tokens"] == 44_096
    with pytest.raises(rl.InputError, match="max_tokens above its thinking budget of 4,096"):
        planned(HAIKU, [1024, 4096], max_tokens=4096)
    planned("vllm/any", [64, 512], max_tokens=500)
    assert "512 tokens or more is cut off" in str(notices())


@pytest.mark.parametrize("budgets", [[], [-1], [1.5], [True], "1024", {"low": 1024}, range(10**9)])
def test_bad_budgets_are_refused(budgets):
    with pytest.raises(rl.InputError, match="budgets"):
        planned("local/smollm3-3b", budgets)


def test_a_store_reuses_each_budget_and_off(built_in, tmp_path, notices):
    server, options = built_in("anthropic", thinking), {"store": tmp_path / "runs.db", "expected": "yes"}
    rl.sweep("Q", HAIKU, "off", **options)
    rl.sweep("Q", HAIKU, budgets=[0, 16384], **options)
    rl.sweep("Q", HAIKU, budgets=[0, 2048, 16384], **options)
    assert len(server.requests) == 3
    summary = rl.summarize(rl.load(options["store"]))
    assert summary["thinking_budget"].fillna(0).tolist() == [0, 2048, 16384]
    assert (summary["score"].tolist(), set(summary["variant"])) == ([0, 1, 1], {""})


def test_budgets_go_in_a_batch(built_in, notices, quick_waits):
    server = built_in("anthropic", thinking)
    runs = rl.sweep(PROMPTS, HAIKU, budgets=[1024, 2048], expected="yes", batch=True, max_cost=5)
    assert len(server.requests) == 2
    assert rl.summarize(runs)["score"].tolist() == [0, 1]


def test_tune_and_estimate_tell_budgets_apart(built_in, notices):
    built_in("anthropic", thinking)
    options = {"budgets": [1024, 2048, 16384], "expected": "yes"}
    race = rl.tune(PROMPTS, HAIKU, **options)
    assert (race.setting.thinking_budget, race.standings["thinking_budget"].tolist()) == (2048, options["budgets"])
    quote = rl.estimate(PROMPTS, HAIKU, runs=race.runs, **options).settings
    assert quote["thinking_budget"].tolist() == options["budgets"]
    assert quote["cost_usd"].diff().dropna().gt(0).all()
    assert rl.plan("Q", race.model, race.effort)["thinking_budget"].tolist() == [2048]


def test_a_solver_asks_at_its_runs_budget_unless_it_names_a_level(built_in, notices):
    server = built_in("anthropic", thinking)

    def twice(task, ask):
        ask("First")
        return ask("Second", effort="low")

    runs = rl.sweep("Q", HAIKU, budgets=[1024], solver=twice)
    assert [each.body["thinking"]["budget_tokens"] for each in server.requests] == [1024, 2048]
    assert rl.steps(runs)["step_effort"].tolist() == ["auto", "low"]


def test_a_replay_tries_budgets_beside_the_logged_one(built_in, notices, tmp_path):
    built_in("anthropic", thinking)
    body = {"model": "claude-haiku-4-5", "max_tokens": 9000, "thinking": {"type": "enabled", "budget_tokens": 4096}}
    reply = {"type": "message", "role": "assistant", "model": "claude-haiku-4-5", "stop_reason": "end_turn"}
    reply |= {"content": [{"type": "text", "text": "yes"}], "usage": {"input_tokens": 9, "output_tokens": 4000}}
    calls = [
        {"request": body | {"messages": [{"role": "user", "content": each}]}, "response": reply} for each in PROMPTS
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, calls)))
    runs = rl.replay(rl.read_traffic(tmp_path / "log.jsonl"), budgets=[1024, 4096, 16384])
    summary = rl.summarize(runs)[["variant", "thinking_budget"]].to_numpy().tolist()
    assert summary == [["", 1024], ["", 16384], ["logged", 4096]]
    assert set(runs["thinking_budget"][runs["replay_role"] == "control"]) == {4096}


def test_the_command_line_takes_budgets(built_in, notices, tmp_path, capsys):
    built_in("anthropic", thinking)
    assert main(["run", "Q", "-m", HAIKU, "--budgets", "16384,2048", "--store", str(tmp_path / "runs.db")]) == 0
    printed = capsys.readouterr().out
    # In the closing table. The lines above it come as the replies do.
    assert printed.rindex("2,048 tokens") < printed.rindex("16,384 tokens")
    with pytest.raises(SystemExit):
        main(["run", "Q", "-m", HAIKU, "--budgets", "1,024"])
