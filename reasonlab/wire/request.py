"""Build a request body in any of the three formats."""

from collections.abc import Iterator, Mapping
from typing import Any

from reasonlab.errors import InputError

Body = dict[str, Any]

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


def stream_fields(stream: bool, *, ask_for_usage: bool) -> Body:
    return {"stream": stream} | ({"stream_options": {"include_usage": True}} if stream and ask_for_usage else {})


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
