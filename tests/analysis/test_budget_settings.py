import copy
import json

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl

BUDGETS = [512, 2048, 16384]


def study(budgets=(16384, 0, 2048, 512), tasks=40, effort="auto"):
    """Task n needs 50 n tokens of thought, and takes them if its budget allows."""
    rows = []
    for budget in budgets:
        for task in range(tasks):
            needed = 50 * task
            used = min(budget, needed)
            row = {"task": f"t{task}", "model": "m", "effort": effort if budget else "off", "thinking_budget": budget}
            row |= {"route": "ab"[task % 2], "answer": str(used), "score": float(used == needed), "latency_s": 1 + used}
            rows.append(row | {"reasoning_tokens": used, "output_tokens": used + 10, "input_tokens": 5})
            rows[-1]["cost_usd"] = (used + 10 + budget / 100) / 1e5
    return pd.DataFrame(rows)


@pytest.mark.parametrize("table_of", [rl.summarize, rl.agreement, rl.bill, lambda runs: rl.project(runs, 10)])
def test_tables_have_a_row_for_each_budget(table_of):
    assert sorted(table_of(study())["thinking_budget"]) == [0, *BUDGETS]


def test_budgets_are_in_order_and_make_no_variant():
    for by in (None, "thinking_budget"):
        summary = rl.summarize(study(), by=by)
        assert (summary["thinking_budget"].tolist(), set(summary["variant"])) == ([0, *BUDGETS], {""})
    assert rl.budget_curve(study(BUDGETS), [300])["thinking_budget"].tolist() == BUDGETS


def test_a_number_names_a_budget():
    runs = study()
    pick = rl.recommend(runs, baseline=("m", 16384), margin=0.2)
    assert (pick.setting.thinking_budget, pick.baseline.thinking_budget) == (2048, 16384)
    assert "m at 2,048 tokens" in str(pick)
    assert rl.compare(runs, ("m", 0), ("m", np.int64(512))).loc["score", ["a", "b"]].tolist() == [1 / 40, 11 / 40]
    assert set(rl.agreement(runs, reference=copy.deepcopy(pick.setting))["deepest_budget"]) == {2048}
    graded = rl.grade(runs.assign(status="ok", prompt="Q"), reference=("m", 16384))
    assert graded.groupby("thinking_budget")["score"].mean().tolist()[:3] == [1 / 40, 11 / 40, 1]
    with pytest.raises(rl.InputError, match="run at off, 512 tokens, 2,048 tokens, 16,384 tokens"):
        rl.compare(runs, ("m", 0), ("m", 100))


def test_dollar_decisions_give_the_budget():
    assert rl.break_even(study())["thinking_budget"].iloc[-1] == 2048
    policy = rl.policy(study(), "route", error_cost=1, calls=1000, baseline=("m", 16384))
    assert policy.table["thinking_budget"].tolist() == [2048, 2048]
    assert '"effort": "auto", "variant": "", "thinking_budget": 2048' in json.dumps(json.loads(policy.to_json()))


def test_audit_steps_through_the_budgets_and_shows_their_use():
    steps = rl.audit(study())
    assert steps[["lower_budget", "higher_budget"]].to_numpy().tolist() == [[0, 512], [512, 2048], [2048, 16384]]
    assert steps["verdict"].tolist() == ["deeper", "deeper", "no measurable effect"]
    used = [np.minimum(50 * np.arange(40), each).mean() / each for each in BUDGETS]
    assert steps["higher_budget_used"].tolist() == pytest.approx(used)
    assert steps["higher_budget_reached"].tolist() == [30 / 40, 1 / 40, 0]
    assert "no hard cut" in rl.audit(study().assign(reasoning_tokens=5000))["note"][1]
    assert "no run reached" in rl.audit(study([4096, 8192]))["note"][0]
    assert rl.audit(study().assign(reasoning_tokens=np.nan))["higher_budget_used"].isna().all()


def test_audit_shows_the_use_of_a_budget_that_is_in_no_step(tmp_path):
    runs = pd.concat([study([512]), study([512, 2048]).assign(model="other")])
    step, lone = rl.audit(runs).itertuples()
    assert (step.model, step.verdict) == ("other", "deeper")
    assert (lone.model, lone.verdict, lone.higher_budget) == ("m", "nothing to compare", 512)
    assert (lone.higher_budget_used, lone.higher_budget_reached) == (step.lower_budget_used, 30 / 40)
    assert pd.isna([lone.lower, lone.lower_budget, lone.token_ratio, lone.score_change_high]).all()
    assert "no hard cut" in rl.audit(study([512]).assign(reasoning_tokens=5000))["note"].item()
    assert "512 tokens → 512" not in rl.write_report(runs, tmp_path / "report.html").read_text()


def test_the_words_that_end_a_thought_are_no_overrun():
    steps = rl.audit(rl.example("riddles"))
    assert (steps["higher_budget_used"][:2].tolist(), set(steps["note"])) == ([1, 1], {""})
    without_texts = study([8, 16]).assign(reasoning_tokens=lambda runs: runs["thinking_budget"] + 13)
    assert rl.audit(without_texts)["note"].tolist() == [""]


def test_sufficient_effort_is_the_lowest_budget_that_was_right():
    needed = rl.sufficient_effort(study())
    assert needed["thinking_budget"].value_counts().to_dict() == {0: 1, 512: 10, 2048: 29}
    assert set(needed["deepest_budget"]) == {16384}


def test_no_step_leads_from_a_level_to_a_budget():
    steps = rl.audit(pd.concat([study([0, 512, 2048]), study([1000], effort="high").assign(thinking_budget=None)]))
    assert steps["lower"].tolist() == ["off", "off", "auto"]
    assert steps["higher_budget"].fillna(-1).tolist() == [-1, 512, 2048]


@pytest.mark.parametrize("effort", ["auto", "low"])
def test_one_line_joins_a_models_budgets(effort):
    ax = rl.plot.tradeoff(study(effort=effort), x="thinking_budget", y="score")
    (line,) = [each for each in ax.collections if each.get_zorder() == 2]
    assert [step[:, 0].tolist() for step in line.get_segments()] == [[0, 512], [512, 2048], [2048, 16384]]
    assert [each.get_text() for each in ax.get_xticklabels()] == ["0", "512", "2,048", "16,384"]


@pytest.mark.parametrize("name", ["tradeoff", "frontier", "tokens", "latency", "bill", "break_even", "budget"])
def test_plots_label_budgets_as_numbers(name):
    assert "2,048 tokens" in getattr(rl.plot, name)(study()).get_label()


def test_a_report_names_each_budget(tmp_path):
    page = rl.write_report(study(), tmp_path / "report.html").read_text()
    assert "m at 512 tokens → 2,048 tokens" in page
    assert "at auto" not in page
