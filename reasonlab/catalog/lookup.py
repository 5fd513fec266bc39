"""Look models up: for a sweep, and for a person to browse."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from reasonlab.catalog.bundled import Facts, bundled_ids, model_rule, provider_facts, undated
from reasonlab.catalog.kept import last_kept
from reasonlab.catalog.listing import LISTS_LEVELS, Listing, ListingUnavailable, fetch_listing, read_listing
from reasonlab.catalog.model import Model, as_model
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import BuiltIn, Provider, find_provider
from reasonlab.catalog.retirement import bundled_retirement
from reasonlab.catalog.tariff import base_price
from reasonlab.errors import InputError, did_you_mean, notify
from reasonlab.runs.price import every_rate

Models = str | Model | Iterable[str | Model]

_LISTING_TYPES: dict[str, Any] = {
    "model": object,
    "efforts": object,
    "input_price": float,
    "output_price": float,
    "cached_input_price": float,
    "cache_write_price": float,
    "cache_write_1h_price": float,
    "output_limit": "Int64",
    "source": object,
}


class Listed(NamedTuple):
    models: Listing
    source: str  # as `list_models` names it


def list_models(provider: str | Provider) -> pd.DataFrame:
    """List a provider's models, with their effort levels, prices and output limits.

    Args:
        provider: The name of a built-in provider, such as `"openai"`, or a `Provider`.

    Returns:
        A DataFrame with the columns `model`, `efforts`, `input_price`, `output_price`, `cached_input_price`,
        `cache_write_price`, `cache_write_1h_price`, `output_limit` and `source`. Prices are in dollars per million
        tokens. `source` is `listing` for the provider's live list, `kept listing` for the last one that could be
        fetched, or `catalogue` for reasonlab's own. It ends in `levels assumed` if the levels are a guess.

    Example:
        rl.list_models("openai")
    """
    found = find_provider(provider)
    listing, source = listing_of(found)
    listing = listing or {model_id: {} for model_id in bundled_ids(found.name)}
    rows = []
    for model_id, listed in listing.items():
        is_deployable = source == "catalogue" and provider_facts(found.name).get("has_deployments")
        profile = Profile.of(Model(model_id, found, serves=model_id if is_deployable else None), found, listed)
        if profile.is_retired:
            continue
        price = base_price(profile.tariff) if profile.tariff else None
        rates = every_rate(price) if price else (None,) * 5
        efforts = list(profile.efforts) if profile.efforts else None
        origin = f"{source}, levels assumed" if profile.assumed else source
        rows.append((profile.name, efforts, *rates, profile.output_limit, origin))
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
    listings = {each: listing_of(each) if _in_use(each) else _offline(each) for each in set(providers.values())}
    profiles = []
    for model in named.values():
        provider = providers[model.provider]
        profiles.append(Profile.of(model, provider, _entry(model, provider, listings[provider])))
        _notify_if_going(profiles[-1])
    return profiles


def _notify_if_going(profile: Profile) -> None:
    if profile.retirement and (notice := profile.retirement.notice(profile.name)):
        notify(notice)
    elif profile.listed.get("is_listed") is False:
        notify(f"{profile.name} is not in its provider's listing. It may be shut down, or closed to your key.")


def _in_use(provider: Provider) -> bool:
    """Planning for a provider that is not set up stays off the network."""
    unset = isinstance(provider, BuiltIn) and provider.lacks_key
    return not unset or provider.base_url != provider_facts(provider.name)["base_url"]


def listing_of(provider: Provider) -> Listed:
    """The live listing, else the last one that was fetched, else none."""
    try:
        listing = fetch_listing(provider)
    except ListingUnavailable as reason:
        listed = _offline(provider, str(reason))
        if not listed.models and provider_facts(provider.name)["listing"] in LISTS_LEVELS:
            notify(
                f"Could not list the models of {provider.name} ({reason}), so the bundled catalogue is used. "
                "Its levels may be out of date."
            )
        return listed
    return Listed(listing, "listing" if listing else "catalogue")


def _offline(provider: Provider, reason: str = "it has no key") -> Listed:
    kept = last_kept(provider)
    if kept is None:
        return Listed({}, "catalogue")
    notify(
        f"Could not list the models of {provider.name} ({reason}), so its levels and prices are those of "
        f"the last listing fetched, {kept.age} ago."
    )
    return Listed(read_listing(provider, kept.rows), "kept listing")


def _entry(model: Model, provider: Provider, found: Listed) -> Facts:
    listing = found.models
    # Aliases are seldom listed: Anthropic's lack the date, Ollama's the tag, and OpenRouter's add a variant.
    by_alias = {undated(name).removesuffix(":latest"): listed for name, listed in listing.items()} | listing
    for spelling in (model.id, model.id.partition(":")[0]):
        if spelling in by_alias:
            return by_alias[spelling]
    if model.efforts is not None or model.serves or provider_facts(provider.name).get("serves_any_id"):
        return {}
    # A model that we know of is no typo, and the store may hold its runs.
    if undated(model.id) in bundled_ids(provider.name) or bundled_retirement(provider.name, model.id):
        return {"is_listed": False} if found.source == "listing" else {}
    hint = did_you_mean(model.id, listing or bundled_ids(provider.name))
    if found.source == "listing":
        mistyped = bool(hint) or isinstance(provider, BuiltIn)
    else:  # the model may be newer than what we have
        mistyped = _is_slip(model.id, provider.name)
    if mistyped:
        raise InputError(
            f"{provider.name} has no model {model.id!r}.{hint} list_models shows them all; "
            "to call it anyway, pass Model(id, provider, efforts=[...])."
        )
    return {}


def _is_slip(model_id: str, provider: str) -> bool:
    """Without a listing, only a near miss with the same version digits is surely a typo and not a newer model."""
    if provider_facts(provider).get("has_deployments") or model_rule(provider, model_id):
        return False
    name = model_id.lower().rpartition("/")[2]
    siblings = [each.lower().rpartition("/")[2] for each in bundled_ids(provider)]
    siblings = [each for each in siblings if re.findall(r"\d", each) == re.findall(r"\d", name)]
    near = difflib.get_close_matches(name, siblings, cutoff=0.88)
    # A word more or less, as in -lite, makes another model.
    return any(each.count("-") == name.count("-") or each.replace("-", "") == name.replace("-", "") for each in near)
