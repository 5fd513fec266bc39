"""Calls in batches, a round at a time: send what the cap has room for, wait, and collect."""

import asyncio
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import httpx

from reasonlab.collect import threads
from reasonlab.collect.batch.apis import BatchApi, BatchError, batch_api, new_client
from reasonlab.collect.batch.courier import Courier, NotCreated, waits_s
from reasonlab.collect.batch.funding import Funding, Limits
from reasonlab.collect.batch.lines import Draft, can_avoid, drafts, take_result
from reasonlab.collect.batchable import terms_of
from reasonlab.collect.call import Call, units_of
from reasonlab.collect.outcome import Outcome, Stop
from reasonlab.collect.progress import Attempted, Waiting
from reasonlab.collect.prompt_size import TEMPLATE_TOKENS, typical_input
from reasonlab.collect.recorder import AT_ONCE, key_of, keys_of
from reasonlab.collect.runner import Runner, Ticket
from reasonlab.collect.spend_cap import NOTHING, Need, Spend
from reasonlab.collect.target import Target
from reasonlab.display.wording import listing, plural
from reasonlab.errors import ReasonlabError
from reasonlab.storage.ledger import Batch, Ledger, Line

MOST_LOST_CREATES = 2  # for one call, after which it fails
LONGEST_WAIT_FOR_OTHERS_S = 10
QUEUE_SHARE = 0.7  # of a model's queue that is filled, since the tokens of a prompt are only guessed
IN_ROUNDS = (
    "The cap has room for the worst case of only some of the calls, so they go in several rounds, each after the last "
    "has ended. To send them all at once, raise the cap or set a lower max_tokens."
)
STRAYS = (
    "{calls} went with them, for tasks or settings that this work no longer has. They are paid for, and wait in the "
    "store until you run the work as it was. A replay draws another sample when its log changes."
)


class Round(NamedTuple):
    ended: list[Call]  # each has its outcome
    left: list[Call]  # for the next round


@dataclass
class _Followed:
    batch: Batch
    lines: dict[Call, Line]  # those that we are to collect
    done: int = 0

    @property
    def target(self) -> Target:
        return next(iter(self.lines)).target


class Rounds:
    """Work that sends no batch uses this too, to collect those of its calls that are in one.

    A call that is neither ended nor left is for the live transport.
    """

    def __init__(
        self,
        runner: Runner,
        answered: Iterable[Call],
        for_grading: Callable[[Call], Spend],
        tell: Callable[[list[str]], Awaitable[None]],
    ) -> None:
        self._runner, self._recorder, self._cap, self._tell = runner, runner.recorder, runner.cap, tell
        self._sends = runner.options["batch"]
        self._funding = Funding(runner.cap, for_grading)
        self._followed: dict[str, _Followed] = {}
        self._uncollected: list[Batch] = []
        self._apis: dict[tuple[object, str], BatchApi] = {}
        self._proven: set[Target] = set()  # the provider has taken a call of each
        self._batch_only: set[Target] = set()
        self._elsewhere: set[Call] = set()  # another process was seen to be making each
        self._lost: Counter[Call] = Counter()
        self._waits = waits_s()
        self._round = Round([], [])
        self.has_gaps = False  # some call ended with no answer, so a rerun has work to do
        self.short_of: Spend | None = None  # what the first task needs, if the cap could not start it
        for call in answered if self._sends else ():
            self._cap.learn_length(call)
            # A fallback that changed the effort's fields is learnt again from an ordinary call.
            if call.outcome and call.outcome.effort_sent in (None, call.target.columns["effort_sent"]):
                self._proven.add(call.target)

    @property
    def running(self) -> list[Batch]:
        """The batches that were not collected."""
        return [*self._uncollected, *(each.batch for each in self._followed.values() if each.batch.sent_at)]

    async def aclose(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    async def play(self, calls: Sequence[Call]) -> Round:
        self._round = round_ = Round([], [])
        ours, theirs = await self._claim(calls)
        in_batches = await self._recorder.lines_of([*ours, *theirs])
        await self._adopt(in_batches, ours)
        unsent = [call for call in ours if call not in in_batches]
        later = await self._send(unsent) if self._sends else self._release(unsent)

        if new := list(self._followed.values()):
            async with asyncio.TaskGroup() as group:
                for followed in new:
                    group.create_task(self._follow(followed))
        elif not (round_.ended or any(call in in_batches for call in theirs)):  # so no money will be freed
            self._leave_at_cap(later)
            later = []
        if theirs and not (new or round_.ended):
            await threads.CLOCK.sleep(min(next(self._waits), LONGEST_WAIT_FOR_OTHERS_S))
        await self._recorder.commit()
        left = {*round_.left, *theirs, *later}
        return Round(round_.ended, [call for call in calls if call in left])

    async def _claim(self, calls: Sequence[Call]) -> tuple[list[Call], list[Call]]:
        """Those still to be made: ours, and the ones that another process is making."""
        if not self._sends:
            in_batches = await self._recorder.lines_of(calls)
            calls = [call for call in calls if call in in_batches or call in self._elsewhere]
        firsts = {key_of(call): call for call in reversed(calls)}
        if twins := [call for call in calls if firsts[key_of(call)] is not call]:
            self._round.left.extend(twins)
            self._elsewhere.update(twins)
        calls = [call for call in calls if firsts[key_of(call)] is call]
        await self._recorder.recall([call for call in calls if call in self._elsewhere and not call.outcome])
        theirs = await self._recorder.claim_all(calls) if self._runner.shares_store else set()
        self._elsewhere |= theirs
        for call in (call for call in calls if call not in theirs):
            if call.is_answered:
                # It is part of this work, whoever collected it.
                if self._cap.reserved(call) != NOTHING:
                    self._cap.settle(call, self._cap.reserved(call))
                self._proven.add(call.target)
                self._end(call)
            self._cap.give_back(call)
        waiting = [call for call in calls if not call.is_answered or call in theirs]
        return [call for call in waiting if call not in theirs], [call for call in waiting if call in theirs]

    async def _adopt(self, lines: dict[Call, Line], ours: Sequence[Call]) -> None:
        """Take over the batches that were sent before. What they may cost, and what led up to them, counts."""
        if not lines:
            return
        batches = {each.token: each for each in await self._recorder.in_ledger(Ledger.batches)}
        for call, line in lines.items():
            call.cap_limit, call.with_room = line.cap_limit, line.with_room
            self._cap.hold(call, self._funding.most_for(call, line.cap_limit))
        for token in batches.keys() & {line.token for line in lines.values()}:
            self._cap.spent = self._cap.spent.at_least(Spend(*batches[token].spent))
        adopted = [call for call in ours if call in lines]
        for call in adopted:
            token = lines[call].token
            self._followed.setdefault(token, _Followed(batches[token], {})).lines[call] = lines[call]
            if lines[call].effort_sent is None:
                self._proven.add(call.target)
        if adopted:
            await self._tell([f"{plural(len(adopted), 'call')} went in a batch earlier. Waiting for the results."])
            await self._tell_of_strays(Counter(line.token for line in lines.values()))

    async def _tell_of_strays(self, wanted: Counter[str]) -> None:
        """A result is collected only by the call that it answers, and this work may lack some that are paid for."""
        waiting = await self._recorder.in_ledger(Ledger.uncollected)
        if strays := sum(max(waiting.get(token, 0) - count, 0) for token, count in wanted.items()):
            await self._tell([STRAYS.format(calls=plural(strays, "other call"))])

    async def _send(self, calls: Sequence[Call]) -> list[Call]:
        """Returns the calls that must wait for money, or for room in a provider's queue."""
        calls = await self._try_settings(calls)
        if self._runner.is_pilot:
            self._release([call for call in calls if call.target in self._proven - self._batch_only])
            calls = [call for call in calls if call.target not in self._proven - self._batch_only]
        for call in calls:
            if refusal := self._runner.refusal(call):
                call.skip(refusal)
                self._end(call)
        calls = [call for call in calls if not self._runner.refusal(call)]
        units = await self._within_queues(units_of([call for call in calls if call.target in self._proven]))
        funded = self._funding.affordable(units, is_alone=not self._followed)
        if funded and len(funded) < sum(map(len, units)):
            await self._tell([IN_ROUNDS])
        await self._submit(funded)
        return [call for call in calls if call not in funded]

    async def _try_settings(self, calls: Sequence[Call]) -> list[Call]:
        """Make an ordinary call of each new setting, so that a bad option shows at once. Returns the other calls."""
        untried: dict[Target, list[Call]] = defaultdict(list)
        for call in calls:
            if call.target not in self._proven and not self._runner.refusal(call):
                untried[call.target].append(call)
        needs = {first: self._cap.need(first) for first, *_ in untried.values()}
        self._cap.runs_left = len(calls)
        if not await self._cap.admit(lambda: needs):
            self.short_of = self.short_of or sum(needs.values(), Need()).least
            return list(calls)
        async with asyncio.TaskGroup() as group:
            for own in untried.values():
                group.create_task(self._try_setting(own))
        ended = set(self._round.ended)
        return [call for call in calls if call not in ended]

    async def _try_setting(self, calls: Sequence[Call]) -> None:
        """A prompt may be to blame for a failure, so others are tried until the breaker stops the setting."""
        target, refuses_live = calls[0].target, terms_of(calls[0].target).refuses_live
        for call in calls:
            earlier = call.outcome
            try:
                if self._runner.refusal(call):
                    continue
                await self._runner.ask(call, Ticket(call))
            finally:
                self._cap.release(call)
            assert call.outcome is not None
            if refuses_live and call.outcome.status == "error" and re.search(refuses_live, call.outcome.error or ""):
                self._runner.breaker.forgive(call)
                call.outcome = earlier
                await self._recorder.claim_all([call] if self._runner.shares_store else [])
                self._batch_only.add(target)
                return self._proven.add(target)
            self._end(call)
            if call.outcome.replied or call.is_cut_by_cap:
                return self._proven.add(target)
            if call.outcome.stop is Stop.CAP:
                return None
        return None

    async def _within_queues(self, units: list[tuple[Call, ...]]) -> list[tuple[Call, ...]]:
        """OpenAI fails a batch that would overfill a model's queue, and only then says how long that is."""
        batches = await self._recorder.in_ledger(Ledger.batches) if units else []
        room = {(each.server, each.model): QUEUE_SHARE * each.queue_limit for each in batches if each.queue_limit}
        if room and self._followed:
            return [unit for unit in units if all(_queue_of(call) not in room for call in unit)]
        for number, unit in enumerate(units if room else ()):
            for call in (call for call in unit if _queue_of(call) in room):
                room[_queue_of(call)] -= TEMPLATE_TOKENS + typical_input(call.request)
                if number and room[_queue_of(call)] < 0:
                    return units[:number]
        return units

    async def _submit(self, funded: Limits) -> None:
        by_model: dict[tuple[object, str], list[Call]] = defaultdict(list)
        for call, limit in funded.items():
            call.cap_limit = limit
            self._cap.hold(call, self._funding.most_for(call, limit))
            by_model[call.target.profile, call.target.api].append(call)
        for calls in by_model.values():
            unwritten = drafts(calls, self._api(calls[0].target), self._runner.fallbacks)
            while draft := await threads.on_a_thread(partial(next, unwritten, None)):
                await self._submit_draft(draft)

    async def _submit_draft(self, draft: Draft) -> None:
        target = next(iter(draft.lines)).target
        provider, spent = target.profile.provider, self._cap.spent
        batch = Batch(draft.token, provider.name, provider.server, target.profile.name, target.api, len(draft.lines))
        batch.spent = (spent.usd, spent.tokens)
        self._followed[batch.token] = _Followed(batch, draft.lines)
        try:
            lines = {key_of(call): line for call, line in draft.lines.items()}
            with draft.payload:
                await self._courier(target).submit(batch, lines, draft.payload.getvalue())
        except NotCreated as error:
            del self._followed[batch.token]
            for call in draft.lines:
                self._cap.give_back(call)
                self._fail(call, f"The batch was not created. {error}")
        except ReasonlabError as error:
            self._give_up(self._followed.pop(batch.token), error)

    async def _follow(self, followed: _Followed) -> None:
        batch = followed.batch
        self._show_progress(followed, 0)
        try:
            if await self._courier(followed.target).follow(batch, partial(self._show_progress, followed)):
                await self._collect(followed)
            else:
                self._send_again(followed)
        except ReasonlabError as error:
            self._give_up(followed, error)
        del self._followed[batch.token]
        self._show_progress(followed, 0)

    def _give_up(self, followed: _Followed, error: ReasonlabError) -> None:
        """For now: it stays in the ledger, and what it may cost stays reserved."""
        self._uncollected.append(followed.batch)
        for call in followed.lines:
            call.skip(_why_uncollected(followed.batch, error))
            self._end(call)

    async def _collect(self, followed: _Followed) -> None:
        batch, calls = followed.batch, list(followed.lines)
        for start in range(0, len(calls), AT_ONCE):
            some = calls[start : start + AT_ONCE]
            results = await self._recorder.in_ledger(partial(Ledger.results, keys=keys_of(some)))
            for call in some:
                line, result = followed.lines.pop(call), results.pop(key_of(call), None)
                if result is None and not batch.has_ended:  # its line stays in the ledger, and its money reserved
                    self._fail(call, batch.why_missing)
                    continue
                fault = take_result(call, batch, line, result)
                self._cap.settle(call, NOTHING if fault and not fault.maybe_billed else self._cap.reserved(call))
                self._runner.listen(Attempted(call, self._cap.spent, fault))
                self._recorder.keep(call)
                is_avoidable = fault and can_avoid(call, line, fault, self._runner.fallbacks)
                has_failed_before = result is None and batch.replies_seen is not None  # so this is its rerun
                call.with_room |= call.lacked_room
                if self._sends and (
                    is_avoidable or has_failed_before or call.lacked_room or call.may_have_higher_limit
                ):
                    self._round.left.append(call)
                elif self._sends or call.is_answered:
                    self._end(call)
                else:
                    call.cap_limit = None
                    self._release([call])
            await self._recorder.commit()
            await self._note_spent()

    async def _note_spent(self) -> None:
        """So that work which is stopped and resumed stays under one cap."""
        for batch in (running := [each.batch for each in self._followed.values()]):
            batch.spent = (self._cap.spent.usd, self._cap.spent.tokens)
        await self._recorder.in_ledger(lambda ledger: ledger.update(*running))

    def _send_again(self, never_created: _Followed) -> None:
        for call in never_created.lines:
            self._cap.give_back(call)
            self._lost[call] += 1
            call.cap_limit = None
            if self._lost[call] > min(MOST_LOST_CREATES, self._runner.options["retries"] + 1):
                self._fail(call, f"The batch was not created. {never_created.batch.why_missing}")
            else:
                self._round.left.append(call)
                self._elsewhere.add(call)

    def _leave_at_cap(self, calls: Sequence[Call]) -> None:
        if calls and self._cap.spent == NOTHING:
            self.short_of = self.short_of or self._funding.least_for(units_of(calls)[0])
        for call in calls:
            call.skip(Stop.CAP)
            self._end(call)

    def _fail(self, call: Call, why: str) -> None:
        call.record(Outcome("error", why), None, maybe_billed=False)
        self._recorder.keep(call)
        self._end(call)

    def _end(self, call: Call) -> None:
        self.has_gaps |= not call.is_answered
        self._runner.cap_reached |= call.outcome is not None and call.outcome.stop in (Stop.CAP, Stop.CUT)
        self._recorder.end_claim(call)
        self._round.ended.append(call)

    def _release(self, calls: Iterable[Call]) -> list[Call]:
        """Leave them to the live transport."""
        for call in calls:
            self._recorder.end_claim(call)
        return []

    def _show_progress(self, followed: _Followed, done: int) -> None:
        followed.done = done
        waiting = self._followed.values()
        calls, done = sum(each.batch.size for each in waiting), sum(each.done for each in waiting)
        self._runner.listen(Waiting(len(waiting), calls, done))

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        return new_client(self._runner.options["timeout"])

    def _api(self, target: Target) -> BatchApi:
        if (way := (target.profile, target.api)) not in self._apis:
            self._apis[way] = batch_api(target.profile.provider, target.api, self._client)
        return self._apis[way]

    def _courier(self, target: Target) -> Courier:
        return Courier(self._api(target), self._recorder, self._runner.options["retries"])


def still_running(batches: Sequence[Batch], runner: Runner) -> str:
    """What the user must know of the batches that are left behind."""
    count = "1 batch" if len(batches) == 1 else f"{len(batches)} batches"
    names = listing([batch.id for batch in batches if batch.id])
    said = f"{count} of {plural(sum(each.size for each in batches), 'call')} may still be running, and will be billed"
    said += f": {names}." if names else "."
    if not runner.shares_store:
        return f"{said} With no store and no journal, reasonlab cannot collect the results."
    store = runner.options["store"]
    command = shlex.join(["reasonlab", "batches", *([str(store)] if store else []), "--cancel"])
    return f"{said} Run the same call again to collect the results, or cancel with `{command}`."


def _why_uncollected(batch: Batch, error: ReasonlabError) -> str:
    said = f"The batch {batch.id or batch.token} could not be collected, and is not sent again. {error}"
    if isinstance(error, BatchError) and error.fault.status == 404:
        return f"{said} Use the key that sent it, or give it up with `reasonlab batches STORE --cancel {batch.id}`."
    return f"{said} Run the same call again."


def _queue_of(call: Call) -> tuple[str, str]:
    return call.target.columns["server"], call.target.profile.name
