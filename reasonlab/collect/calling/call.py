"""One call to a model, and its outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from math import isnan
from typing import Any, Self
from uuid import uuid4

from reasonlab.collect.planning.key import request_key
from reasonlab.collect.planning.route import Route
from reasonlab.grading.grader import Grade, with_grading_note, without_grading_note
from reasonlab.runs.price import Price, rate_columns
from reasonlab.runs.spend import at_price, paid
from reasonlab.runs.table import COLUMNS, REPLIED
from reasonlab.runs.transcript import transcript_at_price
from reasonlab.storage.earlier_tables import grading_note_in
from reasonlab.storage.store import FACTS
from reasonlab.tasks.task import Task
from reasonlab.wire.tools import Turn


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
    judge_reason: str | None = None
    grading_note: str | None = None  # `error` ends with it
    about_grader: Mapping[str, str] | None = None
    rates: Mapping[str, float] | None = None
    attempts: int = 0
    started_at: str | None = None
    charged_usd: float = 0.0  # by the reply's own account, whatever the user's price; for the cap, and no column
    turn: Turn | None = None  # of a step that calls tools
    about_steps: dict[str, Any] | None = None  # the columns of a run that takes steps
    logprobs: list[tuple[str, float]] | None = None  # of a probe's answer, token by token

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        outcome, facts = cls(**{name: row[name] for name in OUTCOME_COLUMNS if name in row}), row.get(FACTS, {})
        outcome.turn = Turn.of(facts["turn"]) if "turn" in facts else None
        outcome.about_steps, outcome.logprobs = facts.get("steps"), facts.get("logprobs")
        outcome.rates = facts.get("rates")
        outcome.grading_note = facts.get("added", {}).get("grading_note") or grading_note_in(outcome.error)
        return outcome

    @property
    def counted(self) -> bool:
        return self.status in REPLIED

    @property
    def paid(self) -> float | None:
        """For all its attempts, grading aside; None if any of that is unknown."""
        total = paid({name: getattr(self, name) for name in _BILLING}).total()
        return None if total.gaps else total.usd

    def about_grade(self) -> dict[str, Any]:
        """Its values for the columns that only some graders fill."""
        columns = {"final_answer": self.final_answer} if self.was_read else {}
        columns |= self.about_grader or {}
        return columns | {name: getattr(self, name) for name in ("judge_reason", "grading_note") if getattr(self, name)}

    def set_grade(self, grade: Grade, about_grader: Mapping[str, str] | None = None) -> None:
        self.error = with_grading_note(without_grading_note(self.error, self.grading_note), grade.grading_note)
        self.score, self.grading_note = grade.score, grade.grading_note
        self.final_answer, self.was_read, self.judge_reason = grade.final_answer, grade.was_read, grade.judge_reason
        self.about_grader = None if grade.score is None else about_grader

    def set_price(self, price: Price) -> None:
        repriced = at_price({name: getattr(self, name) for name in (*_BILLING, "input_tokens", "cached_tokens")}, price)
        self.cost_usd, self.retry_cost_usd = (None if isnan(usd) else float(usd) for usd in repriced.values())
        self.cost_source = None if self.cost_usd is None else "assumed"
        self.rates = None if self.cost_usd is None else rate_columns(price)
        if self.about_steps:
            self.about_steps["transcript"] = transcript_at_price(self.about_steps["transcript"], price)


OUTCOME_COLUMNS = tuple(each.name for each in fields(Outcome) if each.name in COLUMNS)
_BILLING = ("status", "output_tokens", "cost_usd", "retry_cost_usd")


@dataclass(slots=True, eq=False)
class Call:
    """A request, and what has come of it so far. A run is a call whose `role` is "run"."""

    task: Task
    route: Route
    repeat: int = 0
    outcome: Outcome | None = None
    role: str = "run"
    part_of: str | None = None  # the run that it serves, if it is not a run itself
    parent: "Call | None" = None  # the run that it is a step of
    lane: int | None = None  # a provider's calls in one lane go one after another
    looked_up: bool = False  # in the store
    from_store: bool = False
    stored_under: str | None = None  # an older key that it was found by
    effort_sent: str | None = None  # where a fallback or an older release made it differ from its route's
    verdict: Outcome | None = None  # of the judge's call about this run

    @property
    def is_answered(self) -> bool:
        """Whether it need not be asked again. A judge that gave no whole answer must be."""
        return self.outcome is not None and self.outcome.status in (("ok",) if self.role == "judge" else REPLIED)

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

    def key(self) -> str:
        return self.stored_under or request_key(self.route, self.task, self.repeat, self.part_of)

    @property
    def columns(self) -> dict[str, Any]:
        return self.route.row | {"effort_sent": self.effort_sent} if self.effort_sent else self.route.row

    def row(self) -> dict[str, Any]:
        known = self.task.row() | self.columns | {"repeat": self.repeat}
        return {name: known[name] if name in known else getattr(self.outcome, name) for name in COLUMNS} | known

    def optional_columns(self) -> dict[str, Any]:
        serves = self.route.profile.model.serves
        columns: dict[str, Any] = {"serves": serves} if serves else {}
        if self.outcome:
            columns |= {**self.outcome.about_grade(), **(self.outcome.rates or {}), **(self.outcome.about_steps or {})}
        return columns

    def skip(self, reason: str) -> None:
        """Keeps what an earlier sweep paid for failing at this call."""
        earlier = self.outcome
        self.outcome = Outcome("skipped", reason)
        if earlier:
            self.outcome.retry_cost_usd, self.outcome.attempts = earlier.paid, earlier.attempts

    def shown_to_grader(self) -> dict[str, Any]:
        """The task's row and, after steps, their columns."""
        return self.task.row() | ((self.outcome and self.outcome.about_steps) or {})
