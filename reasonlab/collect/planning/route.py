"""How a setting is called: the format, and the request that it sends."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reasonlab.catalog.profile import Profile, filled
from reasonlab.catalog.secrets import Redactor, secrets_in
from reasonlab.collect.planning.body import accepted, fixed_body, seed_fields
from reasonlab.collect.planning.checks import check_body
from reasonlab.collect.planning.options import Options
from reasonlab.errors import InputError, notices_to, notify
from reasonlab.local.weights import fingerprint
from reasonlab.runs.effort import LEVELS, parse_effort
from reasonlab.runs.setting import Setting
from reasonlab.runs.variants import name_of, variant_name
from reasonlab.tasks.task import Task
from reasonlab.wire.conversation import conversation, open_thought
from reasonlab.wire.effort import read_effort
from reasonlab.wire.request import PATHS, Body, merged
from reasonlab.wire.tools import tool_fields

Efforts = str | Iterable[str]

STEPS_WITH_TOOLS, STEPS_WITH_A_SOLVER = 20, 200


@dataclass(frozen=True, eq=False)
class Route:
    profile: Profile
    effort: str
    api: str
    stream: bool
    options: Options
    asked: dict[str, Any]  # the options that shape the request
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
    def row(self) -> dict[str, Any]:
        """`columns`, with the server."""
        return self.columns | {"server": self.redactor.error(self.server) or None}

    @cached_property
    def _public_url(self) -> str:
        return self.profile.provider.public_url

    @cached_property
    def redactor(self) -> Redactor:
        in_bodies = secrets_in([self.options["extra_body"], self.profile.model.extra_body])
        return self.profile.provider.redactor(*in_bodies)

    @cached_property
    def as_first_released(self) -> Body:
        """`fixed` as the first release spelled it, for the store's key."""
        first = self.profile.as_first_released
        _, stream = first.route(self.api, self.options["stream"], with_schema="schema" in self.asked)
        try:
            return fixed_body(first, self.effort, self.api, stream, self.asked)
        except InputError:  # it could not have sent this request
            return self.fixed

    @property
    def solver(self) -> Callable[..., Any] | None:
        return self.options["solver"]

    @property
    def takes_steps(self) -> bool:
        """Whether a run may make several requests."""
        return self.solver is not None or self.options["tools"] is not None

    @property
    def max_steps(self) -> int:
        return self.options["max_steps"] or (STEPS_WITH_A_SOLVER if self.solver else STEPS_WITH_TOOLS)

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

    def body(self, task: Task, repeat: int, *, only_text: bool = False) -> Body:
        turns = conversation(self.api, task.conversation(self.options["system"]), only_text=only_text)
        if prefill := self.prefill(task):
            continued = {"role": "assistant", **prefill["turn"]}
            earlier = turns["messages"] if task.cut else turns["messages"][:-1]
            turns = {"messages": [*earlier, continued], **prefill.get("body", {})}
        if task.tool_turns:
            field = "input" if self.api == "responses" else "messages"
            turns[field] = [*turns[field], *task.tool_turns]
        return self.fixed | turns | seed_fields(self.profile.dialects[self.api], self.options["seed"], repeat)

    def path(self, task: Task) -> str:
        return str(self.prefill(task).get("path", PATHS[self.api]))

    def prefill(self, task: Task) -> dict[str, Any]:
        """How to go on from the task's cut or open thought, if it has one. Raises where the provider cannot."""
        if task.cut:
            closed = f"<think>\n{task.cut.thought.strip()}\n</think>\n\n"
            return dict(filled(self.profile.dialects[self.api].probe, {"$text": closed, "$thought": task.cut.thought}))
        thought = open_thought(task.messages) if task.messages else None
        if thought is None:
            return {}
        if self.options["tools"]:
            raise InputError(f"The task {task.id!r} ends in an open thought, which cannot be continued with tools.")
        template = self.profile.dialects[self.api].prefill
        if template is None and self.api == "chat" and self.fixed.get("continue_final_message"):
            template = {"turn": {"content": "$text"}}  # the user has told their own server to go on
        if template is None:
            raise InputError(
                f"The task {task.id!r} ends in an open thought, which {self.profile.name} cannot continue on the "
                f"{self.api} format. llamacpp, local, vllm, deepseek and mistral can, on chat; for a server of your "
                "own, give its Provider one of those names. Or remove the last assistant turn."
            )
        return dict(filled(template, {"$text": thought.text, "$thought": thought.thought}))


def routes_of(profile: Profile, efforts: Efforts, options: Options) -> list[Route]:
    check_body(profile.model.extra_body)
    api, stream = profile.route(options["api"], options["stream"], with_schema=options["schema"] is not None)
    if options["max_tokens"] and profile.output_limit and options["max_tokens"] > profile.output_limit:
        raise InputError(
            f"max_tokens is {options['max_tokens']:,}, but {profile.name} allows {profile.output_limit:,}."
        )

    asked = _request_options(profile, options)
    shared: dict[str, Any] = {
        "variant": options["label"] or variant_name(asked),
        "model": profile.name,
        "provider": profile.provider.name,
        "api": api,
    }
    routes = []
    for level in levels_to_run(profile, efforts, api):
        why = profile.why_unsupported(level, api)
        columns = shared | {
            "options": _without_secrets(accepted(profile, level, api, asked), profile),
            "effort": level,
            "effort_sent": None if why else json.dumps(profile.effort_fields(level, api)),
            "thinking_budget": None if why else read_effort(profile.effort_fields(level, api)).thinking_budget,
        }
        fixed = (
            {} if why else merged(_tool_fields(profile, api, options), fixed_body(profile, level, api, stream, asked))
        )
        routes.append(Route(profile, level, api, stream, options, asked, columns, fixed, why))
    _notify_of_rejected(profile, api, [route.effort for route in routes if not route.unsupported], asked)
    return routes


def former_routes(routes: Sequence[Route], efforts: Efforts) -> list[Route]:
    """The levels that "all" stood for in the first release and no longer does, such as `auto` for a model now known."""
    names = [efforts] if isinstance(efforts, str) else list(efforts)
    if [name.strip().lower() for name in names] != ["all"]:
        return []
    current = {(route.profile, route.effort) for route in routes}
    former = []
    for (profile, _), route in {(each.profile, each.options["label"]): each for each in routes}.items():
        if levels := [level for level in profile.first_levels if (profile, level) not in current]:
            with notices_to(lambda _: None):
                former += routes_of(profile, levels, route.options)
    return [route for route in former if (route.profile, route.effort) not in current]


def levels_to_run(profile: Profile, efforts: Efforts, api: str) -> list[str]:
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
        _notify_of_assumed(profile)
        return [level for level in profile.efforts or ["auto"] if level not in profile.dialects[api].lacks]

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


def _notify_of_rejected(profile: Profile, api: str, levels: list[str], asked: dict[str, Any]) -> None:
    dialect = profile.dialects[api]
    if always := [name for name in dialect.rejects if name in asked]:
        notify(f"{profile.name} does not take {' or '.join(always)} on the {api} format, so it is left out.")
    for name in filter(asked.__contains__, dialect.rejects_while_reasoning):
        if at := [level for level in levels if name in profile.rejected(level, api)]:
            notify(f"{profile.name} does not take {name} while it reasons, so it is left out at {', '.join(at)}.")


def _request_options(profile: Profile, options: Options) -> dict[str, Any]:
    names = ("system", "schema", "max_tokens", "temperature", "seed", "api", "stream")
    chosen: dict[str, Any] = {name: options.get(name) for name in names}
    chosen["temperature"] = None if options["temperature"] is None else float(options["temperature"])
    chosen["extra_body"] = merged(options["extra_body"] or {}, profile.model.extra_body or {}) or None
    chosen |= {"template": options["template"], **_step_options(options)}
    if twice := [name for name in chosen["extra_body"] or () if chosen.get(name) is not None]:
        raise InputError(f"{twice[0]} is given both as an argument and in extra_body. Keep the argument.")
    return {name: value for name, value in chosen.items() if value is not None}


def _step_options(options: Options) -> dict[str, Any]:
    """Functions go by names that change when they are edited."""
    toolbox, solver = options["tools"], options["solver"]
    if toolbox is None and solver is None:
        return {}
    tools = toolbox and [tool.version for tool in toolbox.values()]
    return {"tools": tools, "solver": solver and name_of(solver), "max_steps": options["max_steps"]}


def _tool_fields(profile: Profile, api: str, options: Options) -> Body:
    if options["tools"] is None:
        return {}
    for_reasoning = profile.dialects[api].with_tools if profile.known_to_reason else {}
    return {**tool_fields(api, options["tools"].declarations), **for_reasoning}


def _without_secrets(sent: dict[str, Any], profile: Profile) -> str:
    redactor = profile.provider.redactor(*secrets_in(sent.get("extra_body")))
    return redactor.error(json.dumps(sent, ensure_ascii=False, sort_keys=True))
