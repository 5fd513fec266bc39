"""The effort and the other options in a log's record of how a model was called."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reasonlab.runs.effort import LEVELS
from reasonlab.storage.logs.run import Json, digest

# Each API has its own name for these. A path may lie under `extra_body`, `passthrough` or `generationConfig`.
_LEVEL = re.compile(r"(^|\.)(reasoning_?effort|effort|thinking_?level)$", re.IGNORECASE)
_BUDGET = re.compile(r"(^|\.)(reasoning_tokens|budget_tokens|thinking_?budget|reasoning\.max_tokens)$", re.IGNORECASE)
_SWITCH = re.compile(r"(^|\.)(thinking\.type|reasoning[._]enabled|enable_thinking|think)$")
_NOT_OPTIONS = ("tools", "functions", "response_format", "response_schema")  # a schema may have a field named effort
# These change how a request is sent or shown, or hold credentials. None shapes the answer.
_PLUMBING = re.compile(
    r"key|secret|password|token$|header|auth|credential|timeout|retries|connections|^cache|^batch$|^seed$"
    r"|^basePath$|^showThinking$|cost$",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w.-]{1,24}")


class Config(NamedTuple):
    effort: str
    effort_fields: Json
    budget: Json  # the fields that set a depth for which we have no level
    options: Json

    def cells(self) -> Json:
        return {
            "effort": self.effort,
            "effort_sent": json.dumps(self.effort_fields),
            "options": json.dumps(self.options, sort_keys=True),
        }


def read_config(config: Json) -> Config:
    fields = dict(_flattened(config))
    levels, budgets, switches = (
        {path: value for path, value in fields.items() if pattern.search(path)}
        for pattern in (_LEVEL, _BUDGET, _SWITCH)
    )
    # Inspect's `effort` covers the whole reply, so `reasoning_effort` comes first where a log has both.
    named = sorted((path for path in levels if _level(levels[path])), key=lambda path: "reasoning" not in path)
    if any(value in (False, "disabled") for value in switches.values()) or 0 in budgets.values():
        effort, told_by_level = "off", [path for path in budgets if budgets[path] == 0]
    elif named:
        effort = _level(levels[named[0]])
        told_by_level = [path for path in named if _level(levels[path]) == effort]
    else:
        effort, told_by_level = "auto", []
    sent = levels | budgets | switches
    budget = {path: value for path, value in (levels | budgets).items() if path not in told_by_level}
    others = {path: value for path, value in fields.items() if path not in sent}
    return Config(effort, sent, budget, safe_options(others))


def safe_options(fields: Json) -> Json:
    """Numbers and single words as they are. Anything longer is a digest, since it may be long or hold a secret."""
    return {
        name: value if isinstance(value, int | float) or _WORD.fullmatch(str(value)) else digest(value, 6)
        for name, value in fields.items()
        if value is not None and not _PLUMBING.search(name)
    }


def _level(value: Any) -> str:
    """Empty if it is no level of ours."""
    level = str(value).lower().replace("none", "off")
    return level if level in LEVELS else ""


def _flattened(config: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in config.items():
        if isinstance(value, dict) and name not in _NOT_OPTIONS:
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value
