"""Calls to tools as an answer. Two such answers are the same if their names and parsed arguments are."""

import json
from collections.abc import Iterable
from typing import Any

from reasonlab.answers.text import as_json
from reasonlab.request import ToolCall

Calls = list[dict[str, Any]]

_FIELDS = {"name", "arguments", "function", "input", "type", "id", "call_id", "index", "status"}


def calls_as_answer(calls: Iterable[ToolCall]) -> str:
    """JSON: an object for one call, and a list for several."""
    spelled = [{"name": call.name, "arguments": _parsed(call.arguments)} for call in calls]
    return json.dumps(spelled[0] if len(spelled) == 1 else spelled, ensure_ascii=False)


def calls_in(text: str) -> Calls | None:
    """The calls that a text spells, as we write them or as any of the three formats does. None for other text.

    >>> calls_in('[{"type": "function", "function": {"name": "add", "arguments": "{\\\\"a\\\\": 1}"}}]')
    [{'name': 'add', 'arguments': {'a': 1}}]
    """
    if '"name"' not in text:
        return None
    value = as_json(text)
    calls = [_call(each) for each in (value if isinstance(value, list) else [value])]
    # A model makes them all at once, so their order says nothing.
    return sorted(calls, key=lambda call: json.dumps(call, sort_keys=True)) if calls and all(calls) else None


def _call(value: Any) -> dict[str, Any]:
    if not (isinstance(value, dict) and value.keys() <= _FIELDS):
        return {}
    fields = value["function"] if isinstance(value.get("function"), dict) else value
    arguments = fields.get("input" if value.get("type") == "tool_use" else "arguments")
    if not isinstance(fields.get("name"), str) or arguments is None:
        return {}
    return {"name": fields["name"], "arguments": _parsed(arguments) if isinstance(arguments, str) else arguments}


def _parsed(arguments: str) -> Any:
    """Arguments that are not JSON stay as the model wrote them."""
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments
