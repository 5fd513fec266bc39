"""LiteLLM's StandardLoggingPayload, and the rows of its proxy's spend logs."""

from functools import lru_cache
from sys import intern
from typing import Any

from reasonlab.request import Json
from reasonlab.runs.price import Price
from reasonlab.traffic import replies
from reasonlab.traffic.call import Call, Gap
from reasonlab.traffic.log import Log
from reasonlab.traffic.models import provider_at
from reasonlab.traffic.values import between, count_in, first, list_in, name_in, number_in, object_in, parsed, time_in

# A failed call may have no type.
_CALL_TYPES = {"completion": "chat", "responses": "responses", "anthropic_messages": "messages", "": None}
_RATES = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
_WRITE_RATES = ("cache_creation_input_token_cost", "cache_creation_input_token_cost_above_1hr")
_ADDED_TAGS = ("User-Agent:", "Credential:")


def is_payload(record: Json) -> bool:
    return "call_type" in record and "response_cost" in record


def is_spend_log(record: Json) -> bool:
    return "call_type" in record and "spend" in record and "request_id" in record


def read_payload(record: Json, log: Log) -> None:
    if (call := _read_call(record, log, "payload", record.get("id"), record["response_cost"])) is None:
        return
    options, messages = object_in(record.get("model_parameters")), record.get("messages")
    if isinstance(messages, str) and call.api != "responses":
        messages = parsed(messages)
    if isinstance(messages, list) and messages and object_in(messages[0]).get("role") == "system":
        options.pop("system", None)  # LiteLLM has put it among the messages
    # Its options are only those that LiteLLM knows of, and a cache hit has none.
    log.requests.read(call, options | {"messages": messages or None})
    if isinstance(messages, str) and call.api != "responses":
        call.withhold(Gap.SHORTENED)


def read_spend_log(record: Json, log: Log) -> None:
    if (call := _read_call(record, log, "spend log", record["request_id"], record["spend"])) is None:
        return
    body = object_in(record.get("proxy_server_request"))
    body = object_in(body.get("body")) or body
    if body:
        call.proxy_model = call.proxy_model or name_in(body.get("model"))
        # The proxy's configuration may add options, such as the effort, to those that the client sent.
        added = object_in(object_in(object_in(body.get("metadata")).get("hidden_params")).get("optional_params"))
        effort = (
            {} if _sets_effort(body) else {name: added[name] for name in added if _sets_effort({name: added[name]})}
        )
        log.requests.read(call, body | effort, is_complete=bool(added))
    elif messages := list_in(record.get("messages")):
        log.requests.read(call, {"messages": messages})


def _sets_effort(fields: Json) -> bool:
    return any("reasoning" in name or "thinking" in name or name == "extra_body" for name in fields if fields[name])


def _read_call(record: Json, log: Log, source: str, call_id: Any, cost: Any) -> Call | None:
    """All but the request. None for a call that is not a chat, such as an embedding."""
    kind = str(record["call_type"] or "")
    kind = kind if kind in _CALL_TYPES else kind.removeprefix("a")
    if kind not in _CALL_TYPES and not replies.format_of(parsed(record.get("response"))):
        log.other_calls += 1
        return None
    call, metadata = log.new_call(source), object_in(record.get("metadata"))
    call.id, call.api = name_in(call_id), _CALL_TYPES.get(kind)
    _read_model(call, record)
    _read_reply(call, record, metadata)
    call.cache_hit = str(record.get("cache_hit")).lower() in ("true", "t", "1", "1.0")
    # LiteLLM writes 0 for a model whose price it lacks.
    call.cost_usd = 0.0 if call.cache_hit else number_in(cost) or None
    listed = object_in(
        object_in(record.get("model_map_information") or metadata.get("model_map_information")).get("model_map_value")
    )
    call.price = _price(*map(number_in, map(listed.get, (*_RATES, *_WRITE_RATES))))
    call.started = time_in(record.get("startTime"))
    call.latency_s = between(call.started, time_in(record.get("endTime")))
    if record.get("completionStartTime") != record.get("endTime"):  # they are equal where it was not streamed
        call.first_token_s = between(call.started, time_in(record.get("completionStartTime")))
    tags = [tag for tag in list_in(record.get("request_tags")) if not str(tag).startswith(_ADDED_TAGS)]
    call.route = log.route_of(record, tags or call.proxy_model)
    log.calls.append(call)
    return call


def _read_model(call: Call, record: Json) -> None:
    model, provider = name_in(record.get("model")), name_in(record.get("custom_llm_provider"))
    if model and provider:
        model = model.removeprefix(f"{provider}/")
    call.requested_model, call.provider = model and intern(model), provider and intern(provider)
    call.proxy_model = (group := name_in(record.get("model_group"))) and intern(group)
    call.host_provider = provider_at(str(record.get("api_base")))


def _read_reply(call: Call, record: Json, metadata: Json) -> None:
    reply = parsed(record.get("response"))
    if api := replies.format_of(reply):
        replies.read_body(call, api, reply, record)
    # A streamed or redacted reply may lack details that the record has.
    if call.reasoning_tokens is None or call.cached_tokens is None or call.input_tokens is None:
        details = object_in(first(metadata, "usage_object", "additional_usage_values"))
        totals = {name: count_in(record.get(name)) for name in ("prompt_tokens", "completion_tokens")}
        replies.read_counts(call, totals | details)
    if call.reasoning and call.reasoning_tokens and "claude" in str(call.served_model):
        call.tokens_source = "estimated"  # it is LiteLLM's own count of the visible text
    if "failure" in (record.get("status"), metadata.get("status")):
        about = object_in(record.get("error_information") or metadata.get("error_information"))
        replies.fail(call, record.get("error_str") or first(about, "error_message", "error_class"), record)


@lru_cache(maxsize=1024)
def _price(*per_token: float | None) -> Price | None:
    fresh, output, *others = (None if rate is None else round(rate * 1e6, 8) for rate in per_token)
    return Price(fresh, output, *(rate or None for rate in others)) if fresh and output else None
