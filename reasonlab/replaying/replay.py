"""`replay`."""

from typing import Unpack

import numpy as np
import pandas as pd

from reasonlab.analysis.money.repricing import NewPrice, at_new_prices
from reasonlab.analysis.samples.control import Control
from reasonlab.answers.tool_calls import calls_in
from reasonlab.catalog.lookup import Models
from reasonlab.collect.call import Call
from reasonlab.collect.checks import checked
from reasonlab.collect.options import Options, lists_options
from reasonlab.collect.outcome import Outcome, status_of_answer
from reasonlab.collect.progress import Result
from reasonlab.collect.results import announce, announce_reuse, rows_kept, to_table
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.collect.target import Efforts, Target
from reasonlab.display.wording import listing, percent
from reasonlab.errors import notify
from reasonlab.replaying.plan import NOT_TAKEN, Plan, Route, Sampled, Sampling
from reasonlab.replaying.volume import MonthlyCalls
from reasonlab.runs.replays import BILL_ESTIMATED, CONTROL, LEFT_OUT_ROUTES, LEFT_OUT_SHARE, LOGGED, has_role
from reasonlab.runs.table import FLAG, FROM_GRADING, TEXT, in_order, typed

# A sample whose weighted cost is further than this from its route's does not stand for the route.
BILL_TOLERANCE = 0.1


@lists_options(*NOT_TAKEN)
def replay(
    log: pd.DataFrame,
    models: Models | None = None,
    efforts: Efforts = "all",
    *,
    per_route: int = 100,
    control: float = 0.2,
    calls_per_month: MonthlyCalls = None,
    sample_seed: int | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Send a sample of each route's logged calls again, at other efforts or on other models.

    Each request goes as it was logged, with its system prompt, history, tools, schema and images. No tool is run: the
    model's next step is the answer. The logged reply is the baseline, and costs nothing. `estimate` takes the same
    arguments, and says what a replay would cost.

    Args:
        log: The table that `read_traffic` returns, or some of its rows.
        models: One model or a list, to send every call to. By default each call goes to its own model.
        efforts: `"all"` for each model's own levels, or the levels to run, such as `["low"]`.
        per_route: How many calls to sample from each route. Expensive calls are likelier to be drawn. With a `store`,
            a larger sample reuses the calls of a smaller one.
        control: The share of the sample that is also sent at its logged setting. See `replay_control`.
        calls_per_month: The volume of the whole log, or a dict with each route's. By default it comes from the log's
            dates. A log of less than a day stands only for its own calls.
        sample_seed: Another number draws another sample. By default it is `seed`, or 0.
        **options

    Returns:
        A runs table with the sampled logged runs and their replays, paired by `task`. `replay_role` is `logged`,
        `replay` or `control`. `monthly_calls` is how many calls a month the task stands for, and every statistic
        weights tasks by it. It is 0 for a task that a cap or a stop left unfinished. With no known volume, the
        column is `logged_calls`, and counts the calls of the log.

    Example:
        log = rl.read_traffic("traces.jsonl")
        runs = rl.replay(log, efforts=["low"], per_route=100, max_cost=20, store="replay.db")
        rl.project(runs)
    """
    return run_replay(log, models, efforts, per_route, control, calls_per_month, sample_seed, **options)[0]


def run_replay(
    log: pd.DataFrame,
    models: Models | None,
    efforts: Efforts,
    per_route: int,
    control: float,
    calls_per_month: MonthlyCalls,
    sample_seed: int | None,
    **options: Unpack[Options],
) -> tuple[pd.DataFrame, Result]:
    """`replay`, with how it ended."""
    options = checked(options, ["log", "per_route", "control", "calls_per_month", "sample_seed"])
    plan = Plan(log, models, efforts, Sampling.of(per_route, control, calls_per_month, sample_seed, options), options)
    calls = plan.calls
    any_target = min((call.target for call in calls), key=lambda target: bool(target.unsupported))
    baselines = [_baseline(each, any_target) for each in plan.sampled]
    in_turn = [call for each, baseline in zip(plan.sampled, baselines, strict=True) for call in (baseline, *each.calls)]
    with Runner(plan.options) as runner, rows_kept(lambda: calls):
        result = wait_for_calls([call for call in in_turn if call.outcome is None or _is_graded(call, plan)], runner)
        made = to_table(calls)
        runs = _joined(_logged_runs(plan, baselines), made, plan)
        announce_reuse(calls, plan.options)
        announce(made, result)
        for notice in (*_unlike_their_routes(plan), *Control(runs).sentences()):
            notify(notice, may_raise=False)
        return runs, result


def _baseline(sampled: Sampled, target: Target) -> Call:
    """The logged reply as a call that is already answered, so that a grader marks it under the same cap.

    It is never sent, so any target will do.
    """
    row = sampled.row
    status, error = row["status"], row["error"]
    if status == "ok" and not calls_in(row["answer"]):  # held to the schema as its replays are, or it would be favoured
        status, error = status_of_answer(sampled.task.request, row["answer"])
    outcome = Outcome(status, error, run_id=row["run_id"] or row["task"], answer=row["answer"])
    return Call(sampled.task, target, sampled.task.request, outcome=outcome, looked_up=True, from_store=True)


def _is_graded(baseline: Call, plan: Plan) -> bool:
    has_grader = plan.options["grader"] is not None or baseline.task.expected is not None
    return has_grader and not baseline.target.unsupported


def _logged_runs(plan: Plan, baselines: list[Call]) -> pd.DataFrame:
    tables = [route.logged.iloc[[each.position for each in route.sampled]] for route in plan.routes]
    runs = pd.concat(tables).set_index("task").loc[[call.task.id for call in baselines]].reset_index()
    runs = runs.assign(variant=LOGGED, replay_role=LOGGED, repeat=0, judge_cost_usd=0.0)
    outcomes = [call.outcome for call in baselines if call.outcome]
    runs["status"] = [each.status for each in outcomes]
    runs["error"] = pd.Series([each.error for each in outcomes], dtype=TEXT)
    runs["retry_cost_usd"] = runs["retry_cost_usd"].fillna(0)
    if any(_is_graded(call, plan) for call in baselines):
        graded = to_table(baselines)
        runs = runs.assign(
            **{name: graded[name] for name in ("score", "judge_cost_usd", *FROM_GRADING) if name in graded}
        )
    # The user may have told us where a logged model runs, and what it costs.
    own = plan.models.own
    prices = [
        NewPrice(runs["model"].isin([name]).to_numpy(), price) for name in own if (price := own[name].model.price)
    ]
    runs = at_new_prices(runs, prices) if prices else runs
    return runs.assign(model=runs["model"].replace({name: profile.name for name, profile in own.items()}))


def _joined(logged: pd.DataFrame, made: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Task by task, with the logged run first."""
    of_task = logged.set_index("task").loc[made["task"]].reset_index()
    # A logged thinking budget is sent under the name of a level, which the control should not claim.
    had_budget = has_role(made, CONTROL) & of_task["thinking_budget"].notna() & of_task["effort"].notna()
    made = made.assign(request=of_task["request"], effort=made["effort"].mask(had_budget, of_task["effort"]))
    runs = typed(pd.concat([logged.dropna(axis="columns", how="all"), made], ignore_index=True))
    runs[plan.volume_column] = runs["task"].map(pd.concat(map(_calls_stood_for, plan.routes))).astype(float)
    if estimated := [route.name for route in plan.routes if not _gives_bill(route)]:
        runs[BILL_ESTIMATED] = pd.Series(runs["route"].isin(estimated), dtype=FLAG)
    if plan.gap:
        runs[LEFT_OUT_ROUTES], runs[LEFT_OUT_SHARE] = pd.Series(plan.gap.routes, runs.index, TEXT), plan.gap.share
    place = runs["task"].map({task: place for place, task in enumerate(logged["task"])})
    return runs.iloc[np.argsort(place.to_numpy(dtype=int), kind="stable")][in_order(runs.columns)].reset_index(
        drop=True
    )


def _calls_stood_for(route: Route) -> "pd.Series[float]":
    """By task. The finished tasks stand for the whole route."""
    calls = pd.Series(0.0, [each.row["task"] for each in route.sampled])
    if finished := _finished(route):
        weights = route.draw.weights(np.array([each.position for each in finished]))
        calls[[each.row["task"] for each in finished]] = route.volume_factor * weights
    return calls


def _gives_bill(route: Route) -> bool:
    """Whether the sample's weights give the logged bill exactly. They are not fitted to each model's part of it."""
    chosen = np.array([each.position for each in _finished(route)])
    is_whole = len(chosen) in (0, len(route.logged))
    is_fitted = route.logged["model"].nunique() == 1 and route.logged["cost_usd"].notna().all()
    return bool(is_whole or (is_fitted and route.draw.gives_bill(chosen)))


def _finished(route: Route) -> list[Sampled]:
    """The tasks that no cap or stop cut short. A setting that kept failing, or a control, is not waited for."""
    return [each for each in route.sampled if not any(map(_was_stopped, each.calls))]


def _was_stopped(call: Call) -> bool:
    is_unmade = call.outcome is None or (call.outcome.status == "skipped" and call.outcome.stop is not None)
    return is_unmade and call.target.columns["variant"] != CONTROL


def _unlike_their_routes(plan: Plan) -> list[str]:
    said = []
    if unfinished := [repr(route.name) for route in plan.routes if not _finished(route)]:
        said.append(f"No task of {listing(unfinished)} was finished, so every figure leaves out those calls.")
    for route in plan.routes:
        if route.costs.any() and (chosen := np.array([each.position for each in _finished(route)])).size:
            share = route.draw.weights(chosen) @ route.costs[chosen] / route.costs.sum()
            if abs(share - 1) > BILL_TOLERANCE:
                said.append(
                    f"The sample of {route.name!r} stands for {percent(share)} of that route's logged cost, so its "
                    "projected bills are off by as much. It is too small, or the calls that cannot be replayed differ."
                )
    return said
