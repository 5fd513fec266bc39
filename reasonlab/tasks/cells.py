"""The values in a table of tasks, whichever format they came from."""

import ast
import json
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.storage.text import trimmed

# A quoted text, and the space before another. A quote that is not closed takes the rest, which keeps the search linear.
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?|['"].*""", re.DOTALL)


def as_text(value: object, *, strip: bool = True) -> str | None:
    """A value as a person would have typed it; None if there is nothing."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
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
