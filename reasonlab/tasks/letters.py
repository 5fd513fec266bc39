"""Turn the answers of multiple-choice tasks into letters, whether they are labels, indexes or the options' texts."""

import re
from collections.abc import Callable
from functools import partial
from string import ascii_uppercase

from reasonlab.errors import InputError
from reasonlab.tasks.options import Options
from reasonlab.tasks.source import Source

Reading = Callable[[str, Options], list[str]]  # the letters that an answer stands for; none if it does not fit

_MARKED = re.compile(r"(?:option\s+)?\(?(\w+)(?:[.):]\s*(.*))?", re.DOTALL | re.IGNORECASE)
_INDEX = re.compile(r"(\d{1,2})(\.0+)?")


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


def are_letters(answers: list[list[str]], options: list[Options]) -> bool:
    return any(answers) and not _misfits(_read(_by_letter, answers, options), answers)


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
    """`B`, `(b)`, `B. Neon`, or the label that the file gives the option."""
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
