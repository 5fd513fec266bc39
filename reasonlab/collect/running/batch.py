"""See a batch of runs through, from the store to their grades."""

import asyncio
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.calling.pricing import unlisted_tiers
from reasonlab.collect.planning.options import is_capped
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.blocking import off_loop
from reasonlab.collect.running.events import Began, Ended, Finished, Listener, Result, Stop
from reasonlab.collect.running.progress import Progress
from reasonlab.collect.running.runner import Runner
from reasonlab.collect.running.schedule import Schedule
from reasonlab.collect.running.scoring import Scorer
from reasonlab.errors import notify
from reasonlab.local.server import SLOTS

GRADING_AFTER_STOP_S = 0.3


async def run_batch(runs: Sequence[Call], runner: Runner, listen: Listener | None = None) -> Result:
    """Give every run an outcome. All that can be refused is refused before the first call, and nothing raises after.

    Cancelling it ends it early, with `Stop.INTERRUPTED` in its result.
    """
    progress = Progress()
    listen = listen or (progress if runner.options["progress"] else lambda _: None)
    with closing(progress):
        result = await _Batch(runs, runner).run(listen)
        listen(Ended(result))
    return result


class _Batch:
    def __init__(self, runs: Sequence[Call], runner: Runner) -> None:
        self._runs, self._runner = runs, runner
        self._scorer = Scorer(runner)
        self._schedule: Schedule | None = None
        self._stop: Stop | None = None
        self._cause = ""

    async def run(self, listen: Listener) -> Result:
        runner = self._runner
        try:
            with closing(self._scorer):
                async with runner.opened(listen):
                    await self._work()
                    await self._tell([*runner.recorder.notices, *runner.fallbacks.notices], may_raise=False)
            if runner.recorder.failure:
                self._stop, self._cause = self._stop or Stop.STORE_FAILED, self._cause or runner.recorder.failure
        except asyncio.CancelledError:  # while the store was being opened, or the clients closed
            self._stop = Stop.INTERRUPTED
        for run in self._runs:
            if run.outcome is None:
                run.skip(Stop.INTERRUPTED.value)
        stop = self._stop or (Stop.CAP if runner.cap_reached else None)
        return Result(runner.budget.spent, stop, self._cause, runner.budget.counted_more)

    async def _work(self) -> None:
        try:
            if pending := await self._prepare():
                self._runner.listen(Began(len(pending)))
                self._schedule = Schedule(pending, self._runner, self._scorer)
                await self._schedule.run()
            await self._scorer.score_the_rest()
            return
        except asyncio.CancelledError:
            self._stop = Stop.INTERRUPTED
        except Exception as error:
            if self._schedule is None:
                raise
            # A fault of ours must not lose what was paid for.
            self._stop, self._cause = Stop.CRASHED, repr(getattr(error, "exceptions", [error])[0])
        self._leave_unfinished(self._stop.value)
        with suppress(TimeoutError, asyncio.CancelledError):
            await asyncio.wait_for(self._scorer.score_the_rest(), GRADING_AFTER_STOP_S)

    async def _prepare(self) -> list[Call]:
        """Fill in what needs no call, get ready to make the rest, and return those."""
        runner, scorer = self._runner, self._scorer
        for run in self._runs:
            if run.route.unsupported:
                run.outcome = Outcome("unsupported", run.route.unsupported)
        await runner.recorder.recall(self._runs)
        for run in self._runs:
            run.looked_up = True
        await off_loop(lambda: scorer.routes)  # a judge's may need a listing
        await scorer.take_stored([run for run in self._runs if run.is_answered])

        pending = []
        for run in self._runs:
            if scorer.awaits_judge(run) or not (run.is_answered or run.route.unsupported):
                pending.append(run)
            else:
                runner.listen(Finished(run))
        routes = [
            *dict.fromkeys(run.route for run in pending if not run.is_answered),
            *(scorer.routes if pending else ()),
        ]
        runner.check(routes)
        for run in pending:
            if not run.is_answered:
                run.route.prefill(run.task)  # refuses an open thought that the provider cannot continue
        await self._tell(_warnings(runner, routes, pending))
        await runner.connect(routes)
        # Last, since a few failing prompts in a row would look like a failing model and stop the rest.
        return sorted(pending, key=lambda run: run.task.id in runner.recorder.failed_before)

    async def _tell(self, notices: Sequence[str], *, may_raise: bool = True) -> None:
        for notice in notices:
            if notice not in self._runner.told:
                self._runner.told.add(notice)
                await off_loop(partial(notify, notice, may_raise=may_raise))

    def _leave_unfinished(self, reason: str) -> None:
        for run in self._runs:
            if self._schedule and run not in self._schedule.unfinished:
                continue
            if run.is_answered:
                self._scorer.leave_for_later(run)
            elif run.outcome and run.outcome.about_steps:  # it keeps what its steps cost
                run.outcome.error = reason if run.outcome.error == Stop.INTERRUPTED.value else run.outcome.error
            elif not (run.route.unsupported or (run.outcome and run.outcome.error == reason)):
                run.skip(reason)
            if not run.from_store:
                self._runner.recorder.keep(run)


def _warnings(runner: Runner, routes: Sequence[Route], pending: Sequence[Call]) -> list[str]:
    options, notices = runner.options, unlisted_tiers(routes)
    # Under max_cost alone, a model that is free cannot overshoot.
    spending = [route for route in routes if route.profile.tariff or options["max_total_tokens"] is not None]
    loose = {run.route for run in pending if not run.is_bounded} if is_capped(options) else set()
    unbounded = sorted({route.profile.name for route in spending if route in loose or not route.is_bounded})
    if is_capped(options) and unbounded:
        why = "max_tokens leaves out reasoning or images" if options["max_tokens"] else "max_tokens is not set"
        at_once = options["concurrency"] or max(route.profile.concurrency for route in spending)
        notices.append(
            f"Nothing bounds a call to {', '.join(unbounded)} ({why}), so each is reserved at the most that its "
            f"setting has cost so far. The cap may be overshot by the calls in flight: up to {at_once} per provider."
        )
    at_once = min(SLOTS, options["concurrency"] or 1)
    if at_once > 1 and any(route.profile.is_local for route in routes):
        notices.append(
            f"Up to {at_once} local calls share the processor, so each latency is longer than it would be alone."
        )
    return notices
