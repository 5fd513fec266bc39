"""Run a user's tool or solver where it can hold up no stream."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache, partial
from typing import Any, NamedTuple

from reasonlab.collect.running.blocking import is_blocking


class Returned(NamedTuple):
    value: Any = None
    error: BaseException | None = None  # even sys.exit() must not cost the rows

    @property
    def failure(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


async def call_user_code(function: Callable[[], Any]) -> Returned:
    """A plain function gets a thread. An async one runs on the user's own loop under `asweep`, else on one apart."""
    returned = _called(function) if inspect.iscoroutinefunction(function) else await _on_a_thread(function)
    if not inspect.isawaitable(returned.value):
        return returned
    loop = _loop_apart() if is_blocking() else asyncio.get_running_loop()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(returned.value), loop))


async def _on_a_thread(function: Callable[[], Any]) -> Returned:
    """Not a pool's: a solver waits on its tools, so a full pool would hang, and one that never returns would too."""
    result: Future[Returned] = Future()
    result.set_running_or_notify_cancel()
    work = partial(contextvars.copy_context().run, lambda: result.set_result(_called(function)))
    threading.Thread(target=work, name="reasonlab-user", daemon=True).start()
    return await asyncio.wrap_future(result)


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
