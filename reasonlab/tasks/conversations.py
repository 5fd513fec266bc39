"""What a task may ask besides plain text: a list of messages, tools and a schema, in any of the three formats."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from reasonlab.answers.tool_calls import calls_as_answer
from reasonlab.errors import InputError
from reasonlab.request import Json, Request, Tool
from reasonlab.tasks.cells import as_text, nested
from reasonlab.wire.formats import read_conversation
from reasonlab.wire.parts import read_schema, read_tool, read_tool_choice

Messages = list[Json]

_CHOICES = (None, "auto", "none", "required")
_DATA = re.compile(r"""(;base64,|"data\\?": \\?")[A-Za-z0-9+/=]{100,}""")


def is_message_list(prompt: object) -> bool:
    """Looser than `is_conversation`, so that a broken one is refused and is not sent as text."""
    return isinstance(prompt, list | tuple) and bool(prompt) and all(isinstance(turn, Mapping) for turn in prompt)


def split_reply(turns: Messages) -> tuple[Messages, str | None]:
    """The turns before the assistant's closing reply, and that reply as an answer; None if it is yet to speak."""
    end = len(turns)
    while end and _is_assistants(turns[end - 1]):
        end -= 1
    if end == len(turns):
        return list(turns), None
    replies, open_thought = read_conversation(turns[end:])
    if open_thought or not replies:
        return list(turns[:end]), ""
    return list(turns[:end]), calls_as_answer(replies[-1].tool_calls) if replies[-1].tool_calls else replies[-1].text


def text_of(turn: Json) -> str:
    return "\n".join(message.text for message in read_conversation([turn])[0])


def with_text_added(turns: Messages, text: str) -> Messages:
    """The messages with this text at the end of the last."""
    *earlier, last = turns
    content = last.get("content")
    if isinstance(content, list):
        return [*earlier, {**last, "content": [*content, {"type": "text", "text": text}]}]
    return [*earlier, {**last, "content": f"{text_of(last).rstrip()}\n\n{text}"}]


def with_text_ahead(turns: Messages, text: str) -> Messages:
    """The messages with this text at the start of the user's first."""
    index = next((index for index, turn in enumerate(turns) if str(turn.get("role")).lower() == "user"), 0)
    first = turns[index]
    if isinstance(content := first.get("content"), list):
        opened = {**first, "content": [{"type": "text", "text": text}, *content]}
    else:
        opened = {**first, "content": f"{text}\n\n{text_of(first)}"}
    return [*turns[:index], opened, *turns[index + 1 :]]


def without_data(spelled: str) -> str:
    """The JSON of a conversation or a request, less the bytes of its images and files."""
    return _DATA.sub(r"\1…", spelled)


def declared_tool(declaration: Any) -> Tool:
    try:
        return read_tool(declaration)
    except (KeyError, AttributeError, TypeError, ValueError):
        raise InputError(
            "A tool is a function with annotations and a docstring, or a JSON declaration with a name and "
            f"parameters, not {declaration!r:.80}."
        ) from None


def checked_schema(schema: Any) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError

    schema = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema
    if not isinstance(schema, Mapping):
        raise InputError("schema must be a JSON schema as a dict, or a pydantic model.")
    try:
        Draft202012Validator.check_schema(dict(schema))
    except SchemaError as error:
        raise InputError(f"schema is not a valid JSON schema: {error.message}.") from None
    return dict(schema)


def asked_in(row: Mapping[str, Any]) -> tuple[Request, list[str]]:
    """A Request with the row's tools and schema and no messages, and the columns that hold something else."""
    tools, choice, schema = (
        _without_padding(nested(row.get(name))) for name in ("tools", "tool_choice", "response_format")
    )
    tools = [tools] if isinstance(tools, Mapping) else tools
    are_tools = is_message_list(tools)
    is_choice = are_tools and (isinstance(choice, Mapping) or choice in _CHOICES)
    is_schema = isinstance(schema, Mapping) and bool(schema)
    try:
        request = Request(
            (),
            tools=tuple(map(declared_tool, tools)) if are_tools else (),
            schema=read_schema(schema.get("format") or schema) if is_schema else None,
            **(read_tool_choice(choice) if is_choice else {}),
        )
    except (KeyError, AttributeError, TypeError) as error:
        raise InputError(f"Its response_format or tool_choice is not as an API takes it ({error!r}).") from None
    if request.schema and request.schema.json_schema:
        _check_once(json.dumps(request.schema.json_schema))
    cells = {"tools": None if are_tools else tools, "response_format": None if is_schema else schema}
    return request, [name for name, cell in cells.items() if cell and as_text(cell)]


@lru_cache(maxsize=256)
def _check_once(schema: str) -> None:
    checked_schema(json.loads(schema))


def _without_padding(value: Any) -> Any:
    """Parquet and Arrow give every object the fields of all the others, as nulls.

    A schema's `default` or `const` may be a null that was meant. In a padded cell, it stays only where it makes sense.
    """
    return _without_nulls(value) if _is_padded(value) else value


def _is_padded(value: Any, *, names_properties: bool = False) -> bool:
    if not isinstance(value, Mapping):
        return isinstance(value, list) and any(map(_is_padded, value))
    for name, each in value.items():
        if not names_properties and (name == "default" or _means_null(value, name)):
            continue
        if each is None or _is_padded(each, names_properties=name == "properties"):
            return True
    return False


def _without_nulls(value: Any, *, names_properties: bool = False) -> Any:
    if isinstance(value, Mapping):
        return {
            name: _without_nulls(each, names_properties=name == "properties")
            for name, each in value.items()
            if each is not None or (not names_properties and _means_null(value, name))
        }
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _means_null(schema: Mapping[str, Any], name: str) -> bool:
    if name == "const":  # with no other rule, the schema would accept anything without it
        return {name for name, each in schema.items() if each is not None} <= {"title", "description"}
    return name == "default" and "'null'" in str([schema.get("type"), schema.get("anyOf")])


def _is_assistants(turn: Json) -> bool:
    return str(turn.get("role")).strip().lower() == "assistant" or turn.get("type") in ("reasoning", "function_call")
