"""Where a reply can be read in two ways, neither is taken."""

import re

from reasonlab.answers.reading import read
from reasonlab.answers.sameness import same_answer
from reasonlab.grading.verdicts import read_correctness


def test_a_judge_who_finds_no_fault_is_not_read_as_failing_the_answer():
    assert read_correctness("No, there is no difference between the two.", []) is None
    assert read_correctness("No, the two differ.", []) == 0


def test_letters_that_both_open_with_yes_need_a_judge():
    letters = "Yes, we will send a new kettle today.", "Yes, but only if you pay for the postage yourself."
    assert same_answer(*letters, "My kettle leaks. Can I have another?") is None
    assert same_answer("Yes, it has only two divisors.", "Yes.", "Is 13 prime?") is True


def test_a_new_number_needs_no_new_pattern(monkeypatch):
    def grade(number):
        answer = f"There are 3 jugs, which hold {number} in all."
        read(answer, number, "How much do 3 jugs of 2 sizes hold?")
        same_answer(answer, "7.5", "How much do 3 jugs of 2 sizes hold?")

    patterns = set()
    original = re._compile
    monkeypatch.setattr(re, "_compile", lambda pattern, flags: patterns.add(pattern) or original(pattern, flags))
    grade("1.25")
    patterns.clear()
    grade("8.75")
    assert not [pattern for pattern in patterns if "75" in str(pattern)]


def test_prose_that_goes_on_past_the_value_asked_for_needs_a_judge():
    answers = "It took 3 days and the buyer was glad.", "It took 3 days and the buyer is suing us."
    assert same_answer(*answers, "How long did it take, and how does the buyer feel?") is None


def test_two_rankings_of_the_same_options_differ():
    options = "\nA. Ant\nB. Bee\nC. Cow"
    assert same_answer("A, B, C", "C, B, A", f"Rank these by weight.{options}") is False
    assert same_answer("A, B, C", "C, B, A", f"Which are animals?{options}") is True
