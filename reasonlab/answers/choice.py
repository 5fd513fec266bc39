"""The options that an answer picks in a multiple-choice question."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise

from reasonlab.answers.claims import Answer, Claim
from reasonlab.answers.finding import Candidate, Finder, Mention, Reading, candidates, find, unread
from reasonlab.answers.language import AND, ASKS_FOR_AN_ORDER, LETTER
from reasonlab.answers.text import EDGE, edges, plain

USUAL_LETTERS = "ABCDEFGHIJ"

_LISTED = re.compile(r"^ {0,9}[(（]?([A-Z])(?:[).:] +|[)）．、] *|\.(?![A-Z]\.))(\S.*)", re.MULTILINE)
_INLINE_LIST = re.compile(r"\bA\) [^\n]{1,200}? \(?B\) [^\n]{1,200}? \(?C\) ")
_INLINE = re.compile(r"[,;]? (?=\(?[A-J]\) )")
_EXPECTED = re.compile(r"\(([A-Za-z])\)|([A-Ja-j])[).]?")
_SEPARATOR = re.compile(rf"[\s,;|/(){{}}\[\]\"']|{AND}")
# The article "A" and the pronoun "I" are followed by a word, and a variable by an operator.
_FOLLOWS_A_LETTER = "is|or|and|are|as|because|since|seems|looks|fits|would|ist|und|oder|est|et|ou|es|y|o"
_IS_A_WORD = rf"(?<=[AI]) (?!(?:{_FOLLOWS_A_LETTER})\b)[a-z]|(?<=I)'"
_IN_A_FORMULA = r"[A-Za-z\d'/]?\s?[=<>^+≈]|-[a-z\d]|\.[A-Za-z\d]|\(\w\)"
_LETTERS = re.compile(
    r"(?<![A-Za-z\d])[(\[](?P<bracketed>[A-Za-z])[)\]]"
    rf"|(?<!{LETTER})(?<![\d_°^=-])(?<![=+] )(?P<capitals>[A-Z]{{1,10}})"
    rf"(?!{LETTER}|[\d_]|{_IS_A_WORD}|{_IN_A_FORMULA})\)?"
    r"|\A(?:[Oo]ption )?(?P<small>[a-z])(?=[).]?\s*$|[).] |\n|(?:, ?[a-z])+\.?$)"
    r"|(?<=\b[a-z],) ?(?P<next_small>[a-z])(?=,|\.?$)"
)
_OPENS_A_LINE = re.compile(r"(?:\A|\n)[-•\d. ]{0,9}(?:[Oo]ption )?\Z")
_NOT_A_LETTER = re.compile(r"\b(?:and|und|et)\b|[\s,;/|+&、()\[\]\"']")
_SPAN = re.compile(r"([A-Z])(?:[-–]| to | through )([A-Z])")
_ADDED_BEFORE = re.compile(r"\b(?:plus|and (?:maybe|perhaps|possibly)) $")
_ADDED_AFTER = re.compile(r" (?:is|are) (?:also (?:correct|right|true)|(?:correct|right|true),? (?:too|as well))\b")
_ALL_BUT = re.compile(r"\ball\b[^.;]{0,40}\b(?:except(?: for)?|but|apart from) $", re.IGNORECASE)
_ASKS_FOR_THE_ODD_ONE = re.compile(r"\b(?:not|except|false|incorrect)\b", re.IGNORECASE)
_APPROVES = re.compile(r"(?<!not )\b(?:correct|true|yes)\b|(?<!不)正确|[✓✔✅]", re.IGNORECASE)
_MARK = re.compile(
    r"[\s:.)(–—-]*+(?:(?P<tick>true|yes|correct|right|[✓✔✅])|false|no|incorrect|wrong|[✗✘❌])[\s,;.)•-]*",
    re.IGNORECASE,
)


@lru_cache(maxsize=256)
def options_in(question: str) -> dict[str, str]:
    """The options that a question lists. With worked examples before it, the last list counts."""
    options: dict[str, str] = {}
    question = question[-10 * EDGE :]
    if _INLINE_LIST.search(question):
        question = _INLINE.sub("\n", question)
    for letter, text in _LISTED.findall(question):
        options = {letter: text.strip()} if letter == "A" else options | {letter: text.strip()}
    return options if len(options) > 1 else {}


@dataclass(frozen=True)
class Options:
    """The letters that are right together, of those that name options."""

    picked: tuple[str, ...]
    letters: str

    @classmethod
    def parse(cls, expected: str, question: str) -> "Options | None":
        """From "B", "(b)", "B. Paris" or "B, C". "BC" is two options only if the question has them."""
        if len(expected) > EDGE:
            return None
        options = options_in(question)
        expected = plain(expected) if "\\text" in expected else expected
        spelt = re.fullmatch(r"\(?([A-Z])[).:] +(.+)", expected)
        if found := _EXPECTED.fullmatch(expected):
            picked = (found[1] or found[2]).upper()
        elif spelt and options.get(spelt[1]) == spelt[2]:
            picked = spelt[1]
        else:
            picked = _SEPARATOR.sub("", expected)
            is_list = re.fullmatch(r"[A-J](?:, ?[A-J])+", expected) and not options
            if not picked or len(set(picked)) < len(picked) or not (is_list or set(picked) <= set(options)):
                return None
            if expected in options.values() and len(picked) > 1:
                return None
        known = next(each for each in (options, USUAL_LETTERS, string.ascii_uppercase) if set(picked) <= set(each))
        return cls(tuple(picked), "".join(known))

    def read(self, answer: Answer, question: str) -> Reading:
        found = find_options(answer, self.letters, question, several=len(self.picked) > 1)
        if found is None:
            return unread(answer)
        right = set(found.values) == set(self.picked) and not (found.is_hedge and len(found.values) > 1)
        # Options in a jumbled order, or all of them, may be a ranking.
        is_ranking = list(self.picked) != sorted(self.picked) or len(self.picked) == len(self.letters)
        if is_ranking and ASKS_FOR_AN_ORDER.search(edges(question)):
            right = found.values == self.picked
        is_vague = found.names_several and (found.is_hedge or len(self.picked) == 1)
        if set(found.values) < set(self.picked) < set(self.letters) and not found.is_hedge:
            # Each right option may have a sentence, a box or a line of its own.
            for finder in (_picked_by_letter, _by_letter):
                named = _named_from(answer.claims[:1], answer, partial(finder, self.letters, options_in(question)))
                if {letter for each in named for letter in each.values} == set(self.picked):
                    is_closed = found.is_marked and len(answer.claims) == 1 and found.after[:1] in ("", ".")
                    return Reading(found.text if is_closed else ", ".join(self.picked), not is_closed, unsure=True)
        return Reading(found.text, right, unsure=found.unsure or is_vague)


def find_options(answer: Answer, letters: str, question: str, *, several: bool = False) -> Candidate | None:
    """By their letters, or else by their texts. The candidate's values are letters."""
    texts = {letter: plain(text).rstrip(".") for letter, text in options_in(question).items()}
    if texts and (bare := _nothing_but_letters(answer, texts, several=several)):
        return bare
    if checklist := _checklist(answer, letters, texts):
        return replace(checklist, unsure=bool(_ASKS_FOR_THE_ODD_ONE.search(edges(question))))
    by_letter = partial(_picked_by_letter, letters, texts)
    found = find(answer, by_letter)
    if texts and (found is None or (answer.claims and not found.is_marked)):
        named = find(answer, partial(_by_text, texts))
        found = named if named and (named.is_marked or not found) else found
    if found is None:
        return None
    if texts and any(each.start <= 2 and each.value not in found.values for each in _by_text(texts, found.after)):
        found = replace(found, unsure=True)  # a letter with another option's text
    if texts and _ALL_BUT.search(found.before) and not _ASKS_FOR_THE_ODD_ONE.search(edges(question)):
        found = replace(found, values=tuple(each for each in texts if each not in found.values), unsure=True)
    for each in _named_from(answer.claims[-1:], answer, by_letter):  # as in "D is also correct"
        is_added = _ADDED_BEFORE.search(each.before) or _ADDED_AFTER.match(each.after)
        if is_added and not set(each.values) <= set(found.values):
            found = replace(found, values=tuple(dict.fromkeys(found.values + each.values)), unsure=True)
        elif several and each.after.endswith((" too.", " as well.")):
            found = replace(found, unsure=True)
    return replace(found, text=(" or " if found.is_hedge else ", ").join(found.values))


def _nothing_but_letters(answer: Answer, texts: dict[str, str], *, several: bool) -> Candidate | None:
    """Where two or more letters are all that is said, their case and the signs between them do not matter."""
    said = plain(answer.claims[-1].text if answer.claims else answer.text).rstrip(".。")
    span = _SPAN.fullmatch(said)
    written = _NOT_A_LETTER.sub("", said).upper()
    picked = [each for each in texts if span[1] <= each <= span[2]] if span else list(written)
    is_in_order = span or (several and picked == sorted(picked))
    is_a_word = re.search("[a-z]{2}", _NOT_A_LETTER.sub(" ", said)) and not is_in_order
    is_an_option = said.casefold() in map(str.casefold, texts.values())
    if is_a_word or is_an_option or not 1 < len(picked) == len(set(picked) & set(texts)):
        return None
    return Candidate(tuple(picked), ", ".join(picked), "", "", 0, is_marked=True, unsure=bool(span))


def _checklist(answer: Answer, letters: str, texts: dict[str, str]) -> Candidate | None:
    """The options that are ticked, where all that is said is a mark for each, as in "A: true, B: false"."""
    said = plain(answer.claims[-1].text if answer.claims else answer.text).lstrip("-• ")
    mentions = _by_letter(letters, texts, said)
    if len(mentions) < 2 or mentions[0].start > 0:
        return None
    ticked = []
    for mention, end in zip(mentions, [*(each.start for each in mentions[1:]), len(said)], strict=True):
        if not (mark := _MARK.fullmatch(said, mention.end, end)):
            return None
        if mark["tick"]:
            ticked.append(mention.value)
    return Candidate(tuple(ticked), ", ".join(ticked) or "none", "", "", 0, is_marked=True)


def _named_from(claims: list[Claim], answer: Answer, finder: Finder) -> list[Candidate]:
    """The options that are put forward from this claim on, or with none, in the whole answer."""
    said = answer.text[claims[0].start if claims else 0 :]
    return candidates(plain(re.sub(r"\\boxed|</?answer>", " ", said)), finder)


def _by_letter(letters: str, texts: dict[str, str], text: str) -> list[Mention]:
    """A mention takes in the option's own text, if that follows."""
    mentions = []
    for found in _LETTERS.finditer(text):
        named = found[found.lastgroup or 0].upper()
        is_run = len(named) > 1  # "ACD", but not the "AC" of a triangle in mid-sentence
        if is_run and (len(set(named)) < len(named) or re.search(r"[A-Za-z] $", text[: found.start()][-2:])):
            continue
        if set(named) <= set(letters):
            spelt = re.escape(texts.get(named, ""))
            own = re.match(rf"[.:]? ?(?:\({spelt}\)|[-–]? ?{spelt}\b)", text[found.end() :][:EDGE], re.IGNORECASE)
            end = found.end() + (own.end() if own and texts.get(named) else 0)
            mentions += [Mention(place, place + 1, letter) for place, letter in enumerate(named[:-1], found.start())]
            mentions.append(Mention(found.start() + len(named) - 1, end, named[-1]))
    return mentions


def _picked_by_letter(letters: str, texts: dict[str, str], text: str) -> list[Mention]:
    """Lines that go through the options in turn pick none of them, unless they say so."""
    mentions = _by_letter(letters, texts, text)
    heads = [each for each in mentions if _OPENS_A_LINE.search(text, max(0, each.start - 20), each.start)]
    heads = [each for each in heads if not re.match(r", [A-Z]\b| and [A-Z]\b", text[each.end : each.end + 9])]
    pairs = [(one, two) for one, two in pairwise(heads) if one.value < two.value]
    in_turn = {each for pair in pairs for each in pair if "\n" in text[pair[0].end : pair[1].start]}
    comments = {each: text[each.end :].partition("\n")[0].strip(" .,") for each in in_turn}
    if not any(comments.values()) and len(in_turn) != len(texts):
        return mentions  # a list of the options that it picks
    return [each for each in mentions if each not in in_turn or _APPROVES.search(comments[each])]


def _by_text(texts: dict[str, str], text: str) -> Iterator[Mention]:
    letters = sorted((letter for letter in texts if texts[letter]), key=lambda letter: -len(texts[letter]))
    named = "|".join(f"(?P<{letter}>{re.escape(texts[letter])})" for letter in letters)
    for found in re.finditer(rf"(?<!{LETTER})(?<![\d./-])(?:{named})(?!{LETTER}|[.,/]?\d)", text, re.IGNORECASE):
        if found.lastgroup:
            yield Mention(*found.span(), found.lastgroup)
