"""What each tool's reader hands over: a run with our meanings, and what is needed to set it beside others."""

import hashlib
import json
import math
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class LoggedRun:
    cells: Json  # by the names of our columns, the added ones included
    suite: str  # the set of tasks that it belongs to
    question: str  # a digest of what was asked, which is the same in every log of the task
    ways: Json  # whatever else shaped the run, which names its variant where runs differ in it
    budget: Json  # what set its depth, where a level does not say it all
    scores: dict[str, float | None] = field(default_factory=dict)  # by scorer, the main one first
    carried: Json = field(default_factory=dict)  # the task's own columns
    right_option: str | None = None  # the text of the option whose letter is `expected`


@dataclass
class Log:
    name: str
    tool: str
    created: str
    runs: list[LoggedRun]
    notices: list[str] = field(default_factory=list)


def digest(value: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def amount(value: Any) -> Any:
    """A count, time or cost, or None if the log has nothing that can be one."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= value < math.inf else None


def total(values: list[Any]) -> Any:
    """None if any part is unknown."""
    return None if None in values else sum(values)


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def plain_values(fields: Json | None) -> Json:
    """Those that fit in a cell."""
    return {name: value for name, value in (fields or {}).items() if isinstance(value, str | int | float)}
