"""Fill each task's prompt from its columns."""

import json
from collections.abc import Sequence

from reasonlab.errors import InputError, notify
from reasonlab.tasks.cells import as_text
from reasonlab.tasks.placeholders import columns_named, filled
from reasonlab.tasks.task import Task, check_prompt, with_duplicates_numbered


def with_template(tasks: Sequence[Task], template: str | None) -> list[Task]:
    """The tasks keep their ids, so that runs under two templates pair up."""
    if template is None:
        if not tasks[0].prompt:
            raise InputError("The tasks have no 'prompt' column, so every variant needs a template.")
        return list(tasks)
    names = columns_named(template, tasks[0].cells or (), "The template")
    if not names:
        columns = ", ".join(f"{{{name}}}" for name in tasks[0].cells or ())
        raise InputError(f"The template names no column, so every task would ask the same. It may use {columns}.")
    if "expected" in names:
        notify("The template has {expected}, so the model is shown the answer that it is graded against.")
    return with_duplicates_numbered(_filled(task, template, names) for task in tasks)


def _filled(task: Task, template: str, names: list[str]) -> Task:
    """In a conversation, the template takes the place of the last message, and `{prompt}` is that message."""
    values = dict(task.cells or {})
    if task.turns:
        *earlier, last = task.turns
        if last.get("role") != "user" or not isinstance(last.get("content"), str):
            raise InputError(f"The task {task.id!r} is a conversation that does not end in a user's text to fill in.")
        values["prompt"] = last["content"]
    cells = {name: as_text(values[name], strip=False) or "" for name in names}
    if empty := [name for name, text in cells.items() if not text]:
        raise InputError(f"The template needs {{{empty[0]}}}, which is empty in the task {task.id!r}. Fill it in.")
    text = filled(template, cells)
    check_prompt(text, f"The prompt of the task {task.id!r}")
    if not task.turns:
        return task.with_prompt(text, None)
    messages = [*earlier, last | {"content": text}]
    return task.with_prompt(json.dumps(messages, ensure_ascii=False), messages)
