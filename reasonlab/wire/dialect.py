"""What one provider takes on one format, and the fields that all three formats spell alike."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from reasonlab.errors import InputError
from reasonlab.request import Json, Message, Other, Part, Reasoning, Request, Seal, ToolCall, ToolResult, digest
from reasonlab.runs.traces import BUDGET_MESSAGE
from reasonlab.wire.effort import Path, leaves, read_effort

Template = Mapping[str, Any]

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# Sent with an effort, to have the reasoning returned. They do not set its depth.
_BESIDE_THE_EFFORT = {"summary", "display", "include_thoughts", "reasoning_budget_message", "reasoning_format"}
# Set through extra_body, each would make a row claim a request that was not sent.
_RESERVED = dict.fromkeys((*LIMIT_FIELDS, "n_predict", "num_predict"), "max_tokens") | {"disable_thinking": "efforts"}
_RESERVED_AT_TOP = {"model": "models", "messages": "prompts", "input": "prompts", "stream": "stream", "n": "repeats"}


@dataclass(frozen=True)
class Dialect:
    """How a provider spells a request on one format. providers.toml fills it in."""

    api: str
    limit: str  # the name of the field
    level: Template
    off: Template
    budget: Template | None
    auto: Template = field(default_factory=dict)  # asks for the reasoning text, and leaves the depth alone
    body: Template = field(default_factory=dict)
    with_tools: Template = field(default_factory=dict)  # asks for the reasoning in a form that can be sent back
    rejects: tuple[str, ...] = ()
    schema: bool | str = True  # or the name of the format whose field it takes
    closes_schemas: bool = False  # it takes only the schemas that OpenAI or Anthropic can enforce
    default_limit: int | None = None  # where it needs a limit and the request has none
    asks_for_usage: bool = False
    seed: str = "seed"
    zero_seed: int = 0  # what is sent for a seed of 0
    prefill: Template | None = None  # the `turn`, `body` and `path` that continue an open thought
    probe: Template | None = None  # the same, to close a thought and go on to the answer
    # What it needs of an earlier turn that called a tool:
    takes_thoughts: bool = False  # the reasoning, as text
    takes_seals: tuple[str, ...] = ()  # the signed fields of these names
    default_seal: Template | None = None  # on a call that another model made
    call_ids: str = r"[A-Za-z0-9_-]{1,40}"
    takes_extras: bool = True  # fields such as cache_control

    def effort_fields(self, effort: str, thinking_budget: int | None) -> Json:
        template = {"auto": self.auto, "off": self.off}.get(effort, self.level)
        if thinking_budget and self.budget:
            template = self.budget
        values = {"$level": effort, "$budget": thinking_budget, "$budget_message": BUDGET_MESSAGE}
        return dict(filled(template, values))

    def continuing(self, request: Request) -> Json:
        """The `turn`, `body` and `path` that go on from the request's thought. Empty if it has none."""
        if (start := request.continuation) is None:
            return {}
        template, text = self.prefill, (start.opening or "<think>\n") + start.thought
        if start.is_closed:
            template, text = self.probe, f"<think>\n{start.thought.strip()}\n</think>\n\n"
        if template is None or request.tools:
            raise InputError(
                f"it ends in an open thought, which cannot be continued here on the {self.api} format. Without tools, "
                "llamacpp, local, vllm, deepseek and mistral can, on chat; for a server of your own, give its "
                "Provider one of those names. Or remove the last assistant turn."
            )
        return dict(filled(template, {"$text": text, "$thought": start.thought}))

    def body_with(self, own_fields: Json, request: Request, model: str) -> Json:
        """The whole body, around the fields that only this format has."""
        body: Json = {"model": model, "stream": request.stream}
        if request.stream and self.asks_for_usage:
            body["stream_options"] = {"include_usage": True}
        if limit := request.max_tokens or self.default_limit:
            body[self.limit] = limit
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.seed is not None:
            body[self.seed] = request.seed or self.zero_seed
        effort = self.effort_fields(request.effort, request.thinking_budget)
        return merged(body, self.with_tools if request.tools else {}, self.body, effort, own_fields, request.extra_body)

    def without_rejected(self, request: Request) -> Request:
        return request.replace(**dict.fromkeys(self.rejects)) if self.rejects else request

    def adapted(self, request: Request) -> Request:
        """The request as this provider takes it. Most refuse another model's reasoning, and some require it."""
        own_calls = {call.id for message in request.messages if message.verbatim for call in message.tool_calls}
        messages = []
        for message in request.messages:
            if not message.verbatim:
                is_assistant = message.role == "assistant"
                parts = self._earlier_turn(message, bool(request.tools)) if is_assistant else message.parts
                message = replace(message, parts=tuple(self._part(part, own_calls) for part in parts))
            if message.parts:
                messages.append(message)
        return self.without_rejected(request).replace(messages=tuple(messages))

    def _earlier_turn(self, message: Message, has_tools: bool) -> list[Part]:
        calls = message.tool_calls
        kept: list[Part] = [
            part for part in message.parts if not isinstance(part, Reasoning) or (calls and self._takes(part.seal))
        ]
        is_sealed = any(isinstance(part, Reasoning) for part in kept)
        for position, call in enumerate(calls):
            seal = call.seal if is_sealed or self._takes(call.seal) else None
            if seal is None and position == 0 and self.default_seal:
                seal = Seal(self.api, dict(self.default_seal))
            kept[kept.index(call)] = replace(call, seal=seal)
        if self.takes_thoughts and not is_sealed and (calls or (has_tools and message.reasoning)):
            kept.insert(0, Reasoning(message.reasoning))
        return kept

    def _takes(self, seal: Seal | None) -> bool:
        return seal is not None and seal.api == self.api and any(map(seal.fields.get, self.takes_seals))

    def _part(self, part: Part, own_calls: Collection[str]) -> Part:
        if isinstance(part, Other) and part.api not in (None, self.api):
            raise InputError(f"it has a part of type {part.fields.get('type')!r}, which only api={part.api!r} takes.")
        if isinstance(part, ToolCall):
            part = replace(part, id=self._call_id(part.id))
        elif isinstance(part, ToolResult) and part.call_id not in own_calls:
            part = replace(part, call_id=self._call_id(part.call_id))
        return part if self.takes_extras else replace(part, extra={})

    def _call_id(self, call_id: str) -> str:
        """Nine letters and digits suit every provider."""
        return call_id if re.fullmatch(self.call_ids, call_id) else digest(call_id)[:9]


def read_options(body: Json) -> Json:
    """The fields of a Request that `body_with` writes, from a body less its format's own fields."""
    effort = read_effort(body)
    rest = _without(body, {*effort.fields, *(path for path, _ in leaves(body) if path[-1] in _BESIDE_THE_EFFORT)})
    limits = [rest.pop(name) for name in LIMIT_FIELDS if name in rest]
    seeds = [rest.pop(name) for name in ("seed", "random_seed") if name in rest]
    for name in ("model", "stream_options", "store", "include"):  # they change no answer
        rest.pop(name, None)
    return {
        "effort": effort.level,
        "thinking_budget": effort.thinking_budget,
        "max_tokens": limits[0] if limits else None,
        "seed": seeds[0] if seeds else None,
        "temperature": rest.pop("temperature", None),
        "stream": bool(rest.pop("stream", False)),
        "extra_body": rest,
    }


def check_extra_body(extra_body: Mapping[str, Any]) -> None:
    sets_effort = read_effort(extra_body).fields
    for path, _ in leaves(extra_body):
        argument = _RESERVED_AT_TOP.get(path[0]) or _RESERVED.get(path[-1])
        if path in sets_effort or path == ("reasoning",) or "thinking" in path:
            argument = "efforts"
        if argument:
            raise InputError(
                f"extra_body sets {'.'.join(path)!r}, which would mislabel the rows. Use {argument}= instead."
            )


def merged(*bodies: Mapping[str, Any]) -> Json:
    """Nested objects are combined; elsewhere the later value wins."""
    result: Json = {}
    for body in bodies:
        for key, value in body.items():
            both_objects = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both_objects else value
    return result


def filled(template: Any, values: Mapping[str, object]) -> Any:
    if isinstance(template, Mapping):
        return {key: filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(each, values) for each in template]
    return values.get(template, template)


def _without(body: Json, paths: Collection[Path], above: Path = ()) -> Json:
    """An object that is left empty goes too."""
    kept = {}
    for name, value in body.items():
        if isinstance(value, dict):
            value = _without(value, paths, (*above, name)) or None
        if value is not None and (*above, name) not in paths:
            kept[name] = value
    return kept
