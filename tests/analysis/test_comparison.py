import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reasonlab import InputError
from reasonlab.analysis import audit, compare
from tests.analysis.tables import setting, table

LOW, HIGH = ("m", "low"), ("m", "high")


def test_differences_are_paired_on_shared_tasks():
    low, high = [1.0, 10, 100, 50, 1_000], [2.0, 12, 101, 52]
    found = compare(table(setting("low", cost_usd=low), setting("high", cost_usd=high)), LOW, HIGH).loc["cost_usd"]
    assert (found["difference"], found["tasks"], found["dropped"]) == (1.5, 4, 1)
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_rel(high, low[:4]).confidence_interval())
    assert found["ratio"] == pytest.approx(167 / 161)


def test_the_tasks_said_to_settle_a_question_do_settle_it():
    def scores(copies):
        runs = table(setting("low", score=[1, 1, 0, 0, 0] * copies), setting("high", score=[1, 0, 1, 1, 0] * copies))
        return compare(runs, LOW, HIGH).loc["score"]

    found = scores(4)
    enough = (20 + found["more_tasks"]) // 5
    assert found["verdict"] == scores(enough - 2)["verdict"] == "too few runs"
    assert scores(enough + 2)[["verdict", "more_tasks"]].tolist() == ["b higher", 0]


def test_a_measure_that_is_zero_on_one_side_has_a_verdict_but_no_ratio():
    runs = table(setting("off", reasoning_tokens=[0] * 4), setting("low", reasoning_tokens=[90, 100, 120, 95]))
    found = compare(runs, ("m", "none"), LOW).loc["reasoning_tokens"]
    assert found["verdict"] == "b higher"
    assert np.isnan(found["ratio"])


def test_one_prompt_is_compared_by_its_repeats():
    runs = table(setting("low", task="p", score=[0] * 6), setting("high", task="p", score=[1] * 6))
    found = compare(runs, LOW, HIGH).loc["score"]
    assert (found["verdict"], found["tasks"]) == ("b higher", 6)
    assert "one prompt" in found["note"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (HIGH, "no shared task"),
        (LOW, "two different"),
        (("m", "max"), "was run at low, high"),
        (("mm", "low"), "Did you mean 'm'"),
        (("v", "low"), "variants 'a', 'b'"),
        ("high", r"\(model, effort\)"),
    ],
)
def test_a_comparison_that_cannot_be_made_names_the_cause(other, cause):
    runs = table(setting("low", task=[1, 2]), setting("high", task=[3]), setting("low", "v", variant=["a", "b"]))
    with pytest.raises(InputError, match=cause):
        compare(runs.assign(score=1), LOW, other)


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ([2, 3, 2.5, 2], "deeper"),
        ([0.5, 0.4, 0.5, 0.6], "shallower"),
        ([1, 1.02, 0.97, 1], "no measurable effect"),
        ([1.05, 1.06, 1.05, 1.04], "no measurable effect"),
        ([0.5, 2, 1, 3], "too few runs"),
        ([1, 1], "too few runs"),
    ],
)
def test_audit_verdicts(ratios, verdict):
    lengths = np.array([100, 900, 300, 5_000])[: len(ratios)]
    runs = table(setting("low", output_tokens=lengths), setting("high", output_tokens=lengths * ratios))
    (step,) = audit(runs).itertuples()
    assert (step.verdict, step.token_ratio) == (verdict, pytest.approx(stats.gmean(ratios)))


@pytest.mark.parametrize(("tasks", "repeats"), [(4, 1), (8, 4), (30, 4)])
def test_an_ignored_effort_is_seldom_called_deeper_or_shallower(tasks, repeats):
    rng, models = np.random.default_rng(0), 1_500
    length = rng.normal(7, 1, (models, tasks))
    model, task, repeat = np.indices((models, tasks, 1 + repeats)).reshape(3, -1)
    runs = pd.DataFrame({"model": model, "task": task, "effort": np.where(repeat, "high", "low")})
    verdicts = audit(runs.assign(output_tokens=rng.lognormal(length[model, task], 1)))["verdict"]
    assert len(verdicts) == models
    assert verdicts.isin(["deeper", "shallower"]).mean() < 0.065


def test_auto_is_a_step_only_from_off_and_failed_levels_are_stepped_over():
    runs = table(
        *(setting(level, "a", output_tokens=[5, 6]) for level in ("off", "low", "high", "auto")),
        setting("medium", "a", status=["error"] * 2),
        *(setting(level, "b", output_tokens=[5, 6]) for level in ("high", "auto")),
    )
    assert audit(runs)[["lower", "higher"]].values.tolist() == [["off", "low"], ["low", "high"], ["off", "auto"]]


def test_audit_flags_an_off_that_reasoned_a_token_limit_and_no_shared_task():
    runs = table(
        setting("off", output_tokens=[50, 60], reasoning_tokens=[0, 30]),
        setting("low", output_tokens=[99, 99], status="truncated"),
        setting("high", task=[7, 8], output_tokens=[99, 99]),
    )
    first, second = audit(runs).itertuples()
    assert (first.off_reasoned, second.off_reasoned) == (True, False)
    assert "truncated" in first.note
    assert (second.verdict, second.dropped, "no shared task" in second.note) == ("too few runs", 4, True)


def test_repeats_of_one_prompt_are_two_independent_samples():
    low, high = [3.0, 9, 4, 7, 5], [8.0, 6, 12, 9, 10, 11, 7, 30]
    runs = table(setting("low", task="p", output_tokens=low), setting("high", task="p", output_tokens=high))
    found = compare(runs, LOW, HIGH).loc["output_tokens"]
    welch = stats.ttest_ind(high, low, equal_var=False)
    assert (found["a"], found["b"], found["dropped"]) == (np.mean(low), np.mean(high), 0)
    assert found["high"] == pytest.approx(found["difference"] * (1 + stats.t.ppf(0.975, 4) / welch.statistic))
    assert audit(runs)["token_ratio"][0] == pytest.approx(stats.gmean(high) / stats.gmean(low))
    pd.testing.assert_frame_equal(audit(runs), audit(runs.sample(frac=1, random_state=0)))
