from functools import partial

from reasonlab.runs.variants import name_of


def make_vote(k):
    asked = []

    def vote(task, ask):
        asked.append(task)
        return k

    return vote


def best_of(task, ask, k=1):
    return k


class Vote:
    def __init__(self, k):
        self.k = k

    def __call__(self, task, ask):
        return self.k


def test_functions_that_differ_in_a_plain_value_have_different_labels():
    def labels():
        makers = (make_vote, Vote, lambda k: partial(best_of, k=k), lambda k: partial(best_of, k=[k]))
        return [name_of(make(k)) for make in makers for k in (3, 5)]

    assert labels() == labels()
    assert len(set(labels())) == 8


def test_a_label_is_the_same_in_every_process_and_after_a_call():
    vote = make_vote(3)
    vote("task", None)
    assert name_of(vote) == "vote#2cd7a8"


def test_a_function_with_no_source_goes_by_its_name():
    assert name_of(len).startswith("len#")
