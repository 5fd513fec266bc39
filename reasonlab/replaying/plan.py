"""A replay's arguments, checked and resolved into sampled calls and the settings that each is sent to."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from itertools import product, zip_longest
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeGuard

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.alerts import left_out_in_words
from reasonlab.analysis.samples.sample import once_each, require_columns
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.catalog.budgets import why_not_taken
from reasonlab.catalog.lookup import Models
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import BuiltIn
from reasonlab.collect.call import Call
from reasonlab.collect.checks import variants_of
from reasonlab.collect.experiment import MAX_CALLS, check_grading
from reasonlab.collect.options import Options
from reasonlab.collect.target import Efforts, Target, targets_of, with_budgets
from reasonlab.display.wording import listing, plural
from reasonlab.errors import InputError, notices_to, notify
from reasonlab.replaying.models import LoggedModels, with_budget
from reasonlab.replaying.requests import LoggedCall, why_not_replayed
from reasonlab.replaying.sampling import Draw
from reasonlab.replaying.volume import MonthlyCalls, monthly_factors
from reasonlab.request import digest
from reasonlab.runs.replays import CONTROL, REPLAY, are_billed, is_replay
from reasonlab.runs.table import COLUMNS, TYPES, numbers, plain_rows, typed
from reasonlab.tasks.task import Task
from reasonlab.wire.logged import request_of

# The options of a sweep that would make another request of it, or run a tool.
NOT_TAKEN = ("expected", "template", "tools", "solver", "max_steps")
# A control is the logged request, whatever the user tries on the replays.
_CHANGES = ("system", "schema", "temperature", "variants")
_ABOUT_THE_LOG = ("request", "unreplayable", "cache_hit")
MOST_PASSED_OVER = 2000  # in one route, before the search for calls that can be replayed ends
OUTPUT_PRICE_RATIO = 5  # to an input token, where a log has no costs to sample by


@dataclass(frozen=True)
class Sampling:
    per_route: int
    control: float
    calls_per_month: MonthlyCalls
    seed: int

    @classmethod
    def of(
        cls, per_route: int, control: float, calls_per_month: MonthlyCalls, seed: int | None, options: Options
    ) -> Self:
        return cls(per_route, control, calls_per_month, (options["seed"] or 0) if seed is None else seed)

    def __post_init__(self) -> None:
        for name, value, least in (("per_route", self.per_route, 1), ("sample_seed", self.seed, 0)):
            if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        if isinstance(self.control, bool) or not isinstance(self.control, Real) or not 0 <= self.control <= 1:
            raise InputError(f"control is a share of the sample, from 0 to 1, not {self.control!r}.")

    def has_control(self, rank: int) -> bool:
        """Spread evenly from the first call on, so that a replay that stops early has its share too."""
        return math.ceil((rank + 1) * self.control) > math.ceil(rank * self.control)


@dataclass(frozen=True)
class Sampled:
    """A logged call, and the calls that repeat it."""

    position: int  # among its route's calls
    row: dict[str, Any]
    task: Task
    calls: list[Call]  # none if its own setting is the only one to try, and it has no control


@dataclass(frozen=True)
class Route:
    name: str
    logged: pd.DataFrame
    costs: Floats
    draw: Draw
    volume_factor: float  # the calls that one logged call stands for
    sampled: list[Sampled]


class Gap(NamedTuple):
    """The calls that no sampled call stands for."""

    routes: str  # in words
    share: float  # of the log's cost


class Plan:
    def __init__(
        self, log: pd.DataFrame, models: Models | None, efforts: Efforts, sampling: Sampling, options: Options
    ) -> None:
        self.options, self._sampling = options, sampling
        self._efforts = with_budgets(efforts, options)
        self._variants = variants_of(options)
        self._targets_of, self._control_for = cache(self._new_targets), cache(self._new_control)
        self._passed_over: Counter[str] = Counter()
        self._left_out: set[str] = set()
        if given := [name for name in NOT_TAKEN if options.get(name) is not None]:
            raise InputError(
                f"A replay sends each request as it was logged, and runs no tool, so it takes no {given[0]}."
            )
        log = _checked_log(log)
        billed = _billed_calls(log)
        notices: list[str] = []
        with notices_to(notices.append):
            factors = monthly_factors(log, billed, sampling.calls_per_month)
            self.volume_column = "monthly_calls" if factors else "logged_calls"
            self.models = LoggedModels(billed.loc[billed["request"].notna(), "model"].dropna().unique(), models)
            by_route = self._callable(billed).groupby("route")
            routes = [self._route(str(name), calls, factors[str(name)] if factors else 1) for name, calls in by_route]
            self.routes = [route for route in routes if route.sampled]
            self._check()
            self.gap = _gap(billed, self.routes)
            self._tell_of_gaps()
        for notice in dict.fromkeys(notices):  # once, though every route gave it
            notify(notice)

    @property
    def sampled(self) -> list[Sampled]:
        """The routes take turns, so that a replay that stops early has a fair sample of each."""
        turns = zip_longest(*(route.sampled for route in self.routes))
        return [each for turn in turns for each in turn if each is not None]

    @property
    def calls(self) -> list[Call]:
        return [call for each in self.sampled for call in each.calls]

    def _callable(self, billed: pd.DataFrame) -> pd.DataFrame:
        """With no other model to go to, a model that cannot be called is left out, and so is its part of the bill."""
        problems = self.models.problems
        if not (self.models.given or self.models.own):
            raise InputError(" ".join(["No logged model can be called.", *list(dict.fromkeys(problems.values()))[:3]]))
        if self.models.given:
            for name, problem in problems.items() if self._sampling.control else ():
                notify(f"There is no control for the calls to {name}. {problem}")
            return billed
        for name, problem in problems.items():
            calls = plural(billed["model"].isin([name]).sum(), "call")
            notify(f"The log's {calls} to {name} cannot be replayed. {problem}")
        return billed[~billed["model"].isin(list(problems))]

    def _route(self, name: str, logged: pd.DataFrame, volume_factor: float) -> Route:
        lacks_reply = logged["status"].isin(["ok"]) & logged["answer"].eq("")  # the log kept only its tokens
        is_whole = (logged["request"].notna() & logged["model"].notna() & ~lacks_reply).to_numpy(dtype=bool)
        costs = _costs(logged)
        draw = Draw(logged["task"], costs, is_whole, self._sampling.seed)
        settings = logged.loc[is_whole, ["model", "effort", "thinking_budget"]].drop_duplicates()
        # The log has the answers of its own setting already, if all the calls that would go to it had that setting.
        uniform = set(settings["model"].drop_duplicates(keep=False))
        if self.models.given and len(settings) > 1:
            uniform.clear()
        sampled: list[Sampled] = []
        candidates = draw.order[: self._sampling.per_route + MOST_PASSED_OVER]
        for position, values in zip(candidates, plain_rows(logged.iloc[candidates]), strict=True):
            if len(sampled) == self._sampling.per_route:
                break
            row = dict(zip(logged.columns, values, strict=True))
            if each := self._sampled(int(position), row, len(sampled), is_uniform=row["model"] in uniform):
                sampled.append(each)
        return Route(name, logged, costs, draw, volume_factor, sampled)

    def _sampled(self, position: int, row: dict[str, Any], rank: int, *, is_uniform: bool) -> Sampled | None:
        """None if the call turns out not to be replayable."""
        request, own = request_of(row), self.models.own.get(row["model"])
        reason = why_not_replayed(request) if request else None
        if request is None or reason:
            self._passed_over[reason or "have no request that can be read"] += 1
            return None
        has_level = row["effort"] not in (None, "off", "auto")
        has_reasoned = bool(has_level or row["reasoning_tokens"] or request.thinking_budget)
        logged = LoggedCall(request, own.name if own else row["model"], row["api"], row["effort"], has_reasoned)
        task, with_schema = _task(row, logged), request.schema is not None

        targets = [
            target
            for profile in self.models.given or [self.models.own[row["model"]]]
            for target in self._targets_of(profile, _api_for(profile, logged), with_schema)
        ]
        if is_uniform and row["effort"] and not any(self.options.get(name) for name in (*_CHANGES, "extra_body")):
            targets = [target for target in targets if not logged.is_at(target)]
        planned = [(task, target, repeat) for repeat, target in product(range(self.options["repeats"]), targets)]
        if own and self._sampling.has_control(rank):
            way = (own, _api_for(own, logged), with_schema, row["effort"], request.thinking_budget)
            if control := self._control_for(*way):
                planned.append((_task(row, logged, CONTROL), control, 0))
        calls = [Call(task, target, logged.sent_to(target, task, repeat), repeat) for task, target, repeat in planned]
        return Sampled(position, row, task, calls) if self._can_send(calls, logged) else None

    def _can_send(self, calls: list[Call], logged: LoggedCall) -> bool:
        """A call that one setting cannot be sent goes to none, so that they are all measured on the same calls."""
        runnable = [call for call in calls if not call.target.unsupported]
        try:
            for call in runnable:
                call.target.check(call.request, "One")
        except InputError as error:
            self._passed_over[f"do not suit every setting ({str(error).rstrip('.')})"] += 1
            return False
        self._left_out.update(*(logged.fields_left_out(call.request) for call in runnable))
        return True

    def _new_targets(self, profile: Profile, api: str | None, with_schema: bool) -> list[Target]:
        return [target for each in self._variants for target in _on_api(profile, self._efforts, each, api, with_schema)]

    def _new_control(
        self, profile: Profile, api: str | None, with_schema: bool, effort: str | None, budget: int | None
    ) -> Target | None:
        unchanged: Any = self.options | dict.fromkeys(_CHANGES) | {"label": CONTROL}
        level = effort or "auto"
        try:
            with notices_to(lambda _: None):  # they are about the choice of levels
                if budget:
                    level = next((name for name, tokens in profile.budgets.items() if tokens == budget), "high")
                    profile = with_budget(profile, level, budget)
                (target,) = _on_api(profile, [level], unchanged, api, with_schema)
            problem = target.unsupported
        except InputError as error:
            problem = str(error)
        if problem:
            notify(f"There is no control for some calls to {profile.name}. {problem}")
        return None if problem else target

    def _check(self) -> None:
        calls = self.calls
        if not self.routes:
            raise InputError(
                f"No call can be replayed: {self._about_passed_over() or 'none has both its request and its reply'}."
            )
        if len(calls) > MAX_CALLS:
            raise InputError(f"That is {len(calls):,} calls; the limit is {MAX_CALLS:,}. Lower per_route.")
        check_grading([each.task for each in self.sampled], self.options)
        if not calls:
            raise InputError("Every setting to try is the logged one. Give other efforts or models.")
        if all(call.target.columns["variant"] == CONTROL for call in calls):
            notify("Every setting to try is the logged one, so only the control runs. Give other efforts or models.")

    def _tell_of_gaps(self) -> None:
        if self._passed_over:
            notify(f"Some calls were passed over, and others stand for them: {self._about_passed_over()}.")
        if self._left_out:
            names = listing(sorted(self._left_out), limit=8)
            notify(f"Some replays go without the logged {names}, which may not suit their setting.")
        if self.gap:
            notify(left_out_in_words(*self.gap))
        if unknown := sum(each.row["effort"] is None for each in self.sampled):
            notify(
                f"The log does not give the effort of {plural(unknown, 'sampled call')}, so the control sends none. "
                "If you know it, give read_traffic an effort, as --logged-effort does on the command line."
            )

    def _about_passed_over(self) -> str:
        return listing([f"{count:,} that {reason}" for reason, count in self._passed_over.most_common()])


def _gap(billed: pd.DataFrame, routes: list[Route]) -> Gap | None:
    is_left_out = ~billed["task"].isin(pd.concat([route.logged["task"] for route in routes])).to_numpy(dtype=bool)
    if not is_left_out.any():
        return None
    costs, names = _costs(billed), billed.loc[is_left_out, "route"].unique()
    share = costs[is_left_out].sum() / costs.sum() if costs.any() else is_left_out.mean()
    return Gap(listing(list(map(repr, names))), float(share))


def is_log(table: object) -> TypeGuard[pd.DataFrame]:
    return isinstance(table, pd.DataFrame) and {"request", "route", "variant", "status"} <= set(table.columns)


def _checked_log(log: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(log, pd.DataFrame):
        raise InputError(f"Expected a log, as read_traffic(path) returns, not {type(log).__name__}.")
    if not is_log(log):
        raise InputError("This table is not a log of calls. Read a log with read_traffic, or run prompts with sweep.")
    if is_replay(log):
        raise InputError("This table is a replay already. Give the log that it was drawn from.")
    require_columns(log, "task", "model")
    log = once_each(log)
    log = typed(log.reindex(columns=list(dict.fromkeys([*log.columns, *COLUMNS]))))
    if log["task"].duplicated().any():
        raise InputError(f"Two calls in the log are named {log['task'][log['task'].duplicated()].iloc[0]!r}.")
    return log.assign(route=log["route"].astype("string").fillna("unknown"))


def _billed_calls(log: pd.DataFrame) -> pd.DataFrame:
    billed = log[are_billed(log)]
    if billed.empty:
        raise InputError(
            "No call in this log has a model's reply, so there is no baseline to compare a replay with. "
            "A batch's input file must be read together with its output file."
        )
    if billed["request"].isna().all():
        reasons = billed.get("unreplayable", pd.Series()).dropna().value_counts().index.tolist()
        why = f" ({listing(reasons)})" if reasons else ""
        raise InputError(
            f"No call in this log has its whole request{why}, so none can be replayed. `bill` still works."
        )
    return billed.reset_index(drop=True)


def _costs(calls: pd.DataFrame) -> Floats:
    """In dollars, or else in weighted tokens. A call with no cost gets one from its tokens, or else the mean."""
    cost = numbers(calls, "cost_usd")
    tokens = np.nan_to_num(numbers(calls, "input_tokens")) + OUTPUT_PRICE_RATIO * numbers(calls, "output_tokens")
    has_both = (cost > 0) & (tokens > 0)
    if has_both.any():
        cost = np.where(cost > 0, cost, tokens * cost[has_both].sum() / tokens[has_both].sum())
    elif not (cost > 0).any():
        cost = tokens
    is_known = ~np.isnan(cost)
    return np.where(is_known, cost, cost[is_known].mean() if is_known.any() else 0)


def _task(row: dict[str, Any], logged: LoggedCall, role: str = REPLAY) -> Task:
    carried = {name: value for name, value in row.items() if name not in TYPES and name not in _ABOUT_THE_LOG}
    # Calls with one request are separate samples. A number from its name tells each apart in a sample of any size.
    duplicate = int(digest(row["task"])[:12], 16)
    carried |= {"replay_role": role}
    return Task(row["task"], row["prompt"] or "", logged.request, row["expected"], carried=carried, duplicate=duplicate)


def _api_for(profile: Profile, logged: LoggedCall) -> str | None:
    """The logged format, if the call went to this provider on it."""
    is_same_provider = logged.model.partition("/")[0] == profile.provider.name
    return (
        logged.api
        if is_same_provider and logged.api in profile.apis and isinstance(profile.provider, BuiltIn)
        else None
    )


def _on_api(profile: Profile, efforts: Efforts, options: Options, api: str | None, with_schema: bool) -> list[Target]:
    """On the logged format where that takes the level. It is no choice of the user's, so it makes no variant."""
    usual = targets_of(profile, efforts, options, with_schema=with_schema)
    if options["api"] or api is None or (with_schema and not profile.formats[api].get("schema", True)):
        return usual
    api, stream = profile.mode(api, options["stream"], with_schema=with_schema)
    return [replace(each, api=api, stream=stream) if _is_taken_on(api, each) else each for each in usual]


def _is_taken_on(api: str, target: Target) -> bool:
    if target.budget is None:
        return not target.profile.why_unsupported(target.effort, api)
    return not why_not_taken(target.profile, target.budget, api)
