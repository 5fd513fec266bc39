"""Where a cell is in the grid."""

from typing import NamedTuple


class Place(NamedTuple):
    model: str
    level: str

    def __str__(self) -> str:
        return f"{self.model} at {self.level}"
