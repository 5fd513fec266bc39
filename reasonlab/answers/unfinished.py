"""What a grader is shown of a reply: none of its reasoning, and nothing if it was cut off before a conclusion."""

import json
import re

import pandas as pd

from reasonlab.answers.claims import Answer
from reasonlab.answers.text import as_json, sentences
from reasonlab.inline_reasoning import split_reply
from reasonlab.runs.table import TEXT

_CUT_OFF = ("truncated", "refused")  # by the token limit, or by a filter
_JSON_START = re.compile(r'\s*(?:```\w*\s*)?(?=\{\s*"|\[\s*[{"])')
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|hmm+|hold on|actually|maybe not|not (?:right|correct|sure)|re-?(?:consider|think|do|calculate))\b",
    re.IGNORECASE,
)
_MOST_WORDS_UNSTOPPED = 3  # "Answer: 42" needs no full stop, but a sentence does


def gradable(answer: str, status: str) -> str:
    """The answer, or "" if it can earn no credit. An empty answer scores 0 with any grader, and no judge is asked.

    >>> gradable("6 x 7 = 42, from which we take", "truncated"), gradable("Answer: 42. To see why,", "truncated")
    ('', 'Answer: 42. To see why,')
    """
    if status == "invalid" or (status in _CUT_OFF and not _has_concluded(answer)):
        return ""
    return answer


def gradable_answers(runs: pd.DataFrame) -> list[str]:
    """`gradable`, for each row of a table."""
    statuses = runs["status"].fillna("") if "status" in runs else ["ok"] * len(runs)
    return list(map(gradable, answers_without_reasoning(runs), statuses))


def answers_without_reasoning(runs: pd.DataFrame) -> list[str]:
    """A table that was made elsewhere may hold a reply's whole text, `<think>` block and all, as its answer."""
    replies = runs.reindex(columns=["answer", "reasoning"]).astype(TEXT).fillna("")
    answers = []
    for text, reasoning in zip(replies["answer"].tolist(), replies["reasoning"].tolist(), strict=True):
        thoughts, answer = split_reply(text, reasoning)
        answers.append(text[answer].strip() if thoughts else text)
    return answers


def _has_concluded(text: str) -> bool:
    """Whether it holds whole JSON, a box or a tag, or a label such as "Answer:" that it does not go on to doubt."""
    if start := _JSON_START.match(text):
        return _is_whole_json(text, start.end())
    answer = Answer.of(text)
    if any(claim.enclosed for claim in answer.claims) or as_json(text) is not None:
        return True
    if not answer.claims:
        return False
    claim = answer.claims[-1]
    stated, *following = sentences(claim.text)
    if stated.endswith("?") or _SECOND_THOUGHTS.search(answer.text, claim.start):
        return False
    return bool(following) or stated.endswith((".", "!", "。")) or len(stated.split()) <= _MOST_WORDS_UNSTOPPED


def _is_whole_json(text: str, start: int) -> bool:
    try:
        json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return False
    return True
