"""When each kind of grader runs, so that none of them delays a timestamp.

Built-in graders take microseconds and run as each call ends. A judge is one more call. Any other function may hold
the interpreter for as long as it likes, so it waits until the last stream has closed.
"""

import math
import threading
import time
from collections.abc import Iterable

import pandas as pd

from reasonlab.collect.call import Call
from reasonlab.collect.judge import Judge, cost_with, read_verdict
from reasonlab.grading.graders import DEFAULT, Comparison, Grader, apply_grader

GRADING_AFTER_STOP_S = 0.3
LEFT_UNGRADED = "the sweep stopped first. grade(runs, grader) scores it."


class Scorer:
    def __init__(self, grader: Grader | None) -> None:
        self._grader = grader or DEFAULT
        self.judge = grader if isinstance(grader, Judge) else None
        self._is_quick = isinstance(self._grader, Comparison) and self._grader.quick

    def score_if_quick(self, call: Call) -> None:
        outcome = call.outcome
        if outcome and outcome.counted and not call.judged and (self._is_quick or (self.judge and not outcome.answer)):
            outcome.set_score(*apply_grader(self._grader, outcome.answer, call.task.row()))

    def score_the_rest(self, calls: Iterable[Call], stop: threading.Event) -> list[Call]:
        """Run a slow grader, though only briefly after a stop. Returns the calls that it was meant for."""
        due = [] if self._is_quick or self.judge else [c for c in calls if c.outcome and c.outcome.counted]
        deadline = math.inf
        for call in due:
            if stop.is_set():
                deadline = min(deadline, time.monotonic() + GRADING_AFTER_STOP_S)
            assert call.outcome is not None
            call.outcome.set_score(None, LEFT_UNGRADED)
            try:
                if time.monotonic() < deadline:
                    call.outcome.set_score(*apply_grader(self._grader, call.outcome.answer, pd.Series(call.task.row())))
            except KeyboardInterrupt:
                stop.set()
                deadline = 0
        return due

    def awaits_judge(self, call: Call) -> bool:
        return bool(self.judge and call.outcome and call.outcome.counted and call.outcome.answer)

    def judge_call(self, call: Call) -> Call | None:
        """For a call that has no answer yet, it serves to size the reservation."""
        answer, run_id = (call.outcome.answer, call.outcome.run_id) if call.outcome else ("", "unsent")
        return self.judge.call_about(call.task.row(), answer, run_id) if self.judge else None


def take_verdict(call: Call, judging: Call, *, newly_paid: bool) -> None:
    assert call.outcome is not None
    call.outcome.set_score(*read_verdict(judging.outcome))
    call.outcome.judge_cost_usd = cost_with(call.outcome.judge_cost_usd, judging, newly_paid=newly_paid)
