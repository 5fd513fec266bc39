"""Tools, calls to them and their results, as each of the three formats spells them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

Body = dict[str, Any]


class Declaration(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be valid JSON


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False
    seconds: float = 0.0


class Turn(NamedTuple):
    """A reply that calls tools."""

    calls: list[ToolCall]
    items: list[Body]  # what the next request must repeat, the reasoning's signatures included

    @classmethod
    def of(cls, parsed_json: Any) -> "Turn":
        calls, items = parsed_json
        return cls([ToolCall(*call) for call in calls], items)


def tool_fields(api: str, tools: Sequence[Declaration]) -> Body:
    if api == "chat":
        return {"tools": [{"type": "function", "function": tool._asdict()} for tool in tools]}
    if api == "responses":  # strict is the default there, and would make every argument required
        return {"tools": [{"type": "function", **tool._asdict(), "strict": False} for tool in tools]}
    return {"tools": [{"name": name, "description": text, "input_schema": schema} for name, text, schema in tools]}


def result_items(api: str, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> list[Body]:
    pairs = list(zip(calls, results, strict=True))
    if api == "chat":
        return [{"role": "tool", "tool_call_id": call.id, "content": result.text} for call, result in pairs]
    if api == "responses":
        return [{"type": "function_call_output", "call_id": call.id, "output": result.text} for call, result in pairs]
    blocks = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": result.is_error}
        for call, result in pairs
    ]
    return [{"role": "user", "content": blocks}]
