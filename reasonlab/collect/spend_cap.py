"""The spend cap. What is spent, and the most that the attempts in flight can cost, never add up to more than it.

Besides, a task starts only once money is set aside for all of its runs, so that settings end with the same tasks.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from reasonlab.collect.call import HIGHEST_LIMIT, Call
from reasonlab.collect.options import Options, is_capped
from reasonlab.collect.prompt_size import input_bound, is_of_known_size, typical_input
from reasonlab.collect.target import Target
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting
from reasonlab.runs.traces import BYTES_PER_TOKEN

LOWEST_LIMIT = 64  # that the cap may choose
# A call waits for an ample limit while others are in flight. After a few replies, that goes by the longest of them.
FIRST_AMPLE_LIMIT, FEW_REPLIES, TIMES_THE_LONGEST, LEAST_AMPLE_LIMIT = 32_000, 3, 4, 8000
MOST_SHARES = 8  # beyond the ample limit, a call takes only a share of the money left, so that several go at once
# Tokens a second. A stopped stream is counted at a rate that few hosted models pass, and none passes the second.
GUESSED_RATE, FASTEST_RATE = 250, 3000


@dataclass(frozen=True, slots=True)
class Spend:
    usd: float = 0.0
    tokens: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.usd + other.usd, self.tokens + other.tokens)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(self.usd - other.usd, self.tokens - other.tokens)

    def __mul__(self, times: float) -> "Spend":
        return Spend(self.usd * times, self.tokens * times)

    def __le__(self, other: "Spend") -> bool:
        return self.usd <= other.usd + 1e-12 and self.tokens <= other.tokens

    def __str__(self) -> str:
        return f"${self.usd:,.4f} and {self.tokens:,.0f} tokens"

    def at_least(self, other: "Spend") -> "Spend":
        return Spend(max(self.usd, other.usd), max(self.tokens, other.tokens))

    def at_most(self, other: "Spend") -> "Spend":
        return Spend(min(self.usd, other.usd), min(self.tokens, other.tokens))


NOTHING = Spend()


@dataclass(frozen=True, slots=True)
class Need:
    """What a call or a task needs of the cap.

    With `wanted` it may run beside others. With only `least` it runs when nothing else is in flight, and with less it
    does not run. `least` is its `share`, which it is expected to use up, plus its `headroom`.
    """

    share: Spend = NOTHING
    wanted: Spend = NOTHING
    headroom: Spend = NOTHING  # needed only while a call is in flight, so calls can take turns with it

    def __add__(self, other: "Need") -> "Need":
        return Need(self.share + other.share, self.wanted + other.wanted, self.headroom.at_least(other.headroom))

    @property
    def least(self) -> Spend:
        return self.share + self.headroom


class _Flight(NamedTuple):
    run: Call
    reserved: Spend
    drawn: Spend  # from what was set aside for its run


@dataclass
class _Seen:
    """Of one setting's replies so far."""

    replies: int = 0
    output_tokens: int = 0
    longest: int = 0
    beyond_bound: Spend = NOTHING  # the dearest that cost more than was reserved, as a hidden prompt would make it
    dearest_run: Spend | None = None  # of those that take steps

    @property
    def usual(self) -> int:
        return max(LOWEST_LIMIT, self.output_tokens // max(self.replies, 1))

    @property
    def ample(self) -> int:
        least = FIRST_AMPLE_LIMIT if self.replies < FEW_REPLIES else LEAST_AMPLE_LIMIT
        return max(least, TIMES_THE_LONGEST * self.longest)


class SpendCap:
    """Lasts across the rounds of a race and the clicks of a playground."""

    def __init__(self, options: Options) -> None:
        self.capped = is_capped(options)
        usd, tokens = (math.inf if cap is None else cap for cap in (options["max_cost"], options["max_total_tokens"]))
        self._cap = Spend(usd, tokens)
        self.spent = NOTHING
        self.counted_more = False  # than the rows show
        self._seen: dict[Setting, _Seen] = defaultdict(_Seen)
        self._is_counted: dict[Target, bool] = {}  # a list price is too slow to work out for every call
        self.begin()

    def begin(self) -> None:
        self._aside: dict[Call, Spend] = {}  # for each run that was admitted
        self._flights: dict[Call, _Flight] = {}
        self._held: dict[Call, Spend] = {}  # for the calls in batches, which no other call waits for
        self._all_aside = self._all_reserved = self._all_held = NOTHING
        self.short_of_money: set[Call] = set()  # the runs of a task that goes by itself
        self.runs_left = 0
        self._waiting = 0
        self._changed = asyncio.Event()

    def check(self, targets: Iterable[Target]) -> None:
        """Refuse models that cannot be held under the cap."""
        targets = list(targets)
        unpriced = {each.profile.name for each in targets if not (each.profile.tariff or each.profile.self_hosted)}
        if unpriced and self._cap.usd < math.inf:
            raise InputError(
                f"max_cost cannot be held, because no price is known for {', '.join(sorted(unpriced))}. "
                "Give one with Model(id, provider, price=Price(input, output)), or cap with max_total_tokens."
            )
        for target in filter(self.counts, targets):
            if not (target.obeys_limit or target.profile.most_output):
                raise InputError(
                    f"No cap can be held on {target.profile.name}: its token limit leaves out reasoning, and the most "
                    "that it can write is not known. See what it costs with estimate, and then run it with no cap."
                )

    def check_room(self, needs: dict[Call, Need]) -> None:
        """Refuse a cap that cannot start the first task because nothing that we send bounds its calls."""
        least = sum(needs.values(), Need()).least
        unbounded = [run for run in needs if not _is_bounded(run)]
        if unbounded and not least <= self._cap:
            if unbounded[0].target.obeys_limit:
                why = "The size of what stands at a URL is not known"
            else:
                why = f"No token limit bounds the reasoning of {unbounded[0].target.profile.name}"
            raise InputError(
                f"{why}, so each call must reserve the most that it could cost. "
                f"{self.that_would_do(least)} Only what the calls use is spent, and nothing has been so far."
            )

    def that_would_do(self, least: Spend) -> str:
        if least.usd > self._cap.usd:
            return f"To start, max_cost must be at least {math.ceil(least.usd * 100) / 100:.2f}."
        return f"To start, max_total_tokens must be at least {least.tokens:,.0f}."

    def need(self, call: Call, more_input: int = 0) -> Need:
        """What one attempt at this call needs."""
        target = call.target
        if not self.counts(target):
            return Need()
        prompt, seen = input_bound(call.request) + more_input, self._seen[target.setting]
        limits = self.limits(call) if call.takes_our_limit else (call.most_output or 0,) * 2
        least, wanted = (priced(target, prompt, limit).at_least(seen.beyond_bound) for limit in limits)
        if _is_bounded(call) and not call.takes_our_limit:
            return Need(least, wanted)
        usual = priced(target, typical_input(call.request), seen.usual).at_most(least)
        return Need(usual, wanted, headroom=least - usual)

    def need_of_run(self, run: Call) -> Need:
        """One that takes steps needs enough to finish, as far as is known."""
        step, dearest = self.need(run), self._seen[run.target.setting].dearest_run
        if not run.takes_steps:
            return step
        return step + Need(dearest, dearest) if dearest else replace(step, wanted=step.wanted * run.target.max_steps)

    def learn_from(self, run: Call) -> None:
        if (outcome := run.outcome) and outcome.replied and outcome.output_tokens is not None:
            cost = Spend(outcome.cost_usd or 0.0, outcome.output_tokens + (outcome.input_tokens or 0))
            seen = self._seen[run.target.setting]
            seen.dearest_run = cost.at_least(seen.dearest_run or NOTHING)

    async def admit(self, needs: Callable[[], dict[Call, Need]]) -> bool:
        """Set money aside for all of a task's runs, waiting for others to end if that could make room."""
        while True:
            if not self._waiting:
                by_run = {run: need for run, need in needs().items() if run not in self._aside}
                if not by_run:
                    return True
                total, is_alone = sum(by_run.values(), Need()), not (self._aside or self._flights)
                is_ample = total.wanted <= self.free - self._all_aside
                if is_ample or (is_alone and total.least <= self.free):
                    for run, need in by_run.items():
                        self._set_aside(run, need.wanted if is_ample else need.share)
                    self.short_of_money = set() if is_ample else set(by_run)
                    return True
                if is_alone:
                    return False
            await self._next_change()

    def has_admitted(self, run: Call) -> bool:
        return not self.capped or run in self._aside

    def release(self, run: Call) -> None:
        self.runs_left -= 1
        if run in self._aside:
            self._set_aside(run, NOTHING)
            del self._aside[run]

    async def reserve(self, call: Call, run: Call) -> bool:
        """Reserve money for one attempt, and set `call.cap_limit` if the cap chooses its limit.

        Returns False if too little is left. It waits only for attempts that are in flight, so it cannot hang.
        """
        if not self.counts(call.target):
            return True
        self._waiting += 1
        try:
            while self._flights and not self.need(call).wanted <= self._room_for(run):
                await self._next_change()
        finally:
            self._waiting -= 1
            self._changed.set()
        reserved = self.need(call).least
        if not reserved <= self.free:
            return False
        if call.takes_our_limit:
            call.cap_limit = self._limit_for(call, run)
            reserved = reserved.at_least(priced(call.target, input_bound(call.request), call.cap_limit))
        drawn = reserved.at_most(self._aside.get(run, NOTHING))
        self._add_aside(run, NOTHING - drawn)
        self._flights[call] = _Flight(run, reserved, drawn)
        self._all_reserved += reserved
        return True

    def hold(self, call: Call, most: Spend) -> None:
        """Reserve this much for a call in a batch, whether or not there is room."""
        self._all_held += most - self._held.get(call, NOTHING)
        self._held[call] = most

    def reserved(self, call: Call) -> Spend:
        return self._flights[call].reserved if call in self._flights else self._held.get(call, NOTHING)

    def learn_length(self, call: Call) -> None:
        if call.outcome and (tokens := call.outcome.output_tokens):
            seen = self._seen[call.target.setting]
            seen.replies += 1
            seen.output_tokens += tokens
            seen.longest = max(seen.longest, tokens)

    def longest_reply(self, target: Target) -> int:
        return self._seen[target.setting].longest

    def at_least_as_seen(self, target: Target, most: Spend) -> Spend:
        return most.at_least(self._seen[target.setting].beyond_bound)

    def most_so_far(self, call: Call, seconds: float, text: str) -> Spend:
        """The most that an attempt can have cost if the server itself ended it, and gave no usage."""
        if call.cap_limit is None:
            return self.reserved(call)
        output = math.ceil(seconds * FASTEST_RATE) + len(text.encode())
        return priced(call.target, input_bound(call.request), output).at_most(self.reserved(call))

    def stopped_at(self, call: Call, seconds: float, text: str) -> Spend:
        """What an attempt is taken to have cost when it is stopped. Time counts, since reasoning may be hidden."""
        if not call.request.stream:  # the provider may not notice that nobody is waiting
            return self.reserved(call)
        output = math.ceil(max(seconds * GUESSED_RATE, len(text.encode()) / BYTES_PER_TOKEN))
        return priced(call.target, input_bound(call.request), output).at_most(self.reserved(call))

    def settle(self, call: Call, unseen: Spend) -> None:
        """Count the call's last attempt. `unseen` stands in for missing usage."""
        outcome = call.outcome
        assert outcome is not None
        cost = Spend(
            unseen.usd if outcome.cost_usd is None else max(outcome.cost_usd, outcome.charged_usd),
            unseen.tokens if outcome.output_tokens is None else outcome.output_tokens + (outcome.input_tokens or 0),
        )
        self.spent += cost
        self.counted_more |= cost.usd > (outcome.cost_usd or 0)
        if (call in self._flights or call in self._held) and outcome.output_tokens:
            self.learn_length(call)
            if not cost <= self.reserved(call):
                seen = self._seen[call.target.setting]
                seen.beyond_bound = seen.beyond_bound.at_least(cost)
        self.give_back(call, less=cost)

    def give_back(self, call: Call, less: Spend = NOTHING) -> None:
        """End the call's reservation, if it has one."""
        if held := self._held.pop(call, None):
            self._all_held = self._all_held - held if self._held else NOTHING
        if flight := self._flights.pop(call, None):
            self._all_reserved = self._all_reserved - flight.reserved if self._flights else NOTHING
            self._add_aside(flight.run, (flight.drawn - less).at_least(NOTHING))
            self._changed.set()

    def counts(self, target: Target) -> bool:
        """Whether this setting's calls use up any of the cap. A free model uses none of a cap in dollars."""
        if self.capped and target not in self._is_counted:
            self._is_counted[target] = self._cap.tokens < math.inf or priced(target, 1000, 1000).usd > 0
        return self._is_counted.get(target, False)

    @property
    def free(self) -> Spend:
        return self._cap - self.spent - self._all_reserved - self._all_held

    def _room_for(self, run: Call) -> Spend:
        """What was set aside for it, and what was set aside for nobody."""
        unclaimed = (self.free - self._all_aside).at_least(NOTHING)
        return (unclaimed + self._aside.get(run, NOTHING)).at_most(self.free)

    def limits(self, call: Call) -> tuple[int, int]:
        """The lowest that is worth sending, and an ample one."""
        seen, most = self._seen[call.target.setting], call.most_output or HIGHEST_LIMIT
        # Anthropic refuses a limit that is not above the thinking budget.
        lowest = LOWEST_LIMIT + ((call.request.thinking_budget or 0) if call.target.profile.min_budget else 0)
        lowest = min(max(lowest, seen.usual, 2 * call.cut_at), most)
        return lowest, most if call.cut_at else min(max(2 * lowest, seen.ample), most)

    def _limit_for(self, call: Call, run: Call) -> int:
        lowest, ample = self.limits(call)
        of_all_that_is_left = _most_tokens_within(self.free, call)
        of_a_share = _most_tokens_within(self._room_for(run) * (1 / max(1, min(MOST_SHARES, self.runs_left))), call)
        return max(lowest, min(ample, of_all_that_is_left), of_a_share)

    def _add_aside(self, run: Call, amount: Spend) -> None:
        if run in self._aside:
            self._set_aside(run, self._aside[run] + amount)

    def _set_aside(self, run: Call, amount: Spend) -> None:
        self._all_aside += amount - self._aside.get(run, NOTHING)
        self._aside[run] = amount
        self._changed.set()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


def most_for(call: Call, more_input: int = 0) -> Spend:
    """The most that one attempt can cost, if its output has a bound."""
    return priced(call.target, input_bound(call.request) + more_input, call.most_output or 0)


def priced(target: Target, input_tokens: int, output_tokens: int) -> Spend:
    tariff, _ = target.prices()
    return Spend(tariff.ceiling(input_tokens, output_tokens) if tariff else 0.0, input_tokens + output_tokens)


def _is_bounded(call: Call) -> bool:
    """Whether the request itself bounds its cost: its input has a known size, and a limit covers all its output."""
    return call.target.obeys_limit and is_of_known_size(call.request)


def _most_tokens_within(room: Spend, call: Call) -> int:
    """The highest limit that this pays for."""
    prompt, most = input_bound(call.request), call.most_output or HIGHEST_LIMIT
    of_prompt = priced(call.target, prompt, 0)
    left, usd_per_token = room - of_prompt, (priced(call.target, prompt, most).usd - of_prompt.usd) / most
    return math.floor(min(most, left.tokens, left.usd / usd_per_token if usd_per_token else most))
