"""Turn a decoded reply into a row's status, texts, tokens and cost."""

import json
import sys
from dataclasses import replace
from typing import Any

from reasonlab.catalog.provider import BuiltIn
from reasonlab.collect.calling.call import Outcome
from reasonlab.collect.calling.pricing import price, rates
from reasonlab.collect.planning.route import Route
from reasonlab.wire.fault import MAX_MESSAGE, Cause, Fault
from reasonlab.wire.reply import Reply, Texts
from reasonlab.wire.shares import split_output
from reasonlab.wire.tools import Turn


def to_outcome(route: Route, reply: Reply, texts: Texts, tokenized: int | None = None) -> Outcome:
    profile, usage = route.profile, reply.usage
    if texts.kind == "summary" and profile.summary_is_full:
        texts = replace(texts, kind="full")
    elif texts.kind == "none" and route.hides_reasoning:
        texts = replace(texts, kind="hidden")
    shares = split_output(usage, texts, tokenized)
    status, error = _status(route, reply, texts)
    cost, cost_source = price(route, usage)
    return Outcome(
        status,
        error,
        served_model=sys.intern(reply.served_model) if isinstance(reply.served_model, str) else None,
        reasoning=route.redactor.answer(texts.reasoning),
        answer=route.redactor.answer(texts.answer),
        reasoning_kind=None if reply.fault and shares.kind == "none" else shares.kind,
        input_tokens=usage.input,
        cached_tokens=usage.cached,
        output_tokens=usage.output,
        reasoning_tokens=shares.reasoning,
        answer_tokens=None if shares.reasoning is None or usage.output is None else usage.output - shares.reasoning,
        tokens_source=shares.source,
        first_token_s=texts.first_token_s,
        first_answer_s=texts.first_answer_s,
        latency_s=reply.now,
        cost_usd=cost,
        cost_source=cost_source,
        rates=None if cost is None else rates(route, usage),
        turn=_redacted(route, reply.turn) if reply.turn and status == "ok" and route.options["tools"] else None,
        charged_usd=usage.cost or 0.0,
    )


def _status(route: Route, reply: Reply, texts: Texts) -> tuple[str, str | None]:
    if reply.fault:
        return "error", _explained(route, reply.fault)
    if reply.finish == "refusal" or (reply.refusal and not texts.answer):
        return "refused", f"The model or its filter refused. {_shown(route, reply.refusal)}".strip()
    # On Responses, llama.cpp and vLLM say "completed" even when the limit cut the reply short.
    at_limit = route.api == "responses" and route.is_bounded and (reply.usage.output or 0) >= (route.limit or 0)
    if reply.finish == "length" or at_limit:
        when = "during the answer" if texts.answer else "before any answer"
        return "truncated", f"The token limit was reached {when}. Raise max_tokens or lower the effort."
    if reply.turn and route.options["tools"]:
        return "ok", None
    if not texts.answer:
        return "empty", "The model stopped without an answer. Look at its reasoning, or try another level."
    return "ok", _schema_complaint(route.options["schema"], texts.answer)


def _redacted(route: Route, turn: Turn) -> Turn:
    return Turn.of(json.loads(route.redactor.answer(json.dumps(turn))))


def _explained(route: Route, fault: Fault) -> str:
    provider = route.profile.provider
    advice = {
        Cause.KEY: f"Check {provider.key_variable if isinstance(provider, BuiltIn) else 'the api_key'}.",
        Cause.BALANCE: f"Check your balance at {provider.name}.",
        Cause.MODEL: "Check the model's name and the base URL.",
        Cause.UNREACHABLE: f"Check that {provider.redact(provider.public_url)} is up.",
    }
    message = _shown(route, fault.message)
    return f"{message.rstrip('.')}. {advice[fault.cause]}" if fault.cause in advice else message


def _shown(route: Route, message: str) -> str:
    return route.redactor.error(message)[:MAX_MESSAGE].encode(errors="replace").decode()


def _schema_complaint(schema: dict[str, Any] | None, answer: str) -> str | None:
    """Some servers accept a schema and ignore it."""
    if schema is None:
        return None
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # An empty registry, so that a $ref is never fetched.
        fits = Draft202012Validator(schema, registry=Registry()).is_valid(json.loads(answer))
    except (ValueError, RecursionError):
        fits = False
    except Unresolvable:
        return None
    return None if fits else "The answer does not fit the schema."
