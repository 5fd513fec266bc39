"""The Messages format: write a request, read one back, and read a reply, streamed or whole."""

import json
from base64 import b64encode

from reasonlab.request import (
    File,
    Image,
    Json,
    Message,
    Other,
    Part,
    Reasoning,
    Request,
    Seal,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from reasonlab.wire import parts
from reasonlab.wire.dialect import Dialect
from reasonlab.wire.fault import read_fault
from reasonlab.wire.reply import Growing, Reply, ReplyReader, text_in, tool_call
from reasonlab.wire.usage import Usage, count, hour_writes, latest, read_cost, read_tier, reasoning_count

PATH = "messages"
PART_TYPES = ("image", "document", "tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")

_FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "pause_turn": "pause",
    "schema_enforcement_failed": "invalid",
}
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_ASIDES = ("compaction", "advisor_message")
_SUMMED = ("input", "cached", "cache_written", "written_for_hour", "output", "aside")


def write(request: Request, dialect: Dialect, model: str) -> Json:
    fields: Json = {"messages": [_write_message(each) for each in request.messages if each.role != "system"]}
    if instructions := [message for message in request.messages if message.role == "system"]:
        blocks = parts.write_content([part for message in instructions for part in message.parts], _write_part)
        fields["system"] = blocks if isinstance(blocks, list) else "\n\n".join(each.text for each in instructions)
    if request.tools:
        fields["tools"] = [tool.built_in or _write_tool(tool) for tool in request.tools]
    if request.forced_tool:
        fields["tool_choice"] = {"type": "tool", "name": request.forced_tool}
    elif request.tool_choice:
        fields["tool_choice"] = {"type": "any" if request.tool_choice == "required" else request.tool_choice}
    return dialect.body_with(fields | parts.write_schema(request.schema, dialect), request, model)


def read(body: Json) -> Request:
    rest = dict(body)
    turns = rest.pop("messages")
    if system := rest.pop("system", None):
        turns = [{"role": "system", "content": system}, *turns]
    messages, continuation = parts.joined(message for turn in turns for message in read_turn(turn))
    rest["output_config"] = dict(rest.get("output_config") or {})
    return parts.read_request(messages, continuation, rest["output_config"].pop("format", None), rest)


def read_turn(turn: Json) -> list[Message]:
    """A user's turn may open with the results of tools."""
    content = parts.read_content(turn.get("content"), _read_part)
    results = [part for part in content if isinstance(part, ToolResult)]
    said = parts.read_message(turn["role"], [part for part in content if not isinstance(part, ToolResult)])
    return [message for message in (Message("tool", tuple(results)), said) if message.parts]


def has_calls(reply: Json) -> bool:
    """Whether a whole reply calls tools."""
    return any(block.get("type") == "tool_use" for block in reply.get("content") or ())


def _write_message(message: Message) -> Json:
    if message.verbatim:
        return message.verbatim[0]
    role = "user" if message.role == "tool" else message.role
    # A blank text block is refused.
    said = [part for part in message.parts if not isinstance(part, Text) or part.text.strip()] or message.parts
    return {"role": role, "content": parts.write_content(said, _write_part)}


def _write_part(part: Text | Image | File | Reasoning | ToolCall | ToolResult) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Reasoning):
        return part.seal.fields if part.seal else {"type": "thinking", "thinking": part.text, "signature": ""}
    if isinstance(part, ToolCall):
        return {
            "type": "tool_use",
            "id": part.id,
            "name": part.name,
            "input": json.loads(parts.sendable_arguments(part)),
        }
    if isinstance(part, ToolResult):
        content = parts.write_content(part.parts, _write_part)
        return {"type": "tool_result", "tool_use_id": part.call_id, "content": content, "is_error": part.is_error}
    source = {"type": "url", "url": part.url}
    if media := part.media:
        source = {"type": "base64", "media_type": media.media_type, "data": b64encode(media.data).decode()}
    if isinstance(part, Image):
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, **({"title": part.name} if part.name else {})}


def _read_part(block: Json) -> Part | None:
    kind, extra = block.get("type"), parts.cache_mark(block)
    if kind == "tool_use":
        return ToolCall(block["id"], block["name"], parts.as_text(block.get("input") or {}), extra=extra)
    if kind == "tool_result":
        content = tuple(parts.read_content(block.get("content"), _read_part))
        return ToolResult(block["tool_use_id"], content, bool(block.get("is_error")), extra=extra)
    if block.get("signature") or kind == "redacted_thinking":
        return Reasoning(text_in(block), Seal("messages", block))
    if kind not in ("image", "document"):
        return Other(block, "messages") if kind == "server_tool_use" else None
    source = block["source"]
    if source["type"] not in ("base64", "url"):
        return Other(block, "messages")
    found = parts.source_at(source.get("data") or source["url"], source.get("media_type"))
    return Image(**found, extra=extra) if kind == "image" else File(**found, name=block.get("title"), extra=extra)


def _write_tool(tool: Tool) -> Json:
    fields = {"name": tool.name, "description": tool.description, "input_schema": tool.parameters, **tool.extra}
    return fields | {"strict": True} if tool.is_strict else fields


class Reader(ReplyReader):
    def __init__(self, reply: Reply, *, with_tools: bool) -> None:
        super().__init__(reply, with_tools=with_tools)
        self._blocks: list[Growing] = []
        self._by_index: dict[object, Growing] = {}
        self._fresh_input: int | None = None
        self._top_level = Usage()

    def event(self, event: Json) -> None:
        reply, kind = self.reply, event.get("type")
        if kind == "content_block_delta":
            self._read_block(event["delta"])
            if self.with_tools and (block := self._by_index.get(event.get("index"))):
                self._extend(block, event["delta"])
        elif kind == "content_block_start":
            self._start_block(event["content_block"])
            self._by_index[event.get("index")] = self._blocks[-1]
        elif kind == "message_start":
            self._read_message(event["message"])
            # Its output count is a placeholder, which must not pass for the count of a stream that breaks off.
            self._read_usage((event["message"].get("usage") or {}) | {"output_tokens": None})
        elif kind == "message_delta":
            self._read_stop(event.get("delta") or {})
            self._read_usage(event.get("usage") or {})
        elif kind == "message_stop":
            reply.ended = True
        elif kind == "error" or event.get("error"):
            reply.fault = read_fault(event)

    def whole(self, body: Json) -> None:
        self.event(body)
        self.reply.ended = "content" in body
        self._read_message(body)
        self._read_usage(body.get("usage") or {})

    def turn(self) -> tuple[list[ToolCall], list[Json]]:
        calls, blocks = [], []
        for block in map(Growing.whole, self._blocks):
            if "partial_json" in block or block.get("type") == "tool_use":  # a server's own tools stream alike
                arguments = block.pop("partial_json", None) or parts.as_text(block.get("input"))
                call = tool_call(block.get("id"), block.get("name"), arguments)
                block |= {"id": call.id, "input": json.loads(parts.sendable_arguments(call))}
                if block.get("type") == "tool_use":
                    calls.append(call)
            if block.get("type") != "text" or (block.get("text") or "").strip():  # a blank text block is refused
                blocks.append(block)
        return calls, [{"role": "assistant", "content": blocks}]

    def _read_message(self, message: Json) -> None:
        self.reply.served_model = message.get("model")
        for block in message.get("content") or ():
            self._start_block(block)
        self._read_stop(message)

    def _extend(self, block: Growing, delta: Json) -> None:
        for name in filter(delta.get, ("text", "thinking", "signature", "partial_json")):
            block.extend(name, delta[name])
        self.count_arguments(delta.get("partial_json") or "")

    def _start_block(self, block: Json) -> None:
        self._blocks.append(Growing(block))
        if block.get("type") == "redacted_thinking":
            self.reply.hidden = True
        elif block.get("type") == "thinking":
            self.reply.add(self.reply.thoughts, "\n\n")
        elif block.get("type") == "fallback":  # another model takes over
            self.reply.served_model = (block.get("to") or {}).get("model") or self.reply.served_model
        self._read_block(block)

    def _read_block(self, block: Json) -> None:
        reply = self.reply
        if thinking := block.get("thinking"):
            reply.add(reply.thoughts, thinking)
        elif text := block.get("text"):
            reply.add(reply.content, text)
        elif block.get("signature") and not any(map(str.strip, reply.thoughts.pieces)):
            reply.hidden = True

    def _read_stop(self, fields: Json) -> None:
        if reason := fields.get("stop_reason"):
            self.reply.finish = _FINISHES.get(reason, "stop")
        if reason == "refusal":
            details = fields.get("stop_details") or {}
            self.reply.refusal = str(details.get("explanation") or details.get("category") or "")

    def _read_usage(self, fields: Json) -> None:
        top, usage = self._top_level, self.reply.usage
        inputs = [fields.get(name) for name in _INPUTS]
        if any(inputs):  # else they are placeholders: no real call has an empty prompt
            known = (self._fresh_input, top.cached, top.cache_written)
            self._fresh_input, top.cached, top.cache_written = map(latest, inputs, known)
        if fields.get("output_tokens") or self._fresh_input is not None:
            top.output = latest(fields.get("output_tokens"), top.output)
        top.written_for_hour = latest(hour_writes(fields), top.written_for_hour)
        if self._fresh_input is not None:
            top.input = self._fresh_input + (top.cached or 0) + (top.cache_written or 0)
        if fields.get("iterations") and fields.get("output_tokens") is not None:
            usage.iterations = _billed_passes(fields["iterations"], top)

        for name in _SUMMED:
            total = sum(getattr(each, name) or 0 for each in usage.iterations)
            setattr(usage, name, total if usage.iterations else getattr(top, name))
        usage.reasoning = reasoning_count(fields, usage.reasoning)
        read_tier(usage, fields)
        read_cost(usage, fields)


def _billed_passes(entries: list[Json], top_level: Usage) -> tuple[Usage, ...]:
    """The passes of a call, or none if the top-level counts say it all.

    Those leave out compactions, advisors, and a model that declined before another took over. All are billed
    (anthropic types/beta/beta_usage.py; platform.claude.com, "Server-side fallback pricing").
    """
    passes = [_iteration(entry) for entry in entries]
    if all(entry.get("type") in _ASIDES for entry in entries):
        return (*passes, top_level)  # the only record of the reply itself
    if not any(each.input for each in passes):
        return ()
    if entries[-1].get("type") == "fallback_message":
        for entry, each in zip(entries, passes, strict=True):
            each.model = text_in(entry.get("model")) or None
            if entry.get("model") != entries[-1].get("model"):
                each.aside = each.output or 0
        return tuple(passes)
    return tuple(passes) if len(passes) > 1 else ()


def _iteration(entry: Json) -> Usage:
    fresh, cached, written = (count(entry.get(name)) or 0 for name in _INPUTS)
    output = count(entry.get("output_tokens")) or 0
    usage = Usage(fresh + cached + written, cached, written, output, written_for_hour=hour_writes(entry))
    if entry.get("type") in _ASIDES:
        usage.aside, usage.model = output, text_in(entry.get("model")) or None
    return usage
