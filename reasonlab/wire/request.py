"""Build a request body in any of the three formats."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reasonlab.errors import InputError
from reasonlab.wire.tags import split_thinking

Body = dict[str, Any]
Message = Mapping[str, Any]

PATHS = {"chat": "chat/completions", "responses": "responses", "messages": "messages"}

# Set through extra_body, each would make a row claim a request that was not sent.
_RESERVED = {
    **dict.fromkeys(
        """reasoning_effort reasoning.effort reasoning.enabled reasoning.max_tokens thinking output_config.effort
        reasoning_budget reasoning_budget_tokens thinking_budget_tokens thinking_token_budget thinking_budget
        thinking_level enable_thinking disable_thinking think""".split(),  # noqa: SIM905
        "efforts",
    ),
    **dict.fromkeys(
        ("max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict", "num_predict"), "max_tokens"
    ),
}
_RESERVED_AT_TOP = {"model": "models", "messages": "prompts", "input": "prompts", "stream": "stream", "n": "repeats"}
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")


def conversation(api: str, messages: Sequence[Message]) -> Body:
    turns = [_without_reasoning(message) for message in messages if message.get("type") not in _THOUGHTS]
    if api != "messages":
        return {"input" if api == "responses" else "messages": turns}
    system = [turn["content"] for turn in turns if turn["role"] in ("system", "developer")]
    body: Body = {"messages": [turn for turn in turns if turn["role"] not in ("system", "developer")]}
    return body | {"system": "\n\n".join(system)} if system else body


def stream_fields(api: str, stream: bool) -> Body:
    return {"stream": stream} | ({"stream_options": {"include_usage": True}} if stream and api == "chat" else {})


def schema_fields(api: str, schema: Mapping[str, Any]) -> Body:
    named = {"name": "answer", "schema": schema, "strict": _is_closed(schema)}
    if api == "chat":
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    if api == "responses":
        return {"text": {"format": {"type": "json_schema", **named}}}
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def closed(schema: Any) -> Any:
    """The schema with no extra properties allowed where it is silent, as OpenAI and Anthropic require."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    default = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return {key: closed(value) for key, value in {**default, **schema}.items()}


def merged(*bodies: Mapping[str, Any]) -> Body:
    """Nested objects are combined; elsewhere the later value wins."""
    result: Body = {}
    for body in bodies:
        for key, value in body.items():
            both_objects = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both_objects else value
    return result


def check_extra_body(extra_body: Mapping[str, Any]) -> None:
    for path, value in _walk(extra_body):
        argument = _RESERVED_AT_TOP.get(".".join(path)) or _RESERVED.get(".".join(path[-2:])) or _RESERVED.get(path[-1])
        if path == ("reasoning",) and not isinstance(value, Mapping):
            argument = "efforts"
        if argument and "properties" not in path:
            raise InputError(
                f"extra_body sets {'.'.join(path)!r}, which would mislabel the rows. Use {argument}= instead."
            )


def _walk(body: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in body.items():
        if isinstance(value, Mapping):
            yield from _walk(value, (*above, str(key)))
        yield (*above, str(key)), value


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


def _without_reasoning(message: Message) -> Body:
    """Earlier reasoning is not passed to the model, and some providers refuse it."""
    turn = {key: value for key, value in message.items() if key not in _THOUGHTS and not key.startswith("reasoning_")}
    content = turn["content"]
    if isinstance(content, list):
        content = [part for part in content if part.get("type") not in _THOUGHTS]
        if all("text" in part for part in content):
            content = "\n".join(part["text"] for part in content)
    if turn["role"] == "assistant" and isinstance(content, str):
        content = content[split_thinking(content)[1].start :]
    return turn | {"content": content}
