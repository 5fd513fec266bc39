"""Decide which of a table's columns hold the prompts, the options and the answers."""

import re
from dataclasses import dataclass

from reasonlab.errors import InputError, did_you_mean, notify
from reasonlab.storage.sheets import name_key
from reasonlab.tasks import names
from reasonlab.tasks.options import usual_option_columns
from reasonlab.tasks.source import Source

_ANSWER_LIKE = re.compile("answer|label|target|solution|correct|gold")


@dataclass(frozen=True)
class Columns:
    prompt: str
    expected: str | None
    options: list[str]

    @property
    def are_ours(self) -> bool:
        """Whether the table is in our own layout, where no other name is given a meaning."""
        return self.prompt in names.OUR_PROMPTS


def choose_columns(source: Source) -> Columns:
    layout = source.origin.layout
    prompt = _prompt_column(source) if layout.prompt is None else source.column(layout.prompt)
    options = _option_columns(source)
    if layout.expected is not None:
        expected: str | None = source.column(layout.expected)
    elif "expected" in source.table:
        expected = "expected"
    elif prompt in names.OUR_PROMPTS:
        expected = None
    else:
        expected = _answer_column(source, prompt, has_options=bool(options))
    if expected == prompt:
        raise InputError(f"The column {prompt!r} cannot hold both the prompts and the expected answers.")
    if expected in options and len(options) == 1:
        raise InputError(f"The column {expected!r} cannot hold both the options and the expected answers.")
    return Columns(prompt, expected, options)


def lacks_prompts(source: Source) -> bool:
    """Whether a template is to make the prompts, as no one column holds them."""
    if not source.origin.may_lack_prompts or source.columns_among(names.OUR_PROMPTS):
        return False
    questions = source.columns_among(names.QUESTIONS)
    return not questions or (len(questions) > 1 and bool(source.origin.templated))


def answer_column(source: Source) -> str | None:
    """The column of expected answers, for a template that must not show it by mistake."""
    if not lacks_prompts(source):
        return choose_columns(source).expected
    if source.origin.layout.expected is not None:
        return source.column(source.origin.layout.expected)
    named = [name for name in source.columns_among(names.ANSWERS) if name not in source.origin.templated]
    return source.find("expected") or _only(source, named, "expected")


def note_unused(source: Source, columns: Columns, *, has_answers: bool) -> None:
    """Say which columns of a published file look as if they matter, and are only carried along."""
    used = [columns.prompt, columns.expected, *columns.options]
    unused = [name for name in source.table.columns if name not in used and source.table[name].notna().any()]
    for name in unused:
        if name_key(name) in names.CONTEXTS and not source.origin.templated:
            notify(
                f"The column {name!r} of {source.origin.name} is not sent to the model, only {columns.prompt!r}. "
                f"If the tasks need it, sweep with a template such as '{{{name}}} {{prompt}}'."
            )
    likely = [name for name in unused if _ANSWER_LIKE.search(name.lower())]
    if likely and not has_answers:
        notify(
            f"The tasks have no expected answers. If {likely[0]!r} holds them: {source.origin.call(expected=likely[0])}"
        )


def _prompt_column(source: Source) -> str:
    for name in names.OUR_PROMPTS:
        if column := source.find(name):
            return column
    if column := _only(source, source.columns_among(names.QUESTIONS), "prompt"):
        return column
    raise InputError(
        f"There is no 'prompt' column in {source.origin.name}, only {source.listed()}."
        f"{did_you_mean('prompt', source.table.columns)} Name the column of prompts: "
        f"{source.origin.call(prompt='NAME')}\nIf several columns make the prompt, sweep with template=."
    )


def _option_columns(source: Source) -> list[str]:
    choices = source.origin.layout.choices
    if choices is None:
        return usual_option_columns(source)
    return [source.column(name) for name in ([choices] if isinstance(choices, str) else choices)]


def _answer_column(source: Source, prompt: str, *, has_options: bool) -> str | None:
    for keys in (names.ANSWERS, names.PICKED_OPTIONS if has_options else (), names.WORKED_ANSWERS):
        candidates = [name for name in source.columns_among(keys) if name != prompt]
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
