"""A clock for `threads.CLOCK` on which work takes no time, however slow the machine is."""

import asyncio
import math
import threading
from contextlib import asynccontextmanager

HANG_S = 120  # real seconds, only so that a hang ends; a new process has all its imports to do first
START = 1_800_000_000.0  # it can pass for a date


class StandInClock:
    """Time moves by `advance`, by a pause in a `paced` reply, and when the code has nothing to do but sleep."""

    def __init__(self):
        self._now = START
        self._alarms = []  # when each sleeper wakes
        self._deadlines = {}  # when each passes; there is one for each request, key function or tool under way
        self._loop = None
        self._received = self._handled = 0  # bytes of replies
        self._changed = threading.Condition()

    def now(self):
        return self._now

    async def sleep(self, seconds):
        alarm = self._now + seconds
        self._alarms.append(alarm)
        try:
            while self._now < alarm:
                await asyncio.sleep(0.001)
                # Work under way ends first, or one call's sleep would count against another's timeout.
                if not self._deadlines and alarm == min(self._alarms):
                    self._advance_to(alarm)
        finally:
            self._alarms.remove(alarm)

    @asynccontextmanager
    async def timeout(self, seconds):
        self._loop = asyncio.get_running_loop()
        async with asyncio.timeout(None) as deadline:
            self.move(deadline, math.inf if seconds is None else seconds)
            try:
                yield deadline
            finally:
                with self._changed:
                    del self._deadlines[deadline]
                    self._changed.notify_all()

    def move(self, deadline, seconds):
        with self._changed:
            self._deadlines[deadline] = self._now + seconds

    @property
    def elapsed(self):
        return self._now - START

    def advance(self, seconds):
        """From any thread."""
        with self._changed:
            self._advance_to(self._now + seconds)

    def paced(self, chunks):
        """A reply's chunks, whose pauses pass on this clock. For one call at a time.

        A pause begins once the client has dealt with all that came before, and ends early if the client leaves.
        So `elapsed` tells how long the client waited.
        """
        (deadline,) = self._deadlines
        return self._paced(chunks, deadline, self._received)

    def watching(self, read):
        """Wrap the client's read of a stream. When it asks for more, it has dealt with what it got."""

        async def watched(stream):
            with self._changed:
                self._handled = self._received
                self._changed.notify_all()
            data = await read(stream)
            self._received += len(data)
            return data

        return watched

    def _paced(self, chunks, deadline, sent):
        for chunk in chunks:
            if isinstance(chunk, str):
                sent += len(chunk.encode())
                yield chunk
            elif not self._pause(chunk, deadline, sent):
                return

    def _pause(self, seconds, deadline, sent):
        """Returns whether the client is still there."""

        def has_left():
            return deadline not in self._deadlines

        with self._changed:
            assert self._changed.wait_for(lambda: self._handled >= sent or has_left(), HANG_S)
            if has_left():
                return False
            due = self._deadlines[deadline]
            self._advance_to(min(self._now + seconds, due))
            if self._now >= due:
                assert self._changed.wait_for(has_left, HANG_S)
            return not has_left()

    def _advance_to(self, moment):
        with self._changed:
            self._now = max(self._now, moment)
            for deadline, due in self._deadlines.items():
                if due <= self._now:
                    self._loop.call_soon_threadsafe(self._expire, deadline)

    def _expire(self, deadline):
        if deadline in self._deadlines and not deadline.expired():
            deadline.reschedule(0)
