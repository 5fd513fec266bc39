"""The calls in a store of format 1, which kept a hash of each request's body and not the request.

A plain run's row says all that was asked, so it gets its Request and its key at once. Any other call is filed under
a loose key. It is reused only once a later call's body has proved to have its hash.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product, takewhile
from typing import Any

import msgspec

from reasonlab.errors import InputError
from reasonlab.request import Json, Message, Request, Schema, ToolCall, digest
from reasonlab.runs.table import COLUMNS
from reasonlab.runs.variants import variant_name
from reasonlab.storage.earlier_tables import upgraded_row
from reasonlab.storage.store import UNMATCHED, Entry, Identity
from reasonlab.storage.text import trimmed
from reasonlab.wire.dialect import LIMIT_FIELDS, Dialect, merged
from reasonlab.wire.formats import conversation_in, read_conversation, reply_turn, write_request

_FACTS = "_reasonlab"
_OPTIONS = ("system", "schema", "max_tokens", "temperature", "api", "stream", "extra_body", "template")


def entries(records: Iterable[tuple[str, str, bool, str]]) -> list[Entry]:
    """From the `request`, `role`, `counted` and `row` of each record."""
    parsed = [(old_key, role, bool(counted), json.loads(row)) for old_key, role, counted, row in records]
    gradings = {row["run_id"]: row for _, role, _, row in parsed if role == "grade"}
    found: list[Entry] = []
    old_keys: dict[str | None, set[str]] = defaultdict(set)
    for old_key, role, is_answered, old in parsed:
        if role == "tokens":
            found.append(Entry(old_key, role, is_answered, old, {}))
        elif role == "tool":
            found.append(Entry(UNMATCHED + old_key, role, is_answered, old, {}))
        elif role != "grade":
            row, facts = _as_last_graded(old, gradings.get(old["run_id"]))
            key, request = _identified(old, row) if role == "run" else (None, None)
            old_keys[key].add(old_key)
            found.append(Entry(key or _loose_key_of(role, row), role, is_answered, row, facts, request))
            facts["format_1_key"] = old_key
    # Rows that look alike and had two keys differ in something that they do not show.
    for position, entry in enumerate(found):
        if len(old_keys.get(entry.key, ())) > 1:
            found[position] = entry._replace(key=_loose_key_of(entry.role, entry.row), request=None)
    return found


def loose_key(model: str, role: str, prompt: str, repeat: int) -> str:
    return UNMATCHED + digest([model, role, prompt, repeat])


def possible_keys(identity: Identity, request: Request, prompt: str, own: Dialect, generic: Dialect) -> Iterator[str]:
    """The keys that format 1 may have given this call, the likeliest first.

    It hashed a body in the words of reasonlab's first release, which knew fewer providers' own.
    """
    model, server, api, label, repeat, duplicate, part_of = identity
    as_generic = {"level": generic.level, "off": generic.off, "budget": own.budget and generic.budget}
    guesses: list[list[Json]] = [
        [{}, as_generic | {"closes_schemas": False, "asks_for_usage": generic.asks_for_usage, "seed": "seed"}],
        [{}, {"closes_schemas": False}] if own.closes_schemas and request.schema else [{}],
        [{}, *({"limit": name} for name in LIMIT_FIELDS)],
        [{}, *({"default_limit": tokens} for tokens in (None, 16384, 32000, 64000))],
        [{}, {"body": {}}, {"rejects": tuple(name for name in own.rejects if name != "temperature")}],
    ]
    # The key of a step with tools was made from that of its first request without them.
    asked = request.replace(messages=tuple(takewhile(lambda message: not message.verbatim, request.messages)))
    plain = asked.replace(continuation=None, tools=())
    for changes in product(*guesses):
        dialect = replace(own, auto={}, **merged(*changes))
        _, body = write_request(plain, dialect, model.partition("/")[2])
        key = digest([model, server, api, request.effort, body, label, repeat, duplicate, part_of])
        if request.continuation and request.continuation.is_closed:
            key = digest([key, conversation_in(prompt), request.continuation.thought])
        if request.tools:
            _, whole = write_request(request, own, model)
            turns = "input" if api == "responses" else "messages"
            key = digest([key, conversation_in(prompt), whole["tools"], whole[turns][len(body[turns]) :]])
        yield key


def _loose_key_of(role: str, row: Json) -> str:
    return loose_key(row["model"], role, row["prompt"], row["repeat"])


def _as_last_graded(old: Json, grading: Json | None) -> tuple[Json, Json]:
    facts = old.get(_FACTS, {})
    if grading:
        old = {
            name: old[name] for name in old if name in COLUMNS and name not in ("server", "thinking_budget")
        } | grading
        facts = facts | grading[_FACTS]
    row = upgraded_row({name: value for name, value in old.items() if name != _FACTS}, facts)
    if row["score"] is not None and "added" not in facts:
        row["grader"] = "not recorded"
    kept = {"logprobs": facts.get("logprobs"), "turn": _turn_of(row["api"], facts.get("turn"))}
    return row, {name: value for name, value in kept.items() if value}


def _turn_of(api: str, turn: list[Any] | None) -> Json | None:
    if not turn:
        return None
    calls, items = turn
    spelled: Json = msgspec.to_builtins(reply_turn(api, [ToolCall(*call) for call in calls], items))
    return spelled


def _identified(old: Json, row: Json) -> tuple[str | None, Request | None]:
    """The key and Request of a plain run, unless its row leaves them in doubt."""
    options, server, system = json.loads(row["options"]), old.get(_FACTS, {}).get("server"), old.get("system")
    is_redacted = "[key]" in f"{server}{row['options']}"
    # Some of Shannon AI's models were not streamed on the format that was asked for.
    is_stream_known = "stream" in options or not (row["provider"] == "shannon" and "api" in options)
    if not server or is_redacted or not is_stream_known or "steps" in row or not isinstance(system, str | None):
        return None, None
    try:
        turns = conversation_in(row["prompt"])
        messages, continuation = read_conversation(turns) if turns else ((Message.of("user", row["prompt"]),), None)
    except InputError:
        return None, None
    request = Request(
        messages,
        row["effort"],
        row["thinking_budget"],
        schema=Schema(options["schema"]) if "schema" in options else None,
        continuation=continuation,
        max_tokens=options.get("max_tokens"),
        temperature=options.get("temperature"),
        seed=options["seed"] + row["repeat"] if "seed" in options else None,
        stream=options.get("stream", True),
        extra_body=options.get("extra_body", {}),
    ).with_system(options.get("system"), trimmed(system or ""))
    identity = Identity(row["model"], server, row["api"], _label(row["variant"], options), row["repeat"])
    return identity.key(request), request


def _label(variant: str, options: Json) -> str | None:
    """With no label, a variant is named for its options, and for a temperature that the provider was not sent."""
    named = [part for part in variant.split(", ") if "temperature" in options or not part.startswith("temperature=")]
    is_usual = ", ".join(named) == variant_name({name: options[name] for name in _OPTIONS if name in options})
    return None if is_usual else variant
