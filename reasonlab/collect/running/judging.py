"""A judge's calls, which are asked like any other."""

from collections.abc import Sequence
from functools import cached_property

from reasonlab.catalog.lookup import look_up
from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.checks import checked
from reasonlab.collect.planning.route import Route, routes_of
from reasonlab.errors import InputError
from reasonlab.grading.grader import Grade, Grader, TaskRow
from reasonlab.grading.judge import Judge
from reasonlab.tasks.task import Task

# Room in a judge's prompt for an answer that is yet to be written: its tokens, and the bytes of each.
ANSWER_TOKENS_GUESS, BYTES_A_TOKEN = 2000, 4


class Judging:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    @cached_property
    def route(self) -> Route:
        (profile,) = look_up(self.judge.model)
        options = checked({"max_tokens": self.judge.max_tokens})
        (route,) = routes_of(profile, self.judge.effort or profile.judge_level, options)
        if route.unsupported:
            raise InputError(f"The judge cannot run. {route.unsupported}")
        return route

    def call_about(self, task: TaskRow, answer: str, run_id: str) -> Call:
        asked = Task(f"judge-{run_id}", self.judge.prompt(task, answer), system=self.judge.instructions(task))
        return Call(asked, self.route, role="judge", part_of=run_id)

    def call_for(self, run: Call) -> Call:
        """For a run that has no answer yet, it serves to size the reservation."""
        answer, run_id = (run.outcome.answer, run.outcome.run_id) if run.outcome else ("", "unsent")
        call = self.call_about(run.task.row(), answer, run_id)
        call.looked_up = not run.from_store  # a new answer has no stored verdict
        return call

    def is_due(self, run: Call) -> bool:
        return bool(run.outcome and run.is_answered and run.verdict is None and self.judge.shown(run.outcome.answer))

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


def cost_with(before: float | None, judged: Call) -> float | None:
    """A run's grading cost with this verdict's. One from the store is in it already, if the run has any."""
    cost = judged.outcome.paid if judged.outcome else 0.0
    if judged.from_store:
        return before or cost
    return None if before is None or cost is None else before + cost
