"""Fill each task's prompt from its columns."""

import json
from collections.abc import Sequence

from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notify
from reasonlab.tasks.additions import SEND_ALONE
from reasonlab.tasks.cells import as_text
from reasonlab.tasks.conversations import with_text_added, with_text_ahead
from reasonlab.tasks.placeholders import columns_named, filled
from reasonlab.tasks.task import Task, check_prompt, with_duplicates_numbered


def with_template(tasks: Sequence[Task], template: str | None) -> list[Task]:
    """The tasks keep their ids, so that runs under two templates pair up."""
    if template is None:
        if not tasks[0].prompt:
            raise InputError("The tasks have no 'prompt' column, so every variant needs a template.")
        return _completed(tasks)
    names = columns_named(template, tasks[0].cells or (), "The template")
    if not names:
        columns = ", ".join(f"{{{name}}}" for name in tasks[0].cells or ())
        raise InputError(f"The template names no column, so every task would ask the same. It may use {columns}.")
    if template == "{prompt}":  # which suits any conversation too
        return list(tasks)
    if "expected" in names:
        notify("The template has {expected}, so the model is shown the answer that it is graded against.")
    return with_duplicates_numbered(_filled(task, template, names) for task in tasks)


def check_for_solver(tasks: Sequence[Task]) -> None:
    """Refuse tasks with a passage or options until a template says whether to send them.

    A solver is handed the whole row, so it may send a passage itself, or be meant to find one.
    """
    if columns := _added_columns(tasks):
        raise InputError(
            f"The tasks seem to need {listing(list(map(repr, columns)))}, which your solver may or may not send. "
            f"To put that in task['prompt'], pass a template such as '{{{columns[0]}}} {{prompt}}'. "
            "To leave it to the solver, pass template='{prompt}'."
        )


def _added_columns(tasks: Sequence[Task]) -> tuple[str, ...]:
    return next((task.addition.columns for task in tasks if task.addition), ())


def _completed(tasks: Sequence[Task]) -> list[Task]:
    columns = _added_columns(tasks)
    if not columns:
        return list(tasks)
    notify(f"Each prompt is sent with its {listing(list(map(repr, columns)), limit=8)}. {SEND_ALONE}")
    return with_duplicates_numbered(map(_with_addition, tasks))


def _with_addition(task: Task) -> Task:
    if task.addition is None:
        return task
    before, after, turns = task.addition.before, task.addition.after, task.turns
    if turns:
        turns = with_text_ahead(turns, before) if before else turns
        turns = with_text_added(turns, after) if after else turns
        text = json.dumps(turns, ensure_ascii=False)
    else:
        text = "\n\n".join(filter(None, (before, task.prompt, after)))
    check_prompt(text, f"The prompt of the task {task.id!r}")
    return task.with_prompt(text, turns)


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
