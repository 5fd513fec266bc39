"""Find the value that an answer commits to. The search is the same for every kind of value.

A kind supplies a `Finder`, which says where a text names values of that kind. The search never sees the expected
value, so that cannot sway it.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from reasonlab.answers import language as words
from reasonlab.answers.claims import Answer
from reasonlab.answers.text import edges, emphasised, plain, sentence_spans


class Mention(NamedTuple):
    start: int
    end: int
    value: Any  # hashable


Finder = Callable[[str], Iterable[Mention]]  # is given text with no markup


class Match(NamedTuple):
    right: bool
    unsure: bool = False


class Reading(NamedTuple):
    final_answer: str | None  # None if no conclusion could be read
    right: bool
    note: str | None = None  # why it counts as wrong, where `final_answer` does not show that
    unsure: bool = False  # `right` is only the best guess


@dataclass(frozen=True)
class Candidate:
    """One value, or several that are named together, as in "B, C" or "30 to 40"."""

    values: tuple[Any, ...]
    text: str
    before: str  # the rest of its sentence
    after: str
    sentence: int
    is_hedge: bool = False  # the values are alternatives or the ends of a range
    is_marked: bool = False
    unsure: bool = False
    passed_over: tuple[Any, ...] = ()  # values in its sentence that lost to it on a mere hint

    @property
    def names_several(self) -> bool:
        """With no mark to say that they are the answer, several values may be a hedge or just a remark."""
        return len(self.values) > 1 and not self.is_marked


_pattern = partial(re.compile, flags=re.IGNORECASE)

_CONTEXT = 160  # characters on each side of a value
_MOST_BOLD = 10  # spans, at each end
_NOUN = r"(?:(?:the )?(?:option|choice|answer|letter|statement)s?(?: choice)? |la |选项)?"
_OPERATOR = r"(?:[+×÷*]| [-x/] |times|cdot|div)"
_REMARK = r"\([^()]{1,80}\)"

# What stands between two values that are named together.
_OR = _pattern(rf"(?: ?[^\s\d.,;=]{{1,20}}){{0,3}}?,? ?\(?(?:{words.OR}) ?(?:(?:{words.PERHAPS}|also) )?{_NOUN}")
_RANGE = _pattern(rf"[-–]| – | ?(?:{words.TO}) ?")
_AND = _pattern(rf"(?: {_REMARK})?,? ?(?:{words.AND}|as well as|along with) ?(?:also )?{_NOUN}")
_NEW_CLAUSE = _pattern(r";|, and\b")
_COMMA = _pattern(rf"(?:[\"']| {_REMARK})? ?(?:[,;/→]|->) ?[\"']?{_NOUN}")
_NEXT_LINE = _pattern(r" *\n[-• ]{0,9}")
_ENDS_AN_ITEM = _pattern(
    rf" *(?:$|[\n,;/.。)\]\"'→]|->|{words.AND}|{words.OR}|{words.IS_RIGHT}|(?-i:[A-Z]+)\b|{_REMARK}|です|입니다)"
)

# What stands before a value, and after it.
_DENIED = _pattern(rf"(?:{words.NOT}|\bthan|\binstead of|\bunlike|^incorrect:) ?(?:be |say |in |at |on )?{_NOUN}$")
_REFUSED = _pattern(rf"(?:{words.REFUSAL})(?:(?!\bbut\b|\bso\b)[^;])*$|\b(?:if|whether|suppose)\b[^,;:]*$")
_REJECTED = _pattern(rf" ?(?:{words.IS_WRONG})")
_ALL_REJECTED = _pattern(rf"(?= are\b) (?:{words.IS_WRONG})")
_OPERAND_BEFORE = _pattern(rf"[\d)] ?{_OPERATOR} ?\(?$")
_OPERAND_AFTER = _pattern(rf"(?:\)| {_REMARK})? ?{_OPERATOR} ?\(?\$?\d")
_ASIDE = _pattern(rf"\S ?\([^()]*$|(?:{words.BECAUSE}|{words.ALTHOUGH})[^,;]*$|\S,? (?:because|since) .*$")
_CHECKED = _pattern(words.CHECK)
_QUALIFIED_BEFORE, _QUALIFIED_AFTER = _pattern(rf"(?:{words.QUALIFIES_NEXT}) ?$"), _pattern(words.QUALIFIES_LAST)
_EQUATED = _pattern(r"(?:(?!\band\b)[^,;:(])*=|(?: of \S+)? (?:is|are|equals|leaves|makes|gives) \$?-?\d[\d.,]*+(?!%)")
_QUALIFIER = _pattern(r"\b(?:of|for|in|at|on|per|over|after|with|from) (?:the |all )?$")
_CHOSEN = _pattern(rf"(?:{words.I_CHOOSE}):? ?{_NOUN}$")
_APPROVED = _pattern(rf"(?: {_REMARK})? ?(?:{words.IS_RIGHT})")
_NOTHING_BEFORE = _pattern(rf"[\s:\"'>•(\[-]*(?:either |both )?{_NOUN}")
_STANDS_ALONE = _pattern(rf"\s*$|[.:!,;。]| ?[–—]| - | \(| ?(?:{words.BECAUSE})")
_HEADS_A_REMARK = _pattern(r":| - | ?[–—]")
_OPENS_A_CLAUSE = _pattern(r"(?:^|[,;])[-• ]*$")
_NUMBER = _pattern(r"\d++(?:[.,]\d++)*+")
_SAME_CLAUSE = _pattern(r"[^,;:(=–—]*")

_PERHAPS, _THEREFORE, _REFUSAL = _pattern(rf"{words.PERHAPS}|^or\b"), _pattern(words.THEREFORE), _pattern(words.REFUSAL)
_NO_VALUE = _pattern(r"\b(?:cannot be|unknown|undefined|impossible|none|no solution|not enough)\b")
_ALTERNATIVE = _pattern(r"\(?(?:or|alternatively)\b")
_BUT = _pattern(r"\b(?:but|however)\b")
_WORKING = _pattern(rf"[=×÷]|\d ?{_OPERATOR} ?\$?\d|(?:^|[.。\n] ?)(?:{words.THEREFORE})")


def find(answer: Answer, finder: Finder, question: str = "") -> Candidate | None:
    """The value that is marked as the answer, else the one that the wording points to, else a guess."""
    search = _Search(finder, question)
    found = search.marked(answer)
    if found is None and not _NO_VALUE.search(answer.stated()):
        found = search.unmarked(answer)
    if found and _is_qualified(found, question):
        return replace(found, is_hedge=True, unsure=True)
    return found


def _is_qualified(found: Candidate, question: str) -> bool:
    """Whether the value is only a part of what is said, as in "at least 54" or "two dozen"."""
    before = _QUALIFIED_BEFORE.search(found.before)
    after = _QUALIFIED_AFTER.match(found.after)
    said = [each[0].strip().lower() for each in (before, after) if each]
    # Unless the question speaks so itself, as "How many dozen?" does.
    return any(len(each) < 3 or each not in edges(question).lower() for each in said)


def compared(found: Candidate | None, meets: Callable[[Any], Match], answer: Answer) -> Reading:
    """Every value that the answer offers must meet the expected one, so a hedge is wrong."""
    if found is None:
        return unread(answer)
    matches = [meets(value) for value in found.values]
    right = all(match.right for match in matches)
    may_be_right = found.names_several or any(meets(each).right for each in set(found.passed_over) - set(found.values))
    unsure = found.unsure or any(match.unsure for match in matches) or (may_be_right and not right)
    return Reading(found.text, right, unsure=unsure)


def unread(answer: Answer) -> Reading:
    """An answer with no value of the right kind is wrong, unless it gives one in a way that we cannot read."""
    return Reading(None, False, unsure=bool(answer.text) and not _REFUSAL.search(plain(answer.text)))


def candidates(text: str, finder: Finder) -> list[Candidate]:
    """What the text puts forward: not the values that it denies, supposes or calculates with."""
    spans, index, found = sentence_spans(text), 0, []
    for group, is_hedge in _groups(text, finder):
        start, end = group[0].start, group[-1].end
        while index + 1 < len(spans) and spans[index + 1][0] <= start:
            index += 1
        sentence_end = next((stop for _, stop in spans[index:] if stop >= end), end)
        before = text[max(spans[index][0], start - _CONTEXT) : start]
        after = text[end : min(sentence_end, end + _CONTEXT)]
        is_operand = _OPERAND_BEFORE.search(before[-12:]) or _OPERAND_AFTER.match(after)
        if not (is_operand or _DENIED.search(before[-40:]) or _REFUSED.search(before) or _REJECTED.match(after)):
            values = tuple(dict.fromkeys(mention.value for mention in group))
            found.append(Candidate(values, text[start:end], before, after, index, is_hedge))
    return found


def _groups(text: str, finder: Finder) -> list[tuple[list[Mention], bool]]:
    """The mentions that are named together, and whether each such group is a hedge."""
    groups: list[tuple[list[Mention], bool]] = []
    for mention in finder(text):
        between = text[groups[-1][0][-1].end : mention.start] if groups else ""
        if _ALL_REJECTED.match(text, mention.end) and _AND.fullmatch(between):
            # In "A; B and C are wrong", the verb takes in all of its clause.
            group, was_hedge = groups.pop()
            ends = [one for one, two in pairwise(group) if _NEW_CLAUSE.search(text, one.end, two.start)]
            groups += [(group[: group.index(end) + 1], was_hedge) for end in ends[-1:]]
        elif groups and len(between) < 70 and not _REJECTED.match(text, mention.end):
            group, was_hedge = groups[-1]
            is_hedge = bool(_OR.fullmatch(between) or _RANGE.fullmatch(between))
            opens_a_line = not text[: group[0].start].rpartition("\n")[2].strip("-• ")
            is_run = between in ("", " ") and group[-1].end - group[-1].start == 1  # "BC" or "B C"
            is_listed = is_run or _COMMA.fullmatch(between) or (opens_a_line and _NEXT_LINE.fullmatch(between))
            if is_hedge or _AND.fullmatch(between) or (is_listed and _ENDS_AN_ITEM.match(text, mention.end)):
                groups[-1] = ([*group, mention], was_hedge or is_hedge)
                continue
        groups.append(([mention], False))
    return groups


class _Search:
    def __init__(self, finder: Finder, question: str) -> None:
        self._finder = finder
        self._question = plain(question)

    def marked(self, answer: Answer) -> Candidate | None:
        """The value in the last claim that has one. A label after a box is a comment, unless a value opens it."""
        for claim in reversed(answer.claims):
            said = plain(claim.text)
            named = candidates(said, self._finder)
            found = [each for each in named if claim.enclosed or each.sentence == 0]
            if not found and _NO_VALUE.search(claim.opening()):
                return None
            if not found:
                continue
            if _opens(found[0]) and not _EQUATED.match(found[0].after):
                picked = found[0] if claim.enclosed else self._in_first_clause(found)
            elif not claim.enclosed and any(each.enclosed and each.start < claim.start for each in answer.claims):
                continue
            else:
                picked = self._likeliest(found)
            offered = [each for each in named if each.sentence == 1 and _ALTERNATIVE.match(each.before)]
            is_loose = _differ([picked, *offered]) or (_differ(found) and _PERHAPS.search(picked.after))
            picked = replace(picked, is_marked=True, unsure=picked.unsure or bool(is_loose))
            return self._corrected(picked, answer.text[claim.start :])
        return None

    def unmarked(self, answer: Answer) -> Candidate | None:
        picked = self._pointed_to(answer.text)
        boxes_words = any(claim.enclosed and not re.search(r"[\d=]", claim.text) for claim in answer.claims)
        if picked and (boxes_words or _REFUSAL.search(picked.before)):
            picked = replace(picked, unsure=True)
        return picked and self._corrected(picked, answer.text)

    def _in_first_clause(self, found: list[Candidate]) -> Candidate:
        """A number that opens a claim may be only its subject, as in "3 shirts cost $54"."""
        first, *rest = found
        if first.text[0].isalpha() or not first.text[-1].isdecimal():
            return first
        clause = _SAME_CLAUSE.findall(first.after)[0]
        rivals = [each for each in rest if len(each.before) < len(first.before + first.text + clause)]
        rivals = [each for each in rivals if not _QUALIFIER.search(each.before) and not _ASIDE.search(each.before)]
        picked = self._likeliest([first, *rivals])
        return replace(picked, unsure=picked.unsure or picked.values != first.values)

    def _pointed_to(self, text: str) -> Candidate | None:
        said = plain(text)
        found = candidates(said, self._finder)
        if not found:
            return None
        is_tentative = _differ(found) and any(_PERHAPS.search(each.before + each.after) for each in found)
        approved = [each for each in found if _CHOSEN.search(each.before[-40:]) or _APPROVED.match(each.after)]
        closing = _first_in_line(said.rpartition("\n")[2], found[::-1]) if "\n" in said else None
        if alone := closing or _first_in_line(said, found[:1]):
            concluded = [each for each in found[-1:] if _THEREFORE.search(each.before)]
            if concluded and not closing and _differ([alone, *concluded]) and _BUT.search(said):
                return replace(concluded[0], unsure=True)
            return replace(alone, unsure=is_tentative or _differ([alone, *approved, *concluded, *_heads(alone, found)]))
        is_recalled = self._asks_for_a_fact() and not _WORKING.search(said)
        if bold := self._in_bold(text, found):
            picked = bold[0 if is_recalled else -1]
            is_last = picked.sentence == found[-1].sentence and not is_recalled
            rivals = [each for each in bold if each.sentence == picked.sentence] if is_last else bold + approved
            if is_last or not approved:
                return replace(picked, unsure=is_tentative or _differ(rivals))
        if approved and (is_recalled or approved[-1].sentence == found[-1].sentence or not _WORKING.search(said)):
            return replace(approved[-1], unsure=is_tentative or _differ(approved))
        found = _narrowed(found, lambda each: not _ASIDE.search(each.before))
        found = _narrowed(found, lambda each: not _CHECKED.search(each.before))
        if is_recalled:
            news = _narrowed(_narrowed(found, lambda each: not _EQUATED.match(each.after)), self._is_new)
            picked = _narrowed(news, lambda each: re.search(rf", (?:{words.THEREFORE})", each.before))[0]
            return replace(picked, unsure=_differ(news))
        results = [each for each in found if each.before.rstrip().endswith("=")][-1:]
        results = [each for each in results if not self._is_left_behind(each, found[found.index(each) + 1 :])]
        picked = self._likeliest([each for each in found if each.sentence == found[-1].sentence], results)
        follows = _THEREFORE.search(picked.before) or (results and not _differ([picked, *results]))
        is_guess = is_tentative or (not follows and _differ([picked, *filter(self._is_new, found)]))
        return replace(picked, unsure=picked.unsure or is_guess)

    def _likeliest(self, found: list[Candidate], results: Iterable[Candidate] = ()) -> Candidate:
        """Of the values in one sentence, the one that it is there to state."""
        worked_out = {each.values for each in results}
        found = _narrowed(found, lambda each: not _ASIDE.search(each.before))
        found = _narrowed(found, lambda each: not _EQUATED.match(each.after))
        found = _narrowed(found, lambda each: each.values in worked_out)
        found = _narrowed(found, lambda each: self._is_new(each) or not _QUALIFIER.search(each.before[-20:]))
        likely = _narrowed(_narrowed(found, self._is_new), lambda each: _THEREFORE.search(each.before[-5:]))
        return replace(likely[-1], unsure=_differ(likely), passed_over=tuple(each.values[0] for each in found))

    def _in_bold(self, text: str, found: list[Candidate]) -> list[Candidate]:
        """The candidates that are the point of a span in bold."""
        bold = []
        spans = emphasised(text)
        for span in map(plain, spans[:_MOST_BOLD] + spans[_MOST_BOLD:][-_MOST_BOLD:]):
            if inside := candidates(span, self._finder):
                meant = self._likeliest(inside)
                places = (each for each in reversed(found) if each.values == meant.values)
                bold += [each for each in places if span[:_CONTEXT] in each.before + each.text + each.after][:1]
        return _narrowed(bold, lambda each: not _ASIDE.search(each.before))

    def _corrected(self, picked: Candidate, text: str) -> Candidate:
        """A different value after "Wait" or "Actually" may be the real answer."""
        *_, change = None, *words.CHANGE_OF_MIND.finditer(said := plain(text))
        later = self._pointed_to(said[change.end() :]) if change else None
        if later is None or later.values == picked.values:
            return picked
        return replace(picked if later.unsure else later, unsure=True)

    def _is_new(self, candidate: Candidate) -> bool:
        """Whether the question does not have it."""
        question, own = self._question.lower(), candidate.text.strip("$%").lower()
        return own not in (_NUMBER.findall(question) if _NUMBER.fullmatch(own) else question)

    def _is_left_behind(self, result: Candidate, later: list[Candidate]) -> bool:
        """Whether the answer goes on from an equation's result to another value, and does not come back to it."""
        if any(each.values == result.values for each in later) or re.match(r"[^,\d]*, (?:which is|or) ", result.after):
            return False
        return any(self._is_new(each) and not _QUALIFIER.search(each.before[-20:]) for each in later)

    def _asks_for_a_fact(self) -> bool:
        """A recalled fact comes before its background, but a result comes after its working."""
        quantities = re.findall(r"(?<![\d.,])(?!(?:1\d|20)\d\d\b)\d+", self._question)
        return bool(self._question) and len(quantities) < 2 and len(sentence_spans(self._question)) < 3


def _opens(candidate: Candidate) -> bool:
    return bool(_NOTHING_BEFORE.fullmatch(candidate.before))


def _first_in_line(line: str, found: list[Candidate]) -> Candidate | None:
    """The candidate that opens the line and is not part of a sentence, as in "42, because" or "B) Neon"."""
    for each in found:
        opens_it = _opens(each) and line.startswith((each.before + each.text).rpartition("\n")[2] + each.after)
        has_only_a_noun = each.text[-1].isdecimal() and re.fullmatch(r" \w+\.?", each.after)
        if opens_it and (_STANDS_ALONE.match(each.after) or each.text.endswith(")") or has_only_a_noun):
            return each
    return None


def _heads(one: Candidate, found: list[Candidate]) -> list[Candidate]:
    """The candidates that are followed by a remark in the same way as this one, as in "A: 5%, B: 85%".

    An answer like that goes through the values in turn, so the first is not its pick.
    """
    sign = _HEADS_A_REMARK.match(one.after)
    if sign is None:
        return []
    return [each for each in found if each.after.startswith(sign[0]) and _OPENS_A_CLAUSE.search(each.before)]


def _differ(found: list[Candidate]) -> bool:
    return len({each.values for each in found}) > 1


def _narrowed(found: list[Candidate], test: Callable[[Candidate], object]) -> list[Candidate]:
    """Those that pass, or all of them if none does."""
    return [each for each in found if test(each)] or found
