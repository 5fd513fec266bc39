"""Amounts of money and tokens, and the most that a request can take of each."""

import json
from dataclasses import dataclass

from reasonlab.collect.calling.call import Call
from reasonlab.collect.calling.pricing import planned_prices
from reasonlab.collect.planning.route import Route

# A token is at least a byte, so a prompt's bytes bound its tokens, once the chat template is allowed for.
TEMPLATE_TOKENS = 100
# A schema or an extra field can make the provider add a prompt of its own; Venice's is up to 1,750 tokens.
FEATURE_TOKENS = 2000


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


def most_for(call: Call, more_input: int = 0) -> Spend:
    """The most that one attempt at a bounded call can cost."""
    return priced(call.route, input_bound(call) + more_input, call.route.limit or 0)


def priced(route: Route, input_tokens: int, output_tokens: int) -> Spend:
    tariff, _ = planned_prices(route)
    return Spend(tariff.ceiling(input_tokens, output_tokens) if tariff else 0.0, input_tokens + output_tokens)


def input_bound(call: Call) -> int:
    options, model = call.route.options, call.route.profile.model
    features = [json.dumps(dict(each)) for each in (options["schema"], options["extra_body"], model.extra_body) if each]
    if options["tools"]:
        features += [json.dumps(call.route.fixed["tools"]), json.dumps(call.task.tool_turns, ensure_ascii=False)]
    thought = call.task.cut.thought if call.task.cut else None
    texts = filter(None, (call.task.prompt, call.task.system, options["system"], thought, *features))
    return TEMPLATE_TOKENS + FEATURE_TOKENS * bool(features) + sum(len(text.encode(errors="replace")) for text in texts)
