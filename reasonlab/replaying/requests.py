"""A logged request, as it is sent at another setting."""

import re
from dataclasses import dataclass

from msgspec.structs import replace

from reasonlab.collect.target import Target
from reasonlab.request import Json, Message, Reasoning, Request, ToolCall
from reasonlab.runs.effort import LEVELS, level_of
from reasonlab.tasks.task import Task
from reasonlab.wire.dialect import merged

# Only fields that are known to shape an answer are sent. Others may hold an address or a key for a gateway to use.
_SAMPLING = {"top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty", "repeat_penalty"}
_STOP_FIELD = {"chat": "stop", "messages": "stop_sequences"}
_STOPS = set(_STOP_FIELD.values())
_OF_THE_MODEL = {"logit_bias", "verbosity", "text", "provider", "chat_template_kwargs", "context_management"}
_SHAPING = {
    *(
        "parallel_tool_calls",
        "truncation",
        "cache_control",
        "prediction",
        "inference_geo",
        "safety_settings",
        "venice_parameters",
    ),
    *("grammar", "guided_choice", "guided_json", "guided_regex", "guided_grammar", "structured_outputs"),
}
_BOOKKEEPING = {
    *("user", "metadata", "safety_identifier", "service_tier", "prompt_cache_key", "prompt_cache_retention", "n"),
    *("logprobs", "top_logprobs", "usage", "background", "timeout", "max_retries"),
}
_RUN_BY_THE_PROVIDER = {"mcp_servers", "web_search_options", "search_parameters", "plugins", "container"}
# While they reason, these take no temperature of the caller's, behind any gateway.
_FIXED_TEMPERATURE = re.compile(r"claude|\bgpt-[5-9]|(?:^|/)o\d\b", re.IGNORECASE)


def why_not_replayed(request: Request) -> str | None:
    """As the end of a sentence about calls."""
    if any(tool.built_in for tool in request.tools) or any(map(request.extra_body.get, _RUN_BY_THE_PROVIDER)):
        return "use a provider's own tools, which a replay would run"
    if request.extra_body.get("n", 1) != 1:
        return "ask for several answers at once"
    return None


@dataclass(frozen=True)
class LoggedCall:
    request: Request
    model: str  # the name under which it is called now, if it can be
    api: str | None
    effort: str | None
    has_reasoned: bool

    def sent_to(self, target: Target, task: Task, repeat: int = 0) -> Request:
        """The same conversation, tools and schema. An option that suited only the logged setting is left out.

        The user's options, which `target` has, come before the logged ones.
        """
        logged, request = self.request, target.request(task, repeat)
        # A signature holds only for the model that made it, and only while that reasons.
        if not self._is_own_model(target) or target.effort == "off":
            request = request.replace(messages=tuple(map(_unsigned, request.messages)))
        if request.temperature is None and not self._refuses_temperature(target):
            request = request.replace(temperature=logged.temperature)
        if request.seed is None and logged.seed is not None:
            request = request.replace(seed=logged.seed + repeat)
        limits = [request.max_tokens, self._limit(target)]
        return request.replace(
            max_tokens=min(filter(None, limits), default=None),
            extra_body=merged(self._fields(target), request.extra_body),
        )

    def fields_left_out(self, sent: Request) -> set[str]:
        """The logged options that this request goes without, and that might have changed its answer."""
        names = set(self.request.extra_body) - set(sent.extra_body) - _BOOKKEEPING
        names -= _STOPS if _STOPS & set(sent.extra_body) else set()
        options = [name for name in ("max_tokens", "temperature") if getattr(self.request, name) is not None]
        return names | {name for name in options if getattr(sent, name) is None}

    def is_at(self, target: Target) -> bool:
        """Whether the target asks this call's model for its effort. A control asks for none where none was logged."""
        if (budget := self.request.thinking_budget) is not None:
            return self._is_own_model(target) and target.thinking_budget == budget
        return self._is_own_model(target) and target.effort == (self.effort or "auto")

    def _is_own_model(self, target: Target) -> bool:
        return target.profile.name == self.model

    def _newly_reasons(self, target: Target) -> bool:
        """Whether the target reasons, and the logged call is no proof that it takes the logged options as it does."""
        is_proved = self.is_at(target) or (self._is_own_model(target) and self.has_reasoned)
        return _reasons(target) and not is_proved

    def _refuses_temperature(self, target: Target) -> bool:
        model = target.profile.model
        return self._newly_reasons(target) and bool(_FIXED_TEMPERATURE.search(model.serves or model.id))

    def _limit(self, target: Target) -> int | None:
        """The logged limit, unless the target may reason for longer than the call that it was chosen for."""
        limit = self.request.max_tokens
        if limit is None or not (self.is_at(target) or self._is_shallower(target) or not _reasons(target)):
            return None
        if not self.is_at(target) and (target.thinking_budget or 0) >= limit:
            return None
        return min(limit, target.profile.output_limit or limit)

    def _is_shallower(self, target: Target) -> bool:
        if not self._is_own_model(target):
            return False
        if self.request.thinking_budget and target.thinking_budget:
            return target.thinking_budget <= self.request.thinking_budget
        if self.effort in (None, "auto") or level_of(target.effort) == "auto":
            return False
        return LEVELS.index(target.effort) <= LEVELS.index(self.effort)

    def _fields(self, target: Target) -> Json:
        """The other logged fields that the target can be sent."""
        fields, names = self.request.extra_body, set[str]()
        samples_freely = not (self._newly_reasons(target) or "temperature" in target.dialect.rejects)
        if target.profile.provider.name == self.model.partition("/")[0] and self.api in (None, target.api):
            names = _SHAPING | _OF_THE_MODEL | (_SAMPLING if samples_freely else set())
            names -= set() if self._is_own_model(target) else _OF_THE_MODEL
        kept = {name: value for name, value in fields.items() if name in names}
        # Two of the formats can stop at a text, each by its own name.
        stop = fields.get("stop") or fields.get("stop_sequences")
        if stop and target.api in _STOP_FIELD and not self._newly_reasons(target):
            kept[_STOP_FIELD[target.api]] = [stop] if isinstance(stop, str) else stop
        return kept


def _reasons(target: Target) -> bool:
    return target.profile.reasons and target.effort != "off"


def _unsigned(message: Message) -> Message:
    parts = [replace(part, seal=None) if isinstance(part, Reasoning | ToolCall) else part for part in message.parts]
    return message if parts == list(message.parts) else replace(message, parts=tuple(parts))
