"""OpenTelemetry's spans and log records in OTLP JSON, as the Collector, Tempo and the SDKs write them."""

from base64 import b64decode
from collections import Counter
from contextlib import suppress
from sys import intern
from typing import Any

from reasonlab.request import Json
from reasonlab.traffic import replies
from reasonlab.traffic.attributes import read_attributes, read_events
from reasonlab.traffic.call import Call, Event, Span
from reasonlab.traffic.log import Log
from reasonlab.traffic.secrets import CUT_MARK
from reasonlab.traffic.values import MALFORMED, between, encoded, first, list_in, name_in, object_in, time_in

_RESOURCES = ("resourceSpans", "batches", "resource_spans")
_LOGS = ("resourceLogs", "resource_logs")
_GROUPS = (*_RESOURCES, *_LOGS)
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans", "scope_spans")
_OPERATIONS = ("gen_ai.operation.name", "llm.request.type")
_CHATS = (
    *("chat", "completion", "text_completion", "generate_content", "responses", "response", "acompletion"),
    *("chat.completions", "chat.streaming_completions"),  # Semantic Kernel's
)
_TEMPOS_LIMIT = 2048  # bytes, at which it cuts an attribute by default
_OTHER_CALLS = ("embeddings", "embedding", "rerank", "EMBEDDING")
_ERRORS = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_SIGNS = ("gen_ai.request.model", "gen_ai.response.model", "gen_ai.prompt.0.role", "gen_ai.input.messages")
_FIRST_TOKEN_EVENTS = ("First Token Stream Event", "llm.content.completion.chunk", "ai.stream.firstChunk")


def is_document(record: Json) -> bool:
    if isinstance(record.get("trace"), dict):  # as Tempo's second API wraps it
        record = record["trace"]
    return not record.keys().isdisjoint(_GROUPS) and isinstance(first(record, *_GROUPS), list)


def read_document(record: Json, log: Log) -> None:
    is_tempos = "batches" in record or "trace" in record
    for group in first(object_in(record.get("trace")) or record, *_RESOURCES) or ():
        resource = _flat(object_in(group.get("resource")).get("attributes"))
        for scope in first(group, *_SCOPES) or ():
            source = str(object_in(first(scope, "scope", "instrumentationLibrary")).get("name"))
            for span in scope.get("spans") or ():
                if is_tempos:
                    log.read_or_skip(_mark_cuts, span)
                log.read_or_skip(_read_span, span, resource, source)
    if groups := first(record, *_LOGS):
        _keep_events(groups, log)


def add_events(log: Log) -> None:
    """The official instrumentations send a call's content as log records, which may be in any of the files."""
    for (trace, span_id), kept in log.events.items():
        if (span := log.traces.get(trace, {}).get(span_id)) and span.call:
            in_order = sorted(kept, key=lambda event: event.time)
            with suppress(*MALFORMED):  # the call then stays without its content
                read_events(span.call, [object_in(event.fields) for event in in_order], log)


def _keep_events(groups: list[Json], log: Log) -> None:
    """A record that is exported twice is kept once. Within one document, a conversation may repeat a message."""
    seen: Counter[tuple[str, float, str]] = Counter()
    scopes = (scope for group in groups for scope in first(group, "scopeLogs", "scope_logs") or ())
    for record in (each for scope in scopes for each in first(scope, "logRecords", "log_records") or ()):
        attributes = _flat(record.get("attributes"))
        name = str(first(record, "eventName", "event_name") or attributes.get("event.name"))
        if name.startswith("gen_ai."):
            trace, span = _id(first(record, "traceId", "trace_id")), _id(first(record, "spanId", "span_id"))
            time = time_in(first(record, "observedTimeUnixNano", "observed_time_unix_nano")) or 0
            fields = intern(encoded(attributes | object_in(_value(record.get("body"))) | {"name": name}))
            seen[span, time, fields] += 1
            log.events.setdefault((trace, span), {})[Event(time, fields, seen[span, time, fields])] = None


def _mark_cuts(span: Json, _: Log) -> None:
    """Tempo leaves no sign of a cut but the length. Each byte of a character that it split has become U+FFFD."""
    for holder in (span, *(span.get("events") or ())):
        attributes = holder["attributes"] = _flat(holder.get("attributes"))
        for name, value in attributes.items():
            if isinstance(value, str) and len(value.replace("\ufffd", "?").encode()) == _TEMPOS_LIMIT:
                attributes[name] += CUT_MARK


def _read_span(span: Json, resource: Json, source: str, log: Log) -> None:
    attributes = span["attributes"] = _flat(span.get("attributes"))
    span["resource"] = resource
    kind = first(attributes, "openinference.span.kind", *_OPERATIONS)
    call = None
    if _is_call(attributes, kind):
        call = log.new_call(intern(source))
        _read_call(call, span, log)
    elif kind in _OTHER_CALLS:
        log.other_calls += 1
    trace = _id(first(span, "traceId", "trace_id"))
    own, parent = _id(first(span, "spanId", "span_id")), _id(first(span, "parentSpanId", "parent_span_id"))
    route = log.route_of(span, first(attributes, "gen_ai.agent.name", "ai.telemetry.functionId"))
    if log.rule is None and call:
        log.services[trace] = _service(resource)
    elif isinstance(log.rule, str) and route is None:  # an attribute may be named without `attributes.`
        route = log.route_of(resource | attributes)
    name = name_in(span.get("name"))
    is_tool = kind in ("execute_tool", "TOOL") or attributes.get("ai.operationId") == "ai.toolCall"
    log.add_span(trace, own, Span(parent or None, name and intern(name), route, call, is_tool))


def _is_call(attributes: Json, kind: Any) -> bool:
    """An agent's span may name a model, and repeat the usage of its calls."""
    if "openinference.span.kind" in attributes:
        return str(kind).upper() == "LLM"
    if operation := attributes.get("ai.operationId"):
        return str(operation).endswith((".doGenerate", ".doStream"))
    if attributes.get("traceloop.span.kind") in ("workflow", "task", "agent", "tool"):
        return False
    return kind in _CHATS if kind not in (None, "unknown") else any(name in attributes for name in _SIGNS)


def _read_call(call: Call, span: Json, log: Log) -> None:
    attributes = span["attributes"]
    events = [
        _flat(event.get("attributes")) | {"name": str(event.get("name")), "time": event.get("timeUnixNano")}
        for event in span.get("events") or ()
    ]
    events += [event | {"name": str(event.get("event.name"))} for event in list_in(attributes.get("events"))]
    read_attributes(call, attributes, events, span, log)
    call.started = time_in(first(span, "startTimeUnixNano", "start_time_unix_nano"))
    call.latency_s = between(call.started, time_in(first(span, "endTimeUnixNano", "end_time_unix_nano")))
    if arrivals := [event for event in events if event["name"] in _FIRST_TOKEN_EVENTS]:
        call.first_token_s = between(call.started, time_in(arrivals[0]["time"]))
    status = object_in(span.get("status"))
    exceptions = [first(event, "exception.message", "exception.type") for event in events]
    exception = next(filter(None, exceptions), None) if call.output_tokens is None else None  # else it was retried
    if status.get("code") in _ERRORS or "error.type" in attributes or exception:
        replies.fail(call, status.get("message") or exception or attributes.get("error.type"), span)


def _flat(attributes: Any) -> Json:
    if not isinstance(attributes, list):
        return object_in(attributes)
    flat = {}
    for each in attributes:
        value = each.get("value")
        is_text = type(value) is dict and "stringValue" in value  # tested here, since this runs for every attribute
        flat[each["key"]] = value["stringValue"] if is_text else _value(value)
    return flat


def _value(wrapped: Any) -> Any:
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind in ("arrayValue", "array_value"):
            return [_value(each) for each in value.get("values") or ()]
        if kind in ("kvlistValue", "kvlist_value"):
            return _flat(value.get("values"))
        return int(value) if kind in ("intValue", "int_value") else value
    return None


def _id(value: Any) -> str:
    """In hex. Protobuf's own JSON has ids in base64, where their length shows as padding."""
    text = str(value or "")
    return b64decode(text).hex() if text.endswith("=") else text.lower()


def _service(resource: Json) -> str | None:
    name = name_in(resource.get("service.name"))
    return intern(name) if name and not name.startswith("unknown_service") else None
