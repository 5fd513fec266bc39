"""The fields of a request body that set its effort, in every provider's words."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reasonlab.runs.effort import LEVELS

Path = tuple[str, ...]

# Each is matched against the end of a dotted path, since gateways and SDKs nest these fields.
_LEVEL = re.compile(r"(^|\.)(reasoning_?effort|effort|thinking_?level)$", re.IGNORECASE)
_BUDGET = re.compile(
    r"(^|\.)(reasoning_tokens|budget_tokens|reasoning\.max_tokens|thinking_token_budget"
    r"|(thinking|reasoning)_?budget(_tokens)?)$",
    re.IGNORECASE,
)
_SWITCH = re.compile(r"(^|\.)(thinking\.type|reasoning[._]enabled|enable_thinking|think)$")
_SWITCHED_OFF = (False, "disabled", "between_tools")
# A schema may have a field of any name.
_SCHEMAS = ("tools", "functions", "response_format", "response_schema", "format", "properties")


class Effort(NamedTuple):
    level: str  # "auto" if the body names none of ours
    thinking_budget: int | None
    fields: dict[Path, Any]  # all that set the effort


def read_effort(body: Mapping[str, Any]) -> Effort:
    """The effort that a body asks for.

    >>> read_effort({"reasoning": {"max_tokens": 2048}})[:2], read_effort({"reasoning_effort": "none"})[:2]
    (('auto', 2048), ('off', None))
    """
    fields = dict(leaves(body))
    levels, budgets, switches = (
        {path: value for path, value in fields.items() if pattern.search(".".join(path))}
        for pattern in (_LEVEL, _BUDGET, _SWITCH)
    )
    # Fireworks takes a budget where others take a level.
    amounts = [value for value in (*budgets.values(), *levels.values()) if type(value) is int]
    # Inspect's `effort` covers the whole reply, so `reasoning_effort` comes first where a log has both.
    by_precedence = sorted(levels, key=lambda path: "reasoning" not in ".".join(path))
    named = [level for path in by_precedence if (level := level_named(levels[path]))]

    found = levels | budgets | switches
    if 0 in amounts or any(value in _SWITCHED_OFF for value in switches.values()):
        return Effort("off", None, found)
    budget = next((tokens for tokens in amounts if tokens > 0), None)  # -1 leaves it to the model
    return Effort(named[0] if named else "auto", budget, found)


def level_named(value: object) -> str | None:
    level = str(value).lower().replace("none", "off")
    return level if level in LEVELS else None


def leaves(body: Mapping[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value that is set, with the names that lead to it. A schema is one value."""
    for name, value in body.items():
        if isinstance(value, Mapping) and name not in _SCHEMAS:
            yield from leaves(value, (*above, str(name)))
        elif value is not None:
            yield (*above, str(name)), value
