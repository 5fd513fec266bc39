"""Turn a table in any of the usual layouts into one with `prompt` and `expected`."""

import hashlib
import json
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from reasonlab.answers.choice import options_in
from reasonlab.answers.expected import any_of
from reasonlab.answers.tool_calls import calls_in
from reasonlab.errors import InputError, notify
from reasonlab.tasks.attachments import attachment_columns, located, named_files, short_name
from reasonlab.tasks.cells import accepted_answers, as_text, nested, result_of, tidy_text, without_arrays
from reasonlab.tasks.columns import Columns, choose_columns, note_doubts
from reasonlab.tasks.conversations import is_message_list, split_reply
from reasonlab.tasks.options import (
    Options,
    are_letters,
    as_letters,
    options_in_cells,
    options_in_columns,
    usual_option_columns,
    without_mask,
)
from reasonlab.tasks.source import ANSWERS, IDS, OUR_PROMPTS, WORKED_ANSWERS, Source
from reasonlab.wire.formats import is_conversation

_ASKS_FOR_ALL = re.compile(r"\ball that apply\b|\b(?:select|choose|pick|name|list) (?:all|every)\b|多选", re.IGNORECASE)
_SUSPICIOUS_RUN = 10  # this many answers with one letter are no accident


def arranged(source: Source) -> pd.DataFrame:
    """A table that is arranged already comes back the same, since `sweep` arranges whatever it is given."""
    columns = choose_columns(source)
    cells = source.values(columns.expected) if columns.expected else [None] * len(source.table)
    prompts: list[Any] = []
    if columns.prompt:
        prompts, cells = _without_replies(source, columns, _prompts(source, columns.prompt), cells)
    answers = accepted_answers(columns.expected or "", cells)

    if options := _options(source, columns, prompts, answers):
        answers = list(map(without_mask, answers, options))
        expected = _expected_letters(source, prompts, answers, options)
        prompts = [offered.under(_question(prompt)) for prompt, offered in zip(prompts, options, strict=True)]
    elif columns.expected in (None, "expected"):
        expected = [as_text(cell) for cell in cells]
    else:
        expected = list(map(_expected_text, answers, prompts or [None] * len(answers)))

    table = _own_columns(source, columns, has_options=bool(options))
    if columns.prompt:
        table.insert(_position(source, table, columns.prompt), "prompt", pd.Series(prompts, dtype=object))
    if columns.expected or any(expected):
        table.insert(_position(source, table, columns.expected), "expected", pd.Series(expected, dtype=object))
    if columns.prompt:
        note_doubts(source, columns, has_answers=any(expected))
    return _with_ids(source, _with_attachments(source, table), columns)


def _prompts(source: Source, column: str) -> list[Any]:
    prompts = []
    for index, cell in enumerate(source.values(column)):
        if is_conversation(messages := nested(cell)):
            cell = messages
        elif not is_message_list(cell):
            cell = _parts(cell).get("stem", cell)
            if isinstance(cell, list | tuple | dict):  # as text, it might show the answer
                raise InputError(f"{source.place(index)} has a {column!r} that is neither text nor messages.")
            cell = cell if column in OUR_PROMPTS else tidy_text(cell)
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
    """Whether the assistant's turn only opens an answer, as "Let me think" does. A tool call is a whole answer."""
    if expected is None or calls_in(reply):
        return False
    return not re.search(rf"(?<!\w){re.escape(result_of(expected))}(?!\w)", reply, re.I)


def _question(prompt: Any) -> Any:
    return prompt if is_message_list(prompt) else as_text(prompt)


def _options(source: Source, columns: Columns, prompts: list[Any], answers: list[list[str]]) -> list[Options]:
    """Each task's options, or an empty list if none are to be sent."""
    layout = source.origin.layout
    if columns.prompt and layout.choices is None:
        inner = [_parts(cell).get("choices") for cell in source.values(columns.prompt)]
        if any(inner):
            return options_in_cells(source, inner)
    if not columns.options:
        return []
    is_asked_for = layout.choices is not None or layout.expected_as is not None
    if not is_asked_for and columns.prompt in OUR_PROMPTS and columns.expected in (None, "expected"):
        return _options_if_lettered(source, columns, prompts, answers)
    options = options_in_columns(source, columns.options)
    return options if any(each.texts for each in options) else []


def _options_if_lettered(
    source: Source, columns: Columns, prompts: list[Any], answers: list[list[str]]
) -> list[Options]:
    """`prompt` and `expected` are rewritten only if the answers are letters. Otherwise the sweep adds the options."""
    try:
        options = options_in_columns(source, columns.options)
    except InputError:
        options = []
    if options and all(each.are_in(_question(prompt)) for each, prompt in zip(options, prompts, strict=True)):
        return []
    return options if options and are_letters(answers, options) else []


def _expected_text(answers: list[str], prompt: Any) -> str | None:
    """Any one of the answers is right, unless they are letters of options that the prompt lists."""
    if len(answers) > 1 and isinstance(prompt, str) and set(answers) <= set(options_in(prompt)):
        return ", ".join(answers)
    return any_of([result_of(answer) for answer in answers]) if answers else None


def _expected_letters(
    source: Source, prompts: list[Any], answers: list[list[str]], options: list[Options]
) -> list[str | None]:
    """Options that an answer lists are right together. Of those that only share the top score, any one will do."""
    unscored = [[] if offered.best else accepted for accepted, offered in zip(answers, options, strict=True)]
    named = as_letters(source, unscored, options)
    expected: list[str | None] = []
    for letters, given, offered, prompt in zip(named, unscored, options, prompts, strict=True):
        letters = list(dict.fromkeys(offered.best or letters))
        if offered.best:
            are_together = bool(_ASKS_FOR_ALL.search(as_text(prompt) or ""))
        else:
            are_twins = len({offered.lettered.get(letter) for letter in letters}) == len(given) == 1
            are_together = bool(offered.texts) and not are_twins
        expected.append((", ".join(letters) if are_together else any_of(letters)) if letters else None)
    if len(expected) >= _SUSPICIOUS_RUN and expected[0] and len(set(expected)) == 1:
        notify(f"Every answer in {source.origin.name} is {expected[0]}, which favours a model that leans to it.")
    return expected


def _own_columns(source: Source, columns: Columns, *, has_options: bool) -> pd.DataFrame:
    """The user's own columns. Any that a second reading would take for the prompt, answer or options is renamed."""
    layout = source.origin.layout
    used = [columns.prompt, columns.expected, *(columns.options if has_options else [])]
    table = source.table.drop(columns=[name for name in used if name in source.table])
    for name in table.columns:
        if table[name].dtype == object:
            table[name] = pd.Series([without_arrays(value) for value in table[name]], dtype=object)
    if "system" in table:
        table["system"] = table["system"].map(_system, na_action="ignore")
    table = _set_aside(table, ["prompt", "expected"])
    if layout.expected == "":
        table = _set_aside(table, source.columns_among([*ANSWERS, *WORKED_ANSWERS]))
    if has_options or layout.choices is not None:
        while rivals := usual_option_columns(replace(source, table=table)):
            table = _set_aside(table, rivals)
    return table


def _system(cell: Any) -> Any:
    """Anthropic's list of blocks, which a CSV file holds as text. Any other cell is returned as it is."""
    blocks = nested(cell)
    are_blocks = is_message_list(blocks) and all(block.get("type") == "text" for block in blocks)
    return blocks if are_blocks else cell


def _set_aside(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    for name in columns:
        new = f"source_{name}"
        while new in table:
            new = f"source_{new}"
        table = table.rename(columns={name: new})
    return table


def _position(source: Source, table: pd.DataFrame, old: str | None) -> int:
    """Our own columns keep their places, and others come first."""
    original = list(source.table.columns)
    if old in (*OUR_PROMPTS, "expected"):
        earlier = {"prompt" if name == "messages" else name for name in original[: original.index(old)]}
        return sum(name in earlier for name in table.columns)
    return list(table.columns).index("prompt") + 1 if "prompt" in table else 0


def _with_attachments(source: Source, table: pd.DataFrame) -> pd.DataFrame:
    columns = attachment_columns(source)
    files = pd.Series(located(source, columns), dtype=object)
    if columns == ["attachments"] and source.origin.layout.images is None:
        return table.assign(attachments=files)
    if "attachments" in table and source.origin.layout.images is None:
        notify(
            f"What {source.origin.name} has in 'attachments' is not sent, and is now 'source_attachments'. "
            f"If it names images or PDFs to send: {source.origin.call(images='attachments')}"
        )
    table = _set_aside(table, ["attachments"])
    return table.assign(attachments=files) if columns else table


def _with_ids(source: Source, table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """`task` gives the ids, or else `sweep` makes them from `prompt`. This adds them where neither will do."""
    if columns.prompt not in (None, *OUR_PROMPTS):
        # Published sets repeat questions, and their `task` is often a category. Neither may stop a sweep.
        for name in (*source.columns_among(["task"]), *source.columns_among(IDS)):
            ids = [as_text(value) for value in table.get(name, pd.Series([None]))]
            if all(ids) and len(set(ids)) == len(ids):
                return _with_task(table.drop(columns=name), ids)
        table = _set_aside(table, ["task"])
        asked = table[[name for name in ("prompt", "attachments") if name in table]].map(as_text)
        repeats = table[asked.duplicated(keep=False)].map(as_text).drop_duplicates()
        if repeats.duplicated(list(asked.columns)).any():
            return _with_task(table, [str(number) for number in range(1, len(table) + 1)])
    if "attachments" in table and table["attachments"].map(bool).any():
        return _with_task(table.drop(columns="task", errors="ignore"), _ids_by_files(source, table))
    return table


def _ids_by_files(source: Source, table: pd.DataFrame) -> list[str | None]:
    """One prompt is often asked of many files. The paths count as written, so a moved folder keeps its ids."""
    ids: list[str | None] = []
    asked = ["prompt", "system"] if "prompt" in table else table.columns.difference(["expected", "attachments"])
    for row, files in zip(table.to_dict("records"), named_files(source, attachment_columns(source)), strict=True):
        given = as_text(row.get("task"))
        if given or not files:
            ids.append(given)
            continue
        identity = json.dumps([files, *(as_text(row.get(name)) for name in asked)])
        ids.append(f"{short_name(files[0])}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}")
    return ids


def _with_task(table: pd.DataFrame, ids: list[Any]) -> pd.DataFrame:
    table = _set_aside(table, ["task"])
    table.insert(0, "task", pd.Series(ids, dtype=object))
    return table
