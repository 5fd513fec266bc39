"""A yes or a no."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Candidate, Match, Mention, Reading, compared, find
from reasonlab.answers.language import NO, OR, YES
from reasonlab.answers.text import EDGE, normalize

_AUXILIARY = "is|are|was|were|does|do|did|can|will|has|have"
_LONGEST_QUESTION = 12  # words; a longer one is not restated word for word
_WORD = rf"(?:(?P<no>{NO})|{YES})"
# "no" counts only as a word on its own: "has no divisors" is not a verdict.
_VERDICT = re.compile(
    rf"(?P<denied>(?:\bnot|n't) (?=true|false))?(?<![\w-]){_WORD}(?!\W{{1,9}}wait\b)"
    rf"(?=[ \t]{{0,9}}(?:[,.!;:\n(—–/。、।]|- |$|{OR})| (?:it|because|since|and no)\b| \d+ is\b|です|입니다)",
    re.IGNORECASE,
)
_CHECKED_OFF = re.compile(r"(?:(?<=\? )|(?<=\d: ))(?:yes|no)\b", re.IGNORECASE)
_TAKEN_BACK = re.compile(r"\b(?:but|however)\b.*(?:\bnot\b|n't)")
_SUPPOSED = re.compile(r"\b(?:if|whether)\b[^.\n]*\Z", re.IGNORECASE)
YES_NO_QUESTION = re.compile(rf"(?:^|[.:\n]\s{{0,9}})(?:{_AUXILIARY}) (?!you\b)([^.?\n]{{1,200}})\?", re.IGNORECASE)


@dataclass(frozen=True)
class Verdict:
    is_yes: bool

    @classmethod
    def parse(cls, expected: str, question: str) -> "Verdict | None":
        found = re.fullmatch(_WORD, normalize(expected[:20]))
        return cls(not found["no"]) if found else None

    def read(self, answer: Answer, question: str) -> Reading:
        return compared(find_verdict(answer, question), lambda given: Match(given == self), answer)

    def __str__(self) -> str:
        return "yes" if self.is_yes else "no"


def find_verdict(answer: Answer, question: str) -> Candidate | None:
    """From the word itself, or from a sentence that restates the question."""
    found = find(answer, partial(_verdicts, _restatement_of(question)))
    if found and found.values == (Verdict(True),) and not found.is_marked and _TAKEN_BACK.search(found.after):
        found = replace(found, unsure=True)
    return found and replace(found, text=" or ".join(map(str, found.values)))


def _verdicts(restatement: re.Pattern[str] | None, text: str) -> list[Mention]:
    checked_off = {found.start() for found in _CHECKED_OFF.finditer(text)}  # "By 2? No. By 3? No." is the working
    mentions = [
        Mention(*found.span(), Verdict(bool(found["no"]) == bool(found["denied"])))
        for found in _VERDICT.finditer(text)
        if len(checked_off) < 2 or found.start() not in checked_off
    ]
    for found in restatement.finditer(text) if restatement else ():
        if not _SUPPOSED.search(text, max(0, found.start() - 200), found.start()):
            mentions.append(Mention(*found.span(), Verdict(not re.search("(?i)not|n't", "".join(found.groups(""))))))
    return sorted(mentions, key=lambda each: each.start)


@lru_cache(maxsize=256)
def _restatement_of(question: str) -> re.Pattern[str] | None:
    asked = YES_NO_QUESTION.search(question[-EDGE:].casefold())
    words = [word for word in re.findall(r"\w+", asked[1]) if word not in ("a", "an", "the")] if asked else []
    # The last word may go unsaid: "221 is not prime" answers "Is 221 a prime number?".
    needed = words[:-1] if len(words) > 2 else words
    if not 2 <= len(needed) <= _LONGEST_QUESTION:
        return None
    subject, *rest = map(re.escape, needed)
    link = rf"( (?:(?:{_AUXILIARY}|must|be|indeed|therefore|not|cannot|\w+n't|an?|the) ){{0,4}})"
    opening = rf"(?:\b(?:{subject}|(?:it|he|she|they)(?:'s|'re)?)|^(not))"
    return re.compile(rf"{opening}{link}{link.join(rest)}\b(?![^.\n]{{0,40}}\?)", re.IGNORECASE | re.MULTILINE)
