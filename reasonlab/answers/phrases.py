"""Whether an answer gives a short fact, such as a name, a date or a label."""

import re
from collections.abc import Iterator
from functools import lru_cache

from reasonlab.answers.claims import Answer
from reasonlab.answers.spelling import folded, words_of
from reasonlab.answers.text import REFUSAL, edges, emphasised, normalize, plain, sentences

Words = tuple[str, ...]

_ALTERNATIVES = re.compile(r"\b\w++(?:(?:,? or |, |/)\w++)+")
_NEXT_ITEM = re.compile(r"(?:^|\n{1,2}) {0,9}(?:\d{1,2}[.)]|[-•]) |(?<=\w)\n(?=\w+$)", re.MULTILINE)
_CONTRAST = re.compile(r";|—|\b(?:but|however|although|though|yet)\b")
_DOUBT = re.compile(rf"{REFUSAL}|\b(?:unclear|unknown) if\b|\bwhether\b|^ ?if\b")
_GIVES_UP = re.compile(r"\bi (?:do not|don't) know\b|\bi (?:cannot|can't) (?:answer|say|tell)\b")
_GUESS = re.compile(r"\b(?:might|may|could) (?:be|have)\b|\b(?:maybe|perhaps|possibly)\b")
_PAUSE = re.compile(r", |[():]| [-–] ")
_NEGATIONS = {"not", "never", "neither", "nor", "nothing", "cannot", "rather", "instead", "unlike", "non"}
_COPULAS = {"is", "was", "are", "were"}
_ENDS_NEGATION = {*_COPULAS, "only", "just", "until", "because", "so", "it"}
_LEADING_WORDS = {"in", "on", "at", "by", "to", "about", "around", "approximately", "dr", "mr", "mrs", "ms", "sir"}
_FUNCTION_WORDS = {*_COPULAS, "of", "in", "to", "you", "it", "that", "has", "have", "not", "will", "can", "no", "your"}
_ASKS_FOR_A_PERSON = re.compile(r"\b(?:who|whom|whose|name)\b", re.IGNORECASE)
_NAME_SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}


def words(text: str) -> Words:
    return tuple(words_of(folded(text)))


def is_sentence(expected: str) -> bool:
    """Whether it is too long to expect word for word. A list of words has no "is" or "of" in it."""
    found = words(edges(expected))
    return len(expected.split()) >= 6 and not _FUNCTION_WORDS.isdisjoint(found)


def final_phrase(answer: Answer, expected: str, question: str = "") -> tuple[str, bool]:
    """The part of the answer that gives its conclusion, and whether that is the expected phrase."""
    stated = answer.stated(len(sentences(expected))) or _opening_label(answer.text, expected, question)
    if stated:
        return plain(stated), affirms(stated, expected, question)
    said = sentences(_NEXT_ITEM.sub(", ", plain(answer.text)).removeprefix(", "))
    if _GIVES_UP.search(said[0].casefold()):
        said = [sentence for sentence in said if not _GUESS.search(sentence.casefold())] or said[:1]
    if affirms("\n".join(said), expected, question):
        giving = (sentence for sentence in said if affirms(sentence, expected, question))
        return next(giving, " ".join(said)), True
    news = (span for span in emphasised(answer.text) if not set(words(span)) <= set(words(edges(question))))
    return plain(next(news, said[0])), False


def affirms(text: str, phrase: str, question: str = "") -> bool:
    """Whether the text has the phrase outside any refusal, denial or question."""
    asked = words(edges(question))
    statements = [_Statement(each, set(asked)) for each in _statements(text, phrase)]
    return any(
        all(any(statement.has(spelling) for statement in statements for spelling in part) for part in form)
        for form in _forms(phrase, asked, is_person=bool(_ASKS_FOR_A_PERSON.search(edges(question))))
    )


def _statements(text: str, phrase: str) -> Iterator[str]:
    """The text's sentences, split at each "but", without questions and without what follows a refusal."""
    own = folded(phrase)
    for sentence in [text] if len(sentences(phrase)) > 1 else sentences(text):
        if sentence.rstrip().endswith("?") and "?" not in own:
            continue
        for clause in [folded(sentence)] if _CONTRAST.search(own) else _CONTRAST.split(folded(sentence)):
            refusal = None if _DOUBT.search(own) else _DOUBT.search(clause)
            if refusal and refusal[0].strip() == "if":
                yield clause.partition(",")[2]
            else:
                yield clause[: refusal.start()] if refusal else clause


class _Statement:
    def __init__(self, text: str, asked: set[str]) -> None:
        self._asked = asked
        self._words: list[str] = []
        self._denied: list[bool] = []
        self._pauses = set()  # the words that follow a comma or a bracket
        for part in _PAUSE.split(text):
            self._pauses.add(len(self._words))
            denied = False
            for word in words_of(part):
                self._words.append(word)
                self._denied.append(denied)
                after_non = self._words[-2:-1] == ["non"]
                denied = word in _NEGATIONS or (denied and word not in _ENDS_NEGATION and not after_non)

    def has(self, phrase: Words) -> bool:
        """An empty word in the phrase stands for a middle name."""
        for start in range(len(self._words)):
            end = self._end_of(phrase, start)
            if end and not self._denied[start] and not self._is_taken_back(start, end):
                return True
        return False

    def _end_of(self, phrase: Words, start: int) -> int | None:
        found = self._words[start : start + len(phrase)]
        if len(found) == len(phrase) and all(wanted in (word, "") for wanted, word in zip(phrase, found, strict=True)):
            return start + len(phrase)
        # "Rear-view" is "rearview", but "1 2" is not "12".
        wanted, joined = "".join(phrase), ""
        for end in range(start, len(self._words) if wanted.isalpha() else 0):
            joined += self._words[end]
            if joined == wanted:
                return end + 1
            if not wanted.startswith(joined):
                break
        return None

    def _is_taken_back(self, start: int, end: int) -> bool:
        """By "Paris or Lyon", or by "Paris is not" where the question did not ask what is not."""
        before, after = self._words[max(0, start - 1) : start], self._words[end : end + 2]
        if end in self._pauses:
            after = []
        if after[:1] == ["or"] or (before == ["or"] and start - 1 not in self._pauses):
            return True
        denies = len(after) == 2 and after[0] in {*_COPULAS, "did", "doe"} and after[1] in ("not", "wrong", "incorrect")
        return denies and after[1] not in self._asked and self._words[end + 2 : end + 3] != ["only"]


@lru_cache(maxsize=256)
def _forms(phrase: str, asked: Words, *, is_person: bool) -> list[list[list[Words]]]:
    """The ways to give the phrase. Each is a list of parts that must all be there, and each part has its spellings."""
    without_aside = re.sub(r" ?\([^()]*\)", "", phrase)
    forms = [[_spellings(each, asked, is_person=is_person)] for each in dict.fromkeys((phrase, without_aside))]
    if re.search(" (?:and|&) ", without_aside) and not is_sentence(without_aside):
        items = re.split(r",? (?:and|&) |, ", without_aside)
        forms.append([_spellings(item, asked, is_person=is_person) for item in items])
    return forms


def _spellings(phrase: str, asked: Words, *, is_person: bool) -> list[Words]:
    whole = words(phrase)
    core = whole
    while len(core) > 1 and core[0] in _LEADING_WORDS:
        core = core[1:]
    spellings = [whole, core]
    # "Which step?" is answered by "the second" as well as by "the second step".
    if len(core) > 1 and core[-1] in asked and core[0] not in asked:
        spellings.append(core[:-1])
    is_name = 2 <= len(core) <= 5 and all(word[:1].isupper() for word in phrase.split()[-2:])
    if is_person and is_name and all(word.isalpha() for word in core):
        first, *_, surname = core[:-1] if core[-1] in _NAME_SUFFIXES and len(core) > 3 else core
        spellings += [(first, surname), (first, "", surname)] if len(core) == 2 else [(first, surname)]
    return [each for each in dict.fromkeys(spellings) if each]


def _opening_label(text: str, expected: str, question: str) -> str:
    """The answer's first sentence, if it is just one of the labels that the question offers."""
    opening = normalize(sentences(plain(text))[0])
    offered = (set(re.findall(r"\w+", each)) for each in _ALTERNATIVES.findall(normalize(plain(question))))
    return opening if any({opening, normalize(expected)} <= labels for labels in offered) else ""
