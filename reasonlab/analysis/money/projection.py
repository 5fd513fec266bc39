"""What calls not yet made will cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.summary import LACKS_TASKS, PARTIAL, cost_remarks
from reasonlab.analysis.samples.price_basis import price_bases, price_basis_remarks
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, Mask, Moments, amount_interval
from reasonlab.display.wording import Prose, amount, listing, notes, plural
from reasonlab.errors import InputError
from reasonlab.runs.replays import BILL_ESTIMATED, LOGGED, calls_stood_for, has_role
from reasonlab.runs.setting import SettingLike, parse_setting, settings_of, settings_table
from reasonlab.runs.spend import Total, paid
from reasonlab.runs.table import TEXT

COST = ["cost_usd", "cost_low", "cost_high"]
TIME = ["time_s", "time_low", "time_high"]


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Prose):
    """The cost and time of planned calls: by setting in `settings`, and in all. NaN if a setting's is unknown.

    Where only a part of a cost is unknown, such as that of failed attempts, `cost_high` is infinite. Time is the sum
    over calls, as if they were made one after another.
    """

    settings: pd.DataFrame
    calls: int
    cost_usd: float
    cost_low: float
    cost_high: float
    time_s: float
    time_low: float
    time_high: float
    _gaps: tuple[str, ...] = field(default=(), kw_only=True)  # why the cost may be higher
    _verdicts: int = field(default=0, kw_only=True)

    def with_grading(self, grading: "Forecast", why_unknown: str) -> "Forecast":
        """With the forecast for a judge's calls added."""
        table, more = self.settings.copy(), grading.settings
        is_unknown = more["cost_usd"].isna()
        table.loc[~is_unknown, COST] += more[COST]
        table.loc[is_unknown, "cost_high"] += math.inf
        table.loc[more["time_s"].notna(), TIME] += more[TIME]
        table.loc[is_unknown & (table["cost_usd"] == 0), COST] = math.nan
        gaps = [why_unknown] if is_unknown.any() else grading._gaps
        return _summed(table, tuple(dict.fromkeys([*self._gaps, *gaps])), grading.calls)

    def with_costs(self, costs: pd.DataFrame) -> "Forecast":
        """With the `COST` columns of these settings from another source, which needs no completed run."""
        table = self.settings.copy()
        table.loc[costs.index, COST] = costs[COST]
        table.loc[costs.index, "note"] = table["note"].mask(table["time_s"].isna(), "")
        return _summed(table, self._gaps, self._verdicts)

    def sentences(self) -> list[str]:
        cost = _range(self.cost_usd, self.cost_low, self.cost_high, "cost_usd")
        if self._gaps:
            cost = str(Total(np.nan_to_num(self.settings["cost_usd"]).sum(), self._gaps))
        sizes = [plural(self.calls, "call")] if self.calls or not self._verdicts else []
        sizes += [f"{plural(self._verdicts, 'verdict')} of the judge"] if self._verdicts else []
        said = [f"{' and '.join(sizes)} would cost {cost}.", self._about_time()]
        unknown = self.settings["cost_usd"].isna()
        if unknown.any() and not unknown.all():
            known, low, high = self.settings.loc[~unknown, COST].sum(skipna=False)
            rest = "" if math.isinf(high) else f"; the rest would cost {_range(known, low, high, 'cost_usd')}"
            said.append(f"The cost of {listing(settings_of(self.settings[unknown]))} is unknown{rest}.")
        if remarks := dict.fromkeys(each for note in self.settings["note"] for each in note.split("; ") if each):
            said.append(f"For some or all settings: {'; '.join(remarks)}.")
        return said

    def _about_time(self) -> str:
        if math.isnan(self.time_s):
            return "How long they would take is unknown."
        return f"One after another they would take {_range(self.time_s, self.time_low, self.time_high, 'latency_s')}."


def project(runs: pd.DataFrame, calls: float | None = None) -> pd.DataFrame:
    """Project each setting's bill and summed time for a number of calls like these.

    The 95% range covers both the doubt about the mean and the luck of the calls to come. It assumes that they
    resemble these tasks. Retries and grading are not included. A prefix that the tasks share is priced as cached, as
    it would be in production. The cache hits that came from sending one task many times are not.

    Args:
        runs: A runs table with `cost_usd` or `latency_s`.
        calls: How many calls you expect, such as a month's. For a `replay`, the default is a month of the log's calls,
            for which the logged settings' bills have no range if the sample gives them exactly.

    Returns:
        A row per setting, with `cost_usd`, `cost_low` and `cost_high` in dollars; `time_s`, `time_low` and
        `time_high` for the calls made one after another; `price_basis`, which says whether the cost is at the `live`
        or the `batch` price; and a `note`.

    Example:
        bills = rl.project(rl.example("nonobench"), calls=100_000)
        bills[["model", "effort", "cost_usd"]]
    """
    sample = Sample(runs)
    sample.require()
    counts = calls_per_setting(sample) if calls is None else np.full(sample.size, _check_calls(calls))
    if not (sample.has("cost_usd") or sample.has("latency_s")):
        raise InputError("These runs have no 'cost_usd' or 'latency_s' to project. `reprice` gives tokens a price.")
    groups = np.unique(sample.group)
    table = _projection(sample, counts, sample.values("cost_usd"), price_basis_remarks(sample))
    if calls is None:
        # Each bill is for its own `calls`, so a setting that some routes lack is not flattered by them.
        table["note"] = table["note"].str.replace(LACKS_TASKS, "for only some of the log's calls")
    if sample.task_calls is not None:
        is_exact = _has_known_bill(sample) & np.isclose(counts, calls_per_setting(sample))
        for end in ("cost_low", "cost_high"):
            table[end] = table[end].mask(is_exact, table["cost_usd"])
    table.insert(len(table.columns) - 1, "price_basis", pd.Series(price_bases(sample), dtype=TEXT))
    return table.iloc[groups].reset_index(drop=True)


def forecast(runs: pd.DataFrame, calls: Mapping[SettingLike, int]) -> Forecast:
    """What so many further calls per setting would cost, retries and grading included, going by `runs`.

    The ends of the total are the sums of the settings' ends, since settings measured on the same tasks err together.
    """
    planned = {parse_setting(setting): _check_calls(count) for setting, count in calls.items()}
    sample = Sample(runs)
    counts = np.array([planned.get(setting, 0) for setting in sample.settings])
    group_of = {setting: group for group, setting in enumerate(sample.settings)}
    # Unlike production, a sweep does get the cache hits of its own repeats, so this goes by what was paid.
    known = paid(sample.all_rows.loc[sample.rows.index]).known
    table = _projection(sample, counts, np.where(np.isnan(sample.values("cost_usd")), np.nan, known), {})
    gaps = []
    for gap, runs_with_it in paid(sample.all_rows).gaps.items():
        groups = [group for group in np.unique(sample.all_groups[runs_with_it]) if counts[group]]
        table.loc[table.index.isin(groups) & table["cost_usd"].notna(), "cost_high"] = math.inf
        gaps += [gap] if groups else []
    table = table.reindex([group_of.get(each, -1) for each in planned])
    table = table.reset_index(drop=True).assign(**settings_table(planned), calls=list(planned.values()))
    table["note"] = table["note"].fillna("no completed run to go by")
    table.loc[table["calls"] == 0, [*COST, *TIME, "note"]] = [0.0] * 6 + [""]
    return _summed(table, tuple(gaps))


def _summed(table: pd.DataFrame, gaps: tuple[str, ...], verdicts: int = 0) -> Forecast:
    sums = map(float, table[COST + TIME].sum(skipna=False))
    return Forecast(table, int(table["calls"].sum()), *sums, _gaps=gaps, _verdicts=verdicts)


def totals(amounts: Moments, calls: Floats) -> tuple[Floats, Floats, Floats]:
    """The expected sum over `calls` new calls, and its range."""
    low, high = amount_interval(amounts, future=calls)
    return amounts.mean * calls, low * calls, high * calls


def _projection(sample: Sample, calls: Floats, cost: Floats, on_prices: dict[str, Mask]) -> pd.DataFrame:
    costs, times, tasks = sample.moments(cost), sample.moments("latency_s"), sample.tasks_in_group()
    remarks = {
        "no completed run to go by": tasks == 0,
        "no price": (tasks > 0) & (costs.n == 0),
        **cost_remarks(sample),
        **on_prices,
        "one task is too few for a range": np.maximum(costs.n, times.n) == 1,
        "the range speaks of one prompt only": sample.from_repeats,
        LACKS_TASKS: sample.lacks_tasks(),
        PARTIAL: sample.is_partial(),
    }
    columns = dict(zip(COST + TIME, totals(costs, calls) + totals(times, calls), strict=True))
    return sample.keys.assign(calls=calls, **columns, note=pd.Series(notes(sample.size, remarks)))


def calls_per_setting(sample: Sample) -> Floats:
    """Those of the routes that it was run on, since routes may each have their own model."""
    if sample.task_calls is None:
        raise InputError("These runs do not say how many calls they stand for. Give `calls`, such as calls=100_000.")
    tasks = sample.all_rows.assign(group=sample.all_groups).drop_duplicates(["group", "task"])
    return np.bincount(tasks["group"], np.nan_to_num(calls_stood_for(tasks)), sample.size).astype(float)


def _has_known_bill(sample: Sample) -> Mask:
    """The logged settings, where the sample's weights give the log's own bill."""
    rows, groups = sample.all_rows, np.arange(sample.size)
    is_estimated = rows[BILL_ESTIMATED].isin([True]).to_numpy() if BILL_ESTIMATED in rows else np.zeros(len(rows), bool)
    is_logged = np.isin(groups, sample.all_groups[has_role(rows, LOGGED)])
    return is_logged & ~np.isin(groups, sample.all_groups[is_estimated])


def _check_calls(calls: float) -> float:
    if isinstance(calls, bool) or not isinstance(calls, Real) or not 0 <= calls < math.inf:
        raise InputError(f"`calls` is a number of calls, 0 or more, not {calls!r}.")
    return calls


def _range(middle: float, low: float, high: float, measure: str) -> str:
    if math.isnan(middle) or middle == 0:
        return amount(middle, measure)
    ends = "too few tasks for a range" if math.isnan(low) else f"95%: {amount(low, measure)} to {amount(high, measure)}"
    return f"about {amount(middle, measure)} ({ends})"
