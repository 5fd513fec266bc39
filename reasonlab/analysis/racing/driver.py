"""Run a race round by round. The caller makes the calls, so a recorded table can be replayed through it."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Integral
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.limits import check_dollars, check_share
from reasonlab.analysis.choice.pick import recommendation_of
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.racing.drops import Drop, drops, round_ends
from reasonlab.analysis.racing.result import HEURISTIC, Race
from reasonlab.analysis.racing.worth import FIRST_LOOK, Outlook, outlook
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, divide, moments
from reasonlab.display.wording import listing
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting, SettingLike, parse_setting
from reasonlab.runs.spend import paid
from reasonlab.runs.table import NOT_REPLIED, numbers

Task = TypeVar("Task", bound=Hashable)
# The round after which each setting left, and why.
Dropped = dict[Setting, tuple[int, Drop]]


class Goal(NamedTuple):
    """What a race looks for: the best buy if there is an `error_cost`, and else the cheapest within `margin`."""

    margin: float = 0.05
    error_cost: float | None = None
    calls: float | None = None

    def check(self) -> None:
        check_share("margin", self.margin)
        check_dollars(self.error_cost, self.calls)

    def round_ends(self, task_count: int) -> list[int]:
        return round_ends(task_count) if self.calls is None else round_ends(task_count, FIRST_LOOK)

    def outlook(self, runs: pd.DataFrame, done: int, task_count: int) -> Outlook:
        if self.error_cost is None:
            return Outlook(drops(runs, task_count, self.margin))
        return outlook(runs, done, task_count, self.error_cost, self.calls)

    def recommendation(self, sample: Sample, *, stopped: bool) -> Recommendation:
        if self.error_cost is None:
            return recommendation_of(sample, self.margin, stopped=stopped)
        return Decider(sample, margin=self.margin, stopped=stopped).at(self.error_cost, self.calls)


def run_race(
    tasks: Sequence[Task],
    settings: Sequence[SettingLike],
    run_round: Callable[[list[Task], list[Setting]], pd.DataFrame],
    *,
    margin: float = 0.05,
    error_cost: float | None = None,
    calls: float | None = None,
    order_seed: int = 0,
    why_stop: Callable[[], str | None] = lambda: None,
) -> Race:
    """Race `settings` over `tasks` in a random order, asking `run_round` for the runs of each round.

    `why_stop` is asked after each round; a reason such as "the spend cap was reached" ends the race
    with what it has. From the second round on, settings are spelled as the runs spell them.
    """
    goal = Goal(margin, error_cost, calls)
    goal.check()
    order = _shuffled(tasks, order_seed)
    if not (active := list(dict.fromkeys(map(parse_setting, settings)))):
        raise InputError("There is no setting to race.")
    runs, done, stopped = pd.DataFrame(), 0, None
    dropped: Dropped = {}
    ending = "with no rival left"
    for number, end in enumerate(goal.round_ends(len(order)), start=1):
        batch = run_round(order[done:end], active)
        runs = pd.concat([runs, batch], ignore_index=True) if done else batch
        sample = Sample(runs)
        if stopped := why_stop():
            break
        if not sample.rows["task"].isin(order[done:end]).any():
            stopped = f"no call of round {number} was completed"
            break
        sample.require("score")
        if (done := end) == len(order):
            break
        still_in = sample.all_rows[_still_in(sample, dropped)[sample.all_groups]]
        ahead = goal.outlook(still_in, done, len(order))
        dropped |= {drop.setting: (number, drop) for drop in ahead.drops}
        if not ahead.is_worth_it:
            ending = "since more runs of these tasks would cost more than they are worth"
            break
        if len(active := [setting for setting in sample.settings if setting not in dropped]) < 2:
            break

    spend = _spend(sample)
    recommendation, caveats = _conclude(sample, order[:done], dropped, goal, stopped)
    if not stopped and done < len(order):
        caveats.insert(0, f"The race ended after {done} of {len(order)} tasks, {ending}.")
    standings = _standings(sample, dropped, spend)
    if unpriced := [sample.settings[group] for group in np.unique(sample.group) if np.isnan(spend[group])]:
        caveats.append(f"The spend leaves out {listing(unpriced)}, whose cost is unknown.")
    return Race(
        recommendation,
        runs,
        standings,
        spent=float(standings["spent"].sum(min_count=1)),
        grid_cost=_grid_cost(sample, spend, len(order)),
        cost_measure=sample.cost_measure,
        task_count=len(order),
        order_seed=order_seed,
        stopped=stopped,
        caveats=(*caveats, HEURISTIC),
        _paid=paid(sample.all_rows).total(),
    )


def _shuffled(tasks: Sequence[Task], seed: int) -> list[Task]:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"`order_seed` is a whole number, 0 or more, not {seed!r}.")
    if not (distinct := sorted(set(tasks), key=str)):
        raise InputError("There is no task to race on.")
    return [distinct[index] for index in np.random.default_rng(seed).permutation(len(distinct))]


def _still_in(sample: Sample, dropped: Dropped) -> Mask:
    return np.array([setting not in dropped for setting in sample.settings])


def _conclude(
    sample: Sample, finished: list[Task], dropped: Dropped, goal: Goal, stopped: str | None
) -> tuple[Recommendation | None, list[str]]:
    caveats = []
    try:
        if stopped:
            caveats.append(f"The race stopped early: {stopped}.")
            sample = _without_unfinished_tasks(sample, finished, dropped)
        recommendation = goal.recommendation(sample, stopped=bool(stopped))
    except InputError as error:  # The runs were paid for, so they are returned even so.
        return None, [*alerts(sample, Failures(sample)), *caveats, str(error)]
    if unranked := [f"{each} ({why})" for each, why in recommendation.unranked.items() if each not in dropped]:
        caveats.append(f"Unranked: {listing(unranked)}.")
    if goal.error_cost is not None and goal.calls is None:
        caveats.append("Give `calls`, your calls a month, and the race stops when more runs are not worth their cost.")
    if dropped and not recommendation.settled:
        caveats.append("It takes less evidence to drop a setting than to rule it out.")
    return recommendation, [*caveats, *recommendation.caveats]


def _without_unfinished_tasks(sample: Sample, finished: list[Task], dropped: Dropped) -> Sample:
    """A round that was cut short favours the quick settings, so only its tasks that all completed are kept."""
    sample.require("score")
    scored = ~np.isnan(sample.task_grid("score"))
    racing = _still_in(sample, dropped) & (sample.tasks_in_group() > 0)
    rows = sample.all_rows
    kept = rows["task"].isin([*finished, *sample.task_names[np.flatnonzero(scored[racing].all(axis=0))]])
    if not kept.any() or (not finished and racing.sum() < min(2, sample.size)):
        raise InputError("No task was completed by every setting.")
    return Sample(rows[kept | rows["status"].isin(NOT_REPLIED)])


def _spend(sample: Sample) -> Floats:
    """Per setting, failed calls included."""
    rows, measure = sample.all_rows, sample.cost_measure
    spend = pd.Series(numbers(rows, measure))
    if measure == "cost_usd":
        known = paid(rows).known
        spend = pd.Series(known).where(spend.notna() | (known > 0))
    return spend.groupby(sample.all_groups).sum(min_count=1).to_numpy(dtype=float)


def _grid_cost(sample: Sample, spend: Floats, task_count: int) -> float:
    """Each setting's spend, scaled up by how long the tasks that it missed were for the settings that lasted."""
    costs = sample.task_grid(sample.cost_measure)
    if not (ran := ~np.isnan(costs)).any():
        return float("nan")
    counts = ran.sum(axis=1)
    lasted = costs[counts >= ENOUGH_TASKS * counts.max()]
    weight = np.nan_to_num(moments(divide(lasted, moments(lasted).mean[:, None]).T).mean, nan=1)
    # Halfway to equal weights: few settings last, and a task that was long for them need not be for all.
    weight = (weight + 1) / 2
    scale = divide(weight.sum() + task_count - len(weight), ran @ weight, otherwise=1)
    return float(np.nansum(spend * scale))


def _tasks_given(sample: Sample) -> Integers:
    rows = sample.all_rows
    tried = rows["task"].where(~rows["status"].isin(["skipped", "unsupported"]))
    return tried.groupby(sample.all_groups).nunique().to_numpy()


def _standings(sample: Sample, dropped: Dropped, spend: Floats) -> pd.DataFrame:
    exits = [dropped.get(setting) for setting in sample.settings]
    return sample.keys.assign(
        tasks=_tasks_given(sample),
        score=sample.moments("score").mean,
        spent=spend,
        round=pd.Series([each[0] if each else None for each in exits], dtype="Int64"),
        rule=[each[1].rule if each else "" for each in exits],
        reason=[each[1].reason if each else "" for each in exits],
    )
