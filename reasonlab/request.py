"""What is asked of a model, in words that belong to no provider."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import msgspec
from msgspec import Struct

Json = dict[str, Any]


@dataclass(frozen=True)
class Media:
    """The bytes of an image or a file."""

    media_type: str
    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


class Value(Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of its JSON, so a new field changes no stored key.

    msgspec knows a default by its identity, so each must be None, False or empty.
    """


class Seal(Value, frozen=True):
    """The fields with which a provider signed its reasoning or a call. Only the same format can take them back."""

    api: str
    fields: Json


class Content(Value, frozen=True, tag=True, kw_only=True):
    extra: Json = msgspec.field(default_factory=dict)  # such as cache_control


class Text(Content, frozen=True):
    text: str


class Attachment(Content, frozen=True):
    """It has either its bytes or a URL."""

    media: Media | None = None
    url: str | None = None


class Image(Attachment, frozen=True):
    detail: str | None = None


class File(Attachment, frozen=True):
    name: str | None = None


class Other(Content, frozen=True):
    """What we have no type for, such as audio or a provider's own tool. It is sent as it was written."""

    fields: Json
    api: str | None = None  # the one format that has it, if that is known
    is_item: bool = False  # it stands beside the messages, and not inside one


class Reasoning(Content, frozen=True):
    text: str
    seal: Seal | None = None


class ToolCall(Content, frozen=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be valid JSON
    seal: Seal | None = None


class ToolResult(Content, frozen=True):
    call_id: str
    parts: tuple[Text | Image | File | Other, ...]
    is_error: bool = False


Part = Text | Image | File | Other | Reasoning | ToolCall | ToolResult


class Message(Value, frozen=True, dict=True):
    role: str  # system, user, assistant or tool
    parts: tuple[Part, ...]
    extra: Json = msgspec.field(default_factory=dict)  # Chat Completions' other fields, such as name
    # A turn of the run under way goes back exactly as it came, since providers refuse one that was changed.
    verbatim: tuple[Json, ...] = ()

    @classmethod
    def of(cls, role: str, text: str) -> Self:
        return cls(role, (Text(text),))

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def reasoning(self) -> str:
        """Where several parts hold it, they repeat each other."""
        return next((part.text for part in self.parts if isinstance(part, Reasoning) and part.text), "")

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    def contents(self) -> Iterator[Part]:
        """Its parts, and those inside its tool results."""
        for part in self.parts:
            yield part
            if isinstance(part, ToolResult):
                yield from part.parts

    def as_json(self) -> Json:
        """With a hash in place of the bytes of each attachment."""
        spelled: Json = msgspec.to_builtins(self, builtin_types=[bytes])
        for part, fields in zip(self.contents(), spelled_contents(spelled), strict=True):
            if isinstance(part, Attachment) and part.media:
                fields["media"]["data"] = part.media.sha256
        return spelled

    @cached_property
    def digest(self) -> str:
        return digest(self.as_json())


class Tool(Value, frozen=True):
    """A function that the model may call."""

    name: str
    description: str
    parameters: Json
    is_strict: bool = False
    extra: Json = msgspec.field(default_factory=dict)
    built_in: Json | None = None  # the whole declaration of a provider's own tool, such as a web search


class Schema(Value, frozen=True):
    """What the answer must fit."""

    json_schema: Json | None  # None for any JSON object
    name: str | None = None
    is_strict: bool | None = None  # None to be strict wherever the schema allows it


class Continuation(Value, frozen=True):
    """The start of the model's own reasoning, for it to go on from."""

    thought: str
    is_closed: bool = False  # the model must answer now
    opening: str | None = None  # the tag that it was written with


class Request(Value, frozen=True):
    """One request for an answer. A run, a tool step, a solver's `ask`, a judge and a probe each build one."""

    messages: tuple[Message, ...]
    effort: str = "auto"
    thinking_budget: int | None = None
    tools: tuple[Tool, ...] = ()
    tool_choice: str | None = None  # auto, none or required
    forced_tool: str | None = None
    schema: Schema | None = None
    continuation: Continuation | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    stream: bool = False
    extra_body: Json = msgspec.field(default_factory=dict)

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)

    def with_system(self, *instructions: str | None) -> Self:
        """With these texts as one system message, ahead of any that it has."""
        given = tuple(filter(None, instructions))
        return self.replace(messages=(_system_message(given), *self.messages)) if given else self

    def contents(self) -> Iterator[Part]:
        return (part for message in self.messages for part in message.contents())

    def attachments(self) -> list[Image | File]:
        return [part for part in self.contents() if isinstance(part, Image | File)]

    def as_json(self) -> Json:
        """With a hash in place of each message, so that a long conversation is neither hashed nor stored twice."""
        spelled: Json = msgspec.to_builtins(self.replace(messages=()))
        return spelled | {"effort": self.effort, "messages": [message.digest for message in self.messages]}


@lru_cache(maxsize=256)
def _system_message(instructions: tuple[str, ...]) -> Message:
    """Shared, so that a long system prompt is held and hashed once."""
    return Message.of("system", "\n\n".join(instructions))


def spelled_contents(message: Json) -> Iterator[Json]:
    """`Message.contents`, of a message as JSON."""
    for part in message["parts"]:
        yield part
        yield from part.get("parts", ())


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
