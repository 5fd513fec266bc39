"""All that is known of a model, from the user, the live listing and the bundled catalogue."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Self

from reasonlab.catalog.bundled import APIS, BUILT_IN, Facts, provider_facts
from reasonlab.catalog.facts import model_facts
from reasonlab.catalog.model import Model
from reasonlab.catalog.provider import BuiltIn, Provider, check_api
from reasonlab.catalog.retirement import Retirement, find_retirement
from reasonlab.catalog.tariff import Tariff
from reasonlab.errors import InputError
from reasonlab.wire.dialect import Dialect

ROOM_TO_ANSWER = 4096  # tokens beyond a thinking budget, where the format needs a limit and the user gave none
DEEP_LEVELS = ("xhigh", "max")
# OpenAI's and Anthropic's rules for schemas hold behind any gateway.
_CLOSES_SCHEMAS = re.compile(r"claude|\bgpt-\d|(?:^|/)o\d\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Profile:
    model: Model
    provider: Provider
    listed: Facts
    formats: Mapping[str, Facts]  # what the catalogue says of each
    apis: list[str]
    modes: list[str]  # a format, and "stream" or "whole"
    default_limit: int
    limit_bounds_reasoning: bool
    concurrency: int = 1
    efforts: tuple[str, ...] | None = None  # None when nobody says
    assumed: str | None = None  # where the levels were taken from, if they are a guess
    relative: str | None = None  # the model that they were taken from, if they were
    fixed_level: str | None = None  # the one level of a model that always runs at it
    budgets: Mapping[str, int] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    tariff: Tariff | None = None
    output_limit: int | None = None  # the highest limit that it accepts, if that is less than its window
    context_window: int | None = None  # of the prompt and the reply together
    hidden_limit: int | None = None  # where the provider cuts a reply if it is sent no limit
    unstreamed_limit: int | None = None  # the highest limit that it accepts without a stream
    takes_budgets: bool = True  # if its provider does
    is_given_budgets: bool = False  # by the option `budgets`
    min_budget: int | None = None
    deep_limit: int | None = None
    attachment_limits: Mapping[str, int] = field(default_factory=dict)
    reasons: bool = True  # as far as anyone says
    known_to_reason: bool = False
    auto_reasons: bool = True
    needs_switch: bool = False  # it has no levels, and reasons only when told to
    self_hosted: bool = False
    has_tokenizer: bool = False
    wants_closed_schema: bool = False
    summary_is_full: bool = False
    schema_hides_reasoning: bool = False
    other_modes_hide_reasoning: bool = False

    @classmethod
    def of(cls, model: Model, provider: Provider, listed: Facts) -> Self:
        facts = model_facts(model, provider.name, listed)
        if isinstance(provider, BuiltIn) and "base_path" in facts:
            provider = provider.under(facts["base_path"])
        known = _fields_of(cls, facts)
        if "efforts" in known:
            known["efforts"] = tuple(known["efforts"])
        return cls(model, provider, listed, {api: facts[api] for api in APIS}, **known)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def is_local(self) -> bool:
        return isinstance(self.provider, BuiltIn) and self.provider.name == "local"

    @property
    def retirement(self) -> Retirement | None:
        provider = self.provider
        at_own_address = provider.public_url == provider_facts(provider.name).get("base_url")
        return find_retirement(provider.name, self.model.id, self.listed, at_own_address=at_own_address)

    @property
    def is_retired(self) -> bool:
        return self.retirement is not None and self.retirement.is_past

    def check_not_shut_down(self) -> None:
        if self.retirement and self.retirement.stops_calls:
            raise InputError(self.retirement.notice(self.name))

    def was_cut_by_hidden_limit(self, output_tokens: int | None) -> bool:
        """Whether a truncated reply is short enough to have been cut by the limit that applies when none is sent.

        Such a provider is now always sent a higher limit, so the reply is worth asking for again.
        """
        return bool(self.hidden_limit and output_tokens and output_tokens <= self.hidden_limit)

    @property
    def most_output(self) -> int | None:
        """The most tokens, reasoning included, that one reply can have whatever limit is sent. None if unknown."""
        if self.limit_bounds_reasoning and self.output_limit:
            return self.output_limit
        return self.context_window

    @property
    def may_be_llama_cpp(self) -> bool:
        """Thinking budgets on a provider that we do not know are sent in llama.cpp's words."""
        return self.has_tokenizer or (
            bool(self.budgets or self.is_given_budgets) and self.provider.name not in BUILT_IN
        )

    def mode(self, api: str | None, stream: bool | None, *, with_schema: bool) -> tuple[str, bool]:
        """The format and whether to stream: as asked, else where the reasoning text comes back."""
        check_api(api or self.provider.api)
        if not isinstance(self.provider, BuiltIn):
            api = api or self.provider.api
        elif api and api not in self.apis:
            raise InputError(f"{self.provider.name} cannot be called with api={api!r}. Use {' or '.join(self.apis)}.")
        for name, mode in map(str.split, self.modes):
            fits = api in (None, name) and stream in (None, mode == "stream")
            if fits and (self.formats[name].get("schema", True) or not with_schema):
                return name, mode == "stream"
        return api or self.provider.api, stream is not False

    def hides_reasoning(self, api: str, stream: bool, *, with_schema: bool) -> bool:
        is_other_mode = f"{api} {'stream' if stream else 'whole'}" not in self.modes
        hidden = (with_schema and self.schema_hides_reasoning) or (is_other_mode and self.other_modes_hide_reasoning)
        return self.reasons and hidden

    @property
    def may_take_any_level(self) -> bool:
        """A level that a relative lacks is tried, since this model may have it. A budget cannot be made up."""
        return self.efforts is None or bool(self.assumed and self.relative and not self.budgets)

    def why_unsupported(self, level: str, api: str) -> str | None:
        levels = list(filter(None, (self.fixed_level, *(self.efforts or ()))))
        if not (self.may_take_any_level or level in (*levels, "auto")):
            return f"{self.name} has no level {level!r}. Its levels are {', '.join(levels)}."
        if level in self.budgets and not self.takes_budgets:
            return f"{self.name} takes no thinking budget. Leave out its efforts, or give them as a list of levels."
        if level in self.lacks(api):
            others = [other for other in self.apis if level not in self.lacks(other)]
            return f"{self.name} does not take {level!r} on the {api} format. Use api={others[0]!r}."
        return None

    def lacks(self, api: str) -> list[str]:
        """The levels that this format refuses."""
        return list(self.formats[api].get("lacks", ()))

    def thinking_budget(self, level: str, api: str) -> int | None:
        """The budget that is sent for this level, if one is."""
        if level in ("off", "auto"):
            return None
        if self.budgets and level not in self.budgets:
            raise InputError(f"{self.name} needs a thinking budget for {level!r}: efforts={{{level!r}: 1024}}.")
        budget: int | None = self.budgets.get(level) or self.formats[api].get("bands", {}).get(level)
        return budget

    def dialect(self, level: str, api: str, *, stream: bool = True) -> Dialect:
        """How a request at this level is spelled."""
        facts = self.formats[api]
        known = _fields_of(Dialect, facts)
        if not (self.budgets and self.takes_budgets):
            known["budget"] = None
        elif facts["budget"]:
            known["off"] = facts["budget_off"]
        elif level != "auto":
            raise InputError(f"{self.provider.name} takes no thinking budgets. Give {self.name} a list of levels.")
        if not self.known_to_reason:
            known |= {"auto": {}, "with_tools": {}}
        if self.needs_switch:
            known["auto"] = facts.get("on", {})
        is_reasoning = self.known_to_reason and self.auto_reasons if level == "auto" else level != "off"
        while_reasoning = facts.get("rejects_while_reasoning", ()) if is_reasoning else ()
        known["rejects"] = (*facts.get("rejects", ()), *while_reasoning)
        limit = self._default_limit(level, api) if facts.get("needs_limit") or self.hidden_limit else None
        if limit and self.unstreamed_limit and not stream:
            limit = min(limit, self.unstreamed_limit)
        closes = self.wants_closed_schema or bool(_CLOSES_SCHEMAS.search(self.model.id))
        return Dialect(api, closes_schemas=closes, default_limit=limit, **known)

    def _default_limit(self, level: str, api: str) -> int:
        usual = self.default_limit
        if self.deep_limit and level in DEEP_LEVELS:
            usual = self.output_limit or self.deep_limit
        budget = self.thinking_budget(level, api) if self.limit_bounds_reasoning else None
        roomy = max(usual, (budget or 0) + ROOM_TO_ANSWER)
        return min(roomy, self.most_output or roomy)


def generic_dialect(api: str) -> Dialect:
    """The dialect of a provider that the catalogue does not know."""
    return Dialect(api, **_fields_of(Dialect, provider_facts("")[api]))


def _fields_of(kind: type, facts: Facts) -> Facts:
    return {each.name: facts[each.name] for each in fields(kind) if each.name in facts}
