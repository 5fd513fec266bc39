"""All that is known of a model, from the user, the live listing and the bundled catalogue."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, Self

from reasonlab.catalog.bundled import APIS, BUILT_IN, Facts, layered, model_rule, provider_facts
from reasonlab.catalog.model import Model, declared_facts
from reasonlab.catalog.provider import BuiltIn, Provider, check_api
from reasonlab.catalog.tariff import LibraryTariff, Rates, Tariff
from reasonlab.errors import InputError

Template = Mapping[str, Any]

# Without it a model that is cut off goes on thinking in its answer.
BUDGET_MESSAGE = "\nI am out of time and must give the final answer now.\n"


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


@dataclass(frozen=True, eq=False)
class Profile:
    model: Model
    provider: Provider
    dialects: Mapping[str, Dialect]
    apis: list[str]
    routes: list[str]
    concurrency: int
    default_limit: int
    limit_bounds_reasoning: bool
    efforts: tuple[str, ...] | None = None  # None when nobody says
    budgets: Mapping[str, int] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    tariff: Tariff | None = None
    output_limit: int | None = None
    min_budget: int | None = None
    reasons: bool = True
    self_hosted: bool = False
    has_tokenizer: bool = False
    wants_closed_schema: bool = False
    summary_is_full: bool = False
    schema_hides_reasoning: bool = False
    other_routes_hide_reasoning: bool = False

    @classmethod
    def of(cls, model: Model, provider: Provider, listed: Facts) -> Self:
        rule = model_rule(provider.name, model.id) or {}
        facts = layered(provider_facts(provider.name), rule, listed, declared_facts(model))
        if "efforts" in facts:
            facts["efforts"] = tuple(facts["efforts"])
        if model.price:
            facts["tariff"] = Rates(model.price)
        elif "tariff" not in facts and "price_library" in facts:
            with suppress(LookupError):
                facts["tariff"] = LibraryTariff(facts["price_library"], model.id)
        known = {each.name: facts[each.name] for each in fields(cls) if each.name in facts}
        return cls(model, provider, {api: Dialect(**facts[api]) for api in APIS}, **known)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def is_local(self) -> bool:
        return isinstance(self.provider, BuiltIn) and self.provider.name == "local"

    @property
    def may_be_llama_cpp(self) -> bool:
        """Thinking budgets on a provider that we do not know are sent in llama.cpp's words."""
        return self.has_tokenizer or (bool(self.budgets) and self.provider.name not in BUILT_IN)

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

    def effort_fields(self, level: str, api: str) -> dict[str, Any]:
        """The request fields that carry this level."""
        dialect = self.dialects[api]
        if level == "auto":
            return {}
        if not self.budgets or (level != "off" and level not in self.budgets):
            template = dialect.off if level == "off" else dialect.level
            if self.budgets:
                raise InputError(f"{self.name} needs a thinking budget for {level!r}: efforts={{{level!r}: 1024}}.")
        elif dialect.budget:
            template = dialect.budget_off if level == "off" else dialect.budget
        else:
            raise InputError(f"{self.provider.name} takes no thinking budgets. Give {self.name} a list of levels.")
        budget = self.budgets.get(level) or dialect.bands.get(level)
        return dict(_filled(template, {"$level": level, "$budget": budget, "$budget_message": BUDGET_MESSAGE}))


def _filled(template: Any, values: Mapping[str, object]) -> Any:
    if isinstance(template, Mapping):
        return {key: _filled(value, values) for key, value in template.items()}
    return values.get(template, template)
