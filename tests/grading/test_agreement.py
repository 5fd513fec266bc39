import json

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said

LOW, HIGH = ("m", "low"), ("m", "high")


def table(answer, tasks=20, repeats=2, settings=(LOW, HIGH)):
    rows = [
        (f"t{task}", *setting, repeat, answer(task, setting, repeat), 0.01 * (1 + place))
        for task in range(tasks)
        for place, setting in enumerate(settings)
        for repeat in range(repeats)
    ]
    return pd.DataFrame(rows, columns=["task", "model", "effort", "repeat", "answer", "cost_usd"])


def prose(task, setting, repeat):
    if setting == LOW and task % 2:
        return f"Parcel {task} never came, and she wants her money back."
    return f"Parcel {task} came early, and she was {['glad', 'happy'][repeat]} about it."


def by_meaning(request):
    case = json.loads(request.prompt)
    is_same = ("never" in case["answer"]) == ("never" in case["expected"])
    return Said(f"VERDICT: {'CORRECT' if is_same else 'INCORRECT'}").to(request)


@pytest.mark.parametrize("repeats", [2, 3])
def test_two_levels_with_one_distribution_score_alike(repeats):
    random = np.random.default_rng(repeats)
    runs = table(lambda *_: random.choice(["1", "2", "3", ""], p=[0.5, 0.25, 0.15, 0.1]), 500, repeats)
    with rl.errors.notices_to(lambda _: None):
        change = rl.compare(rl.grade(runs, reference=HIGH), LOW, HIGH).loc["score"]
    assert change.low < 0 < change.high
    assert "agreement" in change.note
    assert abs(np.diff(rl.agreement(runs).agreement).item()) < 0.05


def test_a_reference_with_one_repeat_has_no_score(notices):
    graded = rl.grade(table(lambda task, setting, _: str(task % 2 * (setting == LOW)), repeats=1), reference=HIGH)
    assert graded.groupby("effort", observed=True).score.mean().fillna(-1).tolist() == [0.5, -1]
    assert rl.summarize(graded).failure_rate.tolist() == [0, 0]
    assert "score" not in rl.compare(graded, LOW, HIGH).index
    assert "repeats=2" in notices()


def test_a_verdict_on_agreement_says_so_after_saving_and_labels_are_kept():
    graded = rl.grade(table(lambda task, *_: str(task)).assign(expected="0", output_tokens=9), reference=HIGH)
    rl.save(graded, "runs.csv")
    loaded = rl.load("runs.csv")
    assert "agreement with m at high, not correctness" in str(rl.recommend(loaded))
    for result in (rl.audit(loaded), rl.frontier(loaded), rl.summarize(loaded)):
        assert result.note.str.contains("agreement").all()
    labelled = rl.grade(loaded)
    assert labelled.score.mean() == 1 / 20
    assert "agreement" not in str(rl.recommend(labelled))


def test_prose_is_compared_by_a_judge_or_not_at_all(hosted, notices):
    court, judge = hosted(by_meaning)
    runs = table(prose, tasks=4)
    found = rl.agreement(runs)
    assert (found.agreement.isna().all(), found.not_compared.tolist()) == (True, [8, 8])
    assert "only a judge" in notices()
    graded = rl.grade(runs, reference=HIGH)
    with pytest.raises(rl.InputError, match="only by a judge"):
        rl.recommend(graded)
    for scored in (
        rl.grade(graded, rl.graders.judge(judge), only="unsure"),
        rl.grade(runs, rl.graders.judge(judge), reference=HIGH),
    ):
        summary = rl.summarize(scored)
        assert summary.score.tolist() == [0.5, 1]
        assert summary.note.str.contains("agreement").all()
        assert not summary.note.str.contains("alike|failed").any()
    assert len(court.requests) == 32


def test_agreement_pays_a_judge_once_and_under_a_cap(hosted, notices):
    court, judge = hosted(by_meaning)
    runs = table(prose, tasks=4).assign(run_id=lambda runs: runs.index.astype(str))
    for _ in range(2):
        found = rl.agreement(runs, rl.graders.judge(judge), store="agree.db")
        assert (found.agreement.tolist(), len(court.requests)) == ([0.5, 1], 12)  # four are the very same text
        assert found.judge_cost_usd.sum() == pytest.approx(12 * 140e-6)
    capped = rl.agreement(runs, rl.graders.judge(judge, max_tokens=12), max_cost=0.002)
    assert capped.judge_cost_usd.sum() <= 0.002
    assert capped.not_compared.sum() > 0


def test_free_text_is_set_aside_and_named(notices):
    runs = table(lambda task, setting, repeat: json.dumps({"queue": task % 3, "why": prose(task, setting, repeat)}))
    found = rl.agreement(runs)
    assert (found.agreement.tolist(), found.set_aside.tolist()) == ([1, 1], ["why", "why"])
    assert rl.grade(runs, reference=HIGH).score.eq(1).all()
    assert "'why'" in notices()


def test_across_models():
    small, large = ("small", "low"), ("large", "low")
    runs = table(lambda task, setting, _: str(task % 4 * (setting == small)), repeats=1, settings=(small, large))
    assert rl.agreement(runs).set_index("model").agreement.fillna(-1).to_dict() == {"small": 0.25, "large": -1}
    found = rl.agreement(runs, lambda answer, task: abs(int(answer) - int(task["expected"])) < 2, reference=small)
    assert found.set_index("model").agreement["large"] == 0.5
    assert set(found.reference) == {"small at low"}
