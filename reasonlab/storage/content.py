"""A file's bytes, unpacked if its name ends in .gz."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reasonlab.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Content:
    name: str
    suffix: str
    data: bytes

    def text(self) -> str:
        try:
            return self.data.decode(json.detect_encoding(self.data))
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.name} is not Unicode text: line {line} has the byte 0x{self.data[error.start]:02x}, whose "
                "meaning depends on the code page. Save it as UTF-8 ('CSV UTF-8' in Excel)."
            ) from None


def existing_file(path: str | Path) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        neighbours = [each.name for each in file.parent.glob("*")]
        raise InputError(f"There is no file {file}.{did_you_mean(file.name, neighbours)}")
    return file


def format_suffix(file: Path) -> str:
    """The suffix that names the format, which is `.csv` for `Runs.CSV.gz`."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_content(file: Path, max_unpacked: int) -> Content:
    if file.suffix.lower() != ".gz":
        return Content(file.name, format_suffix(file), file.read_bytes())
    damage = (gzip.BadGzipFile, EOFError, zlib.error)
    with explaining(f"{file.name} is not a gzip file, or is damaged", *damage), gzip.open(file) as packed:
        # Seeking measures the content without holding it in memory.
        check_unpacked_size(file.name, packed.seek(max_unpacked + 1), max_unpacked)
        packed.seek(0)
        return Content(file.name, format_suffix(file), packed.read())


@contextmanager
def explaining(fault: str, *kinds: type[Exception]) -> Iterator[None]:
    """A library's error of one of these kinds becomes ours, which says what is wrong with which file."""
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{fault} ({str(error) or 'it ends early'}).") from error


def check_unpacked_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} unpacks to more than the limit of {limit // 10**6:,} MB. Split it.")
