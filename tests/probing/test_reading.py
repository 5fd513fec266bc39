import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from tests.probing.conftest import MODEL


def test_where_the_answer_settled_and_who_lost_it(probes):
    columns = [
        "settled_tokens",
        "unsettled_tokens",
        "first_right_tokens",
        "wasted_share",
        "lost_right_answer",
        "method",
    ]
    assert rl.overthinking(probes)[columns].to_numpy().tolist() == [
        [30, 20, 30, 0.25, False, "probe"],
        [30, 20, 10, 0.25, True, "probe"],
    ]


def test_an_answer_that_comes_back_has_settled_only_the_second_time():
    answers = ["It is 12.", "**12**", "So 13.", "12", "The answer is 12.0"]
    probes = pd.DataFrame({"answer": answers, "cut_tokens": range(0, 50, 10), "cut_chars": range(5)})
    (row,) = rl.overthinking(probes.assign(run_id="r", task="t", model="m", effort="high")).itertuples()
    assert (row.settled_tokens, row.trace_tokens) == (30, 40)


def test_the_runs_own_answer_ends_a_trace_that_was_not_probed_to_its_end(deep):
    found = rl.overthinking(rl.probe(deep, cuts=[0, 10], models=MODEL, progress=False))
    columns = ["final_answer", "trace_tokens", "unsettled_tokens", "wasted_share"]
    assert found[columns].to_numpy().tolist() == [["42", 40, 10, 0], ["9", 40, 10, 0]]


@pytest.mark.parametrize("answers", [["7", "7", "7", "12"], ["12", "12", "7", "12"]])
def test_an_answer_that_changes_at_the_last_cut_never_settled(answers):
    probes = pd.DataFrame({"answer": answers, "cut_tokens": range(0, 40, 10), "cut_chars": range(4)})
    probes = probes.assign(run_id="r", task="t", model="m", effort="high")
    (row,) = rl.overthinking(probes).itertuples()
    assert (pd.isna(row.settled_tokens), row.wasted_share, row.final_answer) == (True, 0, "12")
    assert "never settled" in row.note
    ax = rl.plot.trace(probes, "t")
    assert "never settled: it was still changing at the last cut, between 20 and 30 tokens" in ax.get_label()
    assert [each.get_text() for each in ax.texts if each.get_text().endswith(("settled", "by 30"))] == ["never settled"]


def test_a_run_that_answered_otherwise_than_the_probe_of_its_whole_trace_is_pointed_out():
    probes = rl.example("riddles_probes")
    notes = rl.overthinking(probes).set_index("task")["note"]
    assert notes.str.extract(r"itself answered (\d+)")[0].dropna().to_dict() == {"rolls": "27", "shirts": "6"}
    assert "The run itself answered 27." in rl.plot.trace(probes, "rolls").get_label()


def test_the_same_answer_in_other_words_is_not_pointed_out(probes):
    found = rl.overthinking(probes.assign(run_answer="So the answer is **42**."))
    assert found["note"].tolist() == ["", "the run itself answered 42, unlike the probe of its whole trace"]


def test_a_failed_probe_makes_its_run_unknown_and_leaves_it_out_of_every_budget(probes):
    probes.loc[1, ["status", "answer", "score"]] = ["error", "", np.nan]
    assert rl.overthinking(probes)["settled_tokens"].isna().tolist() == [True, False]
    curve = rl.budget_curve(probes)
    assert curve["score"].tolist() == [0, 1, 1, 0, 0]
    assert set(curve["note"]) == {"1 run with failed or unmade probes left out"}


def test_the_curve_gives_the_score_tokens_and_cost_of_real_runs_at_those_budgets(runs, probes):
    curve, real = rl.budget_curve(probes, [0, 10, 30, 100]), rl.summarize(runs)
    for column in ("score", "score_low", "score_high", "output_tokens", "cost_usd"):
        assert curve[column].tolist() == pytest.approx(real[column].tolist())
    assert curve["cut_rate"].tolist() == [1, 1, 1, 0]


def test_a_budget_between_cuts_scores_as_the_lower_and_pays_for_itself(probes):
    lower, between = rl.budget_curve(probes[probes["task"] == "settles"], [20, 29]).itertuples()
    assert (lower.score, between.score) == (0, 0)
    assert between.cost_usd - lower.cost_usd == pytest.approx(9 * 10 / 1e6)


def test_budgets_that_no_probe_speaks_for_are_unknown(runs):
    probes = rl.probe(runs[runs["effort"] == "medium"], cuts=[10, 30], models=MODEL, progress=False)
    curve = rl.budget_curve(probes, [5, 10, 30, 31])
    assert curve["score"].isna().tolist() == [True, False, False, True]
    assert rl.budget_curve(probes)["budget"].tolist() == [10, 30]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_saved_probes_read_the_same(suffix, runs):
    probes = rl.probe(runs, cuts=3, models=MODEL, progress=False)
    loaded = rl.load(rl.save(probes, f"probes.{suffix}"))
    for read in (rl.overthinking, rl.budget_curve):
        pd.testing.assert_frame_equal(read(loaded), read(probes))


def test_repricing_probes_reprices_the_curve(probes):
    doubled = rl.reprice(probes, {MODEL.name: rl.Price(2, 20)})
    assert rl.budget_curve(doubled)["cost_usd"].tolist() == pytest.approx(
        (2 * rl.budget_curve(probes)["cost_usd"]).tolist()
    )


def test_a_runs_table_falls_back_to_the_first_mention(deep):
    found = rl.overthinking(deep)
    assert set(found["method"]) == {"mention"}
    assert found["settled_tokens"].tolist() == [21, 21]  # the second number is the 21st word
    assert found["lost_right_answer"].tolist() == [False, True]


def test_a_summary_is_not_read_for_mentions(deep):
    mixed = deep.assign(reasoning_kind=["full", "summary"])
    assert rl.overthinking(mixed)["settled_tokens"].isna().tolist() == [False, True]
    with pytest.raises(rl.InputError, match="a summary"):
        rl.overthinking(mixed.tail(1))
