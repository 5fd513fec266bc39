"""The option that an answer picks in a multiple-choice question."""

import re
from collections.abc import Iterator
from functools import lru_cache

from reasonlab.answers.claims import Answer
from reasonlab.answers.phrases import affirms, words
from reasonlab.answers.text import EDGE, emphasised, plain, sentences

_OPTION = re.compile(r"^ {0,9}\(?([A-Z])[).:] +(\S.*)", re.MULTILINE)
_CHANGE_OF_MIND = re.compile(r"\b(?:wait|actually|correction|on (?:second thought|reflection)|i was wrong)\b", re.I)
_NAMED = r"(?i:(?:the )?(?:option|choice|answer|letter)s?(?: choice)?\s)"
_SOFTENED = "(?:maybe |possibly |perhaps |also )"
_REJECTED = r"(?:is|are|was|would be) (?:not|wrong|incorrect|false|tempting)\b|isn't|does not|doesn't|cannot|fails"


@lru_cache(maxsize=256)
def options_in(question: str) -> dict[str, str]:
    """The options that a question lists, one a line. With worked examples before it, the last list counts."""
    options: dict[str, str] = {}
    for letter, text in _OPTION.findall(question[-10 * EDGE :]):
        options = {letter: text} if letter == "A" else options | {letter: text}
    return options if len(options) > 1 else {}


def final_choice(answer: Answer, letters: str, question: str = "") -> str | None:
    """The letter that the answer last commits to. A hedge gives its letters as "A or B"."""
    reader = _reader(letters.upper())
    for claim in reversed(answer.claims):
        said = plain(claim.text)
        if picked := reader.opening(said) or reader.only_one_in(sentences(said)[0], boxed=claim.enclosed):
            return reader.corrected(plain(answer.text[claim.start :])) or picked
    text = plain(answer.text)
    if picked := reader.at_an_edge(text):
        return reader.corrected(text) or picked
    return (
        reader.approved(text)
        or reader.in_bold(answer.text)
        or _by_its_text(answer, options_in(question))
        or reader.mentioned(text)
    )


class _Reader:
    """Finds letters in text that has no markup."""

    def __init__(self, letters: str) -> None:
        upper, lower = f"[{re.escape(letters)}]", f"[{re.escape(letters.lower())}]"
        # The article "A" and the pronoun "I" are followed by a word, and a variable by an operator.
        is_word = r"(?<=[AI]) (?!(?:is|or|and|because|since)\b)[a-z]|(?<=I)'"
        in_formula = r"[\w'/]?\s?[=<>^+≈]|-\w|\.\w|\(\w\)"
        capital = rf"(?<![A-Za-z0-9_°^-]){upper}(?![A-Za-z0-9_]|{is_word}|{in_formula})"
        letter = rf"(?:(?<!\w)[(\[](?:{upper}|{lower})[)\]]|{capital}\)?)"
        after_a_word = rf",? (?:or|and|and/or) {_SOFTENED}?{_NAMED}?{letter}(?! (?:{_REJECTED}))"
        after_a_sign = rf"\s?[,/&]\s?{_NAMED}?{letter}(?! (?:{_REJECTED}|is\b|has\b))"
        another = f"{after_a_word}|{after_a_sign}"
        # "A) Paris or B) Lyon" is a hedge too.
        spelt_out = rf"[^\n.]{{1,60}}? or {_NAMED}?\(?{upper}\)"
        pick = rf"{_NAMED}?(?P<pick>{letter}(?:{another}){{0,25}}(?:(?<=\)){spelt_out})?)"
        self._letter = re.compile(rf"{letter}|^{lower}")
        self._pick = re.compile(rf"(?<!not )(?<!n't ){pick}(?!\)? (?:{_REJECTED}))")
        self._opening = re.compile(rf"[\s:\"'>-]{{0,9}}(?i:either |both )?{pick}")
        self._lower_case = re.compile(rf"{_NAMED}?(?P<pick>{lower})(?:[).]?\s*$|[).] |\n)")
        self._line = re.compile(rf"{pick}(?:(?<=\))|[.:]|\s*$|\s?[–—]| - | \(|,? (?:because|since)\b)")
        self._approved = [
            re.compile(rf"{pick}(?: \([^()\n]{{1,80}}\))? is (?:the )?(?:correct|right|best|answer|most \w+)\b"),
            re.compile(
                rf"(?i:\b(?:choose|pick|select|go with|matches|corresponds? to|corresponding to|it's|it is)|\(answer)"
                rf":?\s{pick}"
            ),
        ]

    def opening(self, text: str) -> str | None:
        found = self._opening.match(text) or self._lower_case.match(text)
        return self._letters_of(found) if found else None

    def only_one_in(self, sentence: str, *, boxed: bool) -> str | None:
        """The letter in a claim such as "most likely B" or "Paris (B)". A bare letter in a box is part of a formula."""
        picks = [found for found in self._pick.finditer(sentence) if not boxed or len(found[0]) > 1]
        return self._letters_of(picks[0]) if len(picks) == 1 else None

    def at_an_edge(self, text: str) -> str | None:
        """The letter that opens the last line or the first, unless the lines go through the options in turn."""
        lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
        found = [self._line.match(line) or self._lower_case.fullmatch(line) for line in lines]
        picks = [self._letters_of(each) if each else None for each in found]
        listed = [pick for pick in picks if pick]
        if picks[-1] and not _in_turn(listed[-2:]):
            return picks[-1]
        return picks[0] if not _in_turn(listed[:2]) else None

    def approved(self, text: str) -> str | None:
        found = [each for pattern in self._approved for each in pattern.finditer(text)]
        return self._letters_of(max(found, key=re.Match.start)) if found else None

    def corrected(self, text: str) -> str | None:
        """The option that is approved after a change of mind, as in "Wait, C is correct"."""
        change = _CHANGE_OF_MIND.search(text)
        return self.approved(text[change.end() :]) if change else None

    def in_bold(self, text: str) -> str | None:
        picks = [self._letters_of(found) for span in emphasised(text) if (found := self._line.match(plain(span)))]
        if not picks or _in_turn(picks[-2:]):
            return picks[0] if picks and not _in_turn(picks[:2]) else None
        return picks[-1]

    def mentioned(self, text: str) -> str | None:
        """The one letter in the last sentence, or else in the first."""
        for sentence in _last_and_first(text):
            if not self._line.match(sentence) and (picked := self.only_one_in(sentence, boxed=False)):
                return picked
        return None

    def _letters_of(self, found: re.Match[str]) -> str:
        letters = (each.strip("()[]").upper() for each in self._letter.findall(found["pick"]))
        return " or ".join(dict.fromkeys(letters))


@lru_cache(maxsize=32)
def _reader(letters: str) -> _Reader:
    return _Reader(letters)


def _in_turn(picks: list[str]) -> bool:
    return len(picks) == 2 and picks[0] < picks[1]


def _last_and_first(text: str) -> Iterator[str]:
    said = sentences(text)
    yield from (said[-1], said[0])


def _by_its_text(answer: Answer, options: dict[str, str]) -> str | None:
    """The option that the answer names in words, with no letter."""
    for said in filter(None, (answer.stated(), *_last_and_first(plain(answer.text)))):
        named = [letter for letter, text in options.items() if words(text) == words(said)]
        named = named or [letter for letter, text in options.items() if affirms(said, text)]
        if len(named) == 1:
            return named[0]
    return None
