"""Check the HTTP headers that a user gives. No message here shows a value, since values are secrets."""

import re
from collections.abc import Mapping

from reasonlab.errors import InputError

_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")  # a token of RFC 9110
_FRAMING = ("content-length", "transfer-encoding")


def is_sendable(value: str) -> bool:
    return value.isascii() and value.isprintable()


def checked_headers(headers: object, provider: str) -> dict[str, str] | None:
    if headers is None:
        return None
    if not isinstance(headers, Mapping):
        raise InputError(f"The headers of {provider!r} must be a dict, not {type(headers).__name__}.")
    seen = set()
    for number, (name, value) in enumerate(headers.items(), 1):
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"The name of header {number} of {provider!r} must be ASCII text with no space, colon or line break."
            )
        subject = f"The header {name!r} of {provider!r}"
        if name.lower() in _FRAMING:
            raise InputError(f"{subject} depends on each request's body. Leave it out.")
        if name.lower() in seen:
            raise InputError(f"{subject} is given twice. Letter case makes no difference in a header's name.")
        if not isinstance(value, str):
            raise InputError(f"{subject} must be text, not {type(value).__name__}.")
        if not is_sendable(value):
            raise InputError(f"{subject} has a line break or a non-ASCII character. Copy it again.")
        seen.add(name.lower())
    return {name: value.strip() for name, value in headers.items()} or None
