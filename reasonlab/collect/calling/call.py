"""One call, its outcome, and the table that many of them make."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self
from uuid import uuid4

import pandas as pd

from reasonlab.collect.planning.route import Route
from reasonlab.grading.grader import Grade, with_grading_note
from reasonlab.local.weights import fingerprint
from reasonlab.runs.table import COLUMNS, COUNTED, added_name, typed_column, with_added
from reasonlab.storage.store import Entry
from reasonlab.tasks.task import Task


@dataclass(slots=True)
class Outcome:
    status: str
    error: str | None = None
    run_id: str = field(default_factory=lambda: uuid4().hex)
    served_model: str | None = None
    reasoning: str = ""
    answer: str = ""
    reasoning_kind: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    answer_tokens: int | None = None
    tokens_source: str | None = None
    first_token_s: float | None = None
    first_answer_s: float | None = None
    latency_s: float | None = None
    cost_usd: float | None = None
    cost_source: str | None = None
    retry_cost_usd: float | None = 0.0
    judge_cost_usd: float | None = 0.0
    score: float | None = None
    final_answer: str | None = None
    was_read: bool = False  # by a built-in grader, so that the row has a `final_answer`, if only an empty one
    attempts: int = 0
    started_at: str | None = None
    charged_usd: float = 0.0  # by the reply's own account, whatever the user's price; for the cap, and no column

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        return cls(**{name: row[name] for name in _OUTCOME_COLUMNS if name in row})

    @property
    def counted(self) -> bool:
        return self.status in COUNTED

    @property
    def paid(self) -> float | None:
        """For all its attempts; None if any of that is unknown."""
        return add_costs(
            self.cost_usd if self.counted or self.output_tokens else self.cost_usd or 0, self.retry_cost_usd
        )

    def set_grade(self, grade: Grade) -> None:
        self.score, self.error = grade.score, with_grading_note(self.error, grade)
        self.final_answer, self.was_read = grade.final_answer, grade.was_read


_OUTCOME_COLUMNS = tuple(each.name for each in fields(Outcome) if each.name in COLUMNS)


@dataclass(slots=True, eq=False)
class Call:
    task: Task
    route: Route
    repeat: int = 0
    outcome: Outcome | None = None
    judged: str | None = None  # for a judge's call, the run that it grades

    @property
    def is_bounded(self) -> bool:
        """The size of an image or a file in the request says nothing of its tokens."""
        parts = (
            part
            for turn in self.task.messages or ()
            if isinstance(turn.get("content"), list)
            for part in turn["content"]
        )
        return self.route.is_bounded and all("text" in part or "thinking" in part for part in parts)

    def request_key(self) -> str:
        """The same for two calls only if one can stand for the other."""
        route, profile = self.route, self.route.profile
        where = fingerprint(profile.model.id) if profile.is_local else profile.provider.public_url
        body = route.body(self.task, self.repeat)
        identity = [profile.name, where, route.api, route.effort, body, route.options.label, self.repeat]
        return hashlib.sha256(json.dumps([*identity, self.task.twin, self.judged], sort_keys=True).encode()).hexdigest()

    def row(self) -> dict[str, Any]:
        known = self.task.row() | self.route.columns | {"repeat": self.repeat}
        row = {}
        for name in COLUMNS:
            row[name] = known[name] if name in known else getattr(self.outcome, name)
            if name == "score" and self.outcome and self.outcome.was_read:
                row[added_name("final_answer", known)] = self.outcome.final_answer
        return row | known

    def entry(self) -> Entry:
        # A judge that gave no whole answer is asked again.
        counted = self.outcome is not None and self.outcome.status in (("ok",) if self.judged else COUNTED)
        return Entry(self.request_key(), "judge" if self.judged else "run", counted, self.row())


def to_table(calls: Sequence[Call]) -> pd.DataFrame:
    """Built a column at a time, so that a large sweep is never held twice."""
    columns = {name: typed_column(name, pd.Series(_column(calls, name), dtype=object)) for name in COLUMNS}
    for name in (calls[0].task.carried or ()) if calls else ():
        columns[name] = pd.Series([(call.task.carried or {})[name] for call in calls])
    table = pd.DataFrame(columns, copy=False)
    if any(call.outcome and call.outcome.was_read for call in calls):
        found = pd.Series([call.outcome and call.outcome.final_answer for call in calls], dtype=object)
        table = with_added(table, "final_answer", found)
    return table


def _column(calls: Sequence[Call], name: str) -> list[Any]:
    if name in _OUTCOME_COLUMNS:
        return [getattr(call.outcome, name) for call in calls]
    if name in ("task", "prompt", "expected"):
        return [getattr(call.task, "id" if name == "task" else name) for call in calls]
    return [call.repeat if name == "repeat" else call.route.columns[name] for call in calls]


def add_costs(*costs: float | None) -> float | None:
    known = [cost for cost in costs if cost is not None]
    return sum(known, 0.0) if len(known) == len(costs) else None
