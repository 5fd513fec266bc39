"""Inspect's .eval file: a ZIP archive with a header and a JSON file for each sample."""

import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reasonlab.errors import InputError
from reasonlab.storage.content import check_unpacked_size
from reasonlab.storage.logs.run import Json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_ARCHIVE_BYTES = 4_000_000_000  # once unpacked
MAX_MEMBER_BYTES = 200_000_000
# Only a finished log has the first.
_HEADERS = ("header.json", "_journal/start.json")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
# Small reads keep a member that understates its size from being unpacked whole.
_CHUNK_BYTES = 4096


@contextmanager
def open_archive(file: Path) -> Iterator[tuple[Json, Iterator[Json]]]:
    """The header and the samples, which are unpacked one at a time."""
    try:
        with zipfile.ZipFile(file) as archive:
            # A sample that was written twice is its last copy.
            members = {member.filename: member for member in archive.infolist()}
            header = next((members[name] for name in _HEADERS if name in members), None)
            if header is None:
                raise InputError(f"{file.name} is not an Inspect log: the archive has no header.json.")
            samples = [each for name, each in members.items() if name.startswith("samples/") and name.endswith(".json")]
            _check(file.name, [header, *samples])
            yield _read(file.name, archive, header), (_read(file.name, archive, each) for each in samples)
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, NotImplementedError, OSError) as error:
        raise InputError(f"{file.name} is damaged, or is not an Inspect log: {error or 'it ends early'}.") from None


def _check(name: str, members: list[zipfile.ZipInfo]) -> None:
    check_unpacked_size(name, sum(member.file_size for member in members), MAX_ARCHIVE_BYTES)
    for member in members:
        check_unpacked_size(f"{member.filename} in {name}", member.file_size, MAX_MEMBER_BYTES)
        is_encrypted = member.flag_bits & 1
        if is_encrypted or member.compress_type not in _METHODS:
            raise InputError(f"{member.filename} in {name} is encrypted, or packed in a way that Inspect does not use.")


def _read(name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as packed:
        data = b"".join(iter(lambda: packed.read(_CHUNK_BYTES), b""))
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {member.filename} is not JSON ({error}).") from None
