"""The projected bill of each setting, as HTML."""

import math
from collections import Counter

import numpy as np
import pandas as pd

from reasonlab.analysis import project
from reasonlab.analysis.choice.pareto import on_frontier
from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.money.projection import COST, TIME
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import amount, percent, plural
from reasonlab.errors import ReasonlabError
from reasonlab.plot.style import setting_names
from reasonlab.widgets.parts.frame import tag


def bill_html(sample: Sample, verdict: Verdict, calls: int) -> str:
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
        total = tag("b", f"{bill['total']} a month" if priced else f"{bill['total']} of model time a month")
        which = "the best setting so far" if verdict.is_provisional else "the recommended setting"
        headline = f'<p class="rl-total">{total} with {which}</p>'
    note = _remarks(projected) if priced else "These runs have no price: assume one to see a bill."
    table = _table(sample, verdict, bills, "Bill a month" if priced else "Time a month")
    scroller = f'<div class="rl-bills" tabindex="0" data-lm-suppress-shortcuts>{table}</div>'
    return headline + scroller + (tag("p", note, "rl-remarks") if note else "")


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
    # The pick comes first, so that it is in view however long the table.
    parts: dict[str, list[str]] = {"": [], "On the frontier": [], "Others": []}
    for group, (name, *figures) in zip(bills.index, bills[list(titles)].to_numpy(), strict=True):
        cells = "".join(tag("td", figure) for figure in figures)
        if group == pick:
            parts[""].append(f'<tr class="rl-pick">{tag("td", f"★ {name}")}{cells}</tr>')
        else:
            parts["On the frontier" if efficient[group] else "Others"].append(f"<tr>{tag('td', name)}{cells}</tr>")
    body = ""
    for heading, rows in parts.items():
        if heading and rows and verdict.pick:
            body += f'<tr><th colspan="{len(titles)}">{heading}</th></tr>'
        body += "".join(rows)
    head = "".join(tag("th", each) for each in titles.values())
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
