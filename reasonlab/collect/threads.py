"""Where work runs: the calls on an event loop of their own, and the user's code where it can hold up no stream."""

import asyncio
import contextvars
import inspect
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

TICK_S = 0.1  # on Windows, and for a notebook's stop button there, a wait with no timeout cannot be interrupted
BLOCKED_S = 1.0

_waiting_thread: contextvars.ContextVar[SimpleQueue[Callable[[], None]]] = contextvars.ContextVar("waiting_thread")


class Clock:
    """The time that waits and deadlines go by. Tests put another in its place."""

    now = staticmethod(time.perf_counter)
    sleep = staticmethod(asyncio.sleep)
    timeout = staticmethod(asyncio.timeout)

    def move(self, deadline: asyncio.Timeout, seconds: float) -> None:
        """Have it pass this long from now."""
        deadline.reschedule(asyncio.get_running_loop().time() + seconds)


CLOCK = Clock()


async def off_loop(work: Callable[[], T]) -> T:
    """Do slow work without holding up the event loop.

    Under `Blocking` it is done on the user's own thread, where Ctrl-C can break into it, and where a user's grader
    finds its signals and its database connections.
    """
    jobs = _waiting_thread.get(None)
    if jobs is None:
        return await asyncio.to_thread(work)
    result: Future[T] = Future()
    jobs.put(partial(_fulfil, result, work))
    return await asyncio.wrap_future(result)


async def on_a_thread(work: Callable[[], T]) -> T:
    """Not a pool's: a solver waits on its tools, so a full pool would hang, and one that never returns would too."""
    result: Future[T] = Future()
    run = partial(contextvars.copy_context().run, _fulfil, result, work)
    threading.Thread(target=run, name="reasonlab-user", daemon=True).start()
    return await asyncio.wrap_future(result)


class Returned(NamedTuple):
    value: Any = None
    error: BaseException | None = None  # even sys.exit() must not cost the rows

    @property
    def failure(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


async def call_user_code(function: Callable[[], Any]) -> Returned:
    """A plain function gets a thread. An async one runs on the user's own loop under `asweep`, else on one apart."""
    is_async = inspect.iscoroutinefunction(function)
    returned = _called(function) if is_async else await on_a_thread(partial(_called, function))
    if not inspect.isawaitable(returned.value):
        return returned
    loop = _loop_apart() if _waiting_thread.get(None) else asyncio.get_running_loop()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(returned.value), loop))


async def leave_blocked_loop() -> None:
    """Async code that never yields holds its loop for good, so later code gets a new one."""
    if _waiting_thread.get(None):
        loop, has_turned = _loop_apart(), threading.Event()
        loop.call_soon_threadsafe(has_turned.set)
        if not await on_a_thread(partial(has_turned.wait, BLOCKED_S)) and loop is _loop_apart():
            _loop_apart.cache_clear()


class Blocking(Generic[T]):
    """Runs a coroutine from ordinary code, the same in a script and in a notebook, whose own loop is running."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, T]]) -> None:
        self._work = work
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._is_cancelled = False
        self._task: asyncio.Task[Any] | None = None

    def wait(self) -> T:
        """Run it to its end. Ctrl-C cancels it, and it decides what to return."""
        result: Future[T] = Future()
        result.add_done_callback(lambda _: self._jobs.put(lambda: None))
        run = partial(contextvars.copy_context().run, _fulfil, result, lambda: asyncio.run(self._main()))
        thread = threading.Thread(target=run, name="reasonlab", daemon=True)
        thread.start()
        while not result.done():
            try:
                with suppress(Empty):
                    self._jobs.get(timeout=TICK_S)()
            except KeyboardInterrupt:
                self.cancel()
                _stop_queued_cells()
            except BaseException:
                self.cancel()
                thread.join()
                raise
        return result.result()

    def cancel(self) -> None:
        """From any thread."""
        self._is_cancelled = True
        if self._task:
            with suppress(RuntimeError):  # its loop has closed
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    async def _main(self) -> T:
        _waiting_thread.set(self._jobs)
        self._task = asyncio.current_task()
        if self._is_cancelled and self._task:
            self._task.cancel()
        return await self._work()


def _fulfil(result: Future[T], work: Callable[[], T]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(work())
        except (Exception, asyncio.CancelledError) as error:
            result.set_exception(error)


def _stop_queued_cells() -> None:
    """Jupyter goes on with Run All unless a cell fails. So the cell is marked as failed, once it has ended."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return

    def disarm(_: object) -> None:
        shell.events.unregister("pre_run_cell", disarm)
        shell.events.unregister("post_run_cell", mark_as_interrupted)

    def mark_as_interrupted(result: Any) -> None:
        if result is not None and result.success:
            result.error_in_exec = KeyboardInterrupt()

    # A sweep in a button's handler has no cell, and must not mark the next one.
    shell.events.register("pre_run_cell", disarm)
    shell.events.register("post_run_cell", mark_as_interrupted)


def _called(function: Callable[[], Any]) -> Returned:
    try:
        return Returned(function())
    except BaseException as error:
        return Returned(error=error)


async def _awaited(awaitable: Awaitable[Any]) -> Returned:
    try:
        return Returned(await awaitable)
    except BaseException as error:
        return Returned(error=error)


@cache
def _loop_apart() -> asyncio.AbstractEventLoop:
    """One for the whole process, so that a client or a lock that a tool keeps goes on working in the next sweep."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="reasonlab-user-loop", daemon=True).start()
    return loop
