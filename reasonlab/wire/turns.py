"""Rebuild the assistant's turn from a reply's events, so that it can be sent back with the results of its tool calls.

Providers refuse a turn whose reasoning was changed or left out, so each part goes back in the field that it came in.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from secrets import token_hex
from typing import Any

from reasonlab.wire.reply import Event, Reply
from reasonlab.wire.tools import Body, ToolCall, Turn

_CHAT_THOUGHTS = ("reasoning_content", "reasoning", "reasoning_text")
_CHAT_BLOCKS = ("reasoning_details", "thinking_blocks")  # OpenRouter's and LiteLLM's
_CHAT_SEALS = ("extra_content", "reasoning_opaque", "reasoning_encrypted")
_CALL_SEALS = ("extra_content", "thoughtSignature", "thought_signature")
_BLOCK_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking", "text": "text"}


class _Growing:
    """An object that arrives in pieces. Its texts are joined only at the end, which keeps a long stream linear."""

    def __init__(self, fields: Body | None = None) -> None:
        self.fields = dict(fields or {})
        self._pieces: dict[str, list[str]] = {}

    def extend(self, name: str, text: str) -> None:
        self._pieces.setdefault(name, [self.fields.get(name) or ""]).append(text)

    def whole(self) -> Body:
        return self.fields | {name: "".join(pieces) for name, pieces in self._pieces.items()}


class TurnReader(ABC):
    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    @abstractmethod
    def event(self, event: Event) -> None: ...

    @abstractmethod
    def whole(self, body: Event) -> None: ...

    @abstractmethod
    def turn(self) -> Turn: ...

    def _count(self, arguments: str) -> None:
        """Arguments are output too: they count against the reply's size limit, and show that it has not stalled."""
        self._reply.length += len(arguments)
        self._reply.last_text_s = self._reply.now


class ChatTurn(TurnReader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._message = _Growing({"role": "assistant"})
        self._parts: list[Body] = []
        self._blocks: dict[str, list[Body]] = {}
        self._calls: list[_Growing] = []
        self._by_index: dict[object, _Growing] = {}

    def whole(self, body: Event) -> None:
        for choice in (body.get("choices") or ())[:1]:
            message = choice.get("message") or {}
            self._read(message | {"tool_calls": None})
            for position, call in enumerate(message.get("tool_calls") or ()):
                self._read_call(call | {"index": position})

    def event(self, event: Event) -> None:
        for choice in (event.get("choices") or ())[:1]:
            self._read((choice["delta"] if "delta" in choice else choice.get("message")) or {})

    def turn(self) -> Turn:
        message = self._message.whole() | {name: self._whole_blocks(each) for name, each in self._blocks.items()}
        has_parts = any(part.get("type") != "text" for part in self._parts)  # as Mistral's thinking does
        message["content"] = (
            self._whole_blocks(self._parts) if has_parts else "".join(part["text"] for part in self._parts)
        )
        calls, message["tool_calls"] = [], []
        for fields in map(_Growing.whole, self._calls):
            call = _call(fields.get("id"), fields.get("name"), fields.get("arguments"))
            function = {"name": call.name, "arguments": _sendable(call)}
            seal = {name: fields[name] for name in _CALL_SEALS if name in fields}
            message["tool_calls"].append({"id": call.id, "type": "function", "function": function, **seal})
            calls.append(call)
        return Turn(calls, [message])

    def _whole_blocks(self, blocks: list[Body]) -> list[Body]:
        return _joined(blocks) if self._reply.streamed else blocks

    def _read(self, delta: Event) -> None:
        if content := delta.get("content"):
            self._parts += content if isinstance(content, list) else [{"type": "text", "text": _as_text(content)}]
        for name, value in delta.items():
            if name in _CHAT_THOUGHTS and isinstance(value, str):  # DeepSeek wants even an empty one back
                self._message.extend(name, value)
            elif name in _CHAT_BLOCKS and value:
                self._blocks.setdefault(name, []).extend(value)
            elif name in _CHAT_SEALS and value:
                self._message.fields[name] = value
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)

    def _read_call(self, fragment: Event) -> None:
        function = fragment.get("function") or {}
        call = self._by_index.get(fragment.get("index"))
        if call is None or _starts_another(fragment, call):
            self._calls.append(call := _Growing())
            self._by_index[fragment.get("index")] = call
        named = {name: fragment.get(name) for name in ("id", *_CALL_SEALS)} | {"name": function.get("name")}
        call.fields = {name: value for name, value in named.items() if value} | call.fields
        call.extend("arguments", arguments := _as_text(function.get("arguments")))
        self._count(arguments)


class ResponsesTurn(TurnReader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._items: list[Body] = []

    def whole(self, body: Event) -> None:
        """It only adds what was not streamed. The copy of an item in `output_item.done` is the one to send back."""
        streamed = {(item.get("type"), item.get("call_id")) for item in self._items}
        output = body.get("output") or []
        if not streamed >= {(item.get("type"), item.get("call_id")) for item in output}:
            self._items = output

    def event(self, event: Event) -> None:
        kind = event.get("type")
        if kind == "response.function_call_arguments.delta":
            self._count(event.get("delta") or "")
        elif kind == "response.output_item.done":
            self._items.append(event.get("item") or {})
        elif kind in ("response.completed", "response.incomplete"):
            self.whole(event["response"])

    def turn(self) -> Turn:
        items = [{name: value for name, value in item.items() if value is not None} for item in self._items]
        calls = []
        for item in items:
            if item.get("type") == "function_call":
                calls.append(call := _call(item.get("call_id"), item.get("name"), item.get("arguments")))
                item |= {"call_id": call.id, "arguments": _sendable(call)}
        return Turn(calls, items)


class MessagesTurn(TurnReader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._blocks: list[_Growing] = []
        self._by_index: dict[object, _Growing] = {}

    def whole(self, body: Event) -> None:
        self._blocks += map(_Growing, body.get("content") or ())

    def event(self, event: Event) -> None:
        kind = event.get("type")
        if kind == "message_start":
            self.whole(event["message"])
        elif kind == "content_block_start":
            self._blocks.append(_Growing(event["content_block"]))
            self._by_index[event.get("index")] = self._blocks[-1]
        elif kind == "content_block_delta" and (block := self._by_index.get(event.get("index"))):
            for name in ("text", "thinking", "signature", "partial_json"):
                if piece := event["delta"].get(name):
                    block.extend(name, piece)
            self._count(event["delta"].get("partial_json") or "")

    def turn(self) -> Turn:
        calls, blocks = [], []
        for block in map(_Growing.whole, self._blocks):
            if "partial_json" in block or block.get("type") == "tool_use":  # a server's own tools stream alike
                call = _call(block.get("id"), block.get("name"), block.pop("partial_json", None) or block.get("input"))
                block |= {"id": call.id, "input": json.loads(_sendable(call))}
                calls += [call] if block.get("type") == "tool_use" else []
            if block.get("type") != "text" or (block.get("text") or "").strip():  # a blank text block is refused
                blocks.append(block)
        return Turn(calls, [{"role": "assistant", "content": blocks}])


TURN_READERS: dict[str, type[TurnReader]] = {"chat": ChatTurn, "responses": ResponsesTurn, "messages": MessagesTurn}


def _starts_another(fragment: Event, call: _Growing) -> bool:
    """Gemini sends each call whole, all with no index or the same one, and at times with no id."""
    function = fragment.get("function") or {}
    if not (function.get("name") and call.fields.get("name")):
        return False
    if fragment.get("id") and call.fields.get("id"):
        return bool(fragment["id"] != call.fields["id"])
    return _is_object(_as_text(function.get("arguments"))) and _is_object(call.whole()["arguments"])


def _joined(fragments: Iterable[Body]) -> list[Body]:
    """The blocks that these fragments were cut from. A signature ends a block."""
    blocks: list[_Growing] = []
    for fragment in fragments:
        name, last = _BLOCK_TEXTS.get(fragment.get("type", "")), blocks[-1].fields if blocks else {}
        is_same = all(fragment.get(key) == last.get(key) for key in ("type", "index")) and not last.get("signature")
        is_another = fragment.get("id") and last.get("id") and fragment["id"] != last["id"]
        if name is None or is_another or not is_same:
            blocks.append(_Growing(fragment))
        elif isinstance(fragment.get(name), list):
            last[name] = _joined([*last[name], *fragment[name]])
        else:
            # LiteLLM's signed fragment may hold the whole text again.
            if not (fragment.get("signature") and fragment.get(name) == blocks[-1].whole().get(name)):
                blocks[-1].extend(name, fragment.get(name) or "")
            last |= {key: value for key, value in fragment.items() if value and key != name}
    return [block.whole() for block in blocks]


def _call(call_id: Any, name: Any, arguments: Any) -> ToolCall:
    # Mistral takes only ids of nine letters and digits.
    call_id = str(call_id or f"c{token_hex(4)}")
    # Gemini may stream "{}" before the real arguments.
    return ToolCall(call_id, str(name or ""), _as_text(arguments).strip().removeprefix("{}").strip() or "{}")


def _sendable(call: ToolCall) -> str:
    """Servers refuse a conversation that holds malformed arguments. The error result quotes them instead."""
    return call.arguments if _is_object(call.arguments) else "{}"


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
