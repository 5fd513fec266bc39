"""What a report says of production traffic, and what it keeps to itself."""

import numpy as np
import pandas as pd

from reasonlab.analysis.money.billing import PARTS, bill_of, total_in_words
from reasonlab.analysis.policies.workloads import volumes_of
from reasonlab.analysis.samples.control import DIFFERS, differences
from reasonlab.display.wording import dollars, plural
from reasonlab.replaying.volume import month_over_span
from reasonlab.report.options import Options
from reasonlab.runs.replays import LEFT_OUT_ROUTES, LOGGED, has_role, is_replay
from reasonlab.runs.setting import with_settings_apart
from reasonlab.runs.table import TERMS, TEXT, TYPES, misfits, numbers, plain_rows, typed_column

MOST_ROWS = 40
_UNPRICED = [
    "No price is known for these calls, so the table counts their tokens.",
    "To see dollars, give each model a price with reprice, or with --price on the command line.",
]
# Of the columns of text, these hold nothing that a customer or a model wrote.
_PLAIN = (
    *("run_id", "task", "variant", "model", "provider", "server", "served_model", "api", "status", "reasoning_kind"),
    *("tokens_source", "cost_source", "grader", "settled_by", "agreement_role", "reviewed_by", "replay_role", *TERMS),
    LEFT_OUT_ROUTES,
)


def is_traffic(runs: pd.DataFrame) -> bool:
    return is_replay(runs) or bool(has_role(runs, LOGGED).any())


def is_log(runs: pd.DataFrame) -> bool:
    return len(runs) > 0 and bool(has_role(runs, LOGGED).all()) and bool(np.isnan(numbers(runs, "score")).all())


def without_text(runs: pd.DataFrame, keep: str | None) -> pd.DataFrame:
    """A report is passed around, and logged requests are customers' data. It keeps only which answers are alike."""
    runs = runs.reset_index(drop=True)
    if is_replay(runs) and DIFFERS not in runs:
        runs = runs.assign(**{DIFFERS: differences(runs)})
    # A misfit has one of our names but holds the user's own data, such as the text of tool calls in `tool_calls`.
    ours = TYPES.keys() - misfits(runs)
    own = [name for name in ours if TYPES[name] is not TEXT or name in _PLAIN]
    kept = with_settings_apart(runs.assign(prompt=None)) if "variant" in runs else runs
    kept = kept[[name for name in runs if name in (*own, "route", DIFFERS, keep)]]
    if is_log(runs):
        return kept
    return kept.assign(**{name: _numbered(runs[name]) for name in ("answer", "final_answer") if name in runs})


def _numbered(texts: "pd.Series[str]") -> "pd.Series[str]":
    labels = pd.Series([f"withheld {number}" for number in pd.factorize(texts)[0]], dtype=TEXT)
    return labels.where(texts.fillna("").ne("").astype(bool), texts.astype(TEXT))


class Log:
    """Logged calls with no scores: there is a bill, in tokens if they have no prices, and nothing to choose between."""

    def __init__(self, runs: pd.DataFrame, options: Options) -> None:
        if "started_at" in runs:  # `pd.read_csv` leaves times as text
            runs = runs.assign(started_at=typed_column("started_at", runs["started_at"]))
        self.runs, self.options = runs, options
        bill = bill_of(runs, options.by, needs_prices=options.error_cost is not None)
        self.priced = bool(bill.table["cost_usd"].notna().any())
        self.table = bill.table.assign(month_usd=self._a_month(bill.table))
        if not self.priced:
            self.table = self.table.assign(**bill.tokens)
        size = "cost_usd" if self.priced else "output_tokens"
        self.shown = self.table.sort_values(size, ascending=False, kind="stable").head(MOST_ROWS)
        self.parts = [name for name in (*PARTS, "unsplit_usd") if (self.table[name] > 0).any()]

    def scope(self) -> str:
        times = self.runs["started_at"].dropna() if "started_at" in self.runs else pd.Series()
        days = dict.fromkeys(f"{each:%Y-%m-%d}" for each in (times.min(), times.max())) if len(times) else ()
        return f"{plural(len(self.runs), 'logged call')}{', made ' if days else ''}{' to '.join(days)}."

    def findings(self) -> list[str]:
        total, *rest = total_in_words(self.table) if self.priced else _UNPRICED
        if self.table["month_usd"].notna().any():
            volume = "the log's own rate" if self.options.calls_per_month is None else "the volume given"
            rest.insert(0, f"At {volume}, that is about {dollars(self.table['month_usd'].sum())} a month.")
        if len(self.table) > MOST_ROWS:
            rest.append(f"The table leaves out {plural(len(self.table) - MOST_ROWS, 'smaller bill')}.")
        advice = "A log has no scores, so no setting is recommended. A replay of it shows what other settings would do."
        return [total, *rest, advice]

    def _a_month(self, table: pd.DataFrame) -> "pd.Series[float]":
        by, calls = self.options.by, self.options.calls_per_month
        if calls is None:
            return table["cost_usd"] * month_over_span(self.runs)
        groups = [row[0] for row in plain_rows(table[[by]])] if by else [None] * len(table)
        logged = dict.fromkeys(groups, 0.0)
        for group, count in zip(groups, table["calls"], strict=True):
            logged[group] += count
        volumes = volumes_of(calls, str(by), logged, sizes_are_calls=False)
        return table["cost_usd"] * np.array([volumes[group] / logged[group] for group in groups])
