"""What the Explorer says of the runs that are chosen. A view does its slow work once, so that a drag is quick."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.ranges import in_words, ranges_of
from reasonlab.analysis.choice.verdict import NO_ADVICE, Verdict
from reasonlab.analysis.money.billing import bill_of, reasoning_in_words
from reasonlab.analysis.policies.choosing import Estimate
from reasonlab.analysis.policies.planning import Planner
from reasonlab.analysis.policies.workloads import Workload, group_name, plain_name
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import dollars, percent, plural
from reasonlab.errors import InputError
from reasonlab.plot.style import setting_names
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.setting import Setting
from reasonlab.widgets.explorer.bill import DollarBill, GroupBills, bill_html, log_html, table_html
from reasonlab.widgets.explorer.error_cost import Ladder
from reasonlab.widgets.explorer.groups import Groups
from reasonlab.widgets.parts.frame import tag

_HOW_TO_REVIEW = "Mark the answers that differ with review or Reviewer, and open the result here."


class Answer(NamedTuple):
    findings: list[str]  # the first is the headline
    bill: str  # as HTML
    caveats: tuple[str, ...] = ()
    pick: Setting | None = None
    is_warning: bool = False
    plan: str = ""  # as HTML


class View:
    """Of one group, or of all if `group` is None. Errors can be weighed against the bill if there are `ladders`."""

    def __init__(self, runs: pd.DataFrame, groups: Groups, group: int | None) -> None:
        self.runs, self.groups, self.group = runs, groups, group

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.runs)

    @cached_property
    def decider(self) -> Decider | None:
        return None

    @property
    def ladders(self) -> list[Ladder]:
        return []

    def answer(self, margin: float | None) -> Answer:
        """By total cost if there is no `margin`."""
        raise NotImplementedError


class LogView(View):
    """A log has one setting for each call, so there is nothing to choose between."""

    def answer(self, margin: float | None) -> Answer:
        how = "To see what a lower effort would save, pass the log to rl.replay."
        if isinstance(self._bill, str):
            return Answer(["The log has no bill.", self._bill], tag("p", "No bill.", "rl-quiet"), is_warning=True)
        table, provenance = self._bill
        cost, groups = table["cost_usd"].sum(), self.groups
        shares = table[["reasoning_share_low", "reasoning_share_high"]].mul(table["cost_usd"], axis="index").sum()
        (reasoning,) = reasoning_in_words((shares / (cost or np.nan)).to_frame().T)
        unpriced = table["unpriced_calls"].sum()
        headline = f"The bill for {plural(table['calls'].sum() - unpriced, 'call')} is {dollars(cost)}"
        said = [f"{headline}, of which {reasoning} is reasoning." if reasoning else f"{headline}."]
        if self.group is None and cost:
            by_group = table.groupby(groups.by, dropna=False)["cost_usd"].sum()
            largest = group_name(by_group.idxmax())
            said.append(f"The largest {groups.by} is {largest}, with {percent(by_group.max() / cost)}.")
        if unpriced:
            said.append(f"The bill leaves out {plural(unpriced, 'call')} with no known cost.")
        if unknown := table.loc[table["effort"].isna(), "calls"].sum():
            said.append(f"The log does not give the effort of {plural(unknown, 'call')}.")
        return Answer([*said, how], log_html(table, groups, self.group), tuple(provenance))

    @cached_property
    def _bill(self) -> tuple[pd.DataFrame, list[str]] | str:
        """Or why there is none."""
        try:
            found = bill_of(self.runs, self.groups.by if self.group is None else None)
        except InputError as error:
            return str(error)
        return found.table, found.provenance


class RoutesView(View):
    """All the groups, with the setting that `policy` gives each."""

    @cached_property
    def _planned(self) -> Planner | str:
        """Or why there can be no policy."""
        try:
            return Planner(self.runs, self.groups.by)
        except InputError as error:
            return str(error)

    def _estimated(self) -> list[tuple[Workload, Estimate]]:
        if isinstance(self._planned, str):
            return []
        costs = dict(zip(self.groups.values, np.nan_to_num(self.groups.error_costs, nan=1), strict=True))
        workloads = [replace(each, error_cost=costs[each.group]) for each in self._planned.workloads]
        return list(zip(workloads, self._planned.pooled.estimates(workloads), strict=True))

    @property
    def ladders(self) -> list[Ladder]:
        ladders = []
        for each, estimate in self._estimated():
            cost, error = estimate.cost, estimate.error
            ranges = ranges_of(np.arange(len(cost)), cost, error)
            ladders.append(Ladder(str(each.name), ranges, setting_names(each.settings), cost, error))
        return ladders

    def picks_for(self, value: Hashable) -> list[Setting]:
        return [each.settings[estimate.pick(each)] for each, estimate in self._estimated() if each.group == value]

    @cached_property
    def _bills(self) -> GroupBills:
        return GroupBills(Sample(self.runs, [self.groups.by]), self.groups)

    def answer(self, margin: float | None) -> Answer:
        groups = self.groups
        about_the_plot = ("The plot is of these runs themselves, not of the calls that they stand for.",)
        if isinstance(self._planned, str):
            why = [self._planned if self.sample.has("score") else "The answers were not graded."]
            if self.sample.is_replay and not self.sample.has("score"):
                why.append(_HOW_TO_REVIEW)
            why.append(f"Choose a {groups.by} to see its settings.")
            findings = [NO_ADVICE, *why, *alerts(self.sample, Failures(self.sample))]
            return Answer(findings, self._bills.html(set()), about_the_plot, is_warning=True)

        workloads = self._planned.workloads
        present = {each.group for each in workloads}
        plan = self._planned.at(groups.named(groups.error_costs, present), groups.named(groups.calls, present))
        plan = replace(plan, _own_period=groups.period(None))
        cells = plan.cells()
        if np.ptp(groups.error_costs) > 0:
            shown = plan.table.nlargest(len(cells) - 1, "total_cost").sort_index()
            column = ["an error costs", *map(dollars, shown["error_cost"])]
            cells = [[*row, cost] for row, cost in zip(cells, column, strict=True)]
        picks = {(each.group, setting) for each, setting in zip(workloads, plan.settings.values(), strict=True)}
        sentences, first = plan.sentences(), 2 + len(plan.alerts)
        bill = self._bills.html(picks, plan.bill)
        pooled = f"These choices and chances draw on every {groups.by}. The page of one uses only its own tasks."
        return Answer(sentences[:first], bill, (*sentences[first:], pooled, *about_the_plot), plan=table_html(cells))


class SettingsView(View):
    """The settings of one group, or of a table that is not split. `whole` has all the groups."""

    def __init__(self, runs: pd.DataFrame, groups: Groups, group: int, whole: View | None) -> None:
        super().__init__(runs, groups, group)
        self._whole, self._group = whole, group

    @cached_property
    def _baseline(self) -> Setting | None:
        logged = np.unique(self.sample.all_groups[has_role(self.sample.all_rows, LOGGED)])
        return self.sample.settings[logged[0]] if len(logged) == 1 else None

    @cached_property
    def decider(self) -> Decider | None:
        try:
            return Decider(self.sample, baseline=self._baseline)
        except InputError:  # the margin rule then says what these runs lack
            return None

    @property
    def ladders(self) -> list[Ladder]:
        if not (decider := self.decider):
            return []
        ranges = [each._replace(group=decider.row_of(each.group)) for each in decider.ranges]
        names = setting_names(self.sample.settings)
        return [Ladder("", ranges, [names[group] for group in decider.groups], *decider.outcomes.means)]

    @cached_property
    def _dollar_bill(self) -> DollarBill:
        assert self.decider
        return DollarBill(self.decider)

    def answer(self, margin: float | None) -> Answer:
        calls, period = self.groups.calls_of(self.group), self.groups.period(self.group)
        if margin is not None or not self.decider:
            verdict = Verdict.on(self.sample, margin or 0, self._baseline)
            answer = _answer(verdict, bill_html(self.sample, verdict, calls, period))
            if self.sample.is_replay and not self.sample.has("score"):
                return answer._replace(findings=[*answer.findings, _HOW_TO_REVIEW])
            return answer

        error_cost = self.groups.error_cost_of(self.group)
        try:
            decision = replace(self.decider.at(error_cost, calls or None), _period=period)
            verdict = Verdict.of(decision)
        except InputError as error:
            verdict = Verdict(None, str(error))
        answer = _answer(verdict, self._dollar_bill.html(verdict, error_cost, calls, period))
        if not verdict.pick:
            return answer
        *findings, measured = answer.findings  # the bill shows most of the last, which can wait until under the plot
        findings += self._unlike_the_policy(verdict.pick)
        return answer._replace(findings=findings, caveats=(measured, *answer.caveats, self._ranges_in_words))

    @cached_property
    def _ranges_in_words(self) -> str:
        assert self.decider
        return in_words(self.sample, self.decider.ranges, self.decider.eligible.allowed)

    def _unlike_the_policy(self, pick: Setting) -> list[str]:
        if not isinstance(self._whole, RoutesView):
            return []
        picks = self._whole.picks_for(self.groups.values[self._group])
        if not picks or pick in picks:
            return []
        by, others = self.groups.by, " and ".join(dict.fromkeys(map(plain_name, picks)))
        return [f"That is by this {by}'s tasks alone. The overview also learns from the others, and picks {others}."]


def _answer(verdict: Verdict, bill: str) -> Answer:
    findings = verdict.findings()
    caveats = verdict.advice.sentences()[len(findings) :] if verdict.advice else []
    return Answer(findings, bill, tuple(caveats), verdict.pick, is_warning=not verdict.pick)
