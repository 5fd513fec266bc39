"""What an answer marks as its answer: with a box, a tag, `####` or a label such as "Answer:"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reasonlab.answers.language import ANSWER, IS, OR, UNSPACED_ANSWER
from reasonlab.answers.text import sentences, unwrap

LONGEST_CLAIM = 1_000
MOST_CLAIMS = 20  # counted from the end, since the last one that can be read wins

_BRACES = re.compile(r"\\(?:boxed|fbox) ?\{|\\[\\{}]|[{}]")
_BARE_BOX = re.compile(r"\\boxed +([^{$\s][^$\s]{0,99})")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,*]|\\[(),]|\\q?quad|\\text|[{}]|\band\b|\bor\b){1,30}")
_TAGGED = re.compile(
    r"<answer>([^<]*)</answer>|<\|begin_of_box\|>([^<]*)<\|end_of_box\|>|(?<!#)#### *([-$]{0,2}\d[\d.,/]*+) *$",
    re.MULTILINE,
)
_LABEL = re.compile(
    rf"(?:\b(?:{ANSWER}|(?:correct|best|right|final) (?:option|choice|answer)s?)"
    r"(?: to (?:the|this|your) (?:question|problem))?"
    r"[*_]{0,3}(?:\s(?:correcte|correcta|correta|finale?))?"
    rf"(?:\s(?:{IS})\b[*_]{{0,3}}(?: ?:)?|\s?[:：=—]|[ \t]{{0,9}}\n)"
    rf"|(?:{UNSPACED_ANSWER})[*_】]{{0,3}} ?(?:应?[是为為选]|[は은:：]|คือ|(?<=】))[:：、]?|答[:：]|故选"
    r"|(?-i:^A:(?= *[-$]?\d[\d.,/]*+\s*\Z)))"
    r"(?:\*\*(?=\s))?\s*+(?!(?:based|correct|incorrect|wrong|right|helpful|consistent|reasonable|verified)\b)",
    re.IGNORECASE | re.MULTILINE,
)
# What stands before a label that only talks about an answer.
_NOT_COMMITTING = re.compile(
    r"\b(?:(?:this|that|your|wrong|incorrect|tempting|intuitive|previous|earlier) "
    r"|(?:if|whether|unless|suppose|assum\w+|check\w*|verify\w*|might think|may think) (?:\w+ ){0,3})\**$",
    re.IGNORECASE,
)
_STEPS = re.compile(r"[*#]* ?(?:1[.)] |step 1\b|[-•*] )[^\n]*\n\s*\S", re.IGNORECASE)
_NEXT_QUESTION = re.compile(r"\n(?:\*\*)?(?:Question|Problem|Q)(?:\*\*)?:")


@dataclass(frozen=True)
class Claim:
    start: int
    text: str  # a label's text runs on past the sentence that it opens
    enclosed: bool  # by a box or a tag, so that `text` is the answer and nothing else

    def opening(self, sentence_count: int = 1) -> str:
        if self.enclosed:
            return self.text
        return " ".join(sentences(self.text)[:sentence_count])


@dataclass(frozen=True)
class Answer:
    """An answer's text, and its claims in the order in which they were made."""

    whole: str
    text: str  # the value of a JSON answer such as {"answer": 7}, and nothing after a question of its own
    claims: list[Claim]

    @classmethod
    def of(cls, answer: str) -> "Answer":
        text = unwrap(answer).strip()
        places = sorted([*_boxes(text), *_tags(text), *_labels(text)])
        # A model that goes on to a question of its own making has finished with ours.
        if places and (run_on := _NEXT_QUESTION.search(text, places[0][0])):
            text = text[: run_on.start()]
        places = [place for place in places if place[0] < len(text)][-MOST_CLAIMS:]
        claims = [Claim(start, text[start:end].strip(), enclosed) for start, end, enclosed in places]
        # A list of steps under the heading "Answer" is the working.
        claims = [claim for claim in claims if claim.text and (claim.enclosed or not _STEPS.match(claim.text))]
        return cls(answer, text, _joined(text, claims, places))

    def stated(self, sentence_count: int = 1) -> str:
        """The last claim, or nothing if there is none."""
        return self.claims[-1].opening(sentence_count) if self.claims else ""

    def conclusion(self, corrects: re.Pattern[str]) -> Claim | None:
        """The last claim. A label after a box is only a comment on it, unless its text opens as `corrects` does."""
        if not any(claim.enclosed for claim in self.claims):
            return self.claims[-1] if self.claims else None
        return [claim for claim in self.claims if claim.enclosed or corrects.match(claim.text)][-1]


Place = tuple[int, int, bool]  # where a claim starts and ends, and whether it is enclosed


def last_boxed(text: str) -> str | None:
    start, end, _ = max(_boxes(text), default=(0, 0, False))
    return text[start:end].strip() or None


def _boxes(text: str) -> Iterator[Place]:
    if "box" not in text:
        return
    yield from ((*bare.span(1), True) for bare in _BARE_BOX.finditer(text))
    opened: list[int | None] = []  # where each open box starts, and None for any other brace
    for brace in _BRACES.finditer(text):
        if brace[0] == "}":
            start = opened.pop() if opened else None
            if start is not None and brace.start() - start <= LONGEST_CLAIM:
                yield start, brace.start(), True
        elif brace[0] == "{":
            opened.append(None)
        elif "box" in brace[0]:
            opened.append(brace.end())


def _tags(text: str) -> Iterator[Place]:
    for tag in _TAGGED.finditer(text):
        start, end = tag.span(tag.lastindex or 0)
        yield start, min(end, start + LONGEST_CLAIM), True


def _labels(text: str) -> Iterator[Place]:
    for label in _LABEL.finditer(text):
        if not _NOT_COMMITTING.search(text, max(0, label.start() - 40), label.start()):
            yield label.end(), label.end() + LONGEST_CLAIM, False


def _joined(text: str, claims: list[Claim], places: list[Place]) -> list[Claim]:
    r"""Boxes that stand side by side, as in "\boxed{1} or \boxed{2}", are one claim."""
    ends = {start: end for start, end, _ in places}
    joined: list[Claim] = []
    end = 0
    for claim in claims:
        between = text[end : claim.start].removesuffix("\\boxed{") if claim.start - end < 60 else ""
        listed = _BETWEEN_BOXES.fullmatch(between) and re.search(",|and|or", between)
        if joined and joined[-1].enclosed and claim.enclosed and listed and claim.text != joined[-1].text:
            link = " or " if re.search(OR, between) else ", "
            joined[-1] = Claim(joined[-1].start, f"{joined[-1].text}{link}{claim.text}", enclosed=True)
        else:
            joined.append(claim)
        end = ends[claim.start]
    return joined
