"""Read a task file, in the forms that people save them."""

import json
import re
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.errors import InputError, did_you_mean
from reasonlab.storage.text import existing_file, json_lines, read_text, trimmed
from reasonlab.tasks.sheets import read_delimited, read_workbook

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".txt")
OURS = ("task", "prompt", "expected", "system")
MAX_FILE_BYTES = 200_000_000


def read_tasks(path: str | Path) -> pd.DataFrame:
    """The tasks in a CSV, TSV, xlsx, JSON, JSON Lines or plain text file (one prompt a line).

    A table needs a `prompt` column, and may have `task`, `expected`, `system` and columns of your own.
    """
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot read tasks from {file.name}. Save it as one of {', '.join(SUFFIXES)}.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    table = read_workbook(file) if suffix == ".xlsx" else _read_textual(file, suffix, read_text(file))
    if table.empty:
        raise InputError(f"{file.name} holds no tasks.")
    table = tidy_names(table, file.name)
    for name in table:
        values = table[name].map(_cell).astype(object) if name in OURS else table[name].infer_objects()
        table[name] = values.where(values.notna(), None) if name in OURS else values
    if table["prompt"].isna().any():
        raise InputError(f"Task {table['prompt'].isna().argmax() + 1} of {file.name} has no prompt.")
    return table


def tidy_names(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Our columns are recognised in any letter case; `messages` stands in for `prompt`."""
    names = [str(name).strip() for name in table.columns]
    names = [name.lower() if name.lower() in OURS else name for name in names]
    if "prompt" not in names and "messages" in names:
        names[names.index("messages")] = "prompt"
    if "prompt" not in names:
        raise InputError(
            f"{source} has no 'prompt' column, only {', '.join(names[:12])}.{did_you_mean('prompt', names)}"
        )
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{source} has two columns named {twice!r}.")
    return table.set_axis(names, axis="columns")


def as_text(value: object, *, strip: bool = True) -> str | None:
    """A value as a person would have typed it; None if there is nothing."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and isinstance(value, Real):
        value = None if np.isnan(value) else np.format_float_positional(value, trim="-")
    text = "" if value is None or value is pd.NA else str(value)
    return (trimmed(text) if strip else text) if text.strip() else None


def _cell(value: object) -> object:
    if isinstance(value, list) and all(isinstance(turn, dict) for turn in value):
        return value
    text = as_text(value)
    return text and re.sub(r"\r\n?", "\n", text)


def _read_textual(file: Path, suffix: str, text: str) -> pd.DataFrame:
    lines = re.split(r"\r\n?|\n", text) if suffix == ".txt" else []
    # Excel saves tab-separated tables as .txt too.
    if suffix in (".csv", ".tsv") or (lines and "prompt" in lines[0].lower().replace('"', "").split("\t")):
        return read_delimited(file, text)
    if suffix == ".txt":
        return pd.DataFrame({"prompt": [line for line in lines if line.strip()]}, dtype=object)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if suffix == ".json" and "Extra data" not in str(error):
            raise InputError(f"{file.name} is not valid JSON: {error}.") from None
        data = json_lines(file, text)
    return pd.DataFrame(_records(file, data), dtype=object)


def _records(file: Path, data: Any) -> list[dict[str, Any]]:
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list)]
        prompt = next((value for name, value in data.items() if name.strip().lower() in ("prompt", "messages")), None)
        if isinstance(prompt, dict) or (isinstance(prompt, list) and all(isinstance(each, str) for each in prompt)):
            try:  # columns, as pandas writes them
                data = pd.DataFrame(data, dtype=object).to_dict("records")
            except ValueError as error:
                raise InputError(f"The columns in {file.name} do not line up: {error}.") from None
        elif prompt is None and len(lists) == 1 and _holds_tasks(data, lists[0]):
            data = lists[0]
    items = data if isinstance(data, list) else [data]
    return [item if isinstance(item, dict) else {"prompt": item} for item in items]


def _holds_tasks(document: dict[str, Any], items: list[Any]) -> bool:
    """Beside other fields, a list of texts may well be one task's options."""
    return len(document) == 1 or "prompts" in document or all(isinstance(item, dict) for item in items)
