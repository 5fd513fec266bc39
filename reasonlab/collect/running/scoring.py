"""When each kind of grader runs, so that none of them delays a timestamp.

A built-in grader runs on a thread as each call ends. It holds the interpreter only briefly, since algebra is done in
another process. A judge is one more call. A user's function or pattern may hold the interpreter for as long as it
likes, so it waits until the last stream has closed, and so does a very long answer.
"""

import asyncio
import math
import threading
import time
from collections.abc import Iterable

from reasonlab.collect.calling.call import Call
from reasonlab.collect.running.judge import Judge, cost_with, read_verdict
from reasonlab.grading.grader import BuiltIn, Grade, Grader, apply_grader
from reasonlab.grading.graders import DEFAULT

GRADING_AFTER_STOP_S = 0.3
LONGEST_BESIDE_STREAMS = 50_000  # characters
LEFT_UNGRADED = Grade(None, "the sweep stopped first. grade(runs, grader) scores it.")


class Scorer:
    def __init__(self, grader: Grader | None) -> None:
        self._grader = grader or DEFAULT
        self.judge = grader if isinstance(grader, Judge) else None
        self.scored: set[Call] = set()

    async def score_beside_streams(self, call: Call) -> None:
        outcome, is_bounded = call.outcome, isinstance(self._grader, BuiltIn) and self._grader.is_bounded
        if is_bounded and outcome and outcome.counted and len(outcome.answer) <= LONGEST_BESIDE_STREAMS:
            if call.task.expected is not None:
                outcome.set_grade(await asyncio.to_thread(apply_grader, self._grader, outcome.answer, call.task.row()))
            self.scored.add(call)

    def score_the_rest(self, calls: Iterable[Call], stop: threading.Event) -> list[Call]:
        """Grade what is left, though only briefly after a stop. Returns the calls that have a new score."""
        due = [c for c in calls if c.outcome and c.outcome.counted and not (c in self.scored or self.awaits_judge(c))]
        deadline, changed = math.inf, []
        for call in due:
            if stop.is_set():
                deadline = min(deadline, time.monotonic() + GRADING_AFTER_STOP_S)
            assert call.outcome is not None
            before = call.outcome.score
            call.outcome.set_grade(LEFT_UNGRADED)
            try:
                if time.monotonic() < deadline:
                    call.outcome.set_grade(apply_grader(self._grader, call.outcome.answer, call.task.row()))
            except KeyboardInterrupt:
                stop.set()
                deadline = 0
            changed += [call] if call.outcome.score is not None or before is None else []
        return changed

    def awaits_judge(self, call: Call) -> bool:
        return bool(self.judge and call.outcome and call.outcome.counted and call.outcome.answer)

    def judge_call(self, call: Call) -> Call | None:
        """For a call that has no answer yet, it serves to size the reservation."""
        answer, run_id = (call.outcome.answer, call.outcome.run_id) if call.outcome else ("", "unsent")
        return self.judge.call_about(call.task.row(), answer, run_id) if self.judge else None


def take_verdict(call: Call, judging: Call, *, newly_paid: bool) -> None:
    assert call.outcome is not None
    call.outcome.set_grade(read_verdict(judging.outcome))
    call.outcome.judge_cost_usd = cost_with(call.outcome.judge_cost_usd, judging, newly_paid=newly_paid)
