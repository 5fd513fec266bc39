"""The runs behind a report, and its headline: the recommendation and the money."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from reasonlab.analysis import Setting, project, summarize
from reasonlab.analysis.choice.limits import check_share
from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.samples.price_basis import price_basis_in_words
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import amount, plural
from reasonlab.runs.setting import KEYS, SettingLike, settings_of
from reasonlab.runs.table import COLUMNS, FROM_PRICING, typed, usable_columns

SAMPLE_CALLS = 1000


@dataclass
class Facts:
    runs: pd.DataFrame
    calls_per_month: float | None = None
    margin: float = 0.05
    baseline: SettingLike | None = None
    price_note: str | None = None

    def __post_init__(self) -> None:
        check_share("margin", self.margin)
        self.sample = Sample(self.runs)
        self.sample.require()
        if self.baseline is not None:
            self.sample.find(self.baseline)
        self.scored, self.priced = self.sample.has("score"), self.sample.has("cost_usd")
        self.summary = summarize(self.runs)
        self.every, self.counted = (_with_all_columns(rows) for rows in (self.sample.all_rows, self.sample.rows))

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict.on(self.sample, self.margin, self.baseline)

    @property
    def pick(self) -> Setting | None:
        return self.verdict.pick

    @property
    def calls(self) -> float:
        return SAMPLE_CALLS if self.calls_per_month is None else self.calls_per_month

    def scope(self) -> str:
        started = self.every["started_at"].dropna()
        days = dict.fromkeys(f"{each:%Y-%m-%d}" for each in (started.min(), started.max())) if len(started) else ()
        size = f"{plural(len(self.counted), 'run')} of {plural(self.counted['task'].nunique(), 'task')}"
        when = f", measured {' to '.join(days)}" if days else ""
        first = self.sample.settings[0]
        variant = f" Variant: {first.variant}." if first.variant != first.tag else ""
        return f"{size} at {plural(int((self.summary['n'] > 0).sum()), 'setting')}{when}.{variant}"

    @cached_property
    def bills(self) -> pd.DataFrame | None:
        if not (self.priced or self.sample.has("latency_s")):
            return None
        scores = self.summary[[*KEYS, "score", "score_with_failures", "failure_rate", "unranked"]]
        bills = project(self.runs, self.calls).merge(scores)
        columns = ["cost_usd", "cost_low", "cost_high"] if self.priced else ["time_s", "time_low", "time_high"]
        bills = bills.rename(columns=dict(zip(columns, ("total", "low", "high"), strict=True)))
        return bills.sort_values("total", kind="stable").reset_index(drop=True)

    def money(self) -> list[str]:
        if self.bills is None:
            return ["These runs record neither cost nor time."]
        volume = plural(self.calls, "call") + ("" if self.calls_per_month is None else " a month")
        said = [] if self.priced else ["No prices are known for these runs, so time stands in for money."]
        totals = dict(zip(settings_of(self.bills), self.bills["total"], strict=True))
        verb = "cost" if self.priced else "take"
        if advice := self.verdict.advice:
            pick, baseline = advice.setting, advice.baseline
            against = "" if pick == baseline else f", against {self.total(totals[baseline])} with {baseline}"
            said.append(f"{volume} would {verb} about {self.total(totals[pick])} with {pick}{against}.")
        elif known := [(setting, total) for setting, total in totals.items() if not math.isnan(total)]:
            ends = (f"{self.total(total)} with {setting}" for setting, total in dict((known[0], known[-1])).items())
            said.append(f"{volume} would {verb} {'from ' if len(known) > 1 else 'about '}{' to '.join(ends)}.")
        if self.counted["cost_source"].eq("assumed").any():
            said.append("These amounts rest on assumed prices.")
        said += price_basis_in_words(self.sample)
        return [*said, self.price_note] if self.price_note else said

    def total(self, value: float) -> str:
        return amount(value, "cost_usd" if self.priced else "latency_s")


def _with_all_columns(rows: pd.DataFrame) -> pd.DataFrame:
    columns = [*COLUMNS, *FROM_PRICING, "attachments"]
    return typed(usable_columns(rows, columns).reindex(columns=columns))


def names(table: pd.DataFrame) -> list[str]:
    return [str(setting) for setting in settings_of(table)]
