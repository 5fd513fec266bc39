"""A table as it was read, and what the user said about its columns."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from reasonlab.errors import InputError, did_you_mean
from reasonlab.runs.table import plain_rows
from reasonlab.storage.sheets import name_key
from reasonlab.tasks.cells import without_arrays
from reasonlab.tasks.names import OURS


@dataclass(frozen=True)
class Layout:
    """The arguments of `read_tasks` that say which column is which."""

    prompt: str | None = None
    expected: str | None = None
    choices: str | Sequence[str] | None = None
    header: Sequence[str] | None = None
    expected_as: str | None = None


@dataclass(frozen=True)
class Origin:
    """Where tasks come from, in the words that an error needs."""

    path: str | None = None  # None for a DataFrame
    name: str = "the table"
    layout: Layout = field(default_factory=Layout)
    templated: Sequence[str] = ()  # the names in the templates that will make the prompts

    @property
    def may_lack_prompts(self) -> bool:
        """A user who names the column of answers and none of prompts may be about to give a template."""
        is_expected_alone = self.layout.expected is not None and self.layout.choices is None
        return self.layout.prompt is None and (bool(self.templated) or is_expected_alone)

    def call(self, **changes: Any) -> str:
        """The call to make, which is the user's own with these changes; for a file, also the flags to add."""
        arguments = {each.name: getattr(self.layout, each.name) for each in fields(Layout)} | changes
        spelled = [f"{name}={_literal(value)}" for name, value in arguments.items() if value is not None]
        if self.path is None:
            return f"read_tasks({', '.join(['df', *spelled])})"
        flags = " ".join(_flag(name, value) for name, value in changes.items())
        return f"read_tasks({', '.join([_literal(self.path), *spelled])}), or on the command line {flags}"


@dataclass(frozen=True)
class Source:
    origin: Origin
    table: pd.DataFrame
    lines: Sequence[int] | None = None  # of a sheet's rows; a sheet's cells are all text
    has_semicolons: bool = False

    def place(self, index: int) -> str:
        row = f"Task {index + 1}" if self.lines is None else f"Line {self.lines[index]}"
        return f"{row} of {self.origin.name}"

    def values(self, column: str) -> list[Any]:
        return [without_arrays(value) for (value,) in plain_rows(self.table[[column]])]

    def columns_among(self, keys: Iterable[str]) -> list[str]:
        return [name for name in self.table.columns if name_key(name) in keys]

    def find(self, name: object) -> str | None:
        """The column that the user means, who need not match its letter case."""
        if str(name) in self.table:
            return str(name)
        return next(iter(self.columns_among([name_key(name)])), None)

    def column(self, name: object) -> str:
        if column := self.find(name):
            return column
        raise InputError(
            f"There is no column {name!r} in {self.origin.name}, only {self.listed()}."
            f"{did_you_mean(str(name), self.table.columns)}"
        )

    def listed(self) -> str:
        return ", ".join(self.table.columns[:20])


def with_tidy_names(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Our columns are recognised in any letter case."""
    names = [str(name).strip() for name in table.columns]
    names = [name.lower() if name.lower() in OURS else name for name in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"There are two columns named {twice[0]!r} in {source}.")
    return table.set_axis(names, axis="columns").reset_index(drop=True)


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=list)


def _flag(name: str, value: str | Sequence[str]) -> str:
    return f"--{name.replace('_', '-')} {shlex.quote(value if isinstance(value, str) else ','.join(value))}"
