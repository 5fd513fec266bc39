"""Why a call failed, and whether trying again can help."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

MAX_MESSAGE = 600


class Cause(Enum):
    TRANSIENT = auto()  # worth another attempt
    UNREACHABLE = auto()
    RATE_LIMIT = auto()
    PROMPT = auto()  # this prompt or reply, not its setting
    POLICY = auto()  # a filter refused this prompt or reply
    UNREADABLE = auto()  # a wrong address or format, unless the model has answered before
    AVOIDABLE = auto()  # the request can do without what was refused
    SETTING = auto()
    MODEL = auto()
    KEY = auto()
    NO_TOKEN = auto()  # the user's key function failed, so nothing was sent
    BALANCE = auto()


RETRIED = (Cause.TRANSIENT, Cause.UNREACHABLE, Cause.RATE_LIMIT)

_GATEWAY_TIMEOUTS = (504, 524)  # the model behind may have gone on to the end
_BY_STATUS = {
    401: Cause.KEY,
    402: Cause.BALANCE,
    404: Cause.MODEL,
    408: Cause.TRANSIENT,
    409: Cause.TRANSIENT,
    410: Cause.MODEL,
    413: Cause.PROMPT,
    429: Cause.RATE_LIMIT,
    498: Cause.TRANSIENT,  # Groq's flex tier is at capacity (console.groq.com/docs/flex-processing)
}
# Providers disagree on statuses (Anthropic's empty balance is a 400, OpenAI's a 429), so these words come first.
_BY_WORDS = {
    Cause.BALANCE: r"insufficient[_ ](quota|balance|credit|funds)|credit balance|billing_error"
    r"|used all available credits|credits (are )?(depleted|exhausted)|(monthly|project) spend(ing)? (limit|cap)"
    r"|(key|api usage) limit(?!.* per (second|minute))",
    Cause.KEY: r"authentication_error|(invalid|incorrect)[_ ]api[_ -]?key|api key not valid",
    Cause.PROMPT: r"context[_ ](length|window|size)|too long|invalid_prompt|flagged|moderation"
    r"|content[_ ](blocked|policy|filter|exists risk|management)|(inappropriate|sensitive|unsafe) content",
}
# In lower case, with no underscores. A code may come as an error's `code` or `type`, or inside a gateway's own error.
_POLICY_CODES = (
    *("biopolicy", "cyberpolicy", "misalignmentpolicyviolation", "imagecontentpolicyviolation"),  # OpenAI
    *("contentpolicyviolation", "moderationblocked"),  # OpenAI, Venice and others
    *("contentfilter", "responsibleaipolicyviolation"),  # Azure and Moonshot
    "datainspectionfailed",  # Alibaba
    "prohibitedcontent",  # Gemini
    *("1301", "1026", "1027"),  # Z.ai and MiniMax
)
_QUOTED_CODE = re.compile(r"""["'](?:code|type|error_type)\\*["']: ?\\*["']?(\w+)""")
# Anthropic, DeepSeek, xAI and LiteLLM have fixed words in place of a code. OpenAI's invalid_prompt has other uses too.
_POLICY_WORDS = re.compile(
    r"blocked by content filtering policy|content exists risk|content violates usage guidelines"
    r"|contentpolicyviolationerror|invalid_prompt.*(usage polic|safety reasons|flagged)"
)


@dataclass(frozen=True)
class Fault:
    message: str  # whole, since a key in it must be redacted before it is shortened
    cause: Cause = Cause.TRANSIENT
    retry_after: float | None = None
    # False when the provider turned the call away; otherwise it may have been billed without saying so.
    maybe_billed: bool = True
    status: int | None = None
    should_retry: bool | None = None  # where the provider says so, whatever the cause
    timed_out: bool = False

    @property
    def is_retried(self) -> bool:
        return self.cause in RETRIED if self.should_retry is None else self.should_retry


def read_fault(body: Any, status: int = 200) -> Fault:
    """The fault in an error reply or event, whichever envelope it came in."""
    if isinstance(body, list) and body:
        body = body[0]
    envelope: dict[str, Any] = body if isinstance(body, dict) else {"error": str(body)}
    error = envelope.get("error") or envelope.get("detail") or envelope
    details = error if isinstance(error, dict) else {"message": error}
    if isinstance(error, str):  # Venice puts the code beside it
        details["code"] = envelope.get("code")
    message = str(details.get("message") or error)
    reason = _real_reason(envelope, details)
    message = " ".join((f"{message} ({reason})" if reason else message).split())

    code = details.get("code")
    words = f"{code} {details.get('type')} {message}".lower()
    meant = code if status == 200 and isinstance(code, int) and code >= 400 else status
    cause = _cause(meant, words)
    if _is_policy_refusal(details, message, words):
        cause = Cause.POLICY
    return Fault(
        f"HTTP {status}: {message or 'no message'}" if status != 200 else message,
        cause,
        _retry_after(details, message),
        maybe_billed=status in (200, *_GATEWAY_TIMEOUTS),
        status=status,
        timed_out=meant in (408, *_GATEWAY_TIMEOUTS) or "timeout_error" in words,
    )


def _is_policy_refusal(details: dict[str, Any], message: str, words: str) -> bool:
    codes = [details.get("code"), details.get("type"), *_QUOTED_CODE.findall(message)]
    for inner in (details.get("innererror"), details.get("metadata")):
        if isinstance(inner, dict):
            if "flagged_input" in inner:  # OpenRouter's moderation
                return True
            codes += [inner.get("code"), inner.get("error_type")]
    has_code = any(str(code).lower().replace("_", "") in _POLICY_CODES for code in codes)
    return has_code or bool(_POLICY_WORDS.search(words))


def _real_reason(envelope: dict[str, Any], details: dict[str, Any]) -> object:
    """Venice and OpenRouter put a generic message first, and the cause beside it."""
    with suppress(KeyError, TypeError):
        return "; ".join(f"{'.'.join(map(str, issue['path']))}: {issue['message']}" for issue in envelope["issues"])
    with suppress(KeyError, TypeError):
        return details["metadata"]["raw"]
    return envelope.get("details")


def _retry_after(error: dict[str, Any], message: str) -> float | None:
    """Venice gives seconds. Gemini gives a RetryInfo among its details, with a duration such as "37s"."""
    waits = [error.get("retry_after")]
    if isinstance(error.get("details"), list):
        waits += [detail.get("retryDelay") for detail in error["details"] if isinstance(detail, dict)]
    waits += re.findall(r"retryDelay[^\w-]{1,8}([\d.]+)s", message)  # a gateway quotes Gemini's error in its own
    for wait in waits:
        with suppress(ValueError):
            seconds = float(str(wait).removesuffix("s"))
            if 0 <= seconds < math.inf:
                return seconds
    return None


def _cause(status: int, words: str) -> Cause:
    for cause, pattern in _BY_WORDS.items():
        if status < 500 and re.search(pattern, words) and (status != 429 or cause is Cause.BALANCE):
            return cause
    if status != 200:
        return _BY_STATUS.get(status, Cause.TRANSIENT if status >= 500 else Cause.SETTING)
    if "rate_limit" in words:
        return Cause.RATE_LIMIT
    return Cause.SETTING if "invalid_request" in words else Cause.TRANSIENT
