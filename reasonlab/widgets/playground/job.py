"""The calls of one click, made on a thread of their own, and what the runner has said of them so far."""

import threading
import time
from collections.abc import Sequence
from functools import partial

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.options import Options
from reasonlab.collect.running.batch import run_batch
from reasonlab.collect.running.blocking import Blocking
from reasonlab.collect.running.budget import Budget
from reasonlab.collect.running.events import Attempted, Began, Ended, Event, Finished, Loading, Stop, Streaming
from reasonlab.collect.running.runner import Runner
from reasonlab.errors import ReasonlabError, notices_to
from reasonlab.wire.reply import Reply

ALREADY_LOADED_S = 0.3  # such a model is found within this, and no wait need be announced


class Job:
    def __init__(self, calls: Sequence[Call], options: Options, budget: Budget) -> None:
        self.calls = calls
        self.live: dict[Call, Reply] = {}
        self.notes: list[str] = []
        self.failure: str | None = None  # why the runner refused to start
        self.halted: str | None = None  # why it ended early, unless the user stopped it
        self.done = False
        self._width = options["concurrency"] or calls[0].route.profile.concurrency
        self._finished: set[Call] = set()
        self._loading: str | None = None
        self._began = time.monotonic()
        self._batch = Blocking(partial(run_batch, calls, Runner(options, budget), self._hear))
        threading.Thread(target=self._work, name="reasonlab-job", daemon=True).start()

    @property
    def loading(self) -> str | None:
        """The local model that is being waited for."""
        return None if self.done or time.monotonic() - self._began < ALREADY_LOADED_S else self._loading

    @property
    def is_full(self) -> bool:
        """Whether as many calls are streaming as the provider takes at once."""
        return len(self.live) >= self._width

    def stop(self) -> None:
        self._batch.cancel()

    def has_finished(self, call: Call) -> bool:
        return self.done or call in self._finished

    def _hear(self, event: Event) -> None:
        match event:
            case Loading(model):
                self._loading = model
            case Began():
                self._loading = None
            case Streaming(call, reply) if call.role != "judge":
                self.live[call.parent or call] = reply
            case Attempted(call):
                self.live.pop(call.parent or call, None)
            case Finished(run):
                self._finished.add(run)
            case Ended(result):  # a download cannot be cancelled, so the job's thread may outlast this
                self.halted = None if result.stop is Stop.INTERRUPTED else result.message
                self.done = True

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
