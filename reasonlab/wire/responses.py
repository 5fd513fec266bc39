"""Read the Responses format, streamed or whole."""

from reasonlab.wire.fault import Fault, read_fault
from reasonlab.wire.reply import Event, Reply, text_in
from reasonlab.wire.usage import read_cost, read_tier, read_usage

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReader:
    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._summary_part: object = None
        self._has_raw_text = False
        self._said = reply.content  # where the text of the current message goes
        self._message_start = 0  # the pieces of the answer that came before it
        self._items: list[Event] = []

    def event(self, event: Event) -> None:
        reply, kind = self.reply, event.get("type")
        if kind == "response.output_text.delta":
            reply.add(self._said, event["delta"])
        elif kind == "response.reasoning_summary_text.delta":
            self._add_summary(event["delta"], part=(event.get("output_index"), event.get("summary_index")))
        elif kind in ("response.reasoning_text.delta", "response.reasoning.delta"):
            self._add_raw(event["delta"])
        elif kind == "response.refusal.delta":
            reply.refusal += event["delta"]
        elif kind == "response.output_item.added":
            self._said = reply.commentary if _is_commentary(event.get("item") or {}) else reply.content
            self._message_start = len(reply.content.pieces)
        elif kind == "response.output_item.done":
            self._end_item(event.get("item") or {})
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
        self._read_output(body.get("output") or self._items)
        # mistral.rs puts the thought where others repeat the request's settings.
        if isinstance(body.get("reasoning"), str) and not reply.thoughts.pieces:
            self._add_raw(body["reasoning"])
        read_tier(reply.usage, body)
        read_usage(reply.usage, body.get("usage") or {})
        read_cost(reply.usage, body)
        status = body.get("status") or "completed"
        if body.get("error"):
            reply.fault = read_fault(body)
        elif status == "incomplete":
            reason = (body.get("incomplete_details") or {}).get("reason")
            reply.finish = "refusal" if reason == "content_filter" else "length"
        elif status not in ("completed", "complete"):
            reply.fault = reply.fault or Fault(f"The response ended as {status!r}.")
        elif reply.ended:
            reply.finish = "stop"

    def _end_item(self, item: Event) -> None:
        self._items.append(item)
        if _is_commentary(item) and self._said is self.reply.content:  # its phase was not known when it began
            self.reply.add(self.reply.commentary, self.reply.content.take_from(self._message_start))

    def _read_output(self, items: list[Event]) -> None:
        """The finished response repeats what was streamed, so it only fills what is still missing."""
        reply = self.reply
        needs_thoughts, needs_answer = not reply.thoughts.pieces, not (reply.content.pieces or reply.refusal)
        needs_commentary = not reply.commentary.pieces
        for number, item in enumerate(items):
            content = item.get("content") or []
            parts = [{"text": content}] if isinstance(content, str) else content
            if item.get("type") == "reasoning" and needs_thoughts:
                self._add_raw(text_in(parts))
                for index, summary in enumerate(item.get("summary") or []):
                    self._add_summary(text_in(summary), part=(number, index))
                reply.hidden |= not reply.thoughts.pieces and bool(item.get("encrypted_content"))
            elif _is_commentary(item):
                if needs_commentary:
                    reply.add(reply.commentary, text_in(parts))
            elif item.get("type") == "message" and needs_answer:
                for part in parts:
                    reply.add(reply.content, part.get("text") or "")
                    reply.refusal += part.get("refusal") or ""

    def _add_raw(self, text: str) -> None:
        reply = self.reply
        if text and reply.summarised:
            reply.thoughts.take_from(0)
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


def _is_commentary(item: Event) -> bool:
    return item.get("phase") == "commentary"
