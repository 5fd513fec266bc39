"""Start each provider's runs, a whole task at a time, as the cap allows."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby

from reasonlab.catalog.provider import Provider
from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.route import Route
from reasonlab.collect.running.amounts import NOTHING, Spend
from reasonlab.collect.running.events import Finished, Stop
from reasonlab.collect.running.runner import Runner, Ticket
from reasonlab.collect.running.scoring import Scorer
from reasonlab.collect.running.solving.question import Questions
from reasonlab.collect.running.solving.solve import Solving

# Calls that start together wait on each other to connect, which would count in their latency. So one starts in each
# turn of the event loop, or one for each this many seconds that a busy loop's turn took.
START_S = 0.003


class Schedule:
    """`runs` are those still to be made or judged, with each task's together."""

    def __init__(self, runs: Sequence[Call], runner: Runner, scorer: Scorer) -> None:
        self.unfinished = set(runs)
        self._runner, self._scorer = runner, scorer
        # With one task, its repeats are what the settings are compared on.
        one_task = all(run.task.id == runs[0].task.id for run in runs)
        units = groupby(runs, lambda run: (run.repeat if one_task else run.task.id, run.task.cut))
        self._units = [tuple(unit) for _, unit in units]
        self._admitted = 0 if runner.budget.capped else len(self._units)
        self._admitting: asyncio.Task[None] | None = None
        self._is_full = False
        self._questions = Questions()

    async def run(self) -> None:
        lanes: dict[tuple[Provider, int | None], deque[tuple[int, Call]]] = defaultdict(deque)
        for number, unit in enumerate(self._units):
            for run in unit:
                lanes[self._first_route(run).profile.provider, run.lane].append((number, run))
        try:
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
                starts_left = max(1, await _one_turn_s() / START_S)
            starts_left -= 1
            number, run = lane.popleft()
            refusal = None if await self._admit(number) else Stop.CAP.value
            if not run.is_answered and (refusal := refusal or self._runner.refusal(run)):
                run.skip(refusal)
            if refusal:
                self._finish(run)
                continue
            # The turn is taken here, so that there are never more runs in memory than can be sent.
            ticket = Ticket(run)
            await self._runner.take_turn(ticket, self._first_route(run))
            if run.lane is None:
                group.create_task(self._perform(run, ticket))
            else:
                await self._perform(run, ticket)

    async def _perform(self, run: Call, ticket: Ticket) -> None:
        if run.route.takes_steps and not run.is_answered:
            await Solving(run, ticket, self._runner, self._questions).solve()
        elif not run.is_answered:
            await self._runner.ask(run, ticket, later=lambda: self._scorer.needs(run))
        await self._scorer.score(run, ticket)
        self._finish(run)

    def _finish(self, run: Call) -> None:
        self._runner.budget.release(run)
        self.unfinished.remove(run)
        self._runner.listen(Finished(run))

    def _first_route(self, run: Call) -> Route:
        return self._scorer.routes[0] if run.is_answered else run.route

    async def _admit(self, number: int) -> bool:
        # Lanes share the wait for each next unit. Under a lock, one far ahead would keep the others from
        # starting the very calls that it is waiting on.
        while number >= self._admitted and not self._is_full:
            self._admitting = self._admitting or asyncio.create_task(self._admit_next())
            await self._admitting
        return number < self._admitted

    async def _admit_next(self) -> None:
        if await self._runner.budget.admit(self._needs_of_next_unit):
            self._admitted += 1
        else:
            self._is_full = self._runner.cap_reached = True
        self._admitting = None

    def _needs_of_next_unit(self) -> dict[Call, Spend]:
        return {run: self._needs(run) for run in self._units[self._admitted] if not self._runner.refusal(run)}

    def _needs(self, run: Call) -> Spend:
        return (NOTHING if run.is_answered else self._runner.budget.needs_of(run)) + self._scorer.needs(run)


async def _one_turn_s() -> float:
    began = time.monotonic()
    await asyncio.sleep(0)
    return time.monotonic() - began
