"""The one place where secrets are taken out of text. `catalog/secrets.py` finds them.

They are remembered for the whole process, since one provider's key can turn up in a tool's exception, or in another
provider's reply.
"""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "[key]"
SHORTEST_SECRET = 6
# A shorter key that is all letters, or all digits, could be an ordinary word or number. It is masked only in errors.
SHORTEST_WORD = 12
# A function may return a new token for every request, and each one kept makes every reply slower to redact.
TOKEN_SPELLINGS_KEPT = 4096

KNOWN_KEY_FORMAT = re.compile(r"\b(?:sk-|csk-|gsk_|xai-|hf_|fw_|gh[pousr]_|AIza|AKIA|eyJ)[\w.-]{15,}\w")
# Where an error shows a key that nobody has told us of, such as a tool's own. Each has the text before it as a group.
_PLACES_OF_KEYS = (
    re.compile(r"(://[^/\s:@]*:)[^/\s@]+(?=@)"),
    re.compile(r"(?i)([?&](?:[\w-]{0,30}(?:key|token|secret|password|signature)|sig|auth|appid)=)[^&\s'\"]+"),
    re.compile(r"(\bBearer )(?=[\w.~+/-]*\d)[\w.~+/-]{12,}=*"),
)
_NUMBERED_MASK = re.compile(re.escape(MASK) + "#[0-9a-f]{6}")
_ESCAPE_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Secrets:
    """Every spelling of some secrets, oldest first. Threads share it, so `spellings` is replaced, never mutated."""

    def __init__(self, most: int | None = None) -> None:
        self.spellings: tuple[str, ...] = ()
        self._most = most
        self._lock = threading.Lock()

    def add(self, secret: str) -> None:
        if len(secret) < SHORTEST_SECRET or secret in self.spellings:
            return
        # A server may echo a secret as it stood in a URL or in JSON.
        in_json = json.dumps(secret)[1:-1]
        new = {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), in_json, in_json.replace("/", r"\/")}
        new.add(secret.lower())  # as a user's grader or solver may have it
        with self._lock:
            spellings = (*self.spellings, *new)
            self.spellings = spellings[-self._most :] if self._most else spellings


_keys, _tokens, _only_in_errors = _Secrets(), _Secrets(TOKEN_SPELLINGS_KEPT), _Secrets()


def remember_key(key: str) -> None:
    key = well_formed(key)
    could_be_ordinary = len(key) < SHORTEST_WORD and (key.isalpha() or key.isdigit())
    (_only_in_errors if could_be_ordinary else _keys).add(key)


def remember_token(token: str) -> None:
    """A key that expires, of which only the latest are kept."""
    _tokens.add(token)


def remember_private(value: str) -> None:
    """Mask this value in errors only. It may be ordinary words, such as a team's name, that an answer also uses."""
    _only_in_errors.add(well_formed(value))


def forget_secrets() -> None:
    for secrets in (_keys, _tokens, _only_in_errors):
        secrets.spellings = ()


def known_secrets() -> tuple[str, ...]:
    """Every spelling of each key that `redact` masks."""
    return _keys.spellings + _tokens.spellings


def redact(text: str) -> str:
    """The text with a mask for each key. Do this before shortening it, which could leave part of one."""
    return _masked(text, known_secrets(), lambda _: MASK)


def redact_error(text: str) -> str:
    """Mask a server's or an exception's message. It is never graded, so text that may be a key is masked too."""
    text = _masked(printable(text), (*known_secrets(), *_only_in_errors.spellings), lambda _: MASK)
    for place in _PLACES_OF_KEYS:
        text = place.sub(rf"\1{MASK}", text)
    return KNOWN_KEY_FORMAT.sub(MASK, text)


def redact_reversibly(text: str) -> str:
    """For text that is graded or compared. Each key has a mask of its own, such as `[key]#3fa2c1`."""
    return _masked(text, known_secrets(), _numbered_mask)


def redacted_values(value: Any) -> Any:
    """`redact` for every text in a list of messages, or in any other lists and dicts."""
    if isinstance(value, str):
        return redact(value) if any(key in value for key in known_secrets()) else value
    if isinstance(value, list | tuple):
        return [redacted_values(each) for each in value]
    if isinstance(value, Mapping):
        return {name: redacted_values(each) for name, each in value.items()}
    return value


def restored(text: str) -> str:
    """The text as it was before `redact_reversibly`, as far as its keys are known to this process."""
    if not has_numbered_mask(text):
        return text
    keys = {_numbered_mask(key): key for key in known_secrets()}
    return _NUMBERED_MASK.sub(lambda mask: keys.get(mask[0], mask[0]), text)


def has_numbered_mask(text: str) -> bool:
    return _NUMBERED_MASK.search(text) is not None


def printable(text: str) -> str:
    """Without escape codes and control characters, by which a server's text could take over a terminal."""
    return _CONTROL_CHARACTER.sub(" ", _ESCAPE_CODE.sub("", text))


def well_formed(text: str) -> str:
    """JSON may split a surrogate pair in two, or leave half of one, which no file or table would take."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _numbered_mask(key: str) -> str:
    return f"{MASK}#{hashlib.sha256(key.encode()).hexdigest()[:6]}"


def _masked(text: str, secrets: Iterable[str], mask_of: Callable[[str], str]) -> str:
    # The longest first, since one secret may hold another.
    for secret in sorted((each for each in secrets if each in text), key=len, reverse=True):
        text = text.replace(secret, mask_of(secret))
    return well_formed(text)
