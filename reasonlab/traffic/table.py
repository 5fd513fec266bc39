"""The calls of a log as a runs table."""

from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.runs.table import COLUMNS, COUNT, FLAG, OPTIONAL, RATES, TEXT, TIME, TYPES, in_order
from reasonlab.traffic.call import Call, Gap
from reasonlab.traffic.models import bare_id, has_levels, named
from reasonlab.traffic.pricing import priced
from reasonlab.traffic.secrets import without_keys

VARIANT = "logged"
NO_ROUTE = "unknown"

_AS_THEY_ARE = (
    *("prompt", "api", "status", "error", "reasoning", "answer", "reasoning_kind", "tokens_source", "cost_usd"),
    *("input_tokens", "cached_tokens", "cache_write_tokens", "cache_write_1h_tokens", "output_tokens"),
    *("reasoning_tokens", "first_token_s", "latency_s"),
)
_naming = attrgetter("provider", "host_provider", "requested_model", "served_model", "proxy_model")
# A text of this length can be all that was sent, since a token is seldom shorter, and the framing is short.
_BYTES_PER_TOKEN, _FRAMING_TOKENS = 3, 24


def table_of(calls: list[Call], files: list[str], effort: str | None) -> pd.DataFrame:
    """`effort` is the level of the calls for which the log names none."""
    for call in calls:
        if call.id and call.id.startswith("gen-"):  # a tracer names the SDK or the model's maker instead
            call.host_provider = "openrouter"
        if call.request and (call.uses_tools or call.uses_schema or call.is_bare_text):
            _check_whole(call)
    shown = cache(lambda name: name and without_keys(name))
    served = cache(lambda name: name and without_keys(bare_id(name)))
    columns: dict[str, Any] = {name: list(map(attrgetter(name), calls)) for name in _AS_THEY_ARE}
    columns["task"] = columns["run_id"] = _unique_ids(calls, files)
    columns["served_model"] = [served(call.served_model) for call in calls]
    columns["service_tier"] = [shown(call.tier) if call.tier != "default" else None for call in calls]
    columns["inference_geo"] = [call.region if call.region == "us" else None for call in calls]
    columns |= _model_columns(calls)
    columns |= _effort_columns(calls, columns["model"], effort)
    table = pd.DataFrame({name: _typed(name, values) for name, values in columns.items()}, copy=False)

    started = np.array([call.started for call in calls], dtype=float)
    table["started_at"] = pd.Series(np.round(started * 1e6).astype("datetime64[us]")).dt.tz_localize("UTC")
    table["answer_tokens"] = table["output_tokens"] - table["reasoning_tokens"]
    table = priced(table, [call.price for call in calls])
    # A log's retries are calls of their own.
    fixed = {"variant": VARIANT, "repeat": 0, "retry_cost_usd": 0.0, "judge_cost_usd": 0.0}
    for name in COLUMNS.keys() - set(table):
        table[name] = pd.Series(fixed.get(name), table.index, dtype=TYPES[name])
    table = table.astype({"cost_source": TEXT, "started_at": TIME})
    unused = [name for name in OPTIONAL if name in table and name not in RATES and table[name].isna().all()]
    table = table[in_order([name for name in table.columns if name not in unused])]

    table["route"] = pd.array([shown(call.route) or NO_ROUTE for call in calls], dtype=TEXT)
    table["request"] = pd.Series([call.request or pd.NA for call in calls], dtype=object)
    table["unreplayable"] = pd.array([call.gap and call.gap.value for call in calls], dtype=TEXT)
    if any(call.cache_hit for call in calls):
        table["cache_hit"] = pd.Series([call.cache_hit for call in calls], dtype=FLAG)
    return table


def _check_whole(call: Call) -> None:
    """Withhold a request that lacks something that the call plainly had."""
    request = call.request
    if request is None:
        return
    if call.uses_tools and request.tools == "[]":
        call.withhold(Gap.NO_TOOLS)
    elif call.uses_schema and not request.has_schema and request.tools == "[]":
        call.withhold(Gap.NO_SCHEMA)
    elif call.is_bare_text:
        most = len(f"{request.prompt}{request.tools}".encode()) / _BYTES_PER_TOKEN + _FRAMING_TOKENS
        if call.input_tokens is None or call.input_tokens > most:
            call.withhold(Gap.NO_MESSAGES)


def _unique_ids(calls: list[Call], files: list[str]) -> list[str]:
    """The id that the log has for each call, or else where it stands."""
    ids = [call.id or f"{files[call.file]}:{call.line}" for call in calls]
    if len(set(ids)) < len(ids):
        counts: dict[str, int] = {}
        for position, name in enumerate(ids):
            counts[name] = counts.get(name, 0) + 1
            if counts[name] > 1:
                ids[position] = f"{name}#{counts[name]}"
    return ids


def _model_columns(calls: list[Call]) -> dict[str, Any]:
    @cache
    def of(naming: tuple[Any, ...]) -> tuple[str | None, str]:
        provider, model_id = named(*naming)
        return provider, without_keys(f"{provider}/{model_id}" if provider else model_id)

    found = list(map(of, map(_naming, calls)))
    return {"provider": [each[0] for each in found], "model": [each[1] for each in found]}


def _effort_columns(calls: list[Call], models: list[str], stated: str | None) -> dict[str, Any]:
    settings = [call.settings for call in calls]
    levels = [each and each.effort for each in settings]
    sent = [each and each.effort_sent for each in settings]
    if stated:
        unnamed = {model: stated if has_levels(model) else "auto" for model in set(models)}
        levels = [
            unnamed[model] if fields in (None, "{}") else level
            for model, level, fields in zip(models, levels, sent, strict=True)
        ]
        sent = [None if fields == "{}" else fields for fields in sent]
    return {
        "effort": levels,
        "effort_sent": sent,
        "thinking_budget": [each and each.thinking_budget for each in settings],
    }


def _typed(name: str, values: list[Any]) -> Any:
    if TYPES[name] is COUNT:
        counts = np.array(values, dtype=float)
        return pd.arrays.IntegerArray(np.nan_to_num(counts).astype("int64"), np.isnan(counts))
    return pd.Series(values, dtype=TYPES[name])
