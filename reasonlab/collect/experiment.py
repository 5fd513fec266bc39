"""A sweep's arguments, checked and resolved into tasks and targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from reasonlab.catalog.lookup import Models, look_up
from reasonlab.collect.call import Call
from reasonlab.collect.checks import variants_of
from reasonlab.collect.options import Options
from reasonlab.collect.target import Efforts, Target, targets_of, with_budgets
from reasonlab.errors import InputError, notices_to, notify
from reasonlab.grading.grader import needs_expected
from reasonlab.grading.graders import notify_of_sentences
from reasonlab.grading.judge import Judge
from reasonlab.local.weights import check_model_id
from reasonlab.tasks.task import Prompts, Task, as_tasks
from reasonlab.tasks.templates import check_for_solver, with_template

MAX_CALLS = 1_000_000


@dataclass(frozen=True)
class Experiment:
    tasks: list[Task]  # before any template
    targets: list[Target]
    options: Options
    _filled: dict[str | None, dict[str, Task]]  # by template and id

    @classmethod
    def of(cls, prompts: Prompts, models: Models, efforts: Efforts, options: Options) -> Self:
        variants = variants_of(options)
        templates = list(dict.fromkeys(variant["template"] for variant in variants))
        tasks = as_tasks(prompts, options["expected"], [each for each in templates if each is not None])
        if any(variant["solver"] and variant["template"] is None for variant in variants):
            check_for_solver(tasks)
        check_grading(tasks, options)
        efforts = with_budgets(efforts, options)
        targets = _targets(models, efforts, variants, with_schema=any(task.request.schema for task in tasks))
        if (size := len(tasks) * len(targets) * options["repeats"]) > MAX_CALLS:
            raise InputError(f"That is {size:,} calls; the limit is {MAX_CALLS:,}. Split the tasks, and share a store.")
        filled = {each: {task.id: task for task in with_template(tasks, each)} for each in templates}
        if isinstance(judge := options["grader"], Judge):
            judge.check_rubric([task.row() for task in filled[templates[0]].values()])
        for target in (target for target in targets if not target.unsupported):
            for number, task in enumerate(filled[target.options["template"]].values()):
                if number == 0 or not task.is_plain:
                    target.check(target.request(task), f"The task {task.id!r}")
        return cls(tasks, targets, options, filled)

    @property
    def runnable(self) -> list[Target]:
        return [target for target in self.targets if not target.unsupported]

    def calls(self, targets: Sequence[Target], task_ids: Iterable[str] | None = None) -> list[Call]:
        """Task by task, so that a sweep cut short still compares its settings on the same tasks."""
        return [
            Call.of(self._filled[target.options["template"]][task_id], target, repeat)
            for task_id in ((task.id for task in self.tasks) if task_ids is None else task_ids)
            for repeat in range(self.options["repeats"])
            for target in targets
        ]


def check_grading(tasks: list[Task], options: Options) -> None:
    grader = options["grader"]
    if needs_expected(grader) and all(task.expected is None for task in tasks):
        raise InputError("This grader compares with expected answers, and the tasks have none. Pass expected=.")
    if grader is None:
        notify_of_sentences(task.expected for task in tasks)


def _targets(models: Models, efforts: Efforts, variants: list[Options], *, with_schema: bool) -> list[Target]:
    profiles = look_up(models)
    for profile in profiles:
        if profile.is_local:
            check_model_id(profile.model.id)
    notices: list[str] = []
    targets: list[Target] = []
    with notices_to(notices.append):
        for profile, variant in product(profiles, variants):
            targets += targets_of(profile, efforts, variant, with_schema=with_schema)
    for notice in dict.fromkeys(notices):  # once, though every variant gave it
        notify(notice)
    return targets
