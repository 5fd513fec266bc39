"""Look models up: for a sweep, and for a person to browse."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from reasonlab.catalog.bundled import Facts, bundled_ids, model_rule, provider_facts, undated
from reasonlab.catalog.listing import Listing, ListingUnavailable, fetch_listing
from reasonlab.catalog.model import Model, as_model
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import BuiltIn, Provider, find_provider
from reasonlab.catalog.tariff import base_price
from reasonlab.errors import InputError, did_you_mean, notify

Models = str | Model | Iterable[str | Model]

_LISTING_TYPES: dict[str, Any] = {
    "model": object,
    "efforts": object,
    "input_price": float,
    "output_price": float,
    "cached_input_price": float,
    "output_limit": "Int64",
    "source": object,
}


def list_models(provider: str | Provider) -> pd.DataFrame:
    """A provider's models, with their levels, prices in USD per million tokens, and output limit.

    `source` is `listing` for a row from the live listing, and `catalogue` for a bundled one.
    """
    found = find_provider(provider)
    listing, source = _listing(found), "listing"
    if not listing:
        listing, source = {model_id: {} for model_id in bundled_ids(found.name)}, "catalogue"
    rows = []
    for model_id, listed in listing.items():
        profile = Profile.of(Model(model_id, found), found, listed)
        price = base_price(profile.tariff) if profile.tariff else None
        rates = (price.input, price.output, price.cached_input) if price else (None,) * 3
        efforts = list(profile.efforts) if profile.efforts else None
        rows.append((profile.name, efforts, *rates, profile.output_limit, source))
    return pd.DataFrame(rows, columns=list(_LISTING_TYPES)).astype(_LISTING_TYPES)


def look_up(models: Models) -> list[Profile]:
    """A profile for each distinct model. A name that looks mistyped is refused."""
    named: dict[str, Model] = {}
    for model in map(as_model, [models] if isinstance(models, str) or not isinstance(models, Iterable) else models):
        if named.setdefault(model.name, model) != model:
            raise InputError(f"Two different models are named {model.name}. Sweep them apart, each with a label.")
    if not named:
        raise InputError("No models were given. Pass names such as 'local/smollm3-3b'.")
    providers = {model.provider: find_provider(model.provider) for model in named.values()}
    listings = {provider: _listing(provider) if _in_use(provider) else {} for provider in set(providers.values())}
    profiles = []
    for model in named.values():
        provider = providers[model.provider]
        profiles.append(Profile.of(model, provider, _entry(model, provider, listings[provider])))
    return profiles


def _in_use(provider: Provider) -> bool:
    """Planning for a provider that is not set up stays off the network."""
    unset = isinstance(provider, BuiltIn) and provider.lacks_key
    return not unset or provider.base_url != provider_facts(provider.name)["base_url"]


def _listing(provider: Provider) -> Listing:
    try:
        return fetch_listing(provider)
    except ListingUnavailable as reason:
        if provider_facts(provider.name)["listing"] != "plain":
            notify(f"Could not list the models of {provider.name} ({reason}), so the bundled catalogue is used.")
        return {}


def _entry(model: Model, provider: Provider, listing: Listing) -> Facts:
    # Aliases are seldom listed: Anthropic's lack the date, Ollama's the tag, and OpenRouter's add a variant.
    by_alias = {undated(name).removesuffix(":latest"): listed for name, listed in listing.items()} | listing
    for spelling in (model.id, model.id.partition(":")[0]):
        if spelling in by_alias:
            return by_alias[spelling]
    vouched_for = model.efforts is not None or undated(model.id) in bundled_ids(provider.name)
    if vouched_for or provider_facts(provider.name).get("serves_any_id"):
        return {}
    hint = did_you_mean(model.id, listing or bundled_ids(provider.name))
    mistyped = (bool(hint) or isinstance(provider, BuiltIn)) if listing else _is_slip(model.id, provider.name)
    if mistyped:
        raise InputError(
            f"{provider.name} has no model {model.id!r}.{hint} list_models shows them all; "
            "to call it anyway, pass Model(id, provider, efforts=[...])."
        )
    return {}


def _is_slip(model_id: str, provider: str) -> bool:
    """Without a listing, only a near miss with the same version digits is surely a typo and not a newer model."""
    digits = re.findall(r"\d", model_id)
    siblings = [name.lower() for name in bundled_ids(provider) if re.findall(r"\d", name) == digits]
    near = difflib.get_close_matches(model_id.lower(), siblings, cutoff=0.88)
    return bool(near) and (model_rule(provider, model_id) or {}).get("efforts") is None
