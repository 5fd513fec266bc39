"""A setting, ready to be called: the format that it uses, the requests that it makes, and their price."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

from reasonlab.catalog.budgets import api_for_budgets, budget_effect, sending, why_not_taken
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.secrets import without_secrets
from reasonlab.catalog.tariff import Quote, Tariff, base_price, billed_tier, is_standard
from reasonlab.collect.checks import check_body
from reasonlab.collect.options import Options
from reasonlab.errors import InputError, notices_to, notify
from reasonlab.local.weights import fingerprint
from reasonlab.redaction import redact, redact_reversibly
from reasonlab.request import Json, Request, Schema
from reasonlab.runs.effort import LEVELS, Budget, effort_of_budget, level_of, parse_effort
from reasonlab.runs.price import rate_columns
from reasonlab.runs.setting import Setting
from reasonlab.runs.variants import name_of, variant_name
from reasonlab.tasks.media import check_limits
from reasonlab.tasks.task import Task
from reasonlab.wire.dialect import Dialect, merged
from reasonlab.wire.formats import write_request
from reasonlab.wire.usage import Usage, region_in, tier_in

Efforts = str | Iterable[str]

STEPS_WITH_TOOLS, STEPS_WITH_A_SOLVER = 20, 200


@dataclass(frozen=True, eq=False)
class Target:
    profile: Profile
    effort: str  # a level, or a `Budget`
    api: str
    stream: bool
    options: Options
    asked: Json  # the options that shape its requests
    unsupported: str | None  # why it cannot run
    budget: int | None = None  # if it was asked for as one, in which case 0 is `off`
    _others: dict[tuple[str, bool], "Target"] = field(default_factory=dict)

    @cached_property
    def dialect(self) -> Dialect:
        profile = self.profile if self.budget is None else sending(self.profile, self.budget, self.api)
        return profile.dialect(self.effort, self.api, stream=self.stream)

    @cached_property
    def thinking_budget(self) -> int | None:
        if self.budget is not None:
            return self.budget or None
        return None if self.unsupported else self.profile.thinking_budget(self.effort, self.api)

    @cached_property
    def effort_fields(self) -> Json:
        return self.dialect.effort_fields(self.effort, self.thinking_budget)

    @cached_property
    def server(self) -> str:
        """Where the model runs. For a local one, that is which file of weights."""
        return fingerprint(self.profile.model.id) if self.profile.is_local else self.profile.provider.public_url

    @cached_property
    def usual_variant(self) -> str:
        """Its name, if it has no label."""
        return variant_name(self.asked)

    @cached_property
    def columns(self) -> Json:
        """What every row of this setting says."""
        rejected = () if self.unsupported else self.dialect.rejects
        sent = {name: value for name, value in self.asked.items() if name not in rejected}
        serves = self.profile.model.serves
        return {
            "variant": self.options["label"] or self.usual_variant,
            "options": json.dumps(without_secrets(sent), ensure_ascii=False, sort_keys=True),
            "model": self.profile.name,
            "provider": self.profile.provider.name,
            "server": redact_reversibly(self.server) or None,
            "api": self.api,
            "effort": level_of(self.effort),
            "thinking_budget": self.thinking_budget or self.budget,
            "effort_sent": None if self.unsupported else json.dumps(self.effort_fields),
            **({"serves": serves} if serves else {}),
        }

    @cached_property
    def setting(self) -> Setting:
        return Setting(self.profile.name, self.effort, self.columns["variant"])

    @cached_property
    def takes_steps(self) -> bool:
        """Whether a run may make several requests."""
        tools = self.options["tools"]
        return self.options["solver"] is not None or bool(tools and tools.functions) or self._may_pause

    @property
    def _may_pause(self) -> bool:
        """Anthropic pauses a long turn that uses its own tools, and must be asked to go on."""
        declared = self.options["tools"].declarations if self.options["tools"] else []
        in_body = self.asked.get("extra_body", {}).get("tools") or ()
        has_own_tools = any(tool.built_in for tool in declared) or any("input_schema" not in each for each in in_body)
        return self.api == "messages" and has_own_tools

    @property
    def max_steps(self) -> int:
        return self.options["max_steps"] or (STEPS_WITH_A_SOLVER if self.options["solver"] else STEPS_WITH_TOOLS)

    @property
    def limit(self) -> int | None:
        return self.options["max_tokens"] or self.dialect.default_limit

    @property
    def obeys_limit(self) -> bool:
        """Whether a token limit bounds all that a call can generate."""
        return self.profile.limit_bounds_reasoning or self.effort == "off"

    @property
    def is_bounded(self) -> bool:
        """Whether the user's max_tokens bounds all that a call can generate."""
        return self.options["max_tokens"] is not None and self.obeys_limit

    def request(self, task: Task, repeat: int = 0) -> Request:
        """What the task asks, with this setting's options. A task's own schema and tools come first."""
        options, own = self.options, task.request
        named = {tool.name for tool in own.tools}
        shared = [tool for tool in options["tools"].declarations if tool.name not in named] if options["tools"] else []
        return own.with_system(options["system"], task.system).replace(
            effort=level_of(self.effort),
            thinking_budget=self.thinking_budget,
            tools=(*own.tools, *shared),
            schema=own.schema or (Schema(options["schema"]) if options["schema"] is not None else None),
            max_tokens=options["max_tokens"],
            temperature=self.asked.get("temperature"),
            seed=None if options["seed"] is None else options["seed"] + repeat,
            stream=self.stream,
            extra_body=self.asked.get("extra_body", {}),
        )

    def check(self, request: Request, subject: str) -> None:
        """Refuse a request that this model cannot be sent."""
        try:
            if request.schema and not self.dialect.schema:
                raise InputError(f"it cannot hold an answer to a schema on the {self.api} format. Leave api= out.")
            check_limits(request.attachments(), self.profile.attachment_limits)
            write_request(request, self.dialect, self.profile.model.id)
        except InputError as error:
            raise InputError(f"{subject} cannot be sent to {self.profile.name}: {error}") from None

    def at(self, effort: str | None, *, with_schema: bool) -> "Target":
        """The same model at another level, or on a format that takes a schema, as a solver may ask."""
        if effort is None and (self.dialect.schema or not with_schema):
            return self
        if (way := (str(effort), with_schema)) not in self._others:
            own = self.effort if self.budget is None else Budget(self.budget)
            with notices_to(lambda _: None):  # the sweep gave them for this model already
                found = targets_of(self.profile, [effort or own], self.options, with_schema=with_schema)
            if len(found) != 1 or found[0].unsupported:
                raise InputError(found[0].unsupported or f"ask takes one effort level, not {effort!r}.")
            self._others.setdefault(way, found[0])
        return self._others[way]

    @property
    def tier(self) -> str | None:
        return tier_in(self.asked.get("extra_body", {}))

    @property
    def region(self) -> str | None:
        return region_in(self.asked.get("extra_body", {}))

    def prices(self) -> tuple[Quote | None, str]:
        """Those of a call not yet made, and the `cost_source` that they give. Their ceiling holds on any tier."""
        tariff = self.profile.tariff
        if tariff is None:
            return None, "listed"
        return Quote.of(tariff, self.tier, self.region), self._cost_source(tariff, self.tier)

    def rates(self, usage: Usage) -> Json | None:
        """The columns that record a reply's price."""
        if (tariff := self.profile.tariff) is None:
            return None
        tier, region = billed_tier(tariff, self.tier, usage.tier), usage.region or self.region
        billed = (tariff.at_tier(tier) or tariff).in_region(region)
        columns: Json = dict(_base_rates(billed, int(time.time() // 60)))
        if tier and (self.tier or not is_standard(tier)):
            columns["service_tier"] = redact(tier)
        if region == "us":
            columns["inference_geo"] = region
        return columns

    def cost(self, usage: Usage) -> tuple[float | None, str | None]:
        """A reply's cost and its source: the user's price, else the reply's own charge, else a list price."""
        tariff, has_own_price = self.profile.tariff, self.profile.model.price is not None
        if not tariff or usage.input is None or usage.output is None or not (has_own_price or usage.cost is None):
            return usage.cost, None if usage.cost is None else "reported"
        tier, region = billed_tier(tariff, self.tier, usage.tier), usage.region or self.region
        on_tier = tariff.at_tier(tier) or tariff
        total = 0.0
        for part in usage.iterations or (usage,):
            own = on_tier if has_own_price or part.model is None else on_tier.for_model(part.model)
            if own is None:
                return None, None
            total += _cost(own.in_region(region), part)
        return total, self._cost_source(tariff, tier)

    def _cost_source(self, tariff: Tariff, tier: str | None) -> str:
        return "assumed" if self.profile.model.price or tariff.at_tier(tier) is None else "listed"


def targets_of(profile: Profile, efforts: Efforts, options: Options, *, with_schema: bool = False) -> list[Target]:
    """`with_schema` says that some request will have one, though the options may not."""
    check_body(profile.model.extra_body)
    with_schema = with_schema or options["schema"] is not None
    api, stream = profile.mode(options["api"], options["stream"], with_schema=with_schema)
    asked = _shaping_options(profile, options)
    names = _listed(efforts)
    budgets = sorted({name.tokens for name in names if isinstance(name, Budget)})
    named = [name for name in names if not isinstance(name, Budget)]
    if budgets and not profile.is_given_budgets:
        profile = replace(profile, is_given_budgets=True)
    levels = levels_to_run(profile, named, api) if named or not budgets else []
    targets = [
        Target(profile, level, api, stream, options, asked, profile.why_unsupported(level, api)) for level in levels
    ]
    if budgets:
        api, stream = profile.mode(
            options["api"] or api_for_budgets(profile), options["stream"], with_schema=with_schema
        )
        refusals = {each: why_not_taken(profile, each, api) for each in budgets}
        at_budgets = [
            Target(profile, effort_of_budget(each), api, stream, options, asked, why_not, each)
            for each, why_not in refusals.items()
        ]
        targets = _joined(targets, at_budgets)
    runnable = [target for target in targets if not target.unsupported]
    for target in runnable:
        _check_limit(target)
    _notify_of_rejected(runnable)
    _notify_of_budgets([target for target in runnable if target.budget])
    return targets


def with_budgets(efforts: Efforts, options: Options) -> list[str]:
    """The efforts, and a `Budget` for each of the option `budgets`, which take the place of the default, "all"."""
    budgets = [Budget(tokens) for tokens in options["budgets"] or ()]
    is_default = isinstance(efforts, str) and efforts == "all"
    return [*([] if budgets and is_default else _listed(efforts)), *budgets]


def _listed(efforts: Efforts) -> list[str]:
    return [efforts] if isinstance(efforts, str) or not isinstance(efforts, Iterable) else list(efforts)


def _joined(levels: list[Target], budgets: list[Target]) -> list[Target]:
    """`off` and a budget of 0 are one setting, which runs if either can."""
    targets = {target.effort: target for target in levels}
    for target in budgets:
        if not (target.unsupported and target.effort in targets):
            targets[target.effort] = target
    return list(targets.values())


def levels_to_run(profile: Profile, efforts: Efforts, api: str) -> list[str]:
    spellings = [name.strip().lower() if isinstance(name, str) else name for name in _listed(efforts)]
    if numbers := [name for name in spellings if isinstance(name, Integral)]:
        raise InputError(f"Unknown effort {numbers[0]}. Give a number of tokens as budgets=[{numbers[0]}].")
    if not spellings:
        raise InputError('No efforts were given. Pass "all", or levels such as ["low", "high"].')
    if spellings == ["all"]:
        if profile.efforts is None:
            notify(
                f"The levels of {profile.name} are not known, so it runs as 'auto'. "
                "To compare levels, name them: efforts=['low', 'high']."
            )
        _notify_of_assumed(profile)
        return [level for level in profile.efforts or ["auto"] if level not in profile.lacks(api)]

    # A level that the model has is never an alias: the user may have declared it.
    aliases = {alias: level for alias, level in profile.aliases.items() if alias not in (profile.efforts or ())}
    levels = {parse_effort(aliases.get(name, name) if isinstance(name, str) else name) for name in spellings}
    if not profile.may_take_any_level:  # then the levels decide what is sent
        _notify_of_assumed(profile)
    if profile.efforts == ("auto",) and levels != {"auto"} and not profile.fixed_level:
        notify(f"{profile.name} has no effort control, so it runs as 'auto' in place of the levels asked.")
        return ["auto"]
    for alias in filter(spellings.__contains__, aliases):
        notify(f"On {profile.name}, {alias!r} is another name for {aliases[alias]!r}, and runs as that.")
    return sorted(levels, key=LEVELS.index)


def _notify_of_assumed(profile: Profile) -> None:
    if profile.assumed and profile.efforts:
        notify(
            f"The levels of {profile.name} ({', '.join(profile.efforts)}) are assumed {profile.assumed}. "
            "If you know them, pass Model(..., efforts=[...])."
        )


def unlisted_tiers(targets: Iterable[Target]) -> list[str]:
    """A notice for each model that is asked for a tier whose prices are not known."""
    assumed = [each for each in targets if not each.profile.model.price and each.prices()[1] == "assumed"]
    return [
        f"No price is listed for {name} on the {tier!r} tier, so its standard price is assumed. "
        "Give the tier's with Model(id, provider, price=Price(input, output))."
        for name, tier in sorted({(each.profile.name, each.tier) for each in assumed})
    ]


def _check_limit(target: Target) -> None:
    profile, asked, budget = target.profile, target.options["max_tokens"], target.thinking_budget
    if asked and profile.output_limit and asked > profile.output_limit:
        raise InputError(f"max_tokens is {asked:,}, but {profile.name} allows {profile.output_limit:,}.")
    if profile.min_budget and budget and not profile.min_budget <= budget < (asked or budget + 1):
        if target.budget:
            raise InputError(f"{profile.name} needs max_tokens above its thinking budget of {budget:,}, not {asked:,}.")
        raise InputError(
            f"{profile.name} at {target.effort!r} has a thinking budget of {budget:,} tokens, which must be at least "
            f"{profile.min_budget:,} and below max_tokens. Raise max_tokens, or give Model(efforts={{...}})."
        )


def _notify_of_budgets(targets: list[Target]) -> None:
    if not targets:
        return
    name, effect = targets[0].profile.name, budget_effect(targets[0].profile, targets[0].api)
    if effect == "level":
        notify(f"On {name}, a thinking budget only selects a level, so several budgets may run alike.")
    elif effect == "unknown":
        notify(f"It is not known whether the server of {name} obeys a thinking budget. audit(runs) will show it.")
    if crowded := [each for each in targets if each.is_bounded and (each.budget or 0) >= (each.limit or 0)]:
        notify(
            f"max_tokens counts the thinking too, so a run of {name} that uses a budget of {crowded[0].effort} or "
            "more is cut off before it answers. Raise max_tokens."
        )


def _notify_of_rejected(targets: list[Target]) -> None:
    for option in dict.fromkeys(name for each in targets for name in each.dialect.rejects if name in each.asked):
        profile, api = targets[0].profile, targets[0].api
        if option in profile.formats[api].get("rejects", ()):
            notify(f"{profile.name} does not take {option} on the {api} format, so it is left out.")
        else:
            levels = ", ".join(each.effort for each in targets if option in each.dialect.rejects)
            notify(f"{profile.name} does not take {option} while it reasons, so it is left out at {levels}.")


def _shaping_options(profile: Profile, options: Options) -> Json:
    names = ("system", "schema", "max_tokens", "temperature", "seed", "api", "stream")
    chosen: dict[str, Any] = {name: options.get(name) for name in names}
    chosen["temperature"] = None if options["temperature"] is None else float(options["temperature"])
    chosen["extra_body"] = merged(options["extra_body"] or {}, profile.model.extra_body or {}) or None
    chosen["template"] = options["template"]
    toolbox, solver = options["tools"], options["solver"]
    if toolbox or solver:
        chosen["tools"] = toolbox and toolbox.labels
        chosen |= {"solver": solver and name_of(solver), "max_steps": options["max_steps"]}
    if twice := [name for name in chosen["extra_body"] or () if chosen.get(name) is not None]:
        raise InputError(f"{twice[0]} is given both as an argument and in extra_body. Keep the argument.")
    return {name: value for name, value in chosen.items() if value is not None}


@lru_cache(maxsize=256)
def _base_rates(tariff: Tariff, minute: int) -> dict[str, float]:
    """A list price may depend on the time of day, and is too slow to work out for every reply."""
    return rate_columns(base_price(tariff))


def _cost(tariff: Tariff, usage: Usage) -> float:
    """A share that exceeds its whole is cut down to it."""
    prompt = usage.input or 0
    cached = min(usage.cached or 0, prompt)
    written = min(usage.cache_written or 0, prompt - cached)
    return tariff.cost(prompt, usage.output or 0, cached, written, min(usage.written_for_hour or 0, written))
