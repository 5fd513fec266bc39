"""The parts of a report, and their order."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from reasonlab.analysis.policies.workloads import Amounts, Baselines
from reasonlab.analysis.samples.control import Control
from reasonlab.display.wording import points, shorten
from reasonlab.errors import InputError
from reasonlab.plot.png import Image, render_image
from reasonlab.report import tables
from reasonlab.report.caveats import caveats, unread_answers
from reasonlab.report.contents import Contents, contents_of
from reasonlab.report.facts import Facts
from reasonlab.report.limits import limit_table
from reasonlab.report.options import TITLE
from reasonlab.report.spending import bars
from reasonlab.report.traces import traces
from reasonlab.report.traffic import Log, is_traffic

DPI = 130
HEADINGS = {
    "title": "",
    "recommendation": "Recommendation",
    "money": "The money",
    "parts": "Where the bill goes",
    "control": "What the control showed",
    "limits": "What a limit on tokens would save",
    "table": "Every setting",
    "audit": "Did more effort change anything?",
    "traces": "A sample of the reasoning",
    "caveats": "Caveats",
}
_OF_A_LOG = ("title", "recommendation", "money")
_OF_A_GROUP = ("recommendation", "money", "picture", "limits", "table", "audit", "traces")

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("reasonlab.report", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.globals |= {
    each.__name__: each for each in (limit_table, bars, traces, caveats, unread_answers, points, shorten, is_traffic)
}
TEMPLATES.globals |= {"tables": tables, "headings": HEADINGS}


class Entry(NamedTuple):
    """A section, or else a plot with its options. One about a single group has that group's number."""

    heading: str
    name: str
    group: int | None = None
    plot: dict[str, Any] | None = None


@dataclass(frozen=True)
class Section:
    name: str
    html: str
    image: Image | None = None

    def __repr__(self) -> str:
        return f"<report section: {self.name}>"

    def _repr_html_(self) -> str:
        return self.html

    def _repr_png_(self) -> bytes | None:
        return self.image.png if self.image else None


def section(
    runs: pd.DataFrame,
    name: str,
    *,
    group: int | None = None,
    title: str = TITLE,
    by: str | None = None,
    error_cost: Amounts | None = None,
    calls_per_month: Amounts | None = None,
    margin: float = 0.05,
    baseline: Baselines | None = None,
    price_note: str | None = None,
) -> Section:
    """One part of a report, for display in a notebook. A report's notebook calls this when it is run again.

    Args:
        runs: A runs table.
        name: `title`, `recommendation`, `money`, `parts`, `control`, `limits`, `table`, `audit`, `traces` or
            `caveats`. A group also has a `picture`.
        group: With `by`, which group the section is about, counted from 0 in the report's order.
        title: As in `write_report`.
        by: As in `write_report`.
        error_cost: As in `write_report`.
        calls_per_month: As in `write_report`.
        margin: As in `write_report`.
        baseline: As in `write_report`.
        price_note: As in `write_report`.

    Returns:
        An object that Jupyter displays. Its `html` is the markup.

    Example:
        from reasonlab.report import section

        section(rl.example("nonobench"), "money", calls_per_month=10_000)
    """
    amounts = {"error_cost": error_cost, "calls_per_month": calls_per_month, "margin": margin}
    report = contents_of(runs, title=title, by=by, baseline=baseline, price_note=price_note, **amounts)
    groups = [] if isinstance(report, Log) else report.groups
    if group is not None and group not in range(len(groups)):
        raise InputError(f"This report has no group number {group!r}. It has {len(groups)}, counted from 0.")
    names = _OF_A_LOG if isinstance(report, Log) else tuple(HEADINGS)
    if name not in (names := names if group is None else _OF_A_GROUP):
        raise InputError(f"This report has no section {name!r}. Its sections are {', '.join(names)}.")
    if group is not None and name == "picture":
        plot, options = next(iter(_of_the_choice(groups[group]).items()), ("frontier", {}))
        image = render_image(plot, groups[group].runs, dpi=DPI, **options)
        return Section(name, image.html, image)
    if group is None and groups and name in ("money", "limits", "table", "audit", "traces"):
        return Section(name, "".join(render(report, name, each).html for each in range(len(groups))))
    return render(report, name, group)


def render(report: Contents | Log, name: str, group: int | None = None) -> Section:
    if isinstance(report, Log):
        return Section(name, TEMPLATES.get_template("log.html").render(name=name, log=report).strip())
    facts = report.whole if group is None else report.groups[group]
    page = TEMPLATES.get_template("sections.html")
    return Section(name, page.render(name=name, report=report, facts=facts, control_of=_control).strip())


def outline(report: Contents | Log) -> list[Entry]:
    """Parts with nothing to show are left out."""
    if isinstance(report, Log):
        entries = [Entry("", "title"), Entry("The bill", "recommendation"), Entry(HEADINGS["parts"], "money")]
        return [*entries, Entry("", "bill", plot={"by": report.options.by})] if report.priced else entries

    def sections(*names: str) -> list[Entry]:
        return [Entry(HEADINGS[name], name) for name in names]

    whole = report.whole
    entries = sections("title", "recommendation")
    parts = sections("parts") if bars(report.workloads) else []
    control = sections("control") if whole.sample.is_replay else []
    if not report.groups:
        plots = [Entry("", name, plot=options) for name, options in plots_of(whole).items()]
        if plots:
            plots[0] = plots[0]._replace(heading="The picture")
        limits, sample = ["limits"] * bool(limit_table(whole)), ["traces"] * (not is_traffic(report.runs))
        rest = sections(*limits, "table", "audit", *sample, "caveats")
        return [*entries, *parts, *sections("money"), *control, *plots, *rest]
    entries += [*parts, *control]
    for number, facts in enumerate(report.groups):
        entries += [Entry("", "recommendation", number), Entry("", "money", number)]
        entries += [Entry("", name, number, options) for name, options in _of_the_choice(facts).items()][:1]
        has = {"limits": limit_table(facts), "table": True, "audit": tables.audit_table(facts)}
        has["traces"] = not is_traffic(report.runs) and traces(facts)
        entries += [Entry("", name, number) for name, content in has.items() if content]
    return [*entries, *sections("caveats")]


def plots_of(facts: Facts) -> dict[str, dict[str, Any]]:
    """The plots that these runs can fill, with their options."""
    has = facts.sample.has
    wanted = {
        "tradeoff": _has_cost_and_depth(facts),
        "tokens": has("output_tokens"),
        "latency": has("latency_s"),
        "tasks": facts.scored and facts.counted["task"].nunique() > 1,
    }
    return _of_the_choice(facts) | {name: {} for name, can in wanted.items() if can}


def _of_the_choice(facts: Facts) -> dict[str, dict[str, Any]]:
    if facts.verdict.found is None:
        return {}
    if not facts.has_ranges:
        return {"frontier": {"margin": facts.margin}}
    if facts.error_cost is None:
        return {"break_even": {}, "frontier": {"margin": facts.margin}}
    return {name: {"error_cost": facts.error_cost} for name in ("break_even", "frontier")}


def _control(report: Contents) -> Control:
    return Control(pd.concat([report.whole.sample.all_rows, report.whole.sample.controls]))


def _has_cost_and_depth(facts: Facts) -> bool:
    """Whether any one setting has both. It is not enough that one model has costs and another has tokens."""
    sample = facts.sample
    if not sample.has("output_tokens") or not (facts.priced or sample.has("latency_s")):
        return False
    cost, depth = sample.moments(sample.cost_measure), sample.moments(sample.depth_measure)
    return not np.isnan(cost.mean + depth.mean).all()
