"""One table from the runs of one or more logs, in which a task is one question and a setting is one way to answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import pandas as pd

from reasonlab.display.wording import plural
from reasonlab.errors import notify
from reasonlab.runs.table import COLUMNS, OPTIONAL, TYPES, from_rows, source_names, with_optional
from reasonlab.runs.transcript import with_plain_runs_counted
from reasonlab.storage.logs.run import Json, Log, LoggedRun
from reasonlab.storage.logs.scores import choose_scores


def table_of(logs: list[Log]) -> pd.DataFrame:
    logs = sorted(logs, key=_order_written)
    _drop_copies(logs)
    for notice in dict.fromkeys(notice for log in logs if log.runs for notice in log.notices):
        notify(notice)
    runs = [run for log in logs for run in log.runs]
    for suite in _grouped(runs, lambda run: run.suite):
        _pair_tasks(suite)
        _name_variants(suite)
    _number_repeats(runs)
    other_scores = choose_scores(logs)

    taken = {*TYPES, "log", *(f"score_{name}" for name in other_scores)}
    renamed = source_names((name for run in runs for name in run.carried), taken)
    rows = []
    for log in logs:
        for run in log.runs:
            scores = {f"score_{name}": run.scores.get(name) for name in other_scores}
            row = {name: run.cells.get(name) for name in COLUMNS} | scores | {"log": log.name}
            row |= {renamed.get(name, name): value for name, value in run.carried.items()}
            rows.append({name: _valid(value) for name, value in row.items()})
    added = ({name: run.cells[name] for name in OPTIONAL if name in run.cells} for run in runs)
    return with_plain_runs_counted(with_optional(from_rows(rows), added))


def _order_written(log: Log) -> tuple[str, int, str]:
    """Scoring a log again keeps its date and adds scores. Inspect dates a log to the second, and its runs finer."""
    scores = sum(len(run.scores) for run in log.runs)
    starts = [str(run.cells["started_at"]) for run in log.runs]
    return _earliest([log.created]), scores, _earliest(starts)


def _earliest(times: list[str]) -> str:
    """As text in UTC, which can be sorted even if it is "NaT". Older Inspect logs are in local time."""
    return str(pd.to_datetime(times, utc=True, format="ISO8601", errors="coerce").min())


def _drop_copies(logs: list[Log]) -> None:
    """A retried, converted or rescored evaluation repeats the runs of its earlier log."""
    seen: set[str] = set()
    copies = 0
    for log in reversed(logs):
        new = [run for run in log.runs if run.cells["run_id"] not in seen]
        copies += len(log.runs) - len(new)
        log.runs = new
        seen |= {run.cells["run_id"] for run in new}
    if copies:
        notify(f"Left out {plural(copies, 'run')} that a later log of the same evaluation also has.")


def _pair_tasks(runs: list[LoggedRun]) -> None:
    """Inspect numbers samples that have no id after shuffling them, so one number can mean two questions."""
    by_id = _grouped(runs, lambda run: run.cells["task"])
    if reused := [task for task in by_id if len({run.question for run in task}) > 1]:
        has_moved = any(
            len({run.cells["task"] for run in same}) > 1
            for same in _grouped((run for task in reused for run in task), lambda run: run.question)
        )
        targets = [{run.right_option or run.cells["expected"] for run in task} for task in reused]
        is_only_reworded = not has_moved and all(len(each) == 1 and None not in each for each in targets)
        if not is_only_reworded:
            notify(
                f"The logs of {runs[0].suite} give one sample id to different questions, so they are paired by text."
            )
            for run in runs:
                run.cells["task"] = f"{run.suite}/{run.question}"
    # Where the options were shuffled, the right one has a different letter in each log.
    for task in _grouped(runs, lambda run: run.cells["task"]):
        if len({run.cells["expected"] for run in task}) > 1 and all(run.right_option for run in task):
            for run in task:
                run.cells["expected"] = run.right_option


def _name_variants(runs: list[LoggedRun]) -> None:
    """By what differs between runs that would otherwise be pooled. So a model's levels stay in one variant."""
    differing: set[str] = set()
    for same in _grouped(runs, lambda run: (*_cell_of(run), _spelled(run.budget))):
        names = {name for run in same for name in run.ways}
        differing |= {name for name in names if len({run.ways.get(name) for run in same}) > 1}
    if "label" in differing and _options_tell_apart(runs, differing - {"label"}):
        differing.remove("label")
    for run in runs:
        run.cells["variant"] = _spelled(run.budget | {name: run.ways.get(name) for name in sorted(differing)})


def _options_tell_apart(runs: list[LoggedRun], names: set[str]) -> bool:
    """A label often names the effort too, and would then put each level in a variant of its own."""
    groups = _grouped(runs, lambda run: (*_cell_of(run), _spelled(run.budget), *map(run.ways.get, names)))
    return all(len({run.ways.get("label") for run in same}) == 1 for same in groups)


def _number_repeats(runs: list[LoggedRun]) -> None:
    """Two logs of one setting both count their repeats from 0."""
    last: dict[Hashable, int] = Counter()
    for run in runs:
        cell = (*_cell_of(run), run.cells["variant"])
        run.cells["repeat"] = max(run.cells["repeat"], last[cell])
        last[cell] = run.cells["repeat"] + 1


def _cell_of(run: LoggedRun) -> tuple[str, str, str]:
    return run.cells["task"], run.cells["model"], run.cells["effort"]


def _spelled(fields: Json) -> str:
    return ", ".join(f"{name}={value}" for name, value in fields.items() if value is not None)


def _valid(value: Any) -> Any:
    """JSON can hold half of a surrogate pair, which no file of ours would take."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value


def _grouped(runs: Iterable[LoggedRun], key: Callable[[LoggedRun], Hashable]) -> list[list[LoggedRun]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())
