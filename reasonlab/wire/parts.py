"""The pieces of a conversation that the three formats spell alike, or nearly so."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from reasonlab.inline_reasoning import split_reply
from reasonlab.request import (
    Attachment,
    Continuation,
    Json,
    Media,
    Message,
    Other,
    Part,
    Reasoning,
    Request,
    Schema,
    Text,
    Tool,
    ToolCall,
)
from reasonlab.wire.dialect import Dialect, read_options
from reasonlab.wire.reply import text_in

_SCHEMA_NAME = "answer"
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")


def write_content(parts: Sequence[Part], write_part: Callable[[Any], Json]) -> str | list[Json]:
    """Plain text where that says it all, since some servers take nothing else."""
    texts = [part.text for part in parts if isinstance(part, Text) and not part.extra]
    if len(texts) == len(parts):
        return "\n".join(texts)
    return [part.fields if isinstance(part, Other) else write_part(part) | part.extra for part in parts]


def read_content(content: Any, read_part: Callable[[Json], Part | None]) -> list[Any]:
    """`read_part` reads the parts that are the format's own, and gives None for any other."""
    if not isinstance(content, list):
        return [Text(as_text(content))] if content not in (None, "") else []
    return [Text(part) if isinstance(part, str) else read_part(part) or _common_part(part) for part in content]


def read_message(role: str, parts: list[Part], extra: Json | None = None) -> Message:
    role = role.strip().lower()
    return Message("system" if role == "developer" else role, tuple(parts), extra or {})


def joined(messages: Iterable[Message]) -> tuple[tuple[Message, ...], Continuation | None]:
    """The conversation with one message for each turn, and the open thought that it ends in, if it does."""
    turns: list[Message] = []
    for message in messages:
        if turns and _is_one_turn(turns[-1], message):
            earlier = turns.pop()
            message = replace(earlier, parts=earlier.parts + message.parts)
        turns.append(message)
    continuation = _open_thought(turns[-1]) if turns else None
    return tuple(map(_with_thoughts_apart, turns[:-1] if continuation else turns)), continuation


def read_request(
    messages: tuple[Message, ...], thought: Continuation | None, answer_format: Any, rest: Json
) -> Request:
    """`rest` is the body less its conversation and its answer's format."""
    tools = tuple(map(read_tool, rest.pop("tools", None) or ()))
    choice = read_tool_choice(rest.pop("tool_choice", None))
    options = read_options(rest)
    return Request(messages, tools=tools, schema=read_schema(answer_format), continuation=thought, **choice, **options)


def url_of(attachment: Attachment) -> str:
    media = attachment.media
    return f"data:{media.media_type};base64,{b64encode(media.data).decode()}" if media else str(attachment.url)


def source_at(url: str, media_type: str | None = None) -> Json:
    """The fields of an Attachment. With a `media_type`, the text may be bare base64."""
    if url.startswith("data:"):
        header, _, url = url.partition(",")
        media_type = header.removeprefix("data:").partition(";")[0]
    return {"media": Media(media_type, b64decode(url))} if media_type else {"url": url}


def cache_mark(fields: Json) -> Json:
    return {"cache_control": fields["cache_control"]} if fields.get("cache_control") else {}


def read_tool(declaration: Json) -> Tool:
    """In any of the three formats."""
    fields = declaration.get("function") or declaration
    parameters = fields.get("parameters") or fields.get("input_schema")
    if parameters is None and declaration.get("type", "function") != "function":
        return Tool(declaration.get("name") or declaration["type"], "", {}, built_in=declaration)
    parameters = parameters or {"type": "object", "properties": {}}
    description = fields.get("description") or ""
    return Tool(fields["name"], description, dict(parameters), bool(fields.get("strict")), cache_mark(declaration))


def read_tool_choice(choice: Any) -> Json:
    """The fields of a Request, from any of the three formats."""
    if not isinstance(choice, Mapping):
        return {"tool_choice": choice}
    if name := (choice.get("function") or choice).get("name"):
        return {"forced_tool": name}
    return {"tool_choice": "required" if choice["type"] == "any" else choice["type"]}


def read_schema(response_format: Json | None) -> Schema | None:
    """In any of the three formats, or a bare JSON schema."""
    kind = (response_format or {"type": "text"}).get("type")
    if response_format is None or kind == "text":
        return None
    if kind == "json_object":
        return Schema(None)
    if kind != "json_schema":
        return Schema(response_format)
    fields = response_format.get("json_schema") or response_format
    is_strict = fields.get("strict")
    is_usual = is_strict == _is_closed(fields["schema"])
    name = None if fields.get("name") == _SCHEMA_NAME else fields.get("name")
    return Schema(dict(fields["schema"]), name, None if is_usual else is_strict)


def write_schema(schema: Schema | None, dialect: Dialect) -> Json:
    if schema is None:
        return {}
    api = dialect.schema if isinstance(dialect.schema, str) else dialect.api
    json_schema = schema.json_schema
    if api == "messages":  # it has no way to ask for just any object
        return {"output_config": {"format": {"type": "json_schema", "schema": json_schema}}} if json_schema else {}
    kind, fields = "json_object", {}
    if json_schema is not None:
        is_strict = _is_closed(json_schema) if schema.is_strict is None else schema.is_strict
        kind, fields = "json_schema", {"name": schema.name or _SCHEMA_NAME, "schema": json_schema, "strict": is_strict}
    if api == "responses":
        return {"text": {"format": {"type": kind, **fields}}}
    return {"response_format": {"type": kind, kind: fields} if fields else {"type": kind}}


def sendable_arguments(call: ToolCall) -> str:
    """Servers refuse a conversation that holds malformed arguments. The error result quotes them instead."""
    return call.arguments if is_object(call.arguments) else "{}"


def is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _common_part(part: Json) -> Part:
    if part.get("type") in _THOUGHTS:
        return Reasoning(text_in(part))
    if not isinstance(part.get("text"), str):
        return Other(part)
    # SDKs write an empty `annotations` or `citations` into every part.
    return Text(
        part["text"], extra={name: each for name, each in part.items() if each and name not in ("type", "text")}
    )


def _is_one_turn(earlier: Message, later: Message) -> bool:
    """Responses has an item for each thought and call, and Chat Completions a message for each result."""
    if earlier.role != later.role or earlier.role not in ("assistant", "tool"):
        return False
    return not all(isinstance(part, Text) for part in (*earlier.parts[-1:], *later.parts[:1]))


def _open_thought(last: Message) -> Continuation | None:
    if last.role != "assistant" or last.tool_calls:
        return None
    thoughts, _ = split_reply(last.text)
    if thoughts and thoughts[-1].stop == len(last.text):
        thought = last.text[thoughts[-1]].lstrip("\n")
        return Continuation(thought, opening=last.text.removesuffix(thought))
    return Continuation(last.reasoning) if last.reasoning and not last.text else None


def _with_thoughts_apart(message: Message) -> Message:
    """Reasoning in tags may run over several parts, so it is found in their joined text."""
    thoughts, answer = split_reply(message.text) if message.role == "assistant" else ([], slice(0))
    if not thoughts:
        return message
    parts: list[Part] = [Reasoning("\n\n".join(message.text[span].strip() for span in thoughts))]
    to_skip = answer.start
    for part in message.parts:
        if not isinstance(part, Text):
            parts.append(part)
            continue
        if text := part.text[to_skip:]:
            parts.append(replace(part, text=text))
        to_skip = max(0, to_skip - len(part.text) - 1)
    return replace(message, parts=tuple(parts))


def _is_closed(schema: Any) -> bool:
    """Whether OpenAI's strict mode takes the schema: every object has exactly its listed properties."""
    if isinstance(schema, list):
        return all(map(_is_closed, schema))
    if not isinstance(schema, Mapping):
        return True
    if schema.get("type") == "object":
        all_required = set(schema.get("required", ())) == set(schema.get("properties", ()))
        if not all_required or schema.get("additionalProperties") is not False:
            return False
    return all(map(_is_closed, schema.values()))
