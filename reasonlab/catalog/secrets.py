"""Find the secrets in an address, headers, a request's fields and the environment, and tell `redaction` of them."""

import re
from collections.abc import Mapping
from typing import Any

import httpx

from reasonlab.redaction import (
    KNOWN_KEY_FORMAT,
    MASK,
    redact,
    redacted_values,
    remember_key,
    remember_private,
)

# What servers that need no key tell their users to send.
_PLACEHOLDER = re.compile(
    r"(?:sk-)?(?:ollama|lm.?studio|llama.?cpp|vllm|litellm|local(?:host)?|empty|dummy|anything|unused|placeholder"
    r"|(?:(?:no|not|a|real|dummy|fake|any|your|api|key|needed|required|used|here|change|me)[-_. ]?){2,6})",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(
    r"(?:^|[-_.])(?:(?:api)?keys?|token|secret|password|auth|authorization|cookie|credentials?|signature)$"
    r"|^(?:sig|code)$|(?:connection_string|passphrase)$"
)
# These end as a secret's name does, and are ordinary options.
_ORDINARY_NAME = re.compile(r"(?:cache|idempotency|sort|partition)_key$|(?:bos|eos|pad|unk|stop|start|end)_token$")
_MEDIA_TYPE = re.compile(r"(?:application|text)/[\w.+-]+")
_WITH_SCHEME = re.compile(r"(?:bearer|basic|token|key|api-?key) +(\S+)", re.IGNORECASE)
_RANDOM_TEXT = re.compile(
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}"  # a UUID
    r"|(?=[A-Za-z]{0,14}(?:[0-9]|[A-Z]{2}))[A-Za-z0-9]{16}|[a-z]{24}"  # too long for a word, and not in CamelCase
    r"|(?:[A-Za-z]{1,8}[0-9]{1,8}){3}[A-Za-z]"  # letters and digits by turns
    r"|(?<![A-Za-z])(?i:secret|token|key)[-_][\w-]{6}"
)
_VARIABLE_OF_A_KEY = re.compile(r"API_?KEY$|TOKEN$|SECRET$|PASSWORD$", re.IGNORECASE)
_PART_OF_A_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|AUTH", re.IGNORECASE)
# Under these, a name such as "token" describes the model's answer and holds no secret.
_SCHEMA_NAMES = ("schema", "properties")
LONG_QUERY_VALUE = 20


def is_secret_name(name: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and not _ORDINARY_NAME.search(words)


def looks_like_a_key(text: str) -> bool:
    return " " not in text and bool(KNOWN_KEY_FORMAT.search(text) or _RANDOM_TEXT.search(text))


def note_key(key: str) -> None:
    key = key.strip()
    if with_scheme := _WITH_SCHEME.fullmatch(key):
        key = with_scheme[1]
    if not _PLACEHOLDER.fullmatch(key):
        remember_key(key)


def note_url(url: httpx.URL) -> None:
    note_key(url.password or url.username)
    for name, value in url.params.multi_items():
        if not value:  # a key with no name
            note_key(name)
        elif is_secret_name(name) or len(value) >= LONG_QUERY_VALUE or looks_like_a_key(value):
            note_key(value)
    for segment in filter(looks_like_a_key, url.path.split("/")):
        note_key(segment)


def note_headers(headers: Mapping[Any, Any]) -> None:
    for name, value in headers.items():
        if not isinstance(value, str) or _MEDIA_TYPE.fullmatch(value):
            continue
        if is_secret_name(str(name)) or _WITH_SCHEME.fullmatch(value):
            note_key(value)
        else:
            remember_private(value)
        for word in filter(looks_like_a_key, re.split(r"[\s;,\"]+", value)):
            note_key(word)


def note_fields(fields: Any) -> None:
    """Remember the secrets in a request's body, at any depth."""
    if isinstance(fields, list | tuple):
        for each in fields:
            note_fields(each)
    elif isinstance(fields, Mapping):
        for name, value in fields.items():
            if _are_headers(name, value):
                note_headers(value)
            elif is_secret_name(str(name)):
                for key in _texts_in(value):
                    note_key(key)
            if name not in _SCHEMA_NAMES:
                note_fields(value)


def note_variables(variables: Mapping[str, str]) -> None:
    """Remember every variable that seems to hold a key, since a user's tools and graders have keys of their own."""
    for name, value in variables.items():
        if not _PART_OF_A_SECRET_VARIABLE.search(name) or value.startswith(("/", "~")):
            continue
        if _VARIABLE_OF_A_KEY.search(name) or looks_like_a_key(value):
            note_key(value)


def without_secrets(fields: Any) -> Any:
    """A copy of a request's fields to show or store. What stands under a secret's name is masked however short."""
    if isinstance(fields, str):
        return redact(fields)
    if isinstance(fields, list | tuple):
        return [without_secrets(each) for each in fields]
    if not isinstance(fields, Mapping):
        return fields
    return {name: _shown(name, value) for name, value in fields.items()}


def _shown(name: Any, value: Any) -> Any:
    if name in _SCHEMA_NAMES:
        return redacted_values(value)
    if _are_headers(name, value):
        return dict.fromkeys(value, MASK)
    if is_secret_name(str(name)) and _texts_in(value):
        return MASK if isinstance(value, str) else [MASK] * len(value)
    return without_secrets(value)


def _are_headers(name: Any, value: Any) -> bool:
    return str(name).lower().endswith("headers") and isinstance(value, Mapping)


def _texts_in(value: Any) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [each for each in values if isinstance(each, str)]
