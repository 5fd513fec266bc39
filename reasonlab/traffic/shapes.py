"""Messages, tools and options as tracers and frameworks log them, put into the words of the wire formats.

Read here: OpenTelemetry's `parts`, Gemini's `contents`, LangChain's objects, the Vercel AI SDK's parts and Bedrock's
Converse. What is in one of the three formats already stays as it is.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from reasonlab.request import Json
from reasonlab.traffic.replies import ORDINARY_FINISHES
from reasonlab.traffic.values import MALFORMED, first, list_in, object_in, parsed
from reasonlab.wire.formats import read_conversation
from reasonlab.wire.parts import as_text
from reasonlab.wire.reply import text_in

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool", "unknown": "assistant"}
_ROLES |= {"tool-call": "assistant", "tool-response": "user"}  # smolagents', which it sends as these
_ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}
_LANGCHAIN_CLASS = re.compile(r"(Human|AI|System|Tool|Function)Message")
_CALLS = ("tool_call", "tool-call")
_RESULTS = ("tool_call_response", "tool-result")
_THOUGHTS = ("thinking", "reasoning", "Microsoft.Extensions.AI.TextReasoningContent")
_MEDIA = ("blob", "uri", "image", "file", "binary", "image-url", "media")
_RENAMED = {"max_output_tokens": "max_tokens", "max_tokens_to_sample": "max_tokens", "stop_sequences": "stop"}
_GROUPS_OF_OPTIONS = ("config", "generation_config", "inference_config", "model_kwargs", "additional_kwargs", "kwargs")
_CONVERSATION = frozenset({"messages", "contents", "input", "system", "instructions", "system_instruction"})
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_WORDS = {"true": True, "false": False, "null": None, "none": None, "inf": None, "not_given": None, "infinity": None}
_OF_A_RESPONSE = ("headers", "sdk_http_response", "usage_metadata", "usageMetadata")
_FINISH_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason")
# Vertex AI's SDK writes its reasons as numbers.
_FINISHES = {"max_output_tokens": "length", "content-filter": "content_filter", "2": "length", "3": "safety"}
# A whole reply that is no JSON, since it was cut at a limit or printed by Python. It may hold headers.
_SIGNS_OF_A_REPLY = r"role.: ?.(assistant|model)|id.: ?.(chatcmpl-|resp_|msg_)|(parts|choices|headers).: ?\[?\{"
_BROKEN_REPLY = re.compile(
    rf"(?s)\s*\[?\s*(\{{.{{0,400}}?\b({_SIGNS_OF_A_REPLY})|\w*(Completion|Response|Message)\(\s*\w+=)"
)
_PRINTED_VALUES = ("{'", "[{'", "['")


def body_of(value: Any) -> Json:
    """What a log has as a call's input, as a body. It has no `messages` if none can be found."""
    value = parsed(value)
    if isinstance(value, list) or (isinstance(value, dict) and "role" in value):
        value = {"messages": value}
    if not isinstance(value, dict):
        return {}
    if len(value) == 1 and (turns := _plain_turns(value.get("messages"))):
        return {"messages": turns}
    body = options_of(value)
    said = parsed(first(body, "messages", "contents")) or (body.get("input") if _is_responses(body) else None)
    if not said and isinstance(body.get("prompt"), list):
        said = body.pop("prompt")
    system = first(body, "system", "instructions", "system_instruction")
    body = {name: each for name, each in body.items() if name not in _CONVERSATION}
    items = _flat(said)
    has_texts = any(type(item) is str and type(parsed(item)) is str for item in items)
    if has_texts and isinstance(said, list) and "contents" not in value:
        return body  # Python's reprs of messages. Only Gemini takes a list of texts
    # Langfuse's LangChain handler appends the tools' definitions to the messages.
    if declared := [item["content"] for item in items if _is_declaration(item)]:
        items, body["tools"] = [item for item in items if not _is_declaration(item)], tools_of(declared)
    if items:
        body["messages"] = [*system_turns(system), *turns_of(items)]
    return body


def options_of(fields: Json) -> Json:
    """Options in the words of the wire formats. Some logs have them in camel case, and all as text."""
    if fields.keys() <= _CONVERSATION:
        return dict(fields)
    options: Json = {}
    for spelled, value in fields.items():
        name = spelled if spelled.islower() else re.sub("(?<=[a-z])(?=[A-Z])", "_", spelled).lower()
        if name in _GROUPS_OF_OPTIONS:
            options |= options_of(object_in(value))
        elif name in _CONVERSATION or (name == "stop" and not str(value).startswith(('["', "['"))):
            options[name] = value  # what is said stays text, even if it is JSON
        elif (plain := _plain_value(value)) is not None:
            options[name] = plain
    if "contents" in fields or "candidate_count" in options:
        options = {_RENAMED.get(name, name): value for name, value in options.items()}
    if tools := options.get("tools") or object_in(options.get("tool_config")).get("tools"):
        options["tools"] = tools_of(tools)
    if schema := first(options, "response_json_schema", "response_schema"):
        options["response_format"] = answer_format(_lower_types(schema))
    elif options.get("response_mime_type") == "application/json":
        options["response_format"] = {"type": "json_object"}
    if isinstance(choice := options.get("tool_choice"), dict) and "toolName" in choice:
        options["tool_choice"] = {"name": choice["toolName"]}
    return options


def answer_format(schema: Any, name: str | None = None) -> Any:
    """The `response_format` for a schema, which may be wrapped in one already."""
    schema = parsed(schema)
    if not isinstance(schema, dict) or schema.get("type") in ("json_schema", "json_object", "text"):
        return schema
    fields = schema if "schema" in schema else {"name": name or "answer", "schema": schema}
    return {"type": "json_schema", "json_schema": fields}


def tools_of(value: Any) -> Any:
    """A value that is no list of declarations stays as it is, and keeps the request from being replayed."""
    if not isinstance(declared := parsed(value), list):
        return value
    tools = []
    for tool in map(parsed, declared):
        if not isinstance(tool, dict):
            tools.append(tool)
        elif functions := first(tool, "function_declarations", "functionDeclarations"):
            tools += [_function(_lower_types(each)) for each in functions]
        elif "toolSpec" in tool:
            tools.append(_function(tool["toolSpec"] | {"inputSchema": tool["toolSpec"]["inputSchema"]["json"]}))
        elif tool.keys() & {"inputSchema", "parameters_json_schema"} or isinstance(tool.get("parameters"), str):
            tools.append(_function(tool))
        else:
            tools.append(tool)
    return tools


def system_turns(instructions: Any) -> list[Json]:
    if not instructions:
        return []
    if isinstance(instructions, dict):
        instructions = instructions.get("parts") or [instructions]
    return list(_turns({"role": "system", "content": instructions}))


def turns_of(items: list[Any]) -> list[Json]:
    """Messages in any shape. Where a log drops the ids of tool calls, results are matched to them by name and order."""
    turns = []
    for item in items:
        if isinstance(item, dict) and (plain := _plain_turn(item)):
            turns.append(plain)
        else:
            turns += _turns(parsed(item) if _is_encoded(item) else item)
    waiting: list[Json] = []
    for number, turn in enumerate(turns):
        for position, call in enumerate(turn.get("tool_calls") or ()):
            call["id"] = call.get("id") or f"call_{number}_{position}"
            waiting.append(call)
        if waiting and turn.get("role") not in (None, "system", "developer", "user", "assistant"):
            name = turn.pop("name", None) if turn["role"] == "tool" else turn["role"]  # a tool's name as the role
            answered = [call for call in waiting if call["id"] == turn.get("tool_call_id")]
            answered += [call for call in waiting if call["function"]["name"] == name]
            if answered or turn["role"] == "tool":
                call = (answered or waiting)[0]
                turn |= {"role": "tool", "tool_call_id": call["id"]}
                waiting.remove(call)
    return turns


def plain_answer(output: Any) -> str | None:
    """The text of an output that is one whole message with nothing else in it, as most are."""
    message = output[0] if type(output) is list and len(output) == 1 else output
    if type(message) is not dict or message.get("role") != "assistant":
        return None
    filled = {name: value for name, value in message.items() if value and (name, value) != ("finish_reason", "stop")}
    turn = _plain_turn(filled)
    return turn["content"] if turn else None


def reply_of(value: Any, finish: Any = None) -> tuple[Json, str] | None:
    """What a log has as a call's output, as a message and why it ended. None if it has nothing."""
    output = parsed(value)
    if output in (None, "", [], {}) or (isinstance(output, str) and _BROKEN_REPLY.match(output)):
        return None
    items = _said_in(output)
    if items is None and isinstance(output, dict) and not output.keys().isdisjoint(_OF_A_RESPONSE):
        return None  # a response with no answer in it
    if items is None:  # the answer itself, which may be JSON
        message = {"content": output if isinstance(output, str) else as_text(value)}
    else:
        finish = finish or first(items[0], *_FINISH_FIELDS)
        message = _one_message(turns_of([{"role": "assistant"} | item for item in items]))
    finish = str(finish or "stop").lower().removeprefix("finishreason.")
    is_blank = message.get("content") is None and not first(message, "tool_calls", "reasoning_content")
    if is_blank and finish.startswith(ORDINARY_FINISHES):
        return None  # the tracer left the answer out, which is not an empty answer
    return message, _FINISHES.get(finish, finish)


def gemini_counts(output: Any) -> Json:
    """The usage in a reply of Gemini's own format, under the names of Chat Completions."""
    given = object_in(first(output, "usage_metadata", "usageMetadata")) if type(output) is dict else {}
    if "prompt_token_count" not in (usage := options_of(given)):
        return {}
    return {
        "prompt_tokens": usage["prompt_token_count"] + usage.get("tool_use_prompt_token_count", 0),
        "cached_tokens": usage.get("cached_content_token_count"),
        "completion_tokens": usage.get("candidates_token_count", 0),
        "reasoning_tokens": usage.get("thoughts_token_count"),
        "total_tokens": usage.get("total_token_count"),
    }


def is_content(value: Any) -> bool:
    """Whether it is Gemini's `Content`, which is a whole message."""
    return type(value) is dict and "parts" in value and "role" in value


def _said_in(output: Any) -> list[Json] | None:
    """The messages in an output, or None if it is not made of messages."""
    if isinstance(output, dict):
        if generations := _flat(output.get("generations")):  # LangChain's LLMResult
            return [generations[0].get("message") or {"content": generations[0].get("text")}]
        if candidates := [output] if is_content(output.get("content")) else list_in(output.get("candidates")):
            return [object_in(candidates[0].get("content")) | {"finish_reason": first(candidates[0], *_FINISH_FIELDS)}]
        if "rawRequest" in output or output.keys() >= {"completion", "toolCalls"}:  # OpenRouter's traces
            said = {"content": output.get("completion"), "reasoning_content": output.get("reasoning")}
            return [said | {"toolCalls": output.get("toolCalls")}]
        # One of the choices, or a reply of Bedrock's.
        message = output.get("message") or object_in(output.get("output")).get("message")
        if isinstance(message, dict) and message.get("role") == "assistant":
            return [message | {"finish_reason": first(output, *_FINISH_FIELDS)}]
        output = [output]
    if not (isinstance(output, list) and all(isinstance(item, dict) for item in output)):
        return None
    if all(_is_message(item) for item in output):
        return output
    are_parts = all(item.get("type") in ("text", "thinking", "tool_use", "reasoning", *_CALLS) for item in output)
    if are_parts or all("toolCallId" in item for item in output):
        return [{"content": [{"type": "tool-call"} | item for item in output]}]
    return None


def _is_message(item: Json) -> bool:
    if "role" in item:
        return item["role"] in ("assistant", "model", "ai", "unknown", None)
    is_item = str(item.get("type")).endswith(("reasoning", "_call")) and "id" in item
    return is_item or "lc" in item or "tool_calls" in item or item.get("type") == "ai"


def _one_message(turns: list[Json]) -> Json:
    if len(turns) == 1 and "role" in turns[0] and not isinstance(turns[0].get("content") or "", list):
        return turns[0]
    # The user's turn keeps a last thought from being taken for one to go on from.
    messages = read_conversation([*turns, {"role": "user", "content": "."}])[0][:-1]
    calls = [call for message in messages for call in message.tool_calls]
    return {
        "content": "\n".join(message.text for message in messages),
        "reasoning_content": "\n\n".join(message.reasoning for message in messages),
        "tool_calls": [_call(call.id, call.name, call.arguments) for call in calls],
    }


def _plain_turns(items: Any) -> list[Any] | None:
    if type(items) is not list:
        return None
    turns = [type(item) is dict and _plain_turn(item) for item in items]
    return turns if all(turns) else None


def _plain_turn(item: Json) -> Json | None:
    """Most messages are a role and a text, and need none of the steps that others do."""
    if len(item) != 2 or item.get("role") not in ("system", "user", "assistant"):
        return None
    if type(item.get("content")) is str:
        return item
    parts = item.get("parts")
    if type(parts) is list and len(parts) == 1 and type(part := parts[0]) is dict and part.get("type") == "text":
        return {"role": item["role"], "content": part["content"]} if type(part.get("content")) is str else None
    return None


def _turns(item: Any) -> Iterator[Json]:
    """A message may hold the results of several tools, each of which is a turn of its own."""
    if isinstance(item, str):
        item = {"role": "user", "content": item}
    item = _unwrapped(item)
    if "role" not in item and "parts" not in item:
        yield item  # an item of the Responses format
        return
    spelled = str(item.get("role") or "user")
    turn: Json = {"role": _ROLES.get(spelled.lower(), spelled)}
    turn |= {name: item[name] for name in ("name", "tool_call_id", "reasoning_content") if item.get(name)}
    if calls := first(item, "tool_calls", "toolCalls") or list(filter(None, [item.get("function_call")])):
        turn["tool_calls"] = [_read_call(call) for call in list_in(calls)]
    content = item["parts"] if item.get("parts") is not None else item.get("content")
    if isinstance(content, list) and (turn["role"] != "tool" or any(map(_is_part, content))):
        results: list[Json] = []
        said = [found for part in content if (found := _part(part, turn, results))]
        yield from results
        if said or not results:
            is_text = len(said) == 1 and said[0].keys() == {"type", "text"}
            yield turn | {"content": said[0]["text"] if is_text else said or None}
    else:
        yield turn | {"content": content if content is None else as_text(content)}


def _unwrapped(item: Json) -> Json:
    """A LangChain message, in any of its serialisations, with a role."""
    kind = item.get("type")
    if "lc" in item and (found := _LANGCHAIN_CLASS.match(item["id"][-1])):
        item = item["kwargs"] | {"role": found[1].lower()}
    elif kind in _ROLES and item.get("role") in (None, "assistant"):
        item = object_in(item.get("data") or item) | {"role": kind}
    extra = object_in(item.get("additional_kwargs"))
    return item | {name: extra[name] for name in ("tool_calls", "tool_call_id") if extra.get(name)}


def _part(part: Any, turn: Json, results: list[Json]) -> Json | None:
    """A part of the turn's content. A thought, a call or a result goes where Chat Completions has it."""
    if isinstance(part, str):
        return {"type": "text", "text": part}
    kind = part.get("type")
    if call := first(part, "functionCall", "function_call", "toolUse") or (kind in _CALLS and part):
        signature = first(part, "thoughtSignature", "thought_signature")
        seal = {"extra_content": {"google": {"thought_signature": signature}}} if signature else {}
        turn.setdefault("tool_calls", []).append(_read_call(call) | seal)
    elif result := first(part, "functionResponse", "function_response", "toolResult") or (kind in _RESULTS and part):
        results.append(_read_result(result))
    elif part.get("thought") or (kind in _THOUGHTS and "thinking" not in part):
        thought = text_in(first(part, "content", "text", "reasoning"))
        turn["reasoning_content"] = f"{turn.get('reasoning_content', '')}\n\n{thought}".strip()
    elif kind == "tool_use" and turn.get("tool_calls"):  # LangChain has Anthropic's calls in both places
        return None
    elif kind in (None, "text") and isinstance(text := first(part, "text", "content") or "", str) and _has_text(part):
        mark = {"cache_control": part["cache_control"]} if part.get("cache_control") else {}
        return {"type": "text", "text": text, **mark} if text else None
    else:
        return _media(part) or part
    return None


def _has_text(part: Json) -> bool:
    return part.get("type") == "text" or part.get("text") is not None


def _media(part: Json) -> Json | None:
    """None for any other part, and for one that a wire format has in this very shape."""
    fields = first(part, "inlineData", "inline_data", "fileData", "file_data") if "type" not in part else part
    if not fields or part.get("type") not in (None, *_MEDIA) or part.keys() & {"source", "file"}:
        return None
    media_type = first(fields, "mime_type", "mimeType", "media_type", "mediaType")
    source = first(fields, "uri", "url", "fileUri", "file_uri", "data", "content", "image", "base64")
    source = source.get("url") if isinstance(source, dict) else source
    if not isinstance(source, str):
        source = "missing:"
    elif ":" not in source[:40]:  # Google's SDK writes the URL-safe alphabet
        source = f"data:{media_type or 'image/png'};base64,{source.replace('-', '+').replace('_', '/')}"
    if media_type == "application/pdf":
        return {"type": "file", "file": {"file_data": source}}
    return {"type": "image_url", "image_url": {"url": source}} if str(media_type or "image")[:5] == "image" else None


def _read_call(call: Json) -> Json:
    fields = call["function"] if isinstance(call.get("function"), dict) else call
    name, arguments = first(fields, "name", "toolName"), first(fields, "arguments", "args", "input")
    seal = {"extra_content": call["extra_content"]} if call.get("extra_content") else {}
    return _call(first(call, "id", "toolCallId", "toolUseId"), name, arguments) | seal


def _call(call_id: Any, name: Any, arguments: Any) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": as_text(arguments) or "{}"}}


def _read_result(result: Json) -> Json:
    output = first(result, "response", "result", "output", "content")
    if isinstance(output, dict) and output.keys() == {"type", "value"}:  # the Vercel AI SDK's wrapper
        output = output["value"]
    elif "toolUseId" in result:
        output = "\n".join(as_text(first(block, "text", "json")) for block in output)
    call_id, name = first(result, "id", "toolCallId", "toolUseId"), first(result, "name", "toolName")
    return {"role": "tool", "tool_call_id": call_id, "name": name, "content": as_text(output)}


def _function(fields: Json) -> Json:
    schema = parsed(first(fields, "parameters", "inputSchema", "parameters_json_schema", "parametersJsonSchema"))
    function = {name: fields[name] for name in ("name", "description", "strict") if fields.get(name)}
    return {"type": "function", "function": function | {"parameters": schema}}


def _lower_types(schema: Any) -> Any:
    """Gemini spells a schema's types in capitals, and its SDK writes null for each keyword that is not used."""
    if isinstance(schema, list):
        return [_lower_types(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    lowered = {"type": schema["type"].lower()} if isinstance(schema.get("type"), str) else {}
    return {name: _lower_types(value) for name, value in schema.items() if value is not None} | lowered


def _plain_value(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    if value.startswith(_PRINTED_VALUES):  # as LiteLLM gives Langfuse every option that is a list or an object
        with suppress(SyntaxError, MemoryError, *MALFORMED):
            return ast.literal_eval(value)
    return _WORDS.get(value.lower(), parsed(value)) if len(value) < 10 and value != "none" else parsed(value)


def _flat(value: Any) -> list[Any]:
    """LangChain logs a batch, which is a list of conversations."""
    if not isinstance(value, list):
        return [value] if value else []
    return value[0] if value and isinstance(value[0], list) else value


def _is_responses(body: Json) -> bool:
    """Any function may have an argument called `input`."""
    return bool(body.keys() & {"model", "instructions", "tools"}) or isinstance(body.get("input"), list)


def _is_declaration(item: Any) -> bool:
    content = item.get("content") if isinstance(item, dict) and item.get("role") == "tool" else None
    return (
        isinstance(content, dict) and "tool_call_id" not in item and bool({"function", "input_schema"} & set(content))
    )


def _is_encoded(item: Any) -> bool:
    return isinstance(item, str) and item.startswith("{") and '"role"' in item


def _is_part(part: Any) -> bool:
    return isinstance(part, dict) and (part.get("type") in ("text", *_RESULTS) or "functionResponse" in part)
