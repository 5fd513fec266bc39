"""Text that was cut off before a conclusion earns nothing, and a cut-off thought is reasoning."""

import pandas as pd
import pytest

import reasonlab as rl
from tests.standins.replies import Said

pytestmark = pytest.mark.usefixtures("notices")
WORKING = "The two shelves hold 56, and from that we must"
THOUGHT = r"So far I get \boxed{56}, but there is the"


def cut_off(text):
    return Said(text, truncated=True, counts_reasoning=False, answer_tokens=30)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        (WORKING, 0),
        ("The answer is what is left of 56 once we", 0),
        ("So the answer is 56. Wait, one shelf is", 0),
        ('{"why": "The answer is 56. That is because', 0),
        ("Answer: 56", 1),
        ("The answer is 56. To see why, count the", 1),
        (r"That gives \boxed{56}, as the first shelf", 1),
        ('{"answer": 56}\n\n', 1),
    ],
)
def test_only_a_conclusion_earns_credit(text, score):
    runs = pd.DataFrame({"task": ["a"], "answer": text, "expected": "56", "status": "truncated"})
    assert [rl.grade(runs, grader).score[0] for grader in (None, lambda *_: True)] == [score, score]


def test_no_grader_credits_it_and_no_judge_is_paid(hosted):
    server, model = hosted(cut_off(WORKING).to)
    judge_server, judge = hosted(Said("VERDICT: CORRECT").to, name="judge")
    for grader in (None, rl.graders.numeric(), rl.graders.regex("56"), lambda *_: True, rl.graders.judge(judge)):
        runs = rl.sweep("q", model, "low", expected="56", grader=grader, store="runs.db")
        assert (runs.score[0], rl.grade(runs, grader).score[0], runs.answer[0]) == (0, 0, WORKING)
    assert (len(server.requests), len(judge_server.requests)) == (1, 0)


@pytest.mark.parametrize("prompts", [["whole", "cut"], ["cut", "whole"]])
@pytest.mark.parametrize("is_judged", [False, True])
def test_another_reply_shows_that_it_was_a_thought_in_either_order(hosted, prompts, is_judged):
    replies = {"whole": Said("7 x 8\n</think>\n56"), "cut": cut_off(THOUGHT)}
    _, model = hosted(lambda request: replies[request.prompt].to(request))
    judge_server, judge = hosted(Said("VERDICT: CORRECT").to, name="judge")
    options = {"expected": ["56"] * 2, "grader": rl.graders.judge(judge) if is_judged else None, "store": "runs.db"}
    fresh = rl.sweep(prompts, model, "low", concurrency=1, **options)
    for runs in (fresh, rl.load("runs.db"), rl.sweep(prompts, model, "low", **options)):
        run = runs.set_index("prompt").loc["cut"]
        assert (run.reasoning, run.answer, run.reasoning_tokens, run.answer_tokens, run.score) == (
            THOUGHT,
            "",
            30,
            0,
            0,
        )
    assert len(judge_server.requests) == is_judged


def test_a_stored_reply_shows_it_too(hosted):
    replies = {"whole": Said("7 x 8\n</think>\n56"), "cut": cut_off(THOUGHT)}
    _, model = hosted(lambda request: replies[request.prompt].to(request))
    rl.sweep("whole", model, "low", store="runs.db")
    assert rl.sweep(["whole", "cut"], model, "low", store="runs.db").reasoning[1] == THOUGHT


def test_a_model_that_always_thinks_needs_no_other_reply(serve):
    provider = rl.Provider("acme", serve(cut_off(THOUGHT).to).url, api_key="acme-secret-key")
    runs = rl.sweep("q", rl.Model("Qwen/QwQ-32B", provider, efforts=["low"]), "low", expected="56")
    assert (runs.reasoning[0], runs.score[0]) == (THOUGHT, 0)


def test_with_no_sign_of_a_thought_a_conclusion_is_still_judged(hosted):
    _, model = hosted(cut_off(THOUGHT).to)
    _, judge = hosted(Said("VERDICT: CORRECT").to, name="judge")
    runs = rl.sweep(["a", "b"], model, "low", grader=rl.graders.judge(judge), max_tokens=30, max_cost=1)
    assert list(runs.score) == [1, 1]
    assert runs.judge_cost_usd.gt(0).all()


@pytest.mark.parametrize("grader", [None, rl.graders.exact(), lambda answer, task: answer == task["expected"]])
def test_a_thought_in_the_answer_of_a_table_made_elsewhere_is_not_graded(grader):
    answers = {
        "<think>The answer is 55. No, one more.</think>\n\n56": 1,
        "The answer is 55. No, one more.\n</think>\n56": 1,
        "<think>The answer is 56.</think>\n55": 0,
        "<think>The answer is 56. But first": 0,
    }
    table = pd.DataFrame({"task": list("abcd"), "answer": list(answers), "expected": "56"})
    graded = rl.grade(table, grader)
    assert dict(zip(graded.answer, graded.score, strict=True)) == answers


def test_answers_agree_whatever_the_thoughts_in_front_of_them():
    answers = ["<think>The answer is 55.</think>56", "<think>The answer is 57.</think>56"]
    table = pd.DataFrame({"task": "a", "model": "m", "effort": "low", "repeat": [0, 1], "answer": answers})
    assert rl.agreement(table)["agreement"].tolist() == [1]


def test_an_answer_whose_reasoning_is_already_apart_is_graded_whole():
    table = pd.DataFrame({"task": ["a"], "reasoning": "They want the tag.", "answer": "Last line:\n</think>"})
    assert rl.grade(table, lambda answer, task: answer == "Last line:\n</think>").score[0] == 1
