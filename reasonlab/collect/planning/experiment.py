"""A sweep's arguments, checked and resolved into tasks and routes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from reasonlab.catalog.lookup import Models, look_up
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Efforts, Route, former_routes, routes_of
from reasonlab.errors import InputError
from reasonlab.grading.grader import needs_expected
from reasonlab.grading.graders import notify_of_sentences
from reasonlab.local.weights import check_model_id
from reasonlab.tasks.task import Prompts, Task, as_tasks

MAX_CALLS = 1_000_000


@dataclass(frozen=True)
class Experiment:
    tasks: list[Task]
    routes: list[Route]
    options: Options
    former_routes: list[Route]  # never called, but their stored runs are returned

    @classmethod
    def of(cls, prompts: Prompts, models: Models, efforts: Efforts, options: Options) -> Self:
        tasks = as_tasks(prompts, options["expected"])
        if needs_expected(options["grader"]) and all(task.expected is None for task in tasks):
            raise InputError("This grader compares with expected answers, and the tasks have none. Pass expected=.")
        if options["grader"] is None:
            notify_of_sentences(task.expected for task in tasks)
        efforts = list(efforts) if isinstance(efforts, Iterator) else efforts
        profiles = look_up(models)
        for profile in profiles:
            if profile.is_local:
                check_model_id(profile.model.id)
        routes = [route for profile in profiles for route in routes_of(profile, efforts, options)]
        if (size := len(tasks) * len(routes) * options["repeats"]) > MAX_CALLS:
            raise InputError(f"That is {size:,} calls; the limit is {MAX_CALLS:,}. Split the tasks, and share a store.")
        return cls(tasks, routes, options, former_routes(routes, efforts))

    @property
    def runnable(self) -> list[Route]:
        return [route for route in self.routes if not route.unsupported]
