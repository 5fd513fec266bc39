"""Which settings can go in a batch, and their price there."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from reasonlab.catalog.batches import BatchTariff, BatchTerms, batch_tariff, batch_terms, providers_with_batches
from reasonlab.catalog.tariff import is_standard
from reasonlab.collect.target import Target
from reasonlab.errors import InputError
from reasonlab.request import Json


def check_batchable(targets: Iterable[Target]) -> None:
    for target in targets:
        if reason := _why_not(target):
            raise InputError(f"{target.profile.name} cannot be called with batch=True: {reason}")


def terms_of(target: Target) -> BatchTerms:
    terms = batch_terms(target.profile.provider.name)
    assert terms is not None
    return terms


@lru_cache(maxsize=1024)
def at_batch_price(target: Target) -> Target:
    """A twin that serves only to price its calls."""
    profile = target.profile
    tariff = profile.tariff and batch_tariff(profile.tariff, profile.provider.name)
    return replace(target, profile=replace(profile, tariff=tariff))


def has_assumed_discount(target: Target) -> bool:
    tariff = at_batch_price(target).profile.tariff
    return isinstance(tariff, BatchTariff) and tariff.is_assumed


def assumed_discounts(targets: Iterable[Target]) -> list[str]:
    """A notice for each model whose list price has no batch rate."""
    names = {each.profile.name for each in targets if has_assumed_discount(each) and not each.profile.model.price}
    return [
        f"No batch price is listed for {name}, so the documented discount of 50% is assumed." for name in sorted(names)
    ]


def unstreamed(body: Json) -> Json:
    return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}


def _why_not(target: Target) -> str | None:
    provider = target.profile.provider.name
    if (terms := batch_terms(provider)) is None:
        return f"reasonlab supports the batch APIs of {', '.join(providers_with_batches())}, and none at {provider}."
    if target.options["solver"]:
        return "a solver makes each request after the reply to the last, and a batch sends them all at once."
    if target.takes_steps:
        return "tools that must be run need a further request for each step, and a batch sends them all at once."
    if target.api not in terms.apis:
        return f"its batches do not take the {target.api} format. Use api={terms.apis[0]!r}."
    if not is_standard(target.tier):
        return f"a batch has no {target.tier!r} tier. Take it out of extra_body."
    return None
