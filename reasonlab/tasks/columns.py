"""Decide what each column holds. An argument wins, then one of our names, then a published name."""

import re
from dataclasses import dataclass

from reasonlab.errors import InputError, did_you_mean, notify
from reasonlab.tasks.cells import as_text, result_of
from reasonlab.tasks.options import usual_option_columns
from reasonlab.tasks.source import (
    ANSWERS,
    OUR_PROMPTS,
    PICKED_OPTIONS,
    QUESTIONS,
    WORKED_ANSWERS,
    Source,
    argument,
)

_ANSWER_LIKE = re.compile("answer|label|target|solution|correct|gold")


@dataclass(frozen=True)
class Columns:
    prompt: str | None  # None if a template is to make the prompts
    expected: str | None
    options: list[str]


def choose_columns(source: Source) -> Columns:
    layout = source.origin.layout
    if _lacks_prompts(source):
        return Columns(None, _answer_column(source, None, has_options=False), [])
    prompt = _prompt_column(source) if layout.prompt is None else source.column(layout.prompt)
    options = usual_option_columns(source) if layout.choices is None else source.columns(layout.choices)
    expected = _answer_column(source, prompt, has_options=bool(options))
    if expected == prompt:
        raise InputError(f"The column {prompt!r} cannot hold both the prompts and the expected answers.")
    if expected in options and len(options) == 1:
        raise InputError(f"The column {expected!r} cannot hold both the options and the expected answers.")
    return Columns(prompt, expected, options)


def note_doubts(source: Source, columns: Columns, *, has_answers: bool) -> None:
    """Say which column looks as if it holds the answers and is not used, and which may be used by mistake."""
    origin, used = source.origin, [columns.prompt, columns.expected, *columns.options]
    unused = [name for name in source.table.columns if name not in used and source.table[name].notna().any()]
    unused = [name for name in unused if not (origin.shows(name) or name.startswith("source_"))]
    if origin.layout.expected is not None:
        return
    likely = [name for name in unused if _ANSWER_LIKE.search(name.lower())]
    if likely and not has_answers:
        notify(f"The tasks have no expected answers. If {likely[0]!r} holds them: {argument('expected', likely[0])}")
    # With no result marked in it, such a column may as well hold what some model once said.
    if columns.expected in source.columns_among(WORKED_ANSWERS):
        texts = [text for text in map(as_text, source.values(columns.expected)) if text]
        if texts and all(result_of(text) == text for text in texts):
            notify(
                f"The whole text in {columns.expected!r} of {origin.name} is taken for the expected answer. "
                f"If it is not: {origin.call(expected='')}"
            )


def _lacks_prompts(source: Source) -> bool:
    """Whether a template is to make the prompts, as no one column holds them."""
    if not source.origin.may_lack_prompts or source.columns_among(OUR_PROMPTS):
        return False
    questions = source.columns_among(QUESTIONS)
    return not questions or (len(questions) > 1 and bool(source.origin.templates))


def _prompt_column(source: Source) -> str:
    for name in OUR_PROMPTS:
        if column := source.find(name):
            return column
    if column := _only(source, source.columns_among(QUESTIONS), "prompt"):
        return column
    raise InputError(
        f"There is no 'prompt' column in {source.origin.name}, only {source.listed()}."
        f"{did_you_mean('prompt', source.table.columns)} Name the column of prompts: "
        f"{source.origin.call(prompt='NAME')}\nIf several columns make the prompt, sweep with template=."
    )


def _answer_column(source: Source, prompt: str | None, *, has_options: bool) -> str | None:
    named = source.origin.layout.expected
    if named:
        return source.column(named)
    if "expected" in source.table:
        return "expected"
    if named == "":
        return None
    for keys in (ANSWERS, PICKED_OPTIONS if has_options else (), WORKED_ANSWERS):
        # What a template shows to the model is part of the question.
        candidates = [name for name in source.columns_among(keys) if name != prompt and not source.origin.shows(name)]
        if column := _only(source, candidates, "expected"):
            return column
    return None


def _only(source: Source, candidates: list[str], argument: str) -> str | None:
    """The one candidate. Empty columns and copies of it are no rivals."""
    filled = [name for name in candidates if source.table[name].notna().any()] or candidates
    if any(source.values(name) != source.values(filled[0]) for name in filled[1:]):
        what = "prompts" if argument == "prompt" else "expected answers"
        calls = "".join(f"\n{source.origin.call(**{argument: name})}" for name in filled)
        raise InputError(
            f"In {source.origin.name}, the {what} could be in {' or '.join(map(repr, filled))}. Choose one:{calls}"
        )
    return filled[0] if filled else None
