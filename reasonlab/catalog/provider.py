"""Where calls go, and with which key."""

import inspect
import os
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Self

import httpx
from dotenv import dotenv_values, find_dotenv

from reasonlab.catalog.bundled import APIS, BUILT_IN, provider_facts
from reasonlab.catalog.headers import checked_headers, is_sendable
from reasonlab.catalog.secrets import IssuedKeys, Redactor, is_secret_name
from reasonlab.errors import InputError, ReasonlabError, did_you_mean

# Stands for an address that only the user knows, so that `plan` works without it. No such host can exist.
NO_URL = "https://unset.invalid"


class KeyFunctionFailed(ReasonlabError):
    pass


@dataclass(frozen=True, repr=False)
class Provider:
    """A server with a Chat Completions, Responses or Messages API. Pass it to `Model`.

    If you give it a built-in provider's name, it writes requests as that provider does. It never takes that
    provider's key from the environment.

    Args:
        name: A name for the server, which comes before the slash in the `model` column.
        base_url: The address that `/chat/completions` and the other paths are added to. It usually ends in `/v1`.
        api_key: The key, or a function that returns one, for tokens that expire. The function is called before
            each request, from several threads, so it should cache its token until that expires.
        api: The request format: `"chat"`, `"responses"` or `"messages"`.
        headers: More HTTP headers for every request. Their values are kept secret, like the key.

    Example:
        >>> gateway = rl.Provider("gateway", "https://llm.example.com/v1", api_key="secret", headers={"X-Team": "web"})
        >>> rl.Model("some-model", gateway, efforts=["low", "high"]).name
        'gateway/some-model'
    """

    name: str
    base_url: str
    _: KW_ONLY
    api_key: str | Callable[[], str] | None = field(default=None, hash=False)
    api: str = "chat"
    headers: Mapping[str, str] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or "/" in self.name:
            raise InputError(f"A provider's name is text with no slash, not {self.name!r}.")
        check_api(self.api)
        try:
            url = httpx.URL(self.base_url)
        except (httpx.InvalidURL, TypeError):
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError(f"The base URL of {self.name!r} must look like https://host/v1.")
        object.__setattr__(self, "api_key", self._checked_key())
        object.__setattr__(self, "headers", checked_headers(self.headers, self.name))

    def __repr__(self) -> str:
        return f"Provider({self.name!r}, {self.redact(self.public_url)!r}, api={self.api!r})"

    @property
    def public_url(self) -> str:
        """The base URL without the parts that may hold a secret."""
        return str(httpx.URL(self.base_url).copy_with(userinfo=b"", query=None)).rstrip("/")

    def url(self, path: str) -> httpx.URL:
        base = httpx.URL(self.base_url).copy_with(userinfo=b"")  # a user and password go in a header
        return base.copy_with(path=base.path.rstrip("/") + "/").join(path.lstrip("/")).copy_merge_params(base.params)

    def request_headers(self, api: str) -> httpx.Headers:
        """The headers of one request. A key function is called here, so this may be slow or raise."""
        key = self._new_token(self.api_key) if callable(self.api_key) else self.api_key
        facts = provider_facts(self.name)
        headers = httpx.Headers(facts.get("headers", {}) | (self._key_headers(key, api) if key else {}))
        if self._basic_credentials:
            headers["Authorization"] = f"Basic {self._basic_credentials}"
        if api == "messages":
            headers["anthropic-version"] = facts["anthropic_version"]
        headers.update(self.headers)
        return headers

    def redact(self, text: str) -> str:
        """The text with this provider's secrets hidden."""
        return self.redactor().error(text)

    def redactor(self, *other_secrets: str) -> Redactor:
        """Hides all that is sent to the provider and must not be shown, tokens yet to be fetched included."""
        url = httpx.URL(self.base_url)
        in_query = [value for name, value in url.params.multi_items() if is_secret_name(name) or len(value) >= 20]
        in_query += [name for name, value in url.params.multi_items() if not value]  # a key with no name
        in_url = [url.password or url.username, self._basic_credentials, *in_query]
        values = list((self.headers or {}).values())
        after_scheme = [value.partition(" ")[2] for value in values if value.count(" ") == 1]  # as in "Token abc"
        key = None if callable(self.api_key) else self.api_key
        return Redactor([key, *in_url, *values, *after_scheme, *other_secrets], self._issued)

    @cached_property
    def _issued(self) -> IssuedKeys:
        return IssuedKeys()

    @property
    def _basic_credentials(self) -> str | None:
        url = httpx.URL(self.base_url)
        return b64encode(f"{url.username}:{url.password}".encode()).decode() if url.userinfo else None

    def _checked_key(self) -> str | Callable[[], str] | None:
        if inspect.iscoroutinefunction(self.api_key):
            raise InputError(f"The key function of {self.name!r} is async. Pass an ordinary function.")
        if callable(self.api_key):
            return self.api_key
        if not isinstance(self.api_key, str | None):
            raise InputError(
                f"The key for {self.name!r} must be text or a function, not {type(self.api_key).__name__}."
            )
        key = (self.api_key or "").strip()
        if not is_sendable(key):
            raise InputError(f"The key for {self.name!r} has a line break or a non-ASCII character. Copy it again.")
        return key or None

    def _new_token(self, fetch: Callable[[], object]) -> str:
        subject = f"The key function of {self.name!r}"
        try:
            token = fetch()
        except (Exception, SystemExit) as error:
            reason = self.redactor().error(f"{type(error).__name__}: {error}")
            raise KeyFunctionFailed(f"{subject} raised {reason}") from None
        if not isinstance(token, str):
            raise KeyFunctionFailed(f"{subject} must return text, not {type(token).__name__}")
        token = token.strip().removeprefix("Bearer ")
        if not token or not is_sendable(token):
            raise KeyFunctionFailed(f"{subject} returned text that is empty, not ASCII or more than one line")
        self._issued.add(token)
        return token

    def _key_headers(self, key: str, api: str) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {key}"}
        own_header = provider_facts(self.name).get("key_header")
        # Azure takes its keys in a header of its own, and Entra's tokens, which are JWTs, only as a bearer.
        if own_header and (callable(self.api_key) or key.startswith("eyJ")):
            return bearer
        if api == "messages":
            return bearer | {"x-api-key": key}
        if own_header and isinstance(self, BuiltIn):
            return {own_header: key}
        return bearer | {own_header: key} if own_header else bearer


class BuiltIn(Provider):
    """A provider from the catalogue, set up by the environment. It may be called on any of its formats."""

    @property
    def key_variable(self) -> str:
        return " or ".join(_key_variables(self.name))

    @property
    def lacks_key(self) -> bool:
        return bool(provider_facts(self.name)["needs_key"]) and not self.api_key

    def under(self, base_path: str) -> Self:
        """This provider with the path added, if its address is a bare host."""
        url = httpx.URL(self.base_url)
        return replace(self, base_url=str(url.copy_with(path=base_path))) if url.path == "/" else self


def find_provider(provider: str | Provider) -> Provider:
    if isinstance(provider, Provider):
        return provider
    name = str(provider).strip().lower()
    if name not in BUILT_IN:
        raise InputError(
            f"Unknown provider {provider!r}.{did_you_mean(name, BUILT_IN)} Built in: {', '.join(BUILT_IN)}. "
            "For any other, pass Model(id, Provider(name, base_url))."
        )
    facts, settings = provider_facts(name), _settings()
    urls = (url.format(settings[variable]) for variable, url in _url_variables(name).items() if variable in settings)
    return BuiltIn(
        name,
        next(urls, facts["base_url"] or NO_URL),
        api_key=next(filter(None, map(settings.get, _key_variables(name))), None),
        api=facts["modes"][0].split()[0],
    )


def providers_with_keys() -> list[str]:
    settings = _settings()
    return [name for name in BUILT_IN if settings.keys() & _key_variables(name)]


def require_key(provider: Provider) -> None:
    if isinstance(provider, BuiltIn) and provider.lacks_key:
        raise InputError(f"No key for {provider.name}. Set {provider.key_variable} in the environment or in .env.")
    if isinstance(provider, BuiltIn) and provider.base_url.startswith(NO_URL):
        variables = " or ".join(_url_variables(provider.name))
        raise InputError(f"No address for {provider.name}. Set {variables} in the environment or in .env.")
    if provider.api_key and httpx.URL(provider.base_url).userinfo and provider.api != "messages":
        raise InputError(
            f"{provider.name} has both a key and a user in its base URL, and both go in the Authorization header. "
            "Keep one of them."
        )


def check_api(api: str) -> None:
    if api not in APIS:
        raise InputError(f"Unknown api {api!r}.{did_you_mean(str(api), APIS)} Use one of {', '.join(APIS)}.")


def _key_variables(name: str) -> list[str]:
    return [f"{name.upper()}_API_KEY", *provider_facts(name).get("key_variables", ())]


def _url_variables(name: str) -> dict[str, str]:
    """Each variable that can give the address, with the template that its value fills."""
    return {f"{name.upper()}_BASE_URL": "{}", **provider_facts(name).get("url_variables", {})}


def _settings() -> dict[str, str]:
    path = find_dotenv(usecwd=True)
    try:
        from_file = dotenv_values(path, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    return {name: value for source in (from_file, os.environ) for name, value in source.items() if value}
