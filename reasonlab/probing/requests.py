"""Ask again what a run was asked: the same model, system prompt and schema."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from reasonlab.analysis.samples.rates import only_price
from reasonlab.analysis.samples.sample import unknown_model
from reasonlab.catalog.bundled import BUILT_IN, provider_facts
from reasonlab.catalog.lookup import Models, look_up
from reasonlab.catalog.model import Model, as_model
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import find_provider
from reasonlab.collect.checks import checked
from reasonlab.collect.options import Options
from reasonlab.collect.target import Target, targets_of
from reasonlab.errors import InputError
from reasonlab.redaction import MASK, redact_reversibly
from reasonlab.tasks.conversations import asked_in
from reasonlab.wire.formats import conversation_in

Run = dict[str, Any]

LEAST_ANSWER_LIMIT = 1024
ABLE_PROVIDERS = [name for name in BUILT_IN if provider_facts(name)["chat"].get("probe")]


class Targets:
    """The target by which each run's trace is probed."""

    def __init__(self, runs: pd.DataFrame, models: Models | None, options: Options) -> None:
        self._runs, self._options = runs, options
        self._given = _by_name(models, list(runs["model"].unique()))
        self._server_of = cache(lambda provider: find_provider(provider).server)
        self._profiles: dict[str, Profile] = {}
        self._targets: dict[tuple[str, str, str, int], Target] = {}

    def why_not(self, run: Run) -> str | None:
        provider, slash, _ = run["model"].partition("/")
        if not slash or not (provider in BUILT_IN or run["model"] in self._given):
            return "its name does not say where it runs, so pass its Model in models="
        if provider not in ABLE_PROVIDERS:
            return f"{provider} cannot continue a trace"
        if run["model"] not in self._given and (reason := self._why_not_by_name(provider, run.get("server"))):
            return f"{reason}. To say where its prompt and trace may go, pass its Model in models="
        messages = conversation_in(run["prompt"])
        if messages and messages[-1].get("role") == "assistant":
            return "its prompt ends in the assistant's own turn"
        if asked_in(run)[0].tools:
            return "a trace cannot be continued with tools"
        return None

    def of(self, run: Run) -> Target:
        profile = self._profile(run["model"])
        # A server would hold the cut to the level's budget, and end it early.
        effort = "auto" if profile.budgets or run.get("thinking_budget") else run["effort"]
        way = (profile.name, effort, run.get("options") or "{}", self._answer_limit(run, profile))
        if way not in self._targets:
            asked = _asked(run, profile.model) | {"temperature": 0, "max_tokens": way[-1], "api": "chat"}
            (target,) = targets_of(profile, effort, checked({**self._options, **asked}))
            if target.unsupported:
                raise InputError(f"{target.unsupported} Pass the Model that made these runs in models=.")
            self._targets[way] = target
        return self._targets[way]

    def _why_not_by_name(self, provider: str, server: object) -> str | None:
        """A user's own server may have a built-in provider's name, and a built-in one's address may have changed."""
        recorded = server if isinstance(server, str) and "://" in server else None
        if provider == "local":  # nothing leaves this machine
            return None if recorded is None else f"it ran at {recorded}, and not on this machine"
        if recorded is None:
            return "the table does not say which server it ran on"
        current = self._server_of(provider)
        return (
            None if redact_reversibly(recorded) == current else f"it ran at {recorded}, but {provider} is at {current}"
        )

    def _answer_limit(self, run: Run, profile: Profile) -> int:
        """At temperature 0 a model may repeat itself for ever, so a probe always has a limit."""
        limit = LEAST_ANSWER_LIMIT
        while limit < 2 * (run.get("answer_tokens") or 0):
            limit *= 2
        return self._options["max_tokens"] or min(limit, profile.output_limit or limit)

    def _profile(self, name: str) -> Profile:
        if name not in self._profiles:
            model, own = self._given.get(name) or as_model(name), self._runs[self._runs["model"] == name]
            if model.price is None and "cost_source" in own:
                model = replace(model, price=only_price(own[own["cost_source"].isin(["assumed"])]))
            (self._profiles[name],) = look_up(model)
        return self._profiles[name]


def _asked(run: Run, model: Model) -> dict[str, Any]:
    try:
        options = dict(json.loads(run.get("options") or "{}"))
    except (ValueError, TypeError):
        raise InputError(f"The column 'options' must be as sweep wrote it, not {run['options']!r:.60}.") from None
    of_the_model = model.extra_body or {}
    extra = {name: value for name, value in options.get("extra_body", {}).items() if name not in of_the_model}
    if MASK in json.dumps(extra):
        raise InputError(
            f"The runs of {model.name} were sent a secret in extra_body, which a table does not keep. "
            "Give it again with models=Model(..., extra_body=...)."
        )
    extra.pop("temperature", None)
    return {name: options.get(name) for name in ("system", "schema", "stream")} | {"extra_body": extra or None}


def _by_name(models: Models | None, known: list[str]) -> dict[str, Model]:
    if models is None:
        return {}
    given = {model.name: model for model in map(as_model, [models] if isinstance(models, str | Model) else models)}
    if given and not given.keys() & set(known):
        raise unknown_model(next(iter(given)), known)
    return given
