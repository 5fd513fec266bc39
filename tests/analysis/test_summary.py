import numpy as np
import pandas as pd
import pytest

from reasonlab import InputError, Notice
from reasonlab.analysis import audit, describe_reasoning, frontier, project, recommend, sufficient_effort, summarize
from tests.analysis.tables import full_table, setting, table

READERS = [summarize, audit, frontier, recommend, sufficient_effort, describe_reasoning, lambda runs: project(runs, 5)]


def row(runs):
    (only,) = summarize(runs).itertuples()
    return only


def test_repeats_are_averaged_within_a_task_first():
    found = row(setting("low", task=["a", "a", "a", "b"], score=[1, 1, 1, 0], cost_usd=[1, 1, 1, 5]))
    assert (found.n, found.tasks, found.score, found.cost_usd, found.cost_per_correct) == (4, 2, 0.5, 3, 6)


def test_identical_repeats_add_no_certainty():
    once = setting("low", score=[1, 1, 1, 0, 1, 0, 1, 1])
    assert row(table(*[once] * 10)).score_low == row(once).score_low


def test_ten_of_ten_is_not_certain():
    found = row(setting("low", score=[1] * 10))
    assert (0.65 < found.score_low < 0.8, found.score_high) == (True, 1)


def test_one_prompt_takes_its_interval_from_the_repeats_even_across_sweeps():
    sweep = setting("low", task="only", repeat=[0, 1, 2, 3], score=[1, 1, 0, 1])
    found = row(table(sweep, sweep))
    assert found.score_low == row(setting("low", score=[1, 1, 0, 1] * 2)).score_low
    assert "one prompt" in found.note


def test_paid_failures_count_and_unpaid_ones_are_only_tallied():
    statuses = ["ok", "truncated", "empty", "refused", "error", "skipped"]
    runs = table(
        setting("low", status=statuses, score=[1, 0, 0, 0, 1, None], cost_usd=[1, 5, 1, 1, 99, None]),
        pd.DataFrame({"model": ["m"], "effort": "max", "status": "unsupported"}),
    )
    low, unsupported = summarize(runs).itertuples()
    assert (low.n, low.score, low.cost_usd, low.truncated_rate, low.errors, low.skipped) == (4, 0.25, 2, 0.25, 1, 1)
    assert (unsupported.n, unsupported.unsupported, unsupported.unranked) == (0, 1, "no completed run")
    assert np.isnan([unsupported.score, unsupported.cost_usd, unsupported.score_high, unsupported.cost_low]).all()


def test_what_was_not_measured_is_not_zero():
    found = row(setting("low", cost_usd=[2, None, 4]))
    assert found.cost_usd == 3
    assert "unknown cost" in found.note
    assert np.isnan([found.score, found.output_tokens, found.latency_p95_s, found.truncated_rate]).all()


def test_guesses_are_marked():
    note = row(setting("off", cost_source="assumed", tokens_source=["estimated", "reported"], reasoning_tokens=9)).note
    assert note == "estimated token counts; assumed prices; reasoned while off"


def test_depth_is_one_measure_for_the_whole_table():
    counted = setting("low", reasoning_tokens=[5, 5], output_tokens=8)
    assert row(counted).depth == 5
    mixed = summarize(table(counted, setting("high", output_tokens=[30, 30])))
    assert mixed["depth"].tolist() == [8, 30]
    assert mixed["note"].eq("depth is output tokens").all()


def test_a_row_met_twice_counts_once_and_rows_without_an_id_all_count():
    ours, foreign = setting("low", run_id=["a", "b"]), setting("low", task=[2, 3])
    assert row(pd.concat([ours, ours, foreign])).n == 4


def test_variants_are_never_pooled_and_levels_are_in_order():
    runs = table(setting("HIGH"), setting("none"), setting("high", variant="terse"))
    assert summarize(runs)[["effort", "variant"]].values.tolist() == [["off", ""], ["high", ""], ["high", "terse"]]


def test_by_splits_each_setting_and_ranks_within_a_split():
    runs = setting("low", size=["big", "small", "small", "small", None], score=[0, 1, 1, 0.4, 1], cost_usd=1)
    found = summarize(runs, by="size")
    assert found["score"].tolist() == pytest.approx([0, 0.8, 1])
    assert found["unranked"].eq("").all()


def test_means_and_quantiles_match_pandas():
    runs = full_table().sample(frac=0.8, random_state=0)
    by_setting = ["model", "effort"]
    means = runs.groupby([*by_setting, "task"], observed=True)[["score", "cost_usd", "output_tokens"]].mean()
    found = summarize(runs)
    np.testing.assert_allclose(found[means.columns], means.groupby(by_setting, observed=True).mean().astype(float))
    np.testing.assert_allclose(
        found["latency_p95_s"], runs.groupby(by_setting, observed=True)["latency_s"].quantile(0.95)
    )


def test_the_frontier_keeps_ties_and_drops_the_beaten():
    runs = table(
        setting("off", score=[0, 0], cost_usd=0),
        setting("low", score=[1, 0], cost_usd=1),
        setting("low", "twin", score=[0, 1], cost_usd=1),
        setting("medium", score=[1, 0], cost_usd=2),
        setting("high", score=[1, 1], cost_usd=3),
    )
    assert frontier(runs)["effort"].tolist() == ["off", "low", "low", "high"]


def test_unknown_cost_and_missing_tasks_are_unranked_not_cheap():
    runs = table(
        setting("low", score=[1, 0, 0, 0, 0], cost_usd=2),
        setting("low", "unpriced", score=[1] * 5),
        setting("low", "lucky", score=[1, 1], cost_usd=1),
    )
    with pytest.warns(Notice, match=r"lucky at low \(scored on only 2 of 5 tasks\) and unpriced at low \(unknown cost"):
        assert frontier(runs)["model"].tolist() == ["m"]


def test_seconds_stand_in_on_the_frontier():
    found = frontier(table(setting("low", score=[1, 1], latency_s=9), setting("high", score=[1, 1], latency_s=3)))
    assert found[["effort", "note"]].values.tolist() == [["high", "latency_s stands in for cost"]]


@pytest.mark.parametrize("read", READERS)
def test_reading_changes_nothing_and_needs_only_one_run(read):
    runs = full_table(models=1, tasks=1, repeats=1, levels=["low"])
    before = runs.copy()
    read(runs)
    pd.testing.assert_frame_equal(runs, before)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        (pd.DataFrame(), "empty"),
        ([1], "DataFrame"),
        (setting("low").rename(columns={"task": "tasks"}), "no column 'task'. Did you mean 'tasks'"),
        (setting("hihg"), "Unknown effort"),
        (setting(None), "'effort' has missing"),
        (setting("low", task=[None]), "'task' has missing"),
        (setting("low", status="fine"), "Unknown status 'fine'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, runs, cause):
    with pytest.raises(InputError, match=cause):
        read(runs)


@pytest.mark.parametrize("read", READERS[1:])
def test_a_table_of_failures_says_so(read):
    with pytest.raises(InputError, match=r"No run was completed \(2 error\)"):
        read(setting("low", status=["error"] * 2))


@pytest.mark.parametrize(
    ("column", "cause"), [({"score": 85}, "0 to 1"), ({"cost_usd": -1}, "0 or more"), ({"latency_s": "x"}, "numbers")]
)
def test_an_impossible_measure_is_refused(column, cause):
    with pytest.raises(InputError, match=cause):
        summarize(setting("low", **column))


def test_a_part_in_which_nothing_was_graded_is_ranked_as_an_ungraded_table_is():
    runs = pd.DataFrame({"task": range(20), "model": "m", "effort": "low", "cost_usd": 0.01})
    runs = runs.assign(kind=["closed"] * 10 + ["open"] * 10, score=[1] * 10 + [None] * 10)
    assert summarize(runs, by="kind")["unranked"].tolist() == ["", ""]
