"""Find out which tool wrote a file, and read it, or a folder of such files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notify
from reasonlab.importers import inspect_log, promptfoo_log
from reasonlab.importers.run import Log, LogFile
from reasonlab.importers.table import table_of
from reasonlab.runs.table import typed
from reasonlab.storage.content import existing_file, explaining, format_suffix
from reasonlab.storage.files import read_table
from reasonlab.traffic.kinds import refuse_traffic

_NO_RUNS = "The evaluation stopped before its first sample, or did not log its samples."


class Importer(NamedTuple):
    tool: str
    suffix: str
    recognises: Callable[[LogFile], bool]  # among the files with that suffix
    read: Callable[[LogFile], Log]


IMPORTERS = (
    Importer("Inspect", ".eval", lambda _: True, inspect_log.read_archive),
    Importer("Inspect", ".json", inspect_log.is_json, inspect_log.read_json),
    Importer("promptfoo", ".json", promptfoo_log.is_output, promptfoo_log.read_output),
)


def load(path: str | Path) -> pd.DataFrame:
    """Read runs from a store, a table, or the logs of Inspect or promptfoo.

    Args:
        path: A store; a .csv, .tsv, .jsonl, .parquet or .xlsx table that has `task`, `model` and `effort`; an
            Inspect log (.eval or .json); promptfoo's JSON output; or a folder of such logs. The name of a table or
            a JSON file may also end in .gz.

    Returns:
        A runs table, with the type of each of our columns restored. What a log does not record is NA.

    Example:
        rl.save(rl.example("nonobench"), "runs.csv")
        runs = rl.load("runs.csv")
    """
    if (folder := Path(path).expanduser()).is_dir():
        return typed(_read_folder(folder))
    file = existing_file(path)
    if _is_log(file):
        return typed(_read_log(file))
    refuse_traffic(file)
    return read_table(file)


def _is_log(file: Path) -> bool:
    """Whether the file has a log's suffix and is not a store, which may have any name."""
    if all(importer.suffix != format_suffix(file) for importer in IMPORTERS):
        return False
    with file.open("rb") as opened:
        return opened.read(15) != b"SQLite format 3"


def _read_log(file: Path) -> pd.DataFrame:
    try:
        log = _read(file, file.name)
    except InputError:
        refuse_traffic(file)  # its name may end in .json though it has a record on each line
        raise
    if log is None:
        refuse_traffic(file)
        raise InputError(
            f"{file.name} is neither an Inspect log nor promptfoo's output. "
            "A table of runs in JSON needs an object on each line, and a name that ends in .jsonl."
        )
    if not log.runs:
        raise InputError(f"{file.name} holds no runs. {_NO_RUNS}")
    return table_of([log])


def _read_folder(folder: Path) -> pd.DataFrame:
    """Other JSON files, such as the logs.json that Inspect writes beside its logs, are passed over."""
    logs = [log for file in _logs_under(folder) if (log := _read(file, file.relative_to(folder).as_posix()))]
    if not logs:
        raise InputError(
            f"The folder {folder} has no Inspect log and no promptfoo output. To load a table, name its file. "
            "For an application's logged calls, use read_traffic."
        )
    if empty := [log.name for log in logs if not log.runs]:
        if len(empty) == len(logs):
            raise InputError(f"The logs in {folder} hold no runs. {_NO_RUNS}")
        notify(f"There are no runs in {listing(empty)}. {_NO_RUNS}")
    return table_of(logs)


def _logs_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _logs_under(path)
        elif path.is_file() and _is_log(path):
            yield path


def _read(path: Path, name: str) -> Log | None:
    file = LogFile(path, name)
    importer = next((each for each in IMPORTERS if each.suffix == format_suffix(path) and each.recognises(file)), None)
    if importer is None:
        return None
    unlike = f"{name} is not as {importer.tool} writes its logs"
    with explaining(f"{unlike}: a field is of the wrong kind", AttributeError, TypeError, ValueError, RecursionError):
        try:
            return importer.read(file)
        except KeyError as error:
            raise InputError(f"{unlike}: the field {error} is missing.") from error
