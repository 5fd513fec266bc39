"""A call in a span's attributes, by any convention. Langfuse keeps such attributes too.

Read here: OpenTelemetry's GenAI conventions, OpenLLMetry's older indexed style, OpenInference, the Vercel AI SDK
and Google's Agent Development Kit (ADK).
"""

import re
from functools import lru_cache
from sys import intern
from typing import Any

from reasonlab.request import Json
from reasonlab.traffic import replies, shapes
from reasonlab.traffic.call import Call, Gap
from reasonlab.traffic.log import Log
from reasonlab.traffic.models import provider_at
from reasonlab.traffic.values import (
    MALFORMED,
    count_in,
    first,
    list_in,
    name_in,
    number_in,
    numbered,
    object_in,
    parsed,
    unflattened,
)
from reasonlab.wire.effort import level_named

_USAGE = "gen_ai.usage."
_COUNTS = {
    "prompt_tokens": (
        *(_USAGE + name for name in ("input_tokens", "prompt_tokens")),
        *("llm.token_count.prompt", "llm.usage.prompt_tokens", "ai.usage.inputTokens", "ai.usage.promptTokens"),
    ),
    "completion_tokens": (
        *(_USAGE + name for name in ("output_tokens", "completion_tokens")),
        *("llm.token_count.completion", "llm.usage.completion_tokens"),
        *("ai.usage.outputTokens", "ai.usage.completionTokens"),
    ),
    "cached_tokens": (
        *(_USAGE + name for name in ("cache_read.input_tokens", "cache_read_input_tokens", "input_tokens.cached")),
        *(_USAGE + name for name in ("details.cache_read_tokens", "details.cache_read_input_tokens")),
        *(_USAGE + name for name in ("details.cached_tokens", "cached_tokens", "input_cached_tokens")),
        *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
        "ai.usage.inputTokenDetails.cacheReadTokens",
    ),
    "cache_write_tokens": (
        *(_USAGE + name for name in ("cache_creation.input_tokens", "cache_write.input_tokens")),
        *(_USAGE + name for name in ("cache_creation_input_tokens", "details.cache_write_tokens")),
        *(_USAGE + name for name in ("details.cache_creation_input_tokens", "input_tokens.cache_write")),
        *("llm.token_count.prompt_details.cache_write", "ai.usage.inputTokenDetails.cacheWriteTokens"),
    ),
    "reasoning_tokens": (
        *(_USAGE + name for name in ("reasoning.output_tokens", "details.reasoning_tokens", "reasoning_tokens")),
        *(_USAGE + name for name in ("details.thoughts_tokens", "output_tokens.reasoning")),
        *("llm.usage.reasoning_tokens", "llm.token_count.completion_details.reasoning", "ai.usage.reasoningTokens"),
        "ai.usage.outputTokenDetails.reasoningTokens",
    ),
    "total_tokens": (
        "llm.token_count.total",
        "llm.usage.total_tokens",
        _USAGE + "total_tokens",
        "ai.usage.totalTokens",
    ),
}
_COUNT_NAMES = {spelling: name for name, spellings in _COUNTS.items() for spelling in spellings}
_REQUESTED = ("gen_ai.request.model", "llm.request.model_name", "llm.request.model", "ai.model.id")
_SERVED = ("gen_ai.response.model", "llm.response.model_name", "ai.response.model", "llm.model_name")
_PROVIDERS = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system", "ai.model.provider", "llm.vendor")
_ADDRESSES = ("server.address", "gen_ai.openai.api_base", "openai.api_base")
_COSTS = ("llm.cost.total", "operation.cost", "gen_ai.usage.cost", "gen_ai.usage.total_cost", "gen_ai.cost.total_cost")
_TIERS = ("openai.response.service_tier", "gen_ai.openai.response.service_tier")
_LEVELS = (
    *("gen_ai.request.reasoning.level", "gen_ai.request.reasoning_effort", "gen_ai.request.reasoning.effort"),
    *("llm.request.reasoning_effort", "openai.request.reasoning_effort", "gen_ai.response.reasoning_effort"),
)
_OPTIONS = {
    f"{prefix}{name}": name
    for prefix in ("llm.", "gen_ai.request.")
    for name in ("max_tokens", "temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")
} | {"gen_ai.request.stop_sequences": "stop", "ai.prompt.toolChoice": "tool_choice"}
_TOOLS = ("gen_ai.tool.definitions", "ai.prompt.tools", "gen_ai.request.available_tools")
_ANSWER_TYPES = ("gen_ai.output.type", "gen_ai.openai.request.response_format")
_ECHOED = ("instructions", "tools", "tool_choice", "text", "reasoning", "previous_response_id", "conversation")
# A text that stands for messages, as a transcript or as Python writes them.
_PRINTED = re.compile(r"(?i:system|developer|user|human|assistant): |\[?\w+\(\w+=|\[?\{'|<[\w.]+ object at ")
_FINISHES = (
    "gen_ai.response.finish_reasons",
    "gen_ai.response.finish_reason",
    "llm.finish_reason",
    "ai.response.finishReason",
)
_OF_CONTENT = (
    *("gen_ai.input.", "gen_ai.output.messages", "gen_ai.request.messages", "gen_ai.prompt", "gen_ai.completion"),
    *("input.", "output.", "llm.input_", "llm.output_", "llm.prompts", "ai.", "gcp."),
)
_IN_JSON = ("gen_ai.system_instructions", "llm.invocation_parameters", "model_request_parameters")
_ADK_REQUEST, _ADK_REPLY = "gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response"
_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_LITELLMS_CALL = "gen_ai.completion.0.function_call.name"
_PRINTED_COUNT = re.compile(r"'(cached_tokens|cache_creation_input_tokens|reasoning_tokens)': (\d+)")


def read_attributes(call: Call, attributes: Json, events: list[Json], record: Json, log: Log) -> None:
    """`record` is where an error's secrets may be found."""
    attributes = _with_details(attributes, events)
    _read_about(call, attributes)
    output = _output_in(attributes, events)
    read_output(call, output, finish_in(attributes), record)
    _read_usage(call, attributes)
    _read_request(call, attributes, events, echoed(output), log)
    if call.request and _has_lost_a_part(attributes, record):
        call.withhold(Gap.SHORTENED)


def has_content(attributes: Json) -> bool:
    return any(name.startswith(_OF_CONTENT) for name in attributes)


def read_without_content(call: Call, attributes: Json) -> None:
    _read_about(call, attributes)
    _read_usage(call, attributes)


def read_events(call: Call, events: list[Json], log: Log) -> None:
    """Add the content that a call's span lacked, from events that were exported apart from it."""
    details = _with_details({}, events)
    if call.status == "ok" and not call.answer:
        read_output(call, _output_in(details, events), finish_in(details), {})
    if call.gap is Gap.NO_MESSAGES and call.settings:
        known = object_in(call.settings.options)
        if tools := list_in(call.settings.tools):
            known["tools"] = tools
        _read_request(call, details, events, known, log)


def _has_lost_a_part(attributes: Json, span: Json) -> bool:
    """A span holds 128 attributes by default, and their length may be limited too."""
    if span.get("droppedAttributesCount") and _indexed_input(attributes):
        return True
    return any(_is_cut_json(str(attributes[name])) for name in attributes.keys() & _IN_JSON)


@lru_cache(maxsize=64)  # the calls of a route repeat these texts
def _is_cut_json(text: str) -> bool:
    return text.lstrip().startswith(('[{"', '{"')) and isinstance(parsed(text), str)


def _with_details(attributes: Json, events: list[Json]) -> Json:
    for event in events:
        if event["name"].startswith(("gen_ai.content.", "gen_ai.client.inference.")):
            attributes = event | attributes
    return attributes


def _read_about(call: Call, attributes: Json) -> None:
    """The model, the provider and the reply's id."""
    call.id = name_in(first(attributes, "gen_ai.response.id", "ai.response.id"))
    call.requested_model = _name(attributes, _REQUESTED)
    call.served_model = _name(attributes, _SERVED)
    call.provider = _name(attributes, _PROVIDERS)
    call.host_provider = provider_at(str(first(attributes, *_ADDRESSES)))
    call.tier = _name(attributes, _TIERS)
    call.uses_schema = first(attributes, *_ANSWER_TYPES) in ("json", "json_schema")


def _read_usage(call: Call, attributes: Json) -> None:
    replies.read_counts(call, counts_in(attributes))
    call.cost_usd = call.cost_usd or number_in(first(attributes, *_COSTS)) or None


def counts_in(attributes: Json) -> Json:
    """Under the names of Chat Completions."""
    counts: Json = {}
    if usage := attributes.get("metadata.usage_object"):  # LiteLLM has the details only here, as Python prints them
        counts = {name: int(count) for name, count in _PRINTED_COUNT.findall(str(usage))}
    for spelling in attributes.keys() & _COUNT_NAMES.keys():
        if (count := count_in(attributes[spelling])) is not None:
            # Of two spellings, one may be a placeholder, or leave out the cache's share.
            counts[_COUNT_NAMES[spelling]] = max(count, counts.get(_COUNT_NAMES[spelling], 0))
    return counts


def echoed(output: Any) -> Json:
    """The fields of the request that a reply repeats, in the Responses format or in OpenRouter's traces."""
    if type(output) is dict and "rawRequest" in output:
        return shapes.options_of(object_in(output["rawRequest"]))
    if replies.format_of(output) != "responses":
        return {}
    return {name: output[name] for name in _ECHOED if output.get(name)}


def finish_in(attributes: Json) -> Any:
    finish = parsed(first(attributes, *_FINISHES))
    return next(iter(finish), None) if isinstance(finish, list) else finish


def read_output(call: Call, output: Any, finish: Any, record: Json) -> None:
    """The reply, from a whole body or from messages in any shape."""
    if api := replies.format_of(body := parsed(output)):
        call.api = api
        replies.read_body(call, api, body, record)
    elif finish in (None, "stop") and (text := shapes.plain_answer(body)):
        replies.read_text(call, text)
    else:
        if reply := shapes.reply_of(output, finish):
            replies.read_message(call, *reply, record)
        replies.read_counts(call, shapes.gemini_counts(body))
    if finish in ("tool_calls", "tool_call", "tool-calls", "tool_use"):
        call.uses_tools = True


def read_input(call: Call, given: Any, options: Json, log: Log, *, is_complete: bool = False) -> None:
    """The request, from a body or from messages in any shape. What it holds itself comes before `options`."""
    given, system = parsed(given), options.get("instructions")
    try:
        body = shapes.body_of(given)
    except MALFORMED:
        body = {}
    call.is_bare_text = isinstance(given, str) and bool(given)
    turns = [{"role": "user", "content": given}] if call.is_bare_text else body.get("messages")
    if turns and system and turns[0].get("role") not in ("system", "developer"):
        turns = [*shapes.system_turns(list_in(system) or system), *turns]
    body = options | body | {"messages": turns, "instructions": None, "system": None}
    call.requested_model = call.requested_model or _name(body, ("model", "model_name"))
    call.request = None
    log.requests.read(call, body, is_complete=is_complete)
    if call.is_bare_text and _is_cut_json(given):
        call.withhold(Gap.SHORTENED)
    elif (call.is_bare_text and _PRINTED.match(given)) or (given and not turns and call.gap is Gap.NO_MESSAGES):
        call.withhold(Gap.UNREADABLE)
    if call.is_bare_text and call.gap in (Gap.SHORTENED, Gap.UNREADABLE):
        call.prompt = None  # such a dump may hold a client's headers


def _read_request(call: Call, attributes: Json, events: list[Json], echo: Json, log: Log) -> None:
    """From the body if the span has it, since the attributes that are made from it lose parts of it."""
    sent = object_in(attributes.get("input.value"))
    is_body = "model" in sent and not sent.keys().isdisjoint(("messages", "input"))
    if is_body and call.api:
        call.requested_model = _name(sent, ("model",))
        log.requests.read(call, echo | sent, is_complete=True)
        if call.gap is not Gap.UNREADABLE:  # a framework's own objects, in a body's place
            return
    options = options_in(attributes) | echo
    if messages := first(attributes, "gen_ai.input.messages", "ai.prompt.messages", "gen_ai.request.messages"):
        read_input(call, messages, options, log)
        return
    if whole := parsed(first(attributes, "input.value", _ADK_REQUEST)):
        read_input(call, whole, options, log, is_complete=is_body)
        if call.request and "input.value" not in attributes and (gap := _left_out_by_adk(attributes)):
            call.withhold(gap)
        if call.gap not in (Gap.UNREADABLE, Gap.SHORTENED, Gap.NO_MESSAGES) and not call.is_bare_text:
            return
    if indexed := _indexed_input(attributes):
        turns = [_indexed_turn(fields) for fields in numbered(indexed)]
        read_input(call, turns, options, log)
        if call.request and not all(str(number) in indexed for number in range(len(turns))):
            call.withhold(Gap.SHORTENED)
    elif not whole:
        prompts = list_in(attributes.get("llm.prompts"))
        read_input(
            call, _turns_in(events) or attributes.get("gen_ai.prompt") or next(iter(prompts), None), options, log
        )


def _left_out_by_adk(attributes: Json) -> Gap | None:
    """It drops a request's schema and its inline media, with no mark."""
    config = object_in(object_in(attributes[_ADK_REQUEST]).get("config"))
    if config.get("response_mime_type") == "application/json" and "response_json_schema" not in config:
        return Gap.NO_SCHEMA
    usage = object_in(object_in(attributes.get(_ADK_REPLY)).get("usage_metadata"))
    modalities = {each.get("modality") for each in list_in(usage.get("prompt_tokens_details"))}
    return Gap.NO_MEDIA if modalities - {"TEXT"} else None


def _indexed_input(attributes: Json) -> Json:
    tree = unflattened(attributes, "gen_ai.prompt.") or unflattened(attributes, "llm.input_messages.")
    return {name: fields for name, fields in tree.items() if name.isdecimal()}


def options_in(attributes: Json) -> Json:
    """All of the request but its messages. The system prompt is under `instructions`."""
    fields = {_OPTIONS[name]: attributes[name] for name in attributes.keys() & _OPTIONS.keys()}
    fields = dict(sorted(fields.items())) | object_in(attributes.get("llm.invocation_parameters"))
    own = object_in(attributes.get("model_request_parameters"))  # pydantic-ai's
    if tools := _tools_in(attributes) or [*own.get("function_tools", ()), *own.get("output_tools", ())]:
        fields["tools"] = tools
    if own.get("output_mode") == "tool" and own.get("allow_text_output") is False:
        fields["tool_choice"] = "required"
    options = shapes.options_of(fields)

    if schema := first(attributes, "gen_ai.request.structured_output_schema", "ai.schema"):
        options["response_format"] = shapes.answer_format(schema)
    elif own.get("output_mode") == "native" and (wanted := own.get("output_object")):
        options["response_format"] = shapes.answer_format(wanted["json_schema"], wanted.get("name"))
    elif first(attributes, *_ANSWER_TYPES) == "json_object":
        options["response_format"] = {"type": "json_object"}

    if system := attributes.get("gen_ai.system_instructions"):
        options["instructions"] = system
    for level in (*map(attributes.get, _LEVELS), own.get("thinking")):
        if level and level != "None" and level_named(level):  # OpenLLMetry writes "[]" for none
            options.setdefault("reasoning_effort", level)
    if "anthropic.thinking.type" in attributes:
        budget = count_in(attributes.get("anthropic.thinking.budget_tokens"))
        options["thinking"] = {"type": attributes["anthropic.thinking.type"], "budget_tokens": budget}
    return options


def _tools_in(attributes: Json) -> Any:
    if tools := first(attributes, *_TOOLS):
        return tools
    if "llm.request.functions.0.name" in attributes:
        functions = numbered(unflattened(attributes, "llm.request.functions."))
        return [each | {"parameters": first(each, "parameters", "input_schema", "arguments")} for each in functions]
    if "llm.tools.0.tool.json_schema" in attributes:
        return [each["tool"]["json_schema"] for each in numbered(unflattened(attributes, "llm.tools."))]
    return None


def _output_in(attributes: Json, events: list[Json]) -> Any:
    if replies.format_of(body := parsed(attributes.get("output.value"))):
        return body
    # LiteLLM leaves a call to a tool out of the messages.
    if (messages := attributes.get("gen_ai.output.messages")) and _LITELLMS_CALL not in attributes:
        return messages
    indexed = unflattened(attributes, "gen_ai.completion.") or unflattened(attributes, "llm.output_messages.")
    if turns := [_indexed_turn(fields) | {"role": "assistant"} for fields in numbered(indexed)]:
        return turns
    for event in events:
        if event["name"] == "gen_ai.choice":
            if "content" in event:  # as Google's tracers have it
                return event if shapes.is_content(event["content"]) else event["content"]
            message = parsed(event.get("message"))
            return {"role": "assistant"} | (message if isinstance(message, dict) else {"content": message})
    if "rawRequest" in (traced := object_in(attributes.get("gen_ai.completion"))):
        return traced
    others = ("ai.response.text", "ai.response.object", "gen_ai.completion", "output.value", _ADK_REPLY)
    return attributes.get("ai.response.toolCalls") or first(attributes, *others)


def _indexed_turn(fields: Json) -> Json:
    fields = object_in(fields.get("message")) or fields
    calls = [each.get("tool_call", each) for each in numbered(fields.get("tool_calls"))]
    if name := fields.get("function_call_name"):
        calls.append({"name": name, "arguments": fields.get("function_call_arguments_json")})
    content = fields.get("content")
    if parts := [each.get("message_content", each) for each in numbered(fields.get("contents"))]:
        content = [_indexed_part(part) for part in parts]
    elif isinstance(content, str) and content.startswith('[{"type"'):  # OpenLLMetry writes parts as JSON
        content = parsed(content)
    thought = name_in(fields.get("reasoning"))
    return {"role": "user", **fields, "content": content, "tool_calls": calls, "reasoning_content": thought}


def _indexed_part(part: Json) -> Json:
    if part.get("type") == "image":
        return {"type": "image", "url": object_in(object_in(part.get("image")).get("image")).get("url")}
    return part


def _turns_in(events: list[Json]) -> list[Json]:
    """Earlier versions of the conventions had an event for each message, with or without its content."""
    turns = [_turn(found[1], event) for event in events if (found := _MESSAGE_EVENT.fullmatch(event["name"]))]
    return turns if any(first(turn, "content", "parts") for turn in turns) else []


def _turn(role: str, event: Json) -> Any:
    if shapes.is_content(content := event.get("content")):
        return content
    if (parts := list_in(content)) and all(isinstance(part, dict) for part in parts):
        content = parts
    return {"role": role, "tool_call_id": event.get("id")} | event | {"name": None, "content": content}


def _name(fields: Json, names: tuple[str, ...]) -> str | None:
    name = name_in(first(fields, *names))
    return name and intern(name)
