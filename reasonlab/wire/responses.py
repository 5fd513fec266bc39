"""Read the Responses format, streamed or whole."""

from reasonlab.wire.fault import Fault, read_fault
from reasonlab.wire.reply import Event, Reply
from reasonlab.wire.usage import read_cost, read_usage

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReader:
    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._summary_part: object = None
        self._has_raw_text = False

    def event(self, event: Event) -> None:
        reply, kind = self.reply, event.get("type")
        if kind == "response.output_text.delta":
            reply.add(reply.content, event["delta"])
        elif kind == "response.reasoning_summary_text.delta":
            self._add_summary(event["delta"], part=(event.get("output_index"), event.get("summary_index")))
        elif kind in ("response.reasoning_text.delta", "response.reasoning.delta"):
            self._add_raw(event["delta"])
        elif kind == "response.refusal.delta":
            reply.refusal += event["delta"]
        elif kind in _LAST_EVENTS:
            self.whole({"status": kind.removeprefix("response.")} | event["response"])
        elif kind == "error" or event.get("error"):
            reply.fault = read_fault(event)
        elif "response" in event:
            reply.served_model = event["response"].get("model")

    def whole(self, body: Event) -> None:
        reply = self.reply
        reply.ended = "output" in body or "status" in body
        reply.served_model = body.get("model") or reply.served_model
        self._read_output(body.get("output") or [])
        read_usage(reply.usage, body.get("usage") or {})
        read_cost(reply.usage, body)
        status = body.get("status") or "completed"
        if body.get("error"):
            reply.fault = read_fault(body)
        elif status == "incomplete":
            reason = (body.get("incomplete_details") or {}).get("reason")
            reply.finish = "refusal" if reason == "content_filter" else "length"
        elif status != "completed":
            reply.fault = reply.fault or Fault(f"The response ended as {status!r}.")
        elif reply.ended:
            reply.finish = "stop"

    def _read_output(self, items: list[Event]) -> None:
        """The finished response repeats what was streamed, so it only fills what is still missing."""
        reply = self.reply
        needs_thoughts, needs_answer = not reply.thoughts.pieces, not (reply.content.pieces or reply.refusal)
        for number, item in enumerate(items):
            parts = item.get("content") or []
            if item.get("type") == "reasoning" and needs_thoughts:
                for part in parts:
                    self._add_raw(part.get("text") or "")
                for index, summary in enumerate(item.get("summary") or []):
                    self._add_summary(summary if isinstance(summary, str) else summary["text"], part=(number, index))
                reply.hidden |= not reply.thoughts.pieces and bool(item.get("encrypted_content"))
            elif item.get("type") == "message" and needs_answer:
                for part in parts:
                    reply.add(reply.content, part.get("text") or "")
                    reply.refusal += part.get("refusal") or ""

    def _add_raw(self, text: str) -> None:
        reply = self.reply
        if text and reply.summarised:
            reply.thoughts.pieces.clear()
            reply.thoughts.times.clear()
            reply.summarised = False
        if text:
            self._has_raw_text = True
            reply.add(reply.thoughts, text)

    def _add_summary(self, text: str, part: object) -> None:
        reply = self.reply
        if text and not self._has_raw_text:
            reply.add(reply.thoughts, text if part == self._summary_part else f"\n\n{text}")
            self._summary_part = part
            reply.summarised = True
