"""The records in a log file, one at a time: from JSON Lines, JSON or CSV, gzipped or not."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from reasonlab.errors import InputError
from reasonlab.traffic.values import decoded, tidied

# Of one line, or of a JSON document that runs over several. Either is held in memory whole.
MAX_CHARACTERS = 500_000_000
DAMAGED = object()  # stands for a record that cannot be read

Numbered = Iterator[tuple[int, Any]]  # with the number of the line on which each begins

_GZIP = b"\x1f\x8b"
_BROKEN_GZIP = (EOFError, gzip.BadGzipFile, zlib.error)
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
_OPENS_DOCUMENT = re.compile(r'\s*(\[\s*(\{|$)|\{\s*$|\{\s*"[^"]*"\s*:\s*[\[{]\s*$)')
_HEADER = re.compile(r'"?[\w .]*"?([,;\t])')  # pandas gives its index no name
_OPENS_RECORD = re.compile(r'\{ ?"\w')  # no line of a CSV file does, since a cell's quotes are doubled
_BANNER_LINES = 20  # that a program may write before its first record
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]|NaN|Infinity")
_BAD_BYTE = re.compile("[\udc80-\udcff]")

csv.field_size_limit(2**31 - 1)  # the default is shorter than a long conversation


def records_in(path: Path) -> Numbered:
    """The content tells the format, since logs are rotated and exported under any name."""
    number = 0
    try:
        with _opened(path) as file:
            for number, record in _records(_lines(file, path.name), path.name):
                yield number, record
    except (*_BROKEN_GZIP, UnicodeError, csv.Error):  # as when it is still being written
        yield number + 1, DAMAGED
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    with path.open("rb") as raw:
        content: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
        encoding = json.detect_encoding(content.peek(4)[:4])
        # A byte that is not UTF-8 must damage only its own line.
        with io.TextIOWrapper(content, encoding, errors="surrogateescape", newline="") as file:
            yield file


def _lines(file: TextIO, name: str) -> Iterator[str]:
    while line := file.readline(MAX_CHARACTERS + 1):
        if len(line) > MAX_CHARACTERS:
            raise _too_long(name)
        yield line


def _records(lines: Iterator[str], name: str) -> Numbered:
    opening = []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    else:
        return iter(())
    start, lines = opening[-1], chain(opening, lines)
    if _OPENS_DOCUMENT.match(start):
        return _in_documents(lines, name)
    if (header := _HEADER.match(start)) and "{" not in start and "}" not in start:
        ahead = list(islice(lines, _BANNER_LINES))
        lines = chain(ahead, lines)
        if not any(map(_OPENS_RECORD.match, ahead)):
            return _in_rows(lines, header[1])
    return _in_lines(lines)


def _in_lines(lines: Iterator[str]) -> Numbered:
    for number, line in enumerate(lines, 1):
        try:
            record = decoded(line)
        except (ValueError, RecursionError):
            if line.strip():
                yield from _salvaged(line, number)
        else:
            yield number, record


def _salvaged(line: str, number: int) -> Numbered:
    """Files that were joined leave two records on a line, or a byte order mark before one.

    A logger writes its own words, such as the time and the level, before the record.
    """
    if line.lstrip("\ufeff \t").startswith("{"):
        return _values(line, number)
    words, brace, rest = line.partition("{")
    with suppress(ValueError, RecursionError):
        if '"' not in words:  # or else it is the end of a record
            return iter([(number, decoded(brace + rest))])
    return iter([(number, DAMAGED)])


def _in_documents(lines: Iterator[str], name: str) -> Numbered:
    held, length = io.StringIO(), 0
    for line in lines:
        length += held.write(line)
        if length > MAX_CHARACTERS:
            raise _too_long(name)
    text = held.getvalue()
    held.close()
    return _values(text, 1)


def _values(text: str, number: int) -> Numbered:
    """The objects in one or more documents. An array's are decoded one by one, and read as far as it is whole."""
    decode = json.JSONDecoder(strict=False).raw_decode
    end = counted = 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        number, counted = number + text.count("\n", counted, start), start
        try:
            value, end = decode(text, start)
            if _BAD_BYTE.search(text, start, end):
                value = DAMAGED
            elif _SURROGATE.search(text, start, end):
                value = tidied(value)
        except (ValueError, RecursionError) as error:
            broken_at = min(getattr(error, "pos", start), len(text.rstrip()))
            yield number + text.count("\n", start, broken_at), DAMAGED
            # The next record starts a line as this one did.
            indent = text[text.rfind("\n", 0, start) + 1 : start]
            end = text.find(f"\n{indent}{{", start)
            if end < 0:
                return
        else:
            yield number, value


def _in_rows(lines: Iterator[str], delimiter: str) -> Numbered:
    reader = csv.reader(lines, delimiter=delimiter)
    names = [name.strip() for name in next(filter(None, reader))]
    number = reader.line_num + 1
    for cells in reader:
        if len(cells) == len(names) and not any(not cell.isascii() and _BAD_BYTE.search(cell) for cell in cells):
            if any(cells):
                yield number, {name: cell or None for name, cell in zip(names, cells, strict=True)}
        elif any(map(str.strip, cells)):
            yield number, DAMAGED
        number = reader.line_num + 1


def _too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a line or a JSON document of more than {MAX_CHARACTERS:,} characters, which is the limit. "
        "Export it as JSON Lines, which may be of any size."
    )
