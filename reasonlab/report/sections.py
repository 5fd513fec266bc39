"""The parts of a report, and their order."""

from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from reasonlab.display.wording import points
from reasonlab.errors import InputError
from reasonlab.report.caveats import caveats
from reasonlab.report.facts import Facts
from reasonlab.report.limits import limit_table, most_loss
from reasonlab.report.tables import audit_table, bill_table, summary_table
from reasonlab.report.traces import traces
from reasonlab.runs.setting import SettingLike

TITLE = "What reasoning effort buys, and what it costs"

# Under each heading, a section by its name, or "plot".
OUTLINE = {
    "": "title",
    "Recommendation": "recommendation",
    "The money": "money",
    "The picture": "plots",
    "What a limit on tokens would save": "limits",
    "Every setting": "table",
    "Did more effort change anything?": "audit",
    "A sample of the reasoning": "traces",
    "Caveats": "caveats",
}

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("reasonlab.report", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.globals |= {
    each.__name__: each
    for each in (bill_table, limit_table, most_loss, summary_table, audit_table, traces, caveats, points)
}


@dataclass(frozen=True)
class Section:
    name: str
    html: str

    def __repr__(self) -> str:
        return f"<report section: {self.name}>"

    def _repr_html_(self) -> str:
        return self.html


def section(
    runs: pd.DataFrame,
    name: str,
    *,
    title: str = TITLE,
    calls_per_month: float | None = None,
    margin: float = 0.05,
    baseline: SettingLike | None = None,
    price_note: str | None = None,
) -> Section:
    """One part of a report, for display in a notebook. A report's notebook calls this when it is run again.

    Args:
        runs: A runs table.
        name: `title`, `recommendation`, `money`, `limits`, `table`, `audit`, `traces` or `caveats`.
        title: As in `write_report`.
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
    names = [each for each in OUTLINE.values() if each != "plots"]
    if name not in names:
        raise InputError(f"A report has no section {name!r}. Its sections are {', '.join(names)}.")
    return render(Facts(runs, calls_per_month, margin, baseline, price_note), name, title)


def render(facts: Facts, name: str, title: str) -> Section:
    return Section(name, TEMPLATES.get_template("sections.html").render(name=name, facts=facts, title=title).strip())


def plots_of(facts: Facts) -> dict[str, dict[str, Any]]:
    """The plots that these runs can fill, with their options."""
    has = facts.sample.has
    wanted = {
        "frontier": facts.verdict.found is not None,
        "tradeoff": _has_cost_and_depth(facts),
        "tokens": has("output_tokens"),
        "latency": has("latency_s"),
        "tasks": facts.scored and facts.counted["task"].nunique() > 1,
    }
    return {name: {"margin": facts.margin} if name == "frontier" else {} for name, can in wanted.items() if can}


def _has_cost_and_depth(facts: Facts) -> bool:
    """Whether any one setting has both. It is not enough that one model has costs and another has tokens."""
    sample = facts.sample
    if not sample.has("output_tokens") or not (facts.priced or sample.has("latency_s")):
        return False
    cost, depth = sample.moments(sample.cost_measure), sample.moments(sample.depth_measure)
    return not np.isnan(cost.mean + depth.mean).all()
