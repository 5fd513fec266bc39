"""Grade answers that are already there, with no call: stored ones, and any whose expected answer was changed."""

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options
from reasonlab.collect.outcome import Outcome
from reasonlab.collect.recorder import Recorder
from reasonlab.collect.scoring import LEFT_UNGRADED, Judging, judging_of
from reasonlab.collect.spend_cap import Need, SpendCap
from reasonlab.errors import ReasonlabError
from reasonlab.grading.grader import Grade, apply_grader, needs_expected
from reasonlab.grading.graders import DEFAULT, grader_columns
from reasonlab.tasks.task import Task


class Grades:
    def __init__(self, options: Options) -> None:
        self._grader = options["grader"] or DEFAULT
        self._judging = judging_of(self._grader)
        self._verdicts: dict[tuple[Call, str | None], Outcome] = {}  # paid for, by the expected answer

    def awaits_judge(self, run: Call) -> bool:
        if not (self._judging and run.outcome and self._judging.judge.shown(run.outcome.gradable)):
            return False
        return not _judge_has_answered(run)

    def need(self, run: Call, cap: SpendCap) -> Need:
        try:
            return self._judging.need(run, cap) if self._judging else Need()
        except ReasonlabError:  # a judge that cannot run is refused when Run is pressed
            return Need()

    def is_stale(self, run: Call, task: Task) -> bool:
        """Whether it was graded against another answer, or was stopped before a grade that needs no call."""
        was_left = bool(run.outcome and run.outcome.grade is LEFT_UNGRADED)
        return run.task.expected != task.expected or (was_left and not self.awaits_judge(run))

    def grade(self, run: Call, task: Task, store: Recorder) -> None:
        assert run.outcome is not None
        if run.verdict and _judge_has_answered(run):
            self._verdicts[run, run.task.expected] = run.verdict
        run.task, run.verdict = task, None
        if self._judging and self.awaits_judge(run):
            run.outcome.set_grade(LEFT_UNGRADED)
            self._take_known_verdict(run, self._judging, store)
        elif self._judging:  # there is nothing to show it
            run.outcome.set_grade(Grade(0.0), grader_columns(self._grader))
        elif task.expected is None and needs_expected(self._grader):
            run.outcome.set_grade(Grade(None))
        else:
            grade = apply_grader(self._grader, run.outcome.gradable, run.shown_to_grader())
            run.outcome.set_grade(grade, grader_columns(self._grader))

    def _take_known_verdict(self, run: Call, judging: Judging, store: Recorder) -> None:
        judged = judging.call_for(run)
        if verdict := self._verdicts.get((run, run.task.expected)):
            judged.outcome, judged.from_store = verdict, True
        else:
            store.look_up([judged])
        if judged.is_answered:
            judging.take_verdict(run, judged)


def _judge_has_answered(run: Call) -> bool:
    """By the same rule as a sweep, which does not ask a judge again once a higher limit has cut it off too."""
    return run.with_verdict_as_outcome().is_answered
