"""What a runner tells those who listen to it, and how its work ended."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from reasonlab.collect.calling.call import Call
from reasonlab.collect.calling.sender import STOPPED
from reasonlab.collect.running.amounts import Spend
from reasonlab.wire.reply import Reply


class Stop(Enum):
    """Why calls were left unmade."""

    INTERRUPTED = STOPPED
    CAP = (
        "The spend cap was reached. You may have spent less than the cap, because a call starts only if its whole "
        "max_tokens would fit. Raise max_cost or max_total_tokens to go on."
    )
    STORE_FAILED = "The store failed. Save the rows that were returned."
    CRASHED = "reasonlab failed. Please report this."


@dataclass(frozen=True)
class Result:
    spent: Spend  # as the cap counts it
    stop: Stop | None = None
    cause: str = ""  # the error behind a failed store or a crash
    counted_more: bool = False  # whether the cap counted more than the rows show

    @property
    def message(self) -> str | None:
        return f"{self.stop.value} {self.cause}".strip() if self.stop else None


@dataclass(frozen=True, slots=True)
class Loading:
    model: str


@dataclass(frozen=True, slots=True)
class Began:
    runs: int  # those that the store could not answer


@dataclass(frozen=True, slots=True)
class Sent:
    call: Call


@dataclass(frozen=True, slots=True)
class Streaming:
    call: Call
    reply: Reply  # it grows as the text arrives


@dataclass(frozen=True, slots=True)
class Attempted:
    call: Call  # its outcome is this attempt's
    spent: Spend  # by all calls so far


@dataclass(frozen=True, slots=True)
class Finished:
    run: Call


@dataclass(frozen=True, slots=True)
class Ended:
    result: Result


Event = Loading | Began | Sent | Streaming | Attempted | Finished | Ended
Listener = Callable[[Event], None]  # called on the event loop, so it must be quick
