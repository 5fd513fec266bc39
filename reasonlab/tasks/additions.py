"""Send a task's passage and options with its prompt, or refuse to ask a question that lacks them.

This happens when the tasks are run and not when they are read, since a template may place those columns itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from reasonlab.errors import InputError
from reasonlab.tasks.cells import as_text, nested
from reasonlab.tasks.options import Options, answers_that_fit, options_in_columns, usual_option_columns
from reasonlab.tasks.passages import Passages, follows_the_prompt, has_words
from reasonlab.tasks.source import Origin, Source, argument

_ONE_COLUMN = re.compile(r"\s*\{[^{}]+\}\s*")
_SEVERAL_ITEMS = re.compile(r"[,;|/\n]|\S \S+ \S")
SEND_ALONE = "To send the prompts alone, pass template='{prompt}', or on the command line --template '{prompt}'."


@dataclass(frozen=True)
class Addition:
    """What goes around one task's prompt if no template is given."""

    columns: tuple[str, ...]
    before: str
    after: str


def additions_for(table: pd.DataFrame, templates: Sequence[str]) -> list[Addition | None]:
    """One for each row of an arranged table."""
    source = Source(Origin(templates=templates), table)
    if "prompt" not in table or set(table) <= {"task", "prompt", "expected"}:
        return [None] * len(table)
    passages, is_chosen = Passages(source), any(map(_ONE_COLUMN.fullmatch, templates))
    sure, option_columns = passages.sure(), usual_option_columns(source)
    is_placed = bool(option_columns) and all(map(source.origin.shows, option_columns))
    options = _option_texts(source, option_columns, passages.asked, may_refuse=not (is_chosen or is_placed))
    sent = [*sure, *(option_columns if any(options) else [])]
    if not is_chosen:
        placed = [name for name in table.columns if source.origin.shows(name)]
        _check_nothing_is_left_out(source, sent, passages.doubtful([*sent, *placed]))

    texts = {name: passages.lacking(name) for name in sure}
    additions = []
    for index, offered in enumerate(options):
        before = _joined([texts[name][index] for name in sure if not follows_the_prompt(name)])
        after = _joined([*(texts[name][index] for name in sure if follows_the_prompt(name)), offered])
        additions.append(Addition(tuple(sent), before, after) if before or after else None)
    return additions


def _check_nothing_is_left_out(source: Source, sent: list[str], doubtful: list[str]) -> None:
    if source.origin.templates and (unplaced := [name for name in sent if not source.origin.shows(name)]):
        raise InputError(
            f"The template leaves out the column {unplaced[0]!r}, which the tasks seem to need. "
            f"Add {{{unplaced[0]}}} to it, or drop the column."
        )
    if doubtful:
        raise InputError(
            f"The prompts seem to be about the column {doubtful[0]!r}, which would not be sent. To send it, pass a "
            f"template such as '{{{doubtful[0]}}} {{prompt}}'. If it is only your own data, drop the column. "
            + SEND_ALONE
        )


def _option_texts(source: Source, columns: list[str], asked: list[str], *, may_refuse: bool) -> list[str]:
    """Each task's options as text to put under its prompt. They have letters unless `expected` is an option's text."""
    nothing = [""] * len(asked)
    if not columns:
        return nothing
    if len(columns) == 1 and all(isinstance(nested(cell), str | None) for cell in source.values(columns[0])):
        return _as_typed(source.values(columns[0]), asked)
    answers = [as_text(cell) for cell in source.values("expected")] if "expected" in source.table else []
    try:
        options = options_in_columns(source, columns)
    except InputError:
        if may_refuse and not _may_be_data(source, columns):
            raise
        return nothing
    is_listed = [_is_listed(each, question) for each, question in zip(options, asked, strict=True)]
    if all(is_listed):
        return nothing
    by_letter, by_text = (answers_that_fit(reading, answers, options) for reading in ("letter", "text"))
    graded = sum(bool(answer and each.texts) for answer, each in zip(answers, options, strict=False))
    if max(by_letter, by_text) <= graded / 2 and _may_be_data(source, columns):
        return nothing
    if may_refuse and max(by_letter, by_text) < graded:
        raise InputError(
            f"The tasks seem to have options in {', '.join(columns)}, but not every expected answer is the letter, or "
            f"the text, of one. To send them as options: {argument('choices', columns)}\n{SEND_ALONE}"
        )
    lists = [each.lettered_lines() if by_letter == graded else each.bulleted_lines() for each in options]
    return ["" if listed else lines for listed, lines in zip(is_listed, lists, strict=True)]


def _as_typed(cells: list[str | None], asked: list[str]) -> list[str]:
    """Options in one text, such as "red; green", are sent as they are. One word is a setting of the user's."""
    texts = [as_text(cell) or "" for cell in cells]
    return [
        f"Options: {text}" if _SEVERAL_ITEMS.search(text) and " ".join(text.split()) not in question else ""
        for text, question in zip(texts, asked, strict=True)
    ]


def _is_listed(options: Options, question: str) -> bool:
    return all(has_words(question, " ".join(text.split())) for text in options.texts)


def _may_be_data(source: Source, columns: list[str]) -> bool:
    """Columns that are only named A, B and so on may be a sum's operands, or the two sides of a test."""
    if any(len(name) > 1 for name in columns):
        return False
    cells = [as_text(cell) or "" for name in columns for cell in source.values(name)]
    if len(columns) <= 3 and all(re.fullmatch(r"[-\d.]*", cell) for cell in cells):
        return True
    return len(columns) == 2 and "expected" in source.table


def _joined(texts: list[str]) -> str:
    return "\n\n".join(filter(None, texts))
