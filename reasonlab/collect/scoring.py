"""When each kind of grader runs, so that none of them delays a timestamp.

A built-in grader runs on a thread as each call ends. It holds the interpreter only briefly, since algebra is done in
another process. A judge is one more request. A user's function or pattern may hold the interpreter for as long as it
likes, so it waits until the last stream has closed, and so does a very long answer.
"""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, lru_cache, partial

from reasonlab.catalog.lookup import look_up
from reasonlab.collect.call import Call
from reasonlab.collect.checks import checked
from reasonlab.collect.cut_thoughts import may_be_thought, refile_thoughts
from reasonlab.collect.runner import Runner, Ticket
from reasonlab.collect.spend_cap import Need, SpendCap
from reasonlab.collect.target import Target, targets_of
from reasonlab.collect.threads import off_loop
from reasonlab.errors import InputError, notify
from reasonlab.grading.grader import BuiltIn, Grade, Grader, TaskRow, apply_grader, needs_expected
from reasonlab.grading.graders import DEFAULT, grader_columns
from reasonlab.grading.judge import Judge
from reasonlab.redaction import redact_reversibly
from reasonlab.request import Message, Request, Schema, Text
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.tasks.conversations import without_data
from reasonlab.tasks.media import attachments_of
from reasonlab.tasks.task import Task
from reasonlab.wire.formats import conversation_in

LONGEST_BESIDE_STREAMS = 50_000  # characters
# Answers are graded for this long at a time, after which a stop is noticed.
GRADING_S, MOST_AT_A_TIME = 0.05, 500
ANSWER_TOKENS_GUESS = 2000  # room in a judge's prompt for an answer that is yet to be written
IN_JSON = "If your reply must fit a JSON schema, give your reason and then your decision in its fields instead."
LEFT_UNGRADED = Grade(
    None, "the sweep stopped first. grade(runs, grader) scores it: give it the sweep's store, if any."
)


class Judging:
    """Builds a judge's requests, and reads its replies."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self._attachments = lru_cache(64)(attachments_of)

    @cached_property
    def target(self) -> Target:
        (profile,) = look_up(self.judge.model)
        lowest = (profile.efforts or ("auto",))[0]
        (target,) = targets_of(profile, self.judge.effort or lowest, checked({"max_tokens": self.judge.max_tokens}))
        if target.unsupported:
            raise InputError(f"The judge cannot run. {target.unsupported}")
        return target

    def call(self, name: str, part_of: str, instructions: str, case: str, task: TaskRow, schema: Schema) -> Call:
        """With no expected answer to go by, the judge is shown the task's pictures."""
        prompt = str(task.get("prompt"))
        # A key in the answer and in what is expected gets the same mask, so the judge can still compare them.
        instructions, case = redact_reversibly(instructions), redact_reversibly(case)
        case = without_data(case) if conversation_in(prompt) else case
        shown = self._attachments(prompt, task.get("attachments")) if task.get("expected") is None else ()
        asked = Task(name, case, Request((Message("user", (*shown, Text(case))),)), system=instructions)
        call = Call(asked, self.target, self.target.request(asked), role="judge", part_of=part_of, needs_answer=True)
        if self.target.dialect.schema:
            in_json = replace(asked, system=f"{instructions}\n{IN_JSON}")
            call.structured = self.target.request(in_json).replace(schema=schema)
        return call

    def need(self, run: Call, cap: SpendCap) -> Need:
        unwritten = 0 if run.is_answered else min(run.target.limit or ANSWER_TOKENS_GUESS, ANSWER_TOKENS_GUESS)
        return cap.need(self.call_for(run), more_input=BYTES_PER_TOKEN * unwritten)

    def call_about(self, task: TaskRow, answer: str, run_id: str) -> Call:
        instructions, case = self.judge.instructions(task), self.judge.prompt(task, answer)
        return self.call(f"judge-{run_id}", run_id, instructions, case, task, self.judge.schema)

    def call_for(self, run: Call) -> Call:
        """For a run that has no answer yet, it serves to size the reservation."""
        answer, run_id = (run.outcome.answer, run.outcome.run_id) if run.outcome else ("", "unsent")
        call = self.call_about(run.task.row(), answer, run_id)
        call.looked_up = not (run.from_store or run.takes_steps)  # a new answer has no stored verdict
        return call

    def is_due(self, run: Call) -> bool:
        return bool(run.outcome and run.is_answered and run.verdict is None and self.judge.shown(run.outcome.gradable))

    def calls_due(self, runs: Sequence[Call]) -> dict[Call, Call]:
        return {run: self.call_for(run) for run in runs if self.is_due(run)}

    def grade_in(self, judged: Call) -> Grade:
        verdict = judged.outcome
        if verdict is None or verdict.status != "ok":
            return Grade(None, f"the judge gave no verdict. {verdict.error if verdict else ''}".strip())
        return self.judge.read(verdict.answer, judged.task.prompt)

    def take_verdict(self, run: Call, judged: Call) -> None:
        assert run.outcome is not None
        run.verdict = judged.outcome
        run.outcome.set_grade(self.grade_in(judged), {"grader": self.judge.name})
        run.outcome.judge_cost_usd = cost_with(run.outcome.judge_cost_usd, judged)


def judging_of(grader: Grader | None) -> Judging | None:
    return Judging(grader) if isinstance(grader, Judge) else None


def notify_if_ungraded(runs: Sequence[Call], grader: Grader | None) -> None:
    """Before a sweep pays. Someone who sends one prompt is only looking at its answers."""
    tasks = {run.task.id: run.task for run in runs}
    if grader is None and len(tasks) > 1 and all(task.expected is None for task in tasks.values()):
        notify(
            "The tasks have no expected answers and there is no grader, so the runs will have no score. Pass "
            "expected= or grader=, or score them afterwards with `grade` or `review`."
        )


def cost_with(before: float | None, judged: Call) -> float | None:
    """A run's grading cost with this verdict's. One from the store is in it already, if the run has any."""
    cost = judged.outcome.paid if judged.outcome else 0.0
    if judged.from_store:
        return before or cost
    return None if before is None or cost is None else before + cost


class Scorer:
    def __init__(self, runner: Runner) -> None:
        self._runner, self.judging = runner, judging_of(runner.options["grader"])
        self._grader = runner.options["grader"] or DEFAULT
        self._about_grader = grader_columns(self._grader)
        self._is_bounded = isinstance(self._grader, BuiltIn) and self._grader.is_bounded
        self._thread = ThreadPoolExecutor(1, "reasonlab-grader")
        self._waiting: list[Call] = []
        self._maybe_thoughts: list[Call] = []  # no judge is paid for these until their settings' other replies are in

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    @property
    def targets(self) -> list[Target]:
        return [self.judging.target] if self.judging else []

    def awaits_judge(self, run: Call) -> bool:
        return self.judging is not None and self.judging.is_due(run)

    def need(self, run: Call) -> Need:
        """What grading this run may cost. It is made exact once the answer is in."""
        return self.judging.need(run, self._runner.cap) if self.judging else Need()

    async def take_stored(self, runs: Sequence[Call]) -> list[Call]:
        """Stored runs are graded afresh. Returns the judge's calls whose verdicts are not stored too."""
        refile_thoughts(runs)
        for run in runs:
            self._await_grade(run)
        verdicts = self.judging.calls_due(runs) if self.judging else {}
        await self._runner.recorder.recall(list(verdicts.values()))
        for run, judged in verdicts.items():
            if judged.is_answered:
                self.take_verdict(run, judged)
        if self._is_bounded:
            await self.score_the_rest()
        return [judged for judged in verdicts.values() if not judged.is_answered]

    async def score(self, run: Call, ticket: Ticket) -> None:
        """Grade a run that has just ended, or leave it to `score_the_rest`."""
        if not (run.outcome and run.is_answered):
            return
        if refile_thoughts([run]):
            self._runner.recorder.keep(run)
        if self.awaits_judge(run) and may_be_thought(run):
            self._await_grade(run)
            self._maybe_thoughts.append(run)
        elif self.judging and self.judging.is_due(run):
            judged = self.judging.call_for(run)
            try:
                if run.takes_steps:
                    await self._runner.ask_for(run, judged, ticket)
                else:
                    await self._runner.ask(judged, ticket)
            finally:  # an attempt that is stopped may be billed too
                if judged.outcome:
                    self.take_verdict(run, judged)
        elif self._await_grade(run) and self._is_bounded and len(run.outcome.answer) <= LONGEST_BESIDE_STREAMS:
            self._waiting.pop()
            self._take(run, await asyncio.get_running_loop().run_in_executor(self._thread, self._grade, run))

    async def settle_cut_thoughts(self, runs: Sequence[Call]) -> None:
        """Once every reply is in, so that their order cannot matter."""
        for run in refile_thoughts(runs):
            self._await_grade(run)
            self._runner.recorder.keep(run)
        await asyncio.gather(*map(self._judge_late, filter(self.awaits_judge, self._maybe_thoughts)))

    async def _judge_late(self, run: Call) -> None:
        assert self.judging is not None
        judged = self.judging.call_for(run)
        try:
            await self._runner.ask(judged, Ticket(judged))
        finally:
            self._runner.cap.release(judged)
            if judged.outcome:
                self.take_verdict(run, judged)

    def leave_for_later(self, run: Call) -> None:
        """For a run that was stopped between its answer and its grade."""
        if run.outcome and run.is_answered and run.outcome.grade.score is None and run.verdict is None:
            self._await_grade(run)

    async def score_the_rest(self) -> None:
        while self._waiting:
            some = self._waiting[: -MOST_AT_A_TIME - 1 : -1]
            for run, grade in zip(some, await off_loop(partial(self._grade_some, some)), strict=False):
                self._take(run, grade)
                self._waiting.pop()

    def _await_grade(self, run: Call) -> bool:
        """Clear the run's grade, and queue it for a grader that makes no call. Returns whether it was queued."""
        assert run.outcome is not None
        if run.task.expected is None and needs_expected(self._grader):
            run.outcome.set_grade(Grade(None))
            return False
        run.outcome.set_grade(LEFT_UNGRADED)
        if self.awaits_judge(run):
            return False
        self._waiting.append(run)
        return True

    def _grade_some(self, runs: list[Call]) -> list[Grade]:
        deadline, grades = time.monotonic() + GRADING_S, []
        for run in runs:
            grades.append(self._grade(run))
            if time.monotonic() > deadline:
                break
        return grades

    def _grade(self, run: Call) -> Grade:
        assert run.outcome is not None
        if isinstance(self._grader, Judge):  # there is nothing to show it
            return Grade(0.0)
        return apply_grader(self._grader, run.outcome.gradable, run.shown_to_grader())

    def _take(self, run: Call, grade: Grade) -> None:
        assert run.outcome is not None
        run.outcome.set_grade(grade, self._about_grader)
        if grade.score is not None or not run.from_store:
            self._runner.recorder.keep_grade(run)

    def take_verdict(self, run: Call, judged: Call) -> None:
        assert self.judging is not None
        self.judging.take_verdict(run, judged)
        self._runner.recorder.keep_grade(run)
