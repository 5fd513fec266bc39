"""A field of the JSON object in an answer."""

import json
import re
from contextlib import suppress
from typing import Any

from reasonlab.answers.text import json_text

_STRUCTURE = re.compile(r'\\.|["{}]')


def field_of(text: str, name: str) -> str | None:
    """The field's value as text, from the last object that has it. A name with dots reaches into nested objects."""
    for data in reversed(objects_in(text)):
        with suppress(KeyError, TypeError):
            return json_text(data[name] if name in data else _nested(data, name.split(".")))
    return None


def _nested(data: Any, path: list[str]) -> Any:
    for name in path:
        data = data[name]
    return data


def objects_in(text: str) -> list[Any]:
    """The outermost objects, whether they stand alone, in a fence or among prose."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    in_string = False
    for sign in _STRUCTURE.finditer(text):
        if sign[0] == '"':
            in_string = bool(opened) and not in_string
        elif sign[0] == "{" and not in_string:
            opened.append(sign.start())
        elif sign[0] == "}" and opened and not in_string:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, sign.end()))
    objects = []
    for start, end in spans:
        with suppress(ValueError, RecursionError):
            objects.append(json.loads(text[start:end], strict=False))
    return objects
