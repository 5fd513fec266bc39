"""A report's tables, as text. A column with nothing in it is left out."""

from typing import Any

import pandas as pd

from reasonlab.analysis import audit
from reasonlab.display.wording import dollars, percent, plural
from reasonlab.report.facts import Facts, names

Table = dict[str, list[str]]  # heading -> cells

UNKNOWN = "–"
WITH_FAILURES = "Score with failures as wrong"


def bill_table(facts: Facts) -> Table:
    if (bills := facts.bills) is None:
        return {}
    heading = f"{'Cost' if facts.priced else 'Time'} of {plural(facts.calls, 'call')}"
    return _without_unknown_columns(
        {
            "Setting": names(bills),
            heading: _cells(facts.total, bills["total"]),
            "95% range": _cells(
                lambda low, high: f"{facts.total(low)} to {facts.total(high)}", bills["low"], bills["high"]
            ),
            "Score": _cells(percent, bills["score"]),
            WITH_FAILURES: _scores_with_failures(bills),
            "Not ranked": [reason or UNKNOWN for reason in bills["unranked"]],
        }
    )


def summary_table(facts: Facts) -> Table:
    rows = facts.summary
    return _without_unknown_columns(
        {
            "Setting": names(rows),
            "Runs": _cells("{:,}".format, rows["n"]),
            "Score (95% range)": _cells(_score, rows["score"], rows["score_low"], rows["score_high"]),
            "Failed": _unless_all_zero(percent, rows["failure_rate"]),
            WITH_FAILURES: _scores_with_failures(rows),
            "Cost per call": _cells(dollars, rows["cost_usd"]),
            "Cost per right answer": _cells(dollars, rows["cost_per_correct"]),
            "Reasoning tokens": _cells("{:,.0f}".format, rows["reasoning_tokens"]),
            "Output tokens": _cells("{:,.0f}".format, rows["output_tokens"]),
            "Seconds, median / p95": _cells(
                "{:,.1f} / {:,.1f}".format, rows["latency_median_s"], rows["latency_p95_s"]
            ),
            "Cut off": _unless_all_zero(percent, rows["truncated_rate"]),
            "No answer": _unless_all_zero(percent, rows["empty_rate"] + rows["refused_rate"]),
            "Wrong form": _unless_all_zero(percent, rows["invalid_rate"]),
            "Not run": _unless_all_zero("{:,}".format, rows["skipped"] + rows["unsupported"]),
        }
    )


def audit_table(facts: Facts) -> Table:
    steps = audit(facts.runs) if facts.sample.has("output_tokens") else pd.DataFrame()
    if steps.empty:
        return {}
    lower = steps.rename(columns={"lower": "effort"})
    ratio = [steps[f"token_ratio{end}"] for end in ("", "_low", "_high")]
    change = [100 * steps[f"score_change{end}"] for end in ("", "_low", "_high")]
    return _without_unknown_columns(
        {
            "Step": [f"{name} → {level}" for name, level in zip(names(lower), steps["higher"], strict=True)],
            "Verdict": list(steps["verdict"]),
            "Output tokens (95% range)": _cells("× {:.2f} ({:.2f}–{:.2f})".format, *ratio),
            "Score, points (95% range)": _cells("{:+.0f} ({:+.0f} to {:+.0f})".format, *change),
            "Note": [note or UNKNOWN for note in steps["note"]],
        }
    )


def _scores_with_failures(rows: pd.DataFrame) -> list[str]:
    return _cells(percent, rows["score_with_failures"].where(rows["failure_rate"] > 0))


def _score(mean: float, low: float, high: float) -> str:
    return f"{percent(mean)} ({low:.0%}–{high:.0%})"


def _cells(show: Any, *columns: "pd.Series[Any]") -> list[str]:
    return [UNKNOWN if any(map(pd.isna, values)) else show(*values) for values in zip(*columns, strict=True)]


def _without_unknown_columns(table: Table) -> Table:
    return {heading: cells for heading, cells in table.items() if set(cells) != {UNKNOWN}}


def _unless_all_zero(show: Any, column: "pd.Series[Any]") -> list[str]:
    return _cells(show, column) if column.max() > 0 else [UNKNOWN] * len(column)
