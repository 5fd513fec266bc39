"""Find a multiple-choice task's options, put them under its question, and turn its answer into a letter."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from reasonlab.errors import InputError
from reasonlab.storage.sheets import name_key
from reasonlab.tasks.cells import nested, tidy_text
from reasonlab.tasks.conversations import Messages, text_of, with_text_added
from reasonlab.tasks.source import OPTIONS, SCORED_OPTIONS, Source

_LETTERED_COLUMN = re.compile(r"(|option_?|choice_?|answer_?|opt?_?)\(?([a-z])[.)]?")
_NUMBERED_COLUMN = re.compile(r"(option_?|opt_?|choice_?|ending_?|sol)(\d\d?)")
_OWN_LETTER = re.compile(r"\(?([A-Z])[.):]\s*(\S.*)", re.DOTALL)
_MARKED = re.compile(r"(?:option\s+)?\(?(\w+)(?:[.):]\s*(.*))?", re.DOTALL | re.IGNORECASE)
_INDEX = re.compile(r"(\d{1,2})(\.0+)?")


@dataclass(frozen=True)
class Options:
    texts: list[str]
    labels: list[str] = field(default_factory=list)  # the file's own, such as "1" to "4"
    best: list[str] = field(default_factory=list)  # the letters that the file scores highest

    @property
    def lettered(self) -> dict[str, str]:
        return dict(zip(ascii_uppercase, self.texts, strict=False))

    def lettered_lines(self) -> str:
        return "\n".join(f"{letter}. {text}" for letter, text in self.lettered.items())

    def bulleted_lines(self) -> str:
        return "\n".join(f"- {text}" for text in self.texts)

    def are_in(self, prompt: str | Messages) -> bool:
        question = prompt if isinstance(prompt, str) else text_of(prompt[-1])
        return all(
            text in question and re.search(rf"\b{letter}[.):\]]\s*{re.escape(text)}", question)
            for letter, text in self.lettered.items()
        )

    def under(self, prompt: str | Messages) -> str | Messages:
        if self.are_in(prompt):
            return prompt
        lines = self.lettered_lines()
        return f"{prompt.rstrip()}\n\n{lines}" if isinstance(prompt, str) else with_text_added(prompt, lines)


Reading = Callable[[str, Options], list[str]]  # the letters that an answer stands for; none if it does not fit


def usual_option_columns(source: Source) -> list[str]:
    """One column of lists, or a series such as A to D or `option_1` to `option_4`."""
    for key in (SCORED_OPTIONS, *OPTIONS):
        for column in source.columns_among([key]):
            if key == SCORED_OPTIONS and source.table[column].notna().any():
                return [column]
            if any(_may_be_options(nested(cell)) for cell in source.values(column)):
                return [column]
    series: dict[str, dict[str, str]] = defaultdict(dict)
    for name in source.table.columns:
        if found := _LETTERED_COLUMN.fullmatch(name_key(name)) or _NUMBERED_COLUMN.fullmatch(name_key(name)):
            series[found[1]][found[2]] = name
    for members in series.values():
        numbers = map(str, range(0 if "0" in members else 1, 100))
        marks = takewhile(members.__contains__, ascii_lowercase if "a" in members else numbers)
        columns = [members[mark] for mark in marks]
        if len(columns) > 1 and columns != ["a", "b"]:  # those two are more often a sum's operands
            return columns
    return []


def _may_be_options(cell: Any) -> bool:
    """A column `choices` may also hold their number, and `options` the settings of a request."""
    if isinstance(cell, dict):
        has_texts = all(isinstance(each, str | list | None) for each in cell.values())
        return bool(cell) and (has_texts or all(len(str(label)) == 1 for label in cell))
    return isinstance(cell, list) or (isinstance(cell, str) and not cell.isdigit())


def options_in_columns(source: Source, columns: list[str]) -> list[Options]:
    if len(columns) == 1:
        return options_in_cells(source, source.values(columns[0]))
    labels = columns if all(len(name) == 1 and name.isalpha() for name in columns) else []
    rows = zip(*map(source.values, columns), strict=True)
    return [_checked(source, index, list(cells), labels) for index, cells in enumerate(rows)]


def options_in_cells(source: Source, cells: list[Any]) -> list[Options]:
    return [_from_cell(source, index, nested(cell)) for index, cell in enumerate(cells)]


def _from_cell(source: Source, index: int, cell: Any) -> Options:
    if cell is None:
        return Options([])
    if isinstance(cell, list) and not any(isinstance(each, dict | list) for each in cell):
        return _checked(source, index, cell, [])
    if isinstance(cell, list) and all(isinstance(each, dict) and "text" in each for each in cell):
        return _checked(source, index, [each["text"] for each in cell], [each.get("label") for each in cell])
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):
        return _checked(source, index, cell["text"], cell.get("label") or [])
    if isinstance(cell, dict):
        given = {key: value for key, value in cell.items() if value is not None}  # Parquet fills in other rows' keys
        if source.columns_among([SCORED_OPTIONS]) and all(isinstance(score, int | float) for score in given.values()):
            return _scored(source, index, given)
        if all(len(str(label)) == 1 for label in given):
            labels = sorted(given, key=str)
            return _checked(source, index, [given[label] for label in labels], labels)
    raise _unusable(source, index, f"has options that are not a list of texts: {str(cell)[:80]!r}")


def _scored(source: Source, index: int, scores: dict[str, float]) -> Options:
    texts = _checked(source, index, list(scores), []).texts
    highest = max(scores.values(), default=0)
    letters = zip(ascii_uppercase, scores.values(), strict=False)
    return Options(texts, best=[letter for letter, score in letters if score == highest > 0])


def _checked(source: Source, index: int, cells: list[Any], labels: list[Any]) -> Options:
    texts = [tidy_text(cell) or "" for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    if len(texts) == 1 or len(texts) > len(ascii_uppercase):
        raise _unusable(source, index, f"needs from 2 to {len(ascii_uppercase)} options, not {len(texts)}")
    if "" in texts:
        raise _unusable(source, index, f"has nothing for option {ascii_uppercase[texts.index('')]}")
    own_labels = [text for label in labels[: len(texts)] if (text := tidy_text(label))]
    return Options(_without_own_letters(texts), own_labels if len(own_labels) == len(texts) else [])


def _without_own_letters(texts: list[str]) -> list[str]:
    """Some files letter their options already, as in `A)21`."""
    parts = [found for text in texts if (found := _OWN_LETTER.fullmatch(text))]
    if "".join(found[1] for found in parts) == ascii_uppercase[: len(texts)]:
        return [found[2] for found in parts]
    return texts


def _unusable(source: Source, index: int, fault: str) -> InputError:
    return InputError(
        f"{source.place(index)} {fault}. Mend it, or send no options with {source.origin.call(choices=[])}"
    )


def as_letters(source: Source, answers: list[list[str]], options: list[Options]) -> list[list[str]]:
    """One reading must fit the whole table, since a single `2` could be an index or an option's text."""
    chosen = source.origin.layout.expected_as
    readings = {chosen: READINGS[chosen]} if chosen else READINGS
    results = {name: _read(reading, answers, options) for name, reading in readings.items()}
    fitting = {name: letters for name, letters in results.items() if not _misfits(letters, answers)}
    if "letter" in fitting and any(each.labels for each in options):
        return fitting["letter"]
    if fitting:
        return _agreed(source, fitting, answers)
    if not chosen:
        results["letter or text"] = _read(_by_letter_or_text, answers, options)
    closest = min(results.values(), key=lambda letters: len(_misfits(letters, answers)))
    if misfits := _misfits(closest, answers):
        index = misfits[0]
        raise InputError(
            f"{source.place(index)} expects {', '.join(answers[index])[:80]!r}, which does not name one of its "
            f"{len(options[index].texts)} options in the way that the other answers do. "
            f"Mend it, or send no options with {source.origin.call(choices=[])}"
        )
    return closest


def without_mask(answers: list[str], options: Options) -> list[str]:
    """The letters that a list such as [0, 1, 1, 0] marks. Any other answers are returned as they are."""
    if len(answers) == len(options.texts) > 2 and {each.lower() for each in answers} in ({"0", "1"}, {"true", "false"}):
        return [letter for letter, mark in zip(options.lettered, answers, strict=True) if mark.lower() in ("1", "true")]
    return answers


def are_letters(answers: list[list[str]], options: list[Options]) -> bool:
    return any(answers) and not _misfits(_read(_by_letter, answers, options), answers)


def answers_that_fit(reading: str, answers: list[str | None], options: list[Options]) -> int:
    pairs = zip(answers, options, strict=False)
    return sum(bool(answer and READINGS[reading](answer, offered)) for answer, offered in pairs)


def _read(reading: Reading, answers: list[list[str]], options: list[Options]) -> list[list[str]]:
    letters = []
    for accepted, offered in zip(answers, options, strict=True):
        # A task with no options keeps its answer.
        picked = [reading(answer, offered) if offered.texts else [answer] for answer in accepted]
        letters.append([letter for each in picked for letter in each] if all(picked) else [])
    return letters


def _misfits(letters: list[list[str]], answers: list[list[str]]) -> list[int]:
    return [index for index, accepted in enumerate(answers) if accepted and not letters[index]]


def _agreed(source: Source, fitting: dict[str, list[list[str]]], answers: list[list[str]]) -> list[list[str]]:
    for index, accepted in enumerate(answers):
        meanings = {name: " or ".join(letters[index]) for name, letters in fitting.items()}
        if len(set(meanings.values())) > 1:
            calls = "".join(
                f"\nIf it is {_MEANINGS[name]} ({letter}): {source.origin.call(expected_as=name)}"
                for name, letter in meanings.items()
            )
            raise InputError(
                f"{source.place(index)} expects {', '.join(accepted)!r}, and the other tasks do not show which "
                f"option that is.{calls}"
            )
    return next(iter(fitting.values()))


def _by_letter(answer: str, options: Options) -> list[str]:
    """`B`, `(b)`, `B. Neon`, the label that the file gives the option, or several letters, as in `B, C` or `BC`."""
    several = re.sub(r"[\s,;、，]|\band\b", "", answer)
    is_a_text = answer in options.texts or answer in options.labels
    if 1 < len(several) == len(set(several)) and set(several) <= set(options.lettered) and not is_a_text:
        return list(several)
    marked = _MARKED.fullmatch(answer)
    if not marked:
        return []
    letter_of = {letter: letter for letter in options.lettered}
    letter_of |= dict(zip(map(str.upper, options.labels), ascii_uppercase, strict=False))
    letter = letter_of.get(marked[1].upper())
    return [letter] if letter and marked[2] in (None, "", options.lettered[letter]) else []


def _by_text(answer: str, options: Options) -> list[str]:
    exact = [letter for letter, text in options.lettered.items() if text == answer]
    return exact or [letter for letter, text in options.lettered.items() if text.casefold() == answer.casefold()]


def _by_index(first: int, answer: str, options: Options) -> list[str]:
    index = _INDEX.fullmatch(answer)
    if index and 0 <= int(index[1]) - first < len(options.texts):
        return [ascii_uppercase[int(index[1]) - first]]
    return []


def _by_letter_or_text(answer: str, options: Options) -> list[str]:
    letters = {*_by_letter(answer, options), *_by_text(answer, options)}
    return list(letters) if len(letters) == 1 else []


READINGS: dict[str, Reading] = {
    "letter": _by_letter,
    "text": _by_text,
    "index0": partial(_by_index, 0),
    "index1": partial(_by_index, 1),
}
_MEANINGS = {
    "letter": "a letter",
    "text": "an option's text",
    "index0": "an index that counts from 0",
    "index1": "an index that counts from 1",
}
