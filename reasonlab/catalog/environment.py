"""A built-in provider's address and key, from the environment or from `.env`. A key goes only to its own address."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from dotenv import dotenv_values, find_dotenv

from reasonlab.catalog.bundled import provider_facts
from reasonlab.catalog.secrets import note_variables
from reasonlab.errors import InputError

_WHOLE_ADDRESS = "{}"


class Source(NamedTuple):
    name: str
    variables: dict[str, str]

    def key(self, provider: str) -> str | None:
        return next(filter(None, map(self.variables.get, key_variables(provider))), None)

    def address(self, provider: str) -> str | None:
        """The address that this source gives the provider. None if it gives none, or gives the usual one."""
        names = [name for name, template in url_variables(provider).items() if template == _WHOLE_ADDRESS]
        address = next(filter(None, map(self.variables.get, names)), "").rstrip("/")
        return address if address and address != provider_facts(provider)["base_url"] else None

    def sets_address(self, provider: str) -> bool:
        templates = url_variables(provider)
        return any(templates[name] == _WHOLE_ADDRESS for name in templates.keys() & self.variables)


class Access(NamedTuple):
    address: str | None  # None for a provider that has no usual one
    key: str | None
    address_source: str | None = None  # where the address was set, if it is not the usual one


def access_to(provider: str, sources: list[Source]) -> Access:
    chosen = next((each for each in sources if each.sets_address(provider)), sources[0])
    address = chosen.address(provider)
    with_key = [each for each in sources if each.key(provider) and each.address(provider) == address]
    if address is None:
        return Access(_usual_address(provider, sources), with_key[0].key(provider) if with_key else None)
    # `load_dotenv` copies the file's address into the environment, beside a key that was set there for another.
    return Access(address, with_key[-1].key(provider) if with_key else None, chosen.name)


def read_sources() -> list[Source]:
    """The environment, and then `.env`. The keys in both are masked from here on, whether they are used or not."""
    environment = _source("the environment", os.environ)
    path = find_dotenv(usecwd=True)
    try:
        return [environment, _source(".env", dotenv_values(path, encoding="utf-8-sig"))]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def note_environment() -> None:
    """Have the keys in the environment and `.env` masked. An unreadable `.env` is ignored: it may not be needed."""
    with suppress(InputError, OSError):
        read_sources()


def key_variables(provider: str) -> list[str]:
    return [f"{provider.upper()}_API_KEY", *provider_facts(provider).get("key_variables", ())]


def url_variables(provider: str) -> dict[str, str]:
    """Each variable that can give the address, with the template that its value fills."""
    return {f"{provider.upper()}_BASE_URL": _WHOLE_ADDRESS, **provider_facts(provider).get("url_variables", {})}


def _source(name: str, variables: Mapping[str, str | None]) -> Source:
    source = Source(name, {variable: value for variable, value in variables.items() if value})
    note_variables(source.variables)
    return source


def _usual_address(provider: str, sources: list[Source]) -> str | None:
    """A region only picks one of the provider's own hosts, so it may be set apart from the key."""
    for variable, template in url_variables(provider).items():
        regions = [each.variables[variable] for each in sources if variable in each.variables]
        if regions and template != _WHOLE_ADDRESS:
            if not re.fullmatch(r"[\w-]+", regions[0]):
                raise InputError(f"{variable} must name a region, such as us-east-1, not {regions[0]!r}.")
            return template.format(regions[0])
    return provider_facts(provider)["base_url"] or None
