"""What each importer makes of a record: a logged call, in our terms."""

from enum import StrEnum

from msgspec import Struct

from reasonlab.runs.price import Price
from reasonlab.wire.logged import LoggedRequest


class Gap(StrEnum):
    """Why a call cannot be replayed. The values are those of the column `unreplayable`."""

    NO_MESSAGES = "messages not logged"
    NO_BATCH_INPUT = "batch input file not given"
    REDACTED = "redacted"
    SHORTENED = "shortened"
    NO_TOOLS = "tool definitions not logged"
    NO_SCHEMA = "schema not logged"
    NO_MEDIA = "image or file not logged"
    STORED_STATE = "history or prompt kept by the provider"
    REMOTE_TOOLS = "would use an MCP server or data source"
    HELD_KEY = "held a key"
    UNREADABLE = "messages in an unknown form"


class Settings(Struct, frozen=True, gc=False):
    """All of a request but its messages. Calls that are alike in this share one."""

    api: str
    options: str  # as JSON, with nothing that says where or as whom it was sent
    tools: str
    effort: str | None  # None if it is not known
    effort_sent: str | None
    thinking_budget: int | None
    gap: Gap | None


class Call(Struct, gc=False):
    """Small and flat, since a million of them are held at once."""

    source: str  # what logged it. Two sources may each have a record of one call
    id: str | None = None  # the reply's, or else the record's
    file: int = 0
    line: int = 0
    link: str | None = None  # the id that its request and its reply share, where they were logged apart
    is_doubtful: bool = False  # with no other half, it may as well be a row of a data set
    route: str | None = None
    provider: str | None = None  # in the log's words
    host_provider: str | None = None  # the provider of ours that has the logged address
    requested_model: str | None = None
    served_model: str | None = None
    proxy_model: str | None = None  # its name at a LiteLLM proxy
    api: str | None = None
    started: float | None = None
    latency_s: float | None = None
    first_token_s: float | None = None

    settings: Settings | None = None
    prompt: str | None = None
    request: LoggedRequest | None = None
    gap: Gap | None = Gap.NO_MESSAGES
    uses_tools: bool = False  # in its history or its reply
    uses_schema: bool = False
    is_bare_text: bool = False  # the log has a text in place of messages, which may be only a part of them

    status: str = "ok"
    error: str | None = None
    answer: str = ""
    reasoning: str = ""
    reasoning_kind: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    tokens_source: str | None = None
    cost_usd: float | None = None
    price: Price | None = None  # the log's own
    tier: str | None = None
    region: str | None = None
    cache_hit: bool = False  # a gateway's cache answered it

    def withhold(self, gap: Gap) -> None:
        self.request, self.gap = None, gap

    def fill_request(self, other: "Call") -> None:
        """Take the request from another record of the call if it has more of it, and likewise the effort."""
        if other.wholeness() > self.wholeness():
            self.prompt, self.request, self.gap = other.prompt, other.request, other.gap
            self.is_bare_text = other.is_bare_text
        if other.settings and not (self.settings and self.settings.effort):
            self.settings = other.settings
        self.uses_tools |= other.uses_tools
        self.uses_schema |= other.uses_schema or other.gap is Gap.NO_SCHEMA

    def wholeness(self) -> tuple[bool, ...]:
        if self.request is None or self.is_bare_text:
            return False, self.gap not in (None, Gap.NO_MESSAGES), self.prompt is not None
        return True, self.request.tools != "[]", self.request.has_schema


class Span(Struct, frozen=True, gc=False):
    """A step of a trace. It may be a call, or the step of the application that made one."""

    parent: str | None
    name: str | None = None
    route: str | None = None  # by the user's rule
    call: Call | None = None
    is_tool: bool = False


class Event(Struct, frozen=True, gc=False):
    """A log record with a message of a call, or its reply."""

    time: float
    fields: str  # as JSON, so that a system prompt that repeats can be shared
    occurrence: int  # among those that are alike
