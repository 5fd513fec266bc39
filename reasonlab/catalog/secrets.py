"""Find the secrets in a request, and keep them out of what is shown and stored."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from reasonlab.display.wording import well_formed

MASK = "[key]"
# A shorter secret could be an ordinary word. A model's text is graded, so there it takes more to be sure.
SHORTEST_IN_AN_ERROR, SHORTEST_IN_AN_ANSWER = 6, 12
# A function may return a new token for every request, and each one kept makes every reply slower to redact.
TOKENS_KEPT = 2048

# What servers that need no key tell their users to send.
_PLACEHOLDER = re.compile(
    r"(?:sk-)?(?:ollama|lm.?studio|llama.?cpp|vllm|litellm|local(?:host)?|empty|dummy|anything|unused|placeholder"
    r"|(?:(?:no|not|a|real|dummy|fake|any|your|api|key|needed|required|used|here|change|me)[-_. ]?){2,6})",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(
    r"(?:^|[-_.])(?:(?:api)?keys?|token|secret|password|authorization|credentials?|signature)$|^(?:sig|code|auth)$",
    re.IGNORECASE,
)
# These end as a secret's name does, and are ordinary options.
_ORDINARY_NAME = re.compile(r"(?:cache|idempotency|sort|partition)_key$|(?:bos|eos|pad|unk|stop|start|end)_token$")
_MEDIA_TYPE = re.compile(r"(?:application|text)/[\w.+-]+")


def is_secret_name(name: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and not _ORDINARY_NAME.search(words)


def _is_ordinary(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text) or _MEDIA_TYPE.fullmatch(text))


def _spellings(secret: str) -> tuple[str, ...]:
    """A server may echo a secret as it stood in a URL or in JSON."""
    return secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1]


def secrets_in(fields: Any) -> Iterator[str]:
    """The texts that stand under a name such as `api_key`, at any depth."""
    if isinstance(fields, Mapping):
        for name, value in fields.items():
            if is_secret_name(str(name)):
                yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))
            yield from secrets_in(value)
    elif isinstance(fields, list | tuple):
        for each in fields:
            yield from secrets_in(each)


class IssuedKeys:
    """The latest tokens that a key function returned. Several threads add to it."""

    def __init__(self) -> None:
        self._spellings: deque[frozenset[str]] = deque(maxlen=TOKENS_KEPT)

    def add(self, token: str) -> None:
        if (spellings := frozenset(_spellings(token))) not in self._spellings.copy():
            self._spellings.append(spellings)

    def __iter__(self) -> Iterator[str]:
        return (spelling for spellings in self._spellings.copy() for spelling in spellings)


class Redactor:
    """Makes text from outside fit to be shown and stored."""

    def __init__(self, secrets: Iterable[str | None], issued: Iterable[str] = ()) -> None:
        """`issued` is read afresh for each text."""
        real = {secret.removeprefix("Bearer ") for secret in secrets if secret and not _is_ordinary(secret)}
        self._secrets = {spelling for secret in real for spelling in _spellings(secret)}
        self._issued = issued

    def error(self, text: str) -> str:
        """Redact a message before it is shortened, which could leave part of a key."""
        return self._masked(text, SHORTEST_IN_AN_ERROR)

    def answer(self, text: str) -> str:
        return self._masked(text, SHORTEST_IN_AN_ANSWER)

    def _masked(self, text: str, shortest: int) -> str:
        found = [secret for secret in (*self._secrets, *self._issued) if len(secret) >= shortest and secret in text]
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return well_formed(text)
