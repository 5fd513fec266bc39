"""The accepted answers in a published file's answer field."""

from typing import Any

from reasonlab.answers.claims import last_boxed
from reasonlab.answers.expected import worked_result
from reasonlab.storage.sheets import name_key
from reasonlab.tasks.cells import nested, tidy_text


def accepted_answers(column: str, cells: list[Any]) -> list[list[str]]:
    """For each cell, the answers of which any one is right."""
    # A CSV file holds lists as text. Only a whole column of them is taken so, as "[1, 2]" may be an interval.
    parsed = [nested(cell) for cell in cells]
    if all(_lists_answers(value) for value in parsed if value is not None):
        cells = parsed
    elif name_key(column).endswith("answers"):
        cells = [cell.split(";") if isinstance(cell, str) else cell for cell in cells]
    return [_answers(cell) for cell in cells]


def result_of(solution: str) -> str:
    """What a worked solution comes to: the text after `####`, or in its last box. Other text is returned as it is."""
    result = worked_result(solution)
    return last_boxed(result) or result


def _lists_answers(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) or _wrapped(each) is not None for each in value)
    return _wrapped(value) is not None


def _answers(value: Any) -> list[str]:
    if (inner := _wrapped(value)) is not None:
        return _answers(inner)
    items = value if isinstance(value, list | tuple) else [value]
    texts: list[str | None] = []
    for item in items:
        texts += [tidy_text(item)] if _wrapped(item) is None else _answers(item)
    return [text for text in texts if text]


def _wrapped(value: Any) -> list[Any] | None:
    """The answers in an object of SQuAD's or TriviaQA's kind. Any other object is itself the answer, as JSON."""
    if not isinstance(value, dict):
        return None
    fields = {name_key(name): each for name, each in value.items()}
    if isinstance(fields.get("aliases"), list):
        return [fields.get("value"), *fields["aliases"]]
    if isinstance(fields.get("text"), list):
        return list(fields["text"])
    if "text" in fields and "answer_start" in fields:
        return [fields["text"]]
    return None
