"""A table's groups, each with its settings' results, its volume, its cost of an error and its baseline."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.limits import check_calls, check_error_cost, require_prices
from reasonlab.analysis.choice.outcomes import Outcomes
from reasonlab.analysis.samples.ranking import unranked_reasons
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.analysis.stats.intervals import Floats, Integers
from reasonlab.display.wording import listing
from reasonlab.errors import InputError, did_you_mean
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.setting import KEYS, Setting, SettingLike, parse_setting
from reasonlab.runs.table import TEXT, plain_rows

Amounts = float | Mapping[Any, float]
Baselines = SettingLike | Mapping[Any, SettingLike]

_LOGGED_AT = "logged_at"


@dataclass(frozen=True)
class Workload:
    """`settings`, `columns` and the rows of `cost` and `error` match. The grids have a column for each task."""

    group: Hashable
    name: Hashable  # the group, unless that was logged at several settings and this is not its main one
    settings: list[Setting]
    columns: Integers  # each setting's place among those of all the workloads
    outcomes: Outcomes
    cost: Floats
    error: Floats
    weights: Floats
    calls: float
    error_cost: float
    baseline: int | None

    @property
    def totals(self) -> Floats:
        return self.cost + self.error_cost * self.error

    @property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    def row_of(self, column: int) -> int:
        return int(np.flatnonzero(self.columns == column)[0])


def sample_by(runs: pd.DataFrame, by: str) -> Sample:
    sample = split_by(runs, by)
    sample.require("score")
    require_prices(sample)
    return sample


def split_by(runs: pd.DataFrame, by: str) -> Sample:
    """A route that was logged at several settings is split by them, since each has its own tasks and baseline."""
    if not isinstance(by, str) or by in KEYS:
        raise InputError(f"`by` names one column that groups the tasks, such as 'route', not {by!r}.")
    require_columns(runs, by, "task")
    runs = with_own_tasks(runs, by)
    sample = Sample(runs, [by])
    is_logged = has_role(sample.all_rows, LOGGED)
    logged = np.unique(sample.all_groups[is_logged])
    if not sample.is_replay or len(logged) == len(np.unique(sample.part[logged])):
        return sample
    logged_at = dict(zip(sample.all_rows["task"][is_logged], sample.all_groups[is_logged], strict=True))
    return Sample(runs.assign(**{_LOGGED_AT: runs["task"].map(logged_at)}), [by, _LOGGED_AT])


def with_own_tasks(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Workloads that were swept apart may each number their tasks from 0."""
    try:
        groups = pd.factorize(runs[by], sort=True)[0]
    except TypeError:
        raise InputError(f"The column {by!r} must hold plain values of one kind, such as texts or numbers.") from None
    if pd.Series(groups).groupby(runs["task"].to_numpy(dtype=object)).nunique().le(1).all():
        return runs
    return runs.assign(task=runs["task"].astype(TEXT) + np.array([f" in {each}" for each in groups], dtype=object))


def workloads_of(sample: Sample, by: str, baseline: Baselines | None) -> tuple[list[Workload], list[str]]:
    """With a clause for each setting that could not be ranked in its group. `with_amounts` completes them."""
    values = group_values(sample.keys, by)
    groups, reasons = list(dict.fromkeys(values)), unranked_reasons(sample)
    for each in np.flatnonzero(sample.tasks_in_part("score") == 0):
        reasons[each] = reasons[each] or "its runs were not graded"
    parts = [np.flatnonzero(sample.part == part) for part in np.unique(sample.part)]
    logged = set(sample.all_groups[has_role(sample.all_rows, LOGGED)].tolist()) if sample.is_replay else set()
    rivals = [_rivals(sample, part, reasons, logged) for part in parts]
    for group in groups:
        if not any(len(own) for own in rivals if len(own) and values[own[0]] == group):
            why = [f"{sample.settings[each]} ({reasons[each]})" for each in range(sample.size) if values[each] == group]
            raise InputError(
                f"The {by} {group!r} has no shared tasks with a score and a cost: {listing(why)}. "
                "Run its settings on the same tasks, or filter it out."
            )
    ranked = [own for own in rivals if len(own)]
    outcomes = [Outcomes.of(sample, own) for own in ranked]
    grids = [_grids(sample, each) for each in outcomes]
    sizes = pd.Series([weights.sum() for *_, weights in grids])
    of_group = [groups.index(values[own[0]]) for own in ranked]
    baselines = by_name("baseline", baseline, by, groups) if isinstance(baseline, Mapping) else {}

    identities = list(dict.fromkeys(as_sent(sample.settings[each]) for own in ranked for each in own))
    main_parts, workloads = set(sizes.groupby(of_group).idxmax()), []
    for place, own in enumerate(ranked):
        group, settings = values[own[0]], [sample.settings[each] for each in own]
        as_logged = next((each for each in logged if sample.part[each] == sample.part[own[0]]), None)
        given = baselines.get(group) if isinstance(baseline, Mapping) else baseline
        base = as_logged if given is None else _find(sample, parts[sample.part[own[0]]], given, f"the {by} {group!r}")
        if base is None and baseline is not None:
            raise InputError(f"`baseline` has no setting for the {by} {group!r}.")
        if base is not None and base not in own:
            raise InputError(
                f"The baseline of the {by} {group!r}, {sample.settings[base]}, is unranked: {reasons[base]}."
            )
        name = group
        if place not in main_parts and as_logged is not None:
            name = f"{group} ({plain_name(sample.settings[as_logged])})"
        workloads.append(
            Workload(
                group,
                name,
                settings,
                np.array([identities.index(as_sent(each)) for each in settings]),
                outcomes[place],
                *grids[place],
                calls=float(sizes[place]),
                error_cost=math.nan,
                baseline=None if base is None else own.tolist().index(base),
            )
        )
    tried = sample.tasks_tried()
    unranked = [
        f"{sample.settings[each]} for {values[each]} ({why})" for each, why in enumerate(reasons) if why and tried[each]
    ]
    return workloads, unranked


def with_amounts(
    workloads: list[Workload], by: str, error_cost: Amounts, calls: Amounts | None, *, sizes_are_calls: bool
) -> list[Workload]:
    sizes: dict[Any, float] = {}
    for each in workloads:
        sizes[each.group] = sizes.get(each.group, 0) + each.calls
    error_costs = by_group("error_cost", error_cost, by, list(sizes))
    volumes = volumes_of(calls, by, sizes, sizes_are_calls=sizes_are_calls)
    return [
        replace(each, calls=volumes[each.group] * each.calls / sizes[each.group], error_cost=error_costs[each.group])
        for each in workloads
    ]


def plain_name(setting: Setting) -> str:
    """Without the variant that says only that it was logged."""
    return str(as_sent(setting)) if setting.variant == LOGGED else str(setting)


def as_sent(setting: Setting) -> Setting:
    """A setting is the same one whether one route logged it or another replayed it."""
    return Setting(setting.model, setting.effort, "" if setting.variant == LOGGED else setting.variant)


def _rivals(sample: Sample, part: Integers, reasons: list[str], logged: set[int]) -> Integers:
    """A replay at the very setting that was logged could beat it only by luck."""
    ranked = [each for each in part if not reasons[each]]
    in_use = [as_sent(sample.settings[each]) for each in ranked if each in logged]
    return np.array([each for each in ranked if each in logged or sample.settings[each] not in in_use], dtype=np.intp)


def _grids(sample: Sample, outcomes: Outcomes) -> tuple[Floats, Floats, Floats]:
    """The repeats of a group's only task count as one task. Weights are calls a month, where those are known."""
    cost, error, weights = outcomes.cost, outcomes.error, outcomes.weights
    if not outcomes.paired:
        cost, error, weights = outcomes.means[0][:, None], outcomes.means[1][:, None], np.ones(1)
    if sample.task_calls is not None:
        tasks = np.unique(sample.task[sample.part[sample.group] == sample.part[outcomes.groups[0]]])
        weights = weights * sample.task_calls[tasks].sum() / weights.sum()
    return cost, error, weights


def _find(sample: Sample, part: Integers, given: SettingLike, where: str) -> int:
    wanted, settings = parse_setting(given), {int(each): sample.settings[each] for each in part}
    same = [each for each, setting in settings.items() if as_sent(setting) == as_sent(wanted)]
    same.sort(key=lambda each: settings[each].variant != LOGGED)
    alike = [each for each, setting in settings.items() if len(given) == 2 and setting[:2] == wanted[:2]]
    if same or len(alike) == 1:
        return (same or alike)[0]
    raise InputError(
        f"The baseline {wanted} is not one setting of {where}, which has {listing(list(settings.values()))}."
    )


def volumes_of(calls: Amounts | None, by: str, sizes: dict[Any, float], *, sizes_are_calls: bool) -> dict[Any, float]:
    if isinstance(calls, pd.Series):  # such as a log's value_counts()
        # That also lists a category which no run has.
        calls = {group: count for group, count in calls.items() if group in sizes or count != 0}
    if isinstance(calls, Mapping):
        known = sizes if sizes_are_calls else {}
        return by_group("calls", known | by_name("calls", calls, by, list(sizes)), by, list(sizes))
    if calls is None and sizes_are_calls:
        return sizes
    total = 1 if calls is None else _checked("calls", calls)
    return {group: total * size / sum(sizes.values()) for group, size in sizes.items()}


def group_values(rows: pd.DataFrame, by: str) -> list[Any]:
    """Each row's group. Whole numbers are ints, though pandas holds them as floats where one is missing."""
    return [row[0] for row in plain_rows(rows[[by]].convert_dtypes())]


def group_name(name: Any) -> str:
    return "(none)" if pd.isna(name) else str(name)


def by_group(name: str, given: Amounts, by: str, groups: list[Any]) -> dict[Any, float]:
    if isinstance(given, pd.Series):
        given = given.to_dict()
    if not isinstance(given, Mapping):
        return dict.fromkeys(groups, _checked(name, given))
    named = by_name(name, given, by, groups)
    if missing := [repr(group) for group in groups if group not in named]:
        raise InputError(f"`{name}` has no value for the {by} {listing(missing)}.")
    return {group: _checked(name, named[group], f"the {by} {group!r}") for group in groups}


def by_name(name: str, given: Mapping[Any, Any], by: str, groups: list[Any]) -> dict[Any, Any]:
    """A group may be named by its text, as it is in JSON or on a command line."""
    known = {spelt: group for group in groups for spelt in (group_name(group), str(group))}
    known |= {group: group for group in groups}
    # pandas names the group of missing values NaN or NA, as in a value_counts().
    given = {None if pd.isna(key) is True else key: value for key, value in given.items()}
    for key in given:
        if key not in known:
            hint = did_you_mean(str(key), map(str, groups)) or f" The groups are {listing(groups, limit=10)}."
            raise InputError(f"`{name}` names {key!r}, which is no {by} of these runs.{hint}")
    return {known[key]: value for key, value in given.items()}


def _checked(name: str, value: Any, group: str = "") -> float:
    """One group may have no calls, as when a workload is switched off."""
    try:
        if name == "error_cost":
            check_error_cost(value)
        elif value is None or value is pd.NA:
            check_calls(math.nan)
        elif not group or value != 0:
            check_calls(value)
    except InputError as error:
        raise InputError(f"For {group}: {error}" if group else str(error)) from None
    return float(value)
