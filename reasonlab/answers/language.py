"""The words that give an answer its structure, in the commonest languages, as regular expressions.

Every kind of value is found with these, so a language is added here and nowhere else.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"  # scripts whose words have no space before or after them
# Of any other script. \w lacks Indic vowel signs.
LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0981-\u09e3\u0c00-\u0c63])"

ANSWER = (
    "answer|antwort|réponse|respuesta|resposta|risposta|antwoord|odpowiedź|jawaban(?:nya)?|jibu|cevap|ответ|відповідь"
    "|đáp án|उत्तर|উত্তর|సమాధానం|الإجابة|الجواب"
)
UNSPACED_ANSWER = "答案|答え|正解|回答|解答|정답|(?<![가-힣])답|คำตอบ|คําตอบ"
IS = "is|are|(?:would|should|must) be|ist|sind|lautet|est|sont|es|son|é|è|ni|adalah|là|هي|هو|হল|হলো"
OR = (
    r"\b(?:or|and/or|oder|ou|o|oppure|или|либо|أو|या|atau|au|veya)\b|或者?|还是|または|もしくは|か|또는|혹은|หรือ"
    r"|(?<= )(?:অথবা|বা|లేదా)(?= )"
)
AND = r"\b(?:and|und|et|y|e|и|और|dan|na|ve)\b|[&、和与及と와과و]|และ"
TO = r"\b(?:to|through|bis|à|a|до)\b|[~〜至到]|から|에서|ถึง"
NOT = (
    r"\b(?:not|never|neither|nor|nicht|keine?|pas|no es|não é?|non è|не|ليس|siy?o|(?<=jibu )si)"
    r"|n't|不是|不选|并非|而非|排除|ไม่ใช่"
)
MINUS = r"minus|negative|(?<!u )(?<!en )moins|(?<!al )(?<!o )menos|минус|マイナス|ติดลบ|মাইনাস|మైనస్"
IS_WRONG = (
    r"(?:is|are|was|would be) (?:not|wrong|incorrect|false|tempting)\b|isn't|does not|doesn't|cannot|fails"
    r"|ist (?:falsch|nicht)|est (?:fausse|faux|incorrecte?)|es (?:incorrect|fals)[ao]|невер"
    r"|[项項]?[都均]?(?:是?错误?|不正确|不对|不是)|では(?:な|あり)|は(?:誤|間違)|[이가] 아[니닙]|नहीं|নয়|కాదు"
)
IS_RIGHT = (
    r"(?:is|are) (?:the |both |all )?(?:correct|right|best|answer|most \w+)\b|(?:ist|sind) (?:richtig|korrekt)"
    r"|est (?:correcte?|la bonne)|es (?:la )?correct[ao]|[项項]?是?正确|が正(?:解|しい)|[이가] 정답"
)
I_CHOOSE = (
    r"\b(?:choose|pick|select|go with|matches|correspond(?:s|ing)? to|it's|it is|wähle|choisis|elijo)|\(answer"
    r"|选择?|選"
)
THEREFORE = (
    r"\b(?:so(?! (?:does|do|is|are|far)\b)|therefore|thus|hence|total|altogether|finally|daher|somit|insgesamt|donc"
    r"|ainsi|por lo tanto|entonces|así que|portanto|quindi|итак|итого|значит|всего|следовательно|таким образом"
    r"|إذن|इसलिए|সুতরাং|hivyo|por lo que|поэтому|deshalb)\b"
    r"|তাই |కాబట్టి|ので、|所以|因此|故|[一总]共|还剩|残りは|したがって|よって|合計|따라서|그러므로|ดังนั้น"
)
BECAUSE = (
    r"\b(?:because|since|by \w+ing|weil|denn|parce que|puisque|(?<=, )car|porque|ya que|потому что|так как"
    r"|kwa sababu)\b|因为|由于|เพราะ|কারণ|ఎందుకంటే"
)
ALTHOUGH = r"\b(?:although|though|while|whereas|despite|obwohl|bien que|aunque|хотя)\b|虽然"
CHECK = r"\b(?:check|verify|verification|probe|vérification|comprobación|проверка) ?:|验算|检验|検算"
# What changes the value that it stands before, or after, in a way that is not read.
QUALIFIES_NEXT = (
    r"\b(?:at least|at most|up to|before|(?<!left )over|under|mindestens|höchstens|(?:mehr|weniger) als|au moins"
    r"|al menos|(?:plus|moins|más|menos|mais) de|больше|более|меньше|менее|halb|viertel (?:nach|vor)|\d\d? o[ru])"
    r"|(?:day|week) after|至少|至多|超过|不到|分之.?|π/|[<>≤≥]"
)
QUALIFIES_LAST = (
    r"(?: [a-z]+){0,2} or (?:more|less|fewer)\b| (?:and a (?:half|quarter|bit)|dozen|midnight)\b"
    r"|(?-i:k)\b|\+(?! ?[\w(])|.?以[上下]|一刻"
)
# What may be the rest of a number, as in "3k" or "two thirds".
CONTINUES_A_NUMBER = (
    r"[kmb]\b|x\w|\.?overline| ?\d|[半点‰]|(?<=[百千万][1-9一二三四五六七八九])"
    r"| (?:third|quarter|\w+ths?\b|recurring|repeating|basis|pp[mb]|point|out of|in \d)"
)
DOWNWARDS = r"\b(?:decreas|declin|drop|f[ae]ll|los[st]|reduc|down|below|less|owe|debt|deficit)|减少|下降|亏"
PERHAPS = (
    r"\b(?:maybe|perhaps|possibly|(?:might|may|could)(?: also)? (?:be|have)|alternatively|some say|either|not sure"
    r"|otherwise|equally (?:\w+ble|likely|valid)|vielleicht|peut-être|quizás?|tal vez|talvez|возможно|может быть)\b"
    r"|torn between|hard to say|可能是|也许|或许|かもしれ|아마"
)
CHANGE_OF_MIND = re.compile(
    r"(?:^|[.!?\n] ?)(?:but |no, |oh,? |hmm,? )?(?:wait|actually|correction|on (?:second thought|reflection)"
    r"|i was wrong|sorry)\b[,:.!]? ?|(?<=[.?]) no, (?=\$?\d)",
    re.IGNORECASE,
)
REFUSAL = (
    r"\bi(?:'m| am)? (?:\w+ )?(?:do not|don't|cannot|can't|could not|couldn't|unable|not (?:sure|certain|aware|able))\b"
    r"|\bno (?:\w+ )?(?:information|record|evidence)\b"
    r"|\b(?:ich weiß (?:es )?nicht|je ne sais pas|no (?:lo )?sé|не знаю)\b|不知道|无法确定|わかりません|모르겠"
)
YES = "yes|yep|true|ja|wahr|oui|vrai|sí|sì|verdadero|sim|да|верно|نعم|हाँ|ndiyo|是的?|对|正确|はい|네|예|ใช่"
NO = "no|nope|false|nein|falsch|non|faux|falso|não|нет|неверно|لا|नहीं|hapana|不是|否|不对|错误|いいえ|아니[요오]|ไม่ใช่"
ASKS_FOR_AN_ORDER = re.compile(
    r"\b(?:sort\w*|rank|arrange|ascending|descending|alphabetical\w*|chronological\w*|sequence|(?<!any )order(?! to)"
    r"|from \w+est to|reihenfolge|ordre|orden\w*|порядк\w+)\b|排序|顺序|順|순서",
    re.IGNORECASE,
)

_LOCALES = "en en_GB de fr es pt it nl pl ru tr id vi sw ar hi bn th zh zh_Hant ja ko"
_ENGLISH = re.compile(r"\b(?:the|is|are|of|and|what|how|it|answer)\b", re.IGNORECASE)
_DECIMAL_COMMA_LANGUAGE = re.compile(
    r"\b(?:der|die|das|ist|sind|und|wie|ein|eine|antwort|kosten|kostet|insgesamt|le|la|les|est|sont|une|combien|réponse"
    r"|el|los|es|son|de|en|que|un|una|cu[aá]nt[oa]s?|respuesta|é|são|um|uma|resposta|il|è|di|quant[oaie]s?|risposta"
    r"|het|een|hoeveel|jest|ile|adalah|berapa|kaç|cevap|là|[а-я]{3,}"
    r"|sie|er|von|mit|für|ergebnis|hay|tienen?|por|para|dólares)\b",
    re.IGNORECASE,
)


def is_english(text: str) -> bool:
    return len(_ENGLISH.findall(text)) >= max(1, len(_DECIMAL_COMMA_LANGUAGE.findall(text)))


def writes_decimal_comma(text: str) -> bool | None:
    """Whether "1.500" would be fifteen hundred in this text, by its other numbers or its language. None if unknown."""
    if is_english(text):
        return False
    if not _DECIMAL_COMMA_LANGUAGE.search(text):
        return None
    has_point, has_comma = (re.search(rf"\d{sign}\d\d?(?![.,]?\d)", text) for sign in (r"\.", ","))
    return None if has_point and not has_comma else True


@cache
def locales() -> list["Locale"]:
    """The locales whose names of months and units are known, English first."""
    from babel import Locale

    return [Locale.parse(name) for name in _LOCALES.split()]
