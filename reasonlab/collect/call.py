"""A request on its way to being a row."""

from dataclasses import dataclass
from typing import Self

from reasonlab.collect.outcome import Outcome, Stop
from reasonlab.collect.target import Target
from reasonlab.request import Attachment, Json, Other, Request
from reasonlab.runs.table import REPLIED
from reasonlab.storage.store import Identity
from reasonlab.tasks.task import Task


@dataclass(slots=True, eq=False)
class Call:
    """A request, and what has come of it so far. With tools or a solver, it is a whole run and its first request."""

    task: Task
    target: Target
    request: Request
    repeat: int = 0
    outcome: Outcome | None = None
    role: str = "run"  # how the store files it: "run", "step", "judge" or "probe"
    part_of: str | None = None  # what it serves, if it is not a run itself
    parent: "Call | None" = None  # the run whose share of the cap it draws on
    more_steps: int = 0  # the requests that may have to follow it
    lane: int | None = None  # a provider's calls in one lane go one after another
    needs_answer: bool = False  # a reply with no whole answer is no use, and is not reused
    looked_up: bool = False  # in the store
    from_store: bool = False
    ran_before: bool = False  # it takes steps, and the store has a finished run of it
    verdict: Outcome | None = None  # of the judge's call about this run

    @classmethod
    def of(cls, task: Task, target: Target, repeat: int = 0) -> Self:
        return cls(task, target, target.request(task, repeat), repeat)

    @property
    def is_answered(self) -> bool:
        """Whether it need not be asked again."""
        return self.outcome is not None and self.outcome.status in (("ok",) if self.needs_answer else REPLIED)

    @property
    def takes_steps(self) -> bool:
        return self.part_of is None and self.target.takes_steps

    @property
    def is_bounded(self) -> bool:
        """What stands at a URL, or is of a type that we do not know, may have any number of tokens."""
        parts = self.request.contents()
        is_open = any(isinstance(part, Other) or (isinstance(part, Attachment) and part.url) for part in parts)
        return self.target.is_bounded and not is_open

    def identity(self) -> Identity:
        target, label = self.target, self.target.options["label"]
        purpose: object = self.part_of
        if self.takes_steps:
            purpose = [self.task.id, *map(target.asked.get, ("tools", "solver", "max_steps"))]
        own_label = None if label == target.usual_variant else label
        return Identity(
            target.profile.name, target.server, target.api, own_label, self.repeat, self.task.duplicate, purpose
        )

    def row(self) -> Json:
        """Its row of the runs table."""
        assert self.outcome is not None
        return self.target.columns | self.task.row() | {"repeat": self.repeat} | self.outcome.columns()

    def skip(self, reason: Stop | str) -> None:
        """Keeps what an earlier sweep paid for failing at this call."""
        earlier = self.outcome
        self.outcome = Outcome.skipped(reason)
        if earlier:
            self.outcome.retry_cost_usd, self.outcome.attempts = earlier.paid, earlier.attempts

    def shown_to_grader(self) -> Json:
        """The task's row and, after steps, their columns."""
        return self.task.row() | ((self.outcome and self.outcome.steps) or {})
