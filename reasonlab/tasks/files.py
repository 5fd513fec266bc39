"""Read tasks from a file or a DataFrame, in the forms that people save and publish them."""

import json
import re
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notify
from reasonlab.storage.content import Content, existing_file, format_suffix, read_content
from reasonlab.storage.formats import parquet_records
from reasonlab.storage.sheet_numbers import readings_of
from reasonlab.storage.sheets import TOTAL, name_key, name_keys
from reasonlab.storage.text import json_lines, natural_values
from reasonlab.tasks.arrange import arranged
from reasonlab.tasks.cells import tidy_text
from reasonlab.tasks.conversations import is_message_list
from reasonlab.tasks.options import READINGS
from reasonlab.tasks.passages import Passages
from reasonlab.tasks.placeholders import names_in
from reasonlab.tasks.sheets import is_table, read_task_sheet
from reasonlab.tasks.source import OUR_PROMPTS, OURS, QUESTIONS, REQUEST_FIELDS, Layout, Origin, Source, with_tidy_names
from reasonlab.traffic.kinds import refuse_traffic
from reasonlab.wire.formats import is_conversation

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet", ".txt")
MAX_FILE_BYTES = 200_000_000

_AMOUNT = re.compile(r"[^\w\s(\[{-]?\s?(-?\d[\d.,\s]*?)\s?(?:[^\d\s.,)\]}]{1,12})?")  # with a currency or a unit


def read_tasks(
    path: str | Path | pd.DataFrame,
    *,
    prompt: str | None = None,
    expected: str | None = None,
    choices: str | Sequence[str] | None = None,
    header: Sequence[str] | None = None,
    expected_as: str | None = None,
    images: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    r"""Read a table of tasks. The layouts of the usual published sets, such as GSM8K, need no other arguments.

    A table of your own needs a `prompt` column. It may have `expected` (the right answer), `task` (an id) and
    `system` (a system prompt). Where it lacks `prompt` or `expected`, published names such as `question` and `answer`
    stand in. Other columns are carried into the runs, and a sweep sends a passage, such as `context`, with its prompt.

    Args:
        path: A CSV, TSV, xlsx, JSON, JSON Lines, Parquet or text file, which may be gzipped; or a DataFrame.
        prompt: The name of the column of prompts.
        expected: The name of the column of right answers. If you give it, the table may lack prompts, provided that
            you sweep it with a `template`. With `""`, no column such as `answer` is taken for them.
        choices: The names of the columns of multiple-choice options, or of one column of lists. The options are
            lettered and put under the question. With an empty list, no options are sent.
        header: The names of the columns, for a file that has no header.
        expected_as: How the answers name their options, if the table does not show it: `"letter"`, `"text"`,
            `"index0"` (counting from 0) or `"index1"`.
        images: The name of a column of images or PDFs to send with the prompts, or several names. A cell holds a
            path, a URL, a list of them, or nothing. Paths are relative to the file, or for a DataFrame to the
            working folder. The table gets a column `attachments`, with a list of absolute paths and URLs in each cell.

    Returns:
        A DataFrame with a row for each task, ready for `sweep`.

    Example:
        >>> table = pd.DataFrame({"question": ["Which is a gas?"], "choices": [["Tin", "Neon"]], "answer": ["Neon"]})
        >>> rl.read_tasks(table).to_dict("records")
        [{'prompt': 'Which is a gas?\n\nA. Tin\nB. Neon', 'expected': 'B'}]
    """
    tasks = tasks_in(read_source(path, Layout(prompt, expected, choices, header, expected_as, images)))
    if "prompt" in tasks and (passages := Passages(Source(Origin(), tasks)).sure()):
        notify(f"A sweep will send each prompt with its {listing(list(map(repr, passages)))}.")
    return tasks


def read_source(path: str | Path | pd.DataFrame, layout: Layout, templates: Sequence[str] = ()) -> Source:
    """The table with its columns as they are named."""
    _check(layout)
    if not all(map(names_in, templates)):
        raise InputError("The template names no column, so every task would ask the same. Write {column} in it.")
    if isinstance(path, pd.DataFrame):
        return _from_table(path, Origin(layout=layout, templates=templates))
    if not isinstance(path, str | PathLike):
        raise InputError(f"read_tasks takes a path or a DataFrame, not {type(path).__name__}. Try its to_pandas().")
    file = existing_file(path)
    if layout.prompt is None and not templates:
        refuse_traffic(file)
    if format_suffix(file) not in SUFFIXES:
        raise InputError(f"Cannot read tasks from {file.name}. Save it as one of {', '.join(SUFFIXES)}.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return _from_file(read_content(file, MAX_FILE_BYTES), Origin(str(path), file.name, layout, templates))


def tasks_in(source: Source) -> pd.DataFrame:
    if source.table.empty:
        raise InputError(f"There are no tasks in {source.origin.name}.")
    table = arranged(source)
    if source.origin.path is None:
        return table
    for name in table.columns:
        if name in OURS:
            table[name] = pd.Series([_tidied(value) for value in table[name]], dtype=object)
        elif source.lines is None or name in REQUEST_FIELDS:
            table[name] = table[name].infer_objects()
        else:
            table[name] = pd.Series(natural_values(list(table[name])), dtype=object).infer_objects()
    if source.lines is not None:
        _check_sheet(source, table)
    return table


def _check(layout: Layout) -> None:
    if isinstance(layout.header, str):
        raise InputError(f'header must be a list of names, such as ["prompt", "expected"], not {layout.header!r}.')
    if layout.expected_as not in (None, *READINGS):
        raise InputError(f"expected_as must be one of {', '.join(READINGS)}, not {layout.expected_as!r}.")


def _from_file(content: Content, origin: Origin) -> Source:
    if content.suffix in (".csv", ".tsv", ".xlsx"):
        return read_task_sheet(content, origin)
    if content.suffix == ".txt":
        text = content.text()
        if is_table(text, origin.layout):
            return read_task_sheet(content, origin)
        records = [{"prompt": line} for line in re.split(r"\r\n?|\n", text) if line.strip()]
    elif origin.layout.header is not None:
        raise InputError(f"{content.name} names its own columns. Leave out header= or --header.")
    elif content.suffix == ".parquet":
        records = parquet_records(content, MAX_FILE_BYTES)
    else:
        records = _json_records(content, origin.layout.prompt)
    return _from_table(pd.DataFrame(records, dtype=object), origin)


def _from_table(table: pd.DataFrame, origin: Origin) -> Source:
    if (header := origin.layout.header) is not None:
        if len(header) != len(table.columns):
            raise InputError(f"The header has {len(header)} names, but the table has {len(table.columns)} columns.")
        table = table.set_axis(list(header), axis="columns")
    return Source(origin, with_tidy_names(table, origin.name))


def _tidied(value: object) -> object:
    return value if is_message_list(value) else tidy_text(value)


def _check_sheet(source: Source, table: pd.DataFrame) -> None:
    if source.delimiter and "expected" in table:
        _check_decimal_marks(source, list(table["expected"]))
    if "prompt" in table and TOTAL.fullmatch(last := str(table["prompt"].iloc[-1])):
        notify(f"{source.place(len(table) - 1)} has the prompt {last!r}. If it is a row of totals, delete it.")


def _check_decimal_marks(source: Source, answers: list[str | None]) -> None:
    """An answer is graded as English writes numbers, so one that a spreadsheet wrote for another region is refused."""
    amounts = [_AMOUNT.fullmatch(answer) if answer and len(answer) < 50 else None for answer in answers]
    readings = [readings_of(amount[1]) if amount else {} for amount in amounts]
    has_points = any(set(each) == {"."} for each in readings)
    for index, each in enumerate(readings):
        if set(each) == {","}:  # as in 3,5, which beside 0.5 in an ordinary CSV file is a list
            is_unclear = source.delimiter != "," or not has_points
        else:  # as in 12.000
            is_settled = source.delimiter == "," or (has_points and source.delimiter != ";")
            is_unclear = len(set(each.values())) > 1 and not is_settled
        if is_unclear:
            raise InputError(
                f"{source.place(index)} expects {answers[index]!r}, which can be read in two ways. Write a number as "
                "3.5 or 12000 and a list as '3, 5', and save the file as .xlsx or with commas between cells."
            )


def _json_records(content: Content, prompt_name: str | None) -> list[dict[str, Any]]:
    """People name JSON Lines .json and the reverse, so the content decides: one value, or one on each line."""
    text = content.text().rstrip() or "[]"
    try:
        data, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{content.name} is not valid JSON: {error}.") from None
    if end < len(text):
        data = json_lines(content.name, text)
    elif isinstance(data, dict):
        data = _unwrapped(content.name, data, prompt_name)
    items = data if isinstance(data, list) else [data]
    return [item if isinstance(item, dict) else {"prompt": item} for item in items]


def _unwrapped(source: str, document: dict[str, Any], prompt_name: str | None) -> list[Any]:
    """An object is one task, or holds columns as pandas writes them, or wraps a list of tasks."""
    sure_names = [name_key(prompt_name)] if prompt_name else OUR_PROMPTS
    if (prompts := _field(document, sure_names)) is not None:
        return _from_columns(source, document) if _is_column(prompts) else [document]

    lists = {name: value for name, value in document.items() if _may_be_tasks(name, value)}
    of_tasks = [name for name, items in lists.items() if _has_tasks(items, {*sure_names, *QUESTIONS})]
    if len(of_tasks) > 1:
        raise InputError(f"{source} has several lists of tasks ({', '.join(of_tasks)}). Keep one in the file.")
    if of_tasks:
        return [_with_prefix(task, document.get("task_prefix")) for task in lists[of_tasks[0]]]

    questions = _field(document, QUESTIONS)
    if _is_column(questions) and "prompts" not in lists:
        return _from_columns(source, document)
    if len(lists) == 1:
        items: list[Any] = next(iter(lists.values()))
        # Beside other fields, a list may well be one task's options or messages.
        is_wrapper = len(document) == 1 or all(isinstance(item, dict) for item in items)
        if "prompts" in lists or (questions is None and is_wrapper):
            return items
    return [document]


def _may_be_tasks(name: str, value: object) -> bool:
    """One task's messages, tools and system blocks are lists of objects too."""
    return isinstance(value, list) and name_key(name) not in ("system", *REQUEST_FIELDS) and not is_conversation(value)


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
