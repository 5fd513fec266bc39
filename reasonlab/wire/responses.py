"""The Responses format: write a request, read one back, and read a reply, streamed or whole."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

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
from reasonlab.wire.reply import Reply, ReplyReader, text_in, tool_call
from reasonlab.wire.usage import read_cost, read_tier, read_usage

PATH = "responses"
PART_TYPES = ("input_text", "output_text", "input_image", "input_file")

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def write(request: Request, dialect: Dialect, model: str) -> Json:
    fields: Json = {"input": [item for message in request.messages for item in _write_message(message)]}
    if request.tools:
        fields["tools"] = [tool.built_in or _write_tool(tool) for tool in request.tools]
    if request.forced_tool:
        fields["tool_choice"] = {"type": "function", "name": request.forced_tool}
    elif request.tool_choice:
        fields["tool_choice"] = request.tool_choice
    return dialect.body_with(fields | parts.write_schema(request.schema, dialect), request, model)


def read(body: Json) -> Request:
    rest = dict(body)
    items = rest.pop("input")
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    if instructions := rest.pop("instructions", None):
        items = [{"role": "system", "content": instructions}, *items]
    messages, continuation = parts.joined(message for item in items for message in read_turn(item))
    rest["text"] = dict(rest.get("text") or {})
    return parts.read_request(messages, continuation, rest["text"].pop("format", None), rest)


def read_turn(item: Json) -> list[Message]:
    kind = item.get("type") or "message"
    part: Part
    if kind == "message":
        return [parts.read_message(item.get("role", "assistant"), parts.read_content(item.get("content"), _read_part))]
    if kind == "function_call_output":
        return [Message("tool", (ToolResult(item["call_id"], tuple(parts.read_content(item["output"], _read_part))),))]
    if kind == "function_call":
        seal = Seal("responses", {"id": item["id"]}) if item.get("id") else None
        part = ToolCall(item["call_id"], item["name"], parts.as_text(item.get("arguments")) or "{}", seal)
    elif kind == "reasoning":
        fields = {name: value for name, value in item.items() if value is not None}
        part = Reasoning(text_in(item), Seal("responses", fields) if item.get("encrypted_content") else None)
    else:
        part = Other(item, "responses", is_item=True)
    return [Message("assistant", (part,))]


def has_calls(reply: Json) -> bool:
    """Whether a whole reply calls tools."""
    return any(item.get("type") == "function_call" for item in reply.get("output") or ())


def _write_message(message: Message) -> Iterator[Json]:
    if message.verbatim:
        yield from message.verbatim
        return
    write_part = partial(_write_part, text_type="output_text" if message.role == "assistant" else "input_text")
    for are_items, some in groupby(message.parts, _is_item):
        if are_items:
            yield from map(_write_item, some)
        else:
            yield {"role": message.role, "content": parts.write_content(list(some), write_part)}


def _is_item(part: Part) -> bool:
    return isinstance(part, Reasoning | ToolCall | ToolResult) or (isinstance(part, Other) and part.is_item)


def _write_item(part: Part) -> Json:
    if isinstance(part, ToolResult):
        output = parts.write_content(part.parts, partial(_write_part, text_type="input_text"))
        return {"type": "function_call_output", "call_id": part.call_id, "output": output}
    if isinstance(part, ToolCall):
        call = {"call_id": part.id, "name": part.name, "arguments": parts.sendable_arguments(part)}
        return {"type": "function_call", **call, **(part.seal.fields if part.seal else {})}
    if isinstance(part, Reasoning):
        plain = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": part.text}]}
        return part.seal.fields if part.seal else plain
    assert isinstance(part, Other)
    return part.fields


def _write_part(part: Text | Image | File, text_type: str) -> Json:
    if isinstance(part, Text):
        return {"type": text_type, "text": part.text}
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": parts.url_of(part), "detail": part.detail or "auto"}
    if part.url:
        return {"type": "input_file", "file_url": part.url}
    return {"type": "input_file", "filename": part.name or "document.pdf", "file_data": parts.url_of(part)}


def _read_part(part: Json) -> Part | None:
    if part.get("type") not in ("input_image", "input_file"):
        return None
    if part.get("image_url"):
        detail = None if part.get("detail") == "auto" else part.get("detail")
        return Image(**parts.source_at(part["image_url"]), detail=detail)
    if part.get("file_data"):
        return File(**parts.source_at(part["file_data"], "application/pdf"), name=part.get("filename"))
    return File(url=part["file_url"]) if part.get("file_url") else Other(part, "responses")


def _write_tool(tool: Tool) -> Json:
    """Strict is the default here, and would make every argument required."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", **function, "strict": tool.is_strict}


class Reader(ReplyReader):
    def __init__(self, reply: Reply, *, with_tools: bool) -> None:
        super().__init__(reply, with_tools=with_tools)
        self._summary_part: object = None
        self._has_raw_text = False
        self._said = reply.content  # where the text of the current message goes
        self._message_start = 0  # the pieces of the answer that came before it
        self._items: list[Json] = []

    def event(self, event: Json) -> None:
        reply, kind = self.reply, event.get("type")
        if kind == "response.output_text.delta":
            reply.add(self._said, event["delta"])
        elif kind == "response.reasoning_summary_text.delta":
            self._add_summary(event["delta"], part=(event.get("output_index"), event.get("summary_index")))
        elif kind in ("response.reasoning_text.delta", "response.reasoning.delta"):
            self._add_raw(event["delta"])
        elif kind == "response.refusal.delta":
            reply.refusal += event["delta"]
        elif kind == "response.function_call_arguments.delta":
            self.count_arguments(event.get("delta") or "")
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

    def whole(self, body: Json) -> None:
        reply = self.reply
        reply.ended = "output" in body or "status" in body
        reply.served_model = body.get("model") or reply.served_model
        self._read_output(output := body.get("output") or self._items)
        # The copy of an item in `output_item.done` is the one to send back, unless some item was not streamed.
        if self.with_tools and not set(map(_identity, self._items)) >= set(map(_identity, output)):
            self._items = output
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

    def turn(self) -> tuple[list[ToolCall], list[Json]]:
        items = [{name: value for name, value in item.items() if value is not None} for item in self._items]
        calls = []
        for item in items:
            if item.get("type") == "function_call":
                call = tool_call(item.get("call_id"), item.get("name"), parts.as_text(item.get("arguments")))
                calls.append(call)
                item |= {"call_id": call.id, "arguments": parts.sendable_arguments(call)}
        return calls, items

    def _end_item(self, item: Json) -> None:
        self._items.append(item)
        if _is_commentary(item) and self._said is self.reply.content:  # its phase was not known when it began
            self.reply.add(self.reply.commentary, self.reply.content.take_from(self._message_start))

    def _read_output(self, items: list[Json]) -> None:
        """The finished response repeats what was streamed, so it only fills what is still missing."""
        reply = self.reply
        needs_thoughts, needs_answer = not reply.thoughts.pieces, not (reply.content.pieces or reply.refusal)
        needs_commentary = not reply.commentary.pieces
        for number, item in enumerate(items):
            content = item.get("content") or []
            said = [{"text": content}] if isinstance(content, str) else content
            if item.get("type") == "reasoning" and needs_thoughts:
                self._add_raw(text_in(said))
                for index, summary in enumerate(item.get("summary") or []):
                    self._add_summary(text_in(summary), part=(number, index))
                reply.hidden |= not reply.thoughts.pieces and bool(item.get("encrypted_content"))
            elif _is_commentary(item):
                if needs_commentary:
                    reply.add(reply.commentary, text_in(said))
            elif item.get("type") == "message" and needs_answer:
                for part in said:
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


def _is_commentary(item: Json) -> bool:
    return item.get("phase") == "commentary"


def _identity(item: Json) -> tuple[object, object]:
    return item.get("type"), item.get("call_id")
