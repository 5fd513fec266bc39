"""The default grader on real answers. benchmarks/grading.py prints the figures."""

import json

import pytest

import reasonlab as rl
from benchmarks.grading import agreement, graded, labelled_answers, stated_answers
from tests.standins.replies import Said

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize("folder", ["failing", "faults"])
def test_reported_misgrades_are_right_now(conformance, hosted, notices, folder):
    cases = [json.loads(file.read_text("utf-8")) for file in sorted(conformance.glob(f"{folder}/*.json"))]
    cases = [case for case in cases if "says" in case and "expected" in case]
    assert len(cases) > 10
    for case in cases:
        _, model = hosted(lambda request, says=case["says"]: Said(says).to(request))
        runs = rl.sweep(case.get("prompt", "?"), model, "low", expected=case["expected"])
        assert (case["name"], runs["score"][0]) == (case["name"], case["want"]["score"])


def test_it_agrees_with_publishers_labels(conformance):
    table = agreement(graded(labelled_answers(conformance)), "family")
    assert (table["agrees"][["maths", "choice", "facts"]] >= [0.945, 0.985, 0.86]).all(), table
    assert (table["agrees when sure"][["choice", "facts"]] >= [0.99, 0.96]).all(), table
    assert (table["unsure"][["maths", "choice"]] <= [0.06, 0.02]).all(), table


def test_it_does_not_punish_effort(conformance):
    table = agreement(graded(stated_answers(conformance)), "effort")
    assert (table["agrees"].min() >= 0.995, table["unsure"].max() <= 0.005) == (True, True), table
