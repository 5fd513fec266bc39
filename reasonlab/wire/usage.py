"""Token counts and cost, as Chat Completions and Responses report them."""

import math
from typing import Any

from reasonlab.wire.reply import Event, Usage, count

TICKS_PER_USD = 1e10  # xAI's unit


def read_usage(usage: Usage, fields: Event) -> None:
    """Each report is a snapshot: it overwrites what it names and keeps the rest."""
    prompt = count(fields.get("prompt_tokens", fields.get("input_tokens")))
    output = count(fields.get("completion_tokens", fields.get("output_tokens")))
    of_input = fields.get("prompt_tokens_details") or fields.get("input_tokens_details") or {}
    of_output = fields.get("completion_tokens_details") or fields.get("output_tokens_details") or {}
    if prompt == output == 0:
        return  # a placeholder: no real call has an empty prompt

    usage.input = latest(prompt, usage.input)
    usage.reasoning = latest(of_output.get("reasoning_tokens"), fields.get("reasoning_tokens"), usage.reasoning)
    usage.cached = latest(
        of_input.get("cached_tokens"),
        *map(fields.get, ("prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens")),
        usage.cached,
    )
    usage.cache_written = latest(
        *map(of_input.get, ("cache_write_tokens", "cache_creation_input_tokens")), usage.cache_written
    )
    if prompt is not None and (usage.cached or 0) > prompt:  # then the prompt's count left the cached share out
        usage.input = prompt = prompt + (usage.cached or 0)
    if output is not None:
        # xAI and Gemini leave reasoning out of the completion count; only the total shows it.
        total = count(fields.get("total_tokens"))
        usage.unitemised = max(0, total - prompt - output) if total and prompt is not None else 0
        usage.output = output + usage.unitemised
    read_cost(usage, fields)


def read_cost(usage: Usage, fields: Event) -> None:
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
