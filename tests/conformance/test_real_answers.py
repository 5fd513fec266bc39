"""The default grader on real answers. benchmarks/grading.py prints the figures."""

import json

import pandas as pd
import pytest

import reasonlab as rl
from benchmarks.grading import labelled_answers, marked_wrong, scores, stated_answers
from tests.standins.replies import Said

pytestmark = pytest.mark.conformance


def test_reported_misgrades_are_right_now(conformance, hosted):
    cases = [json.loads(file.read_text("utf-8")) for file in sorted(conformance.glob("failing/*.json"))]
    cases = {case["name"]: case for case in cases if "says" in case}
    _, model = hosted(lambda request: Said(cases[request.prompt]["says"]).to(request))
    tasks = pd.DataFrame({"prompt": list(cases), "expected": [case["expected"] for case in cases.values()]})
    runs = rl.sweep(tasks, model, "low")
    assert len(cases) > 10
    assert dict(zip(runs.prompt, runs.score, strict=True)) == {
        name: case["want"]["score"] for name, case in cases.items()
    }


def test_it_agrees_with_publishers_labels(conformance):
    answers = labelled_answers(conformance)
    agreement = (scores(answers) == answers["right"]).groupby(answers["family"]).mean()
    assert (agreement[["maths", "choice", "facts"]] >= [0.945, 0.985, 0.86]).all(), agreement


def test_it_does_not_punish_effort(conformance):
    answers = stated_answers(conformance)
    assert marked_wrong(answers, scores(answers)).max() <= 0.015
