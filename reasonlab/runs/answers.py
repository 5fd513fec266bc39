"""Find what a free-form answer commits to, and compare it with an expected one."""

import json
import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

# A conclusion stands at the start or the end; reading only those keeps long answers quick.
_EDGE = 2_000
_LONGEST_QUESTION = 12  # words; a longer one is not restated word for word

_NUMBER = (
    r"(?<![\w.^√])(?:(?<![)\]])[-+])?[$€£]?"
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+/[1-9]\d*|(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3}\b)?)"
    r"(?!\.?\d|\^|√|π|sqrt|pi\b)"  # 2^10 is not 2
)
_ANY_NUMBER = re.compile(_NUMBER, re.IGNORECASE)
_LEADING_NUMBER = re.compile(rf"({_NUMBER})(?:$|\.? *\n\n|,\s+[a-z]|\s+(?:because|since|is the answer)\b|\s+\([a-z])")
_COMPARED = re.compile(rf"({_NUMBER}) is (?:the )?(?:larger|bigger|greater|higher|smaller|lower|less)\b")
_EXPLANATION = re.compile(r"(?<=\d)(?:, [a-z]| \(| because| since)")
_OPERATION = re.compile(r"\)? *(?:[-+×÷/x]|times|cdot|div) *\(?\d")
_BOXED = re.compile(r"\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
_MARKER = re.compile(r"(?<!this )(?<!that )(?<!your )\banswer(?:\s+is\b\s*:?|\s*[:=]|[ \t]*\n)\s*", re.IGNORECASE)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*(?!:)")
_HEADING = re.compile(r"step\s+\d|.*:$")
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
_MARKUP = re.compile(r"\\(?:text|textbf|mathbf|mathrm)\b|\\[()\[\]]|[*`{}$\\]|^#+ |(?<!\w)_+|_+(?!\w)", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:St|Dr|Mr|Ms|Mt)\.)\s+|\n+")
# "no" counts only as a word on its own: "has no divisors" is not a verdict.
_VERDICT = re.compile(r"(?<![\w-])(yes|no|true|false)(?=[ \t]*(?:[,.!;:\n(—–]|- |$)| (?:it|because|since)\b| \d+ is\b)")
_TRUTH = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_AUXILIARY = "is|are|was|were|does|do|did|can|will|has|have"
_YES_NO_QUESTION = re.compile(rf"(?:^|[.:\n]\s*)(?:{_AUXILIARY}) ([^.?\n]+)\?")
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u9fff]"  # of a script that puts spaces between words
_ARTICLES = {"a", "an", "the"}
_UNDECIDED = re.compile(r"\b(?:if|whether)\b|\?$")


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
    if isinstance(structure := _json(expected), dict | list):
        return structure in (_json(answer), _json(unwrap(answer)))
    if wanted in _TRUTH:
        return final_verdict(answer, question) == _TRUTH[wanted]
    if (number := parse_number(wanted)) is not None and not re.match(r"0\d", wanted):  # "007" is a name
        return final_number(answer) == number
    if re.fullmatch("[A-Ja-j]", expected.strip()):
        return final_choice(answer, "ABCDEFGHIJ") == wanted.upper()
    whole_phrase = rf"(?<!{_LETTER})(?<!not ){re.escape(wanted)}(?!{_LETTER}|[+#])"
    return re.search(whole_phrase, normalize(_stated(answer) or unwrap(answer))) is not None


def final_answer(answer: str, question: str = "") -> str:
    """A short form of what the answer commits to, which can stand in for an expected answer."""
    if verdict := final_verdict(answer, question):
        return verdict
    text = unwrap(answer)
    focus = _stated(answer) or _last(_emphasised(text))
    if _ANY_NUMBER.search(focus or _last(_SENTENCE_END.split(_plain(text)))) and not _json(text):
        return _final_numeral(answer) or normalize(text)
    return normalize(focus or text)


def agree(answer: str, other: str, question: str = "") -> bool:
    """Whether two answers to one question commit to the same thing. An empty answer agrees with nothing."""
    pairs = ((answer, other), (other, answer))
    return bool(answer.strip() and other.strip()) and any(
        meets(one, final_answer(two, question), question) for one, two in pairs
    )


def normalize(text: str) -> str:
    """Lower case, with no markup, repeated white space, or quotes and full stop around it."""
    return " ".join(_strip_markup(text).casefold().split()).strip("\"'“”‘’ ").rstrip(".!").strip("\"'“”‘’ ")


def unwrap(answer: str) -> str:
    """The value in a JSON answer such as `{"answer": 7}`; any other answer as it is."""
    data = _json(answer)
    if not isinstance(data, dict) or not (len(data) == 1 or "answer" in data):
        return answer
    value = data.get("answer", next(iter(data.values())))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parse_number(text: str) -> Fraction | None:
    text = text.removesuffix("%").strip()
    if len(text) > _EDGE or not _ANY_NUMBER.fullmatch(text):
        return None
    return Fraction(re.sub("[,$€£]", "", text))


def final_number(answer: str) -> Fraction | None:
    """The number stated as the answer, else the one that opens it, else the last in bold, else the last."""
    return parse_number(_final_numeral(answer))


def final_verdict(answer: str, question: str = "") -> str | None:
    """`yes` or `no`, from the word itself or from a sentence that restates the question."""
    text = _plain(unwrap(answer)).casefold()
    if found := _VERDICT.search(normalize(_stated(answer))) or _VERDICT.match(text):
        return _TRUTH[found[1]]
    # The last word on it counts: earlier ones belong to the working.
    restatement = _restatement_of(question)
    for sentence in reversed(_SENTENCE_END.split(text)):
        if restatement and not _UNDECIDED.search(sentence) and (found := restatement.search(sentence)):
            return "no" if re.search("not|n't", "".join(found.groups(""))) else "yes"
        if words := _VERDICT.findall(sentence):
            return _TRUTH[words[-1]]
    return None


def final_choice(answer: str, letters: str) -> str | None:
    """The option letter that the answer picks."""
    letter = f"[{re.escape(letters.upper())}]"
    text = _plain(unwrap(answer))
    for focus in (_plain(_stated(answer)), text, *map(_plain, reversed(_emphasised(answer)))):
        if found := re.match(
            rf"(?:option |choice )?\(?({letter})(?:[).:,\n]|$| (?:is|because|since|-) )", focus, re.IGNORECASE
        ):
            return found[1].upper()
    mentions = re.findall(
        rf"(?i:option|choice|is|choose|pick)\s+\(?({letter})\b(?!(?<=[AI]) [a-z])|\(({letter})\)", text
    )
    return "".join(mentions[-1]) if mentions else None


def _final_numeral(answer: str) -> str:
    stated = _EXPLANATION.split(_plain(_stated(answer)))[0].split("=")[-1]
    text = _plain(unwrap(answer))
    if first := _ANY_NUMBER.search(stated):
        is_working = _OPERATION.match(stated, first.end())  # "The answer is 78 * 4" has its result still to come
        return _last(_ANY_NUMBER.findall(text.rpartition(stated)[2])) if is_working else first[0]
    if re.search(r"\d", stated):
        return ""
    if leading := _LEADING_NUMBER.match(text) or _COMPARED.search(_last(_SENTENCE_END.split(text))):
        return leading[1]
    candidates = (_ANY_NUMBER.findall(_plain(part)) for part in (*reversed(_emphasised(answer)), text))
    return _last(next(filter(None, candidates), []))


def _stated(answer: str) -> str:
    """What the answer marks as its answer, with a box or with the word; empty when nothing is marked."""
    tail = unwrap(answer)[-_EDGE:]
    if boxed := _BOXED.findall(tail):
        return str(boxed[-1])
    after_marker = _MARKER.split(_plain(unwrap(answer)))[1:]
    return _SENTENCE_END.split(after_marker[-1], maxsplit=1)[0] if after_marker else ""


@lru_cache(maxsize=256)
def _restatement_of(question: str) -> re.Pattern[str] | None:
    asked = _YES_NO_QUESTION.search(question[-_EDGE:].casefold())
    words = [word for word in re.findall(r"\w+", asked[1]) if word not in _ARTICLES] if asked else []
    # The last word may go unsaid: "221 is not prime" answers "Is 221 a prime number?".
    needed = words[:-1] if len(words) > 2 else words
    needed = needed if len(needed) <= _LONGEST_QUESTION else []
    if len(needed) < 2:
        return None
    subject, *rest = map(re.escape, needed)
    link = rf"( (?:(?:{_AUXILIARY}|indeed|therefore|not|cannot|\w+n't|an?|the) ){{0,4}})"
    return re.compile(rf"(?:\b(?:{subject}|(?:it|he|she|they)(?:'s|'re)?)|^(not)){link}{link.join(rest)}\b")


def _emphasised(text: str) -> list[str]:
    return [span for span in _BOLD.findall(text[-_EDGE:]) if not _HEADING.match(span.lower())]


def _plain(text: str) -> str:
    return _strip_markup(text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}").strip()


def _strip_markup(text: str) -> str:
    text = re.sub(r"\^\{?\\circ", "°", re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", text))
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").replace("\\boxed", "")
    text = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text.replace("\\,", ""))
    return _MARKUP.sub("", re.sub(r"(?<=[\d)])(?:\*| \* )(?=[\d(])", "×", text))


def _json(text: str) -> object:
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _last(items: Iterable[str]) -> str:
    return next(reversed(list(items)), "")
