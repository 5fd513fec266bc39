"""Which provider and model a logged call went to. An address only ever tells which of our providers that was."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from reasonlab.catalog.bundled import BUILT_IN, bundled_ids, provider_facts, undated
from reasonlab.catalog.facts import model_facts
from reasonlab.catalog.model import Model

# By the start of the name that OpenTelemetry, LiteLLM, LangChain or the Vercel AI SDK has for it, less punctuation.
_SPELLINGS = {
    "azure": ("azure", "az.ai"),
    "bedrock": ("aws", "amazon"),
    "gemini": ("google", "gcp", "vertex"),
    "vllm": ("hostedvllm",),
}
_FAMILIES = {
    "openai": re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt-|codex-|o\d(-|$))"),
    "anthropic": re.compile(r"claude-"),
    "gemini": re.compile(r"gemini-"),
    "xai": re.compile(r"grok-"),
    "deepseek": re.compile(r"deepseek-(chat|reasoner)$"),
    "mistral": re.compile(r"(mi|magi|mini|code|dev)stral-.*(latest|\d{4})$"),
}
# Their SDKs are pointed at all kinds of servers, so a tracer that names one of these says little.
_COMMON_SDKS = ("openai", "anthropic")
_FRAMEWORKS = ("langchain", "litellm", "litellm_proxy", "strands-agents", "microsoft.agent_framework")
_HOSTS = {"azure": (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")}


@lru_cache(maxsize=1024)
def provider_at(address: str) -> str | None:
    """The hosted provider of ours that has this address or host."""
    try:
        host = urlsplit(address if "//" in address else f"//{address}").hostname or ""
    except ValueError:
        return None
    for name in BUILT_IN:
        own = str(provider_facts(name).get("base_url"))
        if (own.startswith("https") and urlsplit(own).hostname == host) or host.endswith(_HOSTS.get(name, ())):
            return name
    return None


def named(
    stated: str | None, at_address: str | None, requested: str | None, served: str | None, at_proxy: str | None
) -> tuple[str | None, str]:
    """The provider, if it is known, and the model's id there.

    The model that was asked for comes first, since a failed call has no other.
    """
    ids = [bare_id(each) for each in (requested, served) if each]
    if not ids:
        return ("litellm", at_proxy) if at_proxy else (None, "unknown")
    provider = at_address or _provider_called(stated)
    # Google's cloud and its agent kit name themselves for the models of others too.
    is_doubtful = provider in _COMMON_SDKS or (provider == "gemini" and not ids[0].startswith(("gemini-", "gemma-")))
    if provider == "openrouter" and ids[0].count("/") > 1:
        return provider, ids[0].removeprefix("openrouter/")  # as LiteLLM spells it
    if provider and (at_address or not is_doubtful):
        return provider, ids[0]
    if provider or not stated or stated.lower() in _FRAMEWORKS:
        for model_id in ids:
            if found := _by_name(model_id):
                return found
    return ("litellm", at_proxy) if at_proxy else (None, ids[0])


def bare_id(model: str) -> str:
    """Without the path that Google's APIs put before it, which may name the user's project."""
    return re.sub(r"^(projects/.*/|publishers/.*/)?models/", "", model)


def _provider_called(stated: str | None) -> str | None:
    name = re.sub("[-_ ]", "", (stated or "").lower())
    known = (each for each in BUILT_IN if name.startswith((each, *_SPELLINGS.get(each, ()))))
    return next((each for each in known if each not in ("litellm", "local")), None)


def _by_name(model_id: str) -> tuple[str, str] | None:
    """A gateway's name may start with the provider's, but so may that of open weights, as in openai/gpt-oss-20b."""
    prefix, _, rest = model_id.partition("/")
    if rest and (provider := _provider_called(prefix)):
        is_maker = provider in _FAMILIES
        return (provider, rest) if not is_maker or _by_name(rest) == (provider, rest) else None
    for provider, family in _FAMILIES.items():
        if family.match(model_id) or (provider in _COMMON_SDKS and undated(model_id) in bundled_ids(provider)):
            return provider, model_id
    return None


def has_levels(name: str) -> bool:
    """False only for a model that is known to take no effort."""
    provider, _, model_id = name.partition("/")
    if provider not in BUILT_IN:
        return True
    return tuple(model_facts(Model(model_id, provider), provider, {}).get("efforts") or ()) != ("auto",)
