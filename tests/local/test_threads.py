import pytest

import reasonlab as rl
from reasonlab.local import threads


@pytest.mark.parametrize(("cores", "chosen"), [(1, 1), (2, 1), (8, 7)])
def test_one_core_is_left_free(monkeypatch, cores, chosen):
    monkeypatch.delenv("REASONLAB_THREADS", raising=False)
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: range(2 * cores), raising=False)
    monkeypatch.setattr(threads.psutil, "cpu_count", lambda logical: cores)
    assert threads.chosen_threads() == chosen


def test_the_user_may_choose(monkeypatch):
    monkeypatch.setenv("REASONLAB_THREADS", "3")
    assert threads.chosen_threads() == 3
    monkeypatch.setenv("REASONLAB_THREADS", "all")
    with pytest.raises(rl.InputError, match="REASONLAB_THREADS must be a whole number"):
        threads.chosen_threads()
