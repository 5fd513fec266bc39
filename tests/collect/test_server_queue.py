"""A wait in llama.cpp's queue is no part of a run's time."""

import pytest

import reasonlab as rl
from tests.standins.replies import Said
from tests.standins.server import Response

pytestmark = pytest.mark.usefixtures("notices")


def after_a_wait(clock, wait_s, step_s, timings):
    """The reply takes three steps: to its first thought, to its answer, and to its end."""
    _, events = Said.at("low", pause=step_s, extra={"timings": timings}).chat("m")
    return Response(clock.paced([wait_s, *events]))


def test_the_setting_that_waited_is_not_taken_for_the_slower(hosted, clock):
    replies = [(20, 1, {"prompt_ms": 1000, "predicted_ms": 2000}), (0, 2, {"prompt_ms": 2000, "predicted_ms": 4000})]
    _, model = hosted(lambda request: after_a_wait(clock, *replies[request.number]))
    options = {"concurrency": 1, "store": "runs.db", "expected": "no", "progress": False}
    made, stored = (rl.sweep("q", model, **options) for _ in range(2))
    columns = ["server_queue_s", "first_token_s", "first_answer_s", "latency_s"]
    for runs in (made, stored, rl.load("runs.db"), rl.load(rl.save(made, "runs.csv"))):
        assert runs[columns].to_numpy(float).round(1).tolist() == [[20, 1, 2, 3], [0, 2, 4, 6]]


@pytest.mark.parametrize("timings", [None, {"prompt_ms": "soon"}, {"prompt_ms": 0, "predicted_ms": 0}])
def test_without_usable_timings_the_whole_wait_counts(hosted, clock, timings):
    _, model = hosted(lambda _: after_a_wait(clock, 20, 1, timings))
    runs = rl.sweep("q", model, "low", expected="no", progress=False)
    assert (round(runs["latency_s"][0]), "server_queue_s" in runs) == (23, False)
