"""What a report says, worked out from the runs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from reasonlab.analysis import Recommendation, Setting, audit, project, recommend, summarize
from reasonlab.analysis.choice import check_share
from reasonlab.analysis.sample import Sample
from reasonlab.analysis.setting import SettingLike, settings_of
from reasonlab.analysis.wording import amount, dollars, plural
from reasonlab.runs.errors import InputError
from reasonlab.runs.table import COLUMNS, typed

Table = dict[str, list[str]]  # heading -> cells

UNKNOWN = "–"
SAMPLE_CALLS = 1000
TRACES_SHOWN, TRACE_CHARACTERS = 4, 1200
_PRICE_SOURCES = {
    "reported": "reported by the provider with each reply",
    "listed": "worked out from list prices",
    "assumed": "worked out from prices assumed by the report's author, not billed",
}


@dataclass
class Facts:
    runs: pd.DataFrame
    calls_per_month: float | None = None
    margin: float = 0.05
    baseline: SettingLike | None = None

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
    def advice(self) -> Recommendation | str:
        """The recommendation, or why there is none."""
        if not self.scored:
            return "The answers were not graded, so this report compares cost and depth but not quality."
        try:
            return recommend(self.runs, margin=self.margin, baseline=self.baseline)
        except InputError as error:
            return str(error)

    @property
    def pick(self) -> Setting | None:
        return None if isinstance(self.advice, str) else self.advice.setting

    @property
    def calls(self) -> float:
        return SAMPLE_CALLS if self.calls_per_month is None else self.calls_per_month

    def scope(self) -> str:
        started = self.every["started_at"].dropna()
        days = dict.fromkeys(f"{each:%Y-%m-%d}" for each in (started.min(), started.max())) if len(started) else ()
        size = f"{plural(len(self.counted), 'run')} of {plural(self.counted['task'].nunique(), 'task')}"
        return f"{size} at {plural(int((self.summary['n'] > 0).sum()), 'setting')}" + (
            f", measured {' to '.join(days)}." if days else "."
        )

    @cached_property
    def bills(self) -> pd.DataFrame | None:
        if not (self.priced or self.sample.has("latency_s")):
            return None
        bills = project(self.runs, self.calls).merge(self.summary[["model", "effort", "variant", "score", "unranked"]])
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
        if not isinstance(self.advice, str):
            pick, baseline = self.advice.setting, self.advice.baseline
            against = "" if pick == baseline else f", against {self._total(totals[baseline])} with {baseline}"
            said.append(f"{volume} would {verb} about {self._total(totals[pick])} with {pick}{against}.")
        elif known := [(setting, total) for setting, total in totals.items() if not math.isnan(total)]:
            ends = (f"{self._total(total)} with {setting}" for setting, total in dict((known[0], known[-1])).items())
            said.append(f"{volume} would {verb} {'from ' if len(known) > 1 else 'about '}{' to '.join(ends)}.")
        if self.counted["cost_source"].eq("assumed").any():
            said.append("These amounts rest on assumed prices.")
        return said

    def bill_table(self) -> Table:
        if (bills := self.bills) is None:
            return {}
        heading = f"{'Cost' if self.priced else 'Time'} of {plural(self.calls, 'call')}"
        return _without_unknown_columns(
            {
                "Setting": _names(bills),
                heading: _cells(self._total, bills["total"]),
                "95% range": _cells(
                    lambda low, high: f"{self._total(low)} to {self._total(high)}", bills["low"], bills["high"]
                ),
                "Score": _cells("{:.0%}".format, bills["score"]),
                "Not ranked": [reason or UNKNOWN for reason in bills["unranked"]],
            }
        )

    def summary_table(self) -> Table:
        rows = self.summary
        score = "{:.0%} ({:.0%}–{:.0%})".format
        return _without_unknown_columns(
            {
                "Setting": _names(rows),
                "Runs": _cells("{:,}".format, rows["n"]),
                "Score (95% range)": _cells(score, rows["score"], rows["score_low"], rows["score_high"]),
                "Cost per call": _cells(dollars, rows["cost_usd"]),
                "Cost per right answer": _cells(dollars, rows["cost_per_correct"]),
                "Reasoning tokens": _cells("{:,.0f}".format, rows["reasoning_tokens"]),
                "Output tokens": _cells("{:,.0f}".format, rows["output_tokens"]),
                "Seconds, median / p95": _cells(
                    "{:,.1f} / {:,.1f}".format, rows["latency_median_s"], rows["latency_p95_s"]
                ),
                "Cut off": _cells(
                    "{:.0%}".format, rows["truncated_rate"].where(rows["truncated_rate"].max() > 0 * rows["n"])
                ),
                "No answer": _cells(
                    "{:.0%}".format, (blank := rows["empty_rate"] + rows["refused_rate"]).where(blank.max() > 0 * blank)
                ),
                "Not counted": _cells(
                    "{:,.0f}".format, (lost := rows["errors"] + rows["skipped"] + rows["unsupported"]).where(lost > 0)
                ),
            }
        )

    def audit_table(self) -> Table:
        steps = audit(self.runs) if self.sample.has("output_tokens") else pd.DataFrame()
        if steps.empty:
            return {}
        ratio = [steps[f"token_ratio{end}"] for end in ("", "_low", "_high")]
        change = [100 * steps[f"score_change{end}"] for end in ("", "_low", "_high")]
        return _without_unknown_columns(
            {
                "Step": [
                    f"{Setting(step.model, step.lower, step.variant)} → {step.higher}"  # type: ignore[arg-type]
                    for step in steps.itertuples()
                ],
                "Verdict": list(steps["verdict"]),
                "Output tokens (95% range)": _cells("× {:.2f} ({:.2f}–{:.2f})".format, *ratio),
                "Score, points (95% range)": _cells("{:+.0f} ({:+.0f} to {:+.0f})".format, *change),
                "Note": [note or UNKNOWN for note in steps["note"]],
            }
        )

    def traces(self) -> tuple[str, list[dict[str, str]]] | None:
        """One task at several settings: the one on which the levels of a model differ most."""
        rows = self.counted[(self.counted["answer"] != "") | (self.counted["reasoning"] != "")]
        if rows.empty:
            return None
        levels = rows.groupby("model")["effort"].nunique()
        model = self.pick.model if self.pick and levels.get(self.pick.model, 0) > 1 else levels.idxmax()
        rows = rows[rows["model"] == model] if levels.max() > 1 else rows
        spread = rows.groupby("task")["score" if self.scored else "output_tokens"].std().astype(float).fillna(0)
        shown = rows[rows["task"] == spread.idxmax()].drop_duplicates(["model", "effort", "variant"])
        shown = shown.sort_values(["model", "variant", "effort"])
        shown = pd.concat([shown.iloc[:-1].head(TRACES_SHOWN - 1), shown.tail(1)])
        prompt = shown["prompt"].fillna(shown["task"]).iloc[0]
        return _clipped(prompt), [
            _trace(name, row) for name, row in zip(_names(shown), shown.to_dict("records"), strict=True)
        ]

    def caveats(self) -> list[str]:
        tasks, runs = self.counted["task"].nunique(), len(self.counted)
        said = [
            "There is one prompt, so the ranges come from its repeats and say nothing of other prompts."
            if tasks == 1
            else f"The sample is {plural(tasks, 'task')}. The ranges allow for that, but hold only for similar work."
        ]
        statuses = self.every["status"].value_counts()
        lost = {"error": "failed", "skipped": "skipped", "unsupported": "at a level that the model lacks"}
        poor = {"truncated": "cut off by the token limit", "empty": "with no answer", "refused": "refused"}
        for kinds, treatment in ((lost, "Left out of every mean"), (poor, "Counted in cost and score")):
            if found := [
                f"{plural(statuses[status], 'call')} {words}" for status, words in kinds.items() if status in statuses
            ]:
                said.append(f"{treatment}: {', '.join(found)}.")
        if "error" in statuses and len(reasons := self.every.loc[self.every["status"] == "error", "error"].dropna()):
            said.append(f"The commonest failure: {reasons.mode().iloc[0]}")
        if estimated := self.counted["tokens_source"].eq("estimated").sum():
            said.append(f"In {estimated:,} of {runs:,} runs, reasoning tokens are estimated from the text's length.")
        said += self._price_caveats()
        if self.counted["provider"].eq("local").any():
            said.append("Times of local models are those of the machine that ran them.")
        if not isinstance(self.advice, str) and self.advice.unranked:
            said.append(
                "Not ranked: " + "; ".join(f"{each} ({why})" for each, why in self.advice.unranked.items()) + "."
            )
        return said

    def _price_caveats(self) -> list[str]:
        costs = self.counted[self.counted["cost_usd"].notna()]
        if costs.empty:
            return ["No run has a price. Unknown cost is not the same as free."]
        sources = (
            costs["cost_source"]
            .map(_PRICE_SOURCES)
            .fillna("taken from the table, which does not say how")
            .value_counts()
        )
        said = [f"The cost of {plural(count, 'run')} was {source}." for source, count in sources.items()]
        if unknown := len(self.counted) - len(costs):
            said.append(f"The cost of {plural(unknown, 'run')} is unknown, and is not treated as free.")
        if free := ((costs["cost_usd"] == 0) & (costs["output_tokens"].fillna(0) > 0)).sum():
            said.append(f"Recorded as free: {plural(free, 'run')}.")
        extras = {"failed attempts": self.every["retry_cost_usd"].sum(), "grading": self.every["judge_cost_usd"].sum()}
        apart = "".join(f", plus {dollars(cost)} for {what}" for what, cost in extras.items() if cost)
        return [
            *said,
            f"At those prices the measurements themselves came to {dollars(self.every['cost_usd'].sum())}{apart}.",
        ]

    def _total(self, value: float) -> str:
        return amount(value, "cost_usd" if self.priced else "latency_s")


def _with_all_columns(rows: pd.DataFrame) -> pd.DataFrame:
    return typed(rows.reindex(columns=list(COLUMNS)))


def _names(table: pd.DataFrame) -> list[str]:
    """The variant is named only where there are several to tell apart."""
    several = table["variant"].nunique() > 1
    return [str(setting if several else setting._replace(variant="")) for setting in settings_of(table)]


def _cells(show: Any, *columns: "pd.Series[Any]") -> list[str]:
    return [UNKNOWN if any(map(pd.isna, values)) else show(*values) for values in zip(*columns, strict=True)]


def _without_unknown_columns(table: Table) -> Table:
    return {heading: cells for heading, cells in table.items() if set(cells) != {UNKNOWN}}


def _trace(name: str, row: dict[Any, Any]) -> dict[str, str]:
    details = [
        "" if pd.isna(row["score"]) else {0: "wrong", 1: "right"}.get(row["score"], f"score {row['score']:.2f}"),
        "" if pd.isna(row["output_tokens"]) else amount(row["output_tokens"], "output_tokens"),
        row["status"] if row["status"] in ("truncated", "empty", "refused") else "",
    ]
    kind = "" if pd.isna(row["reasoning_kind"]) else row["reasoning_kind"]
    return {
        "name": name,
        "details": ", ".join(filter(None, details)),
        "heading": {"summary": "Summary of the reasoning", "hidden": "The reasoning was billed but not shown"}.get(
            kind, "Reasoning" if row["reasoning"] else "No reasoning"
        ),
        "reasoning": _clipped(row["reasoning"]),
        "answer": _clipped(row["answer"]),
    }


def _clipped(text: str) -> str:
    half, left_out = TRACE_CHARACTERS // 2, len(text) - TRACE_CHARACTERS
    return text if left_out < 100 else f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[-half:]}"
