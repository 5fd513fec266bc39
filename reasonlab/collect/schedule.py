"""See calls through, from the store to their grades. Each provider's runs start a whole task at a time."""

import asyncio
import gc
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import aclosing, closing, contextmanager, nullcontext, suppress
from functools import partial

from reasonlab.catalog.provider import Provider
from reasonlab.collect.batch.rounds import Rounds, still_running
from reasonlab.collect.batchable import assumed_discounts
from reasonlab.collect.call import Call, units_of
from reasonlab.collect.cut_thoughts import refile_thoughts
from reasonlab.collect.outcome import Outcome, Stop
from reasonlab.collect.progress import Began, Ended, Finished, Listener, Progress, Result, Telling
from reasonlab.collect.runner import Runner, Ticket
from reasonlab.collect.scoring import Scorer
from reasonlab.collect.solving import Solving
from reasonlab.collect.spend_cap import NOTHING, Need, Spend
from reasonlab.collect.target import Target, unlisted_tiers
from reasonlab.collect.threads import Blocking, off_loop
from reasonlab.display.wording import plural
from reasonlab.errors import notify
from reasonlab.local.server import SLOTS

GRADING_AFTER_STOP_S = 0.3
# Calls that start together wait on each other to connect, which would count in their latency. So one starts in each
# pass of the event loop, or one for each this many seconds that a busy loop's pass took.
START_S = 0.0005


async def run_calls(runs: Sequence[Call], runner: Runner, listen: Listener | None = None) -> Result:
    """Give every run an outcome. All that can be refused is refused before the first call, and nothing raises after.

    Cancelling it ends it early, with `Stop.INTERRUPTED` in its result.
    """
    progress = Progress()
    listen = listen or (progress if runner.options["progress"] else lambda _: None)
    with closing(progress):
        result = await _Schedule(runs, runner).run(listen)
        listen(Ended(result))
    return result


def wait_for_calls(runs: Sequence[Call], runner: Runner, listen: Listener | None = None) -> Result:
    return Blocking(partial(run_calls, runs, runner, listen)).wait()


class _Schedule:
    def __init__(self, runs: Sequence[Call], runner: Runner) -> None:
        self._runs, self._runner = runs, runner
        self._scorer = Scorer(runner)
        self._stop: Stop | None = None
        self._cause = ""
        self._unfinished = set(runs)
        self._units: list[tuple[Call, ...]] = []  # the runs that are admitted under the cap together
        self._admitted = 0
        self._admitting: asyncio.Task[None] | None = None
        self._is_full = self._has_begun = self._has_gaps = False
        self._last_notices: list[str] = []
        self._one_at_a_time = asyncio.Lock()

    async def run(self, listen: Listener) -> Result:
        runner = self._runner
        try:
            with closing(self._scorer):
                async with runner.opened(self._runs, listen):
                    await self._work()
                    notices = [*_changed_runs(self._runs), *runner.fallbacks.notices, *self._last_notices]
                    await self._tell(notices, may_raise=False)
            if runner.recorder.failure:
                self._stop, self._cause = self._stop or Stop.STORE_FAILED, self._cause or runner.recorder.failure
        except asyncio.CancelledError:  # while the store was being opened, or the clients closed
            self._stop = Stop.INTERRUPTED
        for run in self._runs:
            if run.outcome is None:
                run.skip(Stop.INTERRUPTED)
        self._has_gaps |= runner.has_left_in_batch
        runner.is_unfinished = self._stop is not None or runner.breaker.has_stopped or self._has_gaps
        stop = self._stop or (Stop.CAP if runner.cap_reached else None)
        is_kept = runner.options["journal"] or runner.options["store"] is not None
        return Result(runner.cap.spent, stop, self._cause, runner.cap.counted_more, is_kept)

    async def _work(self) -> None:
        try:
            if pending := await self._prepare():
                self._has_begun = True
                self._runner.listen(Began(len(pending)))
                await self._start(await self._through_batches(pending))
            await self._scorer.settle_cut_thoughts(self._runs)
            await self._scorer.score_the_rest()
            return
        except asyncio.CancelledError:
            self._stop = Stop.INTERRUPTED
        except Exception as error:
            if not self._has_begun:
                raise
            # A fault of ours must not lose what was paid for.
            self._stop, self._cause = Stop.CRASHED, repr(getattr(error, "exceptions", [error])[0])
        self._leave_unfinished(self._stop)
        with suppress(TimeoutError, asyncio.CancelledError):
            await asyncio.wait_for(self._scorer.score_the_rest(), GRADING_AFTER_STOP_S)

    async def _prepare(self) -> list[Call]:
        """Fill in what needs no call, get ready to make the rest, and return those."""
        runner, scorer = self._runner, self._scorer
        await runner.recorder.recall([run for run in self._runs if not run.is_answered])
        for run in self._runs:
            if run.target.unsupported:
                run.outcome = Outcome("unsupported", run.target.unsupported)
            elif run.takes_steps and run.from_store:  # only running the user's code shows whether it has changed
                run.outcome, run.from_store, run.ran_before = None, False, True
            run.looked_up = True
        judges = await off_loop(lambda: scorer.targets)  # it may need a listing
        verdicts_due = await scorer.take_stored([run for run in self._runs if run.is_answered])

        pending = []
        for run in self._runs:
            if scorer.awaits_judge(run) or not (run.is_answered or run.target.unsupported):
                pending.append(run)
            else:
                self._finish(run)
        to_send = [run for run in pending if not (run.is_answered or run.ran_before)]
        targets = [*dict.fromkeys(run.target for run in to_send), *(judges if to_send or verdicts_due else ())]
        runner.check(targets)
        await self._tell([*runner.recorder.notices([*to_send, *verdicts_due]), *_warnings(runner, targets)])
        await runner.connect(targets)
        if runner.cap.capped and pending:
            runner.cap.check_room(self._needs(units_of(pending)[0]))
        if runner.options["store"] is not None:
            await runner.recorder.hold_places([run for run in to_send if run.role == "run"])
        # Last, since a few failing prompts in a row would look like a failing model and stop the rest.
        return sorted(pending, key=lambda run: run.task.id in runner.recorder.failed_before)

    async def _through_batches(self, runs: list[Call]) -> list[Call]:
        """Send runs and verdicts in batches, or else collect those that are in one. Returns the runs that are left."""
        runner = self._runner
        if not (runner.options["batch"] or await runner.recorder.has_uncollected()):
            return runs
        answered = (run for run in self._runs if run.is_answered)
        rounds = Rounds(runner, answered, self._for_grading, partial(self._tell, may_raise=False))
        judged: dict[Call, Call] = {}  # the run that each verdict is about
        try:
            async with aclosing(rounds):
                ended = [run for run in runs if run.is_answered]
                left = [run for run in runs if not (run.is_answered or run.takes_steps)]
                while left := [*await self._grade_ended(ended, judged), *left]:
                    ended, left = await rounds.play(left)
        finally:
            for verdict in (verdict for verdict in judged if verdict.outcome):  # paid for, in a round that was stopped
                self._scorer.take_verdict(judged[verdict], verdict)
            self._has_gaps = rounds.has_gaps
            if running := rounds.running:
                self._last_notices.append(still_running(running, runner))
        if rounds.short_of and runner.cap.spent == NOTHING:
            self._cause = runner.cap.that_would_do(rounds.short_of)
        return [run for run in runs if run in self._unfinished]

    async def _grade_ended(self, ended: Sequence[Call], judged: dict[Call, Call]) -> list[Call]:
        """Finish the runs that a round has ended, or ended the verdicts of. Returns the verdicts that are now due."""
        scorer, recorder, due = self._scorer, self._runner.recorder, []
        for run in refile_thoughts(self._runs) if ended else ():
            recorder.keep(run)
        for call in ended:
            if call in judged:
                scorer.take_verdict(judged[call], call)
                self._finish(judged.pop(call))
            elif scorer.judging and scorer.awaits_judge(call):
                due.append(verdict := scorer.judging.call_for(call))
                judged[verdict] = call
            else:
                scorer.leave_for_later(call)
                self._finish(call)
        await scorer.score_the_rest()
        await recorder.recall([verdict for verdict in due if not verdict.looked_up])
        return due

    def _for_grading(self, call: Call) -> Spend:
        return self._scorer.need(call).least if call.role == "run" else NOTHING

    async def _start(self, runs: list[Call]) -> None:
        self._units = units_of(runs)
        self._admitted = 0 if self._runner.cap.capped else len(self._units)
        lanes: dict[tuple[Provider, int | None], deque[tuple[int, Call]]] = defaultdict(deque)
        for number, unit in enumerate(self._units):
            for run in unit:
                lanes[self._first_target(run).profile.provider, run.lane].append((number, run))
        self._runner.cap.runs_left = len(runs)
        try:
            with _short_collections():
                async with asyncio.TaskGroup() as group:
                    for lane in lanes.values():
                        group.create_task(self._feed(lane, group))
        finally:
            if self._admitting:
                self._admitting.cancel()

    async def _feed(self, lane: deque[tuple[int, Call]], group: asyncio.TaskGroup) -> None:
        starts_left = 0.0
        while lane:
            if starts_left < 1:
                starts_left = max(1, await _one_pass_s() / START_S)
            starts_left -= 1
            number, run = lane.popleft()
            refusal: Stop | str | None = None if await self._admit(number) else Stop.CAP
            if run.ran_before:  # each of its requests is refused only if it is not in the store
                refusal = None
            elif not run.is_answered and (refusal := refusal or self._runner.refusal(run)):
                run.skip(refusal)
            if refusal:
                self._finish(run)
                continue
            # The slot is taken here, so that there are never more runs in memory than can be sent.
            ticket = Ticket(run)
            await self._runner.take_slot(ticket, self._first_target(run))
            if run.lane is None:
                group.create_task(self._perform(run, ticket))
            else:
                await self._perform(run, ticket)

    async def _perform(self, run: Call, ticket: Ticket) -> None:
        if run.takes_steps and not run.is_answered:
            await self._solve(run, ticket)
        elif not run.is_answered:
            await self._runner.ask(run, ticket)
        await self._scorer.score(run, ticket)
        self._finish(run)

    async def _solve(self, run: Call, ticket: Ticket) -> None:
        """Short of money, runs go one at a time, so that some finish and not all of them nearly do."""
        runner = self._runner
        must_wait = run in runner.cap.short_of_money
        if must_wait:
            runner.leave_slot(ticket)
        async with self._one_at_a_time if must_wait else nullcontext():
            await Solving(run, ticket, runner).solve()

    def _finish(self, run: Call) -> None:
        self._runner.cap.release(run)
        self._unfinished.remove(run)
        self._runner.listen(Finished(run))

    def _first_target(self, run: Call) -> Target:
        return self._scorer.targets[0] if run.is_answered else run.target

    async def _admit(self, number: int) -> bool:
        # Lanes share the wait for each next unit. Under a lock, one far ahead would keep the others from
        # starting the very calls that it is waiting on.
        while number >= self._admitted and not self._is_full:
            self._admitting = self._admitting or asyncio.create_task(self._admit_next())
            await self._admitting
        return number < self._admitted

    async def _admit_next(self) -> None:
        if await self._runner.cap.admit(self._needs_of_next_unit):
            self._admitted += 1
        else:
            self._is_full = self._runner.cap_reached = True
            if self._runner.cap.spent == NOTHING:
                self._cause = self._runner.cap.that_would_do(sum(self._needs_of_next_unit().values(), Need()).least)
        self._admitting = None

    def _needs_of_next_unit(self) -> dict[Call, Need]:
        return self._needs(self._units[self._admitted])

    def _needs(self, unit: Sequence[Call]) -> dict[Call, Need]:
        runs = [run for run in unit if not (run.ran_before or self._runner.refusal(run))]
        own = {run: Need() if run.is_answered else self._runner.cap.need_of_run(run) for run in runs}
        return {run: need + self._scorer.need(run) for run, need in own.items()}

    async def _tell(self, notices: Sequence[str], *, may_raise: bool = True) -> None:
        for notice in notices:
            if notice not in self._runner.told:
                self._runner.told.add(notice)
                self._runner.listen(Telling(notice))
                await off_loop(partial(notify, notice, may_raise=may_raise))

    def _leave_unfinished(self, stop: Stop) -> None:
        for run in filter(self._unfinished.__contains__, self._runs):
            outcome = run.outcome
            if run.is_answered:
                self._scorer.leave_for_later(run)
                self._runner.listen(Finished(run))  # the table will show it as made
            elif outcome and outcome.steps:  # it keeps what its steps cost
                outcome.error = stop.value if outcome.stop is Stop.INTERRUPTED else outcome.error
            elif not (run.target.unsupported or (outcome and outcome.stop is stop)):
                run.skip(stop)
            if not run.from_store:
                self._runner.recorder.keep(run)


@contextmanager
def _short_collections() -> Iterator[None]:
    """Have the garbage collector skip the objects that exist already.

    A collection that visits them all takes 0.1 s or more, which would count in the latency of every open stream.
    """
    if gc.get_freeze_count():  # by the user, or by another sweep
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


async def _one_pass_s() -> float:
    began = time.monotonic()
    await asyncio.sleep(0)
    return time.monotonic() - began


def _changed_runs(runs: Sequence[Call]) -> list[str]:
    count = sum(run.ran_before and run.is_answered and not run.from_store for run in runs)
    notice = (
        f"{plural(count, 'stored run')} went another way this time, since a solver or a tool's result has changed. "
        "Only the requests that differ were paid for."
    )
    return [notice] if count else []


def _warnings(runner: Runner, targets: Sequence[Target]) -> list[str]:
    options, notices = runner.options, unlisted_tiers(targets)
    notices += assumed_discounts(targets) if options["batch"] else []
    at_once = min(SLOTS, options["concurrency"] or 1)
    if at_once > 1 and any(target.profile.is_local for target in targets):
        notices.append(
            f"Up to {at_once} local calls share the processor, so each latency is longer than it would be alone."
        )
    return notices
