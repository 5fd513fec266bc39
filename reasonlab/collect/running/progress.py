"""The progress bar, which follows the runner's events."""

import asyncio

from reasonlab.collect.calling.call import Call
from reasonlab.collect.running.blocking import off_loop
from reasonlab.collect.running.events import Attempted, Began, Event, Finished, Streaming
from reasonlab.display.bar import Bar
from reasonlab.wire.reply import Reply

TICK_S = 0.2


class Progress:
    def __init__(self) -> None:
        self._total = self._finished = 0
        self._spent_usd = 0.0
        self._live: dict[Call, Reply] = {}
        self._bar: Bar | None = None
        self._ticking: asyncio.Task[None] | None = None
        self._has_ended = False

    def __call__(self, event: Event) -> None:
        match event:
            case Began(runs):
                self._total = runs
                self._ticking = asyncio.create_task(self._tick())
            case Streaming(call, reply):
                self._live[call] = reply
            case Attempted(call, spent):
                self._live.pop(call, None)
                self._spent_usd = spent.usd
            case Finished() if self._total:
                self._finished += 1

    def close(self) -> None:
        self._has_ended = True
        if self._ticking:
            self._ticking.cancel()
        if self._bar is not None:
            self._bar.n = self._finished  # in a notebook, a bar that closes short of its total turns red
            self._bar.close()

    async def _tick(self) -> None:
        while True:
            await off_loop(self._draw)
            await asyncio.sleep(TICK_S)

    def _draw(self) -> None:
        if self._bar is None:
            # tqdm's smoothed rate counts only the time since the last redraw, which makes slow calls look fast.
            self._bar = Bar(total=self._total, desc="Calls", unit="call", leave=False, smoothing=0)
        if self._has_ended:  # while the bar was being made
            self._bar.n = self._finished
            return self._bar.close()
        self._bar.set_postfix_str(self._status(), refresh=False)
        if not self._bar.update(self._finished - self._bar.n):
            self._bar.refresh()
        return None

    def _status(self) -> str:
        said = [f"${self._spent_usd:.4f}"] if self._spent_usd else []
        if len(live := list(self._live.items())) == 1:
            call, reply = live[0]
            doing = "answering from a cut" if call.role == "probe" else f"at {call.route.effort}"
            said.append(f"{call.route.profile.model.id} {doing}, {reply.length} chars")
        return ", ".join(said)
