"""The runs table that a batch of calls makes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from reasonlab.collect.calling.call import OUTCOME_COLUMNS, Call
from reasonlab.runs.table import COLUMNS, typed_column, with_optional
from reasonlab.runs.transcript import with_plain_runs_counted


def to_table(calls: Sequence[Call]) -> pd.DataFrame:
    """Built a column at a time, so that a large sweep is never held twice."""
    columns = {name: typed_column(name, pd.Series(_column(calls, name), dtype=object)) for name in COLUMNS}
    for name in (calls[0].task.carried or ()) if calls else ():
        columns[name] = _own_column([(call.task.carried or {}).get(name) for call in calls])
    table = pd.DataFrame(columns, copy=False)
    return with_plain_runs_counted(with_optional(table, (call.optional_columns() for call in calls)))


@contextmanager
def rows_kept(calls: Callable[[], Sequence[Call]]) -> Iterator[None]:
    """Whatever is raised in here carries the runs made so far, as its `runs`."""
    try:
        yield
    except BaseException as error:
        made = [call for call in calls() if call.outcome]
        error.runs = to_table(made)  # type: ignore[attr-defined]
        if any(call.outcome and call.outcome.attempts for call in made):
            error.add_note("The runs made so far are in this exception's `runs`: in a notebook, `sys.last_value.runs`.")
        raise


def _column(calls: Sequence[Call], name: str) -> list[Any]:
    if name in OUTCOME_COLUMNS:
        return [getattr(call.outcome, name) for call in calls]
    if name in ("task", "prompt", "expected"):
        return [getattr(call.task, "id" if name == "task" else name) for call in calls]
    return [call.repeat if name == "repeat" else call.columns[name] for call in calls]


def _own_column(values: list[Any]) -> "pd.Series[Any]":
    try:
        return pd.Series(values)
    except Exception:  # no value in a user's column is worth the rows that were paid for
        return pd.Series(values, dtype=object)
