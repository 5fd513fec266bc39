"""Token counts and cost, as Chat Completions and Responses report them."""

import math
from dataclasses import dataclass
from typing import Any

from reasonlab.request import Json

TICKS_PER_USD = 1e10  # xAI's unit

# Each count goes by several names, in the usage itself or among its details.
_CACHED = frozenset(
    {
        "cached_tokens",
        "cache_read_input_tokens",  # Anthropic's, kept by gateways
        "cache_read_tokens",
        "prompt_cache_hit_tokens",  # DeepSeek
        "num_cached_tokens",  # Mistral
        "cached_prompt_text_tokens",  # xAI
        "cacheReadInputTokens",  # Bedrock's, kept by gateways
        "cachedContentTokenCount",  # Gemini's, kept by gateways
    }
)
_WRITTEN = frozenset(
    {"cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens", "cacheWriteInputTokens"}
)
_REASONING = frozenset({"reasoning_tokens", "thinking_tokens", "thoughtsTokenCount"})
_OF_INPUT = frozenset({"prompt_tokens_details", "input_tokens_details", "prompt_token_details", "input_token_details"})
_OF_OUTPUT = frozenset({"completion_tokens_details", "output_tokens_details", "output_token_details"})


@dataclass(slots=True)
class Usage:
    input: int | None = None  # cached tokens included
    cached: int | None = None
    cache_written: int | None = None
    output: int | None = None  # reasoning included
    reasoning: int | None = None
    unitemised: int = 0  # output that only the total reveals
    cost: float | None = None
    written_for_hour: int | None = None  # the share of cache_written that is kept for an hour, at a higher rate
    tier: str | None = None  # the service tier that served the call, such as "flex"
    region: str | None = None  # where Anthropic ran the model, such as "us"
    # The passes that the call took, each billed apart. The counts above are their sums.
    iterations: tuple["Usage", ...] = ()
    model: str | None = None  # of an iteration that another model may have run, at its own price
    aside: int = 0  # output of passes that wrote neither the reasoning nor the answer, such as a compaction


def count(value: Any) -> int | None:
    """A token count, or None for anything that is not one."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def read_usage(usage: Usage, fields: Json) -> None:
    """Each report is a snapshot: it overwrites what it names and keeps the rest."""
    prompt = count(fields.get("prompt_tokens", fields.get("input_tokens")))
    output = count(fields.get("completion_tokens", fields.get("output_tokens")))
    if prompt == output == 0:
        return  # a placeholder: no real call has an empty prompt

    of_input = _with_details(fields, _OF_INPUT)
    usage.reasoning = reasoning_count(fields, usage.reasoning)
    usage.cached = _largest(of_input, _CACHED, usage.cached)
    usage.cache_written = _largest(of_input, _WRITTEN, usage.cache_written)
    if usage.cache_written:
        usage.written_for_hour = latest(hour_writes(of_input), usage.written_for_hour)

    total = count(fields.get("total_tokens"))
    gap = total - prompt - output if total and prompt is not None and output is not None else 0
    if prompt is not None:
        cached, written = usage.cached or 0, usage.cache_written or 0
        # Gateways to Claude may leave the cache's share out of the prompt's count.
        if cached > prompt or written > prompt or (gap == cached + written and gap != usage.reasoning):
            prompt, gap = prompt + cached + written, gap - cached - written
        usage.input = prompt
    if output is not None:
        # xAI and Gemini leave reasoning out of the completion count; only the total shows it.
        usage.unitemised = max(0, gap)
        usage.output = output + usage.unitemised
    read_tier(usage, fields)
    read_cost(usage, fields)


def reasoning_count(fields: Json, known: int | None) -> int | None:
    return _largest(_with_details(fields, _OF_OUTPUT), _REASONING, known)


def hour_writes(fields: Json) -> int | None:
    by_lifetime = fields.get("cache_creation") or fields.get("cache_creation_token_details") or {}
    return count(by_lifetime.get("ephemeral_1h_input_tokens"))


def tier_in(fields: Json) -> str | None:
    """The service tier that a request or a reply names. Anthropic's fast mode is a tier in all but name."""
    tier = "fast" if fields.get("speed") == "fast" else fields.get("service_tier")
    return tier if isinstance(tier, str) and tier != "auto" else None


def region_in(fields: Json) -> str | None:
    """Where a request asks Anthropic to run the model, or where a reply says that it ran."""
    region = fields.get("inference_geo")
    return region.lower() if isinstance(region, str) and region else None


def read_tier(usage: Usage, fields: Json) -> None:
    """Read the service tier and the region, which both affect the price."""
    usage.region = region_in(fields) or usage.region
    if usage.tier != "fast":  # a later report may give the service tier without the speed
        usage.tier = tier_in(fields) or usage.tier


def read_cost(usage: Usage, fields: Json) -> None:
    cost = fields.get("cost")
    if isinstance(cost, dict):
        # Venice splits one charge between two currencies of equal worth.
        shares = [cost[key] for key in ("usd", "diem") if cost.get(key) is not None]
        cost = sum(shares) if shares else cost.get("total_cost")
    elif "cost_in_usd_ticks" in fields:
        ticks = count(fields["cost_in_usd_ticks"])
        cost = None if ticks is None else ticks / TICKS_PER_USD
    elif fields.get("is_byok") and cost is not None:
        # With the user's own upstream key, OpenRouter's cost is only its fee.
        cost += (fields.get("cost_details") or {}).get("upstream_inference_cost") or 0
    if isinstance(cost, int | float) and 0 <= cost < math.inf:
        usage.cost = float(cost)


def latest(*values: Any) -> int | None:
    return next((tokens for tokens in map(count, values) if tokens is not None), None)


def _with_details(fields: Json, names: frozenset[str]) -> Json:
    """The fields and their details together. A detail wins, unless it is a 0 or a null that stands for no count."""
    for name in names.intersection(fields):
        if details := fields[name]:
            fields = fields | {key: value for key, value in details.items() if value or fields.get(key) is None}
    return fields


def _largest(fields: Json, names: frozenset[str], known: int | None) -> int | None:
    """A gateway may write 0 under the usual name, beside the real count under the provider's."""
    largest = None
    for name in names.intersection(fields):
        tokens = count(fields[name])
        if tokens is not None and tokens >= (largest or 0):
            largest = tokens
    return known if largest is None else largest
