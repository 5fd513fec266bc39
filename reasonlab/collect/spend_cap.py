"""The spend cap: reserve before a call, settle after it."""

import asyncio
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options, is_capped
from reasonlab.collect.target import Target
from reasonlab.errors import InputError
from reasonlab.request import Attachment, Other, Request, Text, ToolResult
from reasonlab.runs.setting import Setting
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.tasks.media import most_tokens

# A token is at least a byte, so a prompt's bytes bound its tokens, once the chat template is allowed for.
TEMPLATE_TOKENS, TOKENS_PER_TURN = 100, 10
# A schema or an extra field can make the provider add a prompt of its own; Venice's is up to 1,750 tokens.
FEATURE_TOKENS = 2000
# What an unbounded call is taken to generate until its setting has been seen.
GUESSED_OUTPUT_TOKENS = 32_000
GUESSED_TOKENS_A_SECOND = 250  # for a call that was stopped: faster than most hosted models write


@dataclass(frozen=True, slots=True)
class Spend:
    usd: float = 0.0
    tokens: float = 0
    guessed: "Spend | None" = None  # the share that rests on neither a limit nor an observation

    def __add__(self, other: "Spend") -> "Spend":
        guessed = self.guessed + other.guessed if self.guessed and other.guessed else self.guessed or other.guessed
        return Spend(self.usd + other.usd, self.tokens + other.tokens, guessed)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(self.usd - other.usd, self.tokens - other.tokens)

    def __le__(self, other: "Spend") -> bool:
        return self.usd <= other.usd + 1e-12 and self.tokens <= other.tokens

    def __str__(self) -> str:
        return f"${self.usd:,.4f} and {self.tokens:,.0f} tokens"

    def at_least(self, other: "Spend") -> "Spend":
        return Spend(max(self.usd, other.usd), max(self.tokens, other.tokens))


NOTHING = Spend()


class SpendCap:
    """Lasts across the rounds of a race and the clicks of a playground. Each call in hand has one reservation."""

    def __init__(self, options: Options) -> None:
        self.capped = is_capped(options)
        usd, tokens = (math.inf if cap is None else cap for cap in (options["max_cost"], options["max_total_tokens"]))
        self._cap = Spend(usd, tokens)
        self.spent = NOTHING
        self.counted_more = False  # than the rows show
        self._dearest: dict[Setting, Spend] = {}
        self._dearest_runs: dict[Setting, Spend] = {}  # of those that take steps
        self.begin()

    def begin(self) -> None:
        self._held: dict[Call, Spend] = {}
        self._reserved = NOTHING
        self._claimants: set[Call] = set()
        self._changed = asyncio.Event()

    def check_priced(self, targets: Iterable[Target]) -> None:
        unpriced = {s.profile.name for s in targets if not (s.profile.tariff or s.profile.self_hosted)}
        if unpriced and self._cap.usd < math.inf:
            raise InputError(
                f"max_cost cannot be held, because no price is known for {', '.join(sorted(unpriced))}. "
                "Give one with Model(id, provider, price=Price(input, output)), or cap with max_total_tokens."
            )

    @property
    def used_up(self) -> bool:
        return not self.spent <= self._cap

    def reservation(self, call: Call, more_input: int = 0) -> Spend:
        """The most that an attempt can cost or, where nothing bounds it, the most that its setting has cost."""
        if not self.capped:
            return NOTHING
        target = call.target
        if call.is_bounded:
            return most_for(call, more_input).at_least(self._dearest.get(target.setting, NOTHING))
        prompt = input_bound(call.request) + more_input
        if target.setting in self._dearest:
            return self._dearest[target.setting].at_least(priced(target, prompt, 0))
        guess = priced(target, prompt, GUESSED_OUTPUT_TOKENS)
        return Spend(guess.usd, guess.tokens, guessed=guess - priced(target, prompt, 0))

    def needs_of(self, run: Call) -> Spend:
        """What a run reserves before it starts. One that takes steps reserves enough to finish, as far as is known."""
        step = self.reservation(run)
        if not (self.capped and run.takes_steps):
            return step
        if run.target.setting in self._dearest_runs:
            return self._dearest_runs[run.target.setting] + step
        return _with_room_to_go_on(step, run.target.max_steps - 1)

    def learn_from(self, run: Call) -> None:
        if (outcome := run.outcome) and outcome.replied and outcome.output_tokens is not None:
            cost = Spend(outcome.cost_usd or 0.0, outcome.output_tokens + (outcome.input_tokens or 0))
            self._dearest_runs[run.target.setting] = cost.at_least(self._dearest_runs.get(run.target.setting, NOTHING))

    def draw(self, step: Call, amount: Spend, *, on: Call) -> None:
        """Have a step hold this much of its run's reservation. If that falls short, the step must `claim`."""
        self.hand_back(step, on)
        if on in self._held and self.covers(on, amount) and self._has_room_for_step(amount):
            self._hold(on, self._held[on] - amount)
            self._hold(step, amount)
        else:  # two runs that each kept a remainder could wait on one another for ever
            self.release(on)

    def hand_back(self, step: Call, run: Call) -> None:
        """Unless another of the run's steps is waiting for room, which it would then wait for in vain."""
        if step in self._held and all(claimant.parent is not run for claimant in self._claimants):
            self._hold(run, self._held.get(run, NOTHING) + self._held[step])
        self.release(step)

    async def admit(self, needs: Callable[[], dict[Call, Spend]]) -> bool:
        """Reserve for all of a task's calls, waiting for others to settle if that could make room."""
        return await self._reserve(needs, yields_to_claims=True)

    def covers(self, call: Call, amount: Spend) -> bool:
        return amount <= self._held.get(call, NOTHING)

    async def claim(self, call: Call, amount: Spend) -> bool:
        """Make sure that a call already begun holds this much, for a retry or for its judge."""
        if self.covers(call, amount):
            return True
        self.release(call)
        amount = _with_room_to_go_on(amount, call.more_steps)
        self._claimants.add(call)
        try:
            return await self._reserve(lambda: {call: amount}, yields_to_claims=False)
        finally:
            self._claimants.remove(call)
            self._changed.set()

    def stopped_at(self, call: Call, seconds: float, text: str) -> Spend:
        """What an attempt is taken to have cost when it is stopped. Time counts, since reasoning may be hidden."""
        if not self.capped:
            return NOTHING
        output = max(seconds * GUESSED_TOKENS_A_SECOND, len(text.encode()) / BYTES_PER_TOKEN)
        most = call.target.limit if call.is_bounded else None
        return priced(call.target, input_bound(call.request), math.ceil(min(output, most or output)))

    def settle(self, owner: Call, call: Call, unseen: Spend) -> None:
        """Count the call's last attempt against its owner's reservation. `unseen` stands in for missing usage."""
        outcome = call.outcome
        assert outcome is not None
        cost = Spend(
            unseen.usd if outcome.cost_usd is None else max(outcome.cost_usd, outcome.charged_usd),
            unseen.tokens if outcome.output_tokens is None else outcome.output_tokens + (outcome.input_tokens or 0),
        )
        self.spent += cost
        self.counted_more |= cost.usd > (outcome.cost_usd or 0)
        # A bounded setting is remembered only if it broke its bound, as a provider's hidden prompt would.
        if outcome.replied and outcome.output_tokens and not (call.is_bounded and cost <= self.reservation(call)):
            self._dearest[call.target.setting] = cost.at_least(self._dearest.get(call.target.setting, NOTHING))
        if owner in self._held:
            self._hold(owner, (self._held[owner] - cost).at_least(NOTHING))

    def release(self, call: Call) -> None:
        if call in self._held:
            self._hold(call, NOTHING)
            del self._held[call]

    async def _reserve(self, needs: Callable[[], dict[Call, Spend]], *, yields_to_claims: bool) -> bool:
        while True:
            if not (yields_to_claims and self._claimants):
                wanted = needs()
                total = sum(wanted.values(), NOTHING)
                # A guess alone must not keep a small cap from being used: such a task goes by itself.
                alone = not self._held and self.spent + (total - (total.guessed or NOTHING)) <= self._cap
                if alone or self.spent + self._reserved + total <= self._cap:
                    for call, amount in wanted.items():
                        self._hold(call, amount)
                    return True
                if not self._held:
                    return False
            self._changed.clear()
            await self._changed.wait()

    def _has_room_for_step(self, amount: Spend) -> bool:
        """A task that was admitted on a guess holds more than the cap has, so its reservation promises nothing."""
        if self.spent + self._reserved <= self._cap:
            return True
        requests = (held for call, held in self._held.items() if not call.takes_steps)
        return self.spent + sum(requests, NOTHING) + (amount - (amount.guessed or NOTHING)) <= self._cap

    def _hold(self, call: Call, amount: Spend) -> None:
        self._reserved = self._reserved + amount - self._held.get(call, NOTHING)
        self._held[call] = amount
        self._changed.set()


def most_for(call: Call, more_input: int = 0) -> Spend:
    """The most that one attempt at a bounded call can cost."""
    return priced(call.target, input_bound(call.request) + more_input, call.target.limit or 0)


def priced(target: Target, input_tokens: int, output_tokens: int) -> Spend:
    tariff, _ = target.prices()
    return Spend(tariff.ceiling(input_tokens, output_tokens) if tariff else 0.0, input_tokens + output_tokens)


def input_bound(request: Request) -> int:
    """The most input tokens that a request can have."""
    features = [each for each in (request.schema, request.extra_body, request.tools) if each]
    tokens = TEMPLATE_TOKENS + TOKENS_PER_TURN * max(0, len(request.messages) - 2)
    tokens += FEATURE_TOKENS + len(json.dumps(msgspec.to_builtins(features))) if features else 0
    tokens += len(request.continuation.thought.encode()) if request.continuation else 0
    for part in request.contents():
        if isinstance(part, Text):
            tokens += len(part.text.encode())
        elif isinstance(part, Attachment):
            tokens += most_tokens(part)
        elif isinstance(part, ToolResult | Other):
            tokens += TOKENS_PER_TURN
        else:
            tokens += len(json.dumps(msgspec.to_builtins(part)))
    return tokens


def typical_input(request: Request) -> int:
    """A guess at its input tokens, for use before any are counted."""
    text = sum(len(message.text.encode()) for message in request.messages)
    return text // BYTES_PER_TOKEN + sum(map(most_tokens, request.attachments()))


def _with_room_to_go_on(step: Spend, more: int) -> Spend:
    """Where the cap lacks this much, the run goes by itself, so that one run finishes and not all of them nearly do."""
    if not more:
        return step
    guess = Spend(more * step.usd, more * step.tokens)
    return step + Spend(guess.usd, guess.tokens, guessed=guess)
