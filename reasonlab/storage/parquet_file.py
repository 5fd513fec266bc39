"""Tables as Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from reasonlab.errors import InputError
from reasonlab.storage.content import Content, check_unpacked_size

_BATCH_ROWS = 256
_BYTES_PER_CELL = 8  # the least that a Python value takes, even where Parquet needs no room for it


def write_parquet(runs: pd.DataFrame, path: Path) -> None:
    # A Parquet column has one type, so one that mixes numbers and text is kept as text.
    mixed = [name for name in runs if runs[name].dtype == object and runs[name].dropna().map(type).nunique() > 1]
    runs.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)


def read_parquet(content: Content) -> pd.DataFrame:
    with _explained(content):
        return pd.read_parquet(BytesIO(content.data))


def parquet_records(content: Content, max_unpacked: int) -> list[dict[str, Any]]:
    """The rows as plain Python values, as the same table in JSON would give them."""
    with _explained(content):
        file = pq.ParquetFile(BytesIO(content.data))
        metadata = file.metadata
        stated = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        cells = metadata.num_rows * metadata.num_columns
        check_unpacked_size(content.name, max(stated, cells * _BYTES_PER_CELL), max_unpacked)
        # The stated size counts a repeated value once, so the real size is added up as well.
        batches, size = [], 0
        for batch in file.iter_batches(_BATCH_ROWS):
            size += batch.nbytes
            check_unpacked_size(content.name, size, max_unpacked)
            batches.append(batch)
        return [record for batch in batches for record in batch.to_pylist()]


@contextmanager
def _explained(content: Content) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"{content.name} is not a Parquet file, or is damaged: {error}") from None
