"""What a report is about: one workload, several, or a log of production traffic."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.limits import require_prices
from reasonlab.analysis.choice.verdict import NO_ADVICE
from reasonlab.analysis.policies.planning import Planner
from reasonlab.analysis.policies.result import Policy
from reasonlab.analysis.policies.workloads import (
    by_group,
    by_name,
    group_name,
    group_values,
    plain_name,
    split_by,
    volumes_of,
)
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.display.wording import plural
from reasonlab.report.facts import Choice, Facts, for_a_reader
from reasonlab.report.options import Options
from reasonlab.report.traffic import Log, is_log, is_traffic, without_text
from reasonlab.runs.replays import LOGGED, has_role

SAMPLE_CALLS = 1000
MOST_GROUPS = 12  # that get a part of their own


def contents_of(runs: pd.DataFrame, **given: Any) -> "Contents | Log":
    require_columns(runs)
    if is_traffic(runs) and given.get("by") is None and "route" in runs:
        given["by"] = "route"
    options = Options(**given)
    if options.by is not None:
        require_columns(runs, options.by)
        runs = runs.assign(**{options.by: _as_saved(runs[options.by])})
    if is_traffic(runs):
        runs = without_text(runs, keep=options.by)
    return Log(runs, options) if is_log(runs) else Contents(runs, options)


class Contents:
    """`whole` has the facts of all the runs. With `by`, the decisions and the money are those of the `groups`."""

    def __init__(self, runs: pd.DataFrame, options: Options) -> None:
        self.runs, self.options = runs, options
        self._sample = sample = Sample(runs) if options.by is None else split_by(runs, options.by)
        sample.require()
        if options.error_cost is not None:
            require_prices(sample)
        self._period = "" if sample.total_calls is None else sample.period
        if options.calls_per_month is not None:
            self._period = "a month"
        self.plan: Policy | None = None
        self.groups: list[Facts] = []
        if options.by is not None:
            self._split(options.by)

    @cached_property
    def whole(self) -> Facts:
        options = self.options
        if options.by is not None:
            return Facts(pd.concat([self._sample.all_rows, self._sample.controls]), 1, "", options.margin)
        given: Any = options  # without `by`, none of them is a dict
        # `recommend` gives its amounts for one call where it has no volume, and the tables must match it.
        calls = given.calls_per_month or self._sample.total_calls or (SAMPLE_CALLS if given.error_cost is None else 1)
        return Facts(self.runs, calls, self._period, options.margin, given.baseline, given.error_cost)

    @property
    def workloads(self) -> list[Facts]:
        return self.groups or [self.whole]

    def scope(self) -> str:
        facts = self.whole
        size = f"{plural(len(facts.counted), 'run')} of {plural(facts.counted['task'].nunique(), 'task')}"
        settings = plural(int((facts.summary["n"] > 0).sum()), "setting")
        started = facts.every["started_at"].dropna()
        days = dict.fromkeys(f"{each:%Y-%m-%d}" for each in (started.min(), started.max())) if len(started) else ()
        when = f", measured {' to '.join(days)}" if days else ""
        split = f", split by {self.options.by}" if self.groups else ""
        first = facts.sample.settings[0]
        variant = f" Variant: {first.variant}." if first.variant != first.tag else ""
        return f"{size} at {settings}{when}{split}.{variant}"

    def findings(self) -> list[str]:
        """On all the groups. The first is the headline."""
        if self.plan is not None:
            return [for_a_reader(each) for each in self.plan.sentences()]
        whole, by = self.whole.sample, self.options.by
        if self.whole.scored:
            headline = f"The choice for each {by}:"
            if any(each.has_ranges for each in self.groups):
                headline = f"The best buy for each {by}, at each cost of a wrong answer:"
        elif whole.is_replay:
            headline = f"{NO_ADVICE} The replay shows the bills, but its answers have not been reviewed."
        else:
            headline = f"{NO_ADVICE} The answers were not graded, so costs can be compared, but not quality."
        return [headline, *alerts(whole, Failures(whole))]

    def _split(self, by: str) -> None:
        options, sample = self.options, self._sample
        values = group_values(sample.keys, by)
        sizes = self._sizes()
        group_of = {part: values[int(np.argmax(sample.part == part))] for part in sizes}
        totals = dict.fromkeys(values, 0.0)
        for part, size in sizes.items():
            totals[group_of[part]] += size
        calls = options.calls_per_month if self._period else SAMPLE_CALLS
        volumes = volumes_of(calls, by, totals, sizes_are_calls=sample.total_calls is not None)
        costs = {} if options.error_cost is None else by_group("error_cost", options.error_cost, by, list(totals))
        baselines: Mapping[Any, Any] = dict.fromkeys(totals, options.baseline)
        if isinstance(options.baseline, Mapping):
            baselines = by_name("baseline", options.baseline, by, list(totals))
        choices = dict(self._plan(by, calls)) if costs and sample.has("score") else {}

        shares = {part: volumes[group_of[part]] * size / totals[group_of[part]] for part, size in sizes.items()}
        self.group_count, self.volume = len(sizes), plural(round(sum(shares.values())), "call")
        for part in sorted(sorted(sizes, key=lambda part: -shares[part] * self._mean_cost(part))[:MOST_GROUPS]):
            group, rows = group_of[part], sample.all_rows[sample.part[sample.all_groups] == part]
            name = group_name(group)
            if part != max((each for each in sizes if group_of[each] == group), key=sizes.__getitem__):
                name += self._logged_at(part)
            amounts = (shares[part], self._period, options.margin, baselines.get(group))
            error_cost = costs[group] if part in choices else None
            self.groups.append(Facts(rows, *amounts, error_cost, name, choices.get(part)))

    def _plan(self, by: str, calls: Any) -> Iterator[tuple[int, Choice]]:
        planner = Planner(self.runs, by, self.options.baseline)
        error_cost: Any = self.options.error_cost
        self.plan = planner.at(error_cost, calls)
        if self.options.calls_per_month is not None:
            self.plan = replace(self.plan, _own_period=self._period)
        for workload, pick in zip(planner.workloads, self.plan.settings.values(), strict=True):
            part = int(planner.sample.part[workload.outcomes.groups[0]])
            yield part, Choice.of(pick, planner.sample, workload.outcomes)

    def _sizes(self) -> dict[int, float]:
        """The tasks of each part that has any, or the calls that they stand for."""
        sample = self._sample
        tasks = pd.DataFrame({"part": sample.part[sample.group], "task": sample.task}).drop_duplicates()
        tasks["size"] = 1.0 if sample.task_calls is None else sample.task_calls[tasks["task"]]
        sizes: dict[Any, float] = tasks.groupby("part")["size"].sum().to_dict()
        return sizes

    def _mean_cost(self, part: int) -> float:
        sample = self._sample
        return float(np.nan_to_num(sample.values("cost_usd")[sample.part[sample.group] == part]).mean())

    def _logged_at(self, part: int) -> str:
        sample = self._sample
        logged = sample.all_groups[has_role(sample.all_rows, LOGGED) & (sample.part[sample.all_groups] == part)]
        return f" ({plain_name(sample.settings[logged[0]])})" if len(logged) else ""


def _as_saved(groups: "pd.Series[Any]") -> "pd.Series[Any]":
    """A notebook must find the same groups in the same order, after its runs have been through JSON."""
    if isinstance(groups.dtype, pd.CategoricalDtype) or pd.api.types.is_datetime64_any_dtype(groups):
        return groups.astype(object).map(str, na_action="ignore")
    return groups
