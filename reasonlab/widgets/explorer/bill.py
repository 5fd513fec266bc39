"""The projected bill of each setting, as HTML."""

import math
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from reasonlab.analysis import project
from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.pareto import on_frontier
from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.money.billing import reasoning_in_words
from reasonlab.analysis.money.projection import COST, TIME, calls_per_setting
from reasonlab.analysis.policies.workloads import group_values
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, divide
from reasonlab.display.wording import amount, dollars, percent, plural
from reasonlab.errors import ReasonlabError
from reasonlab.plot.style import setting_names
from reasonlab.runs.setting import Setting, settings_of
from reasonlab.runs.table import plain_rows
from reasonlab.widgets.explorer.groups import Groups
from reasonlab.widgets.parts.frame import tag


def bill_html(sample: Sample, verdict: Verdict, calls: float, period: str) -> str:
    """It says why, where these runs cannot give one. With no prices, time stands in."""
    try:
        projected = project(sample.all_rows, calls)
    except ReasonlabError as error:
        return tag("p", f"No bill. {error}", "rl-quiet")
    priced = sample.has("cost_usd")
    bills = _in_words(sample, projected, priced=priced)
    headline = ""
    if verdict.pick:
        bill = bills.loc[sample.find(verdict.pick)]
        total = bill["total"] if priced else f"{bill['total']} of model time"
        headline = _headline(f"{total} {period}", verdict)
    note = _remarks(projected) if priced else "These runs have no price: assume one to see a bill."
    if verdict.pick and not on_frontier(sample).all():
        note += " Settings in grey are not on the frontier."
    return headline + _scrolling(_table(sample, verdict, bills, f"Bill {period}" if priced else f"Time {period}"), note)


class DollarBill:
    """Each setting's bill and errors, the lowest total first."""

    def __init__(self, decider: Decider) -> None:
        self._sample = sample = decider.sample
        self._names = setting_names(sample.settings)
        self._is_ranked = decider.eligible.ranked
        self._cost, self._error = sample.moments("cost_usd").mean.copy(), 1 - sample.moments("score").mean
        self._cost[decider.groups], self._error[decider.groups] = decider.outcomes.means
        self._note = _remarks(project(sample.all_rows, 1))
        if decider.failures.calls.any():
            self._note += " A failed call counts as wrong."

    def html(self, verdict: Verdict, error_cost: float, calls: float, period: str) -> str:
        bills, errors = calls * self._cost, calls * error_cost * self._error
        pick = self._sample.find(verdict.pick) if verdict.pick else None
        shown = np.unique(self._sample.group).tolist()
        shown.sort(key=lambda group: (group != pick, not self._is_ranked[group], bills[group] + errors[group]))
        rows = []
        for group in shown:
            score = "" if math.isnan(self._error[group]) else percent(1 - self._error[group])
            total = _usd(bills[group] + errors[group]) if self._is_ranked[group] else "unranked"
            cells = [self._names[group], score, _usd(bills[group]), _usd(errors[group]), total]
            rows.append(_row(cells, is_pick=group == pick))
        headline = "" if pick is None else _headline(f"A bill of {dollars(bills[pick])} {period}", verdict)
        return headline + _scrolling(_rows_html(["Setting", "Score", "Bill", "Errors", "Total"], rows), self._note)


class GroupBills:
    """The bill of each group at each of its settings."""

    def __init__(self, sample: Sample, groups: Groups) -> None:
        self._sample, self._groups = sample, groups
        self._of_setting = [groups.values.index(value) for value in group_values(sample.keys, groups.by)]
        self._cost, self._scores = sample.moments("cost_usd").mean, sample.moments("score").mean
        self._names = setting_names(sample.settings)
        # In a replay, a setting may have been tried on only a part of a route's calls.
        self._shares: Floats = np.ones(sample.size)
        if sample.task_calls is not None:
            self._shares = divide(calls_per_setting(sample), groups.sizes[self._of_setting])

    def html(self, picks: set[tuple[Hashable, Setting]], total: float | None = None) -> str:
        groups, period, rows = self._groups, self._groups.period(None), []
        for each in np.unique(self._sample.group):
            group, score = self._of_setting[each], self._scores[each]
            bill = _usd(self._cost[each] * self._shares[each] * groups.calls[group])
            cells = [f"{groups.names[group]}: {self._names[each]}", "" if math.isnan(score) else percent(score), bill]
            rows.append(_row(cells, is_pick=(groups.values[group], self._sample.settings[each]) in picks))
        titles = ["Setting", "Score" if self._sample.has("score") else "", f"Bill {period}"]
        headline = "" if total is None else _total(f"A bill of {dollars(total)} {period}", "with the starred settings")
        return headline + _scrolling(_rows_html(titles, rows), "")


def log_html(bills: pd.DataFrame, groups: Groups, group: int | None) -> str:
    """From the table that `bill` gives, which is by group if `group` is None."""
    names, of_row = setting_names(settings_of(bills)), [group or 0] * len(bills)
    if group is None:
        of_row = [groups.values.index(row[0]) for row in plain_rows(bills[[groups.by]])]
        names = [f"{groups.names[each]}: {name}" for each, name in zip(of_row, names, strict=True)]
    cost, shares = bills["cost_usd"].to_numpy(), reasoning_in_words(bills)
    period = groups.period(group)
    monthly = cost * divide(groups.calls, groups.sizes)[of_row]
    columns = {"Setting": names, "Calls": [f"{each:,}" for each in bills["calls"]], "Cost": list(map(_usd, cost))}
    columns["Reasoning"] = [share or "unknown" for share in shares]
    if not np.allclose(monthly, cost, atol=0, equal_nan=True):
        columns[period.capitalize()] = list(map(_usd, monthly))
    rows = [_row([cells[row] for cells in columns.values()]) for row in np.argsort(-cost, kind="stable")]
    headline = _total(f"{dollars(float(np.nansum(monthly)))} {period}", "at the logged settings")
    table = _rows_html(list(columns), rows)
    return headline + _scrolling(table, groups.about_volume)


def table_html(cells: list[list[str]]) -> str:
    """The headings come first."""
    return _scrolling(_rows_html(cells[0], list(map(_row, cells[1:]))), "")


def _usd(usd: float) -> str:
    return "unknown" if math.isnan(usd) else dollars(usd)


def _headline(total: str, verdict: Verdict) -> str:
    return _total(total, f"with {'the best setting so far' if verdict.is_provisional else 'the recommended setting'}")


def _total(total: str, words: str) -> str:
    return f'<p class="rl-total">{tag("b", total)} {words}</p>'


def _row(cells: list[str], *, is_pick: bool = False, classes: str = "") -> str:
    name, *figures = cells
    marked = [f"★ {name}" if is_pick else name, *figures]
    return f'<tr class="{"rl-pick" if is_pick else classes}">{"".join(tag("td", cell) for cell in marked)}</tr>'


def _rows_html(titles: list[str], rows: list[str], classes: str = "") -> str:
    head = "".join(tag("th", each) for each in titles)
    return f'<table class="{classes}"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'


def _scrolling(table: str, note: str) -> str:
    scroller = f'<div class="rl-bills" tabindex="0" data-lm-suppress-shortcuts>{table}</div>'
    return scroller + (tag("p", note, "rl-remarks") if note else "")


def _remarks(projected: pd.DataFrame) -> str:
    counts = Counter(remark for note in projected["note"] for remark in note.split("; ") if remark)
    return " ".join(f"For {plural(count, 'setting')}: {remark}." for remark, count in counts.items())


def _in_words(sample: Sample, projected: pd.DataFrame, *, priced: bool) -> pd.DataFrame:
    """A row per group that has a completed run: the best score first, and of equal scores the cheapest."""
    measure = "cost_usd" if priced else "latency_s"
    groups, names = np.unique(sample.group), setting_names(sample.settings)
    scores = sample.moments("score").mean[groups]
    failures = Failures(sample)
    with_failures = failures.as_wrong.moments("score").mean[groups] if failures else scores
    totals = projected[COST if priced else TIME].to_numpy()
    rows = [
        {
            "name": names[group],
            "score": _score(score, strict),
            "total": "unknown" if math.isnan(middle) else amount(middle, measure),
            "range": "" if math.isnan(low) else f"{amount(low, measure)} to {amount(high, measure)}",
        }
        for group, score, strict, (middle, low, high) in zip(groups, scores, with_failures, totals, strict=True)
    ]
    return pd.DataFrame(rows, index=groups).iloc[np.lexsort((totals[:, 0], -scores))]


def _score(score: float, with_failures: float) -> str:
    if math.isnan(score):
        return ""
    if percent(score) == percent(with_failures):
        return percent(score)
    return f"{percent(score)} ({percent(with_failures)} with failures)"


def _table(sample: Sample, verdict: Verdict, bills: pd.DataFrame, title: str) -> str:
    titles = {"name": "Setting", "score": "Score", "total": title, "range": "95% range"}
    if not sample.has("score"):
        del titles["score"]
    pick = sample.find(verdict.pick) if verdict.pick else None
    efficient = on_frontier(sample) if verdict.pick else np.zeros(sample.size, dtype=bool)
    # The pick comes first, so that it is in view however long the table, and then the rest of the frontier.
    rows = []
    for group in sorted(bills.index, key=lambda group: (group != pick, not efficient[group])):
        is_beaten = verdict.pick is not None and not efficient[group]
        cells = [str(bills.at[group, name]) for name in titles]
        rows.append(_row(cells, is_pick=group == pick, classes="rl-beaten" if is_beaten else ""))
    return _rows_html(list(titles.values()), rows, "rl-with-ranges")
