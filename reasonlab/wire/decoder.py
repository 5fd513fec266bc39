"""Bytes in, a Reply out: server-sent events or one JSON body, told apart by their content."""

import codecs
import json
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import msgspec

from reasonlab.wire.chat import ChatReader
from reasonlab.wire.fault import Cause, Fault, read_fault
from reasonlab.wire.messages import MessagesReader
from reasonlab.wire.reply import Event, Reply
from reasonlab.wire.responses import ResponsesReader
from reasonlab.wire.turns import TURN_READERS, TurnReader

# For a reply's text, and for one event or JSON body. The longest real replies are about half a million characters.
MAX_CHARACTERS = 16_000_000

_STREAM_STARTS = ("data:", "event:", "id:", "retry:", ":")
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError)
_parse_quickly = msgspec.json.Decoder().decode  # a third of the time of json, which counts once per token
_parse_json = json.JSONDecoder(strict=False).raw_decode


class Reader(Protocol):
    def event(self, event: Event) -> None: ...
    def whole(self, body: Event) -> None: ...


_READERS: dict[str, Callable[[Reply], Reader]] = {
    "chat": ChatReader,
    "responses": ResponsesReader,
    "messages": MessagesReader,
}


class _Both(NamedTuple):
    texts: Reader
    turn: Reader

    def event(self, event: Event) -> None:
        self.texts.event(event)
        self.turn.event(event)

    def whole(self, body: Event) -> None:
        self.texts.whole(body)
        self.turn.whole(body)


class Decoder:
    def __init__(self, api: str, status: int = 200, *, with_tools: bool = False) -> None:
        self.reply = Reply()
        self.done = False  # nothing more is worth reading
        self._api, self._status = api, status
        self._reader = _READERS[api](self.reply)
        self._turn = TURN_READERS[api](self.reply) if with_tools else None
        if self._turn:
            self._reader = _Both(self._reader, self._turn)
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
        if not (reply.fault or reply.ended or reply.finish):
            reply.fault = broken or Fault("The reply was cut off before its end.")
            reply.usage.output = reply.usage.cost = None  # a running count is not the bill
        elif not (reply.fault or reply.finish or reply.length or reply.hidden or reply.refusal or reply.usage.input):
            reply.fault = Fault(f"The reply held nothing in the {self._api} format; check the api.", Cause.UNREADABLE)
        if self._turn and not reply.fault:
            self._read_turn(self._turn)
        return reply

    def _read_turn(self, reader: TurnReader) -> None:
        try:
            turn = reader.turn()
        except _MALFORMED:
            self._fail(Fault(f"The reply's tool calls are not valid {self._api}."))
        else:
            self.reply.turn = turn if turn.calls else None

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
                try:
                    self._reader.event(_parse_quickly(data))
                except msgspec.DecodeError:
                    self._read_unusual(data.strip())
            except _MALFORMED:
                if not last:  # else it was cut off, which close() reports
                    self._fail(Fault(f"The stream held an event that is not valid {self._api}: {data.strip()}"))
            self.done |= self.reply.ended

    def _read_unusual(self, data: str) -> None:
        """No data, [DONE], half a surrogate pair, or several events with no blank line between them."""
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
