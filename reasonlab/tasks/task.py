"""Whatever a user gives as prompts, as a list of checked tasks."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reasonlab.errors import InputError, notify
from reasonlab.runs.table import plain_rows, source_names
from reasonlab.storage.content import format_suffix
from reasonlab.storage.sheets import name_key
from reasonlab.storage.text import as_json
from reasonlab.tasks.cells import as_text
from reasonlab.tasks.columns import answer_column
from reasonlab.tasks.conversations import Messages, is_conversation
from reasonlab.tasks.files import SUFFIXES, read_source, tasks_in
from reasonlab.tasks.source import ANSWERS, WORKED_ANSWERS, Layout

Prompts = str | Path | pd.DataFrame | Iterable[Any]

MAX_PROMPT_CHARACTERS = 8_000_000  # about twice the longest context window


class Cut(NamedTuple):
    """The start of a trace, from which a model is made to answer."""

    trace: str
    chars: int
    closing: str  # said after it, so that the model does not go on thinking in its answer

    @property
    def thought(self) -> str:
        return self.trace[: self.chars] + self.closing


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    id: str
    prompt: str  # a conversation is shown as JSON
    messages: Messages | None = None
    expected: str | None = None
    system: str | None = None
    carried: Mapping[str, Any] | None = None  # the user's own columns
    twin: int = 0  # how many earlier tasks ask the very same thing
    cells: Mapping[str, Any] | None = None  # what a template may use, by the names that the user knows
    tool_turns: tuple[dict[str, Any], ...] = ()  # the calls to tools so far and their results, as the format has them
    cut: Cut | None = None

    def row(self) -> dict[str, Any]:
        return {"task": self.id, "prompt": self.prompt, "expected": self.expected, **(self.carried or {})}

    def conversation(self, system: str | None) -> Messages:
        instructions = "\n\n".join(filter(None, (system, self.system)))
        opening = [{"role": "system", "content": instructions}] if instructions else []
        return opening + (self.messages or [{"role": "user", "content": self.prompt}])


class _Table(NamedTuple):
    table: pd.DataFrame
    renamed: dict[str, list[Any]]  # the columns that were made into `prompt`, such as `question`


def as_tasks(prompts: Prompts, expected: object = None, templates: Sequence[str] = ()) -> list[Task]:
    """With `templates`, the tasks keep the cells to fill them with, and need no prompt."""
    table, renamed = _as_table(prompts, expected, templates)
    table = _with_expected(table, expected, templates)
    own = [str(name) for name in table if name not in ("task", "prompt", "expected")]
    names = {name: name for name in own} | source_names(own)
    shared_prompts = _shared_prompts(table) if templates else set()
    tasks: dict[str, Task] = {}
    twins: Counter[tuple[str, str | None]] = Counter()
    for number, values in enumerate(plain_rows(table), 1):
        row = dict(zip(table.columns, values, strict=True))
        prompt, messages = read_prompt(row["prompt"], f"Prompt {number}") if "prompt" in row else ("", None)
        for name, value in row.items():
            check_unicode(value, f"The column {name!r} of task {number}")
        system = as_text(row.get("system"))
        carried = {new: row[old] for old, new in names.items()}
        is_told_by_prompt = prompt and prompt not in shared_prompts
        task = Task(
            as_text(row.get("task")) or (_content_id(prompt, messages, system) if is_told_by_prompt else _row_id(row)),
            prompt,
            messages,
            as_text(row.get("expected")),
            system,
            carried or None,
            twins[prompt, system],
            {name: cells[number - 1] for name, cells in renamed.items()} | row | carried if templates else None,
        )
        first = tasks.setdefault(task.id, task)
        if first is task:
            twins[prompt, system] += 1
        elif as_json(first.row()) != as_json(task.row()):
            same = "task id" if row.get("task") is not None else "prompt"
            raise InputError(
                f"Task {number} has the same {same} as an earlier one ({task.id!r}) but differs elsewhere. "
                "Give each its own id in a 'task' column."
            )
    if len(tasks) < len(table):
        notify(f"{len(table) - len(tasks)} duplicate prompts run only once. To ask again, use repeats=.")
    return list(tasks.values())


def _as_table(prompts: Prompts, expected: object, templates: Sequence[str]) -> _Table:
    if isinstance(prompts, Path | pd.DataFrame):
        return _read(prompts, expected, templates)
    if isinstance(prompts, str):
        if re.fullmatch(r"\S{1,200}", prompts) and format_suffix(Path(prompts)) in SUFFIXES:
            raise InputError(f"{prompts!r} looks like a file name. To read tasks from it, pass Path({prompts!r}).")
        prompts = [prompts]
    if not isinstance(prompts, Iterable) or isinstance(prompts, Mapping | bytes):
        raise InputError(f"prompts must be text, a list, a Path or a DataFrame, not {type(prompts).__name__}.")
    items = [list(prompts)] if is_conversation(prompts) else list(prompts)
    records = [dict(each) if isinstance(each, Mapping) else {"prompt": each} for each in items]
    table = pd.DataFrame(records, dtype=object)
    # Bare prompts are sent as they are, even one that ends in an assistant turn.
    are_bare = items and not any(isinstance(each, Mapping) for each in items)
    return _Table(table, {}) if are_bare else _read(table, expected, templates)


def _read(prompts: Path | pd.DataFrame, expected: object, templates: Sequence[str]) -> _Table:
    if isinstance(prompts, pd.DataFrame) and prompts.empty:
        raise InputError("There are no prompts to run.")
    source = read_source(prompts, Layout(), templates)
    if isinstance(expected, str) and (column := source.find(expected)):
        raise InputError(
            f"expected={expected!r} would grade every answer against that very word, but the tasks have a column of "
            f"that name. To grade against the column, sweep {source.origin.call(expected=column)}. "
            "If the word is meant, pass a list that has it once for each task."
        )
    table = tasks_in(source)
    # "Put it in \\boxed{answer}" must not show the model a column of that name.
    kept = (*table.columns, answer_column(source)) if templates else source.table.columns
    renamed = [name for name in source.table.columns if name not in kept]
    return _Table(table, {name: source.values(name) for name in renamed})


def _with_expected(table: pd.DataFrame, expected: object, templates: Sequence[str]) -> pd.DataFrame:
    if expected is None:
        likely = [name for name in table.columns if name_key(name) in (*ANSWERS, *WORKED_ANSWERS)]
        if likely and "expected" not in table and not any(f"{{{likely[0]}}}" in each for each in templates):
            notify(
                f"The tasks have no 'expected' column. If {likely[0]!r} holds the right answers, rename it "
                f"'expected', or name it with read_tasks(..., expected={likely[0]!r}) or --expected."
            )
        return table
    if "expected" in table:
        raise InputError("The tasks have an 'expected' column, and expected= was given too. Drop one of them.")
    one_for_all = not isinstance(expected, Iterable) or isinstance(expected, str | Mapping | Decimal)
    values = [expected] * len(table) if one_for_all else list(expected)  # type: ignore[call-overload]
    if len(values) != len(table):
        raise InputError(f"There are {len(table)} prompts but {len(values)} expected answers.")
    return table.assign(expected=pd.Series(values, index=table.index, dtype=object))


def read_prompt(prompt: Any, place: str) -> tuple[str, Messages | None]:
    prompt = prompt.tolist() if hasattr(prompt, "tolist") else prompt  # Parquet gives lists back as arrays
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
    """Under a template, one question may be asked of several passages."""
    if "prompt" not in table:
        return set()
    distinct = table.map(partial(as_text, strip=False)).drop_duplicates()
    return set(distinct["prompt"][distinct["prompt"].duplicated()])


def _row_id(row: dict[Any, Any]) -> str:
    """The expected answer is left out, so that correcting it keeps the id."""
    cells = [as_text(value) or "" for name, value in row.items() if name != "expected"]
    return _content_id("\n".join(cells), None, None)


def _content_id(prompt: str, messages: Messages | None, system: str | None) -> str:
    """A few words for people, and a hash for uniqueness."""
    digest = hashlib.sha256(json.dumps([prompt, system]).encode()).hexdigest()[:10]
    words = re.findall(r"[^\W_]+", (str(messages[-1].get("content")) if messages else prompt)[:80].lower())
    return "-".join(filter(None, ("-".join(words[:4])[:20].rstrip("-"), digest)))
