"""What a runner tells those who listen to it, and the progress bar, which is one of them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from reasonlab.collect.call import Call
from reasonlab.collect.outcome import Stop
from reasonlab.collect.spend_cap import Spend
from reasonlab.collect.threads import off_loop
from reasonlab.display.bar import Bar
from reasonlab.display.wording import plural
from reasonlab.wire.fault import Fault
from reasonlab.wire.reply import Reply

TICK_S = 0.2
QUIET_S = 30  # between redraws while batches run and nothing changes, so that a day's log stays short


@dataclass(frozen=True)
class Result:
    """How a runner's work ended."""

    spent: Spend  # as the cap counts it
    stop: Stop | None = None
    cause: str = ""  # the error behind a failed store or a crash
    counted_more: bool = False  # whether the cap counted more than the rows show
    is_kept: bool = False  # whether a store or a journal has the finished calls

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
    fault: Fault | None


@dataclass(frozen=True, slots=True)
class Waiting:
    batches: int  # that are running
    calls: int  # in them
    done: int  # of those calls, as far as the providers tell


@dataclass(frozen=True, slots=True)
class Telling:
    notice: str  # which is about to be shown


@dataclass(frozen=True, slots=True)
class Finished:
    run: Call


@dataclass(frozen=True, slots=True)
class Ended:
    result: Result


Event = Loading | Began | Sent | Streaming | Attempted | Waiting | Telling | Finished | Ended
Listener = Callable[[Event], None]  # called on the event loop, so it must be quick


class Progress:
    def __init__(self, *, has_bar: bool = True) -> None:
        self._has_bar = has_bar
        self._total = self._finished = 0
        self._spent_usd = 0.0
        self._live: dict[Call, Reply] = {}
        self._bar: Bar | None = None
        self._ticking: asyncio.Task[None] | None = None
        self._has_ended = False
        self._waiting = self._drawn = Waiting(0, 0, 0)

    def __call__(self, event: Event) -> None:
        match event:
            case Began(runs):
                self._total = runs
                self._ticking = asyncio.create_task(self._tick()) if self._has_bar else None
            case Streaming(call, reply):
                self._live[call] = reply
            case Attempted(call, spent):
                self._live.pop(call, None)
                self._spent_usd = spent.usd
            case Waiting():
                self._waiting = event
            case Telling():
                self.clear_line()
            case Finished() if self._total:
                self._finished += 1

    def clear_line(self) -> None:
        """Or what is printed next would go on the bar's line."""
        if self._bar is not None:
            self._bar.clear(nolock=True)

    def close(self) -> None:
        self._has_ended = True
        if self._ticking:
            self._ticking.cancel()
        if self._bar is not None:
            self._bar.n = self._finished  # in a notebook, a bar that closes short of its total turns red
            self._bar.close()

    async def _tick(self) -> None:
        quiet_s = 0.0
        while True:
            if not self._waiting.batches or self._waiting != self._drawn or quiet_s >= QUIET_S:
                self._drawn, quiet_s = self._waiting, 0.0
                await off_loop(self._draw)
            await asyncio.sleep(TICK_S)
            quiet_s += TICK_S

    def _draw(self) -> None:
        if self._bar is None:
            # tqdm's smoothed rate counts only the time since the last redraw, which makes slow calls look fast.
            self._bar = Bar(total=self._total, desc="Calls", unit="call", leave=False, smoothing=0)
        if self._has_ended:  # while the bar was being made
            self._bar.n = self._finished
            return self._bar.close()
        self._bar.set_postfix_str(self._status(), refresh=False)
        done = min(self._total, self._finished + self._waiting.done)
        if not self._bar.update(max(0, done - self._bar.n)):
            self._bar.refresh()
        return None

    def _status(self) -> str:
        said = [f"${self._spent_usd:.4f}"] if self._spent_usd else []
        if (waiting := self._waiting).batches:
            batches = "1 batch" if waiting.batches == 1 else f"{waiting.batches} batches"
            done = f", {waiting.done:,} done" if waiting.done else ""
            said.append(f"waiting for {batches} of {plural(waiting.calls, 'call')}{done}")
        if len(live := list(self._live.items())) == 1:
            call, reply = live[0]
            doing = "answering from a cut" if call.request.continuation else f"at {call.target.effort}"
            said.append(f"{call.target.profile.model.id} {doing}, {reply.length} chars")
        return ", ".join(said)
