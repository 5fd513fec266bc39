"""The kinds of log that are read. A new kind is one module under `importers`, and one row here."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from reasonlab.errors import InputError
from reasonlab.request import Json
from reasonlab.storage.content import format_suffix
from reasonlab.traffic.importers import batch, langfuse, litellm, otlp, pairs
from reasonlab.traffic.log import Log
from reasonlab.traffic.records import records_in
from reasonlab.traffic.values import first, parsed


class IsTraffic(InputError):
    """A log was given to the reader of another kind of file."""


class Importer(NamedTuple):
    kind: str
    recognises: Callable[[Json], bool]
    read: Callable[[Json, Log], None]


# Pairs come last, since the records of other kinds may hold a request and a reply too.
IMPORTERS = (
    Importer("OpenTelemetry spans in OTLP JSON", otlp.is_document, otlp.read_document),
    Importer("Langfuse traces", langfuse.is_trace, langfuse.read_trace),
    Importer("Langfuse observations", langfuse.is_observation, langfuse.read_observation),
    Importer("LiteLLM logging payloads", litellm.is_payload, litellm.read_payload),
    Importer("LiteLLM spend logs", litellm.is_spend_log, litellm.read_spend_log),
    Importer("batch input", batch.is_input, batch.read_input),
    Importer("batch output", batch.is_output, batch.read_output),
    Importer("request and response pairs", pairs.is_pair, pairs.read_pair),
)

# An API's page of results, and a logger's line around one record.
_WRAPPERS = ("data", "traces", "logs", "records", "results", "standard_logging_object", "payload", "message", "log")
_RECORDS_TO_TELL = 20
_TEXT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log")
_TABLE_COLUMNS = ("task", "prompt", "question", "messages", "expected")


def recognised(value: Any, depth: int = 0) -> Iterator[tuple[Importer, Json]]:
    """The records in a value, each with the importer that reads it."""
    if isinstance(value, list) and depth < 3:
        for each in value:
            yield from recognised(each, depth + 1)
    elif isinstance(value, dict):
        for importer in IMPORTERS:
            if importer.recognises(value):
                yield importer, value
                return
        if depth < 3:
            yield from recognised(parsed(first(value, *_WRAPPERS)), depth + 1)


def refuse_traffic(file: Path) -> None:
    """For `load` and `read_tasks`, which would fail on a log or misread it."""
    if format_suffix(file) in _TEXT_SUFFIXES and (kind := _kind_of(file)):
        raise IsTraffic(
            f"{file.name} is a log of traffic ({kind}). Read it with read_traffic, "
            "or give it to `reasonlab bill` or `reasonlab replay`."
        )


def _kind_of(file: Path) -> str | None:
    """The kind of log that a file opens as. A table of tasks or runs may keep a request or a reply in a column."""
    with suppress(InputError):
        for _, value in islice(records_in(file), _RECORDS_TO_TELL):
            for importer, record in recognised(value):
                is_table = importer.read is pairs.read_pair and not record.keys().isdisjoint(_TABLE_COLUMNS)
                return None if is_table else importer.kind
    return None
