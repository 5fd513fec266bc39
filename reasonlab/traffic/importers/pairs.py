"""A request and its response, side by side or apart, in any of the three formats. Only their bodies have a standard."""

from sys import intern
from typing import Any

from reasonlab.request import Json
from reasonlab.traffic import replies
from reasonlab.traffic.call import Call
from reasonlab.traffic.log import Log
from reasonlab.traffic.models import provider_at
from reasonlab.traffic.values import between, count_in, first, name_in, number_in, object_in, parsed, time_in

_ROUTES = ("route", "feature", "use_case", "operation", "endpoint", "name", "tags")
_STARTS = ("timestamp", "started_at", "start_time", "startTime", "ts", "time", "created_at", "@timestamp")
_ENDS = ("ended_at", "end_time", "endTime")
_SECONDS = ("latency_s", "duration_s", "elapsed_s", "latency_seconds", "duration_seconds")
_MILLISECONDS = ("latency_ms", "duration_ms", "elapsed_ms", "latencyMs", "durationMs", "response_ms")
_COSTS = ("cost_usd", "cost")
_ADDRESSES = ("url", "base_url", "api_base")
_EXTRAS = frozenset({*_ENDS, *_SECONDS, *_MILLISECONDS, *_COSTS, *_ADDRESSES, "provider"})
_WRAPPERS = ("body", "json", "data", "body_raw")
_LINKS = ("request_id", "requestId", "call_id", "callId", "correlation_id", "correlationId", "custom_id", "id")
_OF_A_LOGGER = frozenset({*_LINKS, *_STARTS, *_ROUTES})


def is_pair(record: Json) -> bool:
    if _is_request(record.get("request")):
        return True
    request, reply = _bodies(record)
    if request is None:
        return "usage" in object_in(reply)
    # A row of tasks or of a data set may have a request's fields too.
    return reply is not None or (request is not record and bool({"request", "error"} & record.keys()))


def may_be_half(value: Any) -> bool:
    """Whether it has a request or an error, which is of a call only if the log has the rest."""
    if not isinstance(value, dict):
        return False
    request, reply = _bodies(value)
    return reply is not None or "model" in (request or ())


def read_half(record: Json, log: Log) -> None:
    read_pair(record, log, is_doubtful=True)


def read_pair(record: Json, log: Log, *, is_doubtful: bool = False) -> None:
    request, reply = record.get("request"), record.get("response")
    if not (_is_request(request) and replies.format_of(reply)):
        request, reply = _bodies(record)
    if _is_other_call(reply):
        log.other_calls += 1
        return
    call = log.new_call("pair")
    if request is record and not (is_doubtful and _OF_A_LOGGER.isdisjoint(record)):  # its other fields are the logger's
        own = {name: value for name, value in record.items() if not replies.format_of(parsed(value))}
        read_exchange(call, own, reply, record, log, is_as_sent=False)
    else:
        read_exchange(call, request, reply, record, log, is_as_sent=True)
    if reply is None:
        _read_failure(call, record)
    metadata = request.get("metadata") if request else None
    call.route = log.route_of(record, record.get("route") or _usual_route(record, metadata))
    call.started = time_in(first(record, *_STARTS)) or call.started
    if not _EXTRAS.isdisjoint(record) or request is not record.get("request"):
        _read_extras(call, record)
    if request is not None and call.status != "skipped":
        log.calls.append(call)
        return
    call.link, call.is_doubtful = _link(record) or call.id, is_doubtful
    (log.lone_replies if request is None else log.lone_requests).append(call)


def read_exchange(call: Call, request: Json | None, reply: Any, record: Json, log: Log, *, is_as_sent: bool) -> None:
    if api := replies.format_of(reply):
        call.api = api
        replies.read_body(call, api, reply, record)
        call.started = time_in(reply.get("created") or reply.get("created_at"))
    elif stream := replies.stream_in(reply):
        call.api = stream[0]
        replies.read_stream(call, *stream, record)
    elif reply is not None:
        replies.fail(call, reply, record)
    if api == "responses" and (level := object_in(reply.get("reasoning")).get("effort")):
        request = request or {}  # the reply names the level even where it was the default
        request = request | {"reasoning": {"effort": level} | object_in(request.get("reasoning"))}
    if request:
        call.api = call.api or format_of_request(request)
        call.requested_model = intern(model) if (model := name_in(request.get("model"))) else None
        if api is None and isinstance(request.get("provider"), dict):  # with no reply, only its routing shows it
            call.host_provider = "openrouter"
        log.requests.read(call, request, is_as_sent=is_as_sent)


def format_of_request(body: Json) -> str:
    if "messages" not in body:
        return "responses"
    is_claude = str(body.get("model")).startswith("claude") and "max_tokens" in body
    return "messages" if is_claude or "system" in body else "chat"


def _bodies(record: Json) -> tuple[Json | None, Any]:
    """The request and the reply, under whatever names, and whether or not they are wrapped or encoded."""
    if replies.format_of(record):
        return None, record
    request, reply, error = None, None, None
    for name, cell in record.items():
        value = parsed(cell)
        inner = parsed(first(value, *_WRAPPERS)) if isinstance(value, dict) else None
        for each in (value, inner):
            if request is None and _is_request(each):
                request = each
            elif reply is None and (replies.format_of(each) or replies.stream_in(each) or _is_other_call(each)):
                reply = each
            elif isinstance(each, dict) and each.get("error") and name != "metadata":
                error = each
    if request is None and _is_request(record):
        return record, reply
    return request, reply or error


def _is_request(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return isinstance(value.get("messages"), list) or ("model" in value and isinstance(value.get("input"), str | list))


def _is_other_call(reply: Any) -> bool:
    return isinstance(reply, dict) and reply.get("object") == "list" and "usage" in reply


def _link(record: Json) -> str | None:
    """The record's own `id` comes last, since a logger may give each line another."""
    link = first(object_in(record.get("metadata")) | record, *_LINKS)
    return None if link is None else str(link)


def _read_failure(call: Call, record: Json) -> None:
    """The record has no reply. It may say why."""
    code = count_in(first(record, "status_code", "status") or first(object_in(record.get("response")), "status_code"))
    error = first(record, "error", "exception")
    if error or (code and code >= 400):
        replies.fail(call, error or "", record, code or 200)
    else:
        call.status, call.error = "skipped", "The log has no reply."


def _usual_route(record: Json, sent_metadata: Any) -> Any:
    for fields in (object_in(record.get("metadata")), object_in(sent_metadata), record):
        if (found := first(fields, *_ROUTES)) and not str(found).startswith(("http", "/v1/")):
            return found
    return None


def _read_extras(call: Call, record: Json) -> None:
    """What a logger may add beside the bodies."""
    sent = object_in(record.get("request"))
    call.started = call.started or time_in(first(sent, *_STARTS))
    if (seconds := first(record, *_SECONDS)) is not None:
        call.latency_s = number_in(seconds)
    elif (milliseconds := number_in(first(record, *_MILLISECONDS))) is not None:
        call.latency_s = milliseconds / 1000
    elif end := first(record, *_ENDS):
        call.latency_s = between(call.started, time_in(end))
    if call.cost_usd is None:
        call.cost_usd = number_in(first(record, *_COSTS))
    if provider := name_in(record.get("provider")):
        call.provider = intern(provider)
    if address := first(record, *_ADDRESSES) or sent.get("url"):
        call.host_provider = provider_at(str(address)) or call.host_provider
