"""The records in a JSON or JSON Lines file of tasks."""

import json
from collections.abc import Collection
from typing import Any

import pandas as pd

from reasonlab.errors import InputError
from reasonlab.storage.content import Content
from reasonlab.storage.sheets import name_key, name_keys
from reasonlab.storage.text import json_lines
from reasonlab.tasks.names import OUR_PROMPTS, QUESTIONS


def json_records(content: Content, prompt_name: str | None) -> list[dict[str, Any]]:
    text = content.text()
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if content.suffix == ".json" and "Extra data" not in str(error):
            raise InputError(f"{content.name} is not valid JSON: {error}.") from None
        data = json_lines(content.name, text)
    if isinstance(data, dict):
        data = _unwrapped(content.name, data, prompt_name)
    items = data if isinstance(data, list) else [data]
    return [item if isinstance(item, dict) else {"prompt": item} for item in items]


def _unwrapped(source: str, document: dict[str, Any], prompt_name: str | None) -> list[Any]:
    """An object is one task, or holds columns as pandas writes them, or wraps a list of tasks."""
    sure_names = [name_key(prompt_name)] if prompt_name else OUR_PROMPTS
    if (prompts := _field(document, sure_names)) is not None:
        return _from_columns(source, document) if _is_column(prompts) else [document]

    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    of_tasks = [name for name, items in lists.items() if _has_tasks(items, {*sure_names, *QUESTIONS})]
    if len(of_tasks) > 1:
        raise InputError(f"{source} has several lists of tasks ({', '.join(of_tasks)}). Keep one in the file.")
    if of_tasks:
        return [_with_prefix(task, document.get("task_prefix")) for task in lists[of_tasks[0]]]

    questions = _field(document, QUESTIONS)
    if _is_column(questions) and "prompts" not in lists:
        return _from_columns(source, document)
    if len(lists) == 1:
        (items,) = lists.values()
        # Beside other fields, a list may well be one task's options or messages.
        is_wrapper = len(document) == 1 or all(isinstance(item, dict) for item in items)
        if "prompts" in lists or (questions is None and is_wrapper):
            return items
    return [document]


def _field(document: dict[str, Any], keys: Collection[str]) -> Any:
    return next((value for name, value in document.items() if name_key(name) in keys), None)


def _is_column(value: object) -> bool:
    if isinstance(value, dict):
        return "stem" not in value
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _has_tasks(items: list[Any], prompt_keys: set[str]) -> bool:
    return any(isinstance(item, dict) and prompt_keys & name_keys(item) for item in items)


def _from_columns(source: str, document: dict[str, Any]) -> list[Any]:
    try:
        return pd.DataFrame(document, dtype=object).to_dict("records")
    except ValueError as error:
        raise InputError(f"The columns in {source} do not line up: {error}.") from None


def _with_prefix(task: Any, prefix: object) -> Any:
    """BIG-bench gives the instruction once, for all of a file's inputs."""
    if isinstance(prefix, str) and prefix.strip() and isinstance(task, dict) and isinstance(task.get("input"), str):
        return task | {"input": f"{prefix.strip()}\n\n{task['input']}"}
    return task
