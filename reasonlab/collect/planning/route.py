"""How a setting is called: the format, and the request that it sends."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.secrets import Redactor, secrets_in
from reasonlab.collect.planning.checks import check_body
from reasonlab.collect.planning.options import Options
from reasonlab.errors import InputError, notify
from reasonlab.local.weights import fingerprint
from reasonlab.runs.effort import LEVELS, parse_effort
from reasonlab.runs.setting import Setting
from reasonlab.runs.variants import variant_name
from reasonlab.tasks.task import Task
from reasonlab.wire.request import Body, closed, conversation, merged, schema_fields, stream_fields

Efforts = str | Iterable[str]

ROOM_TO_ANSWER = 4096  # tokens beyond a thinking budget, where the format needs a limit and the user gave none


@dataclass(frozen=True, eq=False)
class Route:
    profile: Profile
    effort: str
    api: str
    stream: bool
    options: Options
    columns: dict[str, Any]  # what every row of this setting says
    fixed: Body  # the request, less the conversation and the seed
    unsupported: str | None = None  # why it cannot run

    @property
    def setting(self) -> Setting:
        return Setting(self.profile.name, self.effort, self.columns["variant"])

    @property
    def server(self) -> str:
        """Where the model runs. For a local one, that is which file of weights."""
        return fingerprint(self.profile.model.id) if self.profile.is_local else self._public_url

    @cached_property
    def _public_url(self) -> str:
        return self.profile.provider.public_url

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(
            [*self.profile.provider.secrets(), *secrets_in([self.options["extra_body"], self.profile.model.extra_body])]
        )

    @property
    def limit(self) -> int | None:
        return self.fixed.get(self.profile.dialects[self.api].limit)

    @property
    def is_bounded(self) -> bool:
        """Whether the user's max_tokens bounds all that a call can generate."""
        bounds_all = self.profile.limit_bounds_reasoning or self.effort == "off"
        return self.options["max_tokens"] is not None and bounds_all

    @property
    def hides_reasoning(self) -> bool:
        with_schema = self.options["schema"] is not None
        return self.effort != "off" and self.profile.hides_reasoning(self.api, self.stream, with_schema=with_schema)

    def body(self, task: Task, repeat: int) -> Body:
        seed = self.options["seed"]
        sends_seed = seed is not None and "seed" not in self.profile.dialects[self.api].rejects
        seeded = {"seed": (seed or 0) + repeat} if sends_seed else {}
        return self.fixed | conversation(self.api, task.conversation(self.options["system"])) | seeded


def routes_of(profile: Profile, efforts: Efforts, options: Options) -> list[Route]:
    check_body(profile.model.extra_body)
    api, stream = profile.route(options["api"], options["stream"], with_schema=options["schema"] is not None)
    if options["max_tokens"] and profile.output_limit and options["max_tokens"] > profile.output_limit:
        raise InputError(
            f"max_tokens is {options['max_tokens']:,}, but {profile.name} allows {profile.output_limit:,}."
        )

    asked = _request_options(profile, options)
    rejected = [name for name in profile.dialects[api].rejects if name in asked]
    if rejected:
        notify(f"{profile.name} does not take {' or '.join(rejected)} on the {api} format, so it is left out.")
    sent = {name: value for name, value in asked.items() if name not in rejected}
    shared: dict[str, Any] = {
        "variant": options["label"] or variant_name(asked),
        "options": _without_secrets(sent, profile),
        "model": profile.name,
        "provider": profile.provider.name,
        "api": api,
    }
    routes = []
    for level in levels_to_run(profile, efforts):
        if level == "auto" or profile.efforts is None or level in profile.efforts:
            effort_fields = profile.effort_fields(level, api)
            fixed = _fixed_body(profile, level, api, stream, effort_fields, sent)
            columns = shared | {"effort": level, "effort_sent": json.dumps(effort_fields)}
            routes.append(Route(profile, level, api, stream, options, columns, fixed))
        else:
            why = f"{profile.name} has no level {level!r}. Its levels are {', '.join(profile.efforts)}."
            columns = shared | {"effort": level, "effort_sent": None}
            routes.append(Route(profile, level, api, stream, options, columns, {}, why))
    return routes


def levels_to_run(profile: Profile, efforts: Efforts) -> list[str]:
    names = [efforts] if isinstance(efforts, str) or not isinstance(efforts, Iterable) else list(efforts)
    spellings = [name.strip().lower() if isinstance(name, str) else name for name in names]
    if not spellings:
        raise InputError('No efforts were given. Pass "all", or levels such as ["low", "high"].')
    if spellings == ["all"]:
        if profile.efforts is None:
            notify(
                f"The levels of {profile.name} are not known, so it runs as 'auto'. "
                "To compare levels, name them: efforts=['low', 'high']."
            )
        return list(profile.efforts or ["auto"])

    # A level that the model has is never an alias: the user may have declared it.
    aliases = {alias: level for alias, level in profile.aliases.items() if alias not in (profile.efforts or ())}
    levels = {parse_effort(aliases.get(name, name) if isinstance(name, str) else name) for name in spellings}
    if profile.efforts == ("auto",) and levels != {"auto"}:
        notify(f"{profile.name} has no effort control, so it runs as 'auto' in place of the levels asked.")
        return ["auto"]
    for alias in filter(spellings.__contains__, aliases):
        notify(f"On {profile.name}, {alias!r} is another name for {aliases[alias]!r}, and runs as that.")
    return sorted(levels, key=LEVELS.index)


def _request_options(profile: Profile, options: Options) -> dict[str, Any]:
    names = ("system", "schema", "max_tokens", "temperature", "seed", "api", "stream")
    chosen: dict[str, Any] = {name: options.get(name) for name in names}
    chosen["temperature"] = None if options["temperature"] is None else float(options["temperature"])
    chosen["extra_body"] = merged(options["extra_body"] or {}, profile.model.extra_body or {}) or None
    if twice := [name for name in chosen["extra_body"] or () if chosen.get(name) is not None]:
        raise InputError(f"{twice[0]} is given both as an argument and in extra_body. Keep the argument.")
    return {name: value for name, value in chosen.items() if value is not None}


def _without_secrets(sent: dict[str, Any], profile: Profile) -> str:
    redactor = Redactor([*profile.provider.secrets(), *secrets_in(sent.get("extra_body"))])
    return redactor.error(json.dumps(sent, ensure_ascii=False, sort_keys=True))


def _fixed_body(profile: Profile, level: str, api: str, stream: bool, effort: Body, sent: dict[str, Any]) -> Body:
    dialect = profile.dialects[api]
    body = {"model": profile.model.id} | stream_fields(api, stream)
    if limit := _limit(profile, level, api, effort, sent.get("max_tokens")):
        body[dialect.limit] = limit
    if "temperature" in sent:
        body["temperature"] = sent["temperature"]
    if "schema" in sent:
        if not dialect.schema:
            raise InputError(f"{profile.name} cannot hold an answer to a schema on the {api} format. Leave api= out.")
        schema = closed(sent["schema"]) if profile.wants_closed_schema else sent["schema"]
        body |= schema_fields(api if dialect.schema is True else dialect.schema, schema)
    return merged(body, dialect.body, effort, sent.get("extra_body", {}))


def _limit(profile: Profile, level: str, api: str, effort: Body, asked: int | None) -> int | None:
    if api != "messages":
        return asked
    budget = effort.get("thinking", {}).get("budget_tokens", 0) if profile.limit_bounds_reasoning else 0
    if profile.min_budget and budget and not profile.min_budget <= budget < (asked or budget + 1):
        raise InputError(
            f"{profile.name} at {level!r} has a thinking budget of {budget:,} tokens, which must be at least "
            f"{profile.min_budget:,} and below max_tokens. Raise max_tokens, or give Model(efforts={{...}})."
        )
    roomy = max(profile.default_limit, budget + ROOM_TO_ANSWER)
    return asked or min(roomy, profile.output_limit or roomy)
