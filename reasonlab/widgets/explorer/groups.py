"""A table's routes or workloads, each with its own volume and its own cost of an error."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.policies.workloads import (
    Amounts,
    by_group,
    group_name,
    group_values,
    volumes_of,
    with_own_tasks,
)
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.analysis.stats.intervals import Floats, Integers
from reasonlab.errors import InputError, notices_to
from reasonlab.replaying.volume import factor_from_dates
from reasonlab.runs.replays import LOGGED, are_billed, calls_stood_for, has_role, is_replay, volume_column
from reasonlab.runs.setting import KEYS
from reasonlab.runs.table import typed

CALLS_A_MONTH = 100_000


class Table(NamedTuple):
    """The runs as the Explorer reads them, with a replay's controls."""

    runs: pd.DataFrame
    by: str | None
    is_log: bool
    is_traffic: bool  # a log or a replay of one


def table_of(runs: pd.DataFrame, by: str | None) -> Table:
    require_columns(runs)
    is_logged = has_role(runs, LOGGED)
    is_log = bool(is_logged.all())
    is_traffic = is_log or is_replay(runs)
    if by is None and is_traffic and "route" in runs:
        by = "route"
    if by is not None:
        if not isinstance(by, str) or by in KEYS:
            raise InputError(f"`by` names one column that groups the tasks, such as 'route', not {by!r}.")
        require_columns(runs, by, "task")
        runs = with_own_tasks(runs, by)
    sample = Sample(runs, [by] if by else [])
    rows = pd.concat([sample.all_rows, sample.controls], ignore_index=True) if len(sample.controls) else sample.all_rows
    return Table(typed(rows), by, is_log, is_traffic)


class Groups:
    """A table that is not split is one group. A `group` of None stands for all of them, and others are numbers."""

    def __init__(self, table: Table, error_cost: Amounts | None, calls: Amounts | None) -> None:
        runs, self.by = table.runs, table.by or "workload"
        for name, given in (("error_cost", error_cost), ("calls", calls)):
            if table.by is None and isinstance(given, Mapping | pd.Series):
                raise InputError(f"`{name}` has a value for each group, so give `by`, the column that names them.")
        self.values: list[Hashable] = [None]
        self.of_row: Integers = np.zeros(len(runs), dtype=np.intp)
        if table.by:
            self.of_row = runs.groupby(table.by, observed=True, dropna=False).ngroup().to_numpy()
            self.values = group_values(runs.iloc[np.unique(self.of_row, return_index=True)[1]], table.by)
        self.names = [group_name(value) for value in self.values]
        self.about_volume = ""

        # How many calls each group's runs stand for as they are.
        is_first = ~runs.duplicated("task").to_numpy()
        monthly = calls_stood_for(runs)[is_first]
        has_volume = not np.isnan(monthly).any()
        sizes = np.bincount(self.of_row[is_first], monthly if has_volume else None, len(self.values))
        self.sizes: Floats = sizes.astype(float)
        usual = self.sizes if has_volume else CALLS_A_MONTH * self.sizes / self.sizes.sum()
        is_month = not has_volume or volume_column(runs) == "monthly_calls"
        if table.is_log and not has_volume:
            factor = self._from_dates(runs)
            usual, is_month = self.sizes * (factor or 1.0), factor is not None
        if calls is not None:
            self.about_volume = ""
        named = set(map(group_name, dict(calls))) if isinstance(calls, Mapping | pd.Series) else None
        is_given = [calls is not None and (named is None or name in named) for name in self.names]
        self._is_month = np.array(is_given) | is_month

        by_value = dict(zip(self.values, usual.tolist(), strict=True))
        is_known = has_volume or table.is_log or calls is None
        self.calls = np.array(
            list(volumes_of(calls, self.by, by_value, sizes_are_calls=is_known).values()), dtype=float
        )
        self.is_guess = np.full(len(self.values), error_cost is None)
        self.error_costs = np.full(len(self.values), np.nan)
        if error_cost is not None:
            self.error_costs[:] = list(by_group("error_cost", error_cost, self.by, self.values).values())

    def _from_dates(self, log: pd.DataFrame) -> float | None:
        """The calls a month that one stands for. As for `replay`, only those that a model answered count."""
        is_billed = are_billed(log)
        if not is_billed.any():
            return None
        self.sizes = np.bincount(self.of_row[is_billed], minlength=len(self.values)).astype(float)
        said: list[str] = []
        with notices_to(said.append):
            factor = factor_from_dates(typed(log.reindex(columns=["started_at"]))[is_billed])
        self.about_volume = " ".join(said).replace("calls_per_month", "a month's calls above")
        if not is_billed.all():
            self.about_volume += " That count leaves out failed calls and a gateway's cache hits."
        return factor

    def period(self, group: int | None) -> str:
        """What the calls and the amounts are for."""
        if self._is_month[_part(group)].all():
            return "a month"
        return "in all" if self._is_month[_part(group)].any() else "over the log"

    def rows(self, runs: pd.DataFrame, group: int | None) -> pd.DataFrame:
        """`runs` keeps the index of the whole table."""
        return runs if group is None or len(self.values) == 1 else runs[self.of_row[runs.index] == group]

    def calls_of(self, group: int | None) -> float:
        return float(self.calls[_part(group)].sum())

    def error_cost_of(self, group: int | None) -> float:
        """Of several, the mean over their calls."""
        costs = self.error_costs[_part(group)]
        return float(costs[0] if np.ptp(costs) == 0 else np.average(costs, weights=self.calls + 1e-9))

    def set_calls(self, group: int | None, calls: float) -> None:
        self.calls[_part(group)] *= calls / (self.calls_of(group) or 1)
        if not self.calls_of(group):
            self.calls[_part(group)] = calls / len(self.calls[_part(group)])
        self._is_month[_part(group)] = True
        self.about_volume = ""

    def set_error_cost(self, group: int | None, error_cost: float) -> None:
        """Costs that differ keep their proportions."""
        part = _part(group)
        if np.ptp(self.error_costs[part]) > 0:
            self.error_costs[part] *= error_cost / self.error_cost_of(group)
        else:
            self.error_costs[part] = error_cost
        self.is_guess[part] = False

    def are_guesses(self, group: int | None) -> bool:
        return bool(self.is_guess[_part(group)].any())

    def named(self, amounts: Floats, wanted: set[Hashable]) -> dict[Hashable, float]:
        return {value: float(each) for value, each in zip(self.values, amounts, strict=True) if value in wanted}


def _part(group: int | None) -> slice:
    return slice(None) if group is None else slice(group, group + 1)
