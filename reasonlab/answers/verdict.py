"""The yes or no that an answer commits to."""

import re
from functools import lru_cache

from reasonlab.answers.claims import Answer
from reasonlab.answers.text import EDGE, normalize, plain, sentences

TRUTH = {"yes": "yes", "yep": "yes", "true": "yes", "no": "no", "nope": "no", "false": "no"}
AUXILIARY = "is|are|was|were|does|do|did|can|will|has|have"

_LONGEST_QUESTION = 12  # words; a longer one is not restated word for word
# "no" counts only as a word on its own: "has no divisors" is not a verdict.
_VERDICT = re.compile(
    r"(?<![\w-])(yes|no|yep|nope|true|false)(?!\W{1,9}wait\b)"
    r"(?=[ \t]{0,9}(?:[,.!;:\n(—–]|- |$)| (?:it|because|since)\b| \d+ is\b)"
)
_DENIED_TRUTH = re.compile(r"(?:\bnot|n't) (true|false)\b")
_HEDGE = re.compile(r"\b(?:yes|true) ?(?:or|and|/) ?(?:no|false)\b")
_CHECKED_OFF = re.compile(r"(?:\? |\d: )(?:yes|no)\b")
_YES_NO_QUESTION = re.compile(rf"(?:^|[.:\n]\s{{0,9}})(?:{AUXILIARY}) ([^.?\n]{{1,200}})\?")
_UNDECIDED = re.compile(r"\b(?:if|whether)\b|\?$")


def final_verdict(answer: Answer, question: str = "") -> str | None:
    """`yes` or `no`, from the word itself or from a sentence that restates the question."""
    text = _resolved(plain(answer.text).casefold())
    if found := _VERDICT.search(_resolved(normalize(answer.stated()))) or _VERDICT.match(text):
        return TRUTH[found[1]]
    if len(_CHECKED_OFF.findall(text)) > 1:  # "By 2? No. By 3? No." is the working
        text = _CHECKED_OFF.sub("?", text)
    # The last word on it counts: earlier ones belong to the working.
    restatement = _restatement_of(question)
    for sentence in reversed(sentences(text)):
        if restatement and not _UNDECIDED.search(sentence) and (found := restatement.search(sentence)):
            return "no" if re.search("not|n't", "".join(found.groups(""))) else "yes"
        if words := _VERDICT.findall(sentence):
            return TRUTH[words[-1]]
    return None


def _resolved(text: str) -> str:
    """With "not true" as "false", and without "yes or no"."""
    return _DENIED_TRUTH.sub(lambda found: " false" if found[1] == "true" else " true", _HEDGE.sub("?", text))


@lru_cache(maxsize=256)
def _restatement_of(question: str) -> re.Pattern[str] | None:
    asked = _YES_NO_QUESTION.search(question[-EDGE:].casefold())
    words = [word for word in re.findall(r"\w+", asked[1]) if word not in ("a", "an", "the")] if asked else []
    # The last word may go unsaid: "221 is not prime" answers "Is 221 a prime number?".
    needed = words[:-1] if len(words) > 2 else words
    if not 2 <= len(needed) <= _LONGEST_QUESTION:
        return None
    subject, *rest = map(re.escape, needed)
    link = rf"( (?:(?:{AUXILIARY}|must|be|indeed|therefore|not|cannot|\w+n't|an?|the) ){{0,4}})"
    return re.compile(rf"(?:\b(?:{subject}|(?:it|he|she|they)(?:'s|'re)?)|^(not)){link}{link.join(rest)}\b")
