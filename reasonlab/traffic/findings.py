"""What reading a log found, in words."""

from collections import defaultdict

import pandas as pd

from reasonlab.display.wording import listing, plural, shorten
from reasonlab.runs.replays import are_cache_hits
from reasonlab.runs.table import REPLIED
from reasonlab.traffic.log import Log
from reasonlab.traffic.table import NO_ROUTE

_MOST_NAMED = 8


def findings(table: pd.DataFrame, log: Log) -> str:
    lines = [_calls(table), _routes(table), _replayable(table), *_unknowns(table), *_left_out(log)]
    return "\n".join(filter(None, lines))


def damage(log: Log) -> str:
    by_file = defaultdict(list)
    for file, line in log.damaged:
        by_file[log.files[file]].append(line)
    places = [
        f"{'line' if len(lines) == 1 else 'lines'} {listing(lines, _MOST_NAMED)} of {name}"
        for name, lines in by_file.items()
    ]
    return f"Skipped {plural(len(log.damaged), 'damaged line')}: {listing(places, _MOST_NAMED)}." if places else ""


def _calls(table: pd.DataFrame) -> str:
    text = f"Read {plural(len(table), 'call')}"
    if (times := table["started_at"].dropna()).empty:
        text += ", with no dates"
    else:
        start, end = f"{times.min():%Y-%m-%d}", f"{times.max():%Y-%m-%d}"
        text += f" on {start}" if start == end else f" from {start} to {end}"
    counts = table["status"].value_counts()
    remarks = [
        f"{counts[name]:,} {words}"
        for name, words in (("error", "failed"), ("skipped", "with no reply"))
        if name in counts
    ]
    return f"{text} ({', '.join(remarks)})." if remarks else f"{text}."


def _routes(table: pd.DataFrame) -> str:
    counts = table["route"].value_counts()
    if list(counts.index) == [NO_ROUTE]:
        return "The log names no routes. Say where they are with route= or --route, such as 'metadata.feature'."
    routes = [f"{shorten(str(route))} ({count:,})" for route, count in counts.items()]
    return f"{plural(len(routes), 'route')}: {listing(routes, _MOST_NAMED)}."


def _replayable(table: pd.DataFrame) -> str:
    """A replay needs the whole request, and a model's reply to compare with."""
    no_baseline = pd.Series(pd.NA, table.index, dtype="string")
    no_baseline[are_cache_hits(table)] = "answered from a cache"
    no_baseline[~table["status"].isin(REPLIED)] = "no reply"
    gaps = table["unreplayable"].fillna(no_baseline).value_counts()
    if gaps.empty:
        return "All can be replayed." if len(table) > 1 else "It can be replayed."
    reasons = "; ".join(f"{reason} ({count:,})" for reason, count in gaps.items())
    if gaps.sum() == len(table):
        return f"None can be replayed: {reasons}."
    return f"{len(table) - gaps.sum():,} can be replayed. The other {gaps.sum():,} cannot: {reasons}."


def _unknowns(table: pd.DataFrame) -> list[str]:
    lines = []
    if count := table["effort"].isna().sum():
        lines.append(
            f"The effort of {plural(count, 'call')} is unknown, as it was not logged. "
            "State it with effort=, or with --logged-effort in `reasonlab replay`."
        )
    replied = table["status"].isin(REPLIED)
    has_usage = table["input_tokens"].notna() & table["output_tokens"].notna()
    if count := (replied & ~has_usage & table["cost_usd"].isna()).sum():
        lines.append(f"The cost of {plural(count, 'call')} is unknown, as the log has no token counts for it.")
    if count := (has_usage & table["reasoning_tokens"].isna()).sum():
        lines.append(f"The reasoning tokens of {plural(count, 'call')} were not logged.")
    if models := sorted(table.loc[has_usage & table["cost_usd"].isna(), "model"].unique()):
        lines.append(f"No price is known for {listing(models)}. Give one with reprice.")
    return lines


def _left_out(log: Log) -> list[str]:
    lines = [damage(log)]
    if log.repeats:
        lines.append(f"Merged {plural(log.repeats, 'record')} of calls that were logged more than once.")
    if log.ambiguous:
        lines.append(
            f"Several batches or requests use the ids of {plural(log.ambiguous, 'call')}, whose requests are thus not "
            "known. Read each batch apart, or give its two files like names."
        )
    if log.other_calls:
        lines.append(f"Left out {plural(log.other_calls, 'call')} of other kinds than chat, such as embeddings.")
    if log.unrecognised:
        lines.append(f"Left out {plural(log.unrecognised, 'record')} of no known kind.")
    if log.other_files:
        lines.append(f"Left out files that are not logs: {listing(log.other_files)}.")
    return lines
