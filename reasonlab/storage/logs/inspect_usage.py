"""The tokens and cost of an Inspect sample, without its graders'."""

from reasonlab.storage.logs.inspect_events import Calls
from reasonlab.storage.logs.reply import Tokens
from reasonlab.storage.logs.run import Json, amount, total

# From this day on, Inspect's `input_tokens` leaves out cached tokens for every provider (its pull request 3341).
_CACHE_APART_SINCE = "2026-02-26"


def own_usage(sample: Json, calls: Calls, model: str) -> Json:
    """`model_usage` adds up a model's calls, those made for grading too, and omits replies from Inspect's cache."""
    usage = dict((sample.get("model_usage") or {}).get(model) or {})
    for call in calls.grading:
        if usage and call["model"] == model and call.get("cache") != "read":
            _add(usage, call, sign=-1)
    own = [call for call in calls.solving if call["model"] == model]
    is_recorded = bool(usage)
    for call in own:
        if call.get("cache") == "read" or not is_recorded:
            _add(usage, call, sign=1)
    if not usage and not calls.solving and not sample.get("model_usage"):
        return dict(sample.get("output", {}).get("usage") or {})
    return usage


def tokens_of(usage: Json, created: str) -> Tokens:
    prompt, read, written, output, reasoning, whole = (
        amount(usage.get(name))
        for name in (
            "input_tokens",
            "input_tokens_cache_read",
            "input_tokens_cache_write",
            "output_tokens",
            "reasoning_tokens",
            "total_tokens",
        )
    )
    cache = (read or 0) + (written or 0)
    if prompt is None or output is None:
        return Tokens(output=output, reasoning=reasoning)
    # In an older log, the total shows whether this provider's cached tokens were already counted.
    is_counted = created < _CACHE_APART_SINCE and cache <= prompt and whole == prompt + output
    return Tokens(prompt if is_counted else prompt + cache, read, output, reasoning, whole)


def grading_cost(sample: Json, calls: Calls, model: str) -> float | None:
    solvers = {model} | {call["model"] for call in calls.solving}
    others = [usage for name, usage in (sample.get("model_usage") or {}).items() if name not in solvers]
    shared = [_usage(call) for call in calls.grading if call["model"] in solvers and call.get("cache") != "read"]
    cost: float | None = total([amount(usage.get("total_cost")) for usage in others + shared])
    return cost


def _usage(call: Json) -> Json:
    return call["output"].get("usage") or {}


def _add(usage: Json, call: Json, sign: int) -> None:
    part = _usage(call)
    for name, value in part.items():
        if amount(value) is not None and (sign > 0 or usage.get(name) is not None):
            usage[name] = round((usage.get(name) or 0) + sign * value, 12)
    if part and part.get("total_cost") is None:  # then the cost of the rest is not known either
        usage.pop("total_cost", None)
