"""The values in a table of tasks, whichever format they came from: texts, lists and accepted answers."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.answers.claims import last_boxed
from reasonlab.answers.expected import worked_result
from reasonlab.errors import InputError
from reasonlab.storage.sheets import name_key
from reasonlab.storage.text import trimmed

DEEPEST_CELL = 100

# A quoted text, and the space before another. A quote that is not closed takes the rest, which keeps the search linear.
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?|['"].*""", re.DOTALL)


def as_text(value: object, *, strip: bool = True) -> str | None:
    """A value as a person would have typed it; None if there is nothing."""
    if isinstance(value, list | dict):
        try:
            return json.dumps(value, ensure_ascii=False, default=str)
        except TypeError:  # a tuple as a key
            return str(value)
    if isinstance(value, float):
        value = None if np.isnan(value) else np.format_float_positional(value, trim="-")
    text = "" if value is None or value is pd.NA else str(value)
    if not text.strip():
        return None
    return trimmed(text) if strip else text


def tidy_text(value: object) -> str | None:
    """`as_text`, with the same line ends on every system."""
    text = as_text(value)
    return text and re.sub(r"\r\n?", "\n", text)


def check_nesting(cells: Iterable[Any], place: str) -> None:
    """Refuse values that the recursive code after this could not walk through."""
    for _ in range(DEEPEST_CELL):
        holders = {id(each): each for each in cells if _holds_values(each)}
        if not holders:
            return
        cells = [item for each in holders.values() for item in (each.values() if isinstance(each, Mapping) else each)]
    raise InputError(f"{place} has a value that contains itself, or is nested more than {DEEPEST_CELL} levels deep.")


def _holds_values(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and value.ndim > 0
    return isinstance(value, list | tuple | Mapping)


def without_arrays(value: Any) -> Any:
    """The value with lists in place of the NumPy arrays that pandas makes of nested data."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list):
        return [without_arrays(each) for each in value]
    if isinstance(value, dict):
        return {key: without_arrays(each) for key, each in value.items()}
    return value


def nested(value: Any) -> Any:
    """The list or object that a cell's text spells in JSON or Python. Any other value is returned as it is."""
    if isinstance(value, tuple):
        return list(value)
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return _python_literal(value)


def _python_literal(text: str) -> Any:
    # NumPy prints ['a' 'b'], which Python would join into one text.
    with_commas = _QUOTED.sub(_with_comma, text.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes, as in LaTeX
            value = ast.literal_eval(with_commas)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, list | dict) else text


def _with_comma(found: re.Match[str]) -> str:
    return f"{found[1]}, " if found[2] else found[0]


def accepted_answers(column: str, cells: list[Any]) -> list[list[str]]:
    """For each cell, the answers of which any one is right."""
    # A CSV file holds lists as text. Only a whole column of them is taken so, as "[1, 2]" may be an interval.
    parsed = [nested(cell) for cell in cells]
    if all(_lists_answers(value) for value in parsed if value is not None):
        cells = parsed
    elif name_key(column).endswith("answers"):
        cells = [cell.split(";") if isinstance(cell, str) else cell for cell in cells]
    return [_answers(cell) for cell in cells]


def result_of(solution: str) -> str:
    """What a worked solution comes to: the text after `####`, or in its last box. Other text is returned as it is."""
    result = worked_result(solution)
    return last_boxed(result) or result


def _lists_answers(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) or _wrapped(each) is not None for each in value)
    return _wrapped(value) is not None


def _answers(value: Any) -> list[str]:
    if (inner := _wrapped(value)) is not None:
        return _answers(inner)
    items = value if isinstance(value, list | tuple) else [value]
    texts: list[str | None] = []
    for item in items:
        texts += [tidy_text(item)] if _wrapped(item) is None else _answers(item)
    return [text for text in texts if text]


def _wrapped(value: Any) -> list[Any] | None:
    """The answers in an object of SQuAD's or TriviaQA's kind. Any other object is itself the answer, as JSON."""
    if not isinstance(value, dict):
        return None
    fields = {name_key(name): each for name, each in value.items()}
    if isinstance(fields.get("aliases"), list):
        return [fields.get("value"), *fields["aliases"]]
    if isinstance(fields.get("text"), list):
        return list(fields["text"])
    if "text" in fields and "answer_start" in fields:
        return [fields["text"]]
    return None
