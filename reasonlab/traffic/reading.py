"""`read_traffic`: from files to a runs table."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from os import PathLike
from pathlib import Path

import pandas as pd

from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notify
from reasonlab.runs.effort import parse_effort
from reasonlab.storage.content import existing_file
from reasonlab.traffic.findings import damage, findings
from reasonlab.traffic.importers import otlp, pairs
from reasonlab.traffic.joining import joined
from reasonlab.traffic.kinds import IMPORTERS, recognised
from reasonlab.traffic.log import Log, Route, RouteError
from reasonlab.traffic.merging import calls_in_traces, distinct
from reasonlab.traffic.records import DAMAGED, records_in
from reasonlab.traffic.secrets import screen
from reasonlab.traffic.table import table_of

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

MAX_CALLS = 5_000_000
# A file with this many records, none of which is of a known kind, is not a log.
_RECORDS_TO_TELL = 10_000
_KINDS = (
    f"read_traffic reads {listing([each.kind for each in IMPORTERS], len(IMPORTERS))}, as JSON, JSON Lines or CSV. "
    "Pairs and batches may be in the Chat Completions, Responses or Messages format. "
    "For a saved runs table use load, and for tasks use read_tasks."
)


def read_traffic(path: Paths, *, route: Route = None, effort: str | None = None) -> pd.DataFrame:
    """Read an application's logged calls as a runs table, for `bill` and `replay`. A notice says what was found.

    It reads request and response pairs, batch files, OpenTelemetry spans in OTLP JSON, Langfuse exports, and LiteLLM's
    logging payloads and spend logs. A call that is logged several times counts once. Headers and keys are left out.

    Args:
        path: A file, a folder or a list of them. Files may be JSON, JSON Lines or CSV, and may be gzipped.
        route: Which part of the application made a call: a dotted path into its record, such as `"metadata.feature"`,
            or a function of the record. By default it is the log's tag, trace name or parent span.
        effort: The level of the calls for which the log names none. Otherwise their effort is NA.

    Returns:
        A runs table with a row for each call, whose variant is `logged`. It adds `route` and `request`. Where the log
        lacks the whole request, `request` is NA and `unreplayable` says why.

    Example:
        log = rl.read_traffic("traces.jsonl")
        rl.bill(log, by="route")
    """
    level = None if effort is None else parse_effort(effort)
    log = Log(route)
    files = _files(path)
    for file, (name, is_named) in files.items():
        try:
            is_log = _read_file(file, name, log)
        except RouteError as error:
            raise (error.__cause__ or error) from None
        if not is_log and is_named:
            raise InputError(f"{name} is not a log of a known kind. {_KINDS}")
        if not is_log:
            log.other_files.append(name)
            log.damaged = [place for place in log.damaged if place[0] != len(log.files) - 1]

    otlp.add_events(log)
    screen(log.every_record())
    calls = [*log.calls, *calls_in_traces(log), *joined(log)]
    if not calls:
        names = listing([name for name, _ in files.values()])
        raise InputError(
            " ".join(filter(None, [f"There are no calls to chat models in {names}.", damage(log), _KINDS]))
        )
    if len(calls) > len(log.calls):
        calls.sort(key=attrgetter("file", "line"))
    calls = distinct(calls, log)
    if route is not None and not any(call.route for call in calls):
        reason = f" It raised {type(log.missed).__name__}." if log.missed else ""
        raise InputError(
            f"route={getattr(route, '__name__', route)!r} found no route in any call.{reason} "
            f"A record has the fields {listing(log.fields, 30)}."
        )
    table = table_of(calls, log.files, level)
    notify(findings(table, log), may_raise=False)
    return table


def _files(path: Paths) -> dict[Path, tuple[str, bool]]:
    """Each file once, with its name in messages, and whether the user named it. A folder may hold other files too."""
    given = list(path) if isinstance(path, Iterable) and not isinstance(path, str | bytes) else [path]
    if isinstance(path, pd.DataFrame) or not given or not all(isinstance(each, str | PathLike) for each in given):
        raise InputError(f"read_traffic takes a file, a folder or a list of them, not this {type(path).__name__}.")
    files: dict[Path, tuple[str, bool]] = {}
    for each in (Path(each).expanduser() for each in given):
        if each.is_dir():
            for file in _files_under(each):
                name = file.relative_to(each).as_posix() if len(given) == 1 else str(file)
                files.setdefault(file.resolve(), (name, False))
        else:
            name = each.name if len(given) == 1 else str(each)
            files[existing_file(each).resolve()] = (name, True)
    if not files:
        raise InputError(f"There are no files in {listing(given)}.")
    return files


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files_under(path)
        elif path.is_file():
            yield path


def _read_file(file: Path, name: str, log: Log) -> bool:
    """Whether it is a log. An empty file is one, since rotation leaves those."""
    log.files.append(name)
    known = others = damaged = 0
    for log.line, value in records_in(file):
        before = known
        for importer, record in recognised(value):
            known += 1
            log.read_or_skip(importer.read, record)
        if value is DAMAGED:
            damaged += 1
            log.note_damage()
        elif known == before and pairs.may_be_half(value):
            known += 1
            log.read_or_skip(pairs.read_half, value)
        elif known == before:
            others += 1
        if not known and others + damaged >= _RECORDS_TO_TELL:
            break
        if len(log.calls) + log.calls_in_traces + max(len(log.lone_requests), len(log.lone_replies)) > MAX_CALLS:
            raise InputError(f"The log has more than {MAX_CALLS:,} calls, which is the limit. Read a shorter period.")
    log.unrecognised += others if known else 0
    return bool(known) or not (others or damaged)
