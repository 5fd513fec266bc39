"""Where calls go, and with which key."""

import os
from base64 import b64encode
from dataclasses import KW_ONLY, dataclass, field

import httpx
from dotenv import dotenv_values, find_dotenv

from reasonlab.catalog.bundled import APIS, BUILT_IN, provider_facts
from reasonlab.catalog.secrets import is_secret_name
from reasonlab.errors import InputError, did_you_mean


@dataclass(frozen=True, repr=False)
class Provider:
    """A server that speaks Chat Completions, Responses or Messages.

    >>> Provider("class", "http://192.0.2.1:9931/v1", api_key="secret")
    Provider('class', 'http://192.0.2.1:9931/v1', api='chat')

    Under a built-in provider's name it shapes requests as that one does, but never borrows its key.
    """

    name: str
    base_url: str
    _: KW_ONLY
    api_key: str | None = field(default=None)
    api: str = "chat"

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
        key = (self.api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"The key for {self.name!r} has a line break or a non-ASCII character. Copy it again.")
        object.__setattr__(self, "api_key", key or None)

    def __repr__(self) -> str:
        return f"Provider({self.name!r}, {self.public_url!r}, api={self.api!r})"

    @property
    def public_url(self) -> str:
        """The base URL without the parts that may hold a secret."""
        return str(httpx.URL(self.base_url).copy_with(userinfo=b"", query=None)).rstrip("/")

    def url(self, path: str) -> httpx.URL:
        base = httpx.URL(self.base_url).copy_with(userinfo=b"")  # a user and password go in a header
        return base.copy_with(path=base.path.rstrip("/") + "/").join(path.lstrip("/")).copy_merge_params(base.params)

    def headers(self, api: str) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        if self._basic_credentials:
            headers["Authorization"] = f"Basic {self._basic_credentials}"
        if api == "messages":
            headers["anthropic-version"] = provider_facts(self.name)["anthropic_version"]
            headers |= {"x-api-key": self.api_key} if self.api_key else {}
        return headers

    def secrets(self) -> list[str | None]:
        """All that is sent to the provider and must not be shown."""
        url = httpx.URL(self.base_url)
        in_query = [value for name, value in url.params.multi_items() if is_secret_name(name) or len(value) >= 20]
        return [self.api_key, url.password or url.username, self._basic_credentials, *in_query]

    @property
    def _basic_credentials(self) -> str | None:
        url = httpx.URL(self.base_url)
        return b64encode(f"{url.username}:{url.password}".encode()).decode() if url.userinfo else None


class BuiltIn(Provider):
    """A provider from the catalogue, set up by the environment. It may be called on any of its formats."""

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def lacks_key(self) -> bool:
        return bool(provider_facts(self.name)["needs_key"]) and not self.api_key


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
    return BuiltIn(
        name,
        settings.get(f"{name.upper()}_BASE_URL") or facts["base_url"],
        api_key=settings.get(f"{name.upper()}_API_KEY"),
        api=facts["routes"][0].split()[0],
    )


def providers_with_keys() -> list[str]:
    settings = _settings()
    return [name for name in BUILT_IN if f"{name.upper()}_API_KEY" in settings]


def require_key(provider: Provider) -> None:
    if isinstance(provider, BuiltIn) and provider.lacks_key:
        raise InputError(f"No key for {provider.name}. Set {provider.key_variable} in the environment or in .env.")
    if provider.api_key and httpx.URL(provider.base_url).userinfo and provider.api != "messages":
        raise InputError(
            f"{provider.name} has both a key and a user in its base URL, and both go in the Authorization header. "
            "Keep one of them."
        )


def check_api(api: str) -> None:
    if api not in APIS:
        raise InputError(f"Unknown api {api!r}.{did_you_mean(str(api), APIS)} Use one of {', '.join(APIS)}.")


def _settings() -> dict[str, str]:
    path = find_dotenv(usecwd=True)
    try:
        from_file = dotenv_values(path, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    return {name: value for source in (from_file, os.environ) for name, value in source.items() if value}
