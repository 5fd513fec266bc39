"""Langfuse's traces and observations: downloaded, fetched from its API, or exported as JSON, JSON Lines or CSV."""

import re
from copy import copy
from functools import lru_cache
from sys import intern
from typing import Any

from reasonlab.request import Json
from reasonlab.runs.price import Price
from reasonlab.traffic import attributes, replies, shapes
from reasonlab.traffic.call import Call, Span
from reasonlab.traffic.log import Log
from reasonlab.traffic.values import (
    between,
    count_in,
    first,
    list_in,
    name_in,
    number_in,
    object_in,
    parsed,
    time_in,
)

_COSTS = ("totalCost", "calculatedTotalCost")
_TOTALS = {
    "prompt_tokens": ("input", "promptTokens", "inputUsage", "prompt_tokens", "input_tokens", "prompt_token_count"),
    "completion_tokens": (
        *("output", "completionTokens", "outputUsage"),
        *("completion_tokens", "output_tokens", "candidates_token_count"),
    ),
    "total_tokens": ("total", "total_tokens", "total_token_count"),
}
_DETAILS = {
    "cache_write_tokens": "cache_?(creation|write)",
    "cached_tokens": "cache_?read|cached|cache_hit",
    "reasoning_tokens": "reasoning|thought|thinking",
}
_SHARES = {
    "prompt_tokens": ("input_", "cache_read_input", "cache_creation_input"),
    "completion_tokens": ("output_", "thoughts_token"),
}


def is_trace(record: Json) -> bool:
    return isinstance(record.get("observations"), list) and ("trace" in record or "id" in record)


def is_observation(record: Json) -> bool:
    has_ids = ("traceId" in record and "startTime" in record) or ("trace_id" in record and "start_time" in record)
    return has_ids and isinstance(record.get("type"), str) and record["type"].isupper()


def read_trace(record: Json, log: Log) -> None:
    trace = object_in(record.get("trace")) or record
    about = {name: value for name, value in trace.items() if name != "observations"}
    for observation in record["observations"] or trace.get("observations") or ():
        if isinstance(observation, dict):  # a list of traces has only their observations' ids
            log.read_or_skip(read_observation, {"traceId": trace.get("id")} | observation | {"trace": about})


def read_observation(record: Json, log: Log) -> None:
    fields = record if "traceId" in record else {_camel_case(name): value for name, value in record.items()}
    call = _read_call(fields, log) if fields["type"] == "GENERATION" else None
    log.other_calls += fields["type"] == "EMBEDDING"
    trace, trace_id = object_in(fields.get("trace")), str(fields["traceId"])
    usual = trace.get("name") or first(fields, "traceName", "promptName")
    usual = usual or list_in(trace.get("tags") or first(fields, "traceTags", "tags"))
    route = log.route_of(record, usual) if call or log.rule else None
    name, parent = name_in(fields.get("name")), name_in(first(fields, "parentObservationId", "parentSpanId"))
    span = Span(parent, name and intern(name), route, call, fields["type"] == "TOOL")
    log.add_span(trace_id, str(first(fields, "id", "spanId") or ""), span)


def _read_call(fields: Json, log: Log) -> Call | None:
    """None for a generation that is no call to a chat model. Applications wrap their own steps in one too."""
    call, metadata = log.new_call("langfuse"), object_in(fields.get("metadata"))
    model = name_in(first(fields, "model", "providedModelName"))
    if "embed" in f"{model}".lower():
        log.other_calls += 1
        return None
    # The counts of the span that it was made from are the provider's own, so they come first.
    raw = metadata and _attributes_in(metadata)
    if raw and attributes.has_content(raw):
        attributes.read_attributes(call, raw, [], fields, log)
    elif raw:
        attributes.read_without_content(call, raw)
    if metadata:
        call.requested_model = call.requested_model or name_in(metadata.get("ls_model_name"))
        call.provider = call.provider or name_in(metadata.get("ls_provider"))
    if model and not (call.api and call.served_model):  # a whole reply names its model more exactly
        call.served_model = intern(model)
    output = parsed(fields.get("output"))
    if not call.answer:
        attributes.read_output(call, fields.get("output"), attributes.finish_in(raw) if raw else None, fields)
    own_counts = attributes.counts_in(raw) if raw and call.output_tokens is None else {}
    replies.read_counts(call, _counts(fields) | own_counts)
    _read_cost(call, fields)
    _read_request(call, fields, _options(call, fields, metadata, raw) | attributes.echoed(output), log)

    call.started = time_in(fields.get("startTime"))
    call.latency_s = between(call.started, time_in(fields.get("endTime")))  # `latency` has no fixed unit
    call.first_token_s = between(call.started, time_in(fields.get("completionStartTime")))
    if fields.get("level") == "ERROR":
        replies.fail(call, fields.get("statusMessage"), fields)
        call.answer = ""
    has_messages = call.request and not call.is_bare_text
    return call if call.served_model or call.requested_model or call.input_tokens or has_messages else None


def _read_cost(call: Call, fields: Json) -> None:
    """Langfuse's cost, unless it worked that out from a wrong count. A cost of 0 means that it lacks the price."""
    costs, provided = object_in(fields.get("costDetails")), fields.get("providedCostDetails")
    if provided in ({}, "{}") and (price := _price_if_miscounted(call, costs, object_in(fields.get("usageDetails")))):
        call.price = price
        return
    own_cost = number_in(costs.get("total")) or sum(number_in(cost) or 0 for cost in costs.values())
    call.cost_usd = own_cost or number_in(first(fields, *_COSTS)) or call.cost_usd


def _price_if_miscounted(call: Call, costs: Json, usage: Json) -> Price | None:
    """Its price, if the output that it charged for was estimated, or lacks the reasoning, or has it twice."""
    charged = {name: tokens for name in costs if costs[name] and (tokens := count_in(usage.get(name)))}
    of_output = [name for name in charged if "output" in name or _meaning(name)[0] == "reasoning_tokens"]
    if not charged.keys() >= {"input", "output"} or sum(charged[name] for name in of_output) == call.output_tokens:
        return None
    rates = {_meaning(name)[0]: round(float(costs[name]) / tokens * 1e6, 8) for name, tokens in charged.items()}
    return Price(rates["prompt_tokens"], rates["completion_tokens"], rates.get("cached_tokens"))


def _attributes_in(metadata: Json) -> Json:
    """The export of events flattens them."""
    flat = {
        name.removeprefix("attributes."): value for name, value in metadata.items() if name.startswith("attributes.")
    }
    return flat or object_in(metadata.get("attributes"))


def _options(call: Call, fields: Json, metadata: Json, raw: Json) -> Json:
    options = attributes.options_in(raw) if raw else {}
    if parameters := object_in(fields.get("modelParameters")):
        options |= shapes.options_of(parameters)
    if tools := metadata.get("tools"):
        options.setdefault("tools", shapes.tools_of(tools))
    if answer_format := first(metadata, "response_format", "text_format"):  # where its wrapper for OpenAI keeps them
        options.setdefault("response_format", shapes.answer_format(answer_format))
    if isinstance(options.get("response_format"), str):  # the name of a class, or of a kind of format
        call.uses_schema = options.pop("response_format") != "text"
    return options


def _read_request(call: Call, fields: Json, options: Json, log: Log) -> None:
    """From `input`, unless the span's attributes gave more of it."""
    from_attributes = copy(call) if call.request else None
    attributes.read_input(call, fields.get("input"), options, log)
    if from_attributes:
        call.fill_request(from_attributes)


def _counts(fields: Json) -> Json:
    """`usageDetails` under the names of Chat Completions.

    A key such as `input_cached_tokens` or `output_reasoning` is a share that was taken out of `input` or `output`.
    Any other detail, such as `reasoning_tokens`, is inside them, though Langfuse adds it to `total` again.
    """
    given = object_in(fields.get("usageDetails")) or object_in(fields.get("usage")) or _old_counts(fields)
    counts: dict[str, int] = {}
    shares: dict[tuple[str, str], int] = {}
    has_details = False
    for name, value in given.items():
        if (count := count_in(value)) is not None:
            kind, taken_from = _meaning(name)
            counts[kind] = max(count, counts.get(kind, 0))  # two integrations may each name one count
            has_details |= count > 0 and kind not in _TOTALS
            if taken_from:
                shares[taken_from, kind] = counts[kind]
    total = counts.pop("total_tokens", None)
    if total != counts.get("prompt_tokens", 0) + counts.get("completion_tokens", 0):  # else older SDKs took none out
        for (taken_from, _), share in shares.items():
            counts[taken_from] = counts.get(taken_from, 0) + share
    # With no details, only reasoning can explain a larger total.
    return counts if has_details else counts | {"total_tokens": total}


@lru_cache(maxsize=1024)
def _meaning(key: str) -> tuple[str, str | None]:
    """The count that a key holds, and the count that it was taken out of, if any."""
    for kind, spellings in _TOTALS.items():
        if key in spellings:
            return kind, None
    if "modality" in key or "ephemeral" in key:  # these split another count
        return key, None
    kind = next((kind for kind, pattern in _DETAILS.items() if re.search(pattern, key, re.IGNORECASE)), key)
    return kind, next((total for total, prefixes in _SHARES.items() if key.startswith(prefixes)), None)


def _old_counts(fields: Json) -> dict[str, Any]:
    return {kind: first(fields, *_TOTALS[kind][1:3]) for kind in ("prompt_tokens", "completion_tokens")}


def _camel_case(name: str) -> str:
    head, *words = name.split("_")
    return head + "".join(map(str.capitalize, words))
