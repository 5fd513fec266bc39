"""The part of a request that is the same for every task of a setting."""

from typing import Any

from reasonlab.catalog.profile import Dialect, Profile
from reasonlab.errors import InputError
from reasonlab.wire.request import Body, closed, merged, schema_fields, stream_fields

ROOM_TO_ANSWER = 4096  # tokens beyond a thinking budget, where the format needs a limit and the user gave none
DEEP_LEVELS = ("xhigh", "max")


def accepted(profile: Profile, level: str, api: str, asked: dict[str, Any]) -> dict[str, Any]:
    """The options, less those that the provider would refuse."""
    rejected = profile.rejected(level, api)
    return {name: value for name, value in asked.items() if name not in rejected}


def fixed_body(profile: Profile, level: str, api: str, stream: bool, asked: dict[str, Any]) -> Body:
    dialect, sent = profile.dialects[api], accepted(profile, level, api, asked)
    effort = profile.effort_fields(level, api)
    body = {"model": profile.model.id} | stream_fields(stream, ask_for_usage=api == "chat" and dialect.asks_for_usage)
    if dialect.needs_limit:
        body[dialect.limit] = _needed_limit(profile, level, effort, sent.get("max_tokens"))
    elif "max_tokens" in sent:
        body[dialect.limit] = sent["max_tokens"]
    if "temperature" in sent:
        body["temperature"] = sent["temperature"]
    if "schema" in sent:
        if not dialect.schema:
            raise InputError(f"{profile.name} cannot hold an answer to a schema on the {api} format. Leave api= out.")
        schema = closed(sent["schema"]) if profile.wants_closed_schema else sent["schema"]
        body |= schema_fields(api if dialect.schema is True else dialect.schema, schema)
    return merged(body, dialect.body, effort, sent.get("extra_body", {}))


def seed_fields(dialect: Dialect, seed: int | None, repeat: int) -> Body:
    if seed is None or "seed" in dialect.rejects:
        return {}
    return {dialect.seed: (seed + repeat) or dialect.zero_seed}


def _needed_limit(profile: Profile, level: str, effort: Body, asked: int | None) -> int:
    budget = effort.get("thinking", {}).get("budget_tokens", 0) if profile.limit_bounds_reasoning else 0
    if profile.min_budget and budget and not profile.min_budget <= budget < (asked or budget + 1):
        raise InputError(
            f"{profile.name} at {level!r} has a thinking budget of {budget:,} tokens, which must be at least "
            f"{profile.min_budget:,} and below max_tokens. Raise max_tokens, or give Model(efforts={{...}})."
        )
    usual = profile.default_limit
    if profile.deep_limit and level in DEEP_LEVELS:
        usual = profile.output_limit or profile.deep_limit
    roomy = max(usual, budget + ROOM_TO_ANSWER)
    return asked or min(roomy, profile.output_limit or roomy)
