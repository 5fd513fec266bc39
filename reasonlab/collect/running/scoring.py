"""When each kind of grader runs, so that none of them delays a timestamp.

A built-in grader runs on a thread as each call ends. It holds the interpreter only briefly, since algebra is done in
another process. A judge is one more call. A user's function or pattern may hold the interpreter for as long as it
likes, so it waits until the last stream has closed, and so does a very long answer.
"""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.amounts import NOTHING, Spend
from reasonlab.collect.running.blocking import off_loop
from reasonlab.collect.running.judging import ANSWER_TOKENS_GUESS, BYTES_A_TOKEN
from reasonlab.collect.running.runner import Runner, Ticket
from reasonlab.grading.grader import BuiltIn, Grade, apply_grader, needs_expected
from reasonlab.grading.graders import DEFAULT, grader_columns
from reasonlab.grading.judge import Judge

LONGEST_BESIDE_STREAMS = 50_000  # characters
# Answers are graded in batches of this length, after each of which a stop is noticed.
BATCH_S, LARGEST_BATCH = 0.05, 500
LEFT_UNGRADED = Grade(None, "the sweep stopped first. grade(runs, grader) scores it.")


class Scorer:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._judging = runner, runner.judging
        self._grader = runner.options["grader"] or DEFAULT
        self._about_grader = grader_columns(self._grader)
        self._is_bounded = isinstance(self._grader, BuiltIn) and self._grader.is_bounded
        self._thread = ThreadPoolExecutor(1, "reasonlab-grader")
        self._waiting: list[Call] = []

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    @property
    def routes(self) -> list[Route]:
        return [self._judging.route] if self._judging else []

    def awaits_judge(self, run: Call) -> bool:
        return self._judging is not None and self._judging.is_due(run)

    def needs(self, run: Call) -> Spend:
        """What grading this run may cost. It is made exact once the answer is in."""
        if self._judging is None:
            return NOTHING
        unwritten = 0 if run.is_answered else min(run.route.limit or ANSWER_TOKENS_GUESS, ANSWER_TOKENS_GUESS)
        return self._runner.budget.reservation(self._judging.call_for(run), more_input=BYTES_A_TOKEN * unwritten)

    async def take_stored(self, runs: Sequence[Call]) -> None:
        """Stored runs are graded afresh. A verdict that is stored too is not asked for again."""
        for run in runs:
            self._await_grade(run)
        if self._judging:
            verdicts = self._judging.calls_due(runs)
            await self._runner.recorder.recall(list(verdicts.values()))
            for run, judged in verdicts.items():
                if judged.is_answered:
                    self._take_verdict(run, judged)
        if self._is_bounded:
            await self.score_the_rest()

    async def score(self, run: Call, ticket: Ticket) -> None:
        """Grade a run that has just ended, or leave it to `score_the_rest`."""
        if not (run.outcome and run.is_answered):
            return
        if self._judging and self._judging.is_due(run):
            judged = self._judging.call_for(run)
            try:
                if run.route.takes_steps:
                    await self._runner.ask_for(run, judged, ticket)
                else:
                    await self._runner.ask(judged, ticket)
            finally:  # an attempt that is stopped may be billed too
                if judged.outcome:
                    self._take_verdict(run, judged)
        elif self._await_grade(run) and self._is_bounded and len(run.outcome.answer) <= LONGEST_BESIDE_STREAMS:
            self._waiting.pop()
            self._take(run, await asyncio.get_running_loop().run_in_executor(self._thread, self._grade, run))

    def leave_for_later(self, run: Call) -> None:
        """For a run that was stopped between its answer and its grade."""
        if run.outcome and run.is_answered and run.outcome.score is None and run.verdict is None:
            self._await_grade(run)

    async def score_the_rest(self) -> None:
        while self._waiting:
            batch = self._waiting[: -LARGEST_BATCH - 1 : -1]
            for run, grade in zip(batch, await off_loop(partial(self._grade_some, batch)), strict=False):
                self._take(run, grade)
                self._waiting.pop()

    def _await_grade(self, run: Call) -> bool:
        """Clear the run's grade, and queue it for a grader that makes no call. Returns whether it was queued."""
        assert run.outcome is not None
        if run.role == "judge" or (run.task.expected is None and needs_expected(self._grader)):
            run.outcome.set_grade(Grade(None))
            return False
        run.outcome.set_grade(LEFT_UNGRADED)
        if self.awaits_judge(run):
            return False
        self._waiting.append(run)
        return True

    def _grade_some(self, runs: list[Call]) -> list[Grade]:
        deadline, grades = time.monotonic() + BATCH_S, []
        for run in runs:
            grades.append(self._grade(run))
            if time.monotonic() > deadline:
                break
        return grades

    def _grade(self, run: Call) -> Grade:
        assert run.outcome is not None
        if isinstance(self._grader, Judge):  # there is nothing to show it
            return Grade(0.0)
        return apply_grader(self._grader, run.outcome.answer, run.shown_to_grader())

    def _take(self, run: Call, grade: Grade) -> None:
        assert run.outcome is not None
        run.outcome.set_grade(grade, self._about_grader)
        if grade.score is not None or not run.from_store:
            self._runner.recorder.keep(run)

    def _take_verdict(self, run: Call, judged: Call) -> None:
        assert self._judging is not None
        self._judging.take_verdict(run, judged)
        self._runner.recorder.keep(run)
