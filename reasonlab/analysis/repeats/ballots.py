"""What each run votes for."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from statistics import fmean

import numpy as np

from reasonlab.analysis.describing.text import texts_in
from reasonlab.analysis.repeats.draws import Tally
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Integers, Mask
from reasonlab.answers.numbers import parse_number
from reasonlab.answers.sameness import free_text_fields, group_answers
from reasonlab.answers.unfinished import answers_without_reasoning, gradable

NO_ANSWERS = "no vote, since the table lacks the answers"
PROSE = "no vote, since the answers are prose, which cannot be counted"
SOME_PROSE = "some answers are prose, and each counts as an answer of its own"
ABSTAINED = "empty, cut-off and unreadable answers cast no vote"
_ONE_SPELLING = (re.compile("0|-?[1-9][0-9]*"), re.compile("[A-Z]"))
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Ballots:
    """A `Tally` for each of `cells`, which are the rows of one group and task. Each mask is by group."""

    def __init__(self, sample: Sample, cells: Sequence[Integers]) -> None:
        self._scores = sample.values("score")
        self._prompts = texts_in(sample, "prompt")
        self._grader_specs = texts_in(sample, "grader_spec")
        self._texts, self._lacks_answers = _voted_for(sample)
        self._free_text = free_text_fields(self._texts)
        self._is_compared, self._is_prose = np.zeros((2, len(sample.rows)), dtype=bool)
        self.tallies = [self._tally(rows) for rows in cells]

        prose = sample.count(self._is_prose)
        is_mostly_prose = 2 * prose > sample.count(self._is_compared)
        self.can_vote: Mask = ~(self._lacks_answers | is_mostly_prose)
        abstains = np.array([not text for text in self._texts]) & ~np.isnan(self._scores)
        self.remarks: dict[str, Mask] = {
            NO_ANSWERS: self._lacks_answers,
            PROSE: is_mostly_prose & ~self._lacks_answers,
            SOME_PROSE: self.can_vote & (prose > 0),
            ABSTAINED: self.can_vote & (sample.count(abstains) > 0),
        }

    def _tally(self, rows: Integers) -> Tally:
        voters = [row for row in rows.tolist() if self._texts[row]]
        # A judge may score one text in two ways, but it is still one answer.
        of_text = defaultdict(list)
        for row in voters:
            of_text[self._texts[row]].append(float(self._scores[row]))
        means = {text: round(fmean(own), 12) for text, own in of_text.items()}
        scores = [means[self._texts[row]] for row in voters]
        # Where all score alike it does not matter which wins, and comparing answers is the slow part.
        answers = self._compared(voters, scores) if len(set(scores)) > 1 else [0] * len(voters)
        votes = Counter(zip(answers, scores, strict=True))
        return Tally(tuple(sorted((count, score) for (_, score), count in votes.items())), len(rows) - len(voters))

    def _compared(self, voters: list[int], scores: list[float]) -> list[int]:
        texts = [self._texts[row] for row in voters]
        self._is_compared[voters] = True
        if close := _within_tolerance(texts, scores, self._grader_specs[voters[0]]):
            return close
        if _plainly_differ(set(texts)):
            return [texts.index(text) for text in texts]
        found = group_answers(texts, self._prompts[voters[0]], self._free_text)
        sizes = np.bincount(found.groups)
        self._is_prose[voters] = np.array(found.is_prose) & (sizes[found.groups] == 1)
        return found.groups


def _within_tolerance(texts: list[str], scores: list[float], grader_spec: str) -> list[int] | None:
    """Each number's group, where `graders.numeric` takes close numbers for equal. None for any other answers."""
    tolerance, relative = _tolerances(grader_spec)
    if not (tolerance or relative):
        return None
    amounts = {text: amount for text in texts if (amount := parse_number(text)) is not None}
    if len(amounts) < len(set(texts)):
        return None
    lowest: list[tuple[float, Fraction]] = []  # each group's score and lowest number
    groups = {}
    for score, amount, text in sorted(zip(scores, map(amounts.__getitem__, texts), texts, strict=True)):
        if not lowest or score != lowest[-1][0] or amount - lowest[-1][1] > max(tolerance, relative * abs(amount)):
            lowest.append((score, amount))
        groups[text] = len(lowest) - 1
    return [groups[text] for text in texts]


@lru_cache(maxsize=64)
def _tolerances(grader_spec: str) -> tuple[Fraction, Fraction]:
    try:
        spec = json.loads(grader_spec)
        return Fraction(str(spec["tolerance"])), Fraction(str(spec["relative"]))
    except (ValueError, KeyError, TypeError):
        return Fraction(0), Fraction(0)


def _plainly_differ(texts: set[str]) -> bool:
    """Bare numbers and option letters, which most large studies ask for, are told apart without being parsed."""
    if any(all(map(spelling.fullmatch, texts)) for spelling in _ONE_SPELLING):
        return True
    # A point may also group thousands, so only other digits prove another number.
    digits = {text.replace(".", "").strip("-0") for text in texts}
    return len(digits) == len(texts) and all(map(_DECIMAL.fullmatch, texts))


def _voted_for(sample: Sample) -> tuple[list[str], Mask]:
    """Each run's text, which is empty if it casts no vote, and whether each group's answers are missing."""
    has_credit = sample.values("score") > 0
    answers = [text.strip() for text in answers_without_reasoning(sample.rows)]
    readings = [text.strip() for text in texts_in(sample, "final_answer")]
    is_read = np.array([bool(text) for text in readings])
    is_unreadable = ~is_read & _reports_readings(sample, is_read)
    texts = []
    for row, (answer, reading, status) in enumerate(zip(answers, readings, sample.rows["status"], strict=True)):
        is_whole = bool(reading) and not reading.endswith("…")  # a long one is stored shortened
        votes = has_credit[row] or (not is_unreadable[row] and gradable(answer or reading, status))
        text = reading if is_whole or not answer else answer
        texts.append(text if votes else "")
    is_blank = ~is_read & np.array([not text for text in answers])
    has_none = (sample.count(~is_blank) == 0) & (sample.count(sample.where("status", "ok")) > 0)
    return texts, has_none | (sample.count(is_blank & has_credit) > 0)


def _reports_readings(sample: Sample, is_read: Mask) -> Mask:
    """The runs whose grader reports what it read in a wrong answer too, so that no `final_answer` means unreadable.

    A judge reports nothing, and some graders only what is right. If their wrong answers cast no vote, one right answer
    would always win.
    """
    is_judged = np.array([bool(text) for text in texts_in(sample, "settled_by")])
    is_silent = ~is_read & ~is_judged & (sample.values("score") > 0)
    reports = (sample.count(is_read) > 0) & (sample.count(is_silent) == 0)
    searches = filter(_reads_only_right_answers, set(texts_in(sample, "grader_spec")))
    found: Mask = reports[sample.group] & ~is_judged & ~sample.where("grader_spec", *searches)
    return found


def _reads_only_right_answers(grader_spec: str) -> bool:
    """As `graders.regex` does, unless its pattern captures a group."""
    try:
        spec = json.loads(grader_spec)
        return spec["kind"] == "regex" and not re.compile(spec.get("pattern", ""), spec.get("flags", 0)).groups
    except (KeyError, TypeError, ValueError, re.error):
        return False
