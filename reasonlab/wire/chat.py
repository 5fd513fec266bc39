"""Chat Completions: write a request, read one back, and read a reply, streamed or whole."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from reasonlab.errors import InputError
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
from reasonlab.wire.fault import Fault, read_fault
from reasonlab.wire.reply import Growing, Reply, ReplyReader, text_in, tool_call
from reasonlab.wire.streamed_call import StreamedCall
from reasonlab.wire.usage import read_cost, read_tier, read_usage

PATH = "chat/completions"

_THOUGHTS = ("reasoning_content", "reasoning", "reasoning_text")
_BLOCKS = ("reasoning_details", "thinking_blocks")  # OpenRouter's and LiteLLM's
_SEALS = ("extra_content", "reasoning_opaque", "reasoning_encrypted")
_CALL_SEALS = ("extra_content", "thoughtSignature", "thought_signature")
_BLOCK_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking", "text": "text"}
# The last two are for fine-tuning and for SDKs.
_READ_FIELDS = {"role", "content", "tool_calls", "thinking", *_THOUGHTS, *_BLOCKS, *_SEALS, "weight", "parsed"}
_AT_LIMIT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("content_filter", "refusal", "sensitive", "safety", "recitation", "prohibited_content", "blocklist")
_FINISHES = dict.fromkeys(_AT_LIMIT, "length") | dict.fromkeys(_REFUSED, "refusal")
_FINISHES |= {"pause_turn": "pause", "schema_enforcement_failed": "invalid"}  # a gateway may pass Anthropic's on
_BROKEN_OFF = ("error", "insufficient_system_resource", "abort", "timeout", "cancel")
# Where OpenRouter, GitHub Copilot, Ollama and LiteLLM put reasoning.
_RARE_THOUGHTS = ("reasoning_details", "reasoning_text", "thinking", "thinking_blocks")
_RARE_FIELDS = frozenset({*_RARE_THOUGHTS, "reasoning_encrypted", "reasoning_opaque", "extra_content"})


def write(request: Request, dialect: Dialect, model: str) -> Json:
    fields: Json = {"messages": [turn for message in request.messages for turn in _write_message(message)]}
    if continuing := dialect.continuing(request):
        fields["messages"].append({"role": "assistant", **continuing["turn"]})
        fields |= continuing.get("body", {})
    if request.tools:
        fields["tools"] = [tool.built_in or _write_tool(tool) for tool in request.tools]
    if request.forced_tool:
        fields["tool_choice"] = {"type": "function", "function": {"name": request.forced_tool}}
    elif request.tool_choice:
        fields["tool_choice"] = request.tool_choice
    return dialect.body_with(fields | parts.write_schema(request.schema, dialect), request, model)


def read(body: Json) -> Request:
    rest = dict(body)
    messages, continuation = parts.joined(message for turn in rest.pop("messages") for message in read_turn(turn))
    if continuation:
        rest.pop("continue_final_message", None)
        rest.pop("add_generation_prompt", None)
    return parts.read_request(messages, continuation, rest.pop("response_format", None), rest)


def read_turn(turn: Json) -> list[Message]:
    content = parts.read_content(turn.get("content"), _read_part)
    if turn["role"] == "tool":
        return [Message("tool", (ToolResult(turn["tool_call_id"], tuple(content)),))]
    thoughts = [Reasoning(turn[name]) for name in _THOUGHTS if isinstance(turn.get(name), str)][:1]
    for name in filter(turn.get, (*_BLOCKS, *_SEALS)):
        thoughts.append(Reasoning(text_in(turn[name]) if name in _BLOCKS else "", Seal("chat", {name: turn[name]})))
    extra = {name: value for name, value in turn.items() if value and name not in _READ_FIELDS}
    calls = map(_read_call, turn.get("tool_calls") or ())
    return [parts.read_message(turn["role"], [*thoughts, *content, *calls], extra)]


def has_calls(reply: Json) -> bool:
    """Whether a whole reply calls tools."""
    choices = reply.get("choices")
    return bool(choices and (choices[0].get("message") or {}).get("tool_calls"))


def _write_message(message: Message) -> Iterator[Json]:
    if message.verbatim:
        yield from message.verbatim
    elif message.role == "tool":
        yield from _write_results(message)
    else:
        said = [part for part in message.parts if not isinstance(part, Reasoning | ToolCall)]
        turn: Json = {"role": message.role, "content": parts.write_content(said, _write_part), **message.extra}
        for part in message.parts:
            if isinstance(part, Reasoning):
                turn |= part.seal.fields if part.seal else {"reasoning_content": part.text}
        if message.tool_calls:
            turn["tool_calls"] = [_write_call(call) for call in message.tool_calls]
        yield turn


def _write_results(message: Message) -> Iterator[Json]:
    """A result holds only text here, so its pictures follow in a user's turn."""
    for result in message.parts:
        if isinstance(result, ToolResult):
            texts = [part for part in result.parts if isinstance(part, Text)]
            yield {"role": "tool", "tool_call_id": result.call_id, "content": parts.write_content(texts, _write_part)}
    if attached := [part for part in message.contents() if isinstance(part, Image | File)]:
        yield {"role": "user", "content": parts.write_content(attached, _write_part)}


def _write_part(part: Text | Image | File) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Image):
        detail = {"detail": part.detail} if part.detail else {}
        return {"type": "image_url", "image_url": {"url": parts.url_of(part), **detail}}
    if part.url:
        raise InputError(f"the chat format takes no file by its URL. Download {part.url}, and give its path.")
    return {"type": "file", "file": {"filename": part.name or "document.pdf", "file_data": parts.url_of(part)}}


def _read_part(part: Json) -> Part | None:
    if part.get("type") == "image_url":
        image = {"url": part["image_url"]} if isinstance(part["image_url"], str) else part["image_url"]
        return Image(**parts.source_at(image["url"]), detail=image.get("detail"), extra=parts.cache_mark(part))
    if part.get("type") == "file" and (data := part["file"].get("file_data")):
        source = parts.source_at(data, None if data.startswith("http") else "application/pdf")
        return File(**source, name=part["file"].get("filename"), extra=parts.cache_mark(part))
    return Other(part, "chat") if part.get("type") in ("file", "input_audio") else None


def _write_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": parts.sendable_arguments(call)}
    return {"id": call.id, "type": "function", "function": function, **(call.seal.fields if call.seal else {})}


def _read_call(call: Json) -> ToolCall:
    seal = {name: call[name] for name in _CALL_SEALS if call.get(name)}
    arguments = parts.as_text(call["function"].get("arguments")) or "{}"
    return ToolCall(call["id"], call["function"]["name"], arguments, Seal("chat", seal) if seal else None)


def _write_tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function | {"strict": True} if tool.is_strict else function}


class Reader(ReplyReader):
    def __init__(self, reply: Reply, *, with_tools: bool) -> None:
        super().__init__(reply, with_tools=with_tools)
        self._turn = _Turn()
        self._single_token_reports = 0

    def whole(self, body: Json) -> None:
        choices = [{**choice, "delta": choice.get("message")} for choice in body.get("choices") or ()]
        if choices and (calls := (choices[0]["delta"] or {}).get("tool_calls")):
            choices[0]["delta"]["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        self.event(body | {"choices": choices})
        self.reply.ended = bool(choices or body.get("usage"))

    def event(self, event: Json) -> None:
        reply, length_before, was_failed = self.reply, self.reply.length, self.reply.fault
        usage = event.get("usage")
        if choices := event.get("choices"):
            choice = choices[0]
            # Perplexity repeats the whole message beside each delta.
            if delta := choice["delta"] if "delta" in choice else choice.get("message"):
                self._read_delta(delta)
            if logprobs := choice.get("logprobs"):
                self._read_logprobs(logprobs)
            if choice.get("error"):
                reply.fault = read_fault(choice)
            elif finish := choice.get("finish_reason"):
                self._read_finish(finish.lower())
                read_tier(reply.usage, event)
            usage = usage or choice.get("usage")  # Moonshot's place for it
        reply.served_model = event.get("model") or reply.served_model

        groq = event.get("x_groq")
        if usage := usage or (groq and groq.get("usage")):
            read_tier(reply.usage, event)
            self._read_usage(usage, carried_text=reply.length > length_before)
        if "cost" in event:
            read_cost(reply.usage, event)
        if "timings" in event:
            reply.from_llama_cpp = True
            reply.working_s = _working_s(event["timings"])
        if event.get("error") or event.get("object") == "error" or (not choices and event.get("type") == "error"):
            reply.fault = read_fault(event)
        elif groq and groq.get("error"):
            reply.fault = read_fault(groq)
        elif not choices and (status := event.get("base_resp")) and status.get("status_code"):  # MiniMax's errors
            reply.fault = read_fault({"message": status.get("status_msg"), "code": str(status["status_code"])})
        if reply.fault and not (usage or was_failed):
            reply.usage.output = reply.usage.cost = None  # a running count from before the error is not the bill

    def turn(self) -> tuple[list[ToolCall], list[Json]]:
        return self._turn.whole(was_streamed=self.reply.streamed)

    def _read_delta(self, delta: Json) -> None:
        reply = self.reply
        if self.with_tools and (arguments := self._turn.read(delta)):
            self.count_arguments(arguments)
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        if not _RARE_FIELDS.isdisjoint(delta):  # one test in place of many, since this runs for every token
            thought = self._read_rare_fields(delta, thought)
        if thought:
            reply.add(reply.thoughts, thought if isinstance(thought, str) else text_in(thought))
        if content := delta.get("content"):
            if isinstance(content, str):
                reply.add(reply.content, content)
            elif isinstance(content, list):
                self._read_parts(content)
            else:  # Cloudflare parses an answer that is JSON
                reply.add(reply.content, json.dumps(content, ensure_ascii=False))
        if refusal := delta.get("refusal"):
            reply.refusal += refusal

    def _read_rare_fields(self, delta: Json, thought: Any) -> Any:
        """Returns the delta's thought. Where several fields hold one, they repeat each other."""
        reply = self.reply
        if extra := delta.get("extra_content"):
            reply.summarised |= bool((extra.get("google") or {}).get("thought"))
        if details := delta.get("reasoning_details"):
            detailed = self._read_details(details)
            thought = thought or detailed
        if delta.get("reasoning_encrypted"):
            reply.hidden = True
            return None
        if thought:
            return thought
        blocks = delta.get("thinking_blocks")
        # LiteLLM ends a streamed thought with a signed block, which may hold all of it again.
        if blocks and not (reply.streamed and reply.thoughts.pieces and blocks[-1].get("signature")):
            reply.hidden |= any(block.get("type") == "redacted_thinking" for block in blocks)
            return text_in(blocks)
        if delta.get("reasoning_opaque"):
            reply.hidden = True
        return delta.get("reasoning_text") or delta.get("thinking")

    def _read_details(self, details: list[Json]) -> str:
        reply, texts = self.reply, []
        for detail in details:
            kind = detail.get("type")
            reply.summarised |= kind == "reasoning.summary" or "gemini" in (detail.get("format") or "")
            reply.hidden |= kind == "reasoning.encrypted"
            texts.append(detail.get("text") or detail.get("summary") or "")
        return "".join(texts)

    def _read_parts(self, parts: list[Any]) -> None:
        reply = self.reply
        for part in parts:
            kind = part.get("type")
            if kind in ("thinking", "reasoning") or part.get("thinking") or part.get("thought"):
                reply.add(reply.thoughts, text_in(part))
                reply.summarised |= bool(part.get("summary"))
            elif kind == "redacted_thinking":
                reply.hidden = True
            elif kind == "refusal":
                reply.refusal += part.get("refusal") or ""
            elif part.get("text"):
                reply.add(reply.content, part["text"])

    def _read_logprobs(self, logprobs: Any) -> None:
        """Some servers spell them another way, which must not fail the reply."""
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            self.reply.logprobs += [(str(each["token"]), float(each["logprob"])) for each in logprobs.get("content")]

    def _read_finish(self, finish: str) -> None:
        if any(word in finish for word in _BROKEN_OFF):
            self.reply.fault = self.reply.fault or Fault(f"The provider broke off the reply ({finish}).")
        else:
            self.reply.finish = _FINISHES.get(finish, self.reply.finish or "stop")

    def _read_usage(self, fields: Json, *, carried_text: bool) -> None:
        usage = self.reply.usage
        read_usage(usage, fields)
        # Some servers report 1 on every chunk: that is the chunk's count, not a running total.
        if usage.output == 1:
            self._single_token_reports += carried_text
            usage.output = max(1, self._single_token_reports)


class _Turn:
    """The assistant's turn, put together from its deltas. Each piece goes back in the field that it came in."""

    def __init__(self) -> None:
        self._message = Growing({"role": "assistant"})
        self._parts: list[Json] = []
        self._blocks: dict[str, list[Json]] = {}
        self._calls: list[StreamedCall] = []
        self._by_index: dict[object, StreamedCall] = {}

    def read(self, delta: Json) -> str:
        """Returns the arguments that the delta adds."""
        if content := delta.get("content"):
            self._parts += content if isinstance(content, list) else [{"type": "text", "text": parts.as_text(content)}]
        for name, value in delta.items():
            if name in _THOUGHTS and isinstance(value, str):  # DeepSeek wants even an empty one back
                self._message.extend(name, value)
            elif name in _BLOCKS and value:
                self._blocks.setdefault(name, []).extend(value)
            elif name in _SEALS and value:
                self._message.fields[name] = value
        return "".join(map(self._read_fragment, delta.get("tool_calls") or ()))

    def whole(self, *, was_streamed: bool) -> tuple[list[ToolCall], list[Json]]:
        join = _joined if was_streamed else list
        message = self._message.whole() | {name: join(each) for name, each in self._blocks.items()}
        has_parts = any(part.get("type") != "text" for part in self._parts)  # as Mistral's thinking does
        message["content"] = join(self._parts) if has_parts else "".join(part["text"] for part in self._parts)
        calls, message["tool_calls"] = [], []
        for streamed in self._calls:
            calls.append(call := tool_call(streamed.id, streamed.name, streamed.arguments))
            message["tool_calls"].append(_write_call(call) | streamed.seals)
        return calls, [message]

    def _read_fragment(self, fragment: Json) -> str:
        function = fragment.get("function") or {}
        call_id, name = fragment.get("id"), str(function.get("name") or "")
        arguments = parts.as_text(function.get("arguments"))
        call = self._by_index.get(fragment.get("index"))
        if call is None or call.is_followed_by(call_id, name, arguments):
            self._calls.append(call := StreamedCall())
            self._by_index[fragment.get("index")] = call
        call.add(call_id, name, arguments)
        call.seals = {field: fragment[field] for field in _CALL_SEALS if fragment.get(field)} | call.seals
        return arguments


def _joined(fragments: Iterable[Json]) -> list[Json]:
    """The blocks that these fragments were cut from. A signature ends a block."""
    blocks: list[Growing] = []
    for fragment in fragments:
        name, last = _BLOCK_TEXTS.get(fragment.get("type", "")), blocks[-1].fields if blocks else {}
        is_same = all(fragment.get(key) == last.get(key) for key in ("type", "index")) and not last.get("signature")
        is_another = fragment.get("id") and last.get("id") and fragment["id"] != last["id"]
        if name is None or is_another or not is_same:
            blocks.append(Growing(fragment))
        elif isinstance(fragment.get(name), list):
            last[name] = _joined([*last[name], *fragment[name]])
        else:
            # LiteLLM's signed fragment may hold the whole text again.
            if not (fragment.get("signature") and fragment.get(name) == blocks[-1].whole().get(name)):
                blocks[-1].extend(name, fragment.get(name) or "")
            last |= {key: value for key, value in fragment.items() if value and key != name}
    return [block.whole() for block in blocks]


def _working_s(timings: object) -> float | None:
    """llama.cpp's clock starts when the request leaves its queue."""
    if not isinstance(timings, dict):
        return None
    prompt_ms, reply_ms = timings.get("prompt_ms"), timings.get("predicted_ms")
    if not (isinstance(prompt_ms, int | float) and isinstance(reply_ms, int | float)):
        return None
    return (prompt_ms + reply_ms) / 1000 if prompt_ms >= 0 and reply_ms > 0 else None
