"""Any table of runs, checked and indexed by setting and task. Every statistic starts here."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.caching.production import as_in_production
from reasonlab.analysis.samples.caching.replayed import costed_alike
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, Moments, grouped_moments, moments
from reasonlab.analysis.stats.weighting import weighted
from reasonlab.errors import InputError, did_you_mean
from reasonlab.runs.batched import at_one_price, is_batch_study
from reasonlab.runs.budgets import BUDGET, budget_column, budgets_sent
from reasonlab.runs.replays import (
    CONTROL,
    LOGGED,
    REPLAY,
    VOLUMES,
    calls_stood_for,
    has_role,
    is_replay,
    volume_column,
    with_one_baseline,
)
from reasonlab.runs.setting import (
    DETAILS,
    IS_OUTDATED,
    KEYS,
    UNKNOWN_MODEL,
    Setting,
    SettingLike,
    effort_names,
    parse_setting,
    settings_of,
    with_settings_apart,
)
from reasonlab.runs.table import COLUMNS, NOT_REPLIED, REPLIED, numbers, typed, typed_column, usable_columns
from reasonlab.runs.traces import are_probes
from reasonlab.runs.transcript import with_plain_runs_counted


class Sample:
    """The runs that count, in groups: one per setting, or per setting and value of `by`.

    The independent *unit* is the task, and a *cell* holds one group's repeats of one unit. Where
    there is only one task, its repeats are the units.

    In a replay, each task has a weight, and the control runs are kept apart in `controls`.
    """

    def __init__(self, runs: pd.DataFrame, by: Sequence[str] = ()) -> None:
        table = _checked(runs, by)
        self.is_replay = is_replay(table)
        is_control = has_role(table, CONTROL)
        is_control &= not is_control.all()
        self.controls = table[is_control]
        self.all_rows = table[~is_control].reset_index(drop=True) if is_control.any() else table
        efforts = effort_names(self.all_rows)
        grouped = self.all_rows.groupby([*by, "model", "variant", efforts], observed=True, dropna=False)
        self.all_groups: Integers = grouped.ngroup().to_numpy()
        first_rows = np.unique(self.all_groups, return_index=True)[1]
        self.keys = self.all_rows[[*KEYS, *by]].iloc[first_rows].reset_index(drop=True)
        if budget_column(self.all_rows) and BUDGET not in by:
            self.keys.insert(len(KEYS), BUDGET, budgets_sent(self.all_rows).groupby(self.all_groups).first())
        self.size = len(self.keys)
        self.has_status = "status" in runs
        self._by = by

        self.unmade = _unmade(self.all_rows, self.all_groups)
        self.set_aside = _of_tasks_cut_by_cap(self.all_rows, self.unmade) | _of_no_weight(self.all_rows)
        self.counted = counted = self.all_rows["status"].isin(REPLIED).to_numpy() & ~self.set_aside
        # `all_rows` has the costs that were paid, and `rows` has those to compare and project.
        in_production = _as_billed(table, is_control).set_axis(self.all_rows.index)
        self.rows = in_production if counted.all() else in_production[counted]
        self.group = self.all_groups[counted]
        self.task, self.task_names = pd.factorize(self.rows["task"])
        if (self.task < 0).any():
            raise InputError("The column 'task' has missing values. Every run needs the task that it answered.")

        # A part is the groups that share a value of `by`, and so are compared with each other.
        parts = self.keys.groupby(list(by), observed=True, dropna=False).ngroup() if by else np.zeros(self.size)
        self.part: Integers = np.asarray(parts, dtype=np.intp)
        self.from_repeats: Mask = self.tasks_in_part() == 1
        self.unit = self.task
        if self.from_repeats.any():
            self.unit = np.where(self.from_repeats[self.group], self._repeat_numbers()[counted], self.task)
        self.unit_count = int(self.unit.max(initial=0)) + 1
        self._cell, cells = pd.factorize(self.group * self.unit_count + self.unit)
        self._cell_group, self._cell_unit = np.divmod(cells, self.unit_count)
        self._values: dict[str, Floats] = {}

    @cached_property
    def settings(self) -> list[Setting]:
        return settings_of(self.keys[KEYS].join(self.details))

    @cached_property
    def details(self) -> pd.DataFrame:
        """Each group's `server` and `thinking_budget`, if any run records one."""
        known = typed(usable_columns(self.all_rows, DETAILS)).dropna(axis="columns", how="all")
        return known.groupby(self.all_groups).first()

    @cached_property
    def task_calls(self) -> Floats | None:
        """How many calls each task stands for, in `period`. None unless every task's is known."""
        by_task = grouped_moments(calls_stood_for(self.rows), self.task, len(self.task_names)).mean
        return None if np.isnan(by_task).any() or not by_task.size else by_task

    @property
    def total_calls(self) -> float | None:
        """The calls that all the tasks stand for, in `period`, if that is known."""
        return None if self.task_calls is None else float(self.task_calls.sum())

    @property
    def period(self) -> str:
        """The words that follow an amount for the table's own volume."""
        return "a month" if volume_column(self.all_rows) == "monthly_calls" else "over the log"

    @cached_property
    def weights(self) -> Floats:
        """One for each unit, which is a column of `grid`. Their mean is 1."""
        if self.task_calls is None or not self.paired:
            return np.ones(self.unit_count)
        # A part with one task counts its repeats as units, and may have more of them than the table has tasks.
        relative = self.task_calls / self.task_calls.mean()
        return np.concatenate([relative, np.ones(self.unit_count)])[: self.unit_count]

    @property
    def paired(self) -> bool:
        """Settings share tasks, but one's third repeat has nothing to do with another's."""
        return not self.from_repeats.all()

    @property
    def unit_name(self) -> str:
        return "task" if self.paired else "repeat"

    @cached_property
    def cost_measure(self) -> str:
        """Dollars where anything was paid; else seconds, else tokens, stand in."""
        measures = ("cost_usd", "output_tokens") if self.is_replay else ("cost_usd", "latency_s", "output_tokens")
        spent = (name for name in measures if (self.values(name) > 0).any())
        return next(spent, "cost_usd")

    @cached_property
    def depth_measure(self) -> str:
        """One measure for the whole table, so that depths can be compared."""
        uncounted = np.isnan(self.values("reasoning_tokens")) & ~np.isnan(self.values("output_tokens"))
        return "reasoning_tokens" if self.has("reasoning_tokens") and not uncounted.any() else "output_tokens"

    def values(self, measure: str) -> Floats:
        """One number per counted run; NaN where unknown."""
        if measure not in self._values:
            self._values[measure] = numbers(self.rows, measure)
        return self._values[measure]

    def has(self, measure: str) -> bool:
        return not np.isnan(self.values(measure)).all()

    def require(self, *measures: str) -> None:
        """Refuse a table in which no run counts, or which lacks one of these measures."""
        if self.rows.empty and self.set_aside.any():
            if self.is_replay:
                raise InputError("The replay finished no task. Run it again, with a higher cap if it had one.")
            raise InputError("The spend cap cut off a reply in every task that ran. Raise the cap and run them again.")
        if self.rows.empty:
            counts = self.all_rows["status"].value_counts()
            listed = ", ".join(f"{count} {status}" for status, count in counts.items())
            raise InputError(f"No run was completed ({listed}). The column 'error' says why.")
        for measure in measures:
            if measure == "score" and not self.has(measure):
                if "grading_note" in self.rows and len(notes := self.rows["grading_note"].dropna()):
                    raise InputError(f"The grader scored no answer. Its commonest note is: {notes.mode().iloc[0]}")
                raise InputError(
                    "These runs have no 'score'. Give sweep `expected=` or a grader, or score them now with "
                    "`grade(runs, grader)`; `reference=` lets one setting's answers stand in for expected ones."
                )
            require_columns(self.rows, measure)
            if not self.has(measure):
                raise InputError(f"The column {measure!r} is unknown for every run.")

    def require_cost(self) -> None:
        self.require()
        if not self.has(self.cost_measure):
            raise InputError("These runs have no measure of cost: 'cost_usd', 'latency_s' or 'output_tokens'.")

    def where(self, column: str, *wanted: str) -> Mask:
        if column not in self.rows:
            return np.zeros(len(self.rows), dtype=bool)
        return self.rows[column].isin(wanted).to_numpy()

    def count(self, runs: Mask) -> Integers:
        """How many of these runs each group has."""
        return np.bincount(self.group[runs], minlength=self.size)

    def moments(self, measure: str | Floats) -> Moments:
        """Per group, over its units, with repeats averaged first and each unit at its weight."""
        if self.task_calls is None:
            return grouped_moments(self._cell_means(measure), self._cell_group, self.size)
        grid = self.grid(measure)
        found = moments(self.weighted_grid(measure))
        # Rounding must not take a mean score past 0 or 1.
        return found._replace(mean=np.clip(found.mean, np.fmin.reduce(grid, axis=1), np.fmax.reduce(grid, axis=1)))

    def grid(self, measure: str | Floats) -> Floats:
        """Groups by units, with repeats averaged; NaN where a group lacks a unit."""
        grid = np.full((self.size, self.unit_count), np.nan)
        grid[self._cell_group, self._cell_unit] = self._cell_means(measure)
        return grid

    def weighted_grid(self, measure: str | Floats) -> Floats:
        """A `grid` whose plain means, differences and intervals are the weighted ones. Its cells are no task's own."""
        grid = self.grid(measure)
        return np.where(self.from_repeats[:, np.newaxis], grid, weighted(grid, self.weights))

    def task_grid(self, measure: str) -> Floats:
        """Groups by tasks, even where there is only one."""
        cells = self.group * len(self.task_names) + self.task
        means = grouped_moments(self.values(measure), cells, self.size * len(self.task_names)).mean
        return means.reshape(self.size, len(self.task_names))

    def tasks_in_group(self, measure: str | None = None) -> Integers:
        """How many tasks each group has, or has this measure for."""
        return self._distinct_tasks(self.group, measure)

    def tasks_in_part(self, measure: str | None = None) -> Integers:
        """For each group, how many tasks it and its rivals have between them."""
        return self._distinct_tasks(self.part[self.group], measure)[self.part]

    def lacks_tasks(self) -> Mask:
        tasks = self.tasks_in_group()
        return (tasks > 0) & (tasks < self.tasks_in_part())

    def is_outdated(self) -> Mask:
        """Whether each group holds runs of prompts that have since been edited."""
        if IS_OUTDATED not in self.all_rows:
            return np.zeros(self.size, dtype=bool)
        return self.count_all(self.all_rows[IS_OUTDATED].isin([True]).to_numpy(dtype=bool)) > 0

    def is_partial(self) -> Mask:
        """Whether a stop or a cap left some of each group's calls unmade, or took some of its tasks away."""
        return self.count_all(self.unmade | self.set_aside) > 0

    def count_all(self, rows: Mask) -> Integers:
        """As `count`, for a mask of `all_rows`."""
        return np.bincount(self.all_groups[rows], minlength=self.size)

    def tasks_tried(self) -> Integers:
        """How many tasks each group was sent, whether or not it replied."""
        is_tried = ~self.all_rows["status"].isin(["skipped", "unsupported"]) & ~self.set_aside
        return self.all_rows["task"].where(is_tried).groupby(self.all_groups).nunique().to_numpy()

    def rescored(self, scores: Floats) -> "Sample":
        """The same groups with a new score for each of `all_rows`, and no other measure. NaN leaves a row out."""
        status = np.where(np.isnan(scores), "unsupported", "ok")
        of_a_replay = [name for name in (*VOLUMES, "replay_role") if name in self.all_rows]
        names = list(dict.fromkeys(["task", *self.keys, *of_a_replay]))
        return Sample(self.all_rows[names].assign(score=scores, status=status), self._by)

    def count_uncounted(self, status: str) -> Integers:
        """How many `error`, `unsupported` or `skipped` rows each group has."""
        return self.count_all(self.unmade if status == "skipped" else self.all_rows["status"].isin([status]).to_numpy())

    def find(self, given: SettingLike) -> int:
        """The group of a setting. The variant may be left out where there is no doubt."""
        wanted = parse_setting(given)
        if wanted in self.settings:
            return self.settings.index(wanted)
        variants = [each for each in self.settings if each[:2] == wanted[:2]]
        if len(given) == 2 and len(variants) == 1:
            return self.settings.index(variants[0])
        if variants:
            names = ", ".join(repr(each.variant) for each in variants)
            advice = "Name one as a third item." if len(given) == 2 else f"It has no variant {wanted.variant!r}."
            raise InputError(f"{wanted.model} at {wanted.effort} has the variants {names}. {advice}")
        if levels := dict.fromkeys(each.effort for each in self.settings if each.model == wanted.model):
            raise InputError(f"There are no runs of {wanted}. That model was run at {', '.join(levels)}.")
        raise unknown_model(wanted.model, [each.model for each in self.settings])

    def _cell_means(self, measure: str | Floats) -> Floats:
        values = self.values(measure) if isinstance(measure, str) else measure
        return grouped_moments(values, self._cell, len(self._cell_group)).mean

    def _distinct_tasks(self, owner: Integers, measure: str | None) -> Integers:
        width = max(len(self.task_names), 1)
        pairs = owner * width + self.task
        known = pairs if measure is None else pairs[~np.isnan(self.values(measure))]
        return np.bincount(pd.unique(known) // width, minlength=self.size)

    def _repeat_numbers(self) -> Integers:
        # Not the column itself: two sweeps of one prompt both count their repeats from 0.
        return self.all_rows.groupby(self.all_groups).cumcount().to_numpy()


def require_columns(table: pd.DataFrame, *names: Hashable) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a DataFrame of runs, as sweep and load return, not {type(table).__name__}.")
    for name in names:
        if name not in table:
            raise InputError(f"The runs have no column {name!r}.{did_you_mean(str(name), map(str, table.columns))}")


def unknown_model(name: str, models: Sequence[str]) -> InputError:
    known = list(dict.fromkeys(models))
    hint = did_you_mean(name, known) or f" The models are {', '.join(known)}."
    return InputError(f"There are no runs of the model {name!r}.{hint}")


def once_each(runs: pd.DataFrame, apart_by: Sequence[str] = ()) -> pd.DataFrame:
    """Of a run that is there twice, as after a `concat` of two sweeps on one store, the last copy."""
    if "run_id" not in runs or runs["run_id"].is_unique:
        return runs
    is_copy = runs.duplicated(["run_id", *apart_by], keep="last") & runs["run_id"].notna() & (runs["run_id"] != "")
    return runs[~is_copy.to_numpy(dtype=bool)].reset_index(drop=True)


def _unmade(rows: pd.DataFrame, groups: Integers) -> Mask:
    """The skipped calls, less those that the table shows were made later, as after a `concat` with a second sweep."""
    skipped = rows["status"].isin(["skipped"])
    if skipped.any() and "repeat" in rows:
        skipped &= skipped.groupby([groups, rows["task"], rows["repeat"]], dropna=False).transform("all")
    return skipped.to_numpy(dtype=bool)


def _of_tasks_cut_by_cap(rows: pd.DataFrame, unmade: Mask) -> Mask:
    """Every row of a task on which the cap cut a reply off, since the replies that survive are the short ones."""
    if "cut_by_cap" not in rows or rows["task"].nunique() == 1:
        return np.zeros(len(rows), dtype=bool)
    is_cut = unmade & rows["cut_by_cap"].isin([True]).to_numpy(dtype=bool)
    return rows["task"].isin(rows["task"][is_cut]).to_numpy(dtype=bool)


def _of_no_weight(rows: pd.DataFrame) -> Mask:
    """A replay that ended early gives its unfinished tasks no weight, and the others stand for them."""
    is_weightless: Mask = calls_stood_for(rows) == 0
    return is_weightless


def _as_billed(table: pd.DataFrame, is_control: Mask) -> pd.DataFrame:
    """The runs but the controls, at what they would cost in production. A log's own calls were made there."""
    is_logged = has_role(table, LOGGED)
    if is_logged.any() and has_role(table, REPLAY, CONTROL).any():
        return costed_alike(table)[~is_control]
    rows = table[~is_control] if is_control.any() else table
    return rows if is_logged.all() else as_in_production(at_one_price(rows, batch=is_batch_study(rows)))


def _checked(runs: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    require_columns(runs)
    if len(runs) == 0:
        raise InputError("The table of runs is empty. If you filtered it, no row matched.")
    if are_probes(runs):
        raise InputError(
            "This is a table of probes, whose tokens and costs are not those of runs. Read it with overthinking, "
            "budget_curve, plot.budget, plot.trace or TraceViewer."
        )
    require_columns(runs, "task", "model", "effort", *by)
    runs = runs.reset_index(drop=True)
    runs = runs.assign(
        model=_typed(runs, "model"),
        effort=_typed(runs, "effort"),
        variant=_typed(runs, "variant").fillna("") if "variant" in runs else "",
        status=_typed(runs, "status").fillna("ok") if "status" in runs else "ok",
    )
    # A log may not say which effort a call had, and a failed call's record may name no model.
    is_logged = has_role(runs, LOGGED)
    runs.loc[is_logged & runs["model"].isna(), "model"] = UNKNOWN_MODEL
    for name in ("model", "effort"):
        if (runs[name].isna() & ~is_logged).any():
            raise InputError(f"The column {name!r} has missing values. Every run needs its {name}.")
    if unknown := set(runs["status"].unique()) - {*REPLIED, *NOT_REPLIED}:
        raise InputError(f"Unknown status {min(unknown)!r}. The statuses are {', '.join(REPLIED + NOT_REPLIED)}.")
    return with_plain_runs_counted(with_one_baseline(with_settings_apart(once_each(runs, [*KEYS, *by]))))


def _typed(runs: pd.DataFrame, name: str) -> "pd.Series[Any]":
    return runs[name] if runs[name].dtype == COLUMNS[name] else typed_column(name, runs[name])
