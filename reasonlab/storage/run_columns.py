"""Which columns of someone's table are those of the runs table."""

from collections import Counter
from typing import Any

from reasonlab.errors import InputError
from reasonlab.runs.table import COLUMNS
from reasonlab.storage.sheets import name_key

REQUIRED = ("task", "model", "effort")
_ONLY_WE_WRITE = ("effort_sent", "tokens_source")


def our_names(source: str, names: list[Any]) -> list[Any]:
    """The names with `Task` as `task` and `Cost USD` as `cost_usd`. An `Answer` beside `answer` is the user's own."""
    free = set(COLUMNS) - set(names)
    renamed = [name_key(name) if name_key(name) in free else name for name in names]
    if free.isdisjoint(_ONLY_WE_WRITE) and free.isdisjoint(REQUIRED):
        renamed = names  # we saved this table, so every other name is the user's own
    if twice := [name for name, count in Counter(renamed).items() if count > 1]:
        raise InputError(f"{source} has two columns named {twice[0]!r}.")
    return renamed


def check_required(source: str, names: list[Any]) -> None:
    if missing := [name for name in REQUIRED if name not in map(name_key, names)]:
        found = ", ".join(map(str, names[:12]))[:200]
        raise InputError(f"{source} is not a runs table: it lacks {', '.join(missing)}. Its columns begin: {found}.")
