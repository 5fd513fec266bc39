"""Read a provider's live list of models into the catalogue's terms."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import httpx

from reasonlab.catalog.bundled import Facts, model_rule, provider_facts
from reasonlab.catalog.kept import keep
from reasonlab.catalog.provider import KeyFunctionFailed, Provider
from reasonlab.catalog.tariff import Rates
from reasonlab.redaction import redact_error
from reasonlab.runs.effort import LEVELS, parse_efforts
from reasonlab.runs.price import Price

Listing = dict[str, Facts]
Row = dict[str, Any]

TIMEOUT_S = 10
MAX_PAGES = 20
USUAL_LEVELS = ("low", "medium", "high")
# As OpenRouter, Groq, Mistral and vLLM name it.
_WINDOW_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")
_ODD_DATA = (ValueError, TypeError, KeyError, AttributeError)
# The other kinds say little more than which models there are, so a sweep loses nothing without them.
LISTS_LEVELS = ("venice", "shannon", "anthropic", "openrouter", "lmstudio")


class ListingUnavailable(Exception):
    pass


def fetch_listing(provider: Provider) -> Listing:
    """What the listing says of each model. Empty for a provider that has none."""
    facts = provider_facts(provider.name)
    if facts["listing"] == "none":
        return {}
    try:
        rows = {str(row.get("id") or row["key"]).removeprefix("models/"): row for row in _rows(provider, facts)}
    except httpx.HTTPStatusError as error:
        raise ListingUnavailable(f"HTTP {error.response.status_code}") from None
    except (
        httpx.HTTPError,
        KeyFunctionFailed,
        OSError,
        ImportError,
    ) as error:  # the last two from CA and proxy settings
        raise ListingUnavailable(redact_error(str(error)) or type(error).__name__) from None
    except _ODD_DATA:
        raise ListingUnavailable("the reply is not a list of models") from None
    if rows and facts["listing"] in LISTS_LEVELS:
        keep(provider, rows)
    return read_listing(provider, rows)


def read_listing(provider: Provider, rows: dict[str, Row]) -> Listing:
    read = _READERS[provider_facts(provider.name)["listing"]]
    return {
        name: _read_row(read, row, model_rule(provider.name, name) or {}) | {"is_listed": True}
        for name, row in rows.items()
    }


def _rows(provider: Provider, facts: Facts) -> Iterable[Row]:
    url, headers = provider.url(facts["listing_path"]), provider.request_headers(provider.api)
    for _ in range(MAX_PAGES):
        page = httpx.get(url, headers=headers, timeout=TIMEOUT_S).raise_for_status().json()
        yield from page["data"] if "data" in page else page["models"]
        if not page.get("has_more"):
            return
        url = url.copy_set_param("after_id", page["last_id"])


def _read_row(read: Callable[[Row, Facts], Facts], row: Row, bundled: Facts) -> Facts:
    try:
        facts = {"context_window": _context_window(row), "shutdown_date": _shutdown_date(row)} | read(row, bundled)
        return {key: value for key, value in facts.items() if value is not None}
    except _ODD_DATA:
        return {}  # one odd row must not hide the others


def _context_window(row: Row) -> int | None:
    return next(filter(None, (_whole_number(row.get(name)) for name in _WINDOW_FIELDS)), None)


def _shutdown_date(row: Row) -> date | None:
    """As OpenAI gives it (openai, types/model.py)."""
    with suppress(*_ODD_DATA):
        return date.fromisoformat(row["shutdown_date"])
    return None


def _venice(row: Row, bundled: Facts) -> Facts:
    """Each field is read by itself, so that an odd price does not lose the levels."""
    spec = row["model_spec"]
    facts: Facts = {
        "output_limit": _whole_number(spec.get("maxCompletionTokens")),
        "context_window": _whole_number(spec.get("availableContextTokens")),
    }
    with suppress(*_ODD_DATA):
        facts["tariff"] = _venice_rates(spec["pricing"])
    can = spec.get("capabilities")
    can = can if isinstance(can, dict) else {}
    return facts | {"reasons": can.get("supportsReasoning")} | _venice_levels(can, bundled)


def _venice_levels(can: Row, bundled: Facts) -> Facts:
    takes_effort, options = can.get("supportsReasoningEffort"), can.get("reasoningEffortOptions")
    if takes_effort is not False and isinstance(options, list) and (levels := _levels(options)):
        return {"efforts": levels}
    in_guide = tuple(bundled.get("efforts", ()))
    from_guide = "from Venice's guide, since its listing does not give them"
    if takes_effort and in_guide and "auto" not in in_guide:
        return {"efforts": in_guide, "assumed": from_guide}
    if takes_effort:
        return {
            "efforts": (*in_guide[:-1], *USUAL_LEVELS),
            "assumed": "to be the usual ones, since the listing names none",
        }
    if takes_effort is False and can.get("supportsReasoning") and "off" in in_guide:
        return {"efforts": ("off", "auto"), "assumed": from_guide}
    if takes_effort is False or can.get("supportsReasoning") is False:
        return {"efforts": ("auto",)}
    return {"assumed": from_guide} if in_guide else {}


def _venice_rates(pricing: Row) -> Rates:
    usd = {kind: rate["usd"] for kind, rate in pricing.items() if isinstance(rate, dict) and "usd" in rate}
    extended = pricing.get("extended")
    return Rates(
        Price(usd["input"], usd["output"], usd.get("cache_input"), usd.get("cache_write")),
        (extended["context_token_threshold"], _venice_rates(extended)) if extended else None,
    )


def _shannon(row: Row, bundled: Facts) -> Facts:
    can = row["capabilities"]
    by_flag = {True: provider_facts("shannon")["efforts"], False: ("auto",)}
    return {"efforts": by_flag.get(can.get("reasoning_effort")), "reasons": can.get("reasoning")}


def _anthropic(row: Row, bundled: Facts) -> Facts:
    facts: Facts = {"output_limit": row.get("max_tokens")}
    if not (can := row.get("capabilities")):
        return facts
    named = (can.get("thinking") or {}).get("types") or {}
    thinking = _supported(named)
    if "enabled" in named:
        facts["takes_budgets"] = "enabled" in thinking
    levels = _levels(_supported(can.get("effort")))
    off = next((kind for kind in ("disabled", "between_tools") if kind in thinking), None)
    if not levels and "enabled" in thinking:
        facts["budgets"] = (model_rule("anthropic", "claude-haiku-4-5") or {})["budgets"]
        levels = _levels(facts["budgets"])
    if off:
        facts["messages"] = {"off": {"thinking": {"type": off}}}
    if not levels:
        return facts | {"efforts": ("auto",)}
    # A listing that names no way to turn thinking off may only predate those fields.
    can_stop = off or ("disabled" not in named and "off" in bundled.get("efforts", ()))
    return facts | {"efforts": ("off", *levels) if can_stop else levels}


def _openrouter(row: Row, bundled: Facts) -> Facts:
    efforts: tuple[str, ...] | None = None
    if reasoning := row.get("reasoning") or {}:
        # A null list means any level; a missing one means that thinking can only be switched.
        offered = reasoning.get("supported_efforts", ["auto"])
        levels = [level for level in _levels(LEVELS[:-1] if offered is None else offered) if level != "off"] or ["auto"]
        efforts = tuple(levels) if reasoning.get("mandatory") else ("off", *levels)
    elif "reasoning" not in row.get("supported_parameters", ["reasoning"]):
        efforts = ("auto",)
    takes_temperature = "temperature" in (row.get("supported_parameters") or ["temperature"])
    return {
        "efforts": efforts,
        # On the other models it turns a budget into a level (openrouter, components/modelreasoning.py).
        "takes_budgets": bool(reasoning.get("supports_max_tokens")),
        "chat": None if takes_temperature else {"rejects": ["temperature"]},
        "needs_switch": efforts == ("off", "auto") and not reasoning.get("default_enabled"),
        "output_limit": (row.get("top_provider") or {}).get("max_completion_tokens"),
        "tariff": _openrouter_rates(row.get("pricing") or {}),
    }


def _openrouter_rates(pricing: Row) -> Rates | None:
    kinds = ("prompt", "completion", "input_cache_read", "input_cache_write", "input_cache_write_1h")
    prompt, completion, *caching = (float(pricing[kind]) * 1e6 if pricing.get(kind) else None for kind in kinds)
    if prompt is None or completion is None or prompt < 0:  # routers list -1
        return None
    rates = Rates(Price(prompt, completion, *caching))
    tiers = sorted(
        (tier for tier in pricing.get("overrides") or () if tier.get("min_prompt_tokens")),
        key=lambda tier: tier["min_prompt_tokens"],
    )
    if tiers and (above := _openrouter_rates(pricing | tiers[0] | {"overrides": tiers[1:]})):
        return replace(rates, long_input=(tiers[0]["min_prompt_tokens"], above))
    return rates


def _lmstudio(row: Row, bundled: Facts) -> Facts:
    reasoning = row.get("reasoning") or (row.get("capabilities") or {}).get("reasoning") or {}
    options = ["auto" if option == "on" else option for option in reasoning.get("allowed_options", ())]
    return {"efforts": _levels(options) or None}


def _levels(names: Iterable[str] | None) -> tuple[str, ...]:
    known = (*LEVELS, "none")
    return parse_efforts(name for name in names or () if isinstance(name, str) and name.lower() in known)


def _whole_number(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 1 <= value < 1e12 else None


def _supported(options: Row | None) -> list[str]:
    return [name for name, option in (options or {}).items() if isinstance(option, dict) and option.get("supported")]


_READERS: dict[str, Callable[[Row, Facts], Facts]] = {
    "none": lambda row, bundled: {},
    "plain": lambda row, bundled: {},
    "groq": lambda row, bundled: {"output_limit": _whole_number(row.get("max_completion_tokens"))},
    "venice": _venice,
    "shannon": _shannon,
    "anthropic": _anthropic,
    "openrouter": _openrouter,
    "lmstudio": _lmstudio,
}
