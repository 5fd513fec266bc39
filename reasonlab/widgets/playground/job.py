"""The calls of one click, made on a thread of their own, and what the runner has said of them so far."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options
from reasonlab.collect.outcome import Stop
from reasonlab.collect.progress import Attempted, Began, Ended, Event, Finished, Loading, Sent, Streaming
from reasonlab.collect.results import announce_reuse
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import run_calls
from reasonlab.collect.spend_cap import SpendCap
from reasonlab.collect.threads import Blocking
from reasonlab.errors import ReasonlabError, notices_to
from reasonlab.wire.fault import Cause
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
    cause: Cause | None = None  # of its latest fault
    retries: int = 0
    waited_s: float = 0
    finished: bool = False


class Job:
    def __init__(self, calls: Sequence[Call], options: Options, cap: SpendCap) -> None:
        self.calls = calls
        self.progress: dict[Call, Progress] = defaultdict(Progress)
        self.notes: list[str] = []
        self.failure: str | None = None  # why the runner refused to start
        self.halted: str | None = None  # why it ended early, unless the user stopped it
        self.done = False
        self._new = [call for call in calls if not call.is_answered]
        self._loading: str | None = None
        self._began = time.monotonic()
        self._runner = Runner(options, cap)
        self._calls_made = Blocking(partial(run_calls, calls, self._runner, self._hear))
        threading.Thread(target=self._work, name="reasonlab-job", daemon=True).start()

    @property
    def loading(self) -> str | None:
        """The local model that is being waited for."""
        return None if self.done or time.monotonic() - self._began < ALREADY_LOADED_S else self._loading

    def stop(self) -> None:
        self._calls_made.cancel()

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
            case Attempted(call, _, fault) if fault and call.role != "judge":
                progress = self.progress[call.parent or call]
                progress.reply, progress.wait = None, Wait(call, time.monotonic(), fault.retry_after)
                progress.cause = fault.cause
            case Finished(run):
                self.progress[run].finished = True
            case Ended(result):  # a download cannot be cancelled, so the job's thread may outlast this
                self.halted = None if result.stop is Stop.INTERRUPTED else result.message
                self._note_resumed()
                self.done = True

    def _note_resumed(self) -> None:
        """The grid shows what a store holds before any press, but not what a journal does."""
        if self._runner.options["store"] is None:
            with notices_to(self.notes.append):
                announce_reuse(self._new, self._runner.options)

    def _hear_sent(self, request: Call) -> None:
        progress, now = self.progress[request.parent or request], time.monotonic()
        if progress.wait and progress.wait.request is request:
            progress.retries += 1
            progress.waited_s += now - progress.wait.since
        progress.sent_at, progress.wait = now, None

    def _work(self) -> None:
        try:
            with notices_to(self.notes.append), self._runner:
                self._calls_made.wait()
                self._runner.is_unfinished = False  # what a stopped press paid for is in the history
        except ReasonlabError as error:
            self.failure = str(error)
        except Exception as error:  # a traceback from this thread would land in another cell, or in none
            self.failure = f"reasonlab failed with {error!r}. Please report this."
        finally:
            self.done = True
