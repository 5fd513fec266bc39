"""Find what a free-form answer commits to, and compare it with an expected one."""

import re
from functools import lru_cache

from reasonlab.answers.numbers import ANY_NUMBER, final_number, final_numeral, parse_number
from reasonlab.answers.text import EDGE, as_json, emphasised, last, normalize, plain, sentences, stated, unwrap

_LONGEST_QUESTION = 12  # words; a longer one is not restated word for word

# "no" counts only as a word on its own: "has no divisors" is not a verdict.
_VERDICT = re.compile(
    r"(?<![\w-])(yes|no|yep|nope|true|false)(?!\W+wait\b)"
    r"(?=[ \t]*(?:[,.!;:\n(—–]|- |$)| (?:it|because|since)\b| \d+ is\b)"
)
_TRUTH = {"yes": "yes", "yep": "yes", "true": "yes", "no": "no", "nope": "no", "false": "no"}
_CHECKED_OFF = re.compile(r"(?:\? |\d: )(?:yes|no)\b")
_AUXILIARY = "is|are|was|were|does|do|did|can|will|has|have"
_YES_NO_QUESTION = re.compile(rf"(?:^|[.:\n]\s*)(?:{_AUXILIARY}) ([^.?\n]+)\?")
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u9fff]"  # of a script that puts spaces between words
_ARTICLES = {"a", "an", "the"}
_FILLER = {*_ARTICLES, *_AUXILIARY.split("|"), "it", "s", "that", "of", "in", "by", "so", "answer"}
_UNDECIDED = re.compile(r"\b(?:if|whether)\b|\?$")
_NEGATION = re.compile(r"(?:\b(?:not|never|nothing|rather than|instead of) |n't |\bnon-)(?:an? |the )?$")
_ALTERNATIVES = re.compile(r"\b\w+(?:(?:,? or |, |/)\w+)+")
_OPTION_LINE = re.compile(r"^\W*[A-J][).:] ", re.MULTILINE)


def meets(answer: str, expected: str, question: str = "") -> bool:
    """Whether the answer commits to `expected`: a verdict, a number, an option letter, JSON or a phrase.

    >>> meets("No, 221 = 13 x 17", "no"), meets("**1,234.0**", "1234"), meets("I don't know", "no")
    (True, True, False)
    """
    wanted = normalize(expected)
    if not wanted:
        return answer.strip() == expected.strip()
    if normalize(answer) == wanted:
        return True
    if isinstance(structure := as_json(expected), dict | list):
        return structure in (as_json(answer), as_json(unwrap(answer)))
    if wanted in _TRUTH:
        return final_verdict(answer, question) == _TRUTH[wanted]
    if (number := parse_number(wanted)) is not None and not re.match(r"0\d", wanted):  # "007" is a name
        return final_number(answer, question) == number
    if re.fullmatch("[A-Ja-j]", expected.strip()):
        return final_choice(answer, "ABCDEFGHIJ") == wanted.upper()
    return _affirms(normalize(stated(answer) or _opening_label(answer, wanted, question) or unwrap(answer)), wanted)


def final_answer(answer: str, question: str = "") -> str:
    """A short form of what the answer commits to, which can stand in for an expected answer."""
    if verdict := final_verdict(answer, question):
        return verdict
    text = unwrap(answer)
    focus = stated(answer) or last(emphasised(text))
    if ANY_NUMBER.search(focus or last(sentences(plain(text)))) and not as_json(text):
        return final_numeral(answer, question) or normalize(text)
    return normalize(focus or text)


def agree(answer: str, other: str, question: str = "") -> bool:
    """Whether two answers to one question commit to the same thing. An empty answer agrees with nothing."""
    if not (answer.strip() and other.strip()):
        return False
    if any(meets(one, final_answer(two, question), question) for one, two in ((answer, other), (other, answer))):
        return True
    # "It is Paris" and "Paris is the capital" add the same word to the question.
    news = [_words(each) - _words(question) - _FILLER for each in (answer, other)]
    return news[0] == news[1] != set() and not re.search(r"\d|\b(?:than|or|not)\b|n't", f"{answer} {other}")


def final_verdict(answer: str, question: str = "") -> str | None:
    """`yes` or `no`, from the word itself or from a sentence that restates the question."""
    text = plain(unwrap(answer)).casefold()
    if found := _VERDICT.search(normalize(stated(answer))) or _VERDICT.match(text):
        return _TRUTH[found[1]]
    if len(_CHECKED_OFF.findall(text)) > 1:  # "By 2? No. By 3? No." is the working
        text = _CHECKED_OFF.sub("?", text)
    # The last word on it counts: earlier ones belong to the working.
    restatement = _restatement_of(question)
    for sentence in reversed(sentences(text)):
        if restatement and not _UNDECIDED.search(sentence) and (found := restatement.search(sentence)):
            return "no" if re.search("not|n't", "".join(found.groups(""))) else "yes"
        if words := _VERDICT.findall(sentence):
            return _TRUTH[words[-1]]
    return None


def final_choice(answer: str, letters: str) -> str | None:
    """The option letter that the answer picks."""
    letter = f"[{re.escape(letters.upper())}]"
    text = plain(unwrap(answer))
    named, alone = rf"(?i:(?:option |choice )?[(\[]?({letter}))", r"[)\].:,\n]|$| (?:is|because|since|-) "
    if found := re.match(rf"{named}(?:{alone}| [A-Z])", plain(stated(answer))):
        return found[1].upper()
    if approved := re.findall(rf"\b({letter})\)? is (?:the )?(?:correct|right|best)\b", text):
        return str(approved[-1])
    walks_through_options = len(_OPTION_LINE.findall(text)) > 1 and _OPTION_LINE.match(text)
    for focus in [text] * (not walks_through_options) + [plain(span) for span in reversed(emphasised(answer))]:
        if found := re.match(rf"{named}(?:{alone})", focus):
            return found[1].upper()
    mentions = re.findall(
        rf"(?i:option|choice|is|choose|pick|go with)\s+\(?({letter})\b(?!(?<=[AI]) [a-z])|\(({letter})\)", text
    )
    return "".join(mentions[-1]) if mentions else None


def _affirms(text: str, phrase: str) -> bool:
    """The phrase stands whole, so that "5 km" is not found in "2.5 km" or "-5 km", and is not denied."""
    spaced = " ?".join(map(re.escape, re.findall(r"\d+|[^\W\d]+(?: [^\W\d]+)*|\S", phrase)))  # "x+1" is "x + 1"
    whole = rf"(?<!{_LETTER})(?<!\d[.,:/])(?<!(?<!\w)-){spaced}(?!{_LETTER}|[+#]|/\w|(?<=\d)\.\d)"
    return any(not _NEGATION.search(text[max(0, at.start() - 20) : at.start()]) for at in re.finditer(whole, text))


def _opening_label(answer: str, wanted: str, question: str) -> str:
    """The answer's first sentence, if it is just one of the labels that the question offers."""
    opening = normalize(sentences(plain(unwrap(answer)))[0])
    offered = (set(re.findall(r"\w+", each)) for each in _ALTERNATIVES.findall(normalize(plain(question))))
    return opening if any({opening, wanted} <= labels for labels in offered) else ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", plain(unwrap(text)).casefold()))


@lru_cache(maxsize=256)
def _restatement_of(question: str) -> re.Pattern[str] | None:
    asked = _YES_NO_QUESTION.search(question[-EDGE:].casefold())
    words = [word for word in re.findall(r"\w+", asked[1]) if word not in _ARTICLES] if asked else []
    # The last word may go unsaid: "221 is not prime" answers "Is 221 a prime number?".
    needed = words[:-1] if len(words) > 2 else words
    needed = needed if len(needed) <= _LONGEST_QUESTION else []
    if len(needed) < 2:
        return None
    subject, *rest = map(re.escape, needed)
    link = rf"( (?:(?:{_AUXILIARY}|must|be|indeed|therefore|not|cannot|\w+n't|an?|the) ){{0,4}})"
    return re.compile(rf"(?:\b(?:{subject}|(?:it|he|she|they)(?:'s|'re)?)|^(not)){link}{link.join(rest)}\b")
