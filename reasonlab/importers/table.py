"""One table from the runs of one or more logs, in which a task is one question and a setting is one way to answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import pandas as pd

from reasonlab.display.wording import listing, plural
from reasonlab.errors import notify
from reasonlab.importers.run import Log, LoggedRun
from reasonlab.redaction import well_formed
from reasonlab.runs.table import COLUMNS, OPTIONAL, TYPES, from_rows, source_names, with_optional
from reasonlab.runs.transcript import with_plain_runs_counted

Item = TypeVar("Item")


def table_of(logs: list[Log]) -> pd.DataFrame:
    logs = sorted(logs, key=_order_written)
    _drop_copies(logs)
    for notice in dict.fromkeys(notice for log in logs if log.runs for notice in log.notices):
        notify(notice)
    runs = [run for log in logs for run in log.runs]
    for run in runs:
        run.cells["cost_source"] = None if run.cells["cost_usd"] is None else "listed"
        run.carried = {name: value for name, value in run.carried.items() if isinstance(value, str | int | float)}
    for suite in _grouped(runs, lambda run: run.suite):
        _pair_tasks(suite)
        _name_variants(suite)
    _number_repeats(runs)
    other_scores = _choose_scores(logs)

    taken = {*TYPES, "log", *(f"score_{name}" for name in other_scores)}
    renamed = source_names((name for run in runs for name in run.carried), taken)
    rows = []
    for log in logs:
        for run in log.runs:
            scores = {f"score_{name}": run.scores.get(name) for name in other_scores}
            row = {name: run.cells.get(name) for name in COLUMNS} | scores | {"log": log.name}
            row |= {renamed.get(name, name): value for name, value in run.carried.items()}
            rows.append({well_formed(name): _storable(value) for name, value in row.items()})
    added = ({name: _storable(run.cells[name]) for name in OPTIONAL if name in run.cells} for run in runs)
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
    """Name each variant after the options that differ between runs of one task and setting.

    An option that differs only between levels is left out, so that a model's levels stay in one variant.
    """
    differing = _differing(runs, beside=set())
    # A label often names the effort too, and would then put each level in a variant of its own.
    if "label" not in _differing(runs, beside=differing - {"label"}):
        differing.discard("label")
    for run in runs:
        fields = run.other_levels | {name: run.ways.get(name) for name in sorted(differing)}
        run.cells["variant"] = ", ".join(f"{name}={value}" for name, value in fields.items() if value is not None)


def _differing(runs: list[LoggedRun], beside: set[str]) -> set[str]:
    """The ways in which runs of one task and setting differ, though they agree in those named."""
    differing = set()
    for same in _grouped(runs, lambda run: (_cell_of(run), *run.other_levels.items(), *map(run.ways.get, beside))):
        names = {name for run in same for name in run.ways}
        differing |= {name for name in names if len({run.ways.get(name) for run in same}) > 1}
    return differing


def _number_repeats(runs: list[LoggedRun]) -> None:
    """Two logs of one setting both count their repeats from 0."""
    last: dict[Hashable, int] = Counter()
    for run in runs:
        cell = (*_cell_of(run), run.cells["variant"])
        run.cells["repeat"] = max(run.cells["repeat"], last[cell])
        last[cell] = run.cells["repeat"] + 1


def _cell_of(run: LoggedRun) -> tuple[Any, ...]:
    return tuple(run.cells[name] for name in ("task", "model", "server", "effort", "thinking_budget"))


def _choose_scores(logs: list[Log]) -> list[str]:
    """Give each run its `score` and `grader`. Returns the scorers that need a column of their own."""
    kept, notices = [], []
    for suite in _grouped((log for log in logs if log.runs), lambda log: log.runs[0].suite):
        usable = [_from_0_to_1(log) for log in suite]
        for log, candidates in zip(suite, usable, strict=True):
            # One that every log of the task has comes first, so that their scores can be compared.
            shared = [name for name in usable[0] or candidates if all(name in each for each in usable if each)]
            chosen = (shared or candidates)[0] if candidates else None
            for run in log.runs:
                if chosen and run.cells["status"] != "error" and run.scores.get(chosen) is not None:
                    run.cells |= {"score": run.scores[chosen], "grader": f"{log.tool}({chosen})"}
            if (names := _scorers(log)) not in ([], [chosen]):
                kept += names
                notices.append(_score_notice(log.runs[0].suite, chosen, names))
    for notice in filter(None, dict.fromkeys(notices)):
        notify(notice)
    return list(dict.fromkeys(kept))


def _scorers(log: Log) -> list[str]:
    return list(dict.fromkeys(name for run in log.runs for name in run.scores))


def _from_0_to_1(log: Log) -> list[str]:
    usable = []
    for name in _scorers(log):
        values = [value for run in log.runs if (value := run.scores.get(name)) is not None]
        if values and min(values) >= 0 and max(values) <= 1:
            usable.append(name)
    return usable


def _score_notice(suite: str, chosen: str | None, names: list[str]) -> str:
    if (chosen, names) == ("assertions", ["assertions", "pass"]):  # as in every promptfoo file
        return ""
    where, columns = f"In {suite}" if suite else "Here", listing([f"score_{name}" for name in names], limit=8)
    if chosen is None:
        return f"{where}, no scorer gives numbers from 0 to 1, so `score` is empty. Make one from {columns}."
    return f"{where}, `score` comes from {chosen!r}. To use another scorer, copy its column to `score`: {columns}."


def _storable(value: Any) -> Any:
    return well_formed(value) if isinstance(value, str) else value


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
