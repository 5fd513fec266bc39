"""Feed each provider its calls, a whole task at a time, as the cap allows."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby

from reasonlab.catalog.provider import Provider
from reasonlab.collect.calling.breaker import Breaker
from reasonlab.collect.calling.call import Call
from reasonlab.collect.running.budget import NOTHING, Budget, Spend
from reasonlab.collect.running.recorder import Recorder
from reasonlab.collect.running.runner import CAP_REACHED, Caller, skipped
from reasonlab.collect.running.scoring import Scorer, take_verdict

# Room for an answer of unknown length in its judge's prompt. The reservation is made exact once the answer is in.
ANSWER_TOKENS_GUESS = 2000


class Schedule:
    """`calls` are those still to be made or judged, with each task's together."""

    def __init__(
        self,
        calls: Sequence[Call],
        caller: Caller,
        budget: Budget,
        breaker: Breaker,
        recorder: Recorder,
        scorer: Scorer,
    ) -> None:
        self.finished: set[Call] = set()
        self.capped = False
        self._caller, self._budget, self._breaker = caller, budget, breaker
        self._recorder, self._scorer = recorder, scorer
        # With one task, its repeats are what the settings are compared on.
        one_task = all(call.task is calls[0].task for call in calls)
        self._units = [tuple(unit) for _, unit in groupby(calls, lambda call: call.repeat if one_task else call.task)]
        self._admitted = 0 if budget.capped else len(self._units)
        self._admitting: asyncio.Task[None] | None = None

    async def run(self) -> None:
        lanes: dict[Provider, deque[tuple[int, Call]]] = defaultdict(deque)
        for number, unit in enumerate(self._units):
            for call in unit:
                lanes[self._provider_of(call)].append((number, call))
        async with asyncio.TaskGroup() as group:
            for lane in lanes.values():
                group.create_task(self._feed(lane, group))

    async def _feed(self, lane: deque[tuple[int, Call]], group: asyncio.TaskGroup) -> None:
        while lane:
            number, call = lane.popleft()
            reason = self._recorder.failure or (None if await self._admit(number) else CAP_REACHED)
            if _is_answered(call):
                if not reason and self._budget.covers(call, self._needs(call)):
                    await self._judge(call, group)
                elif not reason:  # it must wait for room, which the calls behind it may be holding
                    group.create_task(self._judge(call, group))
            elif reason := reason or self._breaker.reason(call):
                call.outcome = skipped(call, reason)
            else:
                await self._caller.take_turn(call)
                group.create_task(self._make(call, group))
            if reason:
                self._close(call)
            # One start per turn of the loop, so that setting up many calls delays no call's clock.
            await asyncio.sleep(0)

    async def _admit(self, number: int) -> bool:
        # Lanes share the wait for each next unit. Under a lock, one far ahead would keep the others from
        # starting the very calls that it is waiting on.
        while number >= self._admitted and not self.capped:
            self._admitting = self._admitting or asyncio.create_task(self._admit_next())
            await self._admitting
        return number < self._admitted

    async def _admit_next(self) -> None:
        if await self._budget.admit(self._needs_of_next_unit):
            self._admitted += 1
        else:
            self.capped = True
        self._admitting = None

    def _needs_of_next_unit(self) -> dict[Call, Spend]:
        unit = self._units[self._admitted]
        return {call: self._needs(call) for call in unit if not (self._breaker.reason(call) or self._recorder.failure)}

    def _needs(self, call: Call) -> Spend:
        own = NOTHING if _is_answered(call) else self._budget.reservation(call)
        if not (judging := self._scorer.judge_call(call)):
            return own
        unwritten = 0 if _is_answered(call) else 4 * min(call.route.limit or ANSWER_TOKENS_GUESS, ANSWER_TOKENS_GUESS)
        return own + self._budget.reservation(judging, more_input=unwritten)

    async def _make(self, call: Call, group: asyncio.TaskGroup) -> None:
        await self._caller.complete(call, call, lambda: self._needs(call), self._recorder.commit)
        await self._scorer.score_beside_streams(call)
        self._recorder.queue([call] if call.outcome and call.outcome.score is not None else [])
        if self._scorer.awaits_judge(call):
            await self._judge(call, group)
        else:
            self._close(call)

    async def _judge(self, call: Call, group: asyncio.TaskGroup) -> None:
        judging = self._scorer.judge_call(call)
        assert judging is not None

        async def finish(judging: Call) -> None:
            take_verdict(call, judging, newly_paid=True)
            self._recorder.queue([call])
            await self._recorder.commit(judging)
            self._close(call)

        if await self._budget.claim(call, self._budget.reservation(judging)):
            await self._caller.take_turn(judging)
            group.create_task(self._caller.complete(judging, call, lambda: self._budget.reservation(judging), finish))
        else:
            judging.outcome = skipped(judging, CAP_REACHED)
            await finish(judging)

    def _provider_of(self, call: Call) -> Provider:
        judge = self._scorer.judge if _is_answered(call) else None
        return (judge.route if judge else call.route).profile.provider

    def _close(self, call: Call) -> None:
        self._budget.release(call)
        self.finished.add(call)


def _is_answered(call: Call) -> bool:
    return call.outcome is not None and call.outcome.counted
