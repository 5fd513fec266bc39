"""A review of gpt-oss-20b's real answers, against labels for all of them."""

from itertools import combinations

import pandas as pd
import pytest

import reasonlab as rl

pytestmark = pytest.mark.conformance


def test_about_a_tenth_of_the_labels_gives_the_same_differences(conformance):
    runs = pd.read_csv(conformance / "gpt-oss-answers.csv.gz").replace({"effort": {"unspecified": "auto"}})
    full = runs.assign(score=1.0 * (runs["stated_letter"] == runs["expected"]))
    labels, used = full.groupby(["task", "answer"])["score"].first(), []

    def look_up(answer, task):
        used.append(task["task"])
        return labels[task["task"], answer]

    reviewed = rl.review(runs.drop(columns=["expected", "stated_letter"]), look_up)
    assert len(used) < 0.1 * len(runs)
    assert len(set(used)) < 0.13 * runs["task"].nunique()
    for pair in combinations([("gpt-oss-20b", effort) for effort in runs["effort"].unique()], 2):
        ours, true = (rl.compare(each, *pair).loc["score", ["difference", "low", "high"]] for each in (reviewed, full))
        assert ours.tolist() == pytest.approx(true.tolist())
