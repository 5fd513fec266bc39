"""Whether an answer gives a short fact, such as a name, a date or a label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from reasonlab.answers.claims import Answer
from reasonlab.answers.finding import Match, Mention, Reading, compared, find, unread
from reasonlab.answers.language import AND, ASKS_FOR_AN_ORDER, CHANGE_OF_MIND, IS_WRONG, OR, PERHAPS, REFUSAL, UNSPACED
from reasonlab.answers.spelling import folded, words_of
from reasonlab.answers.text import edges, emphasised, plain, sentences

Words = tuple[str, ...]

_ALTERNATIVES = re.compile(r"\b\w++(?:(?:,? or |, |/)\w++)+")
_NEXT_ITEM = re.compile(r"(?:^|\n{1,2}) {0,9}(?:\d{1,2}[.)]|[-•]) |(?<=\w)\n(?=\w+$)", re.MULTILINE)
_CONTRAST = re.compile(r";|—|\b(?:but|however|although|though|yet)\b")
_DOUBT = re.compile(
    rf"{REFUSAL}|\b(?:unclear|unknown) if\b|\bwhether\b|^ ?if\b|\b(?:many|some|people) (?:\w+ )?(?:think|say|assume)\b"
)
_GIVES_UP = re.compile(r"\bi (?:do not|don't) know\b|\bi (?:cannot|can't) (?:answer|say|tell)\b")
_GUESS = re.compile(PERHAPS, re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(rf",? ?(?:{AND}) ?(?<![eyو] )|[,;] ?|/")
_OR = re.compile(OR.replace("|o|", "|").replace("|au|", "|").replace("|か|", "|"))
_SECOND_GUESS = re.compile(r", (?:maybe|perhaps|possibly) (?=[A-Z])")
_NEW_SUBJECT = r", (?=(?:\w+ ){1,3}(?:is|was)\b)"
_CLAUSE_END = re.compile(rf"; |, (?=(?:which|who|while|whereas|although|though|but|and then)\b)|{_NEW_SUBJECT}")
_ONE_MORE = re.compile(r"(?:Or|And|Also|Plus),?(?: [\w-]+){1,3}\W?")
_CORRECTS = re.compile(r"\b(?:actually|however|but|in fact|correction|wait|really)\b", re.IGNORECASE)
_REFERS_BACK = re.compile(r"(?:it|he|she|they|its|his|her|this|that)\b", re.IGNORECASE)
_PLEASANTRIES = {"sure", "certainly", "course", "ok", "okay", "well", "yes", "hello", "hi", "question", "thank", "hmm"}
_PAUSE = re.compile(r", |[()]|:(?!\d)| [-–] ")
_NEGATIONS = {"not", "never", "neither", "nor", "nothing", "cannot", "rather", "instead", "unlike", "non"}
_NEGATIONS |= {"than", "nicht", "kein", "keine", "pas", "nao", "не", "不", "非"}
_COPULAS = {"is", "was", "are", "were"}
_ENDS_NEGATION = {*_COPULAS, "only", "just", "until", "because", "so", "it"}
_LEADING_WORDS = {"in", "on", "at", "by", "to", "about", "around", "approximately", "dr", "mr", "mrs", "ms", "sir"}
_FUNCTION_WORDS = {*_COPULAS, "of", "in", "to", "you", "it", "that", "has", "have", "not", "will", "can", "no", "your"}
_ASKS_WHO = re.compile(r"\b(?:who|whom|whose)\b", re.IGNORECASE)
_ASKS_FOR_A_PERSON = re.compile(r"\b(?:who|whom|whose|name)\b", re.IGNORECASE)
_FILLER = {*_FUNCTION_WORDS, *_LEADING_WORDS} - {"not", "no"}
_FILLER |= {"so", "we", "i", "like", "get", "there", "this", "be", "for", "with", "as", "do", "doe", "did", "he", "she"}
_FILLER |= {"they", "what", "which", "who", "when", "where", "how", "answer", "result", "total", "therefore", "thu"}
_FILLER |= {"thi", "think"}
_USUAL_LABELS = ("positive/negative/neutral", "monday/tuesday/wednesday/thursday/friday/saturday/sunday")
_NAMED = re.compile(r"(?:\b(?:is|was|are|were) |^(?=[\w ]{1,40}(?: \(| vs)))((?:[A-Z][\w'-]*+ ?){1,4})")
_PROPER_NAME = re.compile(r"\b[A-Z][^\W\d]*+(?:[ -][A-Z][^\W\d]*+)*+")
_COMMON_NAME = re.compile(r"\b(?:is|are|was|were) (?:an? |the )?([a-z]++(?:[ -][a-z]++){0,2})\.?$")
_NOT_AN_ITEM = _NEGATIONS | _FILLER | _PLEASANTRIES
_LONGEST_ITEM = 3  # words
_NAME_SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}


@dataclass(frozen=True)
class Label:
    """One of the words that the question offers, as in "positive, negative or neutral"."""

    word: str
    offered: tuple[str, ...]

    @classmethod
    def parse(cls, expected: str, question: str) -> "Label | None":
        for listed in (*_ALTERNATIVES.findall(plain(question).casefold()), *_USUAL_LABELS):
            offered = tuple(re.split(r",? or |, |/", listed))
            if expected.casefold() in offered and (len(offered) > 2 or ", " not in listed):
                return cls(expected.casefold(), offered)
        return None

    def read(self, answer: Answer, question: str) -> Reading:
        found = find(answer, self._mentions, question)
        if found is None or (answer.claims and not found.is_marked):
            reading = Phrase(self.word).read(answer, question)
            return reading if reading.right or found else reading._replace(unsure=unread(answer).unsure)
        return compared(found, lambda word: Match(word == self.word), answer)

    def _mentions(self, text: str) -> Iterator[Mention]:
        """Of two labels, to deny one is to give the other."""
        for found in re.finditer(r"(?<![\w-])([Nn]ot )?(\w+)", text):
            word = found[2].casefold()
            if word not in self.offered or word in _FILLER | {"a", "an", "the"}:
                continue
            if found[1] and len(self.offered) == 2:
                yield Mention(*found.span(), self.offered[1 - self.offered.index(word)])
            else:
                yield Mention(*found.span(2), word)


@dataclass(frozen=True)
class Phrase:
    text: str

    def read(self, answer: Answer, question: str) -> Reading:
        stated = answer.stated(len(sentences(self.text)))
        said = sentences(_NEXT_ITEM.sub(", ", plain(stated or answer.text)).removeprefix(", "))
        if _GIVES_UP.search(said[0].casefold()):
            said = [sentence for sentence in said if not _GUESS.search(sentence)] or said[:1]
        if not affirms("\n".join(said), self.text, question):
            return self._missing(said, "" if stated else answer.text, question)
        giving = next((sentence for sentence in said if affirms(sentence, self.text, question)), " ".join(said))
        if not stated and (rival := self._rival(said, giving, answer.text, question)):
            return Reading(rival, False, unsure=True)
        own = (clause for clause in re.split(_NEW_SUBJECT, giving) if affirms(clause, self.text, question))
        match = self._as_listed(next(own, giving), question)
        is_in_passing = not stated and giving != said[0] and self._coverage(giving, question) < 0.5
        is_guess = match.unsure or is_in_passing or (not stated and bool(_GUESS.search(giving)))
        is_doubtful = self._is_contested(giving, answer, question) or self._is_in_a_longer_name(said, question)
        return Reading(giving, match.right, unsure=is_guess or is_doubtful)

    def _is_in_a_longer_name(self, said: list[str], question: str) -> bool:
        """Whether the phrase never stands alone. "West Virginia" is not Virginia, but "Lake Tahoe" is Tahoe."""
        own = words(self.text)
        pattern = _PROPER_NAME if self.text[:1].isupper() else _COMMON_NAME
        names = [words(name) for sentence in said for name in pattern.findall(sentence)]
        names = [name for name in names if own and set(own) <= set(name)]
        if pattern is _PROPER_NAME and _ASKS_WHO.search(edges(question)):
            names = [name[name.index(own[0]) :] for name in names]  # a title or a first name makes no other person
        known = {*own, *words(edges(question)), *_FILLER, *_PLEASANTRIES}
        return bool(names) and all(set(name) - known for name in names)

    def _is_contested(self, giving: str, answer: Answer, question: str) -> bool:
        """Whether another name stands where the answer would, or the phrase is taken back."""
        following = plain(answer.text).partition(giving)[2].lstrip()
        is_changed = CHANGE_OF_MIND.search(following) or _ONE_MORE.fullmatch(following)
        if is_changed or re.search(f"^(?:{IS_WRONG}|か)", giving.partition(self.text)[2]):
            return True
        known = {*words(edges(question)), *_FILLER}
        for named in _NAMED.finditer(giving) if self.text[:1].isupper() else ():
            if news := [word for word in words(named[1]) if word not in known]:
                before = giving[: named.start(1)]
                comes_first = _CORRECTS.search(before) or not affirms(before, self.text, question)
                return bool(comes_first) and set(news).isdisjoint(words(self.text))
        return False

    def _missing(self, said: list[str], unmarked: str, question: str) -> Reading:
        """The answer does not have the phrase, but it may have the same thing in other words."""
        asked, text = set(words(edges(question))), " ".join(said)
        news = (span for span in emphasised(unmarked) if not set(words(span)) <= asked)
        shown = plain(next(news, said[0]))
        items, wanted = _items(said[0]), _items(self.text)
        if len(wanted) > 2 and len(said) == 1 and all(affirms(text, item) for item in wanted):
            if len(items) != len(wanted) or ASKS_FOR_AN_ORDER.search(edges(question)):
                return Reading(shown, False)
            return Reading(shown, True, unsure="any order" not in question)
        given = list(set(words(text)) - asked)
        sought = [word for word in content_words(edges(self.text)) if word not in asked]
        is_near = any(get_close_matches(word, given, 1, 0.75) for word in sought[:20])
        is_near = is_near or _is_short_for(text, self.text) or _is_short_for(self.text, text)
        is_name = self.text[:1].isupper() and not re.search(r" [a-z]{4}|[A-Z]\d", self.text)
        is_name_or_label = is_name or not sought or len(words(text)) == len(sought) == 1
        is_translated = _script(text) != _script(self.text)
        is_refused = _DOUBT.search(said[0].casefold()) and not is_near
        may_be_reworded = is_near or is_translated or is_sentence(self.text) or not is_name_or_label
        return Reading(shown, False, unsure=bool(may_be_reworded and not is_refused))

    def _rival(self, said: list[str], giving: str, text: str, question: str) -> str | None:
        """A clause that answers the question with something else, where the phrase itself only comes up in passing."""
        clauses = [clause for sentence in said for clause in _CLAUSE_END.split(sentence) if clause.strip()]
        own = [clause for clause in clauses if affirms(clause, self.text, question)]
        if not own or any(affirms(span, self.text, question) for span in emphasised(text)[:1]):
            return None
        best = max(self._coverage(clause, question) for clause in own)
        for clause in clauses:
            news = () if clause in own else direct_answer(clause, question)
            if not news or not _NEGATIONS.isdisjoint(news) or _GUESS.search(clause):
                continue
            names = [word for word in re.findall(r"\w+", clause) if word[0].isupper() and set(words(word)) & set(news)]
            is_bare = news == content_words(clause) and clause == clauses[0] and not set(news) & _PLEASANTRIES
            is_alike = bool(names) or not self.text[:1].isupper()
            coverage = self._coverage(clause, question)
            is_earlier = clauses.index(clause) < clauses.index(own[0])
            answers_it = coverage >= max(best, 0.5) if is_earlier else coverage >= 0.5 > best
            if is_alike and (answers_it or (is_bare and best < 1)):
                is_corrected = is_earlier and _CORRECTS.search(giving)
                return None if is_corrected or not self._says_more(own, question) else clause.strip()
        return None

    def _says_more(self, own: list[str], question: str) -> bool:
        """Whether each clause with the phrase says something else about it, and does not just give it."""
        known = {*words(edges(question)), *words(self.text)}
        return all(set(content_words(clause)) - known and not _REFERS_BACK.match(clause) for clause in own)

    def _coverage(self, sentence: str, question: str) -> float:
        """The share of the question's words that the sentence repeats."""
        asked = set(content_words(sentences(plain(question))[-1]))
        return len(asked & set(words(sentence))) / len(asked) if asked else 0

    def _as_listed(self, sentence: str, question: str) -> Match:
        """A bare list that has more items than the phrase is a hedge, unless they only say where a place is."""
        own = set(words(self.text))
        items = _items(sentence.rpartition(": ")[2])
        items[0] = re.split(r"\b(?:is|are|was|were) ", items[0])[-1]
        extra = [item for item in items if words(item) and not set(words(item)) & (own | _NOT_AN_ITEM)]
        if not extra:
            # Words that are joined to the phrase may make it another, as in "very high" or "West Virginia".
            has_more = len(items) == 1 and words(sentence) == content_words(sentence) and set(words(sentence)) - own
            if not has_more or _script(sentence) != "LATIN" or re.search(r"[(:–—\d]| - ", sentence):
                return Match(True)
            is_list = len(own) > 2 and self.text.islower()
            return Match(not is_list, unsure=not is_list and len(words(sentence)) <= len(own) + 2)
        if len(extra) == len(items) or any(len(words(item)) > _LONGEST_ITEM for item in items):
            return Match(True)
        if len(items) > len(_items(self.text)) > 2:
            return Match(False)
        is_address = items[0] not in extra and self.text[:1].isupper() and not re.search(f"{AND}|/", sentence)
        is_address = is_address and not (len(extra) > 1 and _ASKS_FOR_A_PERSON.search(edges(question)))
        return Match(is_address, unsure=not is_address or len(extra) > 1)


def words(text: str) -> Words:
    return tuple(words_of(folded(text)))


def content_words(text: str) -> Words:
    return tuple(word for word in words(text) if word not in _FILLER)


def direct_answer(sentence: str, question: str) -> Words:
    """The few words that a sentence adds to the question, as "The capital is Paris" does. Nothing if it adds more."""
    asked = set(words(edges(question)))
    news = tuple(word for word in content_words(edges(sentence)) if word not in asked)
    return news if len(news) <= _LONGEST_ITEM * (2 if re.search(f"[{UNSPACED}]", sentence[:99]) else 1) else ()


def _is_short_for(short: str, long: str) -> bool:
    """As "JFK" and "Sat" are."""
    short, initials = short.strip(". ").replace(".", "").casefold(), "".join(re.findall(r"\b[A-Z]", long[:200]))
    return len(short) > 1 and (short == initials.casefold() or long.casefold().startswith(short))


def _items(text: str) -> list[str]:
    return [item for item in _BETWEEN_ITEMS.split(edges(text).strip(" .。")) if item.strip()] or [""]


def _script(text: str) -> str:
    letters = [each for each in text[:200] if each.isalpha()] or ["0"]
    return Counter(unicodedata.name(each, "").partition(" ")[0] for each in letters).most_common(1)[0][0]


def is_sentence(expected: str) -> bool:
    """Whether it is too long to expect word for word. A list of words has no "is" or "of" in it."""
    found = words(edges(expected))
    return len(expected.split()) >= 6 and not _FUNCTION_WORDS.isdisjoint(found)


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
        sentence = _SECOND_GUESS.sub(" or ", _OR.sub(" or ", sentence))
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
