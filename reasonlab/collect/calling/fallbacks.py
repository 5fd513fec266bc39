"""What a provider has refused that a request can do without. It is learnt once for each model, and announced."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from reasonlab.catalog.profile import Profile
from reasonlab.collect.calling.call import Call
from reasonlab.wire.conversation import block_fields
from reasonlab.wire.fault import Cause, Fault
from reasonlab.wire.request import Body

# OpenAI's words for an organisation that it has not verified (github.com/openai/openai-cookbook/issues/2271).
_NO_SUMMARY = re.compile(r"reasoning[ .]summar")
_NO_STREAM = re.compile(r"verified to stream")
# Groq counts the prompt and the limit together against a minute's tokens, and answers 413 above that
# (github.com/zeeyado/koassistant.koplugin/issues/106).
_OVER_ALLOWANCE = re.compile(r"Limit (\d+), Requested (\d+)")
FREE_PLAN_TOKENS = 8000
# Groq's and Anthropic's words for a limit above the model's own.
_OVER_MAXIMUM = re.compile(r"max_\w{0,11}tokens`?(?: must be less than or equal to `?|: \d+ > )(\d+)")

BYTES_A_TOKEN, TEMPLATE_TOKENS, MARGIN = 4, 100, 1.1
LEAST_USEFUL_LIMIT = 256


@dataclass
class _Learnt:
    no_summary: bool = False
    no_stream: bool = False
    only_text: bool = False
    maximum: int | None = None  # of the limit
    allowance: int | None = None  # of the prompt and the limit together
    prompt_scale: float = 1.0  # the provider's count of a prompt's tokens, over our guess
    notices: dict[str, str] = field(default_factory=dict)  # by what they are about


class Fallbacks:
    """Only what reasonlab chose is changed: a `max_tokens`, `stream` or `extra_body` of the user's stands."""

    def __init__(self) -> None:
        self._models: dict[Profile, _Learnt] = defaultdict(_Learnt)

    @property
    def notices(self) -> list[str]:
        return [notice for learnt in self._models.values() for notice in learnt.notices.values()]

    def body(self, call: Call) -> Body:
        """The call's request, less what its model is known to refuse."""
        route, learnt = call.route, self._models[call.route.profile]
        body = route.body(call.task, call.repeat, only_text=learnt.only_text)
        if learnt.no_summary:
            body = _without_summary(body)
        if learnt.no_stream:
            body = _without(body, "stream_options") | {"stream": False}
        if (learnt.maximum or learnt.allowance is not None) and _has_our_limit(call):
            body = _with_lower_limit(body, route.profile.dialects[route.api].limit, learnt)
        return body

    def effort_sent(self, call: Call) -> str:
        planned: str = call.route.columns["effort_sent"]
        if self._models[call.route.profile].no_summary:
            return json.dumps(_without_summary(json.loads(planned)))
        return planned

    def can_avoid(self, call: Call, sent: Body, fault: Fault) -> bool:
        """Learn from a refusal. Returns whether the call would now be sent in another way."""
        if fault.cause not in (Cause.SETTING, Cause.PROMPT):
            return False
        self._learn_of_fields(call, sent, fault.message)
        if _has_our_limit(call):
            self._learn_of_limit(call, sent, fault)
        return self.body(call) != sent

    def _learn_of_fields(self, call: Call, sent: Body, message: str) -> None:
        route, learnt, name = call.route, self._models[call.route.profile], call.route.profile.name
        users_reasoning = route.asked.get("extra_body", {}).get("reasoning", {})
        is_our_summary = "summary" in route.columns["effort_sent"] and "summary" not in users_reasoning
        if is_our_summary and _NO_SUMMARY.search(message):
            learnt.no_summary = True
            learnt.notices["summary"] = (
                f"{name} refused to summarise its reasoning, as OpenAI does until an organisation is verified. "
                "It was asked again without a summary, so its runs have no reasoning text. Tokens and cost are whole."
            )
        if sent["stream"] and route.options["stream"] is None and _NO_STREAM.search(message):
            learnt.no_stream = True
            learnt.notices["stream"] = (
                f"{name} refused to stream until your organisation is verified. "
                "It was asked again without streaming, so its runs have no time to first token."
            )
        if refused := sorted(each for each in block_fields(call.task.messages or ()) if each in message):
            learnt.only_text = True
            learnt.notices["blocks"] = f"{name} refused {refused[0]!r} in a text block, so only the text was sent."

    def _learn_of_limit(self, call: Call, sent: Body, fault: Fault) -> None:
        profile = call.route.profile
        learnt, limit_field = self._models[profile], profile.dialects[call.route.api].limit
        if limit_field not in sent:
            return
        if over := _OVER_MAXIMUM.search(fault.message):
            learnt.maximum = int(over[1])
            learnt.notices["maximum"] = (
                f"{profile.name} writes at most {learnt.maximum:,} tokens, so that is its limit."
            )
        if fault.status != 413 or call.route.api != "chat":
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
            f"{profile.name} refused a limit of {call.route.limit:,} tokens (HTTP 413), as Groq's free plan does. "
            f"{remedy}, so long reasoning may be truncated."
        )


def _has_our_limit(call: Call) -> bool:
    return call.route.limit is not None and call.route.options["max_tokens"] is None


def _with_lower_limit(body: Body, limit_field: str, learnt: _Learnt) -> Body:
    limit = min(body[limit_field], learnt.maximum or body[limit_field])
    if learnt.allowance is None:
        return body | {limit_field: limit}
    room = int(learnt.allowance - learnt.prompt_scale * _prompt_tokens(body, limit_field))
    return body | {limit_field: min(limit, room)} if room >= LEAST_USEFUL_LIMIT else _without(body, limit_field)


def _prompt_tokens(body: Body, limit_field: str) -> float:
    text = json.dumps(_without(body, limit_field), ensure_ascii=False)
    return TEMPLATE_TOKENS + len(text.encode()) / BYTES_A_TOKEN


def _without_summary(body: Body) -> Body:
    reasoning = _without(body.get("reasoning", {}), "summary")
    return body | {"reasoning": reasoning} if reasoning else _without(body, "reasoning")


def _without(body: Body, name: str) -> Body:
    return {key: value for key, value in body.items() if key != name}
