"""What a solver asks, and what it gets back."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.checks import checked_schema
from reasonlab.collect.planning.route import Route, routes_of
from reasonlab.collect.planning.tools import Toolbox
from reasonlab.errors import InputError, notices_to
from reasonlab.tasks.task import Task, check_unicode, read_prompt


@dataclass(frozen=True)
class Answer:
    """The reply to a solver's `ask`. `status` is `ok`, `truncated`, `empty` or `refused`, as in the runs table."""

    answer: str
    reasoning: str
    status: str


class Question(NamedTuple):
    task: Task
    route: Route
    toolbox: Toolbox | None


class Questions:
    """Turns the arguments of `ask` into a task and a route. What is left out is as the sweep has it."""

    def __init__(self) -> None:
        self._routes: dict[tuple[object, ...], Route] = {}

    def of(
        self, run: Call, prompt: Any, system: Any = None, schema: Any = None, tools: Any = None, effort: Any = None
    ) -> Question:
        options = run.route.options
        # The task's own prompt may be a conversation, which a solver is shown as JSON.
        is_the_task = isinstance(prompt, str) and prompt == run.task.prompt
        text, messages = (prompt, run.task.messages) if is_the_task else read_prompt(prompt, "The prompt of ask")
        if not isinstance(system, str | None):
            raise InputError(f"system must be a str, not {system!r}.")
        check_unicode(system, "system")
        task = Task(run.task.id, text, messages, system=run.task.system if system is None else system)
        toolbox = options["tools"] if tools is None else Toolbox(tools) or None
        changes: Any = {"tools": toolbox}
        if system is not None:
            changes["system"] = None
        if schema is not None:
            changes["schema"] = checked_schema(schema) or None
        route = self._route(run.route, effort or run.route.effort, changes)
        route.prefill(task)
        return Question(task, route, toolbox)

    def _route(self, of_run: Route, effort: Any, changes: Any) -> Route:
        """Asks that send the same fields share a route, and so what the gate and the breaker have learnt of it."""
        fields = json.dumps(changes | {"tools": changes["tools"] and changes["tools"].declarations}, sort_keys=True)
        key = (of_run, str(effort), fields)
        if key not in self._routes:
            with notices_to(lambda _: None):  # the sweep gave them for this model already
                routes = routes_of(of_run.profile, [effort], of_run.options | changes | {"solver": None})
            if len(routes) != 1 or routes[0].unsupported:
                raise InputError(routes[0].unsupported or f"ask takes one effort level, not {effort!r}.")
            self._routes.setdefault(key, routes[0])
        return self._routes[key]
