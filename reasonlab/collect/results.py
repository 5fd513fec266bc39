"""What calls leave the user with: the runs table, and what they must be told of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import pandas as pd

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options
from reasonlab.collect.outcome import Stop
from reasonlab.collect.progress import Result
from reasonlab.display.wording import plural
from reasonlab.errors import notify
from reasonlab.runs.served import other_model_warnings
from reasonlab.runs.setting import effort_names
from reasonlab.runs.table import COLUMNS, REPLIED, TYPES, in_order, read_transcript, typed_column
from reasonlab.runs.transcript import with_plain_runs_counted

_OUTCOMES = {
    "error": "failed",
    "skipped": "were skipped",
    "unsupported": "asked for a level or budget that the model lacks",
    "truncated": "were truncated",
    "empty": "gave no answer",
    "refused": "were refused",
    "invalid": "gave an answer in the wrong form",
    "max_steps": "ran out of steps",
    "ok": "need a look",
}
_HOW_TO_RESUME = "To resume, run it again unchanged. The finished calls were kept, and are not paid for again."
_CANNOT_RESUME = "With no store and no journal, running it again makes every call again. Pass store= to keep them."
REASONS_SHOWN = 3
LONGEST_TOOL_ERROR = 200  # characters
FLAT_RATIO, FLAT_RUNS = 1.1, 3
# With no reasoning text to show, fewer tokens than these prove nothing: an empty thought's markers are counted, and
# an estimate includes a provider's own framing, such as the tool call behind a schema.
FEWEST_COUNTED, FEWEST_ESTIMATED = 8, 100


def to_table(calls: Sequence[Call]) -> pd.DataFrame:
    """Built by columns, so that a large sweep is never held as a dict for each row."""
    cells: dict[str, list[Any]] = {name: [None] * len(calls) for name in COLUMNS}
    for position, call in enumerate(calls):
        for name, value in call.row().items():
            if name not in cells:
                cells[name] = [None] * len(calls)
            cells[name][position] = value
    ours = [name for name in in_order(cells) if name in TYPES]
    columns = {name: typed_column(name, pd.Series(cells.pop(name), dtype=object)) for name in ours}
    columns |= {name: _own_column(values) for name, values in cells.items()}
    return with_plain_runs_counted(pd.DataFrame(columns, copy=False))


@contextmanager
def rows_kept(calls: Callable[[], Sequence[Call]]) -> Iterator[None]:
    """Whatever is raised in here carries the runs made so far, as its `runs`."""
    try:
        yield
    except BaseException as error:
        made = [call for call in calls() if call.outcome]
        error.runs = to_table(made)  # type: ignore[attr-defined]
        if any(call.outcome and call.outcome.attempts for call in made):
            error.add_note("The runs made so far are in this exception's `runs`: in a notebook, `sys.last_value.runs`.")
        raise


def announce(runs: pd.DataFrame, result: Result) -> None:
    doubts = (*other_model_warnings(runs), *_doubts(runs), *_reasoning_while_off(runs))
    for notice in (*trouble(runs, result), *_tool_errors(runs), *doubts):
        notify(notice, may_raise=False)


def announce_reuse(calls: Sequence[Call], options: Options, noun: str = "run") -> None:
    """So that last month's results do not pass for today's."""
    reused = [call.outcome for call in calls if call.from_store and call.outcome]
    if not reused:
        return
    days = sorted({datetime.fromisoformat(each.started_at).date() for each in reused if each.started_at})
    said = f"{len(reused):,} of {plural(len(calls), noun)} came from "
    said += "the journal of the same work, which had not finished." if options["store"] is None else "the store."
    if days:
        when = f"on {days[0]}" if len(days) == 1 else f"between {days[0]} and {days[-1]}"
        said += f" {'It was' if len(reused) == 1 else 'They were'} made {when}, and not paid for again."
    notify(said, may_raise=False)


def trouble(runs: pd.DataFrame, result: Result) -> Iterator[str]:
    if result.stop is Stop.CAP and result.counted_more:
        yield (
            f"The cap counted {result.spent} in all, which is more than the rows show: a call with no usage "
            "counts at the most that it could have cost, and a reply's own charge counts where it is above your price."
        )
    troubled = runs.loc[runs["error"].notna(), ["status", "error"]]
    lines = [result.message] if result.message and not troubled["error"].eq(result.message).any() else []
    for status, happened in _OUTCOMES.items():
        reasons = troubled.loc[troubled["status"] == status, "error"].value_counts()
        if len(reasons):
            lines.append(f"{reasons.sum()} of {len(runs)} calls {happened}:")
            lines += [f"  {count} × {reason}" for reason, count in reasons.head(REASONS_SHOWN).items()]
            lines += ["  The error column has the rest."] if len(reasons) > REASONS_SHOWN else []
    if result.stop is Stop.INTERRUPTED:
        lines.append(_HOW_TO_RESUME if result.is_kept else _CANNOT_RESUME)
    if lines:
        yield "\n".join(lines)


def _tool_errors(runs: pd.DataFrame) -> Iterator[str]:
    """The model reads such an error and answers anyway, so no status shows it."""
    if "tool_errors" not in runs:
        return
    transcripts = runs.loc[runs["tool_errors"].fillna(0) > 0, "transcript"]
    calls = [call for text in transcripts for step in read_transcript(text) or () for call in step["tool_calls"]]
    errors = Counter(call["result"][:LONGEST_TOOL_ERROR] for call in calls if call["is_error"])
    if errors:
        lines = [f"{len(transcripts)} of {plural(len(runs), 'run')} had a tool error. A rerun calls the tools again."]
        yield "\n".join(lines + [f"  {count} × {error}" for error, count in errors.most_common(REASONS_SHOWN)])


def _doubts(runs: pd.DataFrame) -> Iterator[str]:
    ok = (runs["status"] == "ok") & runs["output_tokens"].notna()
    for model in runs.loc[ok & (runs["reasoning_kind"] == "full") & runs["reasoning_tokens"].isna(), "model"].unique():
        yield f"{model} reported too few output tokens to cover its reasoning text, so the split is unknown."
    levelled = runs[["model", "variant", "task", "repeat", "output_tokens"]].assign(effort=effort_names(runs))
    levelled = levelled[ok & ~levelled["effort"].isin(["off", "auto"])]
    for model, own in levelled.groupby("model"):
        if own["effort"].nunique() > 1 and _is_flat(own):
            yield (
                f"{model!s} generated about as many tokens at every level, so effort may have no effect. "
                "See audit(runs)."
            )


def _reasoning_while_off(runs: pd.DataFrame) -> Iterator[str]:
    off = runs[(runs["effort"] == "off") & runs["status"].isin(REPLIED)]
    tokens = off["reasoning_tokens"].fillna(0)
    is_estimated = off["tokens_source"].isin(["estimated"])
    fewest = is_estimated.map({True: FEWEST_ESTIMATED, False: FEWEST_COUNTED})
    reasoned = off["reasoning_kind"].isin(["full", "summary"]) | (tokens >= fewest)
    for model, own in reasoned.groupby(off["model"]):
        if own.any():
            yield (
                f"{model!s} still reasoned at 'off', in {own.sum()} of {plural(len(own), 'run')}. "
                "It may be unable to stop, or its server may ignore the request; see effort_sent."
            )


def _is_flat(runs: pd.DataFrame) -> bool:
    """HTTP 200 does not show that an effort was applied."""
    depths = runs.astype({"effort": str, "output_tokens": float}).pivot(
        index=["variant", "task", "repeat"], columns="effort", values="output_tokens"
    )
    totals = depths.dropna().sum()
    return bool(len(depths.dropna()) >= FLAT_RUNS and totals.max() <= FLAT_RATIO * totals.min())


def _own_column(values: list[Any]) -> "pd.Series[Any]":
    try:
        return pd.Series(values)
    except Exception:  # no value in a user's column is worth the rows that were paid for
        return pd.Series(values, dtype=object)
