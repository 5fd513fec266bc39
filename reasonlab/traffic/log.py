"""What has been read so far, from all the files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from sys import intern
from typing import Any

from reasonlab.catalog.secrets import is_secret_name
from reasonlab.errors import InputError
from reasonlab.request import Json
from reasonlab.traffic.call import Call, Event, Span
from reasonlab.traffic.requests import RequestReader
from reasonlab.traffic.values import MALFORMED, at_path

Route = str | Callable[[Json], Any] | None


class RouteError(Exception):
    """The user's function failed. It must not pass for a damaged record."""


@dataclass
class Log:
    rule: Route = None
    files: list[str] = field(default_factory=list)  # the last is being read
    line: int = 0
    requests: RequestReader = field(default_factory=RequestReader)
    calls: list[Call] = field(default_factory=list)
    traces: dict[str, dict[str, Span]] = field(default_factory=dict)  # by the ids of trace and span
    events: dict[tuple[str, str], dict[Event, None]] = field(default_factory=dict)  # likewise, as an ordered set
    services: dict[str, str | None] = field(default_factory=dict)  # by trace
    lone_requests: list[Call] = field(default_factory=list)  # whose replies may be in other records
    lone_replies: list[Call] = field(default_factory=list)
    calls_in_traces: int = 0
    damaged: list[tuple[int, int]] = field(default_factory=list)  # by file and line
    other_files: list[str] = field(default_factory=list)
    unrecognised: int = 0
    fields: list[str] = field(default_factory=list)  # of a record in which the user's rule found no route
    other_calls: int = 0  # embeddings, images and the like
    repeats: int = 0  # records of a call that has another
    ambiguous: int = 0  # replies whose id is that of several requests
    missed: Exception | None = None  # why the user's function last found no route

    def __post_init__(self) -> None:
        if not (self.rule is None or isinstance(self.rule, str) or callable(self.rule)):
            raise InputError(f"route is a dotted path, such as 'metadata.feature', or a function, not {self.rule!r}.")
        if isinstance(self.rule, str) and is_secret_name(self.rule) and not self.rule.endswith("code"):
            raise InputError(f"route={self.rule!r} would put credentials in the table. Use a key's alias or a tag.")

    def new_call(self, source: str) -> Call:
        return Call(source, file=len(self.files) - 1, line=self.line)

    def add_span(self, trace_id: str, span_id: str, span: Span) -> None:
        """An export may have a span again, as it was later."""
        trace = self.traces.setdefault(trace_id, {})
        span_id = span_id or f"{len(self.files)}:{self.line}:{len(trace)}"
        if (earlier := trace.get(span_id)) and earlier.call:
            self.repeats += 1
            if not span.call or (span.call.output_tokens is None and earlier.call.output_tokens is not None):
                return
        elif span.call:
            self.calls_in_traces += 1
        trace[span_id] = span

    def every_record(self) -> list[Call]:
        """Of calls, before those of one call are merged."""
        in_traces = (span.call for trace in self.traces.values() for span in trace.values() if span.call)
        return [*self.calls, *in_traces, *self.lone_requests, *self.lone_replies]

    def read_or_skip(self, read: Callable[..., None], *record: Any) -> None:
        """A record whose fields are not what its kind has must not stop the rest."""
        try:
            read(*record, self)
        except MALFORMED:
            self.note_damage()

    def note_damage(self) -> None:
        place = (len(self.files) - 1, self.line)
        if self.damaged[-1:] != [place]:
            self.damaged.append(place)

    def route_of(self, record: Json, usual: Any = None) -> str | None:
        """By the user's rule if there is one, and otherwise `usual`."""
        if self.rule is None:
            found = usual
        elif isinstance(self.rule, str):
            found = at_path(record, self.rule)
        else:
            try:
                found = self.rule(record)
            except (LookupError, TypeError, AttributeError) as error:  # not every record has the field
                found, self.missed = None, error
            except Exception as error:
                raise RouteError from error
        if found is None and not self.fields:
            self.fields = list(record)
        return _as_route(found)


def _as_route(value: Any) -> str | None:
    if isinstance(value, (list, tuple)):
        value = ", ".join(filter(None, map(_as_route, value)))
    # An object, such as a record's metadata, may hold anything.
    if value is None or isinstance(value, dict):
        return None
    return intern(str(value).strip()) or None
