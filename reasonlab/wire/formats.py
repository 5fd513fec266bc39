"""The way into the three formats: a Request to a body and back, and a reply's bytes to a Reply."""

import codecs
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from reasonlab.errors import InputError
from reasonlab.request import Continuation, Json, Message, Request, ToolCall
from reasonlab.wire import chat, messages, parts, responses, schemas
from reasonlab.wire.dialect import Dialect
from reasonlab.wire.fault import Cause, Fault, read_fault
from reasonlab.wire.reply import Reply, ReplyReader

FORMATS = {"chat": chat, "responses": responses, "messages": messages}

# For a reply's text, and for one event or JSON body. The longest real replies are about half a million characters.
MAX_CHARACTERS = 16_000_000

_STREAM_STARTS = ("data:", "event:", "id:", "retry:", ":")
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError)
_parse_json = json.JSONDecoder(strict=False).raw_decode


def write_request(request: Request, dialect: Dialect, model: str) -> tuple[str, Json]:
    """The path and the body. Raises InputError for a request that this provider cannot be sent."""
    written = FORMATS[dialect.api]
    path = dialect.continuing(request).get("path", written.PATH)
    request = dialect.adapted(request)
    if dialect.closes_schemas:
        is_anthropic = dialect.api == "messages" or "claude" in model.lower()
        request = schemas.for_anthropic(request) if is_anthropic else schemas.for_openai(request)
    return path, written.write(request, dialect, model)


def read_request(api: str, body: Json) -> Request:
    request: Request = FORMATS[api].read(body)
    return request


def read_reply(api: str, body: Json) -> Reply:
    """A whole reply that has been parsed already, as in a log. Its turn holds only its calls to tools."""
    reply = Reply()
    has_calls = FORMATS[api].has_calls(body)
    reader: ReplyReader = FORMATS[api].Reader(reply, with_tools=has_calls)
    reader.whole(body)
    if has_calls:
        reply.turn = Message("assistant", tuple(reader.turn()[0]))
    return reply


def read_conversation(turns: Sequence[Json]) -> tuple[tuple[Message, ...], Continuation | None]:
    """Messages in any of the three formats, and the open thought that they end in, if they do."""
    try:
        return parts.joined(message for turn in turns for message in FORMATS[_format_of(turn)].read_turn(turn))
    except KeyError as error:
        raise InputError(f"a message, or a part of one, lacks the field {error}.") from None
    except _MALFORMED as error:
        raise InputError(f"a message is not valid in any of the three formats ({error}).") from None


def reply_turn(api: str, calls: Sequence[ToolCall], items: Sequence[Json]) -> Message:
    """A reply that the next request must repeat as it came, which is what `items` hold."""
    turn = [part for item in items for message in FORMATS[api].read_turn(item) for part in message.parts]
    said = [part for part in turn if not isinstance(part, ToolCall)]
    return Message("assistant", (*said, *calls), verbatim=tuple(items))


def is_conversation(prompt: object) -> bool:
    return isinstance(prompt, list | tuple) and bool(prompt) and all(map(_is_turn, prompt))


def conversation_in(prompt: str) -> list[Json] | None:
    """The messages of a `prompt` in the runs table, which shows a conversation as JSON."""
    with suppress(*_MALFORMED):
        if prompt.startswith("[{") and is_conversation(turns := json.loads(prompt)):
            return list(turns)
    return None


def _is_turn(turn: object) -> bool:
    if not isinstance(turn, Mapping):
        return False
    if not turn.get("role"):  # an item of the Responses format
        return str(turn.get("type")).endswith(("reasoning", "_call", "_output", "item_reference"))
    return isinstance(turn.get("content"), str | list) or bool(turn.get("tool_calls") or turn.get("function_call"))


def _format_of(turn: Json) -> str:
    content = turn.get("content")
    kinds = {part.get("type") for part in content if isinstance(part, dict)} if isinstance(content, list) else set()
    if not kinds.isdisjoint(messages.PART_TYPES) and not turn.get("tool_calls"):
        return "messages"
    return "responses" if turn.get("type") or not kinds.isdisjoint(responses.PART_TYPES) else "chat"


class Decoder:
    """Reads server-sent events or one JSON body, which it tells apart by their content."""

    def __init__(self, api: str, status: int = 200, *, with_tools: bool = False) -> None:
        self.reply = Reply()
        self.done = False  # nothing more is worth reading
        self._api, self._status = api, status
        self._reader: ReplyReader = FORMATS[api].Reader(self.reply, with_tools=with_tools)
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._opening = "" if status == 200 else None  # the first characters, until they show the kind of body
        self._pending: list[str] = []  # the unfinished line, or the whole of a body that is no stream
        self._data: list[str] = []
        self._held = 0
        self._after_cr = False
        self._event_name = ""

    def feed(self, chunk: bytes, now: float = 0.0) -> None:
        reply = self.reply
        reply.now = now
        text = self._decode(chunk)
        self._held += len(text)
        if self._opening is not None:
            text = self._sniff(self._opening + text)
        if reply.streamed:
            self._split_lines(text)
        else:
            self._pending.append(text)
        if self._held > MAX_CHARACTERS or reply.length > MAX_CHARACTERS:
            self._fail(Fault(f"The reply passed the limit of {MAX_CHARACTERS:,} characters.", Cause.PROMPT))

    def close(self, broken: Fault | None = None) -> Reply:
        """The reply, once no more bytes will come. `broken` says why, if the connection failed."""
        reply = self.reply
        if reply.streamed and not self.done:
            self._split_lines("\n\n", last=True)
        elif not self.done and (broken is None or self._status != 200):
            self._read_body((self._opening or "") + "".join(self._pending))
        if reply.fault and reply.fault.cause is Cause.POLICY:
            self._take_as_refusal(reply.fault)
        if not (reply.fault or reply.ended or reply.finish):
            reply.fault = broken or Fault("The reply was cut off before its end.")
            reply.usage.output = reply.usage.cost = None  # a running count is not the bill
        elif not (reply.fault or reply.finish or reply.length or reply.hidden or reply.refusal or reply.usage.input):
            reply.fault = Fault(f"The reply held nothing in the {self._api} format; check the api.", Cause.UNREADABLE)
        if self._reader.with_tools and not reply.fault:
            try:
                reply.turn = self._turn()
            except _MALFORMED:
                self._fail(Fault(f"The reply's tool calls are not valid {self._api}."))
        return reply

    def _take_as_refusal(self, fault: Fault) -> None:
        """A filter's verdict on a prompt is a reply like any other refusal, and asking again would not change it."""
        reply = self.reply
        reply.fault, reply.finish, reply.refusal = None, "refusal", fault.message
        if not fault.maybe_billed:
            reply.usage.input = reply.usage.output = 0

    def _turn(self) -> Message | None:
        calls, items = self._reader.turn()
        return reply_turn(self._api, calls, items) if calls or self.reply.finish == "pause" else None

    def _sniff(self, opening: str) -> str:
        opening = opening.lstrip()
        self.reply.streamed = opening.startswith(_STREAM_STARTS)
        undecided = not self.reply.streamed and any(start.startswith(opening) for start in _STREAM_STARTS)
        self._opening = opening if undecided else None
        return "" if undecided else opening

    def _split_lines(self, text: str, *, last: bool = False) -> None:
        # Only CR and LF end a line: splitlines() would also cut JSON at U+2028 and its like.
        if self._after_cr and text:
            text, self._after_cr = text.removeprefix("\n"), False
        if "\r" in text:
            self._after_cr = text.endswith("\r")
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        *lines, rest = text.split("\n")
        if lines and self._pending:
            lines[0] = "".join(self._pending) + lines[0]
            self._pending.clear()
        if rest:
            self._pending.append(rest)
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:])
            elif not line:
                self._held = len(rest)
                self._end_event(last=last)
            elif line.startswith("event:"):
                self._event_name = line[6:].strip()
            elif line.startswith("error:"):  # llama.cpp's spelling
                self._event_name = "error"
                self._data.append(line[6:])
            elif line.rstrip() == ": thinking":
                self.reply.hidden, self.reply.last_text_s = not self.reply.thoughts.pieces, self.reply.now

    def _end_event(self, *, last: bool) -> None:
        data, name = "\n".join(self._data), self._event_name
        self._data.clear()
        self._event_name = ""
        if name == "error" and data.strip():
            self.reply.fault = read_fault(_json_or_text(data))
        elif name != "ping" and not self.done:
            try:
                self._read_events(data.strip())
            except _MALFORMED:
                if not last:  # else it was cut off, which close() reports
                    self._fail(Fault(f"The stream held an event that is not valid {self._api}: {data.strip()}"))
            self.done |= self.reply.ended

    def _read_events(self, data: str) -> None:
        """Some servers leave out the blank line between two events."""
        while data and not self.reply.ended:
            if data.startswith("[DONE]"):
                self.reply.ended = True
            else:
                event, end = _parse_json(data)
                self._reader.event(event)
                data = data[end:].lstrip()

    def _read_body(self, text: str) -> None:
        body = _json_or_text(text)
        if self._status != 200:
            self.reply.fault = read_fault(body, self._status)
            return
        try:
            self._reader.whole(body[0] if isinstance(body, list) else body)
        except _MALFORMED:
            self.reply.ended = False
        if text and not (self.reply.ended or self.reply.fault):
            cut_off = isinstance(body, str) and text.startswith("{")
            message = f"The reply is not valid {self._api}; check the base URL and api. It begins: {text}"
            self.reply.fault = None if cut_off else Fault(message, Cause.UNREADABLE)

    def _fail(self, fault: Fault) -> None:
        self.reply.fault = self.reply.fault or fault
        self.done = True


def _json_or_text(text: str) -> Any:
    try:
        return _parse_json(text.strip())[0]
    except _MALFORMED:
        return text.strip()
