"""All that is known of a model, from the user, the live listing and the bundled catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

from reasonlab.catalog.bundled import APIS, FIRST_RELEASE, Facts, layered
from reasonlab.catalog.facts import model_facts
from reasonlab.catalog.model import Model, declared_facts
from reasonlab.catalog.provider import BuiltIn, Provider, check_api
from reasonlab.catalog.tariff import Tariff
from reasonlab.errors import InputError
from reasonlab.runs.traces import BUDGET_MESSAGE

Template = Mapping[str, Any]


@dataclass(frozen=True)
class Dialect:
    """How a provider spells a request on one format."""

    limit: str
    level: Template
    off: Template
    budget: Template | None
    budget_off: Template
    bands: Mapping[str, int] = field(default_factory=dict)
    body: Template = field(default_factory=dict)
    rejects: tuple[str, ...] = ()
    schema: bool | str = True
    auto: Template = field(default_factory=dict)  # asks for the reasoning text, and leaves the depth alone
    on: Template = field(default_factory=dict)  # for a model that `needs_switch`
    with_tools: Template = field(default_factory=dict)  # asks for the reasoning in a form that can be sent back
    lacks: tuple[str, ...] = ()  # levels that this format refuses
    rejects_while_reasoning: tuple[str, ...] = ()
    needs_limit: bool = False
    asks_for_usage: bool = True
    seed: str = "seed"
    zero_seed: int = 0  # what is sent for a seed of 0
    prefill: Template | None = None  # the `turn`, `body` and `path` that continue an open thought
    probe: Template | None = None  # the same, to close a thought and go on to the answer


@dataclass(frozen=True, eq=False)
class Profile:
    model: Model
    provider: Provider
    listed: Facts
    dialects: Mapping[str, Dialect]
    apis: list[str]
    routes: list[str]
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
    output_limit: int | None = None
    min_budget: int | None = None
    deep_limit: int | None = None
    reasons: bool = True  # as far as anyone says
    known_to_reason: bool = False
    auto_reasons: bool = True
    needs_switch: bool = False  # it has no levels, and reasons only when told to
    self_hosted: bool = False
    has_tokenizer: bool = False
    wants_closed_schema: bool = False
    summary_is_full: bool = False
    schema_hides_reasoning: bool = False
    other_routes_hide_reasoning: bool = False

    @classmethod
    def of(cls, model: Model, provider: Provider, listed: Facts) -> Self:
        facts = model_facts(model, provider.name, listed)
        if "budgets" in declared_facts(model) and _is_named_freely(provider) and not facts[provider.api]["budget"]:
            facts = model_facts(model, "", listed)  # such as a llama.cpp server that its user calls "mistral"
        if isinstance(provider, BuiltIn) and "base_path" in facts:
            provider = provider.under(facts["base_path"])
        return cls._of_facts(model, provider, listed, facts)

    @classmethod
    def _of_facts(cls, model: Model, provider: Provider, listed: Facts, facts: Facts) -> Self:
        known = {each.name: facts[each.name] for each in fields(cls) if each.name in facts}
        if "efforts" in known:
            known["efforts"] = tuple(known["efforts"])
        return cls(model, provider, listed, {api: Dialect(**facts[api]) for api in APIS}, **known)

    @cached_property
    def as_first_released(self) -> "Profile":
        """The model as the first release knew it. The store's key is made from this."""
        name = self.provider.name
        rule = FIRST_RELEASE.model_rule(name, self.model.id) or {}
        facts = layered(FIRST_RELEASE.provider_facts(name), rule, self.listed, declared_facts(self.model))
        return self._of_facts(self.model, self.provider, self.listed, facts)

    @property
    def first_levels(self) -> tuple[str, ...]:
        """What the first release ran as all its levels. Empty for a model that it could not call."""
        is_new_provider = isinstance(self.provider, BuiltIn) and self.provider.name not in FIRST_RELEASE.entries
        if is_new_provider or self.model.serves:
            return ()
        return self.as_first_released.efforts or ("auto",)

    @property
    def judge_level(self) -> str:
        """The shallowest level. A model that could judge in the first release keeps its level, and so its verdicts."""
        return (self.first_levels or self.efforts or ("auto",))[0]

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def is_local(self) -> bool:
        return isinstance(self.provider, BuiltIn) and self.provider.name == "local"

    @property
    def may_be_llama_cpp(self) -> bool:
        """Thinking budgets on a provider that we do not know are sent in llama.cpp's words."""
        return self.has_tokenizer or (bool(self.budgets) and _is_named_freely(self.provider))

    def route(self, api: str | None, stream: bool | None, *, with_schema: bool) -> tuple[str, bool]:
        """The format and whether to stream: as asked, else where the reasoning text comes back."""
        check_api(api or self.provider.api)
        if not isinstance(self.provider, BuiltIn):
            api = api or self.provider.api
        elif api and api not in self.apis:
            raise InputError(f"{self.provider.name} cannot be called with api={api!r}. Use {' or '.join(self.apis)}.")
        for name, mode in map(str.split, self.routes):
            fits = api in (None, name) and stream in (None, mode == "stream")
            if fits and (self.dialects[name].schema or not with_schema):
                return name, mode == "stream"
        return api or self.provider.api, stream is not False

    def hides_reasoning(self, api: str, stream: bool, *, with_schema: bool) -> bool:
        off_route = f"{api} {'stream' if stream else 'whole'}" not in self.routes
        hidden = (with_schema and self.schema_hides_reasoning) or (off_route and self.other_routes_hide_reasoning)
        return self.reasons and hidden

    @property
    def may_take_any_level(self) -> bool:
        """A level that a relative lacks is tried, since this model may have it. A budget cannot be made up."""
        return self.efforts is None or bool(self.assumed and self.relative and not self.budgets)

    def why_unsupported(self, level: str, api: str) -> str | None:
        levels = list(filter(None, (self.fixed_level, *(self.efforts or ()))))
        if not (self.may_take_any_level or level in (*levels, "auto")):
            return f"{self.name} has no level {level!r}. Its levels are {', '.join(levels)}."
        if level in self.dialects[api].lacks:
            others = [other for other in self.apis if level not in self.dialects[other].lacks]
            return f"{self.name} does not take {level!r} on the {api} format. Use api={others[0]!r}."
        return None

    def rejected(self, level: str, api: str) -> tuple[str, ...]:
        """The options that the provider would refuse at this level."""
        dialect = self.dialects[api]
        is_reasoning = self.known_to_reason and self.auto_reasons if level == "auto" else level != "off"
        return (*dialect.rejects, *dialect.rejects_while_reasoning) if is_reasoning else tuple(dialect.rejects)

    def effort_fields(self, level: str, api: str) -> dict[str, Any]:
        """The request fields that carry this level."""
        dialect = self.dialects[api]
        if level == "auto" and self.needs_switch:
            return dict(dialect.on)
        if level == "auto":
            return dict(dialect.auto) if self.known_to_reason else {}
        if not self.budgets or (level != "off" and level not in self.budgets):
            template = dialect.off if level == "off" else dialect.level
            if self.budgets:
                raise InputError(f"{self.name} needs a thinking budget for {level!r}: efforts={{{level!r}: 1024}}.")
        elif dialect.budget:
            template = dialect.budget_off if level == "off" else dialect.budget
        else:
            raise InputError(f"{self.provider.name} takes no thinking budgets. Give {self.name} a list of levels.")
        budget = self.budgets.get(level) or dialect.bands.get(level)
        return dict(filled(template, {"$level": level, "$budget": budget, "$budget_message": BUDGET_MESSAGE}))


def _is_named_freely(provider: Provider) -> bool:
    """Whether it is the user's own, under a name that meant nothing to the first release."""
    return not isinstance(provider, BuiltIn) and provider.name not in FIRST_RELEASE.entries


def filled(template: Any, values: Mapping[str, object]) -> Any:
    if isinstance(template, Mapping):
        return {key: filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(each, values) for each in template]
    return values.get(template, template)
