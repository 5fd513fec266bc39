"""Effort levels and their order."""

from collections.abc import Iterable
from typing import Self

from reasonlab.errors import InputError, did_you_mean

LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max", "auto")
UNKNOWN_EFFORT = "unknown effort"  # how a setting names the effort of a logged call, where the table has NA


class Budget(str):
    """The effort of a setting that has a thinking budget in place of a level. It reads as its label.

    >>> Budget(2048), Budget(2048).tokens
    ('2,048 tokens', 2048)
    """

    tokens: int

    def __new__(cls, tokens: int) -> Self:
        budget = super().__new__(cls, "1 token" if tokens == 1 else f"{tokens:,} tokens")
        budget.tokens = int(tokens)
        return budget

    def __reduce__(self) -> tuple[type[Self], tuple[int]]:
        return type(self), (self.tokens,)


def effort_of_budget(tokens: int) -> str:
    """A budget of 0 is `off`."""
    return Budget(tokens) if tokens else "off"


def level_of(effort: str) -> str:
    """What the `effort` column holds. A budget names no level, so there it is `auto`."""
    return "auto" if isinstance(effort, Budget) else effort


def tokens_of(effort: str | None) -> int | None:
    return effort.tokens if isinstance(effort, Budget) else None


def depth_order(effort: str) -> tuple[int, float]:
    """A sort key: the levels, then the budgets, then `auto`."""
    return (*LEVELS, UNKNOWN_EFFORT).index(level_of(effort)), tokens_of(effort) or float("inf")


def parse_effort(name: object) -> str:
    """The level that `name` spells, in any letter case; `none` is `off`."""
    level = name.strip().lower() if isinstance(name, str) else ""
    if level == "none":
        return "off"
    if level not in LEVELS:
        raise InputError(f"Unknown effort {name!r}.{did_you_mean(level, LEVELS)} The levels are {', '.join(LEVELS)}.")
    return level


def parse_efforts(names: Iterable[object]) -> tuple[str, ...]:
    """The distinct levels named, shallowest first."""
    return tuple(sorted({parse_effort(name) for name in names}, key=LEVELS.index))
