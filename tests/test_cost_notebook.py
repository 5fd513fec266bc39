"""Each claim in the cost notebook, worked out from the runs and then looked for in its text."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

import reasonlab as rl

CELLS = nbformat.read(Path(__file__).parents[1] / "notebooks/5-cost-analysis.ipynb", 4).cells
TEXT = "\n".join(cell.source for cell in CELLS if cell.cell_type == "markdown")
GPT, FLASH, PRO, OSS = "gpt-5.2", "gemini-3-flash-preview", "gemini-3.1-pro-preview", "gpt-oss-20b"


@pytest.fixture(scope="module")
def questions():
    return rl.example("pricing-reversal")


@pytest.fixture(scope="module")
def maths(questions):
    return questions[questions["dataset"] == "aime"]


@pytest.fixture(scope="module")
def mmlu():
    return rl.example("gpt-oss-mmlu")


def runs_of(runs, model, effort):
    return runs[(runs["model"] == model) & (runs["effort"] == effort)]


def test_no_price_can_be_taken_for_maths():
    assert "$" not in TEXT
    for output in (output for cell in CELLS for output in cell.get("outputs", ())):
        html = output.get("data", {}).get("text/html", "")
        assert "$" not in re.sub("<[^>]*>", "", html) or re.match(r"<div[^>]*(tex2jax|mathjax)_ignore", html)


def test_the_setting_to_buy_and_its_total(maths):
    means = maths.groupby("model")[["cost_usd", "score"]].mean()
    totals, tasks = 100_000 * (means["cost_usd"] + 0.75 * (1 - means["score"])), maths["task"].nunique()
    assert len(means) == 8
    assert f"the same {tasks} maths problems" in TEXT
    assert f"Buy {totals.idxmin()}, for about {round(totals.min(), -2):,.0f} dollars a month" in TEXT
    more, times = (
        tasks * (means["score"][GPT] - means["score"][FLASH]),
        means["cost_usd"][GPT] / means["cost_usd"][FLASH],
    )
    assert f"got {more:.0f} more problems right, but its bill is {times:.1f} times as high" in TEXT
    pick = rl.recommend(maths, error_cost=0.75, calls=100_000)
    assert not pick.settled
    assert pick.more_tasks_cost < pick.more_tasks_value


def test_the_break_even_ranges(maths):
    ranges = rl.break_even(maths)
    assert list(ranges["model"]) == ["MiniMax-M2.5", "gpt-5-mini", FLASH, GPT]
    _, mini, flash, gpt = ranges["error_cost_from"]
    assert f"from {100 * mini:.0f} to {100 * flash:.0f} cents an error, Gemini 3 Flash up to {gpt:.2f} dollars" in TEXT
    output = maths.loc[maths["model"] == "MiniMax-M2.5", "output_tokens"]
    assert f"{output.max():,} tokens cut off {(output == output.max()).mean():.0%} of its runs" in TEXT


def test_the_list_prices_are_those_behind_the_costs(questions):
    def output_price(model):
        runs = questions[questions["model"] == model]
        tokens, costs = runs[["input_tokens", "output_tokens"]].to_numpy(float), runs["cost_usd"].to_numpy(float)
        return 1e6 * np.linalg.lstsq(tokens, costs, rcond=None)[0][1]

    flash, gpt = output_price(FLASH), output_price(GPT)
    assert f"listed at {flash:.3g} dollars per million output tokens, and GPT-5.2 at {gpt:.3g}." in TEXT


def test_reasoning_is_most_of_the_bill(questions):
    [other] = rl.bill(questions).query("reasoning_share <= 0.8")["model"]
    assert f"over 80% of the bill for every model but {other}" in TEXT
    change = rl.compare(questions, (GPT, "high"), (FLASH, "auto"))
    assert f"Flash thinks {change['ratio']['reasoning_tokens']:.0f} times as long" in TEXT
    assert all(f"both cost about {100 * change[side]['cost_usd']:.0f} cents" in TEXT for side in "ab")


def test_a_setting_for_each_workload(questions):
    *amounts, choosing = next(cell.source for cell in CELLS if "rl.policy(" in cell.source).splitlines()
    names = {"rl": rl, "questions": questions}
    exec("\n".join(amounts), names)
    plan = eval(choosing, names)
    assert [each.model for each in plan.settings.values()] == [GPT, "gpt-5-mini", "gpt-5-mini"]
    assert plan.held_out_saving_low > 0
    assert f"saves about {round(plan.held_out_saving, -2):,.0f} dollars a month" in TEXT


def test_more_effort_stops_paying(mmlu):
    high, medium = (rl.compare(mmlu, (OSS, "low"), (OSS, effort)) for effort in ("high", "medium"))
    assert f"answered {mmlu['task'].nunique()} MMLU questions" in TEXT
    assert f"`high` uses {high['ratio']['reasoning_tokens']:.0f} times the reasoning of `low`" in TEXT
    assert high["difference"]["score"] <= 0
    times, gain = medium["ratio"]["reasoning_tokens"], 100 * medium["difference"]["score"]
    assert f"`medium` uses {times:.0f} times as much and gains {gain:.0f} points" in TEXT
    assert medium["low"]["score"] < 0


def test_what_high_might_have_scored_with_no_limit(mmlu):
    scores = mmlu.pivot_table("score", index="task", columns="effort", observed=True)
    cut_off = runs_of(mmlu, OSS, "high").query("status == 'truncated'")["task"]
    assert f"cut off {len(cut_off)} of the runs at `high`" in TEXT
    assert not scores.loc[cut_off, "high"].any()
    scores.loc[cut_off, "high"] = scores.loc[cut_off, "medium"]
    means = scores.mean()
    assert f"reached {means['high']:.0%}, against {means['medium']:.0%} for `medium` and {means['low']:.0%}" in TEXT


def test_what_a_limit_saves():
    facts = rl.example("simpleqa")
    curve = rl.budget_curve(facts, budgets=[4000]).set_index("model")
    saving, loss = curve["saving"], -100 * curve["score_change"]
    assert f"{facts['task'].nunique():,} short questions" in TEXT
    assert f"4,000 tokens saves {saving[FLASH]:.0%} of Gemini 3 Flash's bill and loses {loss[FLASH]:.1f} points" in TEXT
    assert f"saves {saving[PRO]:.0%} on Gemini 3.1 Pro for {loss[PRO]:.1f} points" in TEXT
    assert saving["gpt-5-mini"] < 0.005
    flash = facts[facts["model"] == FLASH]
    is_long = flash["output_tokens"] > 4000
    assert f"cuts off only {is_long.mean():.1%} of its runs" in TEXT
    assert flash.loc[is_long, "score"].mean() < 0.5
