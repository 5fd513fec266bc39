"""Read the Messages format, streamed or whole."""

from reasonlab.wire.fault import read_fault
from reasonlab.wire.reply import Event, Reply, count
from reasonlab.wire.usage import latest, read_cost

_FINISHES = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}


class MessagesReader:
    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._fresh_input: int | None = None

    def event(self, event: Event) -> None:
        reply, kind = self.reply, event.get("type")
        if kind == "content_block_delta":
            self._read_block(event["delta"])
        elif kind == "content_block_start":
            self._start_block(event["content_block"])
        elif kind == "message_start":
            reply.served_model = event["message"].get("model")
            # Its output count is a placeholder, which must not pass for the count of a stream that breaks off.
            self._read_usage((event["message"].get("usage") or {}) | {"output_tokens": None})
        elif kind == "message_delta":
            self._read_stop(event.get("delta") or {})
            self._read_usage(event.get("usage") or {})
        elif kind == "message_stop":
            reply.ended = True
        elif kind == "error" or event.get("error"):
            reply.fault = read_fault(event)

    def whole(self, body: Event) -> None:
        self.event(body)
        self.reply.ended = "content" in body
        self.reply.served_model = body.get("model")
        for block in body.get("content") or ():
            self._start_block(block)
        self._read_stop(body)
        self._read_usage(body.get("usage") or {})

    def _start_block(self, block: Event) -> None:
        if block.get("type") == "redacted_thinking":
            self.reply.hidden = True
        elif block.get("type") == "thinking":
            self.reply.add(self.reply.thoughts, "\n\n")
        self._read_block(block)

    def _read_block(self, block: Event) -> None:
        reply = self.reply
        if thinking := block.get("thinking"):
            reply.add(reply.thoughts, thinking)
        elif text := block.get("text"):
            reply.add(reply.content, text)
        elif block.get("signature") and not any(map(str.strip, reply.thoughts.pieces)):
            reply.hidden = True

    def _read_stop(self, fields: Event) -> None:
        if reason := fields.get("stop_reason"):
            self.reply.finish = _FINISHES.get(reason, "stop")
        if reason == "refusal":
            details = fields.get("stop_details") or {}
            self.reply.refusal = str(details.get("explanation") or details.get("category") or "")

    def _read_usage(self, fields: Event) -> None:
        usage = self.reply.usage
        inputs = [fields.get(f"{kind}input_tokens") for kind in ("", "cache_read_", "cache_creation_")]
        if any(inputs):  # else they are placeholders: no real call has an empty prompt
            known = (self._fresh_input, usage.cached, usage.cache_written)
            self._fresh_input, usage.cached, usage.cache_written = map(latest, inputs, known)
        if fields.get("output_tokens") or self._fresh_input is not None:
            usage.output = latest(fields.get("output_tokens"), usage.output)
        thinking = count((fields.get("output_tokens_details") or {}).get("thinking_tokens"))
        usage.reasoning = latest(thinking, usage.reasoning)
        if self._fresh_input is not None:
            usage.input = self._fresh_input + (usage.cached or 0) + (usage.cache_written or 0)
        read_cost(usage, fields)
