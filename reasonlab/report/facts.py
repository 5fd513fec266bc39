"""The runs of one workload, and what a report says of them first: the recommendation and the money."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis import Setting, project
from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.limits import has_prices
from reasonlab.analysis.choice.outcomes import Outcomes
from reasonlab.analysis.choice.ranges import in_words
from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.describing.summary import summary_of
from reasonlab.analysis.samples.price_basis import price_basis_in_words
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unfair_zeros import HOW_TO_READ
from reasonlab.display.wording import amount, dollars, plural
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.setting import SettingLike, keys_of, settings_of
from reasonlab.runs.table import COLUMNS, FROM_PRICING, typed, usable_columns


class Choice(NamedTuple):
    """A pick by total cost, with the mean cost and error of each setting as that choice counted them."""

    pick: Setting | None
    means: dict[Setting, tuple[float, float]]

    @classmethod
    def of(cls, pick: Setting | None, sample: Sample, outcomes: Outcomes) -> "Choice":
        settings = [sample.settings[group] for group in outcomes.groups]
        return cls(pick, dict(zip(settings, zip(*outcomes.means, strict=True), strict=True)))


@dataclass
class Facts:
    """A workload that is one of several has a `name`, and is given the choice that was `planned` for them all."""

    runs: pd.DataFrame
    calls: float
    period: str  # what the calls are of, such as "a month". Empty if they are only a round number.
    margin: float
    baseline: SettingLike | None = None
    error_cost: float | None = None
    name: str = ""
    planned: Choice | None = None

    def __post_init__(self) -> None:
        self.sample = Sample(self.runs)
        self.sample.require()
        if self.baseline is not None:
            self.sample.find(self.baseline)
        self.scored, self.priced = self.sample.has("score"), self.sample.has("cost_usd")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_of(self.sample)

    @cached_property
    def every(self) -> pd.DataFrame:
        return _with_all_columns(self.sample.all_rows)

    @cached_property
    def counted(self) -> pd.DataFrame:
        return _with_all_columns(self.sample.rows)

    @cached_property
    def today(self) -> Setting | None:
        """The baseline that was given, or else the setting that a replay's calls were logged at."""
        sample = self.sample
        if self.baseline is not None:
            return sample.settings[sample.find(self.baseline)]
        logged = np.unique(sample.group[has_role(sample.rows, LOGGED)])
        return sample.settings[logged[0]] if sample.is_replay and len(logged) == 1 else None

    @cached_property
    def decider(self) -> Decider:
        return Decider(self.sample, baseline=self.today, margin=self.margin)

    @cached_property
    def verdict(self) -> Verdict:
        """On this workload's runs alone."""
        if self.error_cost is None or not self.scored:
            return Verdict.on(self.sample, self.margin, self.today)
        calls = self.calls if self.period == "a month" and self.calls else None
        return Verdict.of(self.decider.at(self.error_cost, calls))

    @property
    def has_ranges(self) -> bool:
        return self.verdict.found is not None and has_prices(self.sample)

    @cached_property
    def choice(self) -> Choice | None:
        if self.planned or self.error_cost is None or not self.scored:
            return self.planned
        return Choice.of(self.verdict.pick, self.sample, self.decider.outcomes)

    @property
    def pick(self) -> Setting | None:
        return self.choice.pick if self.choice else self.verdict.pick

    @property
    def volume(self) -> str:
        return plural(round(self.calls) or round(self.calls, 2), "call")

    def findings(self) -> list[str]:
        """The first is the headline."""
        said = self._as_planned() if self.planned else self.verdict.findings()
        if self.choice and self.has_ranges and self.verdict.pick:
            ranges = in_words(self.sample, self.decider.ranges, self.decider.eligible.allowed)
            said.append(f"At other costs of an error, {ranges}" if len(self.decider.ranges) > 1 else ranges)
        if self.choice and not self.planned:
            said.insert(1 if self.pick else 2, f"That counts each wrong answer as {dollars(self.error_cost or 0)}.")
        if self.verdict.advice and self.verdict.pick == self.pick:
            said += self.verdict.advice.caveats
        return [for_a_reader(each) for each in said]

    def in_short(self) -> str:
        if not self.scored:
            return self.bill_in_words() or "Its runs record neither cost nor time."
        return self.verdict.why_not or self.verdict.findings()[0]

    def _as_planned(self) -> list[str]:
        said = [f"Use {self.pick}, with each wrong answer counted as {dollars(self.error_cost or 0)}."]
        if self.verdict.why_not:
            return [f"The plan has {self.pick} here, but that is not yet advice.", self.verdict.why_not]
        if self.verdict.pick != self.pick:
            said.append(
                f"On these tasks alone, {self.verdict.pick} has the lowest total. Its lead is not enough to count on, "
                "given how the settings did on the other workloads."
            )
        return said

    @cached_property
    def bills(self) -> pd.DataFrame | None:
        """The pick and today's setting come first, and then the others from the cheapest."""
        if not (self.priced or self.sample.has("latency_s")):
            return None
        scores = self.summary[[*keys_of(self.summary), "score", "score_with_failures", "failure_rate", "unranked"]]
        bills = project(self.runs, self.calls).merge(scores)
        columns = ["cost_usd", "cost_low", "cost_high"] if self.priced else ["time_s", "time_low", "time_high"]
        bills = bills.rename(columns=dict(zip(columns, ("bill", "low", "high"), strict=True)))
        settings, means = settings_of(bills), self.choice.means if self.choice else {}
        cost, error = np.array([means.get(each, (math.nan, math.nan)) for each in settings]).T
        bills["is_filled_in"] = ~np.isclose(self.calls * cost, bills["bill"], atol=0) & ~np.isnan(cost)
        bills["bill"] = np.where(np.isnan(cost), bills["bill"], self.calls * cost)
        # The range is that of the completed calls alone, and cannot stand beside a bill that the others took out of it.
        bills.loc[bills["is_filled_in"] & ~bills["bill"].between(bills["low"], bills["high"]), ["low", "high"]] = np.nan
        bills["errors"] = self.calls * (self.error_cost or 0) * error
        bills["total"] = bills["bill"] + bills["errors"]
        bills["place"] = [(each != self.pick, each != self.today) for each in settings]
        return bills.sort_values(["place", "total", "bill"], kind="stable").reset_index(drop=True)

    def money(self) -> list[str]:
        if self.bills is None:
            return ["These runs record neither cost nor time."]
        said = [] if self.priced else ["No prices are known for these runs, so time stands in for money."]
        said.append(self.bill_in_words())
        if self.choice:
            said.append("The total adds the cost of the wrong answers to the bill.")
        if self.bills["is_filled_in"].any():
            said.append("A failed or missing call is billed at what the setting's other calls suggest.")
        if self.counted["cost_source"].eq("assumed").any():
            said.append("These amounts rest on assumed prices.")
        return [*filter(None, said), *price_basis_in_words(self.sample)]

    def bill_in_words(self) -> str:
        if self.bills is None:
            return ""
        bills = self.bills.dropna(subset="bill").sort_values("bill", kind="stable")
        each = {
            setting: f"{self.total(bill)} with {setting}"
            for setting, bill in zip(settings_of(bills), bills["bill"], strict=True)
        }
        calls = f"{self.volume} {self.period}".strip()
        would = f"{calls} would {'cost' if self.priced else 'take'}"
        if self.choice:
            would = f"The bill for {calls} would be"
        if self.pick in each:
            other = self.today or (None if self.choice or not self.verdict.advice else self.verdict.advice.baseline)
            against = f", against {each[other]}" if other in each and other != self.pick else ""
            return f"{would} about {each[self.pick]}{against}."
        if self.today in each and len(each) > 1:
            cheapest = next(words for setting, words in each.items() if setting != self.today)
            return f"{would} about {each[self.today]}, against {cheapest}."
        if not (ends := list(each.values())):
            return ""
        return f"{would} from {ends[0]} to {ends[-1]}." if len(ends) > 1 else f"{would} about {ends[0]}."

    def total(self, value: float) -> str:
        return amount(value, "cost_usd" if self.priced else "latency_s")


def for_a_reader(sentence: str) -> str:
    """A report's reader has no table of runs to look in."""
    return sentence.replace(HOW_TO_READ, "").strip()


def _with_all_columns(rows: pd.DataFrame) -> pd.DataFrame:
    columns = [*COLUMNS, *FROM_PRICING, "attachments", "transcript"]
    return typed(usable_columns(rows, columns).reindex(columns=columns))


def names(table: pd.DataFrame) -> list[str]:
    return [str(setting) for setting in settings_of(table)]
