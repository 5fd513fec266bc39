"""The calls of one click, made by the engine on a thread of their own."""

import threading
import time
from collections.abc import Sequence

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.planning.options import Options
from reasonlab.collect.running.budget import Budget
from reasonlab.collect.running.engine import Engine
from reasonlab.collect.running.judge import Judge
from reasonlab.collect.running.runner import STOPPED
from reasonlab.collect.sweep import already_stored
from reasonlab.errors import ReasonlabError, notices_to
from reasonlab.local.server import serve

ALREADY_LOADED_S = 0.3  # such a model is found within this, and no wait need be announced


class Job:
    def __init__(self, calls: Sequence[Call], options: Options, budget: Budget) -> None:
        self.calls = calls
        self.engine = Engine(options)
        self.engine.budget = budget
        self.notes: list[str] = []
        self.failure: str | None = None  # why the engine refused to start
        self.done = False
        self._loading: str | None = None
        self._began = time.monotonic()
        self._sending = False
        self._handover = threading.Lock()
        threading.Thread(target=self._work, name="reasonlab-job", daemon=True).start()

    @property
    def loading(self) -> str | None:
        """The local model that is being waited for."""
        return None if self.done or time.monotonic() - self._began < ALREADY_LOADED_S else self._loading

    @property
    def is_full(self) -> bool:
        """Whether as many calls are streaming as the provider takes at once."""
        return len(self.engine.live) >= (self.engine.options.concurrency or self.calls[0].route.profile.concurrency)

    def stop(self) -> None:
        """A download cannot be cancelled, so a job that has sent nothing yet is left behind at once."""
        with self._handover:
            self.engine.stop.set()
            if not (self._sending or self.done):
                for call in self.calls:
                    call.outcome = Outcome("skipped", STOPPED)
                self.done = True

    def has_finished(self, call: Call) -> bool:
        return self.done or call in self.engine.finished or call in self.engine.reused

    def _work(self) -> None:
        try:
            with notices_to(self.notes.append):
                self._load_local_models()
                with self._handover:
                    self._sending = not self.done
                if self._sending:
                    self.engine.run(self.calls)
        except ReasonlabError as error:
            self.failure = str(error)
        except Exception as error:  # a traceback from this thread would land in another cell, or in none
            self.failure = f"reasonlab failed with {error!r}. Please report this."
        finally:
            self.done = True

    def _load_local_models(self) -> None:
        """Before the engine starts, since it cannot be stopped while it loads one."""
        options = self.engine.options
        stored = already_stored(list(self.calls), options)
        routes = [call.route for call in self.calls if call not in stored]
        routes += [options.grader.route] if routes and isinstance(options.grader, Judge) else []
        self.engine.check(routes)
        for profile in dict.fromkeys(route.profile for route in routes):
            if profile.is_local and not self.done:
                self._loading = profile.name
                serve(profile.model.id, progress=False)
        self._loading = None
