"""The list of examples, and what data/README.md says of the published ones."""

from pathlib import Path

import pytest

import reasonlab as rl

DATA = Path(__file__).parents[2] / "data"
PUBLISHED = {
    "nonobench": (1140, 30, 38),
    "pricing-reversal": (3031, 379, 8),
    "simpleqa": (25940, 4326, 6),
    "gpt-oss-mmlu": (2000, 500, 4),
}


def cut_off(name, by):
    return rl.example(name).query("status == 'truncated'").groupby(by, observed=True).size()


def test_every_table_is_listed_and_loads():
    listed = rl.examples()
    files = [*DATA.glob("*.jsonl"), *DATA.glob("*.csv.gz")]
    assert sorted(listed["name"]) == sorted(file.name.split(".")[0] for file in files)
    assert listed["description"].str.endswith(".").all()
    for name in listed["name"]:
        assert len(rl.example(name)) > 0
        assert f"`{name}`" in (DATA / "README.md").read_text("utf-8")


def test_the_default_is_still_arithmetic():
    assert rl.example().equals(rl.example("arithmetic"))


@pytest.mark.parametrize("name", ["nonobensh", ["nonobench"]])
def test_a_wrong_name_gets_the_right_ones(name):
    with pytest.raises(rl.InputError, match=r"Did you mean 'nonobench'\? There are: nonobench, pricing-reversal"):
        rl.example(name)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_runs_are_figures_only(name):
    runs = rl.example(name)
    assert (len(runs), runs["task"].nunique(), len(rl.summarize(runs))) == PUBLISHED[name]
    assert not {"prompt", "expected", "answer", "reasoning"} & set(runs)
    assert not runs.duplicated(["task", "model", "effort"]).any()


def test_the_runs_that_were_cut_off():
    assert cut_off("pricing-reversal", "model").to_dict() == {"MiniMax-M2.5": 285, "kimi-k2.5": 35}
    assert cut_off("simpleqa", "model").to_dict() == {"MiniMax-M2.5": 1861}
    assert cut_off("gpt-oss-mmlu", "effort").to_dict() == {"medium": 1, "high": 40, "auto": 3}
    assert cut_off("nonobench", ["model", "effort"]).agg(["size", "min", "max"]).tolist() == [12, 1, 7]


def test_the_other_limits():
    puzzles, facts = rl.example("nonobench"), rl.example("simpleqa")
    free = puzzles.query("cost_usd == 0")["model"].value_counts()
    assert free.to_dict() == {"mimo-v2-flash": 60, "gpt-oss-120b": 11, "gpt-5.2": 1}
    assert (puzzles["status"] == "empty").sum() == 22
    assert facts.query("input_tokens == 0")["model"].tolist() == ["gpt-5.2"] * 112
