"""Whatever a user gives as prompts, as a list of checked tasks."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from reasonlab.errors import InputError, notify
from reasonlab.request import File, Image, Message, Request, digest
from reasonlab.runs.table import plain_rows, source_names
from reasonlab.storage.content import format_suffix
from reasonlab.storage.text import as_json
from reasonlab.tasks.additions import Addition, additions_for
from reasonlab.tasks.cells import as_text, check_nesting, without_arrays
from reasonlab.tasks.columns import choose_columns
from reasonlab.tasks.conversations import Messages, asked_in, is_message_list
from reasonlab.tasks.files import SUFFIXES, read_source, tasks_in
from reasonlab.tasks.media import as_column, attachments_of, read_attachment
from reasonlab.tasks.source import Layout
from reasonlab.wire.formats import conversation_in, is_conversation, read_conversation

Prompts = str | Path | pd.DataFrame | Iterable[Any]

MAX_PROMPT_CHARACTERS = 8_000_000  # about twice the longest context window


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    id: str
    prompt: str  # a conversation is shown as JSON
    request: Request  # its messages, tools and schema. A setting adds the rest
    expected: str | None = None
    system: str | None = None
    carried: Mapping[str, Any] | None = None  # the user's own columns, and `attachments`
    duplicate: int = 0  # how many earlier tasks ask the very same thing
    # What a new prompt is made from, by a template or a solver:
    turns: Messages | None = None  # the conversation as it was written
    opening: tuple[Message, ...] = ()  # a system prompt that came in blocks
    attachments: tuple[Image | File, ...] = ()
    cells: Mapping[str, Any] | None = None  # by the names that the user knows
    addition: Addition | None = None  # the passage and options that its prompt lacks

    @classmethod
    def of_run(cls, row: Mapping[str, Any]) -> Self:
        """The task of an earlier run, rebuilt from the row that a grader is shown."""
        carried = {name: value for name, value in row.items() if name not in ("task", "prompt", "expected")}
        task = cls(row["task"], "", asked_in(row)[0], row.get("expected"), carried=carried, **_system_in(row))
        task = replace(task, attachments=attachments_of("", row.get("attachments")))
        return task.with_prompt(row["prompt"], conversation_in(row["prompt"]))

    @property
    def is_plain(self) -> bool:
        """Whether it is only text, which any model can be sent."""
        return not (self.turns or self.attachments or self.request.schema or self.request.tools)

    def row(self) -> dict[str, Any]:
        return {"task": self.id, "prompt": self.prompt, "expected": self.expected, **(self.carried or {})}

    def with_prompt(self, text: str, turns: Messages | None) -> Self:
        """A copy with this prompt. Attachments go ahead of the last user message's text, as Anthropic advises."""
        try:
            messages, continuation = read_conversation(turns) if turns else ((Message.of("user", text),), None)
        except InputError as error:
            raise InputError(f"In the task {self.id!r}, {error}") from None
        if self.attachments:
            asked = [position for position, message in enumerate(messages) if message.role == "user"]
            if not asked:
                raise InputError(f"The task {self.id!r} has no user's message to put its images in.")
            before, (last, *after) = messages[: asked[-1]], messages[asked[-1] :]
            messages = (*before, Message("user", (*self.attachments, *last.parts), last.extra), *after)
        request = self.request.replace(messages=(*self.opening, *messages), continuation=continuation)
        return replace(self, prompt=text, turns=turns, request=request)


class _Table(NamedTuple):
    table: pd.DataFrame
    renamed: dict[str, list[Any]]  # the columns that were made into `prompt`, such as `question`


def as_tasks(prompts: Prompts, expected: object = None, templates: Sequence[str] = ()) -> list[Task]:
    """With `templates`, the tasks keep the cells to fill them with, and need no prompt."""
    table, renamed = _as_table(prompts, expected, templates)
    table = _with_expected(table, expected)
    own = [str(name) for name in table if name not in ("task", "prompt", "expected", "attachments")]
    names = {name: name for name in own} | source_names(own)
    additions = additions_for(table, templates)
    shared_prompts = _shared_prompts(table) if templates or any(additions) else set()
    tasks: dict[str, Task] = {}
    read_once, unsent = cache(read_attachment), set()
    for number, values in enumerate(plain_rows(table), 1):
        row = dict(zip(table.columns, values, strict=True))
        prompt, turns = read_prompt(row["prompt"], f"Prompt {number}") if "prompt" in row else ("", None)
        for name, value in row.items():
            check_unicode(value, f"The column {name!r} of task {number}")
        carried, files = {new: row[old] for old, new in names.items()}, row.get("attachments") or ()
        try:
            (request, other_columns), attachments = asked_in(row), tuple(map(read_once, files))
        except InputError as error:
            raise InputError(f"In task {number}: {error}") from None
        unsent.update(other_columns)
        if files:
            carried["attachments"] = as_column(files, attachments)
        is_told_by_prompt = prompt and prompt not in shared_prompts
        task = Task(
            as_text(row.get("task"))
            or (_prompt_id(row, prompt, turns, request) if is_told_by_prompt else _row_id(row)),
            "",
            request,
            as_text(row.get("expected")),
            carried=carried or None,
            attachments=attachments,
            cells={name: cells[number - 1] for name, cells in renamed.items()} | row | carried if templates else None,
            addition=additions[number - 1],
            **_system_in(row),
        ).with_prompt(prompt, turns)
        if task.id in tasks and as_json(tasks[task.id].row()) != as_json(task.row()):
            same = "task id" if row.get("task") is not None else "prompt"
            raise InputError(
                f"Task {number} has the same {same} as an earlier one ({task.id!r}) but differs elsewhere. "
                "Give each its own id in a 'task' column."
            )
        tasks.setdefault(task.id, task)
    for name in sorted(unsent):
        notify(f"The column {name!r} has text that is not JSON as an API takes it, so that text is not sent.")
    if len(tasks) < len(table):
        notify(f"{len(table) - len(tasks)} duplicate prompts run only once. To ask again, use repeats=.")
    return with_duplicates_numbered(tasks.values())


def with_duplicates_numbered(tasks: Iterable[Task]) -> list[Task]:
    """Two tasks that ask the same thing are two samples, so the store must tell them apart."""
    seen: Counter[tuple[str, str | None]] = Counter()
    numbered = []
    for task in tasks:
        asked = (task.prompt if task.is_plain and not task.opening else digest(task.request.as_json()), task.system)
        numbered.append(task if task.duplicate == seen[asked] else replace(task, duplicate=seen[asked]))
        seen[asked] += 1
    return numbered


def _system_in(row: Mapping[str, Any]) -> dict[str, Any]:
    """The `system` or the `opening` of a Task."""
    if is_message_list(blocks := row.get("system")):
        return {"opening": read_conversation([{"role": "system", "content": blocks}])[0]}
    return {"system": as_text(blocks)}


def _as_table(prompts: Prompts, expected: object, templates: Sequence[str]) -> _Table:
    if isinstance(prompts, Path | pd.DataFrame):
        return _read(prompts, expected, templates)
    if isinstance(prompts, str):
        if re.fullmatch(r"\S{1,200}", prompts) and format_suffix(Path(prompts)) in SUFFIXES:
            raise InputError(
                f"{prompts!r} looks like a file name. To read tasks from it, pass Path({prompts!r}), "
                "or --tasks on the command line."
            )
        prompts = [prompts]
    if not isinstance(prompts, Iterable) or isinstance(prompts, Mapping | bytes):
        raise InputError(f"prompts must be text, a list, a Path or a DataFrame, not {type(prompts).__name__}.")
    items = [list(prompts)] if is_conversation(prompts) else list(prompts)
    check_nesting(items, "The list of tasks")
    records = [dict(each) if isinstance(each, Mapping) else {"prompt": each} for each in items]
    table = pd.DataFrame(records, dtype=object)
    # Bare prompts are sent as they are, even one that ends in an assistant turn.
    are_bare = items and not any(isinstance(each, Mapping) for each in items)
    return _Table(table, {}) if are_bare else _read(table, expected, templates)


def _read(prompts: Path | pd.DataFrame, expected: object, templates: Sequence[str]) -> _Table:
    if isinstance(prompts, pd.DataFrame) and prompts.empty:
        raise InputError("There are no prompts to run.")
    source = read_source(prompts, Layout(expected=None if expected is None else ""), templates)
    if isinstance(expected, str) and (column := source.find(expected)):
        raise InputError(
            f"expected={expected!r} would grade every answer against that very word, but the tasks have a column of "
            f"that name. To grade against the column, sweep {source.origin.call(expected=column)}. "
            "If the word is meant, pass a list that has it once for each task."
        )
    table = tasks_in(source)
    # "Put it in \\boxed{answer}" must not show the model a column of that name.
    kept = (*table.columns, choose_columns(source).expected) if templates else source.table.columns
    renamed = [name for name in source.table.columns if name not in kept]
    return _Table(table, {name: source.values(name) for name in renamed})


def _with_expected(table: pd.DataFrame, expected: object) -> pd.DataFrame:
    if expected is None:
        return table
    if "expected" in table:
        raise InputError("The tasks have an 'expected' column, and expected= was given too. Drop one of them.")
    one_for_all = not isinstance(expected, Iterable) or isinstance(expected, str | Mapping | Decimal)
    values = [expected] * len(table) if one_for_all else list(expected)  # type: ignore[call-overload]
    check_nesting(values, "expected=")
    if len(values) != len(table):
        raise InputError(f"There are {len(table)} prompts but {len(values)} expected answers.")
    return table.assign(expected=pd.Series(values, index=table.index, dtype=object))


def read_prompt(prompt: Any, place: str) -> tuple[str, Messages | None]:
    prompt = without_arrays(prompt)
    messages = [dict(turn) for turn in prompt] if is_conversation(prompt) else None
    if messages is None and isinstance(prompt, list | tuple | dict):
        raise InputError(f"{place} must be text, or a list of messages that each have a role and content.")
    text = json.dumps(messages, ensure_ascii=False) if messages else as_text(prompt, strip=False)
    if not text:
        raise InputError(f"{place} is empty.")
    check_prompt(text, place)
    return text, messages


def check_prompt(text: str, place: str) -> None:
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise InputError(f"{place} has {len(text):,} characters; the limit is {MAX_PROMPT_CHARACTERS:,}.")
    check_unicode(text, place)


def check_unicode(value: object, place: str) -> None:
    """No file or table would take such text, and finding that out after the calls would lose them."""
    if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise InputError(f"{place} holds half of a surrogate pair, which is not valid Unicode.")


def _shared_prompts(table: pd.DataFrame) -> set[str | None]:
    """One question may be asked of several passages."""
    if "prompt" not in table:
        return set()
    distinct = table.map(partial(as_text, strip=False)).drop_duplicates()
    return set(distinct["prompt"][distinct["prompt"].duplicated()])


def _prompt_id(row: dict[Any, Any], prompt: str, turns: Messages | None, request: Request) -> str:
    """One question may be asked with several sets of tools."""
    asked = prompt + digest(request.as_json()) if request.tools or request.schema else prompt
    return _content_id(asked, turns or [{"content": prompt}], as_text(row.get("system")))


def _row_id(row: dict[Any, Any]) -> str:
    """The expected answer is left out, so that correcting it keeps the id."""
    cells = [as_text(value) or "" for name, value in row.items() if name != "expected"]
    return _content_id("\n".join(cells), None, None)


def _content_id(prompt: str, messages: Messages | None, system: str | None) -> str:
    """A few words for people, and a hash for uniqueness."""
    digest = hashlib.sha256(json.dumps([prompt, system]).encode()).hexdigest()[:10]
    words = re.findall(r"[^\W_]+", (str(messages[-1].get("content")) if messages else prompt)[:80].lower())
    return "-".join(filter(None, ("-".join(words[:4])[:20].rstrip("-"), digest)))
