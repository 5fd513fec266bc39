"""All that a playground has run or found in its store, and what a press would add."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options
from reasonlab.collect.recorder import Recorder
from reasonlab.collect.spend_cap import Need, SpendCap
from reasonlab.collect.target import Target
from reasonlab.tasks.task import Task
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.grades import Grades
from reasonlab.widgets.playground.job import Job
from reasonlab.widgets.playground.repeats import LATEST, no_such_run, numbered
from reasonlab.widgets.playground.trial import Trial

NOT_RUN = Snapshot(state="not run", about_answer="This prompt has not been run at this level. Press Run.")


class Press(NamedTuple):
    new: list[Call]
    unjudged: list[Call]  # answers that lack only a judge's verdict

    @property
    def is_repeat(self) -> bool:
        return any(call.repeat for call in self.new)

    def without(self, models: Collection[str]) -> "Press":
        return Press([call for call in self.new if call.target.profile.name not in models], self.unjudged)


class History:
    def __init__(self, options: Options) -> None:
        self.trials: list[Trial] = []
        self.jobs: list[Job] = []
        self.options, self.cap = options, SpendCap(options)
        self._grades = Grades(options)
        self._by_request: dict[tuple[str | None, ...], list[Trial]] = {}

    @property
    def job(self) -> Job | None:
        return self.jobs[-1] if self.jobs else None

    @property
    def busy(self) -> bool:
        return bool(self.job and not self.job.done)

    def answers(self, task: Task, target: Target) -> list[Trial]:
        return [trial for trial in self._of(task, target) if trial.replied]

    def catch_up(self, task: Task, targets: Sequence[Target]) -> None:
        """Take in every stored repeat, and grade all answers against the task. No model is called."""
        under_way = {_request(call.task, call.target) for call in self.jobs[-1].calls} if self.busy else set()
        with closing(Recorder(self.options["store"], create=False)) as store:
            for target in targets:
                if _request(task, target) not in under_way:
                    self._catch_up_on(task, target, store)

    def next_press(self, task: Task, targets: Sequence[Target], held_up: Collection[str]) -> Press:
        """What is missing or, if nothing is but the answers of models that are `held_up`, one more repeat of each."""
        answers = {target: [trial.call for trial in self.answers(task, target)] for target in targets}
        missing = [Call.of(task, target) for target in targets if not answers[target]]
        unjudged = [call for calls in answers.values() for call in calls if self._grades.awaits_judge(call)]
        if unjudged or Press(missing, []).without(held_up).new:
            return Press(missing, unjudged)
        return Press([Call.of(task, target, len(answers[target])) for target in targets], [])

    def need(self, press: Press) -> Need:
        """What the cap must have room for. A stored run that takes steps may be free, which only running it shows."""
        new = [call for call in press.new if not (call.takes_steps and self.options["store"] is not None)]
        verdicts = [self._grades.need(call, self.cap) for call in (*new, *press.unjudged)]
        return sum([*map(self.cap.need_of_run, new), *verdicts], Need())

    def start(self, press: Press) -> Job:
        for call in press.unjudged:
            call.verdict = None
        job = Job([*press.new, *press.unjudged], self.options, self.cap)
        self.jobs.append(job)
        for call in press.new:
            self._add(Trial(call, job))
        return job

    def shown(self, task: Task, target: Target, repeat: int) -> Snapshot:
        """The given repeat, or else the latest. A call that fails or is stopped never hides an answer."""
        trials, answers = self._of(task, target), self.answers(task, target)
        if repeat != LATEST and answers:
            return self._answer(answers, repeat) if repeat < len(answers) else no_such_run(repeat, len(answers))
        if trials and not trials[-1].has_ended:
            return trials[-1].snapshot(busy=True)
        ended = [trial for trial in trials if trial.outcome]
        if not ended:
            return NOT_RUN
        if not answers:  # one that was never sent does not hide the text of one that was
            sent = [trial for trial in ended if trial.was_sent]
            return (sent or ended)[-1].snapshot(busy=self.busy)
        shown = self._answer(answers, len(answers) - 1)
        return shown if ended[-1].replied else _with_failure(shown, ended[-1])

    def _answer(self, answers: list[Trial], repeat: int) -> Snapshot:
        scores = [trial.outcome.grade.score for trial in answers if trial.outcome]
        return numbered(answers[repeat].snapshot(busy=self.busy), repeat, scores)

    def _catch_up_on(self, task: Task, target: Target, store: Recorder) -> None:
        for trial in self.answers(task, target):
            if self._grades.is_stale(trial.call, task):
                self._grades.grade(trial.call, task, store)
        while not target.takes_steps:  # the user's code must run again to show that it has not changed
            call = Call.of(task, target, len(self.answers(task, target)))
            store.look_up([call])
            if not call.from_store:
                return
            self._grades.grade(call, task, store)
            self._add(Trial(call))

    def _add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._by_request.setdefault(_request(trial.call.task, trial.call.target), []).append(trial)

    def _of(self, task: Task, target: Target) -> list[Trial]:
        return self._by_request.get(_request(task, target), [])


def _request(task: Task, target: Target) -> tuple[str | None, ...]:
    return task.prompt, target.options["system"], target.profile.name, target.effort


def _with_failure(answer: Snapshot, later: Trial) -> Snapshot:
    failed, number = later.snapshot(busy=False), later.call.repeat + 1
    what = "failed" if failed.state == "error" else failed.state
    why = "" if failed.state == "stopped" else failed.about_answer
    note = " ".join(filter(None, (f"Run {number} {what}, so this is run {number - 1}.", why, answer.about_answer)))
    return replace(answer, tone="warn", about_answer=note, setback=f"run {number} {what}")
