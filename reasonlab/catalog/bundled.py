"""The catalogue that ships with the package, from providers.toml and traits.toml."""

import re
import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Any

Facts = dict[str, Any]

APIS = ("chat", "responses", "messages")


def layered(*layers: Facts) -> Facts:
    """Later layers win. A format's table is merged key by key; every other value is replaced whole."""
    facts: Facts = {}
    for layer in layers:
        facts |= {key: facts.get(key, {}) | value if key in APIS else value for key, value in layer.items()}
    return facts


def undated(model_id: str) -> str:
    return re.sub(r"-\d{4}-?\d\d-?\d\d$", "", model_id)


def base_id(model_id: str) -> str:
    """The id without its date. For a fine-tuned model, ft:base:owner:suffix, it is the base model's id."""
    return undated(model_id.split(":")[1] if model_id.startswith("ft:") else model_id)


def read_bundled(name: str) -> Facts:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


ENTRIES: dict[str, Facts] = read_bundled("providers.toml")
_TRAITS: dict[str, list[Facts]] = read_bundled("traits.toml")
_ANY = ENTRIES.pop("any")
BUILT_IN = tuple(ENTRIES)


def provider_facts(name: str) -> Facts:
    entry = ENTRIES.get(name, {})
    return layered(_ANY, ENTRIES.get(entry.get("same_as", ""), {}), entry)


def model_rule(provider: str, model_id: str) -> Facts | None:
    """The rule that names this model, else the first whose pattern fits it."""
    rules: list[Facts] = provider_facts(provider).get("models", [])
    named = (rule for rule in rules if undated(model_id) in rule.get("ids", ()))
    fitting = (rule for rule in rules if _fits(model_id, rule))
    return next(named, None) or next(fitting, None)


def model_traits(provider: str, model_id: str) -> Facts:
    """What holds for this model apart from its levels, from every rule that fits it."""
    rules = _TRAITS.get(provider_facts(provider).get("same_as", provider), [])
    return layered(*(rule for rule in rules if _fits(base_id(model_id), rule)))


def _fits(model_id: str, rule: Facts) -> bool:
    return any(fnmatchcase(model_id.lower(), like) for like in rule.get("like", ()))


def bundled_ids(provider: str) -> list[str]:
    return [model_id for rule in provider_facts(provider).get("models", []) for model_id in rule.get("ids", ())]
