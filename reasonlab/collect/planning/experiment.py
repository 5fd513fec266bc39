"""A sweep's arguments, checked and resolved into tasks and routes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from reasonlab.catalog.lookup import Models, look_up
from reasonlab.collect.planning.checks import variants_of
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Efforts, Route, former_routes, routes_of
from reasonlab.errors import InputError, notices_to, notify
from reasonlab.grading.grader import needs_expected
from reasonlab.grading.graders import notify_of_sentences
from reasonlab.grading.judge import Judge
from reasonlab.local.weights import check_model_id
from reasonlab.tasks.task import Prompts, Task, as_tasks
from reasonlab.tasks.templates import with_template

MAX_CALLS = 1_000_000


@dataclass(frozen=True)
class Experiment:
    tasks: list[Task]  # before any template
    routes: list[Route]
    options: Options
    former_routes: list[Route]  # never called, but their stored runs are returned
    _filled: dict[str | None, dict[str, Task]]  # by template and id

    @classmethod
    def of(cls, prompts: Prompts, models: Models, efforts: Efforts, options: Options) -> Self:
        variants = variants_of(options)
        templates = list(dict.fromkeys(variant["template"] for variant in variants))
        tasks = as_tasks(prompts, options["expected"], [each for each in templates if each is not None])
        _check_grading(tasks, options)
        efforts = list(efforts) if isinstance(efforts, Iterator) else efforts
        routes = _routes(models, efforts, variants)
        if (size := len(tasks) * len(routes) * options["repeats"]) > MAX_CALLS:
            raise InputError(f"That is {size:,} calls; the limit is {MAX_CALLS:,}. Split the tasks, and share a store.")
        filled = {each: {task.id: task for task in with_template(tasks, each)} for each in templates}
        if isinstance(judge := options["grader"], Judge):
            judge.check_rubric([task.row() for task in filled[templates[0]].values()])
        return cls(tasks, routes, options, former_routes(routes, efforts), filled)

    @property
    def runnable(self) -> list[Route]:
        return [route for route in self.routes if not route.unsupported]

    def runs(self, routes: Sequence[Route], task_ids: Iterable[str] | None = None) -> Iterator[tuple[Task, Route, int]]:
        """Task by task, so that a sweep cut short still compares its settings on the same tasks."""
        for task_id in (task.id for task in self.tasks) if task_ids is None else task_ids:
            for repeat in range(self.options["repeats"]):
                for route in routes:
                    yield self._filled[route.options["template"]][task_id], route, repeat


def _check_grading(tasks: list[Task], options: Options) -> None:
    grader = options["grader"]
    if needs_expected(grader) and all(task.expected is None for task in tasks):
        raise InputError("This grader compares with expected answers, and the tasks have none. Pass expected=.")
    if grader is None:
        notify_of_sentences(task.expected for task in tasks)


def _routes(models: Models, efforts: Efforts, variants: list[Options]) -> list[Route]:
    profiles = look_up(models)
    for profile in profiles:
        if profile.is_local:
            check_model_id(profile.model.id)
    notices: list[str] = []
    with notices_to(notices.append):
        routes = [route for each in profiles for variant in variants for route in routes_of(each, efforts, variant)]
    for notice in dict.fromkeys(notices):  # once, though every variant gave it
        notify(notice)
    return routes
