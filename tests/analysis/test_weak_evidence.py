"""A verdict claims no more than a partial, small or mixed table shows."""

import json

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.analysis import run_race
from reasonlab.runs.served import is_same_model
from tests.analysis.tables import replayer, setting, table

LOW, HIGH = ("m", "low"), ("m", "high")


def level_pair(tasks, score=1.0):
    runs = table(*(setting(effort, score=[score] * tasks, cost_usd=cost) for effort, cost in (("low", 1), ("high", 3))))
    return runs.assign(status="ok", repeat=0)


def skipping(runs, rows, **more):
    return runs.assign(status=runs["status"].mask(rows, "skipped"), score=runs["score"].mask(rows), **more)


def test_a_partial_table_is_never_settled_until_its_calls_are_made():
    whole = level_pair(100)
    partial = skipping(whole, whole["task"] >= 90)
    pick = rl.recommend(partial)
    assert not pick.settled
    assert pick.sentences()[0].startswith("The best so far is m at low")
    assert pick.sentences()[1].startswith("This is a partial table: 20 of its 200 calls were skipped")
    assert "Best so far: " in rl.plot.frontier(partial).get_label()
    assert rl.recommend(pd.concat([partial, whole[whole["task"] >= 90]])).settled


def test_a_task_that_the_cap_cut_leaves_for_every_setting_and_repeat():
    runs = pd.concat([level_pair(10), level_pair(10).assign(repeat=1)], ignore_index=True)
    runs.loc[runs["task"] == 9, ["score", "cost_usd"]] = [0, 50]
    cut = (runs["task"] == 9) & (runs["effort"] == "high") & (runs["repeat"] == 0)
    runs = skipping(runs, cut, cut_by_cap=cut.astype("boolean").where(cut))
    summary = rl.summarize(runs)
    assert summary[["n", "score", "cost_usd"]].to_numpy().tolist() == [[18, 1, 1], [18, 1, 3]]
    assert summary["note"].str.contains("partial").all()
    assert "leaves out 1 task on which the spend cap cut a reply off" in rl.recommend(runs).alerts[0]
    assert rl.summarize(runs[runs["task"] == 9])["n"].tolist() == [2, 1]
    with pytest.raises(rl.InputError, match="cut off a reply in every task"):
        rl.recommend(skipping(runs, runs["effort"] == "high", cut_by_cap=runs["effort"] == "high"))


def test_settings_on_different_tasks_say_so():
    runs = level_pair(100).iloc[10:]
    assert "have not all run the same tasks: of 100, m at low ran 90." in str(rl.recommend(runs))
    assert "not run the same tasks" in rl.compare(runs, LOW, HIGH).loc["score", "note"]


def test_a_race_is_partial_only_if_it_was_stopped():
    runs = level_pair(300)
    ended = run_race(*replayer(runs))
    assert len(ended.dropped) == 1
    assert str(ended).startswith("Use m at low")
    assert "partial" not in str(ended)
    assert "same tasks" not in str(ended)

    tasks, settings, run_round = replayer(level_pair(3000))
    reasons = iter(["the spend cap was reached"])
    stopped = run_race(tasks, settings, run_round, why_stop=lambda: next(reasons))
    assert rl.recommend(stopped.runs).settled
    assert (stopped.settled, str(stopped)[:15]) == (False, "The best so far")


@pytest.mark.parametrize("margin", [0.05, 1])
@pytest.mark.parametrize("tasks", [1, 2])
def test_a_run_or_two_is_no_advice(tasks, margin):
    pick = rl.recommend(level_pair(tasks), margin=margin)
    assert (str(pick)[:12], pick.settled) == ("Too few runs", False)


def test_a_handful_of_tasks_gives_only_the_best_so_far():
    assert str(rl.recommend(level_pair(5))).startswith("The best so far is m at low: 67% cheaper")


@pytest.mark.parametrize(
    ("right_at_high", "margin", "opening"), [(0, 0.05, "Check"), (6, 0.05, "Check"), (40, 0.5, "Lower")]
)
def test_a_setting_that_got_nothing_right_is_never_advised(right_at_high, margin, opening):
    runs = level_pair(200, score=0.0)
    runs.loc[(runs["effort"] == "high") & (runs["task"] < right_at_high), "score"] = 1
    pick = rl.recommend(runs, margin=margin)
    assert (str(pick).split()[0], pick.settled) == (opening, False)


@pytest.mark.parametrize(("ratio", "verdict"), [(1.18, "b higher"), (0.85, "b lower"), (1, "no measurable effect")])
def test_a_steady_change_in_the_bill_is_an_effect(ratio, verdict):
    costs = pd.Series(range(100, 160))
    runs = table(setting("low", cost_usd=costs), setting("high", cost_usd=costs * ratio))
    assert rl.compare(runs, LOW, HIGH).loc["cost_usd", "verdict"] == verdict
    steps = rl.audit(runs.assign(output_tokens=runs["cost_usd"]))
    assert (steps["verdict"][0] == "no measurable effect") == (ratio == 1)


@pytest.mark.parametrize(
    ("asked", "served"),
    [
        ("openai/gpt-5.2", "gpt-5.2-2025-12-11"),
        ("openrouter/anthropic/claude-haiku-4.5", "anthropic/claude-4.5-haiku-20251001"),
        ("anthropic/claude-sonnet-4-0", "claude-sonnet-4-20250514"),
        ("gw/claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("gw/claude-sonnet-4-5", "claude-sonnet-4-5@20250929"),
        ("mistral/mistral-small-latest", "mistral-small-2506"),
        ("gemini/gemini-2.5-pro-preview", "models/gemini-2.5-pro-preview-05-06"),
        ("openrouter/minimax/minimax-m2:free", "minimax/minimax-m2"),
        ("box/qwen3-1.7b", "/weights/Qwen3-1.7B-Q4_K_M.gguf"),
        ("ollama/qwen3", "qwen3:latest"),
    ],
)
def test_another_spelling_is_the_same_model(asked, served):
    assert is_same_model(asked, served)


@pytest.mark.parametrize(
    ("asked", "served"),
    [
        ("openai/gpt-5", "gpt-5-mini-2025-08-07"),
        ("openai/gpt-5", "gpt-5.2"),
        ("openai/gpt-4o-2024-05-13", "gpt-4o-2024-08-06"),
        ("gemini/gemini-2.5-flash", "gemini-3.8-flash"),
        ("anthropic/claude-opus-4-5", "claude-opus-5-4"),
        ("ollama/gpt-oss:120b", "gpt-oss:20b"),
        ("gw/deepseek-v3", "deepseek-v4"),
    ],
)
def test_another_size_version_or_snapshot_is_another_model(asked, served):
    assert not is_same_model(asked, served)


def test_replies_from_another_model_are_named():
    runs = level_pair(20).assign(served_model=["m-mini"] * 5 + ["m-2026-01-01"] * 35)
    assert rl.recommend(runs).sentences()[1] == "Another model answered for m in 5 of 40 runs: m-mini."
    assert rl.summarize(runs)["note"].tolist() == ["answered by m-mini", ""]
    assert "answered by m-mini" in rl.compare(runs, LOW, HIGH).loc["score", "note"]
    assert "m-mini" in rl.plot.frontier(runs).get_label()
    assert rl.recommend(runs.assign(serves="maker/m-mini")).alerts == ()


def picture(**described):
    return json.dumps([described])


@pytest.mark.parametrize(
    ("before", "after", "are_unlike"),
    [
        ({"prompt": "Add."}, {"prompt": "Add up."}, True),
        ({}, {"system": "Be brief."}, True),
        ({"attachments": picture(path="a", sha256="1")}, {"attachments": picture(path="a", sha256="2")}, True),
        ({"attachments": picture(path="a", sha256="1")}, {"attachments": picture(path="b", sha256="1")}, False),
        ({"prompt": None}, {}, False),
        ({"prompt": "A or B?"}, {"prompt": "B or A?", "repeat": 1}, False),
    ],
)
def test_runs_of_an_edited_task_are_kept_apart(before, after, are_unlike):
    runs = setting("low", score=[0] * 4, prompt="Add.", repeat=0)
    summary = rl.summarize(pd.concat([runs.assign(**before), runs.assign(score=1, **after)]))
    expected = {"": 1, "earlier prompt 1": 0} if are_unlike else {"": 0.5}
    assert dict(zip(summary["variant"], summary["score"], strict=True)) == expected


def test_the_latest_prompt_keeps_its_variant_in_any_order_of_rows():
    old = setting("low", score=[0, 1, 1], prompt=["typo", "b", "c"], started_at="2026-01-01T00:00:00Z")
    fixed = setting("low", score=[1], prompt="a", started_at="2026-01-02T00:00:00Z")
    summary = rl.summarize(pd.concat([fixed, old]))
    assert summary[["variant", "tasks", "score"]].to_numpy().tolist() == [["", 3, 1], ["earlier prompt 1", 1, 0]]


def test_a_corrected_typo_does_not_unsettle_the_pick():
    runs = level_pair(100).assign(prompt="Add.")
    assert rl.recommend(pd.concat([runs[runs["task"] == 0].assign(prompt="Ad."), runs])).settled
