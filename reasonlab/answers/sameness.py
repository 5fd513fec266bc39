"""Whether two answers to one task say the same thing, with no expected answer to go by.

Tool calls are compared by name and arguments, JSON field by field, and any other answer by its conclusion. Prose has
no conclusion, and only a judge can compare it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from reasonlab.answers.choice import options_in
from reasonlab.answers.conclusion import Conclusion, conclusion_of
from reasonlab.answers.numbers import parse_number
from reasonlab.answers.structures import Path, leaves, same_json
from reasonlab.answers.text import as_json, json_text
from reasonlab.answers.tool_calls import calls_in
from reasonlab.display.wording import listing
from reasonlab.errors import notify

ONLY_A_JUDGE = 'prose is compared only by a judge: rl.grade(runs, judge, only="unsure")'
LONGEST_QUESTION = 600  # characters from its end, where a question stands after its instructions
WORDS_IN_A_SENTENCE = 4  # that are not names or numbers
CHARACTERS_IN_A_SENTENCE = 12  # in a script that has no spaces
_EXPLAINS = re.compile(r"why|reason|explan|rationale|justif|thought|thinking|comment|note|summary|analysis", re.I)
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


@dataclass(frozen=True)
class Said:
    """What an answer says, in a form that can be compared. An empty answer has none of these."""

    text: str = ""
    fields: dict[Path, Any] | None = None  # of JSON, or of tool calls
    free_text: dict[Path, Any] = field(default_factory=dict)  # the fields that were set aside
    calls_tools: bool = False
    conclusion: Conclusion | None = None

    @property
    def is_prose(self) -> bool:
        return bool(self.text) and self.fields is None and self.conclusion is None


@dataclass(frozen=True)
class Grouping:
    """A task's answers, in groups that say the same thing.

    Attributes:
        groups: Each answer's group, counted from 0 in order of appearance. Empty answers share one.
        is_prose: Whether each answer is prose, which shares a group only with the same text.
        set_aside: The free-text fields that were not compared.
    """

    groups: list[int]
    is_prose: list[bool]
    set_aside: list[str]


def group_answers(answers: Sequence[str], prompt: str = "", free_text: Collection[str] | None = None) -> Grouping:
    """Group one task's answers. `free_text` is `free_text_fields` of a whole table, or by default of these answers.

    >>> group_answers(["10", "The answer is 10.0", "9", "The order was lost, and we are very sorry."]).groups
    [0, 0, 1, 2]
    """
    question = question_in(prompt)
    free_text = free_text_fields(answers) if free_text is None else free_text
    said = {answer: what_is_said(answer, question, free_text) for answer in dict.fromkeys(answers)}
    firsts: list[Said] = []
    groups = {}
    for answer, each in said.items():
        alike = (group for group, first in enumerate(firsts) if each.text == first.text or same(each, first))
        groups[answer] = next(alike, len(firsts))
        if groups[answer] == len(firsts):
            firsts.append(each)
    return Grouping(
        [groups[answer] for answer in answers],
        [said[answer].is_prose for answer in answers],
        fields_set_aside(said.values()),
    )


def same_answer(one: str, other: str, prompt: str = "", free_text: Collection[str] | None = None) -> bool | None:
    """Whether two answers say the same thing. None if only a judge can tell. An empty answer agrees with nothing.

    >>> same_answer("6 x 7 = 42", '{"answer": 42}'), same_answer("Van 7 came early, to our joy.", "Van 7 is lost")
    (True, None)
    """
    question = question_in(prompt)
    free_text = free_text_fields([one, other]) if free_text is None else free_text
    return same(what_is_said(one, question, free_text), what_is_said(other, question, free_text))


def free_text_fields(answers: Iterable[str]) -> frozenset[str]:
    """The fields of JSON answers, and the arguments of tool calls, that mostly hold sentences."""
    texts: Counter[str] = Counter()
    sentences_in: Counter[str] = Counter()
    for answer in set(answers):
        for path, value in (_fields_of(answer) or {}).items():
            if isinstance(value, str) and value.strip():
                name = _name_of(path)
                texts[name] += 1
                sentences_in[name] += _is_free_text(name, value)
    return frozenset(name for name in texts if 2 * sentences_in[name] >= texts[name])


def fields_set_aside(said: Iterable[Said]) -> list[str]:
    compared = (each for each in said if each.fields is not None and not each.calls_tools)
    return sorted({_name_of(path) for each in compared for path in each.free_text})


def notify_of_set_aside(said: Iterable[Said]) -> None:
    if names := fields_set_aside(said):
        notify(f"The answers were compared without their free text, in {listing(list(map(repr, names)), limit=10)}.")


@lru_cache(maxsize=256)
def question_in(prompt: str) -> str:
    """The part of a prompt that bears on reading an answer, so that a long system prompt takes no time."""
    prompt = _last_user_turn(prompt)
    options = options_in(prompt)
    start = prompt.rfind(next(iter(options.values()))) if options else len(prompt)
    return prompt[max(0, start - LONGEST_QUESTION) :]


def what_is_said(answer: str, question: str, free_text: Collection[str]) -> Said:
    answer = answer.strip()
    fields = _fields_of(answer)
    if fields is None:
        return Said(answer, conclusion=conclusion_of(answer, question))
    aside = {path: value for path, value in fields.items() if _name_of(path) in free_text}
    kept = {path: value for path, value in fields.items() if path not in aside}
    if calls_in(answer):
        return Said(answer, kept, aside, calls_tools=True)
    # A lone value, as in {"answer": 7}, can also be compared with an answer that is not JSON.
    values = list((kept or aside).values())
    conclusion = conclusion_of(json_text(values[0]), question) if len(values) == 1 else None
    return Said(answer, kept or None, aside, conclusion=conclusion)


def same(one: Said, other: Said) -> bool | None:
    if not (one.text and other.text) or one.calls_tools != other.calls_tools:
        return False
    if one.calls_tools:
        if not same_json(one.fields, other.fields):
            return False
        # A tool acts on its free text, such as the body of an email, so that cannot be set aside.
        return True if one.free_text == other.free_text else None
    if one.fields is not None and other.fields is not None:
        fields = other.fields
        return one.fields.keys() == fields.keys() and all(_same_value(v, fields[k]) for k, v in one.fields.items())
    if one.is_prose or other.is_prose:
        return None
    if one.conclusion is None or other.conclusion is None:
        return False
    return one.conclusion.same_as(other.conclusion)


def _last_user_turn(prompt: str) -> str:
    """The table shows a conversation as JSON. Any other prompt is returned as it is."""
    turns = as_json(prompt)
    if not isinstance(turns, list):
        return prompt
    asked = [turn.get("content") for turn in turns if isinstance(turn, dict) and turn.get("role") == "user"]
    content = asked[-1] if asked else prompt
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n".join(str(part.get("text") or "") for part in parts if isinstance(part, dict))


def _fields_of(answer: str) -> dict[Path, Any] | None:
    if calls := calls_in(answer):
        named = [{call["name"]: call["arguments"]} for call in calls]
        return leaves(named)
    # JSON may also stand in the one fence of an answer that introduces it.
    pieces = answer.split("```")
    data = as_json(f"```{pieces[1]}```" if len(pieces) == 3 and pieces[1].startswith("json") else answer)
    return None if data is None else leaves(data)


def _name_of(path: Path) -> str:
    """As `graders.field` spells it. The items of a list share a name."""
    return ".".join(key for key in path if isinstance(key, str))


def _is_free_text(name: str, value: str) -> bool:
    words = value[:LONGEST_QUESTION].split()
    is_a_sentence = value.rstrip().endswith((".", "!", "?")) and words[-1][:1].islower()
    if len(words) > 1 and (is_a_sentence or _EXPLAINS.search(name.rpartition(".")[2])):
        return True
    ordinary_words = sum(word[:1].isalpha() and not word[:1].isupper() for word in words)
    unspaced = len(_UNSPACED.findall(value[:LONGEST_QUESTION]))
    return ordinary_words >= WORDS_IN_A_SENTENCE or unspaced >= CHARACTERS_IN_A_SENTENCE


def _same_value(one: Any, other: Any) -> bool:
    texts = [" ".join(str(value).casefold().split()) for value in (one, other)]
    if texts[0] == texts[1]:
        return True
    # "007" is a name.
    numbers = [None if re.match(r"0\d", text) else parse_number(text) for text in texts]
    return numbers[0] is not None and numbers[0] == numbers[1]
