"""Find out which tool wrote a file, and read it, or a folder of such files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from reasonlab.display.wording import listing
from reasonlab.errors import InputError, notify
from reasonlab.storage.content import check_unpacked_size, format_suffix, read_content
from reasonlab.storage.logs.inspect_archive import open_archive
from reasonlab.storage.logs.inspect_log import is_inspect_log, read_inspect
from reasonlab.storage.logs.promptfoo_log import is_promptfoo_output, read_promptfoo
from reasonlab.storage.logs.run import Log
from reasonlab.storage.logs.table import table_of

MAX_JSON_BYTES = 1_000_000_000
_NO_RUNS = "The evaluation stopped before its first sample, or did not log its samples."


def is_log(file: Path) -> bool:
    """By its name, unless it is a store, which may have any name."""
    if format_suffix(file) not in (".eval", ".json"):
        return False
    with file.open("rb") as opened:
        return opened.read(15) != b"SQLite format 3"


def read_log(file: Path) -> pd.DataFrame:
    log = _read(file, file.name)
    if log is None:
        raise InputError(
            f"{file.name} is neither an Inspect log nor promptfoo's output. "
            "A table of runs in JSON needs an object on each line, and a name that ends in .jsonl."
        )
    if not log.runs:
        raise InputError(f"{file.name} holds no runs. {_NO_RUNS}")
    return table_of([log])


def read_folder(folder: Path) -> pd.DataFrame:
    """Other JSON files, such as the logs.json that Inspect writes beside its logs, are passed over."""
    logs = [log for file in _logs_under(folder) if (log := _read(file, file.relative_to(folder).as_posix()))]
    if not logs:
        raise InputError(
            f"The folder {folder} has no Inspect log and no promptfoo output. To load a table, name its file."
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
        elif path.is_file() and is_log(path):
            yield path


def _read(file: Path, name: str) -> Log | None:
    if format_suffix(file) == ".eval":
        with _explained(name, "Inspect"), open_archive(file) as (header, samples):
            return read_inspect(name, header, samples)
    check_unpacked_size(name, file.stat().st_size, MAX_JSON_BYTES)
    text = read_content(file, MAX_JSON_BYTES).text()
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is not JSON: {error}.") from None
    if is_inspect_log(document):
        with _explained(name, "Inspect"):
            return read_inspect(name, document, document.get("samples") or ())
    if is_promptfoo_output(document):
        with _explained(name, "promptfoo"):
            return read_promptfoo(name, document)
    return None


@contextmanager
def _explained(name: str, tool: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, AttributeError, TypeError, ValueError, RecursionError) as error:
        problem = (
            f"the field {error} is missing"
            if isinstance(error, KeyError)
            else f"a field is of the wrong kind ({error})"
        )
        raise InputError(f"{name} is not as {tool} writes its logs: {problem}.") from error
