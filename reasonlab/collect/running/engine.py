"""Run planned calls on an event loop of their own, while the calling thread shows progress and takes Ctrl-C."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing

from tqdm.auto import tqdm

from reasonlab.catalog.provider import require_key
from reasonlab.collect.calling.breaker import Breaker
from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.calling.outcome import apply_own_price
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.budget import Budget
from reasonlab.collect.running.recorder import Recorder
from reasonlab.collect.running.runner import CAP_REACHED, STOPPED, Caller, skipped
from reasonlab.collect.running.schedule import Schedule
from reasonlab.collect.running.scoring import LEFT_UNGRADED, Scorer, take_verdict
from reasonlab.errors import InputError, notify
from reasonlab.local.server import SLOTS, serve
from reasonlab.local.weights import check_extra
from reasonlab.wire.reply import Reply

TICK_S = 0.1


class Engine:
    """Its spend cap covers every `run` together."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.budget = Budget(options)
        self.breaker = Breaker()
        self.stop = threading.Event()  # set from any thread to end the run under way
        self.halted: str | None = None  # why the last run ended early
        self.reused: set[Call] = set()  # the calls of the last run that the store answered
        self.live: dict[Call, Reply] = {}
        self.finished: set[Call] = set()  # of the calls being sent, those with no retry or judge still to come
        self._scorer = Scorer(options.grader)
        self._warned: set[str] = set()

    def run(self, calls: Sequence[Call]) -> None:
        """Give every call an outcome. All that can be refused is refused before the first is sent."""
        self.halted = None
        with closing(Recorder(self.options.store)) as recorder:
            pending = self._recall(calls, recorder)
            routes = self._settings_to_call(pending)
            self.check(routes)
            self._warn(routes, pending)
            if pending:
                self._send(pending, routes, recorder)
            recorder.queue(self._scorer.score_the_rest(calls, self.stop))
        self.halted = STOPPED if self.stop.is_set() else self.halted or recorder.failure
        # Only now, so that the store keeps what was really billed.
        for call in self.reused:
            apply_own_price(call)

    def check(self, routes: Sequence[Route]) -> None:
        for profile in dict.fromkeys(route.profile for route in routes):
            require_key(profile.provider)
            if profile.is_local:
                check_extra()
        self.budget.check_priced(routes)

    def _recall(self, calls: Sequence[Call], recorder: Recorder) -> list[Call]:
        """Fill in what needs no call, and return the rest."""
        pending, refused, self.reused = [], set(), set()
        for call in calls:
            if call.route.unsupported:
                call.outcome = Outcome("unsupported", call.route.unsupported)
                continue
            stored = recorder.recall(call)
            if not (call.outcome and call.outcome.counted):
                pending.append(call)
                if stored and str(stored["error"]).startswith("HTTP 4"):
                    refused.add(call.task.id)
                continue
            self.reused.add(call)
            if self._scorer.awaits_judge(call) and (judging := self._scorer.judge_call(call)):
                recorder.recall(judging)
                if judging.outcome and judging.outcome.counted:
                    take_verdict(call, judging, newly_paid=False)
                else:
                    call.outcome.set_grade(LEFT_UNGRADED)
                    pending.append(call)
            if call.outcome.score is not None and call.row() != stored:
                recorder.queue([call])
        # Last, since a few refused prompts in a row would look like a refused setting and stop the rest.
        return sorted(pending, key=lambda call: call.task.id in refused)

    def _settings_to_call(self, pending: Sequence[Call]) -> list[Route]:
        judge = [self._scorer.judge.route] if self._scorer.judge and pending else []
        return [*dict.fromkeys(call.route for call in pending if call not in self.reused), *judge]

    def _warn(self, routes: Sequence[Route], pending: Sequence[Call]) -> None:
        notices = []
        # Under max_cost alone, a model that is free cannot overshoot.
        spending = [s for s in routes if s.profile.tariff or self.options.max_total_tokens is not None]
        loose = {call.route for call in pending if not call.is_bounded}
        unbounded = sorted({s.profile.name for s in spending if s in loose or not s.is_bounded})
        if self.options.capped and unbounded:
            why = "max_tokens leaves out reasoning or images" if self.options.max_tokens else "max_tokens is not set"
            at_once = self.options.concurrency or max(route.profile.concurrency for route in spending)
            notices.append(
                f"Nothing bounds a call to {', '.join(unbounded)} ({why}), so each is reserved at the most that "
                "its setting has cost so far. The cap may be overshot by the calls in flight: "
                f"up to {at_once} per provider."
            )
        if (self.options.concurrency or 1) > 1 and any(route.profile.is_local for route in routes):
            at_once = min(SLOTS, self.options.concurrency or 1)
            notices.append(
                f"Up to {at_once} local calls share the processor, so each latency is longer than it would be alone."
            )
        for notice in notices:
            if notice not in self._warned:
                self._warned.add(notice)
                notify(notice)

    def _send(self, pending: Sequence[Call], routes: Sequence[Route], recorder: Recorder) -> None:
        profiles = dict.fromkeys(route.profile for route in routes)
        servers = {p: serve(p.model.id, progress=self.options.progress) for p in profiles if p.is_local}
        self.budget.begin()
        caller = Caller(self.options, self.budget, self.breaker, servers)
        self.live = caller.live
        schedule = Schedule(pending, caller, self.budget, self.breaker, recorder, self._scorer)
        self.finished = schedule.finished
        try:
            for route in routes:
                caller.prepare(route)
        except (OSError, ValueError) as error:
            raise InputError(f"Check SSL_CERT_FILE and the proxy settings in the environment: {error}") from None

        # A loop on its own thread works the same whether or not the notebook has one running.
        with ThreadPoolExecutor(1, "reasonlab") as thread:
            work = thread.submit(asyncio.run, self._until_stopped(schedule, caller))
            self._watch(work, schedule, len(pending))
        crash = work.exception()
        self.halted = STOPPED if self.stop.is_set() else CAP_REACHED if schedule.capped else None
        if schedule.capped and self.budget.counted_more:
            notify(
                f"The cap counted {self.budget.spent} in all, which is more than the rows show: a call with no usage "
                "counts at its reservation, and a reply's own charge counts where it is above your price."
            )
        if crash:  # a fault of ours must not lose what was paid for
            self.halted = f"reasonlab failed with {getattr(crash, 'exceptions', [crash])[0]!r}. Please report this."
        for call in pending:
            if call not in schedule.finished:
                self._leave_unfinished(call)
                recorder.queue([call])

    async def _until_stopped(self, schedule: Schedule, caller: Caller) -> None:
        async with caller:
            if self.stop.is_set():
                return
            running = asyncio.create_task(schedule.run())
            while not (running.done() or self.stop.is_set()):
                await asyncio.wait([running], timeout=TICK_S)
            running.cancel()
            await asyncio.wait([running])
            if not running.cancelled():
                running.result()

    def _watch(self, work: Future[None], schedule: Schedule, total: int) -> None:
        try:
            with tqdm(total=total, desc="Calls", unit="call", leave=False, disable=not self.options.progress) as bar:
                while not wait([work], timeout=2 * TICK_S).done:
                    bar.set_postfix_str(self._status(), refresh=False)
                    if not bar.update(len(schedule.finished) - bar.n):
                        bar.refresh()
        except BaseException as error:
            self.stop.set()
            if not isinstance(error, KeyboardInterrupt):
                raise

    def _status(self) -> str:
        live = list(self.live.items())
        doing = [
            f"{call.route.profile.model.id} at {call.route.effort}, {reply.length} chars" for call, reply in live[:1]
        ]
        spent = [f"${self.budget.spent.usd:.4f}"] if self.budget.spent.usd else []
        return ", ".join(spent + (doing if len(live) == 1 else []))

    def _leave_unfinished(self, call: Call) -> None:
        outcome = call.outcome
        if outcome and outcome.counted:
            if outcome.score is None and self._scorer.awaits_judge(call):
                outcome.set_grade(LEFT_UNGRADED)
        elif not (outcome and outcome.error == STOPPED):
            call.outcome = skipped(call, self.halted or STOPPED)
