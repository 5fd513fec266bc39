"""The calls of one click, made on a thread of their own, and what the runner has said of them so far."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.options import Options
from reasonlab.collect.running.batch import run_batch
from reasonlab.collect.running.blocking import Blocking
from reasonlab.collect.running.budget import Budget
from reasonlab.collect.running.events import Began, Ended, Event, Finished, Loading, Sent, Stop, Streaming
from reasonlab.collect.running.runner import Runner, Ticket
from reasonlab.errors import ReasonlabError, notices_to
from reasonlab.wire.fault import Fault
from reasonlab.wire.reply import Reply

ALREADY_LOADED_S = 0.3  # such a model is found within this, and no wait need be announced


@dataclass(frozen=True)
class Wait:
    """The time between a failed attempt and the next."""

    request: Call  # the run, or one of its steps
    since: float
    asked_s: float | None  # by the provider


@dataclass
class Progress:
    """How far a run has come."""

    sent_at: float | None = None  # its latest request
    reply: Reply | None = None
    wait: Wait | None = None
    retries: int = 0
    waited_s: float = 0
    finished: bool = False


class Job:
    def __init__(self, calls: Sequence[Call], options: Options, budget: Budget) -> None:
        self.calls = calls
        self.progress: dict[Call, Progress] = defaultdict(Progress)
        self.notes: list[str] = []
        self.failure: str | None = None  # why the runner refused to start
        self.halted: str | None = None  # why it ended early, unless the user stopped it
        self.done = False
        self._loading: str | None = None
        self._began = time.monotonic()
        self._batch = Blocking(partial(run_batch, calls, _Runner(options, budget, self._hear_fault), self._hear))
        threading.Thread(target=self._work, name="reasonlab-job", daemon=True).start()

    @property
    def loading(self) -> str | None:
        """The local model that is being waited for."""
        return None if self.done or time.monotonic() - self._began < ALREADY_LOADED_S else self._loading

    def stop(self) -> None:
        self._batch.cancel()

    def has_finished(self, call: Call) -> bool:
        return self.done or self.progress[call].finished

    def _hear(self, event: Event) -> None:
        match event:
            case Loading(model):
                self._loading = model
            case Began():
                self._loading = None
            case Sent(call) if call.role != "judge":
                self._hear_sent(call)
            case Streaming(call, reply) if call.role != "judge":
                self.progress[call.parent or call].reply = reply
            case Finished(run):
                self.progress[run].finished = True
            case Ended(result):  # a download cannot be cancelled, so the job's thread may outlast this
                self.halted = None if result.stop is Stop.INTERRUPTED else result.message
                self.done = True

    def _hear_sent(self, request: Call) -> None:
        progress, now = self.progress[request.parent or request], time.monotonic()
        if progress.wait and progress.wait.request is request:
            progress.retries += 1
            progress.waited_s += now - progress.wait.since
        progress.sent_at, progress.wait = now, None

    def _hear_fault(self, request: Call, fault: Fault) -> None:
        if request.role != "judge":
            progress = self.progress[request.parent or request]
            progress.reply, progress.wait = None, Wait(request, time.monotonic(), fault.retry_after)

    def _work(self) -> None:
        try:
            with notices_to(self.notes.append):
                self._batch.wait()
        except ReasonlabError as error:
            self.failure = str(error)
        except Exception as error:  # a traceback from this thread would land in another cell, or in none
            self.failure = f"reasonlab failed with {error!r}. Please report this."
        finally:
            self.done = True


class _Runner(Runner):
    """Also tells of each fault, since no event says how long the provider asked us to wait."""

    def __init__(self, options: Options, budget: Budget, on_fault: Callable[[Call, Fault], None]) -> None:
        super().__init__(options, budget)
        self._on_fault = on_fault

    async def _attempt(self, call: Call, ticket: Ticket) -> Fault | None:
        if fault := await super()._attempt(call, ticket):
            self._on_fault(call, fault)
        return fault
