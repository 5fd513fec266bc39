"""Gather what is known of a model: from the bundled catalogue, a relative, the live listing and the user."""

import re
from contextlib import suppress

from reasonlab.catalog.bundled import (
    APIS,
    ENTRIES,
    Facts,
    bundled_ids,
    layered,
    model_rule,
    model_traits,
    provider_facts,
    undated,
)
from reasonlab.catalog.family import nearest_relative
from reasonlab.catalog.model import Model, declared_facts, served_model
from reasonlab.catalog.retirement import bundled_retirement
from reasonlab.catalog.tariff import LibraryTariff, Rates, Tariff

_OF_THE_MODEL = (
    *("efforts", "fixed_level", "reasons", "auto_reasons", "assumed", "relative", "takes_budgets"),
    *("output_limit", "context_window", "limit_bounds_reasoning"),
)


def model_facts(model: Model, provider: str, listed: Facts) -> Facts:
    """`assumed` says where the levels were taken from, if nothing states them for this very model."""
    maker, model_id = served_model(model) or (provider, model.id)
    declared = declared_facts(model)
    is_stated = "efforts" in listed or "efforts" in declared
    retirement = bundled_retirement(provider, model_id)
    answered_by = retirement.answered_by if retirement else None
    bundled = bundled_facts(maker, answered_by or model_id, levels_are_stated=is_stated)
    if maker != provider:  # a gateway has the model's levels, and spells them in its own way
        bundled = provider_facts(provider) | {name: bundled[name] for name in _OF_THE_MODEL if name in bundled}
    facts = layered(bundled, listed, declared)
    if "efforts" in declared:
        facts = layered(facts, {"assumed": None, "fixed_level": None}, {api: {"lacks": ()} for api in APIS})

    # A deployment may be given any name, so its name is a hint of its levels and no ground for a price.
    is_unstated = facts.get("has_deployments") and not model.serves
    if is_unstated and "efforts" in facts and not is_stated:
        facts["assumed"] = f"from its name; say what it serves with Model({model.id!r}, ..., serves=...)"
        facts.setdefault("relative", model_id)
    facts["known_to_reason"] = "fixed_level" in bundled or any(map(_has_levels, (bundled, listed, declared)))
    if model.price:
        facts["tariff"] = Rates(model.price)
    elif "tariff" not in facts and not is_unstated:
        library = facts.get("price_library") or provider_facts(maker).get("price_library")
        priced_as = model_traits(maker, model_id).get("priced_as", model_id)
        facts["tariff"] = library and _library_tariff(library, priced_as, by_name_only=bool(facts.get("assumed")))
    return facts


def bundled_facts(provider: str, model_id: str, *, levels_are_stated: bool = False) -> Facts:
    """The provider's facts under those of the model's rule, or of its nearest relative's, and then its traits."""
    return layered(_with_levels(provider, model_id, levels_are_stated), model_traits(provider, model_id))


def _with_levels(provider: str, model_id: str, levels_are_stated: bool) -> Facts:
    own, rule = provider_facts(provider), model_rule(provider, model_id) or {}
    if "maker" in rule and (found := re.search(own["makers_id"], model_id)):
        at_maker = bundled_facts(rule["maker"], found[1], levels_are_stated=levels_are_stated)
        return layered(at_maker, ENTRIES[provider], rule)
    if "efforts" in rule or not own.get("has_families"):
        return layered(own, rule)
    relative = rule["relative"] if "relative" in rule else nearest_relative(model_id, bundled_ids(provider))
    if not relative:
        return layered(own, rule)
    inherited = model_rule(provider, relative) or {}
    if levels_are_stated:  # its budgets and spellings might not fit them
        inherited = {api: {"auto": inherited[api]["auto"]} for api in APIS if "auto" in inherited.get(api, {})}
    else:
        inherited = inherited | {"assumed": f"from {relative}", "relative": relative, "aliases": own.get("aliases", {})}
    return layered(own, inherited, rule)


def _has_levels(facts: Facts) -> bool:
    return any(level != "auto" for level in facts.get("efforts", ()))


def _library_tariff(library: str, model_id: str, *, by_name_only: bool) -> Tariff | None:
    with suppress(LookupError):
        if not (by_name_only and _is_priced_as_another(library, model_id)):
            return LibraryTariff(library, model_id)
    return None


def _is_priced_as_another(library: str, model_id: str) -> bool:
    """The library gives some models' prices to every name that begins like theirs, such as a new `-lite`."""
    import genai_prices

    def priced_as(name: str) -> str:
        return genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_id=library).model.id

    with suppress(LookupError):
        namesake = priced_as(f"{model_id}-unheard-of")
        return namesake == priced_as(model_id) and undated(model_id).rpartition("/")[2].lower() not in namesake.lower()
    return False
