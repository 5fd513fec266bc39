"""Where calls go, and with which key."""

import inspect
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

import httpx

from reasonlab.catalog.bundled import APIS, BUILT_IN, provider_facts
from reasonlab.catalog.environment import access_to, key_variables, read_sources, url_variables
from reasonlab.catalog.headers import checked_headers, is_sendable
from reasonlab.catalog.secrets import note_headers, note_key, note_url
from reasonlab.errors import InputError, ReasonlabError, did_you_mean
from reasonlab.redaction import redact, redact_error, redact_reversibly, remember_token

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
        headers: More HTTP headers for every request. Their values are masked in errors, like the key.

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
        self._note_secrets()

    def __repr__(self) -> str:
        return f"Provider({self.name!r}, {redact(self.public_url)!r}, api={self.api!r})"

    @property
    def public_url(self) -> str:
        """The base URL without its user, password and query. Its path may still hold a key."""
        return str(httpx.URL(self.base_url).copy_with(userinfo=b"", query=None)).rstrip("/")

    @property
    def server(self) -> str:
        """The address as the `server` column has it."""
        return redact_reversibly(self.public_url)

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

    def _note_secrets(self) -> None:
        note_url(httpx.URL(self.base_url))
        note_headers(self.headers or {})
        for key in (self.api_key, self._basic_credentials):
            if isinstance(key, str):
                note_key(key)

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
            reason = redact_error(f"{type(error).__name__}: {error}")
            raise KeyFunctionFailed(f"{subject} raised {reason}") from None
        if not isinstance(token, str):
            raise KeyFunctionFailed(f"{subject} must return text, not {type(token).__name__}")
        token = token.strip().removeprefix("Bearer ")
        if not token or not is_sendable(token):
            raise KeyFunctionFailed(f"{subject} returned text that is empty, not ASCII or more than one line")
        remember_token(token)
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


@dataclass(frozen=True, repr=False)
class BuiltIn(Provider):
    """A provider from the catalogue, set up by the environment. It may be called on any of its formats."""

    address_source: str | None = field(default=None, compare=False)

    @property
    def key_variable(self) -> str:
        """The name of the key's variable and, if no key was found, where to set it."""
        variables = " or ".join(key_variables(self.name))
        if self.api_key:
            return variables
        if self.address_source is None:
            return f"{variables} in the environment or in .env"
        return f"{variables} in {self.address_source}, where its address is set"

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
    access = access_to(name, read_sources())
    api = provider_facts(name)["modes"][0].split()[0]
    return BuiltIn(name, access.address or NO_URL, api_key=access.key, api=api, address_source=access.address_source)


def providers_with_keys() -> list[str]:
    sources = read_sources()
    return [name for name in BUILT_IN if any(source.key(name) for source in sources)]


def require_key(provider: Provider) -> None:
    if isinstance(provider, BuiltIn) and provider.lacks_key:
        raise InputError(f"No key for {provider.name}. Set {provider.key_variable}.")
    if isinstance(provider, BuiltIn) and provider.base_url.startswith(NO_URL):
        variables = " or ".join(url_variables(provider.name))
        raise InputError(f"No address for {provider.name}. Set {variables} in the environment or in .env.")
    if provider.api_key and httpx.URL(provider.base_url).userinfo and provider.api != "messages":
        raise InputError(
            f"{provider.name} has both a key and a user in its base URL, and both go in the Authorization header. "
            "Keep one of them."
        )


def check_api(api: str) -> None:
    if api not in APIS:
        raise InputError(f"Unknown api {api!r}.{did_you_mean(str(api), APIS)} Use one of {', '.join(APIS)}.")
