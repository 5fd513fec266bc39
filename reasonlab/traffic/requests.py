"""A logged body as a call's request: whole and safe to send again, or else the reason why it is not."""

import json
import re
from itertools import filterfalse
from typing import Any

from reasonlab.catalog.secrets import is_secret_name
from reasonlab.request import Attachment, Json, Other, ToolCall, ToolResult
from reasonlab.traffic.call import Call, Gap, Settings
from reasonlab.traffic.values import MALFORMED, encoded
from reasonlab.wire.dialect import merged
from reasonlab.wire.effort import read_effort
from reasonlab.wire.formats import read_conversation
from reasonlab.wire.logged import LoggedRequest, read_settings

# A tracer logs its own and its SDK's arguments among the request's, so of those only these are kept.
_KNOWN_OPTIONS = frozenset(
    {
        *("max_tokens", "max_completion_tokens", "max_output_tokens", "stop", "stop_sequences", "seed", "random_seed"),
        *("temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty"),
        *("logit_bias", "response_format", "text", "output_config", "verbosity", "prediction", "truncation"),
        *("tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "web_search_options", "context_management"),
        *("reasoning", "thinking", "chat_template_kwargs", "service_tier", "speed", "inference_geo", "cache_control"),
        *("stream", "modalities", "audio", "n"),
    }
)
# These say where, how or as whom a call was sent. None shapes its answer.
_PLUMBING = re.compile(
    r"header|url|base$|host|endpoint|proxy|callback|webhook|fallback|retries|timeout|metadata|^extra_query$|^provider$"
    r"|^(litellm|langfuse|aws|azure|vertex|mock|api)_|^(route|models|tags|betas|background|organization|project)$"
)
# Left out before anything else, since they differ from call to call, and would keep settings from being shared.
_PER_CALL = frozenset(
    {
        *("messages", "input", "system", "instructions", "model", "metadata", "litellm_metadata", "user"),
        *("safety_identifier", "prompt_cache_key", "litellm_call_id", "litellm_trace_id", "headers", "extra_headers"),
        *("id", "created_at", "completed_at", "proxy_server_request", "secret_fields", "litellm_session_id"),
        *("session_id", "trace"),
        *("usage", "response", "completion", "output", "result"),  # their counts would pass for a thinking budget
    }
)
_EMPTY: tuple[Any, ...] = ("", [], {}, {"arrayValue": {}})
_DEFAULTS = {
    "top_p": (1,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "max_tokens": (0, -1),
    "service_tier": ("auto", "default"),
    "truncation": ("disabled",),
}
_CREDENTIALS = frozenset(
    {"headers", "extra_headers", "api_key", "apiKey", "authorization", "authorization_token", "metadata"}
)
_MOST_SETTINGS = 10_000  # a log may have other settings for every call, such as a seed
_KEPT_BY_PROVIDER = ("previous_response_id", "conversation", "prompt", "cached_content", "container")
_SYSTEM_ROLES = ("system", "developer")
_PLAIN_ROLES = ("user", "assistant", *_SYSTEM_ROLES)
_SCHEMA_FIELDS = ("tools", "response_format", "text", "output_config", "prediction", "stop", "stop_sequences")


class RequestReader:
    """Reads bodies, and keeps one copy of each piece that repeats among them."""

    def __init__(self) -> None:
        self._settings: dict[tuple[str, str | None, bool, bool], Settings] = {}
        self._texts: dict[str, str] = {}

    def read(self, call: Call, body: Json, *, is_as_sent: bool = False, is_complete: bool = False) -> None:
        """`is_as_sent` says that this is the very body, and `is_complete` that at least no option is missing."""
        fields = body.copy()
        for name in _PER_CALL.intersection(body):
            del fields[name]
        key = (encoded(fields), call.api, is_as_sent, is_as_sent or is_complete)
        if (settings := self._settings.get(key)) is None:
            if len(self._settings) > _MOST_SETTINGS:
                self._settings.clear()
            settings = self._settings[key] = self._read_settings(fields, *key[1:])
        call.settings = settings

        turns = body.get("messages") or body.get("input")
        if isinstance(turns, str):
            turns = [{"role": "user", "content": turns}]
        if not turns:
            call.gap = settings.gap or Gap.NO_MESSAGES
            return
        if system := body.get("system") or body.get("instructions"):
            turns = [{"role": "system", "content": system}, *turns]
        try:
            self._read_turns(call, turns, settings)
        except MALFORMED:
            call.withhold(Gap.UNREADABLE)

    def _read_turns(self, call: Call, turns: list[Json], settings: Settings) -> None:
        if others := list(filterfalse(_is_plain, turns)):
            turns = list(map(_without_credentials, turns))
        opening = 0
        while opening < len(turns) - 1 and turns[opening].get("role") in _SYSTEM_ROLES:
            opening += 1
        last = turns[-1]
        is_text = opening == len(turns) - 1 and last.get("role") == "user" and _is_plain(last)
        call.prompt = prompt = last["content"] if is_text else encoded(turns[opening:])
        call.gap = settings.gap
        if others:
            call.gap = _check_turns(call, others) or settings.gap
        if call.gap is None:
            system = self._shared(encoded(turns[:opening]))
            call.request = LoggedRequest.of(settings.api, settings.options, settings.tools, system, prompt, is_text)

    def _shared(self, text: str) -> str:
        return self._texts.setdefault(text, text)

    def _read_settings(self, fields: Json, api: str | None, is_as_sent: bool, is_complete: bool) -> Settings:
        fields = _in_current_words(fields)
        effort = read_effort(fields)
        kept = {
            name: value if name in _SCHEMA_FIELDS else _without_secrets(value)
            for name, value in fields.items()
            if value is not None and (name in _KNOWN_OPTIONS or (is_as_sent and _is_option(name, value)))
        }
        kept = merged(kept, *(_nested(path, value) for path, value in effort.fields.items()))
        if not is_complete:
            kept = _without_placeholders(kept)
        api = _format_of(kept, api)
        gap = _gap_in(fields)
        try:
            read_settings(api, kept)
        except MALFORMED:
            gap = gap or (Gap.NO_SCHEMA if kept.keys() & {"response_format", "text"} else Gap.UNREADABLE)
        sent = {".".join(path): value for path, value in effort.fields.items() if value not in ("[]", [], "", "None")}
        tools = kept.pop("tools", None) or []
        if gap is None and not tools and kept.get("tool_choice", "auto") not in ("auto", "none"):
            gap = Gap.NO_TOOLS
        is_known = bool(sent) or is_complete
        return Settings(
            api,
            options=self._shared(encoded(kept)),
            tools=self._shared(encoded(tools if gap else list(map(_without_credentials, tools)))),
            effort=effort.level if is_known else None,
            effort_sent=json.dumps(sent) if is_known else None,
            thinking_budget=effort.thinking_budget,
            gap=gap,
        )


def _is_plain(turn: Json) -> bool:
    """Such a message needs no reader to show that it is whole."""
    return len(turn) == 2 and type(turn.get("content")) is str and turn.get("role") in _PLAIN_ROLES


def _check_turns(call: Call, turns: list[Json]) -> Gap | None:
    call_ids = set()
    for message in read_conversation(turns)[0]:
        if message.role not in ("system", "user", "assistant", "tool"):
            return Gap.UNREADABLE
        if message.role == "user" and not message.parts:
            return Gap.NO_MESSAGES
        for part in message.contents():
            if isinstance(part, ToolCall):
                call.uses_tools = True
                call_ids.add(part.id)
            elif isinstance(part, ToolResult) and part.call_id not in call_ids:
                return Gap.NO_MESSAGES  # the turn that made the call is missing
            elif isinstance(part, Attachment) and not _is_at_hand(part):
                return Gap.NO_MEDIA
            elif isinstance(part, Other) and (gap := _gap_of_part(part)):
                return gap
    return None


def _is_at_hand(attachment: Attachment) -> bool:
    return bool(attachment.media.data) if attachment.media else str(attachment.url).startswith(("https://", "http://"))


def _gap_of_part(part: Other) -> Gap | None:
    kind = str(part.fields.get("type"))
    if kind == "item_reference":
        return Gap.STORED_STATE
    if '"file_id":"' in encoded(part.fields):
        return Gap.NO_MEDIA
    return None if part.api or kind.endswith(("_result", "refusal")) else Gap.UNREADABLE


def _in_current_words(fields: Json) -> Json:
    """With an SDK's `extra_body` merged in, as the SDK does, and older fields under their present names."""
    fields = dict(fields)
    if isinstance(extra := fields.pop("extra_body", None), dict):
        fields |= {name: value for name, value in extra.items() if name not in _PER_CALL}
    if isinstance(functions := fields.pop("functions", None), list) and not fields.get("tools"):
        fields["tools"] = [{"type": "function", "function": each} for each in functions]
    if choice := fields.pop("function_call", None):
        fields["tool_choice"] = choice
    if answer_format := fields.pop("output_format", None):
        fields["output_config"] = {"format": answer_format} | (fields.get("output_config") or {})
    return fields


def _without_placeholders(options: Json) -> Json:
    """Tracers write a value for options that were never sent, and that some models would refuse."""
    unset = {name for name, value in options.items() if value in _EMPTY or value in _DEFAULTS.get(name, ())}
    if not options.get("tools") and options.get("tool_choice", "auto") in ("auto", "none"):
        unset |= {"tool_choice", "parallel_tool_calls"}
    return {name: value for name, value in options.items() if name not in unset}


def _nested(path: tuple[str, ...], value: Any) -> Json:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}


def _without_credentials(fields: Any) -> Any:
    """For a message or a tool, inside which any name may stand, as in a schema."""
    if not isinstance(fields, dict) or _CREDENTIALS.isdisjoint(fields):
        return fields
    return {name: value for name, value in fields.items() if name not in _CREDENTIALS}


def _is_option(name: str, value: Any) -> bool:
    return not (_PLUMBING.search(name.lower()) or is_secret_name(name) or "://" in encoded(value))


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    if not isinstance(value, dict):
        return value
    safe = (name for name in value if not (is_secret_name(name) or name.lower().endswith("headers")))
    return {name: _without_secrets(value[name]) for name in safe}


def _format_of(fields: Json, api: str | None) -> str:
    """The format whose reader finds the schema. A gateway or a tracer may spell it in another than the call's."""
    if fields.get("response_format"):
        return "chat"
    if isinstance(fields.get("text"), dict):
        return "responses"
    return "messages" if fields.get("output_config") else api or "chat"


def _gap_in(fields: Json) -> Gap | None:
    if any(map(fields.get, _KEPT_BY_PROVIDER)):
        return Gap.STORED_STATE
    tools = fields.get("tools") or []
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        return Gap.NO_TOOLS
    # Such a tool also holds its server's address and token, as does a data source at Azure.
    is_remote = any(str(tool.get("type")).startswith("mcp") for tool in tools)
    return Gap.REMOTE_TOOLS if is_remote or fields.get("mcp_servers") or fields.get("data_sources") else None
