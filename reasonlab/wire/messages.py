"""Read the Messages format, streamed or whole."""

from reasonlab.wire.fault import read_fault
from reasonlab.wire.reply import Event, Reply, Usage, count, text_in
from reasonlab.wire.usage import hour_writes, latest, read_cost, read_tier, reasoning_count

_FINISHES = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_ASIDES = ("compaction", "advisor_message")
_SUMMED = ("input", "cached", "cache_written", "written_for_hour", "output", "aside")


class MessagesReader:
    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._fresh_input: int | None = None
        self._top_level = Usage()

    def event(self, event: Event) -> None:
        reply, kind = self.reply, event.get("type")
        if kind == "content_block_delta":
            self._read_block(event["delta"])
        elif kind == "content_block_start":
            self._start_block(event["content_block"])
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

    def whole(self, body: Event) -> None:
        self.event(body)
        self.reply.ended = "content" in body
        self._read_message(body)
        self._read_usage(body.get("usage") or {})

    def _read_message(self, message: Event) -> None:
        self.reply.served_model = message.get("model")
        for block in message.get("content") or ():
            self._start_block(block)
        self._read_stop(message)

    def _start_block(self, block: Event) -> None:
        if block.get("type") == "redacted_thinking":
            self.reply.hidden = True
        elif block.get("type") == "thinking":
            self.reply.add(self.reply.thoughts, "\n\n")
        elif block.get("type") == "fallback":  # another model takes over
            self.reply.served_model = (block.get("to") or {}).get("model") or self.reply.served_model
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


def _billed_passes(entries: list[Event], top_level: Usage) -> tuple[Usage, ...]:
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


def _iteration(entry: Event) -> Usage:
    fresh, cached, written = (count(entry.get(name)) or 0 for name in _INPUTS)
    output = count(entry.get("output_tokens")) or 0
    usage = Usage(fresh + cached + written, cached, written, output, written_for_hour=hour_writes(entry))
    if entry.get("type") in _ASIDES:
        usage.aside, usage.model = output, text_in(entry.get("model")) or None
    return usage
