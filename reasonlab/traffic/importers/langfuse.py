"""Langfuse's traces and observations: downloaded, fetched from its API, or exported as JSON, JSON Lines or CSV."""

import re
from sys import intern
from typing import Any

from reasonlab.request import Json
from reasonlab.traffic import attributes, replies, shapes
from reasonlab.traffic.call import Call, Gap, Span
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
_CACHE_READ = re.compile(r"cache_?read|cached|cache_hit", re.IGNORECASE)
_CACHE_WRITE = re.compile(r"cache_?(creation|write)", re.IGNORECASE)
_REASONING = re.compile(r"reasoning|thought|thinking", re.IGNORECASE)
_TOTALS = {
    "input": ("input", "prompt_tokens", "input_tokens", "promptTokens", "prompt_token_count", "inputUsage"),
    "output": (
        *("output", "completion_tokens", "output_tokens", "completionTokens", "candidates_token_count"),
        "outputUsage",
    ),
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
    tags = list_in(trace.get("tags") or first(fields, "traceTags", "tags"))
    route = log.route_of(record, usual or tags) if call or log.rule else None
    name, parent = name_in(fields.get("name")), name_in(first(fields, "parentObservationId", "parentSpanId"))
    span = Span(parent, name and intern(name), route, call, fields["type"] == "TOOL")
    log.add_span(trace_id, str(first(fields, "id", "spanId") or ""), span)


def _read_call(fields: Json, log: Log) -> Call | None:
    """None for a generation that is no call to a chat model. Applications wrap their own steps in one too."""
    call, metadata = log.new_call("langfuse"), object_in(fields.get("metadata"))
    flat = {name.removeprefix("attributes."): value for name, value in metadata.items()}
    raw = flat | object_in(metadata.get("attributes"))
    model = name_in(first(fields, "model", "providedModelName"))
    if "embed" in f"{model}".lower():
        log.other_calls += 1
        return None
    attributes.read_about(call, raw)
    call.requested_model = call.requested_model or name_in(metadata.get("ls_model_name"))
    call.provider = call.provider or name_in(metadata.get("ls_provider"))
    call.served_model = intern(model) if model else call.served_model
    attributes.read_output(call, fields.get("output"), attributes.finish_in(raw), fields)
    replies.read_counts(call, attributes.counts_in(raw))
    replies.read_counts(call, _counts(fields))
    # A cost of 0 stands for a model whose price Langfuse lacks.
    costs = object_in(fields.get("costDetails"))
    parts = sum(number_in(cost) or 0 for cost in costs.values())
    own_cost = number_in(costs.get("total")) or parts or number_in(first(fields, *_COSTS))
    call.cost_usd = own_cost or call.cost_usd or attributes.cost_in(raw)
    _read_request(call, fields, metadata, raw, log)

    call.started = time_in(fields.get("startTime"))
    call.latency_s = between(call.started, time_in(fields.get("endTime")))  # `latency` has no fixed unit
    call.first_token_s = between(call.started, time_in(fields.get("completionStartTime")))
    if fields.get("level") == "ERROR":
        replies.fail(call, fields.get("statusMessage"), fields)
        call.answer = ""
    has_messages = call.request and not call.is_bare_text
    return call if call.served_model or call.requested_model or call.input_tokens or has_messages else None


def _read_request(call: Call, fields: Json, metadata: Json, raw: Json, log: Log) -> None:
    options = attributes.options_in(raw) | shapes.options_of(object_in(fields.get("modelParameters")))
    options.pop("system", None)  # the provider's name, from gen_ai.system
    if tools := metadata.get("tools"):
        options.setdefault("tools", shapes.tools_of(tools))
    if answer_format := metadata.get("response_format"):  # where its wrapper for OpenAI keeps the schema
        options.setdefault("response_format", parsed(answer_format))
    if isinstance(options.get("response_format"), str):  # the name of a class, or of a kind of format
        call.uses_schema = options.pop("response_format") != "text"
    attributes.read_input(call, fields.get("input"), options, raw.get("gen_ai.system_instructions"), log)
    if call.gap is Gap.UNREADABLE and (given := first(raw, "gen_ai.input.messages", "ai.prompt.messages")):
        attributes.read_input(call, given, options, raw.get("gen_ai.system_instructions"), log)


def _counts(fields: Json) -> Json:
    """`usageDetails` under the names of Chat Completions.

    A key such as `input_cached_tokens` or `output_reasoning` is a share that was taken out of `input` or `output`.
    Any other detail, such as `reasoning_tokens`, is inside them, though Langfuse adds it to `total` again.
    """
    given = object_in(fields.get("usageDetails")) or object_in(fields.get("usage")) or _old_counts(fields)
    details = {name: count for name, value in given.items() if (count := count_in(value)) is not None}
    prompt, output = (first(details, *names) for names in _TOTALS.values())
    total = first(details, "total", "total_tokens")
    for name in (*_TOTALS["input"], *_TOTALS["output"], "total", "total_tokens"):
        details.pop(name, None)
    if prompt is None and output is None:
        return {}
    counts = {"cached_tokens": _largest(details, _CACHE_READ), "reasoning_tokens": _largest(details, _REASONING)}
    counts["cache_write_tokens"] = _largest(details, _CACHE_WRITE)
    is_all_inside = total == (prompt or 0) + (output or 0)  # as older SDKs counted
    if not is_all_inside:
        prompt = _with_shares(prompt, details, ("input_", "cache_read_input", "cache_creation_input"))
        output = _with_shares(output, details, ("output_", "thoughts_token"))
    if not any(details.values()):  # then only reasoning can explain a larger total
        counts["total_tokens"] = total
    return counts | {"prompt_tokens": prompt, "completion_tokens": output}


def _with_shares(count: int | None, details: dict[str, int], prefixes: tuple[str, ...]) -> int | None:
    shares = {name: share for name, share in details.items() if name.startswith(prefixes) and "modality" not in name}
    # Two integrations may each name the cache's share.
    reads, writes = _largest(shares, _CACHE_READ) or 0, _largest(shares, _CACHE_WRITE) or 0
    others = sum(share for name, share in shares.items() if "cache" not in name and "ephemeral" not in name)
    return None if count is None else count + reads + writes + others


def _largest(details: dict[str, int], pattern: re.Pattern[str]) -> int | None:
    return max((count for name, count in details.items() if pattern.search(name)), default=None)


def _old_counts(fields: Json) -> dict[str, Any]:
    return {side: first(fields, *names[1:]) for side, names in _TOTALS.items()}


def _camel_case(name: str) -> str:
    head, *words = name.split("_")
    return head + "".join(map(str.capitalize, words))
