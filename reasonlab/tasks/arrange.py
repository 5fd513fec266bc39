"""Turn a table in any of the usual layouts into one with `prompt` and `expected`."""

import re
from typing import Any

import pandas as pd

from reasonlab.answers.expected import any_of
from reasonlab.errors import InputError, notify
from reasonlab.tasks import names
from reasonlab.tasks.answers import accepted_answers, result_of
from reasonlab.tasks.cells import as_text, nested, tidy_text, without_arrays
from reasonlab.tasks.columns import Columns, answer_column, choose_columns, lacks_prompts, note_unused
from reasonlab.tasks.conversations import is_conversation, is_message_list, split_reply
from reasonlab.tasks.letters import are_letters, as_letters
from reasonlab.tasks.options import Options, options_in_cells, options_in_columns, usual_option_columns
from reasonlab.tasks.source import Source

_UNSENT = "reasonlab_unsent"  # in a table's attrs, so that `sweep` does not repeat what `read_tasks` said
_SUSPICIOUS_RUN = 10  # this many answers with one letter are no accident


def arranged(source: Source) -> pd.DataFrame:
    """A table that is arranged already comes back the same, since `sweep` arranges whatever it is given."""
    if lacks_prompts(source):
        return _for_a_template(source)
    columns = choose_columns(source)
    prompts = _prompts(source, columns)
    cells = source.values(columns.expected) if columns.expected else [None] * len(prompts)
    prompts, cells = _without_replies(source, columns, prompts, cells)
    answers = accepted_answers(columns.expected or "", cells)
    options = _options(source, columns, prompts, answers)

    if options:
        expected = _expected_letters(source, answers, options)
        prompts = [offered.under(_question(prompt)) for prompt, offered in zip(prompts, options, strict=True)]
    elif columns.are_ours and columns.expected in (None, "expected"):
        expected = [as_text(cell) for cell in cells]
    else:
        expected = [any_of([result_of(answer) for answer in each]) if each else None for each in answers]

    table = _own_columns(source, [columns.prompt, columns.expected, *(columns.options if options else [])])
    ours = {columns.prompt: ("prompt", prompts)}
    if columns.expected or any(expected):
        ours[columns.expected or ""] = ("expected", expected)
    for old, (new, values) in ours.items():
        table.insert(_position(source, table, old), new, pd.Series(values, dtype=object))
    if columns.are_ours:
        if columns.options and not options:
            table.attrs[_UNSENT] = columns.options
        return table
    note_unused(source, columns, has_answers=any(expected))
    return _with_ids(source, table)


def _for_a_template(source: Source) -> pd.DataFrame:
    column = answer_column(source)
    table = _own_columns(source, [column])
    if column == "expected":
        return table.assign(expected=pd.Series(map(as_text, source.values(column)), dtype=object))
    if column:
        answers = accepted_answers(column, source.values(column))
        return table.assign(expected=pd.Series([any_of(each) if each else None for each in answers], dtype=object))
    return table


def _prompts(source: Source, columns: Columns) -> list[Any]:
    prompts = []
    for index, cell in enumerate(source.values(columns.prompt)):
        if columns.prompt != "prompt" and is_conversation(messages := nested(cell)):
            cell = messages
        if not (columns.are_ours or is_message_list(cell)):
            cell = _parts(cell).get("stem", cell)
            if isinstance(cell, list | dict):  # as text, it might show the answer
                raise InputError(f"{source.place(index)} has a {columns.prompt!r} that is neither text nor messages.")
            cell = tidy_text(cell)
        if as_text(cell) is None:
            raise InputError(f"{source.place(index)} has no prompt. Fill it in or delete it.")
        prompts.append(cell)
    return prompts


def _parts(question: Any) -> dict[str, Any]:
    """The `stem` and `choices` of a question of ARC's kind; nothing for any other."""
    parts = nested(question)
    return parts if isinstance(parts, dict) and "stem" in parts else {}


def _without_replies(
    source: Source, columns: Columns, prompts: list[Any], cells: list[Any]
) -> tuple[list[Any], list[Any]]:
    """A conversation's closing assistant turn is its answer, unless the table gives one."""
    prompts, cells = list(prompts), list(cells)
    for index, prompt in enumerate(prompts):
        asked, reply = split_reply(prompt) if is_message_list(prompt) else (prompt, None)
        given = as_text(cells[index])
        if reply is None or (columns.prompt == "prompt" and _is_prefill(reply, given)):
            continue
        if not asked:
            raise InputError(f"{source.place(index)} has no message before the assistant's answer.")
        if not (given or reply.strip()):
            raise InputError(f"{source.place(index)} ends in an assistant turn with no text to expect.")
        prompts[index] = asked
        if given is None:
            cells[index] = result_of(reply)
    return prompts, cells


def _is_prefill(reply: str, expected: str | None) -> bool:
    """Whether the assistant's turn only opens an answer, as "Let me think" does."""
    return expected is not None and not re.search(rf"(?<!\w){re.escape(result_of(expected))}(?!\w)", reply, re.I)


def _question(prompt: Any) -> Any:
    return prompt if is_message_list(prompt) else as_text(prompt)


def _options(source: Source, columns: Columns, prompts: list[Any], answers: list[list[str]]) -> list[Options]:
    """Each task's options, or an empty list if none are to be sent."""
    layout = source.origin.layout
    if columns.are_ours:
        is_asked_for = layout.choices is not None or layout.expected_as is not None
        if columns.options and not is_asked_for:
            return _options_if_plain(source, columns, prompts, answers)
    elif layout.choices is None:
        inner = [_parts(cell).get("choices") for cell in source.values(columns.prompt)]
        if any(inner):
            return options_in_cells(source, inner)
    options = options_in_columns(source, columns.options) if columns.options else []
    return options if any(each.texts for each in options) else []


def _options_if_plain(source: Source, columns: Columns, prompts: list[Any], answers: list[list[str]]) -> list[Options]:
    """Beside a `prompt`, such columns may be the user's own notes. Only answers that are letters settle it."""
    try:
        options = options_in_columns(source, columns.options)
    except InputError:
        options = []
    if options and all(each.are_in(_question(prompt)) for each, prompt in zip(options, prompts, strict=True)):
        return []
    if options and are_letters(answers, options):
        return options
    if source.table.attrs.get(_UNSENT) != columns.options:
        notify(
            f"What {source.origin.name} has in {', '.join(columns.options)} is not sent to the model. "
            f"To send it as the options: {source.origin.call(choices=columns.options)}"
        )
    return []


def _expected_letters(source: Source, answers: list[list[str]], options: list[Options]) -> list[str | None]:
    unscored = [[] if offered.best else accepted for accepted, offered in zip(answers, options, strict=True)]
    named = as_letters(source, unscored, options)
    letters = [offered.best or each for each, offered in zip(named, options, strict=True)]
    expected = [any_of(each) if each else None for each in letters]
    if len(expected) >= _SUSPICIOUS_RUN and expected[0] and len(set(expected)) == 1:
        notify(f"Every answer in {source.origin.name} is {expected[0]}, which favours a model that leans to it.")
    return expected


def _own_columns(source: Source, used: list[str | None]) -> pd.DataFrame:
    table = source.table.drop(columns=[name for name in used if name in source.table])
    for name in table.columns:
        if table[name].dtype == object:
            table[name] = pd.Series([without_arrays(value) for value in table[name]], dtype=object)
    # Under these names a column would be taken for ours, or for the options, when the table is swept.
    displaced = ["prompt", "expected"]
    if source.origin.layout.choices is not None:
        displaced += usual_option_columns(source)
    return _set_aside(table, displaced)


def _set_aside(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    for name in columns:
        new = f"source_{name}"
        while new in table:
            new = f"source_{new}"
        table = table.rename(columns={name: new})
    return table


def _position(source: Source, table: pd.DataFrame, old: str) -> int:
    """Our own columns keep their places, and others come first."""
    original = list(source.table.columns)
    if old in (*names.OUR_PROMPTS, "expected"):
        earlier = {"prompt" if name == "messages" else name for name in original[: original.index(old)]}
        return sum(name in earlier for name in table.columns)
    return list(table.columns).index("prompt") + 1 if "prompt" in table else 0


def _with_ids(source: Source, table: pd.DataFrame) -> pd.DataFrame:
    """Published sets repeat questions, and their `task` is often a category. Neither may stop a sweep."""
    for name in (*source.columns_among(["task"]), *source.columns_among(names.IDS)):
        if name not in table:
            continue
        ids = [as_text(value) for value in source.values(name)]
        if all(ids) and len(set(ids)) == len(ids):
            return _with_task(table.drop(columns=name), ids)
    table = _set_aside(table, ["task"])
    repeats = table[table["prompt"].map(as_text).duplicated(keep=False)].map(as_text)
    if repeats.drop_duplicates()["prompt"].duplicated().any():
        return _with_task(table, [str(number) for number in range(1, len(table) + 1)])
    return table


def _with_task(table: pd.DataFrame, ids: list[Any]) -> pd.DataFrame:
    table = _set_aside(table, ["task"])
    table.insert(0, "task", pd.Series(ids, dtype=object))
    return table
