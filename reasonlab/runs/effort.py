"""Effort levels and their order."""

from collections.abc import Iterable

from reasonlab.errors import InputError, did_you_mean

LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max", "auto")
UNKNOWN_EFFORT = "unknown effort"  # how a setting names the effort of a logged call, where the table has NA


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
