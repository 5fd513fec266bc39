"""A request on its way to being a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Self

from reasonlab.collect.outcome import Outcome, Stop
from reasonlab.collect.prompt_size import MARGIN, TEMPLATE_TOKENS, typical_input
from reasonlab.collect.target import Target
from reasonlab.request import Json, Request
from reasonlab.storage.store import Identity
from reasonlab.tasks.task import Task

# A judge that its limit cut off is asked again with this many times the limit, and at least this many tokens.
TIMES_THE_ROOM, LEAST_ROOM = 4, 16_384
# A reply that has this share of its limit is taken to have reached it. Some servers leave a reply's markers, or its
# unfinished tool call, out of their count.
NEARLY = 0.75
HIGHEST_LIMIT = 128_000  # that a cap may choose, for a model whose own maximum is not known
CUT_BY_GUESS = (
    "A spend cap needs a token limit, and the provider refused a higher one without saying how long its context is. "
    "To get this reply whole, run it with no cap."
)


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
    parent: "Call | None" = None  # the run that it is a step of
    lane: int | None = None  # a provider's calls in one lane go one after another
    needs_answer: bool = False  # as a judge's call does: an empty or refused reply does not count as answered
    # A judge's request with the schema of its verdict, which is sent unless it is refused. The key is that of
    # `request`, and so is the reservation: at a token a byte, its instructions alone leave room for the schema.
    structured: Request | None = None
    with_room: bool = False  # its own limit cut the answer off, so it is asked with a higher one
    cap_limit: int | None = None  # the token limit that the cap chose for its latest attempt
    guessed_limit: int | None = None  # a lower one that was sent in its place, to fit a context of unknown size
    key: str | None = None  # in the store, once it has been worked out
    looked_up: bool = False  # in the store
    from_store: bool = False
    in_batch: bool = False  # sent earlier, and yet to be collected; only `look_up_paid` sets it
    ran_before: bool = False  # it takes steps, and the store has a finished run of it
    verdict: Outcome | None = None  # of the judge's call about this run

    @classmethod
    def of(cls, task: Task, target: Target, repeat: int = 0) -> Self:
        return cls(task, target, target.request(task, repeat), repeat)

    @property
    def is_answered(self) -> bool:
        """Whether it need not be asked again."""
        if self.outcome is None:
            return False
        if not self.needs_answer:
            return self.outcome.replied
        was_cut_off_twice = self.outcome.status == "truncated" and self.outcome.had_room
        return self.outcome.status == "ok" or was_cut_off_twice

    def is_to_pay(self, *, has_store: bool) -> bool:
        """Whether a sweep would still pay for it. With no store, an answer that a pilot got is not kept."""
        return not (self.in_batch or self.from_store or (has_store and self.is_answered))

    @property
    def lacked_room(self) -> bool:
        """Whether it has no answer yet, and would be given a higher limit if it were asked again."""
        is_cut_off = self.outcome is not None and self.outcome.status == "truncated"
        return is_cut_off and not self.is_answered

    @property
    def takes_steps(self) -> bool:
        return self.part_of is None and self.target.takes_steps

    @property
    def own_limit(self) -> int | None:
        """The token limit that it would be sent with if there were no cap."""
        limit = self.request.max_tokens or self.target.limit
        if not self.with_room:
            return limit
        roomy = max(LEAST_ROOM, TIMES_THE_ROOM * (limit or 0))
        return min(roomy, self.target.profile.output_limit or roomy)

    @property
    def most_output(self) -> int | None:
        """The most tokens that a reply can have, if that is known."""
        profile = self.target.profile
        if not self.target.obeys_limit:
            return profile.most_output
        if self.own_limit:
            return self.own_limit
        limits = [profile.output_limit, None if self.request.stream else profile.unstreamed_limit]
        if profile.context_window:
            room = profile.context_window - int(MARGIN * typical_input(self.request)) - TEMPLATE_TOKENS
            limits.append(max(room, 0))
        return min(filter(None, limits), default=None)

    @property
    def takes_our_limit(self) -> bool:
        """Whether a cap may choose its limit. A run's `max_tokens` stands, as it is part of what is measured."""
        return self.target.obeys_limit and (self.request.max_tokens is None or self.role == "judge")

    @property
    def is_cut_by_cap(self) -> bool:
        return self.outcome is not None and self.outcome.stop is Stop.CUT

    @property
    def cut_at(self) -> int:
        """The length at which a cap cut its last reply off, or 0."""
        return (self.outcome.output_tokens or 0) if self.outcome and self.is_cut_by_cap else 0

    @property
    def may_have_higher_limit(self) -> bool:
        """Whether a cap cut its reply off, and could give it more room."""
        is_highest = bool(self.guessed_limit) or (self.cap_limit or 0) >= (self.most_output or HIGHEST_LIMIT)
        return bool(self.cut_at) and not is_highest

    def with_verdict_as_outcome(self) -> "Call":
        """The judge's call about this run, under the run's own task and setting."""
        return replace(self, outcome=self.verdict, needs_answer=True)

    def as_sent(self) -> Request:
        """The request with the token limit that reasonlab chose. The store's key is made without that limit."""
        if self.cap_limit or self.with_room:
            return self.request.replace(max_tokens=self.cap_limit or self.own_limit)
        return self.request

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

    def record(self, outcome: Outcome, sent_at: datetime | None, *, maybe_billed: bool) -> None:
        """Take the outcome of one more attempt."""
        outcome.started_at, outcome.attempts = (sent_at or datetime.now(UTC)).isoformat(), 1
        outcome.had_room = self.with_room
        if earlier := self.outcome:
            outcome.attempts, outcome.retry_cost_usd = earlier.attempts + 1, earlier.paid
        if maybe_billed and not outcome.replied and outcome.cost_usd is None:
            outcome.retry_cost_usd = None  # a failed attempt cost something, and nobody said what
        if self._met_cap_limit(outcome):
            outcome.status, outcome.stop = "skipped", Stop.CUT
            outcome.error = CUT_BY_GUESS if self.guessed_limit else Stop.CUT.value
        self.outcome = outcome

    def _met_cap_limit(self, outcome: Outcome) -> bool:
        """A reply that ends well short of the cap's limit met another, such as the end of the context."""
        limit = self.cap_limit and (self.guessed_limit or self.cap_limit)
        if outcome.status != "truncated" or limit is None or limit == self.most_output:
            return False
        return outcome.output_tokens is None or outcome.output_tokens >= NEARLY * limit

    def skip(self, reason: Stop | str) -> None:
        """Keeps what an earlier sweep paid for failing at this call."""
        # A reply that the cap cut off is skipped already, and its length tells the next sweep what limit is too low.
        if self.is_cut_by_cap:
            return
        earlier = self.outcome
        self.outcome = Outcome.skipped(reason)
        if earlier:
            self.outcome.retry_cost_usd, self.outcome.attempts = earlier.paid, earlier.attempts

    def shown_to_grader(self) -> Json:
        """The task's row and, after steps, their columns."""
        return self.task.row() | ((self.outcome and self.outcome.steps) or {})


def units_of(runs: Sequence[Call]) -> list[tuple[Call, ...]]:
    """The runs that are admitted under the cap together. With one task, the settings are compared on its repeats."""
    one_task = all(run.task.id == runs[0].task.id for run in runs)
    units = groupby(runs, lambda run: (run.repeat if one_task else run.task.id, run.request.continuation))
    return [tuple(unit) for _, unit in units]
