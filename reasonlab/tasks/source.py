"""A table as it was read, what the user said about its columns, and the names that have a meaning."""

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
from reasonlab.tasks.cells import check_nesting, without_arrays
from reasonlab.tasks.placeholders import names_in, without_latex

# Our names, as `name_key` spells them. What a column under one of them holds is taken as written.
OURS = ("task", "prompt", "expected", "system")
OUR_PROMPTS = ("prompt", "messages")
REQUEST_FIELDS = ("tools", "tool_choice", "response_format", "attachments")

# The names that published task files use. They count where no argument and none of our names does.
QUESTIONS = ("question", "question_stem", "problem", "input", "inputs", "instruction", "query")

ANSWERS = (
    "answer",
    "answers",
    "answerkey",
    "answer_key",
    "best_answer",
    "correct_answer",
    "correct_answers",
    "correct_option",
    "expected_answer",
    "expected_output",
    "final_answer",
    "gold",
    "golden_answers",
    "ground_truth",
    "ideal",
    "target",
    "targets",
)
# These two count only where no column has a name from ANSWERS: MATH-500 has both `answer` and `solution`.
WORKED_ANSWERS = ("solution", "output", "completion")
PICKED_OPTIONS = ("answer_index", "answer_idx", "label", "correct")

OPTIONS = ("choices", "options", "endings", "multiple_choice_targets", "answer_choices", "answer_options")
SCORED_OPTIONS = "target_scores"
IDS = ("id", "task_id", "question_id", "unique_id")


@dataclass(frozen=True)
class Layout:
    """The arguments of `read_tasks` that say which column is which."""

    prompt: str | None = None
    expected: str | None = None
    choices: str | Sequence[str] | None = None
    header: Sequence[str] | None = None
    expected_as: str | None = None
    images: str | Sequence[str] | None = None


@dataclass(frozen=True)
class Origin:
    """Where tasks come from, in the words that an error needs."""

    path: str | None = None  # None for a DataFrame
    name: str = "the table"
    layout: Layout = field(default_factory=Layout)
    templates: Sequence[str] = ()  # that will make the prompts

    @property
    def templated(self) -> list[str]:
        return [name for template in self.templates for name in names_in(template)]

    def shows(self, column: str) -> bool:
        r"""Whether a template puts this column in the prompt. The braces of `\boxed{answer}` do not."""
        return any(column in names_in(without_latex(template)) for template in self.templates)

    @property
    def may_lack_prompts(self) -> bool:
        """A user who names the column of answers and none of prompts may be about to give a template."""
        is_expected_alone = bool(self.layout.expected) and self.layout.choices is None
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
    delimiter: str | None = None  # of a CSV file

    def __post_init__(self) -> None:
        for name, cells in self.table.items():
            if cells.dtype == object:
                check_nesting(cells, f"The column {name!r} of {self.origin.name}")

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

    def columns(self, names: str | Sequence[str]) -> list[str]:
        return [self.column(name) for name in ([names] if isinstance(names, str) else names)]

    def listed(self) -> str:
        return ", ".join(self.table.columns[:20])


def with_tidy_names(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Our columns are recognised in any letter case."""
    names = [str(name).strip() for name in table.columns]
    names = [name_key(name) if name_key(name) in (*OURS, *REQUEST_FIELDS) else name for name in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"There are two columns named {twice[0]!r} in {source}.")
    return table.set_axis(names, axis="columns").reset_index(drop=True)


def argument(name: str, value: str | Sequence[str]) -> str:
    """How to pass an argument, in Python and on the command line.

    Unlike `Origin.call`, it names no file. A notice from `read_tasks` then has the same text when `sweep` repeats it,
    so the command shows it once.
    """
    return f"read_tasks(..., {name}={_literal(value)}), or on the command line {_flag(name, value)}"


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=list)


def _flag(name: str, value: str | Sequence[str]) -> str:
    return f"--{name.replace('_', '-')} {shlex.quote(value if isinstance(value, str) else ','.join(value))}"
