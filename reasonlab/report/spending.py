"""Where the bill would go in production, at the report's volumes."""

from typing import NamedTuple

import numpy as np

from reasonlab.analysis.money.billing import PARTS, parts_of_calls
from reasonlab.display.wording import dollars, percent
from reasonlab.plot.bill_chart import FACES
from reasonlab.report.facts import Facts
from reasonlab.runs.setting import Setting, settings_of

FEW_SETTINGS = 6


class Part(NamedTuple):
    name: str
    color: str
    share: float
    words: str


class Bar(NamedTuple):
    """`length` is its share of the longest."""

    name: str
    remark: str
    bill: str
    length: float
    parts: list[Part]


def bars(workloads: list[Facts]) -> list[Bar]:
    """Empty if no part of any bill is known."""
    found = [(facts, *each) for facts in workloads for each in _shares(facts)]
    if not any(shares[:-1].any() for *_, shares in found):
        return []
    longest = max(bill for _, _, bill, _ in found)
    return [
        Bar(
            f"{facts.name}: {setting}" if facts.name else str(setting),
            role(facts, setting),
            dollars(bill),
            bill / longest,
            [
                Part(name, FACES[name][0], share, f"{name} {dollars(round(share * bill, 12))} ({percent(share)})")
                for name, share in zip(FACES, shares, strict=True)
                if share > 1e-9
            ],
        )
        for facts, setting, bill, shares in found
    ]


def role(facts: Facts, setting: Setting) -> str:
    pick = "recommended" if facts.planned else facts.verdict.title
    today = "today" if facts.baseline is None else "baseline"
    return ", ".join(name for name, its in ((pick, facts.pick), (today, facts.today)) if its == setting)


def _shares(facts: Facts) -> list[tuple[Setting, float, np.ndarray]]:
    """The bill of each setting worth showing, and the share of it that is each of `FACES`."""
    if facts.bills is None or not facts.priced:
        return []
    sample, cost = facts.sample, facts.sample.values("cost_usd")
    known = parts_of_calls(sample.rows).fillna(0)
    usd = known[PARTS].assign(output=known["output_usd"] - known["reasoning_usd"] - known["answer_usd"]).clip(lower=0)
    usd["rest"] = np.maximum(cost - usd.sum(axis="columns"), 0)
    means = np.column_stack([sample.moments(np.where(np.isnan(cost), np.nan, usd[name])).mean for name in usd])
    own = dict(zip(sample.settings, means, strict=True))
    wanted = _worth_showing(facts)
    return [
        (setting, bill, own[setting] / own[setting].sum())
        for setting, bill in zip(settings_of(facts.bills), facts.bills["bill"], strict=True)
        if setting in wanted and bill > 0 and own[setting].sum() > 0
    ]


def _worth_showing(facts: Facts) -> list[Setting | None]:
    settings = facts.sample.settings
    if facts.name and facts.pick:
        return [facts.pick, facts.today]
    if facts.has_ranges and len(settings) > FEW_SETTINGS:
        return [facts.pick, facts.today, *(settings[each.group] for each in facts.decider.ranges)]
    dearest = np.argsort(-np.nan_to_num(facts.summary["cost_usd"].to_numpy()), kind="stable")[:FEW_SETTINGS]
    return [facts.pick, facts.today, *(settings[group] for group in dearest)]
