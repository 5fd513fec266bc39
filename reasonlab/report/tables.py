"""A report's tables, as text. A column with nothing in it is left out."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis import audit
from reasonlab.analysis.choice.caveats import unconfirmed_free_runs
from reasonlab.analysis.describing.effort_audit import NO_STEP
from reasonlab.analysis.money.billing import TOKENS, reasoning_in_words
from reasonlab.analysis.policies.result import Policy
from reasonlab.analysis.policies.workloads import group_name, plain_name
from reasonlab.analysis.samples.control import DIFFERS
from reasonlab.analysis.samples.unfair_zeros import CutOff
from reasonlab.display.wording import dollars, percent, plural
from reasonlab.report.facts import Facts, names
from reasonlab.report.spending import role
from reasonlab.report.traffic import Log
from reasonlab.runs.budgets import BUDGET
from reasonlab.runs.setting import UNKNOWN_MODEL, effort_names, settings_of

Table = dict[str, list[str]]  # heading -> cells

UNKNOWN = "–"
WITH_FAILURES = "Score with failures as wrong"
_PART_HEADINGS = {
    "input_usd": "Input",
    "cache_read_usd": "Cache read",
    "cache_write_usd": "Cache write",
    "reasoning_usd": "Reasoning",
    "answer_usd": "Answer",
    "unsplit_usd": "Not split",
}
_TOKEN_HEADINGS = dict(zip(TOKENS, ("Input tokens", "Output tokens", "Of which reasoning"), strict=True))


def plan_table(plan: Policy) -> Table:
    (group, *groups), *columns = zip(*plan.cells(), strict=True)
    return {f"By {group}": groups} | {heading.capitalize(): cells for heading, *cells in columns}


def bill_table(facts: Facts) -> Table:
    if (bills := facts.bills) is None:
        return {}
    sample = facts.sample
    groups = [sample.settings.index(setting) for setting in settings_of(bills)]
    free, runs = sample.count(unconfirmed_free_runs(sample))[groups], facts.summary["n"].to_numpy()[groups]
    return _without_unknown_columns(
        {
            "Setting": names(bills),
            f"{'Bill for' if facts.priced else 'Time of'} {facts.volume}": _cells(facts.total, bills["bill"]),
            "95% range": _cells(partial(_bill_range, facts), bills["low"], bills["high"]),
            "Score": _cells(percent, bills["score"]),
            WITH_FAILURES: _scores_with_failures(bills),
            "Errors": _cells(dollars, bills["errors"]),
            "Total": _cells(dollars, bills["total"]),
            "Answers unlike the log's": _cells(percent, pd.Series(_share_that_differs(facts)[groups])),
            "Note": list(map(_note, bills["unranked"], free, runs)),
        }
    )


def _bill_range(facts: Facts, low: float, high: float) -> str:
    is_known = facts.sample.is_replay and low == high > 0
    return "as logged" if is_known else f"{facts.total(low)} to {facts.total(high)}"


def roles(facts: Facts) -> list[str]:
    """For each row of `bill_table`."""
    return [] if facts.bills is None else [role(facts, setting) for setting in settings_of(facts.bills)]


def _share_that_differs(facts: Facts) -> Any:
    """Unknown where only a judge could compare most of the answers."""
    sample = facts.sample
    differs = sample.values(DIFFERS)
    is_known = 2 * sample.count(~np.isnan(differs)) > facts.summary["n"].to_numpy()
    return np.where(is_known, sample.moments(differs).mean, np.nan)


def _note(unranked: str, free: int, runs: int) -> str:
    said = [f"not ranked: {unranked}"] if unranked else []
    said += [f"{free:,} of {plural(runs, 'run')} recorded as free"] if free else []
    return "; ".join(said) or UNKNOWN


def log_table(log: Log) -> Table:
    rows, by = log.shown, log.options.by
    settings = [plain_name(each) for each in settings_of(rows.fillna({"model": UNKNOWN_MODEL}))]
    return _without_unknown_columns(
        {
            **({f"By {by}": list(map(group_name, rows[by]))} if by else {}),
            "Setting": settings,
            "Calls": _cells("{:,}".format, rows["calls"]),
            **{words: _cells("{:,.0f}".format, rows[name]) for name, words in _TOKEN_HEADINGS.items() if name in rows},
            "Cost": _cells(dollars, rows["cost_usd"]),
            **{_PART_HEADINGS[name]: _cells(dollars, rows[name]) for name in log.parts},
            "Share that is reasoning": [share or UNKNOWN for share in reasoning_in_words(rows)],
            "A month": _cells(dollars, rows["month_usd"]),
        }
    )


def control_table(rows: pd.DataFrame) -> Table:
    return _without_unknown_columns(
        {
            "Route": [route or UNKNOWN for route in rows["route"]],
            "Calls sent again": _cells("{:,}".format, rows["tasks"]),
            "Answers unlike the log's (95% range)": _cells(
                _score, rows["disagreement"], rows["disagreement_low"], rows["disagreement_high"]
            ),
            "Free text, not compared": _unless_all_zero("{:,}".format, rows["unclear"]),
            "Input tokens": _cells("× {:.2f}".format, rows["input_ratio"]),
            "Output tokens": _cells("× {:.2f}".format, rows["output_ratio"]),
            "Verdict": list(rows["verdict"]),
        }
    )


def summary_table(facts: Facts) -> Table:
    rows = facts.summary
    steps = rows.reindex(columns=["steps", "tool_calls", "tool_errors", "max_steps_rate"])
    cut_off = CutOff(facts.sample)
    suspected = pd.Series(np.where(cut_off.is_inferred, cut_off.share, np.nan))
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
            "Steps": _cells("{:.1f}".format, steps["steps"]),
            "Tool calls": _cells("{:.1f}".format, steps["tool_calls"]),
            "Tool errors": _unless_all_zero("{:.1f}".format, steps["tool_errors"]),
            "Out of steps": _unless_all_zero(percent, steps["max_steps_rate"]),
            "Seconds, median / p95": _cells(
                "{:,.1f} / {:,.1f}".format, rows["latency_median_s"], rows["latency_p95_s"]
            ),
            "Cut off": _unless_all_zero(percent, rows["truncated_rate"]),
            "Cut off, or seems so": _cells(percent, suspected),
            "No answer": _unless_all_zero(percent, rows["empty_rate"] + rows["refused_rate"]),
            "Wrong form": _unless_all_zero(percent, rows["invalid_rate"]),
            "Not run": _unless_all_zero("{:,}".format, rows["skipped"] + rows["unsupported"]),
        }
    )


def audit_table(facts: Facts) -> Table:
    if not facts.sample.has("output_tokens"):
        return {}
    steps = audit(facts.runs)
    if steps.empty:
        return {}
    lower, higher = (steps.rename(columns={end: "effort", f"{end}_budget": BUDGET}) for end in ("lower", "higher"))
    tokens = dict(zip(facts.sample.settings, facts.summary["output_tokens"], strict=True))
    before, after = (pd.Series([tokens.get(setting) for setting in settings_of(end)]) for end in (lower, higher))
    step_names = [f"{name} → {level}" for name, level in zip(names(lower), effort_names(higher), strict=True)]
    is_step = steps["verdict"] != NO_STEP  # the other rows are budgets with no neighbour, and have only a higher end
    ratio = [steps[f"token_ratio{end}"] for end in ("", "_low", "_high")]
    change = [100 * steps[f"score_change{end}"] for end in ("", "_low", "_high")]
    return _without_unknown_columns(
        {
            "Step": np.where(is_step, step_names, names(higher)).tolist(),
            "Verdict": list(steps["verdict"]),
            "Mean output tokens": np.where(
                is_step, _cells("{:,.0f} → {:,.0f}".format, before, after), _cells("{:,.0f}".format, after)
            ).tolist(),
            "Growth on a typical task (95% range)": _cells("× {:.2f} ({:.2f}–{:.2f})".format, *ratio),
            "Score, points (95% range)": _cells("{:+.0f} ({:+.0f} to {:+.0f})".format, *change),
            "Budget used": _cells(percent, steps.reindex(columns=["higher_budget_used"])["higher_budget_used"]),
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
