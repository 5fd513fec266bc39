"""A token limit must not pose as a weak model, nor a cost of 0 as a bargain."""

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.analysis.samples.unfair_zeros import CUT_OFF
from tests.analysis.tables import setting, table

STRONG = setting("high", "strong", score=[1] * 40, cost_usd=2.0, status="ok", output_tokens=range(3001, 3041))
SHORT = list(range(501, 521))


def beside_strong(status, output_tokens, score=(1,) * 20 + (0,) * 20):
    return table(
        STRONG, setting("high", "limited", score=score, cost_usd=1.0, status=status, output_tokens=output_tokens)
    )


@pytest.mark.parametrize(
    ("last_status", "last_lengths", "words"),
    [
        ("truncated", range(900, 920), "cut off"),
        ("empty", [2048] * 20, "seems to have cut off"),
        ("ok", [4000] * 20, "seems to have cut off"),
        ("empty", range(1900, 1920), "seems to have cut off"),
    ],
)
def test_a_setting_that_was_cut_off_is_named_though_it_lost(last_status, last_lengths, words):
    runs = beside_strong(["ok"] * 20 + [last_status] * 20, [*SHORT, *last_lengths])
    assert f"A token limit {words} many runs of limited at high (50%). A low score there" in str(rl.recommend(runs))
    assert [CUT_OFF in note for note in rl.summarize(runs)["note"]] == [True, False]
    assert "truncated" in rl.compare(runs, ("limited", "high"), ("strong", "high")).note["score"]


@pytest.mark.parametrize(
    "runs",
    [
        beside_strong("ok", [1000] * 40, score=[0] * 40),
        beside_strong("ok", [*SHORT, *[777] * 20]),
        beside_strong("ok", [*[1024] * 20, *SHORT]),
        beside_strong(["ok"] * 20 + ["empty"] * 20, [*SHORT, *range(20)]),
    ],
    ids=["one length", "not round", "right at the top", "short and empty"],
)
def test_no_limit_is_made_up(runs):
    assert "limit" not in str(rl.recommend(runs)).replace("limited", "")
    assert not rl.summarize(runs)["note"].str.contains("cut off").any()


def test_the_picks_own_limit_is_told():
    runs = beside_strong(["ok"] * 38 + ["empty"] * 2, [*range(1, 39), 512, 512], score=[1] * 38 + [0] * 2)
    assert "A token limit seems to have cut off 5.0% of the runs of limited at high." in rl.recommend(runs).caveats


def with_costs(costs, **columns):
    return table(
        setting("low", "gift", score=[1] * 100, cost_usd=costs, **columns),
        setting("low", "fair", score=[1] * 100, cost_usd=1.0),
        setting("low", "dear", score=[1] * 100, cost_usd=3.0),
    )


@pytest.mark.parametrize(("costs", "free"), [(0.0, 100), ([0.0] * 60 + [2.0] * 40, 60)])
def test_a_win_by_costs_of_zero_leads_with_a_warning(costs, free):
    pick = rl.recommend(with_costs(costs))
    headline = pick.sentences()[0]
    assert (pick.model, pick.settled, pick.more_tasks) == ("gift", False, None)
    assert headline.startswith(f"Check the price of gift at low before you choose: it is the pick, but {free} of its")
    assert headline.endswith("The cheapest paid setting that is good enough is fair at low.")


@pytest.mark.parametrize(
    "runs", [with_costs([0.0] + [0.5] * 99), with_costs(0.0, cost_source="assumed")], ids=["wins anyway", "told so"]
)
def test_zeros_that_are_harmless_or_meant_get_only_a_remark(runs):
    pick = rl.recommend(runs)
    assert pick.sentences()[1].startswith("Use gift at low")
    assert pick.settled
    assert "recorded as free" in str(pick)


def test_the_examples_carry_their_warnings(tmp_path):
    easy = rl.example("nonobench").query("size == '5x5'")
    assert str(rl.recommend(easy, margin=0.5)).startswith("Check the price of mimo-v2-flash at high")
    report = rl.write_report(rl.example("pricing-reversal"), tmp_path / "report.html").read_text("utf-8")
    assert "cut off many runs of MiniMax-M2.5 at auto (75%) and kimi-k2.5 at auto (9%)" in report


def test_a_mistyped_variant_and_an_ungraded_setting_are_named_as_such():
    runs = pd.DataFrame({"task": range(10), "model": "m", "effort": "low", "cost_usd": 0.01})
    both = pd.concat([runs.assign(variant="graded", score=1), runs.assign(variant="ungraded")])
    assert "its runs were not graded" in str(rl.recommend(both))
    with pytest.raises(rl.InputError, match="no variant 'gradde'"):
        rl.compare(both, ("m", "low", "gradde"), ("m", "low", "ungraded"))
