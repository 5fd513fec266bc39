"""Keep a log's credentials out of the table, and find the requests that the log did not keep whole."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]

from reasonlab.catalog.secrets import is_secret_name
from reasonlab.redaction import MASK, SHORTEST_SECRET, known_secrets, redact, redact_error
from reasonlab.traffic.call import Call, Gap
from reasonlab.traffic.values import parsed
from reasonlab.wire.fault import MAX_MESSAGE

# These patterns are also run by RE2, over whole columns, so they look neither ahead nor behind.
_HIDDEN = (
    r"redacted-by-litellm|__REDACTED__|REDACTED_BY_LITELM|<fully masked due to failed mask function>|^REDACTED$"
    r"|<elided>"
)
_MASKED = (
    r'[\[<](?:REDACTED|MASKED|redacted|masked)[\w :-]{0,40}[\]>]|\[[A-Z_]{2,30}_REDACTED\]|"REDACTED"'
    r"|\[Scrubbed due to |\[Filtered\]"  # Logfire's and Sentry's
    r"|<(?:PERSON|EMAIL_ADDRESS|PHONE_NUMBER|CREDIT_CARD|US_SSN|IBAN_CODE)(?:_\d+)?>"  # Presidio's
)
_CUT = (
    r"litellm_truncated|truncated by litellm|<truncated due to size exceeding limit>"
    r"|\.\.\.\[TRUNCATED\]|\[TRUNCATED: "
)
CUT_MARK = "...[TRUNCATED]"
_MARKS = {
    Gap.REDACTED: f"{_HIDDEN}|{_MASKED}",
    Gap.SHORTENED: _CUT,
    Gap.NO_MEDIA: r"@@@langfuseMedia:|\[base64_data truncated",
}
_LOST_TEXT = re.compile(f"{_HIDDEN}|{_CUT}")
# Each has the text before the key as its group. Prompts are ordinary text, so these ask for more than errors' do.
_KEYS = (
    r"((?:^|[^\w+/-]|\\n))(?:(?:sk|csk|xai)-|gsk_|sk_live_|gh[pousr]_)[\w-]{0,60}?(?:\d[\w-]{15,}|[\w-]{15}\d[\w-]*)",
    r"((?:^|[^\w+/-]|\\n))(?:hf_[A-Za-z0-9]{30,}|AIza[\w-]{35}|AKIA[A-Z0-9]{16}|eyJ[\w-]{10,}\.eyJ[\w-]+\.[\w-]+)",
    r"(\bBearer )[\w.~+/-]{0,60}?(?:\d[\w.~+/-]{15,}|[\w.~+/-]{15}\d[\w.~+/-]*)=*",
    r"(://[^/\s:@\"]{0,99}:)[^/\s@\"]{4,}@",
    r"([?&](?i:api[-_]?key|key|access_token|token|secret|password|sig|[\w-]{0,9}signature)=)[\w%.~+/=-]{16,}",
)
_SIGNS_OF_KEYS = (
    r"(?:\b|\\n)(?:[cg]?sk[-_]|xai-|gh[pousr]_|hf_)|AIza|AKIA|\.eyJ|Bearer |://[^/\s]*@"
    r"|[?&][\w-]*(?i:key|token|secret|password|sig|signature)="
)
_HINTS = "|".join([*_MARKS.values(), _SIGNS_OF_KEYS])
_MARK_PATTERNS = {gap: re.compile(pattern) for gap, pattern in _MARKS.items()}
_KEY_PATTERNS = [re.compile(pattern) for pattern in _KEYS]
_CHARACTERS_AT_ONCE = 20_000_000

_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,12}://[^\s'\"<>]+")
_HEADERS = re.compile(r"(?i)(headers\W{0,6}?[:=(] ?\W{0,2}(?:Headers\()?)[{\[].*", re.DOTALL)
_NAMED_KEY = re.compile(
    r"(?i)((?:api[-_ ]?key|[-_]key|key hash|token|secret|password|authorization|cookie|credentials?)"
    r"(?: provided| \(token\))?[\\'\"]* ?[:=] ?[\\'\"]*(?:(?:bearer|basic) )?)[^\s,'\"\\}]{4,}"
)


def without_keys(text: str) -> str:
    text = redact(text)
    for pattern in _KEY_PATTERNS:
        text = pattern.sub(lambda found: found[1] + MASK + ("@" if found[0].endswith("@") else ""), text)
    return text


def gap_in(text: str) -> Gap | None:
    """What a piece of a request shows to be missing from it. A key is missing once it is masked."""
    marked = next((gap for gap, pattern in _MARK_PATTERNS.items() if pattern.search(text)), None)
    return marked or (Gap.HELD_KEY if without_keys(text) != text else None)


def shown_error(message: str, record: Any) -> str:
    """An error may quote the call's headers or address, or a key of any form that its record also holds."""
    for secret in sorted(set(_secrets_in(record)), key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            message = message.replace(secret, MASK)
    message = _ADDRESS.sub("[address]", _HEADERS.sub(r"\1[headers]", message))
    return redact_error(_NAMED_KEY.sub(rf"\1{MASK}", message))[:MAX_MESSAGE]


def screen(calls: Sequence[Call]) -> None:
    """Mask the keys in the calls' texts, and withhold each request that holds a key or a mark of redaction."""
    requests = [call.request for call in calls if call.request]
    shared = list({piece for each in requests for piece in (each.system, each.tools, each.options)})
    gaps = {piece: gap for piece in compress(shared, _are_suspect(shared)) if (gap := gap_in(piece))}
    for call in calls if gaps else ():
        request = call.request
        if request and (gap := gaps.get(request.system) or gaps.get(request.tools) or gaps.get(request.options)):
            call.withhold(gap)
    suspects = list(compress(calls, _are_suspect([call.prompt or "" for call in calls])))
    prompts = [call.prompt or "" for call in suspects]
    for call, prompt, may_hold_key in zip(suspects, prompts, _are_suspect(prompts, _SIGNS_OF_KEYS), strict=True):
        if gap := gap_in(prompt):
            call.withhold(gap)
            call.prompt = without_keys(prompt) if may_hold_key else prompt
    for name in ("answer", "reasoning", "id"):
        for call in compress(calls, _are_suspect([getattr(call, name) or "" for call in calls])):
            text = getattr(call, name)
            # What is left of an answer would count as a wrong one beside its replays.
            setattr(call, name, "" if _LOST_TEXT.search(text) else without_keys(text))


def _are_suspect(texts: list[str], hints: str = _HINTS) -> Iterator[bool]:
    """One pass of RE2 is many times quicker than Python's search for each pattern."""
    pattern = "|".join([hints, *(rf"\Q{secret}\E" for secret in known_secrets() if "\\E" not in secret)])
    start = length = 0
    for end, text in enumerate(texts, 1):
        length += len(text)
        if length > _CHARACTERS_AT_ONCE or end == len(texts):
            yield from pc.match_substring_regex(pa.array(texts[start:end], pa.large_string()), pattern).to_pylist()
            start, length = end, 0


def _secrets_in(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    value = parsed(value)
    if isinstance(value, str) and is_secret:
        yield from (value, value.rpartition(" ")[2])  # with and without its scheme, such as Bearer
    elif isinstance(value, list):
        for each in value:
            yield from _secrets_in(each, is_secret=is_secret)
    elif isinstance(value, dict):
        for name, each in value.items():
            # "key" names an attribute in OTLP, and "code" an error.
            is_named = is_secret_name(name) and name not in ("key", "code")
            yield from _secrets_in(each, is_secret=is_secret or is_named or name.lower().endswith("headers"))
