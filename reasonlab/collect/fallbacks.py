"""What a provider has refused that a request can do without. It is learnt once for each model, and announced."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from reasonlab.catalog.profile import Profile
from reasonlab.collect.call import Call
from reasonlab.collect.prompt_size import MARGIN, TEMPLATE_TOKENS
from reasonlab.request import Json
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.wire.fault import Cause, Fault
from reasonlab.wire.formats import write_request

# OpenAI's words for an organisation that it has not verified (github.com/openai/openai-cookbook/issues/2271).
_NO_SUMMARY = re.compile(r"reasoning[ .]summar")
_NO_STREAM = re.compile(r"verified to stream")
# Groq counts the prompt and the limit together against a minute's tokens, and answers 413 above that
# (github.com/zeeyado/koassistant.koplugin/issues/106).
_OVER_ALLOWANCE = re.compile(r"Limit (\d+), Requested (\d+)")
FREE_PLAN_TOKENS = 8000
# Groq's and Anthropic's words for a limit above the model's own.
_OVER_MAXIMUM = re.compile(r"max_\w{0,11}tokens`?(?: must be less than or equal to `?|: \d+ > )(\d+)")
# Other providers' words for that, and for a limit that leaves the prompt no room in the context.
_ABOUT_THE_LIMIT = re.compile(r"max[_ ]?\w{0,11}[_ ]?tokens|output token", re.IGNORECASE)
_ABOUT_THE_CONTEXT = re.compile(
    r"context|too long|reduce the length|\b(?:inputs?|prompt|messages)\b.{0,30}(?:\+|\b(?:and|plus)\b) .{0,20}max", re.I
)
_CONTEXT_SIZE = re.compile(r"(?:context (?:length|window|size)(?: is| of)?|>|<=) (\d[\d,]{2,9}\d)", re.IGNORECASE)
LEAST_MAXIMUM = 1024

# A signature holds only for the account or the model that made it.
_BAD_SEAL = re.compile(r"invalid .?signature|encrypted.content", re.IGNORECASE)

_ABOUT_THE_SCHEMA = re.compile(r"schema|response_format|output_config|structured|grammar|guided", re.IGNORECASE)

GUESS_GROWTH = MARGIN**2  # each time that a prompt proves longer than we guessed
LEAST_USEFUL_LIMIT = 256


@dataclass
class _Learnt:
    no_summary: bool = False
    no_stream: bool = False
    no_schema: bool = False
    dialect: Json = field(default_factory=dict)  # corrections to it
    maximum: int | None = None  # of the limit
    allowance: int | None = None  # of the prompt and the limit together
    # Where a refusal stated no size, the allowance to try next, by the length of its prompt. Longer prompts share it.
    guessed_contexts: dict[float, float] = field(default_factory=dict)
    prompt_scale: float = 1.0  # the provider's count of a prompt's tokens, over our guess
    notices: dict[str, str] = field(default_factory=dict)  # by what they are about


class Fallbacks:
    """Only what reasonlab chose is changed: a `max_tokens`, `stream` or `extra_body` of the user's stands."""

    def __init__(self) -> None:
        self._models: dict[Profile, _Learnt] = defaultdict(_Learnt)

    @property
    def notices(self) -> list[str]:
        return [notice for learnt in self._models.values() for notice in learnt.notices.values()]

    def written(self, call: Call) -> tuple[str, Json]:
        """The path and body of the call's request, less what its model is known to refuse."""
        target, learnt = call.target, self._models[call.target.profile]
        dialect = replace(target.dialect, **learnt.dialect) if learnt.dialect else target.dialect
        request = call.as_sent()
        if call.structured and not learnt.no_schema:
            request = call.structured.replace(max_tokens=request.max_tokens)
        path, body = write_request(request, dialect, target.profile.model.id)
        if learnt.no_summary:
            body = _without_summary(body)
        if learnt.no_stream:
            body = _without(body, "stream_options") | {"stream": False}
        if (learnt.maximum or learnt.allowance is not None) and _has_our_limit(call):
            body = _with_lower_limit(body, dialect.limit, learnt, must_have_one=call.cap_limit is not None)
        if learnt.guessed_contexts and (call.cap_limit or call.with_room) and dialect.limit in body:
            room = _guessed_room(body, dialect.limit, learnt)
            call.guessed_limit = int(room) if room < body[dialect.limit] else None
            body[dialect.limit] = call.guessed_limit or body[dialect.limit]
        return path, body

    def effort_sent(self, call: Call) -> str | None:
        """None if it is as planned."""
        is_changed = self._models[call.target.profile].no_summary
        return json.dumps(_without_summary(call.target.effort_fields)) if is_changed else None

    def can_avoid(self, call: Call, sent: Json, fault: Fault) -> bool:
        """Learn from a refusal. Returns whether the call would now be sent in another way."""
        if fault.cause not in (Cause.SETTING, Cause.PROMPT) and not _may_refuse_schema(call, fault):
            return False
        self._learn_of_fields(call, sent, fault.message)
        if _has_our_limit(call):
            self._learn_of_limit(call, sent, fault)
        if _may_refuse_schema(call, fault) and self.written(call)[1] == sent:
            self._models[call.target.profile].no_schema = True  # with no notice, since a verdict is read from text too
        return self.written(call)[1] != sent

    def _learn_of_fields(self, call: Call, sent: Json, message: str) -> None:
        target, learnt, name = call.target, self._models[call.target.profile], call.target.profile.name
        users_reasoning = call.request.extra_body.get("reasoning", {})
        is_our_summary = "summary" in target.effort_fields.get("reasoning", {}) and "summary" not in users_reasoning
        if is_our_summary and _NO_SUMMARY.search(message):
            learnt.no_summary = True
            learnt.notices["summary"] = (
                f"{name} refused to summarise its reasoning, as OpenAI does until an organisation is verified. "
                "It was asked again without a summary, so its runs have no reasoning text. Tokens and cost are whole."
            )
        if sent["stream"] and target.options["stream"] is None and _NO_STREAM.search(message):
            learnt.no_stream = True
            learnt.notices["stream"] = (
                f"{name} refused to stream until your organisation is verified. "
                "It was asked again without streaming, so its runs have no time to first token."
            )
        if refused := sorted(field for part in call.request.contents() for field in part.extra if field in message):
            learnt.dialect["takes_extras"] = False
            learnt.notices["blocks"] = f"{name} refused {refused[0]!r} in a message, so such fields were left out."
        if not any(turn.tool_calls and not turn.verbatim for turn in call.request.messages):
            return
        if "reasoning_content" in message:  # as Kimi and DeepSeek require, under any provider's name
            learnt.dialect["takes_thoughts"] = learnt.dialect.get("takes_thoughts", not target.dialect.takes_thoughts)
        elif _BAD_SEAL.search(message):
            learnt.dialect["takes_seals"] = ()
            learnt.notices["seals"] = f"{name} refused the signed reasoning in a task's history, so it was left out."

    def _learn_of_limit(self, call: Call, sent: Json, fault: Fault) -> None:
        profile = call.target.profile
        learnt, limit_field = self._models[profile], call.target.dialect.limit
        if limit_field not in sent:
            return
        if over := _OVER_MAXIMUM.search(fault.message):
            learnt.maximum = int(over[1])
            learnt.notices["maximum"] = (
                f"{profile.name} writes at most {learnt.maximum:,} tokens, so that is its limit."
            )
        elif (call.cap_limit or call.with_room) and fault.status != 413:
            if _ABOUT_THE_CONTEXT.search(fault.message):
                _learn_of_context(learnt, sent, limit_field, fault.message)
            elif _ABOUT_THE_LIMIT.search(fault.message):
                learnt.maximum = _lower_limit(sent[limit_field], fault.message) or learnt.maximum
        if fault.status != 413 or call.target.api != "chat":
            return
        guess = _prompt_tokens(sent, limit_field)
        if over := _OVER_ALLOWANCE.search(fault.message):
            allowance, prompt = int(over[1]), int(over[2]) - sent[limit_field]
            learnt.prompt_scale = max(learnt.prompt_scale, MARGIN * prompt / guess)
        elif guess < FREE_PLAN_TOKENS:  # too short to be refused for its bytes
            allowance = FREE_PLAN_TOKENS if sent[limit_field] > FREE_PLAN_TOKENS else 0
        else:
            return
        learnt.allowance = allowance
        if allowance:
            remedy = f"Its limit was lowered to fit {allowance:,} tokens with the prompt"
        else:
            remedy = "It was asked again with no limit, and so with the provider's own"
        learnt.notices["allowance"] = (
            f"{profile.name} refused a limit of {sent[limit_field]:,} tokens (HTTP 413), as Groq's free plan does. "
            f"{remedy}, so long reasoning may be truncated."
        )


def _may_refuse_schema(call: Call, fault: Fault) -> bool:
    """Many servers do not say what they refuse, and some refuse a schema with a status of 500."""
    is_named = fault.cause in (Cause.TRANSIENT, Cause.MODEL) and bool(_ABOUT_THE_SCHEMA.search(fault.message))
    return call.structured is not None and (fault.cause is Cause.SETTING or is_named)


def _has_our_limit(call: Call) -> bool:
    is_default = call.target.limit is not None and call.request.max_tokens is None
    return is_default or call.cap_limit is not None or call.with_room


def _learn_of_context(learnt: _Learnt, sent: Json, limit_field: str, refusal: str) -> None:
    """The prompt and the limit share the context, so a long prompt lowers its own limit and no other prompt's."""
    limit = sent[limit_field]
    if not (found := _CONTEXT_SIZE.search(refusal)):
        # Most contexts are a power of two, so the next one down is tried. A refusal costs nothing.
        prompt = MARGIN * _prompt_tokens(sent, limit_field)
        power_of_two = 2 ** math.floor(math.log2((prompt + limit) / MARGIN))
        guess = max(power_of_two, prompt + limit // 2)
        learnt.guessed_contexts[prompt] = min(guess, learnt.guessed_contexts.get(prompt, guess))
        return
    context = int(found[1].replace(",", ""))
    if learnt.allowance == context and limit > LEAST_MAXIMUM:  # we left room, so the prompt is longer than we guessed
        learnt.prompt_scale = min(BYTES_PER_TOKEN, learnt.prompt_scale * GUESS_GROWTH)
    learnt.allowance, learnt.prompt_scale = context, max(learnt.prompt_scale, MARGIN)


def _lower_limit(limit: int, refusal: str) -> int | None:
    """The highest figure in the refusal that may be the model's maximum, or else half of what was sent."""
    figures = [int(each.replace(",", "")) for each in re.findall(r"\b\d[\d,]{3,9}\b", refusal)]
    lower = max((each for each in figures if LEAST_MAXIMUM <= each < limit), default=limit // 2)
    return lower if lower >= LEAST_MAXIMUM else None


def _with_lower_limit(body: Json, limit_field: str, learnt: _Learnt, *, must_have_one: bool) -> Json:
    limit = min(body[limit_field], learnt.maximum or body[limit_field])
    if learnt.allowance is None:
        return body | {limit_field: limit}
    room = int(learnt.allowance - learnt.prompt_scale * _prompt_tokens(body, limit_field))
    if room >= LEAST_USEFUL_LIMIT:
        return body | {limit_field: min(limit, room)}
    return body | {limit_field: min(limit, LEAST_MAXIMUM)} if must_have_one else _without(body, limit_field)


def _guessed_room(body: Json, limit_field: str, learnt: _Learnt) -> float:
    prompt = MARGIN * _prompt_tokens(body, limit_field)
    contexts = [context for refused, context in learnt.guessed_contexts.items() if refused <= prompt]
    return max(min(contexts, default=math.inf) - prompt, LEAST_MAXIMUM)


def _prompt_tokens(body: Json, limit_field: str) -> float:
    text = json.dumps(_without(body, limit_field), ensure_ascii=False)
    return TEMPLATE_TOKENS + len(text.encode()) / BYTES_PER_TOKEN


def _without_summary(body: Json) -> Json:
    reasoning = _without(body.get("reasoning", {}), "summary")
    return body | {"reasoning": reasoning} if reasoning else _without(body, "reasoning")


def _without(body: Json, name: str) -> Json:
    return {key: value for key, value in body.items() if key != name}
